//! The connection to a step's supervisor on one node.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrStorage, connect, socket};
use proto::stream::{FromStep, ToStep, preface};
use proto::transport::{self, Backoff, Channel, Key, Liveness};
use proto::{StepGrant, StepNode};

use crate::submit::signals::{earliest, has_passed};

const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Link<'a> {
    pub node: &'a StepNode,
    /// Of its own part, if the step is heterogeneous.
    pub grant: &'a StepGrant,
    /// What the ranks in the node's messages lack of those in the grant.
    pub rank_offset: u32,
    channel: Option<Channel>,
    /// Set until the supervisor has proved itself. Nothing has left by then, so dialling again is safe.
    dialling: Option<Dialling>,
    /// Bytes of input sent and not yet taken.
    pub input_in_flight: usize,
}

struct Dialling {
    waiting: Vec<ToStep>,
    untried: Vec<SocketAddr>,
    backoff: Backoff,
    retry_at: Option<Instant>,
    give_up_at: Option<Instant>,
    cause: transport::Error,
}

/// Why a link is lost.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error(transparent)]
    Broken(#[from] transport::Error),
    #[error("cannot reach slurmd at {address}:{port}: {cause}")]
    Unreached { address: String, port: u16, cause: transport::Error },
}

impl<'a> Link<'a> {
    pub fn new(grant: &'a StepGrant, node: &'a StepNode, opening: ToStep) -> Self {
        let rank_offset = if let ToStep::Launch(launch) = &opening { launch.rank_offset() } else { 0 };
        let dialling = Dialling {
            waiting: vec![opening],
            untried: Vec::new(),
            backoff: Backoff::up_to(LONGEST_PAUSE),
            retry_at: Some(Instant::now()),
            give_up_at: None,
            cause: transport::Error::TimedOut,
        };
        Self { node, grant, rank_offset, channel: None, dialling: Some(dialling), input_in_flight: 0 }
    }

    pub fn is_closed(&self) -> bool {
        self.channel.is_none() && self.dialling.is_none()
    }

    pub fn is_dialling(&self) -> bool {
        self.dialling.is_some()
    }

    pub fn has_vanished(&self, liveness: &Liveness) -> bool {
        !self.is_dialling() && self.channel.as_ref().is_some_and(|channel| liveness.has_vanished(channel))
    }

    pub fn close(&mut self) {
        self.channel = None;
        self.dialling = None;
    }

    pub fn send(&mut self, message: &ToStep) {
        match (&mut self.dialling, &mut self.channel) {
            (Some(dialling), _) => dialling.waiting.push(message.clone()),
            // A broken connection shows when it is next read, after the messages that it still holds.
            (None, Some(channel)) => drop(channel.queue(message).and_then(|()| channel.flush())),
            (None, None) => {}
        }
    }

    /// What to poll. A link that is not to be read still writes, so that a signal gets through.
    pub fn interest(&self, read: bool) -> Option<PollFd<'_>> {
        let channel = self.channel.as_ref()?;
        let events =
            if read || self.is_dialling() { channel.interest() } else { channel.interest() - PollFlags::POLLIN };
        (!events.is_empty()).then(|| PollFd::new(channel.as_fd(), events))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.dialling.as_ref().and_then(|dialling| earliest([dialling.retry_at, dialling.give_up_at]))
    }

    /// Dials, reads and writes as far as it can without blocking.
    pub fn advance(
        &mut self,
        timeout: Duration,
        liveness: &Liveness,
        received: &mut Vec<FromStep>,
    ) -> Result<(), Lost> {
        let Some(mut dialling) = self.dialling.take() else {
            return Ok(self.exchange(received)?);
        };
        let give_up_at = *dialling.give_up_at.get_or_insert_with(|| Instant::now() + timeout);
        let mut progress = Ok(());
        if has_passed(dialling.retry_at) {
            dialling.retry_at = None;
            progress = self.dial(&mut dialling.untried);
        }
        match progress.and_then(|()| self.exchange(received)) {
            Ok(()) => {
                if let Some(channel) = self.channel.as_mut().filter(|channel| channel.is_open()) {
                    liveness.watch(channel);
                    let queued = dialling.waiting.iter().try_for_each(|message| channel.queue(message));
                    return Ok(queued.and_then(|()| channel.flush())?);
                }
            }
            Err(error) => {
                let pause = if dialling.untried.is_empty() { dialling.backoff.pause() } else { Duration::ZERO };
                self.channel = None;
                dialling.retry_at = Some(Instant::now() + pause);
                dialling.cause = error;
            }
        }
        let mut outcome = Ok(());
        if Instant::now() >= give_up_at {
            let cause = std::mem::replace(&mut dialling.cause, transport::Error::TimedOut);
            outcome = Err(Lost::Unreached { address: self.node.address.clone(), port: self.node.port, cause });
        }
        self.dialling = Some(dialling);
        outcome
    }

    fn dial(&mut self, untried: &mut Vec<SocketAddr>) -> transport::Result<()> {
        if untried.is_empty() {
            // Only a name that does not resolve is passed over. The other address may be a gateway's, where a different
            // node of the step could answer.
            let resolve = |host: &str| (host, self.node.port).to_socket_addrs();
            *untried = match (resolve(&self.node.address), &self.node.fallback_address) {
                (Err(_), Some(fallback)) => resolve(fallback)?.collect(),
                (found, _) => found?.collect(),
            };
            untried.reverse();
        }
        let socket = start_connecting(untried.pop().ok_or_else(|| io::Error::other("the name has no address"))?)?;
        self.channel = Some(Channel::dial(socket, &Key::from_secret(&self.grant.secret), &preface(self.grant.step))?);
        Ok(())
    }

    fn exchange(&mut self, received: &mut Vec<FromStep>) -> transport::Result<()> {
        let Some(channel) = &mut self.channel else { return Ok(()) };
        let written = channel.flush();
        let read = channel.fill();
        while let Some(message) = channel.take()? {
            received.push(message);
        }
        if read? { Ok(()) } else { written }
    }
}

fn start_connecting(address: SocketAddr) -> io::Result<OwnedFd> {
    let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
    let socket = socket(family, SockType::Stream, SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK, None)?;
    match connect(socket.as_raw_fd(), &SockaddrStorage::from(address)) {
        Ok(()) | Err(Errno::EINPROGRESS) => Ok(socket),
        Err(errno) => Err(errno.into()),
    }
}
