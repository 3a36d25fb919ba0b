//! Jobs: the queue a page at a time, why a job waits, and one job in full.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use itertools::Itertools;
use json::merged;
use proto::accounting::{self, JobRecord, JobSelector, Tres, TresName};
use proto::control::{Reply, Request, Target};
use proto::query::{JobQuery, Level};
use proto::{Code, JobKey, Refusal};
use select_tres::NodeShare;
use serde_json::{Value, json};
use trestle_core::{Job, Node};

use crate::http::cache::lock;
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view::{self, live_use, overview};

const PAGE: usize = 50;
const MOST_NODES: usize = 32;
/// After each explanation the core is left alone for this many times as long as that took.
const PAUSE: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Waiting jobs come first, in the order of their priority.
pub(super) fn list(context: &Context) -> Result<String, Problem> {
    let search = context.parameter("search").unwrap_or_default().to_lowercase();
    let words: Vec<&str> = search.split_whitespace().take(8).collect();
    let state = context.parameter("state");
    let snapshot = &context.snapshot;
    let mut waiting = 0;
    let mut running = 0;
    let mut jobs = Vec::new();
    let view = context.view();
    for job in overview::jobs(&view).filter(|job| words.is_empty() || matches(context, job, &words)) {
        let is_waiting = job.is_pending();
        let count = if is_waiting { &mut waiting } else { &mut running };
        *count += u64::from(job.task_count());
        if state.is_none_or(|state| (state == "waiting") == is_waiting) {
            let priority = if is_waiting { snapshot.policy.priority(job) } else { 0 };
            jobs.push(((!is_waiting, Reverse(priority), job.submitted_id(), job.task_index(), job.id), job));
        }
    }
    let pages = jobs.len().div_ceil(PAGE).max(1);
    let page = context.number::<usize>("page")?.unwrap_or(1).clamp(1, pages);
    if page < pages {
        jobs.select_nth_unstable_by_key(page * PAGE, |(rank, _)| *rank);
        jobs.truncate(page * PAGE);
    }
    jobs.sort_unstable_by_key(|(rank, _)| *rank);
    let rows: Value = jobs.iter().skip((page - 1) * PAGE).map(|(_, job)| row(context, job)).collect();
    Ok(json!({"waiting": waiting, "running": running, "page": page, "pages": pages, "jobs": rows}).to_string())
}

fn matches(context: &Context, job: &Job, words: &[&str]) -> bool {
    let details = job.details();
    let reason = context.snapshot.reason(job).to_string();
    let parts: [&str; 8] = [
        &job.label(),
        &details.name,
        &job.spec.owner.user,
        details.account.as_deref().unwrap_or_default(),
        &job.partition(),
        job.shown_state().name(),
        if job.is_pending() { reason.as_str() } else { "" },
        job.run().map_or("", |run| &run.placement.nodelist),
    ];
    let text = parts.join(" ").to_lowercase();
    let is_on = |word: &str| job.run().is_some_and(|run| run.placement.nodes.iter().any(|node| **node == *word));
    words.iter().all(|word| text.contains(word) || is_on(word))
}

pub(super) fn row(context: &Context, job: &Job) -> Value {
    let details = job.details();
    let snapshot = &context.snapshot;
    let tres: &Tres = job.run().map_or(&job.requested, |run| &run.placement.tres);
    let estimate = if job.is_pending() { snapshot.queue.estimates().get(&job.id) } else { None };
    json!({
        "id": job.id,
        "label": job.label(),
        "name": details.name,
        "user": job.spec.owner.user,
        "account": details.account,
        "partition": job.partition(),
        "state": job.shown_state().name(),
        "reason": job.is_pending().then(|| snapshot.reason(job).to_string()),
        "tres": counts(tres.to_amounts()),
        "gpus": tres.amount(&TresName::gres(gres::GPU, None)),
        "nodes": job.run().map(|run| &run.placement.nodelist),
        "submit": job.submitted,
        "start": job.run().map(|run| run.start),
        "end": job.ended(),
        "expected": estimate.map(|estimate| estimate.start),
        "seconds": if job.is_pending() { context.now - job.submitted } else { job.elapsed(context.now) },
        "limit_minutes": job.time_limit,
    })
}

fn counts(counts: Vec<(String, impl serde::Serialize)>) -> Value {
    counts.into_iter().map(|(name, count)| (name, json!(count))).collect()
}

/// Only the core can say, so the page's questions reach it one at a time, with pauses.
pub(super) fn why(context: &Context) -> Result<String, Problem> {
    let target = context.target()?;
    let _alone = lock(&context.server.explaining);
    let asked = Instant::now();
    let reply = context.control(Request::Why(target), &mut Vec::new());
    std::thread::sleep((asked.elapsed() * PAUSE).min(LONGEST_PAUSE));
    let Reply::Lines(lines) = reply? else { return Err(unexpected().into()) };
    Ok(json!(lines).to_string())
}

/// One job: its facts, what it holds on each node, and its use over time.
pub(super) fn describe(context: &Context) -> Result<String, Problem> {
    let target = context.target()?;
    let (key, facts) = match in_queue(context, &target) {
        Ok(job) => (job.key(), merged(row(context, job), live(context, job))),
        Err(refusal) if refusal.code == Code::UnknownJob => {
            let record = in_history(context, &target)?;
            (JobKey { job: record.id, attempt: record.attempt }, past(&record))
        }
        Err(refusal) => return Err(refusal.into()),
    };
    let mut series = lock(&context.server.series).of(key);
    if context.view().private.nodes {
        series["load"] = json!([]);
    }
    Ok(merged(facts, json!({"series": series})).to_string())
}

/// An id that is both an array's and a record's stands for the record, which is what the page's links mean by it.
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

fn in_history(context: &Context, target: &Target) -> Result<JobRecord, Refusal> {
    let task = target.tasks.as_deref().map(str::parse).transpose().map_err(|_| Refusal::unknown_job())?;
    let jobs = vec![JobSelector { job: target.job, task, offset: target.offset, step: None, sluid: target.sluid }];
    let page = context.past_jobs(accounting::JobQuery { jobs, ..accounting::JobQuery::default() })?;
    page.jobs.into_iter().min_by_key(|job| job.id != target.job).ok_or_else(Refusal::unknown_job)
}

fn past(job: &JobRecord) -> Value {
    let tres = counts(if job.allocated.is_empty() { &job.requested } else { &job.allocated }.clone());
    json!({
        "id": job.id,
        "label": job.array_id.zip(job.array_task).map_or(job.id.to_string(), |(array, task)| format!("{array}_{task}")),
        "name": job.name,
        "user": job.user,
        "account": job.account,
        "partition": job.partition,
        "state": job.state.name(),
        "gpus": tres.get("gres/gpu").unwrap_or(&json!(0)),
        "tres": tres,
        "nodes": job.start.map(|_| &job.nodes),
        "submit": job.submit,
        "start": job.start,
        "end": job.end,
        "seconds": job.end.zip(job.start).map_or(0, |(end, start)| end - start - job.suspended_seconds as i64),
        "limit_minutes": job.time_limit,
        "qos": job.qos,
        "exit": [job.exit.code, job.exit.signal],
        "shares": [],
    })
}

fn live(context: &Context, job: &Job) -> Value {
    let shares = job.run().into_iter().flat_map(|run| run.placement.nodes.iter().zip(&run.placement.allocation.nodes));
    let shares = shares
        .take(MOST_NODES)
        .filter_map(|(name, own)| Some(share(context, job, context.snapshot.nodes.named(name)?, own)));
    json!({
        "qos": job.details().qos,
        "exit": job.ended().map(|_| [job.exit().code, job.exit().signal]),
        "shares": shares.collect::<Value>(),
    })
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
