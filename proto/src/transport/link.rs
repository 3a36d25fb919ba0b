//! A connection under tokio. Receiving and flushing may be cancelled, as in `select!`, without losing anything.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::socket::{Shutdown, setsockopt, shutdown, sockopt};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::frames::{Incoming, Outgoing};
use super::{Booking, Channel, Result, Room};
use crate::Wire;

pub struct Link {
    pub reader: Reader,
    pub writer: Writer,
    pub(super) binding: Vec<u8>,
}

pub struct Reader {
    socket: Arc<AsyncFd<OwnedFd>>,
    incoming: Incoming,
    room: Option<Room>,
    /// For the frame that is arriving or, once `taken`, for the one that the caller is still using.
    booking: Option<Booking>,
    taken: bool,
}

pub struct Writer {
    socket: Arc<AsyncFd<OwnedFd>>,
    outgoing: Outgoing,
}

impl Link {
    /// Completes the channel's handshake. The caller bounds the wait.
    pub async fn open(mut channel: Channel) -> Result<Self> {
        // A local greeting waits for the first reply, so that the command reads once.
        let encrypted = channel.is_encrypted();
        if !channel.is_open() {
            channel.fill()?;
        }
        if !channel.is_open() {
            let mut opening = register(channel, Interest::READABLE)?;
            while !opening.get_ref().is_open() {
                // A handshake message always fits a new socket's buffer.
                if encrypted {
                    opening.get_mut().flush()?;
                }
                let mut ready = opening.readable_mut().await?;
                if !ready.get_inner_mut().fill()? {
                    ready.clear_ready();
                }
            }
            channel = opening.into_inner();
        }
        let binding = channel.binding().to_vec();
        if encrypted {
            channel.flush()?;
        }
        let (socket, incoming, outgoing) = channel.into_parts();
        let interest = if encrypted { Interest::READABLE | Interest::WRITABLE } else { Interest::READABLE };
        let socket = Arc::new(register(socket, interest)?);
        Ok(Self {
            reader: Reader { socket: Arc::clone(&socket), incoming, room: None, booking: None, taken: false },
            writer: Writer { socket, outgoing },
            binding,
        })
    }
}

fn register<T: AsRawFd>(owner: T, interest: Interest) -> io::Result<AsyncFd<T>> {
    // SAFETY: it is given only a channel or an `OwnedFd`, which keep one descriptor open for as long as they live.
    unsafe { AsyncFd::register_with_interest(owner, interest) }.map_err(|error| error.into_parts().1)
}

/// Watches a Unix socket for input alone. Watched for room too, it would wake the thread whenever its peer reads.
pub fn watch_input(socket: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    register(socket, Interest::READABLE)
}

/// Waits until a socket that is watched for input alone has room.
pub async fn await_room(socket: BorrowedFd<'_>) -> io::Result<()> {
    register(socket.try_clone_to_owned()?, Interest::WRITABLE)?.writable().await.map(drop)
}

impl Reader {
    /// Sets the largest frame that is accepted.
    pub fn set_limit(&mut self, bytes: usize) {
        self.incoming.limit = bytes;
    }

    /// From now on a large frame is read only when it fits `room`, beside those of the others who share that.
    pub fn share(&mut self, room: Room) {
        self.room = Some(room);
    }

    pub async fn receive<T: Wire>(&mut self) -> Result<T> {
        Ok(T::decode(self.receive_frame().await?)?)
    }

    pub async fn receive_frame(&mut self) -> Result<&[u8]> {
        // A peer that never pauses must not keep the thread.
        tokio::task::coop::consume_budget().await;
        if std::mem::take(&mut self.taken) {
            self.booking = None;
        }
        loop {
            if let Some(size) = self.incoming.complete()? {
                self.taken = true;
                return Ok(self.incoming.take(size));
            }
            if let (None, Some(room), Some(size)) = (&self.booking, &self.room, self.incoming.announced()) {
                self.booking = Some(room.book(size).await);
            }
            let mut ready = self.socket.readable().await?;
            if !self.incoming.read_from(self.socket.as_fd())? {
                ready.clear_ready();
                self.incoming.release_buffers();
            }
        }
    }

    /// Whether a whole frame has been read already.
    pub fn has_frame(&mut self) -> bool {
        matches!(self.incoming.complete(), Ok(Some(_)))
    }

    /// Whether the peer has neither sent anything nor closed.
    pub(super) fn is_quiet(&mut self) -> bool {
        matches!(self.incoming.read_from(self.socket.as_fd()), Ok(false))
    }
}

impl Writer {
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

    /// Writes what the socket takes now.
    pub fn try_flush(&mut self) -> Result<()> {
        self.outgoing.write_to(self.socket.as_fd())?;
        self.outgoing.release_buffers();
        Ok(())
    }

    /// Writes all that is queued.
    pub async fn flush(&mut self) -> Result<()> {
        self.try_flush()?;
        while self.outgoing.can_write() {
            if !self.outgoing.encrypted {
                await_room(self.socket.as_fd()).await?;
                self.outgoing.write_to(self.socket.as_fd())?;
                continue;
            }
            let mut ready = self.socket.writable().await?;
            self.outgoing.write_to(self.socket.as_fd())?;
            if self.outgoing.can_write() {
                ready.clear_ready();
            }
        }
        self.outgoing.release_buffers();
        Ok(())
    }

    /// Fails the connection once the peer's host has left data unacknowledged for this long.
    pub(super) fn give_up_after(&self, patience: Duration) -> Result<()> {
        let millis = u32::try_from(patience.as_millis()).unwrap_or(u32::MAX);
        Ok(setsockopt(self.socket.get_ref(), sockopt::TcpUserTimeout, &millis).map_err(io::Error::from)?)
    }

    /// Probes an idle connection sooner, so that [`Self::give_up_after`] holds for it too.
    pub(super) fn probe_soon(&self) -> Result<()> {
        Ok(super::liveness::probe_soon(self.socket.get_ref())?)
    }

    /// Tells the peer that nothing more will come.
    pub fn finish(&mut self) {
        // It fails only on a connection that is closed already.
        let _ = shutdown(self.socket.as_raw_fd(), Shutdown::Write);
    }

    pub async fn send<T: Wire>(&mut self, message: &T) -> Result<()> {
        self.queue(message)?;
        self.flush().await
    }

    pub async fn send_frame(&mut self, frame: &[u8]) -> Result<()> {
        self.queue_frame(frame)?;
        self.flush().await
    }
}
