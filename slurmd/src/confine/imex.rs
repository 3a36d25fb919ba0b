//! IMEX channels, through which the GPUs of an NVLink domain share memory. Whoever can open a channel's file can reach
//! the memory that is exported on it, so a step finds only its job's.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use conf::Config;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, SFlag, makedev, mknod};
use serde::{Deserialize, Serialize};

use crate::devices::DeviceNumber;

/// The driver's name in /proc/devices, and its folder in /dev.
const DRIVER: &str = "nvidia-caps-imex-channels";

/// A node's channels, as one job is to find them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Channels {
    folder: PathBuf,
    major: u32,
    count: u32,
    /// Unset for a job that started before the site gave out channels.
    own: Option<u32>,
}

impl Channels {
    /// `None` where the site gives out no channels, or this node's driver has none.
    pub(super) fn find(config: &Config, node: &str, own: Option<u32>) -> Option<Self> {
        let imex = config.imex?;
        let root = PathBuf::from(config.extras.gpu.root.to_string_lossy().replace("%n", node));
        let major = imex.major.or_else(|| major_of_driver(&root))?;
        Some(Self { folder: root.join("dev").join(DRIVER), major, count: imex.channels, own })
    }

    /// For the cgroup to deny, since another job's file can be made anew, or reached through /proc.
    pub(super) fn of_others(&self) -> impl Iterator<Item = DeviceNumber> {
        let minors = (0..=self.count).filter(|minor| Some(*minor) != self.own);
        minors.map(|minor| DeviceNumber { block: false, major: self.major, minor })
    }

    /// Gives the calling process, and those that it starts, a folder of their own that has only the job's channel.
    pub fn enter(&self) -> io::Result<()> {
        const NONE: Option<&str> = None;
        fs::create_dir_all(&self.folder)?;
        unshare(CloneFlags::CLONE_NEWNS)?;
        // What the host mounts later, as an automounter does, still arrives.
        mount(NONE, "/", NONE, MsFlags::MS_SLAVE | MsFlags::MS_REC, NONE)?;
        mount(Some("tmpfs"), &self.folder, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NOEXEC, Some("mode=0755"))?;
        let Some(channel) = self.own else { return Ok(()) };
        let file = self.folder.join(format!("channel{channel}"));
        mknod(&file, SFlag::S_IFCHR, Mode::empty(), makedev(self.major.into(), channel.into()))?;
        fs::set_permissions(&file, Permissions::from_mode(0o666))
    }
}

fn major_of_driver(root: &Path) -> Option<u32> {
    let devices = fs::read_to_string(root.join("proc/devices")).ok()?;
    devices.lines().find_map(|line| line.strip_suffix(DRIVER)?.trim().parse().ok())
}
