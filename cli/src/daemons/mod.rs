//! The commands that start daemons.

mod common;
mod configless;
mod relays;
mod sackd;
mod slurmctld;
mod slurmd;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] = &[slurmctld::COMMAND, slurmd::COMMAND, sackd::COMMAND];
