//! Removing nodes, for `scontrol delete` and for a configuration that no longer lists them.

use select_tres::NodeSet;

use super::pace::{Budget, CHANGE, CHECK};
use super::settle::{follow_nodes, review_queue};
use super::{node_loss, restore};
use crate::model::NodeName;
use crate::owners::Owners;

/// Up to so many nodes and jobs, a rebuild takes no longer than a slice.
const FEW: usize = 300;
/// Every set of nodes has a bit for each id, vacant or not.
const MOST_VACANT_IDS: usize = 1 << 16;

/// All the nodes are retired before any is removed, so that none goes if one has got a job meanwhile.
pub(super) struct Removal {
    names: Vec<NodeName>,
    retired: usize,
    removed: usize,
}

impl Removal {
    pub fn of(names: Vec<NodeName>) -> Self {
        Self { names, retired: 0, removed: 0 }
    }

    /// True once all are retired. The error is a node that has a job, and then all stay in service.
    pub fn retire(&mut self, core: &mut Owners, budget: &mut Budget) -> Result<bool, NodeName> {
        while let Some(name) = self.names.get(self.retired) {
            if budget.is_spent() {
                return Ok(false);
            }
            match core.nodes.named(name).cloned() {
                Some(node) if node.jobs.is_empty() => core.nodes.retire(node.id),
                Some(_) => {
                    core.nodes.reinstate_all();
                    return Err(name.clone());
                }
                None => {}
            }
            self.retired += 1;
            budget.spend(CHECK);
        }
        Ok(true)
    }

    /// True once all are gone.
    pub fn remove(&mut self, core: &mut Owners, budget: &mut Budget) -> bool {
        let mut ids = NodeSet::new();
        let mut names = self.names[self.removed..].iter();
        while let Some(name) = budget.next(&mut names) {
            self.removed += 1;
            budget.spend(CHANGE);
            let Some(id) = core.nodes.id_of(name) else { continue };
            node_loss::disconnect(core, id);
            // It has none, unless a rebuild has forgotten that it was retired.
            node_loss::give_up_jobs_on(core, id);
            for job in core.jobs.lingering_on(name) {
                // No word comes from the node any more, and no renewal goes to it, so time alone tells.
                node_loss::wait_out_lease(core, job);
                core.jobs.stop_lingering(job, name);
            }
            core.nodes.retire(id);
            ids.insert(id);
        }
        if !ids.is_empty() {
            // The guarantees must see the nodes go out of service.
            follow_nodes(core);
            core.nodes.remove(&mut core.cx, &ids);
            follow_nodes(core);
            core.scheduler.reservations_changed();
            review_queue(core);
            // One of them may have been a spare.
            for id in core.capacity.kept().map(|(id, _)| id).collect::<Vec<_>>() {
                core.jobs.review_healing(id);
            }
        }
        self.removed == self.names.len()
    }
}

/// Gives the nodes the ids that a restart would, where that is cheap or can no longer be put off.
///
/// Among nodes that are otherwise equal, the selector prefers the lowest id. That is all that the order decides.
pub(super) fn renumber_if_due(core: &mut Owners) {
    let nodes = &core.nodes;
    let is_small = nodes.len() + core.jobs.by_id().len() <= FEW;
    let is_due = nodes.id_bound() - nodes.len() > MOST_VACANT_IDS
        || (is_small && !nodes.iter().is_sorted_by_key(|node| node.id));
    if !is_due {
        return;
    }
    let saved = restore::export(core);
    if let Err(refusal) = restore::rebuild(core, core.config.clone(), saved) {
        core.cx.log_error(format!("the nodes keep their order: {}", refusal.notes.join("; ")));
    }
}
