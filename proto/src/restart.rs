//! Why a job or a step was started again, and what that cost.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Time;

/// Its text is the word that sacct and the metrics show.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum RestartCause {
    NodeDown,
    NodeSilent,
    /// The node rebooted, failed a check, a prolog or an epilog, or could not run or end a step.
    NodeFault,
    DeviceFailed,
    Hang,
    /// srun lost its connection to a node in which no fault was found.
    ConnectionLost,
    /// `scontrol update` took one of the step's nodes.
    Resized,
    #[default]
    #[serde(other)]
    Other,
}

message! {
    pub struct Restart {
        pub cause: RestartCause,
        /// Empty if no node is to blame.
        pub node: String,
        /// For people, such as the node's reason or the device's fault.
        pub detail: String,
        /// When the work stopped.
        pub since: Time,
        /// From then until it was started again.
        pub lost_seconds: u64,
    }

    /// Asks for a step in place of one that has ended, or is ending.
    pub struct Resumption {
        /// That step's number.
        pub step: u32,
        /// What srun has seen, and the controller may not have.
        pub suspicion: Option<Restart>,
    }
}

impl Restart {
    pub fn new(cause: RestartCause, node: &str, detail: &str, since: Time) -> Self {
        Self { cause, node: node.into(), detail: detail.into(), since, lost_seconds: 0 }
    }

    /// What all of these have cost.
    pub fn total_lost(restarts: &[Self]) -> u64 {
        restarts.iter().map(|restart| restart.lost_seconds).sum()
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = &self.node;
        match self.cause {
            RestartCause::NodeDown => write!(f, "node {node} went down"),
            RestartCause::NodeSilent => write!(f, "node {node} fell silent"),
            RestartCause::NodeFault => write!(f, "node {node} failed"),
            RestartCause::DeviceFailed => write!(f, "a device of node {node} failed"),
            RestartCause::Hang => write!(f, "the step hung"),
            RestartCause::ConnectionLost => write!(f, "srun lost its connection to node {node}"),
            RestartCause::Resized => write!(f, "node {node} was taken from the job"),
            RestartCause::Other => write!(f, "a fault"),
        }?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, " ({})", self.detail) }
    }
}
