//! The less common forms that Slurm's manual allows for a value.

use std::path::Path;

use super::{load, names};

#[test]
fn limits_may_be_infinite_or_in_thousands() {
    let config = load(
        "ResumeTimeout=INFINITE\nMaxArraySize=10k\nMaxJobCount=2K\nHealthCheckTimeout=0\nEnforcePartLimits=true
         NodeName=a SuspendTime=INFINITE\nNodeName=b SuspendTime=5\nPartitionName=p ResumeTimeout=INFINITE SuspendTime=NONE",
    );
    assert_eq!((config.jobs.max_array_size, config.jobs.max_job_count), (10_240, Some(2048)));
    assert_eq!((config.power.resume_timeout_secs, config.health_check.timeout_secs), (u32::MAX, 60));
    assert_eq!((config.nodes[0].suspend_time_secs, config.nodes[1].suspend_time_secs), (Some(None), Some(Some(5))));
    assert_eq!(config.partitions[0].suspend_time_secs, Some(None));
}

#[test]
fn nodes_may_be_named_by_a_feature() {
    let config = load("NodeName=a[1-2] Features=fast\nNodeName=b[1-2]\nPartitionName=p Nodes=feature{fast},b2");
    assert_eq!(names(&config, &config.partitions[0].nodes), "a[1-2],b2");
}

#[test]
fn a_script_without_a_folder_is_beside_slurm_conf() {
    let hooks = load("Prolog=before\nProlog=/opt/first\nEpilog=after.d/*\nTaskProlog=each").hooks;
    assert_eq!(hooks.prolog, ["/etc/slurm/before", "/opt/first"]);
    assert_eq!(hooks.epilog, ["/etc/slurm/after.d/*"]);
    assert_eq!(hooks.task_prolog.as_deref(), Some(Path::new("/etc/slurm/each")));
    assert_eq!(hooks.scripts_beside, ["before", "each"]);
}
