//! What the user said, and the site's rules that complete it.

pub use job::Resources as Ask;

use crate::NodeId;

/// The nodes of an [`Ask`]'s `nodelist` and `exclude`, which the caller looks up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Named {
    /// In the order given, repeats included.
    pub required: Vec<NodeId>,
    pub excluded: Vec<NodeId>,
}

/// The smallest part of a node that is handed out: `CR_CPU`, `CR_Core` or `CR_Socket`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unit {
    Cpu,
    #[default]
    Core,
    Socket,
}

/// A partition's `OverSubscribe=`, with the most jobs that may be on one CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OverSubscribe {
    #[default]
    No,
    /// Jobs get whole nodes.
    Exclusive,
    /// Among jobs that say `--oversubscribe`.
    Yes(u32),
    Force(u32),
}

/// Which jobs with a security label keep their nodes for that label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LabelSelect {
    #[default]
    Never,
    /// Those with `--exclusive=mcs`.
    OnDemand,
    Always,
}

/// The rules of one partition, with the cluster's filled in where it has none. Sizes are in MiB; zero is like `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Defaults {
    pub unit: Unit,
    /// The `_Memory` of `CR_Core_Memory`. Without it memory is checked against the node's size but not used up.
    pub track_memory: bool,
    pub one_task_per_core: bool,
    /// `CR_LLN`, or the partition's `LLN=YES`.
    pub least_loaded: bool,
    pub pack_nodes: bool,
    /// `CR_CORE_DEFAULT_DIST_BLOCK`.
    pub block_sockets: bool,
    /// `ENFORCE_BINDING_GRES`.
    pub enforce_binding: bool,
    /// `MULTIPLE_SHARING_GRES_PJ`: a job's shards or MPS units may come from several GPUs of a node.
    pub spread_shares: bool,
    /// `LL_SHARED_GRES`: a part of a card comes from the emptiest instead of the fullest.
    pub emptiest_card: bool,
    /// `ONE_TASK_PER_SHARING_GRES`.
    pub one_task_per_sharing: bool,
    /// Every GRES name that may be asked for: GresTypes, and what plugins offer.
    pub gres_names: Vec<String>,
    /// Set at most one of this and the next. With neither, nor a default per GPU, a job gets all of a node's memory.
    pub mem_per_cpu: Option<u64>,
    pub mem_per_node: Option<u64>,
    pub mem_per_gpu: Option<u64>,
    pub cpus_per_gpu: Option<u32>,
    pub max_mem_per_cpu: Option<u64>,
    pub max_mem_per_node: Option<u64>,
    /// For all jobs of the partition together.
    pub max_cpus_per_node: Option<u32>,
    pub max_cpus_per_socket: Option<u32>,
    /// The partition's name.
    pub partition: String,
    pub min_nodes: Option<u32>,
    pub max_nodes: Option<u32>,
    pub oversubscribe: OverSubscribe,
    pub exclusive_user: bool,
    pub label_select: LabelSelect,
}
