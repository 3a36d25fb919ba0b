//! A connection for blocking code and poll loops.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{setsockopt, sockopt};
use snow::HandshakeState;

use super::error::{Error, Result};
use super::frames::{Cipher, Incoming, Outgoing};
use super::handshake::{Greeting, Key, Label, Mode};
use crate::Wire;

/// More than either handshake message needs.
const HANDSHAKE_BYTES: usize = 256;

#[derive(PartialEq)]
enum Stage {
    /// Waiting for the peer's greeting.
    Greeting,
    Handshake,
    Open,
    Failed,
}

/// Frames over a socket, which may be blocking or not.
///
/// Making one does no I/O. Frames may be queued at once, and leave when the handshake is through.
///
/// Blocking code uses [`send`](Self::send) and [`receive`](Self::receive). A poll loop waits for
/// [`interest`](Self::interest), then calls [`fill`](Self::fill), [`take`](Self::take) until it gives nothing, and
/// [`flush`](Self::flush); it bounds its output by watching [`queued`](Self::queued).
pub struct Channel {
    pub(super) socket: OwnedFd,
    pub(super) incoming: Incoming,
    pub(super) outgoing: Outgoing,
    stage: Stage,
    /// The listening side's, whose handshake cannot begin before the dialling side's greeting is known.
    key: Option<Key>,
    handshake: Option<Box<HandshakeState>>,
    own: Greeting,
    peer: Option<Greeting>,
    /// Unique to this connection and the same at both ends.
    pub(super) binding: Vec<u8>,
}

impl Channel {
    /// Frames alone, for a socket pair or another connection whose ends already know each other.
    pub fn plain(socket: impl Into<OwnedFd>) -> Self {
        Self {
            socket: socket.into(),
            incoming: Incoming::default(),
            outgoing: Outgoing::default(),
            stage: Stage::Open,
            key: None,
            handshake: None,
            own: Greeting::new(Mode::Plain, Label::default()),
            peer: None,
            binding: Vec::new(),
        }
    }

    /// Either end of a Unix socket: greetings, then frames in the clear.
    pub fn local(socket: impl Into<OwnedFd>, label: Label) -> Self {
        Self::greeting(socket.into(), Greeting::new(Mode::Plain, label))
    }

    /// The dialling end of an encrypted connection. The socket may still be connecting. `preface` goes first, in the
    /// clear, for a listener that reads it to route the socket.
    pub fn dial(socket: impl Into<OwnedFd>, key: &Key, preface: &[u8]) -> Result<Self> {
        let mut channel = Self::encrypted(socket.into(), key.mode);
        let mut handshake = key.handshake(&channel.own, true).map_err(internal)?;
        channel.outgoing.raw.tail().splice(..0, preface.iter().copied());
        channel.write_handshake(&mut handshake, &[])?;
        Ok(Self { handshake: Some(Box::new(handshake)), ..channel })
    }

    /// The listening end of an encrypted connection, after any preface. Only a frame proves the peer, since a recorded
    /// handshake can be played again.
    pub fn accept(socket: impl Into<OwnedFd>, key: &Key) -> Self {
        Self { key: Some(key.clone()), ..Self::encrypted(socket.into(), key.mode) }
    }

    fn encrypted(socket: OwnedFd, mode: Mode) -> Self {
        // These fail on a Unix socket, which needs none of them. Probes find a peer that vanished without a word.
        let _ = setsockopt(&socket, sockopt::TcpNoDelay, &true);
        let _ = setsockopt(&socket, sockopt::KeepAlive, &true);
        let _ = setsockopt(&socket, sockopt::TcpKeepIdle, &60);
        let _ = setsockopt(&socket, sockopt::TcpKeepInterval, &10);
        let mut channel = Self::greeting(socket, Greeting::new(mode, Label::default()));
        channel.outgoing.encrypted = true;
        channel
    }

    fn greeting(socket: OwnedFd, own: Greeting) -> Self {
        let mut channel = Self { stage: Stage::Greeting, own, ..Self::plain(socket) };
        channel.outgoing.raw.tail().extend_from_slice(&own.0);
        channel
    }

    /// Sets the largest frame that is accepted.
    pub fn set_limit(&mut self, bytes: usize) {
        self.incoming.limit = bytes;
    }

    pub fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    pub fn peer_label(&self) -> Option<Label> {
        self.peer.as_ref().and_then(Greeting::label)
    }

    pub fn queue<T: Wire>(&mut self, message: &T) -> Result<()> {
        self.outgoing.push(message)
    }

    pub fn queue_frame(&mut self, frame: &[u8]) -> Result<()> {
        self.outgoing.push_frame(frame)
    }

    /// How many bytes have yet to be written.
    pub fn queued(&self) -> usize {
        self.outgoing.queued()
    }

    pub fn interest(&self) -> PollFlags {
        if self.outgoing.can_write() { PollFlags::POLLIN | PollFlags::POLLOUT } else { PollFlags::POLLIN }
    }

    /// Writes what the socket takes without blocking.
    pub fn flush(&mut self) -> Result<()> {
        self.outgoing.write_to(self.socket.as_fd())
    }

    /// Reads once without blocking; false if nothing was there. The end of the stream is [`Error::Closed`].
    pub fn fill(&mut self) -> Result<bool> {
        let read = self.incoming.read_from(self.socket.as_fd())?;
        if read
            && !self.is_open()
            && let Err(error) = self.advance()
        {
            self.stage = Stage::Failed;
            // The greeting, and the refusal if one was queued, tell the peer what went wrong.
            let _ = self.flush();
            return Err(error);
        }
        Ok(read)
    }

    /// The next message that has been read whole.
    pub fn take<T: Wire>(&mut self) -> Result<Option<T>> {
        Ok(self.take_frame()?.map(T::decode).transpose()?)
    }

    pub fn take_frame(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.complete()?.map(|size| self.incoming.take(size)))
    }

    /// Queues a message and blocks until all is written.
    pub fn send<T: Wire>(&mut self, message: &T, deadline: Option<Instant>) -> Result<()> {
        self.queue(message)?;
        self.drain(deadline)
    }

    /// Blocks until all that is queued is written.
    pub fn drain(&mut self, deadline: Option<Instant>) -> Result<()> {
        // A local peer may keep its greeting until it has something to say.
        if self.outgoing.encrypted {
            self.open(deadline)?;
        }
        loop {
            self.flush()?;
            if self.queued() == 0 {
                return Ok(());
            }
            self.wait(PollFlags::POLLOUT, deadline)?;
        }
    }

    /// Blocks until the handshake is through.
    pub fn open(&mut self, deadline: Option<Instant>) -> Result<()> {
        while !self.is_open() {
            self.exchange(deadline)?;
        }
        Ok(())
    }

    /// Blocks until a message comes, writing what is queued meanwhile.
    pub fn receive<T: Wire>(&mut self, deadline: Option<Instant>) -> Result<T> {
        Ok(T::decode(self.receive_frame(deadline)?)?)
    }

    pub fn receive_frame(&mut self, deadline: Option<Instant>) -> Result<&[u8]> {
        loop {
            if let Some(size) = self.complete()? {
                return Ok(self.incoming.take(size));
            }
            self.exchange(deadline)?;
        }
    }

    fn complete(&mut self) -> Result<Option<usize>> {
        if self.is_open() { self.incoming.complete() } else { Ok(None) }
    }

    fn exchange(&mut self, deadline: Option<Instant>) -> Result<()> {
        if let Err(error) = self.flush() {
            // A peer that turns a request down may close before it has read it all; its reason comes first.
            return if matches!(error, Error::Closed) && self.fill()? { Ok(()) } else { Err(error) };
        }
        self.wait(self.interest(), deadline)?;
        self.fill().map(drop)
    }

    fn wait(&self, events: PollFlags, deadline: Option<Instant>) -> Result<()> {
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
            PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut [PollFd::new(self.socket.as_fd(), events)], timeout) {
            Ok(0) => Err(Error::TimedOut),
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(errno) => Err(io::Error::from(errno).into()),
        }
    }

    /// Takes the opening as far as the bytes at hand allow.
    fn advance(&mut self) -> Result<()> {
        if self.stage == Stage::Greeting {
            let Some(peer) = self.incoming.raw.unread().first_chunk().copied().map(Greeting) else { return Ok(()) };
            self.incoming.raw.take(Greeting::LEN);
            peer.agree(&self.own)?;
            self.peer = Some(peer);
            if let Some(key) = self.key.take() {
                self.handshake = Some(Box::new(key.handshake(&peer, false).map_err(internal)?));
            }
            self.stage = if self.outgoing.encrypted { Stage::Handshake } else { Stage::Open };
        }
        if self.stage == Stage::Handshake
            && let Some(record) = self.incoming.raw.take_record()
        {
            let mut handshake = self.handshake.take().ok_or(Error::Closed)?;
            let mut payload = [0; HANDSHAKE_BYTES];
            let size = handshake.read_message(record, &mut payload).ok();
            self.finish_handshake(*handshake, size.map(|size| &payload[..size]))?;
            self.stage = Stage::Open;
        }
        if self.stage == Stage::Failed { Err(Error::Closed) } else { Ok(()) }
    }

    /// The answer repeats the listener's greeting under the key, so that neither side's versions can be forged.
    fn finish_handshake(&mut self, mut handshake: HandshakeState, payload: Option<&[u8]>) -> Result<()> {
        let wrong_key = || Error::Authentication("the two sides hold different keys".into());
        if handshake.is_initiator() {
            if self.peer.is_none_or(|peer| payload != Some(&peer.0)) {
                return Err(wrong_key());
            }
        } else if payload.is_some() {
            self.write_handshake(&mut handshake, &self.own.0.clone())?;
        } else {
            // An empty record, which the peer reads as a wrong key and not as an outage.
            self.outgoing.raw.tail().extend_from_slice(&[0, 0]);
            return Err(wrong_key());
        }
        self.binding = handshake.get_handshake_hash().to_vec();
        let keys = Arc::new(handshake.into_stateless_transport_mode().map_err(internal)?);
        self.incoming.cipher = Some(Cipher { keys: Arc::clone(&keys), nonce: 0 });
        self.outgoing.cipher = Some(Cipher { keys, nonce: 0 });
        Ok(())
    }

    fn write_handshake(&mut self, handshake: &mut HandshakeState, payload: &[u8]) -> Result<()> {
        let mut record = [0; HANDSHAKE_BYTES];
        let size = handshake.write_message(payload, &mut record).map_err(internal)?;
        let bytes = self.outgoing.raw.tail();
        bytes.extend_from_slice(&(size as u16).to_be_bytes());
        bytes.extend_from_slice(&record[..size]);
        Ok(())
    }
}

fn internal(error: snow::Error) -> Error {
    Error::Io(io::Error::other(format!("cannot run the handshake: {error}")))
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}
