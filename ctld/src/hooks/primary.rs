//! SlurmctldPrimaryOnProg and SlurmctldPrimaryOffProg, with which a site moves an address between controllers.

use std::path::Path;
use std::time::Duration;

use conf::Config;

use super::program;

/// No job is served meanwhile, so a program that hangs must not be waited for without end.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(crate) async fn on(config: &Config) {
    run(config, "SlurmctldPrimaryOnProg", config.hooks.primary_on_prog.as_deref()).await;
}

pub(crate) async fn off(config: &Config) {
    run(config, "SlurmctldPrimaryOffProg", config.hooks.primary_off_prog.as_deref()).await;
}

async fn run(config: &Config, key: &str, path: Option<&Path>) {
    let Some(path) = path else { return };
    if let Err(failure) = program::run(program::command(config, path, &[]), Some(TIME_LIMIT)).await {
        tracing::error!("{key} failed: {failure}");
    }
}
