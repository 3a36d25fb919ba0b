//! slurmd: one loop that joins the controller, the supervisors and the site's hooks.

mod hooks;
mod host;
mod identity;
mod lease_keeper;
mod ledger;
mod network;
mod nursery;
mod recovery;
mod renewal;
mod spares;
mod spool;
mod users;
mod watch;
mod witnesses;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conf::{Config, NodeConfig};
use host::Host;
pub use identity::find_node;
use lease_keeper::Touch;
use ledger::{Action, Ledger};
use proto::lease::QUESTION;
use proto::node::{EndCause, FromNode, Registration, StepEnd, ToNode};
use proto::transport::{self, Auth, Dialer, local};
use proto::{JobKey, StepKey};
use service::{Startup, log};
use spool::Spool;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use watch::Origin;

use crate::journal::Journal;
use crate::lease::Controllers;
use crate::plan::Order;

/// An end that the controller has not taken after this long is synced to disk.
const SYNC_AFTER: Duration = Duration::from_millis(250);
/// How long the end of a job's last step waits for the job's release, so that the controller commits once for both.
const RELEASE_PATIENCE: Duration = Duration::from_millis(10);
/// How long, and how many, of srun's connections wait for the controller to announce their step.
const EARLY_PATIENCE: Duration = Duration::from_secs(60);
const MOST_EARLY: usize = 512;

/// What a node daemon is started with.
pub struct Daemon {
    pub config: Config,
    pub node: NodeConfig,
    /// `-Z`: the words of `--conf`.
    pub dynamic: Option<String>,
    /// `-b`: tell the controller that the host has just booted.
    pub rebooted: bool,
    /// `-c`: end the jobs that an earlier daemon left.
    pub clean: bool,
    pub dialer: Dialer,
    pub startup: Startup,
    /// Reads the configuration again. It may block.
    pub reload: Box<dyn Fn() -> Result<Config, String> + Send + Sync>,
}

enum Event {
    /// The link to the controller is up, or down.
    Linked(Option<UnboundedSender<FromNode>>),
    Controller(ToNode),
    /// For the controller, and of no use later.
    Forward(FromNode),
    Command(StepKey, OwnedFd),
    Prepared(JobKey, Option<String>),
    StepStuck(StepKey, Vec<u32>),
    StepEnded(Box<StepEnd>),
    Released(JobKey, Option<String>),
    /// A supervisor waits for another step, and is to be let go if none comes.
    Idle,
    ControllersFound(Controllers),
    /// An inquiry is over, with the time at which no controller served if it has shown that.
    Inquired(Option<u64>),
}

struct Node {
    host: Arc<Host>,
    config: Arc<Config>,
    reload: Arc<dyn Fn() -> Result<Config, String> + Send + Sync>,
    introduction: Registration,
    ledger: Ledger,
    watches: BTreeMap<StepKey, watch::Orders>,
    controller: Option<UnboundedSender<FromNode>>,
    /// Failures of epilogs, which the controller has no other way to learn.
    unsent: Vec<FromNode>,
    /// What goes with the next message, or when its time is up.
    held: Option<(Vec<FromNode>, Instant)>,
    early: VecDeque<(StepKey, OwnedFd, Instant)>,
    unsynced: BTreeMap<StepKey, Instant>,
    next_heartbeat: Instant,
    touch: Touch,
    /// When to see next whether the lease is in doubt. Unset during an inquiry.
    next_inquiry: Option<Instant>,
    /// The log has said that the lease has lapsed.
    is_frozen: bool,
}

/// Serves until SIGTERM or `scontrol shutdown`. Steps run on afterwards.
pub fn run(daemon: Daemon) -> Result<(), String> {
    let (config, node) = (&daemon.config, &daemon.node);
    let folder = config.daemons.slurmd_spool_dir.expand(&node.name, &node.hostname);
    let spool =
        Spool::open(&folder).map_err(|error| format!("cannot use SlurmdSpoolDir {}: {error}", folder.display()))?;
    let forwards = matches!(daemon.dialer.auth(), Auth::Key(_));
    let local = forwards.then(|| local::Listener::bind(&config.node_socket(&node.name, &node.hostname))).transpose();
    let local = local.map_err(|error| error.to_string())?;

    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
    let outcome = runtime.block_on(serve(daemon, spool, local));
    // A dial or a driver call may be under way, and nothing depends on its end.
    runtime.shutdown_background();
    outcome.map_err(|error| error.to_string())
}

async fn serve(daemon: Daemon, spool: Spool, local: Option<local::Listener>) -> io::Result<()> {
    let Daemon { config, node, dynamic, rebooted, clean, dialer, startup, reload } = daemon;
    let address = (!config.daemons.slurmd_listens_on_any).then_some(node.address.as_str());
    let listener = network::bind(address, node.port).map_err(|error| {
        io::Error::other(format!("cannot listen on {}:{}: {error}", address.unwrap_or("*"), node.port))
    })?;
    let (events, inbox) = unbounded_channel();
    let mut state = Node {
        touch: Touch::new(&config, spool.last_renewal()),
        next_inquiry: Some(Instant::now()),
        is_frozen: false,
        host: Arc::new(Host::new(spool, events.clone())),
        config: Arc::new(config),
        reload: reload.into(),
        introduction: identity::introduction(&node.name, listener.local_addr()?.port(), dynamic, rebooted),
        ledger: Ledger::default(),
        watches: BTreeMap::new(),
        controller: None,
        unsent: Vec::new(),
        held: None,
        early: VecDeque::new(),
        unsynced: BTreeMap::new(),
        next_heartbeat: Instant::now(),
    };
    state.take_over(&node, clean)?;
    state.find_controllers();
    tokio::spawn(network::accept_commands(listener, events.clone()));
    tokio::spawn(network::stay_linked(dialer.clone(), events));
    if let Some(local) = local {
        tokio::spawn(transport::forward(local, dialer));
    }
    let outcome = state.run(inbox, startup).await;
    state.host.blocking(Host::unequip).await;
    outcome
}

impl Node {
    fn take_over(&mut self, node: &NodeConfig, clean: bool) -> io::Result<()> {
        self.host.equip(&self.config, node);
        self.host.nursery().socket().map_err(|error| io::Error::other(format!("cannot start slurmstepd: {error}")))?;
        for (step, connection) in recovery::recover(&self.host, &mut self.ledger) {
            tracing::info!("taking over step {step}");
            self.watches.insert(step, watch::spawn(&self.host, step, Origin::Adopted(connection)));
            if clean {
                self.ledger.handle(ToNode::EndStep { step, cause: EndCause::NodeFailure });
            }
        }
        Ok(())
    }

    async fn run(&mut self, mut inbox: UnboundedReceiver<Event>, startup: Startup) -> io::Result<()> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (mut hang_up, mut rotate) = (signal(SignalKind::hangup())?, signal(SignalKind::user_defined2())?);
        let mut tick = tokio::time::interval(SYNC_AFTER);
        tick.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        startup.ready()?;
        tracing::info!("slurmd {} started for node {}", proto::SLURM_VERSION, self.introduction.name);
        loop {
            self.act();
            // An idle node is left in peace.
            let has_spares = self.host.spool.has_spares() || !self.host.nursery().idle.is_empty();
            let busy = has_spares || !self.unsynced.is_empty() || !self.early.is_empty();
            let held_until = self.held.as_ref().map(|(_, until)| *until);
            let inquiry_due = if self.watches.is_empty() { None } else { self.next_inquiry };
            tokio::select! {
                Some(event) = inbox.recv() => if self.handle(event).await.is_break() { break },
                _ = tick.tick(), if busy => self.tidy(),
                () = tokio::time::sleep_until(held_until.unwrap_or(self.next_heartbeat).into()) => {
                    if held_until.is_some() { self.send_held() } else { self.beat() }
                }
                () = tokio::time::sleep_until(inquiry_due.unwrap_or_else(Instant::now).into()), if inquiry_due.is_some() => {
                    self.inquire()
                }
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
                (self.controller, self.held) = (controller, None);
                self.ledger.connected();
                if self.controller.is_some() {
                    self.find_controllers();
                }
                self.register().await;
            }
            Event::Controller(ToNode::Shutdown) => return ControlFlow::Break(()),
            Event::Controller(ToNode::Reconfigure) => self.reconfigure().await,
            Event::Controller(ToNode::Renew(renewal)) => self.renew(*renewal),
            Event::Controller(message) => self.ledger.handle(message),
            Event::Forward(message) => self.send(message),
            Event::Command(QUESTION, socket) => {
                if let Some(secret) = self.touch.secret() {
                    tokio::spawn(witnesses::answer(socket, secret, self.touch.is_in_touch()));
                }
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
            Event::Idle => {}
            Event::ControllersFound(controllers) => self.controllers_found(controllers),
            Event::Inquired(outage_ms) => self.inquired(outage_ms),
        }
        ControlFlow::Continue(())
    }

    fn act(&mut self) {
        let mut is_done = true;
        let actions = self.ledger.take_actions();
        let releases = actions.iter().any(|action| matches!(action, Action::Release(..)));
        for action in actions {
            match action {
                Action::Send(message @ FromNode::StepEnded(_)) if releases => {
                    self.held.get_or_insert_with(|| (Vec::new(), Instant::now() + RELEASE_PATIENCE)).0.push(message);
                }
                Action::Send(message) => self.send(message),
                Action::Prepare(job) => drop(tokio::spawn(self.hooks().prepare(job))),
                Action::Start(start) => {
                    let step = start.step;
                    tracing::debug!("starting step {step} for uid {}", start.job.uid);
                    self.watches.insert(step, watch::spawn(&self.host, step, Origin::New(start)));
                    while let Some(at) = self.early.iter().position(|(wanted, ..)| *wanted == step) {
                        self.early.remove(at).into_iter().for_each(|(_, socket, _)| self.route(step, socket));
                    }
                }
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
                Action::Release(key, _) if self.host.is_bare() && self.config.hooks.epilog.is_empty() => {
                    self.host.end_job(key);
                    self.ledger.released(key, None);
                    is_done = false;
                }
                Action::Release(key, job) => drop(tokio::spawn(self.hooks().release(key, job))),
            }
        }
        if !is_done {
            self.act();
        }
    }

    /// What is lost with the link is made up for by the next registration.
    fn send(&mut self, message: FromNode) {
        self.send_held();
        match &self.controller {
            Some(controller) => drop(controller.send(message)),
            None if matches!(message, FromNode::JobReleased { epilog_failure: Some(_), .. }) => {
                self.unsent.push(message)
            }
            None => {}
        }
    }

    fn send_held(&mut self) {
        self.held.take().into_iter().flat_map(|(messages, _)| messages).for_each(|message| self.send(message));
    }

    /// srun may well be here before the controller's word.
    fn route(&mut self, step: StepKey, socket: OwnedFd) {
        if let Some(watch) = self.watches.get(&step) {
            let _ = watch.send((Order::Serve, Some(socket)));
        } else if !self.ledger.is_over(step) {
            if self.early.len() >= MOST_EARLY {
                self.early.pop_front();
            }
            self.early.push_back((step, socket, Instant::now()));
        }
    }

    async fn register(&mut self) {
        if self.controller.is_none() {
            return;
        }
        let report = self.host.blocking(|host| host.with(|it| it.devices.report())).await;
        let (beat, spool_id) = (Some(self.touch.beat()), self.host.spool.id);
        let spool_path = self.host.spool.root().display().to_string();
        self.ledger.register(Registration { report, beat, spool_id, spool_path, ..self.introduction.clone() });
        self.act();
        std::mem::take(&mut self.unsent).into_iter().for_each(|message| self.send(message));
        self.beat();
    }

    fn beat(&mut self) {
        let beat = self.touch.beat();
        self.send(identity::heartbeat(beat));
        self.next_heartbeat = Instant::now() + self.touch.beat_period();
    }

    fn tidy(&mut self) {
        self.host.spool.drop_stale_spares();
        self.host.nursery().idle.drop_stale();
        self.early.retain(|(step, _, since)| since.elapsed() < EARLY_PATIENCE && !self.ledger.is_over(*step));
        let mut due = Vec::new();
        self.unsynced.retain(|&step, since| {
            let waiting = since.elapsed() < SYNC_AFTER;
            due.extend((!waiting).then(|| self.host.spool.journal(step)));
            waiting
        });
        if !due.is_empty() {
            tokio::task::spawn_blocking(move || {
                due.iter().for_each(|path| drop(Journal::open(path).and_then(|it| it.sync())))
            });
        }
    }

    /// A configuration that cannot be read leaves the old one in force.
    async fn reconfigure(&mut self) {
        let (reload, running, name, dynamic) = (
            Arc::clone(&self.reload),
            self.ledger.running(),
            self.introduction.name.clone(),
            self.introduction.dynamic.clone(),
        );
        let replace = move |host: &Host| {
            let config = Arc::new(reload()?);
            host.equip(&config, &find_node(&config, Some(&name), dynamic.as_deref())?);
            host.with(|it| it.devices.recover(&running));
            Ok::<_, String>(config)
        };
        match self.host.blocking(replace).await {
            Ok(config) => {
                self.config = config;
                self.order_all(|| Order::Present);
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

    fn hooks(&self) -> hooks::Hooks {
        hooks::Hooks {
            host: Arc::clone(&self.host),
            config: Arc::clone(&self.config),
            node: self.introduction.name.clone(),
        }
    }
}
