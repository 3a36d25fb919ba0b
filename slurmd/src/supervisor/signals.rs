//! Signalling, stopping and killing a step's processes.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::children::{Children, Helper};
use crate::plan::{Delivery, Plan};
use crate::processes::{self, Table};

/// A process can fork between being listed and being stopped.
const STOP_ROUNDS: usize = 16;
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

/// SIGKILL is due from `since` on, and is sent again and again until nothing is left.
struct Kill {
    since: Instant,
    next: Instant,
}

/// Time to save, for what outlives a task that a signal has ended. It follows from the last signal that did not end
/// the step by itself.
///
/// A wrapper script dies of SIGTERM at once, while the program that it started is still writing a checkpoint. So after a
/// signal, a task counts as running until its orphans have gone too, or their time is up. Nothing that follows from a
/// task's end, such as its epilog, `--kill-on-bad-exit` or an MPI abort, can then cut the saving short.
#[derive(Default)]
struct Grace {
    signal: i32,
    until: Option<Instant>,
    /// Set if the signal went to the tasks alone: the processes that it has been passed on to since.
    passed_on: Option<BTreeSet<u32>>,
}

pub struct Signals {
    plan: Rc<Plan>,
    /// Stopped on the controller's word.
    pub is_suspended: bool,
    /// Stopped because the lease has lapsed.
    pub is_frozen: bool,
    kill: Option<Kill>,
    grace: Grace,
}

pub fn send_to_all(children: &Children, signal: i32) {
    for pid in children.processes() {
        processes::signal(pid, signal);
    }
}

impl Signals {
    pub fn new(plan: Rc<Plan>, is_frozen: bool) -> Self {
        Self { plan, is_suspended: false, is_frozen, kill: None, grace: Grace::default() }
    }

    pub fn deliver(&mut self, children: &Children, delivery: &Delivery) {
        if delivery.signal == libc::SIGCONT && self.is_frozen {
            return;
        }
        let reaches_all = delivery.children || !(self.plan.is_batch() || self.plan.confinement.spares_children);
        let send = if delivery.whole_job { processes::signal_for_whole_job } else { processes::signal };
        for pid in if reaches_all { children.processes() } else { children.task_processes() } {
            send(pid, delivery.signal);
        }
        if !HARMLESS.contains(&delivery.signal) {
            let length = Duration::from_secs(delivery.grace_secs.into()) + self.plan.settings.kill_wait();
            let until = self.grace.until.max(Some(Instant::now() + length));
            let passed_on = if reaches_all { None } else { Some(BTreeSet::new()) };
            self.grace = Grace { signal: delivery.signal, until, passed_on };
        }
    }

    /// After a task has exited, tells its orphans of a signal that went to the tasks alone.
    pub fn task_exited(&mut self, children: &Children, status: ExitStatus) {
        let Some(told) = &mut self.grace.passed_on else { return };
        if self.kill.is_some() || self.grace.until <= Some(Instant::now()) {
            return;
        }
        // A wrapper that the signal killed stood in the program's way. Otherwise the task, or the job, is simply over.
        let stood_in_the_way = status.signal() == Some(self.grace.signal) && !self.plan.is_batch();
        let signal = if stood_in_the_way { self.grace.signal } else { libc::SIGTERM };
        let table = Table::read();
        let mut orphans = children.orphans(&table);
        orphans.retain(|orphan| !told.contains(&orphan.pid));
        for process in table.families(orphans) {
            told.insert(process.pid);
            processes::signal(process.pid, signal);
        }
    }

    /// When tasks that have exited are to stop waiting for their orphans.
    pub fn grace_ends(&self, children: &Children) -> Option<Instant> {
        children.exited_task()?;
        self.kill.as_ref().map(|kill| kill.since).or(self.grace.until)
    }

    pub fn stop(&self, children: &Children) {
        if self.plan.confinement.freeze() {
            return;
        }
        let mut stopped = BTreeSet::new();
        for _ in 0..STOP_ROUNDS {
            let running = &children.processes() - &stopped;
            if running.is_empty() {
                break;
            }
            for pid in running {
                processes::signal(pid, libc::SIGSTOP);
                stopped.insert(pid);
            }
        }
    }

    /// Undoes [`Self::stop`], unless the step is still suspended or frozen.
    pub fn continue_if_free(&self, children: &Children) {
        if !self.is_suspended && !self.is_frozen && !self.plan.confinement.thaw() {
            send_to_all(children, libc::SIGCONT);
        }
    }

    /// Sends SIGTERM, and has SIGKILL follow after KillWait.
    pub fn terminate(&mut self, children: &Children) {
        self.plan.confinement.leave_mps();
        let pids = children.processes();
        for signal in [libc::SIGCONT, libc::SIGTERM] {
            pids.iter().for_each(|&pid| processes::signal(pid, signal));
        }
        let since = Instant::now() + self.plan.settings.kill_wait();
        self.kill.get_or_insert(Kill { since, next: since });
    }

    pub fn make_kill_due(&mut self) {
        let now = Instant::now();
        let since = self.kill.as_ref().map_or(now, |kill| kill.since.min(now));
        self.kill = Some(Kill { since, next: now });
    }

    pub fn stop_killing(&mut self) {
        self.kill = None;
    }

    pub fn next_kill(&self) -> Option<Instant> {
        self.kill.as_ref().map(|kill| kill.next)
    }

    /// Gives the processes that have outlived SIGKILL by UnkillableStepTimeout.
    pub fn kill_if_due(&mut self, children: &Children) -> BTreeSet<u32> {
        let now = Instant::now();
        let Some(kill) = self.kill.as_mut().filter(|kill| kill.next <= now) else { return BTreeSet::new() };
        let waited = now - kill.since;
        kill.next = now + waited.clamp(Duration::from_millis(10), Duration::from_secs(1));
        let confinement = &self.plan.confinement;
        // The cgroup goes first, since that takes the step off an MPS server. Epilogs run in it too.
        if !children.has_helper(Helper::Epilog) {
            confinement.kill();
        }
        let mut pids = children.processes();
        pids.iter().for_each(|&pid| processes::signal(pid, libc::SIGKILL));
        // The freezer of cgroup v1 holds up even SIGKILL.
        if std::mem::take(&mut self.is_suspended) || self.is_frozen {
            confinement.thaw();
        }
        if waited < self.plan.settings.unkillable_after() {
            return BTreeSet::new();
        }
        pids.extend(confinement.pids());
        pids.extend(children.tasks.iter().filter(|task| task.is_alive()).map(|task| task.pid));
        pids
    }
}
