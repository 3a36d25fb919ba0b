//! Writes the history that an import from Slurm brings, and takes it back if the import does not finish.
//!
//! Each slice leaves a row in `history_imports` that lists what it has added. The commit that finishes the import
//! deletes those rows, and keeps one that says what the imports so far have brought.

use std::collections::BTreeSet;

use proto::accounting::node_state::{BASE, DOWN, DRAIN, FAIL};
use proto::accounting::{Event, JobRecord, TresCounts};
use proto::import::{Past, Usage};
use proto::{JobId, Time};
use rusqlite::{Connection, OptionalExtension, Result};
use trestle_core::import::{ImportEntry, Imported};

use super::events;
use super::stored::{Sealed, StoredEvent};
use super::tables::{self, Key};
use crate::database::Stores;

/// The id of the row that outlasts an import. Slices have the ids above it.
const SUMMARY: i64 = 0;

/// An event's node, which is empty for the cluster, and its start and end.
type EventKey = (String, (Time, Time));

/// What one slice has added.
#[derive(Default)]
struct Added {
    jobs: Vec<Key>,
    events: Vec<EventKey>,
}

type StoredKey = (JobId, u32, JobId, Time, u32);

stored_as! {
    Key => StoredKey,
        |key: &Key| (key.family, key.task, key.id, key.submitted, key.attempt),
        |(family, task, id, submitted, attempt)| Key { family, task, id, submitted, attempt };
}

stored_as!(f64);

mirror!(StoredAdded of Added {
    "a" jobs: Vec<StoredKey>,
    "b" events: Vec<(String, (i64, i64))>,
});

mirror!(StoredUsage of Usage {
    "a" qos: String,
    "b" account: String,
    "c" user: String,
    "d" partition: String,
    "e" wall_seconds: f64,
    "f" seconds: Vec<(String, f64)>,
});

record!(StoredImported {
    "a" => taken: i64,
    "b" => usage: Vec<StoredUsage>,
    "c" => usage_at: i64,
    "d" => jobs: Vec<(u32, u32)>,
    "e" => cut_events: Vec<StoredEvent>,
});

impl Stores<Imported> for StoredImported {
    fn store(imported: &Imported) -> Self {
        Self {
            taken: imported.taken,
            usage: Stores::store(&imported.usage),
            usage_at: imported.usage_at,
            jobs: imported.jobs.iter().map(|(&id, &count)| (id, count)).collect(),
            cut_events: Stores::store(&imported.cut_events),
        }
    }

    fn load(self) -> Imported {
        Imported {
            taken: self.taken,
            usage: self.usage.load(),
            usage_at: self.usage_at,
            jobs: self.jobs.into_iter().collect(),
            cut_events: self.cut_events.load(),
        }
    }
}

pub(super) fn record(connection: &Connection, entry: &ImportEntry) -> Result<()> {
    match entry {
        ImportEntry::Past(past) => add_slice(connection, past),
        ImportEntry::Undo => undo_slice(connection),
        ImportEntry::Done { imported, began } => finish(connection, imported, *began),
    }
}

/// What the imports so far have brought.
pub fn summary(connection: &Connection) -> Result<Imported> {
    let mut select = connection.prepare_cached("SELECT record FROM history_imports WHERE id = ?")?;
    let found: Option<Imported> = select.query_row([SUMMARY], StoredImported::decode).optional()?;
    Ok(found.unwrap_or_default())
}

/// Whether there are slices of an import that has not finished.
pub fn has_slices(connection: &Connection) -> Result<bool> {
    connection.prepare_cached("SELECT 1 FROM history_imports WHERE id > ?")?.exists([SUMMARY])
}

/// Names an attempt as Slurm does. Its number depends on how far back an export goes, so that is no part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity(Key);

impl Identity {
    pub fn of(job: &JobRecord) -> Self {
        Self(Key { attempt: 0, ..Key::of_record(job) })
    }

    fn is_stored(self, connection: &Connection) -> Result<bool> {
        let Key { family, task, id, submitted, .. } = self.0;
        let sql = "SELECT 1 FROM history_jobs WHERE family = ? AND task = ? AND id = ? AND submitted = ?";
        connection.prepare_cached(sql)?.exists((family, task, id, submitted))
    }
}

/// The part of a slice that the history lacks. `continued` is an attempt whose further steps are wanted.
pub fn new_part(connection: &Connection, past: Past, continued: Option<Identity>) -> Result<Past> {
    let mut new = Past::default();
    let mut seen = BTreeSet::new();
    for (place, job) in past.jobs.into_iter().enumerate() {
        let identity = Identity::of(&job);
        let goes_on = place == 0 && continued == Some(identity);
        if seen.insert(identity) && (goes_on || !identity.is_stored(connection)?) {
            new.jobs.push(job);
        }
    }
    let mut select =
        connection.prepare_cached("SELECT 1 FROM history_events WHERE ended = ? AND node = ? AND began = ?")?;
    for event in past.events {
        let (node, (began, ended)) = event_key(&event);
        if !select.exists((ended, node, began))? {
            new.events.push(event);
        }
    }
    Ok(new)
}

fn event_key(event: &Event) -> EventKey {
    (event.node.clone().unwrap_or_default(), (event.start, event.end.unwrap_or(event.start)))
}

fn add_slice(connection: &Connection, past: &Past) -> Result<()> {
    let mut added = Added::default();
    for job in &past.jobs {
        let key = Key::of_record(job);
        tables::put_job(connection, job)?;
        for step in &job.steps {
            tables::put_step(connection, key, step)?;
        }
        added.jobs.push(key);
    }
    for event in &past.events {
        added.events.push(add_event(connection, event)?);
    }
    // SQLite gives the id above the highest, and 1 in an empty table.
    let sql = "INSERT INTO history_imports (record) VALUES (?)";
    connection.prepare_cached(sql)?.execute([StoredAdded::encode(&added)?]).map(drop)
}

/// A node's event is also an outage, which is what sreport counts.
fn add_event(connection: &Connection, event: &Event) -> Result<EventKey> {
    let key = event_key(event);
    let (node, (began, ended)) = &key;
    events::insert(connection, &Event { end: Some(*ended), ..event.clone() })?;
    if event.node.is_some() {
        let is_planned = event.state & BASE != DOWN && event.state & (DRAIN | FAIL) == 0;
        let row = (node, ended, began, is_planned, TresCounts::encode(&event.tres)?);
        connection.prepare_cached("INSERT OR IGNORE INTO history_outages VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
    }
    Ok(key)
}

fn remove_event(connection: &Connection, (node, (began, ended)): &EventKey) -> Result<()> {
    for table in ["history_events", "history_outages"] {
        let sql = format!("DELETE FROM {table} WHERE ended = ? AND node = ? AND began = ?");
        connection.prepare_cached(&sql)?.execute((ended, node, began))?;
    }
    Ok(())
}

fn undo_slice(connection: &Connection) -> Result<()> {
    let sql =
        "DELETE FROM history_imports WHERE id = (SELECT max(id) FROM history_imports) AND id > ? RETURNING record";
    let added: Option<Added> = connection.prepare_cached(sql)?.query_row([SUMMARY], StoredAdded::decode).optional()?;
    let Some(Added { jobs, events }) = added else { return Ok(()) };
    for key in jobs {
        tables::delete_job(connection, key)?;
    }
    events.iter().try_for_each(|key| remove_event(connection, key))
}

fn finish(connection: &Connection, imported: &Imported, began: Option<Time>) -> Result<()> {
    // A later export has these events with their real ends, or cut at its own time.
    for event in &summary(connection)?.cut_events {
        remove_event(connection, &event_key(event))?;
    }
    for event in &imported.cut_events {
        add_event(connection, event)?;
    }
    connection.execute("DELETE FROM history_imports", [])?;
    connection.execute("INSERT INTO history_imports VALUES (?, ?)", (SUMMARY, StoredImported::encode(imported)?))?;
    let began = began.into_iter().chain(imported.cut_events.iter().map(|event| event.start)).min();
    connection.execute("UPDATE history_marks SET value = ?1 WHERE name = 'began' AND value > ?1", [began]).map(drop)
}
