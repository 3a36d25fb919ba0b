//! Taking in what a node reports of its hardware and devices.

use std::sync::Arc;

use gres::Inventory;
use proto::device::{Health, NodeReport};
use proto::{Refusal, Time};
use select_tres::NodeId;

use super::Nodes;
use super::devices::{self, HealthChange};
use crate::context::Context;
use crate::model::{ClosedDevice, Node};
use crate::refusal::Refused;

impl Nodes {
    /// Gives what the jobs that hold a device must learn: its failure, or a new warning.
    pub fn take_report(&mut self, cx: &mut Context, id: NodeId, report: NodeReport) -> Vec<HealthChange> {
        let Some(before) = self.get(id).cloned() else { return Vec::new() };
        let report = Arc::new(report);
        self.annotate(id, |node| node.take_report(report.clone(), cx.now));
        if before.report.as_ref().is_none_or(|old| !devices::same_inventory(old, &report)) {
            self.take_inventory(cx, id, before.report.is_some());
        }
        self.follow_cards(cx, id);

        let mut news = Vec::new();
        for change in devices::changes(before.report.as_deref(), &report) {
            let text = format!("{}: {}", before.name, change.text);
            // After a restart of the controller, a fault that it knew of is no news.
            let is_new = before.report.is_some() || !before.closed_devices.contains_key(&change.device);
            if is_new {
                let time = jiff::Timestamp::from_second(cx.now).unwrap_or_default();
                self.edit(id, |node| node.comment = Some(format!("{time} {}", change.text)));
                match change.health {
                    Health::Healthy => cx.log_info(text.clone()),
                    Health::Warning | Health::Failed => cx.log_error(text.clone()),
                }
            }
            if change.health == Health::Failed || (is_new && change.health == Health::Warning) {
                news.push(HealthChange { text, ..change });
            }
        }
        self.follow_node_faults(cx, &before, &report);
        news
    }

    /// Drains the node for a fault of the whole, and resumes it once the fault that it was drained for has cleared.
    fn follow_node_faults(&mut self, cx: &mut Context, before: &Node, report: &NodeReport) {
        let fault_in = |report: &NodeReport| devices::drain_reason(&self.config, &before.config, report);
        if let Some(problem) = &report.problem {
            self.drain_for_fault(cx, before.id, problem);
        } else if let Some(fault) = fault_in(report) {
            // A card's fault has been counted already, and a slip in slurm.conf is none.
            self.drain_because(cx, before.id, &fault);
        } else if let Some(cleared) = before.report.as_deref().and_then(fault_in)
            && before.drain
            && !before.is_down()
            && before.reason.as_ref().is_some_and(|reason| reason.text == cleared)
        {
            self.resume(cx, before.id);
        }
    }

    /// All that a node has, whatever `scontrol update` has said of it.
    pub(super) fn whole_inventory(&self, node: &Node) -> Inventory {
        devices::inventory(&self.config, self.config.node(&node.name).unwrap_or(&node.config), node.report.as_deref())
    }

    /// Works out a node's devices again. `was_reported` if the old ones were the node's own word.
    pub(super) fn take_inventory(&mut self, cx: &mut Context, id: NodeId, was_reported: bool) {
        let Some(node) = self.get(id).cloned() else { return };
        let mut inventory = self.whole_inventory(&node);
        if node.edits.iter().any(|(key, _)| key == "gres") {
            inventory = devices::updated(inventory, &node.config.gres);
        }
        if inventory == *node.inventory {
            return;
        }
        let has_moved = |(device, place)| inventory.place_of(device).is_some_and(|new_place| new_place != place);
        if was_reported && !node.jobs.is_empty() && node.inventory.devices.iter().zip(0..).any(has_moved) {
            let name = &node.name;
            cx.log_error(format!("the devices of {name} have changed places; it takes no new job until it is idle"));
            self.reshuffled.insert(id);
        }
        self.annotate(id, |node| node.inventory = Arc::new(inventory));
        self.spec_changed(cx, id);
    }

    /// Closes the devices that the last report or a repair speaks against, and opens the others.
    pub(super) fn close_devices(&mut self, id: NodeId, now: Time) {
        let Some(node) = self.get(id) else { return };
        let Some(report) = &node.report else { return };
        let mut reasons = devices::closed(report);
        for card in node.faulty_cards.iter().filter(|card| card.rung.keeps_closed()) {
            reasons.extend(node.places_of(&card.id).map(|place| (place, card.progress().unwrap_or_default())));
        }
        let mut closed = node.closed_devices.clone();
        closed.retain(|_, device| device.by_admin);
        for (place, reason) in reasons {
            let since = node.closed_devices.get(&place).map_or(now, |earlier| earlier.since);
            closed.entry(place).or_insert(ClosedDevice { reason, since, by_admin: false });
        }
        if closed != node.closed_devices {
            self.edit(id, |node| node.closed_devices = closed);
            self.changes.closed_devices.insert(id);
        }
    }

    /// Closes a device to new jobs, or without a reason opens it again.
    pub fn drain_device(
        &mut self,
        cx: &mut Context,
        name: &str,
        device: u32,
        reason: Option<String>,
    ) -> Result<(), Refusal> {
        let now = cx.now;
        let node =
            self.named(name).cloned().ok_or_else(|| Refused::NodeName.note(format!("there is no node {name}")))?;
        let count = node.inventory.devices.len();
        if device as usize >= count {
            return Err(Refused::Gres.note(format!("{name} has {count} devices")));
        }
        let resumed_card = if reason.is_none() { node.faulty_card_at(device) } else { None };
        self.edit(node.id, |node| {
            match reason {
                Some(reason) => node.closed_devices.insert(device, ClosedDevice { reason, since: now, by_admin: true }),
                None => node.closed_devices.remove(&device),
            };
        });
        self.changes.closed_devices.insert(node.id);
        if let Some(card) = resumed_card {
            self.recheck(cx, node.id, card);
        }
        self.close_devices(node.id, now);
        self.tend_soon(node.id);
        Ok(())
    }
}
