//! Running a helper program that may hang, flood or leave children behind.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::one_line;

const MAX_OUTPUT: u64 = 1 << 20;

/// Reads as what the program did, after its name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not be run: {0}")]
    Run(#[from] io::Error),
    #[error("printed more than 1 MiB")]
    Flooded,
    #[error("did not answer within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("ended with {status}{}{stderr}", if .stderr.is_empty() { "" } else { ": " })]
    Failed { status: ExitStatus, stderr: String },
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// On one line.
    pub stderr: String,
}

impl Output {
    pub fn success(self) -> Result<Vec<u8>, Error> {
        let Self { status, stdout, stderr } = self;
        if status.success() { Ok(stdout) } else { Err(Error::Failed { status, stderr }) }
    }
}

/// Looks a bare name up in PATH, and checks that the file can be run.
pub fn find(program: &Path) -> Option<PathBuf> {
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if program.components().count() > 1 {
        return Some(program.to_owned()).filter(runs);
    }
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(program)).find(runs)
}

/// Runs the command to its end. Past the limit, or 1 MiB of output, its process group is killed.
///
/// The streams are files in memory and not pipes, so a daemon that the program leaves running holds nothing up.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Output, Error> {
    let stream = || memfd_create(c"trestle", MFdFlags::MFD_CLOEXEC).map(File::from).map_err(io::Error::from);
    let mut stdin = stream()?;
    let stdout = stream()?;
    let stderr = stream()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0).spawn()?;
    let start = Instant::now();
    let mut pause = Duration::from_micros(500);
    let error = loop {
        let status = child.try_wait()?;
        if stdout.metadata()?.len().max(stderr.metadata()?.len()) > MAX_OUTPUT {
            break Error::Flooded;
        }
        if let Some(status) = status {
            let stderr = one_line(&String::from_utf8_lossy(&contents(&stderr)?));
            return Ok(Output { status, stdout: contents(&stdout)?, stderr });
        }
        if start.elapsed() >= limit {
            break Error::TimedOut(limit);
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    };
    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    // A process stuck in a driver ignores even SIGKILL, so it is reaped elsewhere.
    std::thread::Builder::new().spawn(move || child.wait())?;
    Err(error)
}

fn contents(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.metadata()?.len().min(MAX_OUTPUT) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Result<Vec<u8>, String> {
        run(Command::new("sh").args(["-c", script]), b"in", limit)
            .and_then(Output::success)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn every_way_of_ending_is_told_apart() {
        let long = Duration::from_secs(60);
        assert_eq!(shell("cat; echo out", long).unwrap(), b"inout\n");
        assert_eq!(shell("printf 'a\\nb' >&2; exit 3", long).unwrap_err(), "ended with exit status: 3: a b");
        assert_eq!(shell("exec yes", long).unwrap_err(), "printed more than 1 MiB");
        assert!(shell("exec sleep 60", Duration::from_millis(20)).unwrap_err().starts_with("did not answer"));
    }
}
