//! What every query of the history is answered from, and what its caller may see.

use proto::{Caller, Code, Refusal, Time};
use trestle_core::Snapshot;

use crate::database::{Reader, StoreError};

/// One request's view of the cluster.
pub(crate) struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub reader: &'a Reader,
    pub caller: &'a Caller,
    pub is_operator: bool,
    pub now: Time,
}

impl<'a> Context<'a> {
    /// `snapshot` must have been taken before the history is read.
    pub fn new(snapshot: &'a Snapshot, reader: &'a Reader, caller: &'a Caller, now: Time) -> Self {
        Self { snapshot, reader, caller, is_operator: snapshot.policy.is_operator(caller), now }
    }

    /// The caller's name in the accounts, if `is_private` limits them to what is their own.
    pub fn restricted_to(&self, is_private: bool) -> Option<&str> {
        if is_private && !self.is_operator { Some(self.snapshot.policy.ledger.name_of(self.caller)) } else { None }
    }

    pub fn may_see_job(&self, uid: u32, account: &str) -> bool {
        self.restricted_to(self.snapshot.config.accounting.private_data.jobs)
            .is_none_or(|user| uid == self.caller.uid || self.snapshot.policy.ledger.coordinates_account(user, account))
    }

    /// Whether the caller may read the logs of this user's jobs, and the particulars of their ends.
    pub fn may_look_into(&self, uid: u32) -> bool {
        uid == self.caller.uid || self.snapshot.policy.is_admin(self.caller)
    }

    pub fn cluster(&self) -> String {
        self.snapshot.config.cluster_name.clone()
    }
}

pub(super) fn unreadable(cause: StoreError) -> Refusal {
    Refusal::coded(Code::Other, "Problem talking to the database").note(cause.to_string())
}
