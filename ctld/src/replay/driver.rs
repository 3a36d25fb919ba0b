//! Moves the clock from one event to the next, and carries messages between the core and the nodes.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use conf::{Config, NodeState};
use itertools::Itertools;
use proto::accounting::{self, Edit};
use proto::control::Reply;
use proto::{Batch, Caller, JobId, Refusal, Resources, Response, Submission, Time};
use trestle_core::accounts::{Finding, RestoreError};
use trestle_core::{Cause, Change, Core, Effect, Input, Job, Millis, Payload, Reason, Saved};

use super::nodes::{self, Nodes};
use super::past::{Attempt, Fate, PastJob, Schedule};
use super::{request, roster};

/// After this long with nothing running and nothing new, the jobs that wait are not waiting for a timer.
const QUIET_SECONDS: i64 = 24 * 3600;

pub struct Setup {
    pub config: Config,
    /// The edits of `sacctmgr load`.
    pub accounts: Vec<Edit>,
    /// How often jobs save their work. Without it, a requeued job starts from the beginning.
    pub checkpoint_seconds: Option<NonZeroU32>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Start(#[from] RestoreError),
    #[error("the accounts are refused: {}\n{}", .0.phrase, .0.notes.join("\n"))]
    Accounts(Refusal),
}

struct Driver<'a> {
    core: Core,
    nodes: Nodes,
    now_ms: Millis,
    jobs: &'a [PastJob],
    /// For each job in the core, its place in `jobs` and how many seconds of work it has left.
    live: HashMap<JobId, (usize, i64)>,
    uids: HashMap<String, u32>,
    script: Arc<Payload>,
    checkpoint_seconds: Option<NonZeroU32>,
    last_response: Option<Response>,
    schedule: Schedule,
}

/// `jobs` are in the order of their arrival. `progress` is told, at each turn, how many of them are over.
pub fn run(setup: Setup, jobs: &[PastJob], mut progress: impl FnMut(usize)) -> Result<Schedule, ReplayError> {
    let mut last_event = jobs.first().map_or(0, |job| job.arrival);
    let config = Arc::new(nodes::modelled(setup.config));
    let in_service = config.nodes.iter().filter(|node| node.state == NodeState::Unknown);
    let gpus = in_service.fold(0, |sum: u64, node| sum.saturating_add(node.gres_count(gres::GPU)));
    let mut driver = Driver {
        nodes: Nodes::new(&config),
        core: Core::new(config, Saved::default(), last_event * 1000)?,
        now_ms: last_event * 1000,
        jobs,
        live: HashMap::new(),
        uids: roster::uids(jobs),
        script: Arc::new(Payload::new(Batch::default())),
        checkpoint_seconds: setup.checkpoint_seconds,
        last_response: None,
        schedule: Schedule { gpus, ..Schedule::default() },
    };
    driver.core.forgo_estimates();
    driver.exchange();
    while driver.core.advance(driver.now_ms) {}
    driver.load_accounts(&setup.accounts)?;

    let mut arrived = 0;
    loop {
        let next_end = driver.nodes.next_end();
        let next_event = jobs.get(arrived).map(|job| job.arrival).into_iter().chain(next_end).min();
        if next_end.is_some() {
            last_event = driver.now();
        }
        let is_worth_waking = |time: &Millis| next_end.is_some() || *time <= (last_event + QUIET_SECONDS) * 1000;
        let wakeup = driver.core.next_wakeup().map(|time| time.max(driver.now_ms)).filter(is_worth_waking);
        let Some(next) = next_event.map(|time| time * 1000).into_iter().chain(wakeup).min() else { break };
        // A slice of scheduling takes a millisecond, so no amount of work can stop the clock.
        driver.now_ms = next.max(driver.now_ms + 1);
        if next_event.is_some_and(|time| time <= driver.now()) {
            last_event = driver.now();
        }

        driver.nodes.reap(driver.now());
        driver.exchange();
        while jobs.get(arrived).is_some_and(|job| job.arrival <= driver.now()) {
            driver.arrive(arrived);
            arrived += 1;
        }
        driver.core.advance(driver.now_ms);
        driver.exchange();
        progress(arrived - driver.live.len());
    }
    Ok(driver.finish())
}

impl Driver<'_> {
    fn now(&self) -> Time {
        self.now_ms / 1000
    }

    fn ask(&mut self, input: Input) -> Option<Response> {
        self.core.handle(self.now_ms, input);
        self.exchange();
        self.last_response.take()
    }

    /// Goes on until neither the core nor a node has anything to say.
    fn exchange(&mut self) {
        loop {
            while let Some((session, message)) = self.nodes.outbox.pop_front() {
                self.core.handle(self.now_ms, Input::Node { session, message });
            }
            let output = self.core.take_output();
            for change in output.changes {
                if let Change::AttemptEnded(job, _) = change {
                    self.book(&job);
                }
            }
            for effect in output.effects {
                self.perform(effect);
            }
            if self.nodes.outbox.is_empty() {
                return;
            }
        }
    }

    fn perform(&mut self, effect: Effect) {
        let now = self.now();
        match effect {
            Effect::Client(_, response) => self.last_response = Some(response),
            Effect::Node(session, message) => self.nodes.hear(now, session, &message),
            Effect::StartBatch { session, start, .. } => {
                let seconds_left = self.live.get(&start.step.job.job).map_or(0, |&(_, seconds)| seconds);
                self.nodes.start(session, start.step, now + seconds_left);
            }
            _ => {}
        }
    }

    fn load_accounts(&mut self, given: &[Edit]) -> Result<(), ReplayError> {
        let findings = self.uids.iter().sorted().map(|(name, uid)| Finding::User(name.clone(), Some(*uid))).collect();
        self.ask(Input::Identities(findings));
        let (edits, additions) = roster::complete(given, self.jobs);
        self.schedule.additions = additions;
        let change = Box::new(accounting::Change { edits, dry_run: false });
        match self.ask(Input::Accounting { client: 0, caller: caller("root", 0), change }) {
            Some(Response::Refused(refusal)) => return Err(ReplayError::Accounts(refusal)),
            Some(Response::Accounting(accounting::Reply::Changed(changed))) => {
                self.schedule.warnings = changed.warnings
            }
            _ => {}
        }
        Ok(())
    }

    fn arrive(&mut self, index: usize) {
        let jobs = self.jobs;
        let job = &jobs[index];
        if job.was_spread {
            if let Err(refusal) = self.submit(index, request::on_any_nodes(job)) {
                self.schedule.refused.push((index, refusal));
            }
        } else if let Err(refusal) = self.submit(index, request::on_its_nodes(job)) {
            match self.submit(index, request::on_any_nodes(job)) {
                Ok(()) => self.schedule.reshaped.push(index),
                Err(_) => self.schedule.refused.push((index, refusal)),
            }
        }
    }

    fn submit(&mut self, index: usize, resources: Resources) -> Result<(), Refusal> {
        let jobs = self.jobs;
        let job = &jobs[index];
        let caller = caller(&job.user, self.uids[&job.user]);
        let mut options = request::options(job);
        options.qos.take_if(|name| self.schedule.additions.unknown_qos.contains(name));
        let submission = Box::new(Submission { resources, options, ..Submission::default() });
        match self.ask(Input::Submit { client: 0, caller, submission, payload: Some(self.script.clone()) }) {
            Some(Response::Control(Reply::Submitted(submitted))) => {
                self.live.insert(submitted.job, (index, job.run_seconds));
                Ok(())
            }
            Some(Response::Refused(refusal)) => Err(refusal),
            _ => Err(Refusal::new("The controller gave no answer")),
        }
    }

    fn book(&mut self, job: &Job) {
        let Some((index, seconds_left)) = self.live.remove(&job.id) else { return };
        let Some((run, end)) = job.run().zip(job.end()) else {
            return self.schedule.stuck.push((index, job.reason().unwrap_or(Reason::Priority)));
        };
        let seconds_run = job.elapsed(end.time);
        let seconds_saved =
            self.checkpoint_seconds.map_or(0, |period| seconds_run - seconds_run % i64::from(period.get()));
        let fate = match end.cause {
            _ if end.requeue.is_some() => Fate::Requeued,
            Cause::Exited => Fate::Finished,
            // A job runs a little past its limit while it is being killed.
            Cause::TimeLimit if self.jobs[index].timed_out => Fate::Finished,
            _ => Fate::CutShort,
        };
        if fate == Fate::Requeued {
            self.live.insert(job.id, (index, (seconds_left - seconds_saved).max(0)));
        }
        let was_preempted = end.cause.is_preemption();
        self.schedule.attempts.push(Attempt {
            job: index,
            account: job.details().account.clone(),
            queued: if job.attempt == 0 { self.jobs[index].arrival } else { job.submitted },
            start: run.start,
            end: end.time,
            gpus: PastJob::gpus_in(&run.placement.tres).to_f64(),
            fate,
            preemptions: usize::from(was_preempted) + run.suspensions.len(),
            lost_seconds: if was_preempted { seconds_run - seconds_saved } else { 0 },
        });
    }

    fn finish(mut self) -> Schedule {
        let snapshot = self.core.snapshot();
        for job in snapshot.jobs.unfinished() {
            if let Some(&(index, _)) = self.live.get(&job.id) {
                self.schedule.stuck.push((index, snapshot.reason(job)));
            }
        }
        self.schedule
    }
}

fn caller(user: &str, uid: u32) -> Arc<Caller> {
    Arc::new(Caller { uid, gid: uid, user: user.into(), group: user.into(), ..Caller::default() })
}
