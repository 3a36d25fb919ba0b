//! Making the names of stand-in nodes resolve, without a change to this machine.
//!
//! A process gets a mount namespace in which another file lies over /etc/hosts. Anyone but root needs a user namespace
//! for that, in which they keep their own ids.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::unistd::{getegid, geteuid, write};

use super::folder::Folder;
use crate::failure::Failure;

const HOSTS: &CStr = c"/etc/hosts";

#[derive(Clone)]
pub(super) struct Names {
    file: CString,
    /// Each file of /proc that sets a user namespace up, in order, and its text. Root needs none.
    user_namespace: Vec<(&'static CStr, String)>,
}

impl Names {
    /// Writes the file.
    pub fn new(folder: &Folder, nodes: &[String]) -> Result<Self, Failure> {
        let own = conf::bounded::read_text(std::path::Path::new("/etc/hosts")).unwrap_or_default();
        // The first line of an address gives its name.
        let lines: String = nodes.iter().map(|node| format!("127.0.0.1 {node}\n")).collect();
        folder.write("hosts", &format!("127.0.0.1 localhost\n{lines}{own}"))?;
        let file = CString::new(folder.path("hosts").into_os_string().into_vec()).map_err(Failure::error)?;
        let mut user_namespace = Vec::new();
        if !geteuid().is_root() {
            user_namespace.push((c"/proc/self/setgroups", "deny".to_owned()));
            user_namespace.push((c"/proc/self/uid_map", format!("{0} {0} 1", geteuid())));
            user_namespace.push((c"/proc/self/gid_map", format!("{0} {0} 1", getegid())));
        }
        Ok(Self { file, user_namespace })
    }

    /// Many containers forbid these namespaces, and some systems forbid them to ordinary users.
    pub fn try_out(&self, folder: &Folder) -> io::Result<()> {
        let mut command = folder.command(folder.path("bin/trestle"));
        self.give_to(command.arg("version").stdout(Stdio::null()));
        command.status().map(drop)
    }

    pub fn give_to(&self, command: &mut Command) {
        let names = self.clone();
        // SAFETY: the closure only makes system calls, and allocates nothing.
        unsafe { command.pre_exec(move || Ok(names.enter()?)) };
    }

    fn enter(&self) -> nix::Result<()> {
        let mut flags = CloneFlags::CLONE_NEWNS;
        flags.set(CloneFlags::CLONE_NEWUSER, !self.user_namespace.is_empty());
        unshare(flags)?;
        for (path, text) in &self.user_namespace {
            write(open(*path, OFlag::O_WRONLY, Mode::empty())?, text.as_bytes())?;
        }
        let none = None::<&CStr>;
        // The machine's later mounts show here, and this one does not show there.
        mount(none, c"/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none)?;
        mount(Some(self.file.as_c_str()), HOSTS, none, MsFlags::MS_BIND, none)
    }
}
