//! The commands that submit and launch work: sbatch, srun, salloc, sattach and sbcast, and `trestle link`.

mod link;

pub(crate) use link::link_commands;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] = &[link::COMMAND];
