//! Reading a job's logs from its node, with a ticket from the controller.
//!
//! The reader dials slurmd, and writes the preface of [`LOG_READER`] and its ticket's digest in the clear. From the
//! digest and the secret that all nodes share, slurmd derives the secret that the controller gave out with the ticket.
//! So a connection that opens proves the ticket, which is its first frame. Each [`LogRead`] then gets a [`LogPiece`].

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use sha2::{Digest as _, Sha256};

use super::channel::Channel;
use super::error::Result;
use super::handshake::Key;
use super::tunnel::connect_to_node;
use crate::access::{LOG_READER, LogFiles, LogPiece, LogRead};
use crate::stream::preface;

/// The most that one request reads.
pub const LONGEST_PIECE: u32 = 256 << 10;

pub type Digest = [u8; 32];

pub fn digest(ticket: &[u8]) -> Digest {
    Sha256::digest(ticket).into()
}

/// The secret of the ticket that has this digest.
pub fn secret(nodes_secret: &[u8], digest: &Digest) -> [u8; 32] {
    Sha256::new().chain_update(nodes_secret).chain_update("logs").chain_update(digest).finalize().into()
}

/// A connection to the node that has some logs. It blocks.
pub struct Connection {
    channel: Channel,
    timeout: Duration,
}

impl Connection {
    pub fn open(files: &LogFiles, timeout: Duration) -> Result<Self> {
        let socket = connect_to_node(&files.node, timeout)?;
        let opening = [&preface(LOG_READER)[..], &digest(&files.ticket)].concat();
        let mut channel = Channel::dial(socket, &Key::from_secret(&files.secret), &opening)?;
        channel.open(Some(Instant::now() + timeout))?;
        channel.queue_frame(&files.ticket)?;
        Ok(Self { channel, timeout })
    }

    pub fn read(&mut self, request: &LogRead) -> Result<LogPiece> {
        self.channel.queue(request)?;
        self.channel.receive(Some(Instant::now() + self.timeout))
    }
}

/// Reads with the rights of this process. The file is opened each time, which is when NFS shows others' writes.
pub fn read_here(request: &LogRead) -> LogPiece {
    open(request.path.as_path()).and_then(|file| read_open(&file, request)).unwrap_or_else(unreadable)
}

pub fn unreadable(error: io::Error) -> LogPiece {
    let cause = error.raw_os_error().map_or_else(|| error.to_string(), |code| Errno::from_raw(code).desc().into());
    LogPiece { failure: Some(cause), is_missing: error.kind() == io::ErrorKind::NotFound, ..LogPiece::default() }
}

pub fn open(path: &Path) -> io::Result<File> {
    // Even opening a pipe or a device can disturb whoever uses it.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

pub fn read_open(mut file: &File, request: &LogRead) -> io::Result<LogPiece> {
    let mut data = Vec::new();
    file.seek(SeekFrom::Start(request.offset))?;
    file.take(request.length.min(LONGEST_PIECE).into()).read_to_end(&mut data)?;
    let found = file.metadata()?;
    Ok(LogPiece { data: data.into(), size: found.size(), modified: found.mtime(), ..LogPiece::default() })
}
