//! The site's programs that run as the daemon's user: Prolog, Epilog and UnkillableStepProgram.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use conf::{Config, PrivateFolders};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use proto::node::JobOnNode;
use proto::{Environment, JobKey, StepKey};

use super::host::{Event, Host};
use super::spool::JobRecord;

const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const WILDCARDS: [char; 3] = ['*', '?', '['];
const UNKILLABLE_PROGRAM_SECS: u32 = 300;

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
    #[error(transparent)]
    Folders(#[from] crate::private_folders::Error),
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
        let host_name = self.config.node(&self.node).map_or_else(service::short_hostname, |node| node.hostname.clone());
        if let Some(settings) = self.config.logins.folders_of(&self.node, &host_name) {
            self.save(job, false).await?;
            self.make_private_folders(settings, job).await?;
        }
        if !hooks.prolog.is_empty() {
            self.save(job, false).await?;
            self.run_all(&hooks.prolog, job, "prolog_slurmd", hooks.prolog_timeout_secs).await?;
        }
        self.save(job, true).await
    }

    async fn make_private_folders(&self, settings: PrivateFolders, job: &Arc<JobOnNode>) -> Result<(), HookError> {
        let init_script = settings.init_script.clone();
        let described = Arc::clone(job);
        let root = self.host.blocking(move |host| host.make_private_folders(&settings, &described)).await?;
        let Some(program) = init_script else { return Ok(()) };
        let mut variables = self.job_variables(job, &Environment::default());
        variables.set("SLURM_JOB_MOUNTPOINT_SRC", root);
        run(&program, &variables, self.config.hooks.prolog_timeout_secs).await
    }

    pub async fn release(self, key: JobKey, job: Option<Arc<JobOnNode>>) {
        let hooks = &self.config.hooks;
        let mut failure = None;
        if let Some(job) = job
            && !hooks.epilog.is_empty()
        {
            let ended = Arc::clone(&job);
            let _released = self.host.blocking(move |host| host.with(|it| it.devices.let_go_for_epilog(&ended))).await;
            if let Err(error) = self.run_all(&hooks.epilog, &job, "epilog_slurmd", hooks.epilog_timeout_secs).await {
                tracing::error!("the epilog of job {} failed: {error}", key.job);
                failure = Some(error.to_string());
            }
        }
        self.host.blocking(move |host| host.end_job(key)).await;
        let _ = self.host.events.send(Event::Released(key, failure));
    }

    pub async fn step_stuck(self, step: StepKey) {
        let Some(program) = &self.config.hooks.unkillable_step_program else { return };
        let mut variables = self.basics();
        variables.extend(["SLURM_JOB_ID", "SLURM_JOBID"].map(|name| (name, step.job.job.to_string())));
        variables.extend(["SLURM_STEP_ID", "SLURM_STEPID"].map(|name| (name, step.step.to_string())));
        if let Err(cause) = run(program, &variables, Some(UNKILLABLE_PROGRAM_SECS)).await {
            tracing::error!("UnkillableStepProgram failed: {cause}");
        }
    }

    async fn save(&self, job: &JobOnNode, prepared: bool) -> Result<(), HookError> {
        let record = JobRecord { job: job.clone(), prepared };
        let saved = self.host.blocking(move |host| host.spool.save_job(&record)).await;
        saved.map_err(|error| HookError::Spool(self.host.spool.root.clone(), error))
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

        let mut variables = self.job_variables(job, &of_devices);
        variables.set("SLURM_SCRIPT_CONTEXT", context);
        for program in programs {
            run(&program, &variables, limit).await?;
        }
        Ok(())
    }

    fn job_variables(&self, job: &JobOnNode, of_devices: &Environment) -> Environment {
        let mut variables: Environment =
            job.environment.iter().map(|(name, value)| (name, value.as_os_str())).collect();
        variables.overlay(of_devices);
        variables.overlay(&self.basics());
        variables.set("SLURM_JOB_USER", &job.user);
        variables.set("SLURM_JOB_UID", job.uid.to_string());
        variables.set("SLURM_UID", job.uid.to_string());
        variables.set("SLURM_JOB_GID", job.gid.to_string());
        variables.set("SLURM_JOB_WORK_DIR", job.work_dir.as_os_str());
        variables
    }

    fn basics(&self) -> Environment {
        Environment::from_iter([
            ("PATH", SEARCH_PATH.as_ref()),
            ("SLURM_CONF", self.config.path.as_os_str()),
            ("SLURM_CLUSTER_NAME", self.config.cluster_name.as_ref()),
            ("SLURMD_NODENAME", self.node.as_ref()),
        ])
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

async fn run(program: &Path, variables: &Environment, limit_secs: Option<u32>) -> Result<(), HookError> {
    let mut command = tokio::process::Command::new(program);
    command.env_clear().envs(variables.iter()).current_dir("/").process_group(0);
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
