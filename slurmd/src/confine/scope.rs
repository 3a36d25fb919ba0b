//! A systemd scope for supervisors and jobs, outside slurmd's unit, so that stopping the unit spares them.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::cgroup::{make, read, wait_until, write};
use super::mounts::{self, Hierarchy};

/// Under v2 a cgroup that hands controllers down may hold no process, so whatever is no job's lives in this leaf.
pub(super) const LEAF: &str = "trestle-daemons";
const SLICE: &str = "system.slice";
const PATIENCE: Duration = Duration::from_secs(20);

struct Scope {
    /// systemd removes a scope that is empty. This process stays in it until slurmd's exit closes its input.
    keeper: Child,
    folders: Vec<PathBuf>,
}

/// It belongs to the process, and so outlasts a reconfiguration.
static SCOPE: Mutex<Option<Scope>> = Mutex::new(None);

pub(super) fn systemd_runs() -> bool {
    nix::unistd::geteuid().is_root() && Path::new("/run/systemd/system").exists()
}

/// The cgroups that a process must join to be in the scope. None if there is no scope.
pub(crate) fn shelter() -> Vec<PathBuf> {
    let scope = SCOPE.lock().unwrap_or_else(PoisonError::into_inner);
    scope.as_ref().map(|scope| scope.folders.clone()).unwrap_or_default()
}

/// The CPUs that the scope may use, under v2: those of the nearest cgroup around it that has a cpuset.
pub(super) fn cpus() -> Option<String> {
    let folders = shelter();
    let around = folders.iter().flat_map(|folder| folder.ancestors());
    around.map(|folder| read(folder, "cpuset.cpus.effective")).find(|cpus| !cpus.is_empty())
}

/// Starts the scope, or joins the one that an earlier slurmd's jobs have kept alive. Gives the cgroups of its keeper.
pub(super) fn open(instance: &str, top: &Path) -> Result<Vec<Hierarchy>, String> {
    let mut scope = SCOPE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(scope) = scope.as_mut()
        && matches!(scope.keeper.try_wait(), Ok(None))
    {
        return Ok(mounts::of(&scope.keeper.id().to_string(), top));
    }
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/");
    let mut keeper = command.spawn().map_err(|error| format!("cannot run cat to hold a systemd scope: {error}"))?;
    let unit = format!("{instance}.scope");
    match place(keeper.id(), &unit, top) {
        Ok(folders) => {
            let hierarchies = mounts::of(&keeper.id().to_string(), top);
            *scope = Some(Scope { keeper, folders });
            Ok(hierarchies)
        }
        Err(cause) => {
            let _ = keeper.wait();
            Err(format!("cannot start the systemd scope {unit}: {cause}"))
        }
    }
}

fn place(keeper: u32, unit: &str, top: &Path) -> Result<Vec<PathBuf>, String> {
    let (pid, no_limit) = (keeper.to_string(), u64::MAX.to_string());
    let properties = [
        &["Description", "s", "Trestle jobs"][..],
        &["Slice", "s", SLICE],
        &["Delegate", "b", "true"],
        &["PIDs", "au", "1", &pid],
        &["TasksMax", "t", &no_limit],
    ];
    let count = properties.len().to_string();
    let start =
        [&["StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "replace", &count][..], &properties.concat(), &["0"]]
            .concat();
    let exists = || call_systemd(&["GetUnit", "s", unit]).is_ok();
    let inside = || mounts::of(&pid, top).iter().any(|own| own.folder.ends_with(unit));

    let attempt = || {
        join(keeper, unit, top).or_else(|_| {
            call_systemd(&start)?;
            wait_until(PATIENCE, inside);
            // systemd answers this only once it has finished placing the keeper.
            exists();
            join(keeper, unit, top)
        })
    };
    // The scope of a slurmd that has just stopped may be on its way out, and can be started once it has gone.
    attempt().or_else(|_| {
        wait_until(PATIENCE, || !exists());
        attempt()
    })
}

/// busctl comes with systemd, and spares every command the weight of a D-Bus library.
fn call_systemd(method: &[&str]) -> Result<(), String> {
    let manager = ["call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"];
    let output = Command::new("busctl").args(manager).args(method).output();
    let output = output.map_err(|error| format!("cannot run busctl: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().into()) }
}

fn join(keeper: u32, unit: &str, top: &Path) -> Result<Vec<PathBuf>, String> {
    let mut folders = Vec::new();
    for hierarchy in mounts::of("self", top) {
        let mut folder = hierarchy.mount.join(SLICE).join(unit);
        if !folder.exists() {
            continue;
        }
        if hierarchy.is_unified() {
            folder.push(LEAF);
            make(&folder)?;
        }
        write(&folder, "cgroup.procs", keeper)?;
        folders.push(folder);
    }
    if folders.is_empty() { Err("systemd made no cgroup for it".into()) } else { Ok(folders) }
}
