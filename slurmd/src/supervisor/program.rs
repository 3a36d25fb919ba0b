//! A task between fork and exec.

use std::convert::Infallible;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, AccessFlags, Pid};
use proto::stream::Launch;
use proto::{Bytes, Environment, Limit};

use super::child::{close_all_but, complain, describe, say};
use super::environment::{self, DEFAULT_PATH};
use super::{files, scripts};
use crate::confine::{self, Entry};
use crate::packet;
use crate::plan::{Failure, Plan};

const LIMITS: [(&str, Resource); 10] = [
    ("AS", Resource::RLIMIT_AS),
    ("CORE", Resource::RLIMIT_CORE),
    ("CPU", Resource::RLIMIT_CPU),
    ("DATA", Resource::RLIMIT_DATA),
    ("FSIZE", Resource::RLIMIT_FSIZE),
    ("MEMLOCK", Resource::RLIMIT_MEMLOCK),
    ("NOFILE", Resource::RLIMIT_NOFILE),
    ("NPROC", Resource::RLIMIT_NPROC),
    ("RSS", Resource::RLIMIT_RSS),
    ("STACK", Resource::RLIMIT_STACK),
];

/// Where one of a task's standard streams leads.
pub enum End {
    Null,
    Open(OwnedFd),
    File { path: PathBuf, truncate: bool },
}

/// A task as it is to be run, kept for its epilog.
pub struct Recipe {
    pub arguments: Vec<Bytes>,
    pub environment: Environment,
    pub entry: Entry,
    /// Where sbcast's copy goes.
    pub copy_to: Option<PathBuf>,
}

/// The descriptors that a task is born with.
pub struct Wiring {
    pub streams: [End; 3],
    /// Its standard input is to be its controlling terminal.
    pub terminal: bool,
    /// Left open across exec, for PMI.
    pub inherited: Option<OwnedFd>,
}

const BUSY_SCRIPT_MILLIS: u32 = 30_000;

/// Becomes the task, or gives an exit status. What goes wrong before it has a standard error is sent to `failures`.
pub fn run(plan: &Plan, launch: &Launch, recipe: &mut Recipe, wiring: &Wiring, failures: BorrowedFd) -> u8 {
    if let Err(failure) = settle(plan, launch, &recipe.entry, wiring, failures) {
        let _ = packet::send(failures, &failure, &[]);
        return 1;
    }
    recipe.entry.notes.iter().for_each(|note| say(note));
    if let (Some(copy), Some(path)) = (&launch.copy, recipe.copy_to.take()) {
        return files::receive(copy, path, io::stdin().lock()).map_err(complain).is_err().into();
    }
    let environment = &mut recipe.environment;
    if let Err(cause) = prepare(plan, launch, environment) {
        complain(cause);
        return 1;
    }
    let program = find_program(recipe.arguments.first().map(Bytes::as_os_str).unwrap_or_default(), environment);
    apply_limits(plan, &launch.limits);
    // A hook that the daemon forked while it wrote the script keeps that open for writing until its own exec.
    let mut tries_left = if plan.start.batch.is_some() { BUSY_SCRIPT_MILLIS } else { 0 };
    let errno = loop {
        let Err(errno) = execute(&program, &recipe.arguments, environment);
        if errno != Errno::ETXTBSY || tries_left == 0 {
            break errno;
        }
        tries_left -= 1;
        std::thread::sleep(std::time::Duration::from_millis(1));
    };
    complain(format_args!("execve(): {}: {}", program.display(), errno.desc()));
    if let (Errno::ENOENT, Some(interpreter)) = (errno, interpreter_of(&program)) {
        say(&format!("slurmstepd: note: its first line names {interpreter:?}, which {} lacks", plan.settings.node));
    }
    if errno == Errno::EACCES && plan.start.batch.is_some() {
        say("slurmstepd: note: users must be able to enter SlurmdSpoolDir, and it must not be mounted noexec");
    }
    u8::try_from(errno as i32).unwrap_or(1)
}

/// Runs the epilogs of the task that had this pid: the user's, then the site's.
pub fn run_epilogs(plan: &Plan, launch: &Launch, recipe: &mut Recipe, pid: u32) -> u8 {
    confine::reset_process();
    if recipe.entry.enter().is_err() {
        return 1;
    }
    close_all_but(&[]);
    if plan.user.assume().is_err() {
        return 1;
    }
    umask(Mode::from_bits_truncate(launch.umask));
    enter_work_dir(launch);
    environment::set(&mut recipe.environment, "SLURM_TASK_PID", pid);
    for program in launch.task_epilog.iter().chain(&plan.settings.task_epilog) {
        scripts::epilog(plan, program, &recipe.environment);
    }
    0
}

/// Enters the step's confinement, becomes the user, and only then opens the user's files.
fn settle(plan: &Plan, launch: &Launch, entry: &Entry, wiring: &Wiring, failures: BorrowedFd) -> Result<(), Failure> {
    let node = |what: &str, error: io::Error| Failure::Node(format!("cannot {what}: {}", describe(&error)));
    confine::reset_process();
    entry.enter().map_err(|error| node("confine a task", error))?;
    for (number, end) in wiring.streams.iter().enumerate() {
        if let End::Open(file) = end {
            redirect(number, file.as_fd()).map_err(|error| node("pass a stream to a task", error))?;
        }
    }
    let kept: Vec<RawFd> = wiring.inherited.iter().map(AsRawFd::as_raw_fd).chain([failures.as_raw_fd()]).collect();
    close_all_but(&kept);
    if let Some(socket) = &wiring.inherited {
        let _ = fcntl(socket, FcntlArg::F_SETFD(FdFlag::empty()));
    }
    if wiring.terminal {
        let _ = unistd::setsid();
        // SAFETY: TIOCSCTTY takes a number, not a pointer.
        unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) };
    } else {
        let _ = unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0));
    }
    plan.user.assume().map_err(Failure::Launch)?;
    let _ = SigSet::empty().thread_set_mask();
    umask(Mode::from_bits_truncate(launch.umask));
    for (number, end) in wiring.streams.iter().enumerate() {
        let End::File { path, truncate } = end else { continue };
        let opened = match (number, &wiring.streams[1]) {
            (0, _) => File::open(path),
            (2, End::File { path: stdout, .. }) if stdout == path => {
                io::stdout().as_fd().try_clone_to_owned().map(File::from)
            }
            _ => files::open_output(path, *truncate),
        };
        opened.and_then(|file| redirect(number, file.as_fd())).map_err(|error| cannot_open(number, path, &error))?;
    }
    Ok(())
}

pub fn cannot_open(stream: usize, path: &Path, error: &io::Error) -> Failure {
    let name = ["stdin", "stdout", "stderr"][stream];
    Failure::Launch(format!("Could not open {name} file {:.4096}: {}", path.to_string_lossy(), describe(error)))
}

fn redirect(number: usize, file: BorrowedFd) -> io::Result<()> {
    Ok(match number {
        0 => unistd::dup2_stdin(file),
        1 => unistd::dup2_stdout(file),
        _ => unistd::dup2_stderr(file),
    }?)
}

fn prepare(plan: &Plan, launch: &Launch, environment: &mut Environment) -> Result<(), String> {
    if plan.start.batch.as_ref().is_some_and(|batch| batch.payload.login_environment) {
        let own = std::mem::replace(environment, scripts::login_environment(plan));
        environment.overlay(&own);
    }
    environment.set("PWD", enter_work_dir(launch));
    environment::set(environment, "SLURM_TASK_PID", std::process::id());
    for program in plan.settings.task_prolog.iter().chain(&launch.task_prolog) {
        scripts::prolog(plan, program, environment)?;
    }
    make_tmpdir(environment);
    Ok(())
}

fn enter_work_dir(launch: &Launch) -> &Path {
    let wanted = launch.work_dir.as_path();
    let Err(errno) = unistd::chdir(wanted) else { return wanted };
    complain(format_args!("couldn't chdir to `{}': {}: going to /tmp instead", wanted.display(), errno.desc()));
    let _ = unistd::chdir("/tmp");
    Path::new("/tmp")
}

/// TMPDIR often names a folder that exists only on the host where the job was submitted.
fn make_tmpdir(environment: &mut Environment) {
    let Some(folder) = environment.get("TMPDIR") else { return environment.set("TMPDIR", "/tmp") };
    if folder == "/tmp" || folder.is_empty() {
        return;
    }
    let usable = || Ok(unistd::access(folder, AccessFlags::W_OK | AccessFlags::X_OK)?);
    let make = || std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(folder);
    if let Err(error) = usable().or_else(|_: io::Error| make().and_then(|()| usable())) {
        complain(format_args!("Unable to create TMPDIR [{}]: {}", folder.display(), describe(&error)));
        complain("Setting TMPDIR to /tmp");
        environment.set("TMPDIR", "/tmp");
    }
}

/// A soft limit above this node's hard one is lowered to it.
fn apply_limits(plan: &Plan, limits: &[Limit]) {
    for limit in limits {
        let Some(&(_, resource)) = LIMITS.iter().find(|(name, _)| *name == limit.name) else { continue };
        if let Some((_, hard)) = getrlimit(resource).ok().filter(|&(soft, _)| soft != limit.soft) {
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
