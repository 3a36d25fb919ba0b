//! Clocks and power limits. A GPU is set as the newest step that asks for any says, and as it was when there is none.

use std::collections::BTreeMap;

use gres::GpuFreq;
use gres::backend;
use gres::backend::nvml::Clocks;
use gres::discovery::Entry;
use proto::node::StartStep;
use serde::de::DeserializeOwned;

use super::driver::{Call, IfReleased};
use super::error::Error;
use super::ledger::{Tuned, Tuning};
use super::tracker::Tracker;

impl Tuning {
    fn clocks(self) -> Option<Clocks> {
        Some(Clocks { memory: self.memory_mhz, graphics: self.graphics_mhz })
            .filter(|clocks| *clocks != Clocks::default())
    }
}

/// A step's clocks cannot be left for later, so this does not give way to an epilog.
fn ask<T: DeserializeOwned>(tracker: &Tracker, id: &str, call: Call) -> Result<T, Error> {
    let (_, gpus) = tracker.gpus().ok_or(Error::NeedsNvml)?;
    Ok(gpus.driver.call(id, call, IfReleased::Insist)?)
}

/// The limit in force and the lowest that the card takes, in milliwatts.
fn power_limit(tracker: &Tracker, id: &str) -> Result<(u32, u32), Error> {
    ask(tracker, id, Call::PowerLimit)
}

/// The memory clock comes first, because the table of graphics clocks depends on it.
fn choose_clocks(tracker: &Tracker, id: &str, asked: GpuFreq) -> Result<Tuning, Error> {
    let table: Vec<u32> = ask(tracker, id, Call::MemoryClocks)?;
    let memory = asked.memory.and_then(|clock| clock.choose(&table));
    let memory_mhz = memory.or(table.first().copied()).ok_or(backend::Error::NoClocks)?;
    let mut tuning = Tuning { memory_mhz: memory, ..Tuning::default() };
    if let Some(clock) = asked.graphics {
        tuning.graphics_mhz = clock.choose(&ask::<Vec<u32>>(tracker, id, Call::GraphicsClocks { memory_mhz })?);
    }
    Ok(tuning)
}

fn undo(tracker: &Tracker, id: &str, tuned: &Tuned) -> Result<(), Error> {
    let clocks = tuned.tuning.clocks().map_or(Ok(()), |clocks| ask(tracker, id, Call::ResetClocks(clocks)));
    if let Some(milliwatts) = tuned.usual_milliwatts
        && !power_limit(tracker, id).is_ok_and(|(limit, _)| limit == milliwatts)
    {
        ask::<()>(tracker, id, Call::SetPowerLimit { milliwatts })?;
    }
    clocks
}

fn megahertz(clock: Option<u32>) -> String {
    clock.map_or_else(|| "default".to_owned(), |clock| clock.to_string())
}

/// Sets the step's GPUs as it asks, and gives the lines to tell its user. What cannot be set does not stop the step.
pub(super) fn tune(tracker: &Tracker, start: &StartStep, held: &[(&Entry, bool)]) -> Vec<String> {
    let parse = |text: &Option<String>| text.as_deref().and_then(|text| GpuFreq::parse(text).ok()).unwrap_or_default();
    let asked = parse(&start.gpu_freq).or(parse(&tracker.config.tasks.gpu_freq_def));
    let clocks = asked.graphics.or(asked.memory).is_some();
    let watts = if tracker.config.extras.gpu.allow_power_cap { start.gpu_power } else { None };
    let mut notes = Vec::new();
    if start.gpu_power != watts {
        notes.push(format!("warning: --gpu-power has no effect: {} does not allow it", tracker.node.name));
    }
    let mut tunings = BTreeMap::new();
    for (entry, whole) in held.iter().filter(|(entry, _)| entry.device.is_gpu() && (clocks || watts.is_some())) {
        let has_nvml = tracker.gpus().is_some_and(|(_, gpus)| gpus.driver.has_nvml());
        let tuning = if !has_nvml || entry.found.is_none() {
            Err(Error::NeedsNvml)
        } else if !whole || entry.device.slice {
            Err(Error::SharedCard)
        } else {
            resolve(tracker, &entry.id, clocks.then_some(asked), watts, &mut notes)
        };
        match tuning {
            Ok(tuning) => {
                tunings.insert(entry.id.clone(), tuning);
            }
            Err(_) if start.gpu_freq.is_none() && watts.is_none() => {}
            Err(cause) => notes.push(format!("warning: GPU clocks and power are left as they are: {cause}")),
        }
    }
    notes.dedup();
    if tunings.is_empty() {
        return notes;
    }
    let _changing = tracker.begin_change();
    edit_tunings(tracker, start, |own| own.clone_from(&tunings));
    for (id, tuning) in tunings {
        match apply(tracker, &id) {
            Ok(()) => {
                let is_memory_left = tracker.state().ledger.tuned.get(&id).is_some_and(|tuned| tuned.is_memory_left);
                if is_memory_left && start.gpu_freq.is_some() {
                    notes.push(format!("warning: {id} cannot lock its memory clock, which is left as it is"));
                }
                if asked.verbose {
                    let memory = megahertz(if is_memory_left { None } else { tuning.memory_mhz });
                    let graphics = megahertz(tuning.graphics_mhz);
                    notes.push(format!("GpuFreq=memory_freq:{memory},graphics_freq:{graphics}"));
                }
            }
            Err(cause) => {
                notes.push(format!("warning: the clocks or power of {id} could not be set: {cause}"));
                edit_tunings(tracker, start, |own| own.retain(|other, _| *other != id));
                // What refused the change is likely to refuse its undoing, so that is tried once and no more.
                if apply(tracker, &id).is_err() {
                    tracker.state().ledger.tuned.remove(&id);
                }
            }
        }
    }
    notes
}

fn edit_tunings(tracker: &Tracker, start: &StartStep, change: impl FnOnce(&mut BTreeMap<String, Tuning>)) {
    if let Some(step) = tracker.state().ledger.step(start.step) {
        change(&mut step.tunings);
    }
}

/// A cap can only lower the limit that the site set.
fn resolve(
    tracker: &Tracker,
    id: &str,
    clocks: Option<GpuFreq>,
    watts: Option<u32>,
    notes: &mut Vec<String>,
) -> Result<Tuning, Error> {
    let mut tuning = Tuning::default();
    if let Some(asked) = clocks {
        tuning = choose_clocks(tracker, id, asked)?;
    }
    if let Some(watts) = watts {
        let (present, lowest) = power_limit(tracker, id)?;
        let usual = tracker.state().ledger.tuned.get(id).and_then(|tuned| tuned.usual_milliwatts).unwrap_or(present);
        let cap = watts.saturating_mul(1000).max(lowest).min(usual);
        if cap / 1000 != watts {
            let range = format!("{} to {} W", lowest / 1000, usual / 1000);
            notes.push(format!("warning: --gpu-power={watts} is outside {range}, so the cap is {} W", cap / 1000));
        }
        tuning.milliwatts = Some(cap);
    }
    Ok(tuning)
}

/// Brings one GPU in line with its steps. The caller has begun a change.
fn apply(tracker: &Tracker, id: &str) -> Result<(), Error> {
    let state = tracker.state();
    let wanted = state.ledger.steps.iter().rev().find_map(|step| step.tunings.get(id).copied());
    let tuned = state.ledger.tuned.get(id).cloned();
    drop(state);
    if tuned.as_ref().is_some_and(|tuned| tuned.done && Some(tuned.tuning) == wanted) {
        return Ok(());
    }
    if let Some(tuned) = tuned {
        undo(tracker, id, &tuned)?;
        record_tuning(tracker, id, None)?;
    }
    let Some(tuning) = wanted else { return Ok(()) };
    let mut tuned = Tuned { tuning, ..Tuned::default() };
    if tuning.milliwatts.is_some() {
        tuned.usual_milliwatts = Some(power_limit(tracker, id)?.0);
    }
    record_tuning(tracker, id, Some(tuned.clone()))?;
    if let Some(clocks) = tuning.clocks() {
        tuned.is_memory_left = ask::<Clocks>(tracker, id, Call::SetClocks(clocks))?.memory != clocks.memory;
    }
    if let Some(milliwatts) = tuning.milliwatts {
        ask::<()>(tracker, id, Call::SetPowerLimit { milliwatts })?;
    }
    record_tuning(tracker, id, Some(Tuned { done: true, ..tuned }))
}

fn record_tuning(tracker: &Tracker, id: &str, tuned: Option<Tuned>) -> Result<(), Error> {
    let mut state = tracker.state();
    match tuned {
        Some(tuned) => state.ledger.tuned.insert(id.to_owned(), tuned),
        None => state.ledger.tuned.remove(id),
    };
    state.ledger.try_save()
}

/// After steps have ended. A GPU that cannot be put back is closed until it can.
pub(super) fn restore(tracker: &Tracker) {
    let ids: Vec<String> = tracker.state().ledger.tuned.keys().cloned().collect();
    for id in ids {
        let _changing = tracker.begin_change();
        let outcome = apply(tracker, &id);
        let mut state = tracker.state();
        if let Some(tuned) = state.ledger.tuned.get_mut(&id) {
            tuned.stuck =
                outcome.err().map(|cause| format!("its clocks or power limit could not be restored: {cause}"));
        }
        tracker.publish(&mut state);
    }
}

pub(super) fn retry(tracker: &Tracker) {
    if tracker.state().ledger.tuned.values().any(|tuned| tuned.stuck.is_some()) {
        restore(tracker);
    }
}
