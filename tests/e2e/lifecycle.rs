//! A cluster through restarts, reconfiguration and a login host.

use harness::{Cluster, wait_until};

#[test]
fn sacct_lists_a_finished_gpu_job_after_the_controller_is_killed() {
    let mut cluster = Cluster::start("tiny");
    let job = cluster.out("submit --wait -J train --gpus=2 --wrap 'echo $CUDA_VISIBLE_DEVICES'");
    assert_eq!(cluster.read(&format!("work/slurm-{job}.out")), "0,1\n");
    cluster.restart_controller();
    let line = cluster.out(&format!("sacct -nXP -j {job} -o JobID,JobName,State,ExitCode,NodeList,AllocTRES"));
    assert!(line.starts_with(&format!("{job}|train|COMPLETED|0:0|n1|")), "{line}");
    assert!(line.contains("gres/gpu=2"), "{line}");
}

#[test]
fn a_login_host_submits_through_sackd() {
    let mut cluster = Cluster::start("tiny");
    // With its pid files elsewhere, a command finds neither the controller's socket nor a node's.
    let login = "Include @ROOT@/etc/slurm.conf\nSlurmctldPidFile=@ROOT@/login/slurmctld.pid\nSlurmdPidFile=@ROOT@/login/slurmd.pid\n";
    cluster.write("login/slurm.conf", login);
    std::fs::copy(cluster.path("etc/slurm.key"), cluster.path("login/slurm.key")).unwrap();
    let on_login = "export SLURM_CONF=$LAB_ROOT/login/slurm.conf";
    assert!(cluster.sh(&format!("{on_login}; scontrol ping")).stdout.contains(" is DOWN"));

    cluster.spawn("sackd", &["env", "SLURM_CONF=@ROOT@/login/slurm.conf", "sackd", "-D"]);
    wait_until("sackd", || cluster.sh(&format!("{on_login}; scontrol ping")).stdout.contains(" is UP"));
    let job = cluster.out(&format!("{on_login}; submit --wait --gpus=1 --wrap 'id -u'"));
    assert_eq!(cluster.read(&format!("work/slurm-{job}.out")).trim(), nix::unistd::geteuid().to_string());
}

#[test]
fn a_reconfigure_adds_a_node_and_spares_a_running_job() {
    let mut cluster =
        Cluster::builder().conf("NodeName=a CPUs=1 RealMemory=100\nPartitionName=main Nodes=ALL Default=YES").start();
    let first = cluster.out("job=$(submit --wrap 'exec sleep 300'); await_state $job RUNNING; echo $job");
    let second = cluster.out("job=$(submit --wrap 'echo $SLURMD_NODENAME'); await_reason $job Resources; echo $job");

    cluster.add_conf("NodeName=b CPUs=1 RealMemory=100");
    cluster.out("scontrol reconfigure");
    cluster.start_node("b");
    assert_eq!(cluster.out(&format!("await_end {second}; cat slurm-{second}.out")), "b");
    assert_eq!(cluster.out("squeue -h -o '%i %T %N'"), format!("{first} RUNNING a"));
}

#[test]
fn a_reconfigure_with_a_typo_changes_nothing() {
    let mut cluster = Cluster::start("tiny");
    cluster.add_conf("PartitionName=extra Nodes=n1\nKilWait=1");
    cluster.sh("scontrol reconfigure").refused("did you mean KillWait?");
    assert_eq!(cluster.out("sinfo -h -o %R; srun echo alive"), "main\nalive");
}
