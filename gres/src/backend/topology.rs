//! Sockets, cores, threads and NUMA nodes, from sysfs.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::sysfs;

/// One hardware thread. Sockets and cores are counted from zero across the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// The kernel's number for it.
    pub cpu: u32,
    pub core: u32,
    pub socket: u32,
    pub numa: u32,
}

/// The threads that are online: those of a core together, and the cores of a socket together. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    threads: Vec<Thread>,
}

impl Topology {
    pub fn read(root: &Path) -> Self {
        let system = root.join("sys/devices/system");
        let mut online = sysfs::list(system.join("cpu/online"));
        if online.is_empty() {
            online.extend(0..std::thread::available_parallelism().map_or(1, |count| count.get() as u32));
        }
        let numa: BTreeMap<u32, u32> = (sysfs::numbered(system.join("node"), "node").into_iter())
            .flat_map(|(node, folder)| sysfs::list(folder.join("cpulist")).into_iter().map(move |cpu| (cpu, node)))
            .collect();
        // A core is known by its first thread, because core_id repeats between the dies of one package.
        let mut places = Vec::new();
        for cpu in online {
            let folder = system.join(format!("cpu/cpu{cpu}/topology"));
            let core = sysfs::list(folder.join("thread_siblings_list")).first().copied().unwrap_or(cpu);
            places.push((sysfs::number(folder.join("physical_package_id")).unwrap_or(0), core, cpu));
        }
        places.sort_unstable();
        let mut threads = Vec::new();
        let mut core = 0;
        for (socket, package) in (0..).zip(places.chunk_by(|a, b| a.0 == b.0)) {
            for siblings in package.chunk_by(|a, b| a.1 == b.1) {
                for &(_, _, cpu) in siblings {
                    threads.push(Thread { cpu, core, socket, numa: numa.get(&cpu).copied().unwrap_or(0) });
                }
                core += 1;
            }
        }
        Self { threads }
    }

    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    fn cores(&self) -> u32 {
        self.threads.last().map_or(1, |thread| thread.core + 1)
    }

    /// Sockets, cores per socket and threads per core. A machine whose cores differ is one thread per core, and one whose
    /// sockets differ is one socket, so that the product is always the number of CPUs.
    pub fn shape(&self) -> (u32, u32, u32) {
        let even = |key: fn(&Thread) -> u32| {
            let mut sizes = self.threads.chunk_by(|a, b| key(a) == key(b)).map(|group| group.len() as u32);
            let first = sizes.next()?;
            sizes.all(|size| size == first).then_some(first)
        };
        let cpus = self.threads.len() as u32;
        let per_core = even(|thread| thread.core).unwrap_or(1);
        let per_socket = even(|thread| thread.socket).unwrap_or(cpus);
        (cpus / per_socket, per_socket / per_core, per_core)
    }

    /// The threads that stand for one of the `cpus` that slurm.conf gives the node, `per_core` to a core. A node that is
    /// declared by cores gets whole cores, and one that claims more than the host has wraps around.
    pub fn threads_of(&self, cpu: u32, cpus: u32, per_core: u32) -> Vec<Thread> {
        let per_core = per_core.max(1);
        if cpus as usize >= self.threads.len() || cpus / per_core > self.cores() {
            return self.threads.get(cpu as usize % self.threads.len()).copied().into_iter().collect();
        }
        let core: Vec<Thread> = self.threads.iter().filter(|thread| thread.core == cpu / per_core).copied().collect();
        match per_core {
            1 => core,
            _ => core.get((cpu % per_core) as usize % core.len().max(1)).copied().into_iter().collect(),
        }
    }
}

/// The host's memory in MiB.
pub fn memory_mb(root: &Path) -> u64 {
    let total = |text: String| sysfs::field(&text, "MemTotal", ':')?.split(' ').next()?.parse::<u64>().ok();
    sysfs::text(root.join("proc/meminfo")).and_then(total).map_or(0, |kib| kib / 1024)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::testing::plant;

    /// Two sockets of two cores, numbered as Intel servers are: all first threads, then all second ones.
    fn server() -> Topology {
        let root = tempfile::tempdir().unwrap();
        let system = root.path().join("sys/devices/system");
        let lists = [("cpu/online", "0-7"), ("node/node0/cpulist", "0,2,4,6"), ("node/node1/cpulist", "1,3,5,7")];
        plant(&system, &lists);
        for cpu in 0..8 {
            let (package, siblings) = ((cpu % 2).to_string(), format!("{},{}", cpu % 4, cpu % 4 + 4));
            let files = [("physical_package_id", package.as_str()), ("thread_siblings_list", siblings.as_str())];
            plant(&system.join(format!("cpu/cpu{cpu}/topology")), &files);
        }
        Topology::read(root.path())
    }

    #[test]
    fn threads_are_grouped_by_core_and_socket() {
        let topology = server();
        assert_eq!(topology.shape(), (2, 2, 2));
        assert_eq!(topology.threads().iter().map(|thread| thread.cpu).collect::<Vec<_>>(), [0, 4, 2, 6, 1, 5, 3, 7]);
        assert_eq!(topology.threads()[4], Thread { cpu: 1, core: 2, socket: 1, numa: 1 });
    }

    #[test]
    fn configured_cpus_map_to_threads_or_whole_cores() {
        let topology = server();
        let kernel = |cpu, cpus, per_core| -> Vec<u32> {
            topology.threads_of(cpu, cpus, per_core).iter().map(|thread| thread.cpu).collect()
        };
        assert_eq!(kernel(1, 8, 2), [4]);
        assert_eq!(kernel(1, 4, 1), [2, 6]);
        assert_eq!(kernel(3, 4, 2), [6]);
        assert_eq!(kernel(10, 64, 1), [2]);
    }
}
