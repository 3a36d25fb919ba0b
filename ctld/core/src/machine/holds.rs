//! Holding and releasing jobs. Nobody lifts a hold that was set by someone with more say.

use std::sync::Arc;

use proto::{Caller, JobId, Refusal};

use super::Core;
use crate::model::{Authority, Hold, Job};

impl Core {
    /// For a caller who may manage the job.
    pub(super) fn authority(&self, caller: &Caller, job: &Job) -> Authority {
        if self.state.is_operator(caller) {
            Authority::Operator
        } else if self.outranks(caller, job) {
            Authority::Coordinator
        } else {
            Authority::Owner
        }
    }

    pub(super) fn set_hold(&mut self, id: JobId, hold: Option<Hold>) {
        if self.state.jobs.get(&id).is_some_and(|job| job.hold == Some(Hold::Restored)) {
            self.wait_for_unheard_nodes(id);
        }
        self.edit_job(id, |job| job.hold = hold);
        self.unassessed.insert(id);
    }

    /// On a started job it takes effect if that is requeued.
    pub(super) fn hold(&mut self, caller: &Caller, job: &Job, as_user: bool) -> Result<(), Refusal> {
        let authority = self.authority(caller, job);
        if job.hold.is_some_and(|present| present.authority() > authority) {
            return Ok(());
        }
        let hold = match authority {
            Authority::Operator if !as_user => Hold::Admin,
            Authority::Coordinator if !as_user => Hold::Coordinator,
            _ => Hold::User,
        };
        self.set_hold(job.id, Some(hold));
        Ok(())
    }

    pub(super) fn check_may_lift_hold(&self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        self.check_may_undo(caller, job, job.hold.map(Hold::authority), "holds the job")
    }

    pub(super) fn check_may_end_suspension(&self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        self.check_may_undo(caller, job, job.run.as_ref().and_then(|run| run.suspended_by), "suspended the job")
    }

    fn check_may_undo(&self, caller: &Caller, job: &Job, by: Option<Authority>, deed: &str) -> Result<(), Refusal> {
        if by <= Some(self.authority(caller, job)) {
            return Ok(());
        }
        let who = if by == Some(Authority::Operator) { "an administrator" } else { "a coordinator of its account" };
        Err(Refusal::access_denied().note(format!("{who} {deed}")))
    }

    pub(super) fn release_hold(&mut self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        self.check_may_lift_hold(caller, job)?;
        if job.details().priority.is_some() && self.state.is_operator(caller) {
            self.edit_job(job.id, |job| Arc::make_mut(&mut job.spec).details.priority = None);
        }
        if job.hold == Some(Hold::Failure) {
            self.edit_job(job.id, |job| job.failures = 0);
        }
        self.set_hold(job.id, None);
        Ok(())
    }
}
