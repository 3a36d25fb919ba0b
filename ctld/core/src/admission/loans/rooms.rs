//! Where owners and borrowers should go, and who gives way, so that whole nodes can be taken back.

use std::collections::{BTreeMap, BTreeSet};

use proto::JobId;
use proto::accounting::Amount;
use select_tres::NodeSet;

use super::{Counting, Entry, Loans, Stake, families, stays};
use crate::accounts::{Circle, Guaranteed, Standing, Tres};
use crate::jobs::JobTable;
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

    /// The borrowers that are not leaving, the first to give way first: the youngest, but last of all those that borrow
    /// only from their siblings.
    pub fn reclaimable(&self, jobs: &JobTable) -> Vec<JobId> {
        let within: BTreeSet<u32> = self.families.keys().copied().filter(|&id| self.is_family_within(id)).collect();
        let is_among_siblings = |entry: &Entry| families(&entry.place).any(|family| within.contains(&family));
        let mut ids: Vec<JobId> =
            self.borrowers.iter().rev().map(|&(_, id)| id).filter(|&id| stays(jobs, id)).collect();
        if !within.is_empty() {
            ids.sort_by_cached_key(|id| self.entries.get(id).is_some_and(is_among_siblings));
        }
        ids
    }

    /// A family that has just its guarantees counts, since the owner that reclaims may be another's.
    fn is_family_within(&self, account: u32) -> bool {
        let mut held = self.families.get(&account).into_iter().flat_map(Tres::amounts);
        held.all(|(name, amount)| self.guarantees.family_share(account, name).is_none_or(|share| amount <= share))
    }

    /// The owners that could change places with their own account's borrowers, the youngest first.
    pub fn exchangeable(&self, jobs: &JobTable) -> Vec<JobId> {
        let shares = self.shares.values().filter(|share| !share.borrowed.is_empty());
        let mut ages: Vec<_> = shares.flat_map(|share| &share.owners).collect();
        ages.retain(|(_, id)| stays(jobs, *id) && jobs.get(*id).is_some_and(|job| job.spec.may_borrow()));
        ages.sort_unstable();
        ages.into_iter().rev().map(|&(_, id)| id).collect()
    }

    /// Whether every account would run as much as it owns now, without these jobs and those that are leaving.
    pub fn can_spare(&self, jobs: &JobTable, victims: &[JobId]) -> bool {
        let owners = victims.iter().filter_map(|id| self.entries.get(id)).filter(|entry| !entry.borrows);
        let mut left: BTreeMap<u32, Tres> = owners.map(|entry| (entry.place.share, Tres::default())).collect();
        for (id, entry) in &self.entries {
            if let Some(left) = left.get_mut(&entry.place.share)
                && stays(jobs, *id)
                && !victims.contains(id)
            {
                left.add_all(&entry.draw.own);
            }
        }
        left.iter().all(|(account, left)| {
            let mut owned = self.shares.get(account).into_iter().flat_map(|share| share.owned.amounts());
            owned.all(|(name, amount)| amount <= left.amount(name))
        })
    }

    /// Whether `PreemptType` must leave a job alone. An owner gives way only to jobs that draw on the same guarantee.
    pub fn shield(&self, job: JobId, preemptor: Standing) -> bool {
        let account = self.guarantees.place(preemptor.association).share;
        self.owns(job) && self.entries.get(&job).is_some_and(|entry| entry.place.share != account)
    }
}
