//! The node daemon and the step supervisor.
//!
//! The daemon holds the link to the controller and can be stopped at any moment. Each step belongs to a supervisor
//! process, which the daemon finds again through the spool folder.

mod cgroupfs;
mod confine;
mod container;
mod container_site;
mod daemon;
pub mod devices;
#[cfg(test)]
mod formats;
mod journal;
mod lease;
pub mod login;
mod mpi;
mod packet;
mod plan;
mod private_folders;
mod processes;
mod supervisor;
mod user;

pub use confine::Constraint;
pub use container::notes as container_notes;
pub use daemon::{Daemon, find_node, read_logs, run};
pub use supervisor::supervise;
