//! The steps from each format of the database to the next.

use std::path::Path;

use rusqlite::{Connection, Transaction};

use crate::database::{StoreError, payload, tables};
use crate::history;

/// Entry N turns format N into format N + 1.
const MIGRATIONS: &[fn(&Transaction) -> rusqlite::Result<()>] = &[create, add_checksums, history::add_tables];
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

/// Zero for an empty database.
pub(super) fn stored_format(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The same, if this build knows it.
pub(super) fn format(connection: &Connection, path: &Path) -> Result<u32, StoreError> {
    let found = stored_format(connection)?;
    if found > FORMAT { Err(StoreError::TooNew { path: path.into(), found, known: FORMAT }) } else { Ok(found) }
}

pub(super) fn migrate(transaction: &Transaction, found: u32, wanted: u32) -> rusqlite::Result<()> {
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
