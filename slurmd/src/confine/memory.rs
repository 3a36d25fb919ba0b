//! How much memory cgroup.conf lets an allocation use.

use conf::CgroupConfig;

/// In bytes.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct MemoryLimit {
    pub(super) ram: u64,
    /// On top of `ram`. Unset is no limit.
    pub(super) swap: Option<u64>,
    pub(super) swappiness: Option<u8>,
}

impl MemoryLimit {
    /// An allocation of zero stands for the node's memory.
    pub(super) fn new(config: &CgroupConfig, allocated_mb: u64, node_mb: u64) -> Self {
        let bytes = |megabytes: u64, percent: f64| (megabytes as f64 * percent / 100.0 * 1_048_576.0) as u64;
        let allocated_mb = if allocated_mb == 0 { node_mb } else { allocated_mb };
        let allowed = if config.constrain_ram_space { config.allowed_ram_percent } else { 100.0 };
        let ram = bytes(allocated_mb, allowed)
            .min(bytes(node_mb, config.max_ram_percent))
            .max(bytes(config.min_ram_mb, 100.0));
        let swap = bytes(allocated_mb, config.allowed_swap_percent).min(bytes(node_mb, config.max_swap_percent));
        let swappiness = if config.constrain_swap_space { config.memory_swappiness } else { None };
        if config.constrain_ram_space {
            Self { ram, swap: config.constrain_swap_space.then_some(swap), swappiness }
        } else {
            // Only the sum is limited, which v2 cannot say. Keeping it all in memory stays within it.
            Self { ram: ram.saturating_add(swap), swap: Some(0), swappiness }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_and_bounds_apply() {
        let config = CgroupConfig {
            constrain_ram_space: true,
            constrain_swap_space: true,
            allowed_ram_percent: 150.0,
            allowed_swap_percent: 10.0,
            max_ram_percent: 90.0,
            ..CgroupConfig::default()
        };
        let megabytes = |config: &CgroupConfig, allocated| {
            let limit = MemoryLimit::new(config, allocated, 1000);
            (limit.ram >> 20, limit.swap.map(|swap| swap >> 20))
        };
        assert_eq!([100, 10, 0].map(|mb| megabytes(&config, mb)), [(150, Some(10)), (30, Some(1)), (900, Some(100))]);
        assert_eq!(megabytes(&CgroupConfig { constrain_swap_space: false, ..config.clone() }, 100), (150, None));
        assert_eq!(megabytes(&CgroupConfig { constrain_ram_space: false, ..config }, 100), (110, Some(0)));
    }
}
