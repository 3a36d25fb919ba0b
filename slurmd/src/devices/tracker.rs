//! What is known of the devices now, under its lock, and the node's report of it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use conf::{Config, NodeConfig};
use gres::backend::nvml::Condition;
use gres::backend::topology::Topology;
use gres::backend::{self, Fault, Found};
use gres::discovery::{self, Entry, Findings, Merged, Seen};
use proto::JobKey;
use proto::device::{CountedReport, DeviceReport, Health, LiveUse, NodeReport, Remedy};
use proto::node::FromNode;

use super::ledger::Ledger;
use super::source::{Gpus, Key, Source, for_node};
use super::verdict::Cards;

#[derive(Default)]
pub(super) struct State {
    pub(super) merged: Arc<Merged>,
    /// One for each source.
    pub(super) listings: Vec<Listing>,
    pub(super) ledger: Ledger,
    pub(super) missing_files: HashMap<Key, String>,
    /// Why a device could not be given to a step, and when. It is tried again after a while.
    pub(super) refusals: HashMap<Key, (String, u64)>,
    pub(super) live: HashMap<Key, LiveUse>,
    /// Each device's count of NVLink bytes at its last sample, and the time of that.
    pub(super) link_counters: HashMap<Key, (u64, Instant)>,
    /// `Access::returns`, as it was at the last scan of the GPUs.
    pub(super) scanned_returns: u64,
    pub(super) busy_cpus: BTreeMap<JobKey, usize>,
    pub(super) host_problem: Option<String>,
    /// Unset until the first report is made, and after the last.
    pub(super) published: Option<NodeReport>,
    pub(super) stopping: bool,
}

/// What one source said last.
#[derive(Default)]
pub(super) struct Listing {
    /// Each with whether it has gone.
    pub(super) devices: Vec<(Found, bool)>,
    /// Files of no single device.
    pub(super) files: Vec<PathBuf>,
    pub(super) faults: HashMap<String, Fault>,
    /// The last check of each card, and when it was taken in.
    pub(super) conditions: HashMap<String, Condition>,
    pub(super) checked_at: HashMap<String, Instant>,
    /// With the card's id.
    pub(super) dcgm_faults: Vec<(String, Fault)>,
    pub(super) error: Option<String>,
}

impl State {
    pub(super) fn cards(&self, source: usize) -> Cards<'_> {
        let listing = &self.listings[source];
        Cards { devices: &listing.devices, conditions: &listing.conditions, ledger: &self.ledger }
    }
}

impl Listing {
    pub(super) fn present(&self) -> impl Iterator<Item = &Found> {
        self.devices.iter().filter(|(_, gone)| !gone).map(|(found, _)| found)
    }

    /// While jobs run, or a device is gone, the order stays as it was, because the controller names devices by place.
    pub(super) fn update(&mut self, mut fresh: Vec<Found>, jobs_run: bool) {
        let all_listed = self.devices.iter().all(|(known, _)| fresh.iter().any(|found| found.id == known.id));
        if all_listed && !jobs_run {
            self.devices.clear();
        }
        for (known, gone) in &mut self.devices {
            let position = fresh.iter().position(|found| found.id == known.id);
            *gone = position.is_none();
            if let Some(position) = position {
                // A link that is down is a fault, and no change in what the node has.
                let found = fresh.remove(position);
                let total = |found: &Found| found.links.iter().map(|(_, count)| count).sum::<u32>();
                let links = if total(&found) < total(known) { known.links.clone() } else { found.links.clone() };
                *known = Found { links, ..found };
            }
        }
        self.devices.extend(fresh.into_iter().map(|found| (found, false)));
    }
}

fn remedy_on_wire(remedy: backend::Remedy) -> Remedy {
    match remedy {
        backend::Remedy::Wait => Remedy::Wait,
        backend::Remedy::Reset => Remedy::Reset,
        backend::Remedy::Reboot => Remedy::Reboot,
        backend::Remedy::Person => Remedy::Person,
    }
}

type Sink = Box<dyn Fn(FromNode) + Send + Sync>;

pub(super) struct Tracker {
    pub(super) config: Arc<Config>,
    pub(super) node: NodeConfig,
    topology: Topology,
    pub(super) sources: Vec<Source>,
    pub(super) sink: Sink,
    state: Mutex<State>,
    stopped: Condvar,
    /// Held while clocks, power limits or MPS daemons are being changed.
    changing: Mutex<()>,
}

impl Tracker {
    pub(super) fn new(
        config: Arc<Config>,
        node: &NodeConfig,
        sources: Vec<Source>,
        ledger: Ledger,
        sink: Sink,
    ) -> Self {
        let topology = Topology::read(&for_node(&config.extras.gpu.root, node));
        let listing = |source: &Source| {
            let known = ledger.known.get(&source.label()).into_iter().flatten();
            Listing { devices: known.map(|found| (found.clone(), false)).collect(), ..Listing::default() }
        };
        let state = Mutex::new(State { listings: sources.iter().map(listing).collect(), ledger, ..State::default() });
        let node = node.clone();
        Self { config, node, topology, sources, sink, state, stopped: Condvar::new(), changing: Mutex::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn begin_change(&self) -> MutexGuard<'_, ()> {
        self.changing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False once the devices are no longer to be watched.
    pub(super) fn pause(&self, time: Duration) -> bool {
        let waited = self.stopped.wait_timeout_while(self.state(), time, |state| !state.stopping);
        !waited.unwrap_or_else(PoisonError::into_inner).0.stopping
    }

    /// A call that is still under way must not overwrite what the next owner of the devices has written or said.
    pub(super) fn stop(&self) {
        let mut state = self.state();
        state.stopping = true;
        state.published = None;
        state.ledger.path = None;
        self.stopped.notify_all();
        drop(state);
        if let Some((_, gpus)) = self.gpus() {
            gpus.driver.stop();
        }
    }

    /// The source of detected GPUs, with its place.
    pub(super) fn gpus(&self) -> Option<(usize, &Gpus)> {
        self.sources.iter().enumerate().find_map(|(place, source)| Some((place, source.gpus()?)))
    }

    /// Whether NVML is to stay closed, so that others can reset the cards: for an epilog or a repair, or because the
    /// node is drained and no job holds a GPU.
    pub(super) fn is_off_driver(&self) -> bool {
        let Some((_, Gpus { driver, .. })) = self.gpus() else { return false };
        let state = self.state();
        let has_job = state.ledger.jobs.iter().flat_map(|job| &job.devices).any(|(key, _)| key.name == gres::GPU);
        driver.is_released() || (driver.has_nvml() && driver.access.is_drained() && !has_job)
    }

    pub(super) fn ignores_xid(&self, xid: u64) -> bool {
        self.config.extras.health.ignore_xids.iter().any(|ignored| u64::from(*ignored) == xid)
    }

    pub(super) fn source_of(&self, state: &State, key: &Key) -> Option<usize> {
        let lists = |listing: &Listing| listing.devices.iter().any(|(found, _)| found.id == key.id);
        let mut sources = self.sources.iter().zip(&state.listings);
        sources.position(|(source, listing)| source.name() == key.name && lists(listing))
    }

    /// The cores of slurm.conf that have a thread among these CPUs.
    fn cores_beside(&self, cpus: &[u32]) -> Vec<u32> {
        let per_core = self.node.threads_per_core.max(1);
        let all = self.node.cores().saturating_mul(per_core);
        let beside =
            |core: &u32| self.topology.threads_of(core * per_core, all, per_core).iter().any(|t| cpus.contains(&t.cpu));
        if cpus.is_empty() { Vec::new() } else { (0..self.node.cores()).filter(beside).collect() }
    }

    pub(super) fn merge(&self, state: &mut State) {
        let mut findings = Findings::default();
        for (source, listing) in self.sources.iter().zip(&state.listings) {
            let name = source.name().to_owned();
            findings.seen.extend(listing.devices.iter().map(|(found, gone)| Seen {
                name: name.clone(),
                cores: self.cores_beside(&found.cpus),
                found: found.clone(),
                gone: *gone,
            }));
            if source.gpus().is_none() {
                findings.offered.push(name.clone());
            }
            findings.sought.push(name);
        }
        let merged = discovery::merge(&self.config, &self.node, &findings);
        let mut known = BTreeMap::new();
        for (source, listing) in self.sources.iter().zip(&mut state.listings) {
            listing.devices.retain(|(found, gone)| !gone || merged.entries.iter().any(|entry| entry.id == found.id));
            known.insert(source.label(), listing.devices.iter().map(|(found, _)| found.clone()).collect());
        }
        state.merged = Arc::new(merged);
        if state.ledger.known != known {
            state.ledger.known = known;
            state.ledger.save();
        }
    }

    pub(super) fn fault(&self, state: &State, entry: &Entry) -> Option<Fault> {
        let key = Key::of(entry);
        let mut faults = Vec::new();
        if let Some(found) = &entry.found
            && let Some(source) = self.source_of(state, &key)
        {
            let listing = &state.listings[source];
            faults.extend(state.ledger.incidents.iter().map(|incident| incident.fault_of(found)));
            faults.extend(state.cards(source).faults(found).into_iter().map(Some));
            faults.push(listing.faults.get(&key.id).cloned());
            let of_dcgm = listing.dcgm_faults.iter().filter(|(card, _)| card == found.card());
            faults.extend(of_dcgm.map(|(_, fault)| Some(fault.clone())));
        } else if entry.absent {
            let listings = self.sources.iter().zip(&state.listings).filter(|(source, _)| source.name() == key.name);
            let cause =
                listings.filter_map(|(_, listing)| listing.error.as_ref()).map(|cause| format!(": {cause}")).next();
            let text = format!("it is configured but not found{}", cause.unwrap_or_default());
            faults.push(Some(Fault::failure(text)));
        }
        faults.push(state.missing_files.get(&key).map(|file| Fault::failure(format!("{file} is missing"))));
        faults.push(state.refusals.get(&key).map(|(cause, _)| Fault::failure(cause)));
        faults.push(state.ledger.tuned.get(&key.id).and_then(|tuned| tuned.stuck.as_ref()).map(Fault::warning));
        Fault::worst(faults.into_iter().flatten())
    }

    pub(super) fn is_unusable(&self, state: &State, entry: &Entry) -> bool {
        let Some(((source, _), found)) = self.gpus().zip(entry.found.as_ref()) else { return false };
        state.listings[source].conditions.get(found.card()).is_some_and(|condition| condition.is_unusable)
    }

    fn device_report(&self, state: &State, place: usize, entry: &Entry) -> DeviceReport {
        let device = &entry.device;
        let fault = self.fault(state, entry);
        let index = state.merged.entries.iter().take(place).filter(|other| other.device.name == device.name).count();
        let link = |(other, count): (usize, &u32)| if other == index { -1 } else { *count as i32 };
        let card = || if device.slice { device.files.first().cloned() } else { None };
        let health =
            fault.as_ref().map_or(Health::Healthy, |own| if own.failed { Health::Failed } else { Health::Warning });
        DeviceReport {
            name: device.name.clone(),
            type_name: device.kind.clone(),
            id: entry.id.clone(),
            detected: entry.found.is_some(),
            files: device.files.clone(),
            flags: device.flags.clone(),
            cores: device.cores.clone(),
            links: device.links.iter().enumerate().map(link).collect(),
            parent: entry.found.as_ref().map_or_else(card, |found| found.parent.clone()),
            attributes: device.attributes.clone().into_iter().collect(),
            shares: device.sharings.iter().map(|sharing| (sharing.name.clone(), sharing.units)).collect(),
            health,
            remedy: fault.as_ref().map_or(Remedy::Wait, |fault| remedy_on_wire(fault.remedy)),
            fault: fault.map(|fault| fault.text).unwrap_or_default(),
            live: state.live.get(&Key::of(entry)).cloned(),
        }
    }

    pub(super) fn report(&self, state: &State) -> NodeReport {
        let counted = state.merged.counted.iter().map(|counted| CountedReport {
            name: counted.name.clone(),
            type_name: counted.kind.clone(),
            count: counted.count,
            no_consume: counted.no_consume,
        });
        let devices =
            state.merged.entries.iter().enumerate().map(|(place, entry)| self.device_report(state, place, entry));
        let report = NodeReport {
            hardware: state.published.as_ref().map(|report| report.hardware).unwrap_or_default(),
            devices: devices.collect(),
            counted: counted.collect(),
            problem: state.host_problem.clone().or_else(|| state.merged.problem.clone()),
        };
        for (place, device) in report.devices.iter().enumerate() {
            let before = state.published.as_ref().and_then(|report| report.devices.get(place));
            match device.health {
                health if health == before.map_or(Health::Healthy, |before| before.health) => {}
                Health::Healthy => tracing::info!("{} {} is healthy again", device.name, device.id),
                Health::Warning => tracing::warn!("{} {} has a warning: {}", device.name, device.id, device.fault),
                Health::Failed => tracing::error!("{} {} failed: {}", device.name, device.id, device.fault),
            }
        }
        report
    }

    /// Sends a report if it says anything new.
    pub(super) fn publish(&self, state: &mut State) {
        let Some(published) = &state.published else { return };
        let report = self.report(state);
        if report != *published {
            (self.sink)(FromNode::Report(Box::new(report.clone())));
            state.published = Some(report);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_keep_their_places_while_it_matters() {
        let mut listing = Listing::default();
        let mut update = |ids: &str, jobs_run| {
            listing.update(ids.chars().map(|id| Found { id: id.into(), ..Found::default() }).collect(), jobs_run);
            listing
                .devices
                .iter()
                .map(|(found, gone)| if *gone { found.id.to_uppercase() } else { found.id.clone() })
                .collect::<String>()
        };
        assert_eq!(update("bc", false), "bc");
        assert_eq!(update("c", false), "Bc");
        assert_eq!(update("abc", true), "bca");
        assert_eq!(update("abc", false), "abc");
    }
}
