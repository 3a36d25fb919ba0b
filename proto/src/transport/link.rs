//! A connection under tokio. Receiving and flushing may be cancelled, as in `select!`, without losing anything.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use nix::sys::socket::{Shutdown, shutdown};
use tokio::io::unix::AsyncFd;
use tokio::sync::OwnedSemaphorePermit;

use super::budget::MemoryBudget;
use super::channel::Channel;
use super::error::Result;
use super::frames::{Incoming, Outgoing};
use crate::Wire;

pub struct Link {
    pub reader: Reader,
    pub writer: Writer,
    pub(super) binding: Vec<u8>,
}

pub struct Reader {
    socket: Arc<AsyncFd<OwnedFd>>,
    incoming: Incoming,
    budget: Option<MemoryBudget>,
    /// For the frame that is arriving or, once `taken`, for the one that the caller is still using.
    permit: Option<OwnedSemaphorePermit>,
    taken: bool,
}

pub struct Writer {
    socket: Arc<AsyncFd<OwnedFd>>,
    outgoing: Outgoing,
}

impl Link {
    /// Completes the channel's handshake. The caller bounds the wait.
    pub async fn open(channel: Channel) -> Result<Self> {
        let mut opening = register_owner(channel)?;
        loop {
            // A handshake message always fits a new socket's buffer. A local greeting waits for the first reply, since
            // a command may send its request and leave.
            if opening.get_ref().outgoing.encrypted {
                opening.get_mut().flush()?;
            }
            if opening.get_ref().is_open() {
                break;
            }
            let mut ready = opening.readable_mut().await?;
            if !ready.get_inner_mut().fill()? {
                ready.clear_ready();
            }
        }
        let Channel { socket, incoming, outgoing, binding, .. } = opening.into_inner();
        let socket = Arc::new(register(socket)?);
        Ok(Self {
            reader: Reader { socket: Arc::clone(&socket), incoming, budget: None, permit: None, taken: false },
            writer: Writer { socket, outgoing },
            binding,
        })
    }
}

/// Has the current runtime watch a socket.
pub fn register(socket: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    register_owner(socket)
}

fn register_owner<T: AsRawFd>(owner: T) -> io::Result<AsyncFd<T>> {
    // SAFETY: it is given only a channel or an `OwnedFd`, which keep one descriptor open for as long as they live.
    unsafe { AsyncFd::register(owner) }.map_err(|error| error.into_parts().1)
}

impl Reader {
    /// Sets the largest frame that is accepted.
    pub fn set_limit(&mut self, bytes: usize) {
        self.incoming.limit = bytes;
    }

    /// From now on a large frame is read only when it fits `budget`, beside the frames of others who share it.
    pub fn share(&mut self, budget: MemoryBudget) {
        self.budget = Some(budget);
    }

    pub async fn receive<T: Wire>(&mut self) -> Result<T> {
        Ok(T::decode(self.receive_frame().await?)?)
    }

    pub async fn receive_frame(&mut self) -> Result<&[u8]> {
        // A peer that never pauses must not keep the thread.
        tokio::task::coop::consume_budget().await;
        if std::mem::take(&mut self.taken) {
            self.permit = None;
        }
        loop {
            if let Some(size) = self.incoming.complete()? {
                self.taken = true;
                return Ok(self.incoming.take(size));
            }
            if self.permit.is_none()
                && let Some(budget) = &self.budget
                && let Some(size) = self.incoming.announced()
            {
                self.permit = budget.acquire(size).await;
            }
            let mut ready = self.socket.readable().await?;
            if !self.incoming.read_from(self.socket.as_fd())? {
                ready.clear_ready();
                self.incoming.release_buffers();
            }
        }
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
            let mut ready = self.socket.writable().await?;
            self.outgoing.write_to(self.socket.as_fd())?;
            if self.outgoing.can_write() {
                ready.clear_ready();
            }
        }
        self.outgoing.release_buffers();
        Ok(())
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

impl AsFd for Writer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
