//! After a job has shrunk: the scripts that bring its shell's variables up to date, under Slurm's names for them.

use std::fs;

use conf::units::format_repeats;
use proto::control::{Settings, Target};
use proto::query::{JobInfo, JobQuery, Level};

use super::session::{Keyword, Session};
use crate::failure::{self, Failure};

/// What followed from the old size, and srun works out again.
const STALE: [&str; 3] = ["SLURM_TASKS_PER_NODE", "SLURM_NTASKS", "SLURM_NPROCS"];

pub(super) fn is_asked_for(settings: &Settings) -> bool {
    settings.iter().any(|(key, _)| Keyword("NumNodes", 4).matches(key) || Keyword("NodeList", 5).matches(key))
}

/// Writes the scripts for those of the jobs that run.
pub(super) fn write_scripts(session: &mut Session, targets: Vec<Target>) -> Result<(), Failure> {
    let query = JobQuery { targets, all: true, level: Level::Shares, ..JobQuery::default() };
    let found = session.controller()?.jobs(&query)?;
    for job in found.jobs.iter().filter(|job| job.state.is_running()) {
        let name = format!("slurm_job_{}_resize", job.id);
        let for_sh = script(job, |name, value| format!("export {name}='{value}'\n"), "unset");
        let for_csh = script(job, |name, value| format!("setenv {name} '{value}'\n"), "unsetenv");
        match fs::write(format!("{name}.sh"), for_sh).and_then(|()| fs::write(format!("{name}.csh"), for_csh)) {
            Ok(()) => {
                session.confirm("To reset Slurm environment variables, execute")?;
                session.confirm(&format!("  For bash or sh shells:  . ./{name}.sh"))?;
                session.confirm(&format!("  For csh shells:         source ./{name}.csh"))?;
            }
            Err(error) => {
                failure::warn(format_args!("job {} has shrunk, but {name}.sh cannot be written: {error}", job.id))
            }
        }
    }
    Ok(())
}

fn script(job: &JobInfo, set: impl Fn(&str, &str) -> String, unset: &str) -> String {
    let count = job.nodes.to_string();
    let nodelist = job.nodelist.replace('\'', r"'\''");
    let cpus = format_repeats(job.detail.iter().flat_map(|detail| &detail.shares).map(|share| share.cpus));
    let values = [
        ("SLURM_NODELIST", &nodelist),
        ("SLURM_JOB_NODELIST", &nodelist),
        ("SLURM_NNODES", &count),
        ("SLURM_JOB_NUM_NODES", &count),
        ("SLURM_JOB_CPUS_PER_NODE", &cpus),
    ];
    let lines = values.into_iter().map(|(name, value)| set(name, value));
    lines.chain(STALE.map(|name| format!("{unset} {name}\n"))).collect()
}
