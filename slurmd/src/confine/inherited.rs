//! Settings of the daemon's process that children inherit, and that are not meant for users' programs.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use libc::c_ulong;

/// The most CPUs that Linux can be built for.
const MOST_CPUS: usize = 8192;
const IOPRIO_WHO_PROCESS: libc::c_int = 1;
const OOM_SCORE: &str = "/proc/self/oom_score_adj";

static HAS_OOM_SCORE: LazyLock<bool> =
    LazyLock::new(|| fs::read_to_string(OOM_SCORE).is_ok_and(|score| score.trim() != "0"));

/// Looks once at what all of this process's children will inherit, so that no task is charged for the reading.
pub fn prepare_resets() {
    LazyLock::force(&HAS_OOM_SCORE);
}

/// Gives the calling process a login's CPU affinity, memory policy, priorities and OOM score. Whatever takes a privilege
/// that the daemon lacks stays as it is.
pub fn reset_process() {
    unpin();
    if *HAS_OOM_SCORE {
        // Written by root, it is also the least that the user can set again.
        let _ = fs::write(OOM_SCORE, "0");
    }
    // SAFETY: sched_param holds only numbers, and outlives the call. The other calls are given no memory.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::sched_setscheduler(0, libc::SCHED_OTHER, &parameters);
        libc::setpriority(libc::PRIO_PROCESS, 0, 0);
        libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
        libc::syscall(libc::SYS_set_mempolicy, libc::MPOL_DEFAULT, 0_usize, 0_usize);
    }
}

/// Lets the calling thread run on every CPU of its cpuset.
fn unpin() {
    let all = [c_ulong::MAX; MOST_CPUS / c_ulong::BITS as usize];
    // SAFETY: the kernel reads at most the array's size.
    unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size_of_val(&all), all.as_ptr()) };
}

/// The `status` file of a thread that is not pinned, which shows all that the daemon's cpuset allows.
pub(super) fn unpinned_status() -> String {
    let read = || {
        unpin();
        super::cgroup::read(Path::new("/proc/thread-self"), "status")
    };
    std::thread::spawn(read).join().unwrap_or_default()
}
