//! The statements behind each [`Change`].

use proto::StepKey;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use trestle_core::Change;

use super::parts;
use super::record::{
    ArrayRecord, CrontabRecord, ExclusionsRecord, NodeRecord, Owed, PartitionsRecord, PlacementRecord,
    ReservationRecord, ServiceRecord, StepRecord, TriggerRecord,
};
use crate::database::encoding::encode;
use crate::database::tables::{Head, JOBS, PLACEMENTS, RECORDS, Writes, number};
use crate::database::{Stores, payload};
use crate::history;

/// What a row of the `records` table holds.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Kind {
    Array,
    Step,
    Node,
    Reservation,
    Service,
    Crontab,
    Partitions,
    Exclusions,
    Ledger,
    Owed,
    Gap,
    Trigger,
    Part,
    Terms,
}

impl Kind {
    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn put(self, writes: &mut Writes, key: &str, record: &[u8]) -> rusqlite::Result<()> {
        writes.put(&RECORDS, &[self.word().into(), key.into(), ValueRef::Blob(record)])
    }

    pub fn remove(self, writes: &mut Writes, key: &str) -> rusqlite::Result<()> {
        writes.remove(&RECORDS, &[self.word().into(), key.into()])
    }
}

/// Writes one commit's rows, within the caller's transaction. `settled` numbers what was owed and has run.
pub(super) fn batch(
    connection: &Connection,
    changes: &[Change],
    owed: &[Owed],
    settled: &[u64],
) -> rusqlite::Result<Head> {
    let mut writes = Writes::begin(connection)?;
    for change in changes {
        apply(&mut writes, change)?;
    }
    for owed in owed {
        Kind::Owed.put(&mut writes, &owed.number.to_string(), &encode(owed)?)?;
    }
    for number in settled {
        Kind::Owed.remove(&mut writes, &number.to_string())?;
    }
    writes.finish()
}

fn apply(writes: &mut Writes, change: &Change) -> rusqlite::Result<()> {
    let connection = writes.connection;
    match change {
        Change::NextJobId(id) => {
            writes.head.next_job_id = *id;
            Ok(())
        }
        Change::Job(job) => parts::put_job(writes, job),
        Change::Placement(id, placement) => {
            let record = encode(&PlacementRecord::store(placement))?;
            writes.put(&PLACEMENTS, &[number(*id), ValueRef::Blob(&record)])
        }
        Change::JobGone(id) => {
            writes.remove(&JOBS, &[number(*id)])?;
            writes.remove(&PLACEMENTS, &[number(*id)])
        }
        Change::Payload(id, payload) => payload::put(writes, *id, payload),
        Change::PayloadGone(id) => payload::remove(writes, *id),
        Change::Array(array) => Kind::Array.put(writes, &array.id.to_string(), &encode(&ArrayRecord::store(array))?),
        Change::ArrayGone(id) => {
            parts::remove_array(writes, *id)?;
            Kind::Array.remove(writes, &id.to_string())
        }
        Change::TermBlock(block) => parts::put_block(writes, block),
        Change::TermListGone(list) => parts::remove_list(writes, *list),
        Change::Step(step) => Kind::Step.put(writes, &step_key(step.key), &encode(&StepRecord::store(step))?),
        Change::StepGone(key) => Kind::Step.remove(writes, &step_key(*key)),
        Change::Node(node) => {
            Kind::Node.put(writes, &node.name, &encode(&NodeRecord::store(&node.saved))?)?;
            history::record_node(connection, node)
        }
        Change::NodeGone(name) => {
            Kind::Node.remove(writes, name)?;
            history::forget_node(connection, name)
        }
        Change::Reservation(reservation) => {
            Kind::Reservation.put(writes, &reservation.name, &encode(&ReservationRecord::store(reservation))?)
        }
        Change::ReservationGone(name) => Kind::Reservation.remove(writes, name),
        Change::Service(service) => {
            let (uid, name) = service.key();
            Kind::Service.put(writes, &format!("{uid}/{name}"), &encode(&ServiceRecord::store(service))?)
        }
        Change::ServiceGone((uid, name)) => Kind::Service.remove(writes, &format!("{uid}/{name}")),
        Change::Crontab(it) => Kind::Crontab.put(writes, &it.uid.to_string(), &encode(&CrontabRecord::store(it))?),
        Change::CrontabGone(uid) => Kind::Crontab.remove(writes, &uid.to_string()),
        Change::Trigger(it) => {
            Kind::Trigger.put(writes, &it.trigger.id.to_string(), &encode(&TriggerRecord::store(it))?)
        }
        Change::TriggerGone(id) => Kind::Trigger.remove(writes, &id.to_string()),
        Change::Partitions(edits) => {
            Kind::Partitions.put(writes, "", &encode(&PartitionsRecord { partitions: Stores::store(edits) })?)
        }
        Change::Exclusions(edits) if edits.is_empty() => Kind::Exclusions.remove(writes, ""),
        Change::Exclusions(edits) => {
            Kind::Exclusions.put(writes, "", &encode(&ExclusionsRecord { edits: edits.clone() })?)
        }
        Change::Ledger(key, Some(record)) => Kind::Ledger.put(writes, key, record),
        Change::Ledger(key, None) => Kind::Ledger.remove(writes, key),
        Change::AttemptEnded(job, config) => {
            history::submissions::keep(connection, job, config)?;
            history::record_job(connection, job, config)
        }
        Change::StepEnded(job, step) => history::record_step(connection, job, step),
        Change::History(entry) => history::record(connection, entry),
    }
}

fn step_key(key: StepKey) -> String {
    format!("{}.{}.{}", key.job.job, key.job.attempt, key.step)
}
