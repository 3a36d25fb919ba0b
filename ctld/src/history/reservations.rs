//! What reservations had, and when, for `sreport reservation` and `sacctmgr show reservation`.
//!
//! A reservation that exists has one row that is `present`. Its earlier rounds and sizes have a row each.

use std::collections::BTreeMap;

use conf::Config;
use proto::accounting::{JobRecord, ReservationQuery, ReservationRecord, ReservationReport, Tres};
use proto::{Refusal, Time};
use rusqlite::{Connection, OptionalExtension, Result};

use super::context::{Context, unreadable};
use super::stored::Sealed;
use super::{tables, usage};
use crate::database::Stores;

mirror!(StoredReservation of ReservationRecord {
    "a" id: u32,
    "b" name: String,
    "c" start: i64,
    "d" end: i64,
    "e" nodes: String,
    "f" has_whole_nodes: bool,
    "g" tres: Vec<(String, u64)>,
    "h" flags: String,
    "i" associations: Vec<u32>,
} without allocated);

const LAST_ID: &str = "last reservation";

pub(super) fn add_table(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "CREATE TABLE history_reservations (
             id INTEGER PRIMARY KEY, name TEXT NOT NULL, present INTEGER NOT NULL, began INTEGER NOT NULL,
             ended INTEGER NOT NULL, record BLOB NOT NULL);
         CREATE INDEX history_reservations_by_name ON history_reservations (name, began);
         CREATE INDEX history_reservations_by_end ON history_reservations (present, ended);",
    )
}

fn insert(connection: &Connection, record: &ReservationRecord, is_present: bool) -> Result<()> {
    let row = (&record.name, is_present, record.start, record.end, StoredReservation::encode(record)?);
    let sql = "INSERT INTO history_reservations (name, present, began, ended, record) VALUES (?, ?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

fn take_present(connection: &Connection, name: &str) -> Result<Option<ReservationRecord>> {
    let sql = "DELETE FROM history_reservations WHERE name = ? AND present = 1 RETURNING record";
    match connection.prepare_cached(sql)?.query_row([name], StoredReservation::decode).optional() {
        // Otherwise no commit that changes the reservation could be made.
        Err(rusqlite::Error::FromSqlConversionFailure(.., cause)) => {
            tracing::error!("the history's record of reservation {name} is dropped: {cause}");
            Ok(None)
        }
        record => record,
    }
}

/// Keeps the part of a record that has passed, if any has.
fn keep_past(connection: &Connection, record: ReservationRecord, now: Time) -> Result<()> {
    if record.start >= now {
        return Ok(());
    }
    insert(connection, &ReservationRecord { end: record.end.min(now), ..record }, false)
}

fn next_id(connection: &Connection) -> Result<u32> {
    let id = tables::mark(connection, LAST_ID)? + 1;
    connection.prepare_cached("INSERT OR REPLACE INTO history_marks VALUES (?, ?)")?.execute((LAST_ID, id))?;
    Ok(u32::try_from(id).unwrap_or(u32::MAX))
}

/// `names` are those of all reservations that there are now.
pub(super) fn record(
    connection: &Connection,
    changed: &[ReservationRecord],
    names: &[String],
    now: Time,
) -> Result<()> {
    let mut select = connection.prepare_cached("SELECT name FROM history_reservations WHERE present = 1")?;
    let known: Vec<String> = select.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
    for name in known.iter().filter(|name| !names.contains(name)) {
        if let Some(gone) = take_present(connection, name)? {
            keep_past(connection, gone, now)?;
        }
    }
    for mut new in changed.iter().cloned() {
        match take_present(connection, &new.name)? {
            None => new.id = next_id(connection)?,
            Some(old) if old.start >= now => {
                new.id = old.id;
                new.start = new.start.max(now.min(old.start));
            }
            Some(old) if old.end > now && new.start <= now && old.nodes == new.nodes && old.tres == new.tres => {
                new.id = old.id;
                new.start = old.start;
            }
            Some(old) => {
                new.id = old.id;
                new.start = new.start.max(old.end.min(now));
                keep_past(connection, old, now)?;
            }
        }
        insert(connection, &new, true)?;
    }
    Ok(())
}

pub(super) fn purge(connection: &Connection, config: &Config, now: Time) -> Result<()> {
    let Some(days) = config.extras.history.purge_jobs_after_days else { return Ok(()) };
    let mut delete = connection.prepare_cached("DELETE FROM history_reservations WHERE present = 0 AND ended < ?")?;
    delete.execute([now - i64::from(days) * 86_400]).map(drop)
}

/// The id of the reservation that a job started in, or waits for. Zero for none.
pub(super) fn id_for(connection: &Connection, job: &JobRecord) -> Result<u32> {
    if job.reservation.is_empty() {
        return Ok(0);
    }
    let sql = "SELECT record FROM history_reservations WHERE name = ? AND ended >= ? ORDER BY began LIMIT 1";
    let parameters = (&job.reservation, job.start.unwrap_or(job.submit));
    let found = connection.prepare_cached(sql)?.query_row(parameters, StoredReservation::decode).optional()?;
    Ok(found.map_or(0, |record: ReservationRecord| record.id))
}

pub(super) fn report(context: &Context, query: ReservationQuery) -> Result<ReservationReport, Refusal> {
    let private = context.snapshot.config.accounting.private_data;
    if context.restricted_to(private.reservations || private.usage).is_some() {
        return Err(Refusal::access_denied()
            .note("under PrivateData=reservations or usage, only operators see the history of reservations"));
    }
    let read = |connection: &Connection| -> Result<Vec<ReservationRecord>> {
        let sql = "SELECT record FROM history_reservations WHERE ended > ? AND began < ? ORDER BY name, began";
        connection.prepare_cached(sql)?.query_map((query.start, query.end), StoredReservation::decode)?.collect()
    };
    let mut reservations = context.reader.read(read).map_err(unreadable)?;
    let start = reservations.iter().map(|record| record.start).min();
    let end = reservations.iter().map(|record| record.end).max();
    if let Some((start, end)) = start.zip(end) {
        let mut allocated = BTreeMap::<usize, Tres>::new();
        let add = |_: &Connection, job: JobRecord| {
            // They are in the order of their names, and then of time.
            let first = reservations
                .partition_point(|record| (&record.name, record.end) < (&job.reservation, job.start.unwrap_or(0)));
            let is_met = |record: &&ReservationRecord| {
                record.name == job.reservation && record.start <= job.end.unwrap_or(context.now)
            };
            for (record, index) in reservations[first..].iter().take_while(is_met).zip(first..) {
                let held = usage::held_within(&job, record.start, record.end, context.now);
                allocated.entry(index).or_default().add_all(&held);
            }
            Ok(())
        };
        usage::each_job(context, start, end, add).map_err(unreadable)?;
        for (index, tres) in allocated {
            reservations[index].allocated = tres.to_counts();
        }
    }
    Ok(ReservationReport { now: context.now, reservations })
}
