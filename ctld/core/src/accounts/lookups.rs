//! What job_submit.lua may ask of the accounts.

use proto::accounting::TresName;

use super::admission::Applicant;
use super::ledger::Ledger;

/// A user's place in the accounts, for one account and partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Membership {
    pub default_account: Option<String>,
    pub default_qos: Option<String>,
    /// All that the association may use.
    pub qos: Vec<String>,
    pub comment: String,
}

impl Ledger {
    pub fn membership(&self, applicant: &Applicant<'_>) -> Membership {
        if !self.is_active() {
            return Membership::default();
        }
        let user = self.directory.users.get(self.name_for(applicant.uid, applicant.user));
        let default_account = user.map(|user| user.default_account.clone());
        let Some(association) = self.association_of(applicant) else {
            return Membership { default_account, ..Membership::default() };
        };
        Membership {
            default_account,
            default_qos: self.directory.default_qos(association.id).map(str::to_owned),
            qos: self.directory.granted_qos(association.id).into_iter().map(str::to_owned).collect(),
            comment: association.comment.clone(),
        }
    }

    pub fn qos_priority(&self, name: &str) -> Option<u32> {
        self.directory.qos_named(name).map(|qos| qos.priority)
    }

    /// How much of a resource a partition's nodes have.
    pub fn partition_total(&self, partition: &str, name: &TresName) -> u64 {
        self.site.partitions.get(partition).map_or(0, |rules| rules.capacity.get(name))
    }
}
