//! Time to save, for what outlives a task that a signal has ended.
//!
//! A wrapper script dies of SIGTERM at once, while the program that it started is still writing a checkpoint. So after a
//! signal, a task counts as running until its orphans have gone too, or their time is up. Nothing that follows from a
//! task's end, such as its epilog, `--kill-on-bad-exit` or an MPI abort, can then cut the saving short.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use super::Supervisor;
use crate::processes::{self, Process, Table};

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
pub(super) struct Grace {
    signal: i32,
    until: Instant,
    /// Set if the signal went to the tasks alone: the processes that it has been passed on to since.
    passed_on: Option<BTreeSet<u32>>,
}

impl Supervisor {
    /// `warning_secs` is how long the controller will let the job run on, if it has said.
    pub(super) fn begin_grace(&mut self, signal: i32, reached_children: bool, warning_secs: u32) {
        if HARMLESS.contains(&signal) {
            return;
        }
        let until = Instant::now() + Duration::from_secs(warning_secs.into()) + self.kill_wait();
        let until = self.grace.as_ref().map_or(until, |earlier| earlier.until.max(until));
        let passed_on = if reached_children { None } else { Some(BTreeSet::new()) };
        self.grace = Some(Grace { signal, until, passed_on });
    }

    fn grace_ends(&self) -> Option<Instant> {
        match &self.kill {
            Some(kill) => Some(kill.since),
            None => self.grace.as_ref().map(|grace| grace.until),
        }
    }

    /// When the tasks that wait for their orphans are to stop waiting.
    pub(super) fn grace_timer(&self) -> Option<Instant> {
        if self.tasks.iter().any(|task| task.awaits_orphans()) { self.grace_ends() } else { None }
    }

    /// The supervisor's children that it did not start. One that has died counts, since it may have left others.
    pub(super) fn orphans<'a>(&self, table: &'a Table) -> Vec<&'a Process> {
        let is_task = |pid| self.tasks.iter().any(|task| task.pid == pid && task.is_alive());
        let children = table.children(std::process::id());
        children.filter(|child| !self.helpers.contains_key(&child.pid) && !is_task(child.pid)).collect()
    }

    /// Ends the tasks whose own processes have exited, unless orphans are still to be waited for.
    pub(super) fn end_exited_tasks(&mut self) {
        let has_time = self.grace_timer().is_some_and(|end| Instant::now() < end);
        if has_time && self.has_children && !self.orphans(&Table::read()).is_empty() {
            return;
        }
        for index in 0..self.tasks.len() {
            let task = &self.tasks[index];
            if let (Some(status), None) = (task.status, task.exit) {
                self.task_ended(index, status);
            }
        }
    }

    /// After a task has exited, tells its orphans of a signal that went to the tasks alone.
    pub(super) fn warn_orphans(&mut self, status: std::process::ExitStatus) {
        let Some(grace) = &self.grace else { return };
        if grace.passed_on.is_none() || grace.until <= Instant::now() || self.kill.is_some() {
            return;
        }
        // A wrapper that the signal killed stood in the program's way. Otherwise the task, or the job, is simply over.
        let stood_in_the_way = status.signal() == Some(grace.signal) && self.plan.start.batch.is_none();
        let signal = if stood_in_the_way { grace.signal } else { libc::SIGTERM };
        let table = Table::read();
        let mut orphans = self.orphans(&table);
        let Some(told) = self.grace.as_mut().and_then(|grace| grace.passed_on.as_mut()) else { return };
        orphans.retain(|orphan| !told.contains(&orphan.pid));
        for process in table.families(orphans) {
            told.insert(process.pid);
            processes::signal(process.pid, signal);
        }
    }
}
