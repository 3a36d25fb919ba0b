//! Requests that the controller's core answers, and the events that follow some of them.

use serde::{Deserialize, Serialize};

use crate::{
    Exit, Grant, JobId, JobState, Refusal, StepGrant, StepId, StepKey, StepRequest, Submission, Submitted, Usage,
    WouldStart,
};

/// `Key=Value` words of scontrol, as typed; the controller reads them. A key may end in `+` or `-`. Only points in time
/// differ: the command knows the user's time zone, so it sends them as `@SECONDS`.
pub type Settings = Vec<(String, String)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "one is in flight for each command")]
pub enum Request {
    /// Answered by `Submitted`, or by `WouldStart` for a test.
    Submit(Box<Submission>),
    /// Answered by `Done`; then come the events that are already true of the job, and all later ones. A command
    /// sends it again after reconnecting. For an array, `Ended` comes once, after its last task.
    Watch {
        job: JobId,
    },
    /// Gives up an allocation: pending it is cancelled, else it ends with this status. Answered by `Done`.
    Complete {
        job: JobId,
        exit: Exit,
    },
    CreateStep(Box<StepRequest>),
    /// For sattach. Answered by `Step`.
    AttachStep {
        job: JobId,
        step: StepId,
    },
    /// For swait. Answered by `Done` once the job has no numbered step, running or queued by `srun --async`.
    AwaitSteps {
        job: JobId,
    },
    /// For sstat: asks the step's nodes. Answered by `Usage`.
    StepUsage {
        job: JobId,
        step: StepId,
    },
    /// Acts on the targets that pass the filter or, with no target, on every job that passes it and that the caller
    /// may act on. Answered by `Outcomes`.
    Jobs {
        targets: Vec<Target>,
        filter: JobFilter,
        action: JobAction,
    },
    /// Answered by `Lines`: why the job waits, or what it does instead.
    Why(Target),
    /// Answered by `Done`, or by `Lines` with the name of a new reservation or a warning.
    Admin {
        verb: Verb,
        entity: Entity,
        settings: Settings,
    },
    /// Sets, adds to or takes from SuspendExcNodes, SuspendExcParts and SuspendExcStates. Answered by `Lines`, with
    /// any warnings.
    SuspendExclusions(Settings),
    /// Closes a node's device to new jobs, with a reason, or opens it again without one. Answered by `Done`.
    DrainDevice {
        node: String,
        device: u32,
        reason: Option<String>,
    },
    /// Answered by `Done`.
    Service {
        uid: u32,
        name: String,
        action: crate::service::ServiceAction,
    },
    /// Answered by `Done`.
    Crontab(Box<crate::crontab::CrontabUpdate>),
    /// A token for the REST API, for the caller or another user. Answered by `Lines`.
    Token {
        user: Option<String>,
        seconds: Option<u32>,
    },
    /// Voids the tokens that a user, or else everyone, has been given so far. Answered by `Done`.
    RevokeTokens {
        uid: Option<u32>,
    },
    Reconfigure,
    /// Stops the controller and, if asked, the node daemons.
    Shutdown {
        nodes: bool,
    },
    /// Answered by `Piece`. Offset zero makes a copy of the state, which the same connection then reads in order.
    Backup {
        offset: u64,
    },
    /// Answered by `Done`.
    SetTrigger(Box<crate::trigger::Trigger>),
    /// Of those that match, the triggers that the caller may clear. Answered by `Done`.
    ClearTriggers(crate::trigger::TriggerChoice),
    /// A value of SlurmctldDebug, to hold until the configuration is next read. Answered by `Done`.
    SetLogLevel(String),
    /// Starts sdiag's counters again. Answered by `Done`.
    ResetStatistics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

/// What `settings` describe. They include its name: `NodeName`, `PartitionName` or `ReservationName`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entity {
    Node,
    Partition,
    Reservation,
}

message! {
    /// `7`, `7_3`, `7_[1-4]`, `7+1`, `7.0` or `7_3.batch`. An array's id alone stands for all its tasks, and a
    /// heterogeneous job's for all its components.
    #[derive(Eq)]
    pub struct Target {
        pub job: JobId,
        /// Array indexes as typed, without brackets: `3` or `1-4,9`.
        pub tasks: Option<String>,
        /// One component of a heterogeneous job.
        pub offset: Option<u32>,
        pub step: Option<StepId>,
        /// Only this attempt of `job` is meant, and no other task or component.
        pub sluid: Option<crate::Sluid>,
    }

    /// An empty list lets every job pass.
    pub struct JobFilter {
        pub uids: Vec<u32>,
        pub names: Vec<String>,
        pub partitions: Vec<String>,
        pub accounts: Vec<String>,
        pub qos: Vec<String>,
        pub reservations: Vec<String>,
        pub wckeys: Vec<String>,
        pub states: Vec<JobState>,
        /// A hostlist.
        pub nodes: Option<String>,
        /// `scancel --cron`: the caller knows that some of the jobs may be scrontab's.
        pub cron: bool,
    }

    pub struct Outcome {
        /// The job as users write it.
        pub job: String,
        pub refusal: Refusal,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum JobAction {
    /// Ends the job or step: SIGTERM, then SIGKILL after KillWait.
    Cancel,
    /// Without `batch` or `full` it goes to the steps and spares the script. SIGKILL to a whole job cancels it.
    Signal {
        signal: i32,
        batch: bool,
        full: bool,
    },
    Hold {
        as_user: bool,
    },
    Release,
    Requeue {
        hold: bool,
    },
    Suspend,
    Resume,
    /// Puts the job ahead of its user's others.
    Top,
    Notify(String),
    Update(Settings),
    /// A requeue with a hold that shows as the state SPECIAL_EXIT.
    SpecialExit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    Done,
    Submitted(Submitted),
    WouldStart(WouldStart),
    Step(StepGrant),
    /// By node name.
    Usage(Vec<(String, Usage)>),
    /// Only the jobs that were refused; empty when all went well.
    Outcomes(Vec<Outcome>),
    Lines(Vec<String>),
    /// Of a backup; empty at its end.
    Piece(crate::Bytes),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Event {
    /// For an interactive job only.
    Granted(Grant),
    /// An interactive job's allocation is being taken away. For a batch job it comes once its processes are gone; for an
    /// array it carries the worst exit.
    Ended { job: JobId, state: JobState, exit: Exit },
    /// A step request has to wait; the text names the steps in its way.
    StepWaiting(String),
    /// In its place for a request that `is_async`: the step will have this number.
    StepQueued(StepKey),
    /// A step was lost with one of its nodes.
    StepLost { step: StepKey, node: String },
    /// From `scontrol notify`, or about the job's devices.
    Message(String),
}
