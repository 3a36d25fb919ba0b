//! The host's cgroup file systems: where they are mounted, their files, and the systemd scope for jobs.

mod error;
mod files;
pub mod mounts;
pub mod scope;

pub use error::Error;
pub use files::{join, make, read, wait_until, write};
