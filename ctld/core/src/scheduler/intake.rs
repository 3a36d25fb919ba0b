//! Filling the queue after a restart. No job starts until it is whole, since any job that is still to come may be first.

use proto::JobId;

use super::Scheduler;
use crate::site::Site;

const JOBS_PER_SLICE: usize = 500;

impl Scheduler {
    pub fn begin_intake(&mut self) {
        self.status.intake_from = Some(0);
    }

    /// The next slice of jobs to assess.
    pub fn next_to_take_in(&mut self, site: &Site) -> Vec<JobId> {
        let Some(from) = self.status.intake_from else { return Vec::new() };
        let mut ids = site.jobs.unfinished_ids().range(from..).copied();
        let slice = ids.by_ref().take(JOBS_PER_SLICE).collect();
        self.status.intake_from = ids.next();
        self.resources_changed();
        slice
    }
}
