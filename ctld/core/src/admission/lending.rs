//! Keeps the books of owners and borrowers in step with the accounts, the nodes and the jobs.

use std::sync::Arc;

use select_tres::{Cluster, Status};

use super::loans::{Counting, LoanChanges, Loans, Stake};
use super::{Admission, Machines};
use crate::accounts::{Blocked, Tres};
use crate::jobs::JobTable;
use crate::model::{Demand, Job, Node};

fn is_in_service(cluster: &Cluster, node: &Node) -> bool {
    cluster.node(node.id).is_some_and(|node| node.status() != Status::Unavailable)
}

impl Admission {
    pub fn loans(&self) -> &Loans {
        &self.loans
    }

    pub fn follow_node(&mut self, cluster: &Cluster, node: &Node) {
        self.loans.follow_node(node, is_in_service(cluster, node));
    }

    /// Takes in all the earmarks that owners have.
    pub fn expect_owners<'a>(&mut self, earmarked: impl Iterator<Item = (&'a Arc<Demand>, &'a Tres)>) {
        self.loans.expect(earmarked);
    }

    /// Makes the books anew if the accounts have changed; true if so.
    pub fn reopen_loans(&mut self, jobs: &JobTable, machines: Machines, awaits_nodes: bool) -> bool {
        if !std::mem::take(&mut self.are_loans_stale) {
            return false;
        }
        let guarantees = self.ledger.guarantees();
        if guarantees.is_empty() && !self.loans.is_active() {
            return false;
        }
        let cluster = machines.capacity.cluster();
        let nodes = machines.nodes.iter().map(|node| (node.as_ref(), is_in_service(cluster, node)));
        self.loans = Loans::new(guarantees, nodes);
        self.loans.follow_supply(jobs, awaits_nodes);
        // Those that cannot borrow have the first claim, and then those that were owners.
        let mut holders: Vec<&Job> = self.charges.keys().filter_map(|&id| jobs.get(id)).map(Arc::as_ref).collect();
        holders.sort_by_key(|job| job.run().map(|run| (run.borrows, job.spec.may_borrow(), run.start)));
        for job in holders {
            self.loans.enter(job);
        }
        true
    }

    /// Demotes and promotes jobs until the shares cover just their owners.
    pub fn settle_loans(&mut self, jobs: &JobTable, awaits_nodes: bool) -> LoanChanges {
        self.loans.follow_supply(jobs, awaits_nodes);
        self.policy.guarantees = self.loans.guarantees().clone();
        self.loans.settle(jobs)
    }

    /// Fails if one of these jobs, which start together with what they are given, would borrow and may not.
    pub fn check_borrowing<'a>(&self, jobs: impl Iterator<Item = (&'a Demand, &'a Tres)>) -> Result<(), Blocked> {
        let careful = jobs.filter(|(demand, _)| !demand.may_borrow);
        if self.loans.stakes(careful, Counting::Owners).contains(&Stake::Borrowed) {
            return Err(Blocked::by_guarantee());
        }
        Ok(())
    }

    /// The higher goes first. It orders borrowers by fair-share where priorities do not, behind all other jobs.
    pub fn claim_on_idle(&self, demand: &Demand) -> u16 {
        let priority = &self.config.priority;
        if !self.loans.bear_on(demand) || (priority.multifactor && priority.weight_fairshare > 0) {
            return u16::MAX;
        }
        (self.ledger.fair_share(demand.standing) * f64::from(u16::MAX - 1)) as u16
    }
}
