//! The memory of faults. The history gets each fault and each step of a repair; a node keeps what bears on decisions.

use std::collections::BTreeMap;

use proto::accounting::{Event, Incident, IncidentKind};
use proto::device::{Health, NodeReport, Remedy};
use proto::{JobId, Time};
use select_tres::NodeId;

use super::Nodes;
use crate::change::HistoryEntry;
use crate::context::Context;
use crate::model::{FaultyCard, Node, Rung};

/// The faulty cards of a report, by id. Of a card's MIG instances the worst speaks for all.
fn faulty_cards(report: &NodeReport, now: Time) -> BTreeMap<&str, FaultyCard> {
    let mut cards = BTreeMap::<&str, FaultyCard>::new();
    for device in report.devices.iter().filter(|device| device.health != Health::Healthy) {
        let found = FaultyCard {
            id: device.card().to_owned(),
            fault: device.fault.clone(),
            has_failed: device.health == Health::Failed,
            // What no driver has found has no name to be reset by, and may be missing for good.
            remedy: if device.detected { device.remedy } else { Remedy::Wait },
            since: now,
            ..FaultyCard::default()
        };
        if cards.get(device.card()).is_none_or(|known| is_worse(&found, known)) {
            cards.insert(device.card(), found);
        }
    }
    cards
}

fn is_worse(card: &FaultyCard, than: &FaultyCard) -> bool {
    card.remedy > than.remedy || (card.has_failed && !than.has_failed)
}

/// Heat, for one, passes by itself and says little about the node.
fn is_grave(card: &FaultyCard) -> bool {
    card.has_failed || card.remedy != Remedy::Wait
}

impl Nodes {
    /// `card` is empty for what concerns the whole node.
    pub(super) fn record(&self, cx: &mut Context, id: NodeId, card: &str, kind: IncidentKind, text: &str) {
        self.record_incident(cx, id, Incident { kind, card: card.to_owned(), job: None }, text);
    }

    fn record_incident(&self, cx: &mut Context, id: NodeId, incident: Incident, text: &str) {
        let reason = if incident.card.is_empty() { text.to_owned() } else { format!("{}: {text}", incident.card) };
        let event = Event {
            node: Some(self.name(id).to_string()),
            start: cx.now,
            end: Some(cx.now),
            reason,
            user: self.config.slurm_user.clone(),
            uid: Some(0),
            incident: Some(incident),
            ..Event::default()
        };
        cx.tell_history(HistoryEntry::Incident(event));
    }

    /// For a fault of the node as a whole.
    pub fn note_node_fault(&mut self, cx: &mut Context, id: NodeId, text: &str) {
        self.record(cx, id, "", IncidentKind::Fault, text);
        self.count_fault(cx, id);
    }

    /// The same, for a fault that the node is drained for.
    pub fn drain_for_fault(&mut self, cx: &mut Context, id: NodeId, text: &str) {
        if self.get(id).is_some_and(|node| !node.drain) {
            self.note_node_fault(cx, id, text);
            self.drain_because(cx, id, text);
        }
    }

    /// For a job that has lost a card to a fault or, with an empty `card`, the node.
    pub fn note_job_hurt(&self, cx: &mut Context, id: NodeId, card: &str, job: JobId) {
        let incident = Incident { kind: IncidentKind::JobHurt, card: card.to_owned(), job: Some(job) };
        self.record_incident(cx, id, incident, &format!("job {job} has lost it"));
    }

    /// Keeps the times of as many faults as make a node unreliable.
    fn count_fault(&mut self, cx: &mut Context, id: NodeId) {
        let most = usize::from(self.config.extras.repair.unreliable_after_faults);
        self.edit(id, |node| {
            node.fault_times.push(cx.now);
            node.fault_times.drain(..node.fault_times.len().saturating_sub(most));
        });
        self.status_changed(cx, id);
    }

    /// Until when the node counts as one that keeps failing, if it does now.
    pub fn unreliable_until(&self, node: &Node, now: Time) -> Option<Time> {
        let settings = &self.config.extras.repair;
        let earliest =
            node.fault_times.iter().nth_back(usize::from(settings.unreliable_after_faults).checked_sub(1)?)?;
        let until = earliest + settings.memory_seconds();
        (now < until).then_some(until)
    }

    /// Squares the node's faulty cards with its last report.
    pub(super) fn follow_cards(&mut self, cx: &mut Context, id: NodeId) {
        let Some(node) = self.get(id).cloned() else { return };
        let Some(report) = &node.report else { return };
        let mut reported = faulty_cards(report, cx.now);
        let is_all_well = reported.is_empty();
        let mut cards = Vec::new();
        let mut has_grave_news = false;
        for mut card in node.faulty_cards.iter().cloned() {
            let is_listed = report.devices.iter().any(|device| device.card() == card.id);
            match reported.remove(card.id.as_str()) {
                Some(found) if !card.rung.keeps_closed() && is_worse(&found, &card) => {
                    has_grave_news |= !is_grave(&card);
                    self.take_worse_fault(cx, id, &mut card, found);
                }
                Some(_) => {}
                None if !is_listed && (!card.rung.keeps_closed() || (is_all_well && card.rung == Rung::LeftOut)) => {
                    self.record(cx, id, &card.id, IncidentKind::Progress, "it is not in the node any more");
                    continue;
                }
                None if !card.rung.keeps_closed() => {
                    self.record(cx, id, &card.id, IncidentKind::Progress, "healthy again");
                    continue;
                }
                None => {}
            }
            cards.push(card);
        }
        for card in reported.into_values() {
            self.record(cx, id, &card.id, IncidentKind::Fault, &card.fault);
            has_grave_news |= is_grave(&card);
            if card.has_failed {
                self.changes.failed_cards.push((id, card.id.clone()));
            }
            cards.push(card);
        }
        if cards != node.faulty_cards {
            self.edit(id, |node| node.faulty_cards = cards);
            self.tend_soon(id);
        }
        // Cards that fail together have one cause.
        if has_grave_news {
            self.count_fault(cx, id);
        }
        self.close_devices(id, cx.now);
    }

    fn take_worse_fault(&mut self, cx: &mut Context, id: NodeId, card: &mut FaultyCard, found: FaultyCard) {
        self.record(cx, id, &card.id, IncidentKind::Progress, &format!("worse: {}", found.fault));
        if found.has_failed && !card.has_failed {
            self.changes.failed_cards.push((id, card.id.clone()));
        }
        if card.remedy == Remedy::Wait {
            card.since = cx.now;
        }
        card.fault = found.fault;
        card.has_failed |= found.has_failed;
        card.remedy = card.remedy.max(found.remedy);
    }
}
