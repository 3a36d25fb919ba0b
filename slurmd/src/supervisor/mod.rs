//! The process that owns one step on one node.
//!
//! It has one thread, and never opens a path that the user chose: children that have become the user do that. [`life`]
//! tells its life in order, [`stages`] how tasks are started, and [`events`] what it serves wherever it waits.

mod children;
mod clients;
mod daemon_link;
mod environment;
mod events;
mod files;
mod fork;
mod grace;
mod lease_timer;
mod life;
mod mpi_link;
mod program;
mod scripts;
mod signals;
mod stages;
mod step;
mod streams;
mod usage;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use nix::sys::prctl;
use nix::sys::signal::SigSet;
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::unistd;

use self::step::Step;
use crate::journal::Journal;

/// Supervises one step, and gives an exit status. Standard input is the socket on which daemons connect, and standard
/// output the step's journal.
pub fn supervise() -> u8 {
    if getsockopt(&io::stdin(), sockopt::SockType) != Ok(SockType::SeqPacket) {
        fork::complain("only slurmd starts this program");
        return 1;
    }
    // The daemon reports a supervisor that has gone without recording an end.
    if run().is_ok() { 0 } else { 1 }
}

fn run() -> io::Result<()> {
    // With every signal blocked none needs ignoring, and tasks must not inherit that.
    SigSet::all().thread_block()?;
    (1..=libc::SIGRTMAX()).for_each(restore_default_action);
    unistd::setsid()?;
    prctl::set_name(c"slurmstepd")?;
    fork::close_all_but(&[]);

    let listener = io::stdin().as_fd().try_clone_to_owned()?;
    let mut journal = Journal::from(io::stdout().as_fd().try_clone_to_owned()?);
    // A task keeps each of these that it is given nothing else for.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    (0..3).try_for_each(|number| fork::redirect(number, &null))?;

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
