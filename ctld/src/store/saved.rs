//! Everything that a controller starts from.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde::de::DeserializeOwned;
use trestle_core::Saved;

use super::record::{ArrayRecord, NodeRecord, Owed, PartitionsRecord, ReservationRecord, StepRecord};
use super::write::Kind;
use crate::database::encoding::decode;
use crate::database::tables::Head;

pub(super) fn load(connection: &Connection) -> rusqlite::Result<Saved> {
    let Head { moment, next_job_id, secret, .. } = Head::read(connection)?;
    Ok(Saved {
        epoch: moment.epoch as u64,
        next_job_id,
        secret,
        jobs: super::live_jobs::load(connection)?,
        arrays: records::<ArrayRecord, _>(connection, Kind::Array)?,
        steps: records::<StepRecord, _>(connection, Kind::Step)?,
        nodes: records::<NodeRecord, _>(connection, Kind::Node)?,
        partitions: records::<PartitionsRecord, Vec<_>>(connection, Kind::Partitions)?.concat(),
        reservations: records::<ReservationRecord, _>(connection, Kind::Reservation)?,
        ledger: ledger(connection)?.into_iter().collect(),
    })
}

pub(super) fn ledger(connection: &Connection) -> rusqlite::Result<BTreeMap<String, Vec<u8>>> {
    let mut select = connection.prepare("SELECT key, record FROM records WHERE kind = ?")?;
    select.query_map([Kind::Ledger.word()], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// The oldest first.
pub(super) fn owed(connection: &Connection) -> rusqlite::Result<Vec<Owed>> {
    let mut owed = records::<Owed, Owed>(connection, Kind::Owed)?;
    owed.sort_by_key(|owed| owed.number);
    Ok(owed)
}

pub(super) fn records<R: DeserializeOwned + Into<T>, T>(
    connection: &Connection,
    kind: Kind,
) -> rusqlite::Result<Vec<T>> {
    let mut select = connection.prepare("SELECT record FROM records WHERE kind = ?")?;
    let found = select.query_map([kind.word()], |row| decode::<R>(row, 0).map(Into::into))?;
    found.collect()
}
