//! The image's users and groups, and the job's user among them.

use std::path::Path;

use nix::unistd::{Gid, Group};

use super::error::Result;
use super::request::Request;
use super::root::Root;

const NOBODY: u32 = 65534;

/// Whom the container's processes run as.
pub struct Login {
    pub name: String,
    /// The same even where root is remapped.
    pub job_user: String,
    pub home: String,
    pub shell: String,
    pub is_root: bool,
}

/// Looked up on the host, before the namespaces hide its users.
pub fn group_name(gid: u32) -> String {
    Group::from_gid(Gid::from_raw(gid)).ok().flatten().map_or_else(|| format!("group{gid}"), |group| group.name)
}

pub fn add(root: &Root, request: &Request, group: &str, is_remapped: bool) -> Result<Login> {
    let user = &request.plan.user;
    let (uid, gid, name) = (user.uid, user.gid, &request.plan.start.job.user);
    let has_shell = user.shell.starts_with(b"/") && root.has(user.shell.as_path());
    let shell = if has_shell { user.shell.lossy() } else { "/bin/sh".into() };
    let home = if user.home.starts_with(b"/") { user.home.lossy() } else { "/".into() };

    let users = [
        format!("{name}:x:{uid}:{gid}::{home}:{shell}"),
        format!("root:x:0:0:root:/root:{shell}"),
        format!("nobody:x:{NOBODY}:{NOBODY}:nobody:/:/sbin/nologin"),
    ];
    let groups = [format!("{group}:x:{gid}:"), "root:x:0:".to_owned(), format!("nogroup:x:{NOBODY}:")];
    for (file, entries) in [("/etc/passwd", users), ("/etc/group", groups)] {
        let old = root.read(file)?;
        let new = merge(&old, &entries);
        if new != old {
            root.replace(file, new.as_bytes())?;
        }
    }
    if is_remapped && root.has("/etc/apt/apt.conf.d") {
        root.replace("/etc/apt/apt.conf.d/99-stay-root", b"APT::Sandbox::User \"root\";\n")?;
    }
    let login = Login {
        name: if is_remapped { "root".into() } else { name.clone() },
        job_user: name.clone(),
        home: if is_remapped { "/root".into() } else { home.into_owned() },
        shell: shell.into_owned(),
        is_root: is_remapped || uid == 0,
    };
    // If the image has something else there, the start-up says so.
    let _ = root.make_folder(Path::new(&login.home));
    Ok(login)
}

/// `entries` come first, so that their numbers get their names, and replace those of the same name. apt's own user goes,
/// since apt would try to become it.
fn merge(old: &str, entries: &[String]) -> String {
    let mut names = vec!["_apt"];
    let mut new = String::new();
    for line in entries.iter().map(String::as_str).chain(old.lines()) {
        let name = line.split(':').next().unwrap_or_default();
        if !names.contains(&name) {
            new += line;
            new.push('\n');
        }
        if names.len() <= entries.len() {
            names.push(name);
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_jobs_user_comes_first_and_apts_goes() {
        let entries = ["ann:x:1000".to_owned(), "root:x:0".to_owned(), "root:x:0".to_owned()];
        let merged = merge("root:x:0:old\n_apt:x:42\nubuntu:x:1000\nann:x:7", &entries);
        assert_eq!(merged, "ann:x:1000\nroot:x:0\nubuntu:x:1000\n");
        assert_eq!(merge(&merged, &entries), merged);
    }
}
