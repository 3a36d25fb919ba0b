//! Partitions, reservations, licenses, topology, settings and statistics as commands show them.

use crate::Time;

message! {
    /// Lists are joined with commas, and an empty one sets no condition. An unset limit is no limit.
    pub struct PartitionInfo {
        pub name: String,
        pub is_default: bool,
        /// `UP`, `DOWN`, `DRAIN` or `INACTIVE`.
        pub state: String,
        pub nodelist: String,
        /// The NodeSets that it is made of.
        pub node_sets: String,
        pub total_nodes: u32,
        pub total_cpus: u64,
        pub tres: String,
        pub billing_weights: String,
        pub allow_groups: String,
        pub allow_accounts: String,
        pub deny_accounts: String,
        pub allow_qos: String,
        pub deny_qos: String,
        pub alloc_nodes: String,
        pub alternate: String,
        pub qos: String,
        /// In minutes; unset follows `max_time`.
        pub default_time: Option<u32>,
        pub max_time: Option<u32>,
        /// In minutes; unset follows the cluster's, and `u32::MAX` is no limit.
        pub over_time_limit: Option<u32>,
        pub grace_seconds: u32,
        pub min_nodes: u32,
        pub max_nodes: Option<u32>,
        pub max_cpus_per_node: Option<u32>,
        pub max_cpus_per_socket: Option<u32>,
        pub def_mem_per_cpu: Option<u64>,
        pub def_mem_per_node: Option<u64>,
        pub max_mem_per_cpu: Option<u64>,
        pub max_mem_per_node: Option<u64>,
        /// `DefCpuPerGPU=2,DefMemPerGPU=1000`.
        pub job_defaults: String,
        pub priority_job_factor: u32,
        pub priority_tier: u32,
        /// `NO`, `EXCLUSIVE`, `YES:4` or `FORCE:4`.
        pub oversubscribe: String,
        pub preempt_mode: String,
        pub select_type_parameters: String,
        pub hidden: bool,
        pub root_only: bool,
        pub disable_root_jobs: bool,
        pub exclusive_user: bool,
        pub least_loaded: bool,
        pub requires_reservation: bool,
        pub exclusive_topology: bool,
        pub topology: String,
        pub cpu_bind: String,
        /// Only on a cluster that saves power.
        pub power: Option<PartitionPower>,
    }

    /// In seconds. Unset follows the cluster, and `u32::MAX` is no limit.
    pub struct PartitionPower {
        pub resume_timeout: Option<u32>,
        pub suspend_timeout: Option<u32>,
        pub suspend_time: Option<u32>,
        pub power_down_on_idle: bool,
    }

    pub struct ReservationInfo {
        pub name: String,
        pub start: Time,
        pub end: Time,
        pub active: bool,
        pub nodelist: String,
        pub nodes: u32,
        pub cores: u64,
        pub tres: String,
        pub features: String,
        pub partition: String,
        pub flags: Vec<String>,
        pub users: String,
        pub groups: String,
        pub accounts: String,
        pub licenses: String,
        pub comment: String,
        /// Empty if it has whole nodes.
        pub parts: Vec<ReservedPart>,
        pub qos: String,
        pub allowed_partitions: String,
        /// The seconds of `PURGE_COMP`.
        pub purge_after: Option<u64>,
    }

    pub struct ReservedPart {
        pub node: String,
        /// Such as `0-3`.
        pub cores: String,
        /// Such as `gpu:a100:2(IDX:0-1)`.
        pub gres: String,
    }

    pub struct LicenseInfo {
        pub name: String,
        pub total: u64,
        pub used: u64,
        pub reserved: u64,
    }

    /// Switches for a tree, blocks for a block topology.
    pub struct TopologyInfo {
        pub switches: Vec<SwitchInfo>,
        /// Each block's name and hostlist.
        pub blocks: Vec<(String, String)>,
        pub block_size: u32,
        /// Beside the cluster's default: every topology, by name.
        pub named: Vec<(String, TopologyInfo)>,
    }

    pub struct SwitchInfo {
        pub name: String,
        pub level: u32,
        pub link_speed: u32,
        pub nodelist: String,
        pub switches: String,
    }

    pub struct ConfigInfo {
        pub taken: Time,
        pub settings: Vec<(String, String)>,
    }

    /// Counted since the controller started, or `sdiag --reset`.
    pub struct Diagnostics {
        pub now: Time,
        pub since: Time,
        /// The view leaves these four to the server: its threads, the commands and nodes connected to it, the messages
        /// that wait to go to nodes, and the changes that wait for a commit.
        pub server_threads: u32,
        pub connections: u32,
        pub node_queue: u64,
        pub store_queue: u64,
        pub submitted: u64,
        pub started: u64,
        pub completed: u64,
        pub cancelled: u64,
        pub failed: u64,
        pub pending: u64,
        pub running: u64,
        /// Of heterogeneous jobs.
        pub backfilled_components: u64,
        pub is_backfilling: bool,
        pub backfilled: u64,
        pub backfilled_since_start: u64,
        pub main: CycleStatistics,
        pub backfill: CycleStatistics,
        /// From the server too: the commands' requests, the most frequent first.
        pub requests_by_type: Vec<RequestCount>,
        pub requests_by_user: Vec<RequestCount>,
    }

    pub struct RequestCount {
        pub name: String,
        /// The type's number, or the user's.
        pub id: u32,
        pub count: u64,
        /// From their arrival to their answers, in all.
        pub micros: u64,
    }

    /// Passes of a scheduler. Depth is how many jobs a pass tried.
    #[derive(Copy, Eq)]
    pub struct CycleStatistics {
        pub cycles: u64,
        pub last_when: Option<Time>,
        pub last_micros: u64,
        pub max_micros: u64,
        pub mean_micros: u64,
        pub last_depth: u64,
        pub total_depth: u64,
        pub last_queue_length: u64,
        pub total_queue_length: u64,
        pub total_micros: u64,
    }
}

impl ReservationInfo {
    pub fn state(&self) -> &'static str {
        if self.active { "ACTIVE" } else { "INACTIVE" }
    }
}

impl RequestCount {
    pub fn mean_micros(&self) -> u64 {
        self.micros / self.count.max(1)
    }
}

impl Diagnostics {
    pub fn cycles_per_minute(&self) -> u64 {
        self.main.cycles.saturating_mul(60) / self.now.abs_diff(self.since).max(60)
    }
}

impl CycleStatistics {
    pub fn mean_depth(&self) -> u64 {
        self.total_depth / self.cycles.max(1)
    }
}
