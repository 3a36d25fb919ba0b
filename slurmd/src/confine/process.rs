//! What a process sets for itself, and its children inherit: CPU affinity, memory policy and priorities.

use std::{fs, io};

use libc::{c_int, c_ulong};
use nix::errno::Errno;

/// The most CPUs that Linux can be built for. nix's `CpuSet` holds only 1,024.
const MOST_CPUS: u32 = 8192;
const MASK_WORDS: usize = (MOST_CPUS / c_ulong::BITS) as usize;
const ALL_CPUS: [c_ulong; MASK_WORDS] = [c_ulong::MAX; MASK_WORDS];
const IOPRIO_WHO_PROCESS: c_int = 1;
const OOM_SCORE: &str = "/proc/self/oom_score_adj";

/// A set of numbers as the kernel takes it.
fn bit_mask(numbers: impl IntoIterator<Item = u32>) -> Vec<c_ulong> {
    let mut words = Vec::new();
    for number in numbers {
        let index = (number / c_ulong::BITS) as usize;
        words.resize(words.len().max(index + 1), 0);
        words[index] |= 1 << (number % c_ulong::BITS);
    }
    words
}

/// Binds the calling thread.
pub(super) fn set_affinity(cpus: impl IntoIterator<Item = u32>) -> io::Result<()> {
    set_affinity_mask(&bit_mask(cpus))
}

fn set_affinity_mask(mask: &[c_ulong]) -> io::Result<()> {
    // SAFETY: the kernel reads no more than the size given, which is the slice's.
    Errno::result(unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size_of_val(mask), mask.as_ptr()) })?;
    Ok(())
}

pub(super) fn set_memory_policy(policy: c_int, nodes: &[u32]) -> io::Result<()> {
    let mask = bit_mask(nodes.iter().copied());
    let count = mask.len() * c_ulong::BITS as usize + 1;
    // SAFETY: the kernel reads one bit fewer than `count`, which the vector has.
    match Errno::result(unsafe { libc::syscall(libc::SYS_set_mempolicy, policy, mask.as_ptr(), count) }) {
        // A kernel without NUMA has one node, so all memory is already there.
        Ok(_) | Err(Errno::ENOSYS) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

/// Gives the calling process a login's CPU affinity, memory policy, priorities and OOM score in place of the daemon's.
/// Whatever takes a privilege that the daemon lacks stays as it is.
pub fn reset_process() {
    let _ = set_affinity_mask(&ALL_CPUS);
    let _ = set_memory_policy(libc::MPOL_DEFAULT, &[]);
    // A needless write would count as the task's own.
    if fs::read_to_string(OOM_SCORE).is_ok_and(|score| score.trim() != "0") {
        // Written by root, it is also the least that the user can set again.
        let _ = fs::write(OOM_SCORE, "0");
    }
    // SAFETY: sched_param holds only numbers, and outlives the call. The other calls are given no memory.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::sched_setscheduler(0, libc::SCHED_OTHER, &parameters);
        libc::setpriority(libc::PRIO_PROCESS, 0, 0);
        libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
    }
}

/// The `status` file of a thread that is not pinned, which shows all that the daemon's cpuset allows.
pub(super) fn unpinned_status() -> String {
    let read = || {
        let _ = set_affinity_mask(&ALL_CPUS);
        fs::read_to_string("/proc/thread-self/status").unwrap_or_default()
    };
    std::thread::spawn(read).join().unwrap_or_default()
}
