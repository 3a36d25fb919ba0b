//! Limits and charges for a started job whose placement changes.

use proto::Time;
use select_tres::Allocation;

use super::{Admission, per_node, tres_of};
use crate::accounts::{Claim, Tres};
use crate::model::Job;

impl Admission {
    /// What this allocation would count as for a started job.
    pub fn tres_of_run(&self, job: &Job, allocation: &Allocation) -> Tres {
        self.with_licenses(tres_of(&allocation.totals()), &job.details().licenses, &job.partition())
    }

    /// Whether limits let a started job have this allocation in place of its own. One that is no larger always may.
    pub fn allows_change(&self, job: &Job, allocation: &Allocation, now: Time) -> bool {
        let Some((run, charge)) = job.run().zip(self.charges.get(&job.id)) else { return true };
        let tres = self.tres_of_run(job, allocation);
        if tres.amounts().all(|(name, amount)| amount <= run.placement.tres.amount(name)) {
            return true;
        }
        let mut ledger = self.ledger.clone();
        ledger.ended(charge, now);
        let claim = Claim {
            standing: job.standing,
            partition: &run.placement.partition,
            tres: &run.with_spares(&tres),
            per_node: Some(&per_node(allocation)),
            time_limit: job.minutes_left(now),
            time_by_operator: job.details().time_by_operator,
        };
        ledger.check_start(&claim, now).is_ok()
    }

    /// Charges a started job for its new placement from now on. `is_resized` unless that counts as the old one did.
    pub fn recharge(&mut self, job: &Job, is_resized: bool, now: Time) {
        // Use that is not booked yet is worked out from what a job holds, also after a restart.
        if is_resized {
            self.policy.ledger.tick(now);
        }
        let start = job.run().map_or(now, |run| run.start);
        self.discharge(job.id, start.max(self.ledger.settled()));
        self.charge(job);
    }
}
