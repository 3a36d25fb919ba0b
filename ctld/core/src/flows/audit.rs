//! Checking everything that is kept up to date piecemeal against the same worked out afresh.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use conf::PartitionConfig;

use super::{restore, settle};
use crate::accounts::{RestoreError, Tres};
use crate::model::{Job, NodeName, Partition};
use crate::owners::Owners;
use crate::timers::Timer;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Restore(#[from] RestoreError),
    #[error("{what}: kept as {kept}, and worked out afresh as {fresh}")]
    Stale { what: String, kept: String, fresh: String },
}

fn same<T: PartialEq + Debug>(what: &str, kept: T, fresh: T) -> Result<(), AuditError> {
    if kept == fresh {
        return Ok(());
    }
    Err(AuditError::Stale { what: what.into(), kept: format!("{kept:?}"), fresh: format!("{fresh:?}") })
}

fn partitions(core: &Owners) -> Vec<(&PartitionConfig, BTreeSet<NodeName>)> {
    let names = |partition: &Partition| partition.nodes.iter().map(|id| core.nodes.name(id)).collect();
    core.admission.partitions.iter().map(|partition| (&partition.config, names(partition))).collect()
}

pub(crate) fn audit(core: &mut Owners) -> Result<(), AuditError> {
    let saved = restore::export(core);
    let mut fresh = restore::build(core.config.clone(), saved, core.cx.now_ms)?;
    same("jobs", core.jobs.indexes(), fresh.jobs.indexes())?;
    same("nodes", core.nodes.indexes(), fresh.nodes.indexes())?;
    same("capacity", core.capacity.indexes(), fresh.capacity.indexes())?;
    same("the selector has the nodes", core.capacity.has_just(&core.nodes), true)?;
    same("partitions", partitions(core), partitions(&fresh))?;
    let mut total = Tres::default();
    core.nodes.iter().for_each(|node| total.add_all(&node.capacity()));
    same("the cluster's size", core.nodes.total_of(&core.nodes.all()), total)?;
    // A restart numbers the nodes anew.
    if core.nodes.iter().all(|node| fresh.nodes.id_of(&node.name) == Some(node.id)) {
        let count = core.nodes.len();
        same("what is held", core.capacity.indexes_by_node(count), fresh.capacity.indexes_by_node(count))?;
    }
    if core.scheduler.is_reviewing() || core.jobs.has_woken() {
        return Ok(());
    }
    same("the queue is consistent", core.scheduler.is_consistent(&core.site()), true)?;
    settle::settle(&mut fresh);
    while fresh.jobs.has_woken() {
        fresh.save();
        settle::settle(&mut fresh);
    }
    let is_current = |job: &Arc<Job>| core.cx.timers.get(Timer::Job(job.id)).is_none_or(|due| due > core.cx.now);
    for job in core.jobs.iter().filter(|job| core.jobs.gang(job).all(is_current)) {
        let standing = |core: &Owners| {
            core.jobs.get(job.id).map(|job| (job.state(), job.reason(), core.scheduler.bucket_count(job.id)))
        };
        same(&format!("job {}", job.id), standing(core), standing(&fresh))?;
    }
    Ok(())
}
