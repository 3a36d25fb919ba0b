//! Why the state cannot be opened, read or written.

use std::path::{Path, PathBuf};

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
    pub(crate) fn file(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}

/// Without rusqlite's words about columns, where the cause is ours.
pub fn cause_of(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::FromSqlConversionFailure(.., cause) => cause.to_string(),
        error => error.to_string(),
    }
}

/// Names the failures at start-up that an administrator can act on.
pub fn explain(path: &Path, error: StoreError) -> StoreError {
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
