//! When and why nodes were out of service, their faults and repairs, and what size the cluster had. It is for
//! `sacctmgr show event`, `trestle faults` and sreport.

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::Vector;
use proto::accounting::{Event, EventPage, LogQuery, TresCounts, node_state};
use proto::{Refusal, Time};
use rusqlite::{Connection, OptionalExtension, Result};
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{Node, Power, Service};

use super::context::{Context, unreadable};
use super::stored::{Sealed, StoredEvent};
use super::tables::{self, OPEN};

/// What stands in the column `node` for the whole cluster.
const CLUSTER: &str = "";

/// The node's state, if that is not in service.
fn state_out_of_service(node: &Node) -> Option<u32> {
    let mut state = match node.service {
        Service::Down => node_state::DOWN,
        Service::Unresponsive => node_state::DOWN | node_state::NOT_RESPONDING,
        Service::Future => node_state::FUTURE,
        Service::Up | Service::Unknown => node_state::IDLE,
    };
    if node.drain {
        state |= if node.failing { node_state::FAIL } else { node_state::DRAIN };
    }
    if node.power == Power::Off {
        state |= node_state::POWERED_DOWN;
    }
    if state == node_state::IDLE { None } else { Some(state) }
}

fn open_event(connection: &Connection, node: &str) -> Result<Option<Event>> {
    let mut select = connection.prepare_cached("SELECT record FROM history_events WHERE ended = ? AND node = ?")?;
    match select.query_row((OPEN, node), StoredEvent::decode).optional() {
        // Otherwise no commit that changes the node could be made.
        Err(rusqlite::Error::FromSqlConversionFailure(.., cause)) => {
            tracing::error!("the open event of '{node}' is dropped: {cause}");
            connection.execute("DELETE FROM history_events WHERE ended = ? AND node = ?", (OPEN, node))?;
            Ok(None)
        }
        event => event,
    }
}

/// An event without an end stays open.
pub(super) fn insert(connection: &Connection, event: &Event) -> Result<()> {
    let node = event.node.as_deref().unwrap_or(CLUSTER);
    let row = (node, event.end.unwrap_or(OPEN), event.start, StoredEvent::encode(event)?);
    let sql = "INSERT INTO history_events (node, ended, began, record) VALUES (?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

/// Ends the node's event, if it has one.
fn end_event(connection: &Connection, node: &str, now: Time) -> Result<()> {
    let Some(event) = open_event(connection, node)? else { return Ok(()) };
    let ended = now.max(event.start);
    let row = (ended, StoredEvent::encode(&Event { end: Some(ended), ..event })?, OPEN, node);
    let sql = "UPDATE history_events SET ended = ?, record = ? WHERE ended = ? AND node = ?";
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

/// Begins a new event if the node's state or its reason has changed. `tres` is what the node has.
fn record_event(connection: &Connection, node: &Node, tres: &Tres, now: Time) -> Result<()> {
    let Some(state) = state_out_of_service(node) else { return end_event(connection, &node.name, now) };
    let mut event =
        Event { node: Some(node.name.to_string()), start: now, state, tres: tres.to_counts(), ..Event::default() };
    if let Some(reason) = &node.reason {
        event.reason.clone_from(&reason.text);
        event.user.clone_from(&reason.user);
        event.uid = Some(reason.uid);
    } else if node.power == Power::Off {
        event.reason = "Powered down".to_owned();
    }
    let is_same = |open: Event| open.state == event.state && open.reason == event.reason && open.uid == event.uid;
    if open_event(connection, &node.name)?.is_some_and(is_same) {
        return Ok(());
    }
    end_event(connection, &node.name, now)?;
    insert(connection, &event)
}

/// Begins a new event if the cluster has other nodes or resources than it had.
pub(super) fn record_size(connection: &Connection, nodes: &Vector<Arc<Node>>, size: &Tres, now: Time) -> Result<()> {
    // A node that joined stands last only until the next restart.
    let mut names: Vec<&str> = nodes.iter().map(|node| &*node.name).collect();
    names.sort_by(|a, b| conf::hostlist::compare(a, b));
    let event = Event {
        start: now,
        reason: "Cluster Registered TRES".to_owned(),
        tres: size.to_counts(),
        cluster_nodes: conf::hostlist::compress(names),
        ..Event::default()
    };
    let is_same = |open: Event| open.tres == event.tres && open.cluster_nodes == event.cluster_nodes;
    if open_event(connection, CLUSTER)?.is_some_and(is_same) {
        return Ok(());
    }
    // Nodes that register one after another would each leave an event that lasted no time.
    let sql = "DELETE FROM history_events WHERE ended = ? AND node = ? AND began = ?";
    connection.prepare_cached(sql)?.execute((OPEN, CLUSTER, now))?;
    end_event(connection, CLUSTER, now)?;
    insert(connection, &event)
}

/// The cluster's events from the one that held at `start`, in order.
pub(super) fn sizes_since(connection: &Connection, start: Time) -> Result<Vec<Event>> {
    let sql = "SELECT record FROM history_events INDEXED BY history_events_by_end WHERE ended > ? AND node = ? ORDER BY began, id";
    connection.prepare_cached(sql)?.query_map((start, CLUSTER), StoredEvent::decode)?.collect()
}

pub(super) fn list(context: &Context, query: LogQuery) -> Result<EventPage, Refusal> {
    let private = context.snapshot.config.accounting.private_data;
    if context.restricted_to(private.events || private.nodes).is_some() {
        return Err(Refusal::access_denied().note("under PrivateData=events or nodes, only operators see events"));
    }
    let sql = "SELECT record, id FROM history_events WHERE id >= ? AND ended >= ? AND began <= ? ORDER BY id";
    let read = |connection: &Connection| tables::log_page::<StoredEvent, Event>(connection, sql, query);
    let (rows, next) = context.reader.read(read).map_err(unreadable)?;
    let mut events: Vec<Event> = rows.into_iter().map(|(_, event)| event).collect();
    for event in events.iter_mut().filter(|event| event.node.is_some()) {
        event.tres = context.snapshot.policy.ledger.billed_capacity(&Tres::from_counts(&event.tres)).to_counts();
    }
    if context.restricted_to(private.jobs).is_some() {
        events.iter_mut().for_each(hide_job);
    }
    Ok(EventPage { now: context.now, events, next })
}

fn hide_job(event: &mut Event) {
    if let Some(job) = event.incident.as_mut().and_then(|incident| incident.job.take()) {
        event.reason = event.reason.replace(&format!("job {job} "), "a job ");
    }
}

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
    if state_out_of_service(node).is_none() {
        return forget_node(connection, &node.name);
    }
    let now = present_time(connection)?;
    let mut tres = Tres::of(node.config.cpus.into(), node.config.memory_mb, 1);
    for (name, kind, count) in node.inventory.totals() {
        tres.add(TresName::gres(&name, kind.as_deref()), count);
    }
    record_event(connection, node, &tres, now)?;
    let is_planned = !node.is_down() && !node.drain;
    if open_outage(connection, &node.name)? == Some(is_planned) {
        return Ok(());
    }
    end_outage(connection, &node.name, now)?;
    let mut insert = connection.prepare_cached("INSERT INTO history_outages VALUES (?, ?, ?, ?, ?)")?;
    insert.execute((&*node.name, OPEN, now, is_planned, TresCounts::encode(&tres.to_counts())?)).map(drop)
}

/// Ends the node's outage and its event, if it has them.
pub fn forget_node(connection: &Connection, name: &str) -> Result<()> {
    if open_outage(connection, name)?.is_none() {
        return Ok(());
    }
    let now = present_time(connection)?;
    end_event(connection, name, now)?;
    end_outage(connection, name, now)
}

/// Notes every node, since slurm.conf can put one out of service, or back, without its being stored.
pub(super) fn record_all(connection: &Connection, nodes: &Vector<Arc<Node>>) -> Result<()> {
    let mut select = connection.prepare_cached("SELECT node FROM history_outages WHERE ended = ?")?;
    let mut over: BTreeSet<String> = select.query_map([OPEN], |row| row.get(0))?.collect::<Result<_>>()?;
    for node in nodes.iter().filter(|node| state_out_of_service(node).is_some()) {
        over.remove(&*node.name);
        record_node(connection, node)?;
    }
    over.iter().try_for_each(|name| forget_node(connection, name))
}

pub(super) fn outages_during(connection: &Connection, start: Time, end: Time) -> Result<Vec<Outage>> {
    let sql = "SELECT tres, began, ended, planned FROM history_outages WHERE ended > ? AND began < ?";
    let mut select = connection.prepare_cached(sql)?;
    let outages = select.query_map((start, end), |row| {
        Ok(Outage { tres: TresCounts::decode(row)?, began: row.get(1)?, ended: row.get(2)?, planned: row.get(3)? })
    });
    outages?.collect()
}
