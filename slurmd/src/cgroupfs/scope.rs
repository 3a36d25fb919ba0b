//! A systemd scope for supervisors and jobs, outside slurmd's unit, so that they outlive a stop of the unit.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cgroups_rs::systemd::props::PropertiesBuilder;
use cgroups_rs::systemd::{DEFAULT_SLICE, SystemdClient, TASKS_MAX};

use super::mounts::{self, Hierarchy};
use super::{Error, make, read, wait_until, write};

/// Under v2 a cgroup that delegates controllers may hold no process, so whatever is no job's lives in this leaf.
pub const LEAF: &str = "trestle-daemons";
const PATIENCE: Duration = Duration::from_secs(20);

struct Scope {
    /// systemd removes a scope that is empty. This process stays in it until slurmd's exit closes its input.
    placeholder: Child,
    folders: Vec<PathBuf>,
}

/// It belongs to the process, and so outlasts a reconfiguration.
static SCOPE: Mutex<Option<Scope>> = Mutex::new(None);

pub fn systemd_runs() -> bool {
    nix::unistd::geteuid().is_root() && Path::new("/run/systemd/system").exists()
}

/// The cgroups that a process must join to be in the scope. None if there is no scope.
pub fn folders() -> Vec<PathBuf> {
    let scope = SCOPE.lock().unwrap_or_else(PoisonError::into_inner);
    scope.as_ref().map(|scope| scope.folders.clone()).unwrap_or_default()
}

/// Has the command's process join the scope before its program starts.
pub fn run_inside(command: &mut Command) {
    let open = |folder: &PathBuf| File::options().write(true).open(folder.join("cgroup.procs"));
    let files: io::Result<Vec<File>> = folders().iter().map(open).collect();
    let join = move || match &files {
        Ok(files) => files.iter().try_for_each(|mut file| file.write_all(b"0")),
        Err(error) => Err(io::Error::from_raw_os_error(error.raw_os_error().unwrap_or(libc::EINVAL))),
    };
    // SAFETY: `join` only writes to open files, and takes no lock and no memory.
    unsafe { command.pre_exec(join) };
}

/// The CPUs that the scope may use, under v2: those of the nearest cgroup around it that has a cpuset.
pub fn cpus() -> Option<String> {
    let folders = folders();
    let around = folders.iter().flat_map(|folder| folder.ancestors());
    around.map(|folder| read(folder, "cpuset.cpus.effective")).find(|cpus| !cpus.is_empty())
}

/// Starts the scope, or joins the one that an earlier slurmd's jobs have kept alive. Gives the cgroups of a process in it.
pub fn open(instance: &str, top: &Path) -> Result<Vec<Hierarchy>, Error> {
    let mut scope = SCOPE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(scope) = scope.as_mut()
        && matches!(scope.placeholder.try_wait(), Ok(None))
    {
        return Ok(mounts::of(&scope.placeholder.id().to_string(), top));
    }
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/");
    let mut placeholder = command.spawn().map_err(Error::Placeholder)?;
    let unit = format!("{instance}.scope");
    match join_or_start(placeholder.id(), &unit, top) {
        Ok(folders) => {
            let hierarchies = mounts::of(&placeholder.id().to_string(), top);
            *scope = Some(Scope { placeholder, folders });
            Ok(hierarchies)
        }
        Err(cause) => {
            let _ = placeholder.wait();
            Err(Error::Scope { unit, cause: cause.into() })
        }
    }
}

fn join_or_start(pid: u32, unit: &str, top: &Path) -> Result<Vec<PathBuf>, Error> {
    let builder = PropertiesBuilder::default().description("Trestle jobs".into()).slice(DEFAULT_SLICE.into());
    let mut properties = builder.delegate(true).pids(vec![pid]).build();
    properties.push((TASKS_MAX, u64::MAX.into()));
    let systemd = SystemdClient::new(unit, properties)?;
    let is_inside = || mounts::of(&pid.to_string(), top).iter().any(|own| own.folder.ends_with(unit));
    let attempt = || {
        join(pid, unit, top).or_else(|_| {
            systemd.start()?;
            wait_until(PATIENCE, is_inside);
            // systemd answers this only once it has finished placing the process.
            systemd.exists();
            join(pid, unit, top)
        })
    };
    // The scope of a slurmd that has just stopped may be on its way out, and can be started once it has gone.
    attempt().or_else(|_| {
        wait_until(PATIENCE, || !systemd.exists());
        attempt()
    })
}

fn join(pid: u32, unit: &str, top: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut folders = Vec::new();
    for hierarchy in mounts::of("self", top) {
        let mut folder = hierarchy.mount.join(DEFAULT_SLICE).join(unit);
        if !folder.exists() {
            continue;
        }
        if hierarchy.is_unified() {
            folder.push(LEAF);
            make(&folder)?;
        }
        write(&folder, "cgroup.procs", pid)?;
        folders.push(folder);
    }
    if folders.is_empty() { Err(Error::ScopeMissing) } else { Ok(folders) }
}
