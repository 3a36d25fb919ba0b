//! Folders that hold an image's files, with whatever modes it chose.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Removes whatever is at `path`, even folders that their owner has been shut out of. Links are not followed.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(found) if found.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| open_and_measure(path).and_then(|_| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
    }
}

/// Whether any process holds a lock on the folder.
pub(crate) fn is_locked(folder: &Path) -> bool {
    let Ok(open) = File::open(folder) else { return false };
    let is_locked = open.try_lock().is_err();
    // Closing would leave it locked, if another thread had forked meanwhile.
    let _ = open.unlock();
    is_locked
}

/// Lets the owner into every folder beneath `root`, and gives the bytes that all of it takes on disk.
pub(crate) fn open_and_measure(root: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    let mut folders: Vec<(_, Metadata)> = vec![(root.to_owned(), fs::symlink_metadata(root)?)];
    while let Some((folder, found)) = folders.pop() {
        if found.mode() & 0o700 != 0o700 {
            fs::set_permissions(&folder, PermissionsExt::from_mode(found.mode() | 0o700))?;
        }
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let found = entry.metadata()?;
            if found.is_dir() {
                bytes += found.blocks() * 512;
                folders.push((entry.path(), found));
            } else {
                bytes += found.blocks() * 512 / found.nlink().max(1);
            }
        }
    }
    Ok(bytes)
}
