//! The history's tables, and what writes jobs and steps to them.
//!
//! Jobs lie in the order that sacct lists them. One index serves every search by time, a user at a time, so recording
//! a job is one insert that touches two pages, and one at the end of `history_names`.

use conf::Config;
use proto::accounting::{JobRecord, LogQuery, StepRecord};
use proto::{JobId, Time};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use sha2::{Digest, Sha256};
use trestle_core::{Job, Step};

use super::array_texts;
use super::describe::{job_record, step_record};
use super::stored::{Sealed, StoredJob, StoredStep};
use crate::database::Stores;
use crate::database::encoding::unreadable;
use crate::database::payload::payload_of;

/// The `task` of a record that stands for several of an array's tasks.
pub(super) const FOLDED: u32 = u32::MAX;

/// The `ended` of something that goes on.
pub(super) const OPEN: Time = Time::MAX;

/// A page of transactions or events ends once it holds about this many bytes.
const LOG_PAGE_BYTES: usize = 1 << 20;

/// The most rows that one purge deletes from a table, so that the commit it is part of stays short.
pub(super) const PURGE_BATCH: usize = 2000;

/// Names an attempt for ever: an id comes round again after MaxJobId, but not with the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub family: JobId,
    pub task: u32,
    pub id: JobId,
    pub submitted: Time,
    pub attempt: u32,
}

pub(super) const KEY_COLUMNS: &str = "family, task, id, submitted, attempt";
const IS_KEY: &str = "family = ? AND task = ? AND id = ? AND submitted = ? AND attempt = ?";

impl Key {
    pub fn of_job(job: &Job) -> Self {
        let task = job.task_index().unwrap_or(if job.array.is_some() { FOLDED } else { 0 });
        Self { family: job.submitted_id(), task, id: job.id, submitted: job.submitted, attempt: job.attempt }
    }

    pub fn of_record(job: &JobRecord) -> Self {
        let task = job.array_task.unwrap_or(if job.array_id.is_some() { FOLDED } else { 0 });
        Self { family: job.family(), task, id: job.id, submitted: job.submit, attempt: job.attempt }
    }

    /// From a row that begins with [`KEY_COLUMNS`].
    pub fn read(row: &Row<'_>) -> Result<Self> {
        let (family, task, id, submitted, attempt) = row.try_into()?;
        Ok(Self { family, task, id, submitted, attempt })
    }

    fn params(self) -> (JobId, u32, JobId, Time, u32) {
        (self.family, self.task, self.id, self.submitted, self.attempt)
    }

    pub fn job(self, connection: &Connection) -> Result<Option<JobRecord>> {
        let mut select = connection.prepare_cached(&format!("SELECT record FROM history_jobs WHERE {IS_KEY}"))?;
        let job = select.query_row(self.params(), StoredJob::decode).optional()?;
        job.map(|job| array_texts::put_back(connection, job)).transpose()
    }

    pub fn steps(self, connection: &Connection) -> Result<Vec<StepRecord>> {
        let mut select = connection.prepare_cached(
            "SELECT record FROM history_steps WHERE job = ? AND submitted = ? AND attempt = ? ORDER BY step",
        )?;
        select.query_map((self.id, self.submitted, self.attempt), StoredStep::decode)?.collect()
    }
}

/// Creates the tables where they are missing.
pub fn migrate(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "CREATE TABLE IF NOT EXISTS history_jobs (
             family INTEGER NOT NULL, task INTEGER NOT NULL, id INTEGER NOT NULL, submitted INTEGER NOT NULL,
             attempt INTEGER NOT NULL, uid INTEGER NOT NULL, ended INTEGER NOT NULL, record BLOB NOT NULL,
             PRIMARY KEY (family, task, id, submitted, attempt)) WITHOUT ROWID;
         CREATE INDEX IF NOT EXISTS history_by_user ON history_jobs (uid, ended);
         CREATE INDEX IF NOT EXISTS history_by_id ON history_jobs (id) WHERE id != family;
         CREATE TABLE IF NOT EXISTS history_steps (
             job INTEGER NOT NULL, submitted INTEGER NOT NULL, attempt INTEGER NOT NULL, step INTEGER NOT NULL,
             ended INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (job, submitted, attempt, step)) WITHOUT ROWID;
         CREATE TABLE IF NOT EXISTS history_payloads (
             family INTEGER PRIMARY KEY, uid INTEGER NOT NULL, request INTEGER NOT NULL, script BLOB, environment BLOB);
         CREATE TABLE IF NOT EXISTS history_texts (hash BLOB PRIMARY KEY, uses INTEGER NOT NULL, bytes BLOB NOT NULL);
         CREATE TABLE IF NOT EXISTS history_outages (
             node TEXT NOT NULL, ended INTEGER NOT NULL, began INTEGER NOT NULL, planned INTEGER NOT NULL,
             tres BLOB NOT NULL, PRIMARY KEY (node, ended, began)) WITHOUT ROWID;
         CREATE TABLE IF NOT EXISTS history_events (
             id INTEGER PRIMARY KEY, node TEXT NOT NULL, ended INTEGER NOT NULL, began INTEGER NOT NULL,
             record BLOB NOT NULL);
         CREATE INDEX IF NOT EXISTS history_events_by_end ON history_events (ended, node);
         CREATE TABLE IF NOT EXISTS history_transactions (
             id INTEGER PRIMARY KEY, time INTEGER NOT NULL, record BLOB NOT NULL);
         CREATE TABLE IF NOT EXISTS history_waits (
             id INTEGER PRIMARY KEY, ended INTEGER NOT NULL, began INTEGER NOT NULL, family INTEGER,
             jobs INTEGER NOT NULL, tres BLOB NOT NULL);
         CREATE INDEX IF NOT EXISTS history_waits_by_end ON history_waits (ended);
         CREATE TABLE IF NOT EXISTS history_throttles (
             ended INTEGER NOT NULL, family INTEGER NOT NULL, began INTEGER NOT NULL, most INTEGER NOT NULL,
             PRIMARY KEY (ended, family, began)) WITHOUT ROWID;
         CREATE TABLE IF NOT EXISTS history_imports (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
         CREATE TABLE IF NOT EXISTS history_marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
         INSERT OR IGNORE INTO history_marks VALUES ('began', unixepoch());",
    )
}

pub(super) fn mark(connection: &Connection, name: &str) -> Result<i64> {
    let mut select = connection.prepare_cached("SELECT value FROM history_marks WHERE name = ?")?;
    Ok(select.query_row([name], |row| row.get(0)).optional()?.unwrap_or(0))
}

/// Records with their ids, and the id that the next page begins with.
type LogPage<T> = (Vec<(u64, T)>, Option<u64>);

/// `sql` takes the first id, the start and the end, and gives each record and its id.
pub(super) fn log_page<R: Sealed<T>, T>(connection: &Connection, sql: &str, query: LogQuery) -> Result<LogPage<T>> {
    let mut select = connection.prepare_cached(sql)?;
    let mut rows = select.query((i64::try_from(query.from).unwrap_or(i64::MAX), query.start, query.end))?;
    let mut page = Vec::new();
    let mut size = 0;
    while let Some(row) = rows.next()? {
        let id = row.get::<_, i64>(1)?.unsigned_abs();
        if size > LOG_PAGE_BYTES {
            return Ok((page, Some(id)));
        }
        size += row.get_ref(0)?.as_blob()?.len();
        page.push((id, R::decode(row)?));
    }
    Ok((page, None))
}

pub(super) fn put_job(connection: &Connection, job: &JobRecord) -> Result<()> {
    let Key { family, task, id, submitted, attempt } = Key::of_record(job);
    let row = (family, task, id, submitted, attempt, job.uid, ended(job), StoredJob::encode(job)?);
    connection.prepare_cached("INSERT OR REPLACE INTO history_jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?.execute(row)?;
    put_name(connection, job)
}

/// What the tables' column `ended` has for a job.
pub(super) fn ended(job: &JobRecord) -> Time {
    job.end.unwrap_or(job.submit)
}

/// Enters a job in the table that [`super::search`] reads.
pub(super) fn put_name(connection: &Connection, job: &JobRecord) -> Result<()> {
    let Key { family, task, id, submitted, attempt } = Key::of_record(job);
    let name = job.name.to_lowercase();
    let row = (ended(job), id, submitted, attempt, family, task, job.uid, &job.user, &job.account, name);
    let sql = "INSERT OR REPLACE INTO history_names VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

/// Deletes an attempt with all that lies beside it.
pub(super) fn delete_job(connection: &Connection, key: Key) -> Result<()> {
    let mut delete = connection.prepare_cached(&format!("DELETE FROM history_jobs WHERE {IS_KEY} RETURNING ended"))?;
    let ended: Option<Time> = delete.query_row(key.params(), |row| row.get(0)).optional()?;
    let sql = "DELETE FROM history_names WHERE ended = ? AND id = ? AND submitted = ? AND attempt = ?";
    connection.prepare_cached(sql)?.execute((ended, key.id, key.submitted, key.attempt))?;
    for table in ["history_steps", "history_amendments", "history_plots"] {
        let sql = format!("DELETE FROM {table} WHERE job = ? AND submitted = ? AND attempt = ?");
        connection.prepare_cached(&sql)?.execute((key.id, key.submitted, key.attempt))?;
    }
    Ok(())
}

pub(super) fn put_step(connection: &Connection, job: Key, step: &StepRecord) -> Result<()> {
    let ended = step.end.unwrap_or(step.start);
    let row = (job.id, job.submitted, job.attempt, i64::store(&step.id), ended, StoredStep::encode(step)?);
    connection.prepare_cached("INSERT OR REPLACE INTO history_steps VALUES (?, ?, ?, ?, ?, ?)")?.execute(row).map(drop)
}

/// Writes an attempt that is over.
pub fn record_job(connection: &Connection, job: &Job, config: &Config) -> Result<()> {
    let accounting = &config.accounting;
    if accounting.enforce.no_jobs {
        return Ok(());
    }
    if job.is_batch() && (accounting.store_job_script || accounting.store_job_env) {
        keep_payload(connection, job, config)?;
    }
    let mut record = job_record(job, config);
    array_texts::set_aside(connection, &mut record)?;
    put_job(connection, &record)
}

pub fn record_step(connection: &Connection, job: &Job, step: &Step) -> Result<()> {
    put_step(connection, Key::of_job(job), &step_record(step))
}

/// Writes a finished job with its steps, though this controller did not run it.
pub fn import(connection: &Connection, job: JobRecord) -> Result<()> {
    let key = Key::of_record(&job);
    for step in &job.steps {
        put_step(connection, key, step)?;
    }
    connection
        .prepare_cached("UPDATE history_marks SET value = ?1 WHERE name = 'began' AND value > ?1")?
        .execute([job.submit])?;
    put_job(connection, &job)
}

/// An environment as sacct prints it.
pub(super) fn environment_text(entries: &[proto::Bytes]) -> Vec<u8> {
    entries.iter().flat_map(|entry| entry.iter().chain(b"\n")).copied().collect()
}

fn keep_payload(connection: &Connection, job: &Job, config: &Config) -> Result<()> {
    let family = job.submitted_id();
    let request = job.spec.request_id as i64;
    let mut known =
        connection.prepare_cached("SELECT 1 FROM history_payloads WHERE family = ? AND uid = ? AND request = ?")?;
    if known.exists((family, job.uid(), request))? {
        return Ok(());
    }
    let Some(batch) = payload_of(connection, family)? else { return Ok(()) };
    drop_payload(connection, family)?;
    let keep = |bytes: &[u8]| keep_text(connection, bytes);
    let accounting = &config.accounting;
    let script = if accounting.store_job_script { Some(keep(&batch.script)?) } else { None };
    let environment = if accounting.store_job_env { Some(keep(&environment_text(&batch.environment))?) } else { None };
    let row = (family, job.uid(), request, script, environment);
    connection.prepare_cached("INSERT INTO history_payloads VALUES (?, ?, ?, ?, ?)")?.execute(row).map(drop)
}

fn drop_payload(connection: &Connection, family: JobId) -> Result<()> {
    let mut delete =
        connection.prepare_cached("DELETE FROM history_payloads WHERE family = ? RETURNING script, environment")?;
    let hashes: Option<[Option<Vec<u8>>; 2]> =
        delete.query_row([family], |row| Ok([row.get(0)?, row.get(1)?])).optional()?;
    for hash in hashes.into_iter().flatten().flatten() {
        drop_text(connection, &hash)?;
    }
    Ok(())
}

/// Stores a script or an environment once, however many jobs have it, and gives its hash.
pub(super) fn keep_text(connection: &Connection, bytes: &[u8]) -> Result<Vec<u8>> {
    let hash = Sha256::digest(bytes).to_vec();
    let sql = "INSERT INTO history_texts VALUES (?, 1, ?) ON CONFLICT (hash) DO UPDATE SET uses = uses + 1";
    connection.prepare_cached(sql)?.execute(params![hash, bytes]).map(|_| hash)
}

pub(super) fn drop_text(connection: &Connection, hash: &[u8]) -> Result<()> {
    connection.prepare_cached("UPDATE history_texts SET uses = uses - 1 WHERE hash = ?")?.execute([hash])?;
    connection.prepare_cached("DELETE FROM history_texts WHERE hash = ? AND uses = 0")?.execute([hash]).map(drop)
}

/// The owner and the kept script or environment of a submission.
pub(super) fn kept_text(connection: &Connection, family: JobId, environment: bool) -> Result<Option<(u32, Vec<u8>)>> {
    let mut select = connection.prepare_cached(
        "SELECT uid, bytes, hash FROM history_payloads JOIN history_texts ON hash = iif(?, environment, script) WHERE family = ?",
    )?;
    let read = |row: &Row| {
        let text: Vec<u8> = row.get(1)?;
        if row.get_ref(2)?.as_blob()? != &Sha256::digest(&text)[..] {
            return Err(unreadable(1, format!("the stored text of job {family} fails its checksum")));
        }
        Ok((row.get(0)?, text))
    };
    select.query_row((environment, family), read).optional()
}

/// Everyone who has a job in the history, found by one step through the index for each.
pub(super) fn users(connection: &Connection) -> Result<Vec<u32>> {
    let mut next = connection.prepare_cached("SELECT min(uid) FROM history_jobs WHERE uid > ?")?;
    let mut users: Vec<u32> = Vec::new();
    while let Some(uid) = next.query_row([users.last().map_or(-1, |&uid| i64::from(uid))], |row| row.get(0))? {
        users.push(uid);
    }
    Ok(users)
}

/// Deletes some of what is older than trestle.toml allows. Repeated calls delete the rest.
pub fn purge(connection: &Connection, config: &Config, now: Time) -> Result<()> {
    let cutoff = |days: Option<u32>| days.map(|days| now - i64::from(days) * 86_400);
    let settings = &config.extras.history;
    if let Some(cutoff) = cutoff(settings.purge_jobs_after_days) {
        purge_jobs(connection, cutoff)?;
        for table in ["history_outages", "history_throttles"] {
            connection.prepare_cached(&format!("DELETE FROM {table} WHERE ended < ?"))?.execute([cutoff])?;
        }
        for table in ["history_events", "history_waits"] {
            let sql = format!("DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE ended < ? LIMIT ?)");
            connection.prepare_cached(&sql)?.execute((cutoff, PURGE_BATCH))?;
        }
        connection
            .prepare_cached("UPDATE history_marks SET value = ?1 WHERE name = 'began' AND value < ?1")?
            .execute([cutoff])?;
    }
    if let Some(cutoff) = cutoff(settings.purge_steps_after_days) {
        purge_steps(connection, cutoff)?;
    }
    Ok(())
}

fn purge_jobs(connection: &Connection, cutoff: Time) -> Result<()> {
    let mut old = Vec::new();
    let mut select = connection.prepare_cached(&format!(
        "SELECT {KEY_COLUMNS} FROM history_jobs INDEXED BY history_by_user WHERE uid = ? AND ended < ? LIMIT ?"
    ))?;
    for uid in users(connection)? {
        for key in select.query_map((uid, cutoff, PURGE_BATCH - old.len()), Key::read)? {
            old.push(key?);
        }
    }
    for key in old {
        delete_job(connection, key)?;
        if !connection.prepare_cached("SELECT 1 FROM history_jobs WHERE family = ?")?.exists([key.family])? {
            drop_payload(connection, key.family)?;
            array_texts::remove(connection, key.family)?;
        }
    }
    Ok(())
}

/// Steps have no index by time, so each call looks at the next stretch of the table, and the last starts over.
fn purge_steps(connection: &Connection, cutoff: Time) -> Result<()> {
    let from = mark(connection, "steps purged")?;
    let mut ahead =
        connection.prepare_cached("SELECT job FROM history_steps WHERE job > ? ORDER BY job LIMIT 1 OFFSET ?")?;
    let until: Option<i64> = ahead.query_row((from, PURGE_BATCH), |row| row.get(0)).optional()?;
    let mut delete = connection.prepare_cached("DELETE FROM history_steps WHERE job > ? AND job <= ? AND ended < ?")?;
    delete.execute((from, until.unwrap_or(i64::MAX), cutoff))?;
    let mut note = connection.prepare_cached("INSERT OR REPLACE INTO history_marks VALUES ('steps purged', ?)")?;
    note.execute([until.unwrap_or(0)]).map(drop)
}
