//! Taking nodes out of the cluster. They are retired first, so that none gets a job while the others go.

use select_tres::{NodeId, NodeSet};

use super::Nodes;
use crate::change::Change;
use crate::context::Context;
use crate::timers::Timer;

impl Nodes {
    pub fn retire(&mut self, id: NodeId) {
        self.retiring.insert(id);
        self.changes.status.insert(id);
    }

    /// For a retired node that has been closed in some other way.
    pub fn reinstate(&mut self, id: NodeId) {
        if self.retiring.remove(&id) {
            self.changes.status.insert(id);
        }
    }

    /// The request that retired the nodes is refused.
    pub fn reinstate_all(&mut self) {
        self.changes.status.append(&mut self.retiring);
    }

    /// For nodes that have no job and no connection.
    pub fn remove(&mut self, cx: &mut Context, ids: &NodeSet) {
        for id in ids.iter() {
            let Some(node) = self.get(id).cloned() else { continue };
            self.forget(cx, id);
            cx.store(Change::NodeGone(node.name.clone()));
            self.former_ids.insert(node.name.clone(), id);
            self.changes.removed.push(node);
        }
        self.leftovers.retain(|&(node, _)| !ids.contains(node));
        self.liveness.forget(ids);
        self.table.remove(ids);
    }

    fn forget(&mut self, cx: &mut Context, id: NodeId) {
        for timer in [Timer::Silence(id), Timer::Power(id), Timer::Resume(id), Timer::Upkeep(id)] {
            cx.timers.set(timer, None);
        }
        let agenda = &mut self.agenda;
        let marks = [&mut self.retiring, &mut self.reshuffled, &mut self.told_drained, &mut self.unsaved];
        let turns = [&mut agenda.due, &mut agenda.under_repair, &mut agenda.queued];
        for set in marks.into_iter().chain(turns).chain(self.power.due.values_mut()) {
            set.remove(&id);
        }
        self.changes.is_one_less_awaited |= self.expected.remove(&id);
        self.failures_in_a_row.remove(&id);
        self.short_leases.forget(id);
        self.images.replace_all(id, Vec::new());
    }
}
