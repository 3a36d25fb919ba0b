//! The process that owns one step on one node.
//!
//! It has one thread, and never opens a path that the user chose: children that have become the user do that. Its life
//! is told in order in [`Supervisor::run`]; wherever it waits, it goes on serving the daemon, commands and tasks.

mod child;
mod clients;
mod environment;
mod events;
mod files;
mod grace;
mod launch;
mod lease_timer;
mod nursery;
mod program;
mod scripts;
mod step;
mod streams;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use proto::Exit;
use proto::node::{EndCause, StepEnd};
use proto::stream::{FromStep, Launch, ToStep};
use proto::transport::Channel;

pub use nursery::supervise;

use crate::journal::{Entry, Journal};
use crate::packet;
use crate::plan::{self, Failure, Plan, Report};
use clients::Clients;

/// How long srun may take to send the command.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(60);
/// How long epilogs and the last output may take, at least, in a step that is being ended.
const LAST_WORDS: Duration = Duration::from_secs(5);
/// How long a command that has been dismissed may take to read the rest.
const LINGER: Duration = Duration::from_secs(600);

struct Supervisor {
    plan: Rc<Plan>,
    journal: Journal,
    listener: Option<OwnedFd>,
    daemon: Option<OwnedFd>,
    child_signals: SignalFd,
    /// On which children report a failure: the supervisor's end, then theirs.
    failures: (OwnedFd, OwnedFd),
    clients: Clients,

    launch: Option<Rc<Launch>>,
    /// Every task has been forked.
    started: bool,
    tasks: Vec<Task>,
    helpers: BTreeMap<u32, Helper>,
    has_children: bool,
    outputs: Vec<streams::Output>,
    input: streams::Input,
    terminal: Option<OwnedFd>,
    mpi: Option<Mpi>,
    /// What other nodes have sent to an MPI server that is not up yet.
    early_peers: Vec<ToStep>,
    /// Where notices go, if not to the commands.
    notice_file: Option<PathBuf>,

    meter: usage::Meter,
    next_sample: Option<Instant>,
    suspended: bool,
    fence: lease_timer::Fence,
    began: Instant,
    ending: Option<EndCause>,
    kill: Option<step::Kill>,
    grace: Option<grace::Grace>,
    had_notice: bool,
    /// From when on unfinished lines are passed on as they are.
    last_lines: Option<Instant>,
    stuck: Option<Vec<u32>>,
    failure: Option<Failure>,
    out_of_memory: bool,
}

/// What a supervisor keeps from one step to the next.
struct Sockets {
    listener: OwnedFd,
    daemon: Option<OwnedFd>,
    child_signals: SignalFd,
    failures: (OwnedFd, OwnedFd),
}

impl Sockets {
    fn new(listener: OwnedFd) -> io::Result<Self> {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        Ok(Self {
            listener,
            daemon: None,
            child_signals: SignalFd::with_flags(&SigSet::from(Signal::SIGCHLD), SfdFlags::all())?,
            failures: socketpair(AddressFamily::Unix, SockType::SeqPacket, None, flags)?,
        })
    }
}

struct Task {
    rank: u32,
    pid: u32,
    recipe: program::Recipe,
    /// Set once its own process has been collected.
    status: Option<ExitStatus>,
    /// Set once it counts as ended, which may be later: see [`grace`].
    exit: Option<Exit>,
}

impl Task {
    fn is_alive(&self) -> bool {
        self.status.is_none()
    }

    fn awaits_orphans(&self) -> bool {
        self.status.is_some() && self.exit.is_none()
    }
}

/// A child that works for the supervisor as the user. The step's signals pass it by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Helper {
    /// Empties, labels or adds a notice to an output file.
    Writer,
    Epilog,
    Mpi,
}

struct Mpi {
    channel: Channel,
    /// The variables of each task, once the server is up.
    environments: Option<Vec<Vec<proto::Bytes>>>,
    /// The ranks that others may be waiting for.
    active: BTreeSet<u32>,
}

impl Supervisor {
    fn new(sockets: Sockets, mut journal: Journal) -> io::Result<Self> {
        let Sockets { listener, daemon, child_signals, failures } = sockets;
        let plan = journal.read()?.plan.ok_or(io::ErrorKind::InvalidData)?;
        prctl::set_child_subreaper(true)?;
        Ok(Self {
            failure: plan.failure.clone().or_else(|| plan.cage.shelter().err().map(Failure::Node)),
            fence: lease_timer::Fence::new(&plan),
            began: Instant::now(),
            plan: plan.into(),
            journal,
            listener: Some(listener),
            daemon,
            child_signals,
            failures,
            clients: Clients::default(),
            launch: None,
            started: false,
            tasks: Vec::new(),
            helpers: BTreeMap::new(),
            has_children: false,
            outputs: Vec::new(),
            input: streams::Input::default(),
            terminal: None,
            mpi: None,
            early_peers: Vec::new(),
            notice_file: None,
            meter: usage::Meter::new(),
            next_sample: None,
            suspended: false,
            ending: None,
            kill: None,
            grace: None,
            had_notice: false,
            last_lines: None,
            stuck: None,
            out_of_memory: false,
        })
    }

    /// Gives its sockets back, if this process is fit for another step.
    fn run(mut self) -> Option<Sockets> {
        if let Err(error) = self.journal.add(&Entry::Session(std::process::id())) {
            self.failure =
                Some(Failure::Node(format!("cannot write to the spool folder: {}", child::describe(&error))));
        }
        self.await_launch();
        self.until(None, |step| !step.fence.is_frozen || step.ending.is_some());
        if let Some(launch) = self.launch.clone() {
            self.start(&launch);
        }
        self.until(None, |step| step.tasks.iter().all(|task| task.exit.is_some()));
        self.kill = None;
        self.until_ended_long_ago(|step| !step.has_helper(Helper::Epilog));
        self.clear_out();
        self.until_ended_long_ago(|step| step.clients.backlog() == 0);
        self.conclude();
        let sockets = self.listener.take().zip(self.daemon.take()).filter(|_| !self.has_children);
        // Closing a socket with unread input in it would throw away the output that is still on its way.
        self.until(Some(Instant::now() + LINGER), |step| step.clients.is_empty());
        let (Self { child_signals, failures, .. }, (listener, daemon)) = (self, sockets?);
        Some(Sockets { listener, daemon: Some(daemon), child_signals, failures })
    }

    fn await_launch(&mut self) {
        if self.plan.start.batch.is_some() {
            self.launch = launch::of_batch(&self.plan).map(Rc::new);
        } else if !self
            .until(Some(Instant::now() + LAUNCH_PATIENCE), |step| step.launch.is_some() || step.ending.is_some())
        {
            let cause = format!("srun did not reach {} within a minute", self.plan.settings.node);
            self.failure.get_or_insert(Failure::Launch(cause));
        }
    }

    /// Kills what the tasks have left behind, and passes on the last of the output.
    fn clear_out(&mut self) {
        self.mpi = None;
        if self.has_children || self.plan.cage.pids().is_some_and(|pids| !pids.is_empty()) {
            self.kill_now();
            // Writers end by themselves once the last process that could feed them is gone.
            self.until_ended_long_ago(|step| !step.has_helper(Helper::Writer));
            self.helpers.clear();
            self.kill_now();
            self.until(None, |step| !step.has_children && step.plan.cage.pids().is_none_or(|pids| pids.is_empty()));
            self.kill = None;
        }
        for output in &mut self.outputs {
            output.drain(&mut |message| self.clients.broadcast(message));
        }
        self.outputs.clear();
        if self.plan.cage.out_of_memory() {
            self.out_of_memory = true;
            let step = self.plan.start.step;
            self.notice(&format!(
                "Detected an oom_kill event in StepId={step}. Some of the step tasks have been OOM Killed."
            ));
        }
    }

    fn conclude(&mut self) {
        let never_ran = Exit { code: 0, signal: if self.failure.is_some() { 0 } else { libc::SIGTERM as u8 } };
        let mut end = StepEnd {
            step: self.plan.start.step,
            time: plan::now(),
            exit: self.tasks.iter().filter_map(|task| task.exit).reduce(Exit::worst).unwrap_or(never_ran),
            out_of_memory: self.out_of_memory,
            seconds: self.began.elapsed().as_secs().try_into().unwrap_or(u32::MAX),
            by_itself: self.ending.is_none() && self.failure.is_none() && !self.tasks.is_empty(),
            had_notice: self.had_notice,
            usage: self.meter.total(),
            ..StepEnd::default()
        };
        if let Some(failure) = self.failure.take() {
            end.untouched = matches!(failure, Failure::Node(_)) && self.tasks.is_empty();
            failure.enter_in(&mut end);
        }
        self.plan.cage.measure(&mut end.usage);
        self.plan.cage.remove();
        (self.stuck, self.next_sample) = (None, None);

        let recorded = self.journal.add(&Entry::Ended(Box::new(end.clone()))).is_ok();
        let report = Report::Ended(Box::new(end));
        // The daemon hears first, so that the step's resources are free by the time that srun has returned.
        let mut told = self.report(&report);
        self.clients.dismiss_all();
        self.clients.flush();
        self.clients.gather_writes(false);
        if recorded && !told {
            let _ = self.journal.sync();
        }
        // With a full disk, only this process knows how the step ended.
        while !recorded && !told {
            self.until(None, |step| step.daemon.is_some());
            told = self.report(&report);
        }
    }

    /// False if no daemon is there to take it.
    fn report(&mut self, report: &Report) -> bool {
        let sent = self.daemon.as_ref().is_some_and(|daemon| packet::send(daemon, report, &[]).is_ok());
        if !sent {
            self.daemon = None;
        }
        sent
    }

    /// Serves until `done` holds; false if the deadline came first.
    fn until(&mut self, deadline: Option<Instant>, done: impl Fn(&Self) -> bool) -> bool {
        loop {
            self.flush();
            if done(self) {
                return true;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
            self.turn(deadline);
        }
    }

    /// Waits for something that the user controls, and so not for long once the step is being ended.
    fn until_ended_long_ago(&mut self, done: impl Fn(&Self) -> bool) {
        self.until(None, |step| done(step) || step.ending.is_some());
        self.until(Some(Instant::now() + self.kill_wait().max(LAST_WORDS)), done);
    }

    fn kill_wait(&self) -> Duration {
        Duration::from_secs(self.plan.settings.kill_wait_secs.into())
    }

    fn has_helper(&self, kind: Helper) -> bool {
        self.helpers.values().any(|&helper| helper == kind)
    }

    fn started_message(&self) -> FromStep {
        let describe = |task: &Task| proto::stream::Task {
            rank: task.rank,
            pid: task.pid,
            program: task.recipe.arguments.first().cloned().unwrap_or_default(),
        };
        FromStep::Started(self.tasks.iter().map(describe).collect())
    }
}
