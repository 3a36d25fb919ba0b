//! One user's containers on one node.
//!
//! A named container is a plain folder, `pyxis_NAME`, as enroot keeps it. Each step has a folder in `.steps`, whose name
//! ends in its supervisor's pid. The step's record there is locked for as long as its container runs.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use proto::container::Namespace;
use proto::{Bytes, Environment, StepKey};
use serde::{Deserialize, Serialize};

use super::error::{Doing, Result};
use super::namespaces::Handles;
use super::request::Request;

const RECORD: &str = "record";

/// How to enter a running container.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub step: StepKey,
    /// Its folder's name, if it is a named one.
    pub name: Option<String>,
    pub keeper: u32,
    pub is_remapped: bool,
    pub unshared: Vec<Namespace>,
    /// What the image, the site and the start-up have set.
    pub variables: Vec<Bytes>,
    /// Where the start-up has ended.
    pub folder: Bytes,
    /// Lines for the first task's standard error.
    pub notes: Vec<String>,
}

impl Record {
    pub fn read(file: &Path) -> io::Result<Self> {
        rmp_serde::from_slice(&fs::read(file)?).map_err(io::Error::other)
    }

    pub fn write(&self, mut file: &File) -> Result<()> {
        let bytes = rmp_serde::to_vec_named(self).map_err(io::Error::other);
        bytes.and_then(|bytes| file.write_all(&bytes)).doing("write the container's record")
    }

    pub fn environment(&self) -> Environment {
        let mut variables = Environment::default();
        self.variables.iter().for_each(|entry| variables.add(entry));
        variables
    }
}

pub struct Running {
    pub record: Record,
    pub namespaces: Handles,
}

pub struct Store {
    pub folder: PathBuf,
    /// This step's.
    pub step_folder: PathBuf,
}

impl Store {
    pub fn open(settings: &image::Settings, request: &Request) -> Result<Self> {
        let folder = settings.containers_folder(&request.plan.settings.node)?;
        let folder = fs::canonicalize(&folder).doing(format_args!("open {}", folder.display()))?;
        let step_folder =
            folder.join(image::PASSING_FOLDERS).join(format!("{}-{}", request.plan.start.step, request.supervisor));
        Ok(Self { folder, step_folder })
    }

    pub fn of_record(record: &Path) -> Option<Self> {
        let step_folder = record.parent()?;
        Some(Self { folder: step_folder.parent()?.parent()?.to_owned(), step_folder: step_folder.to_owned() })
    }

    pub fn record_path(&self) -> PathBuf {
        self.step_folder.join(RECORD)
    }

    /// Makes the step's folder, and gives its record, which is empty and locked.
    pub fn begin(&self) -> Result<File> {
        let create = || {
            fs::create_dir_all(&self.step_folder)?;
            let record = File::create_new(self.record_path())?;
            record.lock()?;
            io::Result::Ok(record)
        };
        create().doing(format_args!("create {}", self.step_folder.display()))
    }

    /// Waits for the steps that are starting a container of this name. One byte of one file stands for each name.
    pub fn lock_name(&self, name: &str) -> Result<File> {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let byte = libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: (hasher.finish() >> 34) as _,
            l_len: 1,
            l_pid: 0,
        };
        let file = File::create(self.folder.join(".names")).doing("open the lock for names")?;
        fcntl(&file, FcntlArg::F_OFD_SETLKW(&byte)).doing(format_args!("lock the name {name}"))?;
        Ok(file)
    }

    fn step_folders(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.folder.join(image::PASSING_FOLDERS)).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// In the order of their steps.
    pub fn running(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Running> {
        let mut found = Vec::new();
        for file in self.step_folders().map(|folder| folder.join(RECORD)) {
            // The lock is tried last: if it is still held, the pid was still the keeper's.
            if let Ok(record) = Record::read(&file)
                && wanted(&record)
                && let Ok(namespaces) = Handles::of(record.keeper, &record.unshared)
                && File::open(&file).is_ok_and(|file| file.try_lock_shared().is_err())
            {
                found.push(Running { record, namespaces });
            }
        }
        found.sort_by_key(|running| running.record.step);
        found
    }

    /// Removes this step's folder, and those whose supervisors were killed.
    pub fn tidy(&self) {
        for folder in self.step_folders() {
            let pid = folder.to_string_lossy().rsplit('-').next().and_then(|pid| pid.parse().ok());
            let is_left = pid.is_some_and(|pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH));
            if is_left || folder == self.step_folder {
                let _ = image::remove_tree(&folder);
            }
        }
    }
}
