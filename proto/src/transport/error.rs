//! How a connection fails.

use std::io;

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

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::TimedOut
    }
}

impl Error {
    /// Whether trying again could help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Closed | Self::TimedOut | Self::Io(_))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
