//! The controller's durable state: one SQLite database, written only by [`Store::commit`]. Where trestle.toml names
//! PostgreSQL, that is the authority and the SQLite database is a cache of it.

mod archive;
mod live_jobs;
mod payload;
mod postgres;
mod reader;
mod record;
mod saved;
mod schema;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use conf::Config;
use proto::{Batch, JobId, StepKey};
use rusqlite::Connection;

pub use archive::{Restored, Source, move_to_postgres, restore};
pub use payload::{Payload, payload_of};
pub(crate) use postgres::{Attempt, Candidate, Tenure};
pub use reader::Reader;
pub use saved::{PartitionEdits, Saved, SavedJob, SavedNode};

use crate::history;
use crate::model::{Array, Job, Node, NodeName, Placement, Reservation, Step};

/// The state's file in StateSaveLocation.
pub(crate) const DATABASE: &str = "trestle.db";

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
    History(history::Entry),
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use the state in {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the state in {0} is locked: another slurmctld is using it")]
    Locked(PathBuf),
    #[error(
        "the state in {path} is damaged ({cause}); put a backup in place with `trestle restore --replace FILE`, or move \
         the trestle.* files away to start empty"
    )]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{log} is missing, and the last controller did not stop in order, so its latest commits are lost; put the file \
         back, or a backup with `trestle restore --replace FILE`. If sqlite3 has merged the file since, or to go on \
         without it, run `truncate -s 0 {mark}`"
    )]
    LostLog { log: PathBuf, mark: PathBuf },
    #[error("{path} is not a whole state ({cause}); nothing was changed")]
    BadBackup { path: PathBuf, cause: String },
    #[error("{0} holds a state already; with --replace it is set aside")]
    Occupied(String),
    #[error("the state in {path} has format {found}, and this build reads formats up to {known}; run a newer Trestle")]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error("the state database failed: {0}")]
    Database(#[from] rusqlite::Error),
    /// Trying again may help.
    #[error("cannot use PostgreSQL: {0}")]
    Postgres(String),
    /// Only an administrator can help.
    #[error("{0}")]
    Unusable(String),
    /// The last commit may or may not have been made, and this store makes no more.
    #[error("this controller may no longer write: {0}")]
    Deposed(String),
}

impl StoreError {
    fn file(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}

pub struct Store {
    _open: Option<schema::Open>,
    connection: Connection,
    path: PathBuf,
    reader: Reader,
    mirror: Option<postgres::Mirror>,
}

impl Store {
    /// Takes the state's lock, brings its format up to date, and begins a new epoch.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(DATABASE);
        let (open, connection) = schema::open(&path).map_err(|error| explain(&path, error))?;
        Ok(Self { _open: Some(open), connection, reader: Reader::new(path.clone()), path, mirror: None })
    }

    pub fn load(&self) -> Result<Saved, StoreError> {
        saved::load(&self.connection).map_err(|error| explain(&self.path, error.into()))
    }

    /// Returns once the changes are on disk. After an error none of them is, unless it is [`StoreError::Deposed`].
    pub fn commit(&mut self, changes: &[Change]) -> Result<(), StoreError> {
        // Even with nothing to write, since the caller goes on to release effects.
        self.mirror.as_ref().map_or(Ok(()), postgres::Mirror::check_lease)?;
        if changes.is_empty() {
            return Ok(());
        }
        let apply = |connection: &Connection| changes.iter().try_for_each(|change| write::apply(connection, change));
        if let Some(mirror) = &mut self.mirror {
            let transaction = self.connection.transaction()?;
            apply(&transaction)?;
            return mirror.commit(transaction);
        }
        // A `Transaction` would have these words parsed anew each time.
        let say = |word| self.connection.prepare_cached(word)?.execute([]).map(drop);
        let outcome = say("BEGIN").and_then(|()| apply(&self.connection)).and_then(|()| say("COMMIT"));
        if !self.connection.is_autocommit() {
            let _ = say("ROLLBACK");
        }
        Ok(outcome?)
    }

    /// Makes the first few hundred commits as quick as later ones. They work without it.
    pub(crate) fn warm_up(&mut self) {
        if self.mirror.is_none() {
            let _ = schema::lengthen_log(&self.path);
        }
    }

    /// The lease, where the state is in PostgreSQL.
    pub(crate) fn tenure(&self) -> Option<Arc<Tenure>> {
        self.mirror.as_ref().map(postgres::Mirror::tenure)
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
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, QueryReturnedNoRows};
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DatabaseLocked, NotADatabase};
    let StoreError::Database(cause) = &error else { return error };
    let unreadable = matches!(cause, FromSqlConversionFailure(..) | InvalidColumnType(..) | QueryReturnedNoRows);
    match cause.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked) => StoreError::Locked(path.into()),
        code if unreadable || matches!(code, Some(DatabaseCorrupt | NotADatabase)) => {
            StoreError::Damaged { path: path.into(), cause: cause.to_string() }
        }
        _ => error,
    }
}
