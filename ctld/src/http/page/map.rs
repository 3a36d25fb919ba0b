//! Every node in brief, and one in full.

use std::collections::BTreeMap;

use crate::view::glance::{GpuStatus, NodeGlance};
use proto::query::{Reply, Request};
use serde_json::{Value, json};

use super::{Problem, Visit, queue};
use crate::http::unexpected;

fn letter(status: GpuStatus) -> char {
    match status {
        GpuStatus::Free => 'f',
        GpuStatus::Allocated => 'a',
        GpuStatus::Idle => 'i',
        GpuStatus::Shared => 's',
        GpuStatus::Unhealthy => 'x',
        GpuStatus::Unavailable => 'o',
    }
}

fn letters(own: &NodeGlance) -> String {
    own.gpus.iter().map(|gpu| letter(gpu.status)).collect()
}

fn state(own: &NodeGlance) -> String {
    own.state.names().collect::<Vec<_>>().join("+").to_lowercase()
}

/// Nodes are lists, not objects, since there may be ten thousand. map.js names their parts.
pub(super) fn all(visit: &Visit) -> Result<String, Problem> {
    let (mut nodes, mut jobs) = (Vec::new(), BTreeMap::new());
    for own in visit.glance().nodes(None)? {
        for job in &own.jobs {
            jobs.entry(job.id).or_insert_with(|| (job.label(), &job.spec.owner.user, &job.details().name));
        }
        let kind = own.gpus.first().and_then(|gpu| gpu.device.kind.as_ref().or(gpu.device.attributes.get("model")));
        let ids: Vec<_> = own.jobs.iter().map(|job| job.id).collect();
        let cpus = (own.allocated_cpus, own.cpus);
        let (name, is_open) = (&*own.node.name, own.node.takes_jobs());
        nodes.push((name, state(&own), is_open, own.partitions.join(","), kind, cpus, letters(&own), ids));
    }
    serde_json::to_string(&(nodes, jobs)).map_err(|_| Problem::failed())
}

pub(super) fn one(visit: &Visit) -> Result<String, Problem> {
    let unknown = || Problem::missing(format!("there is no node {}", visit.subject));
    let (glance, name) = (visit.glance(), Some(visit.subject.as_str()));
    if visit.snapshot.node_named(&visit.subject).is_none() && !glance.private().nodes {
        return Err(unknown());
    }
    let own = glance.nodes(name)?.next().ok_or_else(unknown)?;
    let Reply::Devices(mut devices) = visit.view(&Request::Devices { nodes: name.map(str::to_owned) })? else {
        return Err(unexpected().into());
    };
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
        "jobs": own.jobs.iter().map(|job| queue::row(visit, job)).collect::<Value>(),
    });
    Ok(json::merged(node, json::devices(&devices)).to_string())
}
