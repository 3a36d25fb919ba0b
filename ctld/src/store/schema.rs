//! The database's files, and the steps from each format to the next.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction};

use super::{StoreError, payload, tables};
use crate::history;

/// Entry N turns format N into format N + 1.
const MIGRATIONS: &[fn(&Transaction) -> rusqlite::Result<()>] = &[create, add_checksums];
/// The format that this build writes.
pub(super) const FORMAT: u32 = MIGRATIONS.len() as u32;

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

fn add_checksums(transaction: &Transaction) -> rusqlite::Result<()> {
    payload::add_contents(transaction)?;
    tables::add_checksums(transaction)
}

/// `unix-excl` keeps WAL's index in this process's memory, which is safe on NFS, and holds the file's lock for good.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags_and_vfs(path, flags, "unix-excl")
}

/// Closing it writes nothing, since the state may be damaged or have become another's.
pub(super) fn connect_sparing_log(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// Zero for an empty database.
pub(super) fn stored_format(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The same, if this build knows it.
pub(super) fn format(connection: &Connection, path: &Path) -> Result<u32, StoreError> {
    let found = stored_format(connection)?;
    if found > FORMAT { Err(StoreError::TooNew { path: path.into(), found, known: FORMAT }) } else { Ok(found) }
}

pub(super) fn migrate(transaction: &Transaction, found: u32) -> rusqlite::Result<()> {
    migrate_to(transaction, found, FORMAT)
}

pub(super) fn migrate_to(transaction: &Transaction, found: u32, wanted: u32) -> rusqlite::Result<()> {
    for migration in MIGRATIONS.iter().take(wanted as usize).skip(found as usize) {
        migration(transaction)?;
    }
    history::migrate(transaction)?;
    if found != wanted {
        transaction.pragma_update(None, "user_version", wanted)?;
    }
    Ok(())
}

/// The tables that hold the state.
pub(super) fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql =
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'cache_position'";
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

/// Runs one of SQLite's checking pragmas.
pub(super) fn check(connection: &Connection, path: &Path, pragma: &str) -> Result<(), StoreError> {
    let verdict: String = connection.query_row(&format!("PRAGMA {pragma}"), [], |row| row.get(0))?;
    match verdict.lines().find(|line| !line.starts_with("***")) {
        Some("ok") => Ok(()),
        fault => Err(StoreError::Damaged { path: path.into(), cause: fault.unwrap_or_default().into() }),
    }
}

/// Says that the cluster has had a state, so that losing the state is not taken for a first start. It is empty unless
/// a controller has the state open, or died with it open.
pub(super) fn in_use_mark(database: &Path) -> PathBuf {
    database.with_extension("in-use")
}

pub(super) fn mark_in_use(database: &Path) -> Result<(), StoreError> {
    create_private(&in_use_mark(database))
}

/// Where a state is copied to before it is migrated.
pub(super) fn kept_as_format(database: &Path, format: u32) -> PathBuf {
    database.with_extension(format!("format-{format}.db"))
}

pub(super) fn sync_folder_of(path: &Path) -> std::io::Result<()> {
    File::open(path.with_file_name("."))?.sync_all()
}

pub(super) fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// For a copy. If it stays, the next use of its name fails and says why.
pub(super) fn remove(database: &Path) {
    let _ = std::fs::remove_file(log_of(database));
    let _ = std::fs::remove_file(database);
}

/// The state holds users' environments. SQLite gives its side files the mode of the main one.
pub(super) fn create_private(path: &Path) -> Result<(), StoreError> {
    let folder = path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o755).create(folder));
    match folder.and_then(|()| OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(StoreError::File { path: path.into(), cause }),
        _ => Ok(()),
    }
}
