//! The files of a cgroup, where cgroups-rs has no call that fits.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Error;

/// Empty if the file is missing.
pub fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap_or_default().trim().to_owned()
}

pub fn write(folder: &Path, name: &str, value: impl ToString) -> Result<(), Error> {
    let path = folder.join(name);
    let value = value.to_string();
    let written = File::options().write(true).open(&path).and_then(|mut file| file.write_all(value.as_bytes()));
    written.map_err(|cause| Error::Write { path, value, cause })
}

/// Makes no parent, since that might lie above the daemon's own cgroup.
pub fn make(folder: &Path) -> Result<(), Error> {
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::Create { folder: folder.into(), cause })
        }
        _ => Ok(()),
    }
}

/// Moves the calling process into these cgroups.
pub fn join(folders: &[PathBuf]) -> io::Result<()> {
    folders.iter().try_for_each(|folder| fs::write(folder.join("cgroup.procs"), "0"))
}

/// False if `limit` came first.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !done() {
        if began.elapsed() > limit {
            return false;
        }
        std::thread::sleep(began.elapsed().clamp(Duration::from_micros(500), Duration::from_millis(50)));
    }
    true
}
