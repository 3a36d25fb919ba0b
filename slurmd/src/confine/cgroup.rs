//! One cgroup, under either version.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gres::text::ranges;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::bpf;
use super::memory::MemoryLimit;
use crate::devices::DeviceNumber;

/// Under v2 every folder is the same one. A controller that is not wanted has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cgroup {
    pub(super) unified: bool,
    pub(super) freezer: PathBuf,
    pub(super) cpuset: Option<PathBuf>,
    pub(super) memory: Option<PathBuf>,
    pub(super) devices: Option<PathBuf>,
}

pub(super) fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap_or_default().trim().to_owned()
}

pub(super) fn write(folder: &Path, name: &str, value: impl ToString) -> Result<(), String> {
    let (path, value) = (folder.join(name), value.to_string());
    let written = OpenOptions::new().write(true).open(&path).and_then(|mut file| file.write_all(value.as_bytes()));
    written.map_err(|error| format!("cannot write \"{value}\" to {}: {error}", path.display()))
}

pub(super) fn make(folder: &Path) -> Result<(), String> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(format!("cannot create the cgroup {}: {error}", folder.display()))
        }
        _ => Ok(()),
    }
}

fn counter(folder: &Path, name: &str, key: &str) -> Option<u64> {
    read(folder, name).lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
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
    pub(super) fn child(&self, name: &str) -> Self {
        let below = |folder: &Option<PathBuf>| folder.as_ref().map(|folder| folder.join(name));
        Self {
            unified: self.unified,
            freezer: self.freezer.join(name),
            cpuset: below(&self.cpuset),
            memory: below(&self.memory),
            devices: below(&self.devices),
        }
    }

    pub(super) fn folders(&self) -> Vec<&Path> {
        let others = [&self.cpuset, &self.memory, &self.devices].into_iter().flatten();
        let mut folders: Vec<&Path> = others.chain([&self.freezer]).map(PathBuf::as_path).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// The v2 controllers that it needs from its parent.
    pub(super) fn controllers(&self) -> impl Iterator<Item = &'static str> {
        let wanted = [("cpuset", self.cpuset.is_some()), ("memory", self.memory.is_some())];
        let unified = self.unified;
        wanted.into_iter().filter(move |(_, wanted)| unified && *wanted).map(|(name, _)| name)
    }

    /// Makes it, or takes it over, with all of its parent's CPUs and memory nodes.
    pub(super) fn create(&self) -> Result<(), String> {
        let parent = |folder: &Path| folder.parent().unwrap_or(folder).to_owned();
        for controller in self.controllers() {
            write(&parent(&self.freezer), "cgroup.subtree_control", format!("+{controller}"))?;
        }
        self.folders().into_iter().try_for_each(make)?;
        if let Some(folder) = self.cpuset.as_ref().filter(|_| !self.unified) {
            for name in ["cpuset.cpus", "cpuset.mems"].into_iter().filter(|name| read(folder, name).is_empty()) {
                write(folder, name, read(&parent(folder), name))?;
            }
        }
        // Older kernels count a v1 child against its parent only when told to; newer ones refuse to be told otherwise.
        if let Some(folder) = self.memory.as_ref().filter(|folder| read(folder, "memory.use_hierarchy") == "0") {
            write(folder, "memory.use_hierarchy", 1)?;
        }
        Ok(())
    }

    pub(super) fn limit_cpus(&self, cpus: &[u32]) -> Result<(), String> {
        self.cpuset.iter().try_for_each(|folder| write(folder, "cpuset.cpus", ranges(cpus.iter().copied())))
    }

    pub(super) fn limit_memory(&self, limit: &MemoryLimit) -> Result<(), String> {
        let Some(folder) = &self.memory else { return Ok(()) };
        let (ram_file, swap_file, swap) = match self.unified {
            true => ("memory.max", "memory.swap.max", limit.swap),
            false => {
                let both = limit.swap.map(|swap| swap.saturating_add(limit.ram));
                ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", both)
            }
        };
        write(folder, ram_file, limit.ram)?;
        // A kernel that does not count swap lacks the file, which matters only if there is any.
        if let Some(bytes) = swap.filter(|_| folder.join(swap_file).exists() || host_has_swap()) {
            write(folder, swap_file, bytes)?;
        }
        limit.swappiness.filter(|_| !self.unified).map_or(Ok(()), |value| write(folder, "memory.swappiness", value))
    }

    /// Has the kernel kill all of it when one process runs out of memory, which only v2 can.
    pub(super) fn die_together(&self) -> Result<(), String> {
        self.memory.iter().filter(|_| self.unified).try_for_each(|folder| write(folder, "memory.oom.group", 1))
    }

    pub(super) fn deny(&self, denied: &[DeviceNumber]) -> Result<(), String> {
        let Some(folder) = self.devices.as_ref().filter(|_| !denied.is_empty()) else { return Ok(()) };
        if self.unified {
            return bpf::deny(folder, denied)
                .map_err(|error| format!("cannot attach a device filter to {}: {error}", folder.display()));
        }
        denied.iter().try_for_each(|device| {
            let kind = if device.block { 'b' } else { 'c' };
            write(folder, "devices.deny", format!("{kind} {}:{} rwm", device.major, device.minor))
        })
    }

    pub(super) fn pids(&self) -> Vec<u32> {
        let listed = |folder: &PathBuf| -> Vec<u32> {
            read(folder, "cgroup.procs").lines().filter_map(|pid| pid.parse().ok()).filter(|pid| *pid > 0).collect()
        };
        tree(&self.freezer).iter().flat_map(listed).collect()
    }

    pub(super) fn freeze(&self, frozen: bool) -> Result<(), String> {
        match self.unified {
            true => write(&self.freezer, "cgroup.freeze", u8::from(frozen)),
            false => write(&self.freezer, "freezer.state", if frozen { "FROZEN" } else { "THAWED" }),
        }
    }

    pub(super) fn kill(&self) {
        if (self.unified && write(&self.freezer, "cgroup.kill", 1).is_ok()) || self.pids().is_empty() {
            return;
        }
        // Frozen processes cannot fork out of the list, and under v1 they die only once thawed.
        let _ = self.freeze(true);
        wait_until(Duration::from_millis(200), || read(&self.freezer, "freezer.state") != "FREEZING");
        for pid in self.pids() {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL);
        }
        for folder in tree(&self.freezer) {
            let _ = Self { freezer: folder, ..self.clone() }.freeze(false);
        }
    }

    pub(super) fn out_of_memory(&self) -> bool {
        let name = if self.unified { "memory.events" } else { "memory.oom_control" };
        self.memory.as_ref().and_then(|folder| counter(folder, name, "oom_kill")).is_some_and(|kills| kills > 0)
    }

    /// User and system time in microseconds, which v2 counts without a controller.
    pub(super) fn cpu_time(&self) -> Option<(u64, u64)> {
        let micros = |key| counter(&self.freezer, "cpu.stat", key);
        self.unified.then(|| micros("user_usec").zip(micros("system_usec")))?
    }

    /// Removes it with all beneath it, and says whether it is gone. One that holds processes stays.
    pub(super) fn remove(&self) -> bool {
        for folder in self.folders().into_iter().flat_map(tree) {
            let _ = fs::remove_dir(folder);
        }
        !self.folders().into_iter().any(Path::exists)
    }

    pub(super) fn remove_if_empty(&self) {
        for folder in self.folders() {
            let _ = fs::remove_dir(folder);
        }
    }
}

pub(super) fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(500));
    while !done() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
    true
}
