//! Jobs and steps as commands show them. Empty text stands for a value that was not given.

use serde::{Deserialize, Serialize};

use crate::control::{JobFilter, Target};
use crate::{Bytes, Exit, JobId, JobKind, JobOptions, JobState, Resources, StepId, Time};

/// How much to say of each job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    /// Enough for squeue's usual columns.
    #[default]
    Summary,
    /// With [`JobInfo::detail`].
    Detail,
    /// With [`JobDetail::shares`] as well.
    Shares,
}

message! {
    pub struct JobQuery {
        /// None selects every job.
        pub targets: Vec<Target>,
        pub filter: JobFilter,
        pub licenses: Vec<String>,
        /// Also jobs in partitions that are hidden or closed to the caller's groups.
        pub all: bool,
        pub level: Level,
        /// Skip the jobs up to this id, to go on from [`JobList::more_after`].
        pub after: JobId,
    }

    /// Jobs by rising id.
    pub struct JobList {
        /// The controller's clock, so that elapsed times do not depend on the command's.
        pub now: Time,
        pub jobs: Vec<JobInfo>,
        /// Set when the reply was cut short to fit a frame.
        pub more_after: Option<JobId>,
    }

    /// A job, or the tasks of an array that wait together.
    pub struct JobInfo {
        pub id: JobId,
        pub array: Option<ArrayPart>,
        /// For a component of a heterogeneous job: the first component's id, and this one's place.
        pub het: Option<(JobId, u32)>,
        pub name: String,
        pub user: String,
        pub uid: u32,
        /// Several, with commas, while the job waits in several.
        pub partition: String,
        pub state: JobState,
        pub reason: String,
        pub priority: u32,
        /// The highest PriorityTier of its partitions.
        pub tier: u32,
        pub nodelist: String,
        /// Held, or else asked for.
        pub nodes: u32,
        /// Seconds, without those spent suspended.
        pub elapsed: u64,
        /// In minutes; unset is no limit.
        pub time_limit: Option<u32>,
        pub detail: Option<Box<JobDetail>>,
    }

    #[derive(Eq)]
    pub struct ArrayPart {
        pub job: JobId,
        /// Rising, inclusive ranges of indexes.
        pub tasks: Vec<(u32, u32)>,
        /// Whether this stands for waiting tasks that have no ids of their own yet.
        pub folded: bool,
        /// The most tasks that may run at once.
        pub throttle: Option<u32>,
    }

    pub struct JobDetail {
        pub kind: JobKind,
        /// What was submitted and since updated, with the account, QOS and `requeue` in force, and the dependencies
        /// that are still open.
        pub options: JobOptions,
        pub resources: Resources,
        pub gid: u32,
        pub group: String,
        pub cluster: String,
        pub submit_host: String,
        pub restarts: u32,
        pub exit: Exit,
        /// The worst exit of its steps.
        pub derived_exit: Exit,
        pub submit: Time,
        pub eligible: Option<Time>,
        /// For a waiting job, the planned start.
        pub start: Option<Time>,
        /// For a job that has not ended, when its time is up.
        pub end: Option<Time>,
        pub suspended: Option<Time>,
        pub seconds_before_suspend: u64,
        pub preempted: Option<Time>,
        pub backfilled: bool,
        pub planned_nodes: String,
        pub batch_host: String,
        /// Held, or else the least that the request needs.
        pub cpus: u32,
        pub tasks: u32,
        pub cpus_per_task: u32,
        pub min_cpus_per_node: u32,
        /// With the partition's or the cluster's default filled in. At most one is set.
        pub mem_per_node: Option<u64>,
        pub mem_per_cpu: Option<u64>,
        /// As scontrol prints them: `OK`, `NO`, `YES` or `USER`.
        pub oversubscribe: String,
        pub requested_tres: String,
        pub allocated_tres: String,
        /// `TresPerJob`, `TresPerNode`, `CpusPerTres` and their kin, under scontrol's names and in its order.
        pub tres_options: Vec<(String, String)>,
        /// A batch job's files, with patterns expanded.
        pub stdin: Bytes,
        pub stdout: Bytes,
        pub stderr: Bytes,
        /// The total of each GRES held.
        pub gres: String,
        pub shares: Vec<JobShare>,
    }

    /// What a job holds on one node.
    pub struct JobShare {
        pub node: String,
        pub cpus: u32,
        pub cpu_ids: String,
        pub memory_mb: u64,
        pub gres: String,
    }

    pub struct StepInfo {
        pub job: JobId,
        /// The array's id and this task's index.
        pub array: Option<(JobId, u32)>,
        pub step: StepId,
        pub name: String,
        pub user: String,
        pub uid: u32,
        pub partition: String,
        pub cluster: String,
        pub state: JobState,
        pub start: Time,
        pub elapsed: u64,
        /// In minutes; unset is no limit.
        pub time_limit: Option<u32>,
        pub nodelist: String,
        pub nodes: u32,
        pub cpus: u32,
        pub tasks: u32,
        pub tres: String,
        /// As in [`JobDetail::tres_options`].
        pub tres_options: Vec<(String, String)>,
        pub distribution: String,
        pub submit_line: Bytes,
        /// Processes that outlived SIGKILL, by node.
        pub stuck: Vec<(String, Vec<u32>)>,
    }
}
