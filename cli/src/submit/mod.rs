//! The commands that submit and launch work: sbatch, srun, salloc, sattach, sbcast, swait, scrontab and `trestle wait`.

mod allocate;
mod checks;
mod choices;
mod chosen;
mod cli_filter;
mod container;
mod container_variables;
mod environment;
mod files;
mod foreign;
mod het;
mod inside;
mod jobs;
pub(crate) mod recovered;
mod refusals;
mod relay;
mod request;
mod rerun;
mod salloc;
mod sattach;
mod sbatch;
mod sbcast;
mod script;
mod scrontab;
mod shown;
mod signals;
mod soonest;
mod srun;
mod step;
mod swait;
mod table;
mod values;
mod wait;
mod watch;
mod words;
mod x11;

pub(crate) use inside::{Forward, Shell, SshConfig, SshProxy};
pub(crate) use rerun::Rerun;
pub(crate) use sbatch::described;
pub(crate) use values::signal;
pub(crate) use wait::Wait;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] = &[
    sbatch::COMMAND,
    srun::COMMAND,
    salloc::COMMAND,
    sattach::COMMAND,
    sbcast::COMMAND,
    swait::COMMAND,
    scrontab::COMMAND,
];
