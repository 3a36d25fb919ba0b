//! Whose a security label is, and which label a node is kept for.

use conf::McsPlugin;
use proto::{Caller, JobId};
use select_tres::NodeId;

use super::{Job, Snapshot};
use crate::accounts::Member;

impl Snapshot {
    /// Whether MCSParameters lists the group, and the user is in it.
    pub fn is_in_label_group(&self, member: Member<'_>, group: &str) -> bool {
        self.config.mcs.groups.iter().any(|listed| listed == group)
            && self.ledger.identities().is_in_group(group, member)
    }

    /// Whether `MCSParameters=privatedata` shows the caller this job for its label.
    pub fn shares_label(&self, caller: &Caller, job: &Job) -> bool {
        let Some(label) = &job.spec.ask.mcs_label else { return false };
        if !self.config.mcs.private_data {
            return false;
        }
        match self.config.mcs.plugin {
            McsPlugin::Account => self.ledger.is_member(self.ledger.name_of(caller), label),
            McsPlugin::Group => self.is_in_label_group(caller.into(), label),
            McsPlugin::User => *label == caller.user,
            // Anyone may take a free label, so it proves nothing.
            McsPlugin::Label | McsPlugin::None => false,
        }
    }

    /// The jobs that keep this node for their label.
    pub fn label_keepers(&self, node: NodeId) -> impl Iterator<Item = &Job> {
        let holdings = self.cluster.node(node).into_iter().flat_map(|node| node.holdings());
        let keeping = holdings.filter(|holding| holding.terms.mcs_label.is_some());
        keeping.filter_map(|holding| self.jobs.get(&(holding.holder as JobId))).map(|job| &**job)
    }
}
