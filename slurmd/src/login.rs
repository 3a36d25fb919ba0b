//! Bringing an ssh login into one of its user's jobs. It goes by the spool, so it works while slurmd is stopped.

use std::io;
use std::path::{Path, PathBuf};

use proto::{Environment, JobId};

use crate::daemon::extern_journals;
use crate::journal::{History, Journal};
use crate::plan::Plan;

/// A job whose extern step runs on this node.
pub struct OpenJob {
    plan: Box<Plan>,
    supervisor: u32,
    arrived: Option<std::time::SystemTime>,
}

#[derive(Debug, thiserror::Error)]
pub enum AdoptError {
    #[error("its steps have no cgroups; the site must set ProctrackType=proctrack/cgroup")]
    NoCgroup,
    #[error("{0}")]
    Cgroup(Box<dyn std::error::Error>),
}

/// The user's jobs, the one that started last first.
pub fn jobs_of(uid: u32, spool: &Path) -> io::Result<Vec<OpenJob>> {
    let mut jobs = Vec::new();
    for path in extern_journals(spool)? {
        // A step may end while the others are read.
        let Ok(mut journal) = Journal::open(&path) else { continue };
        let History { plan: Some(plan), sessions, end: None, .. } = journal.read()? else { continue };
        if let Some(&supervisor) = sessions.first()
            && plan.user.uid == uid
            && plan.failure.is_none()
        {
            jobs.push(OpenJob { plan, supervisor, arrived: journal.0.metadata()?.modified().ok() });
        }
    }
    jobs.sort_by_key(|job| std::cmp::Reverse((job.arrived, job.id())));
    Ok(jobs)
}

impl OpenJob {
    pub fn id(&self) -> JobId {
        self.plan.start.step.job.job
    }

    /// It is suspended, or its node's lease has lapsed. A login that joined it would stop too.
    pub fn is_frozen(&self) -> bool {
        self.plan.confinement.is_frozen()
    }

    /// From here on the process is fenced as the job is, and dies with it. It fails if the job has just ended.
    pub fn adopt(&self, pid: u32) -> Result<(), AdoptError> {
        let has_cgroup = self.plan.confinement.adopt(pid).map_err(|error| AdoptError::Cgroup(error.into()))?;
        if has_cgroup { Ok(()) } else { Err(AdoptError::NoCgroup) }
    }

    /// The file of the mount namespace with the job's private folders, if it has one.
    pub fn namespace(&self) -> Option<PathBuf> {
        self.plan.has_own_view().then(|| format!("/proc/{}/ns/mnt", self.supervisor).into())
    }

    /// What a batch script would be told of the job and its devices.
    pub fn variables(&self) -> Environment {
        let Plan { start, settings, confinement, .. } = &*self.plan;
        let job = &start.job;
        let mut all: Environment = job.environment.iter().map(|(name, value)| (name, value.as_os_str())).collect();
        all.set("SLURMD_NODENAME", &settings.node);
        all.set("SLURM_CONF", settings.conf.as_os_str());
        all.set("SLURM_CPUS_ON_NODE", start.share.cpus.len().to_string());
        all.set("SLURM_NODEID", start.node_index.to_string());
        all.set("SLURM_JOB_USER", &job.user);
        all.set("SLURM_JOB_UID", job.uid.to_string());
        all.set("SLURM_JOB_GID", job.gid.to_string());
        confinement.grant.set_variables(&[], &mut all);
        all
    }
}
