//! Programs that run as the user around a task: its prologs, its epilogs, and the login shell of `--get-user-env`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use proto::{Bytes, Environment};

use super::environment::DEFAULT_PATH;
use super::fork::{complain, describe};
use crate::plan::Plan;

const LOGIN_TIMEOUT_SECS: u32 = 120;
/// Printed after whatever the user's profile prints.
const LOGIN_MARK: &str = "TRESTLE_LOGIN_ENVIRONMENT_FOLLOWS";

#[derive(Debug, thiserror::Error)]
pub enum PrologError {
    #[error("TaskProlog failed: {}: {}", .0.lossy(), describe(.1))]
    NotRun(Bytes, io::Error),
    #[error("TaskProlog failed status={0}")]
    Exited(i32),
    #[error("TaskProlog failed: {} ended with {}", .0.lossy(), .1)]
    Killed(Bytes, ExitStatus),
}

/// Runs a task prolog, and does what it prints.
pub fn prolog(plan: &Plan, program: &Bytes, environment: &mut Environment) -> Result<(), PrologError> {
    let mut command = hook(plan, program, "prolog_task", environment);
    let (status, output) = capture(&mut command, plan.settings.prolog_timeout_secs)
        .map_err(|error| PrologError::NotRun(program.clone(), error))?;
    let mut stdout = io::stdout();
    let _ = stdout.write_all(&obey(&output, environment)).and_then(|()| stdout.flush());
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(PrologError::Exited(code)),
        None => Err(PrologError::Killed(program.clone(), status)),
    }
}

/// Its output and its status go nowhere.
pub fn epilog(plan: &Plan, program: &Bytes, environment: &Environment) {
    let _ = capture(&mut hook(plan, program, "epilog_task", environment), plan.settings.epilog_timeout_secs);
}

fn hook(plan: &Plan, program: &Bytes, context: &str, environment: &Environment) -> Command {
    let mut command = Command::new(program.as_os_str());
    command.env_clear().envs(environment.iter()).env("SLURM_SCRIPT_CONTEXT", context);
    command.env("SLURM_JOB_WORK_DIR", plan.start.job.work_dir.as_os_str());
    command
}

/// Acts on `export` and `unset` lines, and gives the text of the `print` lines.
fn obey(output: &[u8], environment: &mut Environment) -> Vec<u8> {
    let mut printed = Vec::new();
    for line in output.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start) {
        if let Some(text) = line.strip_prefix(b"print ") {
            printed.extend_from_slice(text.trim_ascii_start());
            printed.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"unset ") {
            environment.remove(OsStr::from_bytes(name.trim_ascii()));
        } else if let Some(entry) = line.strip_prefix(b"export ")
            && let Some(equals) = entry.iter().position(|&byte| byte == b'=')
        {
            environment.set(OsStr::from_bytes(entry[..equals].trim_ascii()), OsStr::from_bytes(&entry[equals + 1..]));
        }
    }
    printed
}

/// What a login gives the user. One who cannot log in gets the basics.
pub fn login_environment(plan: &Plan) -> Environment {
    let user = &plan.user;
    let name = OsStr::new(&plan.start.job.user);
    let shell = if user.shell.is_empty() { OsStr::new("/bin/sh") } else { user.shell.as_os_str() };
    let basics = [
        ("HOME", user.home.as_os_str()),
        ("SHELL", shell),
        ("USER", name),
        ("LOGNAME", name),
        ("PATH", DEFAULT_PATH.as_ref()),
    ];
    let mut found = Environment::from_iter(basics);
    let mut login_name = std::ffi::OsString::from("-");
    login_name.push(std::path::Path::new(shell).file_name().unwrap_or_default());
    let mut command = Command::new(shell);
    command.arg0(login_name).arg("-c").arg(format!("echo {LOGIN_MARK}; /usr/bin/env -0"));
    command.env_clear().envs(found.iter()).stderr(Stdio::null());
    if user.home.as_path().is_dir() {
        command.current_dir(user.home.as_path());
    }
    match capture(&mut command, Some(LOGIN_TIMEOUT_SECS)) {
        Ok((_, output)) => {
            let mark = output.windows(LOGIN_MARK.len()).position(|window| window == LOGIN_MARK.as_bytes());
            let listing = mark.and_then(|at| output.get(at + LOGIN_MARK.len() + 1..)).unwrap_or_default();
            listing.split(|&byte| byte == 0).for_each(|entry| found.add(entry));
        }
        Err(error) => complain(format_args!("cannot read the login environment: {}", describe(&error))),
    }
    found
}

/// Output goes to memory and not to a pipe, which a process left in the background would hold open.
fn capture(command: &mut Command, limit_secs: Option<u32>) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut file = File::from(memfd_create(c"output", MFdFlags::MFD_CLOEXEC)?);
    let mut child = command.stdin(Stdio::null()).stdout(file.try_clone()?).process_group(0).spawn()?;
    let began = Instant::now();
    let status = loop {
        let Some(limit) = limit_secs else { break child.wait()? };
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if began.elapsed().as_secs() >= limit.into() {
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
            child.wait()?;
            return Err(io::Error::other(format!("it was killed after {limit} s")));
        }
        std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(100)));
    };
    file.rewind()?;
    Ok((status, conf::bounded::read_from(file)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prolog_exports_unsets_and_prints() {
        let mut environment = Environment::from_iter([("OLD", "1")]);
        let printed =
            obey(b"noise\n  export  A =b=c d\nunset OLD \nprint  hello\nexport BARE\nprint end", &mut environment);
        assert_eq!(printed, b"hello\nend\n");
        assert_eq!(environment, Environment::from_iter([("A", "b=c d")]));
    }

    #[test]
    fn a_program_past_its_limit_is_killed() {
        let error = capture(Command::new("sleep").arg("300"), Some(0)).unwrap_err();
        assert_eq!(error.to_string(), "it was killed after 0 s");
    }
}
