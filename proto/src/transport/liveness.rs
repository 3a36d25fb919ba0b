//! Noticing a peer whose host, or the network to it, has vanished without a word.
//!
//! It is the peer's kernel that answers, so a process that is stopped, frozen or slow to read has not vanished.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use nix::sys::socket::{setsockopt, sockopt};

/// How many times within its timeout a [`Liveness`] looks, and the kernel probes an idle connection.
const CHECKS: u32 = 8;
/// The longest pause between probes that the kernel takes.
const MOST_SECONDS: u64 = 32_767;
const PROBE_AFTER_SECONDS: u32 = 10;
const PROBE_EVERY_SECONDS: u32 = 2;

/// Fails a connection, idle or not, once the peer's host has been silent for this long. A peer that reads nothing for
/// as long fails it too, so it suits only a connection to the controller.
pub fn fail_when_silent(socket: &impl AsFd, timeout: Duration) -> io::Result<()> {
    probe_soon(socket)?;
    fail_when_unacknowledged(socket, timeout)
}

/// Fails a connection once the peer's host has left data, or a probe, unacknowledged for this long.
pub(super) fn fail_when_unacknowledged(socket: &impl AsFd, timeout: Duration) -> io::Result<()> {
    let millis = u32::try_from(timeout.as_millis()).unwrap_or(u32::MAX);
    Ok(setsockopt(socket, sockopt::TcpUserTimeout, &millis)?)
}

pub(super) fn probe_soon(socket: &impl AsFd) -> io::Result<()> {
    setsockopt(socket, sockopt::TcpKeepIdle, &PROBE_AFTER_SECONDS)?;
    Ok(setsockopt(socket, sockopt::TcpKeepInterval, &PROBE_EVERY_SECONDS)?)
}

/// Watches connections whose peers may leave them unread for any time, as `srun | less` does.
pub struct Liveness {
    timeout: Duration,
    period: Duration,
    next_check: Instant,
}

impl Liveness {
    pub fn new(timeout: Duration) -> Self {
        let period = Duration::from_secs((timeout / CHECKS).as_secs().clamp(1, MOST_SECONDS));
        Self { timeout, period, next_check: Instant::now() + period }
    }

    /// Has the kernel probe the connection while it is idle, and go on for longer than the timeout.
    pub fn watch(&self, socket: &impl AsFd) {
        let seconds = self.period.as_secs() as u32;
        // These fail only on a socket that is not TCP, whose peer cannot vanish.
        let _ = setsockopt(socket, sockopt::TcpKeepIdle, &seconds);
        let _ = setsockopt(socket, sockopt::TcpKeepInterval, &seconds);
        let _ = setsockopt(socket, sockopt::TcpKeepCount, &(CHECKS * 4));
    }

    pub fn next_check(&self) -> Instant {
        self.next_check
    }

    /// True once in each period.
    pub fn take_check(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now >= self.next_check;
        if is_due {
            self.next_check = now + self.period;
        }
        is_due
    }

    pub fn has_vanished(&self, socket: &impl AsFd) -> bool {
        let Some(info) = tcp_info(socket) else { return false };
        let silence = Duration::from_millis(info.tcpi_last_ack_recv.min(info.tcpi_last_data_recv).into());
        // A full window is probed minutes apart, so silence alone proves nothing. The latest try may be on its way.
        let unanswered = info.tcpi_probes.max(info.tcpi_retransmits);
        silence >= self.timeout && unanswered >= 2
    }
}

/// nix has no `TCP_INFO`.
fn tcp_info(socket: &impl AsFd) -> Option<libc::tcp_info> {
    let socket = socket.as_fd().as_raw_fd();
    let mut size = size_of::<libc::tcp_info>() as libc::socklen_t;
    // SAFETY: the struct holds only integers, for which zeros are valid, and the kernel writes at most `size` bytes.
    unsafe {
        let mut info: libc::tcp_info = std::mem::zeroed();
        let status = libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, (&raw mut info).cast(), &raw mut size);
        if status == 0 { Some(info) } else { None }
    }
}
