//! The user whom a step runs as: what the controller has sent, and what this node's own database adds to it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::{self, Gid, Uid};
use proto::Bytes;
use proto::node::JobOnNode;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout_at};

/// How long an answer is believed. It spares the directory service a burst of jobs.
const LIFETIME: Duration = Duration::from_secs(5);
/// How long one is waited for when the controller has sent the user's groups.
const PATIENCE: Duration = Duration::from_secs(1);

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

struct LookUp {
    began: Instant,
    /// The last entry that was found. The channel closes when the look-up ends.
    entry: watch::Receiver<Option<Arc<User>>>,
}

#[derive(Default)]
pub struct Users(Mutex<BTreeMap<u32, LookUp>>);

impl Users {
    pub async fn find(&self, job: &JobOnNode) -> User {
        let (began, mut entry) = self.look_up(job.uid).await;
        let ended = async { while entry.changed().await.is_ok() {} };
        if job.groups.is_empty() {
            ended.await;
        } else {
            let _ = timeout_at(began + PATIENCE, ended).await;
        }
        let JobOnNode { uid, gid, groups, home, shell, .. } = job;
        let mut user = User { uid: *uid, gid: *gid, groups: groups.clone(), home: home.clone(), shell: shell.clone() };
        user.groups.push(job.gid);
        // A node may have groups of its own, such as the one that owns its GPUs.
        if let Some(entry) = entry.borrow().as_ref() {
            user.groups.extend(&entry.groups);
            user.home = entry.home.clone();
            user.shell = entry.shell.clone();
        }
        user.groups.sort_unstable();
        user.groups.dedup();
        user
    }

    /// Joins the look-up that is under way or recent, or else starts one.
    async fn look_up(&self, uid: u32) -> (Instant, watch::Receiver<Option<Arc<User>>>) {
        let mut all = self.0.lock().await;
        let last = all.get(&uid);
        if let Some(last) = last
            && (last.began.elapsed() < LIFETIME || last.entry.has_changed().is_ok())
        {
            return (last.began, last.entry.clone());
        }
        let (sender, entry) = watch::channel(last.and_then(|last| last.entry.borrow().clone()));
        tokio::task::spawn_blocking(move || {
            // A database that is offline may say that there is no such user, so the last entry stays.
            if let Some(found) = read_entry(uid) {
                sender.send_replace(Some(Arc::new(found)));
            }
        });
        let began = Instant::now();
        all.insert(uid, LookUp { began, entry: entry.clone() });
        (began, entry)
    }
}

fn read_entry(uid: u32) -> Option<User> {
    let user = unistd::User::from_uid(Uid::from_raw(uid)).ok()??;
    let groups = unistd::getgrouplist(&CString::new(user.name).ok()?, user.gid).ok()?;
    let groups = groups.into_iter().map(Gid::as_raw).collect();
    Some(User { uid, gid: user.gid.as_raw(), groups, home: user.dir.into(), shell: user.shell.into() })
}
