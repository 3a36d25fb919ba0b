//! Why a job waits, or why it ended.

use std::borrow::Cow;
use std::fmt;

/// A reason in Slurm's words, which scripts match.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reason(Cow<'static, str>);

impl Reason {
    pub const NONE: Self = Self::word("None");
    pub const PRIORITY: Self = Self::word("Priority");
    pub const RESOURCES: Self = Self::word("Resources");
    pub const DEPENDENCY: Self = Self::word("Dependency");
    pub const DEPENDENCY_NEVER: Self = Self::word("DependencyNeverSatisfied");
    pub const BEGIN_TIME: Self = Self::word("BeginTime");
    pub const CLEANING: Self = Self::word("Cleaning");
    pub const HELD_BY_USER: Self = Self::word("JobHeldUser");
    pub const HELD_BY_ADMIN: Self = Self::word("JobHeldAdmin");
    pub const HELD_AFTER_REQUEUE: Self = Self::word("job requeued in held state");
    pub const HELD_AFTER_FAILURE: Self = Self::word("launch failed requeued held");
    pub const HELD_AFTER_RESTORE: Self = Self::word("restored from a backup, and may have run since");
    pub const ARRAY_TASK_LIMIT: Self = Self::word("JobArrayTaskLimit");
    pub const PARTITION_DOWN: Self = Self::word("PartitionDown");
    pub const PARTITION_INACTIVE: Self = Self::word("PartitionInactive");
    pub const PARTITION_TIME_LIMIT: Self = Self::word("PartitionTimeLimit");
    pub const PARTITION_NODE_LIMIT: Self = Self::word("PartitionNodeLimit");
    pub const PARTITION_CONFIG: Self = Self::word("PartitionConfig");
    pub const BAD_CONSTRAINTS: Self = Self::word("BadConstraints");
    pub const LICENSES: Self = Self::word("Licenses");
    pub const RESERVATION: Self = Self::word("Reservation");
    pub const RESERVATION_DELETED: Self = Self::word("ReservationDeleted");
    pub const MAINTENANCE: Self = Self::word("ReqNodeNotAvail, Reserved for maintenance");
    pub const NODES_RESERVED: Self = Self::word("ReqNodeNotAvail, May be reserved for other job");
    pub const NODES_UNAVAILABLE: Self =
        Self::word("Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions");
    pub const INVALID_ACCOUNT: Self = Self::word("InvalidAccount");
    pub const PROLOG: Self = Self::word("Prolog");
    pub const TIME_LIMIT: Self = Self::word("TimeLimit");
    pub const DEADLINE: Self = Self::word("DeadLine");
    pub const NON_ZERO_EXIT: Self = Self::word("NonZeroExitCode");
    pub const OUT_OF_MEMORY: Self = Self::word("OutOfMemory");
    pub const NODE_DOWN: Self = Self::word("NodeDown");
    pub const LAUNCH_FAILURE: Self = Self::word("JobLaunchFailure");

    pub const fn word(word: &'static str) -> Self {
        Self(Cow::Borrowed(word))
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self(Cow::Owned(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
