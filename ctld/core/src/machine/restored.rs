//! Jobs that ran when a backup was taken, and whose fate the restored state does not know.

use proto::node::{EndCause, Registration};
use proto::{JobId, JobKind, JobState, StepId, StepKey, Time};
use select_tres::NodeId;

use super::Core;
use super::ending::Ending;
use crate::model::{Hold, Job};

/// How and when a job ends. One that no node has confirmed may have ended long ago, so no time is billed for it, and it
/// waits for its user to say whether it is to run again.
pub(super) fn ending_of(job: &Job, ending: Ending, now: Time) -> (Ending, Time) {
    match job.run.as_ref().filter(|run| run.unconfirmed) {
        None => (ending, now),
        Some(run) if job.is_batch() && ending.by.is_none() => (Ending::requeued(Some(Hold::Restored)), run.start),
        Some(run) => (ending, run.start),
    }
}

fn is_unconfirmed(job: &Job) -> bool {
    job.is_started() && job.run.as_ref().is_some_and(|run| run.unconfirmed)
}

impl Core {
    /// The job turns out to be as the backup had it.
    pub(super) fn confirm_restored(&mut self, id: JobId) {
        let Some(job) = self.job(id).filter(|job| is_unconfirmed(job)) else { return };
        let components: Vec<JobId> = self.state.components(&job).map(|part| part.id).collect();
        for id in components.into_iter().chain([id]) {
            self.edit_run(id, |run| run.unconfirmed = false);
        }
    }

    /// For a job that is released from [`Hold::Restored`]. A node may still run it from after the backup.
    pub(super) fn wait_for_unheard_nodes(&mut self, id: JobId) {
        if self.sessions.all().count() < self.state.nodes.len() || !self.sessions.strays.is_empty() {
            let lapse = self.state.started + i64::from(self.state.config.daemons.slurmd_timeout_secs);
            self.edit_job(id, |job| job.begin = job.begin.max(Some(lapse)));
        }
    }

    pub(super) fn give_up_restored(&mut self, job: &Job) {
        self.log_error(format!("job {} ran when the backup was taken, and no node knows how it ended", job.id));
        self.end_job(job.id, Ending::new(JobState::NodeFail, EndCause::NodeFailure, None));
    }

    /// Squares the node's jobs from a backup with what it says that it has.
    pub(super) fn check_restored_jobs(&mut self, node: NodeId, registration: &Registration) {
        let steps: Vec<StepKey> =
            registration.running.iter().copied().chain(registration.ended.iter().map(|end| end.step)).collect();
        for &step in &steps {
            self.pass_over_step(step);
        }
        let ids: Vec<JobId> = self.state.node(node).iter().flat_map(|node| node.jobs.iter().copied()).collect();
        for id in ids {
            let Some(job) = self.job(id).filter(|job| is_unconfirmed(job)) else { continue };
            let Some((_, position)) = self.holder(node, job.key()) else { continue };
            let has_script = job.is_batch() && !job.is_later_component() && position == 0;
            let is_confirmed = match job.spec.kind {
                JobKind::Batch => steps.contains(&StepKey { job: job.key(), step: StepId::Batch }),
                JobKind::Run | JobKind::Allocation => steps.iter().any(|step| step.job == job.key()),
                JobKind::Detached => true,
            };
            if is_confirmed {
                self.confirm_restored(id);
            } else if has_script {
                self.give_up_restored(&job);
            }
            // They have ended since the backup, and must not be sent again.
            self.lose_steps_on(&job, position, |step| !steps.contains(&step));
        }
    }

    /// A node may know of steps and attempts that started after the backup. Their numbers are not given out again.
    fn pass_over_step(&mut self, step: StepKey) {
        let Some(job) = self.job(step.job.job) else { return };
        match (&job.run, step.step) {
            (None, _) if job.attempt <= step.job.attempt => {
                self.edit_job(job.id, |job| job.attempt = step.job.attempt.saturating_add(1));
            }
            (Some(run), StepId::Number(number)) if job.key() == step.job && run.next_step <= number => {
                self.edit_run(job.id, |run| run.next_step = number.saturating_add(1));
            }
            _ => {}
        }
    }
}
