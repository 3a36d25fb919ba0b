//! Jobs that ran when a backup was taken, and whose fate the restored state does not know.

use proto::node::Registration;
use proto::{JobKind, StepId, StepKey};

use super::ending;
use crate::model::{Cause, Job, Node};
use crate::owners::Owners;

pub(super) fn give_up(core: &mut Owners, job: &Job) {
    core.cx.log_error(format!("job {} ran when the backup was taken, and no node knows how it ended", job.id));
    ending::end_job(core, job, Cause::Unknown);
}

/// Squares the node's jobs from a backup with what it says that it has.
pub(super) fn check_against(core: &mut Owners, node: &Node, registration: &Registration) {
    let ended = registration.ended.iter().map(|end| end.step);
    let steps: Vec<StepKey> = registration.running.iter().copied().chain(ended).collect();
    for &step in &steps {
        pass_over(core, step);
    }
    for &id in &node.jobs {
        let Some(job) = core.jobs.cloned(id).filter(|job| job.is_unconfirmed()) else { continue };
        let Some(position) = core.capacity.position(id, node.id) else { continue };
        let is_confirmed = match job.spec.kind {
            JobKind::Batch => steps.contains(&StepKey { job: job.key(), step: StepId::Batch }),
            JobKind::Run | JobKind::Allocation => steps.iter().any(|step| step.job == job.key()),
            JobKind::Detached => true,
        };
        if is_confirmed {
            core.jobs.confirm_restored(id);
        } else if job.is_batch() && !job.is_later_component() && position == 0 {
            give_up(core, &job);
        }
        // They have ended since the backup, and must not be sent again.
        ending::lose_steps_on(core, &job, position, |step| !steps.contains(&step));
    }
}

/// A node may know of steps and attempts that started after the backup. Their numbers are not given out again.
fn pass_over(core: &mut Owners, step: StepKey) {
    core.jobs.pass_over_attempt(step.job);
    if let StepId::Number(number) = step.step
        && core.jobs.attempt(step.job).and_then(|job| job.run()).is_some_and(|run| run.next_step <= number)
    {
        core.jobs.edit_run(step.job.job, |run| run.next_step = number.saturating_add(1));
    }
}
