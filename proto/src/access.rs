//! What only a job's owner and administrators are told: where its logs are, why it ended, and what it ran.

use serde::{Deserialize, Serialize};

use crate::notes::{MemoryUse, StepNotes};
use crate::{Batch, Bytes, Component, Exit, JobId, JobKey, JobState, StepId, StepKey, StepNode, Time};

/// Stands for a step in the preface of a connection that reads logs. No job has this id.
pub const LOG_READER: StepKey = StepKey { job: JobKey { job: 0, attempt: 1 }, step: StepId::Batch };

/// The name of the steps of `trestle shell` and of ssh. How they end says nothing of the job.
pub const SHELL_STEP: &str = "trestle-shell";

/// Rising, inclusive ranges of an array's indexes.
pub type Tasks = Vec<(u32, u32)>;

message! {
    pub struct Logs {
        /// Set if several tasks of an array were named. Each is then to be asked for by itself.
        pub tasks: Tasks,
        pub started_tasks: Tasks,
        /// Nothing more will be written, and no attempt follows.
        pub is_over: bool,
        /// Of each attempt that has started, the oldest first.
        pub attempts: Vec<LogFiles>,
    }

    /// The files of one attempt's script, and the way to them.
    pub struct LogFiles {
        pub attempt: u32,
        pub start: Time,
        pub is_over: bool,
        pub uid: u32,
        /// Unset for /dev/null.
        pub output: Option<Bytes>,
        /// Unset for /dev/null, and for the same file as the output.
        pub error: Option<Bytes>,
        /// It has no address if it has left the cluster or is not responding.
        pub node: StepNode,
        /// A [`Ticket`], encoded.
        pub ticket: Bytes,
        /// Keys the connection on which the ticket is shown.
        pub secret: Bytes,
    }

    /// The controller's word to a node that whoever has the ticket's secret may read some files as a user.
    pub struct Ticket {
        pub node: String,
        pub expires: Time,
        pub uid: u32,
        pub gid: u32,
        pub groups: Vec<u32>,
        pub paths: Vec<Bytes>,
        /// The paths are as this attempt sees them, which may have private folders.
        pub job: Option<JobKey>,
    }

    /// Answered by [`LogPiece`].
    pub struct LogRead {
        pub path: Bytes,
        pub offset: u64,
        pub length: u32,
    }

    pub struct LogPiece {
        /// Shorter than was asked for at the file's end.
        pub data: Bytes,
        /// Of the whole file.
        pub size: u64,
        pub modified: Time,
        /// Why nothing could be read.
        pub failure: Option<String>,
        pub is_missing: bool,
    }

    /// How a job, or the tasks of an array, have ended so far.
    pub struct Explanation {
        /// Nothing of it waits, runs or is being cleaned away.
        pub is_over: bool,
        /// For a job: its latest attempts that have ended, the last first, and then the same of its other components.
        pub endings: Vec<Ending>,
        /// For an array: its tasks that have ended, by cause, each with the ending of the first of them.
        pub groups: Vec<(Tasks, Ending)>,
        /// How many tasks have not ended.
        pub unfinished: u32,
    }

    /// How one attempt ended.
    pub struct Ending {
        /// As users write it.
        pub job: String,
        pub attempt: u32,
        /// Another attempt has followed.
        pub was_requeued: bool,
        pub state: JobState,
        pub cause: Cause,
        /// As squeue shows it, if the cause does not imply it.
        pub reason: Option<String>,
        pub end: Time,
        /// In seconds; unset if it never started.
        pub elapsed: Option<u64>,
        pub nodes: String,
        pub failed_step: Option<FailedStep>,
        pub memory: Option<(StepId, MemoryUse)>,
        /// A node, a GPU's place there, and how many errors its driver reported.
        pub gpu_errors: Vec<(String, u32, u64)>,
        pub logs: Option<LogFiles>,
    }

    pub struct FailedStep {
        pub step: StepId,
        pub name: String,
        pub state: JobState,
        pub notes: StepNotes,
    }

    /// A job that has ended, ready to be submitted again.
    pub struct Resubmission {
        pub uid: u32,
        pub gid: u32,
        /// At least one.
        pub components: Vec<Component>,
        pub batch: Batch,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    #[default]
    Completed,
    /// Its script or command failed.
    Exited(Exit),
    OutOfMemory,
    /// Its script or command could not be started, for this reason.
    NotLaunched(String),
    /// In minutes.
    TimeLimit(Option<u32>),
    Deadline,
    /// Its script ran into `--hang-timeout`.
    Hang,
    /// By this user, or else by the controller.
    Cancelled(Option<String>),
    /// For this job, of this user. Either may be unknown or private.
    Preempted {
        job: Option<JobId>,
        user: Option<String>,
    },
    DeviceFault(String),
    /// The node's name, which may be unknown.
    NodeFailure(String),
    /// By `scontrol requeue`.
    Requeued,
}

wire!(Ticket, LogRead, LogPiece);
