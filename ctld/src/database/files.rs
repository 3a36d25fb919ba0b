//! The database's files in StateSaveLocation.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::error::StoreError;

/// The state's file in StateSaveLocation.
pub const DATABASE: &str = "trestle.db";

/// `unix-excl` keeps WAL's index in this process's memory, which is safe on NFS, and holds the file's lock for good.
pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags_and_vfs(path, flags, "unix-excl")
}

/// Closing this connection writes nothing, since the state may be damaged or have become another's.
pub fn connect_without_checkpoint(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// Says that the cluster has had a state, so that losing the state is not taken for a first start. The file is empty unless
/// a controller has the state open, or died with it open.
pub fn in_use_mark(database: &Path) -> PathBuf {
    database.with_extension("in-use")
}

pub fn mark_in_use(database: &Path) -> Result<(), StoreError> {
    create_private(&in_use_mark(database))
}

/// Where a state is copied to before it is migrated.
pub fn kept_as_format(database: &Path, format: u32) -> PathBuf {
    database.with_extension(format!("format-{format}.db"))
}

pub fn sync_folder_of(path: &Path) -> std::io::Result<()> {
    File::open(path.with_file_name("."))?.sync_all()
}

pub fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// For a copy. If the file stays, the next use of its name fails and says why.
pub fn remove(database: &Path) {
    let _ = std::fs::remove_file(log_of(database));
    let _ = std::fs::remove_file(database);
}

/// The state holds users' environments. SQLite gives its side files the mode of the main one.
pub fn create_private(path: &Path) -> Result<(), StoreError> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o755).create(folder).map_err(StoreError::file(path))?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(StoreError::File { path: path.into(), cause }),
        _ => Ok(()),
    }
}
