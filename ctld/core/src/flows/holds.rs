//! Holding and releasing jobs. Nobody lifts a hold or a suspension that was set by someone with more say.

use proto::Refusal;

use super::reservations;
use crate::model::{Authority, Hold, Job};
use crate::owners::Owners;

pub(super) fn set(core: &mut Owners, job: &Job, hold: Option<Hold>) {
    // A node that has not been heard may still run the job from after the backup.
    if job.hold == Some(Hold::Restored) && !core.nodes.are_all_accounted_for() {
        core.jobs.put_off(job.id, core.started + core.nodes.timeout_seconds());
    }
    core.jobs.set_hold(job.id, hold);
}

pub(super) fn hold(core: &mut Owners, job: &Job, authority: Authority, as_user: bool) {
    if job.hold.is_some_and(|present| present.authority() > authority) {
        return;
    }
    let hold = match authority {
        Authority::Operator if !as_user => Hold::Admin,
        Authority::Coordinator if !as_user => Hold::Coordinator,
        _ => Hold::User,
    };
    // The state outlasts a further hold, which only decides who may release the job.
    set(core, job, Some(if job.is_in_special_exit() { Hold::SpecialExit(hold.authority()) } else { hold }));
}

pub(super) fn release(core: &mut Owners, job: &Job, authority: Authority) -> Result<(), Refusal> {
    check_may_release(job, authority)?;
    if job.details().priority.is_some() && authority == Authority::Operator {
        core.jobs.redescribe(job.id, |spec| spec.details.priority = None);
    }
    if job.hold == Some(Hold::Failure) {
        core.jobs.forgive_failures(job.id);
    }
    reservations::forget_deleted(core, job.id);
    set(core, job, None);
    Ok(())
}

pub(super) fn check_may_release(job: &Job, authority: Authority) -> Result<(), Refusal> {
    check_may_undo(job.hold.map(Hold::authority), authority, "holds the job")
}

pub(super) fn check_may_end_suspension(job: &Job, authority: Authority) -> Result<(), Refusal> {
    check_may_undo(job.run().and_then(|run| run.suspended_by), authority, "suspended the job")
}

fn check_may_undo(done_by: Option<Authority>, authority: Authority, deed: &str) -> Result<(), Refusal> {
    if done_by <= Some(authority) {
        return Ok(());
    }
    let who = if done_by == Some(Authority::Operator) { "an administrator" } else { "a coordinator of its account" };
    Err(Refusal::access_denied().note(format!("{who} {deed}")))
}
