//! A step's state, and what follows from each thing that happens to it.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use nix::poll::{PollFd, PollFlags, poll};
use proto::node::{EndCause, StepEnd};
use proto::notes::TaskFailure;
use proto::stream::{FromStep, Launch};
use proto::{Exit, StepId, Usage};

use super::activity::ActivityWatch;
use super::children::{Children, Collected, Helper};
use super::clients::Clients;
use super::daemon_link::DaemonLink;
use super::files;
use super::fork::error_line;
use super::replica::Replica;
use super::signals::{self, Signals};
use super::streams::Streams;
use super::usage::Meter;
use crate::lease::{Lease, LeaseTimer};
use crate::mpi::{FromServer, MpiLink};
use crate::plan::{self, Delivery, Failure, Plan, Report};
use crate::processes::Table;

/// How long a notice may hold up the signal that it announces.
const NOTICE_PATIENCE_MILLIS: u16 = 1000;
const MOST_STUCK_PIDS: usize = 256;
/// A batch script's srun is killed at the same moment as its tasks, so it must have their unfinished lines before.
const LAST_LINES_LEAD: Duration = Duration::from_secs(1);
/// How often a supervisor without a daemon sees that one could still find it.
const SPOOL_CHECK_PERIOD: Duration = Duration::from_millis(500);

pub struct Step {
    pub plan: Rc<Plan>,
    pub daemon: DaemonLink,
    pub clients: Clients,
    pub children: Children,
    pub streams: Streams,
    pub mpi: MpiLink,
    pub container: crate::container::Link,
    pub lease: LeaseTimer,
    pub meter: Meter,
    activity: ActivityWatch,
    pub replica: Replica,
    pub signals: Signals,
    /// Where the tasks' X programs connect.
    pub display: Option<std::net::TcpListener>,

    pub launch: Option<Rc<Launch>>,
    /// Every task that will be has been forked.
    pub has_started: bool,
    /// By local id.
    pub newly_ended_tasks: Vec<usize>,
    ending: Option<EndCause>,
    failure: Option<Failure>,
    first_failure: Option<TaskFailure>,
    had_notice: bool,
    out_of_memory: bool,

    began: Instant,
    next_sample: Option<Instant>,
    next_spool_check: Instant,
    /// From when on unfinished lines are passed on as they are.
    last_lines: Option<Instant>,
}

impl Step {
    pub fn new(plan: Plan, listener: OwnedFd) -> io::Result<Self> {
        let plan = Rc::new(plan);
        let lease = LeaseTimer::new(plan.lease.clone());
        Ok(Self {
            // The order to start may have waited in a daemon that hung, so a step can begin frozen.
            signals: Signals::new(Rc::clone(&plan), lease.has_lapsed()),
            plan,
            daemon: DaemonLink::new(listener),
            clients: Clients::default(),
            children: Children::new()?,
            streams: Streams::default(),
            mpi: MpiLink::default(),
            container: Default::default(),
            lease,
            meter: Meter::default(),
            activity: ActivityWatch::default(),
            replica: Replica::default(),
            display: None,
            launch: None,
            has_started: false,
            newly_ended_tasks: Vec::new(),
            ending: None,
            failure: None,
            first_failure: None,
            had_notice: false,
            out_of_memory: false,
            began: Instant::now(),
            next_sample: None,
            next_spool_check: Instant::now() + SPOOL_CHECK_PERIOD,
            last_lines: None,
        })
    }

    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    pub fn is_frozen(&self) -> bool {
        self.signals.is_frozen
    }

    fn is_over(&self) -> bool {
        self.has_started && self.children.all_tasks_ended()
    }

    /// The first failure is the one that counts.
    pub fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    /// Whether anything that came while the supervisor waited stands against starting.
    pub fn may_start(&self) -> Result<(), Failure> {
        match (&self.failure, self.ending) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(EndCause::TaskFailure)) => Err(Failure::Launch("a task failed on another node".into())),
            (None, Some(_)) => Err(Failure::Launch("the step was ended before its tasks started".into())),
            (None, None) => Ok(()),
        }
    }

    pub fn started(&mut self, outcome: Result<(), Failure>) {
        self.has_started = true;
        match &outcome {
            Err(failure) if self.children.tasks.is_empty() && !self.plan.is_batch() => {
                self.clients.tell_launcher(&FromStep::Failed(failure.to_string()));
            }
            Err(failure) => self.abandon(failure),
            Ok(()) => self.replica.begin(&self.plan, &mut self.children, &mut self.daemon),
        }
        if let Some(launch) = &self.launch {
            self.activity.begin(&self.plan, launch);
            if launch.reports_start && outcome.is_ok() {
                self.clients.tell_launcher(&FromStep::Started(self.children.describe_tasks()));
            }
        }
        // A step that was ended while it started has not failed.
        self.failure = if self.is_ending() { None } else { outcome.err() };
        self.schedule_sample();
        if !self.is_ending() && (self.signals.is_suspended || self.is_frozen()) {
            self.signals.stop(&self.children);
        }
    }

    /// A step with a task that could not start is of no use, so the others are killed.
    fn abandon(&mut self, failure: &Failure) {
        if self.plan.is_batch() {
            self.notice(&failure.to_string());
        } else {
            self.clients.broadcast(FromStep::Notice(error_line(failure)));
        }
        self.kill_now();
    }

    /// Writes whatever can be written without waiting.
    pub fn flush(&mut self) {
        if self.has_started {
            self.streams.input.advance(&mut |from, size| self.clients.input_taken(from, size));
        }
        self.mpi.flush();
        self.clients.flush();
        if std::mem::take(&mut self.clients.launcher_lost) {
            if self.streams.has_terminal() {
                signals::send_to_all(&self.children, libc::SIGHUP);
            }
            self.terminate(EndCause::Cancelled);
        }
    }

    /// Puts a line on the step's standard error.
    pub fn notice(&mut self, text: &str) {
        let line = error_line(text);
        let Some(path) = self.streams.notice_file.as_deref() else {
            return self.clients.broadcast(FromStep::Notice(line));
        };
        // The pipe closes when the helper has written the line.
        let Ok((done, doing)) = io::pipe() else { return };
        let umask = self.launch.as_ref().map_or(0o077, |launch| launch.umask);
        let _ = self.children.start_helper_as(&self.plan.user, Helper::Writer, &[doing.as_raw_fd()], || {
            files::set_umask(umask);
            let file = files::open_output(path, false);
            Ok(file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())).is_err().into())
        });
        drop(doing);
        let _ = poll(&mut [PollFd::new(done.as_fd(), PollFlags::POLLIN)], NOTICE_PATIENCE_MILLIS);
    }

    pub fn deliver(&mut self, delivery: Delivery) {
        if delivery.grace_secs > 0 && !self.is_over() {
            self.had_notice = true;
        }
        if !self.has_started && matches!(delivery.signal, libc::SIGKILL | libc::SIGTERM | libc::SIGINT) {
            self.ending.get_or_insert(EndCause::Cancelled);
        } else if delivery.signal == libc::SIGKILL {
            self.ending.get_or_insert(EndCause::Cancelled);
            self.kill_now();
        } else {
            self.signals.deliver(&self.children, &delivery);
        }
    }

    pub fn terminate(&mut self, cause: EndCause) {
        if self.is_ending() {
            return;
        }
        self.ending = Some(cause);
        self.clients.broadcast(FromStep::Ending(cause));
        if self.children.all_tasks_ended() {
            return;
        }
        // The job's next attempt may be writing to the same files by now, so this one gets no last word.
        if self.is_frozen() {
            return self.kill_now();
        }
        if self.plan.start.node_index == self.announcing_node() {
            self.notice(&cancellation(&self.plan, cause));
        }
        self.resume();
        self.signals.terminate(&self.children);
        self.last_lines = Some(Instant::now() + self.plan.settings.kill_wait().saturating_sub(LAST_LINES_LEAD));
    }

    /// Which of the step's nodes says that it is being ended.
    fn announcing_node(&self) -> u32 {
        let mut entries = self.launch.iter().flat_map(|launch| &launch.environment);
        let chosen = entries.find_map(|entry| entry.strip_prefix(b"SLURM_STEP_KILLED_MSG_NODE_ID="));
        chosen.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).unwrap_or(0)
    }

    pub fn suspend(&mut self) {
        if !self.is_ending() {
            self.signals.is_suspended = true;
            self.signals.stop(&self.children);
        }
    }

    pub fn resume(&mut self) {
        if std::mem::take(&mut self.signals.is_suspended) {
            self.signals.continue_if_free(&self.children);
        }
    }

    pub fn renew_lease(&mut self, lease: Option<Lease>) {
        if lease.as_ref().is_some_and(Lease::has_lapsed) {
            return;
        }
        self.lease.renew(lease);
        if std::mem::take(&mut self.signals.is_frozen) {
            self.signals.continue_if_free(&self.children);
        }
    }

    /// A step that is being ended has had what time it can be given.
    fn freeze(&mut self) {
        self.signals.is_frozen = true;
        if !self.is_ending() {
            self.signals.stop(&self.children);
        } else if !self.children.all_tasks_ended() {
            self.kill_now();
        }
    }

    /// A daemon that finds the spool empty tells the controller that the job is lost, so the step must not run on.
    fn check_spool(&mut self) {
        self.next_spool_check = Instant::now() + SPOOL_CHECK_PERIOD;
        if !self.is_over() && matches!(self.plan.journal.as_path().try_exists(), Ok(false)) {
            self.fail(Failure::Node("its node has lost its spool".into()));
            self.ending.get_or_insert(EndCause::NodeFailure);
            if !self.children.all_tasks_ended() {
                self.kill_now();
            }
        }
    }

    pub fn kill_now(&mut self) {
        self.signals.make_kill_due();
        self.kill_if_due();
    }

    /// Of a step that will not die, it lets the commands go. The controller holds back what the step has.
    fn kill_if_due(&mut self) {
        let stuck: Vec<u32> = self.signals.kill_if_due(&self.children).into_iter().take(MOST_STUCK_PIDS).collect();
        if stuck.is_empty() || self.daemon.has_reported_stuck() {
            return;
        }
        let listed = stuck.iter().join(",");
        let place = format!("{} ON {}", self.plan.start.step, self.plan.settings.node);
        let text = format!("*** STEP {place} IS NOT ENDING WITH SIGNALS: PIDS {listed} ***");
        self.clients.broadcast(FromStep::Notice(error_line(text)));
        let exit = Exit { code: 0, signal: libc::SIGKILL as u8 };
        for task in self.children.tasks.iter().filter(|task| task.exit.is_none()) {
            let rank = task.rank;
            self.clients.broadcast(FromStep::Exited {
                rank,
                exit,
                core_dumped: false,
                out_of_memory: false,
                ends_step: false,
            });
        }
        self.clients.dismiss_all();
        self.daemon.report(&Report::Stuck(stuck));
    }

    pub fn next_timer(&self) -> Option<Instant> {
        let timers = [
            if self.daemon.is_connected() { None } else { Some(self.next_spool_check) },
            if self.is_frozen() { None } else { self.lease.next_check() },
            self.last_lines,
            self.signals.next_kill(),
            self.signals.grace_ends(&self.children),
            self.next_sample,
            self.activity.next_look(),
            self.clients.next_check(),
        ];
        timers.into_iter().flatten().min()
    }

    pub fn run_timers(&mut self) {
        let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        if !self.daemon.is_connected() && is_due(Some(self.next_spool_check)) {
            self.check_spool();
        }
        if !self.is_frozen() && self.lease.check(self.daemon.is_connected()) {
            self.freeze();
        }
        if is_due(self.last_lines) {
            self.last_lines = None;
            self.streams.stop_holding_lines(&mut self.clients);
        }
        self.kill_if_due();
        if is_due(self.signals.grace_ends(&self.children)) {
            self.end_exited_tasks();
        }
        if is_due(self.activity.next_look()) {
            self.look_for_activity();
        }
        if is_due(self.next_sample) {
            self.sample();
            self.schedule_sample();
        }
    }

    fn look_for_activity(&mut self) -> Table {
        let is_held_up = self.is_frozen() || self.signals.is_suspended || !self.clients.has_room();
        self.activity.look(&self.children, &self.streams, is_held_up)
    }

    pub fn report_activity(&mut self, token: u64) {
        let table = self.look_for_activity();
        for piece in self.activity.answer(&self.plan, &self.children, &table, token) {
            self.daemon.report(&Report::Activity(piece));
        }
    }

    fn schedule_sample(&mut self) {
        let settings = &self.plan.settings;
        let mut seconds = self.launch.as_ref().and_then(|launch| launch.sample_seconds).unwrap_or(settings.sample_secs);
        // A job may not sample its way around the memory limit.
        if settings.over_memory_kill && (seconds == 0 || seconds > settings.sample_secs) {
            seconds = settings.sample_secs;
        }
        self.next_sample = (seconds > 0).then(|| Instant::now() + Duration::from_secs(seconds.into()));
    }

    pub fn sample(&mut self) -> Usage {
        self.meter.note_cgroup_time(self.plan.confinement.cpu_time());
        let (usage, resident) = self.meter.sample(&self.children);
        let limit = self.plan.start.share.memory_mb << 20;
        if self.plan.settings.over_memory_kill && limit > 0 && resident > limit && !self.out_of_memory {
            let step = self.plan.start.step;
            self.ran_out_of_memory(&format!(
                "StepId={step} exceeded memory limit ({resident} > {limit}), being killed"
            ));
            self.kill_now();
        }
        usage
    }

    pub fn ran_out_of_memory(&mut self, notice: &str) {
        self.out_of_memory = true;
        self.notice(notice);
    }

    pub fn hear_mpi(&mut self) {
        for message in self.mpi.read() {
            match message {
                FromServer::Failed(cause) => self.fail(Failure::Launch(cause)),
                FromServer::Peers(message) => self.clients.tell_launcher(&FromStep::Peers(message)),
                FromServer::Abort { rank, code, message } => {
                    // What the task said of its reasons comes first.
                    self.streams.drain_task(rank, &mut self.clients);
                    self.clients.tell_launcher(&FromStep::Abort { rank, code, message });
                }
                FromServer::Ready(_) | FromServer::Active(..) => {}
            }
        }
    }

    pub fn reap(&mut self) {
        while let Some((child, used)) = self.children.collect() {
            self.meter.add_collected(&child, &used);
            while let Some(failure) = self.children.take_failure() {
                if self.failure.is_none() && self.has_started {
                    self.abandon(&failure);
                }
                self.fail(failure);
            }
            if let Collected::Task { status, .. } = child {
                self.signals.task_exited(&self.children, status);
            }
        }
        self.end_exited_tasks();
    }

    /// Ends the tasks whose own processes have exited, unless orphans are still to be waited for.
    fn end_exited_tasks(&mut self) {
        let has_time = self.signals.grace_ends(&self.children).is_some_and(|end| Instant::now() < end);
        let waits = self.launch.as_ref().is_some_and(|launch| launch.wait_for_children)
            && !self.is_ending()
            && !self.children.has_failed_task();
        if (has_time || waits) && !self.children.is_empty && !self.children.orphans(&Table::read()).is_empty() {
            return;
        }
        while let Some((local_id, status)) = self.children.exited_task() {
            self.end_task(local_id, status);
        }
    }

    fn end_task(&mut self, local_id: usize, status: ExitStatus) {
        let exit = Exit { code: status.code().unwrap_or(0) as u8, signal: status.signal().unwrap_or(0) as u8 };
        let rank = self.children.tasks[local_id].rank;
        self.children.tasks[local_id].exit = Some(exit);
        if !exit.is_success() && !self.is_ending() && self.failure.is_none() {
            self.first_failure.get_or_insert(TaskFailure {
                rank,
                exit,
                time_ms: jiff::Timestamp::now().as_millisecond(),
            });
        }
        self.newly_ended_tasks.push(local_id);
        self.streams.input.remove_reader(rank);
        self.streams.drain_task(rank, &mut self.clients);
        self.hear_mpi();
        let out_of_memory = !exit.is_success() && (self.out_of_memory || self.plan.confinement.out_of_memory());
        let ends_step = out_of_memory && self.launch.as_ref().is_some_and(|launch| self.plan.oom_kills_step(launch));
        let core_dumped = status.core_dumped();
        self.clients.broadcast(FromStep::Exited { rank, exit, core_dumped, out_of_memory, ends_step });
        if ends_step {
            self.kill_now();
        }
        if !exit.is_success() && !self.is_ending() && self.mpi.aborts_without(rank) {
            let message = "it ended before MPI_Finalize".to_owned();
            self.clients.tell_launcher(&FromStep::Abort { rank, code: exit.status().into(), message });
        }
    }

    /// How the step has ended. Nothing is sampled afterwards.
    pub fn finish(&mut self) -> StepEnd {
        self.next_sample = None;
        let tasks = &self.children.tasks;
        let never_ran = Exit { code: 0, signal: if self.failure.is_some() { 0 } else { libc::SIGTERM as u8 } };
        let mut end = StepEnd {
            step: self.plan.start.step,
            time: plan::now(),
            exit: tasks.iter().filter_map(|task| task.exit).reduce(Exit::worst).unwrap_or(never_ran),
            out_of_memory: self.out_of_memory,
            seconds: self.began.elapsed().as_secs().try_into().unwrap_or(u32::MAX),
            by_itself: self.ending.is_none() && self.failure.is_none() && !tasks.is_empty(),
            untouched: matches!(self.failure, Some(Failure::Node(_))) && tasks.is_empty(),
            had_notice: self.had_notice,
            usage: self.meter.total(),
            first_failure: self.first_failure,
            exec_failure: self.children.exec_failure.take(),
            image_digest: self.container.digest.take(),
            cached_images: self.container.cached_images.take(),
            ..StepEnd::default()
        };
        if let Some(failure) = self.failure.take() {
            failure.record_in(&mut end);
        }
        end
    }
}

fn cancellation(plan: &Plan, cause: EndCause) -> String {
    let step = plan.start.step;
    let what = if step.step == StepId::Batch { format!("JOB {}", step.job.job) } else { format!("STEP {step}") };
    let why = match cause {
        EndCause::Finished | EndCause::Cancelled => "",
        EndCause::TimeLimit => " DUE TO TIME LIMIT",
        EndCause::Preempted => " DUE TO PREEMPTION",
        EndCause::Requeued => " DUE TO JOB REQUEUE",
        EndCause::NodeFailure => " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
        EndCause::TaskFailure => " DUE TO TASK FAILURE",
        EndCause::Hang => " DUE TO HANG TIMEOUT",
    };
    let time = jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S");
    format!("*** {what} ON {} CANCELLED AT {time}{why} ***", plan.settings.node)
}
