//! Opening the database, and the steps from each format to the next.

use std::fs::{DirBuilder, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, Transaction};

use super::StoreError;
use crate::history;

/// Entry N turns format N into format N + 1.
const MIGRATIONS: &[fn(&Transaction) -> rusqlite::Result<()>] = &[create];

fn create(transaction: &Transaction) -> rusqlite::Result<()> {
    transaction.execute_batch(
        "CREATE TABLE cluster (epoch INTEGER NOT NULL, next_job_id INTEGER NOT NULL, secret BLOB NOT NULL);
         CREATE TABLE live_jobs (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
         CREATE TABLE placements (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
         CREATE TABLE payloads (job INTEGER PRIMARY KEY, script INTEGER NOT NULL, environment INTEGER NOT NULL,
                                record BLOB NOT NULL);
         CREATE TABLE blobs (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, uses INTEGER NOT NULL,
                             bytes BLOB NOT NULL);
         CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (kind, key))
             WITHOUT ROWID;",
    )?;
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.to_string().into()))?;
    transaction.execute("INSERT INTO cluster VALUES (0, 0, ?)", [&secret[..]]).map(drop)
}

/// `unix-excl` keeps WAL's index in this process's memory, which is safe on NFS, and holds the file's lock for good.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags_and_vfs(path, flags, "unix-excl")
}

pub(super) fn open(path: &Path) -> Result<Connection, StoreError> {
    create_private(path)?;
    let mut connection = connect(path)?;
    // A controller that was just killed may hold the lock for a moment longer.
    connection.busy_timeout(std::time::Duration::from_secs(2))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.set_prepared_statement_cache_capacity(48);
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len() as u32;
    if found > known {
        return Err(StoreError::TooNew { path: path.into(), found, known });
    }
    let in_use = path.with_extension("in-use");
    if found == 0 && in_use.exists() {
        let cause = format!("it is empty, though {} says that it has held a cluster's state", in_use.display());
        return Err(StoreError::Damaged { path: path.parent().unwrap_or(path).into(), cause });
    }
    if (1..known).contains(&found) {
        let backup = path.with_extension(format!("format-{found}.db"));
        create_private(&backup)?;
        connection.backup(rusqlite::MAIN_DB, &backup, None)?;
    }
    let transaction = connection.transaction()?;
    for migration in MIGRATIONS.iter().skip(found as usize) {
        migration(&transaction)?;
    }
    history::migrate(&transaction)?;
    transaction.pragma_update(None, "user_version", known)?;
    // Nodes refuse an epoch below one that they have seen. By the clock it rises even if the state was reset or restored.
    transaction.execute("UPDATE cluster SET epoch = max(epoch + 1, unixepoch() * 1000)", [])?;
    transaction.commit()?;
    create_private(&in_use)?;
    Ok(connection)
}

/// The state holds users' environments. SQLite gives its side files the mode of the main one.
fn create_private(path: &Path) -> Result<(), StoreError> {
    let folder = path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o755).create(folder));
    match folder.and_then(|()| OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(StoreError::File { path: path.into(), cause }),
        _ => Ok(()),
    }
}
