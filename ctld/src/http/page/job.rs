//! One job in full: its facts, its attempts, what it holds on each node, and its use over time.

use itertools::Itertools;
use json::merged;
use proto::control::Target;
use proto::query::{JobQuery, Level};
use proto::{Code, JobKey, Refusal};
use select_tres::NodeShare;
use serde_json::{Value, json};
use trestle_core::{Job, Node};

use super::array::Array;
use super::{attempts, jobs, records};
use crate::history;
use crate::http::context::Context;
use crate::http::response::Problem;
use crate::http::series;
use crate::view::{self, live_use};

const MOST_NODES: usize = 32;

/// An array's own id stands for all of its tasks.
pub(super) fn describe(context: &Context) -> Result<String, Problem> {
    let target = Target { step: None, ..context.target()? };
    let mut array = Array::new(context, &target)?;
    let mut recorded = None;
    let why = context.read_history(|history| {
        let mut is_explained = false;
        history::visit_visible(history, &target, |found| {
            is_explained |= history.may_look_into(found.last.uid) && found.attempts[0].end.is_some();
            if !array.add(history, &found) && recorded.is_none() {
                let key = (JobKey { job: found.last.id, attempt: found.last.attempt }, found.last.submit);
                recorded = Some((key, records::row(history, found.last), attempts::describe(history, &found)));
            }
        })?;
        if is_explained { attempts::why_it_ended(history, &target) } else { Ok(Vec::new()) }
    })?;
    if let Some(array) = array.finish() {
        return Ok(merged(array, json!({"why": why})).to_string());
    }

    let (key, facts) = match (in_queue(context, &target), recorded) {
        (Ok(job), Some((key, row, attempts))) => {
            // The record of one waiting task has a narrower label than the queue's.
            let recorded = merged(attempts, json!({"label": row["label"]}));
            (key, merged(live(context, job), recorded))
        }
        // An MCS label shows a job in the queue, and not in the history.
        (Ok(job), None) => ((job.key(), job.submitted), live(context, job)),
        (Err(refusal), Some((key, row, attempts))) if refusal.code == Code::UnknownJob => (key, merged(row, attempts)),
        (Err(refusal), _) => return Err(refusal.into()),
    };
    let hub = context.server.portal.hub()?;
    let mut series = series::columns(&hub.plots.of(&hub.reader, key));
    if context.view().private.nodes {
        series["load"] = json!([]);
    }
    Ok(merged(facts, json!({"series": series, "why": why})).to_string())
}

fn in_queue<'a>(context: &'a Context, target: &Target) -> Result<&'a Job, Refusal> {
    let query = JobQuery { targets: vec![target.clone()], all: true, level: Level::Summary, ..JobQuery::default() };
    let list = view::jobs(&context.view(), &query)?;
    let jobs = &context.snapshot.jobs;
    if target.tasks.is_none()
        && target.offset.is_none()
        && let Some(job) = jobs.get(target.job)
    {
        return Ok(job);
    }
    list.jobs.first().and_then(|first| jobs.get(first.id)).map(|job| &**job).ok_or_else(Refusal::unknown_job)
}

fn live(context: &Context, job: &Job) -> Value {
    let shares = job.run().into_iter().flat_map(|run| run.placement.nodes.iter().zip(&run.placement.allocation.nodes));
    let shares = shares
        .take(MOST_NODES)
        .filter_map(|(name, own)| Some(share(context, job, context.snapshot.nodes.named(name)?, own)));
    merged(jobs::row(context, job), json!({"qos": job.details().qos, "shares": shares.collect::<Value>()}))
}

/// The node's other GPUs are drawn too, unless nodes are private.
fn share(context: &Context, job: &Job, node: &Node, share: &NodeShare) -> Value {
    let config = &node.config;
    let cores: Vec<u32> = share.cpus.iter().map(|cpu| cpu / config.threads_per_core.max(1)).dedup().collect();
    let shows_others = !context.view().private.nodes;
    let gpus = (0..).zip(&node.inventory.devices).filter(|(_, device)| device.is_gpu());
    let gpus = gpus.enumerate().filter_map(|(index, (place, device))| {
        let held = share.devices.iter().find(|own| own.device == place);
        let part = held.filter(|own| gres::is_sharing(&own.name));
        let live = if held.is_some() && job.is_started() { live_use(node, place) } else { None };
        let gpu = json!({
            "index": index,
            "model": device.attributes.get("model").or(device.kind.as_ref()),
            "socket": device.cores.first().map(|core| core / config.cores_per_socket.max(1)),
            "links": device.links,
            "held": held.is_some(),
            "part": part.map(|own| format!("{}/{} {}", own.units, own.capacity, own.name)),
            "utilization": live.and_then(|live| live.utilization),
        });
        (held.is_some() || shows_others).then_some(gpu)
    });
    json!({
        "node": &*node.name,
        "sockets": config.cores() / config.cores_per_socket.max(1),
        "cores_per_socket": config.cores_per_socket,
        "cores": cores,
        "memory_mb": share.memory_mb,
        "gpus": gpus.collect::<Value>(),
    })
}
