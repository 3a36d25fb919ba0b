//! The files that a job sees in place of the node's: its private folders, and its user's and groups' names.
//!
//! The supervisor itself takes this view, so that its helpers and the logins that join it see what the tasks do.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};

use super::fork::describe;
use crate::plan::{Failure, Plan};
use crate::private_folders::Mount;

pub fn enter(plan: &Plan) -> Result<(), Failure> {
    if !plan.has_own_view() {
        return Ok(());
    }
    let failed = |what: &str, error: io::Error| Failure::Node(format!("cannot {what}: {}", describe(&error)));
    part_from_host().map_err(|errno| failed("make a mount namespace", errno.into()))?;
    let mut mounts = plan.private_folders.clone();
    if plan.settings.adds_names {
        mounts.extend(name_files(plan).map_err(|error| failed("write the user's names to the spool", error))?);
    }
    // All are opened first, since one mount may hide the source of the next.
    let mut sources = Vec::new();
    for Mount { source, .. } in &mounts {
        sources.push(File::open(source).map_err(|error| failed(&format!("open {}", source.display()), error))?);
    }
    for (source, Mount { target, .. }) in sources.iter().zip(&mounts) {
        let source = format!("/proc/self/fd/{}", source.as_raw_fd());
        mount(Some(source.as_str()), target, None::<&str>, MsFlags::MS_BIND, None::<&str>)
            .map_err(|errno| failed(&format!("mount the job's own {}", target.display()), errno.into()))?;
    }
    Ok(())
}

/// What the host mounts later still shows, and nothing that is mounted here shows there.
fn part_from_host() -> nix::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_SLAVE, None::<&str>)
}

/// Copies of /etc/passwd and /etc/group with the entries that the node lacks. They serve static programs too.
fn name_files(plan: &Plan) -> io::Result<Vec<Mount>> {
    let job = &plan.start.job;
    let user = &plan.user;
    let home = user.home.lossy();
    let shell = user.shell.lossy();
    let of_user = [job.user.as_str(), "*", &job.uid.to_string(), &job.gid.to_string(), "", &home, &shell];
    let mut groups = Vec::new();
    for (gid, name) in job.groups.iter().zip(&job.group_names) {
        groups.push([name.as_str(), "*", &gid.to_string(), &job.user].map(str::to_owned).to_vec());
    }
    let mut mounts = Vec::new();
    for (name, entries) in [("passwd", vec![of_user.map(str::to_owned).to_vec()]), ("group", groups)] {
        let target = Path::new("/etc").join(name);
        let source: PathBuf = plan.journal.as_path().with_extension(name);
        fs::write(&source, with_entries(fs::read(&target)?, &entries))?;
        fs::set_permissions(&source, Permissions::from_mode(0o644))?;
        mounts.push(Mount { source, target });
    }
    Ok(mounts)
}

/// In both files the third field is the id. An entry that the format cannot hold is left out.
fn with_entries(mut file: Vec<u8>, entries: &[Vec<String>]) -> Vec<u8> {
    if !file.is_empty() && !file.ends_with(b"\n") {
        file.push(b'\n');
    }
    for fields in entries {
        let mut ids = file.split(|&byte| byte == b'\n').map(|line| line.split(|&byte| byte == b':').nth(2));
        let is_known = ids.any(|id| id == Some(fields[2].as_bytes()));
        if !is_known && !fields.iter().any(|field| field.contains([':', '\n'])) {
            file.extend(fields.join(":").bytes().chain([b'\n']));
        }
    }
    file
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_entries_that_are_missing_and_sound_are_added() {
        let entries = [["staff", "*", "50", "ada"], ["lab", "*", "7000", "ada"], ["x\nwheel", "*", "7001", "ada"]];
        let entries = entries.map(|fields| fields.map(str::to_owned).to_vec());
        assert_eq!(with_entries(b"local:x:50:".to_vec(), &entries), b"local:x:50:\nlab:*:7000:ada\n");
    }
}
