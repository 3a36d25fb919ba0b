//! Nodes and their devices as commands show them.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::PartitionInfo;
use crate::accounting::get;
use crate::device::{Health, LiveUse};
use crate::{JobId, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum BaseState {
    #[default]
    Unknown,
    Down,
    Idle,
    Allocated,
    Mixed,
    Future,
}

/// In the order that scontrol lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum NodeFlag {
    Cloud,
    Completing,
    Drain,
    #[strum(to_string = "DYNAMIC_NORM")]
    Dynamic,
    Fail,
    Maintenance,
    /// It is to power down once idle.
    PowerDown,
    PoweringDown,
    RebootRequested,
    RebootIssued,
    Reserved,
    PoweredDown,
    NotResponding,
    PoweringUp,
    /// Idle, and kept for a job that is planned to start.
    Planned,
}

impl NodeState {
    pub fn has(&self, flag: NodeFlag) -> bool {
        self.flags.contains(&flag)
    }

    /// The base state, then each flag.
    pub fn names(&self) -> Vec<String> {
        std::iter::once(self.base.to_string()).chain(self.flags.iter().map(NodeFlag::to_string)).collect()
    }
}

message! {
    pub struct NodeQuery {
        /// A hostlist. Names that are no node's are passed over.
        pub nodes: Option<String>,
        /// Also partitions that are hidden or closed to the caller's groups, and nodes that are only in those.
        pub all: bool,
        /// Also nodes in state FUTURE.
        pub future: bool,
    }

    pub struct NodeList {
        pub cluster: String,
        pub nodes: Vec<NodeInfo>,
        pub partitions: Vec<PartitionInfo>,
    }

    pub struct NodeState {
        pub base: BaseState,
        /// Sorted.
        pub flags: Vec<NodeFlag>,
    }

    pub struct NodeInfo {
        pub name: String,
        pub address: String,
        pub hostname: String,
        pub port: u16,
        pub state: NodeState,
        pub reason: String,
        pub reason_user: String,
        pub reason_uid: u32,
        pub reason_time: Option<Time>,
        pub resume_after: Option<Time>,
        /// `RESUME` or `DOWN`, if a reboot is to end in that state.
        pub next_state: String,
        pub comment: String,
        pub extra: String,
        /// The cloud's names for the machine that it runs on, and for that machine's kind.
        pub instance_id: String,
        pub instance_type: String,
        /// For how many seconds it is idle before it is powered down. Unset is for ever.
        pub suspend_time: Option<u32>,
        pub partitions: Vec<String>,
        pub reservation: String,
        /// The user who holds it with `--exclusive=user`.
        pub owner: String,
        /// The security label that its jobs keep it for.
        pub mcs_label: String,
        pub boards: u32,
        pub sockets: u32,
        pub cores_per_socket: u32,
        pub threads_per_core: u32,
        pub cpus: u32,
        /// Without those kept for the system.
        pub effective_cpus: u32,
        pub allocated_cpus: u32,
        pub specialized_cores: u32,
        pub specialized_cpus: String,
        pub specialized_memory_mb: u64,
        pub restricted_cores_per_gpu: u32,
        /// The CPUs of those cores.
        pub gpu_cpus: String,
        pub cpu_bind: String,
        pub memory_mb: u64,
        pub allocated_memory_mb: u64,
        pub free_memory_mb: Option<u64>,
        pub tmp_disk_mb: u64,
        /// In hundredths.
        pub load: Option<u32>,
        pub weight: u32,
        pub features: Vec<String>,
        pub active_features: Vec<String>,
        pub gres: String,
        pub gres_used: String,
        pub gres_drained: String,
        pub configured_tres: String,
        pub allocated_tres: String,
        /// What its devices draw now, where that is measured.
        pub watts: Option<u32>,
        pub energy: Energy,
        pub architecture: String,
        pub operating_system: String,
        pub version: String,
        pub boot_time: Option<Time>,
        pub daemon_start: Option<Time>,
        pub last_busy: Option<Time>,
    }

    /// What a node's devices have drawn, from its first report of their power to its last.
    #[derive(Copy)]
    pub struct Energy {
        pub since: Time,
        pub until: Time,
        pub joules: u64,
    }

    pub struct DeviceInfo {
        pub node: String,
        /// The GRES name: `gpu`, or a plugin's.
        pub name: String,
        /// Among the node's devices of that name, as in `IDX:`.
        pub index: u32,
        /// Its place in the node's inventory, which `control::Request::DrainDevice` takes.
        pub device: u32,
        pub type_name: String,
        pub id: String,
        pub files: Vec<String>,
        pub attributes: Vec<(String, String)>,
        pub memory_mb: Option<u64>,
        pub health: Health,
        pub fault: String,
        /// The reason that an admin gave for closing it, or else where its repair stands.
        pub drained: Option<String>,
        /// Whether its node takes jobs.
        pub node_available: bool,
        /// Whether the caller's job could have all of it now.
        pub is_free: bool,
        /// Why not, if it is healthy and no job holds it.
        pub obstacle: Option<String>,
        pub holders: Vec<DeviceHolder>,
        pub live: Option<LiveUse>,
    }

    pub struct DeviceHolder {
        /// Unset, like the user, where PrivateData hides the job.
        pub job: Option<JobId>,
        pub user: String,
        /// What it was asked for as: `gpu`, `mps`, `shard` or `tile`.
        pub name: String,
        pub units: u64,
        pub capacity: u64,
    }
}

impl DeviceInfo {
    /// The model that was detected, or else the GRES type.
    pub fn model(&self) -> &str {
        Some(get(&self.attributes, "model")).filter(|model| !model.is_empty()).unwrap_or(&self.type_name)
    }

    /// `healthy`, `warning`, `failed` or `drained`.
    pub fn condition(&self) -> &'static str {
        match self.health {
            Health::Failed => "failed",
            Health::Warning => "warning",
            Health::Healthy if self.drained.is_some() => "drained",
            Health::Healthy => "healthy",
        }
    }
}
