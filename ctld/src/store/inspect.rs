//! Looking for damage beyond what a start reads.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, Result};
use sha2::{Digest, Sha256};

use super::schema;
use crate::database::encoding::unseal;
use crate::database::tables::{self, show};
use crate::database::{StoreError, explain, payload};

/// Checks every page and record of a backup. A file that cannot be restored is an error; lesser damage is listed.
pub fn inspect(backup: &Path) -> Result<Vec<String>, StoreError> {
    let inspect = || {
        // Nobody else has the file, which may be where locks do not work.
        let connection = Connection::open_with_flags_and_vfs(backup, OpenFlags::SQLITE_OPEN_READ_ONLY, "unix-none")?;
        schema::check(&connection, backup, "integrity_check")?;
        // The controller may be of another release than the command.
        if schema::stored_format(&connection)? != schema::FORMAT {
            return Ok(Vec::new());
        }
        tables::verify(&connection)?;
        Ok(damaged_items(&connection)?)
    };
    inspect().map_err(|error| explain(backup, error))
}

/// The pages of all that a controller starts from, and the checksums of its rows. The history's are too many.
pub(super) fn check_queue(connection: &Connection, path: &Path) -> Result<(), StoreError> {
    tables::verify(connection)?;
    for table in queue_tables() {
        schema::check(connection, path, &format!("quick_check({table})"))?;
    }
    Ok(())
}

/// Names the scripts, environments and records of the history that are damaged. Each harms only its own job.
pub(super) fn damaged_items(connection: &Connection) -> Result<Vec<String>> {
    let mut found = payload::damaged(connection)?;
    let mut texts = connection.prepare("SELECT hash, bytes FROM history_texts")?;
    let mut texts = texts.query([])?;
    while let Some(row) = texts.next()? {
        if row.get_ref(0)?.as_bytes()? != &Sha256::digest(row.get_ref(1)?.as_bytes()?)[..] {
            found.push("a script or environment in history_texts fails its checksum".into());
        }
    }
    for table in history_tables(connection)? {
        let mut select = connection.prepare(&format!("SELECT * FROM {table}"))?;
        let Ok(column) = select.column_index("record") else { continue };
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            if !is_sound(row, column) {
                found.push(format!("a record of {} in {table} fails its checksum", show(row.get_ref(0)?)));
            }
        }
    }
    Ok(found)
}

/// Whether the history's record in this column is as it was written.
pub(super) fn is_sound(row: &rusqlite::Row, column: usize) -> bool {
    matches!(row.get_ref(column), Ok(rusqlite::types::ValueRef::Blob(record)) if unseal(record).is_ok())
}

fn queue_tables() -> impl Iterator<Item = &'static str> {
    tables::ALL.into_iter().map(|table| table.name).chain(["blobs", "cluster"])
}

/// All the tables that the store does not write itself.
pub(super) fn history_tables(connection: &Connection) -> Result<Vec<String>> {
    let mut names = schema::table_names(connection)?;
    names.retain(|name| queue_tables().all(|table| table != name));
    Ok(names)
}
