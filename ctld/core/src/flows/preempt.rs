//! Giving a job notice, and suspending and resuming it.

use conf::PreemptMode;
use proto::JobId;
use proto::node::ToNode;
use select_tres::FOREVER;

use super::{ending, launch, step_requests};
use crate::model::{Cause, Job, Notice, Suspension};
use crate::owners::Owners;
use crate::scheduler::Victim;

pub(super) fn preempt(core: &mut Owners, victim: &Victim, preemptor: JobId) {
    // It may have ended with another job of its gang.
    let Some(job) = core.jobs.cloned(victim.job).filter(|job| job.is_started()) else { return };
    core.cx.log_info(format!("job {} is preempted for job {preemptor}", job.id));
    if victim.is_suspended() {
        return suspend(core, job.id, true);
    }
    // The jobs of a gang end together, so all get notice, and all count as leaving.
    for id in job.gang() {
        if let Some(part) = core.jobs.cloned(id).filter(|part| part.is_started() && part.notice().is_none()) {
            core.jobs.edit_run(id, |run| run.notes.preempted_for = Some(preemptor));
            give_notice(core, &part, victim);
        }
    }
}

fn give_notice(core: &mut Owners, job: &Job, victim: &Victim) {
    let notice = Notice {
        given: core.cx.now,
        grace_ends: victim.grace_end(core.cx.now).min(job.limit_time().unwrap_or(FOREVER)),
        requeues: victim.terms.mode == PreemptMode::Requeue && job.may_requeue(),
        was_received: false,
    };
    let Some(job) = core.jobs.edit_run(job.id, |run| run.notice = Some(notice)) else { return };
    let has_own_signal = core.config.preempt.send_user_signal && job.details().signal.is_some();
    if has_own_signal {
        send_warning(core, &job);
    }
    if notice.grace_ends <= notice.given {
        return ending::end_job(core, &job, Cause::Evicted);
    }
    core.capacity.follow(&job);
    // The script feels nothing of signal 0, but its node can then say whether it outlived the notice.
    core.steps.signal_job(&mut core.cx, &core.nodes, &job, 0, true, false);
    if !has_own_signal {
        for signal in [libc::SIGCONT, libc::SIGTERM] {
            core.steps.signal_job(&mut core.cx, &core.nodes, &job, signal, false, false);
        }
    }
}

/// Sends the job's `--signal`, once.
pub(super) fn send_warning(core: &mut Owners, job: &Job) {
    if let Some(warning) = job.details().signal
        && job.run().is_some_and(|run| !run.warned)
        && let Some(job) = core.jobs.edit_run(job.id, |run| run.warned = true)
    {
        core.steps.signal_job(&mut core.cx, &core.nodes, &job, warning.signal, warning.batch_only, false);
    }
}

pub(super) fn suspend(core: &mut Owners, id: JobId, ends_by_itself: bool) {
    let Some(job) = core.jobs.suspend(id, Suspension { since: core.cx.now, ends_by_itself }) else { return };
    core.capacity.suspend(id);
    tell_nodes(core, &job, &ToNode::Suspend(job.key()));
    launch::end_time_changed(core, id);
}

pub(super) fn resume(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.resume(id, core.cx.now) else { return };
    core.capacity.resume(id);
    tell_nodes(core, &job, &ToNode::Resume(job.key()));
    launch::end_time_changed(core, id);
    step_requests::serve(core, job.first_component());
}

fn tell_nodes(core: &mut Owners, job: &Job, message: &ToNode) {
    for node in job.run().into_iter().flat_map(|run| run.nodes_at(&run.visited)) {
        core.nodes.send(&mut core.cx, node, message.clone());
    }
}
