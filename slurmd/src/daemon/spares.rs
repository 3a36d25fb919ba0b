//! Files of steps that have ended, kept for a moment so that the next steps can have them.
//!
//! In a burst of short jobs, making and removing files would be half of the daemon's work, and renaming costs a fraction.

use std::ffi::CStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use nix::NixPath;

pub const SUFFIX: &str = ".spare";
/// How long a spare is kept.
pub const KEPT_FOR: Duration = Duration::from_secs(1);
const MOST_KEPT: usize = 64;

/// A file, socket or folder under a name that means nothing. It is removed unless it gets another.
pub struct Spare(Option<PathBuf>);

impl Spare {
    /// Moves what is at `path` into `folder`.
    pub fn set_aside(path: &Path, folder: &Path) -> io::Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let aside = folder.join(format!("{}{SUFFIX}", NEXT.fetch_add(1, Ordering::Relaxed)));
        fs::rename(path, &aside).map(|()| Self::at(aside))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(Some(path))
    }

    pub fn path(&self) -> &Path {
        self.0.as_deref().unwrap_or(Path::new(""))
    }

    /// False if the name is taken, or if the file system cannot say so.
    pub fn rename(mut self, to: &Path) -> bool {
        let rename = |from: &CStr, to: &CStr| {
            let (here, flags) = (libc::AT_FDCWD, libc::RENAME_NOREPLACE);
            // SAFETY: both paths end in a NUL. Not every C library has a function for this call.
            unsafe { libc::syscall(libc::SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), flags) }
        };
        let status = self.path().with_nix_path(|from| to.with_nix_path(|to| rename(from, to)));
        self.0.take_if(|_| status == Ok(Ok(0))).is_some()
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

/// Spares of one kind, the newest last.
pub struct Shelf<T>(Vec<(Instant, T)>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Shelf<T> {
    pub fn put(&mut self, spare: T) {
        if self.0.len() < MOST_KEPT {
            self.0.push((Instant::now(), spare));
        }
    }

    pub fn take(&mut self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let at = self.0.iter().rposition(|(_, spare)| fits(spare))?;
        Some(self.0.remove(at).1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn drop_stale(&mut self) {
        self.0.retain(|(since, _)| since.elapsed() < KEPT_FOR);
    }
}
