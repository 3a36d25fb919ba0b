//! A node's devices: what they are, how they fare, and what a step is given of them.
//!
//! Calls into drivers and plugins are made without the state's lock, so one that hangs delays only its own devices.

mod admit;
mod dcgm;
mod describe;
mod driver;
mod error;
mod grant;
mod health;
mod ledger;
mod meter;
mod monitor;
mod mps;
mod sampling;
mod services;
mod source;
mod tracker;
mod tuning;
mod verdict;
mod xids;

use std::path::Path;
use std::sync::Arc;

use conf::{Config, NodeConfig};
pub(crate) use gres::backend::dcgm::Tested;
use gres::backend::{Fault, Remedy};
use proto::device::{DeviceUsage, NodeReport};
use proto::node::{FromNode, JobOnNode, StartStep};
use proto::{Environment, JobKey, StepKey};

use self::driver::IfReleased;
use self::error::Error;
use self::ledger::Ledger;
use self::mps::Mps;
use self::source::{Key, Source};
use self::tracker::Tracker;

pub use describe::{describe_gres, describe_host, hardware};
pub use driver::serve_driver;
pub(crate) use driver::{Access, Released};
pub(crate) use grant::{DeviceNumber, Grant};

/// Watches the devices until it is dropped. Every method may block.
pub(crate) struct Devices {
    tracker: Arc<Tracker>,
    mps: Mps,
    access: Arc<Access>,
}

impl Devices {
    /// `sink` is given every later report and event, and must not block. A `host_problem` has every report say that the
    /// node must take no jobs, for a cause that lies outside its devices.
    pub fn start(
        config: Arc<Config>,
        node: &NodeConfig,
        spool: &Path,
        host_problem: Option<String>,
        access: Arc<Access>,
        sink: impl Fn(FromNode) + Send + Sync + 'static,
    ) -> Self {
        let hardware = hardware(&config.daemons.tmp_fs.expand(&node.name, &node.hostname));
        let folder = spool.join("devices");
        let sources = Source::all(&config, node, access.clone());
        let mps = Mps::new(node, folder.clone());
        let is_durable = !sources.is_empty() || mps.is_in_use() || folder.exists();
        let ledger = if is_durable { Ledger::load(folder.join("ledger.json")) } else { Ledger::default() };
        let tracker = Arc::new(Tracker::new(config, node, sources, ledger, Box::new(sink)));
        health::scan_all(&tracker);
        let mut state = tracker.state();
        for note in &state.merged.notes {
            tracing::warn!("{note}");
        }
        state.host_problem = host_problem;
        state.published = Some(NodeReport { hardware, ..tracker.report(&state) });
        drop(state);
        xids::catch_up(&tracker);
        monitor::start(&tracker);
        Self { tracker, mps, access }
    }

    pub fn report(&self) -> NodeReport {
        self.tracker.state().published.clone().unwrap_or_default()
    }

    /// Undoes what is left of steps that no longer run.
    pub fn recover(&self, running: &[StepKey]) {
        let mut state = self.tracker.state();
        state.ledger.steps.retain(|step| running.contains(&step.key));
        state.ledger.jobs.retain(|job| running.iter().any(|step| step.job == job.key));
        for step in running {
            state.busy_cpus.entry(step.job).or_insert(1);
        }
        drop(state);
        tuning::restore(&self.tracker);
        self.mps.stop_idle(&self.tracker, None);
    }

    /// For the prolog and the epilog, which are not fenced.
    pub fn hook_environment(&self, job: &JobOnNode) -> Environment {
        admit::hook_environment(&self.tracker, job)
    }

    pub fn begin_step(&self, start: &StartStep) -> Result<Grant, Error> {
        admit::admit(&self.tracker, &self.mps, start).inspect_err(|_| drop(self.end_step(start.step)))
    }

    /// Names the process that all of the step's descend from.
    pub fn supervised(&self, step: StepKey, supervisor: u32) {
        let mut state = self.tracker.state();
        if let Some(record) = state.ledger.step(step) {
            record.supervisor = Some(supervisor);
            state.ledger.save();
        }
    }

    pub fn usage(&self, step: StepKey) -> Vec<DeviceUsage> {
        let meters = || self.tracker.state().ledger.step(step).map(|record| record.meters.clone()).unwrap_or_default();
        sampling::sample_devices(&self.tracker, &meters().into_iter().map(|meter| meter.key).collect::<Vec<_>>());
        meters().iter().map(meter::Meter::usage).collect()
    }

    /// Looks at the step's devices now, and publishes what it finds. After a failure it also asks the plugins and
    /// DCGM, and runs HealthCheckProgram.
    pub fn check_step(&self, step: StepKey, has_failed: bool) {
        let tracker = &self.tracker;
        let devices = tracker.state().ledger.job(step.job).map(|job| job.devices.clone()).unwrap_or_default();
        health::check_files(tracker);
        health::check_devices(tracker, &devices.into_iter().map(|(key, _)| key).collect::<Vec<_>>());
        xids::catch_up(tracker);
        if has_failed {
            for source in (0..tracker.sources.len()).filter(|&source| tracker.sources[source].gpus().is_none()) {
                health::scan(tracker, source, IfReleased::Skip);
            }
            dcgm::ask(tracker, &mut None);
            monitor::run_check_program(tracker);
        }
    }

    /// Puts back what the step changed, and gives what it used. It is safe to repeat.
    pub fn end_step(&self, step: StepKey) -> Vec<DeviceUsage> {
        let usage = self.usage(step);
        let mut state = self.tracker.state();
        let Some(position) = state.ledger.steps.iter().position(|record| record.key == step) else { return usage };
        let record = state.ledger.steps.remove(position);
        state.ledger.save();
        drop(state);
        if !record.tunings.is_empty() {
            tuning::restore(&self.tracker);
        }
        usage
    }

    /// Forgets the job, and gives the names of its devices for `check_freed`. It is safe to repeat.
    pub fn end_job(&self, job: JobKey) -> Vec<Key> {
        let mut state = self.tracker.state();
        state.busy_cpus.remove(&job);
        let Some(position) = state.ledger.jobs.iter().position(|record| record.key == job) else {
            return Vec::new();
        };
        let record = state.ledger.jobs.remove(position);
        state.ledger.steps.retain(|step| step.key.job != job);
        state.ledger.save();
        drop(state);
        tuning::restore(&self.tracker);
        self.mps.stop_idle(&self.tracker, None);
        record.devices.into_iter().map(|(key, _)| key).collect()
    }

    /// Checks devices before another job can have them. False if an epilog or a reset had the driver meanwhile.
    pub fn check_freed(&self, keys: &[Key]) -> bool {
        let is_released = || self.tracker.gpus().is_some_and(|(_, gpus)| gpus.driver.is_released());
        if is_released() {
            return false;
        }
        let returns = self.access.returns();
        match self.tracker.gpus() {
            // Its epilog may have reset the cards, or divided them anew.
            Some((source, _)) if health::has_returned(&self.tracker) => {
                health::scan(&self.tracker, source, IfReleased::Skip);
            }
            _ => health::check_devices(&self.tracker, keys),
        }
        let uses_driver = self.tracker.gpus().is_some_and(|(_, gpus)| gpus.driver.has_nvml());
        !uses_driver || (!is_released() && returns == self.access.returns())
    }

    /// The last check of a job's GPUs. It can take hours, so it is run apart, where it holds up no reconfiguration. It
    /// says whether its result still counts, which it does not after one.
    pub fn diagnostic(&self, keys: Vec<Key>) -> impl FnOnce() -> bool + use<> {
        let tracker = self.tracker.clone();
        move || {
            dcgm::diagnose_free(&tracker, &keys);
            !tracker.state().stopping
        }
    }

    /// Closes NVML, which holds every card, so that another program can reset one. Jobs go on, and start and end.
    pub fn let_go(&self) -> Released {
        self.tracker.gpus().map_or_else(|| self.access.release(), |(_, gpus)| gpus.driver.let_go())
    }

    /// Lets go for the epilog of a job that had devices, since sites' epilogs reset GPUs and change their MIG mode.
    pub fn let_go_for_epilog(&self, job: &JobOnNode) -> Option<Released> {
        if job.share.devices.is_empty() || !self.tracker.config.extras.gpu.release_for_epilog {
            return None;
        }
        self.mps.stop_idle(&self.tracker, Some(job.key));
        Some(self.let_go())
    }

    /// Forgets the card's Xids and failed diagnostics, checks it afresh, and gives what is still wrong with it.
    pub fn was_reset(&self, card: &str) -> Option<Fault> {
        if let Some((source, _)) = self.tracker.gpus() {
            xids::catch_up(&self.tracker);
            health::forget_faults(&mut self.tracker.state(), source, card, Remedy::Person);
        }
        self.check_card(card)
    }

    /// Checks the cards afresh, on a drained node too, and gives what is wrong with this one.
    pub fn check_card(&self, card: &str) -> Option<Fault> {
        let tracker = &self.tracker;
        if let Some((source, _)) = tracker.gpus() {
            health::scan(tracker, source, IfReleased::Insist);
        }
        health::check_files(tracker);
        let state = tracker.state();
        let entries = state.merged.entries.iter();
        let of_card = entries.filter(|entry| entry.found.as_ref().map_or(&*entry.id, |found| found.card()) == card);
        Fault::worst(of_card.filter_map(|entry| tracker.fault(&state, entry)))
    }

    /// For `slurmd -b`, which says that the host has booted whatever the kernel's boot id says.
    pub fn was_rebooted(&self) {
        let Some((source, _)) = self.tracker.gpus() else { return };
        let mut state = self.tracker.state();
        let cards: Vec<String> = state.listings[source].devices.iter().map(|(found, _)| found.card().into()).collect();
        for card in cards {
            health::forget_faults(&mut state, source, &card, Remedy::Person);
        }
        self.tracker.publish(&mut state);
    }

    /// DCGM's diagnostic of one card, which is closed if it fails. Like `diagnostic`, it is run apart.
    pub fn test_card(&self, card: &str, level: u8) -> impl FnOnce() -> Tested + use<> {
        let tracker = self.tracker.clone();
        let cards = [card.to_owned()];
        move || dcgm::diagnose(&tracker, &cards, level).remove(0)
    }
}

impl Drop for Devices {
    fn drop(&mut self) {
        self.tracker.stop();
    }
}
