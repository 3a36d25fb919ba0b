//! One job: its facts, what it holds on each node, and its use over time.

use json::merged;
use proto::accounting::{self, JobRecord, JobSelector};
use proto::control::Target;
use proto::query::{JobQuery, Level};
use proto::{Code, JobKey, Refusal};
use select_tres::NodeShare;
use serde_json::{Value, json};
use trestle_core::{Job, Node};

use super::queue;
use crate::http::cache::lock;
use crate::http::context::Context;
use crate::http::response::Problem;
use crate::view::{self, live_use};

const MOST_NODES: usize = 32;

pub(super) fn describe(context: &Context) -> Result<String, Problem> {
    let target = context.target()?;
    let (key, facts) = match in_queue(context, &target) {
        Ok(job) => (job.key(), merged(queue::row(context, job), live(context, job))),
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
    let jobs = vec![JobSelector { job: target.job, task, offset: target.offset, step: None }];
    let page = context.past_jobs(accounting::JobQuery { jobs, ..accounting::JobQuery::default() })?;
    page.jobs.into_iter().min_by_key(|job| job.id != target.job).ok_or_else(Refusal::unknown_job)
}

fn past(job: &JobRecord) -> Value {
    let tres = queue::counts(if job.allocated.is_empty() { &job.requested } else { &job.allocated }.clone());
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
    let mut cores: Vec<u32> = share.cpus.iter().map(|cpu| cpu / config.threads_per_core.max(1)).collect();
    cores.dedup();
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
