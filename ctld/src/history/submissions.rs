//! The scripts and environments of batch jobs that have ended, kept for `trestle rerun` for `rerun_days`.
//!
//! They may hold secrets, so sacct never shows them, and they go long before their jobs' records do.

use std::sync::Arc;

use conf::Config;
use proto::container::Container;
use proto::{Batch, Bytes, JobId, Limit, Time};
use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};
use trestle_core::{Change, HistoryEntry, Job};

use super::stored::Sealed;
use super::tables::{drop_text, keep_text};
use crate::database::encoding::unreadable;
use crate::database::payload::payload_of;
use crate::database::{Reader, Stores};

/// The most that one commit deletes, so that it stays short.
const PURGE_BATCH: usize = 500;
const CHECK_SECONDS: Time = 60;

#[derive(Default)]
pub struct Kept {
    pub batch: Batch,
    /// The job's record lacks it, unless AccountingStoreFlags says otherwise.
    pub comment: Option<String>,
}

mirror!(StoredKept of Kept {
    "a" batch: StoredBatch,
    "b" comment: Option<String>,
});

mirror!(StoredLimit of Limit {
    "a" name: String,
    "b" soft: u64,
});

mirror!(StoredBatch of Batch {
    "a" arguments: Vec<ByteBuf>,
    "b" login_environment: bool,
    "c" umask: u32,
    "d" limits: Vec<StoredLimit>,
    "e" append: Option<bool>,
    "f" sample_seconds: Option<u32>,
    "g" container: Option<Container>,
} without script, environment);

/// A step of the migrations. `script` and `environment` are hashes in `history_texts`.
pub fn add_table(transaction: &Transaction) -> Result<()> {
    transaction.execute_batch(
        "CREATE TABLE history_submissions (
             family INTEGER PRIMARY KEY, uid INTEGER NOT NULL, request INTEGER NOT NULL, ended INTEGER NOT NULL,
             script BLOB NOT NULL, environment BLOB NOT NULL, record BLOB NOT NULL);
         CREATE INDEX history_submissions_by_end ON history_submissions (ended);",
    )
}

/// Submissions whose last job ended by this time have expired.
fn cutoff(config: &Config, now: Time) -> Time {
    match config.extras.history.rerun_days {
        0 => Time::MAX,
        days => now - Time::from(days) * 86_400,
    }
}

/// For an attempt that is over. An array's time counts from the end of its last task.
pub fn keep(connection: &Connection, job: &Job, config: &Config) -> Result<()> {
    if !job.is_batch() || config.extras.history.rerun_days == 0 || config.accounting.enforce.no_jobs {
        return Ok(());
    }
    let family = job.submitted_id();
    let request = job.spec.request_id.cast_signed();
    let ended = job.ended().unwrap_or(job.submitted);
    let sql = "UPDATE history_submissions SET ended = max(ended, ?) WHERE family = ? AND uid = ? AND request = ?";
    if connection.prepare_cached(sql)?.execute((ended, family, job.uid(), request))? > 0 {
        return Ok(());
    }
    remove(connection, family)?;
    let Some(batch) = payload_of(connection, family)? else { return Ok(()) };
    let entries: Vec<&[u8]> = batch.environment.iter().map(|entry| &entry[..]).collect();
    let script = keep_text(connection, &batch.script)?;
    let environment = keep_text(connection, &entries.join(&0))?;
    let record = StoredKept::encode(&Kept { batch, comment: job.details().comment.clone() })?;
    let row = (family, job.uid(), request, ended, script, environment, record);
    connection.prepare_cached("INSERT INTO history_submissions VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(row).map(drop)
}

fn remove(connection: &Connection, family: JobId) -> Result<()> {
    let mut select =
        connection.prepare_cached("SELECT script, environment FROM history_submissions WHERE family = ?")?;
    let found: Option<[Vec<u8>; 2]> = select.query_row([family], |row| Ok([row.get(0)?, row.get(1)?])).optional()?;
    let Some(hashes) = found else { return Ok(()) };
    for hash in hashes {
        drop_text(connection, &hash)?;
    }
    connection.prepare_cached("DELETE FROM history_submissions WHERE family = ?")?.execute([family]).map(drop)
}

/// What this user submitted under this id, unless it has expired.
pub(super) fn read(
    connection: &Connection,
    family: JobId,
    uid: u32,
    config: &Config,
    now: Time,
) -> Result<Option<Kept>> {
    let mut select = connection.prepare_cached(
        "SELECT record, s.hash, s.bytes, e.hash, e.bytes FROM history_submissions
         JOIN history_texts s ON s.hash = script JOIN history_texts e ON e.hash = environment
         WHERE family = ? AND uid = ? AND ended > ?",
    )?;
    let text = |row: &Row, column: usize| {
        let bytes: Vec<u8> = row.get(column + 1)?;
        if row.get_ref(column)?.as_blob()? != &Sha256::digest(&bytes)[..] {
            return Err(unreadable(
                column,
                format!("the kept script or environment of job {family} fails its checksum"),
            ));
        }
        Ok(bytes)
    };
    let kept = |row: &Row| {
        let environment = text(row, 3)?;
        let entries = environment.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
        let mut kept: Kept = StoredKept::decode(row)?;
        kept.batch.script = text(row, 1)?.into();
        kept.batch.environment = entries.map(Bytes::from).collect();
        Ok(kept)
    };
    select.query_row((family, uid, cutoff(config, now)), kept).optional()
}

fn expired(connection: &Connection, config: &Config, now: Time) -> Result<Vec<JobId>> {
    let mut select = connection.prepare_cached("SELECT family FROM history_submissions WHERE ended <= ? LIMIT ?")?;
    select.query_map((cutoff(config, now), PURGE_BATCH), |row| row.get(0))?.collect()
}

/// Deletes some of those that have expired.
pub(super) fn purge(connection: &Connection, config: &Config, now: Time) -> Result<()> {
    expired(connection, config, now)?.into_iter().try_for_each(|family| remove(connection, family))
}

/// Asks for a purge when there is something to purge, so that an idle controller writes nothing otherwise.
pub struct Expiry {
    checked: Time,
}

impl Expiry {
    pub fn new(now: Time) -> Self {
        Self { checked: now }
    }

    pub fn due(&mut self, reader: &Reader, config: Arc<Config>, now: Time) -> Option<Change> {
        if (self.checked..self.checked + CHECK_SECONDS).contains(&now) {
            return None;
        }
        let count = reader.read(|connection| expired(connection, &config, now)).map_or(0, |families| families.len());
        // A backlog is worked off without a pause.
        if count < PURGE_BATCH {
            self.checked = now;
        }
        if count > 0 { Some(Change::History(HistoryEntry::Purge(config, now))) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Time = 86_400;

    #[test]
    fn an_expired_submission_is_not_given_out_and_goes_with_the_texts_that_only_it_has() {
        let mut connection = Connection::open_in_memory().unwrap();
        let connection = connection.transaction().unwrap();
        crate::history::migrate(&connection).and_then(|()| add_table(&connection)).unwrap();
        for (family, script) in [(1, "one"), (2, "two")] {
            let [script, environment] = [script, "A=1"].map(|text| keep_text(&connection, text.as_bytes()).unwrap());
            let row = (family, family * DAY, script, environment, StoredKept::encode(&Kept::default()).unwrap());
            connection.execute("INSERT INTO history_submissions VALUES (?, 5, 0, ?, ?, ?, ?)", row).unwrap();
        }
        let config = Config::from_text("NodeName=n1").unwrap();
        let script =
            |family, uid, now| read(&connection, family, uid, &config, now).unwrap().map(|kept| kept.batch.script);
        assert_eq!([script(1, 5, 8 * DAY - 1), script(1, 5, 8 * DAY)], [Some("one".into()), None]);
        assert_eq!(script(1, 6, 0), None);

        purge(&connection, &config, 8 * DAY).unwrap();
        assert_eq!([script(1, 5, 0), script(2, 5, 0)], [None, Some("two".into())]);
        assert_eq!(connection.query_row("SELECT count(*) FROM history_texts", [], |row| row.get(0)), Ok(2));
    }
}
