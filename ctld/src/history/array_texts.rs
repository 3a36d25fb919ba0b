//! An array's long command line and dependency, kept once and not in the record of each task.
//!
//! In their place a record has a NUL, which no command line holds, and the text's digest in hexadecimal.

use proto::JobId;
use proto::accounting::JobRecord;
use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction};

use crate::database::encoding::{LONG_TEXT_BYTES, digest, seal, unseal};

const MARK: &str = "\0";

/// A step of the migrations. The user is part of the key because an id comes round again.
pub fn add_table(transaction: &Transaction) -> Result<()> {
    transaction.execute_batch(
        "CREATE TABLE history_array_texts (
             family INTEGER NOT NULL, uid INTEGER NOT NULL, name TEXT NOT NULL, record BLOB NOT NULL,
             PRIMARY KEY (family, uid, name));",
    )
}

/// For a record that is about to be written.
pub(super) fn set_aside(connection: &Connection, job: &mut JobRecord) -> Result<()> {
    let Some(array) = job.array_id else { return Ok(()) };
    let uid = job.uid;
    let keep = |text: &[u8]| -> Result<String> {
        let name = format!("{:016x}", digest(text));
        let sql = "SELECT 1 FROM history_array_texts WHERE family = ? AND uid = ? AND name = ?";
        if !connection.prepare_cached(sql)?.exists((array, uid, &name))? {
            let mut insert = connection.prepare_cached("INSERT INTO history_array_texts VALUES (?, ?, ?, ?)")?;
            insert.execute((array, uid, &name, seal(text)))?;
        }
        Ok(format!("{MARK}{name}"))
    };
    if job.submit_line.len() > LONG_TEXT_BYTES {
        job.submit_line = keep(&job.submit_line)?.into_bytes().into();
    }
    if let Some(text) = dependency(job).filter(|text| text.len() > LONG_TEXT_BYTES) {
        *text = keep(text.as_bytes())?;
    }
    Ok(())
}

/// For a record that has been read. A text that was lost in a restore is empty.
pub(super) fn put_back(connection: &Connection, mut job: JobRecord) -> Result<JobRecord> {
    let Some(array) = job.array_id else { return Ok(job) };
    let uid = job.uid;
    let read = |name: &[u8]| -> Result<Vec<u8>> {
        let sql = "SELECT record FROM history_array_texts WHERE family = ? AND uid = ? AND name = ?";
        let key = (array, uid, String::from_utf8_lossy(name));
        let text = |row: &Row| Ok(unseal(row.get_ref(0)?.as_blob()?)?.to_vec());
        Ok(connection.prepare_cached(sql)?.query_row(key, text).optional()?.unwrap_or_default())
    };
    if let Some(name) = job.submit_line.strip_prefix(MARK.as_bytes()) {
        job.submit_line = read(name)?.into();
    }
    if let Some(text) = dependency(&mut job)
        && let Some(name) = text.strip_prefix(MARK)
    {
        *text = String::from_utf8_lossy(&read(name.as_bytes())?).into_owned();
    }
    Ok(job)
}

fn dependency(job: &mut JobRecord) -> Option<&mut String> {
    job.rest_of_request.as_mut()?.options.dependency.as_mut()
}

/// For when the last record of an array has been purged.
pub(super) fn remove(connection: &Connection, family: JobId) -> Result<()> {
    connection.prepare_cached("DELETE FROM history_array_texts WHERE family = ?")?.execute([family]).map(drop)
}
