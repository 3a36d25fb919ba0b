//! The daemon's task for one step: it passes orders to the supervisor, and finds out how the step ended.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use proto::node::{EndCause, FromNode, StartStep, StepEnd};
use proto::transport::register;
use proto::{StepKey, Usage};
use tokio::io::Interest;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::host::{Event, Host, node_failure};
use crate::journal::History;
use crate::packet::{self, Packet};
use crate::plan::{Order, Report};
use crate::processes::{self, Table};

pub type Orders = UnboundedSender<(Order, Option<OwnedFd>)>;

pub enum Origin {
    New(Box<StartStep>),
    /// An earlier daemon started it. There is no connection if the supervisor has died.
    Adopted(Option<OwnedFd>),
}

struct Watch {
    host: Arc<Host>,
    step: StepKey,
    /// False if its job is known to hold no device, which spares the changes of thread that asking about them takes.
    may_hold_devices: bool,
    /// Whether it is resumed after a fault. One that an earlier daemon started says so in its journal.
    checks_at_end: bool,
    /// The controller has ended it for a fault, so no other need be sought.
    has_known_fault: bool,
    orders: UnboundedReceiver<(Order, Option<OwnedFd>)>,
    /// The questions about use that are open.
    tokens: BTreeSet<u64>,
}

pub fn spawn(host: &Arc<Host>, step: StepKey, origin: Origin) -> Orders {
    let (sender, orders) = unbounded_channel();
    let may_hold_devices = !matches!(&origin, Origin::New(start) if start.job.share.devices.is_empty());
    let checks_at_end = match &origin {
        Origin::New(start) => start.check_at_end,
        Origin::Adopted(_) => host.spool.history(step).plan.is_some_and(|plan| plan.start.check_at_end),
    };
    tokio::spawn(
        Watch {
            host: Arc::clone(host),
            step,
            may_hold_devices,
            checks_at_end,
            has_known_fault: false,
            orders,
            tokens: BTreeSet::new(),
        }
        .run(origin),
    );
    sender
}

impl Watch {
    async fn run(mut self, origin: Origin) {
        let step = self.step;
        let connection = match origin {
            Origin::New(start) => self.host.start_step(start).await.map(Some),
            Origin::Adopted(connection) => Ok(connection),
        };
        let (mut end, recorded) = match connection {
            Ok(connection) => self.follow(connection).await,
            Err(cause) => (StepEnd { untouched: true, ..node_failure(step, cause.to_string()) }, false),
        };
        self.orders.close();
        while let Ok((order, _)) = self.orders.try_recv() {
            self.note(&order);
        }
        for &token in &self.tokens {
            self.tell(Event::Forward(FromNode::Usage { token, usage: None }));
        }
        if self.checks_at_end {
            let has_failed = !self.has_known_fault && !end.exit.is_success();
            self.host.blocking(move |host| host.with(|it| it.devices.check_step(step, has_failed))).await;
        }
        if self.may_hold_devices || !recorded {
            end = self.host.blocking(move |host| host.close(end, recorded)).await;
        }
        self.tell(Event::StepEnded(Box::new(end)));
    }

    /// Gives the end, and whether the supervisor has recorded it.
    async fn follow(&mut self, mut connection: Option<OwnedFd>) -> (StepEnd, bool) {
        while let Some(socket) = connection {
            if let Ok(end) = self.converse(socket).await {
                return (end, true);
            }
            // A supervisor also lets go of a daemon that does not read in time.
            connection = self.host.spool.connect(self.step).ok();
        }
        self.clear_up().await
    }

    async fn converse(&mut self, connection: OwnedFd) -> io::Result<StepEnd> {
        let socket = register(connection)?;
        let step = self.step;
        loop {
            tokio::select! {
                packet = socket.async_io(Interest::READABLE, receive_report) => match packet? {
                    Packet::Message(Report::Ended(end), _) => return Ok(*end),
                    Packet::Message(Report::Present(pid), _) if self.may_hold_devices => {
                        self.host.blocking(move |host| host.with(|it| it.devices.supervised(step, pid))).await;
                    }
                    Packet::Message(Report::Measured(token, usage), _) => self.measured(token, *usage).await,
                    Packet::Message(Report::Stuck(pids), _) => self.tell(Event::StepStuck(step, pids)),
                    Packet::Message(Report::Serving(endpoint), _) => {
                        self.tell(Event::Forward(FromNode::Serving { job: step.job, endpoint }));
                    }
                    Packet::Message(Report::Activity(piece), _) => self.tell(Event::Forward(FromNode::Activity(piece))),
                    Packet::Message(Report::Present(_) | Report::Idle, _) => {}
                    Packet::Unknown => tracing::warn!("a report on step {step} is dropped: this slurmd does not know it"),
                    Packet::Closed => return Err(io::ErrorKind::UnexpectedEof.into()),
                },
                Some((order, attached)) = self.orders.recv() => {
                    self.note(&order);
                    let descriptors: Vec<_> = attached.iter().map(AsFd::as_fd).collect();
                    // If the supervisor has gone, reading says so.
                    let _ = socket.async_io(Interest::WRITABLE, |socket| packet::send(socket, &order, &descriptors)).await;
                }
            }
        }
    }

    fn note(&mut self, order: &Order) {
        self.has_known_fault |= matches!(order, Order::End(EndCause::NodeFailure));
        if let Order::Measure(token) = order {
            self.tokens.insert(*token);
        }
    }

    async fn measured(&mut self, token: u64, mut usage: Usage) {
        let step = self.step;
        if step.step != proto::StepId::Extern {
            usage.devices = self.host.blocking(move |host| host.with(|it| it.devices.usage(step))).await;
        }
        self.tokens.remove(&token);
        self.tell(Event::Forward(FromNode::Usage { token, usage: Some(usage) }));
    }

    /// The supervisor is gone. Unless it recorded an end, it was killed, and the step must not run on unwatched.
    async fn clear_up(&mut self) -> (StepEnd, bool) {
        let step = self.step;
        let history = Arc::new(self.host.blocking(move |host| host.spool.history(step)).await);
        if let Some(end) = &history.end {
            return (StepEnd::clone(end), true);
        }
        let mut patience = Some(self.host.blocking(|host| host.with(|it| it.settings.unkillable_after())).await);
        let began = Instant::now();
        loop {
            let history = Arc::clone(&history);
            let pids = self.host.blocking(move |_| kill_remains(&history)).await;
            if pids.is_empty() {
                break;
            }
            if patience.take_if(|patience| began.elapsed() >= *patience).is_some() {
                self.tell(Event::StepStuck(step, pids));
            }
            tokio::time::sleep(began.elapsed().clamp(Duration::from_millis(5), Duration::from_secs(1))).await;
        }
        let untouched = history.plan.is_some() && history.sessions.is_empty();
        if let Some(confinement) = history.plan.as_ref().map(|plan| plan.confinement.clone()) {
            self.host.blocking(move |_| confinement.remove()).await;
        }
        (StepEnd { untouched, ..node_failure(step, "its supervisor was killed".into()) }, false)
    }

    fn tell(&self, event: Event) {
        let _ = self.host.events.send(event);
    }
}

/// If a supervisor exits with an order unread, the kernel gives a reset before the reports that still wait.
fn receive_report(socket: &OwnedFd) -> io::Result<Packet<Report>> {
    match packet::receive(socket) {
        Err(error) if error.kind() == io::ErrorKind::ConnectionReset => packet::receive(socket),
        received => received,
    }
}

/// Sends SIGKILL to what is left of a step whose supervisor has died, and gives the pids that were still there.
fn kill_remains(history: &History) -> Vec<u32> {
    let table = Table::read();
    // While a session has members its number goes to no new process. So if one runs under the supervisor's, the
    // numbers are no longer the step's. A process that is exiting has no memory.
    let is_reused = table.all().any(|it| Some(&it.pid) == history.sessions.first() && it.virtual_bytes > 0);
    let members = table.all().filter(|process| !is_reused && history.sessions.contains(&process.session));
    let mut pids: BTreeSet<u32> = table.families(members).iter().filter(|it| !it.dead).map(|it| it.pid).collect();
    let confinement = history.plan.as_ref().map(|plan| plan.confinement.clone()).unwrap_or_default();
    confinement.kill();
    pids.iter().for_each(|&pid| processes::signal(pid, libc::SIGKILL));
    confinement.thaw();
    pids.extend(confinement.pids());
    pids.into_iter().collect()
}
