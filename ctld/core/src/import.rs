//! What the core is given of an import from Slurm, and what it has the history keep of one.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::accounting::{self, Event};
use proto::import::{Past, Present, Usage, WaitingJob};
use proto::{Caller, JobId, Time};

use crate::accounts::Person;
use crate::payload::Payload;

/// For a caller who has passed `Policy::owns_cluster`. Each is answered with a report.
#[derive(Debug)]
pub enum ImportStep {
    /// Only has this written.
    Record(ImportEntry),
    TakeOver(Box<Takeover>),
    Release(Arc<Caller>),
}

/// All of an import but its history, which has been written by now.
#[derive(Debug)]
pub struct Takeover {
    pub caller: Arc<Caller>,
    pub accounts: accounting::Change,
    /// `Ledger::last_ids` when the import began. The history was given the ids that follow from these.
    pub last_ids: (u32, u32),
    /// When the export was made, if it says.
    pub taken: Option<Time>,
    /// The earliest time in the history that was written.
    pub began: Option<Time>,
    pub present: Present,
    pub jobs: Vec<Arrival>,
    pub earlier: Imported,
}

/// A waiting job, with its `batch` moved into `payload`.
#[derive(Debug)]
pub struct Arrival {
    pub job: WaitingJob,
    pub owner: Arc<Caller>,
    pub person: Option<Arc<Person>>,
    pub payload: Arc<Payload>,
}

/// What the imports so far have brought, so that the next brings nothing twice.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// When the latest export was made.
    pub taken: Time,
    /// What has been booked, and the time that it was decayed to.
    pub usage: Vec<Usage>,
    pub usage_at: Time,
    /// Each waiting job, with its number of tasks or components.
    pub jobs: BTreeMap<JobId, u32>,
    /// The events that had not ended, and were given the export's time as their end.
    pub cut_events: Vec<Event>,
}

#[derive(Debug)]
pub enum ImportEntry {
    /// It stays only if `Done` follows.
    Past(Past),
    /// Takes one slice of an unfinished import back.
    Undo,
    Done {
        imported: Box<Imported>,
        began: Option<Time>,
    },
}
