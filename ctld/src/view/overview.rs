//! Every node and unfinished job, for the map and the metrics, borrowed from the snapshot.

use gres::Device;
use proto::device::LiveUse;
use proto::query::NodeState;
use proto::{JobId, Refusal};
use trestle_core::{Job, Node, Service};

use super::access::View;
use super::availability::{Availability, GpuStatus, Judge, live_use};
use super::nodes::{NodeStates, named_nodes};

pub struct NodeOverview<'a> {
    pub node: &'a Node,
    pub state: NodeState,
    pub cpus: u32,
    pub allocated_cpus: u32,
    pub allocated_memory_mb: u64,
    pub partitions: Vec<&'a str>,
    /// Those that the caller may see.
    pub jobs: Vec<&'a Job>,
    pub gpus: Vec<GpuOverview<'a>>,
}

pub struct GpuOverview<'a> {
    pub device: &'a Device,
    pub status: GpuStatus,
    /// How much of it jobs hold, from 0 to 1.
    pub held: f64,
    pub obstacle: Option<String>,
    pub live: Option<&'a LiveUse>,
}

/// The unfinished jobs that squeue would list, by rising id.
pub fn jobs<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Job> {
    let unlisted = view.unlisted_partitions();
    let is_listed = move |job: &Job| job.partitions().iter().any(|name| !unlisted.contains(&name.as_str()));
    view.snapshot.jobs.unfinished().map(|job| &**job).filter(move |job| view.sees_job(job) && is_listed(job))
}

/// The nodes of a hostlist or else all that sinfo would list, in sinfo's order.
pub fn listed_nodes<'a>(view: &View<'a>, list: Option<&str>) -> Result<Vec<&'a Node>, Refusal> {
    let unlisted = view.unlisted_partitions();
    let is_hidden = |node: &Node| {
        let mut partitions = partitions_of(view, node).peekable();
        partitions.peek().is_some() && partitions.all(|name| unlisted.contains(&name))
    };
    let mut nodes = named_nodes(view, list)?;
    nodes.retain(|node| node.service != Service::Future && (list.is_some() || !is_hidden(node)));
    Ok(nodes)
}

fn partitions_of<'a>(view: &View<'a>, node: &Node) -> impl Iterator<Item = &'a str> + use<'a> {
    let id = node.id;
    let partitions = view.snapshot.policy.partitions.iter().filter(move |partition| partition.nodes.contains(id));
    partitions.map(|partition| partition.config.name.as_str())
}

/// The same nodes, with what they hold.
pub fn nodes<'a>(view: &View<'a>, list: Option<&str>) -> Result<Vec<NodeOverview<'a>>, Refusal> {
    let snapshot = view.snapshot;
    let states = NodeStates::new(view);
    let unlisted = view.unlisted_partitions();
    let mut judge = Judge::new(view);
    let mut nodes = Vec::new();
    for node in listed_nodes(view, list)? {
        let partitions = partitions_of(view, node).filter(|name| !view.private.partitions && !unlisted.contains(name));
        let held = snapshot.cluster.node(node.id);
        let cpus = held.map_or(node.config.cpus, |held| held.usable_cpus().len());
        let allocated_cpus = held.map_or(0, |held| held.used_cpus().len());
        let holdings = held.into_iter().flat_map(|held| held.holdings());
        let jobs = holdings.filter_map(|holding| snapshot.jobs.get(holding.holder as JobId)).map(|job| &**job);
        let gpus = (0..).zip(&node.inventory.devices).filter(|(_, device)| device.is_gpu());
        let gpus = gpus.map(|(place, device)| {
            let Availability { status, held, obstacle } = judge.availability(node, place, device);
            GpuOverview { device, status, held, obstacle, live: live_use(node, place) }
        });
        nodes.push(NodeOverview {
            node,
            state: states.of(node, allocated_cpus >= cpus),
            cpus,
            allocated_cpus,
            allocated_memory_mb: held.map_or(0, |held| held.used_memory_mb()),
            partitions: partitions.collect(),
            jobs: jobs.filter(|job| view.sees_job(job)).collect(),
            gpus: gpus.collect(),
        });
    }
    Ok(nodes)
}
