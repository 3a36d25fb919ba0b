//! The site's own code on the controller: its programs, and job_submit.lua. The core waits for none of it.

mod lua;
mod mail;
mod owed;
mod power;
mod program;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use conf::Config;
pub(crate) use lua::SubmitScript;
pub(crate) use owed::Dues;
use program::Program;
use proto::{Bytes, Exit};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use trestle_core::{HookKind, Input, Job, PowerProgram};

use crate::daemon::Hub;

const HOOKS_AT_ONCE: usize = 256;

type Environment = Vec<(String, Bytes)>;

/// Starts, in the background, the programs that the core itself asks for again after a restart. [`Dues`] has the others.
pub(crate) struct Programs {
    hub: Arc<Hub>,
    runtime: Handle,
    prologs: Arc<Semaphore>,
}

impl Programs {
    /// They run on the current runtime.
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, runtime: Handle::current(), prologs: Arc::new(Semaphore::new(HOOKS_AT_ONCE)) }
    }

    pub fn prolog(&self, job: Arc<Job>, mut environment: Environment) {
        let (hub, turns) = (Arc::clone(&self.hub), Arc::clone(&self.prologs));
        let config = Arc::clone(&hub.snapshot().config);
        self.runtime.spawn(async move {
            let _turn = turns.acquire().await;
            environment.extend(job_variables(&job));
            let failure = run_job_hook(&config, HookKind::Prolog, environment).await.err();
            hub.input(Input::PrologDone { job: job.key(), failure });
        });
    }

    pub fn power(&self, program: PowerProgram, nodelist: String) {
        self.runtime.spawn(power::run(self.hub.snapshot(), program, nodelist));
    }
}

/// Runs every match of each pattern, and stops at the first that fails.
async fn run_job_hook(config: &Config, kind: HookKind, mut environment: Environment) -> Result<(), String> {
    let hooks = &config.hooks;
    let (patterns, seconds, context) = match kind {
        HookKind::Prolog => (&hooks.prolog_slurmctld, hooks.prolog_timeout_secs, "prolog_slurmctld"),
        HookKind::Epilog => (&hooks.epilog_slurmctld, hooks.epilog_timeout_secs, "epilog_slurmctld"),
    };
    environment.push(variable("SLURM_SCRIPT_CONTEXT", context));
    for path in patterns.iter().flat_map(|pattern| matches(pattern)) {
        let program = Program::new(config, &path, &[], &environment).ending_with_controller();
        program.run(seconds.map(|seconds| Duration::from_secs(seconds.into()))).await?;
    }
    Ok(())
}

/// In reverse order of name, as in Slurm. A plain path is always run, so that a missing program is an error.
fn matches(pattern: &str) -> Vec<PathBuf> {
    match glob::glob(pattern) {
        Ok(paths) if pattern.contains(['*', '?', '[']) => {
            let mut paths: Vec<PathBuf> = paths.flatten().collect();
            paths.reverse();
            paths
        }
        _ => vec![pattern.into()],
    }
}

fn variable(name: &str, value: impl ToString) -> (String, Bytes) {
    (name.to_owned(), value.to_string().into())
}

/// What the controller's programs are told beyond what the job itself is.
fn job_variables(job: &Job) -> Environment {
    let (owner, details) = (&job.spec.owner, job.details());
    let mut variables = vec![
        variable("SLURM_JOB_UID", owner.uid),
        variable("SLURM_JOB_GID", owner.gid),
        variable("SLURM_JOB_USER", &owner.user),
        variable("SLURM_JOB_GROUP", &owner.group),
        variable("SLURM_JOB_RESTART_COUNT", job.attempt),
        ("SLURM_JOB_WORK_DIR".to_owned(), details.work_dir.clone()),
    ];
    let texts = [
        ("SLURM_JOB_COMMENT", &details.comment),
        ("SLURM_JOB_CONSTRAINTS", &job.spec.ask.constraint),
        ("SLURM_JOB_EXTRA", &details.extra),
        ("SLURM_WCKEY", &details.wckey),
    ];
    variables.extend(texts.into_iter().filter_map(|(name, text)| Some(variable(name, text.as_ref()?))));
    if job.is_batch() {
        let stdout = job.stdout_pattern();
        let files = [
            ("SLURM_JOB_STDIN", details.stdin.clone().unwrap_or_else(|| "/dev/null".into())),
            ("SLURM_JOB_STDERR", details.stderr.clone().unwrap_or_else(|| stdout.clone())),
            ("SLURM_JOB_STDOUT", stdout),
        ];
        variables.extend(files.map(|(name, pattern)| (name.to_owned(), file_name(job, &pattern))));
    }
    variables
}

fn outcome_variables(job: &Job) -> Environment {
    let wait_status = |exit: Exit| u32::from(exit.code) << 8 | u32::from(exit.signal);
    let derived = job.run.as_ref().map(|run| run.derived_exit).unwrap_or_default();
    vec![
        variable("SLURM_JOB_EXIT_CODE", wait_status(job.exit)),
        variable("SLURM_JOB_EXIT_CODE2", format_args!("{}:{}", job.exit.code, job.exit.signal)),
        variable("SLURM_JOB_DERIVED_EC", wait_status(derived)),
    ]
}

/// The absolute path that a pattern of the batch step stands for.
fn file_name(job: &Job, pattern: &[u8]) -> Bytes {
    let names = proto::stream::FileNames {
        job: job.id,
        step: proto::StepId::Batch,
        array: job.task_index().map(|index| (job.submitted_id(), index)),
        restarts: job.attempt,
        job_name: &job.details().name,
        user: &job.spec.owner.user,
        node: job.run.as_ref().and_then(|run| run.placement.nodes.first()).map_or("", |name| name),
        node_index: 0,
        rank: 0,
    };
    job.details().work_dir.as_path().join(names.expand(pattern).as_path()).into()
}
