//! What the commands that follow a job are told, and how long a job waits for a command that has gone.

use proto::control::{Event, Reply};
use proto::{Caller, Grant, JobId, JobKind, JobState, Refusal};

use super::faults;
use crate::environment::{job_variables, launcher_variables};
use crate::io::ClientId;
use crate::model::{Job, Stage};
use crate::owners::Owners;
use crate::timers::Timer;

/// How long a job that nobody can use without its command waits for the command, once its connection was seen to close.
/// A daemon between the two may be restarting.
const CLOSED_GRACE_SECONDS: i64 = 10;
/// The same where the command may merely have yet to find the controller, and InactiveLimit is not set.
const UNHEARD_GRACE_SECONDS: i64 = 120;

/// Answers, and then sends the event that the new watcher has missed.
pub(crate) fn request(core: &mut Owners, client: ClientId, caller: &Caller, id: JobId) -> Result<(), Refusal> {
    let first = core.jobs.array(id).map_or(Some(id), |array| array.records().next());
    let job = first.and_then(|id| core.jobs.cloned(id)).ok_or_else(Refusal::unknown_job)?;
    let is_public = job.is_batch() && !core.config.accounting.private_data.jobs;
    if !is_public && caller.uid != job.uid() && !core.admission.is_operator(caller) {
        return Err(Refusal::access_denied());
    }
    core.cx.answer(client, Ok(Reply::Done));
    if let Some(ended) = ended_event(core, id) {
        core.cx.tell_client(client, ended);
        return Ok(());
    }
    add(core, client, id);
    faults::repeat_losses(core, client, &job);
    if let Some(grant) = grant(core, &job) {
        core.cx.tell_client(client, Event::Granted(grant));
    }
    Ok(())
}

pub(super) fn add(core: &mut Owners, client: ClientId, id: JobId) {
    core.steps.watchers.add(&mut core.cx, client, id);
    // Its command has outlived a restore from a backup, so the job has too.
    if core.jobs.get(id).is_some_and(|job| !job.is_batch()) {
        core.jobs.confirm_restored(id);
    }
}

/// The allocation of a started job that has no script.
pub(super) fn grant(core: &Owners, job: &Job) -> Option<Grant> {
    if !job.is_started() || job.is_batch() {
        return None;
    }
    let run = job.run()?;
    Some(Grant {
        job: job.key(),
        nodelist: run.placement.nodelist.clone(),
        ready: run.stage == Stage::Ready,
        environment: job_variables(&core.site(), job).into_iter().chain(launcher_variables()).collect(),
    })
}

pub(super) fn announce_grant(core: &mut Owners, id: JobId) {
    if core.steps.watchers.is_watched(id)
        && let Some(grant) = core.jobs.get(id).and_then(|job| grant(core, job))
    {
        core.steps.watchers.tell(&mut core.cx, id, &Event::Granted(grant));
    }
}

/// Tells the watchers of a job or array if it has ended.
pub(super) fn announce_end(core: &mut Owners, id: JobId) {
    if let Some(event) = ended_event(core, id) {
        core.steps.watchers.dismiss(&mut core.cx, id, &event);
    }
}

pub(super) fn ended_event(core: &Owners, id: JobId) -> Option<Event> {
    if let Some(array) = core.jobs.array(id) {
        let state = if array.any_failed { JobState::Failed } else { JobState::Completed };
        return array.is_over().then_some(Event::Ended { job: id, state, exit: array.worst_exit });
    }
    let job = core.jobs.get(id)?;
    let has_ended = if job.is_batch() { job.is_over() } else { job.has_ended() };
    has_ended.then_some(Event::Ended { job: id, state: job.state(), exit: job.exit() })
}

pub(crate) fn client_gone(core: &mut Owners, client: ClientId) {
    core.steps.requests.withdraw(client);
    core.steps.drains.withdraw(client);
    for id in core.steps.watchers.remove(client) {
        expect_command(core, id);
        let is_unused = core.jobs.get(id).is_some_and(|job| match job.run() {
            Some(run) => job.spec.kind == JobKind::Run && run.stage == Stage::Ready && run.next_step == 0,
            None => true,
        });
        if is_unused && core.cx.timers.get(Timer::Unwatched(id)).is_some() {
            core.cx.timers.set(Timer::Unwatched(id), core.cx.now + CLOSED_GRACE_SECONDS);
        }
    }
}

/// Starts the clock on an interactive job that nobody follows.
pub(super) fn expect_command(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.get(id) else { return };
    if job.is_batch() || job.is_later_component() || job.has_ended() || core.steps.watchers.is_watched(id) {
        return;
    }
    let inactive_limit = Some(i64::from(core.config.jobs.inactive_limit_secs)).filter(|&seconds| seconds > 0);
    let patience = match job.spec.kind {
        JobKind::Detached if !job.is_pending() => None,
        // Its user can still run steps in it, with --jobid.
        JobKind::Allocation if job.run().is_some_and(|run| !run.unconfirmed) => inactive_limit,
        _ => inactive_limit.or(Some(UNHEARD_GRACE_SECONDS)),
    };
    if let Some(seconds) = patience {
        core.cx.timers.set(Timer::Unwatched(id), core.cx.now + seconds);
    }
}
