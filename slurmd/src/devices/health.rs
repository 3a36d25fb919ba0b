//! Asking each device how it is.

use std::collections::HashMap;
use std::path::Path;

use gres::backend::nvml::xid_fault;
use gres::backend::plugin::Plugin;
use gres::backend::{Fault, Found, UNLISTED};

use super::error::Error;
use super::ledger::{Incident, now_millis};
use super::source::{Gpus, Key, Source};
use super::tracker::Tracker;

/// The first scan, of all sources at once.
pub(super) fn scan_all(tracker: &Tracker) {
    std::thread::scope(|scope| {
        for source in 0..tracker.sources.len() {
            scope.spawn(move || scan(tracker, source));
        }
    });
    tracker.merge(&mut tracker.state());
    check_files(tracker);
}

/// Lists a source's devices afresh and checks them all.
pub(super) fn scan(tracker: &Tracker, source: usize) {
    let error = match &tracker.sources[source] {
        Source::Gpus(gpus) => scan_gpus(tracker, source, gpus),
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
    state.ledger.incidents.retain(|own| now < own.millis + hold && !own.xid.is_some_and(|xid| ignores(tracker, xid)));
    if state.published.is_some() {
        tracker.merge(&mut state);
        tracker.publish(&mut state);
    }
}

fn scan_gpus(tracker: &Tracker, source: usize, gpus: &Gpus) -> Option<String> {
    let fresh = gpus.fingerprint();
    let devices = {
        let mut state = tracker.state();
        let jobs_run = !state.ledger.jobs.is_empty();
        if let Ok(fresh) = &fresh {
            state.listings[source].update(fresh.clone(), jobs_run);
        }
        state.listings[source].devices.clone()
    };
    let mut of_cards: HashMap<&str, Option<Fault>> = HashMap::new();
    let mut faults = HashMap::new();
    for (found, gone) in &devices {
        let fault = of_cards.entry(found.card()).or_insert_with(|| gpus.fault(found));
        let gone = gone.then(|| Fault::warning(UNLISTED));
        if let Some(worst) = Fault::worst(fault.clone().into_iter().chain(gone)) {
            faults.insert(found.id.clone(), worst);
        }
    }
    tracker.state().listings[source].faults = faults;
    fresh.err().map(|error| error.to_string())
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

/// The GPU source with its place, and those of these devices that it lists.
fn detected_gpus<'a>(tracker: &'a Tracker, keys: &[Key]) -> Option<(usize, &'a Gpus, Vec<Found>)> {
    let (source, gpus) = tracker.sources.iter().enumerate().find_map(|(place, own)| Some((place, own.gpus()?)))?;
    let asked = |found: &Found| keys.iter().any(|key| key.name == gres::GPU && key.id == found.id);
    Some((source, gpus, tracker.state().listings[source].present().filter(|found| asked(found)).cloned().collect()))
}

/// The check before and after a job.
pub(super) fn check_devices(tracker: &Tracker, keys: &[Key]) {
    let Some((source, gpus, devices)) = detected_gpus(tracker, keys) else { return };
    let faults: Vec<_> = devices.into_iter().map(|found| (gpus.fault(&found), found.id)).collect();
    let mut state = tracker.state();
    for (fault, id) in faults {
        match fault {
            Some(fault) => state.listings[source].faults.insert(id, fault),
            None => state.listings[source].faults.remove(&id),
        };
    }
    tracker.publish(&mut state);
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

/// A DCGM that does not answer says nothing about the GPUs.
pub(super) fn ask_dcgm(tracker: &Tracker, source: usize, armed: &mut Option<bool>) {
    let Some(dcgm) = tracker.sources[source].gpus().and_then(Gpus::dcgm) else { return };
    let faults = (if *armed == Some(true) { Ok(()) } else { dcgm.arm() }).and_then(|()| dcgm.health());
    if let Err(cause) = &faults
        && *armed != Some(false)
    {
        tracing::warn!("dcgmi {cause}");
    }
    *armed = Some(faults.is_ok());
    let mut state = tracker.state();
    state.listings[source].dcgm_faults = faults.unwrap_or_default();
    tracker.publish(&mut state);
}

/// Runs DCGM's diagnostic on those of the GPUs that are whole cards which no job holds.
pub(super) fn diagnose(tracker: &Tracker, keys: &[Key]) {
    let level = tracker.config.extras.health.dcgm_diag_level;
    let free = |key: &&Key| level > 0 && !tracker.state().ledger.jobs.iter().any(|job| job.holds(key));
    let keys: Vec<Key> = keys.iter().filter(free).cloned().collect();
    let Some((_, gpus, mut cards)) = detected_gpus(tracker, &keys) else { return };
    cards.retain(|card| card.parent.is_none());
    let Some(dcgm) = gpus.dcgm() else { return };
    if cards.is_empty() {
        return;
    }
    let faults = dcgm.diagnose(level, &cards.iter().map(|card| card.ordinal).collect::<Vec<_>>());
    for (gpu, fault) in faults.inspect_err(|cause| tracing::warn!("dcgmi {cause}")).unwrap_or_default() {
        if let Some(card) = cards.iter().find(|card| card.ordinal == gpu) {
            note_incident(tracker, &card.id, None, fault);
        }
    }
}

fn ignores(tracker: &Tracker, xid: u64) -> bool {
    tracker.config.extras.health.ignore_xids.iter().any(|ignored| u64::from(*ignored) == xid)
}

pub(super) fn note_xid(tracker: &Tracker, card: &str, xid: u64) {
    let mut state = tracker.state();
    for meter in state.ledger.steps.iter_mut().flat_map(|step| &mut step.meters) {
        if meter.key.id == card {
            meter.errors = meter.errors.saturating_add(1);
        }
    }
    drop(state);
    tracing::info!("Xid {xid} on {card}");
    if let Some(fault) = xid_fault(xid)
        && !ignores(tracker, xid)
    {
        note_incident(tracker, card, Some(xid), fault);
    }
}

fn note_incident(tracker: &Tracker, card: &str, xid: Option<u64>, fault: Fault) {
    let mut state = tracker.state();
    state.ledger.incidents.retain(|other| other.card != card || other.fault != fault);
    state.ledger.incidents.push(Incident { card: card.to_owned(), xid, fault, millis: now_millis() });
    state.ledger.save();
    tracker.publish(&mut state);
}
