//! Nodes as sinfo and scontrol show them.

use std::collections::{HashMap, HashSet};

use conf::hostlist;
use proto::Refusal;
use proto::query::{BaseState, NodeFlag, NodeInfo, NodeList, NodeQuery, NodeState};
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{Node, Partition, Power, Reservation, Service};

use super::access::{View, require_public};

/// What is worked out once for all the nodes of a reply.
struct Claims<'a> {
    /// The reservations in force, by node.
    reservations: HashMap<&'a str, Vec<&'a Reservation>>,
    /// The nodes that a waiting job is planned to start on.
    planned: HashSet<String>,
}

impl<'a> View<'a> {
    pub fn nodes(&self, query: &NodeQuery) -> Result<NodeList, Refusal> {
        let claims = self.claims();
        let mut nodes = Vec::new();
        for node in self.named_nodes(query.nodes.as_deref())? {
            let all: Vec<&Partition> = self
                .snapshot
                .partitions
                .iter()
                .map(|partition| &**partition)
                .filter(|partition| partition.nodes.contains(node.id))
                .collect();
            let listed: Vec<_> = all.iter().filter(|partition| query.all || self.lists_partition(partition)).collect();
            if (all.is_empty() || !listed.is_empty()) && (query.future || node.service != Service::Future) {
                let names =
                    listed.iter().filter(|_| !self.private.partitions).map(|partition| partition.config.name.clone());
                nodes.push(NodeInfo { partitions: names.collect(), ..self.node(node, &all, &claims) });
            }
        }
        let partitions = self.partitions(query.all).unwrap_or_default();
        Ok(NodeList { cluster: self.snapshot.config.cluster_name.clone(), nodes, partitions })
    }

    /// The nodes of a hostlist, or all.
    pub fn named_nodes(&self, list: Option<&str>) -> Result<Vec<&'a Node>, Refusal> {
        require_public(self.private.nodes && !self.snapshot.config.mcs.private_data, "nodes")?;
        let snapshot = self.snapshot;
        let mut names = match list {
            None => snapshot.node_ids.keys().map(|name| name.to_string()).collect(),
            Some(list) => hostlist::expand(list)
                .map_err(|cause| Refusal::new("Invalid node name specified").note(cause.to_string()))?,
        };
        names.retain(|name| snapshot.node_ids.contains_key(name.as_str()));
        hostlist::sort(&mut names);
        names.dedup();
        Ok(names
            .iter()
            .filter_map(|name| snapshot.node_named(name))
            .map(|node| &**node)
            .filter(|node| self.sees_node(node))
            .collect())
    }

    /// Each node's state, which needs to know the reservations and the plan.
    pub fn states(&self) -> impl Fn(&Node, bool) -> NodeState + use<'a> {
        let claims = self.claims();
        move |node, is_full| {
            let reservations = claims.reservations.get(&*node.name).map_or(&[][..], Vec::as_slice);
            state(node, is_full, reservations, claims.planned.contains(&*node.name))
        }
    }

    fn claims(&self) -> Claims<'a> {
        let mut reservations: HashMap<_, Vec<_>> = HashMap::new();
        for reservation in self.snapshot.reservations.values().filter(|reservation| reservation.is_active(self.now)) {
            reservation.nodes.iter().for_each(|name| reservations.entry(&**name).or_default().push(&**reservation));
        }
        let lists: HashSet<&str> =
            self.snapshot.estimates.values().map(|estimate| estimate.nodelist.as_str()).collect();
        Claims { reservations, planned: lists.into_iter().flat_map(hostlist::expand).flatten().collect() }
    }

    fn node(&self, node: &Node, partitions: &[&Partition], claims: &Claims) -> NodeInfo {
        let (config, daemon, ledger) = (&node.config, node.daemon.as_deref(), &self.snapshot.ledger);
        let held = self.snapshot.cluster.node(node.id);
        let effective_cpus = held.map_or(config.cpus, |held| held.usable_cpus().len());
        let allocated_cpus = held.map_or(0, |held| held.used_cpus().len());
        let allocated_memory_mb = held.map_or(0, |held| held.used_memory_mb());
        let mut allocated = Tres::of(allocated_cpus.into(), allocated_memory_mb, 0);
        for own in held.map(|held| held.used().gres).unwrap_or_default() {
            allocated.add(TresName::gres(&own.name, own.kind.as_deref()), own.count);
        }
        let reservations = claims.reservations.get(&*node.name).map_or(&[][..], Vec::as_slice);
        let reports = node.report.iter().flat_map(|report| &report.devices);
        let sole_user = held.and_then(|held| held.holdings().find(|holding| holding.terms.exclusive_user));
        let sole_user = sole_user
            .and_then(|holding| self.snapshot.jobs.get(&(holding.holder as u32)))
            .filter(|job| self.sees_job(job));
        let keeper = self.snapshot.label_keepers(node.id).find(|job| self.sees_job(job));
        NodeInfo {
            name: node.name.to_string(),
            address: config.address.clone(),
            hostname: config.hostname.clone(),
            port: config.port,
            state: state(node, allocated_cpus >= effective_cpus, reservations, claims.planned.contains(&*node.name)),
            reason: node.reason.as_ref().map(|reason| reason.text.clone()).unwrap_or_default(),
            reason_user: node.reason.as_ref().map(|reason| reason.user.clone()).unwrap_or_default(),
            reason_uid: node.reason.as_ref().map_or(0, |reason| reason.uid),
            reason_time: node.reason.as_ref().map(|reason| reason.time),
            resume_after: node.resume_after,
            comment: node.comment.clone().unwrap_or_default(),
            extra: node.extra.clone().unwrap_or_default(),
            partitions: Vec::new(),
            reservation: reservations
                .iter()
                .find(|own| self.sees_reservation(own))
                .map(|own| own.name.clone())
                .unwrap_or_default(),
            owner: sole_user.map(|job| format!("{}({})", job.spec.owner.user, job.uid())).unwrap_or_default(),
            mcs_label: keeper.and_then(|job| job.spec.ask.mcs_label.clone()).unwrap_or_default(),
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
            configured_tres: ledger.shown(&self.billed(node, partitions)).to_string(),
            allocated_tres: ledger.shown(&allocated).to_string(),
            watts: reports.filter_map(|device| device.live.as_ref()?.power_watts).reduce(u32::saturating_add),
            architecture: daemon.map(|daemon| daemon.architecture.clone()).unwrap_or_default(),
            operating_system: daemon.map(|daemon| daemon.operating_system.clone()).unwrap_or_default(),
            version: daemon.map(|daemon| daemon.version.clone()).unwrap_or_default(),
            boot_time: daemon.map(|daemon| daemon.boot_time),
            daemon_start: daemon.map(|daemon| daemon.started),
            last_busy: Some(node.last_busy).filter(|&time| time > 0),
        }
    }

    /// What the node offers to jobs.
    pub fn capacity(&self, node: &Node) -> Tres {
        let cpus = self.snapshot.cluster.node(node.id).map_or(node.config.cpus, |held| held.usable_cpus().len());
        let mut tres = Tres::of(cpus.into(), node.config.memory_mb, 0);
        for (name, kind, count) in node.inventory.totals() {
            tres.add(TresName::gres(&name, kind.as_deref()), count);
        }
        tres
    }

    /// Its capacity, with the highest billing that any of its partitions gives that.
    fn billed(&self, node: &Node, partitions: &[&Partition]) -> Tres {
        let capacity = self.capacity(node);
        let in_partition = |partition: &&Partition| {
            let mut tres = capacity.clone();
            self.snapshot.ledger.bill(&partition.config.name, &mut tres);
            tres
        };
        partitions.iter().map(in_partition).max_by_key(|tres| tres.get(&TresName::Billing)).unwrap_or(capacity)
    }
}

fn state(node: &Node, is_full: bool, reservations: &[&Reservation], is_planned: bool) -> NodeState {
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
        NodeFlag::Reserved => !reservations.is_empty(),
        NodeFlag::PoweredDown => node.power == Power::Off,
        NodeFlag::NotResponding => !node.responding && node.power == Power::On && base != BaseState::Future,
        NodeFlag::PoweringUp => node.power == Power::PoweringUp,
        NodeFlag::Planned => is_planned && base == BaseState::Idle,
    };
    NodeState { base, flags: NodeFlag::ALL.into_iter().filter(has).collect() }
}

/// The devices that are closed to new jobs, such as `gpu:2(IDX:1,3)`.
fn drained_gres(node: &Node) -> String {
    let closed = node.closed_devices.keys().filter_map(|&place| {
        Some((node.inventory.devices.get(place as usize)?.name.as_str(), node.inventory.index_of(place)?))
    });
    let mut closed: Vec<_> = closed.collect();
    closed.sort_unstable();
    let entry = |alike: &[(&str, u32)]| {
        format!("{}:{}(IDX:{})", alike[0].0, alike.len(), gres::text::ranges(alike.iter().map(|(_, index)| *index)))
    };
    closed.chunk_by(|a, b| a.0 == b.0).map(entry).collect::<Vec<_>>().join(",")
}
