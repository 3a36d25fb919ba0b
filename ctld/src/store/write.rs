//! The statements behind each [`Change`].

use proto::StepKey;
use rusqlite::{Connection, params};

use super::record::{
    ArrayRecord, JobRecord, NodeRecord, PartitionsRecord, PlacementRecord, ReservationRecord, StepRecord, encode,
};
use super::{Change, SavedNode, payload};
use crate::history;

/// What a row of the `records` table holds.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Array,
    Step,
    Node,
    Reservation,
    Partitions,
    Ledger,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Array => "array",
            Self::Step => "step",
            Self::Node => "node",
            Self::Reservation => "reservation",
            Self::Partitions => "partitions",
            Self::Ledger => "ledger",
        }
    }
}

pub(super) fn apply(connection: &Connection, change: &Change) -> rusqlite::Result<()> {
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(values).map(drop);
    let put = |kind: Kind, key: &str, record: &[u8]| {
        run("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", params![kind.word(), key, record])
    };
    let remove =
        |kind: Kind, key: &str| run("DELETE FROM records WHERE kind = ? AND key = ?", params![kind.word(), key]);
    match change {
        Change::NextJobId(id) => run("UPDATE cluster SET next_job_id = ?", params![id]),
        Change::Job(job) => {
            run("INSERT OR REPLACE INTO live_jobs VALUES (?, ?)", params![job.id, encode(&JobRecord::from(&**job))?])
        }
        Change::Placement(id, placement) => {
            let record = encode(&PlacementRecord::from(&**placement))?;
            run("INSERT OR REPLACE INTO placements VALUES (?, ?)", params![id, record])
        }
        Change::JobGone(id) => {
            run("DELETE FROM live_jobs WHERE id = ?", params![id])?;
            run("DELETE FROM placements WHERE job = ?", params![id])
        }
        Change::Payload(id, payload) => payload.put(connection, *id),
        Change::PayloadGone(id) => payload::remove(connection, *id),
        Change::Array(array) => put(Kind::Array, &array.id.to_string(), &encode(&ArrayRecord::from(array))?),
        Change::ArrayGone(id) => remove(Kind::Array, &id.to_string()),
        Change::Step(step) => put(Kind::Step, &step_key(step.key), &encode(&StepRecord::from(&**step))?),
        Change::StepGone(key) => remove(Kind::Step, &step_key(*key)),
        Change::Node(node) => {
            put(Kind::Node, &node.name, &encode(&NodeRecord::from(&SavedNode::from(&**node)))?)?;
            history::record_node(connection, node)
        }
        Change::NodeGone(name) => {
            remove(Kind::Node, name)?;
            history::forget_node(connection, name)
        }
        Change::Reservation(reservation) => {
            put(Kind::Reservation, &reservation.name, &encode(&ReservationRecord::from(&**reservation))?)
        }
        Change::ReservationGone(name) => remove(Kind::Reservation, name),
        Change::Partitions(edits) => put(Kind::Partitions, "", &encode(&PartitionsRecord::from(&edits[..]))?),
        Change::Ledger(key, Some(record)) => put(Kind::Ledger, key, record),
        Change::Ledger(key, None) => remove(Kind::Ledger, key),
        Change::AttemptEnded(job, config) => history::record_job(connection, job, config),
        Change::StepEnded(job, step) => history::record_step(connection, job, step),
        Change::History(entry) => history::record(connection, entry),
    }
}

fn step_key(key: StepKey) -> String {
    format!("{}.{}.{}", key.job.job, key.job.attempt, key.step)
}
