//! Every node in brief, and one in full.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::jobs;
use crate::http::context::Context;
use crate::http::response::Problem;
use crate::view::GpuStatus;
use crate::view::overview::{self, GpuOverview, NodeOverview};

fn letter(status: GpuStatus) -> char {
    match status {
        GpuStatus::Free => 'f',
        GpuStatus::Allocated => 'a',
        GpuStatus::Idle => 'i',
        GpuStatus::Shared => 's',
        GpuStatus::Unhealthy => 'x',
        GpuStatus::Unavailable => 'o',
        GpuStatus::Reserved => 'r',
        GpuStatus::Stranded => 't',
        GpuStatus::Closed => 'c',
    }
}

fn letters(own: &NodeOverview) -> String {
    own.gpus.iter().map(|gpu| letter(gpu.status)).collect()
}

fn kind<'a>(gpu: &GpuOverview<'a>) -> Option<&'a String> {
    gpu.device.kind.as_ref().or(gpu.device.attributes.get("model"))
}

/// Why the node takes no jobs, or else why those of its GPUs that no job holds are not free.
fn note(own: &NodeOverview) -> String {
    match &own.node.reason {
        Some(reason) if !own.node.takes_jobs() => reason.text.clone(),
        _ => own.gpus.iter().filter_map(|gpu| gpu.obstacle.as_deref()).unique().join("; "),
    }
}

fn state(own: &NodeOverview) -> String {
    own.state.names().join("+").to_lowercase()
}

/// Nodes are lists, not objects, since there may be ten thousand. map.js names their parts.
pub(super) fn all(context: &Context) -> Result<String, Problem> {
    let mut nodes = Vec::new();
    let mut jobs = BTreeMap::new();
    for own in overview::nodes(&context.view(), None)? {
        for job in &own.jobs {
            jobs.entry(job.id).or_insert_with(|| (job.label(), &job.spec.owner.user, &job.details().name));
        }
        let kinds: Vec<_> = own.gpus.iter().map(kind).dedup_with_count().collect();
        let ids: Vec<_> = own.jobs.iter().map(|job| job.id).collect();
        let cpus = (own.allocated_cpus, own.cpus);
        let name = &*own.node.name;
        let is_open = own.node.takes_jobs();
        nodes.push((name, state(&own), is_open, own.partitions.join(","), kinds, cpus, letters(&own), ids, note(&own)));
    }
    serde_json::to_string(&(nodes, jobs)).map_err(|_| Problem::failed())
}

pub(super) fn one(context: &Context) -> Result<String, Problem> {
    let unknown = || Problem::missing(format!("there is no node {}", context.subject));
    let view = context.view();
    let name = Some(context.subject.as_str());
    if context.snapshot.nodes.named(&context.subject).is_none() && !view.private.nodes {
        return Err(unknown());
    }
    let own = overview::nodes(&view, name)?.into_iter().next().ok_or_else(unknown)?;
    let mut devices = crate::view::devices(&view, name)?;
    devices.retain(|device| device.name == gres::GPU);
    let node = json!({
        "name": &*own.node.name,
        "state": state(&own),
        "reason": own.node.reason.as_ref().map(|reason| &reason.text),
        "partitions": own.partitions,
        "features": own.node.config.features,
        "cpus": [own.allocated_cpus, own.cpus],
        "memory_mb": [own.allocated_memory_mb, own.node.config.memory_mb],
        "load": own.node.responding.then(|| f64::from(own.node.load) / 100.0),
        "letters": letters(&own),
        "jobs": own.jobs.iter().map(|job| jobs::row(context, job)).collect::<Value>(),
    });
    Ok(json::merged(node, json::devices(&devices)).to_string())
}
