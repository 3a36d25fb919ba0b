//! When nodes were out of service, for sreport.

use proto::Time;
use proto::accounting::TresCounts;
use rusqlite::{Connection, OptionalExtension, Result};

use super::stored::Kept;
use crate::model::{Node, Power, Service};
use crate::policy::Tres;

/// The `ended` of an outage that goes on.
const OPEN: Time = Time::MAX;

pub(super) struct Outage {
    pub tres: TresCounts,
    pub began: Time,
    pub ended: Time,
    /// Powered off or not yet installed, rather than down or drained.
    pub planned: bool,
}

/// Notes a node's state as of now. It writes only when the node leaves service or returns to it.
pub fn record_node(connection: &Connection, node: &Node) -> Result<()> {
    let is_broken = node.is_down() || node.drain;
    let outage = (is_broken || node.power == Power::Off || node.service == Service::Future).then_some(!is_broken);
    let mut select = connection.prepare_cached("SELECT planned FROM history_outages WHERE node = ? AND ended = ?")?;
    if select.query_row((&*node.name, OPEN), |row| row.get(0)).optional()? == outage {
        return Ok(());
    }
    forget_node(connection, &node.name)?;
    let Some(planned) = outage else { return Ok(()) };
    let mut tres = Tres::of(node.config.cpus.into(), node.config.memory_mb, 1);
    for (name, kind, count) in node.inventory.totals() {
        tres.add(crate::policy::TresName::gres(&name, kind.as_deref()), count);
    }
    let mut insert = connection.prepare_cached("INSERT INTO history_outages VALUES (?, ?, unixepoch(), ?, ?)")?;
    insert.execute((&*node.name, OPEN, planned, tres.to_counts().encode()?)).map(drop)
}

/// Ends the node's outage, if it has one.
pub fn forget_node(connection: &Connection, name: &str) -> Result<()> {
    let sql = "UPDATE OR REPLACE history_outages SET ended = unixepoch() WHERE node = ? AND ended = ?";
    connection.prepare_cached(sql)?.execute((name, OPEN)).map(drop)
}

pub(super) fn during(connection: &Connection, start: Time, end: Time) -> Result<Vec<Outage>> {
    let sql = "SELECT tres, began, ended, planned FROM history_outages WHERE ended > ? AND began < ?";
    let mut select = connection.prepare_cached(sql)?;
    let outages = select.query_map((start, end), |row| {
        Ok(Outage { tres: Kept::decode(row)?, began: row.get(1)?, ended: row.get(2)?, planned: row.get(3)? })
    });
    outages?.collect()
}
