//! Commands for setting a site up.

mod adopt;
mod check;
mod link;
mod manuals;
mod state;
mod up;

pub(crate) use adopt::AdoptLogin;
pub(crate) use check::Check;
pub(crate) use link::Link;
pub(crate) use manuals::Manuals;
pub(crate) use state::{Backup, MoveState, Restore};
pub(crate) use up::{Up, UpKeeper};
