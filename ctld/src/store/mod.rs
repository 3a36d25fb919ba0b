//! The controller's durable state: one SQLite database, written only by [`Store::commit`]. Where trestle.toml names
//! PostgreSQL, that is the authority and the SQLite database is a cache of it.

mod archive;
mod carry;
mod checksum;
mod folder;
mod gaps;
mod inspect;
mod live_jobs;
mod lock;
mod payload;
mod postgres;
mod reader;
mod receipt;
mod record;
mod salvage;
mod saved;
mod schema;
mod staged;
mod tables;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Restored, Unknown, move_to_postgres, restore};
pub use checksum::{seal, unseal};
use folder::Folder;
pub use inspect::inspect;
pub use payload::payload_of;
pub(crate) use postgres::{Attempt, Candidate, Tenure};
use proto::{Batch, JobId};
pub use reader::Reader;
pub(crate) use receipt::Receipt;
use rusqlite::Connection;
pub use staged::Source;
use tables::{Head, Writes};
use trestle_core::{Change, Owed, Saved};

/// The state's file in StateSaveLocation.
pub(crate) const DATABASE: &str = "trestle.db";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use the state in {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the state in {0} is locked: another slurmctld is using it")]
    Locked(PathBuf),
    #[error(
        "the state in {path} is damaged ({cause}); put a backup in place with `trestle restore --replace FILE`, or keep \
         what is sound with `trestle restore --replace --salvage {path}`, or move the trestle.* files away to start empty"
    )]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{log} is missing, and the last controller did not stop in order, so its latest commits are lost; put the file \
         back, or a backup with `trestle restore --replace FILE`. If sqlite3 has merged the file since, or to go on \
         without it, run `truncate -s 0 {mark}`"
    )]
    LostLog { log: PathBuf, mark: PathBuf },
    #[error(
        "{log} is damaged: the state lacks {loss}. Put a sound copy of the file back or, to go on without what is lost, \
         run `truncate -s 0 {mark}`; the jobs that wait are then held, since they may have run"
    )]
    LostCommits { log: PathBuf, loss: String, mark: PathBuf },
    #[error("{path} is not a whole state ({cause}); nothing was changed")]
    BadBackup { path: PathBuf, cause: String },
    #[error("{0} holds a state already; with --replace it is set aside")]
    Occupied(String),
    #[error("the state in {path} has format {found}, and this build reads formats up to {known}; run a newer Trestle")]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error("the state database failed: {}", cause_of(.0))]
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
    /// First, since the lock must outlive it.
    connection: Connection,
    path: PathBuf,
    reader: Reader,
    authority: Authority,
}

/// What says that this controller may write, and that a commit is made.
enum Authority {
    Folder(Folder),
    Postgres(postgres::Mirror),
}

impl Store {
    /// Takes the state's lock, brings its format up to date, and begins a new epoch.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(DATABASE);
        let (folder, connection) = Folder::open(&path).map_err(|error| explain(&path, error))?;
        let reader = Reader::new(path.clone(), Some(Arc::clone(&folder.lock)));
        Ok(Self { connection, path, reader, authority: Authority::Folder(folder) })
    }

    /// Nothing damaged is given.
    pub fn load(&self) -> Result<Saved, StoreError> {
        let (reader, path) = (&self.reader, &self.path);
        let loaded = std::thread::scope(|scope| {
            let check = scope.spawn(|| reader.read(|connection| Ok(inspect::check_queue(connection, path)))?);
            let saved = saved::load(&self.connection);
            // The check names the damage better than a failure to decode does.
            check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(saved?)
        });
        loaded.map_err(|error| explain(path, error))
    }

    /// What earlier controllers have left undone.
    pub(crate) fn owed(&self) -> Result<Vec<Owed>, StoreError> {
        saved::owed(&self.connection).map_err(|error| explain(&self.path, error.into()))
    }

    /// Returns once the changes are on disk. After an error none of them is, unless it is [`StoreError::Deposed`].
    pub fn commit(&mut self, changes: &[Change]) -> Result<(), StoreError> {
        // Even with nothing to write, since the caller goes on to release effects.
        self.check_authority()?;
        if changes.is_empty() {
            return Ok(());
        }
        match &mut self.authority {
            Authority::Postgres(mirror) => {
                let transaction = self.connection.transaction()?;
                apply(&transaction, changes)?;
                mirror.commit(transaction)
            }
            Authority::Folder(folder) => {
                let outcome = commit_alone(&self.connection, changes);
                // The lock may have been lost meanwhile, and its next holder may not have this commit.
                folder.lock.check()?;
                folder.receipt.write(&outcome?);
                Ok(())
            }
        }
    }

    /// [`StoreError::Deposed`] unless the state is still this controller's.
    pub(crate) fn check_authority(&self) -> Result<(), StoreError> {
        match &self.authority {
            Authority::Folder(folder) => folder.lock.check(),
            Authority::Postgres(mirror) => mirror.check_lease(),
        }
    }

    /// The lease, where the state is in PostgreSQL.
    pub(crate) fn tenure(&self) -> Option<Arc<Tenure>> {
        match &self.authority {
            Authority::Folder(_) => None,
            Authority::Postgres(mirror) => Some(mirror.tenure()),
        }
    }

    /// Where the state is in a folder. It should be synced now and then, beside the commits.
    pub(crate) fn receipt(&self) -> Option<Arc<Receipt>> {
        match &self.authority {
            Authority::Folder(folder) => Some(Arc::clone(&folder.receipt)),
            Authority::Postgres(_) => None,
        }
    }

    /// [`StoreError::Damaged`] if it is not what was submitted.
    pub fn payload(&self, job: JobId) -> Result<Option<Batch>, StoreError> {
        payload::read(&self.connection, job).map_err(|error| match error {
            rusqlite::Error::SqliteFailure(..) => error.into(),
            error => StoreError::Damaged { path: self.path.clone(), cause: cause_of(&error) },
        })
    }

    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Authority::Folder(folder) = &self.authority
            && let Err(error) = folder.close(&self.connection)
        {
            tracing::debug!("the latest commits stay in the log: {error}");
        }
    }
}

fn apply(connection: &Connection, changes: &[Change]) -> rusqlite::Result<Head> {
    let mut writes = Writes::begin(connection)?;
    for change in changes {
        write::apply(&mut writes, change)?;
    }
    writes.finish()
}

fn commit_alone(connection: &Connection, changes: &[Change]) -> rusqlite::Result<Head> {
    // A `Transaction` would have these words parsed anew each time.
    let say = |word| connection.prepare_cached(word)?.execute([]).map(drop);
    let outcome = say("BEGIN").and_then(|()| apply(connection, changes)).and_then(|head| say("COMMIT").map(|()| head));
    if !connection.is_autocommit() {
        let _ = say("ROLLBACK");
    }
    outcome
}

/// Without rusqlite's words about columns, where the cause is ours.
fn cause_of(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::FromSqlConversionFailure(.., cause) => cause.to_string(),
        error => error.to_string(),
    }
}

/// Names the failures at start-up that an administrator can act on.
fn explain(path: &Path, error: StoreError) -> StoreError {
    use rusqlite::ErrorCode::{
        ConstraintViolation, DatabaseBusy, DatabaseCorrupt, DatabaseLocked, NotADatabase, Unknown,
    };
    let StoreError::Database(cause) = &error else { return error };
    match cause.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked) => StoreError::Locked(path.into()),
        // With no code a value cannot be read, and with `Unknown` a table or a column is missing.
        None | Some(DatabaseCorrupt | NotADatabase | ConstraintViolation | Unknown) => {
            StoreError::Damaged { path: path.into(), cause: cause_of(cause) }
        }
        Some(_) => error,
    }
}
