//! The threads that watch the devices.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gres::backend::program::{self, Output};
use proto::device::Health;

use super::driver::IfReleased;
use super::tracker::Tracker;
use super::{dcgm, health, sampling, tuning, xids};

const FILE_CHECK: Duration = Duration::from_millis(500);
/// How soon an Xid is taken in, and the end of a drain or an epilog is noticed.
const GLANCE: Duration = Duration::from_millis(250);
/// A drained node opens NVML no more often than this, and only to see whether a fault has cleared.
const DRAINED_SCAN: Duration = Duration::from_secs(30);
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
        if tracker.sources[source].gpus().is_some() {
            spawn(tracker, move |tracker| scan_gpus(tracker, source, scan_period));
        } else {
            spawn(tracker, move |tracker| {
                while tracker.pause(scan_period) {
                    health::scan(tracker, source, IfReleased::Skip);
                }
            });
        }
        spawn(tracker, move |tracker| repeat(tracker, sample_period, || sampling::sample(tracker, source, None)));
    }
    if tracker.gpus().is_some() {
        spawn(tracker, |tracker| repeat(tracker, GLANCE, || xids::catch_up(tracker)));
        spawn(tracker, |tracker| repeat(tracker, FILE_CHECK, || leave_driver(tracker)));
    }
    if !tracker.sources.is_empty() || !tracker.state().merged.entries.is_empty() {
        spawn(tracker, |tracker| repeat(tracker, FILE_CHECK, || health::check_files(tracker)));
    }
    if tracker.config.health_check.program.is_some() {
        spawn(tracker, |tracker| repeat_check_program(tracker));
    }
}

fn scan_gpus(tracker: &Tracker, source: usize, period: Duration) {
    let mut armed = None;
    dcgm::ask(tracker, &mut armed);
    let mut last_scan = Instant::now();
    let mut last_on_driver = Instant::now();
    while tracker.pause(GLANCE) {
        let is_due = if tracker.is_off_driver() {
            last_scan.max(last_on_driver).elapsed() >= period.max(DRAINED_SCAN) && has_fault(tracker)
        } else {
            last_on_driver = Instant::now();
            last_scan.elapsed() >= period
        };
        if is_due || health::has_returned(tracker) {
            // An Xid may explain what the scan finds.
            xids::catch_up(tracker);
            health::scan(tracker, source, IfReleased::Skip);
        }
        if is_due {
            if !tracker.is_off_driver() {
                tuning::retry(tracker);
            }
            dcgm::ask(tracker, &mut armed);
            last_scan = Instant::now();
        }
    }
}

fn has_fault(tracker: &Tracker) -> bool {
    let state = tracker.state();
    state.published.iter().flat_map(|report| &report.devices).any(|device| device.health != Health::Healthy)
}

fn leave_driver(tracker: &Tracker) {
    if let Some((_, gpus)) = tracker.gpus()
        && tracker.is_off_driver()
    {
        gpus.driver.close_if_unused();
    }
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
pub(super) fn run_check_program(tracker: &Tracker) {
    let Some(path) = &tracker.config.health_check.program else { return };
    let mut command = Command::new(path);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or(CHECK_PATH.into())).current_dir("/");
    command.env("SLURMD_NODENAME", &tracker.node.name).env("SLURM_CONF", &tracker.config.path);
    let limit = Duration::from_secs(tracker.config.health_check.timeout_secs.into());
    if let Err(cause) = program::run(&mut command, b"", limit).and_then(Output::success) {
        tracing::error!("HealthCheckProgram {} {cause}", path.display());
    }
}

fn repeat_check_program(tracker: &Tracker) {
    let settings = &tracker.config.health_check;
    run_check_program(tracker);
    while settings.interval_secs > 0 && tracker.pause(Duration::from_secs(settings.interval_secs.into())) {
        let busy: usize = tracker.state().busy_cpus.values().sum();
        let due = match busy {
            0 => settings.when_idle,
            busy if busy < tracker.node.cpus as usize => settings.when_mixed,
            _ => settings.when_allocated,
        };
        if due {
            run_check_program(tracker);
        }
    }
}
