//! Taking a Slurm site over, for `trestle import`.
//!
//! An import is a run of requests on one connection: `Begin`, any number of `Past` and `Waiting`, and `Finish`. One that
//! ends in any other way is undone.

use serde::{Deserialize, Serialize};

use crate::accounting::{Change, Event, JobRecord};
use crate::control::Settings;
use crate::{Batch, Component, JobId, Time};

/// Each is answered by a [`Report`], which is empty unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Begin(Begin),
    Past(Past),
    Waiting(Vec<WaitingJob>),
    /// The report is of the whole import.
    Finish(Present),
    Abandon,
    /// Lifts the hold of every job that an import has held. It needs no `Begin`, and the report counts the jobs.
    Release,
}

message! {
    pub struct Begin {
        /// With `dry_run`, the whole import changes nothing.
        pub accounts: Change,
        /// When the export was made, if it says.
        pub taken: Option<Time>,
    }

    /// A slice of the history. A job with many steps may come again, first in the next slice, with more of them.
    pub struct Past {
        pub jobs: Vec<JobRecord>,
        pub events: Vec<Event>,
    }

    /// What one sbatch submitted, as far as it still waits.
    pub struct WaitingJob {
        /// The id that sbatch printed.
        pub id: JobId,
        pub uid: u32,
        pub gid: u32,
        pub host: String,
        pub batch: Batch,
        /// The job, a heterogeneous job's components in order, or an array's records.
        pub records: Vec<WaitingRecord>,
        pub array: Option<WaitingArray>,
    }

    pub struct WaitingRecord {
        pub id: JobId,
        pub submitted: Time,
        pub restarts: u32,
        /// The tasks of an array that it stands for, such as `3` or `4-9`.
        pub tasks: Option<String>,
        /// It is held only if it was held in Slurm. Its dependency has the terms that were open.
        pub request: Component,
        /// The terms of its dependency that had failed.
        pub failed_terms: Vec<String>,
    }

    pub struct WaitingArray {
        /// All that it was submitted with.
        pub tasks: String,
        pub throttle: Option<u32>,
        /// Whether a task that no longer waits has done anything but complete.
        pub any_failed: bool,
    }

    /// The cluster at the time of the export.
    pub struct Present {
        pub usage: Vec<Usage>,
        pub reservations: Vec<Reservation>,
        pub nodes: Vec<ClosedNode>,
        /// Those that had not ended.
        pub events: Vec<Event>,
        pub next_job_id: JobId,
        /// Whether the export lists the queue, so that a job which it lacks waits no more.
        pub has_queue: bool,
    }

    /// What a QOS or else an association had used, decayed to the time of the export.
    pub struct Usage {
        pub qos: String,
        pub account: String,
        pub user: String,
        pub partition: String,
        pub wall_seconds: f64,
        /// By TRES.
        pub seconds: Vec<(String, f64)>,
    }

    pub struct Reservation {
        pub name: String,
        pub start: Time,
        /// The words of `scontrol create reservation`, its name and start among them.
        pub settings: Settings,
    }

    /// A node that was out of service.
    pub struct ClosedNode {
        pub name: String,
        /// As `scontrol update` names it.
        pub state: String,
        pub reason: String,
        /// Who gave the reason, and when.
        pub user: String,
        pub uid: u32,
        pub time: Option<Time>,
    }

    pub struct Report {
        pub qos: Tally,
        pub associations: Tally,
        pub usage: Tally,
        pub past_jobs: Tally,
        pub steps: Tally,
        pub events: Tally,
        pub reservations: Tally,
        pub nodes: Tally,
        pub waiting_jobs: Tally,
        /// The jobs of an earlier import that wait in Slurm no more.
        pub withdrawn: Vec<JobId>,
        pub next_job_id: JobId,
        pub warnings: Vec<String>,
    }

    /// What became of the items of one kind. The rest were there already.
    pub struct Tally {
        pub added: u64,
        /// Each one's name, and the cause.
        pub left_out: Vec<(String, String)>,
    }
}
