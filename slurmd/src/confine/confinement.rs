//! One step's confinement, as its supervisor uses it.

use std::path::PathBuf;

use gres::task_bind::{CpuBind, CpuBinding, MemBind, mask};
use proto::{Environment, Usage};
use serde::{Deserialize, Serialize};

use super::Entry;
use super::binding::Layout;
use super::cgroup::Cgroup;
use crate::devices::Grant;

/// It is kept on disk, and so may be read by a later version than wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cage {
    pub(super) node: String,
    pub(super) shelter: Vec<PathBuf>,
    pub(super) cgroup: Option<Cgroup>,
    pub(super) grant: Grant,
    /// Each task's rank and the places of the devices it is bound to.
    pub(super) tasks: Vec<(u32, Vec<u32>)>,
    /// Unset where TaskPlugin allows no binding.
    pub(super) layout: Option<Layout>,
    /// Whether a task is bound without being asked.
    pub(super) affinity: bool,
    pub(super) default_cpu_bind: Option<String>,
    pub(super) memory_nodes: Vec<u32>,
    /// A batch script or an interactive shell, which has all of the job's CPUs.
    pub(super) script: bool,
    pub(super) spares_children: bool,
}

fn refusal(invalid: gres::Invalid) -> String {
    format!("{}\nnote: {}", invalid.phrase, invalid.note)
}

fn verbosity(verbose: bool) -> &'static str {
    if verbose { "verbose" } else { "quiet" }
}

impl Cage {
    /// Moves the calling process out of slurmd's systemd unit.
    pub fn shelter(&self) -> Result<(), String> {
        let entry = Entry::into_cgroups(&self.shelter);
        entry.enter().map_err(|error| format!("cannot join the systemd scope for jobs: {error}"))
    }

    /// Works out one task's binding, and sets the variables that tell it so.
    pub fn task(
        &self,
        local_id: usize,
        cpu_bind: Option<&str>,
        mem_bind: Option<&str>,
        environment: &mut Environment,
    ) -> Result<Entry, String> {
        let mut entry = Entry::into_cgroups(self.cgroup.iter().flat_map(Cgroup::folders));
        let cpu_bind = cpu_bind.map(CpuBind::parse).transpose().map_err(refusal)?;
        let mem_bind = mem_bind.map(MemBind::parse).transpose().map_err(refusal)?.unwrap_or_default();
        let mut devices = self.tasks.get(local_id).map(|(_, devices)| devices.clone()).unwrap_or_default();
        if local_id == 0 {
            entry.notes.clone_from(&self.grant.notes);
        }
        let named = cpu_bind.as_ref().and_then(|bind| bind.binding.as_ref());
        let named = named.filter(|binding| **binding != CpuBinding::None).is_some();
        if let Some(layout) = &self.layout {
            let cpus = self.bind_cpus(layout, local_id, cpu_bind, &mut entry, environment)?;
            self.bind_memory(layout, local_id, &cpus, &mem_bind, &mut entry, environment)?;
            if named && let Some(closest) = self.grant.closest(&layout.cores(&cpus)) {
                devices = closest;
            }
        } else if local_id == 0 && (named || mem_bind.binding != Default::default()) {
            let cause = "TaskPlugin names neither task/affinity nor task/cgroup";
            entry.notes.push(format!("warning: --cpu-bind and --mem-bind have no effect on {}: {cause}", self.node));
        }
        entry.notes.extend(self.grant.set_variables(&devices, environment));
        Ok(entry)
    }

    fn bind_cpus(
        &self,
        layout: &Layout,
        task: usize,
        asked: Option<CpuBind>,
        entry: &mut Entry,
        environment: &mut Environment,
    ) -> Result<Vec<u32>, String> {
        let default = self.default_cpu_bind.as_deref().and_then(|text| CpuBind::parse(text).ok()).unwrap_or_default();
        let verbose = asked.as_ref().map_or(default.verbose, |asked| asked.verbose);
        let binding = match asked.and_then(|asked| asked.binding).or(default.binding) {
            _ if self.script => Some(CpuBinding::None),
            None if !self.affinity => Some(CpuBinding::None),
            binding => binding,
        };
        let cpus = layout.cpus(task, binding.as_ref())?;
        let bound = binding != Some(CpuBinding::None);
        if bound || (self.script && self.affinity) {
            entry.bind_cpus(&cpus);
        }
        if self.script {
            return Ok(cpus);
        }
        let (kind, list) = if bound { ("mask_cpu:", mask(&cpus)) } else { ("none", String::new()) };
        let whole = format!("{},{kind}{list}", verbosity(verbose));
        for (name, value) in [("", &*whole), ("_TYPE", kind), ("_LIST", &list), ("_VERBOSE", verbosity(verbose))] {
            environment.set(format!("SLURM_CPU_BIND{name}"), value);
        }
        if verbose {
            entry.notes.push(self.binding_note("cpu", if bound { "MASK" } else { "NONE" }, task, &cpus));
        }
        Ok(cpus)
    }

    fn bind_memory(
        &self,
        layout: &Layout,
        task: usize,
        cpus: &[u32],
        bind: &MemBind,
        entry: &mut Entry,
        environment: &mut Environment,
    ) -> Result<(), String> {
        let nodes = layout.memory_nodes(task, cpus, &bind.binding, &self.memory_nodes)?;
        if nodes.is_empty() {
            entry.notes.extend(bind.verbose.then(|| self.binding_note("mem", "NONE", task, &self.memory_nodes)));
            return Ok(());
        }
        entry.bind_memory(&nodes, bind.prefer);
        entry.notes.extend(bind.verbose.then(|| self.binding_note("mem", "MASK", task, &nodes)));
        for (name, value) in [("TYPE", "mask_mem:"), ("LIST", &mask(&nodes)), ("VERBOSE", verbosity(bind.verbose))] {
            environment.set(format!("SLURM_MEM_BIND_{name}"), value);
        }
        Ok(())
    }

    fn binding_note(&self, what: &str, kind: &str, task: usize, numbers: &[u32]) -> String {
        let rank = self.tasks.get(task).map_or(0, |(rank, _)| *rank);
        let set = if kind == "NONE" { "" } else { " set" };
        format!("{what}-bind={kind} - {}, task {rank:2} {task:2}: mask {}{set}", self.node, mask(numbers))
    }

    /// Every process of the step. Nothing without cgroups.
    pub fn pids(&self) -> Option<Vec<u32>> {
        self.cgroup.as_ref().map(Cgroup::pids)
    }

    /// Whether a user's signal also goes to what the tasks have started.
    pub fn signals_children(&self) -> bool {
        !self.spares_children
    }

    /// Sends SIGKILL to everything in the cgroup, after taking the step's clients off an MPS server.
    pub fn kill(&self) {
        self.grant.end_mps_clients(|| self.pids());
        self.cgroup.iter().for_each(Cgroup::kill);
    }

    /// False if it could not, so that signals must do.
    pub fn freeze(&self, frozen: bool) -> bool {
        self.cgroup.as_ref().is_some_and(|cgroup| cgroup.freeze(frozen).is_ok())
    }

    pub fn out_of_memory(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::out_of_memory)
    }

    /// Raises CPU time to the cgroup's count, which misses no process.
    pub fn measure(&self, usage: &mut Usage) {
        if let Some((user, system)) = self.cgroup.as_ref().and_then(Cgroup::cpu_time)
            && user + system > usage.user_micros + usage.system_micros
        {
            (usage.user_micros, usage.system_micros) = (user, system);
        }
    }

    pub fn remove(&self) {
        if let Some(cgroup) = &self.cgroup {
            cgroup.remove();
        }
    }
}
