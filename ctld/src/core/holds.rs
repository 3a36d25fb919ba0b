//! Holding and releasing jobs. Nobody lifts a hold that was set by someone with more say.

use std::sync::Arc;

use proto::{Caller, JobId, Refusal};

use super::Core;
use crate::model::{Authority, Hold, Job};

impl Core {
    /// For a caller who may manage the job.
    fn authority(&self, caller: &Caller, job: &Job) -> Authority {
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

    pub(super) fn release_hold(&mut self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        let authority = self.authority(caller, job);
        match job.hold.map(Hold::authority) {
            Some(Authority::Operator) if authority < Authority::Operator => {
                return Err(Refusal::access_denied().note("an administrator holds the job"));
            }
            Some(Authority::Coordinator) if authority < Authority::Coordinator => {
                return Err(Refusal::access_denied().note("a coordinator of its account holds the job"));
            }
            _ => {}
        }
        if job.details().priority.is_some() && authority == Authority::Operator {
            self.edit_job(job.id, |job| Arc::make_mut(&mut job.spec).details.priority = None);
        }
        if job.hold == Some(Hold::Failure) {
            self.edit_job(job.id, |job| job.failures = 0);
        }
        self.set_hold(job.id, None);
        Ok(())
    }
}
