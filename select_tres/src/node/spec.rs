//! A node as it is configured or reported.

use std::sync::Arc;

use gres::Inventory;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Up,
    /// Powered down but usable. It comes after the nodes of its weight that are up.
    Asleep,
    /// Down, drained or not yet heard from: it gets no jobs.
    #[default]
    Unavailable,
}
