//! The cgroup beneath which a node daemon keeps its jobs. Nothing above it is written to.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use conf::{CgroupConfig, CgroupPlugin, Config};
use nix::unistd::{AccessFlags, access};

use super::cgroup::Cgroup;
use crate::cgroupfs::mounts::{self, Hierarchy};
use crate::cgroupfs::scope::{self, LEAF};
use crate::cgroupfs::{Error, make, read, write};

/// Several daemons, and several clusters of one name, may share a host. Their spool folders differ.
pub(super) fn instance_name(cluster: &str, node: &str, spool: &Path) -> String {
    let fnv = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = spool.as_os_str().as_bytes().iter().fold(0x811c_9dc5, fnv);
    let plain =
        |name: &str| name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect::<String>();
    format!("trestle-{}-{}-{hash:08x}", plain(cluster), plain(node))
}

/// Nothing if the configuration asks for no cgroups.
pub(super) fn find(config: &Config, instance: &str) -> Result<Option<Cgroup>, Error> {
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
    let base = choose(&hierarchies, settings)?;
    delegate_controllers(&base)?;
    Ok(Some(base))
}

fn choose(hierarchies: &[Hierarchy], settings: &CgroupConfig) -> Result<Cgroup, Error> {
    let unified = match settings.plugin {
        CgroupPlugin::Disabled => return Err(Error::Disabled),
        CgroupPlugin::Autodetect => hierarchies.iter().all(Hierarchy::is_unified),
        plugin => plugin == CgroupPlugin::V2,
    };
    let find = if unified { v2_folder } else { v1_folder };
    let folder = |controller| find(hierarchies, controller, &settings.mountpoint);
    let optional = |controller, wanted: bool| if wanted { folder(controller).map(Some) } else { Ok(None) };
    Ok(Cgroup {
        unified,
        freezer: folder("freezer")?,
        cpuset: optional("cpuset", settings.constrain_cores)?,
        memory: optional("memory", settings.constrain_ram_space || settings.constrain_swap_space)?,
        devices: optional("devices", settings.constrain_devices)?,
    })
}

fn v1_folder(hierarchies: &[Hierarchy], controller: &'static str, top: &Path) -> Result<PathBuf, Error> {
    let own = hierarchies.iter().find(|own| own.controllers.iter().any(|own| own == controller));
    Ok(own.ok_or_else(|| Error::ControllerNotMounted { controller, top: top.into() })?.folder.clone())
}

fn v2_folder(hierarchies: &[Hierarchy], controller: &'static str, top: &Path) -> Result<PathBuf, Error> {
    let own = hierarchies.iter().find(|own| own.is_unified());
    let mut folder = own.ok_or_else(|| Error::NotMounted { top: top.into() })?.folder.clone();
    if folder.ends_with(LEAF) {
        folder.pop();
    }
    let is_built_in = ["freezer", "devices"].contains(&controller);
    let is_available = is_built_in || read(&folder, "cgroup.controllers").split(' ').any(|own| own == controller);
    if is_available { Ok(folder) } else { Err(Error::NoController { folder, controller }) }
}

/// Under v2 only the root, or a cgroup with no process of its own, can give controllers to its children.
fn delegate_controllers(base: &Cgroup) -> Result<(), Error> {
    let folder = &base.freezer;
    if base.controllers().is_empty() || !folder.join("cgroup.type").exists() {
        return Ok(());
    }
    make(&folder.join(LEAF))?;
    // A process may fork while its parent is being moved.
    for _ in 0..10 {
        for pid in read(folder, "cgroup.procs").lines() {
            let _ = write(&folder.join(LEAF), "cgroup.procs", pid);
        }
    }
    base.enable_controllers_in(folder)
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
    pub fn check(self) -> Result<(), Error> {
        if !nix::unistd::geteuid().is_root() {
            return Err(Error::NotRoot);
        }
        if scope::systemd_runs() {
            return Ok(());
        }
        let settings = CgroupConfig {
            constrain_cores: self == Self::Cores,
            constrain_ram_space: self == Self::Memory,
            constrain_devices: self == Self::Devices,
            ..CgroupConfig::default()
        };
        let base = choose(&mounts::of("self", &settings.mountpoint), &settings)?;
        for folder in base.folders() {
            access(&folder, AccessFlags::W_OK).map_err(|errno| Error::ReadOnly { folder, errno })?;
        }
        Ok(())
    }
}
