//! An auto-resuming job's node is given up long before SlurmdTimeout, and its rank is frozen by then.

use harness::{Cluster, wait_until};
use nix::sys::signal::{Signal, kill};

#[test]
fn a_rank_on_a_silent_node_is_frozen_before_it_starts_elsewhere() {
    let cluster = Cluster::builder()
        .layout("healing")
        .conf("SlurmdTimeout=3000")
        .file("trestle.toml", "[healing]\nsilence_seconds = 8")
        .start();
    cluster.write(
        "work/rank",
        "echo $$ >pid.$SLURM_PROCID.${SLURM_RESTART_COUNT:-0}
         until [ -e end ]; do echo ${SLURM_RESTART_COUNT:-0} >>log.$SLURM_PROCID; sleep 0.1; done",
    );
    let lines = |restarts: &str| cluster.read("work/log.1").lines().filter(|line| *line == restarts).count();
    let job = cluster.out("submit -N2 -w g1,g2 --wrap 'echo begun >>script; srun --auto-resume=1 sh rank'");
    wait_until("the node to have its short lease", || lines("0") >= 10);
    kill(cluster.pid("slurmd.g2"), Signal::SIGSTOP).unwrap();
    wait_until("the rank to run elsewhere", || lines("1") >= 5);
    kill(cluster.pid("slurmd.g2"), Signal::SIGCONT).unwrap();
    cluster.out("await eval '! kill -0 $(cat pid.1.0) 2>/dev/null'");
    cluster.out(&format!("touch end; await_end {job}"));
    assert!(cluster.read("work/log.1").lines().is_sorted(), "the rank wrote in two places at once");
    assert_eq!(cluster.read("work/script"), "begun\n");
    assert_eq!(cluster.out(&format!("sacct -nPX -j {job} -o State,RestartCauses")), "COMPLETED|node_silent:g2");
}
