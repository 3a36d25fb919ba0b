//! Asking DCGM, where it is installed.

use gres::backend::dcgm::{Cause, Dcgm, Tested};
use gres::backend::{Fault, Remedy};

use super::ledger::{Incident, now_millis};
use super::source::Key;
use super::tracker::Tracker;
use super::{health, verdict, xids};

/// DCGM judges by the samples of the last minute or so, which may be from before a reset.
const STALE_MILLIS: u64 = 120_000;

/// Each card with DCGM's id for it. A DCGM that does not say has counted the cards as NVML did when all were there.
fn ids(tracker: &Tracker, dcgm: &Dcgm) -> Vec<(String, u32)> {
    let listed = dcgm.ids().inspect_err(|cause| tracing::debug!("dcgmi {cause}")).unwrap_or_default();
    if !listed.is_empty() {
        return listed;
    }
    let state = tracker.state();
    state.ledger.cards.iter().filter_map(|(card, record)| Some((card.clone(), record.first_index?))).collect()
}

/// A DCGM that does not answer says nothing about the GPUs. `armed` is whether the last try worked.
pub(super) fn ask(tracker: &Tracker, armed: &mut Option<bool>) {
    let Some((source, gpus)) = tracker.gpus() else { return };
    let Some(dcgm) = gpus.dcgm() else { return };
    let incidents = (if *armed == Some(true) { Ok(()) } else { dcgm.arm() }).and_then(|()| dcgm.health());
    if let Err(cause) = &incidents
        && *armed != Some(false)
    {
        tracing::warn!("dcgmi {cause}");
    }
    *armed = Some(incidents.is_ok());
    let incidents = incidents.unwrap_or_default();
    let ids = if incidents.is_empty() { Vec::new() } else { ids(tracker, dcgm) };
    let mut faults = Vec::new();
    for (id, cause) in incidents {
        if let Some((card, _)) = ids.iter().find(|(_, own)| *own == id) {
            faults.extend(judge(tracker, source, card, cause).map(|fault| (card.clone(), fault)));
        }
    }
    let mut state = tracker.state();
    faults.retain(|(card, fault)| {
        fault.remedy != Remedy::Reset || !state.ledger.card(card).was_reset_within(STALE_MILLIS)
    });
    state.listings[source].dcgm_faults = faults;
    tracker.publish(&mut state);
}

fn judge(tracker: &Tracker, source: usize, card: &str, cause: Cause) -> Option<Fault> {
    match cause {
        // DCGM repeats an Xid until it restarts, however often the card is reset.
        Cause::Xid(number) => {
            if !tracker.state().ledger.has_seen(card, number) {
                xids::note(tracker, card, number, Vec::new());
            }
            None
        }
        Cause::MemoryErrors => {
            let mut state = tracker.state();
            let is_sliced = state.listings[source].conditions.get(card).is_some_and(|own| own.is_sliced);
            verdict::memory_errors("DCGM: volatile double-bit ECC errors".into(), state.ledger.card(card), is_sliced)
        }
        Cause::Other(fault) => Some(fault),
    }
}

/// After a job, on those of its GPUs that are whole cards which no job holds.
pub(super) fn diagnose_free(tracker: &Tracker, keys: &[Key]) {
    let level = tracker.config.extras.health.dcgm_diag_level;
    let Some((source, gpus)) = tracker.gpus() else { return };
    let state = tracker.state();
    let is_free = |key: &&Key| key.name == gres::GPU && !state.ledger.jobs.iter().any(|job| job.holds(key));
    let is_card = |key: &&Key| state.listings[source].present().any(|own| own.id == key.id && own.parent.is_none());
    let cards: Vec<String> = keys.iter().filter(is_free).filter(is_card).map(|key| key.id.clone()).collect();
    drop(state);
    if level > 0 && gpus.dcgm().is_some() && !cards.is_empty() {
        diagnose(tracker, &cards, level);
    }
}

/// Gives a result for each card, and closes those that fail.
pub(super) fn diagnose(tracker: &Tracker, cards: &[String], level: u8) -> Vec<Tested> {
    let not_run = |cause: &str| Tested::NotRun(cause.to_owned());
    let Some((_, gpus)) = tracker.gpus() else { return vec![not_run("no GPU is detected"); cards.len()] };
    let Some(dcgm) = gpus.dcgm() else { return vec![not_run("DCGM is not in use"); cards.len()] };
    if level == 0 {
        return vec![not_run("the level of the diagnostic is 0"); cards.len()];
    }
    let _turn = gpus.driver.access.begin_diagnostic();
    let mut known = ids(tracker, dcgm);
    known.retain(|(card, _)| cards.contains(card));
    let numbers: Vec<u32> = known.iter().map(|(_, id)| *id).collect();
    let results = if numbers.is_empty() { Ok(Vec::new()) } else { dcgm.diagnose(level, &numbers) };
    let results = results.unwrap_or_else(|cause| vec![not_run(&format!("dcgmi {cause}")); numbers.len()]);
    let mut outcomes = Vec::new();
    for card in cards {
        let result = known.iter().zip(&results).find(|((own, _), _)| own == card);
        let outcome = result.map_or_else(|| not_run("DCGM does not list it"), |(_, result)| result.clone());
        match &outcome {
            Tested::Passed => {}
            Tested::NotRun(cause) => tracing::warn!("{card} is not tested: {cause}"),
            Tested::Failed(fault) => {
                let (card, fault) = (card.clone(), fault.clone());
                let incident = Incident { card, xid: None, fault, millis: now_millis(), instances: Vec::new() };
                health::note_incident(tracker, incident);
            }
        }
        outcomes.push(outcome);
    }
    outcomes
}
