//! The nodes of jobs that heal are given up sooner. They and their witnesses beat more often.

use std::collections::{BTreeMap, BTreeSet};

use proto::lease::{Haste, MOST_WITNESSES};
use proto::{JobId, Time};
use select_tres::NodeId;

use super::liveness::Liveness;

#[derive(Default)]
pub(super) struct ShortLeases {
    /// The jobs that heal, under each node that they hold.
    jobs: BTreeSet<(NodeId, JobId)>,
    /// Those nodes, and the ones that have not been heard since their last such job left.
    nodes: BTreeSet<NodeId>,
    /// The nodes to ask for a heartbeat, so that they get other terms.
    pub to_prompt: BTreeSet<NodeId>,
    /// Those that have not been heard since they were to get a short lease, with the time by which they must be.
    pub unanswered: BTreeMap<NodeId, Time>,
}

/// The first node of `set` from `aim` on, going round, that passes.
fn first_from(set: &BTreeSet<NodeId>, aim: NodeId, passes: impl Fn(&NodeId) -> bool) -> Option<NodeId> {
    set.range(aim..).chain(set.range(..aim)).copied().find(passes)
}

impl ShortLeases {
    pub fn contains(&self, node: NodeId) -> bool {
        self.nodes.contains(&node)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// True if the node had a usual lease until now.
    pub fn add(&mut self, node: NodeId, job: Option<JobId>) -> bool {
        self.jobs.extend(job.map(|job| (node, job)));
        self.nodes.insert(node)
    }

    pub fn jobs_on(&self, node: NodeId) -> impl Iterator<Item = JobId> {
        self.jobs.range((node, 0)..=(node, JobId::MAX)).map(|&(_, job)| job)
    }

    pub fn job_left(&mut self, node: NodeId, job: JobId) {
        self.jobs.remove(&(node, job));
    }

    /// For a node that has been heard, or given up.
    pub fn drop_if_unused(&mut self, node: NodeId) {
        if self.jobs_on(node).next().is_none() {
            self.nodes.remove(&node);
        }
    }

    /// For a node that has been removed, and so has no job.
    pub fn forget(&mut self, node: NodeId) {
        self.nodes.remove(&node);
        self.to_prompt.remove(&node);
        self.unanswered.remove(&node);
    }

    /// A few nodes, spread over the cluster, that beat quickly so that even a small job has witnesses far from it.
    fn panel(liveness: &Liveness, node_count: usize) -> BTreeSet<NodeId> {
        let mut panel = BTreeSet::new();
        for turn in 0..=MOST_WITNESSES {
            let aim = (turn * node_count / (MOST_WITNESSES + 1)) as NodeId;
            let next = first_from(&liveness.candidates, aim, |node| !panel.contains(node));
            panel.extend(next);
        }
        panel
    }

    /// How the node is to beat, given the two timeouts.
    pub fn haste_of(&self, node: NodeId, haste: Haste, liveness: &Liveness, node_count: usize) -> Option<Haste> {
        let is_quick = self.contains(node) || (!self.is_empty() && Self::panel(liveness, node_count).contains(&node));
        is_quick.then_some(haste)
    }

    /// Evenly spread, among the nodes that beat quickly.
    pub fn witnesses_for(&self, node: NodeId, liveness: &Liveness, node_count: usize) -> Vec<NodeId> {
        let panel = Self::panel(liveness, node_count);
        let mut chosen = Vec::new();
        for turn in 1..=MOST_WITNESSES {
            let aim = (node as usize + turn * node_count / (MOST_WITNESSES + 1)) % node_count;
            let is_free = |it: &NodeId| *it != node && !chosen.contains(it) && liveness.candidates.contains(it);
            let nearest = [&panel, &self.nodes].into_iter().filter_map(|set| first_from(set, aim as NodeId, is_free));
            let next = nearest.min_by_key(|&other| (other as usize + node_count - aim) % node_count);
            chosen.extend(next);
        }
        chosen
    }
}
