//! What was submitted.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use proto::{Bytes, HetPart, JobKind, Time, WarningSignal};
use select_tres::Ask;

/// What was submitted, with later updates. The tasks of an array share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub kind: JobKind,
    pub request_id: u64,
    pub het: Option<HetPart>,
    pub owner: Arc<Owner>,
    pub submit_host: String,
    pub ask: Arc<Ask>,
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
    pub user: String,
    pub group: String,
    /// Only on jobs that were stored before groups were compared by id. The ledger's identities have everyone's.
    pub groups: Vec<String>,
}

/// What tends to differ from one of a user's jobs to the next. It dereferences to the rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub name: String,
    /// In minutes, as asked for: zero is no limit, and nothing leaves it to the defaults.
    pub asked_time_limit: Option<u32>,
    /// As typed, for the job's environment.
    pub dependency: Option<String>,
    pub submit_line: Bytes,
    pub stdout: Option<Bytes>,
    pub stderr: Option<Bytes>,
    pub common: Arc<Common>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Common {
    /// At least one.
    pub partitions: Vec<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub wckey: Option<String>,
    pub comment: Option<String>,
    pub admin_comment: Option<String>,
    pub extra: Option<String>,
    pub time_min: Option<u32>,
    pub deadline: Option<Time>,
    pub nice: i32,
    /// Set by an administrator, in place of the computed one.
    pub priority: Option<u32>,
    pub requeue: bool,
    pub kill_on_invalid_dependency: bool,
    pub licenses: Vec<(String, u32)>,
    pub reservation: Option<String>,
    pub signal: Option<WarningSignal>,
    pub mail_user: Option<String>,
    pub mail_types: Vec<String>,
    pub no_kill: bool,
    pub switch_wait: Option<u32>,
    pub work_dir: Bytes,
    pub submit_dir: Bytes,
    pub command: Bytes,
    pub stdin: Option<Bytes>,
}

impl Deref for Details {
    type Target = Common;

    fn deref(&self) -> &Common {
        &self.common
    }
}

impl DerefMut for Details {
    fn deref_mut(&mut self) -> &mut Common {
        Arc::make_mut(&mut self.common)
    }
}

impl Details {
    /// The least time that the user has said it needs. A limit that came from a default is cut to fit a deadline.
    pub fn least_minutes(&self) -> u32 {
        self.time_min.or(self.asked_time_limit).unwrap_or(0)
    }
}
