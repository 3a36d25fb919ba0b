//! What every daemon does around its work: detaching, its pid file, its user, its signals and its log.

mod detach;
pub mod log;
mod outside;
mod pid_file;
pub mod ports;
mod signals;

use std::ffi::CString;
use std::io;

pub use detach::Startup;
pub use log::Logging;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{self, User};
pub use outside::{Outside, own_ids};
pub use pid_file::PidFile;
pub use signals::{Order, Signals};

/// The limits that can follow a job, by their names in PropagateResourceLimits.
pub const LIMITS: [(&str, Resource); 10] = [
    ("AS", Resource::RLIMIT_AS),
    ("CORE", Resource::RLIMIT_CORE),
    ("CPU", Resource::RLIMIT_CPU),
    ("DATA", Resource::RLIMIT_DATA),
    ("FSIZE", Resource::RLIMIT_FSIZE),
    ("MEMLOCK", Resource::RLIMIT_MEMLOCK),
    ("NOFILE", Resource::RLIMIT_NOFILE),
    ("NPROC", Resource::RLIMIT_NPROC),
    ("RSS", Resource::RLIMIT_RSS),
    ("STACK", Resource::RLIMIT_STACK),
];

/// The host's name up to its first dot.
pub fn short_hostname() -> String {
    let name = unistd::gethostname().unwrap_or_default();
    name.to_string_lossy().split('.').next().unwrap_or_default().to_owned()
}

/// How many threads the process can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Finds SlurmUser or SlurmdUser, given by name or number.
pub fn find_user(name: &str) -> io::Result<User> {
    let found = match (User::from_name(name)?, name.parse()) {
        (None, Ok(uid)) => User::from_uid(unistd::Uid::from_raw(uid))?,
        (found, _) => found,
    };
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("there is no user {name}")))
}

/// Gives up root for good, unless the process is that user already.
pub fn become_user(user: &User) -> io::Result<()> {
    if unistd::geteuid() == user.uid {
        return Ok(());
    }
    let name = CString::new(user.name.as_str())?;
    unistd::initgroups(&name, user.gid)
        .and_then(|()| unistd::setgid(user.gid))
        .and_then(|()| unistd::setuid(user.uid))
        .map_err(|errno| io::Error::other(format!("cannot become {}: {}", user.name, errno.desc())))
}

/// Allows as many open files as the hard limit does, since each node and waiting command holds a connection.
pub fn raise_file_limit() {
    let files = Resource::RLIMIT_NOFILE;
    if let Err(errno) = getrlimit(files).and_then(|(_, hard)| setrlimit(files, hard, hard)) {
        tracing::warn!("cannot raise the limit on open files: {}", errno.desc());
    }
}
