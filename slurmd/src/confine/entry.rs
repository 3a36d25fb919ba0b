//! What a forked process does to itself before it runs anything.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use libc::c_ulong;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

/// All is prepared beforehand, because nothing may be allocated between fork and exec.
#[derive(Debug, Default)]
pub struct Entry {
    /// Lines for the task's standard error.
    pub notes: Vec<String>,
    cgroups: Vec<CString>,
    cpus: Vec<c_ulong>,
    memory_nodes: Vec<c_ulong>,
    memory_policy: libc::c_int,
}

fn words(numbers: &[u32]) -> Vec<c_ulong> {
    let mut words = vec![0; numbers.iter().max().map_or(0, |highest| highest / c_ulong::BITS + 1) as usize];
    for number in numbers {
        words[(number / c_ulong::BITS) as usize] |= 1 << (number % c_ulong::BITS);
    }
    words
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Entry {
    pub(crate) fn into_cgroups(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let files = folders.into_iter().map(|folder| folder.as_ref().join("cgroup.procs").into_os_string().into_vec());
        Self { cgroups: files.filter_map(|file| CString::new(file).ok()).collect(), ..Self::default() }
    }

    pub(super) fn bind_cpus(&mut self, cpus: &[u32]) {
        self.cpus = words(cpus);
    }

    pub(super) fn bind_memory(&mut self, nodes: &[u32], prefer: bool) {
        self.memory_nodes = words(nodes);
        self.memory_policy = if prefer { libc::MPOL_PREFERRED } else { libc::MPOL_BIND };
    }

    /// Confines the calling process. It is async-signal-safe, and needs the daemon's privileges.
    pub fn enter(&self) -> io::Result<()> {
        for path in &self.cgroups {
            nix::unistd::write(open(path.as_c_str(), OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?, b"0")?;
        }
        if !self.cpus.is_empty() {
            let size = size_of_val(self.cpus.as_slice());
            // SAFETY: the kernel reads `size` bytes, which the vector has.
            checked(unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size, self.cpus.as_ptr()) })?;
        }
        if !self.memory_nodes.is_empty() {
            let count = self.memory_nodes.len() * c_ulong::BITS as usize + 1;
            let nodes = self.memory_nodes.as_ptr();
            // SAFETY: the kernel reads one bit fewer than `count`, which the vector has.
            let result = checked(unsafe { libc::syscall(libc::SYS_set_mempolicy, self.memory_policy, nodes, count) });
            // A kernel without NUMA has one node, so all memory is already there.
            result.or_else(|error| if error.raw_os_error() == Some(libc::ENOSYS) { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}
