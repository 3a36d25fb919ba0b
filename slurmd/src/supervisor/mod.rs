//! The process that owns one step on one node.
//!
//! It has one thread, and never opens a path that the user chose: children that have become the user do that. [`life`]
//! tells its life in order, [`stages`] how tasks are started, and [`events`] what it serves wherever it waits.

mod activity;
mod children;
mod clients;
mod daemon_link;
mod display;
mod environment;
mod events;
mod files;
mod fork;
mod job_view;
mod life;
mod probe;
mod program;
mod replica;
mod signals;
mod stages;
mod step;
mod streams;
mod tunnel;
mod usage;

use std::io;
use std::os::fd::OwnedFd;

use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::unistd;

use self::step::Step;
use crate::journal::Journal;
use crate::packet::{self, Packet};
use crate::plan::Order;

/// The fork server, which spares each step the start of a program. It forks a supervisor for each [`Order::Take`] on its
/// standard input, and gives an exit status once the daemon has closed that.
pub fn supervise() -> u8 {
    if getsockopt(&io::stdin(), sockopt::SockType) != Ok(SockType::SeqPacket) {
        fork::complain("only slurmd starts this program");
        return 1;
    }
    if fork_supervisors().is_ok() { 0 } else { 1 }
}

fn fork_supervisors() -> io::Result<()> {
    // With every signal blocked none needs ignoring, and tasks must not inherit that.
    SigSet::all().thread_block()?;
    (1..=libc::SIGRTMAX()).for_each(restore_default_action);
    // SAFETY: no handler is installed. It has the kernel collect supervisors that have exited.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigIgn) }?;
    prctl::set_name(c"slurmstepd")?;
    fork::close_all_but(&[]);
    while let Packet::Message(Order::Take, descriptors) = packet::receive(io::stdin())? {
        // The daemon reports a supervisor that never came, or has gone without recording an end.
        if let Ok([listener, journal]) = <[OwnedFd; 2]>::try_from(descriptors) {
            let _ = fork::fork(|| run(listener, Journal(journal.into())).is_err().into());
        }
    }
    Ok(())
}

fn run(listener: OwnedFd, mut journal: Journal) -> io::Result<()> {
    restore_default_action(libc::SIGCHLD);
    unistd::setsid()?;
    // Standard output and error are /dev/null. A task keeps each of the three that it is given nothing else for.
    fork::redirect(0, io::stdout())?;
    let plan = journal.read()?.plan.ok_or(io::ErrorKind::InvalidData)?;
    life::run(Step::new(*plan, listener)?, journal);
    Ok(())
}

/// The system call itself, because the C library keeps two signals from its callers and leaves them ignored in a child.
fn restore_default_action(signal: i32) {
    let action = [0_usize; 8];
    let mask_bytes = (libc::SIGRTMAX() as usize).div_ceil(8);
    // SAFETY: the array is larger than the kernel's sigaction, in which zeros mean the default.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, action.as_ptr(), 0_usize, mask_bytes) };
}
