//! What the commands about images share: settings, names, and long work that can be interrupted.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use image::{Name, Progress, Settings};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};

use crate::command::Outcome;
use crate::failure::Failure;

const CLEAR_LINE: &str = "\r\x1b[K";

impl From<image::Error> for Failure {
    fn from(error: image::Error) -> Self {
        Self::error(error)
    }
}

pub(super) fn site_folder() -> PathBuf {
    image::site_folder(&conf::locate())
}

/// As a step would have them here, so that both see one cache.
pub(super) fn settings() -> Result<Settings, Failure> {
    Ok(Settings::for_step(&site_folder(), std::env::vars_os().collect())?)
}

pub(super) fn parse_name(text: &OsStr) -> Result<Name, Failure> {
    Name::parse(text, &std::env::current_dir()?).map_err(Failure::error)
}

/// Runs `work` in a child, which shows its progress on a terminal. If that is interrupted, what it had half written goes.
pub(super) fn watched(settings: &Settings, work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> Outcome) -> Outcome {
    let awaited = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGCHLD]);
    awaited.thread_block().map_err(io::Error::from)?;
    // SAFETY: the command has started no thread, so the child may go on as its parent would.
    match unsafe { fork() }.map_err(io::Error::from)? {
        ForkResult::Child => {
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL).and(awaited.thread_unblock()).map_err(io::Error::from)?;
            let outcome = work(&|progress| show(&progress.to_string()));
            show("");
            outcome
        }
        ForkResult::Parent { child } => {
            let status = wait_for(child, &awaited).map_err(io::Error::from)?;
            image::sweep(settings);
            Ok(status)
        }
    }
}

fn wait_for(child: Pid, awaited: &SigSet) -> nix::Result<u8> {
    loop {
        match waitpid(child, Some(WaitPidFlag::WNOHANG))? {
            WaitStatus::Exited(_, code) => return Ok(code as u8),
            WaitStatus::Signaled(_, signal, _) => return Ok(128 + signal as u8),
            _ => {}
        }
        let signal = awaited.wait()?;
        if signal != Signal::SIGCHLD {
            kill(child, signal)?;
        }
    }
}

/// Replaces the line of progress.
pub(super) fn show(text: &str) {
    if io::stderr().is_terminal() {
        let _ = io::stderr().write_all(format!("{CLEAR_LINE}{text}").as_bytes());
    }
}
