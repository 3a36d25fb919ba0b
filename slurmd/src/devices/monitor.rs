//! The threads that watch the devices, and what is made of each sample.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use gres::backend::{Process, Stats};
use proto::device::{DeviceEvent, LiveUse};
use proto::node::FromNode;

use super::key::Key;
use super::ledger::now_millis;
use super::state::State;
use super::{Shared, check_program, processes};

const FILE_CHECK: Duration = Duration::from_secs(1);

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

fn spawn(shared: &Arc<Shared>, work: impl FnOnce(&Arc<Shared>) + Send + 'static) {
    let shared = shared.clone();
    if let Err(error) = std::thread::Builder::new().name("devices".into()).spawn(move || work(&shared)) {
        tracing::error!("devices cannot be watched: {error}");
    }
}

pub(super) fn start(shared: &Arc<Shared>) {
    let settings = &shared.config.extras;
    let (health, sample) = (seconds(settings.health.interval_seconds), seconds(settings.gpu.sample_seconds));
    for source in 0..shared.sources.len() {
        spawn(shared, move |shared| {
            let (mut armed, mut watching) = (None, false);
            loop {
                watching = watching || watch_xids(shared, source);
                shared.ask_dcgm(source, &mut armed);
                if !shared.pause(health) {
                    break;
                }
                shared.survey(source);
                shared.retry_tuning();
            }
        });
        spawn(shared, move |shared| shared.repeat(sample, || shared.sample(source, None)));
    }
    if !shared.sources.is_empty() || !shared.state().merged.entries.is_empty() {
        spawn(shared, |shared| shared.repeat(FILE_CHECK, || shared.check_files()));
    }
    if shared.config.health_check.program.is_some() {
        spawn(shared, |shared| check_program::run(shared));
    }
}

/// False until there is an NVML to watch.
fn watch_xids(shared: &Arc<Shared>, source: usize) -> bool {
    let Some(nvml) = shared.sources[source].gpus().and_then(|gpus| gpus.nvml().cloned()) else { return false };
    spawn(shared, move |shared| {
        let cards = || {
            let state = shared.state();
            let present = state.views[source].devices.iter().filter(|(_, gone)| !gone && !state.stopping);
            let mut cards: Vec<String> =
                present.map(|(found, _)| found.parent.as_ref().unwrap_or(&found.id).clone()).collect();
            cards.dedup();
            cards
        };
        loop {
            let watched = cards();
            let go_on = || !watched.is_empty() && cards() == watched;
            if let Err(cause) = nvml.watch_xids(&watched, &go_on, &|card, xid| shared.note_xid(card, xid)) {
                return tracing::warn!("Xid errors cannot be watched: {cause}");
            }
            if !shared.pause(if watched.is_empty() { FILE_CHECK } else { Duration::ZERO }) {
                return;
            }
        }
    });
    true
}

impl Shared {
    /// False once the devices are no longer to be watched.
    pub(super) fn pause(&self, time: Duration) -> bool {
        let waited = self.stopped.wait_timeout_while(self.state(), time, |state| !state.stopping);
        !waited.unwrap_or_else(PoisonError::into_inner).0.stopping
    }

    fn repeat(&self, period: Duration, work: impl Fn()) {
        loop {
            let start = Instant::now();
            work();
            if !self.pause(period.saturating_sub(start.elapsed()).max(period / 2)) {
                return;
            }
        }
    }

    pub(super) fn sample_devices(&self, keys: &[Key]) {
        for source in (0..self.sources.len()).filter(|_| !keys.is_empty()) {
            self.sample(source, Some(keys));
        }
    }

    /// Only the regular sample, of all devices, is reported.
    fn sample(&self, source: usize, only: Option<&[Key]>) {
        let name = self.sources[source].name();
        let wanted = |id: &String| only.is_none_or(|keys| keys.iter().any(|key| key.name == name && key.id == *id));
        let ids: Vec<String> = {
            let state = self.state();
            let present = state.views[source].devices.iter().filter(|(_, gone)| !gone);
            present.map(|(found, _)| found.id.clone()).filter(wanted).collect()
        };
        let samples = if ids.is_empty() { Vec::new() } else { self.sources[source].stats(&ids) };
        let lineages = |stats: &Stats| stats.processes.iter().map(|process| processes::lineage(process.pid)).collect();
        let samples: Vec<(Key, Vec<Vec<u32>>, Stats)> = samples
            .into_iter()
            .map(|(id, stats)| (Key { name: name.to_owned(), id }, lineages(&stats), stats))
            .collect();

        let (mut state, now) = (self.state(), now_millis());
        for (key, lineages, stats) in &samples {
            self.charge(&mut state, key, lineages, stats, now);
        }
        if only.is_some() {
            return;
        }
        let stale: Vec<Key> = state
            .live
            .keys()
            .filter(|key| self.source_of(&state, key).is_none_or(|own| own == source))
            .cloned()
            .collect();
        state.live.retain(|key, _| !stale.contains(key));
        for (key, lineages, stats) in samples {
            let live = LiveUse {
                utilization: stats.utilization,
                memory_used_mb: stats.memory_used_mb,
                power_watts: stats.milliwatts.map(|milliwatts| (milliwatts / 1000) as u32),
                celsius: stats.celsius,
                foreign_pids: self.foreign(&state, &key, &lineages, &stats.processes),
            };
            state.live.extend((live != LiveUse::default()).then_some((key, live)));
        }
        if name == gres::GPU {
            self.judge_idleness(&mut state, now);
        }
        if !state.ledger.steps.is_empty() {
            state.ledger.save();
        }
        self.publish(&mut state);
    }

    fn charge(&self, state: &mut State, key: &Key, lineages: &[Vec<u32>], stats: &Stats, now: u64) {
        for step in &mut state.ledger.steps {
            let descends = |lineage: &Vec<u32>| step.supervisor.is_some_and(|supervisor| lineage.contains(&supervisor));
            let own: Vec<Process> =
                stats.processes.iter().zip(lineages).filter(|(_, l)| descends(l)).map(|(p, _)| *p).collect();
            for meter in step.meters.iter_mut().filter(|meter| meter.key == *key) {
                meter.record(stats, &own, now, self.config.extras.idle_gpus.below_percent);
            }
        }
    }

    /// The processes on a device that belong to no job which holds it.
    fn foreign(&self, state: &State, key: &Key, lineages: &[Vec<u32>], processes: &[Process]) -> Vec<u32> {
        let holders: Vec<_> = state.ledger.jobs.iter().filter(|job| job.holds(key)).map(|job| job.key).collect();
        let steps = || state.ledger.steps.iter().filter(|step| holders.contains(&step.key.job));
        // A process that cannot be traced is taken for the holder's.
        let owned = |lineage: &[u32]| match lineage.is_empty() {
            true => !holders.is_empty(),
            false => steps().any(|step| step.supervisor.is_none_or(|supervisor| lineage.contains(&supervisor))),
        };
        let all = processes.iter().zip(lineages).filter(|_| self.config.extras.gpu.avoid_foreign_processes);
        let foreign = all.filter(|(process, lineage)| !owned(lineage) && !processes::is_driver_service(process.pid));
        foreign.map(|(process, _)| process.pid).collect()
    }

    /// A GPU that is not measured is never idle.
    fn judge_idleness(&self, state: &mut State, now: u64) {
        let policy = &self.config.extras.idle_gpus;
        let idle = |key: &Key| {
            state.live.get(key).and_then(|live| live.utilization).is_some_and(|used| used < policy.below_percent)
        };
        for job in &mut state.ledger.jobs {
            let mut gpus = job.devices.iter().map(|(key, _)| key).filter(|key| key.name == gres::GPU).peekable();
            if gpus.peek().is_none() || !gpus.all(idle) {
                (job.idle_since_millis, job.warned) = (None, false);
                continue;
            }
            let seconds = now.saturating_sub(*job.idle_since_millis.get_or_insert(now)) / 1000;
            let past = |limit: Option<u32>| limit.is_some_and(|limit| seconds >= u64::from(limit));
            let warn = past(policy.warn_after_seconds) && !job.warned;
            if (warn || past(policy.cancel_after_seconds)) && !state.stopping {
                job.warned = true;
                let event = DeviceEvent::IdleGpus { job: job.key, time: (now / 1000) as i64, seconds, cancel: !warn };
                (self.sink)(FromNode::Device(event));
            }
        }
    }
}
