//! The flags of sbatch, srun and salloc, and the variables that set them, from the rows of `job/src/table.rs`.

use job::Command::{self, Salloc, Sbatch, Srun};
use job::{JobOption, OPTIONS};

use crate::options::Opt;

#[cfg(test)]
mod tests;

pub(super) const SBATCH: &[&[Opt]] = &[&flags::<{ flag_count(Sbatch) }>(Sbatch)];
pub(super) const SRUN: &[&[Opt]] = &[&flags::<{ flag_count(Srun) }>(Srun)];
pub(super) const SALLOC: &[&[Opt]] = &[&flags::<{ flag_count(Salloc) }>(Salloc)];

/// srun's names, which sbatch and salloc also read beneath their own.
const SHARED_VARIABLES: [(&str, &str); 2] = [("SLURM_CLUSTERS", "clusters"), ("SLURM_HINT", "hint")];

const SBCAST_VARIABLES: [(&str, &str); 4] = [
    ("SLURM_JOB_ID", "jobid"),
    ("SBCAST_FORCE", "force"),
    ("SBCAST_PRESERVE", "preserve"),
    ("SBCAST_TIMEOUT", "timeout"),
];

// A command's table is a constant, and a constant's function can have no iterator.
const fn flag_count(command: Command) -> usize {
    let mut count = 0;
    let mut row = 0;
    while row < OPTIONS.len() {
        count += OPTIONS[row].flag_of(command).is_some() as usize;
        row += 1;
    }
    count
}

const fn flags<const COUNT: usize>(command: Command) -> [Opt; COUNT] {
    let mut flags = [Opt::flag("", ""); COUNT];
    let mut count = 0;
    let mut row = 0;
    while row < OPTIONS.len() {
        if let Some(flag) = OPTIONS[row].flag_of(command) {
            flags[count] = flag;
            count += 1;
        }
        row += 1;
    }
    flags
}

/// With the prefixes of its variables.
fn command_named(name: &str) -> Option<(Command, &'static [&'static str])> {
    match name {
        "sbatch" => Some((Sbatch, &["SBATCH_"])),
        "salloc" => Some((Salloc, &["SALLOC_"])),
        "srun" => Some((Srun, &["SLURM_", "SRUN_"])),
        _ => None,
    }
}

/// The row of a command's `--flag`.
pub(super) fn row(command: &str, flag: &str) -> Option<&'static JobOption> {
    let (command, _) = command_named(command)?;
    OPTIONS.iter().find(|option| option.flag_of(command).is_some_and(|own| own.name() == flag))
}

/// Each variable that a command reads, with the flag that it sets, weakest first.
pub(super) fn variables(command: &str) -> Vec<(String, &'static str)> {
    let owned = |(variable, flag): (&str, &'static str)| (variable.to_owned(), flag);
    let (command, prefixes) = match command_named(command) {
        Some(known) => known,
        None if command == "sbcast" => return SBCAST_VARIABLES.map(owned).into(),
        None => return Vec::new(),
    };
    let mut variables = if command == Srun { Vec::new() } else { SHARED_VARIABLES.map(owned).into() };
    for option in OPTIONS {
        let Some(flag) = option.flag_of(command) else { continue };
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
