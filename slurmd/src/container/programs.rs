//! Running the programs that help to build a container, and keeping what they print.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::memfd::{MFdFlags, memfd_create};

use super::error::{Doing, Error, Result};

pub const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Both outputs of a program. They go to memory and not to a pipe, which a process in the background would hold open.
pub struct Output(File);

impl Output {
    pub fn of(command: &mut Command) -> Result<Self> {
        let keep = "keep a program's output";
        let file = File::from(memfd_create(c"output", MFdFlags::MFD_CLOEXEC).doing(keep)?);
        command.stdout(file.try_clone().doing(keep)?).stderr(file.try_clone().doing(keep)?);
        Ok(Self(file))
    }

    pub fn last(&mut self, bytes: i64) -> String {
        let mut text = Vec::new();
        let _ = self.0.seek(SeekFrom::End(-bytes)).or_else(|_| self.0.seek(SeekFrom::Start(0)));
        let _ = (&self.0).take(bytes.unsigned_abs()).read_to_end(&mut text);
        String::from_utf8_lossy(&text).trim_end().to_owned()
    }

    /// As much as fits in an error.
    pub fn end(&mut self) -> String {
        self.last(4096)
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    run_with_input(command, Stdio::null())
}

pub fn run_with_input(command: &mut Command, input: impl Into<Stdio>) -> Result<()> {
    let program = command.get_program().display().to_string();
    let mut output = Output::of(command)?;
    let status = command.stdin(input).status().doing(format_args!("run {program}"))?;
    if status.success() { Ok(()) } else { Err(Error::Program { program, status, output: output.end() }) }
}

/// On slurmd's PATH, or in the system's folders.
pub fn find(name: &str) -> Option<PathBuf> {
    let own = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&own).chain(std::env::split_paths(SYSTEM_PATH));
    folders.map(|folder| folder.join(name)).find(|path| path.is_absolute() && is_executable(path))
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && nix::unistd::access(path, nix::unistd::AccessFlags::X_OK).is_ok()
}
