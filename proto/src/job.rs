//! Submitting a job, and the states it goes through.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{Bytes, Component, JobId, JobKey, JobOptions, Resources, Time};

message! {
    pub struct Submission {
        /// Random, and the same in every retry, so that a retry makes no second job.
        pub request_id: u64,
        pub kind: JobKind,
        pub resources: Resources,
        pub options: JobOptions,
        /// For a heterogeneous job, the components after the first.
        pub components: Vec<Component>,
        /// Set for a batch job, and only for one.
        pub batch: Option<Batch>,
        /// Answer with `Reply::WouldStart` and change nothing.
        pub test_only: bool,
        /// Refuse with `Code::Busy` unless the job can start at once. A command that would wait some seconds leaves
        /// this unset and cancels the job itself.
        pub immediate: bool,
        /// Follow the reply with the job's events, as `Request::Watch` does.
        pub watch: bool,
        /// A step to start with the job if that is ready at once, which saves srun a commit. Its `job` is filled in.
        pub step: Option<Box<crate::StepRequest>>,
    }

    /// What only the node that runs a batch script needs. The controller keeps it on disk, not in memory.
    pub struct Batch {
        pub script: Bytes,
        pub arguments: Vec<Bytes>,
        /// `NAME=value` entries. The job's own variables are laid over them.
        pub environment: Vec<Bytes>,
        /// Start from the user's login environment, with `environment` laid over it.
        pub login_environment: bool,
        pub umask: u32,
        pub limits: Vec<Limit>,
        /// `--open-mode`; unset follows JobFileAppend, and a requeued job always appends.
        pub append: Option<bool>,
        /// Seconds between samples of use, from `--acctg-freq`.
        pub sample_seconds: Option<u32>,
        pub container: Option<Box<crate::container::Container>>,
    }

    /// A soft resource limit to carry over.
    #[derive(Eq)]
    pub struct Limit {
        /// As in PropagateResourceLimits: `NOFILE`, `STACK` and so on.
        pub name: String,
        /// `u64::MAX` is unlimited.
        pub soft: u64,
    }

    pub struct Submitted {
        pub job: JobId,
        pub warnings: Vec<String>,
        /// Set when an interactive job started at once.
        pub grant: Option<Grant>,
        /// Set if the submission's step has started too. Otherwise it is yet to be asked for.
        pub step: Option<crate::StepGrant>,
    }

    /// An allocation, for salloc and srun.
    pub struct Grant {
        pub job: JobKey,
        pub nodelist: String,
        /// False while nodes boot or prologs run; a second grant follows.
        pub ready: bool,
        /// The job-wide variables, the same that a batch script gets.
        pub environment: Vec<(String, Bytes)>,
    }

    pub struct WouldStart {
        pub job: JobId,
        pub start: Time,
        pub cpus: u32,
        pub nodelist: String,
        pub partition: String,
        pub warnings: Vec<String>,
    }

    /// How a process, step or job ended.
    #[derive(Copy, Eq)]
    pub struct Exit {
        pub code: u8,
        /// Zero unless a signal ended it.
        pub signal: u8,
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::default()
    }

    /// The status that a shell would report.
    pub fn status(self) -> u8 {
        if self.signal == 0 { self.code } else { self.signal.saturating_add(128) }
    }

    #[must_use]
    pub fn worst(self, other: Self) -> Self {
        if other.status() > self.status() { other } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobKind {
    #[default]
    Batch,
    /// Made by srun for one step, and over when that step ends: srun need not send `Complete`.
    Run,
    /// Made by salloc, and cancelled if salloc stays away.
    Allocation,
    /// Made by `salloc --no-shell`; once granted it depends on no command.
    Detached,
}

/// A state as commands show it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, VariantArray)]
pub enum JobState {
    #[default]
    Pending,
    Running,
    Suspended,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    NodeFail,
    Preempted,
    BootFail,
    Deadline,
    OutOfMemory,
    Configuring,
    Completing,
    /// Only in history: an attempt that ended in a requeue.
    Requeued,
    /// Running, and sent SIGSTOP by scancel.
    Stopped,
}

impl JobState {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Pending => ("PENDING", "PD"),
            Self::Running => ("RUNNING", "R"),
            Self::Suspended => ("SUSPENDED", "S"),
            Self::Completed => ("COMPLETED", "CD"),
            Self::Cancelled => ("CANCELLED", "CA"),
            Self::Failed => ("FAILED", "F"),
            Self::Timeout => ("TIMEOUT", "TO"),
            Self::NodeFail => ("NODE_FAIL", "NF"),
            Self::Preempted => ("PREEMPTED", "PR"),
            Self::BootFail => ("BOOT_FAIL", "BF"),
            Self::Deadline => ("DEADLINE", "DL"),
            Self::OutOfMemory => ("OUT_OF_MEMORY", "OOM"),
            Self::Configuring => ("CONFIGURING", "CF"),
            Self::Completing => ("COMPLETING", "CG"),
            Self::Requeued => ("REQUEUED", "RQ"),
            Self::Stopped => ("STOPPED", "ST"),
        }
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn compact(self) -> &'static str {
        self.words().1
    }

    /// Reads either form, in any letter case.
    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| [state.name(), state.compact()].iter().any(|w| w.eq_ignore_ascii_case(word)))
    }

    /// Whether squeue lists it by default.
    pub fn is_active(self) -> bool {
        self.is_running() || matches!(self, Self::Pending | Self::Suspended | Self::Configuring | Self::Completing)
    }

    /// A stopped job keeps its resources, and its time runs on.
    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Stopped)
    }
}
