//! The node daemon and the step supervisor.
