//! Asking each device how it is.

use std::collections::HashMap;
use std::path::Path;
use std::sync::PoisonError;
use std::time::Instant;

use gres::backend::nvml::Condition;
use gres::backend::plugin::Plugin;
use gres::backend::xid::{self, Meaning};
use gres::backend::{Fault, Found, Remedy, UNLISTED};
use itertools::Itertools;

use super::driver::{self, Call, IfReleased};
use super::error::Error;
use super::ledger::{Incident, now_millis};
use super::source::{Gpus, Key, Source};
use super::tracker::{State, Tracker};

/// The first scan, of all sources at once.
pub(super) fn scan_all(tracker: &Tracker) {
    judge_old_xids(&mut tracker.state().ledger.incidents);
    std::thread::scope(|scope| {
        for source in 0..tracker.sources.len() {
            scope.spawn(move || scan(tracker, source, IfReleased::Insist));
        }
    });
    tracker.merge(&mut tracker.state());
    check_files(tracker);
}

/// An earlier release stored Xids with no remedy, and harmless ones too.
fn judge_old_xids(incidents: &mut Vec<Incident>) {
    incidents.retain_mut(|incident| match incident.xid.map(xid::meaning) {
        Some(Meaning::Closes(fault) | Meaning::Depends(Some(fault))) => {
            incident.fault.remedy = fault.remedy;
            true
        }
        other => other.is_none(),
    });
}

/// Lists a source's devices afresh and checks them all.
pub(super) fn scan(tracker: &Tracker, source: usize, if_released: IfReleased) {
    let error = match &tracker.sources[source] {
        Source::Gpus(gpus) => match scan_gpus(tracker, source, gpus, if_released) {
            Err(driver::Error::LetGo) => return,
            outcome => outcome.err().map(|error| error.to_string()),
        },
        Source::Plugin(plugin) => scan_plugin(tracker, source, plugin),
    };
    let mut state = tracker.state();
    if let Some(cause) = &error
        && state.listings[source].error != error
    {
        tracing::error!("{cause}");
    }
    state.listings[source].error = error;
    let now = now_millis();
    let hold = u64::from(tracker.config.extras.health.xid_hold_seconds) * 1000;
    state.ledger.incidents.retain(|incident| {
        let has_passed = incident.fault.remedy == Remedy::Wait && now >= incident.millis + hold;
        !has_passed && !incident.xid.is_some_and(|xid| tracker.ignores_xid(xid))
    });
    if state.published.is_some() {
        tracker.merge(&mut state);
        tracker.publish(&mut state);
    }
}

/// Whether slurmd has been off the driver since the last scan, and is back.
pub(super) fn has_returned(tracker: &Tracker) -> bool {
    let Some((_, gpus)) = tracker.gpus() else { return false };
    !tracker.is_off_driver() && gpus.driver.access.returns() != tracker.state().scanned_returns
}

fn scan_gpus(tracker: &Tracker, source: usize, gpus: &Gpus, if_released: IfReleased) -> Result<(), driver::Error> {
    let _turn = gpus.scanning.lock().unwrap_or_else(PoisonError::into_inner);
    let returns = gpus.driver.access.returns();
    gpus.driver.renew();
    let fresh: Result<Vec<Found>, _> = gpus.driver.call("", Call::Fingerprint, if_released);
    let known = tracker.state().listings[source].devices.clone();
    let listed = known.iter().map(|(found, _)| found).chain(fresh.iter().flatten());
    let cards: Vec<String> = listed.map(|found| found.card().to_owned()).unique().collect();
    let checks = examine(tracker, &cards, if_released).ok_or(driver::Error::LetGo)?;

    // The listing and the checks are taken in together, so that no report shows a card that has not been checked.
    let mut state = tracker.state();
    state.scanned_returns = returns;
    take_checks(&mut state, source, checks);
    let jobs_run = !state.ledger.jobs.is_empty();
    let listing = &mut state.listings[source];
    listing.update(fresh?, jobs_run);
    let gone = listing.devices.iter().filter(|(_, gone)| *gone);
    listing.faults = gone.map(|(found, _)| (found.id.clone(), Fault::warning(UNLISTED))).collect();
    Ok(())
}

struct Checks {
    began: Instant,
    conditions: HashMap<String, Condition>,
}

/// Nothing if slurmd has let go of the driver. A link that is down may be the far card's fault, so that is checked too.
fn examine(tracker: &Tracker, cards: &[String], if_released: IfReleased) -> Option<Checks> {
    let (source, gpus) = tracker.gpus()?;
    let began = Instant::now();
    let check = |card: &String| match gpus.driver.call(card, Call::Check, if_released) {
        Ok(condition) => Some((card.clone(), condition)),
        Err(driver::Error::LetGo) => None,
        Err(cause) => Some((card.clone(), Condition::from(Some(Fault::warning(cause.to_string()))))),
    };
    let check_all = |cards: &[String]| -> Option<HashMap<String, Condition>> {
        std::thread::scope(|scope| {
            let threads = cards.iter().map(|card| scope.spawn(|| check(card))).collect_vec();
            threads.into_iter().map(|thread| thread.join().ok()?).collect()
        })
    };
    let mut conditions = check_all(cards)?;
    let state = tracker.state();
    let down =
        conditions.iter().filter_map(|(card, own)| Some(state.ledger.cards.get(card)?.links_down(own))).flatten();
    let peers = down.filter_map(|link| state.cards(source).card_at(link.peer.as_ref()?));
    let peers: Vec<String> = peers.unique().map(str::to_owned).collect();
    drop(state);
    conditions.extend(check_all(&peers)?);
    Some(Checks { began, conditions })
}

fn take_checks(state: &mut State, source: usize, checks: Checks) {
    let records = state.ledger.cards.clone();
    for (card, condition) in checks.conditions {
        // Of two checks that overlap, either may have the older readings, which must not pass for a reset.
        let overlaps = state.listings[source].checked_at.get(&card).is_some_and(|last| *last > checks.began);
        if !overlaps && state.ledger.card(&card).follow(&condition) {
            forget_faults(state, source, &card, Remedy::Reboot);
        }
        let listing = &mut state.listings[source];
        listing.checked_at.insert(card.clone(), Instant::now());
        listing.conditions.insert(card, condition);
    }
    if state.ledger.cards != records {
        state.ledger.save();
    }
}

/// For a card that has been reset. Incidents that need more than `remedy` stay.
pub(super) fn forget_faults(state: &mut State, source: usize, card: &str, remedy: Remedy) {
    state.ledger.incidents.retain(|incident| incident.card != card || incident.fault.remedy > remedy);
    let record = state.ledger.card(card);
    record.has_contained_error = false;
    record.reset_millis = Some(now_millis());
    state.listings[source].dcgm_faults.retain(|(own, fault)| own != card || fault.remedy != Remedy::Reset);
    state.ledger.save();
}

/// A plugin that does not answer closes its devices, but its jobs go on.
fn scan_plugin(tracker: &Tracker, source: usize, plugin: &Plugin) -> Option<String> {
    let fingerprint = plugin.fingerprint();
    let mut state = tracker.state();
    let jobs_run = !state.ledger.jobs.is_empty();
    let listing = &mut state.listings[source];
    match fingerprint {
        Ok(fingerprint) => {
            listing.update(fingerprint.devices.iter().map(|(found, _)| found.clone()).collect(), jobs_run);
            let gone = listing.devices.iter().filter(|(_, gone)| *gone);
            let gone = gone.map(|(found, _)| (found.id.clone(), Fault::failure("its plugin no longer lists it")));
            let told = fingerprint.devices.into_iter().filter_map(|(found, fault)| Some((found.id, fault?)));
            listing.faults = told.chain(gone).collect();
            listing.files = fingerprint.files;
            None
        }
        Err(error) => {
            let cause = error.to_string();
            for (found, _) in &listing.devices {
                let failure = listing.faults.remove(&found.id).filter(|fault| fault.failed);
                listing.faults.insert(found.id.clone(), failure.unwrap_or_else(|| Fault::warning(&cause)));
            }
            Some(cause)
        }
    }
}

/// The check before and after a job.
pub(super) fn check_devices(tracker: &Tracker, keys: &[Key]) {
    let Some((source, _)) = tracker.gpus() else { return };
    let asked = |found: &&Found| keys.iter().any(|key| key.name == gres::GPU && key.id == found.id);
    let state = tracker.state();
    let cards =
        state.listings[source].present().filter(asked).map(|found| found.card().to_owned()).unique().collect_vec();
    drop(state);
    check_cards(tracker, &cards, IfReleased::Skip);
}

/// False if slurmd has let go of the driver.
pub(super) fn check_cards(tracker: &Tracker, cards: &[String], if_released: IfReleased) -> bool {
    let Some(((source, _), checks)) = tracker.gpus().zip(examine(tracker, cards, if_released)) else { return false };
    let mut state = tracker.state();
    take_checks(&mut state, source, checks);
    tracker.publish(&mut state);
    true
}

pub(super) fn check_files(tracker: &Tracker) {
    let merged = tracker.state().merged.clone();
    let missing = merged.entries.iter().filter_map(|entry| {
        Some((Key::of(entry), entry.device.files.iter().find(|file| !Path::new(file).exists())?.clone()))
    });
    let missing: HashMap<Key, String> = missing.collect();
    let now = now_millis();
    let pause = u64::from(tracker.config.extras.health.interval_seconds) * 1000;
    let mut state = tracker.state();
    if state.missing_files != missing || !state.refusals.is_empty() {
        state.missing_files = missing;
        state.refusals.retain(|_, (_, since)| now < *since + pause);
        tracker.publish(&mut state);
    }
}

/// Fails devices that could not be made ready, so that the job goes elsewhere and the node stays in service.
pub(super) fn refuse(tracker: &Tracker, keys: impl IntoIterator<Item = Key>, cause: &Error) {
    let mut state = tracker.state();
    state.refusals.extend(keys.into_iter().map(|key| (key, (cause.to_string(), now_millis()))));
    tracker.publish(&mut state);
}

/// Closes a card, and says whether that is news.
pub(super) fn note_incident(tracker: &Tracker, incident: Incident) -> bool {
    let Some((source, _)) = tracker.gpus() else { return false };
    let may_have_been_reset = tracker.is_off_driver() || has_returned(tracker);
    let mut state = tracker.state();
    if may_have_been_reset {
        state.ledger.card(&incident.card).forget_last_check();
    }
    // A check that is under way shows the card as it was before.
    state.listings[source].checked_at.insert(incident.card.clone(), Instant::now());
    let before = state.ledger.incidents.len();
    state.ledger.incidents.retain(|other| {
        other.card != incident.card || other.fault != incident.fault || other.instances != incident.instances
    });
    let is_news = state.ledger.incidents.len() == before;
    state.ledger.incidents.push(incident);
    state.ledger.save();
    tracker.publish(&mut state);
    is_news
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn incidents_of_an_earlier_release_get_their_remedies() {
        let stored = |xid| format!(r#"{{"card":"a","xid":{xid},"fault":{{"failed":true,"text":""}},"millis":1}}"#);
        let mut incidents: Vec<Incident> =
            ["119", "32", "79", "null"].map(|xid| serde_json::from_str(&stored(xid)).unwrap()).into();
        judge_old_xids(&mut incidents);
        let kept = incidents.iter().map(|incident| (incident.xid, incident.fault.remedy)).collect_vec();
        assert_eq!(kept, [(Some(119), Remedy::Reset), (Some(79), Remedy::Reboot), (None, Remedy::Wait)]);
    }
}
