//! PrologSlurmctld and EpilogSlurmctld.

use std::path::PathBuf;
use std::time::Duration;

use conf::Config;
use trestle_core::HookKind;

use super::environment::{Environment, variable};
use super::program::{Program, ProgramError};

pub(super) const HOOKS_AT_ONCE: usize = 256;

/// Runs every match of each pattern, and stops at the first that fails.
pub(super) async fn run_job_hook(
    config: &Config,
    kind: HookKind,
    mut environment: Environment,
) -> Result<(), ProgramError> {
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
