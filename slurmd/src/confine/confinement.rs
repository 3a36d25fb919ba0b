//! One step's confinement, as the daemon hands it to the supervisor.

use std::io;
use std::path::PathBuf;

use gres::backend::topology::Thread;
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use super::imex::Channels;
use crate::cgroupfs;
use crate::devices::Grant;

/// It is kept on disk, and so may be read by a later version than wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Confinement {
    pub(super) node: String,
    /// The cgroups of the systemd scope, which the supervisor joins to leave slurmd's unit.
    #[serde(rename = "shelter")]
    pub scope: Vec<PathBuf>,
    pub(super) cgroup: Option<Cgroup>,
    pub(crate) grant: Grant,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<Channels>,
    /// Each task's rank and the places of the devices it is bound to.
    pub tasks: Vec<(u32, Vec<u32>)>,
    /// Unset where TaskPlugin allows no binding.
    pub(super) layout: Option<Layout>,
    /// Whether a task is bound without being asked.
    pub(super) affinity: bool,
    pub(super) default_cpu_bind: Option<String>,
    pub(super) memory_nodes: Vec<u32>,
    /// A batch script or an interactive shell, which has all of the job's CPUs.
    #[serde(rename = "script")]
    pub(super) is_script: bool,
    /// A user's signal goes to the tasks alone, and not to what they have started.
    pub spares_children: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Layout {
    /// The step's threads, each with the core of slurm.conf that it stands for.
    pub(super) threads: Vec<(Thread, u32)>,
    /// The CPUs that the controller gave each task, by the kernel's numbers.
    pub(super) tasks: Vec<Vec<u32>>,
}

impl Confinement {
    /// Moves the calling process into the step's cgroup.
    pub fn join(&self) -> io::Result<()> {
        self.cgroup.as_ref().map_or(Ok(()), |cgroup| cgroupfs::join(&cgroup.folders()))
    }

    /// Moves another process into the step's cgroup. False if the step has none.
    pub fn adopt(&self, pid: u32) -> Result<bool, cgroupfs::Error> {
        let Some(cgroup) = &self.cgroup else { return Ok(false) };
        cgroup.folders().iter().try_for_each(|folder| cgroupfs::write(folder, "cgroup.procs", pid))?;
        Ok(true)
    }

    /// Every process in the step's cgroup, if it has one.
    pub fn pids(&self) -> Vec<u32> {
        self.cgroup.as_ref().map(Cgroup::pids).unwrap_or_default()
    }

    /// Takes the step's clients off an MPS server, before a signal ends them.
    pub fn leave_mps(&self) {
        if let Some(mps) = &self.grant.mps {
            mps.end_clients(self.cgroup.as_ref().map(Cgroup::pids));
        }
    }

    /// Sends SIGKILL to everything in the cgroup, after taking the step's clients off an MPS server.
    pub fn kill(&self) {
        self.leave_mps();
        if let Some(cgroup) = &self.cgroup {
            cgroup.kill();
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::is_frozen)
    }

    /// False if it could not, so that signals must do.
    pub fn freeze(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::freeze)
    }

    pub fn thaw(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::thaw)
    }

    /// In place of what TaskPluginParam says.
    pub fn kill_all_on_oom(&self, is_on: bool) -> Result<(), cgroupfs::Error> {
        self.cgroup.as_ref().map_or(Ok(()), |cgroup| cgroup.kill_all_on_oom(is_on))
    }

    pub fn out_of_memory(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::out_of_memory)
    }

    /// User and system time in microseconds, if the cgroup counts them.
    pub fn cpu_time(&self) -> Option<(u64, u64)> {
        self.cgroup.as_ref()?.cpu_time()
    }

    pub fn remove(&self) {
        if let Some(cgroup) = &self.cgroup {
            cgroup.remove();
        }
    }
}
