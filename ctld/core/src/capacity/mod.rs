//! The owner of capacity: who holds which cores, devices and licenses, now and as reserved.

mod channels;
mod cohorts;
mod fences;
mod guest_list;
mod healing;
mod kept;
mod licenses;
mod part_size;
mod parts;
mod published;
mod reconfigure;
mod recurrence;
mod reservation_admin;
mod reservation_nodes;
mod reservation_times;
mod reservation_upkeep;
mod reservation_words;
mod reservations;
mod reserved;
#[cfg(test)]
mod tests;
mod topologies;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::Arc;

use channels::Channels;
use cohorts::Cohorts;
use conf::Config;
use imbl::OrdMap;
pub(crate) use licenses::{KeptLicenses, LicenseNeed, LicenseUse};
use proto::{JobId, Time};
pub(crate) use published::KeptForHealing;
pub(crate) use reservation_nodes::Surroundings;
use reservation_upkeep::Watch;
use reserved::Reserved;
use select_tres::{Allocation, Cluster, FOREVER, Fence, Hardware, Holder, NodeId, NodeSpec, Status, clique_of};

use crate::accounts::Standing;
use crate::model::{Job, License, Node, Reservation, in_node_order};

/// What decides whether a started job can be preempted: its partition and its standing.
pub(crate) type Class = (String, Standing);

#[derive(Clone)]
pub(crate) struct Capacity {
    config: Arc<Config>,
    /// The selector's picture of each node. A holder is a job's id, or an earmark.
    cluster: Cluster,
    /// A node has joined or left an NVLink domain since the selector was told of them.
    have_cliques_changed: bool,
    channels: Channels,
    /// Where each node that a job holds stands in the job's placement.
    positions: BTreeMap<(JobId, NodeId), u32>,
    /// The jobs that hold anything.
    holders: BTreeMap<Class, BTreeSet<JobId>>,
    cohorts: Cohorts,
    /// Those of them that have ended or been given notice.
    leaving: BTreeSet<JobId>,
    /// Suspended jobs that resume as soon as their CPUs are free.
    awaiting_cpus: BTreeSet<JobId>,
    kept: OrdMap<JobId, kept::Kept>,
    licenses: OrdMap<String, License>,
    /// For each license, the jobs that hold it, each with how many and with the job's reservation.
    license_holders: BTreeMap<String, BTreeMap<JobId, (u32, Option<String>)>>,
    /// Licenses in use, by reservation and name.
    reserved_licenses_used: BTreeMap<(String, String), u32>,
    reservations: OrdMap<String, Arc<Reservation>>,
    /// The same, with their nodes' ids.
    reserved: Vec<Reserved>,
    /// The generation of the nodes that those ids were looked up in.
    reserved_among: u64,
    /// Those of them that have parts of nodes.
    fences: Vec<Fence>,
    /// The names of those that are magnetic and in force.
    magnets: Vec<String>,
    watch: Watch,
}

impl Capacity {
    /// With no node yet. Call `index_reservations` once there are.
    pub fn new(config: Arc<Config>, reservations: Vec<Reservation>) -> Self {
        let licenses = config.licenses.iter().map(|it| (it.name.clone(), License { total: it.count, used: 0 }));
        let mut watch = Watch::default();
        watch.is_due = !reservations.is_empty();
        Self {
            licenses: licenses.collect(),
            have_cliques_changed: false,
            channels: Channels::new(config.imex.map(|imex| imex.channels)),
            config,
            cluster: Cluster::default(),
            positions: BTreeMap::new(),
            holders: BTreeMap::new(),
            cohorts: Cohorts::default(),
            leaving: BTreeSet::new(),
            awaiting_cpus: BTreeSet::new(),
            kept: OrdMap::new(),
            license_holders: BTreeMap::new(),
            reserved_licenses_used: BTreeMap::new(),
            reservations: reservations.into_iter().map(|it| (it.name.clone(), Arc::new(it))).collect(),
            reserved: Vec::new(),
            reserved_among: 0,
            fences: Vec::new(),
            magnets: Vec::new(),
            watch,
        }
    }

    /// For asking what fits where.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Takes in a node's hardware, devices, weight and features. What is held on it stays held.
    pub fn set_node(&mut self, node: &Node) {
        let clique = self.cluster.node(node.id).and_then(|known| clique_of(&known.spec().inventory));
        self.have_cliques_changed |= clique != clique_of(&node.inventory);
        self.cluster.set_node(node.id, spec_of(node));
    }

    pub fn set_closed_devices(&mut self, node: &Node) {
        self.cluster.set_closed(node.id, &Vec::from_iter(node.closed_devices.keys().copied()));
    }

    pub fn set_unreliable(&mut self, id: NodeId, is_unreliable: bool) {
        self.cluster.set_unreliable(id, is_unreliable);
    }

    /// True if that is a change.
    pub fn set_status(&mut self, id: NodeId, status: Status) -> bool {
        let is_change = self.cluster.node(id).is_some_and(|node| node.status() != status);
        if is_change {
            self.cluster.set_status(id, status);
        }
        is_change
    }

    pub fn channels(&self) -> &Channels {
        &self.channels
    }

    /// The selector packs for the mix of requests that it has seen.
    pub fn observe(&mut self, job: &Job) {
        self.cluster.observe(&job.request);
    }

    /// Keeps that mix, and how long reservations have idled, through a rebuild.
    pub fn take_over(&mut self, old: &Self) {
        self.cluster.adopt_mix(&old.cluster);
        self.watch.last_use.clone_from(&old.watch.last_use);
    }

    /// Books all that a started job holds.
    pub fn occupy(&mut self, job: &Job) {
        let Some(run) = job.run() else { return };
        self.hold_nodes(job);
        for &position in &run.held {
            if let Some(node) = run.node_at(position) {
                self.positions.insert((job.id, node), position);
                self.watch_taken(node);
            }
        }
        self.holders.entry((run.placement.partition.clone(), job.standing)).or_default().insert(job.id);
        self.cohorts.enter(job);
        self.note_intentions(job);
        self.take_licenses(job);
        if let Some(channel) = run.placement.imex_channel {
            self.channels.take(job.id, channel);
        }
    }

    fn hold_nodes(&mut self, job: &Job) {
        let Some(run) = job.run() else { return };
        let mut held = Cow::Borrowed(&run.placement.allocation);
        if run.nodes_at(&run.held).count() < held.nodes.len() {
            let present = run.held.iter().filter(|&&position| run.node_at(position).is_some());
            held.to_mut().nodes = present.filter_map(|&position| run.share_at(position).cloned()).collect();
        }
        self.cluster.hold(job.id.into(), job.uid(), &in_node_order(&held), expected_end(job));
        if job.suspension().is_some() {
            self.cluster.suspend(job.id.into());
        }
    }

    fn note_intentions(&mut self, job: &Job) {
        if (job.has_ended() && !job.keeps_nodes()) || job.notice().is_some() {
            self.leaving.insert(job.id);
        }
        if job.suspension().is_some_and(|suspension| suspension.ends_by_itself) {
            self.awaiting_cpus.insert(job.id);
        } else {
            self.awaiting_cpus.remove(&job.id);
        }
    }

    /// Call it when a job that holds resources has ended, been given notice or a new limit, or been suspended or resumed.
    pub fn follow(&mut self, job: &Job) {
        self.cluster.set_end(job.id.into(), expected_end(job));
        self.cohorts.follow(job);
        if job.run().is_some() && !job.is_over() {
            self.note_intentions(job);
        }
    }

    /// Frees the job's CPUs, and leaves it the rest.
    pub fn suspend(&mut self, id: JobId) {
        self.cluster.suspend(id.into());
    }

    pub fn resume(&mut self, id: JobId) {
        self.cluster.resume(id.into());
    }

    pub fn release_node(&mut self, id: JobId, node: NodeId) {
        self.cluster.release_node(id.into(), node);
        self.positions.remove(&(id, node));
        self.watch_released(node);
    }

    /// For a started job whose standing has changed.
    pub fn change_class(&mut self, before: &Job, job: &Job) {
        self.leave_class(before);
        self.cohorts.follow(job);
        self.holders.entry((job.partition(), job.standing)).or_default().insert(job.id);
    }

    fn leave_class(&mut self, job: &Job) {
        let class = (job.partition(), job.standing);
        if let Some(jobs) = self.holders.get_mut(&class) {
            jobs.remove(&job.id);
            if jobs.is_empty() {
                self.holders.remove(&class);
            }
        }
    }

    /// For a job whose nodes have all been released.
    pub fn vacate(&mut self, job: &Job) {
        if job.run().is_none() {
            return;
        }
        self.leave_class(job);
        self.cohorts.leave(job.id);
        self.leaving.remove(&job.id);
        self.kept.remove(&job.id);
        self.return_licenses(job);
        self.channels.give_back(job.id);
    }

    /// Keeps an allocation from all others until a time, though the `awaited` still have parts of it.
    pub fn earmark(&mut self, uid: u32, allocation: &Allocation, until: Time, awaited: &[Holder]) -> Holder {
        self.cluster.earmark(uid, allocation, until, awaited)
    }

    pub fn release_earmark(&mut self, earmark: Holder) {
        self.cluster.release(earmark);
    }

    /// Where a node that the job holds stands in its placement.
    pub fn position(&self, job: JobId, node: NodeId) -> Option<u32> {
        self.positions.get(&(job, node)).copied()
    }

    pub fn holders(&self) -> &BTreeMap<Class, BTreeSet<JobId>> {
        &self.holders
    }

    pub fn cohorts(&self) -> &Cohorts {
        &self.cohorts
    }

    pub fn leaving(&self) -> &BTreeSet<JobId> {
        &self.leaving
    }

    pub fn awaiting_cpus(&self) -> &BTreeSet<JobId> {
        &self.awaiting_cpus
    }

    /// What is kept up piecemeal, to compare with the same built afresh.
    pub fn indexes(&self) -> impl PartialEq + Debug + '_ {
        let jobs = (&self.holders, &self.cohorts, &self.leaving, &self.awaiting_cpus);
        (&self.licenses, &self.license_holders, jobs, &self.channels)
    }

    /// The same for what depends on how the nodes are numbered.
    pub fn indexes_by_node(&self, node_count: usize) -> impl PartialEq + Debug + '_ {
        let mut holdings = BTreeMap::new();
        for id in 0..node_count as NodeId {
            for held in self.cluster.node(id).into_iter().flat_map(|node| node.holdings()) {
                holdings.insert((id, held.holder), (&held.share, held.until, held.suspended));
            }
        }
        (&self.positions, holdings)
    }
}

fn expected_end(job: &Job) -> Time {
    let limit = if job.suspension().is_some() { None } else { job.limit_time() };
    let ended = if job.keeps_nodes() { None } else { job.ended() };
    ended.or(job.notice().map(|notice| notice.grace_ends)).or(limit).unwrap_or(FOREVER)
}

fn spec_of(node: &Node) -> NodeSpec {
    let config = &node.config;
    let cores = config.cores().max(1);
    // `CPUs=` may count threads, cores or sockets.
    let cores_per_socket = if config.cpus < cores { 1 } else { config.cores_per_socket };
    let threads_per_core = (config.cpus / cores).max(1);
    let renumbered = |cpu: &u32| cpu * threads_per_core / config.threads_per_core.max(1);
    let hardware = Hardware {
        sockets: config.sockets,
        cores_per_socket,
        threads_per_core,
        memory_mb: config.memory_mb,
        tmp_disk_mb: config.tmp_disk_mb,
        reserved_cores: config.core_spec_count,
        reserved_cpus: config.cpu_spec_list.iter().map(renumbered).collect(),
        reserved_memory_mb: config.mem_spec_limit_mb,
        restricted_cores_per_gpu: config.restricted_cores_per_gpu,
    };
    NodeSpec { hardware, inventory: node.inventory.clone(), weight: config.weight, features: config.features.clone() }
}
