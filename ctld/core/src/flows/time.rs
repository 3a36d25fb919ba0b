//! Timers that fall due, and a clock that jumps.

use itertools::Itertools;
use proto::node::EndCause;
use proto::{JobId, JobKind};

use super::ending::{self, CATCH_UP_SECONDS};
use super::{hangs, launch, mail, node_loss, power, preempt, reservations, services, settle, triggers, watch};
use crate::change::HistoryEntry;
use crate::io::Millis;
use crate::jobs::Due;
use crate::model::{Cause, Power, Service};
use crate::nodes::PowerEvent;
use crate::owners::Owners;
use crate::timers::Timer;

const PURGE_SECONDS: i64 = 60;
/// How long budgets wait for a node that has not registered since the start.
const MOST_DOUBT_SECONDS: i64 = 300;

pub(crate) fn set_clock(core: &mut Owners, now_ms: Millis) {
    let went_back = now_ms < core.cx.now_ms;
    core.cx.now_ms = now_ms;
    core.cx.now = now_ms.div_euclid(1000);
    core.capacity.float_reservations(core.cx.now);
    // Left far ahead, the pulse would not be late after the next jump forward.
    if went_back {
        core.nodes.set_pulse(&mut core.cx);
    }
    if core.nodes.excuse_own_absence(&core.cx) {
        core.returned = core.cx.now;
    }
}

/// Moves the starts of all that is under way to where they lie by a clock that was stepped.
pub(crate) fn follow_clock(core: &mut Owners, step_ms: Millis) {
    let seconds = (step_ms + 500).div_euclid(1000);
    core.cx.log_info(format!("the clock was stepped by {seconds} s, which running jobs do not count as time"));
    core.cx.now_ms += step_ms;
    core.cx.timers.shift(seconds);
    core.jobs.follow_clock(seconds, core.cx.now);
    core.nodes.follow_clock(step_ms, seconds);
    core.admission.follow_clock(seconds);
    core.steps.follow_clock(seconds);
    core.scheduler.abandon_cycle();
    for id in holders(core) {
        launch::end_time_changed(core, id);
    }
}

/// The jobs that hold resources, by id.
fn holders(core: &Owners) -> Vec<JobId> {
    core.capacity.holders().values().flatten().copied().sorted_unstable().collect()
}

pub(crate) fn fire(core: &mut Owners, timer: Timer) {
    match timer {
        Timer::Job(id) => job_fell_due(core, id),
        Timer::Unwatched(id) => command_stayed_away(core, id),
        Timer::StepLimit(step) => core.steps.end(&mut core.cx, &core.nodes, step, EndCause::TimeLimit, None),
        Timer::Silence(node) if core.nodes.put_off_if_rebooting(&mut core.cx, node) => {}
        Timer::Hang(step) => hangs::ask(core, step),
        Timer::Healing(id) => core.jobs.review_healing(id),
        Timer::Silence(node) => node_loss::fell_silent(core, node),
        Timer::Power(node) => power::timer_fired(core, node),
        Timer::Resume(node) => core.nodes.resume_fell_due(&mut core.cx, node),
        Timer::Upkeep(node) => {
            if core.nodes.upkeep_fell_due(&mut core.cx, node) == Some(PowerEvent::BootFailed) {
                node_loss::give_up_jobs_on(core, node);
            }
        }
        Timer::Pulse => core.nodes.set_pulse(&mut core.cx),
        Timer::PowerRate => core.nodes.run_power_programs(&mut core.cx),
        Timer::Reservations => reservations::review(core),
        Timer::Priorities => recalculate_priorities(core),
        Timer::Schedule => core.scheduler.resources_changed(),
        Timer::Services => services::tend(core),
        Timer::Trigger(id) => triggers::fell_due(core, id),
        Timer::ServiceRetry => core.services.review_all_nodes(&mut core.cx),
        Timer::History => {
            let history = &core.config.extras.history;
            if history.purge_jobs_after_days.or(history.purge_steps_after_days).is_some() {
                core.cx.tell_history(HistoryEntry::Purge(core.config.clone(), core.cx.now));
                core.cx.timers.set(Timer::History, core.cx.now + PURGE_SECONDS);
            }
        }
    }
}

/// Drops a slice of the jobs that ended more than MinJobAge ago.
pub(crate) fn forget_expired(core: &mut Owners) {
    // Jobs that are not yet in the queue have not seen how these ended.
    if core.scheduler.is_filling() {
        return;
    }
    while let Some(id) = core.jobs.next_expired() {
        core.jobs.retime(id);
        let Some(job) = core.jobs.cloned(id) else { continue };
        // It may have been requeued while it waited for this.
        if settle::next_due(core, &job).is_some_and(|(time, due)| due == Due::Forget && time <= core.cx.now) {
            core.jobs.forget(&mut core.cx, &job);
        }
    }
}

fn job_fell_due(core: &mut Owners, id: JobId) {
    let now = core.cx.now;
    let Some(job) = core.jobs.cloned(id) else { return };
    // It may have ended while the controller was stopped, with the news still to be read.
    if (0..CATCH_UP_SECONDS).contains(&(now - core.returned)) && job.run().is_some() && !job.is_over() {
        return core.cx.timers.set(Timer::Job(id), now + 1);
    }
    core.jobs.retime(id);
    let Some((_, due)) = settle::next_due(core, &job).filter(|(time, _)| *time <= now) else { return };
    match due {
        Due::Begin => core.jobs.reassess([id]),
        Due::Deadline => ending::end_job(core, &job, Cause::Deadline),
        Due::Warning => preempt::send_warning(core, &job),
        Due::Mail(percent, word) => {
            core.jobs.edit_run(id, |run| run.mailed_percent = percent);
            mail::send(core, &job, word);
        }
        Due::GraceOver => ending::end_job(core, &job, Cause::Evicted),
        Due::TimeUp => ending::end_job(core, &job, Cause::TimeLimit),
        Due::Forget => core.jobs.expire(id),
    }
}

fn command_stayed_away(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.cloned(id).filter(|job| !job.has_ended()) else { return };
    if core.jobs.gang(&job).any(|part| core.steps.working(part.key()).next().is_some()) {
        watch::expect_command(core, id);
    } else if job.is_pending() || job.spec.kind != JobKind::Detached {
        core.cx.log_info(format!("job {id} is cancelled: the command that asked for it is gone"));
        ending::end_job(core, &job, Cause::Cancelled { by: Some(job.uid()) });
    }
}

fn recalculate_priorities(core: &mut Owners) {
    let period = core.config.priority.calc_period_secs.clamp(1, 86_400).cast_signed();
    core.cx.timers.set(Timer::Priorities, core.cx.now + period);
    if core.admission.recalculate(core.cx.now) {
        end_overdrawn_jobs(core);
    }
    core.scheduler.priorities_changed();
}

/// Ends the jobs whose account or QOS has used up a budget.
fn end_overdrawn_jobs(core: &mut Owners) {
    let now = core.cx.now;
    let jobs: Vec<_> = holders(core).into_iter().filter_map(|id| core.jobs.cloned(id)).collect();
    // Running jobs' use may include time after their ends, which their nodes have yet to report.
    let running = jobs.iter().filter(|job| !job.has_ended());
    let mut first_nodes = running.filter_map(|job| core.nodes.get(job.run()?.node_at(0)?));
    let is_any_unheard = first_nodes.any(|node| node.service == Service::Unknown && node.power == Power::On);
    let since_return = now - core.returned.max(core.started);
    if (0..CATCH_UP_SECONDS).contains(&since_return) || (since_return < MOST_DOUBT_SECONDS && is_any_unheard) {
        return core.cx.timers.set_no_later_than(Timer::Priorities, now + CATCH_UP_SECONDS);
    }
    let exhausted: Vec<_> =
        jobs.iter().filter_map(|job| Some((job, core.admission.exhausted_budget(job, now)?))).collect();
    for (job, blocked) in exhausted {
        core.cx.log_info(format!("job {} is ended: {}", job.id, blocked.note));
        ending::end_job_for(core, job, Cause::TimeLimit, blocked.reason);
    }
}
