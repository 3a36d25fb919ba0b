//! The right to write the state in a folder.
//!
//! A file server may give a lock away while its holder lives, and the holder is not told. So whoever takes the lock also
//! writes a number of its own to `trestle.term`, and holds the state only for as long as it reads that number there.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};

use super::error::StoreError;
use super::files;

/// Must outlive every connection, since dropping it also drops the locks that SQLite holds in this process.
pub struct Lock {
    database: File,
    term: File,
    term_path: PathBuf,
    number: [u8; 8],
}

impl Lock {
    /// Keeps everyone from the file, SQLite in this process too.
    pub fn take(path: &Path, timeout: Duration) -> Result<Self, StoreError> {
        let database = File::options().write(true).open(path).map_err(StoreError::file(path))?;
        let deadline = Instant::now() + timeout;
        while let Err(error) = set_lock(&database, libc::F_WRLCK, 0) {
            match error {
                nix::Error::EAGAIN | nix::Error::EACCES if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                nix::Error::EAGAIN | nix::Error::EACCES => return Err(StoreError::Locked(path.into())),
                error => return Err(StoreError::File { path: path.into(), cause: error.into() }),
            }
        }
        let term_path = path.with_extension("term");
        files::create_private(&term_path)?;
        let begin_term = || {
            let mut number = [0; 8];
            getrandom::fill(&mut number).map_err(|error| io::Error::other(error.to_string()))?;
            let term = File::options().read(true).write(true).open(&term_path)?;
            term.write_all_at(&number, 0)?;
            term.sync_data()?;
            Ok((term, number))
        };
        let (term, number) = begin_term().map_err(StoreError::file(&term_path))?;
        Ok(Self { database, term, term_path, number })
    }

    /// Keeps only the first byte, which SQLite never locks.
    pub fn admit_sqlite(&self) -> io::Result<()> {
        Ok(set_lock(&self.database, libc::F_UNLCK, 1)?)
    }

    /// What was synced before this passes is in the state that the next holder finds.
    pub fn check(&self) -> Result<(), StoreError> {
        // Opening a file makes an NFS client ask the server whether its cache of it is current.
        drop(File::open(&self.term_path));
        let mut found = [0; 8];
        let cause = match self.term.read_exact_at(&mut found, 0) {
            Ok(()) if found == self.number => return Ok(()),
            Ok(()) => "the lock of the state was lost, and another has taken it".into(),
            Err(error) => format!("cannot read {}: {error}", self.term_path.display()),
        };
        Err(StoreError::Deposed(cause))
    }
}

/// From byte `start` to the end.
fn set_lock(file: &File, kind: libc::c_int, start: libc::off_t) -> nix::Result<()> {
    let range = libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: start, l_len: 0, l_pid: 0 };
    fcntl(file, FcntlArg::F_OFD_SETLK(&range)).map(drop)
}
