//! Nodes as sinfo and scontrol show them.

use std::collections::{HashMap, HashSet};

use conf::hostlist;
use itertools::Itertools;
use proto::Refusal;
use proto::query::{BaseState, NodeFlag, NodeInfo, NodeList, NodeQuery, NodeState};
use strum::VariantArray;
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{Node, Partition, Power, Reservation, Service, Snapshot};

use super::access::{View, require_public};

/// What nodes' states depend on beside the nodes, worked out once for a whole reply.
pub(super) struct NodeStates<'a> {
    /// The reservations in force, by node.
    reservations: HashMap<&'a str, Vec<&'a Reservation>>,
    /// The nodes that a waiting job is planned to start on.
    planned: HashSet<String>,
}

impl<'a> NodeStates<'a> {
    pub fn new(view: &View<'a>) -> Self {
        let mut reservations: HashMap<_, Vec<_>> = HashMap::new();
        for reservation in view.snapshot.reservations.values().filter(|it| it.is_active(view.now) && !it.is_partial()) {
            for name in &reservation.nodes {
                reservations.entry(&**name).or_default().push(&**reservation);
            }
        }
        let lists: HashSet<&str> =
            view.snapshot.queue.estimates().values().map(|estimate| estimate.nodelist.as_str()).collect();
        Self { reservations, planned: lists.into_iter().flat_map(hostlist::expand).flatten().collect() }
    }

    fn reservations(&self, node: &Node) -> &[&'a Reservation] {
        self.reservations.get(&*node.name).map_or(&[], Vec::as_slice)
    }

    pub fn of(&self, node: &Node, is_full: bool) -> NodeState {
        let reservations = self.reservations(node);
        let is_working = node.jobs.len() > node.completing as usize;
        let base = match node.service {
            Service::Future => BaseState::Future,
            Service::Down | Service::Unresponsive => BaseState::Down,
            _ if is_working && is_full => BaseState::Allocated,
            _ if is_working => BaseState::Mixed,
            Service::Unknown if node.power == Power::On => BaseState::Unknown,
            Service::Unknown | Service::Up => BaseState::Idle,
        };
        let has = |flag: &NodeFlag| match flag {
            NodeFlag::Cloud => node.config.state == conf::NodeState::Cloud,
            NodeFlag::Completing => node.completing > 0,
            NodeFlag::Drain => node.drain && !node.failing,
            NodeFlag::Dynamic => node.dynamic.is_some(),
            NodeFlag::Fail => node.failing,
            NodeFlag::Maintenance => reservations.iter().any(|reservation| reservation.flags.maintenance),
            NodeFlag::PowerDown => node.power_down_wanted,
            NodeFlag::PoweringDown => node.power == Power::PoweringDown,
            NodeFlag::RebootRequested => node.reboot_request.is_some() && node.reboot.is_none_or(|it| it.for_job),
            NodeFlag::RebootIssued => node.reboot.is_some_and(|reboot| !reboot.for_job),
            NodeFlag::Reserved => !reservations.is_empty(),
            NodeFlag::PoweredDown => node.power == Power::Off,
            NodeFlag::NotResponding => {
                let is_awaited = matches!(node.power, Power::On | Power::PoweringUp) || node.failed_to_start;
                !node.responding && is_awaited && base != BaseState::Future
            }
            NodeFlag::PoweringUp => node.power == Power::PoweringUp || node.reboot.is_some_and(|it| it.for_job),
            NodeFlag::Planned => base == BaseState::Idle && self.planned.contains(&*node.name),
        };
        NodeState { base, flags: NodeFlag::VARIANTS.iter().copied().filter(has).collect() }
    }
}

/// The caller adds the partitions.
pub fn nodes(view: &View, query: &NodeQuery) -> Result<NodeList, Refusal> {
    let states = NodeStates::new(view);
    let mut nodes = Vec::new();
    for node in named_nodes(view, query.nodes.as_deref())? {
        if node.service == Service::Future && !query.future {
            continue;
        }
        let partitions = view.snapshot.policy.partitions.iter().map(|partition| &**partition);
        let partitions: Vec<_> = partitions.filter(|partition| partition.nodes.contains(node.id)).collect();
        let listed = partitions.iter().filter(|partition| query.all || view.lists_partition(partition));
        let mut names: Vec<_> = listed.map(|partition| partition.config.name.clone()).collect();
        if names.is_empty() && !partitions.is_empty() {
            continue;
        }
        if view.private.partitions {
            names.clear();
        }
        nodes.push(NodeInfo { partitions: names, ..node_info(view, node, &partitions, &states) });
    }
    Ok(NodeList { cluster: view.snapshot.config.cluster_name.clone(), nodes, partitions: Vec::new() })
}

/// The nodes of a hostlist, or all, in sinfo's order.
pub(super) fn named_nodes<'a>(view: &View<'a>, list: Option<&str>) -> Result<Vec<&'a Node>, Refusal> {
    require_public(view.private.nodes && !view.snapshot.config.mcs.private_data, "nodes")?;
    let snapshot = view.snapshot;
    let mut names = match list {
        None => snapshot.nodes.iter().map(|node| node.name.to_string()).collect(),
        Some(list) => hostlist::expand(list)
            .map_err(|cause| Refusal::new("Invalid node name specified").note(cause.to_string()))?,
    };
    names.retain(|name| snapshot.nodes.id_of(name).is_some());
    hostlist::sort(&mut names);
    names.dedup();
    let nodes = names.iter().filter_map(|name| snapshot.nodes.named(name)).map(|node| &**node);
    Ok(nodes.filter(|node| view.sees_node(node)).collect())
}

fn node_info(view: &View, node: &Node, partitions: &[&Partition], states: &NodeStates) -> NodeInfo {
    let config = &node.config;
    let daemon = node.daemon.as_ref();
    let ledger = &view.snapshot.policy.ledger;
    let held = view.snapshot.cluster.node(node.id);
    let effective_cpus = held.map_or(config.cpus, |held| held.usable_cpus().len());
    let allocated_cpus = held.map_or(0, |held| held.used_cpus().len());
    let allocated_memory_mb = held.map_or(0, |held| held.used_memory_mb());
    let mut allocated = Tres::of(allocated_cpus.into(), allocated_memory_mb, 0);
    for own in held.map(|held| held.used().gres).unwrap_or_default() {
        allocated.add(TresName::gres(&own.name, own.kind.as_deref()), own.count);
    }
    let reservation = states.reservations(node).iter().find(|own| view.sees_reservation(own));
    let sole_user = held.and_then(|held| held.holdings().find(|holding| holding.terms.exclusive_user));
    let sole_user =
        sole_user.and_then(|holding| view.snapshot.jobs.get(holding.holder as u32)).filter(|job| view.sees_job(job));
    let labelled_job = view.snapshot.label_keepers(node.id).find(|job| view.sees_job(job));
    NodeInfo {
        name: node.name.to_string(),
        address: config.address.clone(),
        hostname: config.hostname.clone(),
        port: config.port,
        state: states.of(node, allocated_cpus >= effective_cpus),
        reason: node.reason.as_ref().map(|reason| reason.text.clone()).unwrap_or_default(),
        reason_user: node.reason.as_ref().map(|reason| reason.user.clone()).unwrap_or_default(),
        reason_uid: node.reason.as_ref().map_or(0, |reason| reason.uid),
        reason_time: node.reason.as_ref().map(|reason| reason.time),
        resume_after: node.resume_after,
        next_state: node.reboot_request.and_then(|it| it.next_state).map(|next| next.to_string()).unwrap_or_default(),
        comment: node.comment.clone().unwrap_or_default(),
        extra: node.extra.clone().unwrap_or_default(),
        instance_id: node.instance_id.clone().unwrap_or_default(),
        instance_type: node.instance_type.clone().unwrap_or_default(),
        suspend_time: node.suspend_seconds(&view.snapshot.config, partitions.iter().map(|it| &it.config)),
        partitions: Vec::new(),
        reservation: reservation.map(|own| own.name.clone()).unwrap_or_default(),
        owner: sole_user.map(|job| format!("{}({})", job.spec.owner.user, job.uid())).unwrap_or_default(),
        mcs_label: labelled_job.and_then(|job| job.spec.ask.mcs_label().clone()).unwrap_or_default(),
        boards: config.boards,
        sockets: config.sockets,
        cores_per_socket: config.cores_per_socket,
        threads_per_core: config.threads_per_core,
        cpus: config.cpus,
        effective_cpus,
        allocated_cpus,
        specialized_cores: config.core_spec_count,
        specialized_cpus: gres::text::ranges(config.cpu_spec_list.iter().copied()),
        specialized_memory_mb: config.mem_spec_limit_mb,
        restricted_cores_per_gpu: config.restricted_cores_per_gpu,
        cpu_bind: config.cpu_bind.unwrap_or_default().to_owned(),
        gpu_cpus: held.map(|held| gres::text::ranges(held.gpu_cpus().iter())).unwrap_or_default(),
        memory_mb: config.memory_mb,
        allocated_memory_mb,
        free_memory_mb: node.free_memory_mb,
        tmp_disk_mb: config.tmp_disk_mb,
        load: daemon.map(|_| node.load),
        weight: config.weight,
        features: config.features.clone(),
        active_features: held.map_or(&config.features, |held| &held.spec().features).clone(),
        gres: held.map(|held| held.describe_gres()).unwrap_or_default(),
        gres_used: held.map(|held| held.describe_gres_used()).unwrap_or_default(),
        gres_drained: drained_gres(node),
        configured_tres: ledger.shown(&billed(view, node, partitions)).to_string(),
        allocated_tres: ledger.shown(&allocated).to_string(),
        watts: node.watts(),
        energy: node.energy,
        architecture: daemon.map(|daemon| daemon.architecture.clone()).unwrap_or_default(),
        operating_system: daemon.map(|daemon| daemon.operating_system.clone()).unwrap_or_default(),
        version: daemon.map(|daemon| daemon.version.clone()).unwrap_or_default(),
        boot_time: daemon.map(|daemon| daemon.boot_time),
        daemon_start: daemon.map(|daemon| daemon.started),
        last_busy: Some(node.last_busy).filter(|&time| time > 0 && node.power == Power::On),
    }
}

/// What the node offers to jobs.
pub(super) fn capacity(snapshot: &Snapshot, node: &Node) -> Tres {
    let cpus = snapshot.cluster.node(node.id).map_or(node.config.cpus, |held| held.usable_cpus().len());
    let mut tres = Tres::of(cpus.into(), node.config.memory_mb, 0);
    for (name, kind, count) in node.inventory.totals() {
        tres.add(TresName::gres(&name, kind.as_deref()), count);
    }
    tres
}

/// The node's capacity, billed as in the dearest of its partitions.
fn billed(view: &View, node: &Node, partitions: &[&Partition]) -> Tres {
    let capacity = capacity(view.snapshot, node);
    let in_partition = |partition: &&Partition| {
        let mut tres = capacity.clone();
        view.snapshot.policy.ledger.bill(&partition.config.name, &mut tres);
        tres
    };
    partitions.iter().map(in_partition).max_by_key(|tres| tres.get(&TresName::Billing)).unwrap_or(capacity)
}

/// The devices that are closed to new jobs, such as `gpu:2(IDX:1,3)`.
fn drained_gres(node: &Node) -> String {
    let closed = node.closed_devices.keys().filter_map(|&place| {
        Some((node.inventory.devices.get(place as usize)?.name.as_str(), node.inventory.index_of(place)?))
    });
    let closed: Vec<_> = closed.sorted().collect();
    let entry = |alike: &[(&str, u32)]| {
        format!("{}:{}(IDX:{})", alike[0].0, alike.len(), gres::text::ranges(alike.iter().map(|(_, index)| *index)))
    };
    closed.chunk_by(|a, b| a.0 == b.0).map(entry).join(",")
}
