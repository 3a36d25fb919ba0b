//! Names for jobs, steps and callers.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type JobId = u32;

message! {
    /// One run of a job. A requeue keeps the id and raises the attempt.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct JobKey {
        pub job: JobId,
        pub attempt: u32,
    }

    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct StepKey {
        pub job: JobKey,
        pub step: StepId,
    }

    /// Which component of a heterogeneous job a job is. The components have consecutive ids.
    #[derive(Copy, Eq)]
    pub struct HetPart {
        /// The first component's id, which also names the whole.
        pub job: JobId,
        pub offset: u32,
        /// How many components there are.
        pub size: u32,
    }

    /// Who sent a request, as the kernel or munge vouched for them.
    #[derive(Eq)]
    pub struct Caller {
        pub uid: u32,
        pub gid: u32,
        pub user: String,
        /// The name of `gid`.
        pub group: String,
        /// Every group that the user database puts the user in; none if it does not have the user.
        pub groups: Vec<u32>,
        /// The host that the command runs on.
        pub host: String,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum StepId {
    #[default]
    Batch,
    /// The shell of `salloc` under `use_interactive_step`, which holds nothing against other steps.
    Interactive,
    /// Under `PrologFlags=Contain`, the step on each of a job's nodes that ssh logins join. It has no tasks.
    Extern,
    #[strum(transparent)]
    Number(u32),
}

impl StepId {
    /// Reads what follows the dot in `7.0` or `7.batch`.
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "batch" => Some(Self::Batch),
            "interactive" => Some(Self::Interactive),
            "extern" => Some(Self::Extern),
            _ if text.starts_with('+') => None,
            _ => text.parse().ok().map(Self::Number),
        }
    }
}

impl HetPart {
    /// The ids of all the components.
    pub fn ids(self) -> std::ops::Range<JobId> {
        self.job..self.job.saturating_add(self.size)
    }

    /// The same as `HetJobIdSet` shows them.
    pub fn id_set(self) -> String {
        format!("{}-{}", self.job, self.ids().end.saturating_sub(1))
    }
}

impl fmt::Display for HetPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.job, self.offset)
    }
}

impl fmt::Display for StepKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.job.job, self.step)
    }
}
