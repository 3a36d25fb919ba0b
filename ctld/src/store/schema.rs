//! Opening the database, and the steps from each format to the next.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction};

use super::StoreError;
use crate::history;

/// Entry N turns format N into format N + 1.
const MIGRATIONS: &[fn(&Transaction) -> rusqlite::Result<()>] = &[create];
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

/// `unix-excl` keeps WAL's index in this process's memory, which is safe on NFS, and holds the file's lock for good.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags_and_vfs(path, flags, "unix-excl")
}

/// Closing it leaves the log, whose absence would otherwise be taken for its loss.
pub(super) fn connect_sparing_log(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// While it lives, the latest commits may be in the log alone. It must be dropped before the connection.
pub(super) struct Open(PathBuf);

impl Drop for Open {
    fn drop(&mut self) {
        // At worst the next start asks for the mark to be emptied.
        let _ = note_whether_open(&self.0, false);
    }
}

pub(super) fn note_whether_open(database: &Path, is_open: bool) -> std::io::Result<()> {
    let mark = OpenOptions::new().write(true).open(in_use_mark(database))?;
    // A length needs no room on the disk.
    mark.set_len(is_open.into())?;
    mark.sync_all()
}

fn has_lost_log(database: &Path) -> bool {
    let has_content = |path: PathBuf| std::fs::metadata(path).is_ok_and(|file| file.len() > 0);
    // The log is looked for twice, because other controllers may be stopping and starting meanwhile.
    !has_content(log_of(database)) && has_content(in_use_mark(database)) && !has_content(log_of(database))
}

pub(super) fn open(path: &Path) -> Result<(Open, Connection), StoreError> {
    let in_use = in_use_mark(path);
    let lost = |how: &str| {
        let cause = format!("it is {how}, though {} says that this cluster has had one", in_use.display());
        Err(StoreError::Damaged { path: path.into(), cause })
    };
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && in_use.exists() => return lost("missing"),
        // SQLite would delete the log of an empty file.
        Ok(file) if file.len() == 0 && in_use.exists() => return lost("empty"),
        _ => create_private(path)?,
    }
    if has_lost_log(path) {
        return Err(StoreError::LostLog { log: log_of(path), mark: in_use });
    }
    let mut connection = connect_sparing_log(path)?;
    // A controller that was just killed may hold the lock for a moment longer.
    connection.busy_timeout(std::time::Duration::from_secs(2))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.set_prepared_statement_cache_capacity(48);
    let found = format(&connection, path)?;
    if found == 0 && in_use.exists() {
        return lost("empty");
    }
    if (1..FORMAT).contains(&found) {
        let backup = path.with_extension(format!("format-{found}.db"));
        create_private(&backup)?;
        connection.backup(rusqlite::MAIN_DB, &backup, None)?;
    }
    let transaction = connection.transaction()?;
    migrate(&transaction, found)?;
    // Loading reads the rest of the queue's pages. The history's are too many to read at each start.
    check(&transaction, path, "quick_check(payloads)")?;
    check(&transaction, path, "quick_check(blobs)")?;
    // Nodes refuse an epoch below one that they have seen. By the clock it rises even if the state was reset or restored.
    transaction
        .execute("UPDATE cluster SET epoch = max(epoch + 1, CAST(unixepoch('subsec') * 1000 AS INTEGER))", [])?;
    transaction.commit()?;
    mark_in_use(path)?;
    note_whether_open(path, true).map_err(StoreError::file(&in_use))?;
    let open = Open(path.into());
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok((open, connection))
}

/// Gives the log the length that it would grow to, because a sync that must also record a new length takes twice as long.
/// SQLite ignores what follows its last frame. No transaction may be under way.
pub(super) fn lengthen_log(database: &Path) -> std::io::Result<()> {
    // SQLite starts the log again after a thousand pages.
    const LENGTH: u64 = 1024 * 4096;
    let mut log = OpenOptions::new().append(true).open(log_of(database))?;
    let disk = nix::sys::statvfs::fstatvfs(&log)?;
    if u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()) < u128::from(16 * LENGTH) {
        return Ok(());
    }
    // In small pieces, since the kernel caches a large write as one, and each later sync would pay for all of it.
    let piece = [0; 8192];
    (log.metadata()?.len()..LENGTH).step_by(piece.len()).try_for_each(|_| log.write_all(&piece))?;
    log.sync_data()
}

/// Zero for an empty database.
pub(super) fn format(connection: &Connection, path: &Path) -> Result<u32, StoreError> {
    let found = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > FORMAT { Err(StoreError::TooNew { path: path.into(), found, known: FORMAT }) } else { Ok(found) }
}

pub(super) fn migrate(transaction: &Transaction, found: u32) -> rusqlite::Result<()> {
    for migration in MIGRATIONS.iter().skip(found as usize) {
        migration(transaction)?;
    }
    history::migrate(transaction)?;
    transaction.pragma_update(None, "user_version", FORMAT)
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
