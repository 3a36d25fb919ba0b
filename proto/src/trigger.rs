//! Triggers: programs that the controller runs when something happens to a node, a job or itself.

use serde::{Deserialize, Serialize};

use crate::JobId;

/// The words are strigger's.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum TriggerEvent {
    Down,
    Drained,
    Draining,
    Fail,
    Idle,
    Resume,
    Up,
    Fini,
    Time,
    Reconfig,
    PrimarySlurmctldFailure,
    #[strum(serialize = "primary_slurmctld_resumed_operation")]
    PrimarySlurmctldResumed,
    PrimarySlurmctldResumedControl,
    BackupSlurmctldAssumedControl,
}

message! {
    /// The controller fills in `id`, `uid` and `user`.
    pub struct Trigger {
        pub id: u32,
        pub uid: u32,
        pub user: String,
        pub events: Vec<TriggerEvent>,
        /// Events of nodes then count on that job's nodes.
        pub job: Option<JobId>,
        /// A hostlist. With neither it nor a job, every node counts.
        pub nodes: Option<String>,
        /// Seconds from the event to the program. For `Idle`, how long a node must have been idle.
        pub offset: i32,
        /// It stays after it has fired.
        pub is_permanent: bool,
        /// An absolute path, and arguments after blanks.
        pub program: String,
    }

    /// A trigger must match all that is set.
    pub struct TriggerChoice {
        pub id: Option<u32>,
        pub job: Option<JobId>,
        pub uid: Option<u32>,
    }
}

/// The furthest that an offset may reach either way, in seconds.
pub const MOST_OFFSET: i32 = 32_000;

impl TriggerEvent {
    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn is_of_a_job(self) -> bool {
        matches!(self, Self::Fini | Self::Time)
    }

    pub fn is_of_a_controller(self) -> bool {
        self > Self::Reconfig
    }
}

impl TriggerChoice {
    pub fn matches(&self, trigger: &Trigger) -> bool {
        self.id.is_none_or(|id| id == trigger.id)
            && self.job.is_none_or(|job| Some(job) == trigger.job)
            && self.uid.is_none_or(|uid| uid == trigger.uid)
    }
}
