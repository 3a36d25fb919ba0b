//! `--cpu-bind` and `--mem-bind`: which CPUs and memory nodes each task is bound to, and how it is told.

use std::io;

use gres::Binding;
use gres::backend::topology::Thread;
use gres::task_bind::{CpuBind, CpuBinding, MemBind, MemBinding, mask};
use gres::text::ranges;
use itertools::Itertools;
use proto::Environment;
use proto::stream::Launch;

use super::confinement::{Confinement, Layout};
use super::process;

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

type Level = fn(&Thread) -> u32;
const THREAD: Level = |thread| thread.cpu;
const CORE: Level = |thread| thread.core;
const SOCKET: Level = |thread| thread.socket;
const DOMAIN: Level = |thread| thread.numa;

/// The one of `numbers` that falls to the task when they are dealt out in turn.
fn in_turn(numbers: &[u32], task: usize) -> Vec<u32> {
    Vec::from_iter(numbers.get(task % numbers.len().max(1)).copied())
}

impl Layout {
    /// The `shown` level of each thread whose `level` is one of `wanted`.
    fn select(&self, level: Level, wanted: &[u32], shown: Level) -> Vec<u32> {
        let threads = self.threads.iter().filter(|(thread, _)| wanted.contains(&level(thread)));
        threads.map(|(thread, _)| shown(thread)).sorted().dedup().collect()
    }

    fn all(&self, level: Level) -> Vec<u32> {
        self.threads.iter().map(|(thread, _)| level(thread)).sorted().dedup().collect()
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
            (0..self.tasks.len()).flat_map(|task| self.widened(task, *level)).sorted().collect_vec() == all
        };
        let level = [THREAD, CORE, SOCKET].into_iter().find(|level| self.tasks.len() <= all.len() && divides(level));
        level.map_or(all, |level| self.widened(task, level))
    }

    /// With no binding named, the automatic one.
    fn cpus(&self, task: usize, binding: Option<&CpuBinding>) -> Result<Vec<u32>, BindError> {
        let (level, wanted) = match binding {
            None => return Ok(self.automatic(task)),
            Some(CpuBinding::None) => return Ok(self.all(THREAD)),
            Some(CpuBinding::Threads) => return Ok(self.widened(task, THREAD)),
            Some(CpuBinding::Cores) => return Ok(self.widened(task, CORE)),
            Some(CpuBinding::Sockets) => return Ok(self.widened(task, SOCKET)),
            Some(CpuBinding::Domains) => return Ok(self.widened(task, DOMAIN)),
            Some(CpuBinding::Rank) => (THREAD, in_turn(&self.all(THREAD), task)),
            Some(CpuBinding::RankDomain) => (DOMAIN, in_turn(&self.all(DOMAIN), task)),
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

    /// The cores of slurm.conf that these CPUs stand for.
    fn cores(&self, cpus: &[u32]) -> Vec<u32> {
        self.threads.iter().filter(|(thread, _)| cpus.contains(&thread.cpu)).map(|(_, core)| *core).collect()
    }
}

#[derive(Default)]
pub struct TaskBinding {
    /// Empty where the task is not bound.
    cpus: Vec<u32>,
    memory_nodes: Vec<u32>,
    prefers_memory: bool,
    /// The task's cores by slurm.conf's numbers, if `--cpu-bind` has chosen them.
    pub chosen_cores: Option<Vec<u32>>,
    /// Lines for the task's standard error.
    pub notes: Vec<String>,
}

fn verbosity(verbose: bool) -> &'static str {
    if verbose { "verbose" } else { "quiet" }
}

fn verbose_line(step: &Confinement, task: usize, what: &str, is_bound: bool, numbers: &[u32]) -> String {
    let rank = step.tasks.get(task).map_or(0, |(rank, _)| *rank);
    let (kind, set) = if is_bound { ("MASK", " set") } else { ("NONE", "") };
    format!("{what}-bind={kind} - {}, task {rank:2} {task:2}: mask {}{set}", step.node, mask(numbers))
}

impl TaskBinding {
    /// For the task with the local id `task`. It sets the `SLURM_*_BIND` variables.
    pub fn new(
        step: &Confinement,
        launch: &Launch,
        task: usize,
        variables: &mut Environment,
    ) -> Result<Self, BindError> {
        let cpu_bind = launch.cpu_bind.as_deref().map(CpuBind::parse).transpose()?;
        let mem_bind = launch.mem_bind.as_deref().map(MemBind::parse).transpose()?.unwrap_or_default();
        let chosen = cpu_bind.as_ref().and_then(|bind| bind.binding.as_ref());
        let chooses_cpus = chosen.is_some_and(|binding| *binding != CpuBinding::None);
        let mut binding = Self::default();
        let Some(layout) = &step.layout else {
            if task == 0 && (chooses_cpus || mem_bind.binding != MemBinding::None) {
                let node = &step.node;
                let cause = "TaskPlugin names neither task/affinity nor task/cgroup";
                binding.notes.push(format!("warning: --cpu-bind and --mem-bind have no effect on {node}: {cause}"));
            }
            return Ok(binding);
        };
        let cpus = binding.choose_cpus(step, layout, task, cpu_bind, variables)?;
        binding.chosen_cores = chooses_cpus.then(|| layout.cores(&cpus));

        let own = &step.memory_nodes;
        let nodes = match &mem_bind.binding {
            MemBinding::None => Vec::new(),
            MemBinding::Local => layout.select(THREAD, &cpus, DOMAIN),
            MemBinding::Rank => in_turn(own, task),
            MemBinding::Nodes(list) => Binding::listed_for(list, task as u32).to_vec(),
        };
        if let Some(&node) = nodes.iter().find(|node| !own.contains(node)) {
            return Err(BindError::NoSuchNode { node, task, own: ranges(own.iter().copied()) });
        }
        let is_bound = !nodes.is_empty();
        if mem_bind.verbose {
            let shown = if is_bound { &nodes } else { own };
            binding.notes.push(verbose_line(step, task, "mem", is_bound, shown));
        }
        if is_bound {
            variables.set("SLURM_MEM_BIND_TYPE", "mask_mem:");
            variables.set("SLURM_MEM_BIND_LIST", mask(&nodes));
            variables.set("SLURM_MEM_BIND_VERBOSE", verbosity(mem_bind.verbose));
            if mem_bind.prefer {
                variables.set("SLURM_MEM_BIND_PREFER", "prefer");
            }
        }
        Ok(Self { memory_nodes: nodes, prefers_memory: mem_bind.prefer, ..binding })
    }

    /// Gives the CPUs that the task may use, bound or not.
    fn choose_cpus(
        &mut self,
        step: &Confinement,
        layout: &Layout,
        task: usize,
        asked: Option<CpuBind>,
        variables: &mut Environment,
    ) -> Result<Vec<u32>, BindError> {
        let default = step.default_cpu_bind.as_deref().and_then(|text| CpuBind::parse(text).ok()).unwrap_or_default();
        let verbose = asked.as_ref().map_or(default.verbose, |asked| asked.verbose);
        let mut binding = asked.and_then(|asked| asked.binding).or(default.binding);
        if step.is_script || (binding.is_none() && !step.affinity) {
            binding = Some(CpuBinding::None);
        }
        let cpus = layout.cpus(task, binding.as_ref())?;
        let is_bound = binding != Some(CpuBinding::None);
        if is_bound || (step.is_script && step.affinity) {
            self.cpus.clone_from(&cpus);
        }
        if step.is_script {
            return Ok(cpus);
        }
        let (kind, list) = if is_bound { ("mask_cpu:", mask(&cpus)) } else { ("none", String::new()) };
        variables.set("SLURM_CPU_BIND", format!("{},{kind}{list}", verbosity(verbose)));
        variables.set("SLURM_CPU_BIND_TYPE", kind);
        variables.set("SLURM_CPU_BIND_LIST", list);
        variables.set("SLURM_CPU_BIND_VERBOSE", verbosity(verbose));
        if verbose {
            self.notes.push(verbose_line(step, task, "cpu", is_bound, &cpus));
        }
        Ok(cpus)
    }

    /// Binds the calling process.
    pub fn apply(&self) -> io::Result<()> {
        if !self.cpus.is_empty() {
            process::set_affinity(self.cpus.iter().copied())?;
        }
        if !self.memory_nodes.is_empty() {
            let policy = if self.prefers_memory { libc::MPOL_PREFERRED } else { libc::MPOL_BIND };
            process::set_memory_policy(policy, &self.memory_nodes)?;
        }
        Ok(())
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
