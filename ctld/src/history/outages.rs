//! When nodes were out of service, for sreport.

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::Vector;
use proto::Time;
use proto::accounting::TresCounts;
use rusqlite::{Connection, OptionalExtension, Result};
use trestle_core::Node;
use trestle_core::accounts::{Tres, TresName};

use super::events;
use super::stored::Kept;
use super::tables::OPEN;

pub(super) struct Outage {
    pub tres: TresCounts,
    pub began: Time,
    pub ended: Time,
    /// Powered off or not yet installed, rather than down or drained.
    pub planned: bool,
}

fn present_time(connection: &Connection) -> Result<Time> {
    connection.prepare_cached("SELECT unixepoch()")?.query_row([], |row| row.get(0))
}

/// Whether the node's outage is a planned one, if it has one.
fn open_outage(connection: &Connection, name: &str) -> Result<Option<bool>> {
    let mut select = connection.prepare_cached("SELECT planned FROM history_outages WHERE node = ? AND ended = ?")?;
    select.query_row((name, OPEN), |row| row.get(0)).optional()
}

fn end_outage(connection: &Connection, name: &str, now: Time) -> Result<()> {
    let sql = "UPDATE OR REPLACE history_outages SET ended = ? WHERE node = ? AND ended = ?";
    connection.prepare_cached(sql)?.execute((now, name, OPEN)).map(drop)
}

/// Notes a node's state as of now, as an outage and as an event. Only what has changed is written.
pub fn record_node(connection: &Connection, node: &Node) -> Result<()> {
    if events::state_out_of_service(node).is_none() {
        return forget_node(connection, &node.name);
    }
    let now = present_time(connection)?;
    let mut tres = Tres::of(node.config.cpus.into(), node.config.memory_mb, 1);
    for (name, kind, count) in node.inventory.totals() {
        tres.add(TresName::gres(&name, kind.as_deref()), count);
    }
    events::record_node(connection, node, &tres, now)?;
    let is_planned = !node.is_down() && !node.drain;
    if open_outage(connection, &node.name)? == Some(is_planned) {
        return Ok(());
    }
    end_outage(connection, &node.name, now)?;
    let mut insert = connection.prepare_cached("INSERT INTO history_outages VALUES (?, ?, ?, ?, ?)")?;
    insert.execute((&*node.name, OPEN, now, is_planned, tres.to_counts().encode()?)).map(drop)
}

/// Ends the node's outage and its event, if it has them.
pub fn forget_node(connection: &Connection, name: &str) -> Result<()> {
    if open_outage(connection, name)?.is_none() {
        return Ok(());
    }
    let now = present_time(connection)?;
    events::end(connection, name, now)?;
    end_outage(connection, name, now)
}

/// Notes every node, since slurm.conf can put one out of service, or back, without its being stored.
pub(super) fn record_all(connection: &Connection, nodes: &Vector<Arc<Node>>) -> Result<()> {
    let mut select = connection.prepare_cached("SELECT node FROM history_outages WHERE ended = ?")?;
    let mut over: BTreeSet<String> = select.query_map([OPEN], |row| row.get(0))?.collect::<Result<_>>()?;
    for node in nodes.iter().filter(|node| events::state_out_of_service(node).is_some()) {
        over.remove(&*node.name);
        record_node(connection, node)?;
    }
    over.iter().try_for_each(|name| forget_node(connection, name))
}

pub(super) fn during(connection: &Connection, start: Time, end: Time) -> Result<Vec<Outage>> {
    let sql = "SELECT tres, began, ended, planned FROM history_outages WHERE ended > ? AND began < ?";
    let mut select = connection.prepare_cached(sql)?;
    let outages = select.query_map((start, end), |row| {
        Ok(Outage { tres: Kept::decode(row)?, began: row.get(1)?, ended: row.get(2)?, planned: row.get(3)? })
    });
    outages?.collect()
}
