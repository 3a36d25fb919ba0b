//! The file that names a running daemon.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

/// Locked while the daemon lives, so that a stale file stops nobody and a second daemon is stopped. Removed on drop.
#[derive(Debug)]
pub struct PidFile {
    path: PathBuf,
    _locked: File,
}

impl PidFile {
    /// The error is `AddrInUse` if another daemon holds the file.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::claim(path)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
    }

    fn claim(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        }
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .mode(0o644)
            .custom_flags(libc::O_NOFOLLOW)
            .open(path)?;
        // A record lock belongs to this process alone; an flock would live on in forked supervisors.
        let lock = |kind| libc::flock { l_type: kind as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        if let Err(Errno::EAGAIN | Errno::EACCES) = fcntl(&file, FcntlArg::F_SETLK(&lock(libc::F_WRLCK))) {
            // Any user can take a read lock on this file, and that must not keep the daemon from starting.
            let mut holder = lock(libc::F_RDLCK);
            fcntl(&file, FcntlArg::F_GETLK(&mut holder))?;
            if i32::from(holder.l_type) == libc::F_WRLCK {
                let mut pid = String::new();
                file.take(32).read_to_string(&mut pid)?;
                let cause = format!("the daemon is already running, as process {}", pid.trim());
                return Err(io::Error::new(io::ErrorKind::AddrInUse, cause));
            }
        }
        file.set_len(0)?;
        file.write_all(format!("{}\n", std::process::id()).as_bytes())?;
        Ok(Self { path: path.to_owned(), _locked: file })
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // It fails where the daemon has given up root since; an unlocked file does no harm.
        let _ = fs::remove_file(&self.path);
    }
}
