//! Clusters and requests in a few words.

use std::sync::Arc;

use gres::{Counted, Device, Sharing};
use select_tres::*;

/// Reads options as `name=value` words, with Slurm's names and without the dashes. Nodes are given by number.
pub fn ask(text: &str) -> (Resources, Named) {
    let (mut ask, mut named) = (Resources::default(), Named::default());
    for word in text.split_whitespace() {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let (text, number, size) = (Some(value.to_owned()), value.parse().ok(), value.parse().ok());
        let ids = || value.split(',').map(|id| id.parse().unwrap()).collect();
        match name {
            "N" => {
                let (min, max) = value.split_once('-').unwrap_or((value, value));
                (ask.min_nodes, ask.max_nodes) = (min.parse().ok(), max.parse().ok());
            }
            "n" => ask.ntasks = number,
            "c" => ask.cpus_per_task = number,
            "G" => ask.gpus = text,
            "C" => ask.constraint = text,
            "m" => ask.distribution = text,
            "w" => named.required = ids(),
            "x" => named.excluded = ids(),
            "ntasks-per-node" => ask.ntasks_per_node = number,
            "ntasks-per-socket" => ask.ntasks_per_socket = number,
            "ntasks-per-core" => ask.ntasks_per_core = number,
            "ntasks-per-gpu" => ask.ntasks_per_gpu = number,
            "sockets-per-node" => ask.sockets_per_node = number,
            "threads-per-core" => ask.threads_per_core = number,
            "cpus-per-gpu" => ask.cpus_per_gpu = number,
            "switches" => ask.switches = number,
            "segment" => ask.segment = number,
            "relative" => ask.relative = number,
            "mem" => ask.mem_per_node = size,
            "mem-per-cpu" => ask.mem_per_cpu = size,
            "mem-per-gpu" => ask.mem_per_gpu = size,
            "gpu-mem" => ask.gpu_mem = size,
            "gres" => ask.gres = text,
            "gres-flags" => ask.gres_flags = text,
            "gpus-per-node" => ask.gpus_per_node = text,
            "gpus-per-socket" => ask.gpus_per_socket = text,
            "gpus-per-task" => ask.gpus_per_task = text,
            "tres-per-task" => ask.tres_per_task = text,
            "gpu-bind" => ask.gpu_bind = text,
            "tres-bind" => ask.tres_bind = text,
            "gpu-constraint" => ask.gpu_constraint = text,
            "gpu-prefer" => ask.gpu_prefer = text,
            "prefer" => ask.prefer = text,
            "hint" => ask.hint = text,
            "exclusive" => ask.exclusive = text,
            "oversubscribe" => ask.oversubscribe = true,
            "overcommit" => ask.overcommit = true,
            "contiguous" => ask.contiguous = true,
            "spread-segments" => ask.spread_segments = true,
            "consolidate-segments" => ask.consolidate_segments = true,
            "spread-job" => ask.spread_job = true,
            "use-min-nodes" => ask.use_min_nodes = true,
            _ => panic!("no option {name}"),
        }
    }
    (ask, named)
}

pub fn defaults() -> Defaults {
    let gres_names = ["gpu", "mps", "shard", "tile", "token", "nic"].map(String::from).into();
    let select = conf::Select { memory: true, ..Default::default() };
    let sizes = conf::Defaults { memory: Some(conf::Memory::PerCpu(100)), ..Default::default() };
    Defaults { select, sizes, gres_names, ..Defaults::default() }
}

/// A node in the making, with 16000M of memory.
#[derive(Clone)]
pub struct Build(pub NodeSpec);

pub fn node(sockets: u32, cores_per_socket: u32) -> Build {
    let hardware = Hardware { sockets, cores_per_socket, threads_per_core: 1, memory_mb: 16000, ..Hardware::default() };
    Build(NodeSpec { hardware, ..NodeSpec::default() })
}

/// Two sockets, each with four cores and two GPUs.
pub fn four_gpus() -> Build {
    node(2, 4).gpus("tesla", 2, 0..4).gpus("tesla", 2, 4..8)
}

impl Build {
    pub fn with(mut self, edit: impl FnOnce(&mut NodeSpec)) -> Self {
        edit(&mut self.0);
        self
    }

    pub fn gpus(self, kind: &str, count: usize, cores: std::ops::Range<u32>) -> Self {
        let device =
            Device { name: "gpu".into(), kind: Some(kind.into()), cores: cores.collect(), ..Device::default() };
        self.with(|spec| Arc::make_mut(&mut spec.inventory).devices.extend(vec![device; count]))
    }

    pub fn devices(self, edit: impl Fn(usize, &mut Device)) -> Self {
        self.with(|spec| {
            Arc::make_mut(&mut spec.inventory).devices.iter_mut().enumerate().for_each(|(at, own)| edit(at, own))
        })
    }

    pub fn shared(self, name: &str, units: u64) -> Self {
        self.devices(|_, device| device.sharings.push(Sharing { name: name.into(), units }))
    }

    pub fn linked(self, links: impl Fn(usize, usize) -> u32) -> Self {
        let count = self.0.inventory.devices.len();
        self.devices(|a, device| device.links = (0..count).map(|b| if a == b { 0 } else { links(a, b) }).collect())
    }

    pub fn counted(self, name: &str, kind: &str, count: u64, no_consume: bool) -> Self {
        let counted = Counted { name: name.into(), kind: Some(kind.into()), count, no_consume };
        self.with(|spec| Arc::make_mut(&mut spec.inventory).counted.push(counted))
    }

    pub fn weight(self, weight: u32) -> Self {
        self.with(|spec| spec.weight = weight)
    }

    pub fn threads(self, threads: u32) -> Self {
        self.with(|spec| spec.hardware.threads_per_core = threads)
    }

    pub fn features(self, features: &str) -> Self {
        self.with(|spec| spec.features = features.split(',').map(String::from).collect())
    }
}

/// A cluster with one partition. Its jobs are numbered from 1.
pub struct Site {
    pub cluster: Cluster,
    pub defaults: Defaults,
    pub all: NodeSet,
    pub uid: u32,
    jobs: Holder,
}

impl Site {
    pub fn new(nodes: impl IntoIterator<Item = Build>) -> Self {
        let mut site = Self { cluster: Cluster::default(), defaults: defaults(), all: NodeSet::new(), uid: 1, jobs: 0 };
        for (id, node) in (0..).zip(nodes) {
            site.cluster.set_node(id, node.0);
            site.cluster.set_status(id, Status::Up);
            site.all.insert(id);
        }
        site
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope::new(&self.all, self.uid)
    }

    pub fn request(&self, text: &str) -> Request {
        let (ask, named) = ask(text);
        select_tres::resolve(&ask, &self.defaults, &named).unwrap_or_else(|invalid| panic!("{text}: {invalid}"))
    }

    pub fn place(&self, text: &str) -> Result<Allocation, Rejection> {
        self.cluster.place(&self.request(text), &self.scope())
    }

    pub fn hold(&mut self, allocation: &Allocation, until: Time) -> Holder {
        self.jobs += 1;
        self.cluster.hold(self.jobs, self.uid, allocation, until);
        self.jobs
    }

    #[track_caller]
    pub fn run_until(&mut self, text: &str, until: Time) -> Allocation {
        let allocation = self.place(text).expect(text);
        self.hold(&allocation, until);
        allocation
    }

    #[track_caller]
    pub fn run(&mut self, text: &str) -> String {
        show(&self.run_until(text, FOREVER))
    }

    /// Where it would go, or `busy`.
    pub fn peek(&self, text: &str) -> String {
        self.place(text).map_or("busy".to_owned(), |allocation| show(&allocation))
    }

    /// The nodes that it would get, or `busy`.
    pub fn nodes(&self, text: &str) -> String {
        self.place(text).map_or("busy".to_owned(), |allocation| allocation.node_set().to_string())
    }

    #[track_caller]
    pub fn never(&self, text: &str) -> String {
        self.cluster.could_ever_fit(&self.request(text), &self.all).expect_err(text).note()
    }
}

/// Each node as `n0 c0-1 g2-3`, with `g0:2` for two units of a shared card.
pub fn show(allocation: &Allocation) -> String {
    let share = |share: &NodeShare| {
        let whole: Bits = share.devices.iter().filter(|own| own.is_whole()).map(|own| own.device).collect();
        let parts =
            share.devices.iter().filter(|own| !own.is_whole()).map(|own| format!(" g{}:{}", own.device, own.units));
        let whole = if whole.is_empty() { String::new() } else { format!(" g{whole}") };
        format!("n{} c{}{whole}{}", share.node, share.cpus, parts.collect::<String>())
    };
    allocation.nodes.iter().map(share).collect::<Vec<_>>().join("; ")
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % u64::from(bound)) as u32
    }

    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below(high - low + 1)
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.below(chances) == 0
    }
}

/// How many seeds a random test tries; `TRESTLE_SELECTOR_SEEDS` asks for a longer run.
pub fn seeds(usual: u64) -> u64 {
    std::env::var("TRESTLE_SELECTOR_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}
