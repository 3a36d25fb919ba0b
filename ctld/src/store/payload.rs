//! Scripts and environments. Each is stored once, however many jobs have it.

use proto::{Batch, Bytes, JobId, Limit};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use super::record::{decode, encode};

/// What a batch job's node needs, ready to be stored.
#[derive(Debug)]
pub struct Payload {
    script: Blob,
    environment: Blob,
    rest: PayloadRecord,
}

#[derive(Debug)]
struct Blob {
    hash: [u8; 32],
    bytes: Vec<u8>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct PayloadRecord {
    arguments: Vec<ByteBuf>,
    login_environment: bool,
    umask: u32,
    limits: Vec<(String, u64)>,
    append: Option<bool>,
    sample_seconds: Option<u32>,
}

impl Blob {
    fn new(bytes: Vec<u8>) -> Self {
        Self { hash: Sha256::digest(&bytes).into(), bytes }
    }

    fn add_use(&self, connection: &Connection) -> rusqlite::Result<i64> {
        // RETURNING would build a table for its one row, which costs more than a second statement.
        let mut find = connection.prepare_cached("SELECT id FROM blobs WHERE hash = ?")?;
        if let Some(id) = find.query_row([&self.hash[..]], |row| row.get(0)).optional()? {
            connection.prepare_cached("UPDATE blobs SET uses = uses + 1 WHERE id = ?")?.execute([id])?;
            return Ok(id);
        }
        let mut insert = connection.prepare_cached("INSERT INTO blobs (hash, uses, bytes) VALUES (?, 1, ?)")?;
        insert.insert(params![&self.hash[..], self.bytes])
    }
}

impl Payload {
    pub fn new(batch: Batch) -> Self {
        let entries: Vec<&[u8]> = batch.environment.iter().map(|entry| &entry[..]).collect();
        Self {
            // A variable cannot hold a NUL.
            environment: Blob::new(entries.join(&0)),
            script: Blob::new(batch.script.0),
            rest: PayloadRecord {
                arguments: batch.arguments.into_iter().map(|argument| ByteBuf::from(argument.0)).collect(),
                login_environment: batch.login_environment,
                umask: batch.umask,
                limits: batch.limits.into_iter().map(|limit| (limit.name, limit.soft)).collect(),
                append: batch.append,
                sample_seconds: batch.sample_seconds,
            },
        }
    }

    pub(super) fn put(&self, connection: &Connection, job: JobId) -> rusqlite::Result<()> {
        let row =
            params![job, self.script.add_use(connection)?, self.environment.add_use(connection)?, encode(&self.rest)?];
        connection.prepare_cached("INSERT OR REPLACE INTO payloads VALUES (?, ?, ?, ?)")?.execute(row).map(drop)
    }
}

pub(super) fn remove(connection: &Connection, job: JobId) -> rusqlite::Result<()> {
    let mut delete = connection.prepare_cached("DELETE FROM payloads WHERE job = ? RETURNING script, environment")?;
    let blobs: Option<[i64; 2]> = delete.query_row([job], |row| Ok([row.get(0)?, row.get(1)?])).optional()?;
    for blob in blobs.into_iter().flatten() {
        connection.prepare_cached("UPDATE blobs SET uses = uses - 1 WHERE id = ?")?.execute([blob])?;
        connection.prepare_cached("DELETE FROM blobs WHERE id = ? AND uses = 0")?.execute([blob])?;
    }
    Ok(())
}

/// The payload that was submitted under this id, while any of its jobs is in the queue.
pub fn payload_of(connection: &Connection, job: JobId) -> rusqlite::Result<Option<Batch>> {
    let mut select = connection.prepare_cached(
        "SELECT s.bytes, e.bytes, p.record FROM payloads p
         JOIN blobs s ON s.id = p.script JOIN blobs e ON e.id = p.environment WHERE p.job = ?",
    )?;
    let batch = select.query_row([job], |row| {
        let rest: PayloadRecord = decode(row, 2)?;
        let environment = row.get_ref(1)?.as_blob()?.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
        Ok(Batch {
            script: Bytes(row.get(0)?),
            arguments: rest.arguments.into_iter().map(|argument| argument.into_vec().into()).collect(),
            environment: environment.map(Bytes::from).collect(),
            login_environment: rest.login_environment,
            umask: rest.umask,
            limits: rest.limits.into_iter().map(|(name, soft)| Limit { name, soft }).collect(),
            append: rest.append,
            sample_seconds: rest.sample_seconds,
        })
    });
    batch.optional()
}
