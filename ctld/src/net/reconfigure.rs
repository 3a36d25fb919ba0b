//! Reading the configuration again, for `scontrol reconfigure` and SIGHUP.

use std::sync::Arc;

use conf::Config;
use proto::Refusal;
use service::Logging;
use trestle_core::{ClientId, Input};

use super::server::Server;

type Error = Box<dyn std::error::Error + Send + Sync>;

/// Hands the new configuration to the core, which answers the client. After a refusal the old one stays in force.
pub(crate) async fn run(server: &Server, client: Option<ClientId>) -> Result<(), Refusal> {
    let _turn = server.reconfiguring.lock().await;
    let config = prepare(server).await.map_err(|cause| {
        tracing::error!("the configuration stays as it was: {cause}");
        Refusal::new("Unable to process configuration file")
            .note(cause.to_string())
            .note("the configuration stays as it was")
    })?;
    tracing::info!("the configuration has been read again");
    server.directory.reconfigure(&config).await;
    server.tokens.forget_key();
    server.hub.input(Input::Reconfigure { client, config: Arc::new(config) });
    Ok(())
}

async fn prepare(server: &Server) -> Result<Config, Error> {
    let current = server.hub.config();
    let config = tokio::task::spawn_blocking(move || read(&current)).await??;
    server.script.reload(&config).await?;
    server.log_level.forget();
    if let Err(error) = apply_logging(&server.logging, &config) {
        tracing::error!("{error}");
    }
    Ok(config)
}

/// Reads the files of `current` again, and checks that a running controller can follow them.
pub(crate) fn read(current: &Config) -> Result<Config, Error> {
    let config = Config::load_from(&current.client.path)?;
    let old = &current.client;
    let new = &config.client;
    let served = |config: &Config| conf::extras::Http { require_token: None, ..config.extras.http.clone() };
    let fixed = [
        ("AuthType or AuthInfo", old.auth == new.auth),
        ("ClusterName", old.cluster_name == new.cluster_name),
        ("SlurmUser", old.slurm_user == new.slurm_user),
        ("SlurmctldPidFile", old.slurmctld_pid_file == new.slurmctld_pid_file),
        ("SlurmctldPort", old.slurmctld_port == new.slurmctld_port),
        ("state.postgresql", current.extras.state == config.extras.state),
        ("StateSaveLocation", current.daemons.state_save_location == config.daemons.state_save_location),
        ("http.listen or the TLS files", served(current) == served(&config)),
    ];
    match fixed.into_iter().find(|(_, same)| !same) {
        Some((key, _)) => Err(format!("a change of {key} needs a restart of the daemons").into()),
        None => Ok(config),
    }
}

/// Logs as the configuration says, and reports its notes.
pub(crate) fn apply_logging(logging: &Logging, config: &Config) -> std::io::Result<()> {
    logging.apply(config.daemons.slurmctld_debug, config.daemons.slurmctld_log_file.clone())?;
    for note in &config.notes {
        match note.kind {
            conf::NoteKind::NoEffect => tracing::info!("{note}"),
            conf::NoteKind::Warning => tracing::warn!("{}: {}", note.place, note.text),
            conf::NoteKind::Unsupported => tracing::warn!("{note}"),
        }
    }
    Ok(())
}
