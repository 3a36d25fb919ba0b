//! The daemon's task for one step: it passes orders to the supervisor, and finds out how the step ended.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use proto::node::{FromNode, StartStep, StepEnd};
use proto::{StepKey, Usage};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Event;
use super::host::{Host, node_failure};
use super::nursery::IDLE_FOR;
use crate::packet::{self, Packet};
use crate::plan::{Order, Report};

pub type Orders = UnboundedSender<(Order, Option<OwnedFd>)>;

pub enum Origin {
    New(Box<StartStep>),
    /// An earlier daemon started it. There is no connection if the supervisor has died.
    Adopted(Option<OwnedFd>),
}

struct Watch {
    host: Arc<Host>,
    step: StepKey,
    /// Whose steps the supervisor may take next. One that was adopted may be an older program, and takes none.
    reusable_for: Option<u32>,
    orders: UnboundedReceiver<(Order, Option<OwnedFd>)>,
    /// The questions about use that are open.
    tokens: BTreeSet<u64>,
}

pub fn spawn(host: &Arc<Host>, step: StepKey, origin: Origin) -> Orders {
    let (sender, orders) = unbounded_channel();
    let reusable_for = match &origin {
        Origin::New(start) => Some(start.job.uid),
        Origin::Adopted(_) => None,
    };
    tokio::spawn(Watch { host: Arc::clone(host), step, reusable_for, orders, tokens: BTreeSet::new() }.run(origin));
    sender
}

async fn keep_when_idle(host: Arc<Host>, uid: u32, socket: UnixStream) {
    let heard = tokio::time::timeout(IDLE_FOR, socket.async_io(Interest::READABLE, || packet::receive(&socket))).await;
    if let (Ok(Ok(Packet::Message(Report::Idle, _))), Ok(socket)) = (heard, socket.into_std()) {
        host.nursery().keep(uid, socket.into());
        tokio::time::sleep(IDLE_FOR).await;
        host.nursery().dismiss_stale();
    }
}

impl Watch {
    async fn run(mut self, origin: Origin) {
        let step = self.step;
        let connection = match origin {
            Origin::New(start) => self.host.begin(start).await.map(Some),
            Origin::Adopted(connection) => Ok(connection),
        };
        let (end, recorded) = match connection {
            Ok(connection) => self.follow(connection).await,
            Err(cause) => (StepEnd { untouched: true, ..node_failure(step, cause) }, false),
        };
        self.orders.close();
        while let Ok((order, _)) = self.orders.try_recv() {
            self.note(&order);
        }
        for &token in &self.tokens {
            self.tell(Event::Forward(FromNode::Usage { token, usage: None }));
        }
        let end = self.host.equipped(move |host| host.close(end, recorded)).await;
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

    async fn converse(&mut self, socket: OwnedFd) -> io::Result<StepEnd> {
        let socket = UnixStream::from_std(socket.into())?;
        loop {
            tokio::select! {
                packet = socket.async_io(Interest::READABLE, || packet::receive(&socket)) => match packet? {
                    Packet::Message(Report::Ended(end), _) => {
                        if let Some(uid) = self.reusable_for {
                            tokio::spawn(keep_when_idle(Arc::clone(&self.host), uid, socket));
                        }
                        return Ok(*end);
                    }
                    Packet::Message(Report::Present(pid), _) => {
                        let (host, step) = (Arc::clone(&self.host), self.step);
                        host.equipped(move |host| host.with(|it| it.devices.supervised(step, pid))).await;
                    }
                    Packet::Message(Report::Measured(token, usage), _) => self.measured(token, *usage).await,
                    Packet::Message(Report::Stuck(pids), _) => self.tell(Event::StepStuck(self.step, pids)),
                    Packet::Message(Report::Idle, _) | Packet::Unknown => {}
                    Packet::Closed => return Err(io::ErrorKind::UnexpectedEof.into()),
                },
                Some((order, attached)) = self.orders.recv() => {
                    self.note(&order);
                    let descriptors: Vec<_> = attached.iter().map(AsFd::as_fd).collect();
                    // If the supervisor has gone, reading says so.
                    let _ = socket.async_io(Interest::WRITABLE, || packet::send(&socket, &order, &descriptors)).await;
                }
            }
        }
    }

    fn note(&mut self, order: &Order) {
        if let Order::Measure(token) = order {
            self.tokens.insert(*token);
        }
    }

    async fn measured(&mut self, token: u64, mut usage: Usage) {
        let step = self.step;
        usage.devices = self.host.blocking(move |host| host.with(|it| it.devices.usage(step))).await;
        self.tokens.remove(&token);
        self.tell(Event::Forward(FromNode::Usage { token, usage: Some(usage) }));
    }

    /// The supervisor is gone. Unless it recorded an end, it was killed, and the step must not run on unwatched.
    async fn clear_up(&mut self) -> (StepEnd, bool) {
        let step = self.step;
        let history = Arc::new(self.host.blocking(move |host| host.history(step)).await);
        if let Some(end) = &history.end {
            return (StepEnd::clone(end), true);
        }
        let mut patience = Some(self.host.blocking(|host| host.with(|it| it.unkillable_after())).await);
        let began = Instant::now();
        loop {
            let history = Arc::clone(&history);
            let pids = self.host.blocking(move |host| host.kill_remains(&history)).await;
            if pids.is_empty() {
                break;
            }
            if patience.take_if(|patience| began.elapsed() >= *patience).is_some() {
                self.tell(Event::StepStuck(step, pids));
            }
            tokio::time::sleep(began.elapsed().clamp(Duration::from_millis(5), Duration::from_secs(1))).await;
        }
        self.host.blocking(move |_| history.plan.iter().for_each(|plan| plan.cage.remove())).await;
        (node_failure(step, "its supervisor was killed".into()), false)
    }

    fn tell(&self, event: Event) {
        let _ = self.host.events.send(event);
    }
}
