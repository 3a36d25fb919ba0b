//! "Where can I run?": nodes that are alike in when they could take the job, the soonest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use conf::hostlist;
use itertools::Itertools;
use proto::Time;
use serde_json::{Value, json};

use crate::http::context::Context;
use crate::http::response::Problem;
use crate::view::openings::{NodeOpening, Openings, openings};

const MOST_GPUS: u32 = 1_000_000;
/// Of the groups that have a start, and again of those that have none.
const MOST_GROUPS: usize = 40;

pub(super) fn find(context: &Context) -> Result<String, Problem> {
    let count = context.number::<u32>("gpus")?.unwrap_or(1);
    if !(1..=MOST_GPUS).contains(&count) {
        return Err(Problem::bad(format!("the number of GPUs must be from 1 to {MOST_GPUS}")));
    }
    let found = openings(&context.view(), context.parameter("type"), count)?;
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for own in &found.nodes {
        let key = (own.start.unwrap_or(Time::MAX), own.until, options(context, own), own.obstacle.as_deref());
        groups.entry(key).or_default().push(&own.node.name);
    }
    let (timed, untimed): (Vec<_>, Vec<_>) = groups.iter().partition(|((start, ..), _)| *start < Time::MAX);
    let shown = || timed.iter().take(MOST_GROUPS).chain(untimed.iter().take(MOST_GROUPS));
    let rows = shown().map(|((start, until, options, obstacle), names)| {
        json!({
            "nodes": hostlist::compress(names.iter()),
            "count": names.len(),
            "start": (*start < Time::MAX).then_some(start),
            "until": until,
            "options": options,
            "obstacle": obstacle,
        })
    });
    let first = first_start(&found);
    Ok(json!({
        "now": context.now,
        "types": found.kinds,
        "node_count": found.node_count,
        "gpus_per_node": found.gpus_per_node,
        "gres": found.gres,
        "suitable": found.nodes.len(),
        "ready": found.nodes.iter().filter(|own| own.start == Some(context.now)).count(),
        "first": first.map(|own| json!({"start": own.start, "options": options(context, own)})),
        "groups": rows.collect::<Value>(),
        "left_out": found.nodes.len() - shown().map(|(_, names)| names.len()).sum::<usize>(),
    })
    .to_string())
}

/// The node with which enough are first free at once. All of a job's nodes are reached by the same options.
fn first_start<'a>(found: &'a Openings<'a>) -> Option<&'a NodeOpening<'a>> {
    let timed = found.nodes.iter().filter_map(|own| Some((own.start?, own))).sorted_by_key(|&(start, _)| start);
    // By options, when each node that has come free ceases to be, with the soonest on top.
    let mut free: BTreeMap<_, BinaryHeap<Reverse<Time>>> = BTreeMap::new();
    for (start, own) in timed {
        let untils = free.entry(&own.options).or_default();
        untils.push(Reverse(own.until.unwrap_or(Time::MAX)));
        while untils.peek().is_some_and(|&Reverse(until)| until <= start) {
            untils.pop();
        }
        if untils.len() >= found.node_count as usize {
            return Some(own);
        }
    }
    None
}

/// What to give sbatch or srun.
fn options(context: &Context, own: &NodeOpening) -> String {
    let Some(options) = &own.options else { return String::new() };
    let partition = if context.view().private.partitions { None } else { Some(&options.partition) };
    let named = [
        ("partition", partition),
        ("reservation", options.reservation.as_ref()),
        ("account", options.account.as_ref()),
        ("qos", options.qos.as_ref()),
    ];
    named.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))).join(" ")
}
