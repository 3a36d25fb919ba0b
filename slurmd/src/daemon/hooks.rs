//! The site's programs that run as the daemon's user: Prolog, Epilog and UnkillableStepProgram.

use std::ffi::OsString;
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

use super::Event;
use super::host::Host;
use super::spool::JobRecord;

const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const WILDCARDS: [char; 3] = ['*', '?', '['];
const UNKILLABLE_PROGRAM_SECS: u32 = 300;

type Variables = Vec<(OsString, OsString)>;

#[derive(Clone)]
pub struct Hooks {
    pub host: Arc<Host>,
    pub config: Arc<Config>,
    pub node: String,
}

impl Hooks {
    pub async fn prepare(self, job: Arc<JobOnNode>) {
        let hooks = &self.config.hooks;
        let outcome = async {
            self.save(&job, hooks.prolog.is_empty()).await?;
            if !hooks.prolog.is_empty() {
                self.run_all(&hooks.prolog, &job, "prolog_slurmd", hooks.prolog_timeout_secs).await?;
                self.save(&job, true).await?;
            }
            Ok(())
        };
        let failure =
            outcome.await.err().inspect(|cause| tracing::error!("the prolog of job {} failed: {cause}", job.key.job));
        let _ = self.host.events.send(Event::Prepared(job.key, failure));
    }

    pub async fn release(self, key: JobKey, job: Option<Arc<JobOnNode>>) {
        let hooks = &self.config.hooks;
        let mut failure = None;
        if let Some(job) = job.filter(|_| !hooks.epilog.is_empty()) {
            failure = self.run_all(&hooks.epilog, &job, "epilog_slurmd", hooks.epilog_timeout_secs).await.err();
        }
        failure.iter().for_each(|cause| tracing::error!("the epilog of job {} failed: {cause}", key.job));
        self.host.equipped(move |host| host.end_job(key)).await;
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

    async fn save(&self, job: &JobOnNode, prepared: bool) -> Result<(), String> {
        let record = JobRecord { job: job.clone(), prepared };
        let saved = self.host.equipped(move |host| host.spool.save_job(&record)).await;
        saved.map_err(|error| format!("cannot write to {}: {error}", self.host.spool.root().display()))
    }

    /// Stops at the first that fails.
    async fn run_all(
        &self,
        patterns: &[String],
        job: &Arc<JobOnNode>,
        context: &str,
        limit: Option<u32>,
    ) -> Result<(), String> {
        let _turn = if self.config.hooks.serial { Some(self.host.hook_turn.lock().await) } else { None };
        let (has_wildcard, described) = (patterns.iter().any(|pattern| pattern.contains(WILDCARDS)), Arc::clone(job));
        let patterns = patterns.to_vec();
        let programs =
            if has_wildcard { self.host.blocking(move |_| programs(&patterns)).await } else { programs(&patterns) };
        let of_devices = self.host.equipped(move |host| host.with(|it| it.devices.hook_environment(&described))).await;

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
    let matches = |pattern: &String| -> Vec<PathBuf> {
        match pattern.contains(WILDCARDS).then(|| glob::glob_with(pattern, options)) {
            Some(Ok(found)) => found.flatten().filter(|path| !path.is_dir()).collect(),
            _ => vec![pattern.into()],
        }
    };
    patterns.iter().flat_map(|pattern| matches(pattern).into_iter().rev()).collect()
}

async fn run(program: &Path, variables: &Variables, limit_secs: Option<u32>) -> Result<(), String> {
    let name = program.display();
    let mut command = tokio::process::Command::new(program);
    command.env_clear().envs(variables.iter().cloned()).current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("cannot run {name}: {error}"))?;
    let limit = limit_secs.unwrap_or(u32::MAX);
    let Ok(waited) = tokio::time::timeout(Duration::from_secs(limit.into()), child.wait()).await else {
        child.id().map(|pid| killpg(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL));
        return Err(format!("{name} was killed after {limit} s"));
    };
    let status = waited.map_err(|error| format!("cannot wait for {name}: {error}"))?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(format!("{name} exited with {code}")),
        (None, signal) => Err(format!("{name} was ended by signal {}", signal.unwrap_or(0))),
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
