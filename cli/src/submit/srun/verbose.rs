//! What `srun --verbose` says of its job and its step, in Slurm's words.

use conf::hostlist;
use conf::units::format_indexes;
use proto::{Grant, StepGrant};

use crate::failure;

pub fn tell_allocation(grant: &Grant) {
    let Grant { job, nodelist, .. } = grant;
    let nodes = hostlist::expand(nodelist).map_or(0, |names| names.len());
    let cpus = grant.environment.iter().find(|(name, _)| name == "SLURM_JOB_CPUS_PER_NODE");
    let cpus = cpus.map(|(_, counts)| counts.lossy().to_string()).unwrap_or_default();
    let with_repeats = |count: &str| if count.ends_with(')') { count.to_owned() } else { format!("{count}(x1)") };
    let counts: Vec<String> = cpus.split(',').map(with_repeats).collect();
    failure::info(format_args!("jobid {}: nodes({nodes}):`{nodelist}', cpu counts: {}", job.job, counts.join(",")));
}

pub fn tell_launch(grant: &StepGrant) {
    for part in grant.parts() {
        for node in &part.nodes {
            let tasks = node.ranks.len();
            let ranks = format_indexes(node.ranks.clone());
            let ranks = if tasks > 1 { format!("[{ranks}]") } else { ranks };
            failure::info(format_args!("launching StepId={} on host {}, {tasks} tasks: {ranks}", part.step, node.name));
        }
    }
}
