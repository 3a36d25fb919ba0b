//! Frames, the handshake and who is at the other end.
//!
//! A connection opens with a greeting from each side, which settles the version. Over TCP a Noise handshake
//! follows, and everything after it is encrypted. Over a Unix socket the kernel names the peer and nothing is.
//!
//! [`Channel`] serves blocking code and poll loops, [`Link`] serves tokio. They speak the same bytes.

mod backoff;
mod budget;
mod channel;
mod dialer;
mod error;
mod forwarder;
mod frames;
mod handshake;
mod link;
mod liveness;
pub mod local;
pub mod logs;
mod munge;
#[cfg(test)]
mod tests;
pub mod tunnel;

pub use backoff::Backoff;
pub use budget::{MemoryBudget, connections_per_user, count_values};
pub use channel::Channel;
pub use dialer::{Auth, ConfigFile, ConfigFiles, Dialer, Opening, Peer};
pub use error::{Error, NOT_AUTHENTIC, Result, TIMED_OUT, UNREACHABLE};
pub use forwarder::forward;
pub use frames::{MAX_FRAME, MAX_REPLY, MAX_VALUES};
pub use handshake::{Key, Label};
pub use link::{Link, Reader, Writer, register};
pub use liveness::{Liveness, fail_when_silent};
pub use munge::Munge;
