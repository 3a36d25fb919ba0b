//! The folder that holds the configuration, commands, logs and state of a `trestle up`.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, process};

use nix::unistd::geteuid;

use crate::failure::Failure;

/// Characters that mean something in PATH, in slurm.conf or in a list of files.
const UNUSABLE: [char; 8] = [':', '"', '%', ',', '[', ']', '#', '\\'];

pub(super) struct Folder {
    pub root: PathBuf,
    pub is_temporary: bool,
    pub lock: File,
}

fn cannot(verb: &str, path: &Path, error: io::Error) -> Failure {
    Failure::error(format!("cannot {verb} {}: {error}", path.display()))
}

impl Folder {
    /// With `state`, a folder of its own in there, so that none of the user's files is replaced.
    pub fn open(state: Option<&Path>) -> Result<Self, Failure> {
        let root = match state {
            Some(state) => state.join("trestle-up"),
            None => {
                env::temp_dir().join(format!("trestle-up-{:012x}", getrandom::u64().map_err(Failure::error)? >> 16))
            }
        };
        let root = std::path::absolute(&root)?;
        if root.to_str().is_none_or(|text| text.contains(UNUSABLE) || text.contains(char::is_control)) {
            let which = if state.is_some() { "--state" } else { "TMPDIR" };
            return Err(Failure::error(format!("cannot use {}", root.display()))
                .note(format!("choose a {which} whose path has none of {}", String::from_iter(UNUSABLE))));
        }
        // Root's cluster serves every user. Another user's can run that user's jobs only.
        let mode = if geteuid().is_root() { 0o755 } else { 0o700 };
        DirBuilder::new()
            .recursive(state.is_some())
            .mode(mode)
            .create(&root)
            .map_err(|error| cannot("create", &root, error))?;
        if root.symlink_metadata()?.uid() != geteuid().as_raw() {
            return Err(Failure::error(format!("{} belongs to another user", root.display())));
        }
        let path = root.join("lock");
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .map_err(|error| cannot("open", &path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root, is_temporary: state.is_none(), lock }),
            Err(fs::TryLockError::Error(error)) => Err(cannot("lock", &path, error)),
            Err(fs::TryLockError::WouldBlock) => {
                Err(Failure::error(format!("{} is in use by another trestle up", root.display()))
                    .note(format!("to use that cluster, put {} first on PATH", root.join("bin").display())))
            }
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) -> Result<(), Failure> {
        let path = self.path(relative);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| cannot("write", &path, error))
    }

    pub fn link_commands(&self) -> Result<(), Failure> {
        crate::site::link::link_commands(&self.path("bin"), false)?;
        for (name, target) in [("trestle", env::current_exe()?), (conf::UP_MARKER, "../slurm.conf".into())] {
            let link = self.path("bin").join(name);
            let _ = fs::remove_file(&link);
            symlink(target, &link).map_err(|error| cannot("create", &link, error))?;
        }
        Ok(())
    }

    /// A program that finds this cluster's commands, and no other cluster's job.
    pub fn command(&self, program: impl AsRef<OsStr>) -> process::Command {
        let mut command = process::Command::new(program);
        if env::var_os("SLURM_JOB_ID").is_some() {
            for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SLURM")) {
                command.env_remove(name);
            }
        }
        let mut path = self.path("bin").into_os_string();
        path.push(":");
        path.push(
            env::var_os("PATH")
                .filter(|path| !path.is_empty())
                .unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into()),
        );
        command.env_remove("SLURM_CONF_SERVER").env("SLURM_CONF", self.path("slurm.conf")).env("PATH", path);
        command
    }

    /// A trestle.toml that the user has put in a kept folder is left alone.
    pub fn configure_http(&self, address: Option<&conf::extras::Listen>) -> Result<(), Failure> {
        const HEADING: &str = "# Written by trestle up --http.\n";
        let path = self.path("trestle.toml");
        let is_ours = || conf::bounded::read(&path).is_ok_and(|text| text.starts_with(HEADING.as_bytes()));
        match (address, path.exists().then(is_ours)) {
            (Some(_), Some(false)) => Err(Failure::error(format!("--http would replace {}", path.display()))
                .note("give listen under [http] in that file instead")),
            (Some(address), _) => self.write("trestle.toml", &format!("{HEADING}[http]\nlisten = \"{}\"\n", address.0)),
            (None, Some(true)) => fs::remove_file(&path).map_err(|error| cannot("remove", &path, error)),
            (None, _) => Ok(()),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_temporary {
            let _ = fs::remove_dir_all(&self.root);
        }
    }
}
