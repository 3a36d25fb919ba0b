//! The daemon's end of the process that forks supervisors.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};

use crate::packet;

#[derive(Default)]
pub struct Nursery(Option<(Child, OwnedFd)>);

impl Nursery {
    /// Starts the process if it is not running. It is this very program, even if the file has been replaced since.
    pub fn socket(&mut self) -> io::Result<&OwnedFd> {
        let alive = self
            .0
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
        Ok(&self.0.insert(running).1)
    }

    /// Asks for a supervisor, with its listening socket and its journal.
    pub fn order(&mut self, descriptors: &[BorrowedFd]) -> io::Result<()> {
        packet::send(self.socket()?, &(), descriptors)
    }
}

/// Supervisors make it their standard input too, and tasks inherit it as any of their streams.
fn null() -> io::Result<std::fs::File> {
    std::fs::File::options().read(true).write(true).open("/dev/null")
}
