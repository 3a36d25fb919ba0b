//! A step's container on one node. All of it is done as the job's user, in the step's cgroup.
//!
//! One process, the [`keeper`], builds the container and holds its namespaces while the step runs. Each [`task`] joins
//! those just before its program starts. Once no process is left, [`finish`] saves the root and removes what is the
//! step's. The supervisor only hears from them, through a [`Link`].

mod accounts;
mod cdi;
mod check;
mod commands;
mod devices;
mod error;
mod filter;
pub mod finish;
mod fstab;
mod hooks;
pub mod job_scope;
pub mod keeper;
mod layout;
mod link;
mod mounts;
mod namespaces;
mod nvidia;
mod programs;
mod request;
mod root;
mod startup;
mod store;
pub mod task;
mod variables;

pub use check::notes;
pub use link::{Link, Ready};
pub use request::Request;
