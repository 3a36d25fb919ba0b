//! ResvProlog and ResvEpilog.

use std::time::Duration;

use conf::Config;

use super::program;
use crate::store::ReservationRun;

pub(super) async fn run(config: &Config, ReservationRun { name, is_epilog }: &ReservationRun) {
    let hooks = &config.hooks;
    let (key, path, seconds) = if *is_epilog {
        ("ResvEpilog", &hooks.resv_epilog, hooks.epilog_timeout_secs)
    } else {
        ("ResvProlog", &hooks.resv_prolog, hooks.prolog_timeout_secs)
    };
    let Some(path) = path else { return };
    let mut command = program::command(config, path, &[]);
    command.arg(name).kill_on_drop(true);
    if let Err(failure) = program::run(command, seconds.map(|seconds| Duration::from_secs(seconds.into()))).await {
        tracing::error!("{key} failed for reservation {name}: {failure}");
    }
}
