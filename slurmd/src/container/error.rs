//! Why a container could not be started or saved.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use nix::errno::Errno;
use proto::container::Namespace;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Image(#[from] image::Error),
    #[error(transparent)]
    ImageName(#[from] conf::Invalid),
    #[error("cannot {action}: {cause}{}", advice(cause))]
    Io { action: String, cause: io::Error },
    #[error("cannot create a user namespace: {}; {}", .0.desc(), namespace_advice(*.0))]
    NoUserNamespace(Errno),
    #[error(
        "cannot use a user namespace: {0}; where AppArmor restricts them, as on Ubuntu, an administrator must give \
         trestle a profile with `userns,` or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0"
    )]
    RestrictedUserNamespace(io::Error),
    #[error("there is no container named {0} on this node; give --container-image to make it")]
    UnknownName(String),
    #[error("a container named {0} exists already; leave out :create, or run `enroot remove` for it on this node")]
    NameTaken(String),
    #[error("no container named {0} is running on this node; leave out :exec to start it")]
    NotRunning(String),
    #[error("the running container shares the host's {0} namespace; add :no_exec to its name to start another")]
    SharedNamespace(Namespace),
    #[error("a container that is joined by its step cannot be saved; give the first step a --container-name")]
    NothingToSave,
    #[error("the mount at {target} has the unknown flag {flag}")]
    UnknownFlag { target: PathBuf, flag: String },
    #[error("{place}: {cause}")]
    Malformed { place: String, cause: String },
    #[error(
        "NVIDIA_DRIVER_CAPABILITIES has \"{0}\", which is not compute, utility, graphics, video, display, compat32 or all"
    )]
    UnknownCapability(String),
    #[error("MELLANOX_VISIBLE_DEVICES has \"{0}\", which is neither the number nor the name of a card on this node")]
    UnknownCard(String),
    #[error("anyone may write to {0}, which has slurmd's socket; an administrator must move SlurmdPidFile")]
    OpenSocketFolder(PathBuf),
    #[error("the image has no /bin/sh, through which a container starts")]
    NoShell,
    #[error("{program} failed with {status}{}", quoted(output))]
    Program { program: String, status: ExitStatus, output: String },
    #[error("{what} ended with {status} and did not run its arguments{}", quoted(output))]
    StartUp { what: &'static str, status: ExitStatus, output: String },
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; make room with `enroot remove` and `trestle image remove`, or move ENROOT_DATA_PATH"
        }
        _ => "",
    }
}

fn namespace_advice(errno: Errno) -> &'static str {
    match errno {
        Errno::ENOSPC => {
            "they are switched off or used up, so an administrator must raise the sysctls user.max_user_namespaces and \
             user.max_mnt_namespaces"
        }
        _ => {
            "an administrator must allow them, with the sysctl kernel.unprivileged_userns_clone or in the policy of the \
             service or container that runs slurmd"
        }
    }
}

fn quoted(output: &str) -> String {
    if output.is_empty() { String::new() } else { format!("; it printed:\n{output}") }
}

/// Says what was being done when a call failed.
pub trait Doing<T> {
    fn doing(self, action: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Io { action: action.to_string(), cause: cause.into() })
    }
}
