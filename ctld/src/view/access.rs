//! Who may see what: PrivateData, and hidden partitions.

use conf::PrivateData;
use proto::{Caller, Refusal, Time};
use trestle_core::{Job, Node, Partition, Reservation, Snapshot};

/// The uid of a visitor without a token. No user has it.
pub const ANONYMOUS: u32 = u32::MAX;

/// One caller's view of a snapshot.
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub caller: &'a Caller,
    pub now: Time,
    pub is_operator: bool,
    /// What is kept from this caller: nothing, for an operator.
    pub private: PrivateData,
}

impl<'a> View<'a> {
    pub fn new(snapshot: &'a Snapshot, caller: &'a Caller, now: Time) -> Self {
        let is_operator = snapshot.policy.is_operator(caller);
        let private = if is_operator { PrivateData::default() } else { snapshot.config.accounting.private_data };
        Self { snapshot, caller, now, is_operator, private }
    }

    pub fn sees_job(&self, job: &Job) -> bool {
        !self.private.jobs
            || job.uid() == self.caller.uid
            || self.snapshot.policy.shares_label(self.caller, job)
            || self.snapshot.policy.ledger.coordinates(self.snapshot.policy.ledger.name_of(self.caller), job.standing)
    }

    /// For when nodes are private by label. A node that is kept for no label is open to all.
    pub fn sees_node(&self, node: &Node) -> bool {
        let mut labelled_jobs = self.snapshot.label_keepers(node.id).peekable();
        !self.private.nodes
            || labelled_jobs.peek().is_none()
            || labelled_jobs
                .any(|job| job.uid() == self.caller.uid || self.snapshot.policy.shares_label(self.caller, job))
    }

    /// Whether the partition is listed without `--all`.
    pub fn lists_partition(&self, partition: &Partition) -> bool {
        self.is_operator
            || (!partition.config.hidden && self.snapshot.policy.is_in_allowed_group(self.caller.into(), partition))
    }

    /// The names of the partitions that are listed only with `--all`.
    pub fn unlisted_partitions(&self) -> Vec<&'a str> {
        let unlisted = self.snapshot.policy.partitions.iter().filter(|partition| !self.lists_partition(partition));
        unlisted.map(|partition| partition.config.name.as_str()).collect()
    }

    pub fn sees_reservation(&self, reservation: &Reservation) -> bool {
        !self.private.reservations || reservation.is_open_to(&self.snapshot.policy.ledger, self.caller)
    }
}

/// Refuses if `what`, a word of PrivateData, is private.
pub(super) fn require_public(is_private: bool, what: &str) -> Result<(), Refusal> {
    if is_private { Err(Refusal::access_denied().note(format!("slurm.conf has PrivateData={what}"))) } else { Ok(()) }
}
