//! The controller's durable state: one SQLite database, written only by [`Store::commit`].

mod payload;
mod reader;
mod record;
mod saved;
mod schema;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use conf::Config;
use proto::{Batch, JobId, StepKey, Time};
use rusqlite::Connection;

pub use payload::{Payload, payload_of};
pub use reader::Reader;
pub use saved::{PartitionEdits, Saved, SavedJob, SavedNode};

use crate::model::{Array, Job, Node, NodeName, Placement, Reservation, Step};

/// One thing to write. A batch of them is committed whole or not at all.
#[derive(Debug)]
pub enum Change {
    NextJobId(JobId),
    Job(Arc<Job>),
    /// Written once, at the start, because it can be large.
    Placement(JobId, Arc<Placement>),
    JobGone(JobId),
    Payload(JobId, Arc<Payload>),
    PayloadGone(JobId),
    Array(Array),
    ArrayGone(JobId),
    Step(Arc<Step>),
    StepGone(StepKey),
    Node(Arc<Node>),
    NodeGone(NodeName),
    Reservation(Arc<Reservation>),
    ReservationGone(String),
    Partitions(Vec<PartitionEdits>),
    /// A row of the accounts' ledger, or its removal.
    Ledger(String, Option<Vec<u8>>),
    /// Entries for the history.
    AttemptEnded(Arc<Job>, Arc<Config>),
    StepEnded(Arc<Job>, Arc<Step>),
    PurgeHistory(Arc<Config>, Time),
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use the state in {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the state in {0} is locked: another slurmctld is using it")]
    Locked(PathBuf),
    #[error("the state in {path} is damaged ({cause}); restore it from a backup, or move it away to start empty")]
    Damaged { path: PathBuf, cause: String },
    #[error("the state in {path} has format {found}, and this build reads formats up to {known}; run a newer Trestle")]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error("the state database failed: {0}")]
    Database(#[from] rusqlite::Error),
}

pub struct Store {
    connection: Connection,
    path: PathBuf,
    reader: Reader,
}

impl Store {
    /// Takes the state's lock, brings its format up to date, and begins a new epoch.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join("trestle.db");
        let connection = schema::open(&path).map_err(|error| explain(&path, error))?;
        Ok(Self { connection, reader: Reader::new(path.clone()), path })
    }

    pub fn load(&self) -> Result<Saved, StoreError> {
        saved::load(&self.connection).map_err(|error| explain(&self.path, error.into()))
    }

    /// Returns once the changes are on disk. After an error none of them is.
    pub fn commit(&mut self, changes: &[Change]) -> Result<(), StoreError> {
        if changes.is_empty() {
            return Ok(());
        }
        let transaction = self.connection.transaction()?;
        for change in changes {
            write::apply(&transaction, change)?;
        }
        Ok(transaction.commit()?)
    }

    pub fn payload(&self, job: JobId) -> Result<Option<Batch>, StoreError> {
        Ok(payload_of(&self.connection, job)?)
    }

    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }
}

/// Names the failures at start-up that an administrator can act on.
fn explain(path: &Path, error: StoreError) -> StoreError {
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DatabaseLocked, NotADatabase};
    let StoreError::Database(cause) = &error else { return error };
    let unreadable = matches!(cause, rusqlite::Error::FromSqlConversionFailure(..));
    match cause.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked) => StoreError::Locked(path.into()),
        code if unreadable || matches!(code, Some(DatabaseCorrupt | NotADatabase)) => {
            StoreError::Damaged { path: path.into(), cause: cause.to_string() }
        }
        _ => error,
    }
}
