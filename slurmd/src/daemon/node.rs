//! The daemon's one loop.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conf::Config;
use proto::lease::QUESTION;
use proto::node::{EndCause, FromNode, JobOnNode, Registration, StartStep, ToNode};
use proto::{StepId, StepKey};
use service::{Startup, log};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::sleep_until;

use super::gpu_progress::GpuProgress;
use super::hooks::Hooks;
use super::host::{Event, Host, node_failure};
use super::identity;
use super::lease_keeper::LeaseKeeper;
use super::ledger::{Action, Ledger};
use super::reboot::{power_down, reboot};
use super::repair::Repairs;
use super::watch::{self, Origin};
use crate::journal::Journal;
use crate::plan::Order;

/// An end that the controller has not taken after this long is synced to disk.
const SYNC_AFTER: Duration = Duration::from_millis(250);
/// How long, and how many, of srun's connections wait for the controller to announce their step.
const EARLY_PATIENCE: Duration = Duration::from_secs(60);
const MOST_EARLY: usize = 512;

/// Reads the configuration again. It may block.
pub type Reload = dyn Fn() -> Result<Config, ReloadError> + Send + Sync;
type ReloadError = Box<dyn std::error::Error + Send + Sync>;

pub struct Node {
    host: Arc<Host>,
    config: Arc<Config>,
    reload: Arc<Reload>,
    introduction: Registration,
    ledger: Ledger,
    gpu_progress: GpuProgress,
    lease: LeaseKeeper,
    repairs: Repairs,
    watches: BTreeMap<StepKey, watch::Orders>,
    controller: Option<UnboundedSender<FromNode>>,
    /// Failures of epilogs, which the controller has no other way to learn.
    unsent: Vec<FromNode>,
    early: VecDeque<(StepKey, OwnedFd, Instant)>,
    unsynced: BTreeMap<StepKey, Instant>,
}

impl Node {
    pub fn new(host: Arc<Host>, config: Arc<Config>, reload: Arc<Reload>, introduction: Registration) -> Self {
        Self {
            lease: LeaseKeeper::new(Arc::clone(&host), &config),
            host,
            config,
            reload,
            introduction,
            ledger: Ledger::default(),
            repairs: Repairs::default(),
            gpu_progress: GpuProgress::default(),
            watches: BTreeMap::new(),
            controller: None,
            unsent: Vec::new(),
            early: VecDeque::new(),
            unsynced: BTreeMap::new(),
        }
    }

    /// Takes over the steps that an earlier daemon left, and ends them if `clean` is set.
    pub fn adopt_steps(&mut self, clean: bool) {
        for (step, connection) in recover(&self.host, &mut self.ledger) {
            tracing::info!("taking over step {step}");
            self.watches.insert(step, watch::spawn(&self.host, step, Origin::Adopted(connection)));
            if clean {
                self.ledger.handle(ToNode::EndStep { step, cause: EndCause::NodeFailure });
            }
        }
    }

    pub async fn run(&mut self, mut inbox: UnboundedReceiver<Event>, startup: Startup) -> io::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        let mut rotate = signal(SignalKind::user_defined2())?;
        let mut tick = tokio::time::interval(SYNC_AFTER);
        tick.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        startup.ready()?;
        tracing::info!("slurmd {} started for node {}", proto::SLURM_VERSION, self.introduction.name);
        loop {
            self.act();
            // An idle node is left in peace.
            let is_busy = !self.unsynced.is_empty() || !self.early.is_empty();
            let may_inquire = !self.watches.is_empty() && !self.lease.is_inquiring;
            tokio::select! {
                Some(event) = inbox.recv() => if self.handle(event).await.is_break() { break },
                _ = tick.tick(), if is_busy => self.tidy(),
                () = sleep_until(self.lease.next_heartbeat.into()) => self.beat(),
                () = sleep_until(self.lease.next_inquiry.into()), if may_inquire => self.lease.inquire(),
                _ = hang_up.recv() => self.reconfigure().await,
                _ = rotate.recv() => log::reopen(),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            }
        }
        tracing::info!("slurmd is stopping, and leaves {} steps running", self.watches.len());
        Ok(())
    }

    async fn handle(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Linked(controller) => {
                self.controller = controller;
                self.ledger.connected();
                if self.controller.is_some() {
                    self.lease.find_controllers(&self.config);
                }
                self.register().await;
            }
            Event::Controller(ToNode::Shutdown) => return ControlFlow::Break(()),
            Event::Controller(ToNode::Reconfigure) => self.reconfigure().await,
            Event::Controller(ToNode::Reboot { order, action }) => {
                reboot(&self.config, &self.host.spool.root, &self.introduction.name, order, action.as_deref());
            }
            Event::Controller(ToNode::PowerDown { action }) => {
                power_down(&self.config, &self.introduction.name, &action)
            }
            Event::Controller(ToNode::RepairCard(order)) => {
                self.repairs.carry_out(&self.host, &self.config, &self.introduction.name, order);
            }
            Event::Controller(ToNode::Renew(renewal)) => {
                let lease = self.lease.renew(*renewal);
                self.order_all(|| Order::Renew(lease.clone()));
            }
            Event::Controller(ToNode::Drained(is_drained)) => self.host.gpu_access.set_drained(is_drained),
            Event::Controller(message) => self.ledger.handle(message),
            Event::Forward(mut message) => {
                self.gpu_progress.follow(&mut message);
                self.send(message);
            }
            Event::Command(QUESTION, socket) => self.lease.answer_question(socket),
            Event::Command(proto::access::LOG_READER, socket) => {
                tokio::spawn(super::logs::serve(Arc::clone(&self.host), self.introduction.name.clone(), socket));
            }
            Event::Command(step, socket) => self.route(step, socket),
            Event::Prepared(job, failure) => self.ledger.prepared(job, failure),
            Event::StepStuck(step, pids) => {
                tracing::error!("step {step} has outlived SIGKILL; its pids are {pids:?}");
                self.ledger.step_stuck(step, pids);
                tokio::spawn(self.hooks().step_stuck(step));
            }
            Event::StepEnded(end) => {
                match end.node_failure.as_ref().or(end.launch_failure.as_ref()) {
                    Some(cause) => tracing::error!("step {} failed: {cause}", end.step),
                    None => tracing::debug!("step {} ended with status {}", end.step, end.exit.status()),
                }
                self.watches.remove(&end.step);
                self.unsynced.insert(end.step, Instant::now());
                self.ledger.step_ended(*end);
            }
            Event::Released(job, failure) => self.ledger.released(job, failure),
            Event::ControllersFound(controllers) => self.lease.controllers_found(controllers),
            Event::Inquired(outage_ms) => {
                self.lease.inquired(outage_ms);
                if let Some(seen_ms) = outage_ms {
                    self.order_all(|| Order::Extend(seen_ms));
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn act(&mut self) {
        for action in self.ledger.take_actions() {
            match action {
                Action::Send(message) => self.send(message),
                Action::Prepare(job) => _ = tokio::spawn(self.hooks().prepare(job)),
                Action::Start(start) => self.start(start),
                Action::Order(step, order) => {
                    let refused = self.watches.get(&step).and_then(|watch| watch.send((order, None)).err());
                    if let Some((Order::Measure(token), _)) = refused.map(|error| error.0) {
                        self.send(FromNode::Usage { token, usage: None });
                    }
                }
                Action::Forget(step) => {
                    self.unsynced.remove(&step);
                    self.host.spool.remove_step(step);
                }
                Action::Release(key, job) => _ = tokio::spawn(self.hooks().release(key, job)),
            }
        }
    }

    fn start(&mut self, start: Box<StartStep>) {
        let step = start.step;
        tracing::debug!("starting step {step} for uid {}", start.job.uid);
        self.watches.insert(step, watch::spawn(&self.host, step, Origin::New(start)));
        while let Some(at) = self.early.iter().position(|(wanted, ..)| *wanted == step)
            && let Some((_, socket, _)) = self.early.remove(at)
        {
            self.route(step, socket);
        }
    }

    /// What is lost with the link is made up for by the next registration.
    fn send(&mut self, message: FromNode) {
        if let Some(controller) = &self.controller {
            let _ = controller.send(message);
        } else if matches!(message, FromNode::JobReleased { epilog_failure: Some(_), .. }) {
            self.unsent.push(message);
        }
    }

    /// srun may well be here before the controller's word.
    fn route(&mut self, step: StepKey, socket: OwnedFd) {
        if let Some(watch) = self.watches.get(&step) {
            let _ = watch.send((Order::Serve, Some(socket)));
        } else if self.ledger.is_over(step) {
            tracing::debug!("a connection to step {step} is dropped: the step has ended");
        } else {
            if self.early.len() >= MOST_EARLY
                && let Some((oldest, ..)) = self.early.pop_front()
            {
                tracing::debug!("a connection to step {oldest} is dropped: too many wait for their steps");
            }
            self.early.push_back((step, socket, Instant::now()));
        }
    }

    async fn register(&mut self) {
        // The answers follow the registration, with what supervisors said while no controller listened.
        self.order_all(|| Order::Present);
        if self.controller.is_none() {
            return;
        }
        let report = self.host.blocking(|host| host.with(|it| it.devices.report())).await;
        self.gpu_progress.note(&report, Instant::now());
        let beat = Some(self.lease.beat());
        let spool_id = self.host.spool.id;
        let spool_path = self.host.spool.root.display().to_string();
        let introduction = Registration { drained: self.host.gpu_access.is_drained(), ..self.introduction.clone() };
        self.ledger.register(Registration { report, beat, spool_id, spool_path, ..introduction });
        self.act();
        for message in std::mem::take(&mut self.unsent) {
            self.send(message);
        }
        self.beat();
    }

    fn beat(&mut self) {
        let beat = self.lease.beat();
        self.send(identity::heartbeat(beat));
    }

    fn tidy(&mut self) {
        self.early.retain(|(step, _, since)| {
            let may_come = since.elapsed() < EARLY_PATIENCE && !self.ledger.is_over(*step);
            if !may_come {
                tracing::debug!("a connection to step {step} is dropped: the step was not started here");
            }
            may_come
        });
        let all = std::mem::take(&mut self.unsynced);
        let (due, recent) = all.into_iter().partition(|(_, since)| since.elapsed() >= SYNC_AFTER);
        self.unsynced = recent;
        if due.is_empty() {
            return;
        }
        let host = Arc::clone(&self.host);
        tokio::task::spawn_blocking(move || {
            for step in due.into_keys() {
                let _ = Journal::open(&host.spool.journal(step)).and_then(|journal| journal.sync());
            }
        });
    }

    /// A configuration that cannot be read leaves the old one in force.
    async fn reconfigure(&mut self) {
        let reload = Arc::clone(&self.reload);
        let running = self.ledger.running();
        let Registration { name, dynamic, .. } = self.introduction.clone();
        let replace = move |host: &Host| {
            let config = Arc::new(reload()?);
            host.configure(&config, &identity::find_node(&config, Some(&name), dynamic.as_deref())?);
            host.with(|it| it.devices.recover(&running));
            Ok::<_, ReloadError>(config)
        };
        match self.host.blocking(replace).await {
            Ok(config) => {
                self.config = config;
                tracing::info!("the configuration was read again");
            }
            Err(cause) => tracing::error!("the configuration is left as it was: {cause}"),
        }
        self.register().await;
    }

    fn order_all(&self, order: impl Fn() -> Order) {
        for watch in self.watches.values() {
            // A step that has just ended has no use for it.
            let _ = watch.send((order(), None));
        }
    }

    fn hooks(&self) -> Hooks {
        Hooks { host: Arc::clone(&self.host), config: Arc::clone(&self.config), node: self.introduction.name.clone() }
    }
}

/// Fills the ledger, and gives the steps that must be watched, each with its supervisor if that lives.
fn recover(host: &Host, ledger: &mut Ledger) -> Vec<(StepKey, Option<OwnedFd>)> {
    for record in host.spool.jobs() {
        ledger.adopt_job(record.job, record.prepared);
    }
    let mut watched = Vec::new();
    for step in host.spool.steps() {
        // In this order, a supervisor that ends meanwhile is not missed.
        let connection = host.spool.connect(step).ok();
        let history = host.spool.history(step);
        match (history.plan, history.end) {
            (_, Some(end)) => ledger.adopt_end(host.close(*end, true)),
            (Some(plan), None) if connection.is_some() || (host.spool.same_boot && !history.sessions.is_empty()) => {
                ledger.adopt_step(&plan.start);
                watched.push((step, connection));
            }
            _ if !host.spool.same_boot => {
                ledger.adopt_end(host.close(node_failure(step, "the node was rebooted".into()), false));
            }
            // Its journal is damaged. It has run, or is running, so it must not be taken for one that was never sent.
            (None, None) if connection.is_some() || !history.sessions.is_empty() => {
                let job = JobOnNode { key: step.job, ..JobOnNode::default() };
                let ends_job = step.step == StepId::Batch;
                ledger.adopt_step(&StartStep { step, job, ends_job, ..StartStep::default() });
                watched.push((step, connection));
            }
            // It never ran, and the controller will send it again.
            (plan, None) => {
                if let Some(plan) = plan {
                    plan.confinement.remove();
                }
                host.spool.remove_step(step);
            }
        }
    }
    host.with(|it| it.devices.recover(&ledger.running()));
    if let Err(error) = host.spool.note_boot() {
        tracing::error!("cannot write to {}: {error}", host.spool.root.display());
    }
    watched
}
