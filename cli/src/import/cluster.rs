//! Reads the reservations, the nodes that are out of service, and the events of nodes and of the cluster.

use itertools::Itertools;
use proto::Time;
use proto::accounting::Event;
use proto::accounting::node_state::{DOWN, DRAIN, FAIL, FUTURE, IDLE, NOT_RESPONDING, POWERED_DOWN};
use proto::import::{ClosedNode, Reservation};

use super::folder::{EVENTS, Folder, NODES, RESERVATIONS, name_and_id};
use super::report::Part;
use super::shown::{self, Record};
use crate::failure::Failure;
use crate::sacct_file::{Row, parse_time};

/// The keys of `scontrol show reservation` that `scontrol create reservation` takes as they are.
const PLAIN_KEYS: [&str; 10] = [
    "Users",
    "Groups",
    "Accounts",
    "Licenses",
    "Features",
    "PartitionName",
    "AllowedPartitions",
    "QOS",
    "MaxStartDelay",
    "Comment",
];
const RECURRING: [&str; 5] = ["HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"];

/// `taken` is the time of the export.
pub(super) fn reservations(folder: &Folder, taken: Option<Time>, part: &mut Part) -> Result<Vec<Reservation>, Failure> {
    let Some(text) = folder.text(RESERVATIONS)? else { return Ok(Vec::new()) };
    let records = shown::records(&text, "ReservationName");
    if records.is_empty() && !text.contains("No reservations") {
        return Err(folder.unusable(RESERVATIONS, "it is not what `scontrol show reservation` prints"));
    }
    let mut all = Vec::new();
    for record in &records {
        part.read += 1;
        match reservation(folder, record, taken) {
            Ok(reservation) => all.push(reservation),
            Err(cause) => part.leave_out(record.get("ReservationName").unwrap_or_default(), cause),
        }
    }
    Ok(all)
}

fn reservation(folder: &Folder, record: &Record, taken: Option<Time>) -> Result<Reservation, &'static str> {
    let name = record.get("ReservationName").ok_or("it has no name")?.to_owned();
    let time = |key| record.get(key).and_then(|text| parse_time(text, &folder.zone)).ok_or("its times are unreadable");
    let mut flags: Vec<&str> = record.get("Flags").unwrap_or_default().split_terminator(',').collect();
    let has = |flag: &str| flags.contains(&flag);
    let now = super::now();
    // A floating reservation is shown as far ahead of the present as it stays.
    let shift = if has("TIME_FLOAT") { now - taken.unwrap_or(now) } else { 0 };
    let start = time("StartTime")? + shift;
    let end = time("EndTime")? + shift;
    if end <= now && !RECURRING.into_iter().any(has) {
        return Err("it is over");
    }

    let mut words =
        vec![("ReservationName", name.clone()), ("StartTime", format!("@{start}")), ("EndTime", format!("@{end}"))];
    words.extend(PLAIN_KEYS.into_iter().filter_map(|key| Some((key, record.get(key)?.to_owned()))));
    if has("ALL_NODES") || has("PART_NODES") {
        words.push(("Nodes", "ALL".to_owned()));
    } else if has("REPLACE") || has("REPLACE_DOWN") {
        words.extend(record.get("NodeCnt").map(|count| ("NodeCnt", count.to_owned())));
    } else {
        words.extend(record.get("Nodes").map(|nodes| ("Nodes", nodes.to_owned())));
    }
    // Only a reservation of parts of nodes lists their cores.
    if record.count("CoreIDs") > 0 {
        words.extend(record.get("CoreCnt").map(|count| ("CoreCnt", count.to_owned())));
        let devices =
            record.get("TRES").unwrap_or_default().split(',').filter(|item| item.starts_with("gres/")).join(",");
        if !devices.is_empty() {
            words.push(("TRES", devices));
        }
    }
    // These follow from how the nodes are named.
    flags.retain(|flag| !["SPEC_NODES", "ALL_NODES"].contains(flag));
    if !flags.is_empty() {
        words.push(("Flags", flags.join(",")));
    }
    Ok(Reservation { name, start, settings: words.into_iter().map(|(key, value)| (key.to_owned(), value)).collect() })
}

/// From `sinfo -NR`, which lists a node once for each of its partitions.
pub(super) fn closed_nodes(folder: &Folder, part: &mut Part) -> Result<Vec<ClosedNode>, Failure> {
    let Some(table) = folder.table(NODES, &["NODELIST", "STATE", "REASON"], "REASON")? else { return Ok(Vec::new()) };
    let [name, state, user, time, reason] =
        ["NODELIST", "STATE", "USER", "TIMESTAMP", "REASON"].map(|it| table.column(it));
    let read = |row: &Row| {
        let (user, uid) = name_and_id(row.text(user));
        let word = row.text(state).to_lowercase();
        let state = ["down", "fail"].into_iter().find(|known| word.starts_with(known)).unwrap_or("drain");
        Ok(ClosedNode {
            name: row.name(name).ok_or_else(|| row.bad(name, "a name"))?,
            state: state.to_uppercase(),
            reason: row.name(reason).unwrap_or_else(|| "none".to_owned()),
            user: if uid.is_some() { user } else { "root" }.to_owned(),
            uid: uid.unwrap_or(0),
            time: row.time(time, &folder.zone)?,
        })
    };
    let listed = folder.rows(NODES, table, part, read)?;
    part.read -= listed.len() as u64;
    let mut nodes = Vec::new();
    for node in listed.into_iter().unique_by(|node| node.name.clone()) {
        part.read += 1;
        if node.state == "DOWN" && node.reason == "Not responding" {
            part.leave_out(node.name, "Slurm only had no answer from its slurmd");
        } else {
            nodes.push(node);
        }
    }
    Ok(nodes)
}

/// From `sacctmgr show event`.
pub(super) fn events(folder: &Folder, part: &mut Part) -> Result<Vec<Event>, Failure> {
    let needed = ["NodeName", "TimeStart", "TimeEnd", "State", "TRES"];
    let Some(table) = folder.table(EVENTS, &needed, "Reason")? else { return Ok(Vec::new()) };
    let [node, start, end, state, tres] = needed.map(|name| table.column(name));
    let [cluster_nodes, user, reason] = ["Cluster Nodes", "User", "Reason"].map(|name| table.column(name));
    let read = |row: &Row| {
        let (user, uid) = name_and_id(row.text(user));
        let node = row.name(node);
        Ok(Event {
            start: row.time(start, &folder.zone)?.ok_or_else(|| row.bad(start, "a time"))?,
            end: row.time(end, &folder.zone)?,
            state: if node.is_some() { node_state(row.text(state)) } else { 0 },
            reason: row.text(reason).to_owned(),
            user: user.to_owned(),
            uid,
            tres: row.tres(tres)?.to_counts(),
            cluster_nodes: row.text(cluster_nodes).to_owned(),
            node,
            ..Event::default()
        })
    };
    let events = folder.rows(EVENTS, table, part, read)?;
    Ok(events.into_iter().unique_by(|event| (event.node.clone(), event.start, event.end)).collect())
}

/// Slurm counts a node as down in any event but those of a node that is powered off or yet to be installed.
fn node_state(text: &str) -> u32 {
    let text = text.to_uppercase();
    let mut state = match text.trim_end_matches(|c: char| !c.is_alphabetic()) {
        "DRAIN" | "DRNG" => IDLE | DRAIN,
        "FAIL" | "FAILG" => IDLE | FAIL,
        "FUTR" => FUTURE,
        "IDLE" | "POWERED_DOWN" | "POW_DN" if text.contains('~') || text.starts_with("POW") => IDLE | POWERED_DOWN,
        _ => DOWN,
    };
    if text.contains('~') {
        state |= POWERED_DOWN;
    }
    if text.contains('*') {
        state |= NOT_RESPONDING;
    }
    state
}
