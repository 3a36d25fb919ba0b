//! Which of a job's events its user asked to be mailed.

use std::sync::Arc;

use proto::JobState;

use crate::environment::job_variables;
use crate::io::Effect;
use crate::model::{Array, Job};
use crate::owners::Owners;

/// `event` is a word of `--mail-type`.
pub(super) fn send(core: &mut Owners, job: &Arc<Job>, event: &'static str) {
    if job.wants_mail(event) {
        let environment = job_variables(&core.site(), job);
        core.cx.effect(Effect::Mail { event, job: job.clone(), environment });
    }
}

/// Without `ARRAY_TASKS` an array is mailed about as one job.
fn array_as_one<'a>(core: &'a Owners, job: &Job) -> Option<&'a Array> {
    if job.wants_mail("ARRAY_TASKS") { None } else { core.jobs.array_of(job) }
}

pub(super) fn began(core: &mut Owners, job: &Arc<Job>) {
    if array_as_one(core, job).is_none_or(|array| job.task_index() == Some(array.first)) {
        send(core, job, "BEGIN");
    }
}

pub(super) fn ended(core: &mut Owners, job: &Arc<Job>) {
    let has_failed = match array_as_one(core, job) {
        Some(array) if !array.is_over() => return,
        Some(array) => array.any_failed,
        None => job.state() != JobState::Completed,
    };
    if job.state() == JobState::Timeout && job.wants_mail("TIME_LIMIT") {
        send(core, job, "TIME_LIMIT");
    } else if has_failed && job.wants_mail("FAIL") {
        send(core, job, "FAIL");
    } else {
        send(core, job, "END");
    }
}
