//! What a command in a batch script's container must know of its node. Inside, its user may be shown as root, and every
//! other user is shown as nobody.

use std::path::PathBuf;

use nix::unistd::{getegid, geteuid};

pub struct Outside {
    pub uid: u32,
    pub gid: u32,
    /// Of SlurmUser.
    pub controller_uid: u32,
    /// Where the container has its node's local socket.
    pub socket: PathBuf,
}

impl Outside {
    /// Only a container has it.
    pub const FILE: &str = "/run/trestle/commands/outside";

    pub fn read() -> Option<Self> {
        let text = std::fs::read_to_string(Self::FILE).ok()?;
        let [uid, gid, controller_uid, socket] = text.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            controller_uid: controller_uid.parse().ok()?,
            socket: socket.into(),
        })
    }

    pub fn text(&self) -> String {
        format!("{} {} {} {}", self.uid, self.gid, self.controller_uid, self.socket.display())
    }
}

/// This process's user and group, as the cluster knows them.
pub fn own_ids() -> (u32, u32) {
    Outside::read().map_or_else(|| (geteuid().as_raw(), getegid().as_raw()), |outside| (outside.uid, outside.gid))
}
