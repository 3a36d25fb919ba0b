//! A node daemon and its supervisors, as the protocol describes them.

use std::collections::{BTreeMap, BTreeSet};

use conf::{Config, NodeConfig};
use proto::activity::{Activity, RankActivity};
use proto::device::{DeviceReport, Hardware, NodeReport};
use proto::node::{FromNode, Registration, Share, StartStep, StepEnd, ToNode};
use proto::service::Endpoint;
use proto::{Exit, JobKey, StepKey};
use trestle_core::{Millis, SessionId};

use crate::lease::Lease;

/// A replica with this probe never becomes ready. Any other is ready at once.
pub const FAILING_PROBE: &str = "http:/never";
/// How long a process takes to die.
const DYING_MILLIS: Millis = 300;

pub struct Running {
    pub share: Share,
    pub exit: Exit,
    pub auto_resumes: bool,
    ends_job: bool,
    ends_at: Millis,
    /// Since when it is suspended or frozen.
    pub stopped_at: Option<Millis>,
    suspended: bool,
    had_notice: bool,
    started: Millis,
    endpoint: Option<Endpoint>,
    /// Its job was suspended and it runs only to die, so its CPUs may be another's.
    pub woken_to_die: bool,
}

#[derive(Default)]
pub struct Node {
    pub name: String,
    pub report: NodeReport,
    /// The words of `slurmd -Z --conf`.
    pub dynamic: Option<String>,
    pub session: Option<SessionId>,
    /// It cannot reach the controller before this.
    pub cut_off_until: Millis,
    /// Its daemon does nothing before this.
    pub hung_until: Millis,
    pub booted: Millis,
    /// It stands for the node's address too.
    pub port: u16,
    pub spool_id: u64,
    pub spool_path: String,
    /// A job that a restored state takes for running may be resumed while those that displaced it are dying.
    pub has_outlived_state: bool,
    pub lease: Lease,
    /// Events for earlier times have been overtaken by a change of pace.
    pub next_beat: Millis,
    pub next_inquiry: Millis,
    pub is_frozen: bool,
    /// Whether any task of its was ever frozen.
    pub has_frozen_tasks: bool,
    /// Why it was last turned away.
    pub refusal: Option<String>,
    epoch: u64,
    pub running: BTreeMap<StepKey, Running>,
    ended: BTreeMap<StepKey, StepEnd>,
    jobs: BTreeSet<JobKey>,
    releasing: BTreeSet<JobKey>,
    released: BTreeSet<JobKey>,
    /// Every step that it has started, in order.
    pub launched: Vec<StepKey>,
    /// Orders to reboot or to repair a card, which are left to the test.
    pub orders: Vec<ToNode>,
    pub outbox: Vec<FromNode>,
}

impl Node {
    pub fn new(config: &NodeConfig) -> Self {
        let gpu = |index| DeviceReport {
            name: "gpu".into(),
            type_name: config.gres.first().and_then(|gres| gres.kind.clone()),
            id: format!("GPU-{index}"),
            files: vec![format!("/dev/nvidia{index}")],
            shares: Vec::from_iter(
                Some(config.gres_count("shard") / config.gres_count("gpu"))
                    .filter(|&units| units > 0)
                    .map(|units| ("shard".into(), units)),
            ),
            ..DeviceReport::default()
        };
        let hardware = Hardware {
            boards: 1,
            sockets: config.sockets,
            cores_per_socket: config.cores_per_socket,
            threads_per_core: config.threads_per_core,
            memory_mb: config.memory_mb,
            tmp_disk_mb: 0,
        };
        let report =
            NodeReport { hardware, devices: (0..config.gres_count("gpu")).map(gpu).collect(), ..NodeReport::default() };
        Self { name: config.name.clone(), report, ..Self::default() }
    }

    pub fn is_wanted_by(&self, config: &Config) -> bool {
        self.dynamic.is_some() || config.node(&self.name).is_some()
    }

    pub fn register(&mut self, now: Millis) {
        let beat = Some(self.lease.beat(now));
        self.outbox.push(FromNode::Register(Box::new(Registration {
            name: self.name.clone(),
            boot_time: self.booted / 1000,
            daemon_start: self.booted / 1000,
            spool_id: self.spool_id,
            spool_path: self.spool_path.clone(),
            beat,
            port: self.port,
            dynamic: self.dynamic.clone(),
            report: self.report.clone(),
            jobs: self.jobs.iter().copied().collect(),
            running: self.running.keys().copied().collect(),
            ended: self.ended.values().cloned().collect(),
            ..Registration::default()
        })));
        for (key, step) in &self.running {
            self.outbox.extend(step.endpoint.map(|endpoint| FromNode::Serving { job: key.job, endpoint }));
        }
    }

    /// Only the records of steps that had ended are left.
    pub fn reboot(&mut self, now: Millis) {
        self.booted = now;
        self.forget_jobs();
    }

    /// Its daemon starts again with nothing, and the supervisors kill their tasks.
    pub fn lose_spool(&mut self) {
        self.ended.clear();
        self.forget_jobs();
    }

    fn forget_jobs(&mut self) {
        self.spool_id += 1;
        self.lease = Lease::default();
        self.is_frozen = false;
        self.outbox.clear();
        self.running.clear();
        self.jobs.clear();
        self.releasing.clear();
        self.released.clear();
    }

    pub fn hear(&mut self, now: Millis, message: ToNode) {
        match message {
            ToNode::Welcome { epoch } => {
                assert!(epoch >= self.epoch, "{} was welcomed by an earlier controller", self.name);
                self.epoch = epoch;
            }
            ToNode::PrepareJob(job) => {
                self.jobs.insert(job.key);
                self.outbox.push(FromNode::JobPrepared { job: job.key, failure: None });
            }
            // It crossed the job's end on the way here.
            ToNode::StartStep(start)
                if self.released.contains(&start.step.job) || self.releasing.contains(&start.step.job) =>
            {
                self.hear(now, ToNode::EndStep { step: start.step, cause: Default::default() });
            }
            ToNode::StartStep(start) => self.start(now, *start),
            ToNode::EndStep { step, .. } if self.running.contains_key(&step) => self.kill(now, |key| key == step),
            ToNode::EndStep { step, .. } if !self.ended.contains_key(&step) => {
                let end = StepEnd { step, exit: Exit { code: 0, signal: 15 }, ..StepEnd::default() };
                self.outbox.push(FromNode::StepEnded(Box::new(end)));
            }
            ToNode::EndJob { job, .. } => self.end_job(now, job),
            ToNode::Signal { step, grace_secs: 1.., .. } => {
                if let Some(step) = self.running.get_mut(&step) {
                    step.had_notice |= step.ends_at > now;
                }
            }
            ToNode::AskActivity { token, step } => {
                let silence = |step: &Running| (now - step.started).cast_unsigned();
                let rank = |silent_ms| RankActivity { rank: self.port.into(), silent_ms, ..RankActivity::default() };
                let ranks = self.running.get(&step).map(silence).map(rank).into_iter().collect();
                self.outbox.push(FromNode::Activity(Activity { step, token, ranks, is_last: true }));
            }
            ToNode::Suspend(job) => self.set_suspended(now, job, true),
            ToNode::Resume(job) => self.set_suspended(now, job, false),
            ToNode::Renew(renewal) => {
                let wants_beat = renewal.wants_beat;
                self.lease.renew(now, *renewal);
                if self.lease.has_new_terms(now) || wants_beat {
                    let beat = Some(self.lease.beat(now));
                    self.outbox.push(FromNode::Heartbeat { load: 0, free_memory_mb: 0, beat });
                }
                self.follow_lease(now);
            }
            ToNode::Reboot { .. } | ToNode::RepairCard(_) => self.orders.push(message),
            ToNode::Rejected(cause) => self.refusal = Some(cause),
            ToNode::Forget(step) => drop(self.ended.remove(&step)),
            ToNode::Reconfigure => self.register(now),
            _ => {}
        }
    }

    /// A job is named `SECONDS:STATUS` after how its steps end.
    fn start(&mut self, now: Millis, start: StartStep) {
        if self.running.contains_key(&start.step) || self.ended.contains_key(&start.step) {
            return;
        }
        let (seconds, code) = start.job.name.split_once(':').unwrap();
        let (ends_at, exit) =
            (now + seconds.parse::<i64>().unwrap() * 1000, Exit { code: code.parse().unwrap(), signal: 0 });
        self.jobs.insert(start.step.job);
        self.launched.push(start.step);
        let replica = start.batch.filter(|batch| batch.is_replica);
        let endpoint =
            replica.map(|it| Endpoint { port: 30_000, is_ready: it.probe.as_deref() != Some(FAILING_PROBE) });
        self.outbox.extend(endpoint.map(|endpoint| FromNode::Serving { job: start.step.job, endpoint }));
        self.running.insert(
            start.step,
            Running {
                share: start.job.share,
                exit,
                ends_job: start.ends_job,
                auto_resumes: start.check_at_end,
                ends_at,
                stopped_at: self.is_frozen.then_some(now),
                suspended: false,
                had_notice: false,
                started: now,
                endpoint,
                woken_to_die: false,
            },
        );
    }

    fn set_suspended(&mut self, now: Millis, job: JobKey, suspended: bool) {
        for step in self.steps_of(job) {
            // A supervisor lets a step that is being ended go on dying.
            match step.exit.signal {
                0 => step.suspended = suspended,
                _ => step.woken_to_die |= suspended,
            }
        }
        self.follow_lease(now);
    }

    /// Stops the steps that are suspended or have no lease, and lets the others go on.
    fn follow_lease(&mut self, now: Millis) {
        self.is_frozen = self.lease.has_lapsed(now);
        for step in self.running.values_mut() {
            // A step that comes with a stale answer only waits for a fresh one.
            self.has_frozen_tasks |= self.is_frozen && step.stopped_at.is_none() && step.started < now;
            if step.exit.signal != 0 {
                step.ends_at = if self.is_frozen { now } else { step.ends_at };
            } else if step.suspended || self.is_frozen {
                step.stopped_at.get_or_insert(now);
            } else if let Some(since) = step.stopped_at.take() {
                step.ends_at += now - since;
            }
        }
    }

    fn steps_of(&mut self, job: JobKey) -> impl Iterator<Item = &mut Running> {
        self.running.iter_mut().filter(move |(key, _)| key.job == job).map(|(_, step)| step)
    }

    fn kill(&mut self, now: Millis, is_meant: impl Fn(StepKey) -> bool) {
        for (_, step) in self.running.iter_mut().filter(|(key, step)| is_meant(**key) && step.exit.signal == 0) {
            step.woken_to_die = step.stopped_at.is_some();
            step.ends_at = if self.is_frozen { now } else { now + DYING_MILLIS };
            step.exit = Exit { code: 0, signal: 15 };
            step.stopped_at = None;
        }
    }

    fn end_job(&mut self, now: Millis, job: JobKey) {
        self.kill(now, |key| key.job == job);
        self.releasing.insert(job);
        if self.steps_of(job).next().is_none() {
            self.releasing.remove(&job);
            self.jobs.remove(&job);
            self.released.insert(job);
            self.outbox.push(FromNode::JobReleased { job, epilog_failure: None });
        }
    }

    /// When a step next ends, or the lease does.
    pub fn next_exit(&self) -> Option<Millis> {
        let exits = self.running.values().filter(|step| step.stopped_at.is_none()).map(|step| step.ends_at);
        exits.chain(if self.is_frozen { None } else { self.lease.until() }).min()
    }

    /// The steps whose tasks can do anything at this moment.
    pub fn active_steps(&self, now: Millis) -> impl Iterator<Item = StepKey> {
        self.running
            .iter()
            .filter(move |(_, step)| step.stopped_at.is_none() && step.ends_at > now)
            .map(|(&key, _)| key)
    }

    pub fn reap(&mut self, now: Millis) {
        if !self.is_frozen && self.lease.has_lapsed(now) {
            self.follow_lease(now);
        }
        let due = self.running.iter().filter(|(_, step)| step.stopped_at.is_none() && step.ends_at <= now);
        for step in due.map(|(&key, _)| key).collect::<Vec<_>>() {
            let Running { exit, ends_job, started, had_notice, .. } = self.running.remove(&step).unwrap();
            let (by_itself, seconds) = (exit.signal == 0, ((now - started) / 1000) as u32);
            let end = StepEnd { step, time: now / 1000, exit, by_itself, had_notice, seconds, ..StepEnd::default() };
            self.ended.insert(step, end.clone());
            self.outbox.push(FromNode::StepEnded(Box::new(end)));
            if ends_job || self.releasing.contains(&step.job) {
                self.end_job(now, step.job);
            }
        }
    }
}
