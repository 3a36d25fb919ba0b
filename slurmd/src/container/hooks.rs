//! environ.d, mounts.d and hooks.d, of the site and then of the user.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proto::Environment;

use super::error::{Doing, Result};
use super::programs::{self, SYSTEM_PATH};
use super::variables;

/// Where enroot keeps the functions that hooks may read.
pub const USUAL_LIBRARY: &str = "/usr/lib/enroot";
/// enroot installs these, and what they do is built in.
const BUILT_IN: [&str; 10] = [
    "10-aptfix.sh",
    "10-cgroups.sh",
    "10-devices.sh",
    "10-home.sh",
    "10-localtime.sh",
    "10-shadow.sh",
    "50-slurm-pmi.sh",
    "50-slurm-pytorch.sh",
    "98-nvidia.sh",
    "99-mellanox.sh",
];

pub fn is_built_in(hook: &Path) -> bool {
    BUILT_IN.iter().any(|name| hook.ends_with(name))
}

/// In the order of their names.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension) && file.is_file());
    files.sort();
    files
}

/// Those of such a folder as `environ.d`: the site's, and then the user's.
pub fn files(settings: &image::Settings, folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut files = files_in(&settings.site_folder.join(folder), extension);
    if settings.user_folder != settings.site_folder {
        files.extend(files_in(&settings.user_folder.join(folder), extension));
    }
    files
}

pub fn read(file: &Path) -> Result<String> {
    conf::bounded::read_text(file).doing(format_args!("read {}", file.display()))
}

/// Runs the hooks with the variables `of_host`, adds to the container's what they have set, and gives the table of the
/// mounts that they ask for. Their files are in `folder`.
pub fn run(
    settings: &image::Settings,
    folder: &Path,
    of_host: &Environment,
    of_container: &mut Environment,
) -> Result<String> {
    let mut hooks = files(settings, "hooks.d", "sh");
    hooks.retain(|hook| programs::is_executable(hook) && !is_built_in(hook));
    if hooks.is_empty() {
        return Ok(String::new());
    }
    let (environ, mounts) = (folder.join("environ"), folder.join("mounts"));
    let before: String = of_container.entries().iter().map(|entry| format!("{}\n", entry.lossy())).collect();
    fs::write(&environ, &before).and_then(|()| fs::write(&mounts, "")).doing("write the files for hooks")?;
    let mut path = of_host.get("PATH").unwrap_or(SYSTEM_PATH.as_ref()).to_owned();
    path.push(format!(":{SYSTEM_PATH}"));
    for hook in hooks {
        let mut command = Command::new(hook);
        command.env_clear().env("ENROOT_LIBRARY_PATH", USUAL_LIBRARY).envs(of_host.iter()).env("PATH", &path);
        programs::run(command.env("ENROOT_ENVIRON", &environ).env("ENROOT_MOUNTS", &mounts))?;
    }
    let after = read(&environ)?;
    match after.strip_prefix(&before) {
        Some(added) => of_container.overlay(&variables::parse(added, of_host)),
        None => *of_container = variables::parse(&after, of_host),
    }
    read(&mounts)
}
