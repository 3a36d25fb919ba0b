//! What is out of service now, and the memory of faults and repairs that `trestle faults` reads.

use std::collections::BTreeMap;

use conf::hostlist;
use json::faults::{self, Entry, Rank, Tally};
use proto::Time;
use proto::accounting::{IncidentKind, LogQuery, Reply, Request};
use serde_json::{Value, json};
use trestle_core::Node;

use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view::overview;

const DAY: Time = 86_400;
const MOST_ROWS: usize = 100;

/// The nodes that are down or drained, a line for each reason, and then the GPUs that are faulty or drained.
pub(super) fn present(context: &Context) -> Result<String, Problem> {
    let nodes = overview::listed_nodes(&context.view(), None)?;
    let mut by_cause: BTreeMap<String, Vec<&Node>> = BTreeMap::new();
    for &node in nodes.iter().filter(|node| node.drain || node.is_down()) {
        let state = if node.is_down() { "down" } else { "drained" };
        let cause = node.reason.as_ref().map_or(state.into(), |reason| format!("{state}: {}", reason.text));
        by_cause.entry(cause).or_default().push(node);
    }
    let mut rows = Vec::new();
    for (cause, alike) in by_cause {
        let since = alike.iter().filter_map(|node| Some(node.reason.as_ref()?.time)).min();
        rows.push(outage(&hostlist::compress(alike.iter().map(|node| &node.name)), None, since, &cause));
    }
    rows.extend(nodes.into_iter().flat_map(closed_gpus));
    Ok(json!({"count": rows.len(), "rows": rows[..rows.len().min(MOST_ROWS)]}).to_string())
}

fn outage(nodes: &str, gpu: Option<&str>, since: Option<Time>, cause: &str) -> Value {
    json!({"nodes": nodes, "gpu": gpu, "since": since, "text": cause})
}

fn closed_gpus(node: &Node) -> Vec<Value> {
    let row = |gpu: &str, since: Time, cause: &str| outage(&node.name, Some(gpu), Some(since), cause);
    let mut rows = Vec::new();
    for card in &node.faulty_cards {
        rows.push(row(&card.id, card.since, &card.progress().unwrap_or_else(|| card.fault.clone())));
    }
    for (&place, closed) in node.closed_devices.iter().filter(|(_, closed)| closed.by_admin) {
        let Some(device) = node.inventory.devices.get(place as usize) else { continue };
        let name = format!("{} {}", device.name, node.inventory.index_of(place).unwrap_or(place));
        rows.push(row(&name, closed.since, &format!("drained: {}", closed.reason)));
    }
    rows
}

/// Nodes by their faults in so many days, and the latest events. `node` narrows both to one.
pub(super) fn past(context: &Context) -> Result<String, Problem> {
    let days = context.number::<u16>("days")?.unwrap_or(30);
    let entries = entries(context, context.now - Time::from(days) * DAY, context.parameter("node"))?;
    let ranking = faults::nodes(&entries, Rank::Faults);
    let hides_jobs = context.view().private.jobs;
    let shown = entries.iter().rev().filter(|entry| !(hides_jobs && entry.incident.kind == IncidentKind::JobHurt));
    Ok(json!({
        "count": ranking.len(),
        "nodes": ranking.iter().take(MOST_ROWS).map(Tally::json).collect::<Value>(),
        "events": shown.take(MOST_ROWS).map(Entry::json).collect::<Value>(),
    })
    .to_string())
}

fn entries(context: &Context, start: Time, node: Option<&str>) -> Result<Vec<Entry>, Problem> {
    let mut query = LogQuery { start, end: Time::MAX, from: 0 };
    let mut entries = Vec::new();
    loop {
        let Reply::Events(page) = context.history(Request::Events(query))? else { return Err(unexpected().into()) };
        let found = page.events.into_iter().filter_map(Entry::of);
        entries.extend(found.filter(|entry| node.is_none_or(|node| node == entry.node)));
        let Some(next) = page.next else { return Ok(entries) };
        query.from = next;
    }
}
