//! The host's cgroup file systems: their files, where cgroups-rs has no call that fits, their mounts, and the systemd
//! scope for jobs.

pub mod mounts;
pub mod scope;

use std::error::Error as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgroups_rs::fs::error::ErrorKind;
use nix::errno::Errno;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cgroups cannot be used: {0}")]
    Unusable(Arc<Error>),
    #[error("that takes root")]
    NotRoot,
    #[error("cgroup.conf sets constraints, and also CgroupPlugin=disabled")]
    Disabled,
    #[error("no cgroup is mounted at {top}")]
    NotMounted { top: PathBuf },
    #[error("no {controller} cgroup is mounted under {top}")]
    ControllerNotMounted { controller: &'static str, top: PathBuf },
    #[error("the cgroup {folder} has no {controller} controller")]
    NoController { folder: PathBuf, controller: &'static str },
    #[error("cannot write to {folder}: {}", errno.desc())]
    ReadOnly { folder: PathBuf, errno: Errno },
    #[error("cannot create the cgroup {folder}: {cause}")]
    Create { folder: PathBuf, cause: io::Error },
    #[error("cannot write \"{value}\" to {path}: {cause}")]
    Write { path: PathBuf, value: String, cause: io::Error },
    #[error("cannot attach a device filter to {folder}: {cause}")]
    DeviceFilter { folder: PathBuf, cause: io::Error },
    #[error("cannot run cat to hold a systemd scope: {0}")]
    Placeholder(io::Error),
    #[error("cannot start the systemd scope {unit}: {cause}")]
    Scope { unit: String, cause: Box<Error> },
    #[error(transparent)]
    Systemd(#[from] cgroups_rs::systemd::dbus::error::Error),
    #[error("systemd made no cgroup for it")]
    ScopeMissing,
}

impl Error {
    /// For an error of cgroups-rs, whose own text lacks the folder and shows the cause as Rust's `Debug` does.
    pub fn in_folder(folder: &Path, error: cgroups_rs::fs::error::Error) -> Self {
        let cause = io::Error::other(error.source().unwrap_or(&error).to_string());
        match error.kind() {
            ErrorKind::WriteFailed(file, value) => Self::Write { path: folder.join(file), value: value.clone(), cause },
            _ => Self::Create { folder: folder.into(), cause },
        }
    }
}

/// Empty if the file is missing.
pub fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap_or_default().trim().to_owned()
}

pub fn write(folder: &Path, name: &str, value: impl ToString) -> Result<(), Error> {
    let path = folder.join(name);
    let value = value.to_string();
    let written = File::options().write(true).open(&path).and_then(|mut file| file.write_all(value.as_bytes()));
    written.map_err(|cause| Error::Write { path, value, cause })
}

/// Makes no parent, since that might lie above the daemon's own cgroup.
pub fn make(folder: &Path) -> Result<(), Error> {
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::Create { folder: folder.into(), cause })
        }
        _ => Ok(()),
    }
}

/// Moves the calling process into these cgroups.
pub fn join(folders: &[PathBuf]) -> io::Result<()> {
    folders.iter().try_for_each(|folder| fs::write(folder.join("cgroup.procs"), "0"))
}

/// False if `limit` came first.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !done() {
        if began.elapsed() > limit {
            return false;
        }
        std::thread::sleep(began.elapsed().clamp(Duration::from_micros(500), Duration::from_millis(50)));
    }
    true
}
