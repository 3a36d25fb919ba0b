//! A node is cut off from the bridge between network namespaces, so that its packets vanish without an error.

use harness::{Cluster, have_program, have_root, wait_until};

use crate::hosts::{boot, enter};

/// `task` runs until the file `go.ATTEMPT` appears.
const TASK: &str = r#"#!/bin/sh
attempt=${SLURM_RESTART_COUNT:-0}
echo "$SLURM_JOB_NAME $attempt $(hostname)" >>runs
echo before
flock "lock.$attempt" sh -c "until [ -e go.$attempt ]; do sleep 0.05; done"
echo after
echo "$SLURM_JOB_NAME" >>ends
exit 3
"#;

fn start(conf: &str) -> Option<Cluster> {
    if !have_root() || !["ip", "unshare", "nsenter", "flock"].into_iter().all(have_program) {
        return None;
    }
    let cluster = boot(conf);
    cluster.write("work/task", TASK);
    Some(cluster)
}

fn plug(cluster: &Cluster, host: &str, plugged: bool) {
    let bridge = if plugged { "master eth0" } else { "nomaster" };
    cluster.out(&format!("{} ip link set to-{host} {bridge}", enter(cluster, "head")));
}

fn await_lines(cluster: &Cluster, file: &str, count: usize) {
    wait_until(file, || cluster.read(&format!("work/{file}")).lines().count() == count);
}

#[test]
fn a_short_partition_loses_no_output_and_no_status_even_across_a_new_controller() {
    let Some(mut cluster) = start("") else { return };
    let (login, head) = (enter(&cluster, "login"), enter(&cluster, "head"));
    cluster.out(&format!("{login} sbatch -w n1 -J batch -o out task"));
    cluster.spawn("srun", &["bash", "-c", &format!("cd work; {login} srun -w n1 -J live task 2>/dev/null; echo $?")]);
    await_lines(&cluster, "runs", 2);

    plug(&cluster, "n1", false);
    cluster.out(&format!("{login} sbatch -w n1 -J late -o /dev/null task"));
    cluster.kill("head");
    cluster.spawn("head", &format!("{head}slurmctld -D").split(' ').collect::<Vec<_>>());
    cluster.write("work/go.0", "");
    await_lines(&cluster, "ends", 2);
    assert_eq!(cluster.out(&format!("{login} srun -w n2 hostname")), "n2");
    assert_eq!(cluster.out(&format!("{login} squeue -h -t R -o %j | sort")), "batch\nlate\nlive");

    plug(&cluster, "n1", true);
    cluster.await_out(
        &format!("{login} sacct -nXDP -N n1 -o JobName,State,ExitCode | sort"),
        "batch|FAILED|3:0\nlate|FAILED|3:0\nlive|FAILED|3:0",
    );
    wait_until("srun", || cluster.has_exited("srun"));
    assert_eq!(cluster.read("log/srun.out"), "before\nafter\n3\n");
    assert_eq!(cluster.out("sort runs"), "batch 0 n1\nlate 0 n1\nlive 0 n1");
}

#[test]
fn after_a_long_partition_the_job_has_moved_and_its_old_processes_are_killed() {
    let Some(cluster) = start("SlurmdTimeout=5\nReturnToService=1\nSchedulerParameters=requeue_delay=0") else {
        return;
    };
    let login = enter(&cluster, "login");
    cluster.out(&format!("{login} sbatch -J job -o /dev/null task"));
    await_lines(&cluster, "runs", 1);

    plug(&cluster, "n1", false);
    await_lines(&cluster, "runs", 2);
    assert_eq!(cluster.out(&format!("{login} sinfo -h -n n1 -o %T")), "down*");

    plug(&cluster, "n1", true);
    // The node takes new work only once the old attempt is gone.
    cluster.out(&format!("{login} srun -w n1 flock -n lock.0 true"));
    cluster.write("work/go.1", "");
    cluster.await_out(&format!("{login} sacct -nXDP --name job -o NodeList,State"), "n1|NODE_FAIL\nn2|FAILED");
    assert_eq!(cluster.out("cat runs ends"), "job 0 n1\njob 1 n2\njob");
}

#[test]
fn an_srun_within_a_job_is_told_that_its_node_has_vanished() {
    let Some(mut cluster) = start("SlurmdTimeout=5") else { return };
    let login = enter(&cluster, "login");
    cluster.out(&format!("{login} salloc --no-shell -w n1 2>/dev/null"));
    cluster.spawn("srun", &["bash", "-c", &format!("cd work; {login} srun --jobid=1 task")]);
    await_lines(&cluster, "runs", 1);

    plug(&cluster, "n1", false);
    wait_until("srun", || cluster.has_exited("srun"));
    assert!(cluster.read("log/srun.out").contains("the controller has lost the node, or taken it from the job"));
    cluster.write("work/go.0", "");
}

#[test]
fn a_job_that_loses_a_node_while_the_controller_is_away_does_not_fail_by_itself() {
    let Some(mut cluster) = start("SlurmdTimeout=8\nMessageTimeout=8") else { return };
    let (login, head) = (enter(&cluster, "login"), enter(&cluster, "head"));
    cluster.out(&format!("{login} sbatch -N2 -w n[1-2] -J job -o /dev/null --wrap 'srun task'"));
    await_lines(&cluster, "runs", 2);

    cluster.kill("head");
    plug(&cluster, "n2", false);
    // Longer than an srun on a login host bears a silent node.
    cluster.out("sleep 20");
    cluster.spawn("head", &format!("{head}slurmctld -D").split(' ').collect::<Vec<_>>());
    cluster.await_out(&format!("{login} sacct -nXDP --name job -o State"), "NODE_FAIL\nPENDING");
    cluster.write("work/go.0", "");
}
