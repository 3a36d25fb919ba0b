//! The files that a host without a configuration of its own is given.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use conf::{CliFilter, Config};
use proto::transport::{ConfigFile, ConfigFiles};

/// Commands read none of these, and none has a password, so they may be for daemons alone.
const OF_DAEMONS: [&str; 4] = ["cgroup.conf", "gres.conf", "topology.conf", "topology.yaml"];

/// Those that the controller read from slurm.conf's folder, with cli_filter.lua and the nodes' scripts. Files
/// elsewhere are taken to be on every host. `is_daemon` if whoever asks could be a node.
pub(super) fn files(config: &Config, is_daemon: bool) -> ConfigFiles {
    let refuse = |refusal: String| ConfigFiles { files: Vec::new(), refusal: Some(refusal) };
    if !config.daemons.enable_configless {
        return refuse("the controller's slurm.conf lacks SlurmctldParameters=enable_configless".to_owned());
    }
    match gather(config, is_daemon) {
        Ok(files) => ConfigFiles { files, refusal: None },
        Err(error) => refuse(error.to_string()),
    }
}

fn gather(config: &Config, is_daemon: bool) -> io::Result<Vec<ConfigFile>> {
    let main = &config.client.path;
    let folder = main.parent().unwrap_or(main);
    let is_beneath = |name: &&Path| name.components().all(|part| matches!(part, Component::Normal(_)));
    let filters = config.client.cli_filters.iter().filter_map(|filter| match filter {
        CliFilter::Lua(path) if path.exists() => Some(path),
        _ => None,
    });
    let mut names: BTreeSet<&Path> = config
        .files
        .iter()
        .chain(filters)
        .filter_map(|path| path.strip_prefix(folder).ok())
        .filter(is_beneath)
        .collect();
    let scripts = &config.hooks.scripts_beside;
    names.extend(scripts.iter().map(Path::new).filter(is_beneath));
    let read = |name: &Path| {
        let path = folder.join(name);
        let unreadable = |error| io::Error::other(format!("{}: {error}", path.display()));
        let content = conf::bounded::read(&path).map_err(unreadable)?;
        let mode = path.metadata().map_err(unreadable)?.permissions().mode();
        let private = mode & 0o004 == 0;
        let mut for_daemons = OF_DAEMONS.into_iter().chain(scripts.iter().map(String::as_str));
        if private && !(is_daemon && for_daemons.any(|own| name == Path::new(own))) {
            return Err(io::Error::other(format!("{} is not readable by all, so it is not given out", path.display())));
        }
        let name = if path == *main { "slurm.conf".into() } else { name.to_string_lossy().into_owned() };
        Ok(ConfigFile { name, content: content.into(), executable: mode & 0o100 != 0, private })
    };
    names.into_iter().map(read).collect()
}
