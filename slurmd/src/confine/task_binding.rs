//! `--cpu-bind` and `--mem-bind` for one task: what it is bound to, and how it is told.

use std::io;

use gres::task_bind::{CpuBind, CpuBinding, MemBind, MemBinding, mask};
use proto::Environment;
use proto::stream::Launch;

use super::binding::{BindError, Layout};
use super::confinement::Confinement;
use super::process;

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
                let cause = "TaskPlugin names neither task/affinity nor task/cgroup";
                binding
                    .notes
                    .push(format!("warning: --cpu-bind and --mem-bind have no effect on {}: {cause}", step.node));
            }
            return Ok(binding);
        };
        let cpus = binding.choose_cpus(step, layout, task, cpu_bind, variables)?;
        binding.chosen_cores = chooses_cpus.then(|| layout.cores(&cpus));

        let nodes = layout.memory_nodes(task, &cpus, &mem_bind.binding, &step.memory_nodes)?;
        let is_bound = !nodes.is_empty();
        if mem_bind.verbose {
            let shown = if is_bound { &nodes } else { &step.memory_nodes };
            binding.notes.push(verbose_line(step, task, "mem", is_bound, shown));
        }
        if is_bound {
            variables.set("SLURM_MEM_BIND_TYPE", "mask_mem:");
            variables.set("SLURM_MEM_BIND_LIST", mask(&nodes));
            variables.set("SLURM_MEM_BIND_VERBOSE", verbosity(mem_bind.verbose));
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
