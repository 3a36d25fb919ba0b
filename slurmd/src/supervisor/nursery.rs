//! The process that forks supervisors.
//!
//! The daemon starts it once. It is small and has one thread, so a fork is cheap and safe, and it always has one child
//! waiting, so that no step waits for a fork or an exec. It ends when the daemon does.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::SigSet;
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::unistd;

use super::child::{close_all_but, fork};
use super::{Sockets, Supervisor};
use crate::packet::{self, Packet};
use crate::plan::{Order, Report};

/// Serves the daemon at the other end of standard input, and gives an exit status.
pub fn supervise() -> u8 {
    if getsockopt(&io::stdin(), sockopt::SockType) != Ok(SockType::SeqPacket) {
        eprintln!("slurmstepd: error: only slurmd starts this program");
        return 1;
    }
    let _ = prctl::set_name(c"slurmstepd");
    close_all_but(&[]);
    crate::confine::prepare_resets();
    // With every signal blocked none needs ignoring, and tasks must not inherit that.
    let _ = SigSet::all().thread_block();
    (1..=libc::SIGRTMAX()).for_each(restore_default);
    set_action(libc::SIGCHLD, libc::SIG_IGN);
    loop {
        match keep_one_waiting() {
            Ok(()) => {}
            Err(_) if daemon_has_gone() => return 0,
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// Returns when the child has taken a step.
fn keep_one_waiting() -> io::Result<()> {
    let (mut taken, take) = io::pipe()?;
    fork(|| {
        set_action(libc::SIGCHLD, libc::SIG_DFL);
        let _ = unistd::setsid();
        let Ok(Packet::Message(Order::Take, descriptors)) = packet::receive(io::stdin()) else { return 0 };
        // Standard output is /dev/null.
        let _ = unistd::dup2_stdin(io::stdout());
        let _ = (&take).write_all(&[0]);
        let Ok([listener, journal]) = <[OwnedFd; 2]>::try_from(descriptors) else { return 0 };
        let mut next = Sockets::new(listener).ok().zip(Some(journal));
        while let Some((sockets, journal)) = next {
            next = Supervisor::new(sockets, journal.into()).ok().and_then(Supervisor::run).and_then(await_another);
        }
        0
    })?;
    drop(take);
    taken.read_exact(&mut [0])
}

/// In a burst of short steps, a supervisor that goes on to the next saves a fork, an exit and two sockets. Gives the
/// next step's journal.
fn await_another(sockets: Sockets) -> Option<(Sockets, OwnedFd)> {
    let daemon = sockets.daemon.as_ref()?;
    packet::send(daemon, &Report::Idle, &[]).ok()?;
    loop {
        let _ = poll(&mut [PollFd::new(daemon.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
        match packet::receive(daemon) {
            Ok(Packet::Message(Order::Take, mut descriptors)) => return Some((sockets, descriptors.pop()?)),
            // It was meant for the step that has ended.
            Ok(Packet::Message(..) | Packet::Unknown) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(Packet::Closed) | Err(_) => return None,
        }
    }
}

fn daemon_has_gone() -> bool {
    let socket = io::stdin();
    let mut watched = [PollFd::new(socket.as_fd(), PollFlags::empty())];
    poll(&mut watched, PollTimeout::ZERO) == Ok(1)
}

/// The system call itself, because the C library keeps two signals from its callers and leaves them ignored in a child.
fn restore_default(signal: i32) {
    let action = [0_usize; 8];
    let mask_bytes = (libc::SIGRTMAX() as usize).div_ceil(8);
    // SAFETY: the array is larger than the kernel's sigaction, in which zeros mean the default.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, action.as_ptr(), 0_usize, mask_bytes) };
}

fn set_action(signal: i32, action: libc::sighandler_t) {
    // SAFETY: the action is SIG_DFL or SIG_IGN, so no handler is installed.
    unsafe { libc::signal(signal, action) };
}
