//! Clocks and power limits. A GPU is set as its newest step with a wish asks, and as it was when there is none.

use std::collections::{BTreeMap, BTreeSet};

use gres::GpuFreq;
use gres::backend::nvml::{Clocks, Nvml};
use gres::discovery::Entry;
use proto::node::StartStep;

use super::ledger::{Tuned, Wish};
use super::source::{Gpus, Source};
use super::{Shared, lock};

impl Wish {
    fn clocks(self) -> Option<Clocks> {
        Some(Clocks { memory: self.memory_mhz, graphics: self.graphics_mhz })
            .filter(|clocks| *clocks != Clocks::default())
    }
}

/// The memory clock comes first, because the table of graphics clocks depends on it.
fn choose_clocks(nvml: &Nvml, id: &str, asked: GpuFreq) -> Result<(Option<u32>, Option<u32>), String> {
    let table = nvml.memory_clocks(id)?;
    let memory = asked.memory.and_then(|clock| clock.choose(&table));
    let base = memory.or(table.first().copied()).ok_or("the card lists no clocks")?;
    let graphics = asked.graphics.map(|clock| nvml.graphics_clocks(id, base).map(|table| clock.choose(&table)));
    Ok((memory, graphics.transpose()?.flatten()))
}

fn undo(nvml: &Nvml, id: &str, tuned: &Tuned) -> Result<(), String> {
    let clocks = tuned.wish.clocks().map_or(Ok(()), |clocks| nvml.reset_clocks(id, clocks.memory.is_some()));
    let changed = |usual: &u32| !nvml.power_limit(id).is_ok_and(|(limit, _)| limit == *usual);
    let power = tuned.usual_milliwatts.filter(changed).map_or(Ok(()), |usual| nvml.set_power_limit(id, usual));
    clocks.and(power)
}

fn megahertz(clock: Option<u32>) -> String {
    clock.map_or_else(|| "default".to_owned(), |clock| clock.to_string())
}

impl Shared {
    fn driver(&self) -> Option<&Gpus> {
        self.sources.iter().find_map(Source::gpus)
    }

    /// Sets the step's GPUs as it asks, and gives the lines to tell its user. What cannot be set does not stop the step.
    pub(super) fn tune(&self, start: &StartStep, held: &[(&Entry, bool)]) -> Vec<String> {
        let parse =
            |text: &Option<String>| text.as_deref().and_then(|text| GpuFreq::parse(text).ok()).unwrap_or_default();
        let asked = parse(&start.gpu_freq).or(parse(&self.config.tasks.gpu_freq_def));
        let clocks = asked.graphics.or(asked.memory).is_some();
        let watts = start.gpu_power.filter(|_| self.config.extras.gpu.allow_power_cap);
        let mut notes = Vec::new();
        if start.gpu_power != watts {
            notes.push(format!("warning: --gpu-power has no effect: {} does not allow it", self.node.name));
        }
        let mut wishes = BTreeMap::new();
        for (entry, whole) in held.iter().filter(|(entry, _)| entry.device.is_gpu() && (clocks || watts.is_some())) {
            let wish = match self.driver().filter(|gpus| gpus.nvml().is_some() && entry.found.is_some()) {
                None => Err("that needs AutoDetect=nvml".to_owned()),
                Some(_) if !whole || entry.device.slice => Err("other jobs may share the card".to_owned()),
                Some(gpus) => self.resolve(gpus, &entry.id, clocks.then_some(asked), watts, &mut notes),
            };
            match wish {
                Ok(wish) => drop(wishes.insert(entry.id.clone(), wish)),
                Err(_) if start.gpu_freq.is_none() && watts.is_none() => {}
                Err(cause) => notes.push(format!("warning: GPU clocks and power are left as they are: {cause}")),
            }
        }
        notes.dedup();
        if wishes.is_empty() {
            return notes;
        }
        let _changing = lock(&self.changing);
        self.set_wishes(start, |own| own.clone_from(&wishes));
        for (id, wish) in wishes {
            match self.settle(&id) {
                Ok(()) if asked.verbose => {
                    let (memory, graphics) = (megahertz(wish.memory_mhz), megahertz(wish.graphics_mhz));
                    notes.push(format!("GpuFreq=memory_freq:{memory},graphics_freq:{graphics}"));
                }
                Ok(()) => {}
                Err(cause) => {
                    notes.push(format!("warning: the clocks or power of {id} could not be set: {cause}"));
                    self.set_wishes(start, |own| own.retain(|other, _| *other != id));
                    // What refused the change is likely to refuse its undoing, so that is tried once and no more.
                    if self.settle(&id).is_err() {
                        self.state().ledger.tuned.remove(&id);
                    }
                }
            }
        }
        notes
    }

    fn set_wishes(&self, start: &StartStep, change: impl FnOnce(&mut BTreeMap<String, Wish>)) {
        if let Some(step) = self.state().ledger.steps.iter_mut().find(|step| step.key == start.step) {
            change(&mut step.wishes);
        }
    }

    /// A cap can only lower the limit that the site set.
    fn resolve(
        &self,
        gpus: &Gpus,
        id: &str,
        clocks: Option<GpuFreq>,
        watts: Option<u32>,
        notes: &mut Vec<String>,
    ) -> Result<Wish, String> {
        let mut wish = Wish::default();
        if let Some(asked) = clocks {
            (wish.memory_mhz, wish.graphics_mhz) =
                gpus.with_nvml(id, move |nvml, id| choose_clocks(nvml, id, asked))?;
        }
        if let Some(watts) = watts {
            let (present, lowest) = gpus.with_nvml(id, Nvml::power_limit)?;
            let usual = self.state().ledger.tuned.get(id).and_then(|tuned| tuned.usual_milliwatts).unwrap_or(present);
            let cap = watts.saturating_mul(1000).max(lowest).min(usual);
            if cap / 1000 != watts {
                let (lowest, usual, cap) = (lowest / 1000, usual / 1000, cap / 1000);
                notes.push(format!(
                    "warning: --gpu-power={watts} is outside {lowest} to {usual} W, so the cap is {cap} W"
                ));
            }
            wish.milliwatts = Some(cap);
        }
        Ok(wish)
    }

    /// Brings one GPU in line with its steps. The caller holds `changing`.
    fn settle(&self, id: &str) -> Result<(), String> {
        let (wanted, tuned) = {
            let state = self.state();
            let wanted = state.ledger.steps.iter().rev().find_map(|step| step.wishes.get(id).copied());
            (wanted, state.ledger.tuned.get(id).cloned())
        };
        if tuned.as_ref().is_some_and(|tuned| tuned.done && Some(tuned.wish) == wanted) {
            return Ok(());
        }
        let gpus = self.driver().ok_or("NVML is not loaded")?;
        if let Some(tuned) = tuned {
            gpus.with_nvml(id, move |nvml, id| undo(nvml, id, &tuned))?;
            self.record_tuning(id, None)?;
        }
        let Some(wish) = wanted else { return Ok(()) };
        let usual_milliwatts =
            wish.milliwatts.map(|_| gpus.with_nvml(id, Nvml::power_limit)).transpose()?.map(|(limit, _)| limit);
        let tuned = Tuned { wish, usual_milliwatts, ..Tuned::default() };
        self.record_tuning(id, Some(tuned.clone()))?;
        gpus.with_nvml(id, move |nvml, id| {
            wish.clocks().map_or(Ok(()), |clocks| nvml.set_clocks(id, clocks))?;
            wish.milliwatts.map_or(Ok(()), |limit| nvml.set_power_limit(id, limit))
        })?;
        self.record_tuning(id, Some(Tuned { done: true, ..tuned }))
    }

    fn record_tuning(&self, id: &str, tuned: Option<Tuned>) -> Result<(), String> {
        let mut state = self.state();
        match tuned {
            Some(tuned) => state.ledger.tuned.insert(id.to_owned(), tuned),
            None => state.ledger.tuned.remove(id),
        };
        state.ledger.try_save()
    }

    /// After steps have ended. A GPU that cannot be put back is closed until it can.
    pub(super) fn restore_tuning(&self) {
        let ids: BTreeSet<String> = self.state().ledger.tuned.keys().cloned().collect();
        for id in ids {
            let _changing = lock(&self.changing);
            let outcome = self.settle(&id);
            let mut state = self.state();
            if let Some(tuned) = state.ledger.tuned.get_mut(&id) {
                tuned.stuck =
                    outcome.err().map(|cause| format!("its clocks or power limit could not be restored: {cause}"));
            }
            self.publish(&mut state);
        }
    }

    pub(super) fn retry_tuning(&self) {
        if self.state().ledger.tuned.values().any(|tuned| tuned.stuck.is_some()) {
            self.restore_tuning();
        }
    }
}
