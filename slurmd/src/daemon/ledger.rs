//! Which jobs and steps the node has, and what each message calls for. It does no I/O.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use proto::node::{EndCause, FromNode, JobOnNode, Registration, StartStep, StepEnd, ToNode};
use proto::{Exit, JobKey, StepKey};

use crate::packet;
use crate::plan::{self, Delivery, Order};

/// How many finished jobs and steps are remembered, so that a message that was overtaken does not start them again.
const REMEMBERED: usize = 16 << 10;

#[derive(Debug)]
pub enum Action {
    Send(FromNode),
    /// Answered by [`Ledger::prepared`].
    Prepare(Arc<JobOnNode>),
    /// Answered by [`Ledger::step_ended`].
    Start(Box<StartStep>),
    Order(StepKey, Order),
    /// Remove the step's files.
    Forget(StepKey),
    /// Answered by [`Ledger::released`]. A job that is not known has no epilog.
    Release(JobKey, Option<Arc<JobOnNode>>),
}

#[derive(Default)]
struct Job {
    description: Option<Arc<JobOnNode>>,
    prolog: Prolog,
    /// Each with whether it ends the job.
    running: BTreeMap<StepKey, bool>,
    phase: Phase,
    /// The controller has asked for its end, so it will start nothing more of it.
    condemned: bool,
}

#[derive(Default)]
enum Prolog {
    #[default]
    NotRun,
    Running,
    Done(Option<String>),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Open,
    Ending,
    Releasing,
}

#[derive(Default)]
pub struct Ledger {
    jobs: BTreeMap<JobKey, Job>,
    /// Ends that the controller has yet to commit.
    ended: BTreeMap<StepKey, StepEnd>,
    stuck: BTreeMap<StepKey, Vec<u32>>,
    forgotten: Recent<StepKey>,
    released: Recent<JobKey>,
    condemned: Recent<JobKey>,
    /// By user. The daemon never looks in a user's cache, so this is what their steps have said.
    cached_images: BTreeMap<u32, Vec<String>>,
    actions: Vec<Action>,
}

impl Ledger {
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    pub fn adopt_job(&mut self, job: JobOnNode, prepared: bool) {
        let known = self.jobs.entry(job.key).or_default();
        known.description = Some(job.into());
        known.prolog = if prepared { Prolog::Done(None) } else { Prolog::NotRun };
    }

    /// Enters a step whose supervisor runs, or whose end is about to be given.
    pub fn adopt_step(&mut self, start: &StartStep) {
        let job = self.jobs.entry(start.step.job).or_default();
        job.description.get_or_insert_with(|| start.job.clone().into());
        job.running.insert(start.step, start.ends_job || start.batch.is_some());
    }

    /// Enters an end from before the daemon started. The job may have been released since, so it is left unknown.
    pub fn adopt_end(&mut self, end: StepEnd) {
        self.ended.insert(end.step, end);
    }

    pub fn running(&self) -> Vec<StepKey> {
        self.jobs.values().flat_map(|job| job.running.keys().copied()).collect()
    }

    pub fn is_over(&self, step: StepKey) -> bool {
        self.ended.contains_key(&step) || self.forgotten.contains(step)
    }

    /// Sends a registration with all that the node has.
    pub fn register(&mut self, registration: Registration) {
        let jobs = self.jobs.keys().copied().collect();
        let ended = self.ended.values().cloned().collect();
        let cached_images = self.cached_images.clone().into_iter().collect();
        let registration = Registration { jobs, running: self.running(), ended, cached_images, ..registration };
        self.send(FromNode::Register(Box::new(registration)));
        for (step, pids) in self.stuck.clone() {
            self.send(FromNode::StepStuck { step, pids });
        }
    }

    /// No message of an earlier connection can arrive any more, and a controller with a new state reuses ids.
    pub fn connected(&mut self) {
        self.forgotten = Recent::default();
        self.released = Recent::default();
        self.condemned = Recent::default();
    }

    pub fn handle(&mut self, message: ToNode) {
        match message {
            ToNode::PrepareJob(job) => self.prepare(*job),
            ToNode::StartStep(start) => self.start(start),
            ToNode::Signal { step, signal, children, whole_job, grace_secs } => {
                self.order(step, Order::Signal(Delivery { signal, children, whole_job, grace_secs }));
            }
            ToNode::EndStep { step, cause } if self.runs(step) => self.order(step, Order::End(cause)),
            ToNode::EndStep { step, .. } => self.answer_for(step),
            ToNode::EndJob { job, cause } => self.condemn(job, cause),
            ToNode::Suspend(job) => self.order_all(job, || Order::Suspend),
            ToNode::Resume(job) => self.order_all(job, || Order::Resume),
            ToNode::Notify { step, text } => {
                self.order(step, Order::Notify(text.chars().take(packet::LARGEST / 8).collect()));
            }
            ToNode::Forget(step) => {
                if self.ended.remove(&step).is_some() {
                    self.forgotten.insert(step);
                    self.actions.push(Action::Forget(step));
                }
            }
            ToNode::AskActivity { token, step } => self.order(step, Order::Examine(token)),
            ToNode::AskUsage { token, step } if self.runs(step) => self.order(step, Order::Measure(token)),
            ToNode::AskUsage { token, .. } => self.send(FromNode::Usage { token, usage: None }),
            _ => tracing::error!("the controller sent a message that this slurmd does not know"),
        }
    }

    pub fn prepared(&mut self, key: JobKey, failure: Option<String>) {
        if let Some(job) = self.jobs.get_mut(&key) {
            job.prolog = Prolog::Done(failure.clone());
        }
        self.send(FromNode::JobPrepared { job: key, failure });
        self.release_if_due(key);
    }

    pub fn step_stuck(&mut self, step: StepKey, pids: Vec<u32>) {
        self.stuck.insert(step, pids.clone());
        self.send(FromNode::StepStuck { step, pids });
    }

    pub fn step_ended(&mut self, end: StepEnd) {
        let step = end.step;
        self.stuck.remove(&step);
        if let Some(names) = &end.cached_images
            && let Some(job) = self.jobs.get(&step.job).and_then(|job| job.description.as_ref())
        {
            self.cached_images.insert(job.uid, names.clone());
        }
        self.ended.insert(step, end.clone());
        self.send(FromNode::StepEnded(Box::new(end)));
        if self.jobs.get_mut(&step.job).and_then(|job| job.running.remove(&step)) == Some(true) {
            self.end_job(step.job, EndCause::Finished);
        }
        self.release_if_due(step.job);
    }

    pub fn released(&mut self, key: JobKey, epilog_failure: Option<String>) {
        if self.jobs.remove(&key).is_some_and(|job| job.condemned) {
            self.condemned.insert(key);
        }
        self.released.insert(key);
        self.send(FromNode::JobReleased { job: key, epilog_failure });
    }

    fn prepare(&mut self, description: JobOnNode) {
        let key = description.key;
        if self.condemned.contains(key) {
            return tracing::debug!("the prolog of job {} is not run: the job has been ended", key.job);
        }
        let job = self.jobs.entry(key).or_default();
        match &job.prolog {
            Prolog::NotRun if job.phase == Phase::Open => {
                job.prolog = Prolog::Running;
                self.actions.push(Action::Prepare(job.description.insert(description.into()).clone()));
            }
            Prolog::NotRun | Prolog::Running => {}
            Prolog::Done(failure) => {
                let failure = failure.clone();
                self.send(FromNode::JobPrepared { job: key, failure });
            }
        }
    }

    fn start(&mut self, start: Box<StartStep>) {
        let step = start.step;
        if self.runs(step) || self.forgotten.contains(step) {
            return tracing::debug!("the order to start step {step} is dropped: it runs or has ended");
        }
        let closed = self.jobs.get(&step.job).is_some_and(|job| job.phase != Phase::Open);
        if closed || self.ended.contains_key(&step) || self.condemned.contains(step.job) {
            return self.answer_for(step);
        }
        self.adopt_step(&start);
        self.actions.push(Action::Start(start));
    }

    /// Tells the controller that a step is not running here, and sees that it never will.
    fn answer_for(&mut self, step: StepKey) {
        let exit = Exit { code: 0, signal: libc::SIGTERM as u8 };
        let end = self.ended.get(&step).cloned().unwrap_or_else(|| {
            self.forgotten.insert(step);
            StepEnd { step, time: plan::now(), exit, ..StepEnd::default() }
        });
        self.send(FromNode::StepEnded(Box::new(end)));
    }

    fn condemn(&mut self, key: JobKey, cause: EndCause) {
        if !self.jobs.contains_key(&key) && self.released.contains(key) {
            self.condemned.insert(key);
            return self.send(FromNode::JobReleased { job: key, epilog_failure: None });
        }
        self.jobs.entry(key).or_default().condemned = true;
        self.end_job(key, cause);
        self.release_if_due(key);
    }

    fn end_job(&mut self, key: JobKey, cause: EndCause) {
        if let Some(job) = self.jobs.get_mut(&key).filter(|job| job.phase == Phase::Open) {
            job.phase = Phase::Ending;
            self.order_all(key, || Order::End(cause));
        }
    }

    fn release_if_due(&mut self, key: JobKey) {
        let Some(job) = self.jobs.get_mut(&key) else { return };
        if job.phase == Phase::Ending && job.running.is_empty() && !matches!(job.prolog, Prolog::Running) {
            job.phase = Phase::Releasing;
            self.actions.push(Action::Release(key, job.description.clone()));
        }
    }

    fn runs(&self, step: StepKey) -> bool {
        self.jobs.get(&step.job).is_some_and(|job| job.running.contains_key(&step))
    }

    fn order(&mut self, step: StepKey, order: Order) {
        if self.runs(step) {
            self.actions.push(Action::Order(step, order));
        } else {
            tracing::debug!("{order:?} is dropped: step {step} does not run here");
        }
    }

    /// The batch step is last, so that the others have heard why before their sruns go.
    fn order_all(&mut self, job: JobKey, order: impl Fn() -> Order) {
        let steps = self.jobs.get(&job).into_iter().flat_map(|job| job.running.keys().rev());
        self.actions.extend(steps.map(|&step| Action::Order(step, order())));
    }

    fn send(&mut self, message: FromNode) {
        self.actions.push(Action::Send(message));
    }
}

/// The latest keys that were put in.
#[derive(Default)]
struct Recent<K> {
    keys: BTreeSet<K>,
    order: VecDeque<K>,
}

impl<K: Copy + Ord> Recent<K> {
    fn insert(&mut self, key: K) {
        if self.keys.insert(key) {
            self.order.push_back(key);
        }
        if self.order.len() > REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.keys.remove(&oldest);
        }
    }

    fn contains(&self, key: K) -> bool {
        self.keys.contains(&key)
    }
}

#[cfg(test)]
mod tests {
    use proto::StepId;

    use super::*;

    const JOB: JobKey = JobKey { job: 7, attempt: 0 };
    const BATCH: StepKey = StepKey { job: JOB, step: StepId::Batch };
    const STEP: StepKey = StepKey { job: JOB, step: StepId::Number(0) };
    const END_JOB: ToNode = ToNode::EndJob { job: JOB, cause: EndCause::Cancelled };

    fn start(step: StepKey) -> ToNode {
        let job = JobOnNode { key: JOB, ..JobOnNode::default() };
        ToNode::StartStep(Box::new(StartStep {
            step,
            job,
            batch: (step == BATCH).then(Default::default),
            ..Default::default()
        }))
    }

    fn prepare() -> ToNode {
        ToNode::PrepareJob(Box::new(JobOnNode { key: JOB, ..JobOnNode::default() }))
    }

    fn end(step: StepKey) -> StepEnd {
        StepEnd { step, exit: Exit { code: 3, signal: 0 }, ..StepEnd::default() }
    }

    /// Hands over the messages, and names all that is to be done.
    fn after<const N: usize>(ledger: &mut Ledger, messages: [ToNode; N]) -> String {
        messages.into_iter().for_each(|message| ledger.handle(message));
        let name = |action| match action {
            Action::Send(FromNode::StepEnded(end)) => format!("ended {} with {}", end.step, end.exit.status()),
            Action::Send(FromNode::JobReleased { .. }) => "released".to_owned(),
            Action::Send(FromNode::JobPrepared { .. }) => "prepared".to_owned(),
            Action::Send(FromNode::Register(it)) => format!("{} running, {} ended", it.running.len(), it.ended.len()),
            Action::Send(FromNode::StepStuck { pids, .. }) => format!("stuck {pids:?}"),
            Action::Send(other) => format!("{other:?}"),
            Action::Prepare(_) => "prolog".to_owned(),
            Action::Start(start) => format!("start {}", start.step),
            Action::Order(step, order) => format!("{order:?} {step}"),
            Action::Forget(step) => format!("forget {step}"),
            Action::Release(_, known) => if known.is_some() { "epilog" } else { "clean" }.to_owned(),
        };
        ledger.take_actions().into_iter().map(name).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn a_step_starts_once_however_often_and_late_it_is_asked_for() {
        let mut ledger = Ledger::default();
        assert_eq!(after(&mut ledger, [start(STEP), start(STEP)]), "start 7.0");
        ledger.step_ended(end(STEP));
        assert_eq!(after(&mut ledger, [start(STEP)]), "ended 7.0 with 3; ended 7.0 with 3");
        assert_eq!(after(&mut ledger, [ToNode::Forget(STEP), ToNode::Forget(STEP), start(STEP)]), "forget 7.0");
    }

    #[test]
    fn the_scripts_end_ends_the_other_steps_and_then_runs_one_epilog() {
        let mut ledger = Ledger::default();
        after(&mut ledger, [start(BATCH), start(STEP)]);
        ledger.step_ended(end(BATCH));
        assert_eq!(after(&mut ledger, [END_JOB]), "ended 7.batch with 3; End(Finished) 7.0");
        ledger.step_ended(end(STEP));
        assert_eq!(after(&mut ledger, [END_JOB]), "ended 7.0 with 3; epilog");
        ledger.released(JOB, None);
        assert_eq!(after(&mut ledger, [END_JOB]), "released; released");
    }

    #[test]
    fn a_start_that_was_overtaken_by_the_jobs_end_runs_nothing() {
        let mut ledger = Ledger::default();
        assert_eq!(after(&mut ledger, [END_JOB]), "clean");
        ledger.released(JOB, None);
        assert_eq!(after(&mut ledger, [prepare(), start(BATCH)]), "released; ended 7.batch with 143");
    }

    #[test]
    fn the_prolog_runs_once_and_the_epilog_waits_for_it() {
        let mut ledger = Ledger::default();
        assert_eq!(after(&mut ledger, [prepare(), prepare(), END_JOB]), "prolog");
        ledger.prepared(JOB, None);
        assert_eq!(after(&mut ledger, [prepare()]), "prepared; epilog; prepared");
    }

    #[test]
    fn a_registration_repeats_all_that_is_unconfirmed() {
        let mut ledger = Ledger::default();
        after(&mut ledger, [start(BATCH), start(STEP)]);
        ledger.step_ended(end(STEP));
        ledger.step_stuck(BATCH, vec![41]);
        ledger.take_actions();
        ledger.connected();
        ledger.register(Registration::default());
        assert_eq!(after(&mut ledger, []), "1 running, 1 ended; stuck [41]");
    }
}
