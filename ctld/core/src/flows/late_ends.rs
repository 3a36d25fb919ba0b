//! A node's word that a step has ended. It may come late, for an attempt that had been given up and had in fact finished.

use std::sync::Arc;

use proto::control::Event;
use proto::node::{EndCause, StepEnd, ToNode};
use proto::restart::{Restart, RestartCause};
use proto::{JobId, StepId, Time};
use select_tres::NodeId;

use super::{ending, healing};
use crate::model::{Cause, End, Job, Run, Step};
use crate::owners::{Owners, site};
use crate::steps::batch_step;

pub(super) fn step_ended(core: &mut Owners, node: NodeId, end: StepEnd) {
    let key = end.step;
    let name = core.nodes.name(node);
    core.nodes.send(&mut core.cx, node, ToNode::Forget(key));
    count_as_finished(core, node, &end);
    healing::step_stopped(core, &name, key);
    let holder = core.site().holder(node, key.job);
    let running = holder.zip(core.steps.get(key)).filter(|((_, position), step)| step.running_on.contains(position));
    let Some(((job, position), start)) = running.map(|(holder, step)| (holder, step.start)) else {
        return core.cx.log_dropped(format!("the end of step {key} on {name}, which is booked already"));
    };
    if let Some(cause) = &end.launch_failure {
        core.cx.log_info(format!("step {key} did not start on {name}: {cause}"));
    }
    let node_failure = if job.has_ended() { None } else { end.node_failure.as_deref() };
    core.nodes.note_step_outcome(&mut core.cx, node, node_failure);
    if let Some(names) = &end.cached_images {
        core.nodes.note_images(node, job.uid(), names.clone());
    }
    if end.had_notice {
        note_notice(core, &job, key.step);
    }
    let fault = node_failure.map(|cause| Restart::new(RestartCause::NodeFault, &name, cause, core.cx.now));
    let step = core.steps.ended_on(position, name.clone(), &end, end_time(&end, start, core.cx.now));
    if let Some(cause) = node_failure {
        let text = format!("step {key} failed on {name}: {cause}");
        core.steps.watchers.tell(&mut core.cx, job.id, &Event::Message(text.clone()));
        core.cx.log_error(text);
        core.jobs.edit_run(job.id, |run| run.failed_node = Some(name));
        if key.step != StepId::Extern {
            core.steps.end(&mut core.cx, &core.nodes, key, EndCause::NodeFailure, None);
        }
    } else if !end.exit.is_success() && step.is_some_and(|step| step.kill_on_bad_exit && !step.running_on.is_empty()) {
        core.steps.end(&mut core.cx, &core.nodes, key, EndCause::TaskFailure, None);
    }
    drop(job);
    match fault {
        Some(fault) => healing::step_failed(core, node, key, fault),
        None => healing::look_for_cause(core, key),
    }
    ending::close_step(core, key, end.launch_failure.is_some() || end.untouched);
}

/// The node's time counts, since the controller may have been away, but its clock may be wrong either way.
fn end_time(end: &StepEnd, start: Time, now: Time) -> Time {
    let reported = if end.time == 0 { now } else { end.time };
    reported.max(start + i64::from(end.seconds)).min(now).max(start)
}

/// For a step that, as its node says, was still running when a warning came.
fn note_notice(core: &mut Owners, job: &Job, step: StepId) {
    let signals_script = core.config.preempt.send_user_signal && job.details().signal.is_some_and(|it| it.batch_only);
    // A script's end may be reported before those of the steps that it waited for.
    if job.notice().is_some() && (step != StepId::Batch || signals_script || ending::awaits_signalled_steps(core, job))
    {
        core.jobs.edit_run(job.id, |run| run.notice.as_mut().map(|notice| notice.was_received = true));
    }
}

/// Takes back a job's node failure or eviction, if its script had ended by itself and it has not started again.
fn count_as_finished(core: &mut Owners, node: NodeId, report: &StepEnd) {
    let Some(job) = core.jobs.cloned(report.step.job.job) else { return };
    let Some((run, given_up)) = cut_short(&job, report) else { return };
    let time = end_time(report, run.start, core.cx.now);
    // Once its steps had been killed, a script may have run on to its end without having done its work.
    let was_whole = time + 1 < given_up || (run.next_step == 0 && job.gang().len() == 1);
    let has_restarted = core.jobs.gang(&job).any(|part| part.is_started());
    if report.step.step != StepId::Batch || !report.by_itself || !was_whole || has_restarted {
        return;
    }
    let end = job.end_by(job.own_cause(report.exit, report.out_of_memory), report.exit, time, &core.config);
    if end.requeue.is_some() {
        return;
    }
    let name = core.nodes.name(node);
    core.cx.log_info(format!("job {} had finished on {name} before it was given up", job.id));
    for id in job.gang() {
        correct_end(core, id, &end);
    }
    if core.steps.get(report.step).is_some() {
        core.steps.take_back_ending(report.step);
    } else if let Some(job) = core.jobs.cloned(job.id)
        && let Some(script) = batch_step(&core.site(), &job)
    {
        let corrected = Step {
            start: run.start,
            ended: Some(time),
            state: end.state(),
            exit: report.exit,
            out_of_memory: report.out_of_memory,
            usage: imbl::Vector::unit((name, report.usage.clone())),
            ..script
        };
        ending::book_step(core, &job, Arc::new(corrected));
    }
}

/// The attempt that a report is of, and when it was ended, if that was for something that its script knew nothing of.
fn cut_short<'a>(job: &'a Job, report: &StepEnd) -> Option<(&'a Run, Time)> {
    let key = report.step.job;
    if let Some(abandoned) = &job.abandoned {
        let is_meant = job.is_pending() && abandoned.attempt == key.attempt && abandoned.lost_node;
        return is_meant.then_some((&abandoned.run, abandoned.ended));
    }
    let run = job.run()?;
    let end = job.end()?;
    let was_unaware = match end.cause {
        Cause::NodeFailed | Cause::SupervisorLost => true,
        // A script that fails as its GPU does has met the fault.
        Cause::DeviceFailed | Cause::Unknown => report.exit.is_success(),
        Cause::Evicted | Cause::Yielded => {
            run.notice.is_some_and(|notice| !notice.was_received) && !run.warned && !report.had_notice
        }
        _ => false,
    };
    (was_unaware && job.key() == key).then_some((run, end.time))
}

fn correct_end(core: &mut Owners, id: JobId, end: &End) {
    let Some(before) = core.jobs.cloned(id) else { return };
    // An attempt that had ended for a cause of its own, such as its time limit, stays as it was booked.
    if before.is_pending() && before.abandoned.as_ref().is_none_or(|attempt| !attempt.lost_node) {
        return ending::end_record(core, id, end.clone());
    }
    // A job of a gang may have been cancelled on its own, before the others were cut short.
    if before.end().is_some_and(|end| !end.cause.is_node_failure() && !end.cause.is_preemption()) {
        return core.jobs.set_requeue(&before, None);
    }
    core.scheduler.dequeue(site!(core), &before);
    let Some(job) = core.jobs.correct(&mut core.cx, &before, end.clone()) else { return };
    core.capacity.follow(&job);
    // One that is still being cleaned away is booked when that is done.
    if !job.is_over() {
        return;
    }
    if before.is_over() {
        core.cx.stats.failed = core.cx.stats.failed.saturating_sub(1);
        core.admission.count_submitted(before.standing, before.task_count());
    }
    ending::close_attempt(core, &job);
}
