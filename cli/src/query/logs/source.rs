//! Reading the files of one attempt: from its node, or else from this host if that has them too.

use std::time::{Duration, Instant};

use proto::Bytes;
use proto::access::{LogFiles, LogPiece, LogRead};
use proto::transport::{self, logs};

use crate::failure;
use crate::query::selection::own_uid;

/// Well within the life of the ticket that a connection was opened with.
const CONNECTION_LIFE: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
#[error("cannot read {} on {node}: {cause}", path.lossy())]
pub struct Unreadable {
    path: Bytes,
    node: String,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("the node is down or off")]
    NodeIsAway,
    #[error("its slurmd cannot be reached: {0}")]
    Unreached(#[from] transport::Error),
    #[error("{0}")]
    Missing(String),
    #[error("{0}")]
    Refused(String),
}

pub struct Source {
    pub files: LogFiles,
    timeout: Duration,
    connection: Option<(logs::Connection, Instant)>,
    is_local: bool,
}

impl Source {
    pub fn new(files: LogFiles, timeout: Duration) -> Self {
        Self { files, timeout, connection: None, is_local: false }
    }

    pub fn read(&mut self, path: &Bytes, offset: u64, length: u32) -> Result<LogPiece, Unreadable> {
        let request = LogRead { path: path.clone(), offset, length };
        let cause = match self.read_anywhere(&request) {
            Ok(LogPiece { failure: Some(text), is_missing: true, .. }) => Cause::Missing(text),
            Ok(LogPiece { failure: Some(text), .. }) => Cause::Refused(text),
            Ok(piece) => return Ok(piece),
            Err(cause) => cause,
        };
        Err(Unreadable { path: request.path, node: self.files.node.name.clone(), cause })
    }

    fn read_anywhere(&mut self, request: &LogRead) -> Result<LogPiece, Cause> {
        if self.is_local {
            return Ok(logs::read_here(request));
        }
        let cause = match self.read_on_node(request) {
            Ok(piece) => return Ok(piece),
            Err(cause) => cause,
        };
        // The user chose the path, so an administrator's own rights must not be used on it.
        if own_uid() != self.files.uid {
            return Err(cause);
        }
        let piece = logs::read_here(request);
        if piece.failure.is_some() {
            return Err(cause);
        }
        failure::hint(format_args!(
            "{} is read on this host, since {} is away",
            request.path.lossy(),
            self.files.node.name
        ));
        self.is_local = true;
        Ok(piece)
    }

    fn read_on_node(&mut self, request: &LogRead) -> Result<LogPiece, Cause> {
        self.connection.take_if(|(_, opened)| opened.elapsed() > CONNECTION_LIFE);
        // The node drops a connection that has been idle, so a failure of an old one means nothing yet.
        if let Some((connection, _)) = &mut self.connection
            && let Ok(piece) = connection.read(request)
        {
            return Ok(piece);
        }
        self.connection = None;
        if self.files.node.address.is_empty() {
            return Err(Cause::NodeIsAway);
        }
        let mut connection = logs::Connection::open(&self.files, self.timeout)?;
        let piece = connection.read(request)?;
        self.connection = Some((connection, Instant::now()));
        Ok(piece)
    }
}
