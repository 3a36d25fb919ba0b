//! Slurm's commands in a batch script's container.
//!
//! They are the node's own binary, started through the node's own loader and libraries, so that the image's C library
//! does not matter. Their links go in /usr/local/bin, which leaves the image's PATH as it is.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proto::transport::Munge;
use service::Outside;

use super::error::{Doing, Error, Result};
use super::mounts::Mount;
use super::request::Request;
use super::root::Root;

const FOLDER: &str = "/run/trestle/commands";
const NAMES: &str = "sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol scrontab \
    sdiag seff sinfo sprio squeue sreport srun sshare sstat strigger swait";

pub fn provide(root: &Root, request: &Request) -> Result<()> {
    let site = request.site();
    let socket = site.socket.as_path();
    let sockets = socket.parent().unwrap_or(socket);
    // Inside, every other user is shown as nobody, so a command cannot tell whether one has taken the socket's place.
    if !site.uses_munge && sockets.metadata().is_ok_and(|found| found.permissions().mode() & 0o002 != 0) {
        return Err(Error::OpenSocketFolder(sockets.to_owned()));
    }
    let folder = Path::new(FOLDER);
    Mount::tmpfs(folder, "nosuid,nodev,mode=755").apply(root)?;
    for file in &site.conf_files {
        Mount::same(file.as_path(), "ro,nofail").apply(root)?;
    }
    // A daemon that restarts makes a new socket, so the mount is of its folder.
    let sockets_inside = if site.uses_munge { sockets.to_owned() } else { folder.join("sockets") };
    Mount::bind(sockets, &sockets_inside, "ro").apply(root)?;
    let outside = Outside {
        uid: request.plan.user.uid,
        gid: request.plan.user.gid,
        controller_uid: service::find_user(&site.slurm_user).map_or(0, |user| user.uid.as_raw()),
        socket: sockets_inside.join(socket.file_name().unwrap_or_default()),
    };
    root.replace(Outside::FILE, outside.text().as_bytes())?;

    // While it is loaded, it is listed with the other libraries.
    let _munge = if site.uses_munge { Munge::load(None).ok() } else { None };
    let mut start = String::new();
    for library in loaded_libraries() {
        let name = library.file_name().unwrap_or_default();
        let inside = folder.join("lib").join(name);
        Mount::bind(&library, &inside, "ro").apply(root)?;
        if name.as_bytes().starts_with(b"ld") {
            start = format!("{} --library-path {FOLDER}/lib ", inside.display());
        }
    }
    // After an upgrade the kernel marks the old binary's path, at which the new one is.
    let binary = std::env::current_exe().doing("find trestle's binary")?;
    let binary = binary.as_os_str().as_bytes();
    let binary = OsStr::from_bytes(binary.strip_suffix(b" (deleted)").unwrap_or(binary));
    Mount::bind(binary, folder.join("lib/trestle"), "ro").apply(root)?;

    for name in NAMES.split(' ').chain(["trestle"]) {
        let script = format!("{FOLDER}/{name}");
        let command = if name == "trestle" { "" } else { name };
        root.replace(&script, format!("#!/bin/sh\nexec {start}{FOLDER}/lib/trestle {command} \"$@\"\n").as_bytes())?;
        let executable = |script| fs::set_permissions(script, PermissionsExt::from_mode(0o755));
        root.resolve(&script).and_then(executable).doing(format_args!("provide {name}"))?;
        // A program of that name in the image stays.
        let _ = root.entry(Path::new("/usr/local/bin").join(name)).and_then(|link| symlink(&script, link));
    }
    Ok(())
}

/// This process's loader and shared libraries, under the names by which they were asked for.
fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn note(object: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader gives a live description, whose name is a C string, and the vector from below.
        let (name, list) = unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *list.cast::<Vec<PathBuf>>()) };
        list.push(OsStr::from_bytes(name.to_bytes()).into());
        0
    }
    let mut list: Vec<PathBuf> = Vec::new();
    // SAFETY: `note` is called only during the call, while the vector lives.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut list).cast()) };
    list.retain(|path| path.is_absolute());
    list
}
