//! A node's devices: what they are, how they fare, and what a step is given of them.
//!
//! Calls into drivers and plugins are made with no lock held, so one that hangs delays only its own devices.

mod admit;
mod describe;
mod error;
mod grant;
mod health;
mod ledger;
mod meter;
mod monitor;
mod mps;
mod processes;
mod sampling;
mod source;
mod tracker;
mod tuning;

use std::path::Path;
use std::sync::Arc;

use conf::{Config, NodeConfig};
use proto::device::{DeviceUsage, NodeReport};
use proto::node::{FromNode, JobOnNode, StartStep};
use proto::{JobKey, StepKey};

use self::ledger::Ledger;
use self::mps::Mps;
use self::source::Source;
use self::tracker::Tracker;

pub use describe::{describe_gres, describe_host, hardware};
pub(crate) use grant::{DeviceNumber, Grant};

/// Watches the devices until it is dropped. Every method may block.
pub struct Devices {
    tracker: Arc<Tracker>,
    mps: Mps,
}

impl Devices {
    /// `sink` is given every later report and event, and must not block.
    pub fn start(
        config: Arc<Config>,
        node: &NodeConfig,
        spool: &Path,
        sink: impl Fn(FromNode) + Send + Sync + 'static,
    ) -> Self {
        let hardware = hardware(&config.daemons.tmp_fs.expand(&node.name, &node.hostname));
        let folder = spool.join("devices");
        let sources = Source::all(&config, node);
        let mps = Mps::new(node, folder.clone());
        let is_durable = !sources.is_empty() || mps.is_in_use() || folder.exists();
        let ledger = if is_durable { Ledger::load(folder.join("ledger.json")) } else { Ledger::default() };
        let tracker = Arc::new(Tracker::new(config, node, sources, ledger, Box::new(sink)));
        health::scan_all(&tracker);
        let mut state = tracker.state();
        for note in &state.merged.notes {
            tracing::warn!("{note}");
        }
        state.published = Some(NodeReport { hardware, ..tracker.report(&state) });
        drop(state);
        monitor::start(&tracker);
        Self { tracker, mps }
    }

    /// Has every report say that the node must take no jobs, for a cause that lies outside its devices.
    pub fn set_host_problem(&self, problem: Option<String>) {
        let mut state = self.tracker.state();
        state.host_problem = problem;
        if state.published.is_some() {
            // The registration that follows carries it.
            state.published = Some(self.tracker.report(&state));
        }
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
        self.mps.stop_idle(&self.tracker);
    }

    /// For the prolog and the epilog, which are not fenced.
    pub fn hook_environment(&self, job: &JobOnNode) -> Vec<(String, String)> {
        admit::hook_environment(&self.tracker, job)
    }

    pub(crate) fn begin_step(&self, start: &StartStep) -> Result<Grant, String> {
        let grant = admit::admit(&self.tracker, &self.mps, start);
        if grant.is_err() {
            self.end_step(start.step);
        }
        grant.map_err(|error| error.to_string())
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

    /// Checks the job's devices before another job can have them. It is safe to repeat.
    pub fn end_job(&self, job: JobKey) -> Diagnostic {
        let mut state = self.tracker.state();
        state.busy_cpus.remove(&job);
        let Some(position) = state.ledger.jobs.iter().position(|record| record.key == job) else {
            return Diagnostic::default();
        };
        let record = state.ledger.jobs.remove(position);
        state.ledger.steps.retain(|step| step.key.job != job);
        state.ledger.save();
        drop(state);
        tuning::restore(&self.tracker);
        self.mps.stop_idle(&self.tracker);
        let keys: Vec<_> = record.devices.into_iter().map(|(key, _)| key).collect();
        health::check_devices(&self.tracker, &keys);
        Diagnostic(Some((self.tracker.clone(), keys)))
    }
}

/// The last check of a job's GPUs. It can take hours, so it is run apart, where it holds up no reconfiguration.
#[derive(Default)]
pub struct Diagnostic(Option<(Arc<Tracker>, Vec<source::Key>)>);

impl Diagnostic {
    /// Says whether its result still counts, which it does not after a reconfiguration.
    pub fn run(&self) -> bool {
        self.0.as_ref().is_none_or(|(tracker, keys)| {
            health::diagnose(tracker, keys);
            !tracker.state().stopping
        })
    }

    /// The same check, for the devices that have taken over.
    pub fn renewed(self, devices: &Devices) -> Self {
        Self(self.0.map(|(_, keys)| (devices.tracker.clone(), keys)))
    }
}

impl Drop for Devices {
    fn drop(&mut self) {
        self.tracker.stop();
    }
}
