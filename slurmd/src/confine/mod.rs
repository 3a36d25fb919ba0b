//! Keeping a step to what it was allocated: cgroups under either version, and the binding of its tasks.

mod base;
mod binding;
mod bpf;
mod cgroup;
mod confinement;
mod imex;
mod process;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use conf::{Config, NodeConfig};
use gres::backend::topology::{self, Thread, Topology};
use itertools::Itertools;
use proto::node::{Share, StartStep};
use proto::{JobKey, StepId};

use self::cgroup::{Cgroup, MemoryLimit};
use self::confinement::Layout;
use self::imex::Channels;
use crate::cgroupfs::{self, Error, scope};
use crate::devices::{DeviceNumber, Grant};

pub use base::Constraint;
pub use binding::TaskBinding;
pub use confinement::Confinement;
pub use process::reset_process;

/// How long the processes of an ended job are waited for before its cgroup is left behind.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// /dev/full. Any would do, since the cgroup that it is denied to never holds a process.
const TRIAL_DEVICE: DeviceNumber = DeviceNumber { block: false, major: 1, minor: 7 };

/// The daemon's side: it makes each step's cgroups, and removes each job's.
pub struct Confiner {
    config: Arc<Config>,
    node: NodeConfig,
    topology: Topology,
    /// The CPUs and memory nodes that the daemon's own cgroup allows. Empty is all.
    usable_cpus: Vec<u32>,
    memory_nodes: Vec<u32>,
    memory_mb: u64,
    /// The parent of the jobs' cgroups, or why there can be none. It exists only while there are jobs.
    jobs: Result<Option<Cgroup>, Arc<Error>>,
    /// Held while cgroups are made, and while their parent is removed.
    building: Mutex<()>,
}

fn job_name(job: JobKey) -> String {
    if job.attempt == 0 { format!("job_{}", job.job) } else { format!("job_{}.{}", job.job, job.attempt) }
}

fn numbers(list: &str) -> Vec<u32> {
    conf::units::parse_indexes(list.trim()).unwrap_or_default()
}

impl Confiner {
    pub fn new(config: Arc<Config>, node: &NodeConfig, spool: &Path) -> Self {
        let instance = base::instance_name(&config.cluster_name, &node.name, spool);
        let base = base::find(&config, &instance);
        let status = process::unpinned_status();
        let own = |key: &str| status.lines().find_map(|line| line.strip_prefix(key)).map(numbers).unwrap_or_default();
        // Under systemd, jobs run in a scope that the cpuset of slurmd's unit does not bind.
        let cpuset = base.iter().flatten().find_map(Cgroup::cpus).or_else(scope::cpus);
        let memory_nodes = own("Mems_allowed_list:");
        let root = Path::new("/");
        Self {
            topology: Topology::read(root),
            usable_cpus: cpuset.as_deref().map_or_else(|| own("Cpus_allowed_list:"), numbers),
            memory_nodes: if memory_nodes.is_empty() { vec![0] } else { memory_nodes },
            // RealMemory is 1 where slurm.conf leaves it out.
            memory_mb: if node.memory_mb > 1 { node.memory_mb } else { topology::memory_mb(root) },
            jobs: base.map(|base| base.map(|base| base.child(&instance))).map_err(Arc::new),
            node: node.clone(),
            config,
            building: Mutex::default(),
        }
    }

    /// Finds out, and logs, why no step could be confined here as the configuration says.
    pub fn problem(&self) -> Option<String> {
        let problem = Error::Unusable(self.try_cgroups().err()?);
        tracing::error!("the node takes no jobs, because {problem}");
        Some(problem.to_string())
    }

    /// Makes, limits and removes a cgroup as for a step, so that no job is spent on finding out.
    fn try_cgroups(&self) -> Result<(), Arc<Error>> {
        let Some(jobs) = self.jobs.as_ref().map_err(Arc::clone)? else { return Ok(()) };
        let trial = jobs.child("trial");
        let build = || {
            jobs.create()?;
            trial.create()?;
            trial.limit_cpus(&self.kernel_cpus(&[0]))?;
            trial.limit_memory(&MemoryLimit::new(&self.config.cgroup, 0, self.memory_mb))?;
            trial.deny(&[TRIAL_DEVICE])
        };
        let outcome = build();
        trial.remove();
        jobs.remove_if_empty();
        outcome.map_err(Arc::new)
    }

    /// The threads that stand for CPUs of slurm.conf, each with its core there. A CPU that the daemon may not use is
    /// replaced by one that it may.
    fn threads(&self, cpus: &[u32]) -> Vec<(Thread, u32)> {
        let per_core = (self.node.cpus / self.node.cores().max(1)).max(1);
        let allowed = |thread: &Thread| self.usable_cpus.is_empty() || self.usable_cpus.contains(&thread.cpu);
        let usable: Vec<Thread> = self.topology.threads().iter().copied().filter(allowed).collect();
        let mut all = Vec::new();
        for &cpu in cpus {
            let mut threads = self.topology.threads_of(cpu, self.node.cpus, per_core);
            threads.retain(allowed);
            if threads.is_empty() && !usable.is_empty() {
                threads.push(usable[cpu as usize % usable.len()]);
            }
            all.extend(threads.into_iter().map(|thread| (thread, cpu / per_core)));
        }
        all
    }

    fn kernel_cpus(&self, cpus: &[u32]) -> Vec<u32> {
        self.threads(cpus).iter().map(|(thread, _)| thread.cpu).sorted().dedup().collect()
    }

    /// Makes the step's cgroups.
    pub(crate) fn build(&self, start: &StartStep, grant: Grant) -> Result<Confinement, Error> {
        let tasks = &self.config.tasks;
        // A step that holds nothing of its own runs on what its job has.
        let own = Share {
            cpus: if start.share.cpus.is_empty() { &start.job.share } else { &start.share }.cpus.clone(),
            memory_mb: if start.share.memory_mb == 0 { &start.job.share } else { &start.share }.memory_mb,
            devices: Vec::new(),
        };
        let channels = Channels::find(&self.config, &self.node.name, start.job.imex_channel);
        let mut denied = grant.denied.clone();
        if self.config.cgroup.constrain_devices {
            denied.extend(channels.iter().flat_map(Channels::of_others));
        }
        let cgroup = match self.jobs.as_ref().map_err(|cause| Error::Unusable(Arc::clone(cause)))? {
            Some(jobs) => Some(self.make_cgroups(jobs, start, &own, &denied)?),
            None => None,
        };
        let may_bind = tasks.affinity || tasks.cgroup || self.config.cgroup.constrain_cores;
        let layout = may_bind.then(|| Layout {
            threads: self.threads(&own.cpus),
            tasks: start.tasks.iter().map(|task| self.kernel_cpus(&task.cpus)).collect(),
        });
        Ok(Confinement {
            node: self.node.name.clone(),
            scope: scope::folders(),
            cgroup,
            grant,
            channels,
            tasks: start.tasks.iter().map(|task| (task.rank, task.devices.clone())).collect(),
            layout,
            affinity: tasks.affinity,
            default_cpu_bind: self
                .node
                .cpu_bind
                .or(start.job.cpu_bind.as_deref())
                .or(tasks.cpu_bind.as_deref())
                .map(str::to_owned),
            memory_nodes: self.memory_nodes.clone(),
            is_script: !matches!(start.step.step, StepId::Number(_)),
            spares_children: tasks.proctrack_cgroup && !self.config.cgroup.signal_children_processes,
        })
    }

    fn make_cgroups(
        &self,
        jobs: &Cgroup,
        start: &StartStep,
        own: &Share,
        denied: &[DeviceNumber],
    ) -> Result<Cgroup, Error> {
        let job = jobs.child(&job_name(start.job.key));
        let step = job.child(&format!("step_{}", start.step.step));
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.create()?;
        for (cgroup, share) in [(&job, &start.job.share), (&step, own)] {
            cgroup.create()?;
            if !share.cpus.is_empty() {
                cgroup.limit_cpus(&self.kernel_cpus(&share.cpus))?;
            }
            cgroup.limit_memory(&MemoryLimit::new(&self.config.cgroup, share.memory_mb, self.memory_mb))?;
        }
        if self.config.tasks.oom_kill_step {
            step.kill_all_on_oom(true)?;
        }
        step.deny(denied)?;
        Ok(step)
    }

    /// Kills whatever is left of the job, and removes its cgroups.
    pub fn end_job(&self, job: JobKey) {
        let Ok(Some(jobs)) = &self.jobs else { return };
        let cgroup = jobs.child(&job_name(job));
        let gone = cgroupfs::wait_until(LAST_WAIT, || {
            cgroup.kill();
            cgroup.remove()
        });
        if !gone {
            tracing::warn!("{} is left behind with the processes {:?}", cgroup.freezer.display(), cgroup.pids());
        }
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.remove_if_empty();
    }
}
