//! The accounting commands: sacct, sacctmgr, sshare, sprio, sreport, sstat and seff.

mod faults;
mod fields;
mod goodput;
mod prompt;
mod quota;
mod requests;
mod sacct;
mod sacctmgr;
mod seff;
mod sprio;
mod sreport;
mod sshare;
mod sstat;
mod table;

pub(crate) use faults::Faults;
pub(crate) use quota::Quota;
pub(crate) use sacctmgr::read_dump;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] = &[
    sacct::COMMAND,
    sacctmgr::COMMAND,
    sshare::COMMAND,
    sprio::COMMAND,
    sreport::COMMAND,
    sstat::COMMAND,
    seff::COMMAND,
];
