//! What the core asks to have stored.

use std::sync::Arc;

use conf::Config;
use imbl::Vector;
use proto::accounting::{Amendment, Changed, Event, ReservationRecord, Transaction};
use proto::{JobId, JobKey, StepKey, Time};

use crate::accounts::Tres;
use crate::model::{
    ArmedTrigger, Array, Crontab, Definition, Job, ListId, Node, NodeName, Placement, Reservation, ServiceKey, Step,
    TermBlock,
};
pub use crate::payload::{Blob, Payload};
use crate::saved::PartitionEdits;

/// One thing to write. A batch of them is committed whole or not at all.
#[derive(Debug)]
pub enum Change {
    NextJobId(JobId),
    Job(Arc<Job>),
    /// Written once, at the start, because it can be large.
    Placement(JobId, Arc<Placement>),
    JobGone(JobId),
    Payload(JobId, Arc<Payload>),
    PayloadGone(JobId),
    Array(Array),
    ArrayGone(JobId),
    TermBlock(Arc<TermBlock>),
    TermListGone(ListId),
    Step(Arc<Step>),
    StepGone(StepKey),
    Node(Arc<Node>),
    NodeGone(NodeName),
    Reservation(Arc<Reservation>),
    ReservationGone(String),
    Service(Arc<Definition>),
    ServiceGone(ServiceKey),
    Crontab(Arc<Crontab>),
    CrontabGone(u32),
    Trigger(Arc<ArmedTrigger>),
    TriggerGone(u32),
    Partitions(Vec<PartitionEdits>),
    Exclusions(Vec<(String, String)>),
    /// A row of the accounts' ledger, or its removal.
    Ledger(String, Option<Vec<u8>>),
    /// Entries for the history.
    AttemptEnded(Arc<Job>, Arc<Config>),
    StepEnded(Arc<Job>, Arc<Step>),
    History(HistoryEntry),
}

/// What the core tells the history, beside the ends of jobs and steps.
#[derive(Debug)]
pub enum HistoryEntry {
    /// Deletes some of what is too old to keep at this time.
    Purge(Arc<Config>, Time),
    Transaction(Transaction),
    /// A fault, a step of a repair, or a job that a fault has hurt.
    Incident(Event),
    /// The cluster's nodes and all that it has, from this time on.
    Cluster(Vector<Arc<Node>>, Tres, Time),
    /// How the nodes stand after a start. What changes later comes as [`Change::Node`].
    AllNodes(Vector<Arc<Node>>),
    /// A wait that ended because the job was held, or otherwise stopped being eligible.
    Wait(Wait),
    /// The most tasks of an array that may run at once, from this time on.
    Throttle(JobId, Option<u32>, Time),
    Import(crate::import::ImportEntry),
    /// For these attempts, each with the time of its submission.
    Amendment(Vec<(JobKey, Time)>, Box<Amendment>),
    /// What an attempt that was submitted at this time has used, as the history encodes it. Only the shell makes these.
    Plot(JobKey, Time, Vec<u8>),
    /// The reservations that are new or changed at this time, and the names of all that there are.
    Reservations {
        changed: Vec<ReservationRecord>,
        names: Vec<String>,
        now: Time,
    },
}

/// A request of `sacctmgr modify job` that the caller has the right to make.
#[derive(Debug)]
pub struct JobAmendment {
    /// Each with the time of its submission.
    pub attempts: Vec<(JobKey, Time)>,
    pub amendment: Amendment,
    pub transaction: Transaction,
    pub report: Changed,
}

/// A time in which a job, or some tasks of an array, were eligible and had not started.
#[derive(Debug)]
pub struct Wait {
    pub array: Option<JobId>,
    pub jobs: u32,
    /// What each of them asked for.
    pub tres: Tres,
    pub from: Time,
    pub until: Time,
}

impl Wait {
    /// The present wait of a pending job, if it has lasted any time.
    pub fn of(job: &Job, now: Time) -> Option<Self> {
        let from = job.eligible.filter(|&from| from < now)?;
        let array = job.array.as_ref().map(|part| part.id);
        Some(Self { array, jobs: job.task_count(), tres: Tres::clone(&job.requested), from, until: now })
    }
}
