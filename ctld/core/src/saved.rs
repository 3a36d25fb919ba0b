//! Everything that a controller starts from.

use std::sync::Arc;

use proto::JobId;

use crate::model::{ArmedTrigger, Array, Crontab, Definition, Job, Reservation, SavedNode, Step, TermBlock};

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
    pub jobs: Vec<Arc<Job>>,
    /// Without their tasks.
    pub arrays: Vec<Array>,
    pub term_blocks: Vec<Arc<TermBlock>>,
    pub steps: Vec<Step>,
    pub nodes: Vec<SavedNode>,
    pub partitions: Vec<PartitionEdits>,
    /// What scontrol has set SuspendExcNodes, SuspendExcParts and SuspendExcStates to, by key.
    pub exclusions: Vec<(String, String)>,
    pub reservations: Vec<Reservation>,
    pub services: Vec<Definition>,
    pub crontabs: Vec<Crontab>,
    pub triggers: Vec<ArmedTrigger>,
    pub ledger: Vec<(String, Vec<u8>)>,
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
