//! Xids, from NVML, the kernel's log and DCGM, and the incidents that they leave.

use std::sync::PoisonError;

use gres::backend::xid::{self, Meaning, Xid};
use gres::backend::{Fault, Remedy};

use super::driver::IfReleased;
use super::health;
use super::ledger::{Incident, now_millis};
use super::tracker::Tracker;

/// Takes in all that NVML and the kernel's log have announced.
pub(super) fn catch_up(tracker: &Tracker) {
    let Some((_, gpus)) = tracker.gpus() else { return };
    let mut announced = gpus.announced.lock().unwrap_or_else(PoisonError::into_inner);
    let events: Vec<Xid> = announced.events.try_iter().collect();
    // Where the log cannot be read, as in a container, NVML's events must do.
    let records = announced.kernel_log.read().unwrap_or_default();
    let mut state = tracker.state();
    let is_backlog = !std::mem::replace(&mut announced.has_read_log, true);
    let last_read = state.ledger.kernel_sequence;
    if let Some(last) = records.last() {
        state.ledger.kernel_sequence = Some(last.sequence);
    }
    // What was logged before slurmd first ran may have been cured since, unseen. The driver's verdict covers that.
    let is_new = |sequence: u64| !is_backlog || last_read.is_some_and(|last| sequence > last);
    let logged: Vec<Xid> =
        records.into_iter().filter(|record| is_new(record.sequence)).filter_map(|record| record.xid).collect();
    if is_backlog || !logged.is_empty() {
        state.ledger.save();
    }
    drop(state);
    let mut xids: Vec<(&Xid, bool)> = events.iter().map(|xid| (xid, true)).collect();
    xids.extend(logged.iter().map(|xid| (xid, false)));
    // The driver announces a memory error before it says that it has contained it.
    xids.sort_by_key(|(xid, _)| xid::meaning(xid.number) != Meaning::Contained);
    for (xid, is_event) in xids {
        note_announced(tracker, xid, is_event);
    }
}

/// Most Xids come both ways, so the kernel's log adds to a step's errors only those that are news.
fn note_announced(tracker: &Tracker, xid: &Xid, is_event: bool) {
    let Some((source, _)) = tracker.gpus() else { return };
    let mut state = tracker.state();
    let Some(card) = state.cards(source).card_at(&xid.card).map(str::to_owned) else { return };
    let instances = state.listings[source].conditions.get(&card).map(|own| own.instances.clone()).unwrap_or_default();
    let hit = instances.into_iter().filter(|(number, _)| xid.instance.is_none_or(|hit| hit == *number));
    let hit: Vec<String> = hit.map(|(_, id)| id).collect();
    if is_event || !state.ledger.has_seen(&card, xid.number) {
        for meter in state.ledger.steps.iter_mut().flat_map(|step| &mut step.meters) {
            if meter.key.id == card || hit.contains(&meter.key.id) {
                meter.errors = meter.errors.saturating_add(1);
            }
        }
        tracing::info!("Xid {} on {card}", xid.number);
    }
    drop(state);
    note(tracker, &card, xid.number, if xid.instance.is_some() { hit } else { Vec::new() });
}

/// `instances` are the MIG devices that it happened in, if that is known.
pub(super) fn note(tracker: &Tracker, card: &str, number: u64, instances: Vec<String>) {
    let Some((source, _)) = tracker.gpus() else { return };
    tracker.state().ledger.card(card).xids.insert(number);
    let check = || health::check_cards(tracker, &[card.to_owned()], IfReleased::Skip);
    let incident = |fault, instances| Incident {
        card: card.to_owned(),
        xid: Some(number),
        fault,
        millis: now_millis(),
        instances,
    };
    match xid::meaning(number) {
        Meaning::Contained => {
            tracker.state().ledger.card(card).has_contained_error = true;
            tracker.state().ledger.save();
            check();
        }
        _ if tracker.ignores_xid(number) => {}
        Meaning::Harmless => {}
        Meaning::Depends(fault) => {
            let is_checked = check();
            if !is_checked {
                close_until_checked(tracker, source, card, number);
            }
            let verdict = tracker.state().listings[source].conditions.get(card).and_then(|own| own.verdict);
            // While the driver is released, the check at its return has the verdict.
            let is_settled = verdict == Some(Remedy::Wait) || (verdict.is_some() && !is_checked);
            if let Some(fault) = fault
                && !is_settled
            {
                health::note_incident(tracker, incident(fault, instances));
            }
        }
        // The card is closed before it is checked, since a call to it may well hang.
        Meaning::Closes(fault) => {
            if health::note_incident(tracker, incident(fault, Vec::new())) {
                check();
            }
        }
    }
}

/// While the driver is released, an Xid may be the only sign that its verdict on a card has changed.
fn close_until_checked(tracker: &Tracker, source: usize, card: &str, number: u64) {
    let mut state = tracker.state();
    if let Some(condition) = state.listings[source].conditions.get_mut(card) {
        condition.fault.get_or_insert(Fault::warning(format!("Xid {number}: the driver has yet to be asked about it")));
    }
    tracker.publish(&mut state);
}
