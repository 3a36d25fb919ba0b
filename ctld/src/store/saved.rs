//! Everything that a controller starts from.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use proto::JobId;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use serde::de::DeserializeOwned;
use trestle_core::{Job, Saved, SpecParts};

use super::parts::Parts;
use super::record::{
    ArrayRecord, CrontabRecord, ExclusionsRecord, JobRecord, NodeRecord, Owed, PartitionsRecord, PlacementRecord,
    ReservationRecord, ServiceRecord, StepRecord, TermBlockRecord, TriggerRecord,
};
use super::write::Kind;
use crate::database::Stores;
use crate::database::encoding::{decode, decode_bytes, unreadable};
use crate::database::tables::{Head, JOBS, PLACEMENTS, RECORDS, number};

const CHUNK_ROWS: usize = 128;
const MOST_DECODERS: usize = 4;

/// No record is decoded that fails its checksum. Whether one is missing, this cannot tell.
pub(crate) fn load(connection: &Connection) -> Result<Saved> {
    let Head { moment, next_job_id, secret, .. } = Head::read(connection)?;
    RECORDS.verify_rows(connection)?;
    let partitions: PartitionsRecord = records(connection, Kind::Partitions)?.pop().unwrap_or_default();
    Ok(Saved {
        epoch: moment.epoch as u64,
        next_job_id,
        secret,
        jobs: jobs(connection)?,
        arrays: records::<ArrayRecord>(connection, Kind::Array)?.load(),
        term_blocks: records::<TermBlockRecord>(connection, Kind::Terms)?.load(),
        steps: records::<StepRecord>(connection, Kind::Step)?.load(),
        nodes: records::<NodeRecord>(connection, Kind::Node)?.load(),
        partitions: partitions.partitions.load(),
        exclusions: records::<ExclusionsRecord>(connection, Kind::Exclusions)?.pop().unwrap_or_default().edits,
        reservations: records::<ReservationRecord>(connection, Kind::Reservation)?.load(),
        services: records::<ServiceRecord>(connection, Kind::Service)?.load(),
        crontabs: records::<CrontabRecord>(connection, Kind::Crontab)?.load(),
        triggers: records::<TriggerRecord>(connection, Kind::Trigger)?.load(),
        ledger: ledger(connection)?.into_iter().collect(),
    })
}

pub(super) fn ledger(connection: &Connection) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut select = connection.prepare("SELECT key, record FROM records WHERE kind = ?")?;
    select.query_map([Kind::Ledger.word()], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// The oldest first.
pub(super) fn owed(connection: &Connection) -> Result<Vec<Owed>> {
    let mut owed = records::<Owed>(connection, Kind::Owed)?;
    owed.sort_by_key(|owed| owed.number);
    Ok(owed)
}

pub(super) fn records<R: DeserializeOwned>(connection: &Connection, kind: Kind) -> Result<Vec<R>> {
    let mut select = connection.prepare("SELECT record FROM records WHERE kind = ?")?;
    select.query_map([kind.word()], |row| decode(row, 0))?.collect()
}

/// A job's id, its record and its placement, each with its checksum.
type JobRow = (JobId, Vec<u8>, i64, Option<Vec<u8>>, Option<i64>);

/// By rising id. One thread reads the rows, and others decode them, which takes several times as long.
fn jobs(connection: &Connection) -> Result<Vec<Arc<Job>>> {
    let decoders = service::cores().min(MOST_DECODERS);
    let (sender, chunks) = sync_channel(4 * decoders);
    let chunks = Mutex::new(chunks);
    let long_parts = Parts::read(connection)?;
    let decoded: Vec<Result<Vec<Arc<Job>>>> = std::thread::scope(|scope| {
        let decoders: Vec<_> = (0..decoders).map(|_| scope.spawn(|| decode_jobs(&chunks, &long_parts))).collect();
        let read = read_jobs(connection, sender);
        let mut decoded = Vec::new();
        for decoder in decoders {
            decoded.extend(decoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        read.map(|()| decoded)
    })?;
    let mut decoded = decoded.into_iter().collect::<Result<Vec<_>>>()?;
    decoded.sort_unstable_by_key(|jobs| jobs.first().map(|job| job.id));
    Ok(decoded.into_iter().flatten().collect())
}

fn read_jobs(connection: &Connection, chunks: SyncSender<Vec<JobRow>>) -> Result<()> {
    let mut select = connection.prepare(
        "SELECT j.id, j.record, j.checksum, p.record, p.checksum
         FROM live_jobs j LEFT JOIN placements p ON p.job = j.id ORDER BY j.id",
    )?;
    for chunk in &select.query_map([], |row| JobRow::try_from(row))?.chunks(CHUNK_ROWS) {
        let _ = chunks.send(chunk.collect::<Result<_>>()?);
    }
    Ok(())
}

fn decode_jobs(chunks: &Mutex<Receiver<Vec<JobRow>>>, long_parts: &Parts) -> Vec<Result<Vec<Arc<Job>>>> {
    let mut parts = SpecParts::default();
    let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    std::iter::from_fn(next).map(|rows| decode_chunk(rows, &mut parts, long_parts)).collect()
}

/// Sharing now keeps the peak of memory low.
fn decode_chunk(rows: Vec<JobRow>, parts: &mut SpecParts, long_parts: &Parts) -> Result<Vec<Arc<Job>>> {
    let mut jobs: Vec<Arc<Job>> = Vec::with_capacity(rows.len());
    for (id, record, checksum, placement, placement_checksum) in rows {
        JOBS.check(&[number(id), ValueRef::Blob(&record)], Some(checksum))?;
        if let Some(placement) = &placement {
            PLACEMENTS.check(&[number(id), ValueRef::Blob(placement)], placement_checksum)?;
        }
        let placement = placement.map(|bytes| decode_bytes::<PlacementRecord>(&bytes, 2)).transpose()?;
        let mut record = decode_bytes::<JobRecord>(&record, 1)?;
        long_parts.fill(id, &mut record)?;
        let job = record.into_job(id, placement.load());
        let mut job = job.ok_or_else(|| unreadable(2, format!("job {id} has started, and has no placement")))?;
        // Neighbours may be tasks of one array.
        match jobs.last() {
            Some(last) if last.spec == job.spec => job.spec = Arc::clone(&last.spec),
            _ => parts.share(Arc::make_mut(&mut job.spec)),
        }
        jobs.push(Arc::new(job));
    }
    Ok(jobs)
}
