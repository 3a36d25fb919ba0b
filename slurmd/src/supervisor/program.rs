//! What runs as the user after the stages: the login shell of `--get-user-env`, a task's prologs, its program under its
//! limits, and its epilogs.

use std::convert::Infallible;
use std::ffi::{CString, OsStr};
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{self, AccessFlags, Pid};
use proto::stream::Launch;
use proto::{Bytes, Environment, Limit};

use super::children::Returned;
use super::environment::{self, DEFAULT_PATH};
use super::files;
use super::fork::{complain, describe, say};
use crate::plan::Plan;

const BUSY_SCRIPT_PATIENCE: Duration = Duration::from_secs(30);
const LOGIN_TIMEOUT_SECS: u32 = 120;
/// Printed after whatever the user's profile prints.
const LOGIN_MARK: &str = "TRESTLE_LOGIN_ENVIRONMENT_FOLLOWS";

/// Becomes the task's program, or gives an exit status.
pub fn run(plan: &Plan, launch: &Launch, rank: u32, arguments: &[Bytes], environment: &mut Environment) -> Returned {
    if let Some(copy) = &launch.copy {
        let path = files::path_of(plan, launch, &copy.path, rank);
        let received = files::receive(copy, path, io::stdin().lock());
        let status = received.map_or_else(|error| error.report(&plan.settings.node), |()| 0);
        return Returned { status, exec_failure: None };
    }
    make_tmpdir(environment);
    let program = find_program(arguments.first().map(Bytes::as_os_str).unwrap_or_default(), environment);
    apply_limits(plan, &launch.limits);
    // A process that the daemon forked while it wrote the script keeps that open for writing until its own exec.
    let began = Instant::now();
    let errno = loop {
        let Err(errno) = execute(&program, arguments, environment);
        if errno != Errno::ETXTBSY || !plan.is_batch() || began.elapsed() > BUSY_SCRIPT_PATIENCE {
            break errno;
        }
        std::thread::sleep(Duration::from_millis(1));
    };
    let mut cause = format!("execve(): {}: {}", program.display(), errno.desc());
    complain(&cause);
    if errno == Errno::ENOENT
        && let Some(interpreter) = interpreter_of(&program)
    {
        let has_image = launch.container.as_ref().is_some_and(|container| !container.of_the_job);
        let place = if has_image { "the container" } else { &plan.settings.node };
        let note = format!("its first line names {interpreter:?}, which {place} lacks");
        say(&format!("slurmstepd: note: {note}"));
        cause += &format!("; {note}");
    }
    if errno == Errno::EACCES && plan.is_batch() {
        say("slurmstepd: note: users must be able to enter SlurmdSpoolDir, and it must not be mounted noexec");
    }
    Returned { status: u8::try_from(errno as i32).unwrap_or(1), exec_failure: Some(cause) }
}

/// The user's, then the site's. Their output and their status go nowhere.
pub fn run_epilogs(plan: &Plan, launch: &Launch, environment: &Environment) {
    for program in launch.task_epilog.iter().chain(&plan.settings.task_epilog) {
        let _ = capture(&mut hook(plan, program, "epilog_task", environment), plan.settings.epilog_timeout_secs);
    }
}

pub fn complete_environment(plan: &Plan, launch: &Launch, environment: &mut Environment) -> Result<(), PrologError> {
    if plan.start.batch.as_ref().is_some_and(|batch| batch.payload.login_environment) {
        let own = std::mem::replace(environment, login_environment(plan));
        environment.overlay(&own);
    }
    environment::set(environment, "SLURM_TASK_PID", std::process::id());
    for program in plan.settings.task_prolog.iter().chain(&launch.task_prolog) {
        prolog(plan, program, environment)?;
    }
    Ok(())
}

/// TMPDIR often names a folder that exists only on the host where the job was submitted.
fn make_tmpdir(environment: &mut Environment) {
    let Some(folder) = environment.get("TMPDIR") else { return environment.set("TMPDIR", "/tmp") };
    if folder == "/tmp" || folder.is_empty() {
        return;
    }
    let usable = || Ok(unistd::access(folder, AccessFlags::W_OK | AccessFlags::X_OK)?);
    let make = || DirBuilder::new().recursive(true).mode(0o700).create(folder);
    if let Err(error) = usable().or_else(|_: io::Error| make().and_then(|()| usable())) {
        complain(format_args!("Unable to create TMPDIR [{}]: {}", folder.display(), describe(&error)));
        complain("Setting TMPDIR to /tmp");
        environment.set("TMPDIR", "/tmp");
    }
}

/// A soft limit above this node's hard one is lowered to it.
fn apply_limits(plan: &Plan, limits: &[Limit]) {
    for limit in limits {
        let Some(&(_, resource)) = service::LIMITS.iter().find(|(name, _)| *name == limit.name) else { continue };
        if let Ok((_, hard)) = getrlimit(resource) {
            let _ = setrlimit(resource, limit.soft.min(hard), hard);
        }
    }
    let bytes = (plan.start.share.memory_mb << 20).saturating_mul(plan.settings.vsize_factor.into()) / 100;
    if bytes > 0 {
        let resource = Resource::RLIMIT_AS;
        let _ = getrlimit(resource).and_then(|(soft, hard)| setrlimit(resource, soft.min(bytes), hard.min(bytes)));
    }
}

fn find_program(word: &OsStr, environment: &Environment) -> PathBuf {
    if word.as_bytes().contains(&b'/') {
        return word.into();
    }
    let search = environment.get("PATH").unwrap_or(DEFAULT_PATH.as_ref());
    let runnable = |path: &PathBuf| unistd::access(path, AccessFlags::X_OK).is_ok() && !path.is_dir();
    // A bare name is looked for in the working folder by exec itself.
    std::env::split_paths(search).map(|folder| folder.join(word)).find(runnable).unwrap_or_else(|| word.into())
}

fn execute(program: &Path, arguments: &[Bytes], environment: &Environment) -> nix::Result<Infallible> {
    let text = |bytes: Vec<u8>| CString::new(bytes).map_err(|_| Errno::EINVAL);
    let arguments = arguments.iter().map(|word| text(word.to_vec())).collect::<Result<Vec<_>, _>>()?;
    unistd::execve(&text(program.as_os_str().to_owned().into_vec())?, &arguments, &environment.c_strings())
}

fn interpreter_of(script: &Path) -> Option<String> {
    let mut line = String::new();
    io::BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut line).ok()?;
    line.strip_prefix("#!")?.split([' ', '\t', '\n']).find(|word| !word.is_empty()).map(str::to_owned)
}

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
fn prolog(plan: &Plan, program: &Bytes, environment: &mut Environment) -> Result<(), PrologError> {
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
fn login_environment(plan: &Plan) -> Environment {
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
