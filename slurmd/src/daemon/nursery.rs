//! Where supervisors come from: those that are idle, and the process that forks new ones.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};

use super::spares::{Shelf, Spare};
use crate::packet;
use crate::plan::Order;

#[derive(Default)]
pub struct Nursery {
    process: Option<(Child, OwnedFd)>,
    pub idle: Shelf<Idle>,
}

/// A supervisor that has finished a step, and keeps its connection and its listening socket for another.
pub struct Idle {
    /// It never serves two users.
    pub uid: u32,
    pub pid: u32,
    pub connection: OwnedFd,
    pub socket: Spare,
}

impl Nursery {
    /// Starts the process if it is not running. It is this very program, even if the file has been replaced since.
    pub fn socket(&mut self) -> io::Result<&OwnedFd> {
        let alive = self
            .process
            .take()
            .and_then(|(mut child, socket)| matches!(child.try_wait(), Ok(None)).then_some((child, socket)));
        let running = match alive {
            Some(running) => running,
            None => {
                let (ours, theirs) =
                    socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
                let mut command = Command::new("/proc/self/exe");
                command.arg0("trestle").arg("slurmstepd").current_dir("/").process_group(0);
                (command.stdin(theirs).stdout(null()?).stderr(Stdio::null()).spawn()?, ours)
            }
        };
        Ok(&self.process.insert(running).1)
    }

    /// Asks for a new supervisor.
    pub fn order(&mut self, listener: BorrowedFd, journal: BorrowedFd) -> io::Result<()> {
        packet::send(self.socket()?, &Order::Take, &[listener, journal])
    }
}

/// Supervisors make it their standard input too, and tasks inherit it as any of their streams.
fn null() -> io::Result<std::fs::File> {
    std::fs::File::options().read(true).write(true).open("/dev/null")
}
