//! The daemon's task for one step: it passes orders to the supervisor, and finds out how the step ended.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use proto::node::{FromNode, StartStep, StepEnd};
use proto::transport::{await_room, watch_input};
use proto::{StepKey, Usage};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Event;
use super::host::{Contact, Host, node_failure};
use super::nursery::Idle;
use super::spares::{KEPT_FOR, Spare};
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

async fn keep_when_idle(host: Arc<Host>, (uid, pid): (u32, u32), connection: AsyncFd<OwnedFd>, socket: Spare) {
    let report = connection.async_io(Interest::READABLE, |socket| packet::receive(socket));
    let heard = tokio::time::timeout(KEPT_FOR, report).await;
    if let Ok(Ok(Packet::Message(Report::Idle, _))) = heard {
        host.nursery().idle.put(Idle { uid, pid, connection: connection.into_inner(), socket });
        let _ = host.events.send(Event::Idle);
    }
}

impl Watch {
    async fn run(mut self, origin: Origin) {
        let step = self.step;
        let connection = match origin {
            Origin::New(start) => self.host.begin(start).await.map(Some),
            Origin::Adopted(connection) => Ok(connection.map(Contact::from)),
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
    async fn follow(&mut self, mut connection: Option<Contact>) -> (StepEnd, bool) {
        while let Some(contact) = connection {
            if let Ok(end) = self.converse(contact).await {
                return (end, true);
            }
            // A supervisor also lets go of a daemon that does not read in time.
            connection = self.host.spool.connect(self.step).ok().map(Contact::from);
        }
        self.clear_up().await
    }

    async fn converse(&mut self, contact: Contact) -> io::Result<StepEnd> {
        let (socket, mut supervisor) = (watch_input(contact.connection)?, contact.pid);
        loop {
            tokio::select! {
                packet = socket.async_io(Interest::READABLE, |socket| packet::receive(socket)) => match packet? {
                    Packet::Message(Report::Ended(end), _) => {
                        if let Some(ids) = self.reusable_for.zip(supervisor)
                            && let Ok(spare) = self.host.spool.set_socket_aside(self.step)
                        {
                            tokio::spawn(keep_when_idle(Arc::clone(&self.host), ids, socket, spare));
                        }
                        return Ok(*end);
                    }
                    Packet::Message(Report::Present(pid), _) => {
                        supervisor = Some(pid);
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
                    let is_full = |error: io::Error| error.kind() == io::ErrorKind::WouldBlock;
                    while packet::send(&socket, &order, &descriptors).is_err_and(is_full) {
                        await_room(socket.as_fd()).await?;
                    }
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
        let history = Arc::new(self.host.blocking(move |host| host.spool.history(step)).await);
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
        let untouched = history.plan.is_some() && history.sessions.is_empty();
        self.host.blocking(move |_| history.plan.iter().for_each(|plan| plan.cage.remove())).await;
        (StepEnd { untouched, ..node_failure(step, "its supervisor was killed".into()) }, false)
    }

    fn tell(&self, event: Event) {
        let _ = self.host.events.send(event);
    }
}
