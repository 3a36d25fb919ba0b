//! Which nodes' reboots and repairs must be looked at, and whose turn it is under `repair.max_nodes`.

use select_tres::NodeId;

use super::Nodes;
use super::power::PowerEvent;
use crate::context::Context;
use crate::timers::Timer;

impl Nodes {
    /// Call it when something has happened that a reboot or a repair of the node may wait for.
    pub fn tend_soon(&mut self, id: NodeId) {
        self.agenda.due.insert(id);
    }

    /// Every node is looked at in its turn, so one that has no more need of a repair holds up no other.
    pub fn next_to_tend(&mut self) -> Option<NodeId> {
        if self.agenda.due.is_empty() && self.has_free_turn() {
            return self.agenda.queued.pop_first();
        }
        self.agenda.due.pop_first()
    }

    fn has_free_turn(&self) -> bool {
        self.agenda.under_repair.len() < self.config.extras.repair.most_nodes(self.len())
    }

    /// Whether a repair may begin on the node. If not, the node is looked at again when one may.
    pub(super) fn take_turn(&mut self, id: NodeId) -> bool {
        let may_begin = self.agenda.under_repair.contains(&id) || self.has_free_turn();
        if !may_begin {
            self.agenda.queued.insert(id);
        }
        may_begin
    }

    pub(super) fn count_turn(&mut self, id: NodeId) {
        if self.get(id).is_some_and(|node| node.faulty_cards.iter().any(|card| card.rung.is_under_repair())) {
            self.agenda.under_repair.insert(id);
        } else {
            self.agenda.under_repair.remove(&id);
        }
    }

    /// Call it once the node has been tended.
    pub fn plan_upkeep(&mut self, cx: &mut Context, id: NodeId) {
        self.count_turn(id);
        let Some(node) = self.get(id) else { return };
        let waits = node.faulty_cards.iter().filter_map(|card| self.patience_ends(card)).filter(|&end| end > cx.now);
        let reboot = self.reboot_deadline(node).map(|deadline| deadline.max(cx.now));
        cx.timers.set(Timer::Upkeep(id), waits.chain(reboot).chain(self.unreliable_until(node, cx.now)).min());
    }

    pub fn upkeep_fell_due(&mut self, cx: &mut Context, id: NodeId) -> Option<PowerEvent> {
        self.status_changed(cx, id);
        let node = self.get(id)?.clone();
        if self.reboot_deadline(&node)? > cx.now {
            return None;
        }
        self.give_up_reboot(cx, &node);
        Some(PowerEvent::BootFailed)
    }

    /// Keeps a step of the clock from counting as time that a reboot or a repair has waited.
    pub(super) fn shift_upkeep(&mut self, id: NodeId, seconds: i64) {
        if self.get(id).is_none_or(|node| node.reboot.is_none() && node.faulty_cards.is_empty()) {
            return;
        }
        self.edit(id, |node| {
            if let Some(reboot) = &mut node.reboot {
                reboot.since += seconds;
            }
            for card in &mut node.faulty_cards {
                card.since += seconds;
            }
        });
    }
}
