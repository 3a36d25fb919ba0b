//! HealthCheckProgram. It acts through scontrol itself, so its exit status is only logged.

use std::process::Command;
use std::time::Duration;

use gres::backend::program::{self, Output};

use super::tracker::Tracker;

const LIMIT: Duration = Duration::from_secs(60);
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) fn run(tracker: &Tracker) {
    let settings = &tracker.config.health_check;
    let Some(path) = &settings.program else { return };
    let check = || {
        let mut command = Command::new(path);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or(PATH.into())).current_dir("/");
        command.env("SLURMD_NODENAME", &tracker.node.name).env("SLURM_CONF", &tracker.config.path);
        if let Err(cause) = program::run(&mut command, b"", LIMIT).and_then(Output::success) {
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
