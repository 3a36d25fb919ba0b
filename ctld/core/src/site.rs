//! A read-only view of the owners that the scheduler and the steps go by.

use std::sync::Arc;

use conf::{Config, PreemptMode};
use proto::{JobId, JobKey, Time};
use select_tres::{Cluster, NodeId, NodeSet, Scope};

use crate::accounts::Contender;
use crate::admission::{Admission, Stake};
use crate::capacity::Capacity;
use crate::io::Millis;
use crate::jobs::Jobs;
use crate::model::{Demand, Gang, Job};
use crate::nodes::Nodes;
use crate::services::Services;

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub now: Time,
    pub now_ms: Millis,
    pub config: &'a Config,
    pub jobs: &'a Jobs,
    pub nodes: &'a Nodes,
    pub capacity: &'a Capacity,
    pub admission: &'a Admission,
    pub services: &'a Services,
}

impl<'a> Site<'a> {
    pub fn cluster(&self) -> &'a Cluster {
        self.capacity.cluster()
    }

    /// The attempt, and the node's position in it, if it still holds part of the node.
    pub fn holder(&self, node: NodeId, key: JobKey) -> Option<(Arc<Job>, u32)> {
        Some((self.jobs.attempt(key)?.clone(), self.capacity.position(key.job, node)?))
    }

    /// After a start: whether nodes that were up have yet to dial. Small jobs do not overtake large ones meanwhile.
    pub fn awaits_nodes(&self) -> bool {
        self.nodes.awaited_until(self.now).is_some()
    }

    /// The nodes that a job may use: its partition's, within its reservation, and where it need not borrow if it may not.
    pub fn candidates(&self, demand: &Demand) -> NodeSet {
        let partition = self.admission.partition(&demand.lane.partition);
        let Some(partition) = partition else { return NodeSet::new() };
        let nodes = self.capacity.within_reservation(demand, &partition.nodes);
        match self.admission.loans().without_borrowing(demand, &nodes) {
            Some(open) if !open.is_empty() => open,
            // Where it would borrow on every node, a stall holds it back.
            _ => nodes,
        }
    }

    /// The same for all of a gang.
    pub fn all_candidates(&self, gang: &Gang) -> NodeSet {
        let mut nodes = NodeSet::new();
        for demand in gang.demands() {
            nodes.union_with(&self.candidates(demand));
        }
        nodes
    }

    /// The candidates that are not kept for a job that heals.
    pub fn usable_nodes(&self, demand: &Demand) -> NodeSet {
        self.without_kept(self.candidates(demand), demand, None)
    }

    /// `own` is a job that heals and looks for nodes itself. Of several that want one node, the first has it.
    pub fn without_kept(&self, mut nodes: NodeSet, demand: &Demand, own: Option<JobId>) -> NodeSet {
        for (id, kept) in self.capacity.kept().filter(|(id, _)| Some(*id) != own) {
            let loans = self.admission.loans();
            if own.is_none() && loans.borrows(id) && loans.would_be(Stake::Owned, demand, &nodes) {
                continue;
            }
            if own.is_none_or(|own| id < own) {
                nodes.subtract(&kept.wanted);
            }
            if !kept.spares.is_empty() && !self.may_use_spares_of(id, demand) {
                nodes.subtract(&kept.spares);
            }
        }
        nodes
    }

    /// Spares are open to a job that would give way to their owner, or that the owner itself would give way to.
    fn may_use_spares_of(&self, owner: JobId, demand: &Demand) -> bool {
        let Some((job, run)) = self.jobs.get(owner).and_then(|job| Some((job, job.run()?))) else { return true };
        // With equal priorities, no job preempts another of its own QOS.
        let owner = Contender { standing: job.standing, partition: &run.placement.partition, priority: 0 };
        let other = Contender { standing: demand.standing, partition: &demand.lane.partition, priority: 0 };
        let evicts = |job, victim| {
            self.admission.ledger.preemption(job, victim).is_some_and(|terms| terms.mode != PreemptMode::Suspend)
        };
        evicts(&owner, &other) || evicts(&other, &owner)
    }

    /// The usable nodes that no other reservation has before the job's time limit is up.
    pub fn open_nodes(&self, demand: &Demand) -> NodeSet {
        self.without_kept(self.unreserved_nodes(demand), demand, None)
    }

    pub fn unreserved_nodes(&self, demand: &Demand) -> NodeSet {
        let mut nodes = self.candidates(demand);
        for (_, reserved) in self.capacity.reservations_against(demand, demand.duration(), self.now) {
            nodes.subtract(&self.cluster().closed_beside(&demand.request, &reserved));
        }
        nodes
    }

    /// For how many seconds the job would run from now on, at most.
    pub fn run_time(&self, demand: &Demand) -> i64 {
        self.capacity.time_on_nodes(demand, demand.duration(), self.now)
    }

    pub fn longest_run(&self, gang: &Gang) -> i64 {
        gang.demands().map(|demand| self.run_time(demand)).max().unwrap_or(0)
    }

    /// How the selector is to search these nodes for the job.
    pub fn scope<'n>(&self, demand: &Demand, nodes: &'n NodeSet, job: JobId) -> Scope<'n>
    where
        'a: 'n,
    {
        Scope {
            ignore_switches: demand.request.ask().switches().is_some() && self.switches_until(job) <= self.now,
            admitted_to: self.capacity.reservation_tag(demand),
            fenced: self.capacity.fenced_from(demand, self.now),
            favoured: self.jobs.get(job).and_then(|job| self.nodes.images().holders_for(job)),
            ..Scope::new(nodes, demand.standing.uid)
        }
    }

    /// When a job stops holding out for `--switches`.
    pub fn switches_until(&self, job: JobId) -> Time {
        let most = self.config.scheduler.max_switch_wait_secs;
        let job = self.jobs.get(job);
        let wait = job.and_then(|job| job.details().switch_wait).unwrap_or(most).min(most);
        job.and_then(|job| job.eligible).unwrap_or(self.now) + i64::from(wait)
    }
}
