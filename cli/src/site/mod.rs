//! Commands for setting a site up.

mod check;
mod manuals;
mod state;
mod up;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] =
    &[up::COMMAND, up::KEEPER, check::COMMAND, manuals::COMMAND, state::BACKUP, state::RESTORE, state::MOVE];
