//! A job that gives way to another, and on what terms.

use conf::PreemptMode;
use proto::{JobId, Time};
use select_tres::{FOREVER, Preemptable};

use crate::accounts::Preemption;

#[derive(Clone, Copy)]
pub(crate) struct Victim {
    pub job: JobId,
    pub terms: Preemption,
}

impl Victim {
    pub(super) fn as_preemptable(&self) -> Preemptable {
        Preemptable { holder: self.job.into(), suspend: self.is_suspended() }
    }

    pub fn is_suspended(&self) -> bool {
        self.terms.mode == PreemptMode::Suspend
    }

    /// When its grace ends, if it is given notice now.
    pub fn grace_end(&self, now: Time) -> Time {
        if self.is_suspended() { now } else { now.saturating_add_unsigned(self.terms.grace_seconds).min(FOREVER) }
    }
}
