//! Commands for setting a site up.

mod check;
mod manuals;
mod up;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] = &[up::COMMAND, up::KEEPER, check::COMMAND, manuals::COMMAND];
