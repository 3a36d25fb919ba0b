//! The variables that stand for `--container-*` options: the user's own, and those that a job passes to its steps.

use std::ffi::OsString;

use job::Command;

use crate::options::Given;

pub(super) const WITH_VALUES: [&str; 7] = [
    "container-image",
    "container-mounts",
    "container-workdir",
    "container-name",
    "container-save",
    "container-env",
    "container-unshare",
];

/// A variable, and the flags that its yes and its no stand for.
pub(super) const SWITCHES: [(&str, &str, &str); 6] = [
    ("PYXIS_CONTAINER_MOUNT_HOME", "container-mount-home", "no-container-mount-home"),
    ("PYXIS_CONTAINER_REMAP_ROOT", "container-remap-root", "no-container-remap-root"),
    ("PYXIS_CONTAINER_WRITABLE", "container-writable", "container-readonly"),
    ("PYXIS_CONTAINER_READONLY", "container-readonly", "container-writable"),
    ("PYXIS_CONTAINER_ENTRYPOINT", "container-entrypoint", "no-container-entrypoint"),
    ("PYXIS_CONTAINER_ENTRYPOINT_LOG", "container-entrypoint-log", ""),
];

/// The name under which Slurm passes a plugin's option to the steps of a job.
pub(super) fn inherited_name(option: &str) -> String {
    format!("SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_{}", option.replace('-', "_"))
}

/// Each variable that is set, with the option that it gives, weakest first.
pub(super) fn given(command: Command, lookup: &dyn Fn(&str) -> Option<OsString>) -> Vec<(String, Given)> {
    let mut found = Vec::new();
    for name in WITH_VALUES {
        let own = format!("PYXIS_{}", name.replace('-', "_").to_uppercase());
        let inherited = (command == Command::Srun).then(|| inherited_name(name));
        for variable in [own].into_iter().chain(inherited) {
            if let Some(value) = lookup(&variable).filter(|value| !value.is_empty()) {
                found.push((variable, Given { name, value: Some(value) }));
            }
        }
    }
    for (variable, on, off) in SWITCHES {
        let name = match lookup(variable).unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "1" | "true" | "yes" | "y" => on,
            "0" | "false" | "no" | "n" if !off.is_empty() => off,
            _ => continue,
        };
        found.push((variable.to_owned(), Given { name, value: None }));
    }
    if command == Command::Srun {
        for name in SWITCHES.into_iter().flat_map(|(_, on, off)| [on, off]) {
            if lookup(&inherited_name(name)).is_some() {
                found.push((inherited_name(name), Given { name, value: None }));
            }
        }
    }
    found
}
