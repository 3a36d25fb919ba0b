//! One user's bounded store of layers, or of unpacked images, on one host.
//!
//! An entry is a folder. It is built as `KEY.partial` under an exclusive lock on that folder, and renamed when it is
//! whole. Those who use it hold a shared lock. Locks end with their process, so a partial folder that can be locked is
//! rubbish.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::progress::{Progress, Reporter, Size};
use crate::settings::{CACHE_PATH, DATA_PATH, Settings};
use crate::tree::{is_locked, open_and_measure, remove_tree};

const PARTIAL: &str = "partial";
const RECORD: &str = "record";
/// In a partial folder, a link to a file elsewhere that is as partial.
const LEFTOVER: &str = "leftover";
const LOCK_POLL: Duration = Duration::from_millis(20);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    names: Vec<String>,
    digest: String,
    bytes: u64,
    /// Files are not synced, so a crash may have cut them short. An entry of an earlier boot is not trusted.
    boot: String,
}

/// An entry as it was seen.
#[derive(Clone, Debug)]
pub struct Listed {
    /// The latest last.
    pub names: Vec<String>,
    /// Empty for a file.
    pub digest: String,
    pub size: Size,
    pub last_used: SystemTime,
    pub is_in_use: bool,
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    InUse,
}

/// An entry that cannot be evicted while this lives.
#[derive(Debug)]
pub(crate) struct Held {
    pub folder: PathBuf,
    lock: File,
}

/// What is wanted from the cache.
pub(crate) struct Wanted<'a> {
    pub key: &'a str,
    pub digest: &'a str,
    /// The least that it will take.
    pub bytes: u64,
}

pub(crate) struct Cache {
    folder: PathBuf,
    setting: &'static str,
    limit: Option<u64>,
    boot: String,
}

/// Removes what killed processes left half written, and what an earlier boot may have.
pub fn sweep(settings: &Settings) {
    for cache in [Cache::of_layers(settings), Cache::of_roots(settings)].into_iter().flatten() {
        cache.sweep();
    }
}

impl Cache {
    pub fn of_layers(settings: &Settings) -> Result<Self> {
        Self::open(settings, CACHE_PATH, "layers")
    }

    pub fn of_roots(settings: &Settings) -> Result<Self> {
        Self::open(settings, DATA_PATH, "images")
    }

    fn open(settings: &Settings, setting: &'static str, name: &str) -> Result<Self> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        Ok(Self { folder: settings.private_folder(setting, name)?, setting, limit: settings.cache_bytes, boot })
    }

    /// The entry, if it is whole and here.
    pub fn find(&self, key: &str) -> Result<Option<Held>> {
        let folder = self.folder.join(key);
        let Some(lock) = lock(&folder, File::try_lock_shared)? else { return Ok(None) };
        if read_record(&folder).boot != self.boot {
            drop(lock);
            evict(&folder)?;
            return Ok(None);
        }
        // On a full disk this may fail, which only makes the entry seem older.
        let _ = lock.set_modified(SystemTime::now());
        Ok(Some(Held { folder, lock }))
    }

    /// The entry. If it is missing, one process fills an empty folder with `build` while the others wait.
    pub fn obtain(&self, wanted: &Wanted, reporter: &Reporter, build: impl Fn(&Path) -> Result<()>) -> Result<Held> {
        let folder = self.folder.join(wanted.key);
        let partial = self.folder.join(format!("{}.{PARTIAL}", wanted.key));
        loop {
            if let Some(held) = self.find(wanted.key)? {
                return Ok(held);
            }
            let Some(lock) = self.claim(&partial, &folder)? else {
                reporter.report(Progress::Waiting);
                std::thread::sleep(LOCK_POLL);
                continue;
            };
            let built = self.fill(&partial, wanted, &build).map_err(|error| self.explain(error));
            if let Err(error) = built {
                let _ = remove_tree(&partial);
                // What nobody uses may have taken the room.
                if matches!(error, Error::DiskFull { .. }) && self.clear()? > 0 {
                    continue;
                }
                return Err(error);
            }
            fs::rename(&partial, &folder).and_then(|()| lock.lock_shared()).map_err(Error::io("finish", &folder))?;
            return Ok(Held { folder, lock });
        }
    }

    /// The lock on an empty `partial`, unless another process builds the entry or has just done so.
    fn claim(&self, partial: &Path, folder: &Path) -> Result<Option<File>> {
        if let Err(error) = fs::create_dir(partial)
            && error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(self.explain(Error::io("create", partial)(error)));
        }
        let Some(lock) = lock(partial, File::try_lock)? else { return Ok(None) };
        let is_empty = fs::read_dir(partial).is_ok_and(|mut entries| entries.next().is_none());
        if !is_empty || folder.exists() {
            remove_tree(partial).map_err(Error::io("remove", partial))?;
            return Ok(None);
        }
        self.sweep();
        Ok(Some(lock))
    }

    fn fill(&self, partial: &Path, wanted: &Wanted, build: impl Fn(&Path) -> Result<()>) -> Result<()> {
        self.make_room(wanted.bytes)?;
        build(partial)?;
        let bytes = open_and_measure(partial).map_err(Error::io("measure", partial))?;
        self.make_room(bytes)?;
        let record = Record { names: Vec::new(), digest: wanted.digest.to_owned(), bytes, boot: self.boot.clone() };
        write_record(partial, &record).map_err(Error::io("fill", partial))
    }

    /// Evicts what has gone unused for longest. Only a limit that the site has set can refuse an entry.
    fn make_room(&self, bytes: u64) -> Result<()> {
        let (disk, mut free) = self.disk_and_free();
        let limit = self.limit.unwrap_or(disk / 4);
        self.check_size(bytes)?;
        let entries = self.list()?;
        let mut total = entries.iter().map(|entry| entry.size.0).fold(bytes, u64::saturating_add);
        for entry in entries.iter().rev() {
            let is_crowded = total > limit || free < disk / 20;
            if is_crowded && evict(&entry.folder)? == Removal::Removed {
                total -= entry.size.0;
                free += entry.size.0;
            }
        }
        self.check_size(total)
    }

    pub fn check_size(&self, bytes: u64) -> Result<()> {
        match self.limit {
            Some(limit) if bytes > limit => Err(Error::OverLimit { folder: self.folder.clone(), limit: Size(limit) }),
            _ => Ok(()),
        }
    }

    fn disk_and_free(&self) -> (u64, u64) {
        match nix::sys::statvfs::statvfs(&self.folder) {
            Ok(disk) if disk.blocks() > 0 => {
                (disk.blocks() * disk.fragment_size(), disk.blocks_available() * disk.fragment_size())
            }
            _ => (u64::MAX, u64::MAX / 2),
        }
    }

    /// Says so if a full disk is behind the error. A program that was run gives no error number, so the disk is asked.
    fn explain(&self, error: Error) -> Error {
        let is_full = match &error {
            Error::Io { source, .. } | Error::Layer { source, .. } => {
                matches!(source.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            Error::Tool { .. } | Error::Damaged { .. } => self.disk_and_free().1 < 1 << 20,
            _ => false,
        };
        if is_full { Error::DiskFull { key: self.setting, folder: self.folder.clone() } } else { error }
    }

    /// The latest used first.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder).map_err(Error::io("list", &self.folder))?.flatten() {
            let folder = entry.path();
            let Ok(last_used) = entry.metadata().and_then(|found| found.modified()) else { continue };
            let Record { names, digest, bytes, boot } = read_record(&folder);
            if !is_partial(&folder) && boot == self.boot {
                let is_in_use = is_locked(&folder);
                entries.push(Listed { names, digest, size: Size(bytes), last_used, is_in_use, folder });
            }
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        Ok(entries)
    }

    /// Evicts all that is not in use, and says how many entries that was.
    pub fn clear(&self) -> Result<usize> {
        self.sweep();
        let mut removed = 0;
        for entry in self.list()? {
            removed += usize::from(entry.remove()? == Removal::Removed);
        }
        Ok(removed)
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let folder = entry.path();
            if !is_partial(&folder) {
                if read_record(&folder).boot != self.boot {
                    let _ = evict(&folder);
                }
            } else if let Ok(Some(_lock)) = lock(&folder, File::try_lock) {
                discard(&folder);
            }
        }
    }

    /// Runs `write`. Should that fail or be killed, `file` is removed, at once or by the next sweep.
    pub fn guard<T>(&self, file: &Path, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let note = self.folder.join(format!("file-{}.{PARTIAL}", std::process::id()));
        self.sweep();
        // A cache that is full must not keep a file from being written elsewhere.
        let _ = fs::create_dir(&note);
        let _lock = lock(&note, File::try_lock);
        let _ = std::os::unix::fs::symlink(file, note.join(LEFTOVER));
        let outcome = write();
        let _ = fs::remove_file(file);
        let _ = remove_tree(&note);
        outcome
    }
}

impl Held {
    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.lock.as_fd()
    }

    /// Notes a name for listings. Two at once may lose one, until its next use.
    pub fn add_name(&self, name: &str) {
        let mut record = read_record(&self.folder);
        if !record.boot.is_empty() && !record.names.iter().any(|known| known == name) {
            record.names.push(name.to_owned());
            let _ = write_record(&self.folder, &record);
        }
    }
}

impl Listed {
    pub(crate) fn remove(&self) -> Result<Removal> {
        evict(&self.folder)
    }
}

/// The folder, locked. Nothing if it is gone, or another has the lock.
fn lock(folder: &Path, how: fn(&File) -> std::result::Result<(), TryLockError>) -> Result<Option<File>> {
    let file = match File::open(folder) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Error::io("open", folder)(error)),
    };
    match how(&file) {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(Error::io("lock", folder)(error)),
    }
    // It may have been renamed or removed before the lock was had.
    let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
    Ok((inode(file.metadata()) == inode(fs::metadata(folder))).then_some(file))
}

fn evict(folder: &Path) -> Result<Removal> {
    let Some(lock) = lock(folder, File::try_lock)? else {
        return Ok(if folder.exists() { Removal::InUse } else { Removal::Removed });
    };
    // Renamed first, so that what a kill leaves of it is never taken for whole.
    let inode = lock.metadata().map_err(Error::io("examine", folder))?.ino();
    let doomed = folder.with_file_name(format!("evicted-{inode}.{PARTIAL}"));
    fs::rename(folder, &doomed).and_then(|()| remove_tree(&doomed)).map_err(Error::io("remove", folder))?;
    Ok(Removal::Removed)
}

fn discard(partial: &Path) {
    if let Ok(file) = fs::read_link(partial.join(LEFTOVER)) {
        let _ = fs::remove_file(file);
    }
    let _ = remove_tree(partial);
}

fn is_partial(folder: &Path) -> bool {
    folder.extension().is_some_and(|extension| extension == PARTIAL)
}

fn read_record(folder: &Path) -> Record {
    serde_json::from_slice(&fs::read(folder.join(RECORD)).unwrap_or_default()).unwrap_or_default()
}

fn write_record(folder: &Path, record: &Record) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, serde_json::to_vec(record)?)?;
    file.persist(folder.join(RECORD))?;
    Ok(())
}

#[cfg(test)]
mod tests;
