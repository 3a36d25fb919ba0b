//! Frames, the handshake and who is at the other end.
//!
//! A connection opens with a greeting from each side, which settles the version. Over TCP a Noise handshake
//! follows, and everything after it is encrypted. Over a Unix socket the kernel names the peer and nothing is.
//!
//! [`Channel`] serves blocking code and poll loops, [`Link`] serves tokio. They speak the same bytes.

mod backoff;
mod channel;
mod dialer;
mod forwarder;
mod frames;
mod greeting;
mod key;
mod link;
mod liveness;
pub mod local;
mod munge;
mod opening;
mod primitives;
mod room;
#[cfg(test)]
mod tests;

use std::io;

pub use backoff::Backoff;
pub use channel::Channel;
pub use dialer::{Auth, Dialer, Peer};
pub use forwarder::forward;
pub use greeting::Label;
pub use key::Key;
pub use link::{Link, Reader, Writer, await_room, watch_input};
pub use liveness::{Liveness, fail_when_silent};
pub use munge::Munge;
pub use opening::{ConfigFile, ConfigFiles, Opening};
pub use room::{Booking, Room, connections_per_user, count_values};

/// The largest frame that is accepted, unless the receiver sets another limit.
pub const MAX_FRAME: usize = 32 << 20;

/// The most values in one request. One byte on the wire can take dozens once it is decoded.
pub const MAX_VALUES: usize = 1_000_000;

/// The largest reply that a command accepts.
pub const MAX_REPLY: usize = 1 << 30;

/// Slurm's words for an outage, which clients such as JupyterHub tell from other errors.
pub const UNREACHABLE: &str = "Unable to contact slurm controller (connect failure)";
pub const TIMED_OUT: &str = "Socket timed out on send/recv operation";
pub const NOT_AUTHENTIC: &str = "Protocol authentication error";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection was closed")]
    Closed,
    #[error("no answer came in time")]
    TimedOut,
    #[error("{0}")]
    Authentication(String),
    #[error("the peer speaks protocol versions {oldest} to {newest}, none of which this program does")]
    Version { oldest: u16, newest: u16 },
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("the peer does not speak Trestle's protocol")]
    Foreign,
    #[error(transparent)]
    Malformed(#[from] crate::WireError),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Self::Closed,
            io::ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Io(error),
        }
    }
}

impl Error {
    /// Whether trying again could help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Closed | Self::TimedOut | Self::Io(_))
    }
}

pub type Result<T> = std::result::Result<T, Error>;
