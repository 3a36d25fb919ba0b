//! The signals that a daemon obeys.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::log;

#[derive(Debug, PartialEq, Eq)]
pub enum Order {
    Stop,
    Reconfigure,
}

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
    rotate: Signal,
    /// Caught, so that a write past RLIMIT_FSIZE fails as it would on a full disk.
    _file_size: Signal,
}

impl Signals {
    /// Must be called within a tokio runtime.
    pub fn new() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
            rotate: signal(SignalKind::user_defined2())?,
            _file_size: signal(SignalKind::from_raw(libc::SIGXFSZ))?,
        })
    }

    /// SIGUSR2, which reopens the log, is handled here.
    pub async fn next(&mut self) -> Order {
        loop {
            tokio::select! {
                _ = self.terminate.recv() => return Order::Stop,
                _ = self.interrupt.recv() => return Order::Stop,
                _ = self.hangup.recv() => return Order::Reconfigure,
                _ = self.rotate.recv() => log::reopen(),
            }
        }
    }
}
