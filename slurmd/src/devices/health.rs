//! Asking each device how it is.

use std::collections::HashMap;
use std::path::Path;

use gres::backend::nvml::xid_fault;
use gres::backend::plugin::Plugin;
use gres::backend::{Fault, Found};

use super::Shared;
use super::key::Key;
use super::ledger::{Incident, now_millis};
use super::source::{Gpus, Source};

impl Shared {
    /// Lists a source's devices afresh and checks them all.
    pub(super) fn survey(&self, source: usize) {
        let error = match &self.sources[source] {
            Source::Gpus(gpus) => self.survey_gpus(source, gpus),
            Source::Plugin(plugin) => self.survey_plugin(source, plugin),
        };
        let mut state = self.state();
        if let Some(cause) = error.as_ref().filter(|_| state.views[source].error != error) {
            tracing::error!("{cause}");
        }
        state.views[source].error = error;
        let health = &self.config.extras.health;
        let (now, hold) = (now_millis(), u64::from(health.xid_hold_seconds) * 1000);
        state.ledger.incidents.retain(|own| now < own.millis + hold && !own.xid.is_some_and(|xid| self.ignores(xid)));
        if state.published.is_some() {
            self.merge(&mut state);
            self.publish(&mut state);
        }
    }

    fn survey_gpus(&self, source: usize, gpus: &Gpus) -> Option<String> {
        let fresh = gpus.fingerprint();
        let devices = {
            let mut state = self.state();
            let jobs_run = !state.ledger.jobs.is_empty();
            if let Ok(fresh) = &fresh {
                state.views[source].update(fresh.clone(), jobs_run);
            }
            state.views[source].devices.clone()
        };
        let mut of_cards: HashMap<&String, Option<Fault>> = HashMap::new();
        let mut faults = HashMap::new();
        for (found, gone) in &devices {
            let fault = of_cards.entry(found.parent.as_ref().unwrap_or(&found.id)).or_insert_with(|| gpus.fault(found));
            let gone = gone.then(|| Fault::warning("the driver no longer lists it"));
            faults.extend(Fault::worst(fault.clone().into_iter().chain(gone)).map(|fault| (found.id.clone(), fault)));
        }
        self.state().views[source].faults = faults;
        fresh.err()
    }

    /// A plugin that does not answer closes its devices, but its jobs go on.
    fn survey_plugin(&self, source: usize, plugin: &Plugin) -> Option<String> {
        let fingerprint = plugin.fingerprint();
        let mut state = self.state();
        let jobs_run = !state.ledger.jobs.is_empty();
        let view = &mut state.views[source];
        match fingerprint {
            Ok(fingerprint) => {
                view.update(fingerprint.devices.iter().map(|(found, _)| found.clone()).collect(), jobs_run);
                let gone = view.devices.iter().filter(|(_, gone)| *gone);
                let gone = gone.map(|(found, _)| (found.id.clone(), Fault::failure("its plugin no longer lists it")));
                let told = fingerprint.devices.into_iter().filter_map(|(found, fault)| Some((found.id, fault?)));
                (view.faults, view.files) = (told.chain(gone).collect(), fingerprint.files);
                None
            }
            Err(cause) => {
                for (found, _) in &view.devices {
                    let failure = view.faults.remove(&found.id).filter(|fault| fault.failed);
                    view.faults.insert(found.id.clone(), failure.unwrap_or_else(|| Fault::warning(&cause)));
                }
                Some(cause)
            }
        }
    }

    /// The GPU source with its place, and those of these devices that it lists.
    fn detected_gpus(&self, keys: &[Key]) -> Option<(usize, &Gpus, Vec<Found>)> {
        let (source, gpus) = self.sources.iter().enumerate().find_map(|(place, own)| Some((place, own.gpus()?)))?;
        let asked = |found: &Found| keys.iter().any(|key| key.name == gres::GPU && key.id == found.id);
        let state = self.state();
        let listed = state.views[source].devices.iter().filter(|(found, gone)| !gone && asked(found));
        Some((source, gpus, listed.map(|(found, _)| found.clone()).collect()))
    }

    /// The check before and after a job.
    pub(super) fn check_devices(&self, keys: &[Key]) {
        let Some((source, gpus, devices)) = self.detected_gpus(keys) else { return };
        let faults: Vec<_> = devices.into_iter().map(|found| (gpus.fault(&found), found.id)).collect();
        let mut state = self.state();
        for (fault, id) in faults {
            match fault {
                Some(fault) => state.views[source].faults.insert(id, fault),
                None => state.views[source].faults.remove(&id),
            };
        }
        self.publish(&mut state);
    }

    pub(super) fn check_files(&self) {
        let merged = self.state().merged.clone();
        let missing = merged.entries.iter().filter_map(|entry| {
            Some((Key::of(entry), entry.device.files.iter().find(|file| !Path::new(file).exists())?.clone()))
        });
        let missing: HashMap<Key, String> = missing.collect();
        let (now, pause) = (now_millis(), u64::from(self.config.extras.health.interval_seconds) * 1000);
        let mut state = self.state();
        if state.missing_files != missing || !state.refusals.is_empty() {
            state.missing_files = missing;
            state.refusals.retain(|_, (_, since)| now < *since + pause);
            self.publish(&mut state);
        }
    }

    /// Fails devices that could not be made ready, so that the job goes elsewhere and the node stays in service.
    pub(super) fn refuse(&self, keys: impl IntoIterator<Item = Key>, cause: &str) {
        let mut state = self.state();
        state.refusals.extend(keys.into_iter().map(|key| (key, (cause.to_owned(), now_millis()))));
        self.publish(&mut state);
    }

    /// A DCGM that does not answer says nothing about the GPUs.
    pub(super) fn ask_dcgm(&self, source: usize, armed: &mut Option<bool>) {
        let Some(dcgm) =
            self.sources[source].gpus().filter(|gpus| gpus.nvml().is_some()).and_then(|gpus| gpus.dcgm.as_ref())
        else {
            return;
        };
        let faults = (if *armed == Some(true) { Ok(()) } else { dcgm.arm() }).and_then(|()| dcgm.health());
        if let Err(cause) = &faults
            && *armed != Some(false)
        {
            tracing::warn!("dcgmi {cause}");
        }
        *armed = Some(faults.is_ok());
        let mut state = self.state();
        state.views[source].dcgm_faults = faults.unwrap_or_default();
        self.publish(&mut state);
    }

    /// Runs DCGM's diagnostic on those of the GPUs that are whole cards which no job holds.
    pub(super) fn diagnose(&self, keys: &[Key]) {
        let level = self.config.extras.health.dcgm_diag_level;
        let free = |key: &&Key| level > 0 && !self.state().ledger.jobs.iter().any(|job| job.holds(key));
        let keys: Vec<Key> = keys.iter().filter(free).cloned().collect();
        let Some((_, gpus, mut cards)) = self.detected_gpus(&keys) else { return };
        cards.retain(|card| card.parent.is_none());
        let Some(dcgm) = gpus.dcgm.as_ref().filter(|_| !cards.is_empty() && gpus.nvml().is_some()) else { return };
        let faults = dcgm.diagnose(level, &cards.iter().map(|card| card.ordinal).collect::<Vec<_>>());
        for (gpu, fault) in faults.inspect_err(|cause| tracing::warn!("dcgmi {cause}")).unwrap_or_default() {
            if let Some(card) = cards.iter().find(|card| card.ordinal == gpu) {
                self.note_incident(&card.id, None, fault);
            }
        }
    }

    fn ignores(&self, xid: u64) -> bool {
        self.config.extras.health.ignore_xids.iter().any(|ignored| u64::from(*ignored) == xid)
    }

    pub(super) fn note_xid(&self, card: &str, xid: u64) {
        let mut state = self.state();
        let meters = state.ledger.steps.iter_mut().flat_map(|step| &mut step.meters);
        meters.filter(|meter| meter.key.id == card).for_each(|meter| meter.count_error());
        drop(state);
        tracing::info!("Xid {xid} on {card}");
        if let Some(fault) = xid_fault(xid).filter(|_| !self.ignores(xid)) {
            self.note_incident(card, Some(xid), fault);
        }
    }

    fn note_incident(&self, card: &str, xid: Option<u64>, fault: Fault) {
        let mut state = self.state();
        state.ledger.incidents.retain(|other| other.card != card || other.fault != fault);
        state.ledger.incidents.push(Incident { card: card.to_owned(), xid, fault, millis: now_millis() });
        state.ledger.save();
        self.publish(&mut state);
    }
}
