//! What the daemons' start-ups have in common.

use std::fmt::Display;
use std::path::PathBuf;

use nix::errno::Errno;
use service::{Logging, Startup, log};

use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};

pub(super) const COMMON: &[Opt] = &[
    Opt::flag("D", "stay in the foreground, and log to standard error too"),
    Opt::value("f", "FILE", "read this slurm.conf"),
    Opt::value("L", "FILE", "log to this file"),
    Opt::value("n", "NICE", "run with this nice value"),
    Opt::flag("s", "work from / also in the foreground"),
    Opt::flag("systemd", "stay in the foreground, and tell systemd when ready"),
    Opt::flag("v", "log more; may be repeated"),
];

pub(super) fn refuse_operands(args: &Args) -> Result<(), Failure> {
    match args.words().first() {
        Some(word) => Err(Failure::error(format!("unexpected argument '{word}'"))),
        None => Ok(()),
    }
}

pub(super) fn configuration_path(args: &Args) -> PathBuf {
    absolute(args.value("f").map_or_else(conf::locate, PathBuf::from))
}

pub(super) fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}

pub(super) fn logging(args: &Args) -> Logging {
    Logging { file: args.value("L").map(PathBuf::from).map(absolute), verbosity: args.count("v") }
}

/// Detaches unless asked not to. Paths from the command line must be absolute by now, and no thread started.
pub(super) fn start(args: &Args) -> Result<Startup, Failure> {
    if let Some(nice) = args.number::<i32>("n")? {
        // SAFETY: it takes no pointers. nix has no setpriority.
        let set = Errno::result(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, nice) });
        set.map_err(|errno| Failure::error(format!("cannot set the nice value {nice}")).note(errno.desc()))?;
    }
    let in_foreground = args.has("D") || args.has("systemd");
    if !in_foreground || args.has("s") {
        std::env::set_current_dir("/")?;
    }
    log::start(failure::program());
    Ok(if in_foreground { Startup::foreground() } else { Startup::background()? })
}

/// The cause goes to the log, which reaches the terminal for as long as the daemon has one.
pub(super) fn finish(outcome: Result<(), impl Display>) -> Outcome {
    let Err(cause) = outcome else { return Ok(0) };
    log::fatal(&cause);
    Ok(1)
}

pub(super) fn warn_of_no_effect(args: &Args, options: &[(&str, &str)]) {
    for (name, why) in options.iter().filter(|(name, _)| args.has(name)) {
        failure::warn(format_args!("{}{name} has no effect: {why}", if name.len() > 1 { "--" } else { "-" }));
    }
}
