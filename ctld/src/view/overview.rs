//! Every node and unfinished job, for the map and the metrics, borrowed from the snapshot.

use gres::Device;
use proto::device::{Health, LiveUse};
use proto::query::NodeState;
use proto::{JobId, Refusal};
use strum::{IntoStaticStr, VariantArray};
use trestle_core::{Job, Node, Service, Snapshot};

use super::access::View;
use super::devices::live_use;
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
    pub live: Option<&'a LiveUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GpuStatus {
    Free,
    Allocated,
    /// Allocated whole, and measured below `idle_gpus.below_percent`.
    #[strum(to_string = "allocated_idle")]
    Idle,
    /// Held in parts.
    Shared,
    /// Faulty or drained, whether or not a job is on it.
    Unhealthy,
    /// Held by no job, but its node takes none or another process is on it.
    Unavailable,
}

/// The unfinished jobs that squeue would list, by rising id.
pub fn jobs<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Job> {
    let unlisted = view.unlisted_partitions();
    let is_listed = move |job: &Job| job.partitions().iter().any(|name| !unlisted.contains(&name.as_str()));
    view.snapshot.jobs.unfinished().map(|job| &**job).filter(move |job| view.sees_job(job) && is_listed(job))
}

/// The nodes of a hostlist or else all that sinfo would list, in sinfo's order.
pub fn nodes<'a>(view: &View<'a>, list: Option<&str>) -> Result<Vec<NodeOverview<'a>>, Refusal> {
    let snapshot = view.snapshot;
    let states = NodeStates::new(view);
    let unlisted = view.unlisted_partitions();
    let mut nodes = Vec::new();
    for node in named_nodes(view, list)? {
        let partitions = snapshot.policy.partitions.iter().filter(|partition| partition.nodes.contains(node.id));
        let mut partitions: Vec<&str> = partitions.map(|partition| &*partition.config.name).collect();
        let is_hidden = !partitions.is_empty() && partitions.iter().all(|name| unlisted.contains(name));
        if node.service == Service::Future || (is_hidden && list.is_none()) {
            continue;
        }
        partitions.retain(|name| !view.private.partitions && !unlisted.contains(name));
        let held = snapshot.cluster.node(node.id);
        let cpus = held.map_or(node.config.cpus, |held| held.usable_cpus().len());
        let allocated_cpus = held.map_or(0, |held| held.used_cpus().len());
        let holdings = held.into_iter().flat_map(|held| held.holdings());
        let jobs = holdings.filter_map(|holding| snapshot.jobs.get(holding.holder as JobId)).map(|job| &**job);
        let gpus = (0..).zip(&node.inventory.devices).filter(|(_, device)| device.is_gpu());
        nodes.push(NodeOverview {
            node,
            state: states.of(node, allocated_cpus >= cpus),
            cpus,
            allocated_cpus,
            allocated_memory_mb: held.map_or(0, |held| held.used_memory_mb()),
            partitions,
            jobs: jobs.filter(|job| view.sees_job(job)).collect(),
            gpus: gpus.map(|(place, device)| gpu(snapshot, node, place, device)).collect(),
        });
    }
    Ok(nodes)
}

fn gpu<'a>(snapshot: &Snapshot, node: &'a Node, place: u32, device: &'a Device) -> GpuOverview<'a> {
    let holdings = snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings());
    let mut held = 0.0;
    let mut is_divided = false;
    for share in holdings.flat_map(|holding| &holding.share.devices).filter(|share| share.device == place) {
        held += share.units as f64 / share.capacity.max(1) as f64;
        is_divided |= gres::is_sharing(&share.name);
    }
    let report = node.report.as_ref().and_then(|report| report.devices.get(place as usize));
    let is_drained = node.closed_devices.get(&place).is_some_and(|closed| closed.by_admin);
    let live = live_use(node, place);
    let idle_below = snapshot.config.extras.idle_gpus.below_percent;
    let status = if is_drained || report.is_some_and(|report| report.health != Health::Healthy) {
        GpuStatus::Unhealthy
    } else if is_divided {
        GpuStatus::Shared
    } else if held > 0.0 {
        let is_idle = live.and_then(|live| live.utilization).is_some_and(|used| used < idle_below);
        if is_idle { GpuStatus::Idle } else { GpuStatus::Allocated }
    } else if !node.takes_jobs() || node.closed_devices.contains_key(&place) {
        GpuStatus::Unavailable
    } else {
        GpuStatus::Free
    };
    GpuOverview { device, status, held: held.min(1.0), live }
}
