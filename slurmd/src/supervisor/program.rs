//! A task's last steps, after the stages: its prologs, its limits and the exec of its program.

use std::convert::Infallible;
use std::ffi::{CString, OsStr};
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{self, AccessFlags};
use proto::stream::Launch;
use proto::{Bytes, Environment, Limit};

use super::environment::{self, DEFAULT_PATH};
use super::files;
use super::fork::{complain, describe, say};
use super::scripts::{self, PrologError};
use crate::plan::Plan;

const BUSY_SCRIPT_PATIENCE: Duration = Duration::from_secs(30);

/// Becomes the task's program, or gives an exit status.
pub fn run(plan: &Plan, launch: &Launch, rank: u32, arguments: &[Bytes], environment: &mut Environment) -> u8 {
    if let Some(copy) = &launch.copy {
        let path = files::path_of(plan, launch, &copy.path, rank);
        return files::receive(copy, path, io::stdin().lock()).inspect_err(|error| complain(error)).is_err().into();
    }
    if let Err(error) = complete_environment(plan, launch, environment) {
        complain(error);
        return 1;
    }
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
    complain(format_args!("execve(): {}: {}", program.display(), errno.desc()));
    if errno == Errno::ENOENT
        && let Some(interpreter) = interpreter_of(&program)
    {
        say(&format!("slurmstepd: note: its first line names {interpreter:?}, which {} lacks", plan.settings.node));
    }
    if errno == Errno::EACCES && plan.is_batch() {
        say("slurmstepd: note: users must be able to enter SlurmdSpoolDir, and it must not be mounted noexec");
    }
    u8::try_from(errno as i32).unwrap_or(1)
}

/// The user's, then the site's.
pub fn run_epilogs(plan: &Plan, launch: &Launch, environment: &Environment) {
    for program in launch.task_epilog.iter().chain(&plan.settings.task_epilog) {
        scripts::epilog(plan, program, environment);
    }
}

fn complete_environment(plan: &Plan, launch: &Launch, environment: &mut Environment) -> Result<(), PrologError> {
    if plan.start.batch.as_ref().is_some_and(|batch| batch.payload.login_environment) {
        let own = std::mem::replace(environment, scripts::login_environment(plan));
        environment.overlay(&own);
    }
    environment::set(environment, "SLURM_TASK_PID", std::process::id());
    for program in plan.settings.task_prolog.iter().chain(&launch.task_prolog) {
        scripts::prolog(plan, program, environment)?;
    }
    make_tmpdir(environment);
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
