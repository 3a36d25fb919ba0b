//! The commands that look at the cluster and steer it: squeue, sinfo, scancel, scontrol, sdiag, strigger and others.

mod cell;
mod controller;
pub(crate) mod document;
mod ended;
mod format;
mod gpus;
mod listing;
mod logs;
mod scancel;
mod scontrol;
mod sdiag;
pub(crate) mod selection;
mod service;
mod sinfo;
mod squeue;
mod strigger;
mod why;

pub(crate) use gpus::Gpus;
pub(crate) use logs::Logs;
pub(crate) use service::Service;
pub(crate) use why::Why;

use crate::command::Command;

pub(crate) const COMMANDS: &[Command] =
    &[squeue::COMMAND, sinfo::COMMAND, scancel::COMMAND, scontrol::COMMAND, sdiag::COMMAND, strigger::COMMAND];
