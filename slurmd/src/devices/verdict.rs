//! Judging a card's memory errors and links, which takes its past and its neighbours.

use std::collections::HashMap;

use gres::backend::nvml::Condition;
use gres::backend::{Fault, Found, Remedy};

use super::ledger::{CardRecord, Ledger};

/// How long a card's links may take to come up after its reset.
const TRAINING_MILLIS: u64 = 120_000;

pub(super) fn attribute<'a>(found: &'a Found, name: &str) -> Option<&'a str> {
    found.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// The last check of each card, by its id.
pub(super) struct Cards<'a> {
    pub devices: &'a [(Found, bool)],
    pub conditions: &'a HashMap<String, Condition>,
    pub ledger: &'a Ledger,
}

/// The count of uncorrectable errors does not say whom they hit. A driver that has contained one announces any that it
/// cannot contain by an Xid, and under MIG it keeps them to one instance.
pub(super) fn memory_errors(text: String, record: &CardRecord, is_sliced: bool) -> Option<Fault> {
    if record.has_contained_error {
        return None;
    }
    Some(Fault { failed: !is_sliced, text, remedy: Remedy::Reset })
}

impl<'a> Cards<'a> {
    /// A MIG instance is as well as its card.
    pub fn faults(&self, found: &Found) -> Vec<Fault> {
        let Some(condition) = self.conditions.get(found.card()) else { return Vec::new() };
        let mut faults = Vec::from_iter(condition.fault.clone());
        let Some(record) = self.ledger.cards.get(found.card()) else { return faults };
        if condition.uncorrectable_errors > 0 {
            let text = format!("{} uncorrectable ECC errors", condition.uncorrectable_errors);
            faults.extend(memory_errors(text, record, condition.is_sliced));
        }
        if has_links(condition) {
            faults.extend(self.link_down(record, condition));
            faults.extend(self.too_few_links(found, condition));
        }
        faults
    }

    pub fn card_at(&self, pci: &str) -> Option<&'a str> {
        self.devices.iter().find(|(found, _)| attribute(found, "pci") == Some(pci)).map(|(found, _)| found.card())
    }

    /// Links are down for a while after a reset. That keeps the card which was reset waiting, and spares the far one.
    fn link_down(&self, record: &CardRecord, condition: &Condition) -> Option<Fault> {
        let is_training = record.was_reset_within(TRAINING_MILLIS);
        let should_be_up = |peer: &str| self.can_be_linked_to(peer) && (is_training || !self.is_training(peer));
        let link = record.links_down(condition).find(|link| link.peer.as_deref().is_none_or(should_be_up))?;
        if is_training {
            return Some(Fault::warning(format!("NVLink {} has not come up since the reset", link.number)));
        }
        Some(Fault::warning(format!("NVLink {} is down", link.number)).needs(Remedy::Reset))
    }

    fn is_training(&self, pci: &str) -> bool {
        let record = self.card_at(pci).and_then(|card| self.ledger.cards.get(card));
        record.is_some_and(|record| record.was_reset_within(TRAINING_MILLIS))
    }

    /// A link to a card that is lost, has crashed or has MIG on reads as down, through no fault of the near end.
    fn can_be_linked_to(&self, pci: &str) -> bool {
        let Some(card) = self.card_at(pci) else { return false };
        let has_crashed = self.ledger.incidents.iter().any(|incident| incident.card == card && incident.fault.failed);
        !has_crashed && self.conditions.get(card).is_some_and(has_links)
    }

    /// Like cards on a switch have equal counts. This finds links that train late, or have been dead since the boot.
    fn too_few_links(&self, found: &Found, condition: &Condition) -> Option<Fault> {
        let alike = self.devices.iter().filter(|(other, _)| other.type_name == found.type_name);
        let conditions = alike.filter_map(|(other, _)| self.conditions.get(other.card()));
        let usual = conditions.map(|other| other.links.iter().filter(|link| link.to_switch).count()).max()?;
        let up = condition.links.len();
        (up < usual).then(|| Fault::warning(format!("only {up} NVLinks are up, where its neighbours have {usual}")))
    }
}

fn has_links(condition: &Condition) -> bool {
    condition.index.is_some() && !condition.is_sliced
}
