//! The cgroup beneath which a node daemon keeps its jobs. Nothing above it is written to.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use conf::{CgroupConfig, CgroupPlugin, Config};
use nix::unistd::{AccessFlags, access};

use super::cgroup::{Cgroup, make, read, write};
use super::mounts::{self, Hierarchy};
use super::scope::{self, LEAF};

/// The controllers that the configuration has a use for.
#[derive(Clone, Copy)]
struct Wanted {
    cpuset: bool,
    memory: bool,
    devices: bool,
}

/// Several daemons, and several clusters of one name, may share a host. Their spool folders differ.
pub(super) fn instance_name(cluster: &str, node: &str, spool: &Path) -> String {
    let fnv = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = spool.as_os_str().as_bytes().iter().fold(0x811c_9dc5, fnv);
    let plain =
        |name: &str| name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect::<String>();
    format!("trestle-{}-{}-{hash:08x}", plain(cluster), plain(node))
}

/// Nothing if the configuration asks for no cgroups.
pub(super) fn find(config: &Config, instance: &str) -> Result<Option<Cgroup>, String> {
    let settings = &config.cgroup;
    let used = settings.constrains() || (config.tasks.proctrack_cgroup && settings.plugin != CgroupPlugin::Disabled);
    let mut hierarchies = mounts::of("self", &settings.mountpoint);
    let in_service = hierarchies.iter().any(|own| own.folder.extension().is_some_and(|kind| kind == "service"));
    if (used || in_service) && !settings.ignore_systemd && scope::systemd_runs() {
        match scope::open(instance, &settings.mountpoint) {
            Ok(of_scope) => hierarchies = of_scope,
            Err(cause) if used && !settings.ignore_systemd_on_failure => return Err(cause),
            Err(cause) => tracing::warn!("{cause}; stopping slurmd's unit may end its jobs"),
        }
    }
    if !used {
        return Ok(None);
    }
    let wanted = Wanted {
        cpuset: settings.constrain_cores,
        memory: settings.constrain_ram_space || settings.constrain_swap_space,
        devices: settings.constrain_devices,
    };
    let home = choose(&hierarchies, settings, wanted)?;
    hand_down(&home)?;
    Ok(Some(home))
}

fn choose(hierarchies: &[Hierarchy], settings: &CgroupConfig, wanted: Wanted) -> Result<Cgroup, String> {
    let top = settings.mountpoint.display();
    let unified = match settings.plugin {
        CgroupPlugin::Disabled => return Err("cgroup.conf sets constraints, and also CgroupPlugin=disabled".into()),
        CgroupPlugin::Autodetect => hierarchies.iter().all(Hierarchy::is_unified),
        plugin => plugin == CgroupPlugin::V2,
    };
    let folder = |controller: &str| -> Result<PathBuf, String> {
        if !unified {
            let own = hierarchies.iter().find(|own| own.controllers.iter().any(|own| own == controller));
            return own
                .map(|own| own.folder.clone())
                .ok_or_else(|| format!("no {controller} cgroup is mounted under {top}"));
        }
        let own =
            hierarchies.iter().find(|own| own.is_unified()).ok_or_else(|| format!("no cgroup is mounted at {top}"))?;
        let folder = own.folder.parent().filter(|_| own.folder.ends_with(LEAF)).unwrap_or(&own.folder);
        let built_in = ["freezer", "devices"].contains(&controller);
        match built_in || read(folder, "cgroup.controllers").split(' ').any(|own| own == controller) {
            true => Ok(folder.to_owned()),
            false => Err(format!("the cgroup {} has no {controller} controller", folder.display())),
        }
    };
    let optional = |controller, wanted: bool| wanted.then(|| folder(controller)).transpose();
    Ok(Cgroup {
        unified,
        freezer: folder("freezer")?,
        cpuset: optional("cpuset", wanted.cpuset)?,
        memory: optional("memory", wanted.memory)?,
        devices: optional("devices", wanted.devices)?,
    })
}

/// Under v2 only the root, or a cgroup with no process of its own, can give controllers to its children.
fn hand_down(home: &Cgroup) -> Result<(), String> {
    let folder = &home.freezer;
    if home.controllers().next().is_none() || !folder.join("cgroup.type").exists() {
        return Ok(());
    }
    make(&folder.join(LEAF))?;
    // A process may fork while its parent is being moved.
    for _ in 0..10 {
        for pid in read(folder, "cgroup.procs").lines() {
            let _ = write(&folder.join(LEAF), "cgroup.procs", pid);
        }
    }
    home.controllers().try_for_each(|controller| write(folder, "cgroup.subtree_control", format!("+{controller}")))
}

/// What a cgroup can hold a job to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Cores,
    Memory,
    Devices,
}

impl Constraint {
    /// Whether this process could enforce it, or why not. It changes nothing.
    pub fn check(self) -> Result<(), String> {
        if !nix::unistd::geteuid().is_root() {
            return Err("that takes root".into());
        }
        if scope::systemd_runs() {
            return Ok(());
        }
        let settings = CgroupConfig::default();
        let wanted =
            Wanted { cpuset: self == Self::Cores, memory: self == Self::Memory, devices: self == Self::Devices };
        let home = choose(&mounts::of("self", &settings.mountpoint), &settings, wanted)?;
        home.folders().into_iter().try_for_each(|folder| {
            access(folder, AccessFlags::W_OK)
                .map_err(|error| format!("cannot write to {}: {}", folder.display(), error.desc()))
        })
    }
}
