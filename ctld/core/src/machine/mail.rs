//! Which of a job's events its user asked to be mailed.

use std::sync::Arc;

use proto::JobState;

use super::{Core, Effect};
use crate::model::Job;

fn wants(job: &Job, word: &str) -> bool {
    job.details().mail_types.iter().any(|asked| asked == word)
}

impl Core {
    pub(super) fn mail(&mut self, job: &Arc<Job>, event: &'static str) {
        if wants(job, event) {
            let environment = self.job_environment(job);
            self.output.effects.push(Effect::Mail { event, job: job.clone(), environment });
        }
    }

    /// Without `ARRAY_TASKS` an array is one job, which begins with its first task.
    pub(super) fn mail_begin(&mut self, job: &Arc<Job>) {
        let array = self.state.arrays.get(&job.submitted_id()).filter(|_| !wants(job, "ARRAY_TASKS"));
        if array.is_none_or(|array| job.task_index() == Some(array.first)) {
            self.mail(job, "BEGIN");
        }
    }

    pub(super) fn mail_end(&mut self, job: &Arc<Job>) {
        let failed = match self.state.arrays.get(&job.submitted_id()).filter(|_| !wants(job, "ARRAY_TASKS")) {
            Some(array) if !array.is_over() => return,
            Some(array) => array.any_failed,
            None => job.state != JobState::Completed,
        };
        let event = match job.state {
            JobState::Timeout if wants(job, "TIME_LIMIT") => "TIME_LIMIT",
            _ if failed && wants(job, "FAIL") => "FAIL",
            _ => "END",
        };
        self.mail(job, event);
    }
}
