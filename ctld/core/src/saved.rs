//! Everything that a controller starts from.

use std::collections::BTreeMap;

use conf::{NodeConfig, NodeState};
use proto::{JobId, Time};

use crate::model::{Array, ClosedDevice, Daemon, Job, Node, NodeReason, Power, Reservation, Service, Step};

/// Outcomes only: the core works out requests, priorities and indexes again.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    /// How many times a controller has opened this state.
    pub epoch: u64,
    /// Zero before the first job.
    pub next_job_id: JobId,
    /// Steps' secrets are derived from it.
    pub secret: Vec<u8>,
    /// By rising id.
    pub jobs: Vec<Job>,
    /// Without their tasks.
    pub arrays: Vec<Array>,
    pub steps: Vec<Step>,
    pub nodes: Vec<SavedNode>,
    pub partitions: Vec<PartitionEdits>,
    pub reservations: Vec<Reservation>,
    pub ledger: Vec<(String, Vec<u8>)>,
}

/// The fields of a [`Node`] that cannot be worked out again.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedNode {
    pub name: String,
    pub edits: Vec<(String, String)>,
    pub dynamic: Option<String>,
    pub service: Service,
    pub drain: bool,
    pub failing: bool,
    pub power: Power,
    pub power_since: Time,
    pub power_down_wanted: bool,
    pub reason: Option<NodeReason>,
    pub resume_after: Option<Time>,
    pub comment: Option<String>,
    pub extra: Option<String>,
    pub daemon: Option<Daemon>,
    pub closed_devices: BTreeMap<u32, ClosedDevice>,
}

/// What scontrol has done to a partition since the configuration was last read on request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionEdits {
    pub name: String,
    /// `Key=Value` words, in order.
    pub edits: Vec<(String, String)>,
    pub created: bool,
    pub deleted: bool,
}

impl SavedNode {
    /// For a node of which nothing is stored.
    pub(crate) fn unheard_of(config: &NodeConfig, now: Time) -> Self {
        Self {
            name: config.name.clone(),
            edits: Vec::new(),
            dynamic: None,
            service: if config.state == NodeState::Future { Service::Future } else { Service::Unknown },
            drain: false,
            failing: false,
            power: if config.state == NodeState::Cloud { Power::Off } else { Power::On },
            power_since: now,
            power_down_wanted: false,
            reason: None,
            resume_after: None,
            comment: None,
            extra: None,
            daemon: None,
            closed_devices: BTreeMap::new(),
        }
    }
}

impl From<&Node> for SavedNode {
    fn from(node: &Node) -> Self {
        let &Node { service, drain, failing, power, power_since, power_down_wanted, resume_after, .. } = node;
        Self {
            name: node.name.to_string(),
            edits: node.edits.clone(),
            dynamic: node.dynamic.clone(),
            service,
            drain,
            failing,
            power,
            power_since,
            power_down_wanted,
            reason: node.reason.clone(),
            resume_after,
            comment: node.comment.clone(),
            extra: node.extra.clone(),
            daemon: node.daemon.as_deref().cloned(),
            closed_devices: node.closed_devices.clone(),
        }
    }
}
