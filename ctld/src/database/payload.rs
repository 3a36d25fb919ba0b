//! Scripts and environments. Each is stored once, however many jobs have it.

use proto::{Batch, Bytes, JobId, Limit};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use trestle_core::{Blob, Payload};

use super::encoding::{checksum_of, decode, encode, unreadable};
use super::tables::{PAYLOADS, Writes, number};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct PayloadRecord {
    arguments: Vec<ByteBuf>,
    login_environment: bool,
    umask: u32,
    limits: Vec<(String, u64)>,
    append: Option<bool>,
    sample_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    container: Option<Box<proto::container::Container>>,
}

fn add_use(connection: &Connection, blob: &Blob) -> rusqlite::Result<i64> {
    // RETURNING would build a table for its one row, which costs more than a second statement.
    let mut find = connection.prepare_cached("SELECT id, bytes FROM blobs WHERE hash = ?")?;
    let compare = |row: &rusqlite::Row| Ok((row.get(0)?, row.get_ref(1)? == ValueRef::Blob(&blob.bytes)));
    if let Some((id, is_sound)) = find.query_row([&blob.hash[..]], compare).optional()? {
        connection.prepare_cached("UPDATE blobs SET uses = uses + 1 WHERE id = ?")?.execute([id])?;
        if !is_sound {
            tracing::warn!("a stored script or environment was damaged, and is mended from a new submission");
            connection.execute("UPDATE blobs SET bytes = ? WHERE id = ?", params![blob.bytes, id])?;
        }
        return Ok(id);
    }
    let mut insert = connection.prepare_cached("INSERT INTO blobs (hash, uses, bytes) VALUES (?, 1, ?)")?;
    insert.insert(params![&blob.hash[..], blob.bytes])
}

pub fn put(writes: &mut Writes, job: JobId, payload: &Payload) -> rusqlite::Result<()> {
    let script = add_use(writes.connection, &payload.script)?;
    let environment = add_use(writes.connection, &payload.environment)?;
    let rest = &payload.rest;
    let record = encode(&PayloadRecord {
        arguments: rest.arguments.iter().map(|argument| ByteBuf::from(argument.0.clone())).collect(),
        login_environment: rest.login_environment,
        umask: rest.umask,
        limits: rest.limits.iter().map(|limit| (limit.name.clone(), limit.soft)).collect(),
        append: rest.append,
        sample_seconds: rest.sample_seconds,
        container: rest.container.clone(),
    })?;
    let contents = contents(&payload.script.hash, &payload.environment.hash);
    let row = [number(job), number(script), number(environment), ValueRef::Blob(&record), number(contents)];
    writes.put(&PAYLOADS, &row)
}

/// Ties a job to what it was submitted with. A blob's own hash would not show that it is another job's.
fn contents(script_hash: &[u8], environment_hash: &[u8]) -> i64 {
    checksum_of(&[ValueRef::Blob(script_hash), ValueRef::Blob(environment_hash)])
}

/// The step to format 2.
pub fn add_contents(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("ALTER TABLE payloads ADD contents INTEGER")?;
    let mut select = connection.prepare(
        "SELECT p.job, s.hash, e.hash FROM payloads p JOIN blobs s ON s.id = p.script JOIN blobs e ON e.id = p.environment",
    )?;
    let read =
        |row: &rusqlite::Row| Ok((contents(row.get_ref(1)?.as_blob()?, row.get_ref(2)?.as_blob()?), row.get(0)?));
    let updates: Vec<(i64, JobId)> = select.query_map([], read)?.collect::<Result<_, _>>()?;
    let mut update = connection.prepare("UPDATE payloads SET contents = ? WHERE job = ?")?;
    for values in updates {
        update.execute(values)?;
    }
    Ok(())
}

pub fn remove(writes: &mut Writes, job: JobId) -> rusqlite::Result<()> {
    let connection = writes.connection;
    let mut select = connection.prepare_cached("SELECT script, environment FROM payloads WHERE job = ?")?;
    let blobs: Option<[i64; 2]> = select.query_row([job], |row| Ok([row.get(0)?, row.get(1)?])).optional()?;
    for blob in blobs.into_iter().flatten() {
        connection.prepare_cached("UPDATE blobs SET uses = uses - 1 WHERE id = ?")?.execute([blob])?;
        connection.prepare_cached("DELETE FROM blobs WHERE id = ? AND uses = 0")?.execute([blob])?;
    }
    writes.remove(&PAYLOADS, &[number(job)])
}

/// The payload that was submitted under this id, while any of its jobs is in the queue. Damage is an error.
pub fn read(connection: &Connection, job: JobId) -> rusqlite::Result<Option<Batch>> {
    let mut select = connection.prepare_cached("SELECT * FROM payloads WHERE job = ?")?;
    let batch = select.query_row([job], |row| {
        PAYLOADS.verify(row)?;
        let damaged = |part: &str| unreadable(0, format!("the stored {part} of job {job} fails its checksum"));
        let script = sound_blob(connection, row.get(1)?)?.ok_or_else(|| damaged("script"))?;
        let environment = sound_blob(connection, row.get(2)?)?.ok_or_else(|| damaged("environment"))?;
        if row.get_ref(4)? != number(contents(&script.hash, &environment.hash)) {
            return Err(damaged("script or environment"));
        }
        let rest: PayloadRecord = decode(row, 3)?;
        let environment = environment.bytes.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
        Ok(Batch {
            script: Bytes(script.bytes),
            arguments: rest.arguments.into_iter().map(|argument| argument.into_vec().into()).collect(),
            environment: environment.map(Bytes::from).collect(),
            login_environment: rest.login_environment,
            umask: rest.umask,
            limits: rest.limits.into_iter().map(|(name, soft)| Limit { name, soft }).collect(),
            append: rest.append,
            sample_seconds: rest.sample_seconds,
            container: rest.container,
        })
    });
    batch.optional()
}

/// The same for the history, which goes without a damaged one: the end of its job must still be committed.
pub fn payload_of(connection: &Connection, job: JobId) -> rusqlite::Result<Option<Batch>> {
    match read(connection, job) {
        Err(rusqlite::Error::FromSqlConversionFailure(.., cause)) => {
            tracing::error!("{cause}");
            Ok(None)
        }
        read => read,
    }
}

/// Nothing if the blob is missing or damaged.
fn sound_blob(connection: &Connection, id: i64) -> rusqlite::Result<Option<Blob>> {
    let mut select = connection.prepare_cached("SELECT hash, bytes FROM blobs WHERE id = ?")?;
    let found = select.query_row([id], |row| {
        let ValueRef::Blob(bytes) = row.get_ref(1)? else { return Ok(None) };
        let blob = Blob::new(bytes.to_vec());
        let is_sound = row.get_ref(0)? == ValueRef::Blob(&blob.hash);
        Ok(is_sound.then_some(blob))
    });
    Ok(found.optional()?.flatten())
}

/// Names each script and environment that is damaged, by the first job that has it.
pub fn damaged(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut found = Vec::new();
    for part in ["script", "environment"] {
        let mut select = connection.prepare(&format!("SELECT {part}, min(job) FROM payloads GROUP BY {part}"))?;
        for row in select.query_map([], |row| Ok((row.get(0)?, row.get::<_, JobId>(1)?)))? {
            let (id, job) = row?;
            if sound_blob(connection, id)?.is_none() {
                found.push(format!("the stored {part} of job {job} fails its checksum"));
            }
        }
    }
    Ok(found)
}
