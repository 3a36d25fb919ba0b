//! Commands that follow a job: sbatch --wait, srun and salloc.

use std::collections::BTreeSet;

use proto::control::Event;
use proto::{Grant, JobId, JobKind, JobState, Refusal, Response};

use super::ending::Ending;
use super::environment::launcher_variables;
use super::timers::Timer;
use super::{ClientId, Core, Effect};
use crate::model::{Job, Stage};

/// How long a job that nobody can use without its command waits for that, once the connection was seen to close. A
/// daemon between the two may be restarting.
const CLOSED_GRACE_SECONDS: i64 = 10;
/// The same where the command may merely have yet to find the controller, and InactiveLimit is not set.
const UNHEARD_GRACE_SECONDS: i64 = 120;

#[derive(Default)]
pub(super) struct Watchers {
    by_job: BTreeSet<(JobId, ClientId)>,
    by_client: BTreeSet<(ClientId, JobId)>,
}

impl Watchers {
    fn of(&self, job: JobId) -> impl Iterator<Item = ClientId> + '_ {
        self.by_job.range((job, 0)..=(job, ClientId::MAX)).map(|&(_, client)| client)
    }

    fn remove(&mut self, job: JobId, client: ClientId) {
        self.by_job.remove(&(job, client));
        self.by_client.remove(&(client, job));
    }
}

impl Core {
    pub(super) fn add_watcher(&mut self, client: ClientId, job: JobId) {
        self.watchers.by_job.insert((job, client));
        self.watchers.by_client.insert((client, job));
        self.timers.set(Timer::Unwatched(job), None);
        if self.state.jobs.get(&job).is_some_and(|job| !job.is_batch()) {
            self.confirm_restored(job);
        }
    }

    /// The events that a new watcher has missed.
    pub(super) fn watch(&mut self, client: ClientId, uid: Option<u32>, id: JobId) -> Result<Option<Event>, Refusal> {
        let job = self.state.records(id).first().copied().cloned().ok_or_else(Refusal::unknown_job)?;
        let is_public = job.is_batch() && !self.state.config.accounting.private_data.jobs;
        if !is_public && uid.is_some_and(|uid| uid != job.uid()) {
            return Err(Refusal::access_denied());
        }
        if let Some(ended) = self.ended_event(id) {
            return Ok(Some(ended));
        }
        self.add_watcher(client, id);
        Ok(self.grant(&job).map(Event::Granted))
    }

    pub(super) fn grant(&self, job: &Job) -> Option<Grant> {
        let run = job.run.as_ref().filter(|_| job.is_started() && !job.is_batch())?;
        Some(Grant {
            job: job.key(),
            nodelist: run.placement.nodelist.clone(),
            ready: run.stage == Stage::Ready,
            environment: self.job_environment(job).into_iter().chain(launcher_variables()).collect(),
        })
    }

    pub(super) fn announce_grant(&mut self, id: JobId) {
        if self.is_watched(id)
            && let Some(grant) = self.state.jobs.get(&id).and_then(|job| self.grant(job))
        {
            self.announce(id, &Event::Granted(grant));
        }
    }

    fn is_watched(&self, job: JobId) -> bool {
        self.watchers.of(job).next().is_some()
    }

    pub(super) fn announce(&mut self, job: JobId, event: &Event) {
        let effects = self.watchers.of(job).map(|client| Effect::Client(client, Response::Event(event.clone())));
        self.output.effects.extend(effects);
    }

    /// Tells the watchers of a job or array if it has ended, and lets them go.
    pub(super) fn announce_end(&mut self, job: JobId) {
        if self.is_watched(job)
            && let Some(event) = self.ended_event(job)
        {
            self.announce(job, &event);
            for client in self.watchers.of(job).collect::<Vec<_>>() {
                self.watchers.remove(job, client);
            }
        }
    }

    pub(super) fn ended_event(&self, id: JobId) -> Option<Event> {
        if let Some(array) = self.state.arrays.get(&id) {
            let state = if array.any_failed { JobState::Failed } else { JobState::Completed };
            return array.is_over().then_some(Event::Ended { job: id, state, exit: array.worst_exit });
        }
        let job = self.state.jobs.get(&id)?;
        let ended = if job.is_batch() { job.is_over() } else { job.ended.is_some() };
        ended.then_some(Event::Ended { job: id, state: job.state, exit: job.exit })
    }

    pub(super) fn client_gone(&mut self, client: ClientId) {
        self.withdraw_step_requests(client);
        let range = (client, 0)..=(client, JobId::MAX);
        for job in self.watchers.by_client.range(range).map(|&(_, job)| job).collect::<Vec<_>>() {
            self.watchers.remove(job, client);
            let has_done_nothing = |job: &Job| match &job.run {
                Some(run) => job.spec.kind == JobKind::Run && run.stage == Stage::Ready && run.next_step == 0,
                None => true,
            };
            self.expect_watcher(job);
            let is_unused = self.state.jobs.get(&job).is_some_and(|job| has_done_nothing(job));
            if is_unused && self.timers.get(Timer::Unwatched(job)).is_some() {
                self.timers.set(Timer::Unwatched(job), self.now + CLOSED_GRACE_SECONDS);
            }
        }
    }

    /// Starts the clock on an interactive job that nobody follows.
    pub(super) fn expect_watcher(&mut self, id: JobId) {
        let Some(job) = self.state.jobs.get(&id) else { return };
        if let Some(seconds) = self.patience_with_command(job)
            && !self.is_watched(id)
        {
            self.timers.set(Timer::Unwatched(id), self.now + seconds);
        }
    }

    /// How long the job's command may stay away, in seconds; `None` is for ever.
    fn patience_with_command(&self, job: &Job) -> Option<i64> {
        if job.is_later_component() || job.ended.is_some() {
            return None;
        }
        let limit = Some(i64::from(self.state.config.jobs.inactive_limit_secs)).filter(|&seconds| seconds > 0);
        let is_granted = job.run.as_ref().is_some_and(|run| !run.unconfirmed);
        match job.spec.kind {
            JobKind::Batch => None,
            JobKind::Detached if !job.is_pending() => None,
            // Its user can still run steps in it, with --jobid.
            JobKind::Allocation if is_granted => limit,
            JobKind::Run | JobKind::Allocation | JobKind::Detached => limit.or(Some(UNHEARD_GRACE_SECONDS)),
        }
    }

    pub(super) fn watcher_stayed_away(&mut self, id: JobId) {
        let Some(job) = self.job(id).filter(|job| job.ended.is_none()) else { return };
        let has_steps = |job: &Job| self.state.steps_of(job.key()).next().is_some();
        if has_steps(&job) || self.state.components(&job).any(|part| has_steps(part)) {
            self.expect_watcher(id);
        } else if job.is_pending() || job.spec.kind != JobKind::Detached {
            self.log_info(format!("job {id} is cancelled: the command that asked for it is gone"));
            self.end_job(id, Ending::cancelled(job.uid()));
        }
    }
}
