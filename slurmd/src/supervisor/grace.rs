//! Time to save, for what outlives a task that a signal has ended.
//!
//! A wrapper script dies of SIGTERM at once, while the program that it started is still writing a checkpoint. So after a
//! signal, a task counts as running until its orphans have gone too, or their time is up. Nothing that follows from a
//! task's end, such as its epilog, `--kill-on-bad-exit` or an MPI abort, can then cut the saving short.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::children::Children;
use crate::processes::{self, Table};

/// These ask no process to save or to end.
const HARMLESS: [i32; 9] = [
    0,
    libc::SIGCHLD,
    libc::SIGCONT,
    libc::SIGSTOP,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGURG,
    libc::SIGWINCH,
];

/// Follows from the last signal that did not end the step by itself.
#[derive(Default)]
pub struct Grace {
    signal: i32,
    until: Option<Instant>,
    /// Set if the signal went to the tasks alone: the processes that it has been passed on to since.
    passed_on: Option<BTreeSet<u32>>,
}

impl Grace {
    pub fn begin(&mut self, signal: i32, reached_children: bool, length: Duration) {
        if !HARMLESS.contains(&signal) {
            let passed_on = if reached_children { None } else { Some(BTreeSet::new()) };
            *self = Self { signal, until: self.until.max(Some(Instant::now() + length)), passed_on };
        }
    }

    pub fn until(&self) -> Option<Instant> {
        self.until
    }

    /// After a task has exited, tells its orphans of a signal that went to the tasks alone.
    pub fn warn_orphans(&mut self, children: &Children, status: ExitStatus, is_batch: bool) {
        let Some(told) = &mut self.passed_on else { return };
        if self.until <= Some(Instant::now()) {
            return;
        }
        // A wrapper that the signal killed stood in the program's way. Otherwise the task, or the job, is simply over.
        let stood_in_the_way = status.signal() == Some(self.signal) && !is_batch;
        let signal = if stood_in_the_way { self.signal } else { libc::SIGTERM };
        let table = Table::read();
        let mut orphans = children.orphans(&table);
        orphans.retain(|orphan| !told.contains(&orphan.pid));
        for process in table.families(orphans) {
            told.insert(process.pid);
            processes::signal(process.pid, signal);
        }
    }
}
