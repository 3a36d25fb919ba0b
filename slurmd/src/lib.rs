//! The node daemon and the step supervisor.

mod confine;
pub mod devices;
