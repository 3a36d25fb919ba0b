//! `container_scope=job`: supervisors list a job's named containers in the spool, and the daemon removes them at its end.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use proto::{Bytes, JobKey};

use crate::plan::Plan;

/// A user, a group and a folder.
type Entry = (u32, u32, Bytes);

/// `journal` is that of any step.
fn list_of(journal: &Path, job: JobKey) -> PathBuf {
    journal.with_file_name(format!("{}.{}.containers", job.job, job.attempt))
}

pub fn note(plan: &Plan, folder: &Bytes) -> io::Result<()> {
    let entry: Entry = (plan.user.uid, plan.user.gid, folder.clone());
    let bytes = rmp_serde::to_vec(&entry).map_err(io::Error::other)?;
    File::options()
        .append(true)
        .create(true)
        .open(list_of(plan.journal.as_path(), plan.start.step.job))?
        .write_all(&bytes)
}

/// The folders are the user's choice, so the user removes them.
pub fn remove_all(journal: &Path, job: JobKey) {
    let list = list_of(journal, job);
    let Ok(bytes) = fs::read(&list) else { return };
    let mut rest = bytes.as_slice();
    let entries = std::iter::from_fn(|| rmp_serde::from_read::<_, Entry>(&mut rest).ok());
    for (uid, gid, folder) in entries.unique() {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "chmod -R u+rwX -- \"$0\"; rm -rf -- \"$0\""]).arg(folder.as_path());
        if nix::unistd::geteuid().is_root() {
            command.uid(uid).gid(gid);
        }
        let status = command.current_dir("/").stdin(Stdio::null()).stderr(Stdio::null()).status();
        if !status.is_ok_and(|status| status.success()) {
            tracing::warn!("the container {folder:?} of job {} could not be removed", job.job);
        }
    }
    let _ = fs::remove_file(list);
}
