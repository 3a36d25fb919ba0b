//! The commands that are connected to a step.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::poll::PollFlags;
use nix::sys::socket::{SockaddrStorage, getpeername};
use proto::stream::{FromStep, INPUT_WINDOW, ToStep};
use proto::transport::{Channel, Key, Liveness};

pub type ClientId = u64;

/// The tasks' output is left unread while this much waits for the launcher.
const LAUNCHER_BACKLOG: usize = 256 << 10;
const WATCHER_BACKLOG: usize = 8 << 20;
/// How much of the latest output a command that attaches is shown.
const RECENT_OUTPUT: usize = 16 << 10;
const MOST_UNPROVEN: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It has sent no frame yet, so it may be anybody.
    Unproven,
    Launcher,
    Watcher,
    /// It has been sent `Done`, and is expected to close.
    Dismissed,
}

struct Client {
    channel: Channel,
    role: Role,
    /// Input that it has sent and the tasks have not taken.
    pending_input: usize,
}

#[derive(Default)]
pub struct Clients {
    all: BTreeMap<ClientId, Client>,
    next: ClientId,
    recent: VecDeque<(usize, FromStep)>,
    recent_bytes: usize,
    /// Set when the launcher goes, until the step has acted on that.
    pub launcher_lost: bool,
    liveness: Option<Liveness>,
}

impl Clients {
    pub fn admit(&mut self, socket: OwnedFd, secret: &[u8]) -> ClientId {
        let unproven: Vec<ClientId> = self.in_role(Role::Unproven).map(|(id, _)| id).collect();
        if unproven.len() >= MOST_UNPROVEN {
            self.all.remove(&unproven[0]);
        }
        self.next += 1;
        let channel = Channel::accept(socket, &Key::from_secret(secret));
        self.all.insert(self.next, Client { channel, role: Role::Unproven, pending_input: 0 });
        self.next
    }

    fn in_role(&self, role: Role) -> impl Iterator<Item = (ClientId, &Client)> {
        self.all.iter().filter(move |(_, client)| client.role == role).map(|(&id, client)| (id, client))
    }

    pub fn role(&self, id: ClientId) -> Option<Role> {
        self.all.get(&id).map(|client| client.role)
    }

    /// A watcher is sent the latest output too.
    pub fn appoint(&mut self, id: ClientId, role: Role) {
        let Some(client) = self.all.get_mut(&id) else { return };
        client.role = role;
        if role == Role::Watcher {
            for (_, message) in &self.recent {
                let _ = client.channel.queue(message);
            }
        }
    }

    /// From this call on, a command whose host is silent for this long counts as gone.
    pub fn limit_silence(&mut self, patience: Duration) {
        let liveness = Liveness::new(patience);
        self.all.values().for_each(|client| liveness.watch(&client.channel));
        self.liveness = Some(liveness);
    }

    /// When [`Self::flush`] is to be called at the latest.
    pub fn next_check(&self) -> Option<Instant> {
        self.liveness.as_ref().map(Liveness::next_check)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn launcher_address(&self) -> Option<std::net::IpAddr> {
        let (_, launcher) = self.in_role(Role::Launcher).next()?;
        let peer: SockaddrStorage = getpeername(launcher.channel.as_raw_fd()).ok()?;
        let v6 = || peer.as_sockaddr_in6().map(|address| address.ip().to_canonical());
        peer.as_sockaddr_in().map(|address| address.ip().into()).or_else(v6)
    }

    /// How many bytes wait to be written to the launcher.
    pub fn backlog(&self) -> usize {
        self.in_role(Role::Launcher).map(|(_, client)| client.channel.queued()).sum()
    }

    pub fn has_room(&self) -> bool {
        self.backlog() < LAUNCHER_BACKLOG
    }

    pub fn interests(&self) -> impl Iterator<Item = (ClientId, BorrowedFd<'_>, PollFlags)> {
        self.all.iter().map(|(&id, client)| (id, client.channel.as_fd(), client.channel.interest()))
    }

    /// Reads once, and gives the messages that are whole.
    pub fn read(&mut self, id: ClientId) -> Vec<ToStep> {
        let mut messages = Vec::new();
        let Some(client) = self.all.get_mut(&id) else { return messages };
        let read = client.channel.fill().and_then(|_| {
            while let Some(message) = client.channel.take()? {
                if let ToStep::Input(data) = &message {
                    client.pending_input += data.len();
                }
                messages.push(message);
            }
            Ok(())
        });
        if read.is_err() || client.pending_input > 2 * INPUT_WINDOW {
            self.remove(id);
        }
        messages
    }

    pub fn input_taken(&mut self, id: ClientId, size: usize) {
        if let Some(client) = self.all.get_mut(&id).filter(|client| client.role != Role::Dismissed) {
            client.pending_input = client.pending_input.saturating_sub(size);
            self.send(id, &FromStep::InputTaken(u32::try_from(size).unwrap_or(u32::MAX)));
        }
    }

    pub fn send(&mut self, id: ClientId, message: &FromStep) {
        if self.all.get_mut(&id).is_some_and(|client| client.channel.queue(message).is_err()) {
            self.remove(id);
        }
    }

    pub fn tell_launcher(&mut self, message: &FromStep) {
        let launcher = self.in_role(Role::Launcher).next().map(|(id, _)| id);
        if let Some(id) = launcher {
            self.send(id, message);
        }
    }

    pub fn broadcast(&mut self, message: FromStep) {
        for client in self.all.values_mut().filter(|client| matches!(client.role, Role::Launcher | Role::Watcher)) {
            let _ = client.channel.queue(&message);
        }
        if let FromStep::Output { data, .. } = &message {
            self.recent_bytes += data.len();
            self.recent.push_back((data.len(), message));
            while self.recent_bytes > RECENT_OUTPUT && self.recent.len() > 1 {
                self.recent_bytes -= self.recent.pop_front().map_or(0, |(size, _)| size);
            }
        }
    }

    /// Hands the connection over, and forgets it.
    pub fn take(&mut self, id: ClientId) -> Option<Channel> {
        self.all.remove(&id).map(|client| client.channel)
    }

    pub fn dismiss(&mut self, id: ClientId) {
        self.send(id, &FromStep::Done);
        self.appoint(id, Role::Dismissed);
    }

    pub fn dismiss_all(&mut self) {
        self.all.retain(|_, client| client.role != Role::Unproven);
        let served: Vec<ClientId> =
            self.in_role(Role::Launcher).chain(self.in_role(Role::Watcher)).map(|(id, _)| id).collect();
        served.into_iter().for_each(|id| self.dismiss(id));
    }

    pub fn flush(&mut self) {
        let is_due = self.liveness.as_mut().is_some_and(Liveness::take_check);
        self.all.retain(|_, client| {
            let is_lost = client.channel.flush().is_err()
                || (is_due && self.liveness.as_ref().is_some_and(|liveness| liveness.has_vanished(&client.channel)))
                || (client.role == Role::Watcher && client.channel.queued() > WATCHER_BACKLOG);
            self.launcher_lost |= is_lost && client.role == Role::Launcher;
            !is_lost
        });
    }

    fn remove(&mut self, id: ClientId) {
        self.launcher_lost |= self.all.remove(&id).is_some_and(|client| client.role == Role::Launcher);
    }
}
