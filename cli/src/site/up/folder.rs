//! The folder that holds the configuration, commands, logs and state of a `trestle up`.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::net::TcpListener;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, process};

use nix::unistd::{User, geteuid};

use super::machine::Machine;
use crate::failure::Failure;

pub(super) const PARTITION: &str = "main";

/// Characters that mean something in PATH, in slurm.conf or in a list of files.
const UNUSABLE: [char; 8] = [':', '"', '%', ',', '[', ']', '#', '\\'];

pub(super) struct Folder {
    root: PathBuf,
    temporary: bool,
    lock: File,
}

fn cannot(verb: &str, path: &Path, error: io::Error) -> Failure {
    Failure::error(format!("cannot {verb} {}: {error}", path.display()))
}

impl Folder {
    /// With `state`, a folder of its own in there, so that none of the user's files is replaced.
    pub fn open(state: Option<&Path>) -> Result<Self, Failure> {
        let root = match state {
            Some(state) if state.as_os_str().is_empty() => return Err(Failure::error("--state needs a directory")),
            Some(state) => state.join("trestle-up"),
            None => {
                env::temp_dir().join(format!("trestle-up-{:012x}", getrandom::u64().map_err(Failure::error)? >> 16))
            }
        };
        let root = std::path::absolute(&root)?;
        if root.to_str().is_none_or(|text| text.contains(UNUSABLE) || text.contains(char::is_control)) {
            let which = if state.is_some() { "--state" } else { "TMPDIR" };
            return Err(Failure::error(format!("cannot use {}", root.display()))
                .note(format!("choose a {which} whose path has none of {}", String::from_iter(UNUSABLE))));
        }
        // Root's cluster serves every user. Another user's can run that user's jobs only.
        let mode = if geteuid().is_root() { 0o755 } else { 0o700 };
        DirBuilder::new()
            .recursive(state.is_some())
            .mode(mode)
            .create(&root)
            .map_err(|error| cannot("create", &root, error))?;
        if root.symlink_metadata()?.uid() != geteuid().as_raw() {
            return Err(Failure::error(format!("{} belongs to another user", root.display())));
        }
        let path = root.join("lock");
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .map_err(|error| cannot("open", &path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root, temporary: state.is_none(), lock }),
            Err(fs::TryLockError::Error(error)) => Err(cannot("lock", &path, error)),
            Err(fs::TryLockError::WouldBlock) => {
                Err(Failure::error(format!("{} is in use by another trestle up", root.display()))
                    .note(format!("to use that cluster, put {} first on PATH", root.join("bin").display())))
            }
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn is_temporary(&self) -> bool {
        self.temporary
    }

    pub fn lock(&self) -> io::Result<File> {
        self.lock.try_clone()
    }

    pub fn write(&self, relative: &str, text: &str) -> Result<(), Failure> {
        let path = self.path(relative);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| cannot("write", &path, error))
    }

    pub fn link_commands(&self) -> Result<(), Failure> {
        crate::submit::link_commands(&self.path("bin"), false)?;
        for (name, target) in [("trestle", env::current_exe()?), (conf::UP_MARKER, "../slurm.conf".into())] {
            let link = self.path("bin").join(name);
            let _ = fs::remove_file(&link);
            symlink(target, &link).map_err(|error| cannot("create", &link, error))?;
        }
        Ok(())
    }

    /// A program that finds this cluster's commands, and no other cluster's job.
    pub fn command(&self, program: impl AsRef<OsStr>) -> process::Command {
        let mut command = process::Command::new(program);
        if env::var_os("SLURM_JOB_ID").is_some() {
            for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SLURM")) {
                command.env_remove(name);
            }
        }
        let mut path = self.path("bin").into_os_string();
        path.push(":");
        path.push(
            env::var_os("PATH")
                .filter(|path| !path.is_empty())
                .unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into()),
        );
        command.env_remove("SLURM_CONF_SERVER").env("SLURM_CONF", self.path("slurm.conf")).env("PATH", path);
        command
    }

    /// A trestle.toml that the user has put in a kept folder is left alone.
    pub fn configure_http(&self, address: Option<&conf::extras::Listen>) -> Result<(), Failure> {
        const HEADING: &str = "# Written by trestle up --http.\n";
        let path = self.path("trestle.toml");
        let is_ours = || conf::bounded::read(&path).is_ok_and(|text| text.starts_with(HEADING.as_bytes()));
        match (address, path.exists().then(is_ours)) {
            (Some(_), Some(false)) => Err(Failure::error(format!("--http would replace {}", path.display()))
                .note("give listen under [http] in that file instead")),
            (Some(address), _) => self.write("trestle.toml", &format!("{HEADING}[http]\nlisten = \"{}\"\n", address.0)),
            (None, Some(true)) => fs::remove_file(&path).map_err(|error| cannot("remove", &path, error)),
            (None, _) => Ok(()),
        }
    }

    pub fn configure(&self, machine: &Machine) -> Result<(), Failure> {
        let ports = free_ports(machine.nodes.len() + 1)?;
        let user = User::from_uid(geteuid()).ok().flatten().map_or_else(|| geteuid().to_string(), |user| user.name);
        let root = self.root.display();
        let port = ports[0];
        let mut text = format!(
            "# Written anew by each trestle up.
ClusterName=trestle
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/slurm
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation=\"{root}/state\"
SlurmdSpoolDir=\"{root}/spool/%n\"
SlurmctldPidFile=\"{root}/slurmctld.pid\"
SlurmdPidFile=\"{root}/slurmd.%n.pid\"
SlurmdParameters=config_overrides
SelectTypeParameters=CR_Core_Memory
AccountingStorageTRES=gres/gpu
GresTypes=gpu
ReturnToService=2
KillWait=5
{}",
            machine.settings
        );
        for (name, port) in machine.nodes.iter().zip(&ports[1..]) {
            text += &format!("NodeName={name} NodeAddr=127.0.0.1 Port={port} {}\n", machine.shape);
            fs::create_dir_all(self.path("spool").join(name))?;
        }
        self.write("slurm.conf", &format!("{text}PartitionName={PARTITION} Nodes=ALL Default=YES\n"))?;
        self.write("gres.conf", &machine.gres_conf)?;
        self.write("cgroup.conf", &machine.cgroup_conf)?;
        for name in ["log", "state"] {
            DirBuilder::new().recursive(true).mode(0o700).create(self.path(name))?;
        }
        let mut key = [0; 1024];
        getrandom::fill(&mut key).map_err(Failure::error)?;
        Ok(File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(self.path("slurm.key"))?
            .write_all(&key)?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.temporary {
            let _ = fs::remove_dir_all(&self.root);
        }
    }
}

/// Below the ephemeral range, so that no outgoing connection takes one before its daemon does.
fn free_ports(count: usize) -> Result<Vec<u16>, Failure> {
    const FIRST: u32 = 10_000;
    const SPAN: u32 = 22_000;
    let start = getrandom::u32().map_err(Failure::error)? % SPAN;
    let candidates = (0..SPAN).map(|step| (FIRST + (start + step) % SPAN) as u16);
    let ports: Vec<u16> =
        candidates.filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).take(count).collect();
    if ports.len() < count {
        return Err(
            Failure::error("there are not enough free ports on 127.0.0.1").note("is the loopback interface up?")
        );
    }
    Ok(ports)
}
