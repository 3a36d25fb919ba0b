//! A node's devices: what they are, how they fare, and what a step is given of them.
//!
//! Calls into drivers and plugins are made with no lock held, so one that hangs delays only its own devices.

mod admit;
mod check_program;
mod describe;
mod grant;
mod health;
mod key;
mod ledger;
mod meter;
mod monitor;
mod mps;
mod mps_control;
mod processes;
mod source;
mod state;
mod tracker;
mod tuning;

use std::path::Path;
use std::sync::Arc;

use conf::{Config, NodeConfig};
pub use describe::{describe_gres, describe_host, hardware};
pub(crate) use grant::{DeviceNumber, Grant};
use proto::device::{DeviceUsage, NodeReport};
use proto::node::{FromNode, JobOnNode, StartStep};
use proto::{JobKey, StepKey};

use self::tracker::{Shared, lock};
pub use crate::confine::Constraint;

/// Watches the devices until it is dropped. Every method may block.
pub struct Devices(Arc<Shared>);

impl Devices {
    /// `sink` is given every later report and event, and must not block.
    pub fn start(
        config: Arc<Config>,
        node: &NodeConfig,
        spool: &Path,
        sink: impl Fn(FromNode) + Send + Sync + 'static,
    ) -> Self {
        let hardware = hardware(&config.daemons.tmp_fs.expand(&node.name, &node.hostname));
        let shared = Arc::new(Shared::survey_all(config, node, Some(spool), Box::new(sink)));
        let mut state = shared.state();
        state.merged.notes.iter().for_each(|note| tracing::warn!("{note}"));
        state.published = Some(NodeReport { hardware, ..shared.report(&state) });
        drop(state);
        monitor::start(&shared);
        Self(shared)
    }

    /// Has every report say that the node must take no jobs, for a cause that lies outside its devices.
    pub fn set_host_problem(&self, problem: Option<String>) {
        let mut state = self.0.state();
        state.host_problem = problem;
        if state.published.is_some() {
            // The registration that follows carries it.
            state.published = Some(self.0.report(&state));
        }
    }

    /// Whether all that is known of them is what gres.conf says, so that no method blocks.
    pub fn are_only_listed(&self) -> bool {
        self.0.sources.is_empty() && self.0.mps_program.is_none()
    }

    pub fn report(&self) -> NodeReport {
        self.0.state().published.clone().unwrap_or_default()
    }

    /// Undoes what is left of steps that no longer run.
    pub fn recover(&self, running: &[StepKey]) {
        let mut state = self.0.state();
        state.ledger.steps.retain(|step| running.contains(&step.key));
        state.ledger.jobs.retain(|job| running.iter().any(|step| step.job == job.key));
        for step in running {
            state.busy_cpus.entry(step.job).or_insert(1);
        }
        drop(state);
        self.0.restore_tuning();
        self.0.stop_idle_mps();
    }

    /// For the prolog and the epilog, which are not fenced.
    pub fn hook_environment(&self, job: &JobOnNode) -> Vec<(String, String)> {
        self.0.hook_environment(job)
    }

    pub(crate) fn begin_step(&self, start: &StartStep) -> Result<Grant, String> {
        self.0.admit(start).inspect_err(|_| drop(self.end_step(start.step)))
    }

    /// Names the process that all of the step's descend from.
    pub fn supervised(&self, step: StepKey, supervisor: u32) {
        let mut state = self.0.state();
        if let Some(record) = state.ledger.steps.iter_mut().find(|record| record.key == step) {
            record.supervisor = Some(supervisor);
            state.ledger.save();
        }
    }

    pub fn usage(&self, step: StepKey) -> Vec<DeviceUsage> {
        let meters = || {
            let state = self.0.state();
            state
                .ledger
                .steps
                .iter()
                .find(|record| record.key == step)
                .map(|record| record.meters.clone())
                .unwrap_or_default()
        };
        self.0.sample_devices(&meters().into_iter().map(|meter| meter.key).collect::<Vec<_>>());
        meters().iter().map(meter::Meter::usage).collect()
    }

    /// Puts back what the step changed, and gives what it used. It is safe to repeat.
    pub fn end_step(&self, step: StepKey) -> Vec<DeviceUsage> {
        let usage = self.usage(step);
        let mut state = self.0.state();
        let Some(position) = state.ledger.steps.iter().position(|record| record.key == step) else { return usage };
        let record = state.ledger.steps.remove(position);
        state.ledger.save();
        drop(state);
        if !record.wishes.is_empty() {
            self.0.restore_tuning();
        }
        usage
    }

    /// Checks the job's devices before another job can have them. It is safe to repeat.
    pub fn end_job(&self, job: JobKey) -> Diagnostic {
        let mut state = self.0.state();
        state.busy_cpus.remove(&job);
        let Some(position) = state.ledger.jobs.iter().position(|record| record.key == job) else {
            return Diagnostic::default();
        };
        let record = state.ledger.jobs.remove(position);
        state.ledger.steps.retain(|step| step.key.job != job);
        state.ledger.save();
        drop(state);
        self.0.restore_tuning();
        self.0.stop_idle_mps();
        let keys: Vec<_> = record.devices.into_iter().map(|(key, _)| key).collect();
        self.0.check_devices(&keys);
        Diagnostic(Some((self.0.clone(), keys)))
    }
}

/// The last check of a job's GPUs. It can take hours, so it is run apart, where it holds up no reconfiguration.
#[derive(Default)]
pub struct Diagnostic(Option<(Arc<Shared>, Vec<key::Key>)>);

impl Diagnostic {
    /// Says whether its result still counts, which it does not after a reconfiguration.
    pub fn run(&self) -> bool {
        self.0.as_ref().is_none_or(|(shared, keys)| {
            shared.diagnose(keys);
            !shared.state().stopping
        })
    }

    /// The same check, for the devices that have taken over.
    pub fn renewed(self, devices: &Devices) -> Self {
        Self(self.0.map(|(_, keys)| (devices.0.clone(), keys)))
    }
}

impl Drop for Devices {
    fn drop(&mut self) {
        let mut state = self.0.state();
        // A call that is still under way must not overwrite what the next owner of the devices has written or said.
        (state.stopping, state.published) = (true, None);
        state.ledger.close();
        self.0.stopped.notify_all();
    }
}
