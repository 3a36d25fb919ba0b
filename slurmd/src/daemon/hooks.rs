//! The site's programs that run as the daemon's user: Prolog, Epilog and UnkillableStepProgram.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use conf::Config;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use proto::node::JobOnNode;
use proto::{JobKey, StepKey};

use super::host::{Event, Host};
use super::spool::JobRecord;

const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const WILDCARDS: [char; 3] = ['*', '?', '['];
const UNKILLABLE_PROGRAM_SECS: u32 = 300;

type Variables = Vec<(OsString, OsString)>;

#[derive(Debug, thiserror::Error)]
enum HookError {
    #[error("cannot write to {0}: {1}")]
    Spool(PathBuf, io::Error),
    #[error("cannot run {0}: {1}")]
    Spawn(PathBuf, io::Error),
    #[error("cannot wait for {0}: {1}")]
    Wait(PathBuf, io::Error),
    #[error("{0} was killed after {1} s")]
    TimedOut(PathBuf, u32),
    #[error("{0} exited with {1}")]
    Exited(PathBuf, i32),
    #[error("{0} was ended by signal {1}")]
    Killed(PathBuf, i32),
}

pub struct Hooks {
    pub host: Arc<Host>,
    pub config: Arc<Config>,
    pub node: String,
}

impl Hooks {
    pub async fn prepare(self, job: Arc<JobOnNode>) {
        let failure = self.run_prologs(&job).await.err().map(|error| error.to_string());
        if let Some(cause) = &failure {
            tracing::error!("the prolog of job {} failed: {cause}", job.key.job);
        }
        let _ = self.host.events.send(Event::Prepared(job.key, failure));
    }

    async fn run_prologs(&self, job: &Arc<JobOnNode>) -> Result<(), HookError> {
        let hooks = &self.config.hooks;
        if !hooks.prolog.is_empty() {
            self.save(job, false).await?;
            self.run_all(&hooks.prolog, job, "prolog_slurmd", hooks.prolog_timeout_secs).await?;
        }
        self.save(job, true).await
    }

    pub async fn release(self, key: JobKey, job: Option<Arc<JobOnNode>>) {
        let hooks = &self.config.hooks;
        let mut failure = None;
        if let Some(job) = job
            && !hooks.epilog.is_empty()
            && let Err(error) = self.run_all(&hooks.epilog, &job, "epilog_slurmd", hooks.epilog_timeout_secs).await
        {
            tracing::error!("the epilog of job {} failed: {error}", key.job);
            failure = Some(error.to_string());
        }
        self.host.blocking(move |host| host.end_job(key)).await;
        let _ = self.host.events.send(Event::Released(key, failure));
    }

    pub async fn step_stuck(self, step: StepKey) {
        let Some(program) = &self.config.hooks.unkillable_step_program else { return };
        let mut variables = self.basics();
        for name in ["SLURM_JOB_ID", "SLURM_JOBID"] {
            variables.push((name.into(), step.job.job.to_string().into()));
        }
        for name in ["SLURM_STEP_ID", "SLURM_STEPID"] {
            variables.push((name.into(), step.step.to_string().into()));
        }
        if let Err(cause) = run(program, &variables, Some(UNKILLABLE_PROGRAM_SECS)).await {
            tracing::error!("UnkillableStepProgram failed: {cause}");
        }
    }

    async fn save(&self, job: &JobOnNode, prepared: bool) -> Result<(), HookError> {
        let record = JobRecord { job: job.clone(), prepared };
        let saved = self.host.blocking(move |host| host.spool.save_job(&record)).await;
        saved.map_err(|error| HookError::Spool(self.host.spool.root().into(), error))
    }

    /// Stops at the first that fails.
    async fn run_all(
        &self,
        patterns: &[String],
        job: &Arc<JobOnNode>,
        context: &str,
        limit: Option<u32>,
    ) -> Result<(), HookError> {
        let _turn = if self.config.hooks.serial { Some(self.host.hook_turn.lock().await) } else { None };
        let patterns = patterns.to_vec();
        let described = Arc::clone(job);
        let look_up = move |host: &Host| (programs(&patterns), host.with(|it| it.devices.hook_environment(&described)));
        let (programs, of_devices) = self.host.blocking(look_up).await;

        let mut variables: Variables =
            job.environment.iter().map(|(name, value)| (name.into(), value.as_os_str().into())).collect();
        variables.extend(of_devices.into_iter().map(|(name, value)| (name.into(), value.into())));
        variables.extend(self.basics());
        let own: [(&str, OsString); 6] = [
            ("SLURM_SCRIPT_CONTEXT", context.into()),
            ("SLURM_JOB_USER", (&job.user).into()),
            ("SLURM_JOB_UID", job.uid.to_string().into()),
            ("SLURM_UID", job.uid.to_string().into()),
            ("SLURM_JOB_GID", job.gid.to_string().into()),
            ("SLURM_JOB_WORK_DIR", job.work_dir.as_os_str().into()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        for program in programs {
            run(&program, &variables, limit).await?;
        }
        Ok(())
    }

    fn basics(&self) -> Variables {
        vec![
            ("PATH".into(), SEARCH_PATH.into()),
            ("SLURM_CONF".into(), self.config.path.clone().into()),
            ("SLURM_CLUSTER_NAME".into(), (&self.config.cluster_name).into()),
            ("SLURMD_NODENAME".into(), (&self.node).into()),
        ]
    }
}

/// The matches of each pattern, last first as in Slurm. A plain path is kept even if it is missing, so that it fails.
fn programs(patterns: &[String]) -> Vec<PathBuf> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut programs = Vec::new();
    for pattern in patterns {
        if pattern.contains(WILDCARDS)
            && let Ok(found) = glob::glob_with(pattern, options)
        {
            let files: Vec<PathBuf> = found.flatten().filter(|path| !path.is_dir()).collect();
            programs.extend(files.into_iter().rev());
        } else {
            programs.push(pattern.into());
        }
    }
    programs
}

async fn run(program: &Path, variables: &Variables, limit_secs: Option<u32>) -> Result<(), HookError> {
    let mut command = tokio::process::Command::new(program);
    command.env_clear().envs(variables.iter().cloned()).current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| HookError::Spawn(program.into(), error))?;
    let limit = limit_secs.unwrap_or(u32::MAX);
    let Ok(waited) = tokio::time::timeout(Duration::from_secs(limit.into()), child.wait()).await else {
        if let Some(pid) = child.id() {
            let _ = killpg(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL);
        }
        return Err(HookError::TimedOut(program.into(), limit));
    };
    let status = waited.map_err(|error| HookError::Wait(program.into(), error))?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(HookError::Exited(program.into(), code)),
        (None, signal) => Err(HookError::Killed(program.into(), signal.unwrap_or(0))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_keep_their_order_and_their_matches_run_last_first() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        ["10-a", "20-b", ".hidden"].into_iter().for_each(|name| std::fs::write(at(name), "").unwrap());
        let patterns = ["missing", "*", "none-*"].map(|name| at(name).display().to_string());
        assert_eq!(programs(&patterns), ["missing", "20-b", "10-a"].map(at));
    }
}
