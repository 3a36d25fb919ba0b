//! Runs past jobs through the core on a virtual clock, with modelled nodes. It opens no file and no socket.

mod driver;
mod nodes;
mod past;
mod request;
mod roster;

pub use driver::{ReplayError, Setup, run};
pub use past::{Additions, Attempt, Fate, PastJob, Schedule};
