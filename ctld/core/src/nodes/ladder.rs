//! The ladder of repairs for a faulty card: wait for its jobs, reset it, reboot its node, and at last leave it out.
//!
//! A card's rung is stored before the node is told, and each order is sent again when the node registers. So a repair
//! goes on through a restart of either daemon.

use proto::accounting::IncidentKind;
use proto::device::{CardOrder, Remedy};
use proto::node::ToNode;
use proto::{JobId, Time};
use select_tres::NodeId;

use super::Nodes;
use crate::context::Context;
use crate::model::{FaultyCard, Node, Rung, Service};

/// A job that holds part of a node with a faulty card.
pub(crate) struct Tenant {
    pub job: JobId,
    /// By their places in the inventory.
    pub devices: Vec<u32>,
    pub has_ended: bool,
    /// It has ended, and its processes will not die.
    pub is_stuck: bool,
}

/// A job that a repair has waited for long enough, and the card that the repair is for.
pub(crate) struct Eviction {
    pub job: JobId,
    pub card: String,
}

fn evictions<'a>(tenants: impl IntoIterator<Item = &'a Tenant>, card: &FaultyCard) -> Vec<Eviction> {
    let running = tenants.into_iter().filter(|tenant| !tenant.has_ended);
    running.map(|tenant| Eviction { job: tenant.job, card: card.id.clone() }).collect()
}

/// An administrator who has drained the card, or has marked the node as down or failing, may be at work on it.
fn is_left_to_a_person(node: &Node, card: &FaultyCard) -> bool {
    let is_drained = |place| node.closed_devices.get(&place).is_some_and(|closed| closed.by_admin);
    node.service != Service::Up || node.failing || node.places_of(&card.id).any(is_drained)
}

impl Nodes {
    /// Moves each of the node's faulty cards on as far as it can go now.
    pub fn advance_repairs(&mut self, cx: &mut Context, id: NodeId, tenants: &[Tenant]) -> Vec<Eviction> {
        let Some(node) = self.get(id).cloned().filter(|node| node.responding && node.reboot.is_none()) else {
            return Vec::new();
        };
        let mut evicted = Vec::new();
        for card in &node.faulty_cards {
            match card.rung {
                Rung::Waiting | Rung::Emptying if is_left_to_a_person(&node, card) => self.put_back(cx, id, card),
                Rung::Waiting | Rung::Emptying => evicted.extend(self.begin_repair(cx, &node, card, tenants)),
                Rung::Rebooting if node.reboot_request.is_none() && !node.is_down() => {
                    self.leave_out(cx, id, &card.id, "its node was not rebooted".to_owned());
                }
                Rung::Rebooting if self.has_waited(card, cx.now) => evicted.extend(evictions(tenants, card)),
                _ => {}
            }
        }
        evicted
    }

    /// When the card's repair stops waiting for jobs.
    pub(super) fn patience_ends(&self, card: &FaultyCard) -> Option<Time> {
        self.config.extras.repair.wait_seconds.map(|seconds| card.since + i64::from(seconds))
    }

    fn has_waited(&self, card: &FaultyCard, now: Time) -> bool {
        self.patience_ends(card).is_some_and(|end| end <= now)
    }

    fn begin_repair(&mut self, cx: &mut Context, node: &Node, card: &FaultyCard, tenants: &[Tenant]) -> Vec<Eviction> {
        let id = node.id;
        let settings = &self.config.extras.repair;
        let holds_card = |tenant: &&Tenant| node.places_of(&card.id).any(|place| tenant.devices.contains(&place));
        let holders: Vec<&Tenant> = tenants.iter().filter(holds_card).collect();
        // A card cannot be reset under a process that will not die.
        let can_reset = settings.reset && card.remedy == Remedy::Reset && !holders.iter().any(|it| it.is_stuck);
        let can_reboot = settings.reboot && matches!(card.remedy, Remedy::Reset | Remedy::Reboot);
        let is_empty = holders.is_empty() && !self.has_leftovers(id);
        let repairs = self.recent_repairs(node, &card.id, cx.now);

        if !can_reset && !can_reboot {
            self.put_back(cx, id, card);
        } else if repairs >= settings.max_repairs.get() as usize {
            let text = format!("it has been repaired {repairs} times in {} days", settings.memory_days);
            self.leave_out(cx, id, &card.id, text);
        } else if !can_reset {
            if self.take_turn(id) {
                self.count_repair(cx, id, &card.id);
                self.reboot_for(cx, id, card);
            }
        } else if is_empty {
            if self.take_turn(id) {
                self.count_repair(cx, id, &card.id);
                self.climb(cx, id, &card.id, Rung::Resetting, "reset");
            }
        } else if card.rung == Rung::Waiting && self.has_waited(card, cx.now) && self.take_turn(id) {
            self.climb(cx, id, &card.id, Rung::Emptying, "its jobs are ended");
            return evictions(holders, card);
        }
        Vec::new()
    }

    /// Gives up the turn of a card that was being emptied for a reset which is not to be.
    fn put_back(&mut self, cx: &mut Context, id: NodeId, card: &FaultyCard) {
        if card.rung == Rung::Emptying {
            self.climb(cx, id, &card.id, Rung::Waiting, "its reset is put off");
        }
    }

    fn recent_repairs(&self, node: &Node, card: &str, now: Time) -> usize {
        let since = now - self.config.extras.repair.memory_seconds();
        node.repair_times.iter().filter(|(own, time)| own == card && *time > since).count()
    }

    fn count_repair(&mut self, cx: &Context, id: NodeId, card: &str) {
        let since = cx.now - self.config.extras.repair.memory_seconds();
        self.edit(id, |node| {
            node.repair_times.retain(|(_, time)| *time > since);
            node.repair_times.push((card.to_owned(), cx.now));
        });
    }

    /// Puts a card on another rung, and tells the log, the history and the node.
    fn climb(&mut self, cx: &mut Context, id: NodeId, card: &str, rung: Rung, text: &str) {
        cx.log_info(format!("{}: {card}: {text}", self.name(id)));
        self.record(cx, id, card, IncidentKind::Progress, text);
        self.edit_card(id, card, |card| {
            card.rung = rung;
            card.since = cx.now;
            card.order = cx.now_ms.cast_unsigned().max(card.order + 1);
        });
        if let Some(card) = self.get(id).and_then(|node| node.faulty_card(card)) {
            self.send_order(cx, id, card);
        }
        self.close_devices(id, cx.now);
        self.count_turn(id);
        self.status_changed(cx, id);
    }

    fn edit_card(&mut self, id: NodeId, card: &str, edit: impl FnOnce(&mut FaultyCard)) {
        self.edit(id, |node| {
            if let Some(card) = node.faulty_cards.iter_mut().find(|own| own.id == card) {
                edit(card);
            }
        });
    }

    fn send_order(&self, cx: &mut Context, id: NodeId, card: &FaultyCard) {
        if matches!(card.rung, Rung::Resetting | Rung::Testing | Rung::Rechecking) {
            let reset = card.rung == Rung::Resetting;
            let test = card.rung != Rung::Rechecking;
            self.send(cx, id, ToNode::RepairCard(CardOrder { id: card.order, card: card.id.clone(), reset, test }));
        }
    }

    fn reboot_for(&mut self, cx: &mut Context, id: NodeId, card: &FaultyCard) {
        let reason = self.own_reason(&format!("Repair of {}: {}", card.id, card.fault), cx.now);
        self.request_reboot(id, true, None, reason);
        self.climb(cx, id, &card.id, Rung::Rebooting, "its node is drained for a reboot");
    }

    fn leave_out(&mut self, cx: &mut Context, id: NodeId, card: &str, why: String) {
        let text = format!("left out: {why}");
        self.edit_card(id, card, |card| card.story.push(why));
        self.climb(cx, id, card, Rung::LeftOut, &text);
    }

    /// The node has carried out an order.
    pub fn repair_done(&mut self, cx: &mut Context, id: NodeId, order: &CardOrder, failure: Option<String>) {
        let awaits_it = |card: &&FaultyCard| card.order == order.id;
        let Some(card) = self.get(id).and_then(|node| node.faulty_card(&order.card)).filter(awaits_it).cloned() else {
            return cx.log_dropped(format!("the end of a repair of {}, which has moved on", order.card));
        };
        let settings = &self.config.extras.repair;
        let deed = if card.rung == Rung::Resetting { "a reset" } else { "a reboot" };
        match failure {
            // What is still wrong with it is in the node's report, and counts as a new fault.
            _ if card.rung == Rung::Rechecking => {
                self.give_back(cx, id, &card.id, IncidentKind::Progress, "checked again");
            }
            None if settings.resume => {
                self.give_back(cx, id, &card.id, IncidentKind::Repaired, &format!("repaired by {deed}"));
            }
            None => {
                self.record(cx, id, &card.id, IncidentKind::Repaired, &format!("repaired by {deed}"));
                self.leave_out(cx, id, &card.id, format!("{deed} has repaired it, and repair.resume is off"));
            }
            Some(cause) if card.rung == Rung::Resetting && settings.reboot => {
                let text = format!("{deed} did not help: {cause}");
                self.record(cx, id, &card.id, IncidentKind::Progress, &text);
                self.edit_card(id, &card.id, |card| card.story.push(text));
                self.reboot_for(cx, id, &card);
            }
            Some(cause) => self.leave_out(cx, id, &card.id, format!("{deed} did not help: {cause}")),
        }
    }

    fn give_back(&mut self, cx: &mut Context, id: NodeId, card: &str, kind: IncidentKind, text: &str) {
        cx.log_info(format!("{}: {card}: {text}", self.name(id)));
        self.record(cx, id, card, kind, text);
        self.edit(id, |node| node.faulty_cards.retain(|own| own.id != card));
        self.follow_cards(cx, id);
        self.status_changed(cx, id);
    }

    /// For a node that has registered. A boot does all that a reset would, so only the test is left.
    pub(super) fn take_up_repairs(&mut self, cx: &mut Context, id: NodeId, has_booted: bool) {
        let Some(node) = self.get(id).cloned() else { return };
        for card in &node.faulty_cards {
            if has_booted && card.rung.is_under_repair() {
                self.climb(cx, id, &card.id, Rung::Testing, "its node has rebooted");
            } else {
                self.send_order(cx, id, card);
            }
        }
    }

    /// For a node that an administrator has taken out of service, which frees its turn. A reboot that is due goes on.
    pub(super) fn call_off_repairs(&mut self, cx: &mut Context, id: NodeId) {
        let Some(node) = self.get(id).cloned().filter(|node| node.reboot_request.is_none()) else { return };
        for card in node.faulty_cards.iter().filter(|card| card.rung.is_under_repair()) {
            self.leave_out(cx, id, &card.id, "an administrator has called its repair off".to_owned());
        }
    }

    /// An administrator says that the card is well. The node forgets its Xids, and the ladder its earlier repairs.
    pub(super) fn recheck(&mut self, cx: &mut Context, id: NodeId, card: &FaultyCard) {
        if matches!(card.rung, Rung::Waiting | Rung::LeftOut) {
            self.edit(id, |node| node.repair_times.retain(|(own, _)| *own != card.id));
            self.edit_card(id, &card.id, |card| card.story.clear());
            self.climb(cx, id, &card.id, Rung::Rechecking, "an administrator has resumed it");
        }
    }
}
