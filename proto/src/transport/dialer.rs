//! Both ends of a connection to the controller's port.

use std::io;
use std::net::{Ipv4Addr, TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use super::channel::Channel;
use super::error::{Error, NOT_AUTHENTIC, Result, UNREACHABLE};
use super::frames::MAX_FRAME;
use super::handshake::Key;
use super::link::Link;
use super::liveness;
use super::munge::Munge;
use crate::Bytes;

/// The first frame after authentication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Opening {
    /// A node daemon's messages follow.
    Node,
    /// One command's requests follow. An empty frame ends them and is answered by one, after which the connection can
    /// be opened again. The ids are believed only of a holder of slurm.key; munge gives its own.
    Command { uid: u32, gid: u32, host: String },
    /// Answered by [`ConfigFiles`], for a host that has none.
    Configuration,
}

message! {
    pub struct ConfigFiles {
        pub files: Vec<ConfigFile>,
        /// Why there are none.
        pub refusal: Option<String>,
    }

    pub struct ConfigFile {
        /// Relative to the folder of slurm.conf.
        pub name: String,
        pub content: Bytes,
        pub executable: bool,
        /// Only the daemon's user may read the copy.
        pub private: bool,
    }
}

wire!(Opening, ConfigFiles);

/// A host that is down answers nothing, and the next should be tried soon.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The largest frame from a peer that has not proved itself.
const MAX_UNPROVEN: usize = 4096;
const CONTROLLER: &[u8] = b"controller ";
const DIALLER: &[u8] = b"dialler ";

/// How the hosts of a cluster prove themselves to each other.
#[derive(Clone)]
pub enum Auth {
    Key(Key),
    /// `controller_uid` is SlurmUser's. Only that user and root are believed to be the controller.
    Munge {
        munge: Munge,
        controller_uid: u32,
    },
}

/// Who has dialled the controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// A daemon, since it holds slurm.key.
    KeyHolder,
    User {
        uid: u32,
        gid: u32,
        /// What the user's munged takes for its host's address.
        origin: Ipv4Addr,
    },
}

impl Auth {
    fn key(&self) -> Key {
        match self {
            Self::Key(key) => key.clone(),
            Self::Munge { .. } => Key::for_munge(),
        }
    }

    /// The controller's end: proves both sides and reads what the connection is for. The caller bounds the wait.
    pub async fn accept(&self, socket: OwnedFd) -> Result<(Link, Peer, Opening)> {
        let mut link = Link::open(Channel::accept(socket, &self.key())).await?;
        link.reader.set_limit(MAX_UNPROVEN);
        let peer = match self {
            Self::Key(_) => Peer::KeyHolder,
            Self::Munge { munge, .. } => {
                let signer = munge.clone();
                let own = [CONTROLLER, &link.binding].concat();
                link.writer.send_frame(&off_thread(move || signer.encode(&own)).await?).await?;
                let credential = link.reader.receive_frame().await?.to_vec();
                let munge = munge.clone();
                let expected = [DIALLER, &link.binding].concat();
                let (uid, gid, origin) = off_thread(move || munge.verify(&credential, &expected)).await?;
                Peer::User { uid, gid, origin }
            }
        };
        let opening = link.reader.receive().await?;
        link.reader.set_limit(MAX_FRAME);
        Ok((link, peer, opening))
    }

    /// The dialling end. Nothing is said before the controller has proved itself.
    fn prove(&self, socket: TcpStream, deadline: Instant) -> Result<Channel> {
        let mut channel = Channel::dial(socket, &self.key(), &[])?;
        channel.open(Some(deadline))?;
        if let Self::Munge { munge, controller_uid } = self {
            let expected = [CONTROLLER, &channel.binding].concat();
            channel.set_limit(MAX_UNPROVEN);
            let (uid, ..) = munge.verify(channel.receive_frame(Some(deadline))?, &expected)?;
            if uid != 0 && uid != *controller_uid {
                return Err(Error::Authentication(format!("the port is held by uid {uid}, who is not SlurmUser")));
            }
            channel.set_limit(MAX_FRAME);
            channel.queue_frame(&munge.encode(&[DIALLER, &channel.binding].concat())?)?;
        }
        Ok(channel)
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

/// Reaches the controller at whichever of its addresses answers. Clones share what they learn.
#[derive(Clone)]
pub struct Dialer {
    addresses: Arc<[(String, u16)]>,
    auth: Auth,
    timeout: Duration,
    /// The address that answered last, which is tried first.
    current: Arc<AtomicUsize>,
}

impl Dialer {
    /// `addresses` follow the SlurmctldHost lines, and `timeout` is MessageTimeout.
    pub fn new(addresses: Vec<(String, u16)>, auth: Auth, timeout: Duration) -> Self {
        Self { addresses: addresses.into(), auth, timeout, current: Arc::default() }
    }

    pub fn auth(&self) -> &Auth {
        &self.auth
    }

    /// The place among the addresses of the one that answered last.
    pub fn current(&self) -> usize {
        self.current.load(Ordering::Relaxed)
    }

    /// Has the next address tried first, because the one that answered last has gone silent.
    pub fn pass_over(&self) {
        self.current.store((self.current() + 1) % self.addresses.len().max(1), Ordering::Relaxed);
    }

    /// Tries each address, blocking. The channel is authenticated, and has yet to be sent an [`Opening`].
    pub fn connect(&self) -> Result<Channel> {
        // A controller that hangs still takes connections, and another may have replaced it. One that is only slow gets
        // more time in the next round.
        let give_up = Instant::now() + self.timeout;
        let mut timeout = if self.addresses.len() > 1 { CONNECT_TIMEOUT } else { self.timeout };
        loop {
            let mut was_slow = false;
            let left = give_up.saturating_duration_since(Instant::now());
            match self.try_each(timeout.min(left), &mut was_slow) {
                Err(_) if was_slow && Instant::now() < give_up => timeout *= 2,
                outcome => return outcome,
            }
        }
    }

    fn try_each(&self, timeout: Duration, was_slow: &mut bool) -> Result<Channel> {
        let first = self.current();
        let mut worst: Option<Error> = None;
        for index in (first..self.addresses.len()).chain(0..first) {
            match self.connect_to(&self.addresses[index], timeout) {
                Ok(channel) => {
                    self.current.store(index, Ordering::Relaxed);
                    return Ok(channel);
                }
                Err(error) => {
                    *was_slow |= matches!(error, Error::TimedOut);
                    // The first lasting cause is reported, or else the first cause.
                    if worst.as_ref().is_none_or(|worst| worst.is_transient() && !error.is_transient()) {
                        worst = Some(error);
                    }
                }
            }
        }
        Err(worst.unwrap_or_else(|| io::Error::other("no SlurmctldHost is configured").into()))
    }

    fn connect_to(&self, (host, port): &(String, u16), timeout: Duration) -> Result<Channel> {
        let place = |error: io::Error| Error::Io(io::Error::new(error.kind(), format!("{host}:{port}: {error}")));
        let mut failure = io::Error::other("the name has no address");
        for address in (host.as_str(), *port).to_socket_addrs().map_err(place)? {
            match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT.min(self.timeout)) {
                // Dialling a local port that nobody listens on can, once in a while, connect a socket to itself.
                Ok(socket) if socket.local_addr().is_ok_and(|own| own == address) => {
                    failure = io::ErrorKind::ConnectionRefused.into();
                }
                Ok(socket) => return self.auth.prove(socket, Instant::now() + timeout),
                Err(error) => failure = error,
            }
        }
        Err(place(failure))
    }

    /// [`connect`](Self::connect) under tokio.
    pub async fn link(&self) -> Result<Link> {
        let dialer = self.clone();
        let link = Link::open(off_thread(move || dialer.connect()).await?).await?;
        // Probes are not sent while data is in flight, so without this a vanished host would be missed for minutes.
        liveness::fail_when_unacknowledged(&link.writer, self.timeout * 2)?;
        Ok(link)
    }

    /// Dials as a node until the controller answers, logging each new cause of failure once. After losing a link, sleep
    /// for `backoff.pause()` before calling this again, and reset `backoff` once the controller has sent `Welcome`.
    pub async fn node_link(&self, backoff: &mut Backoff) -> Link {
        let mut logged = String::new();
        loop {
            let error = match self.link().await {
                Ok(mut link) => match link.writer.queue(&Opening::Node) {
                    Ok(()) => return link,
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if error.to_string() != logged {
                logged = error.to_string();
                tracing::error!("{}: {logged}", if error.is_transient() { UNREACHABLE } else { NOT_AUTHENTIC });
            }
            tokio::time::sleep(backoff.pause()).await;
        }
    }
}
