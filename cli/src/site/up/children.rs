//! Sees to it that no descendant of this process outlives it.

use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// From now on a descendant that loses its parent becomes a child of this process.
pub(super) fn adopt_orphans() {
    // Only kernels before 3.4 refuse.
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// The children that have ended since the last call, each with its status as a shell gives it.
pub(super) fn reap() -> Vec<(Pid, u8)> {
    let next = || {
        let mut status = 0;
        // SAFETY: the pointer is to a local integer. nix's wrapper would lose a child killed by a real-time signal.
        let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
        let status = if libc::WIFSIGNALED(status) { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) };
        (pid > 0).then_some((Pid::from_raw(pid), status as u8))
    };
    std::iter::from_fn(next).collect()
}

fn living() -> Vec<Pid> {
    reap();
    let own = std::process::id().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let after_name = String::from_utf8_lossy(stat.rsplit(|byte| *byte == b')').next()?).into_owned();
        (after_name.split_whitespace().nth(1)? == own).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// Asks each child to end, and each orphan that this leaves; then kills those that have not.
pub(super) fn end_all() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut told = Vec::new();
        let ended = poll(Duration::from_secs(3), || {
            let living = living();
            for pid in living.iter().filter(|pid| !told.contains(*pid)) {
                let _ = kill(*pid, signal);
            }
            told = living;
            told.is_empty()
        });
        if ended {
            return;
        }
    }
}

/// Whether `done` came true in time.
pub(super) fn poll(within: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > within {
            return false;
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
    true
}
