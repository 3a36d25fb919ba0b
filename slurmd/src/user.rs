//! The user whom a step runs as.

use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::unistd::{self, Gid, Uid};
use proto::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    pub home: Bytes,
    pub shell: Bytes,
}

#[derive(Debug, thiserror::Error)]
#[error("slurmd, which runs as uid {own}, cannot become uid {uid}: {}", errno.desc())]
pub struct CannotBecome {
    own: Uid,
    uid: Uid,
    errno: Errno,
}

impl User {
    /// Gives up root for good. An unprivileged daemon runs only its own user's jobs, and has nothing to give up.
    pub fn assume(&self) -> Result<(), CannotBecome> {
        let own = unistd::geteuid();
        let uid = Uid::from_raw(self.uid);
        let gid = Gid::from_raw(self.gid);
        if own == uid && !own.is_root() {
            return Ok(());
        }
        let failed = |errno| CannotBecome { own, uid, errno };
        let groups: Vec<Gid> = self.groups.iter().copied().map(Gid::from_raw).collect();
        let grouped = unistd::setgroups(&groups);
        // A user namespace may forbid even its root to set groups.
        if own != uid {
            grouped.map_err(failed)?;
        }
        unistd::setresgid(gid, gid, gid).map_err(failed)?;
        unistd::setresuid(uid, uid, uid).map_err(failed)
    }

    /// Only its owner can open a pipe or a terminal again, as `> /dev/stdout` does.
    pub fn chown(&self, file: impl AsFd) {
        if self.uid != 0 {
            let _ = std::os::unix::fs::fchown(file, Some(self.uid), None);
        }
    }
}
