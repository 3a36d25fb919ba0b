//! Signals as bytes on a pipe, so that one thread can wait for them beside its sockets.
//!
//! Handlers are used rather than a signalfd because they leave no blocked signals for a child to inherit.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

static PIPE: AtomicI32 = AtomicI32::new(-1);

/// Set beside the number of a signal that the terminal sent, and so sent to the whole foreground group.
const FROM_TERMINAL: u8 = 0x80;
/// Set beside the number of a signal that the job's steps have been sent too.
const FOR_WHOLE_JOB: u8 = 0x40;

/// Those that would end the command.
const ENDING: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

/// Those that only wake it.
const WAKING: [Signal; 3] = [Signal::SIGCHLD, Signal::SIGCONT, Signal::SIGWINCH];

#[derive(Clone, Copy)]
pub(super) struct Caught {
    pub signal: Signal,
    pub from_terminal: bool,
    pub for_whole_job: bool,
}

impl Caught {
    pub fn would_end(self) -> bool {
        ENDING.contains(&self.signal)
    }
}

pub(super) struct Signals(OwnedFd);

extern "C" fn record(number: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    let errno = Errno::last_raw();
    // SAFETY: the kernel passes a valid `info` under SA_SIGINFO, and write(2) of one byte is async-signal-safe.
    unsafe {
        let origin = match (*info).si_code {
            libc::SI_KERNEL => FROM_TERMINAL,
            libc::SI_QUEUE if (*info).si_value().sival_ptr.addr() == proto::stream::WHOLE_JOB_SIGNAL => FOR_WHOLE_JOB,
            _ => 0,
        };
        let byte = number as u8 | origin;
        libc::write(PIPE.load(Ordering::Relaxed), (&raw const byte).cast(), 1);
    }
    Errno::set_raw(errno);
}

impl Signals {
    /// Catches signals for the rest of the process's life.
    pub fn catch() -> io::Result<Self> {
        let (reader, writer) = nix::unistd::pipe2(OFlag::O_CLOEXEC | OFlag::O_NONBLOCK)?;
        PIPE.store(writer.into_raw_fd(), Ordering::Relaxed);
        let action = SigAction::new(SigHandler::SigAction(record), SaFlags::empty(), SigSet::empty());
        for signal in ENDING.into_iter().chain(WAKING) {
            // SAFETY: `record` does only what a handler may.
            let before = unsafe { sigaction(signal, &action) }?;
            if signal == Signal::SIGHUP && matches!(before.handler(), SigHandler::SigIgn) {
                // SAFETY: this only puts back what nohup set.
                unsafe { sigaction(signal, &before) }?;
            }
        }
        SigSet::from_iter(ENDING.into_iter().chain(WAKING)).thread_unblock()?;
        Ok(Self(reader))
    }

    pub fn take(&self) -> Option<Caught> {
        let mut byte = [0];
        if nix::unistd::read(&self.0, &mut byte) != Ok(1) {
            return None;
        }
        let signal = Signal::try_from(i32::from(byte[0] & !(FROM_TERMINAL | FOR_WHOLE_JOB))).ok()?;
        Some(Caught {
            signal,
            from_terminal: byte[0] & FROM_TERMINAL != 0,
            for_whole_job: byte[0] & FOR_WHOLE_JOB != 0,
        })
    }

    /// A signal that should end a wait, if one has come.
    pub fn take_ending(&self) -> Option<Signal> {
        std::iter::from_fn(|| self.take()).find(|caught| caught.would_end()).map(|caught| caught.signal)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Blocks until one of `fds` is ready, a signal comes or the deadline passes.
pub(super) fn wait_for(fds: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<()> {
    let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
        let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
    });
    match poll(fds, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

pub(super) fn wait_for_input(sources: [Option<BorrowedFd<'_>>; 2], deadline: Option<Instant>) -> io::Result<()> {
    let mut fds: Vec<_> = sources.into_iter().flatten().map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    wait_for(&mut fds, deadline)
}

pub(super) fn earliest<const N: usize>(deadlines: [Option<Instant>; N]) -> Option<Instant> {
    deadlines.into_iter().flatten().min()
}

pub(super) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// The status that a shell reports for a command that `signal` ended.
pub(super) fn status_after(signal: Signal) -> u8 {
    128 + signal as u8
}
