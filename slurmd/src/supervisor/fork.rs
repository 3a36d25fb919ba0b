//! Forking, and what a child does to stop being a supervisor.

use std::io;
use std::os::fd::{AsFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::errno::Errno;
use nix::unistd::{self, ForkResult};

/// Runs `work` in a child, which exits with its result and drops nothing of the parent's. Gives the child's pid.
pub fn fork(work: impl FnOnce() -> u8) -> io::Result<u32> {
    // SAFETY: a supervisor has one thread, so the child may go on as usual.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child.as_raw().unsigned_abs()),
        ForkResult::Child => {
            let status = catch_unwind(AssertUnwindSafe(work)).unwrap_or(1);
            // SAFETY: _exit takes no pointers and runs no handlers.
            unsafe { libc::_exit(status.into()) }
        }
    }
}

/// Closes every descriptor above standard error but these. Whatever owns the others must not be used afterwards.
pub fn close_all_but(kept: &[RawFd]) {
    let mut kept: Vec<u32> = kept.iter().map(|descriptor| descriptor.unsigned_abs()).collect();
    kept.sort_unstable();
    let mut first = 3;
    for next in kept.into_iter().chain([u32::MAX]) {
        if next > first {
            close_range(first, next - 1);
        }
        first = first.max(next.saturating_add(1));
    }
}

fn close_range(first: u32, last: u32) {
    // SAFETY: it takes no pointers, and the caller has given these descriptors up.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0 {
        return;
    }
    // Before Linux 5.9.
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|open| (first..=last).contains(&open.unsigned_abs())) {
        let _ = unistd::close(descriptor);
    }
}

/// Makes `file` the standard stream with this number.
pub fn redirect(number: usize, file: impl AsFd) -> io::Result<()> {
    Ok(match number {
        0 => unistd::dup2_stdin(file),
        1 => unistd::dup2_stdout(file),
        _ => unistd::dup2_stderr(file),
    }?)
}

/// The system's words for an error, without Rust's "(os error 2)".
pub fn describe(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |code| Errno::from_raw(code).desc().to_owned())
}

/// Writes a line in one piece, so that those of several tasks do not mix.
pub fn say(line: &str) {
    let _ = unistd::write(io::stderr(), format!("{line}\n").as_bytes());
}

pub fn complain(text: impl std::fmt::Display) {
    say(&error_line(text));
}

pub fn error_line(text: impl std::fmt::Display) -> String {
    format!("slurmstepd: error: {text}")
}
