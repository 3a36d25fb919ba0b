//! SrunProlog and SrunEpilog, which run beside srun with the step's command as their arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use conf::ClientConfig;
use proto::{Bytes, StepGrant};

use crate::failure;
use crate::submit::chosen::Chosen;
use crate::submit::relay::task_count;

pub struct Hooks {
    prolog: Option<PathBuf>,
    epilog: Option<PathBuf>,
    arguments: Vec<OsString>,
    /// Those of a job that srun made itself, and so does not have in its own environment.
    pub job_variables: Vec<(String, Bytes)>,
}

impl Hooks {
    pub fn new(chosen: &Chosen, config: &ClientConfig, arguments: &[OsString]) -> Self {
        let program = |option, default: &Option<PathBuf>| match chosen.value(option) {
            Some(value) if value.is_empty() || value.eq_ignore_ascii_case("none") => None,
            Some(value) => Some(value.into()),
            None => default.clone(),
        };
        Self {
            prolog: program("prolog", &config.srun_prolog),
            epilog: program("epilog", &config.srun_epilog),
            arguments: arguments.to_vec(),
            job_variables: Vec::new(),
        }
    }

    pub fn before(&self, grant: &StepGrant) {
        self.run(self.prolog.as_deref(), "prolog_srun", grant);
    }

    pub fn after(&self, grant: &StepGrant) {
        self.run(self.epilog.as_deref(), "epilog_srun", grant);
    }

    /// As in Slurm, a hook's failure does not stop the step.
    fn run(&self, program: Option<&Path>, context: &str, grant: &StepGrant) {
        let Some(program) = program else { return };
        let nodes = conf::hostlist::compress(grant.all_nodes().map(|node| &node.name));
        let status = Command::new(program)
            .args(&self.arguments)
            .stdin(Stdio::null())
            .envs(self.job_variables.iter().map(|(name, value)| (name, value.as_os_str())))
            .env("SLURM_SCRIPT_CONTEXT", context)
            .env("SLURM_JOB_ID", grant.step.job.job.to_string())
            .envs(["SLURM_STEP_ID", "SLURM_STEPID"].map(|name| (name, grant.step.step.to_string())))
            .env("SLURM_STEP_NODELIST", nodes)
            .env("SLURM_STEP_NUM_NODES", grant.all_nodes().count().to_string())
            .env("SLURM_STEP_NUM_TASKS", task_count(grant).to_string())
            .status();
        match status {
            Ok(status) if status.success() => {}
            Ok(status) => failure::warn(format!("{} ended with {status}", program.display())),
            Err(error) => failure::warn(format!("cannot run {}: {error}", program.display())),
        }
    }
}
