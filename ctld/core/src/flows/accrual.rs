//! Lets waiting jobs gain priority with age, as far as `MaxJobsAccrue` and its like have room.

use std::sync::Arc;

use proto::{JobId, Time};

use crate::admission::Verdicts;
use crate::model::Job;
use crate::owners::Owners;

/// For a waiting job that is about to be put in the queue.
pub(super) fn assess(core: &mut Owners, job: Arc<Job>, verdicts: &Verdicts) -> Arc<Job> {
    let standing = verdicts.leading().map_or(job.standing, |demand| demand.standing);
    let age_from = match (core.admission.book_accrual(&job, standing), job.age_from) {
        (true, Time::MAX) => core.cx.now,
        (true, _) | (false, Time::MAX) => return job,
        (false, _) => Time::MAX,
    };
    core.jobs.set_age_from(job.id, age_from).unwrap_or(job)
}

/// A job that has started or ended gives up its place.
pub(super) fn job_changed(core: &mut Owners, id: JobId) {
    if core.admission.is_under_accrue_limit(id) && !core.jobs.get(id).is_some_and(|job| job.is_pending()) {
        core.admission.end_accrual(id);
    }
}

/// Hands out the places that are free. An array's tasks get theirs one by one. True if any job has got one.
pub(super) fn hand_on(core: &mut Owners) -> bool {
    let mut has_handed_on = false;
    while let Some(offered) = core.admission.next_to_accrue() {
        let Some(taker) = core.jobs.unfold_first(offered) else {
            core.admission.end_accrual(offered);
            continue;
        };
        core.admission.start_accrual(offered, taker);
        core.jobs.set_age_from(taker, core.cx.now);
        core.jobs.reassess([taker]);
        has_handed_on = true;
    }
    has_handed_on
}
