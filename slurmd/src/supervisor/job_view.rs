//! The files that a job sees in place of the node's: its private folders, and its user's and groups' names.
//!
//! The supervisor itself takes this view, so that its helpers and the logins that join it see what the tasks do.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::fork::describe;
use crate::plan::{Failure, Plan};
use crate::private_folders::{self, Mount};

pub fn enter(plan: &Plan) -> Result<(), Failure> {
    if !plan.has_own_view() {
        return Ok(());
    }
    let mut mounts = plan.private_folders.clone();
    if plan.settings.adds_names {
        let failed = |error: io::Error| {
            Failure::Node(format!("cannot write the user's names to the spool: {}", describe(&error)))
        };
        mounts.extend(name_files(plan).map_err(failed)?);
    }
    private_folders::enter(&mounts).map_err(|error| Failure::Node(error.to_string()))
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
