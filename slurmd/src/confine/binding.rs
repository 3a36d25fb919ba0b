//! Which CPUs and memory nodes each task of a step is bound to.

use std::collections::BTreeSet;

use gres::Binding;
use gres::backend::topology::Thread;
use gres::task_bind::{CpuBinding, MemBinding, mask};
use gres::text::ranges;
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("{}\nnote: {}", .0.phrase, .0.note)]
    Invalid(#[from] gres::Invalid),
    #[error(
        "CPU binding outside of job step allocation, allocated CPUs are: {allocated}\nnote: task {task} on this node \
         asked for {wanted}, and the step has {own}"
    )]
    OutsideStep { allocated: String, task: usize, wanted: String, own: String },
    #[error(
        "NUMA node {node} does not exist; cannot bind local task {task} to it (--mem-bind)\nnote: this node has {own}"
    )]
    NoSuchNode { node: u32, task: usize, own: String },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Layout {
    /// The step's threads, each with the core of slurm.conf that it stands for.
    pub(super) threads: Vec<(Thread, u32)>,
    /// The CPUs that the controller gave each task, by the kernel's numbers.
    pub(super) tasks: Vec<Vec<u32>>,
}

type Level = fn(&Thread) -> u32;
const THREAD: Level = |thread| thread.cpu;
const CORE: Level = |thread| thread.core;
const SOCKET: Level = |thread| thread.socket;
const DOMAIN: Level = |thread| thread.numa;

impl Layout {
    /// The `shown` level of each thread whose `level` is one of `wanted`.
    fn select(&self, level: Level, wanted: &[u32], shown: Level) -> Vec<u32> {
        let threads = self.threads.iter().filter(|(thread, _)| wanted.contains(&level(thread)));
        threads.map(|(thread, _)| shown(thread)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn all(&self, level: Level) -> Vec<u32> {
        self.threads.iter().map(|(thread, _)| level(thread)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The task's CPUs, widened to all that the step has of their cores, sockets or domains.
    fn widened(&self, task: usize, level: Level) -> Vec<u32> {
        match self.tasks.get(task).filter(|cpus| !cpus.is_empty()) {
            Some(cpus) => self.select(level, &self.select(THREAD, cpus, level), THREAD),
            None => self.all(THREAD),
        }
    }

    /// The finest level at which the tasks divide the step's CPUs among them. If there is none, they share them all.
    fn automatic(&self, task: usize) -> Vec<u32> {
        let all = self.all(THREAD);
        let divides = |level: &Level| {
            let mut cpus: Vec<u32> = (0..self.tasks.len()).flat_map(|task| self.widened(task, *level)).collect();
            cpus.sort_unstable();
            cpus == all
        };
        let level = [THREAD, CORE, SOCKET].into_iter().find(|level| self.tasks.len() <= all.len() && divides(level));
        level.map_or(all, |level| self.widened(task, level))
    }

    /// With no binding named, the automatic one.
    pub(super) fn cpus(&self, task: usize, binding: Option<&CpuBinding>) -> Result<Vec<u32>, BindError> {
        let in_turn = |numbers: Vec<u32>| Vec::from_iter(numbers.get(task % numbers.len().max(1)).copied());
        let (level, wanted) = match binding {
            None => return Ok(self.automatic(task)),
            Some(CpuBinding::None) => return Ok(self.all(THREAD)),
            Some(CpuBinding::Threads) => return Ok(self.widened(task, THREAD)),
            Some(CpuBinding::Cores) => return Ok(self.widened(task, CORE)),
            Some(CpuBinding::Sockets) => return Ok(self.widened(task, SOCKET)),
            Some(CpuBinding::Domains) => return Ok(self.widened(task, DOMAIN)),
            Some(CpuBinding::Rank) => (THREAD, in_turn(self.all(THREAD))),
            Some(CpuBinding::RankDomain) => (DOMAIN, in_turn(self.all(DOMAIN))),
            Some(CpuBinding::Cpus(list)) => (THREAD, Binding::listed_for(list, task as u32).to_vec()),
            Some(CpuBinding::ListedDomains(list)) => (DOMAIN, Binding::listed_for(list, task as u32).to_vec()),
        };
        let own = self.all(level);
        if wanted.iter().all(|number| own.contains(number)) {
            return Ok(self.select(level, &wanted, THREAD));
        }
        let allocated = mask(&self.all(THREAD));
        Err(BindError::OutsideStep { allocated, task, wanted: ranges(wanted), own: ranges(own) })
    }

    /// Nothing if memory is not bound. `nodes` are the host's.
    pub(super) fn memory_nodes(
        &self,
        task: usize,
        cpus: &[u32],
        binding: &MemBinding,
        nodes: &[u32],
    ) -> Result<Vec<u32>, BindError> {
        let wanted = match binding {
            MemBinding::None => Vec::new(),
            MemBinding::Local => self.select(THREAD, cpus, DOMAIN),
            MemBinding::Rank => Vec::from_iter(nodes.get(task % nodes.len().max(1)).copied()),
            MemBinding::Nodes(list) => Binding::listed_for(list, task as u32).to_vec(),
        };
        match wanted.iter().find(|node| !nodes.contains(node)) {
            Some(&node) => Err(BindError::NoSuchNode { node, task, own: ranges(nodes.iter().copied()) }),
            None => Ok(wanted),
        }
    }

    /// The cores of slurm.conf that these CPUs stand for.
    pub(super) fn cores(&self, cpus: &[u32]) -> Vec<u32> {
        self.threads.iter().filter(|(thread, _)| cpus.contains(&thread.cpu)).map(|(_, core)| *core).collect()
    }
}

#[cfg(test)]
mod tests {
    use gres::task_bind::CpuBind;

    use super::*;

    /// Two sockets of two cores, whose threads are numbered n and n + 4.
    fn bound(tasks: &[&[u32]], option: &str) -> Result<Vec<String>, BindError> {
        let thread = |cpu| (Thread { cpu, core: cpu % 4, socket: cpu % 4 / 2, numa: cpu % 4 / 2 }, cpu % 4);
        let layout =
            Layout { threads: (0..8).map(thread).collect(), tasks: tasks.iter().map(|t| t.to_vec()).collect() };
        let binding = CpuBind::parse(option).unwrap().binding;
        (0..tasks.len()).map(|task| layout.cpus(task, binding.as_ref()).map(ranges)).collect()
    }

    #[test]
    fn tasks_are_bound_by_default_only_if_they_divide_the_step() {
        assert_eq!(bound(&[&[0, 4, 1, 5], &[2, 6, 3, 7]], "q").unwrap(), ["0-1,4-5", "2-3,6-7"]);
        assert_eq!(bound(&[&[0], &[2], &[1], &[3]], "q").unwrap(), ["0,4", "2,6", "1,5", "3,7"]);
        assert_eq!(bound(&[&[0], &[2]], "q").unwrap(), ["0-1,4-5", "2-3,6-7"]);
        assert_eq!(bound(&[&[0]], "q").unwrap(), ["0-7"]);
    }

    #[test]
    fn a_named_binding_is_followed_within_the_step() {
        for (option, expected) in [
            ("threads", ["0", "2"]),
            ("cores", ["0,4", "2,6"]),
            ("rank", ["0", "1"]),
            ("mask_cpu:0x30,0x3", ["4-5", "0-1"]),
            ("map_ldom:1*2", ["2-3,6-7", "2-3,6-7"]),
        ] {
            assert_eq!(bound(&[&[0], &[2]], option).unwrap(), expected, "{option}");
        }
        assert!(bound(&[&[0]], "map_cpu:8").unwrap_err().to_string().contains("allocated CPUs are: 0xff"));
    }
}
