//! Following a step's processes: signals, deaths and samples.
//!
//! The supervisor is a subreaper, so all that a task starts stays among its descendants, with or without cgroups.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::stat::{Mode, umask};
use proto::node::EndCause;
use proto::stream::FromStep;
use proto::{Exit, StepId, Usage};

use super::child::{self, error_line};
use super::{Helper, Supervisor, files, program};
use crate::packet::{self, Packet};
use crate::plan::Report;
use crate::processes::{self, Table};

/// How long a notice may hold up the signal that it announces.
const NOTICE_PATIENCE_MILLIS: u16 = 1000;
const MOST_STUCK_PIDS: usize = 256;
/// A process can fork between being listed and being stopped.
const STOP_ROUNDS: usize = 16;
/// A batch script's srun is killed at the same moment as its tasks, so it must have their unfinished lines before.
const LAST_LINES_LEAD: Duration = Duration::from_secs(1);

/// A signal that a user has asked for, with the fields of [`crate::plan::Order::Signal`].
#[derive(Default)]
pub(super) struct Delivery {
    pub signal: i32,
    pub children: bool,
    pub whole_job: bool,
    pub grace_secs: u32,
}

/// SIGKILL is due from `since` on, and is sent again and again until nothing is left.
pub(super) struct Kill {
    pub since: Instant,
    next: Instant,
}

impl Supervisor {
    /// The step's living processes, less the helpers and their children.
    fn processes(&self) -> BTreeSet<u32> {
        let table = Table::read();
        let roots = table.children(std::process::id()).filter(|child| !self.helpers.contains_key(&child.pid));
        table.families(roots).into_iter().filter(|process| !process.dead).map(|process| process.pid).collect()
    }

    pub(super) fn signal_all(&self, signal: i32) {
        self.processes().into_iter().for_each(|pid| processes::signal(pid, signal));
    }

    pub(super) fn deliver(&mut self, Delivery { signal, children, whole_job, grace_secs }: Delivery) {
        let is_over = self.started && self.tasks.iter().all(|task| task.exit.is_some());
        if grace_secs > 0 && !is_over {
            self.had_notice = true;
        }
        if !self.started && matches!(signal, libc::SIGKILL | libc::SIGTERM | libc::SIGINT) {
            self.ending.get_or_insert(EndCause::Cancelled);
        } else if signal == libc::SIGKILL {
            self.ending.get_or_insert(EndCause::Cancelled);
            self.kill_now();
        } else if signal != libc::SIGCONT || !self.fence.is_frozen {
            let children = children || (self.plan.start.batch.is_none() && self.plan.cage.signals_children());
            let send = if whole_job { processes::signal_for_whole_job } else { processes::signal };
            for pid in if children { self.processes() } else { self.task_processes() } {
                send(pid, signal);
            }
            self.begin_grace(signal, children, grace_secs);
        }
    }

    /// The tasks' own processes. Orphans stand in for a task that waits for them.
    fn task_processes(&self) -> BTreeSet<u32> {
        let mut pids: BTreeSet<u32> = self.tasks.iter().filter(|task| task.is_alive()).map(|task| task.pid).collect();
        if self.tasks.iter().any(|task| task.awaits_orphans()) {
            pids.extend(self.orphans(&Table::read()).iter().map(|orphan| orphan.pid));
        }
        pids
    }

    pub(super) fn terminate(&mut self, cause: EndCause) {
        if self.ending.is_some() {
            return;
        }
        self.ending = Some(cause);
        self.clients.broadcast(FromStep::Ending(cause));
        if self.tasks.iter().all(|task| task.exit.is_some()) {
            return;
        }
        // The job's next attempt may be writing to the same files by now, so this one gets no last word.
        if self.fence.is_frozen {
            return self.kill_now();
        }
        if self.plan.start.node_index == 0 {
            self.notice(&self.cancellation(cause));
        }
        self.resume();
        let pids = self.processes();
        for signal in [libc::SIGCONT, libc::SIGTERM] {
            pids.iter().for_each(|&pid| processes::signal(pid, signal));
        }
        let since = Instant::now() + self.kill_wait();
        self.kill.get_or_insert(Kill { since, next: since });
        self.last_lines = Some(Instant::now() + self.kill_wait().saturating_sub(LAST_LINES_LEAD));
    }

    fn cancellation(&self, cause: EndCause) -> String {
        let step = self.plan.start.step;
        let what = if step.step == StepId::Batch { format!("JOB {}", step.job.job) } else { format!("STEP {step}") };
        let why = match cause {
            EndCause::Finished | EndCause::Cancelled => "",
            EndCause::TimeLimit => " DUE TO TIME LIMIT",
            EndCause::Preempted => " DUE TO PREEMPTION",
            EndCause::Requeued => " DUE TO JOB REQUEUE",
            EndCause::NodeFailure => " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
            EndCause::TaskFailure => " DUE TO TASK FAILURE",
        };
        let time = jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S");
        format!("*** {what} ON {} CANCELLED AT {time}{why} ***", self.plan.settings.node)
    }

    /// Puts a line on the step's standard error.
    pub(super) fn notice(&mut self, text: &str) {
        let line = error_line(text);
        let Some(path) = self.notice_file.clone() else { return self.clients.broadcast(FromStep::Notice(line)) };
        let Ok((done, doing)) = std::io::pipe() else { return };
        let mask = self.launch.as_ref().map_or(0o077, |launch| launch.umask);
        let _ = self.start_helper(Helper::Writer, &[std::os::fd::AsRawFd::as_raw_fd(&doing)], || {
            umask(Mode::from_bits_truncate(mask));
            files::open_output(&path, false)
                .and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
                .is_err()
                .into()
        });
        drop(doing);
        let mut watched = [nix::poll::PollFd::new(std::os::fd::AsFd::as_fd(&done), nix::poll::PollFlags::POLLIN)];
        let _ = nix::poll::poll(&mut watched, NOTICE_PATIENCE_MILLIS);
    }

    pub(super) fn suspend(&mut self) {
        if self.ending.is_some() {
            return;
        }
        self.suspended = true;
        self.stop_tasks();
    }

    pub(super) fn stop_tasks(&self) {
        if self.plan.cage.freeze(true) {
            return;
        }
        let mut stopped = BTreeSet::new();
        for _ in 0..STOP_ROUNDS {
            let running: Vec<u32> = self.processes().into_iter().filter(|&pid| stopped.insert(pid)).collect();
            if running.is_empty() {
                break;
            }
            running.into_iter().for_each(|pid| processes::signal(pid, libc::SIGSTOP));
        }
    }

    pub(super) fn resume(&mut self) {
        if std::mem::take(&mut self.suspended) && !self.fence.is_frozen {
            self.continue_tasks();
        }
    }

    pub(super) fn continue_tasks(&self) {
        if !self.plan.cage.freeze(false) {
            self.signal_all(libc::SIGCONT);
        }
    }

    pub(super) fn kill_now(&mut self) {
        let now = Instant::now();
        let since = self.kill.as_ref().map_or(now, |kill| kill.since.min(now));
        self.kill = Some(Kill { since, next: now });
        self.run_kill();
    }

    fn run_kill(&mut self) {
        let now = Instant::now();
        let Some(kill) = self.kill.as_mut().filter(|kill| kill.next <= now) else { return };
        let waited = now - kill.since;
        kill.next = now + waited.clamp(Duration::from_millis(10), Duration::from_secs(1));
        // The cage goes first, since it takes the step off an MPS server. Epilogs run in it too.
        if !self.has_helper(Helper::Epilog) {
            self.plan.cage.kill();
        }
        let mut pids = self.processes();
        pids.iter().for_each(|&pid| processes::signal(pid, libc::SIGKILL));
        // The freezer of cgroup v1 holds up even SIGKILL.
        if std::mem::take(&mut self.suspended) || self.fence.is_frozen {
            self.plan.cage.freeze(false);
        }
        if self.stuck.is_none() && waited.as_secs() >= self.plan.settings.unkillable_secs.max(1).into() {
            pids.extend(self.plan.cage.pids().into_iter().flatten());
            pids.extend(self.tasks.iter().filter(|task| task.is_alive()).map(|task| task.pid));
            self.report_stuck(pids.into_iter().take(MOST_STUCK_PIDS).collect());
        }
    }

    /// Lets the commands go, and leaves it to the controller to hold back what the step has.
    fn report_stuck(&mut self, pids: Vec<u32>) {
        if pids.is_empty() {
            return;
        }
        let (step, node) = (self.plan.start.step, &self.plan.settings.node);
        let listed: Vec<String> = pids.iter().map(u32::to_string).collect();
        let text = format!("*** STEP {step} ON {node} IS NOT ENDING WITH SIGNALS: PIDS {} ***", listed.join(","));
        self.clients.broadcast(FromStep::Notice(error_line(text)));
        for task in self.tasks.iter().filter(|task| task.exit.is_none()) {
            let exit = Exit { code: 0, signal: libc::SIGKILL as u8 };
            self.clients.broadcast(FromStep::Exited {
                rank: task.rank,
                exit,
                core_dumped: false,
                out_of_memory: false,
            });
        }
        self.clients.dismiss_all();
        self.stuck = Some(pids.clone());
        self.report(&Report::Stuck(pids));
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        let next_kill = self.kill.as_ref().map(|kill| kill.next);
        let next_check = self.clients.next_check();
        [next_kill, next_check, self.fence_timer(), self.grace_timer(), self.last_lines, self.next_sample]
            .into_iter()
            .flatten()
            .min()
    }

    pub(super) fn run_timers(&mut self) {
        self.run_fence();
        if self.last_lines.take_if(|due| *due <= Instant::now()).is_some() {
            for output in &mut self.outputs {
                output.stop_holding(&mut |message| self.clients.broadcast(message));
            }
        }
        self.run_kill();
        if self.grace_timer().is_some_and(|due| due <= Instant::now()) {
            self.end_exited_tasks();
        }
        if self.next_sample.is_some_and(|due| due <= Instant::now()) {
            self.sample();
            self.plan_sample();
        }
    }

    pub(super) fn plan_sample(&mut self) {
        let settings = &self.plan.settings;
        let mut seconds = self.launch.as_ref().and_then(|launch| launch.sample_seconds).unwrap_or(settings.sample_secs);
        // A job may not sample its way around the memory limit.
        if settings.over_memory_kill && (seconds == 0 || seconds > settings.sample_secs) {
            seconds = settings.sample_secs;
        }
        self.next_sample = (seconds > 0).then(|| Instant::now() + Duration::from_secs(seconds.into()));
    }

    pub(super) fn sample(&mut self) -> Usage {
        let table = Table::read();
        // An orphan counts for the first task.
        let rank_of = |pid| self.tasks.iter().find(|task| task.pid == pid).or(self.tasks.first()).map(|task| task.rank);
        let children = table.children(std::process::id()).filter(|child| !self.helpers.contains_key(&child.pid));
        let roots: Vec<_> = children.filter_map(|child| Some((rank_of(child.pid)?, child))).collect();
        let (mut usage, resident) = self.meter.sample(&table, &roots);
        self.plan.cage.measure(&mut usage);

        let limit = self.plan.start.share.memory_mb << 20;
        if self.plan.settings.over_memory_kill && limit > 0 && resident > limit && !self.out_of_memory {
            self.out_of_memory = true;
            let step = self.plan.start.step;
            self.notice(&format!("StepId={step} exceeded memory limit ({resident} > {limit}), being killed"));
            self.kill_now();
        }
        usage
    }

    pub(super) fn reap(&mut self) {
        while let Ok(Some(_)) = self.child_signals.read_signal() {}
        loop {
            let mut status = 0;
            // SAFETY: rusage holds only numbers.
            let mut used: libc::rusage = unsafe { std::mem::zeroed() };
            // SAFETY: both pointers are to live values of the right types.
            let pid = unsafe { libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut used) };
            if pid <= 0 {
                self.has_children = pid == 0;
                return self.end_exited_tasks();
            }
            self.hear_failures();
            let pid = pid.unsigned_abs();
            if self.helpers.remove(&pid).is_some() {
                self.meter.pass_over_ended();
                continue;
            }
            let task = self.tasks.iter().position(|task| task.pid == pid && task.is_alive());
            self.meter.add_ended(task.map(|index| self.tasks[index].rank), &used);
            if let Some(index) = task {
                let status = ExitStatus::from_raw(status);
                self.tasks[index].status = Some(status);
                self.warn_orphans(status);
            }
        }
    }

    /// A step with a task that could not start is of no use, so the others are killed.
    fn hear_failures(&mut self) {
        while let Ok(Packet::Message(failure, _)) = packet::receive(&self.failures.0) {
            if self.failure.is_none() && self.started {
                self.announce_failure(&failure);
                self.kill_now();
            }
            self.failure.get_or_insert(failure);
        }
    }

    pub(super) fn announce_failure(&mut self, failure: &crate::plan::Failure) {
        if self.plan.start.batch.is_some() {
            self.notice(failure.cause());
        } else {
            self.clients.broadcast(FromStep::Notice(error_line(failure.cause())));
        }
    }

    pub(super) fn task_ended(&mut self, index: usize, status: ExitStatus) {
        let exit = Exit { code: status.code().unwrap_or(0) as u8, signal: status.signal().unwrap_or(0) as u8 };
        let (rank, pid) = (self.tasks[index].rank, self.tasks[index].pid);
        self.tasks[index].exit = Some(exit);
        if self.tasks.iter().all(|task| task.exit.is_some()) {
            self.clients.gather_writes(true);
        }
        self.input.remove_reader(rank);
        self.drain_outputs_of(rank);
        self.hear_mpi();
        let out_of_memory = !exit.is_success() && (self.out_of_memory || self.plan.cage.out_of_memory());
        self.clients.broadcast(FromStep::Exited { rank, exit, core_dumped: status.core_dumped(), out_of_memory });
        if !exit.is_success()
            && self.ending.is_none()
            && let Some(mpi) = self.mpi.as_mut().filter(|mpi| mpi.active.contains(&rank))
        {
            mpi.active.clear();
            let message = "it ended before MPI_Finalize".to_owned();
            self.clients.tell_launcher(&FromStep::Abort { rank, code: exit.status().into(), message });
        }

        let (plan, recipe) = (&self.plan, &mut self.tasks[index].recipe);
        let Some(launch) = self.launch.as_ref().filter(|launch| launch.copy.is_none()) else { return };
        if (launch.task_epilog.is_some() || plan.settings.task_epilog.is_some())
            && let Ok(helper) = child::fork(|| program::run_epilogs(plan, launch, recipe, pid))
        {
            self.has_children = true;
            self.helpers.insert(helper, Helper::Epilog);
        }
    }

    pub(super) fn drain_outputs_of(&mut self, rank: u32) {
        for output in self.outputs.iter_mut().filter(|output| output.rank == rank) {
            output.drain(&mut |message| self.clients.broadcast(message));
        }
    }
}
