//! A TCP connection that is carried over a [`Channel`], for `trestle forward` and `--x11`.
//!
//! Each frame holds some of its bytes, and an empty frame says that no more will come from that side.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::channel::Channel;
use super::error::Result;
use crate::StepNode;

/// With its header, a frame of this size fits one record of the cipher.
const CHUNK: usize = 63 << 10;

/// Connects to a node's slurmd. It blocks.
pub fn connect_to_node(node: &StepNode, timeout: Duration) -> io::Result<TcpStream> {
    let resolve = |host: &str| (host, node.port).to_socket_addrs();
    let addresses = match (resolve(&node.address), &node.fallback_address) {
        (Err(_), Some(fallback)) => resolve(fallback)?,
        (found, _) => found?,
    };
    let mut outcome = Err(io::Error::other("the name has no address"));
    for address in addresses {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    outcome
}

/// Carries bytes both ways until each way has ended. A side that is not read holds the other back.
pub fn carry(channel: Channel, socket: impl Into<OwnedFd>) -> Result<()> {
    let socket = TcpStream::from(socket.into());
    socket.set_nonblocking(true)?;
    // An X server's socket may be a Unix one, which differs only in lacking this option.
    let _ = socket.set_nodelay(true);
    let mut tunnel = Tunnel { channel, socket, unwritten: Vec::new(), is_sending: true, is_receiving: true };
    let mut buffer = vec![0; CHUNK];
    loop {
        tunnel.receive()?;
        tunnel.send(&mut buffer)?;
        if !tunnel.is_sending && !tunnel.is_receiving && tunnel.channel.queued() == 0 {
            return Ok(());
        }
        tunnel.wait()?;
    }
}

struct Tunnel {
    channel: Channel,
    socket: TcpStream,
    /// What the socket has yet to take of the last frame.
    unwritten: Vec<u8>,
    /// From the socket to the channel.
    is_sending: bool,
    is_receiving: bool,
}

impl Tunnel {
    /// Writes the frames that have come to the socket, and reads the channel once if there are no more.
    fn receive(&mut self) -> Result<()> {
        let mut has_read = false;
        while self.is_receiving {
            if !self.unwritten.is_empty() {
                match self.socket.write(&self.unwritten) {
                    Ok(count) => drop(self.unwritten.drain(..count)),
                    Err(error) if is_passing(&error) => break,
                    // The program has closed its socket, but what it wrote before is still to be passed on.
                    Err(_) => self.is_receiving = false,
                }
                continue;
            }
            match self.channel.take_frame()? {
                Some([]) => {
                    self.is_receiving = false;
                    // It fails only on a connection that is closed already.
                    let _ = self.socket.shutdown(Shutdown::Write);
                }
                Some(frame) => self.unwritten.extend_from_slice(frame),
                None if has_read => break,
                None => {
                    has_read = true;
                    self.channel.fill()?;
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, buffer: &mut [u8]) -> Result<()> {
        if self.wants_bytes() {
            match self.socket.read(buffer) {
                Ok(count) => {
                    self.is_sending = count > 0;
                    self.channel.queue_frame(&buffer[..count])?;
                }
                Err(error) if is_passing(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.channel.flush()
    }

    fn wants_bytes(&self) -> bool {
        self.is_sending && self.channel.queued() < CHUNK
    }

    fn wait(&self) -> io::Result<()> {
        let mut of_channel = PollFlags::empty();
        of_channel.set(PollFlags::POLLIN, self.is_receiving && self.unwritten.is_empty());
        of_channel.set(PollFlags::POLLOUT, self.channel.queued() > 0);
        let mut of_socket = PollFlags::empty();
        of_socket.set(PollFlags::POLLIN, self.wants_bytes());
        of_socket.set(PollFlags::POLLOUT, self.is_receiving && !self.unwritten.is_empty());
        // A socket that has hung up is always ready, even for no event.
        let wanted = [(self.channel.as_fd(), of_channel), (self.socket.as_fd(), of_socket)];
        let wanted = wanted.into_iter().filter(|(_, events)| !events.is_empty());
        let mut polled: Vec<PollFd> = wanted.map(|(file, events)| PollFd::new(file, events)).collect();
        match poll(&mut polled, PollTimeout::NONE) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
