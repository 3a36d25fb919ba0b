//! Everything that a controller starts from.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::{Exit, JobId, JobState, Time};

use crate::model::{
    Abandoned, Array, ArrayPart, ClosedDevice, Daemon, Dependency, Hold, Job, Node, NodeReason, Power, Reason,
    Reservation, Run, Service, Spec, Step,
};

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
    pub jobs: Vec<SavedJob>,
    /// Without their tallies.
    pub arrays: Vec<Array>,
    pub steps: Vec<Step>,
    pub nodes: Vec<SavedNode>,
    pub partitions: Vec<PartitionEdits>,
    pub reservations: Vec<Reservation>,
    pub ledger: Vec<(String, Vec<u8>)>,
}

/// The fields of a [`Job`] that cannot be worked out again.
#[derive(Clone, Debug)]
pub struct SavedJob {
    pub id: JobId,
    pub attempt: u32,
    pub failures: u32,
    pub spec: Arc<Spec>,
    pub array: Option<ArrayPart>,
    pub state: JobState,
    pub hold: Option<Hold>,
    pub dependency: Option<Dependency>,
    pub submitted: Time,
    pub begin: Option<Time>,
    pub eligible: Option<Time>,
    pub time_limit: Option<u32>,
    pub run: Option<Box<Run>>,
    pub abandoned: Option<Box<Abandoned>>,
    pub ended: Option<Time>,
    pub exit: Exit,
    pub cancelled_by: Option<u32>,
    pub reason: Option<Reason>,
}

/// Likewise for a [`Node`].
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

impl From<&Job> for SavedJob {
    fn from(job: &Job) -> Self {
        let &Job {
            id, attempt, state, hold, submitted, begin, eligible, time_limit, ended, exit, cancelled_by, ..
        } = job;
        Self {
            id,
            attempt,
            failures: job.failures,
            spec: job.spec.clone(),
            array: job.array.clone(),
            state,
            hold,
            dependency: job.dependency.clone(),
            submitted,
            begin,
            eligible,
            time_limit,
            run: job.run.clone(),
            abandoned: job.abandoned.clone(),
            ended,
            exit,
            cancelled_by,
            reason: job.reason.clone().filter(|_| !job.is_pending()),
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
