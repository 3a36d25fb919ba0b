//! Checking everything that is kept up to date piecemeal against the same worked out afresh.

use std::fmt::Debug;
use std::sync::Arc;

use super::{restore, settle};
use crate::accounts::RestoreError;
use crate::model::Job;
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

pub(crate) fn audit(core: &mut Owners) -> Result<(), AuditError> {
    let saved = restore::export(core);
    let mut fresh = restore::build(core.config.clone(), saved, core.cx.now_ms)?;
    same("jobs", core.jobs.indexes(), fresh.jobs.indexes())?;
    same("nodes", core.nodes.indexes(), fresh.nodes.indexes())?;
    same("capacity", core.capacity.indexes(), fresh.capacity.indexes())?;
    // A node that joined later stands last until the next restart.
    if core.nodes.iter().zip(fresh.nodes.iter()).all(|(kept, fresh)| kept.name == fresh.name) {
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
