//! `scontrol top`: lowers the user's other jobs in the same queue, so that nobody else's is overtaken.

use std::sync::Arc;

use proto::{JobId, Refusal};

use crate::model::{Authority, Job};
use crate::owners::Owners;
use crate::refusal::Refused;

/// So many jobs are compared in the time that it takes to lower one.
const COMPARED_PER_UNIT: usize = 4;

pub(super) fn check(core: &Owners, job: &Job, authority: Authority) -> Result<(), Refusal> {
    if !core.config.scheduler.enable_user_top && authority == Authority::Owner {
        return Err(Refusal::access_denied().note("users need SchedulerParameters=enable_user_top for that"));
    }
    if !job.is_pending() {
        return Err(Refused::NotPending.into());
    }
    if job.hold.is_some() {
        return Err(Refused::Held.into());
    }
    Ok(())
}

/// One job on its way to the top.
pub(super) struct Promotion {
    job: Arc<Job>,
    /// The user's jobs above this id have yet to be compared with it.
    compared_to: Option<JobId>,
    rivals: Vec<JobId>,
    /// How far the highest of them is above it, if any is not below.
    lead: Option<u32>,
}

impl Promotion {
    pub fn new(job: Arc<Job>) -> Self {
        Self { job, compared_to: Some(0), rivals: Vec::new(), lead: None }
    }

    pub fn is_done(&self) -> bool {
        self.compared_to.is_none() && (self.rivals.is_empty() || self.lead.is_none())
    }

    /// Does about as much as one action on a job.
    pub fn go_on(&mut self, core: &mut Owners) {
        if let Some(after) = self.compared_to {
            return self.compare(core, after);
        }
        let (Some(lead), Some(rival)) = (self.lead, self.rivals.pop()) else { return };
        if core.jobs.get(rival).is_some_and(|rival| self.competes_with(rival)) {
            let drop_by = i32::try_from(lead).unwrap_or(i32::MAX).saturating_add(1);
            core.jobs.redescribe(rival, |spec| spec.details.nice = spec.details.nice.saturating_add(drop_by));
        }
    }

    fn compare(&mut self, core: &Owners, after: JobId) {
        let own = core.admission.priority(&self.job);
        self.compared_to = None;
        for other in core.jobs.of_user(self.job.uid(), after).take(COMPARED_PER_UNIT) {
            self.compared_to = Some(other.id);
            if self.competes_with(other) {
                self.rivals.push(other.id);
                self.lead = self.lead.max(core.admission.priority(other).checked_sub(own));
            }
        }
    }

    fn competes_with(&self, other: &Job) -> bool {
        other.standing == self.job.standing
            && other.details().partitions == self.job.details().partitions
            && other.first_component() != self.job.first_component()
            && other.is_pending()
            && other.hold.is_none()
            && other.details().priority.is_none()
    }
}
