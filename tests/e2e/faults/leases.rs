//! A job never runs beside itself: under a slurmd that hangs, has lost its spool or has a twin. And a controller that
//! is away freezes nothing.

use harness::{Cluster, wait_until};
use nix::sys::signal::{Signal, kill};

/// Each attempt adds its number to `log` ten times a second, until `end` appears.
const WRITER: &str = "'echo $$ >pid.${SLURM_RESTART_COUNT:-0}
    until [ -e end ]; do echo ${SLURM_RESTART_COUNT:-0} >>log; sleep 0.1; done'";

fn start(timeout: u32) -> Cluster {
    let nodes = "NodeName=n1 CPUs=4\nNodeName=n2 CPUs=4 Weight=9\nPartitionName=main Nodes=ALL Default=YES";
    Cluster::builder()
        .accounting()
        .conf(&format!("SlurmdTimeout={timeout}\nSelectTypeParameters=CR_Core\n{nodes}"))
        .start()
}

fn lines_of(cluster: &Cluster, attempt: &str) -> usize {
    cluster.read("work/log").lines().filter(|line| *line == attempt).count()
}

/// Waits until the attempt has written so many more lines. That takes it a tenth as many seconds at least.
fn await_lines(cluster: &Cluster, attempt: &str, count: usize) {
    let goal = lines_of(cluster, attempt) + count;
    wait_until("the job to write", || lines_of(cluster, attempt) >= goal);
}

fn assert_never_beside_itself(cluster: &Cluster) {
    let log = cluster.read("work/log");
    assert!(log.lines().is_sorted(), "the first attempt wrote after the second had begun");
}

#[test]
fn a_hung_daemons_job_is_frozen_before_it_starts_elsewhere_and_is_never_thawed() {
    let cluster = start(8);
    cluster.out(&format!("submit --wrap {WRITER}"));
    await_lines(&cluster, "0", 1);
    kill(cluster.pid("slurmd.n1"), Signal::SIGSTOP).unwrap();
    await_lines(&cluster, "1", 5);
    kill(cluster.pid("slurmd.n1"), Signal::SIGCONT).unwrap();
    cluster.out("await eval '! kill -0 $(cat pid.0) 2>/dev/null'");
    assert_never_beside_itself(&cluster);
}

#[test]
fn a_job_that_finished_under_a_hung_daemon_is_not_run_again() {
    let cluster = start(8);
    let job = cluster.out("submit -w n1 --wrap 'echo 0 >>log; until [ -e end ]; do sleep 0.1; done'");
    cluster.out("await test -s log");
    kill(cluster.pid("slurmd.n1"), Signal::SIGSTOP).unwrap();
    cluster.out(&format!("touch end; await_state {job} PENDING"));
    kill(cluster.pid("slurmd.n1"), Signal::SIGCONT).unwrap();
    cluster.await_out(&format!("sacct -nDP -j {job} -o State,NodeList"), "COMPLETED|n1\nCOMPLETED|n1");
    assert_eq!(cluster.read("work/log"), "0\n");
}

#[test]
fn a_job_runs_on_while_the_controller_hangs_or_every_daemon_is_stopped() {
    let mut cluster = start(12);
    let job = cluster.out(&format!("submit --wrap {WRITER}"));
    await_lines(&cluster, "0", 1);
    kill(cluster.pid("slurmctld"), Signal::SIGSTOP).unwrap();
    // The next daemon has only the spool to tell it of its witnesses.
    cluster.kill("slurmd.n1");
    cluster.spawn("slurmd.n1", &["slurmd", "-D", "-N", "n1"]);
    await_lines(&cluster, "0", 130);
    kill(cluster.pid("slurmctld"), Signal::SIGCONT).unwrap();
    cluster.out("srun -w n1 true; scontrol shutdown");
    for daemon in ["slurmctld", "slurmd.n1", "slurmd.n2"] {
        wait_until(daemon, || cluster.has_exited(daemon));
    }
    await_lines(&cluster, "0", 130);
    cluster.write("work/end", "");
    cluster.start_daemons();
    assert_eq!(cluster.out(&format!("sacct -nXDP -j {job} -o State")), "COMPLETED");
}

#[test]
fn a_job_that_the_spool_has_lost_is_killed_and_fails_with_its_node() {
    let mut cluster = start(300);
    let job = cluster.out(&format!("submit --no-requeue --wrap {WRITER}"));
    await_lines(&cluster, "0", 1);
    let first = cluster.read("work/pid.0");
    cluster.kill("slurmd.n1");
    std::fs::remove_dir_all(cluster.path("spool/n1")).unwrap();
    cluster.start_node("n1");
    cluster.out(&format!("await_state {job} NODE_FAIL; await eval '! kill -0 $(cat pid.0) 2>/dev/null'"));
    assert_eq!(cluster.read("work/pid.0"), first);
}

#[test]
fn a_second_daemon_of_one_name_is_refused_and_both_logs_say_so() {
    let mut cluster = start(300);
    let job = cluster.out(&format!("submit --no-requeue --wrap {WRITER}"));
    await_lines(&cluster, "0", 1);
    let first = cluster.read("work/pid.0");
    let conf = cluster.read("etc/slurm.conf").replace("%n", "twin");
    let (before, after) = conf.split_once(" Port=[").unwrap();
    let rest = after.split_once(']').unwrap().1;
    cluster.write("etc/twin.conf", &format!("{before} Port={}{rest}", harness::free_port()));
    cluster.spawn("twin", &["env", "SLURM_CONF=@ROOT@/etc/twin.conf", "slurmd", "-D", "-N", "n1"]);
    for log in ["log/slurmctld.log", "log/slurmd.twin.log"] {
        wait_until(log, || cluster.read(log).contains("another slurmd of that name"));
    }
    cluster.out(&format!("touch end; await_state {job} COMPLETED"));
    assert_eq!(cluster.read("work/pid.0"), first);
}
