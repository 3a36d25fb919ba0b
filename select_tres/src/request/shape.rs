//! A request as the fitting code sees it.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use conf::SelectUnit;
use gres::{Conditions, GPU};
use smallvec::SmallVec;

use super::constraint::Constraint;
use super::distribution::Distribution;
use crate::{NodeId, NodeSet, Resources, Terms};

/// The amounts that a job divides among its nodes as they have room: its tasks, then each [`Count::Job`].
pub(crate) type Portion = SmallVec<[u32; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tasks {
    PerNode(u32),
    /// `most` is for one node.
    Total {
        count: u32,
        most: u32,
    },
    /// For GPUs that are counted by the job.
    PerGpu(u32),
}

/// How much memory is wanted, in MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    PerNode(u64),
    PerCpu(u64),
    PerGpu(u64),
    /// `--mem=0`, or no default.
    All,
}

impl Memory {
    pub(crate) fn named_by(ask: &Resources) -> Option<Self> {
        ask.mem_per_node.map(Self::PerNode).or(ask.mem_per_cpu.map(Self::PerCpu)).or(ask.mem_per_gpu.map(Self::PerGpu))
    }

    /// For so many nodes, CPUs and GPUs. `None` for all that the nodes have.
    pub(crate) fn total(self, nodes: u64, cpus: u64, gpus: u64) -> Option<u64> {
        match self {
            Self::PerNode(each) => Some(each.saturating_mul(nodes)),
            Self::PerCpu(each) => Some(each.saturating_mul(cpus)),
            Self::PerGpu(each) => Some(each.saturating_mul(gpus)),
            Self::All => None,
        }
    }
}

/// How many of a GRES are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Count {
    Node(u64),
    Task(u64),
    /// On as many sockets as the tasks take.
    Socket(u64),
    /// `total` batches of `batch`, at least one on each node; `slot` is their place in a [`Portion`].
    Job {
        total: u32,
        batch: u32,
        slot: usize,
    },
}

/// What a job requests of one GRES.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GresRequest {
    pub name: Arc<str>,
    pub kind: Option<Arc<str>>,
    pub count: Count,
    /// The most that may be on one socket.
    pub per_socket: Option<u32>,
    /// What is counted are these millionths of a GPU.
    pub fraction: Option<u32>,
}

impl GresRequest {
    pub fn is_whole_gpu(&self) -> bool {
        &*self.name == GPU && self.fraction.is_none()
    }

    pub fn is_share(&self) -> bool {
        self.fraction.is_some() || gres::is_sharing(&self.name)
    }

    /// Whether it can be met from a card that is divided in this way.
    pub fn accepts(&self, sharing: &str) -> bool {
        if self.fraction.is_some() { sharing != gres::TILE } else { *self.name == *sharing }
    }

    pub fn can_share(&self, device: &gres::Device) -> bool {
        device.sharings.iter().any(|sharing| self.accepts(&sharing.name))
    }

    pub fn is_on_gpu(&self) -> bool {
        self.is_whole_gpu() || self.is_share()
    }

    pub fn label(&self) -> String {
        gres::text::label(&self.name, self.kind.as_deref())
    }
}

/// What a job leaves to the system on each of its nodes: `--core-spec` or `--thread-spec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Specialized {
    Cores(u32),
    Threads(u32),
}

/// What one node must give: the numbers that vary most among jobs. It dereferences to the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub tasks: Tasks,
    pub cpus_per_task: u32,
    pub memory: Memory,
    pub common: Arc<CommonShape>,
}

impl Deref for Shape {
    type Target = CommonShape;

    fn deref(&self) -> &CommonShape {
        &self.common
    }
}

impl DerefMut for Shape {
    fn deref_mut(&mut self) -> &mut CommonShape {
        Arc::make_mut(&mut self.common)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CommonShape {
    pub tasks_per_socket: Option<u32>,
    pub tasks_per_core: Option<u32>,
    pub cpus_per_gpu: Option<u32>,
    pub min_cpus: u32,
    pub max_cpus: Option<u32>,
    pub max_cpus_per_socket: Option<u32>,
    pub min_sockets: u32,
    pub min_cores_per_socket: u32,
    pub threads_per_core: Option<u32>,
    pub unit: SelectUnit,
    pub overcommit: bool,
    /// It takes every CPU.
    pub whole_node: bool,
    pub specialized: Option<Specialized>,
    /// It is a step, and what the node keeps from jobs was settled when its job was placed.
    pub in_job: bool,
    /// A node's share has enough CPUs for its memory at this rate.
    pub max_mem_per_cpu: Option<u64>,
    pub max_mem_per_node: Option<u64>,
    pub tmp_disk_mb: u64,
    pub gres: Vec<GresRequest>,
    pub gpu_mem: Option<u64>,
    pub gpu_constraint: Conditions,
    pub gpu_prefer: Conditions,
    /// MIG instances cannot work together, so only a request for one GPU to a task, or for their type, may have them.
    pub slices: bool,
    pub enforce_binding: Option<bool>,
    pub spread_shares: bool,
    pub emptiest_card: bool,
    pub one_task_per_card: bool,
    pub distribution: Distribution,
    pub terms: Terms,
}

/// Which nodes, and how many.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub min: u32,
    pub max: u32,
    /// It takes as many nodes as it can have, not as few as it needs.
    pub greedy: bool,
    /// The only numbers of nodes that will do, rising. Without any, all from `min` to `max` will.
    pub sizes: Vec<u32>,
    /// Rising.
    pub required: Vec<NodeId>,
    /// A node list longer than the job: it picks from these.
    pub among: Vec<NodeId>,
    pub excluded: Vec<NodeId>,
    /// The node of each rank, with `--distribution=arbitrary`.
    pub ranks: Vec<NodeId>,
    pub constraint: Constraint,
    pub contiguous: bool,
    pub least_loaded: bool,
    /// Tasks are dealt evenly, instead of filling the first node.
    pub even: bool,
    pub switches: Option<u32>,
    pub segment: Option<u32>,
    pub spread_segments: bool,
    pub consolidate_segments: bool,
    /// Stands for its partition's topology, and is zero for the cluster's default.
    pub topology: u64,
}

/// An even share of `need` for each of so many nodes.
pub(crate) fn even_share(whole: &[u32], need: &[u32], nodes: u32) -> Portion {
    whole.iter().zip(need).map(|(whole, need)| need.div_ceil(nodes.max(1)).max((*whole).min(1))).collect()
}

impl Span {
    pub(crate) fn allows(&self, nodes: u32) -> bool {
        self.sizes.is_empty() || self.sizes.binary_search(&nodes).is_ok()
    }

    /// The candidates that `--nodelist` and `--exclude` leave.
    pub(crate) fn narrow<'a>(&self, candidates: &'a NodeSet) -> Cow<'a, NodeSet> {
        let mut nodes = Cow::Borrowed(candidates);
        let only = if self.required.len() as u32 >= self.max { &self.required } else { &self.among };
        if !only.is_empty() {
            nodes = Cow::Owned(only.iter().copied().filter(|node| candidates.contains(*node)).collect());
        }
        for node in &self.excluded {
            nodes.to_mut().remove(*node);
        }
        nodes
    }
}

impl Shape {
    /// What all nodes must give together. Tasks count as none unless they have a total of their own.
    pub fn need(&self) -> Portion {
        let tasks = if let Tasks::Total { count, .. } = self.tasks { count } else { 0 };
        let totals = self.gres.iter().filter_map(|wanted| match wanted.count {
            Count::Job { total, .. } => Some(total),
            _ => None,
        });
        std::iter::once(tasks).chain(totals).collect()
    }

    pub fn even_share(&self, nodes: u32) -> Portion {
        let need = self.need();
        even_share(&need, &need, nodes)
    }

    /// The least that one node can give.
    pub fn least(&self) -> Portion {
        self.need().iter().map(|need| (*need).min(1)).collect()
    }

    pub fn tasks_in(&self, portion: &[u32]) -> u32 {
        match self.tasks {
            Tasks::PerNode(tasks) => tasks,
            Tasks::Total { .. } => portion[0],
            Tasks::PerGpu(tasks) => {
                portion[1..].iter().fold(0u32, |sum, gpus| sum.saturating_add(*gpus)).saturating_mul(tasks)
            }
        }
    }

    /// How many of a GRES request go with a portion, on a node whose sockets have this many CPUs to use.
    pub fn amount(&self, wanted: &GresRequest, portion: &[u32], cpus_per_socket: u32) -> u64 {
        let tasks = u64::from(self.tasks_in(portion));
        match wanted.count {
            Count::Node(count) => count,
            Count::Task(count) => count.saturating_mul(tasks),
            Count::Job { batch, slot, .. } => u64::from(batch) * u64::from(portion[slot]),
            Count::Socket(count) => count.saturating_mul(match self.tasks_per_socket {
                Some(most) => tasks.div_ceil(most.into()),
                None => self.task_cpus(tasks).div_ceil(cpus_per_socket.max(1).into()),
            }),
        }
    }

    fn task_cpus(&self, tasks: u64) -> u64 {
        u64::from(self.cpus_per_task) * if self.overcommit { 1 } else { tasks }
    }

    /// The CPUs that go with these tasks and GPUs on one node, before rounding to cores.
    pub fn cpus(&self, tasks: u32, gpus: u64) -> u64 {
        let for_gpus = gpus.saturating_mul(self.cpus_per_gpu.unwrap_or(0).into());
        let for_memory = match (self.max_mem_per_cpu, self.memory) {
            (Some(most), Memory::PerNode(memory)) => memory.div_ceil(most),
            (Some(most), Memory::PerGpu(memory)) => memory.saturating_mul(gpus).div_ceil(most),
            _ => 0,
        };
        self.task_cpus(tasks.into()).max(for_gpus).max(for_memory).max(self.min_cpus.into())
    }

    /// What per-GPU options multiply: whole GPUs, and fractions as one each.
    pub fn gpus(&self, portion: &[u32], cpus_per_socket: u32) -> u64 {
        let gpus = self.gres.iter().filter(|wanted| &*wanted.name == GPU);
        gpus.fold(0, |sum, wanted| sum.saturating_add(self.amount(wanted, portion, cpus_per_socket)))
    }

    pub fn uses_gpus(&self) -> bool {
        self.gres.iter().any(GresRequest::is_on_gpu)
    }
}
