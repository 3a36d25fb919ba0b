//! What a job or a step asks for, as the user said it.

message! {
    /// The options that size and place a job or step. Nothing here is derived: `None` means that the user did not say.
    /// Text is as typed after the option, and sizes are in MiB.
    pub struct Resources {
        pub min_nodes: Option<u32>,
        pub max_nodes: Option<u32>,
        pub ntasks: Option<u32>,
        pub ntasks_per_node: Option<u32>,
        pub ntasks_per_socket: Option<u32>,
        pub ntasks_per_core: Option<u32>,
        pub ntasks_per_gpu: Option<u32>,
        pub cpus_per_task: Option<u32>,
        pub cpus_per_gpu: Option<u32>,
        /// `--mincpus`.
        pub min_cpus_per_node: Option<u32>,
        pub sockets_per_node: Option<u32>,
        pub cores_per_socket: Option<u32>,
        pub threads_per_core: Option<u32>,
        pub hint: Option<String>,
        /// Zero asks for all of each node's memory.
        pub mem_per_node: Option<u64>,
        pub mem_per_cpu: Option<u64>,
        pub mem_per_gpu: Option<u64>,
        pub tmp_disk: Option<u64>,
        pub gres: Option<String>,
        pub gres_flags: Option<String>,
        pub gpus: Option<String>,
        pub gpus_per_node: Option<String>,
        pub gpus_per_socket: Option<String>,
        pub gpus_per_task: Option<String>,
        pub tres_per_task: Option<String>,
        pub gpu_bind: Option<String>,
        pub tres_bind: Option<String>,
        pub gpu_freq: Option<String>,
        /// In watts.
        pub gpu_power: Option<u32>,
        pub gpu_mem: Option<u64>,
        pub gpu_constraint: Option<String>,
        pub gpu_prefer: Option<String>,
        pub constraint: Option<String>,
        pub prefer: Option<String>,
        /// A hostlist. Its order counts for `--distribution=arbitrary`.
        pub nodelist: Option<String>,
        pub exclude: Option<String>,
        /// `--exclusive`, with the word after `=` or else empty.
        pub exclusive: Option<String>,
        pub oversubscribe: bool,
        pub overcommit: bool,
        pub contiguous: bool,
        pub spread_job: bool,
        pub use_min_nodes: bool,
        pub distribution: Option<String>,
        /// The most leaf switches to span.
        pub switches: Option<u32>,
        /// Nodes in each segment, on a block topology.
        pub segment: Option<u32>,
        /// A step's `--relative`.
        pub relative: Option<u32>,
        /// The security label. In a job that was accepted, also the one that it was given by default.
        pub mcs_label: Option<String>,
    }
}
