//! ResvProlog and ResvEpilog.

use std::sync::Arc;
use std::time::Duration;

use conf::Config;
use trestle_core::HookKind;

use super::program;

pub(super) async fn run(config: Arc<Config>, kind: HookKind, name: String) {
    let hooks = &config.hooks;
    let (key, path, seconds) = match kind {
        HookKind::Prolog => ("ResvProlog", &hooks.resv_prolog, hooks.prolog_timeout_secs),
        HookKind::Epilog => ("ResvEpilog", &hooks.resv_epilog, hooks.epilog_timeout_secs),
    };
    let Some(path) = path else { return };
    let mut command = program::command(&config, path, &[]);
    command.arg(&name);
    if let Err(failure) = program::run(command, seconds.map(|seconds| Duration::from_secs(seconds.into()))).await {
        tracing::error!("{key} failed for reservation {name}: {failure}");
    }
}
