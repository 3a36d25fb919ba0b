//! Running other programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use nix::sys::signal::Signal;

use crate::error::{Error, Result};

/// An environment.
pub type Variables = BTreeMap<OsString, OsString>;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

/// A program with the user's variables. It is found on their `PATH`, or else where the system keeps programs.
pub(crate) fn command(program: impl AsRef<OsStr>, variables: &Variables) -> Command {
    let mut path = OsString::new();
    if let Some(users) = variables.get(OsStr::new("PATH")) {
        path.push(users);
        path.push(":");
    }
    path.push(SYSTEM_PATH);
    let mut command = Command::new(program);
    command.env_clear().envs(variables).env("PATH", path).stdin(Stdio::null());
    command
}

/// Has it die with the calling thread, so that nothing runs on after a cancel.
pub(crate) fn tie_to_caller(command: &mut Command) {
    // SAFETY: prctl is a plain system call, which allocates nothing and takes no lock.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?)) };
}

/// Runs it to its end, whatever its status.
pub(crate) fn run(command: &mut Command, package: &'static str) -> Result<Output> {
    tie_to_caller(command);
    command.output().map_err(|error| not_started(command, package, &error))
}

/// What it printed, if it succeeded.
pub(crate) fn output(command: &mut Command, package: &'static str) -> Result<Vec<u8>> {
    let output = run(command, package)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::Tool { program: command.get_program().display().to_string(), said: complaint(&output) })
}

pub(crate) fn not_started(command: &Command, package: &'static str, error: &io::Error) -> Error {
    let program = command.get_program().display().to_string();
    match error.kind() {
        io::ErrorKind::NotFound => Error::NoTool { program, package },
        _ => Error::Tool { program, said: error.to_string() },
    }
}

/// The last lines of its standard error, as one.
pub(crate) fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() { output.status.to_string() } else { lines[lines.len().saturating_sub(3)..].join("; ") }
}

/// What a bash script prints. enroot is written in bash, so sites' values may use its syntax.
pub(crate) fn expand(script: &str, variables: &Variables, what: impl ToString) -> Result<Vec<u8>> {
    // -p keeps bash from reading BASH_ENV, which environment modules set.
    let output = run(command("bash", variables).args(["-p", "-f", "-e", "-c", script]), "bash")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::Expansion { what: what.to_string(), said: complaint(&output) })
}

pub(crate) fn is_installed(program: &str) -> bool {
    std::env::split_paths(SYSTEM_PATH).any(|folder| folder.join(program).is_file())
}
