//! Making a container's namespaces, and joining them.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::{getegid, geteuid};
use proto::container::Namespace;
use rustix::thread::{self, CapabilitySet};

use super::error::{Doing, Error, Result};

/// Moves this process to a user namespace in which only its own user exists, as itself or as root. The programs that it
/// runs from then on have all capabilities there.
pub fn create_user(as_root: bool) -> Result<()> {
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    await_one_thread();
    unshare(CloneFlags::CLONE_NEWUSER).map_err(Error::NoUserNamespace)?;
    let map = |file: &str, id: u32| fs::write(file, format!("{} {id} 1", if as_root { 0 } else { id }));
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| map("/proc/self/uid_map", uid))
        .and_then(|()| map("/proc/self/gid_map", gid))
        .and_then(|()| pass_capabilities_on())
        .map_err(Error::RestrictedUserNamespace)
}

/// Only a process of one thread may do this, and a thread that has been joined takes a moment more to go.
fn await_one_thread() {
    while fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() > 1) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn pass_capabilities_on() -> io::Result<()> {
    let mut sets = thread::capabilities(None)?;
    sets.inheritable = sets.permitted;
    thread::set_capabilities(None, sets)?;
    for capability in (sets.permitted & CapabilitySet::all()).iter_names().map(|(_, capability)| capability) {
        thread::configure_capability_in_ambient_set(capability, true)?;
    }
    Ok(())
}

/// The next program has no capabilities, unless it runs as root.
pub fn withhold_capabilities() -> io::Result<()> {
    let mut sets = thread::capabilities(None)?;
    sets.inheritable = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, sets)?)
}

/// What the host mounts later, as autofs does, still appears in the new one.
pub fn create_mount() -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNS).map_err(Error::NoUserNamespace)?;
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_SLAVE, None::<&str>)
        .map_err(|errno| Error::RestrictedUserNamespace(errno.into()))
}

/// The cgroup namespace, and those that were asked for.
pub fn create_others(wanted: &[Namespace]) -> Result<()> {
    unshare(CloneFlags::CLONE_NEWCGROUP).doing("create a cgroup namespace")?;
    for namespace in wanted {
        let flag = match namespace {
            Namespace::Net => CloneFlags::CLONE_NEWNET,
            Namespace::Ipc => CloneFlags::CLONE_NEWIPC,
            Namespace::Uts => CloneFlags::CLONE_NEWUTS,
        };
        unshare(flag).doing(format_args!("create a {namespace} namespace (see the sysctls under user.)"))?;
    }
    if wanted.contains(&Namespace::Net) {
        raise_loopback().doing("bring loopback up")?;
    }
    Ok(())
}

fn raise_loopback() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    // SAFETY: ifreq holds only numbers, and outlives the call.
    let result = unsafe {
        let mut request = libc::ifreq { ifr_name, ..std::mem::zeroed() };
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    nix::errno::Errno::result(result).map(drop)
}

/// The namespaces of a running container.
pub struct Handles {
    user: File,
    others: Vec<File>,
}

impl Handles {
    pub fn of(keeper: u32, unshared: &[Namespace]) -> io::Result<Self> {
        let open = |name: &str| File::open(format!("/proc/{keeper}/ns/{name}"));
        let mut others = vec![open("mnt")?, open("cgroup")?];
        for namespace in unshared {
            others.push(open(&namespace.to_string())?);
        }
        Ok(Self { user: open("user")?, others })
    }

    /// It comes first, and gives the right to join the others.
    pub fn join_user(&self) -> Result<()> {
        setns(&self.user, CloneFlags::empty()).doing("join the container's user namespace")
    }

    pub fn join_others(&self) -> Result<()> {
        self.others.iter().try_for_each(|file| setns(file, CloneFlags::empty())).doing("join the container")
    }
}
