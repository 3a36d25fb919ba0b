//! The stored form of everything in the queue: MessagePack with named fields.
//!
//! These types are the format. A field may be added, since an absent one reads as its default; none may be renamed or
//! change its meaning without a migration. Nodes are stored by name and states as words, so that neither a new
//! configuration nor a new build changes what a record means.

mod cluster;
mod healing;
mod job;
mod run;
mod service;
mod trigger;
mod words;

pub(super) use cluster::{ExclusionsRecord, NodeRecord, PartitionsRecord, ReservationRecord};
pub(super) use job::{ArrayRecord, Doubt, JobRecord, PartRecord, TermBlockRecord, TermRecord};
use proto::{Bytes, JobId};
pub(super) use run::{PlacementRecord, StepRecord};
pub(super) use service::{CrontabRecord, ServiceRecord};
pub(super) use trigger::TriggerRecord;
pub(crate) use trigger::TriggerRun;

// A program's run or a completion record that is due. Numbers rise in the order in which they came due.
record!(Owed {
    number: u64,
    job: JobId,
    environment: Vec<(String, Bytes)>,
    mail: Option<Mail>,
    completed: Option<Completed>,
    trigger: Option<TriggerRun>,
    reservation: Option<ReservationRun>,
});

record!(ReservationRun { name: String, is_epilog: bool });

// Without a line it is for a script.
record!(Completed { line: Option<String> });

record!(Mail { subject: String, recipients: String });

record!(GapRecord { epoch: i64, commits: i64, until_epoch: i64 });
