//! A light look at every node and job, for the map and the metrics. It borrows from the snapshot and copies little.

use gres::Device;
use proto::device::{Health, LiveUse};
use proto::query::NodeState;
use proto::{Caller, JobId, Refusal, Time};
use trestle_core::{Job, Node, Partition, Service, Snapshot};

use super::access::View;

/// What one caller may see.
pub struct Glance<'a>(View<'a>);

pub struct NodeGlance<'a> {
    pub node: &'a Node,
    pub state: NodeState,
    pub cpus: u32,
    pub allocated_cpus: u32,
    pub allocated_memory_mb: u64,
    pub partitions: Vec<&'a str>,
    /// Those that the caller may see.
    pub jobs: Vec<&'a Job>,
    pub gpus: Vec<GpuGlance<'a>>,
}

pub struct GpuGlance<'a> {
    pub device: &'a Device,
    pub status: GpuStatus,
    /// How much of it jobs hold, from 0 to 1.
    pub held: f64,
    pub live: Option<&'a LiveUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuStatus {
    Free,
    Allocated,
    /// Allocated whole, and measured below `idle_gpus.below_percent`.
    Idle,
    /// Held in parts.
    Shared,
    /// Faulty or drained, whether or not a job is on it.
    Unhealthy,
    /// Held by no job, but its node takes none or another process is on it.
    Unavailable,
}

impl GpuStatus {
    pub const ALL: [Self; 6] =
        [Self::Free, Self::Allocated, Self::Idle, Self::Shared, Self::Unhealthy, Self::Unavailable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Allocated => "allocated",
            Self::Idle => "allocated_idle",
            Self::Shared => "shared",
            Self::Unhealthy => "unhealthy",
            Self::Unavailable => "unavailable",
        }
    }
}

/// What the device at this place in the inventory was last seen doing.
pub fn live_use(node: &Node, place: u32) -> Option<&LiveUse> {
    node.report.as_ref().filter(|_| node.responding)?.devices.get(place as usize)?.live.as_ref()
}

impl<'a> Glance<'a> {
    pub fn new(snapshot: &'a Snapshot, caller: &'a Caller, now: Time) -> Self {
        Self(View::new(snapshot, caller, now))
    }

    /// What PrivateData keeps from this caller.
    pub fn private(&self) -> conf::PrivateData {
        self.0.private
    }

    /// The unfinished jobs that squeue would list, by rising id.
    pub fn jobs(&self) -> impl Iterator<Item = &'a Job> {
        let (view, snapshot) = (&self.0, self.0.snapshot);
        let unlisted = snapshot.partitions.iter().filter(|partition| !view.lists_partition(partition));
        let unlisted: Vec<&String> = unlisted.map(|partition| &partition.config.name).collect();
        let is_listed = move |job: &Job| match &job.run {
            Some(run) => !unlisted.contains(&&run.placement.partition),
            None => job.details().partitions.iter().any(|name| !unlisted.contains(&name)),
        };
        let jobs = snapshot.unfinished.iter().filter_map(|id| snapshot.jobs.get(id)).map(|job| &**job);
        jobs.filter(move |job| view.sees_job(job) && is_listed(job))
    }

    /// The nodes of a hostlist or else all that sinfo would list, in its order.
    pub fn nodes(&self, list: Option<&str>) -> Result<impl Iterator<Item = NodeGlance<'a>>, Refusal> {
        let (view, snapshot, state_of) = (&self.0, self.0.snapshot, self.0.states());
        let is_named = list.is_some();
        let partitions: Vec<(&Partition, bool)> =
            snapshot.partitions.iter().map(|partition| (&**partition, view.lists_partition(partition))).collect();
        Ok(view.named_nodes(list)?.into_iter().filter_map(move |node| {
            let own = || partitions.iter().filter(|(partition, _)| partition.nodes.contains(node.id));
            let listed = || own().filter(|(_, is_listed)| *is_listed);
            if node.service == Service::Future || !is_named && own().next().is_some() && listed().next().is_none() {
                return None;
            }
            let held = snapshot.cluster.node(node.id);
            let cpus = held.map_or(node.config.cpus, |held| held.usable_cpus().len());
            let allocated_cpus = held.map_or(0, |held| held.used_cpus().len());
            let names = listed().filter(|_| !view.private.partitions).map(|(partition, _)| &*partition.config.name);
            let holders = held.into_iter().flat_map(|held| held.holdings());
            let jobs = holders.filter_map(|holding| snapshot.jobs.get(&(holding.holder as JobId))).map(|job| &**job);
            let gpus = (0..).zip(&node.inventory.devices).filter(|(_, device)| device.is_gpu());
            Some(NodeGlance {
                node,
                state: state_of(node, allocated_cpus >= cpus),
                cpus,
                allocated_cpus,
                allocated_memory_mb: held.map_or(0, |held| held.used_memory_mb()),
                partitions: names.collect(),
                jobs: jobs.filter(|job| view.sees_job(job)).collect(),
                gpus: gpus.map(|(place, device)| self.gpu(node, place, device)).collect(),
            })
        }))
    }

    fn gpu(&self, node: &'a Node, place: u32, device: &'a Device) -> GpuGlance<'a> {
        let snapshot = self.0.snapshot;
        let holdings = snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings());
        let (mut held, mut is_divided) = (0.0, false);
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
        GpuGlance { device, status, held: held.min(1.0), live }
    }
}
