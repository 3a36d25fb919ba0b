//! Where supervisors come from: those that are idle, and the process that forks new ones.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};

use crate::packet;
use crate::plan::Order;

/// How long a supervisor is kept after its step.
pub const IDLE_FOR: Duration = Duration::from_secs(1);
const MOST_IDLE: usize = 64;

#[derive(Default)]
pub struct Nursery {
    process: Option<(Child, OwnedFd)>,
    /// With the user that each has served, and since when it is idle. One never serves two users.
    idle: Vec<(u32, Instant, OwnedFd)>,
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

    /// Asks for a supervisor, with its listening socket and its journal.
    pub fn order(&mut self, uid: u32, descriptors: &[BorrowedFd]) -> io::Result<()> {
        while let Some(at) = self.idle.iter().rposition(|(served, ..)| *served == uid) {
            if packet::send(self.idle.remove(at).2, &Order::Take, descriptors).is_ok() {
                return Ok(());
            }
        }
        packet::send(self.socket()?, &Order::Take, descriptors)
    }

    pub fn keep(&mut self, uid: u32, supervisor: OwnedFd) {
        if self.idle.len() < MOST_IDLE {
            self.idle.push((uid, Instant::now(), supervisor));
        }
    }

    pub fn dismiss_stale(&mut self) {
        self.idle.retain(|(_, since, _)| since.elapsed() < IDLE_FOR);
    }
}

/// Supervisors make it their standard input too, and tasks inherit it as any of their streams.
fn null() -> io::Result<std::fs::File> {
    std::fs::File::options().read(true).write(true).open("/dev/null")
}
