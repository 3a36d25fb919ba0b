//! Keys of slurm.conf that need real daemons and have no area of their own.

use harness::{Cluster, wait_until};

#[test]
fn programs_run_when_a_controller_takes_over_and_steps_down() {
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("SlurmctldPrimaryOnProg=@ROOT@/etc/on\nSlurmctldPrimaryOffProg=@ROOT@/etc/off")
        .script("on", "#!/bin/sh\necho on >>@ROOT@/work/terms")
        .script("off", "#!/bin/sh\necho off >>@ROOT@/work/terms")
        .start();
    cluster.stop("slurmctld");
    cluster.start_controller();
    assert_eq!(cluster.out("xargs <$LAB_ROOT/work/terms"), "on off on");
}

#[test]
fn a_partition_gives_the_default_binding() {
    let conf = "TaskPlugin=task/affinity\nPartitionName=loose Nodes=n1 CpuBind=none";
    let cluster = Cluster::builder().layout("tiny").conf(conf).start();
    assert_eq!(cluster.out("srun printenv SLURM_CPU_BIND_TYPE"), "mask_cpu:");
    assert_eq!(cluster.out("srun -p loose printenv SLURM_CPU_BIND_TYPE"), "none");
}

#[test]
fn a_failed_prolog_can_requeue_a_job_that_asked_not_to_be() {
    let conf = "Prolog=broken\nPrologFlags=ForceRequeueOnFail";
    let cluster = Cluster::builder().layout("tiny").conf(conf).script("broken", "#!/bin/sh\nexit 1").start();
    let job = cluster.out("submit --no-requeue --wrap true");
    cluster.await_out(&format!("field {job} JobState Restarts | xargs"), "JobState=PENDING Restarts=1");
    assert!(cluster.read("log/slurmd.n1.log").contains("etc/broken exited with 1"));
}

#[test]
fn a_health_check_has_the_time_that_is_set() {
    let conf = "HealthCheckProgram=@ROOT@/etc/check\nHealthCheckTimeout=1";
    let check = "#!/bin/sh\nexec sleep 50";
    let cluster = Cluster::builder().layout("tiny").conf(conf).script("check", check).start();
    wait_until("the check's end", || cluster.read("log/slurmd.n1.log").contains("HealthCheckProgram"));
}
