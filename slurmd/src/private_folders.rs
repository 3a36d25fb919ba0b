//! A job's own /tmp and the like: where their files really lie, from the job's prolog to its end.
//!
//! No namespace is kept. Each supervisor mounts the same folders in one of its own, so nothing is lost with a process.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use proto::node::JobOnNode;
use serde::{Deserialize, Serialize};

/// What lies here must stay in memory, so its stand-in is made within it.
const SHARED_MEMORY: &str = "/dev/shm";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
}

/// It is kept in the spool, so that a job's folders stay as they are whatever becomes of the configuration.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobFolders {
    /// Only root can enter these. The first is beneath `BasePath`.
    pub roots: Vec<PathBuf>,
    pub mounts: Vec<Mount>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make the private folder {0}: {1}")]
    Create(PathBuf, io::Error),
    #[error("BasePath {0} is missing; make it, or set AutoBasePath=true in job_container.conf")]
    NoBase(PathBuf),
    #[error("{0} cannot be private, since jobs need SlurmdSpoolDir, which lies within it")]
    HidesSpool(PathBuf),
    #[error("cannot name a private folder: {0}")]
    Random(getrandom::Error),
    #[error("cannot make a mount namespace: {}", .0.desc())]
    Namespace(Errno),
    #[error("cannot open {0}: {1}")]
    Open(PathBuf, io::Error),
    #[error("cannot mount the job's own {}: {}", .0.display(), .1.desc())]
    Mount(PathBuf, Errno),
}

/// Gives this process a mount namespace with these mounts. What the host mounts later still shows in it.
pub fn enter(mounts: &[Mount]) -> Result<(), Error> {
    let none = None::<&str>;
    unshare(CloneFlags::CLONE_NEWNS).map_err(Error::Namespace)?;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none).map_err(Error::Namespace)?;
    // All are opened first, since one mount may hide the source of the next.
    let mut sources = Vec::new();
    for Mount { source, .. } in mounts {
        sources.push(File::open(source).map_err(|error| Error::Open(source.clone(), error))?);
    }
    for (source, Mount { target, .. }) in sources.iter().zip(mounts) {
        let source = format!("/proc/self/fd/{}", source.as_raw_fd());
        mount(Some(source.as_str()), target, none, MsFlags::MS_BIND, none)
            .map_err(|errno| Error::Mount(target.clone(), errno))?;
    }
    Ok(())
}

impl JobFolders {
    /// Chooses the paths, and makes none of the job's.
    pub fn plan(settings: &conf::PrivateFolders, job: &JobOnNode, spool: &Path) -> Result<Self, Error> {
        let base = &settings.base;
        if let Some(folder) = settings.folders.iter().find(|folder| spool.starts_with(folder)) {
            return Err(Error::HidesSpool(folder.clone()));
        }
        if settings.creates_base {
            DirBuilder::new().recursive(true).mode(0o755).create(base).map_err(|it| Error::Create(base.clone(), it))?;
        } else if !base.is_dir() {
            return Err(Error::NoBase(base.clone()));
        }
        // Anyone can write to /dev/shm, so the name must be one that nobody can take first.
        let name = format!("job{}.{:016x}", job.key.job, getrandom::u64().map_err(Error::Random)?);
        let on_disk = base.join(&name);
        let mut planned = Self { roots: vec![on_disk.clone()], mounts: Vec::new() };
        for (index, target) in settings.folders.iter().enumerate() {
            let mut root = on_disk.clone();
            if target == Path::new(SHARED_MEMORY) {
                root = target.join(format!(".{name}"));
                planned.roots.push(root.clone());
            }
            planned.mounts.push(Mount { source: root.join(index.to_string()), target: target.clone() });
        }
        Ok(planned)
    }

    pub fn create(&self, job: &JobOnNode) -> Result<(), Error> {
        for root in &self.roots {
            DirBuilder::new().mode(0o700).create(root).map_err(|error| Error::Create(root.clone(), error))?;
        }
        for Mount { source, .. } in &self.mounts {
            fs::create_dir(source)
                .and_then(|()| chown(source, Some(job.uid), Some(job.gid)))
                .and_then(|()| fs::set_permissions(source, Permissions::from_mode(0o1777)))
                .map_err(|error| Error::Create(source.clone(), error))?;
        }
        Ok(())
    }

    /// By `rm`, since a user may leave a tree that is deep enough to overflow the stack of `remove_dir_all`.
    pub fn remove(&self) -> io::Result<()> {
        let output = Command::new("/bin/rm").args(["-rf", "--one-file-system", "--"]).args(&self.roots).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()))
    }
}
