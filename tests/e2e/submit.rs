//! sbatch, srun, salloc, sattach, sbcast and `trestle wait`.

use harness::{Cluster, have_program, wait_until};
use nix::sys::signal::{Signal, kill};

#[test]
fn cases() {
    harness::cases::run_file("commands/submit");
}

#[test]
fn cases_of_steps() {
    harness::cases::run_file("commands/steps");
}

#[test]
fn a_change_that_gets_no_answer_is_said_to_be_in_doubt() {
    let mut cluster = Cluster::builder().layout("tiny").accounting().start();
    let job = cluster.out("salloc -Q --no-shell; squeue -h -o %i");
    cluster.write("etc/hasty.conf", &format!("{}MessageTimeout=1\n", cluster.read("etc/slurm.conf")));
    let commands = [
        ("sbatch -H -J late --wrap true", "may run; look for it with `sacct --name='late'`"),
        ("srun -H true", "may hold resources"),
        ("salloc -H true", "may hold resources"),
        (&format!("srun --jobid={job} true"), "the step may have been created"),
        (&format!("scancel {job}"), "may have been carried out"),
        (&format!("scontrol update job={job} Comment=late"), "may have been carried out"),
        ("scontrol update node=n1 Comment=late", "`scontrol show node` tells"),
    ];
    let hasty = |cluster: &Cluster, command| cluster.sh(&format!("SLURM_CONF=$LAB_ROOT/etc/hasty.conf {command}"));
    kill(cluster.pid("slurmctld"), Signal::SIGSTOP).unwrap();
    let outputs = commands.map(|(command, advice)| (hasty(&cluster, command), advice));
    let question = hasty(&cluster, "squeue");
    kill(cluster.pid("slurmctld"), Signal::SIGCONT).unwrap();
    for (output, advice) in outputs {
        output.refused(advice);
    }
    assert!(!question.stderr.contains("may"), "{question:?}");

    // What never left is in no doubt.
    cluster.kill("slurmctld");
    let unsent = hasty(&cluster, "sbatch --wrap true");
    assert!(unsent.status == 1 && !unsent.stderr.contains("may"), "{unsent:?}");
}

#[test]
fn rank_0_is_on_the_first_listed_node_whatever_the_order_of_blocks() {
    let cluster = Cluster::builder()
        .conf("TopologyPlugin=topology/block\nNodeName=n[1-3] CPUs=1\nPartitionName=main Nodes=ALL Default=YES")
        .file("topology.conf", "BlockName=a Nodes=n2\nBlockName=b Nodes=n[1,3]\n")
        .start();
    let srun = "srun -N3 sh -c 'echo $SLURM_PROCID $SLURM_NODEID $SLURMD_NODENAME $SLURM_JOB_NODELIST' | sort";
    assert_eq!(cluster.out(srun), "0 0 n2 n[2,1,3]\n1 1 n1 n[2,1,3]\n2 2 n3 n[2,1,3]");
    assert_eq!(cluster.out(&format!("salloc -Q -N3 {srun}")), "0 0 n1 n[1-3]\n1 1 n3 n[1-3]\n2 2 n2 n[1-3]");
}

#[test]
fn waiting_commands_ride_out_a_restart_of_the_controller() {
    let mut cluster = Cluster::start("tiny");
    let script = "
        gate='touch $0.runs; until [ -e go ]; do sleep 0.05; done'
        (srun sh -c \"$gate; echo srun\" srun; echo $?) >srun.out &
        (salloc -Q sh -c \"$gate; srun echo salloc\" salloc; echo $?) >salloc.out &
        (sbatch -Q -W -H -J held --wrap 'exit 3'; echo $?) >sbatch.out &
        (srun -Q -H -J held echo released; echo $?) >held.out &
        wait";
    cluster.write("work/script", script);
    cluster.spawn("users", &["sh", "-c", "cd @ROOT@/work && exec sh script"]);
    cluster.await_out("ls *.runs | wc -l; squeue -h -n held | wc -l", "2\n2");

    cluster.kill("slurmctld");
    cluster.write("work/go", "");
    cluster.await_out("cat srun.out", "srun\n0");
    cluster.start_controller();
    cluster.out("scontrol release $(squeue -h -n held -o %i | paste -sd,)");
    cluster.await_out("cat salloc.out sbatch.out held.out", "salloc\n0\n3\nreleased\n0");
    cluster.await_out("sacct -nXP -o State | sort | xargs", "COMPLETED COMPLETED COMPLETED FAILED");
}

#[test]
fn sbatch_learns_how_a_job_ended_that_left_the_queue_while_it_was_out_of_touch() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MinJobAge=1").start();
    cluster.spawn("sbatch", &["sh", "-c", "cd work; sbatch -W -H --wrap 'exit 3' & echo $! >pid; wait $!; echo $?"]);
    harness::wait_until("the job", || cluster.read("log/sbatch.out").contains("Submitted"));
    cluster.out("await test -s pid; kill -STOP $(cat pid)");
    cluster.restart_controller();
    cluster.out("scontrol release $(squeue -h -o %i)");
    cluster.await_out("squeue -h -t all", "");
    cluster.out("kill -CONT $(cat pid)");
    cluster.await_out("tail -1 ../log/sbatch.out", "3");
}

#[test]
fn a_node_that_cannot_be_reached_fails_the_launch_and_frees_the_step() {
    let mut cluster = Cluster::start("tiny");
    let job = cluster.out("salloc -Q --no-shell -w n1; squeue -h -o %i");
    cluster.kill("slurmd.n1");
    cluster.sh(&format!("srun --jobid={job} --msg-timeout=1 true")).refused("cannot reach slurmd");
    cluster.start_node("n1");
    assert_eq!(cluster.out(&format!("srun --jobid={job} echo again")), "again");
}

#[test]
fn salloc_opens_its_shell_on_the_node_when_the_site_says_so() {
    if !have_program("script") {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").conf("LaunchParameters=use_interactive_step").start();
    cluster.write(
        "work/shell",
        "#!/bin/sh\necho \"$SLURM_JOB_NAME $SLURMD_NODENAME $(srun echo step </dev/null)\" >seen\n",
    );
    let session =
        "await test -e over | { script -qec 'SHELL=./shell salloc -w n1' /dev/null >&2; touch over; }; cat seen";
    assert_eq!(cluster.out(session), "interactive n1 step");
}

#[test]
fn a_closed_stream_is_not_taken_over_by_the_connection() {
    let cluster = Cluster::builder().layout("tiny").start();
    assert_eq!(cluster.out("srun sh -c 'cat; echo hello; echo ran >ran' <&- >&-; cat ran"), "ran");
}

#[test]
fn the_history_keeps_the_whole_request_with_its_updates() {
    let mut cluster = Cluster::builder().layout("tiny").conf("MinJobAge=1").start();
    let job = cluster.out("submit -H -J kept --ntasks-per-core=1 --mail-type=FAIL --comment=secret --wrap true");
    cluster.out(&format!("scontrol update job {job} MinCPUsNode=2; scancel {job}"));
    wait_until("the job to leave the queue", || cluster.out("squeue -h -t all").is_empty());
    cluster.stop("slurmctld");
    cluster.start_controller();
    let document: serde_json::Value = serde_json::from_str(&cluster.out(&format!("sacct --json -j {job}"))).unwrap();
    let request = &document["jobs"][0]["request"];
    assert_eq!(request["name"], "kept");
    assert_eq!(request["ntasks_per_core"], 1);
    assert_eq!(request["min_cpus_per_node"], 2);
    assert_eq!(request["mail_types"][0], "FAIL");
    assert!(request["comment"].is_null(), "only AccountingStoreFlags=job_comment keeps it");
}

#[test]
fn network_is_stored_shown_and_updated() {
    let mut cluster = Cluster::builder().layout("tiny").start();
    let job = cluster.out("SBATCH_NETWORK=one_rail submit -H -o seen --wrap 'srun printenv SLURM_NETWORK'");
    assert_eq!(cluster.out(&format!("squeue -h -j {job} -O network")).trim(), "one_rail");
    cluster.out(&format!("scontrol update job {job} Network=two_rails"));
    cluster.stop("slurmctld");
    cluster.start_controller();
    assert!(cluster.out(&format!("scontrol show job {job}")).contains("LicensesAlloc=(null) Network=two_rails\n"));
    for command in ["squeue", "sacct"] {
        assert!(cluster.out(&format!("{command} --json -j {job}")).contains("\"network\": \"two_rails\""), "{command}");
    }
    assert_eq!(cluster.out(&format!("scontrol release {job}; await_state {job} COMPLETED; cat seen")), "two_rails");
    assert_eq!(cluster.out("srun --network=own printenv SLURM_NETWORK 2>&1"), "own");
}
