//! The nodes that are kept for jobs that heal, and such a job's hold on a placement that has changed.

use proto::JobId;
use select_tres::{NodeId, NodeSet};

use super::Capacity;
use super::kept::Kept;
use crate::model::Job;
use crate::nodes::NodeTable;

impl Capacity {
    /// For each job that has spares or lacks a node.
    pub fn kept(&self) -> impl Iterator<Item = (JobId, &Kept)> {
        self.kept.iter().map(|(&id, kept)| (id, kept))
    }

    /// Takes in a job's spares and shortfall. True if that changes which nodes are open to others.
    pub fn follow_healing(&mut self, job: &Job, nodes: &NodeTable) -> bool {
        let needs_nodes = (job.is_started() && job.spare_count() > 0) || job.shortfall().is_some();
        let Some(run) = job.run() else { return false };
        if !needs_nodes || job.is_over() {
            return self.kept.remove(&job.id).is_some();
        }
        let is_new = !self.kept.contains_key(&job.id);
        let kept = self.kept.entry(job.id).or_default();
        let spares = nodes.set_of(&run.healing().spares);
        let wants_no_more = run.shortfall().is_none_or(|it| it.vacant.is_empty()) && !kept.wanted.is_empty();
        let is_change = is_new || wants_no_more || spares != kept.spares;
        kept.spares = spares;
        if wants_no_more {
            kept.wanted = NodeSet::new();
        }
        is_change
    }

    /// True if that is a change.
    pub fn want(&mut self, id: JobId, nodes: NodeSet) -> bool {
        let Some(kept) = self.kept.get_mut(&id).filter(|kept| kept.wanted != nodes) else { return false };
        kept.wanted = nodes;
        true
    }

    /// Books a started job's new placement in place of its old one.
    pub fn hold_anew(&mut self, job: &Job) {
        let Some(run) = job.run() else { return };
        self.hold_nodes(job);
        self.cohorts.follow(job);
        let old: Vec<_> = self.positions.range((job.id, 0)..=(job.id, NodeId::MAX)).map(|(key, _)| *key).collect();
        for key in old {
            self.positions.remove(&key);
        }
        for &position in &run.held {
            if let Some(node) = run.node_at(position) {
                self.positions.insert((job.id, node), position);
            }
        }
    }
}
