//! The supervisor's children: tasks, helpers and orphans.
//!
//! The supervisor is a subreaper, so all that a task starts stays among its descendants, with or without cgroups.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use proto::{Bytes, Exit, stream};
use serde::{Deserialize, Serialize};

use super::fork;
use crate::confine;
use crate::packet::{self, Packet};
use crate::plan::Failure;
use crate::processes::{Process, Table};
use crate::user::User;

pub struct Task {
    pub rank: u32,
    pub pid: u32,
    program: Bytes,
    /// Set once its own process has been collected.
    status: Option<ExitStatus>,
    /// Set once it counts as ended, which may be later: see `Grace` in [`super::signals`].
    pub exit: Option<Exit>,
}

impl Task {
    pub fn is_alive(&self) -> bool {
        self.status.is_none()
    }
}

/// A child that works for the supervisor as the user. The step's signals pass it by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    /// Empties, labels or adds a notice to an output file.
    Writer,
    Epilog,
    Mpi,
    /// Asks a service's replica whether it is ready.
    Prober,
    /// Carries a connection of `trestle forward`.
    Tunnel,
    /// Builds the container, and holds its namespaces.
    Container,
    /// Waits for a connection to the step's X display, and carries it.
    Display,
}

/// A child that has been collected.
pub enum Collected {
    Task { rank: u32, status: ExitStatus },
    Orphan,
    Helper,
}

/// How a task ends that has not become a program.
pub struct Returned {
    pub status: u8,
    /// Why it could not. Its standard error has been told, and the other tasks go on.
    pub exec_failure: Option<String>,
}

/// What a child tells the supervisor as it exits.
#[derive(Serialize, Deserialize)]
enum Report {
    Failure(Failure),
    ExecFailure(String),
}

pub struct Children {
    /// By local id.
    pub tasks: Vec<Task>,
    helpers: BTreeMap<u32, Helper>,
    pub is_empty: bool,
    /// Of the first task that had one.
    pub exec_failure: Option<String>,
    exits: SignalFd,
    /// A child that fails before it has a standard error sends the cause from the one to the other.
    failure_sender: OwnedFd,
    failure_receiver: OwnedFd,
}

impl Children {
    pub fn new() -> io::Result<Self> {
        prctl::set_child_subreaper(true)?;
        let exits = SignalFd::with_flags(&SigSet::from(Signal::SIGCHLD), SfdFlags::all())?;
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let (failure_sender, failure_receiver) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, flags)?;
        Ok(Self {
            tasks: Vec::new(),
            helpers: BTreeMap::new(),
            is_empty: true,
            exec_failure: None,
            exits,
            failure_sender,
            failure_receiver,
        })
    }

    /// A child whose work may give a [`Failure`] must leave this open.
    pub fn failure_socket(&self) -> RawFd {
        self.failure_sender.as_raw_fd()
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        while let Ok(Packet::Message(report, _)) = packet::receive(&self.failure_receiver) {
            match report {
                Report::Failure(failure) => return Some(failure),
                Report::ExecFailure(cause) => _ = self.exec_failure.get_or_insert(cause),
            }
        }
        None
    }

    /// `work` is given the socket for reports.
    fn fork(&mut self, work: impl FnOnce(&OwnedFd) -> Result<u8, Failure>) -> io::Result<u32> {
        let pid = fork::fork(|| {
            work(&self.failure_sender).unwrap_or_else(|failure| {
                let _ = packet::send(&self.failure_sender, &Report::Failure(failure), &[]);
                1
            })
        })?;
        self.is_empty = false;
        Ok(pid)
    }

    /// Gives the task's pid.
    pub fn start_task(
        &mut self,
        rank: u32,
        program: Bytes,
        run: impl FnOnce() -> Result<Returned, Failure>,
    ) -> io::Result<u32> {
        let pid = self.fork(|reports| {
            let Returned { status, exec_failure } = run()?;
            if let Some(cause) = exec_failure {
                let _ = packet::send(reports, &Report::ExecFailure(cause), &[]);
            }
            Ok(status)
        })?;
        self.tasks.push(Task { rank, pid, program, status: None, exit: None });
        Ok(pid)
    }

    pub fn start_helper(&mut self, kind: Helper, work: impl FnOnce() -> Result<u8, Failure>) -> io::Result<()> {
        let pid = self.fork(|_| work())?;
        self.helpers.insert(pid, kind);
        Ok(())
    }

    /// Runs `work` outside the step's cgroup, in a child that has become the user and has only the `kept` descriptors.
    pub fn start_helper_as(
        &mut self,
        user: &User,
        kind: Helper,
        kept: &[RawFd],
        work: impl FnOnce() -> Result<u8, Failure>,
    ) -> io::Result<()> {
        self.start_helper(kind, || {
            fork::close_all_but(kept);
            confine::reset_process();
            if user.assume().is_ok() { work() } else { Ok(1) }
        })
    }

    pub fn has_helper(&self, kind: Helper) -> bool {
        self.helpers.values().any(|&helper| helper == kind)
    }

    pub fn count_helpers(&self, kind: Helper) -> usize {
        self.helpers.values().filter(|&&helper| helper == kind).count()
    }

    /// From here on they count as orphans, and are killed with those.
    pub fn forget_helpers(&mut self) {
        self.helpers.clear();
    }

    pub fn describe_tasks(&self) -> Vec<stream::Task> {
        let describe = |task: &Task| stream::Task { rank: task.rank, pid: task.pid, program: task.program.clone() };
        self.tasks.iter().map(describe).collect()
    }

    pub fn has_failed_task(&self) -> bool {
        self.tasks.iter().any(|task| task.status.is_some_and(|status| !status.success()))
    }

    pub fn all_tasks_ended(&self) -> bool {
        self.tasks.iter().all(|task| task.exit.is_some())
    }

    /// The local id of a task whose own process has exited, and which does not count as ended yet.
    pub fn exited_task(&self) -> Option<(usize, ExitStatus)> {
        let mut open = self.tasks.iter().enumerate().filter(|(_, task)| task.exit.is_none());
        open.find_map(|(local_id, task)| Some((local_id, task.status?)))
    }

    /// Tasks and orphans.
    pub fn roots<'a>(&self, table: &'a Table) -> Vec<&'a Process> {
        table.children(std::process::id()).filter(|child| !self.helpers.contains_key(&child.pid)).collect()
    }

    /// The children that the supervisor did not start. One that has died counts, since it may have left others.
    pub fn orphans<'a>(&self, table: &'a Table) -> Vec<&'a Process> {
        let mut roots = self.roots(table);
        roots.retain(|root| !self.tasks.iter().any(|task| task.pid == root.pid && task.is_alive()));
        roots
    }

    /// The step's living processes, less the helpers and their children.
    pub fn processes(&self) -> BTreeSet<u32> {
        let table = Table::read();
        let all = table.families(self.roots(&table));
        all.into_iter().filter(|process| !process.dead).map(|process| process.pid).collect()
    }

    /// The tasks' own processes. Orphans stand in for a task that waits for them.
    pub fn task_processes(&self) -> BTreeSet<u32> {
        let mut pids: BTreeSet<u32> = self.tasks.iter().filter(|task| task.is_alive()).map(|task| task.pid).collect();
        if self.exited_task().is_some() {
            pids.extend(self.orphans(&Table::read()).iter().map(|orphan| orphan.pid));
        }
        pids
    }

    /// Takes the next child that has exited, with what it has used.
    pub fn collect(&mut self) -> Option<(Collected, libc::rusage)> {
        while let Ok(Some(_)) = self.exits.read_signal() {}
        let mut status = 0;
        // SAFETY: rusage holds only numbers, and both pointers are to live values. nix has no wait4.
        let (pid, used) = unsafe {
            let mut used = std::mem::zeroed();
            (libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut used), used)
        };
        if pid <= 0 {
            self.is_empty = pid < 0;
            return None;
        }
        let pid = pid.unsigned_abs();
        let status = ExitStatus::from_raw(status);
        let child = if self.helpers.remove(&pid).is_some() {
            Collected::Helper
        } else if let Some(task) = self.tasks.iter_mut().find(|task| task.pid == pid && task.is_alive()) {
            task.status = Some(status);
            Collected::Task { rank: task.rank, status }
        } else {
            Collected::Orphan
        };
        Some((child, used))
    }
}

/// Readable when there is a child to collect.
impl AsFd for Children {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.exits.as_fd()
    }
}
