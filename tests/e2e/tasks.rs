//! What a task inherits, and what becomes of its processes when it is signalled or ended.

use harness::{Builder, Cluster, have_program, have_root, skip};

/// Saves on a signal, for as long as the test likes.
const TRAIN: &str = "#!/bin/bash
trap 'echo saving; touch saving; until [ -e go ]; do sleep 0.05; done; printf saved; exit 0' TERM USR1
touch ready
while :; do sleep 0.05; done
";
const WRAPPER: &str = "#!/bin/bash\necho $$ >wrapper.pid\n./train\necho finished\n";
const WRAPPER_HAS_GONE: &str = "await test -e saving; await test ! -e /proc/$(cat wrapper.pid)";

fn with_trainer(builder: Builder) -> Cluster {
    let cluster = builder.start();
    cluster.write("work/train", TRAIN);
    cluster.write("work/wrapper", WRAPPER);
    cluster
}

/// Runs `script` as a batch job, does `action` to it, and gives what it printed by its end.
fn saved(cluster: &Cluster, script: &str, action: &str) -> String {
    cluster.write("work/job", &format!("#!/bin/bash\n{script}\n"));
    cluster.out(&format!(
        "rm -f ready saving go
         j=$(submit -o out -e err job); await test -e ready
         {action}; {WRAPPER_HAS_GONE}
         touch go; await_end $j; cat out"
    ))
}

#[test]
fn cases() {
    harness::cases::run_file("commands/tasks");
}

#[test]
fn a_wrappers_child_saves_however_the_wrapper_is_ended() {
    let cluster = with_trainer(Cluster::builder().layout("tiny").conf("KillWait=600"));
    for (script, action) in [
        ("srun ./wrapper", "scancel $j"),
        ("srun ./wrapper", "scancel $j.0"),
        ("srun -K --mpi=pmi2 ./wrapper", "scancel -s USR1 $j"),
        ("srun ./wrapper", "scancel --full -s TERM $j"),
        ("exec ./wrapper", "scancel --batch -s USR1 $j"),
    ] {
        assert_eq!(saved(&cluster, script, action), "saving\nsaved", "{script}; {action}");
    }
    let forwarding =
        "trap 'until [ -e saving ]; do sleep 0.05; done; kill $!; touch sent' TERM; srun ./wrapper & wait; wait";
    assert_eq!(saved(&cluster, forwarding, "scancel $j; await test -e sent"), "saving\nsaved");
}

#[test]
fn a_signal_for_the_tasks_alone_passes_to_a_dead_wrappers_child() {
    if !have_root() {
        return;
    }
    let cluster = with_trainer(Cluster::builder().layout("tiny").conf("KillWait=600\nProctrackType=proctrack/cgroup"));
    assert_eq!(saved(&cluster, "srun ./wrapper", "scancel -s USR1 $j"), "saving\nsaved");
}

#[test]
fn a_wrappers_child_has_all_of_grace_time() {
    let conf = "KillWait=0\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nNodeName=n1
                PartitionName=low Nodes=n1 Default=YES GraceTime=600\nPartitionName=high Nodes=n1 PriorityTier=2";
    let cluster = with_trainer(Cluster::builder().conf(conf));
    assert_eq!(saved(&cluster, "srun -K ./wrapper", "submit -Q -p high --wrap true >/dev/null"), "saving\nsaved");
}

#[test]
fn what_ignores_the_signal_is_killed_in_the_end() {
    let cluster = with_trainer(Cluster::builder().layout("tiny").conf("KillWait=1"));
    for action in ["scancel $j", "scancel -s TERM $j"] {
        cluster.out(&format!(
            "rm -f ready; j=$(submit --wrap 'srun ./wrapper'); await test -e ready; {action}; await_end $j"
        ));
    }
}

#[test]
fn tasks_inherit_nothing_of_how_slurmd_was_started() {
    if !have_root() || !["taskset", "chrt", "ionice", "choom"].into_iter().all(have_program) {
        return;
    }
    if !std::fs::read_to_string("/proc/self/status").unwrap().contains("Cpus_allowed_list:\t0-") {
        return skip("CPUs 0 and 1 are not both allowed");
    }
    let cpus = "awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status";
    for plugin in ["task/none", "task/affinity"] {
        let conf = format!("TaskPlugin={plugin}\nNodeName=n1 CPUs=2\nPartitionName=main Nodes=n1 Default=YES");
        let mut cluster = Cluster::builder().conf(&conf).prepare();
        cluster.start_controller();
        let daemon = "taskset -c 0 nice -n 1 chrt -b 0 ionice -c2 -n7 choom -n 500 -- slurmd -D -N n1";
        cluster.spawn("slurmd.n1", &["bash", "-c", &format!("trap '' USR1; exec {daemon}")]);
        cluster.await_idle();
        let show = "nice; cat /proc/self/oom_score_adj; cut -d' ' -f41 /proc/self/stat; ionice | cut -d: -f1; trap -p";
        assert_eq!(cluster.out(&format!("srun bash -c \"{show}\" | xargs")), "0 0 0 none");
        if plugin == "task/none" {
            assert!(cluster.out(&format!("srun {cpus}")).starts_with("0-"));
        } else {
            assert_eq!(cluster.out(&format!("srun -n2 --cpu-bind=threads {cpus} | sort -u | wc -l")), "2");
        }
    }
}

#[test]
fn the_example_configuration_keeps_a_login_hosts_memlock_from_tasks() {
    let example = conf::Config::load_from(&harness::repository("etc/slurm.conf")).unwrap();
    assert!(!example.propagate_limits.contains(&"MEMLOCK") && example.propagate_limits.contains(&"STACK"));
}

#[test]
fn an_update_of_gres_comes_true_or_is_refused() {
    let conf = "SelectTypeParameters=CR_Core\nGresTypes=gpu,bandwidth\nNodeName=n1 CPUs=2 Gres=gpu:a100:4,bandwidth:10
                PartitionName=main Nodes=n1 Default=YES";
    let mut cluster = Cluster::builder().conf(conf).file("gres.conf", "Name=gpu File=@DEV@/nvidia[0-3]").start();
    let update = |gres: &str| format!("scontrol update NodeName=n1 Gres={gres}");
    let shown = "sinfo -h -o %G";
    for gres in ["gpu:a100:3", "gpu:5", "gpu:v100:4"] {
        cluster.sh(&update(gres)).refused("Invalid generic resource");
    }
    let job = cluster.out("j=$(submit -G1 --wrap 'sleep 300'); await_state $j RUNNING; echo $j");
    cluster.sh(&update("bandwidth:10")).refused("has jobs");
    cluster.out(&update("gpu:a100:4,bandwidth:25"));
    cluster.out(&format!(
        "srun --gres=bandwidth:25 true; scancel {job}; await_end {job}; trestle gpus drain n1:3 --reason=loud"
    ));

    cluster.out(&update("gpu:0,bandwidth:5"));
    cluster.restart_controller();
    cluster.await_idle();
    assert_eq!(cluster.out(shown), "bandwidth:5");
    cluster.sh("srun -G1 true").refused("not available");
    cluster.out(&format!("srun true; {}; srun -G3 true", update("gpu:4")));
    assert_eq!(cluster.out(shown), "gpu:a100:4");
}
