//! Where owners and borrowers should go, so that whole nodes can be taken back.

use proto::JobId;
use proto::accounting::Amount;
use select_tres::NodeSet;

use super::{Counting, Loans, Stake};
use crate::accounts::{Circle, Guaranteed, Standing, Tres};
use crate::model::Demand;

impl Loans {
    /// Parts of the nodes to try before all of them, in order.
    ///
    /// A node with one owner on it cannot be given whole to another. So an account's owners keep together, and borrowers
    /// stay off the nodes that those may still fill.
    pub fn preferred_nodes(&self, demand: &Demand, nodes: &NodeSet) -> Vec<NodeSet> {
        let account = self.guarantees.place(demand.standing.association).share;
        let owned = self.nodes_where(demand, nodes, |tres| self.stake(demand, tres, Counting::Owners) == Stake::Owned);
        let mut preferred = Vec::new();
        if owned.is_empty() {
            let is_outside = |tres: &Tres| self.stake(demand, tres, Counting::Owners) == Stake::Outside;
            preferred.push(self.nodes_where(demand, nodes, is_outside));
            let mut apart = nodes.clone();
            for (&account, share) in &self.shares {
                if self.leave_room_for(Circle::Owners(account)) {
                    apart.subtract(&share.owners_nodes.nodes);
                }
            }
            preferred.push(apart);
        } else {
            preferred.extend(self.shares.get(&account).map(|share| owned.intersection(&share.owners_nodes.nodes)));
            let unlent = owned.difference(&self.borrowers_nodes.nodes);
            if self.could_fill_a_node(account) {
                preferred.push(unlent.difference(&self.owners_nodes.nodes));
            }
            preferred.push(unlent);
        }
        preferred.retain(|part| !part.is_empty() && !nodes.is_subset(part));
        preferred.dedup();
        preferred
    }

    fn could_fill_a_node(&self, account: u32) -> bool {
        self.guarantees.names().iter().any(|Guaranteed { name, .. }| {
            let owned = self.shares.get(&account).map_or(Amount::ZERO, |share| share.owned.amount(name));
            Some(owned + self.supply.largest_node.amount(name)) <= self.guarantees.share(account, name)
        })
    }

    /// Whether `PreemptType` must leave a job alone. An owner gives way only to jobs that draw on the same guarantee.
    pub fn shield(&self, job: JobId, preemptor: Standing) -> bool {
        let account = self.guarantees.place(preemptor.association).share;
        self.owns(job) && self.entries.get(&job).is_some_and(|entry| entry.place.share != account)
    }
}
