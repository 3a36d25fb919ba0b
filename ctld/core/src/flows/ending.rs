//! The end of an attempt: telling the nodes, freeing what they confirm, and then closing or requeueing the job.

use std::sync::Arc;

use proto::control::Event;
use proto::node::{EndCause, ToNode};
use proto::{Exit, JobId, JobKind, JobState, StepId, StepKey, Time};

use super::{expedite, holds, launch, mail, step_requests, watch};
use crate::change::Change;
use crate::environment::job_variables;
use crate::io::{Effect, HookKind};
use crate::model::{Cause, End, Hold, Job, Requeue, Stage, Step};
use crate::owners::{Owners, site};
use crate::reason::Reason;
use crate::scheduler::Wake;
use crate::timers::Timer;

/// How much too early a step's end can be booked, from whole seconds and a node's slow clock.
const END_SLACK_SECONDS: i64 = 2;
/// How long after the controller's return it takes nodes to tell of the jobs that ended while it was away.
pub(super) const CATCH_UP_SECONDS: i64 = 3;

/// Ends a waiting, running or suspended job now.
pub(super) fn end_job(core: &mut Owners, job: &Job, cause: Cause) {
    end_job_with(core, job.id, job.end_by(cause, Exit::default(), core.cx.now, &core.config));
}

/// The same, with a reason to show in place of the cause's own.
pub(super) fn end_job_for(core: &mut Owners, job: &Job, cause: Cause, reason: Reason) {
    let end = job.end_by(cause, Exit::default(), core.cx.now, &core.config);
    end_job_with(core, job.id, End { detail: Some(reason), ..end });
}

/// Ends a job, and with it the rest of its gang unless they can go on without it.
pub(super) fn end_job_with(core: &mut Owners, id: JobId, mut end: End) {
    let Some(job) = core.jobs.get(id).filter(|job| !job.has_ended()) else { return };
    // A job from a backup may have ended long ago. No time is billed for it, and its user says whether it runs again.
    if let Some(run) = job.run().filter(|run| run.unconfirmed) {
        end.time = run.start;
        if job.is_batch() && !matches!(end.cause, Cause::Cancelled { by: Some(_) }) {
            end = job.end_by(Cause::Requeued { hold: Some(Hold::Restored) }, Exit::default(), run.start, &core.config);
        }
    }
    // Under srun each job of a gang is over when its own tasks are.
    let is_done = job.spec.kind == JobKind::Run && end.cause.for_nodes() == EndCause::Finished;
    let is_forced = end.cause.is_fault() || end.cause.is_preemption() || end.requeue.is_some();
    let gang = job.gang();
    if job.is_pending() || is_forced || !(job.is_later_component() || is_done) {
        end_gang(core, gang, &end);
    } else {
        end_record(core, id, end);
        launch::stop_waiting_for(core, id, gang.start);
    }
}

/// Brings every job of a gang to the same fate, wherever each is on its way.
pub(super) fn end_gang(core: &mut Owners, gang: std::ops::Range<JobId>, end: &End) {
    for id in gang {
        let Some(job) = core.jobs.cloned(id) else { continue };
        match end.requeue {
            Some(Requeue { hold }) if job.is_pending() => holds::set(core, &job, Hold::after_requeue(job.hold, hold)),
            _ if !job.has_ended() => {
                drop(job);
                end_record(core, id, end.clone());
            }
            Some(Requeue { hold }) if job.is_over() => {
                core.admission.count_submitted(job.standing, job.task_count());
                core.jobs.reopen(&job);
                core.jobs.requeue(&mut core.cx, &job, hold);
            }
            Some(requeue) => core.jobs.set_requeue(&job, Some(requeue)),
            None if job.is_completing() && job.requeue().is_some() => core.jobs.call_off_requeue(&job, end.cause),
            None => {}
        }
    }
}

/// Ends just this job.
pub(super) fn end_record(core: &mut Owners, id: JobId, end: End) {
    let Some(before) = core.jobs.get(id) else { return };
    let was_suspended = before.suspension().is_some();
    core.scheduler.dequeue(site!(core), before);
    let cause = end.cause.for_nodes();
    let time = end.time;
    if before.heals() || before.shortfall().is_some() {
        let shortfall = before.shortfall_at(&end, &core.config, core.cx.now);
        core.jobs.edit_healing(id, |healing| healing.shortfall = shortfall);
    }
    let Some(job) = core.jobs.end(id, end) else { return };
    core.steps.requests.refuse(&mut core.cx, job.first_component(), id);
    step_requests::answer_if_drained(core, job.first_component());
    let Some(run) = job.run() else { return finish(core, &job) };

    core.capacity.follow(&job);
    if was_suspended {
        // Its processes are woken to be ended.
        core.capacity.resume(id);
    }
    core.admission.stop_charging(id, time);
    // The fair-share factors were worked out with use that has now been given back.
    if time + CATCH_UP_SECONDS < core.admission.ledger.settled() {
        core.cx.timers.set_no_later_than(Timer::Priorities, core.cx.now + 1);
    }
    core.steps.job_ended(job.key(), cause);

    let mut free_now = Vec::new();
    for &position in &run.held {
        let node = run.node_at(position).and_then(|node| core.nodes.get(node));
        let is_unreachable = node.is_none_or(|node| node.is_down() && !node.responding);
        let was_told = run.visited.contains(&position);
        if !was_told || is_unreachable {
            free_now.push(position);
        }
        let Some(node) = run.node_at(position) else { continue };
        core.nodes.job_ended(node);
        if was_told {
            core.nodes.send(&mut core.cx, node, ToNode::EndJob { job: job.key(), cause });
        }
    }
    abandon(core, &job, &free_now);
    // It may have lost its last node, and been waiting for another.
    if job.is_over() {
        finish(core, &job);
    }
    // Only now, because srun stops listening at this and must first hear which nodes are lost.
    if !job.is_batch() {
        watch::announce_end(core, id);
    }
}

/// Frees the job's share of nodes that have not said that it is gone. It does not start again until they have, or their
/// leases have lapsed.
pub(super) fn abandon(core: &mut Owners, job: &Job, positions: &[u32]) {
    if let Some(run) = job.run()
        && core.nodes.keep_leases()
    {
        let told = positions.iter().filter(|position| run.visited.contains(position));
        for node in told.filter_map(|&position| run.node_at(position)) {
            core.jobs.linger(job.id, &core.nodes.name(node));
            core.nodes.watch_for_silence(&mut core.cx, node);
        }
    }
    release(core, job.id, positions);
}

/// Some nodes are clean of the job, or lost. Unless they are kept for its next attempt, they are freed.
pub(super) fn release(core: &mut Owners, id: JobId, positions: &[u32]) {
    let Some(job) = core.jobs.cloned(id).filter(|job| job.keeps_nodes()) else { return free(core, id, positions) };
    let Some(run) = job.run() else { return };
    let is_lost = |position: &u32| run.is_vacant(*position) || run.node_at(*position).is_none();
    let (lost, kept): (Vec<u32>, Vec<u32>) = positions.iter().copied().partition(is_lost);
    for position in kept {
        lose_steps_on(core, &job, position, |_| true);
        core.jobs.edit_run(id, |run| run.visited.remove(&position));
    }
    free(core, id, &lost);
}

/// Frees the job's share of some nodes. The last of them closes a job that has ended.
pub(super) fn free(core: &mut Owners, id: JobId, positions: &[u32]) {
    let Some(job) = core.jobs.cloned(id) else { return };
    let Some(run) = job.run() else { return };
    let positions: Vec<u32> = positions.iter().copied().filter(|position| run.held.contains(position)).collect();
    if positions.is_empty() {
        return;
    }
    let nodes: Vec<_> = positions.iter().filter_map(|&position| run.node_at(position)).collect();
    for &position in &positions {
        lose_steps_on(core, &job, position, |_| true);
    }
    drop(job);
    // The loss of its last step may have ended the job.
    let has_ended = core.jobs.get(id).is_some_and(|job| job.has_ended());
    for node in nodes {
        core.capacity.release_node(id, node);
        core.nodes.job_left(&mut core.cx, node, id, has_ended);
    }
    core.scheduler.resources_changed();
    if let Some(job) = core.jobs.release(id, &positions, core.cx.now).filter(|job| job.is_over()) {
        finish(core, &job);
    }
}

/// Books an attempt that holds nothing any more.
fn finish(core: &mut Owners, job: &Arc<Job>) {
    if let Some(run) = job.run() {
        core.capacity.vacate(job);
        core.admission.discharge(job.id, job.ended().unwrap_or(core.cx.now));
        core.scheduler.wake(Wake::User(job.uid()));
        core.scheduler.wake(Wake::AnyEnd);
        if run.stage > Stage::Booting && !core.config.hooks.epilog_slurmctld.is_empty() {
            let environment = job_variables(&core.site(), job);
            core.cx.effect(Effect::Hook { kind: HookKind::Epilog, job: job.clone(), environment });
        }
    }
    close_attempt(core, job);
}

/// Gives an attempt to the history. Then requeues the job, or tells all who wait for its end.
pub(super) fn close_attempt(core: &mut Owners, job: &Arc<Job>) {
    core.cx.store(Change::AttemptEnded(job.clone(), core.config.clone()));
    core.jobs.close(&mut core.cx, job);
    core.capacity.note_last_use(job.reservations(), core.cx.now);
    if let Some(Requeue { hold }) = job.requeue() {
        if job.details().crontab.is_some() {
            mail::ended(core, job)
        } else {
            mail::send(core, job, "REQUEUE")
        }

        core.jobs.requeue(&mut core.cx, job, hold);
        return expedite::start_again(core, job);
    }
    let counter = match job.state() {
        JobState::Completed => &mut core.cx.stats.completed,
        JobState::Cancelled => &mut core.cx.stats.cancelled,
        _ => &mut core.cx.stats.failed,
    };
    *counter += u64::from(job.task_count());
    core.admission.uncount_submitted(job.standing, job.task_count());
    mail::ended(core, job);
    watch::announce_end(core, job.id);
    watch::announce_end(core, job.submitted_id());
}

/// For steps whose node is being freed without their having reported.
pub(super) fn lose_steps_on(core: &mut Owners, job: &Job, position: u32, is_lost: impl Fn(StepKey) -> bool) {
    let lost = core.steps.of(job.key()).filter(|step| step.running_on.contains(&position) && is_lost(step.key));
    for key in lost.map(|step| step.key).collect::<Vec<_>>() {
        core.steps.lost_on(key, position);
        // Logins on the job's other nodes go on for as long as the job does.
        if key.step == StepId::Extern {
            close_step(core, key, false);
            continue;
        }
        let node = job.run().and_then(|run| run.placement.nodes.get(position as usize)).map(ToString::to_string);
        core.steps.watchers.tell(&mut core.cx, job.id, &Event::StepLost { step: key, node: node.unwrap_or_default() });
        if !job.details().no_kill {
            core.steps.end(&mut core.cx, &core.nodes, key, EndCause::NodeFailure, None);
        }
        close_step(core, key, false);
    }
}

/// Books a step if it has ended on all its nodes, and ends the job if the step was its script or command.
pub(super) fn close_step(core: &mut Owners, key: StepKey, never_started: bool) {
    let has_job_ended = core.jobs.get(key.job.job).is_some_and(|job| job.has_ended());
    let Some(step) = core.steps.close(&mut core.cx, key, has_job_ended) else { return };
    let Some(job) = core.jobs.edit_run(key.job.job, |run| {
        if key.step != StepId::Batch {
            run.derived_exit = run.derived_exit.worst(step.exit);
        }
        run.out_of_memory |= step.out_of_memory && key.step != StepId::Extern;
    }) else {
        return;
    };
    if let Some(first) = core.jobs.get(job.first_component()) {
        core.steps.restart_hang_timer(&mut core.cx, StepKey { job: first.key(), step: StepId::Batch });
    }
    book_step(core, &job, step.clone());
    let is_resumed = job.is_started() && job.run().is_some_and(|run| run.healing().interruption(key.step).is_some());
    if !step.ends_job || is_resumed {
        return step_requests::serve_after(core, job.first_component(), key.step);
    }
    let time = step.ended.unwrap_or(core.cx.now);
    let (cause, exit) = match step.state {
        JobState::NodeFail if never_started => (Cause::NodeFailed, Exit::default()),
        JobState::NodeFail => (Cause::SupervisorLost, Exit::default()),
        JobState::Cancelled if step.cancelled_by.is_some() => {
            (Cause::Cancelled { by: step.cancelled_by }, Exit::default())
        }
        _ => match cause_of_exit(core, &job, step.exit, step.out_of_memory, time) {
            Cause::Exited if never_started && !step.exit.is_success() => (Cause::LaunchFailed, step.exit),
            cause => (cause, step.exit),
        },
    };
    let end = job.end_by(cause, exit, time, &core.config);
    drop(job);
    end_job_with(core, key.job.job, end);
}

pub(super) fn book_step(core: &mut Owners, job: &Arc<Job>, step: Arc<Step>) {
    let enforce = &core.config.accounting.enforce;
    if !enforce.no_steps && !enforce.no_jobs {
        core.cx.store(Change::StepEnded(job.clone(), step));
    }
}

/// Why a job ended whose own script or command exited at `time`.
pub(super) fn cause_of_exit(core: &Owners, job: &Job, exit: Exit, out_of_memory: bool, time: Time) -> Cause {
    // A program that is given notice saves its work and exits with 0, which does not mean that it is done.
    if let Some(notice) = job.notice() {
        let has_failed_since = !exit.is_success() && notice.given <= time + END_SLACK_SECONDS;
        let was_received = core.jobs.gang(job).any(|part| part.notice().is_some_and(|notice| notice.was_received));
        if has_failed_since || was_received || (!job.is_batch() && awaits_signalled_steps(core, job)) {
            return Cause::Yielded;
        }
    }
    job.own_cause(exit, out_of_memory)
}

/// Whether a step that was sent a notice of preemption has yet to be reported.
pub(super) fn awaits_signalled_steps(core: &Owners, job: &Job) -> bool {
    core.jobs.gang(job).any(|part| {
        let Some(notice) = part.notice() else { return false };
        core.steps.working(part.key()).any(|step| step.key.step != StepId::Batch && step.start <= notice.given)
    })
}
