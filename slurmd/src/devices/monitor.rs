//! The threads that watch the devices.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gres::backend::nvml;
use gres::backend::program::{self, Output};
use itertools::Itertools;

use super::tracker::Tracker;
use super::{health, sampling, tuning};

const FILE_CHECK: Duration = Duration::from_secs(1);
const CHECK_LIMIT: Duration = Duration::from_secs(60);
const CHECK_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

fn spawn(tracker: &Arc<Tracker>, work: impl FnOnce(&Arc<Tracker>) + Send + 'static) {
    let tracker = tracker.clone();
    if let Err(error) = std::thread::Builder::new().name("devices".into()).spawn(move || work(&tracker)) {
        tracing::error!("devices cannot be watched: {error}");
    }
}

pub(super) fn start(tracker: &Arc<Tracker>) {
    let scan_period = Duration::from_secs(tracker.config.extras.health.interval_seconds.into());
    let sample_period = Duration::from_secs(tracker.config.extras.gpu.sample_seconds.into());
    for source in 0..tracker.sources.len() {
        spawn(tracker, move |tracker| {
            let mut armed = None;
            let mut watching = false;
            loop {
                watching = watching || watch_xids(tracker, source);
                health::ask_dcgm(tracker, source, &mut armed);
                if !tracker.pause(scan_period) {
                    break;
                }
                health::scan(tracker, source);
                tuning::retry(tracker);
            }
        });
        spawn(tracker, move |tracker| repeat(tracker, sample_period, || sampling::sample(tracker, source, None)));
    }
    if !tracker.sources.is_empty() || !tracker.state().merged.entries.is_empty() {
        spawn(tracker, |tracker| repeat(tracker, FILE_CHECK, || health::check_files(tracker)));
    }
    if tracker.config.health_check.program.is_some() {
        spawn(tracker, |tracker| run_check_program(tracker));
    }
}

/// False until there is an NVML to watch.
fn watch_xids(tracker: &Arc<Tracker>, source: usize) -> bool {
    let Some(nvml) = tracker.sources[source].gpus().and_then(|gpus| gpus.nvml().cloned()) else { return false };
    spawn(tracker, move |tracker| {
        let cards = || {
            let state = tracker.state();
            if state.stopping {
                return Vec::new();
            }
            state.listings[source].present().map(|found| found.card().to_owned()).dedup().collect()
        };
        loop {
            let watched = cards();
            let go_on = || !watched.is_empty() && cards() == watched;
            if let Err(cause) =
                nvml::watch_xids(&nvml, &watched, &go_on, &|card, xid| health::note_xid(tracker, card, xid))
            {
                return tracing::warn!("Xid errors cannot be watched: {cause}");
            }
            if !tracker.pause(if watched.is_empty() { FILE_CHECK } else { Duration::ZERO }) {
                return;
            }
        }
    });
    true
}

fn repeat(tracker: &Tracker, period: Duration, work: impl Fn()) {
    loop {
        let start = Instant::now();
        work();
        if !tracker.pause(period.saturating_sub(start.elapsed()).max(period / 2)) {
            return;
        }
    }
}

/// HealthCheckProgram acts through scontrol itself, so its exit status is only logged.
fn run_check_program(tracker: &Tracker) {
    let settings = &tracker.config.health_check;
    let Some(path) = &settings.program else { return };
    let check = || {
        let mut command = Command::new(path);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or(CHECK_PATH.into())).current_dir("/");
        command.env("SLURMD_NODENAME", &tracker.node.name).env("SLURM_CONF", &tracker.config.path);
        if let Err(cause) = program::run(&mut command, b"", CHECK_LIMIT).and_then(Output::success) {
            tracing::error!("HealthCheckProgram {} {cause}", path.display());
        }
    };
    check();
    while settings.interval_secs > 0 && tracker.pause(Duration::from_secs(settings.interval_secs.into())) {
        let busy: usize = tracker.state().busy_cpus.values().sum();
        let due = match busy {
            0 => settings.when_idle,
            busy if busy < tracker.node.cpus as usize => settings.when_mixed,
            _ => settings.when_allocated,
        };
        if due {
            check();
        }
    }
}
