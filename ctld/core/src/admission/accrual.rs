//! Which waiting jobs have a place under the limits on gaining priority with age.

use proto::{JobId, Time};

use super::Admission;
use crate::accounts::{Accruals, Candidate, Standing};
use crate::model::Job;

impl Admission {
    /// Books a waiting job that has this standing now. False if it is eligible, and a limit leaves it no place.
    pub fn book_accrual(&mut self, job: &Job, standing: Standing) -> bool {
        let Some(eligible) = job.eligible else {
            self.accruals.leave(job.id);
            return true;
        };
        if self.config.priority.flags.accrue_always {
            self.accruals.leave(job.id);
            return true;
        }
        let candidate = Candidate {
            job: job.id,
            standing,
            partition: job.details().partitions.first().map_or("", String::as_str),
            eligible,
            must_queue: job.age_from == Time::MAX || job.task_count() > 1,
        };
        self.accruals.enter(&self.policy.ledger, candidate)
    }

    /// Whether such a limit binds the job in any of its partitions.
    pub fn limits_accrual_of(&self, job: &Job) -> bool {
        let is_limited = |name: &String| Accruals::are_limited(&self.ledger, self.standing(&job.spec, name), name);
        job.details().partitions.iter().any(is_limited)
    }

    pub fn is_under_accrue_limit(&self, id: JobId) -> bool {
        self.accruals.has(id)
    }

    pub fn end_accrual(&mut self, id: JobId) {
        self.accruals.leave(id);
    }

    /// A job whose turn it is. Answer with [`Self::start_accrual`] or [`Self::end_accrual`].
    pub fn next_to_accrue(&mut self) -> Option<JobId> {
        self.accruals.next_with_room()
    }

    /// `taker` is the job whose turn it was, or a task that was set apart from it.
    pub fn start_accrual(&mut self, offered: JobId, taker: JobId) {
        self.accruals.give_place(offered, taker);
    }
}
