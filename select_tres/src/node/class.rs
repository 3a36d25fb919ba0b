//! How a node is built, and what is worked out once for all nodes that are built alike.

use std::sync::Arc;

use gres::Inventory;

use crate::{Bits, NodeSet};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hardware {
    /// Of all boards together.
    pub sockets: u32,
    pub cores_per_socket: u32,
    /// Give 1 for a node whose `CPUs=` counts cores although they have threads.
    pub threads_per_core: u32,
    pub memory_mb: u64,
    pub tmp_disk_mb: u64,
    /// `CoreSpecCount`: kept from jobs, taken from the end of each socket in turn.
    pub reserved_cores: u32,
    /// `CpuSpecList`.
    pub reserved_cpus: Vec<u32>,
    /// `MemSpecLimit`.
    pub reserved_memory_mb: u64,
    /// `RestrictedCoresPerGPU`: this many cores beside each GPU are kept from jobs without GPUs.
    pub restricted_cores_per_gpu: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeSpec {
    pub hardware: Hardware,
    pub inventory: Arc<Inventory>,
    pub weight: u32,
    /// The active ones.
    pub features: Vec<String>,
}

/// Where in the node a device is.
#[derive(Debug)]
pub(crate) struct Location {
    /// An index into [`Class::domains`].
    pub domain: usize,
    /// `None` if it is as near to one socket as to another.
    pub socket: Option<u32>,
    /// The first device that could stand in for it: of the same name, beside the same cores and linked alike.
    pub twin: u32,
}

#[derive(Debug)]
pub(crate) struct Class {
    pub id: u32,
    /// Without what tells one card from another.
    pub spec: Arc<NodeSpec>,
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads: u32,
    pub usable_cpus: Bits,
    pub usable_cores: Bits,
    /// Cores that only jobs with GPUs may have.
    pub restricted_cores: Bits,
    pub memory_mb: u64,
    /// The distinct sets of cores that devices are beside.
    pub domains: Vec<Bits>,
    pub locations: Vec<Location>,
    pub gpus: Bits,
    /// By place and place; empty if no device is linked.
    links: Vec<Vec<u32>>,
}

/// The nodes of one class.
#[derive(Clone, Debug)]
pub(crate) struct Members {
    pub class: Arc<Class>,
    pub nodes: NodeSet,
}

/// The part of a node's description that decides its class.
pub(crate) fn anonymous(spec: &NodeSpec) -> NodeSpec {
    let mut spec = spec.clone();
    for device in &mut Arc::make_mut(&mut spec.inventory).devices {
        device.uuid = None;
        device.files.clear();
    }
    spec.features.sort_unstable();
    spec
}

fn links(spec: &NodeSpec) -> Vec<Vec<u32>> {
    let inventory = &spec.inventory;
    let devices = &inventory.devices;
    if devices.iter().all(|device| device.links.iter().all(|count| *count == 0)) {
        return Vec::new();
    }
    let index: Vec<usize> =
        (0..devices.len() as u32).map(|place| inventory.index_of(place).unwrap_or(0) as usize).collect();
    let listed = |from: usize, to: usize| devices[from].links.get(index[to]).copied().unwrap_or(0);
    let between = |a: usize, b: usize| {
        if a != b && devices[a].name == devices[b].name { listed(a, b).max(listed(b, a)) } else { 0 }
    };
    (0..devices.len()).map(|a| (0..devices.len()).map(|b| between(a, b)).collect()).collect()
}

/// So many cores from the ends of the sockets in turn, beginning with the last.
pub(crate) fn last_cores(count: u32, sockets: u32, per_socket: u32) -> Bits {
    let turns = 0..count.min(sockets * per_socket);
    turns.map(|turn| (sockets - turn % sockets) * per_socket - 1 - turn / sockets).collect()
}

fn usable_cores(hardware: &Hardware, sockets: u32, per_socket: u32, threads: u32) -> Bits {
    let mut cores = Bits::range(0..sockets * per_socket);
    cores.subtract(&last_cores(hardware.reserved_cores, sockets, per_socket));
    for cpu in &hardware.reserved_cpus {
        cores.remove(cpu / threads);
    }
    cores
}

impl Class {
    pub fn new(id: u32, spec: Arc<NodeSpec>) -> Self {
        let hardware = &spec.hardware;
        let sockets = hardware.sockets.max(1);
        let cores_per_socket = hardware.cores_per_socket.max(1);
        let threads = hardware.threads_per_core.max(1);
        let mut class = Self {
            id,
            sockets,
            cores_per_socket,
            threads,
            usable_cpus: Bits::new(),
            usable_cores: usable_cores(hardware, sockets, cores_per_socket, threads),
            restricted_cores: Bits::new(),
            memory_mb: hardware.memory_mb.saturating_sub(hardware.reserved_memory_mb),
            domains: Vec::new(),
            locations: Vec::new(),
            gpus: spec.inventory.named(gres::GPU).map(|(place, _)| place).collect(),
            links: links(&spec),
            spec,
        };
        class.usable_cpus = class.cpus_of(&class.usable_cores);
        for place in 0..class.spec.inventory.devices.len() {
            class.locate(place);
        }
        for place in class.gpus.clone().iter() {
            let near = class.near(place).intersection(&class.usable_cores).difference(&class.restricted_cores);
            class.restricted_cores.union_with(&near.lowest(class.spec.hardware.restricted_cores_per_gpu));
        }
        class
    }

    fn locate(&mut self, place: usize) {
        let devices = &self.spec.inventory.devices;
        let all = self.sockets * self.cores_per_socket;
        let listed: Bits = devices[place].cores.iter().copied().filter(|core| *core < all).collect();
        let near = if listed.is_empty() { Bits::range(0..all) } else { listed };
        let first = near.first().map(|core| core / self.cores_per_socket);
        let socket = first.filter(|socket| near.is_subset(&self.socket_cores(*socket)));
        let domain = self.domains.iter().position(|known| *known == near).unwrap_or_else(|| {
            self.domains.push(near);
            self.domains.len() - 1
        });
        let is_twin = |other: &usize| {
            let mut thirds = (0..devices.len() as u32).filter(|third| ![place, *other].contains(&(*third as usize)));
            self.locations[*other].domain == domain
                && devices[*other].name == devices[place].name
                && (self.links.is_empty()
                    || thirds.all(|third| self.link(place as u32, third) == self.link(*other as u32, third)))
        };
        let twin = (0..place).find(is_twin).unwrap_or(place) as u32;
        self.locations.push(Location { domain, socket, twin });
    }

    pub fn device(&self, place: u32) -> &gres::Device {
        &self.spec.inventory.devices[place as usize]
    }

    pub fn socket_of(&self, place: u32) -> Option<u32> {
        self.locations[place as usize].socket
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn link(&self, a: u32, b: u32) -> u32 {
        self.links.get(a as usize).map_or(0, |row| row[b as usize])
    }

    /// The cores beside a device.
    pub fn near(&self, place: u32) -> &Bits {
        &self.domains[self.locations[place as usize].domain]
    }

    pub fn socket_cores(&self, socket: u32) -> Bits {
        Bits::range(socket * self.cores_per_socket..(socket + 1) * self.cores_per_socket)
    }

    pub fn cpus_of(&self, cores: &Bits) -> Bits {
        if self.threads == 1 {
            return cores.clone();
        }
        cores.iter().flat_map(|core| core * self.threads..(core + 1) * self.threads).collect()
    }

    /// The cores that have all their threads among these CPUs.
    pub fn whole_cores(&self, cpus: &Bits) -> Bits {
        if self.threads == 1 {
            return cpus.clone();
        }
        let has_siblings = |first: u32| (1..self.threads).all(|thread| cpus.contains(first + thread));
        cpus.iter().filter(|cpu| cpu % self.threads == 0 && has_siblings(*cpu)).map(|cpu| cpu / self.threads).collect()
    }
}
