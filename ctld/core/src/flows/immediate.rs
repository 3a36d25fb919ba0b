//! `--immediate`: a job that starts at once, or is withdrawn.
//!
//! Where only backfill could start the job, its command waits for a cycle to reach it. The cycle takes slices as always,
//! but no rest.

use proto::{JobId, Refusal};

use super::{ending, schedule};
use crate::model::Cause;
use crate::owners::Owners;
use crate::reason::Reason;
use crate::snapshot::shown_reason;

/// A job that backfill has not reached in so many slices would have to wait.
pub(super) const MOST_SLICES: u32 = 500;

fn reason(core: &Owners, id: JobId) -> Option<Reason> {
    core.jobs.get(id).map(|job| shown_reason(&core.jobs, &core.scheduler, job))
}

/// Runs the main pass. True if the job is left to backfill.
pub(super) fn try_start(core: &mut Owners, id: JobId) -> bool {
    schedule::now(core);
    let is_left = core.config.scheduler.backfill
        && reason(core, id) == Some(Reason::Priority)
        && core.scheduler.has_room_now(&core.site(), id);
    if is_left {
        // A cycle that is under way may be past the job's place.
        core.scheduler.abandon_cycle();
    }
    is_left
}

pub(super) fn withdraw_unless_started(core: &mut Owners, id: JobId) -> Result<(), Refusal> {
    let (Some(job), Some(reason)) = (core.jobs.cloned(id).filter(|job| job.run().is_none()), reason(core, id)) else {
        return Ok(());
    };
    core.jobs.forget_submission(&job);
    let refusal = Refusal::busy().note(format!("it would have to wait ({reason})"));
    // It may have been cancelled while its command waited.
    if job.is_pending() {
        ending::end_job_for(core, &job, Cause::Cancelled { by: Some(job.uid()) }, reason);
    }
    Err(refusal)
}
