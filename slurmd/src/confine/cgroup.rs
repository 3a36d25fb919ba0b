//! One cgroup, under either version.
//!
//! cgroups-rs is used one controller at a time, each given its folder. Its own `Cgroup` would write to every ancestor
//! under v2, and knows only /sys/fs/cgroup.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cgroups_rs::FreezerState;
use cgroups_rs::fs::Controller;
use cgroups_rs::fs::cpuset::CpuSetController;
use cgroups_rs::fs::devices::{DevicePermissions, DeviceType, DevicesController};
use cgroups_rs::fs::freezer::FreezerController;
use cgroups_rs::fs::memory::MemController;
use conf::CgroupConfig;
use gres::text::ranges;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::bpf;
use crate::cgroupfs::{Error, make, read, wait_until, write};
use crate::devices::DeviceNumber;
use crate::processes::{self, labelled};

/// How much memory cgroup.conf lets an allocation use, in bytes.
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

/// Under v2 every folder is the same one. A controller that is not wanted has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cgroup {
    pub unified: bool,
    pub freezer: PathBuf,
    pub cpuset: Option<PathBuf>,
    pub memory: Option<PathBuf>,
    pub devices: Option<PathBuf>,
}

/// The folder and all beneath it, the deepest first.
fn tree(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let children = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    children.flat_map(|entry| tree(&entry.path())).chain([folder.to_owned()]).collect()
}

fn host_has_swap() -> bool {
    read(Path::new("/proc"), "swaps").lines().count() > 1
}

impl Cgroup {
    pub fn child(&self, name: &str) -> Self {
        let below = |folder: &Option<PathBuf>| folder.as_ref().map(|folder| folder.join(name));
        Self {
            unified: self.unified,
            freezer: self.freezer.join(name),
            cpuset: below(&self.cpuset),
            memory: below(&self.memory),
            devices: below(&self.devices),
        }
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        let others = [&self.cpuset, &self.memory, &self.devices].into_iter().flatten();
        others.chain([&self.freezer]).sorted().dedup().cloned().collect()
    }

    /// The v2 controllers that it needs from its parent.
    pub fn controllers(&self) -> Vec<&'static str> {
        let all = [("cpuset", &self.cpuset), ("memory", &self.memory)].into_iter();
        all.filter(|(_, folder)| self.unified && folder.is_some()).map(|(name, _)| name).collect()
    }

    pub fn enable_controllers_in(&self, parent: &Path) -> Result<(), Error> {
        self.controllers().iter().try_for_each(|name| write(parent, "cgroup.subtree_control", format!("+{name}")))
    }

    /// Makes it, or takes it over, with all of its parent's CPUs and memory nodes.
    pub fn create(&self) -> Result<(), Error> {
        self.enable_controllers_in(self.freezer.parent().unwrap_or(&self.freezer))?;
        self.folders().iter().try_for_each(|folder| make(folder))?;
        if let Some(folder) = &self.cpuset {
            // Under v1 this fills an empty cpuset from its parent's. The daemon's own is never empty.
            let cpuset = CpuSetController::new(folder.clone(), PathBuf::new(), self.unified);
            cpuset.create().map_err(|error| Error::in_folder(folder, error))?;
            // cgroups-rs discards the error, and a cpuset without memory nodes takes no task.
            if !self.unified && read(folder, "cpuset.mems").is_empty() {
                write(folder, "cpuset.mems", read(&folder.join(".."), "cpuset.mems"))?;
            }
        }
        // Older kernels count a v1 child against its parent only when told to; newer ones refuse to be told otherwise.
        if let Some(folder) = &self.memory
            && read(folder, "memory.use_hierarchy") == "0"
        {
            write(folder, "memory.use_hierarchy", 1)?;
        }
        Ok(())
    }

    /// As a list such as `0-3,8`.
    pub fn cpus(&self) -> Option<String> {
        Some(read(self.cpuset.as_ref()?, if self.unified { "cpuset.cpus.effective" } else { "cpuset.cpus" }))
    }

    pub fn limit_cpus(&self, cpus: &[u32]) -> Result<(), Error> {
        let Some(folder) = &self.cpuset else { return Ok(()) };
        let cpuset = CpuSetController::new(folder.clone(), PathBuf::new(), self.unified);
        cpuset.set_cpus(&ranges(cpus.iter().copied())).map_err(|error| Error::in_folder(folder, error))
    }

    pub fn limit_memory(&self, limit: &MemoryLimit) -> Result<(), Error> {
        let Some(folder) = &self.memory else { return Ok(()) };
        let memory = MemController::new(folder.clone(), PathBuf::new(), self.unified);
        let failed = |error| Error::in_folder(folder, error);
        let signed = |bytes: u64| i64::try_from(bytes).unwrap_or(i64::MAX);
        memory.set_limit(signed(limit.ram)).map_err(failed)?;
        // A kernel that does not count swap lacks the file, which matters only if there is any.
        let swap_file = if self.unified { "memory.swap.max" } else { "memory.memsw.limit_in_bytes" };
        if let Some(swap) = limit.swap
            && (folder.join(swap_file).exists() || host_has_swap())
        {
            // v1 limits the sum.
            let bytes = if self.unified { swap } else { swap.saturating_add(limit.ram) };
            memory.set_memswap_limit(signed(bytes)).map_err(failed)?;
        }
        match limit.swappiness {
            Some(swappiness) if !self.unified => memory.set_swappiness(swappiness.into()).map_err(failed),
            _ => Ok(()),
        }
    }

    /// Has the kernel kill every process when one runs out of memory, which only v2 can.
    pub fn kill_all_on_oom(&self, is_on: bool) -> Result<(), Error> {
        match &self.memory {
            Some(folder) if self.unified => write(folder, "memory.oom.group", u8::from(is_on)),
            _ => Ok(()),
        }
    }

    pub fn deny(&self, denied: &[DeviceNumber]) -> Result<(), Error> {
        let Some(folder) = &self.devices else { return Ok(()) };
        if self.unified && !denied.is_empty() {
            return bpf::deny(folder, denied).map_err(|cause| Error::DeviceFilter { folder: folder.clone(), cause });
        }
        let devices = DevicesController::new(folder.clone(), PathBuf::new());
        for device in denied {
            let kind = if device.block { DeviceType::Block } else { DeviceType::Char };
            let written =
                devices.deny_device(kind, device.major.into(), device.minor.into(), &DevicePermissions::all());
            written.map_err(|error| Error::in_folder(folder, error))?;
        }
        Ok(())
    }

    fn freezer_at(&self, folder: &Path) -> FreezerController {
        FreezerController::new(folder.into(), PathBuf::new(), self.unified)
    }

    pub fn pids(&self) -> Vec<u32> {
        let listed = tree(&self.freezer).into_iter().flat_map(|folder| self.freezer_at(&folder).procs());
        // A process of another pid namespace is listed as 0.
        listed.map(|process| process.pid as u32).filter(|&pid| pid > 0).collect()
    }

    /// False if it could not.
    pub fn freeze(&self) -> bool {
        self.freezer_at(&self.freezer).freeze().is_ok()
    }

    pub fn is_frozen(&self) -> bool {
        matches!(self.freezer_at(&self.freezer).state(), Ok(FreezerState::Freezing | FreezerState::Frozen))
    }

    pub fn thaw(&self) -> bool {
        self.freezer_at(&self.freezer).thaw().is_ok()
    }

    pub fn kill(&self) {
        if (self.unified && write(&self.freezer, "cgroup.kill", 1).is_ok()) || self.pids().is_empty() {
            return;
        }
        // Frozen processes cannot fork out of the list, and under v1 they die only once thawed.
        self.freeze();
        let freezer = self.freezer_at(&self.freezer);
        wait_until(Duration::from_millis(200), || !matches!(freezer.state(), Ok(FreezerState::Freezing)));
        for pid in self.pids() {
            processes::signal(pid, libc::SIGKILL);
        }
        for folder in tree(&self.freezer) {
            let _ = self.freezer_at(&folder).thaw();
        }
    }

    pub fn out_of_memory(&self) -> bool {
        let Some(folder) = &self.memory else { return false };
        let events = read(folder, if self.unified { "memory.events" } else { "memory.oom_control" });
        labelled(&events, "oom_kill ").is_some_and(|kills| kills > 0)
    }

    /// User and system time in microseconds, which only v2 counts without a controller.
    pub fn cpu_time(&self) -> Option<(u64, u64)> {
        if !self.unified {
            return None;
        }
        let counters = read(&self.freezer, "cpu.stat");
        labelled(&counters, "user_usec ").zip(labelled(&counters, "system_usec "))
    }

    /// Removes it with all beneath it, and says whether it is gone. One that holds processes stays.
    pub fn remove(&self) -> bool {
        let folders = self.folders();
        for folder in folders.iter().flat_map(|folder| tree(folder)) {
            let _ = fs::remove_dir(folder);
        }
        !folders.iter().any(|folder| folder.exists())
    }

    pub fn remove_if_empty(&self) {
        for folder in self.folders() {
            let _ = fs::remove_dir(folder);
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
