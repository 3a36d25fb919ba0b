//! Changing what a waiting job asks for, naming a reservation's guests, and asking when a job would start.

use harness::Cluster;

#[test]
fn more_cpus_make_no_more_tasks() {
    let cluster = Cluster::start("tiny");
    for (options, words, cpus, tasks) in [
        ("", "NumCPUs=3", 3, 1),
        ("-c8", "NumCPUs=4", 4, 1),
        ("-n2", "NumCPUs=6", 6, 2),
        ("-n4", "NumCPUs=2", 2, 2),
        ("", "NumCPUs=4 NumTasks=4", 4, 4),
    ] {
        let script = format!("j=$(submit -H {options} --wrap true); scontrol update JobId=$j {words}");
        let shown = cluster.out(&format!("{script}; field $j NumCPUs NumTasks"));
        assert_eq!(shown, format!("NumCPUs={cpus}\nNumTasks={tasks}"), "{options} then {words}");
    }
}

#[test]
fn the_count_that_gpus_gave_can_change() {
    let cluster = Cluster::start("tiny");
    let job = cluster.out("submit -H -G1 -o out --wrap 'echo $CUDA_VISIBLE_DEVICES'");
    cluster.sh(&format!("scontrol update JobId={job} TresPerJob=cpu=2")).refused("gres/gpu[:TYPE]:COUNT");
    cluster.out(&format!("scontrol update JobId={job} TresPerJob=gres/gpu:2; scontrol release {job}"));
    assert_eq!(cluster.out(&format!("await_end {job}; cat out")), "0,1");
}

#[test]
fn a_reservation_for_nobody_known_is_refused() {
    let cluster = Cluster::start("tiny");
    let create = "scontrol create reservation=class Nodes=n1 StartTime=now Duration=5";
    cluster.sh(&format!("{create} Users=root,nonesuch")).refused("Invalid user id");
    cluster.sh(&format!("{create} Groups=nonesuch")).refused("Invalid group id");
    cluster.out(&format!("{create} Users=root"));
    cluster.sh("scontrol update reservation=class Users+=nonesuch").refused("Invalid user id");
}

#[test]
fn test_only_counts_on_preemption_and_preempts_nobody() {
    let cluster = Cluster::start("policy-preemption");
    let low = cluster.out("j=$(submit -p requeue -N2 -G8 -t60 --wrap 'sleep 300'); await_state $j RUNNING; echo $j");
    let minutes_to_start = |partition: &str| {
        let start = format!("SLURM_TIME_FORMAT=standard sbatch --test-only -p {partition} -G1 --wrap true 2>&1");
        let start = format!("date +%s -d $({start} | cut -d' ' -f7)");
        cluster.out(&format!("echo $((($({start}) - $(date +%s)) / 60))")).parse::<i64>().unwrap()
    };
    assert!(minutes_to_start("high") < 1);
    assert!(minutes_to_start("safe") > 30);
    assert_eq!(cluster.out(&format!("squeue -h -j {low} -o %T")), "RUNNING");
}

#[test]
fn holds_and_the_log_of_changes() {
    harness::cases::run_file("commands/holds");
}
