//! What a container's helper processes tell the supervisor.

use std::io;
use std::os::fd::OwnedFd;

use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use proto::Bytes;
use serde::{Deserialize, Serialize};

use crate::packet::{self, Packet};

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// A line for srun's terminal.
    Progress(String),
    Digest(String),
    CachedImages(Vec<String>),
    Ready(Ready),
    Failed(String),
}

/// The user's process has chosen these paths, so only the user opens them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ready {
    /// The file that tells tasks how to enter. Without one they run on the host.
    pub record: Option<Bytes>,
    /// The container's files, if they are in a plain folder.
    pub root: Option<Bytes>,
    pub ends_with_job: bool,
    pub is_remapped: bool,
}

#[derive(Default)]
pub struct Link {
    /// Until the helper has gone, or has been told to.
    pub socket: Option<OwnedFd>,
    pub ready: Option<Ready>,
    pub failure: Option<String>,
    /// The tasks appear as root.
    pub is_remapped: bool,
    pub digest: Option<String>,
    pub cached_images: Option<Vec<String>>,
}

impl Link {
    /// Gives the end for a new helper.
    pub fn open(&mut self) -> io::Result<OwnedFd> {
        let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        self.socket = Some(ours);
        self.failure = None;
        Ok(theirs)
    }

    /// Takes one report. Gives it if it is a line of progress.
    pub fn hear(&mut self) -> Option<String> {
        match packet::receive(self.socket.as_ref()?) {
            Ok(Packet::Message(Report::Progress(line), _)) => return Some(line),
            Ok(Packet::Message(Report::Digest(digest), _)) => self.digest = Some(digest),
            Ok(Packet::Message(Report::CachedImages(names), _)) => self.cached_images = Some(names),
            Ok(Packet::Message(Report::Ready(ready), _)) => self.ready = Some(ready),
            Ok(Packet::Message(Report::Failed(cause), _)) => self.failure = Some(cause),
            Ok(Packet::Unknown) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(Packet::Closed) | Err(_) => self.socket = None,
        }
        None
    }
}

impl Report {
    pub(super) fn failed(cause: impl ToString) -> Self {
        let mut text = cause.to_string();
        while text.len() > packet::LARGEST / 2 {
            text.pop();
        }
        Self::Failed(text)
    }

    /// It fails only if the supervisor has gone, and the step with it.
    pub(super) fn send(&self, socket: &OwnedFd) {
        let _ = packet::send(socket, self, &[]);
    }
}
