//! The user's files. Only a child that has become the user opens them.

use std::fs::{self, File, FileTimes, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::sys::stat::{Mode, umask};
use proto::stream::{FileCopy, FileNames, Launch};

use super::fork::describe;
use crate::plan::Plan;

const LONGEST_LABELLED_LINE: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {path}: {}", describe(cause))]
pub struct CopyError {
    path: PathBuf,
    cause: io::Error,
}

impl CopyError {
    /// Tells the user in sbcast's words, and gives its status, which is the system's error number.
    pub fn report(&self, node: &str) -> u8 {
        let cause = describe(&self.cause);
        let _ = writeln!(io::stderr(), "sbcast: error: REQUEST_FILE_BCAST({node}): {cause}\nsbcast: note: {self}");
        self.cause.raw_os_error().and_then(|number| number.try_into().ok()).unwrap_or(1)
    }
}

/// The file that a pattern names for the task with this rank.
pub fn path_of(plan: &Plan, launch: &Launch, pattern: &[u8], rank: u32) -> PathBuf {
    let start = &plan.start;
    let names = FileNames {
        job: start.step.job.job,
        sluid: start.job.sluid,
        step: start.step.step,
        array: start.job.array,
        restarts: start.step.job.attempt,
        job_name: &start.job.name,
        user: &start.job.user,
        node: &plan.settings.node,
        node_index: start.node_index,
        rank: rank + launch.rank_offset(),
    };
    launch.work_dir.as_path().join(names.expand(pattern).as_path())
}

pub fn set_umask(mask: u32) {
    umask(Mode::from_bits_truncate(mask));
}

/// Writes always go to the end, since other tasks and the supervisor's notices may share the file.
pub fn open_output(path: &Path, truncate: bool) -> io::Result<File> {
    let flags = libc::O_APPEND | libc::O_NOCTTY | if truncate { libc::O_TRUNC } else { 0 };
    let open = || File::options().write(true).create(true).custom_flags(flags).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            open()
        }
        (opened, _) => opened,
    }
}

/// Copies lines, each in one write and with `label` before it.
pub fn label_lines(source: impl Read, label: &str, mut file: impl Write) -> io::Result<()> {
    let mut source = BufReader::new(source);
    loop {
        let mut line = label.as_bytes().to_vec();
        if source.by_ref().take(LONGEST_LABELLED_LINE).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.last() != Some(&b'\n') {
            line.push(b'\n');
        }
        file.write_all(&line)?;
    }
}

/// For sbcast. The file appears whole or not at all.
pub fn receive(copy: &FileCopy, mut path: PathBuf, source: impl Read) -> Result<(), CopyError> {
    if path.is_dir() {
        path.push(copy.source_name.as_path());
    }
    let partial = path.with_file_name(format!(".sbcast.{:016x}", getrandom::u64().unwrap_or_default()));
    let written = if !copy.force && path.symlink_metadata().is_ok() {
        Err(io::Error::from_raw_os_error(libc::EEXIST))
    } else {
        write_copy(copy, &partial, source).and_then(|()| fs::rename(&partial, &path))
    };
    written.map_err(|cause| {
        let _ = fs::remove_file(&partial);
        CopyError { path, cause }
    })
}

fn write_copy(copy: &FileCopy, path: &Path, source: impl Read) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    let size = io::copy(&mut source.take(copy.size.saturating_add(1)), &mut file)?;
    if size != copy.size {
        return Err(io::Error::other(format!("{size} bytes came instead of {}", copy.size)));
    }
    if let Some((accessed, modified)) = copy.times {
        let at = |time: i64| SystemTime::UNIX_EPOCH + Duration::from_secs(time.max(0).unsigned_abs());
        file.set_times(FileTimes::new().set_accessed(at(accessed)).set_modified(at(modified)))?;
    }
    file.set_permissions(Permissions::from_mode(copy.mode & 0o777))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_replaces_only_by_force_and_only_when_whole() {
        let folder = tempfile::tempdir().unwrap();
        let copy = FileCopy { source_name: "data".into(), size: 3, mode: 0o750, ..FileCopy::default() };
        let forced = FileCopy { force: true, ..copy.clone() };
        let send = |copy, bytes: &str| receive(copy, folder.path().into(), bytes.as_bytes());
        let path = folder.path().join("data");

        send(&copy, "one").unwrap();
        assert!(send(&copy, "two").unwrap_err().to_string().ends_with("File exists"));
        assert!(send(&forced, "tw").unwrap_err().to_string().ends_with("2 bytes came instead of 3"));
        assert_eq!(fs::read(&path).unwrap(), b"one");
        send(&forced, "two").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"two");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn every_line_is_labelled_and_ended() {
        let mut file = Vec::new();
        label_lines(&b"a\n\nb"[..], "3: ", &mut file).unwrap();
        assert_eq!(file, b"3: a\n3: \n3: b\n");
    }
}
