//! The variables that set the commands' flags, most of them from the rows of `job/src/table.rs`.

use job::Command::{Salloc, Sbatch, Srun};

use crate::command::Command;

#[cfg(test)]
mod tests;

/// srun's names, which sbatch and salloc also read beneath their own.
const SHARED_VARIABLES: [(&str, &str); 2] = [("SLURM_CLUSTERS", "clusters"), ("SLURM_HINT", "hint")];

const SBCAST_VARIABLES: [(&str, &str); 4] = [
    ("SLURM_JOB_ID", "jobid"),
    ("SBCAST_FORCE", "force"),
    ("SBCAST_PRESERVE", "preserve"),
    ("SBCAST_TIMEOUT", "timeout"),
];

/// Each variable that a command reads, with the flag that it sets, weakest first.
pub(super) fn variables(command: &Command) -> Vec<(String, &'static str)> {
    let (listed, prefixes): (&[_], &[&str]) = match command.submits {
        Some(Sbatch) => (&SHARED_VARIABLES, &["SBATCH_"]),
        Some(Salloc) => (&SHARED_VARIABLES, &["SALLOC_"]),
        Some(Srun) => (&[], &["SLURM_", "SRUN_"]),
        None if command.name == "sbcast" => (&SBCAST_VARIABLES, &[]),
        None => (&[], &[]),
    };
    let mut variables: Vec<_> = listed.iter().map(|&(variable, flag)| (variable.to_owned(), flag)).collect();
    for (option, flag) in command.submits.into_iter().flat_map(job::flags_of) {
        for &variable in option.variables {
            if let Some(suffix) = variable.strip_prefix("*_") {
                variables.push(([prefixes[0], suffix].concat(), flag.name()));
            } else if prefixes.iter().any(|prefix| variable.starts_with(prefix)) {
                variables.push((variable.to_owned(), flag.name()));
            }
        }
    }
    // So that SBATCH_REQUEUE beats SBATCH_NO_REQUEUE, and SALLOC_NO_BELL beats SALLOC_BELL.
    variables.sort_by_key(|(_, flag)| *flag);
    variables
}
