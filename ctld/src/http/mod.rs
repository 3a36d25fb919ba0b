//! The controller's HTTP server: the web page, Prometheus metrics and slurmrestd's routes.
//!
//! It has threads of its own, at a lower priority than the controller's, and reads published snapshots. Handlers are
//! plain blocking functions from a request's context to an answer.

mod cache;
mod context;
mod discovery;
mod exchange;
mod listen;
mod metrics;
mod page;
mod response;
mod rest;
mod series;

pub use context::Sbatch;
pub(crate) use listen::Listener;
