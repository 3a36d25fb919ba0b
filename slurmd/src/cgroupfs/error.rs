//! Why a cgroup cannot be made or limited.

use std::error::Error as _;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
