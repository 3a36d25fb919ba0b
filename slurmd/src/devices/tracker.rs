//! The devices' state, and the report that is made of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use conf::{Config, NodeConfig};
use gres::backend::topology::Topology;
use gres::backend::{Fault, program};
use gres::discovery::{self, Entry, Findings, Seen};
use proto::device::{CountedReport, DeviceReport, Health, NodeReport};
use proto::node::FromNode;

use super::key::Key;
use super::ledger::Ledger;
use super::mps;
use super::source::{Source, for_node};
use super::state::{State, View};

pub(super) struct Shared {
    pub(super) config: Arc<Config>,
    pub(super) node: NodeConfig,
    pub(super) topology: Topology,
    pub(super) sources: Vec<Source>,
    /// The MPS control program, where it is installed and the node has a use for it.
    pub(super) mps_program: Option<PathBuf>,
    pub(super) folder: PathBuf,
    pub(super) sink: Box<dyn Fn(FromNode) + Send + Sync>,
    pub(super) state: Mutex<State>,
    pub(super) stopped: Condvar,
    /// Held while clocks, power limits or MPS daemons are being changed.
    pub(super) changing: Mutex<()>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// Finds the devices. Without a spool folder it remembers nothing.
    pub(super) fn survey_all(
        config: Arc<Config>,
        node: &NodeConfig,
        spool: Option<&Path>,
        sink: Box<dyn Fn(FromNode) + Send + Sync>,
    ) -> Self {
        let sources = Source::all(&config, node);
        let shares_by_mps = node.gres_count(gres::MPS) > 0;
        let mps_program = shares_by_mps.then(|| program::find(Path::new(mps::PROGRAM))).flatten();
        if shares_by_mps && mps_program.is_none() {
            tracing::warn!("{} is not installed, so MPS jobs get their variables but no daemon", mps::PROGRAM);
        }
        let folder = spool.unwrap_or(Path::new("")).join("devices");
        let durable = spool.is_some() && (!sources.is_empty() || mps_program.is_some() || folder.exists());
        let ledger = if durable { Ledger::load(folder.join("ledger.json")) } else { Ledger::default() };
        let shared = Self {
            topology: Topology::read(&for_node(&config.extras.gpu.root, node)),
            state: Mutex::new(State::new(&sources, ledger)),
            node: node.clone(),
            config,
            sources,
            mps_program,
            folder,
            sink,
            stopped: Condvar::new(),
            changing: Mutex::default(),
        };
        std::thread::scope(|scope| {
            for source in 0..shared.sources.len() {
                let shared = &shared;
                scope.spawn(move || shared.survey(source));
            }
        });
        shared.merge(&mut shared.state());
        shared.check_files();
        shared
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn source_of(&self, state: &State, key: &Key) -> Option<usize> {
        let lists = |view: &View| view.devices.iter().any(|(found, _)| found.id == key.id);
        self.sources.iter().zip(&state.views).position(|(source, view)| source.name() == key.name && lists(view))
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
        for (source, view) in self.sources.iter().zip(&state.views) {
            let name = source.name().to_owned();
            findings.seen.extend(view.devices.iter().map(|(found, gone)| Seen {
                name: name.clone(),
                cores: self.cores_beside(&found.cpus),
                found: found.clone(),
                gone: *gone,
            }));
            findings.offered.extend(source.gpus().is_none().then(|| name.clone()));
            findings.sought.push(name);
        }
        let merged = discovery::merge(&self.config, &self.node, &findings);
        let mut known = BTreeMap::new();
        for (source, view) in self.sources.iter().zip(&mut state.views) {
            view.devices.retain(|(found, gone)| !gone || merged.entries.iter().any(|entry| entry.id == found.id));
            known.insert(source.label(), view.devices.iter().map(|(found, _)| found.clone()).collect());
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
        if let Some((found, view)) =
            entry.found.as_ref().zip(self.source_of(state, &key).and_then(|s| state.views.get(s)))
        {
            let card = found.parent.as_ref().unwrap_or(&found.id);
            let incidents = state.ledger.incidents.iter().filter(|incident| incident.card == *card);
            faults.extend(incidents.map(|incident| incident.fault.clone()));
            faults.extend(view.faults.get(&key.id).cloned());
            faults.extend(
                view.dcgm_faults.iter().filter(|(gpu, _)| *gpu == found.ordinal).map(|(_, fault)| fault.clone()),
            );
        } else if entry.absent {
            let views = self.sources.iter().zip(&state.views).filter(|(source, _)| source.name() == key.name);
            let cause = views.filter_map(|(_, view)| view.error.as_ref()).map(|cause| format!(": {cause}")).next();
            faults.push(Fault::failure(format!("it is configured but not found{}", cause.unwrap_or_default())));
        }
        faults.extend(state.missing_files.get(&key).map(|file| Fault::failure(format!("{file} is missing"))));
        faults.extend(state.refusals.get(&key).map(|(cause, _)| Fault::failure(cause)));
        faults.extend(state.ledger.tuned.get(&key.id).and_then(|tuned| tuned.stuck.as_ref()).map(Fault::warning));
        Fault::worst(faults)
    }

    fn device_report(&self, state: &State, place: usize, entry: &Entry) -> DeviceReport {
        let (device, fault) = (&entry.device, self.fault(state, entry));
        let index = state.merged.entries.iter().take(place).filter(|other| other.device.name == device.name).count();
        let link = |(other, count): (usize, &u32)| if other == index { -1 } else { *count as i32 };
        let card = || device.files.first().filter(|_| device.slice).cloned();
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
            health: fault
                .as_ref()
                .map_or(Health::Healthy, |own| if own.failed { Health::Failed } else { Health::Warning }),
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
