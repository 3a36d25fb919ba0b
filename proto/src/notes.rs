//! What is noted of an attempt or a step as it goes wrong, so that its end can be explained later.

use crate::{Exit, JobId};

message! {
    pub struct RunNotes {
        /// The job that it was given notice for.
        pub preempted_for: Option<JobId>,
        /// What was wrong with the device that ended it. Empty if that is not known.
        pub device_fault: Option<String>,
        pub prolog_failure: Option<String>,
        /// Its name at the start, if it has been renamed since. Its files are named after this.
        pub first_name: Option<String>,
        /// Only in the history: the reason of its end, if its state does not imply that.
        pub reason: Option<String>,
    }

    /// Empty for a step that has succeeded.
    pub struct StepNotes {
        /// With its node.
        pub first_failure: Option<(String, TaskFailure)>,
        pub launch_failure: Option<String>,
        pub node_failure: Option<String>,
        /// On the node that came nearest to its limit, of those where the step did not succeed.
        pub memory: Option<MemoryUse>,
        /// Only in the history: it ran into `--hang-timeout`.
        pub has_hung: bool,
    }

    /// A task that failed while nothing was ending its step.
    #[derive(Copy, Eq)]
    pub struct TaskFailure {
        pub rank: u32,
        pub exit: Exit,
        /// Since 1970, by its node's clock.
        pub time_ms: i64,
    }

    /// In bytes.
    pub struct MemoryUse {
        pub node: String,
        /// The sum of the peaks of the node's tasks.
        pub peak: u64,
        /// Zero where memory is not a limit.
        pub limit: u64,
    }
}
