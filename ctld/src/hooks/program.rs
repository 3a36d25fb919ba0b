//! Running the site's programs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use conf::Config;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use proto::Bytes;
use tokio::process::{Child, Command};
use trestle_core::HookKind;

use super::environment::{Environment, variable};

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// How much of a failed program's standard error is logged.
const STDERR_TAIL: u64 = 400;

#[derive(Debug, thiserror::Error)]
pub(super) enum ProgramError {
    #[error("cannot run {name}: {cause}")]
    NotRun { name: String, cause: io::Error },
    #[error("{name} {how}{}{stderr}", if .stderr.is_empty() { "" } else { ": " })]
    Failed { name: String, how: Failure, stderr: String },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("exited with status {0}")]
    Exited(i32),
    #[error("was ended by signal {0}")]
    Signalled(i32),
    #[error("was killed after {} s", .0.as_secs())]
    TimedOut(Duration),
}

struct Running {
    child: Child,
    ends_when_dropped: bool,
}

impl Running {
    fn kill(&self) {
        // Until the child has been waited for, its id is still its own. The group may be empty by now.
        if let Some(id) = self.child.id() {
            let _ = killpg(Pid::from_raw(id as i32), Signal::SIGKILL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.ends_when_dropped {
            self.kill();
        }
    }
}

/// Of the controller's own environment the program gets `PATH` and `TZ`, and of the user's nothing.
pub(super) fn command(config: &Config, path: &Path, environment: &[(String, Bytes)]) -> Command {
    let mut command = Command::new(path);
    command.env_clear().current_dir("/").process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
    // A variable cannot hold a NUL, and a user must not be able to keep an epilog from starting with one.
    let usable = environment.iter().filter(|(_, value)| !value.contains(&0));
    command.envs(usable.map(|(name, value)| (name, value.as_os_str())));
    if let Some(zone) = std::env::var_os("TZ") {
        command.env("TZ", zone);
    }
    command.env("PATH", std::env::var_os("PATH").unwrap_or_else(|| USUAL_PATH.into()));
    command.env("SLURM_CONF", &config.client.path).env("SLURM_CLUSTER_NAME", &config.client.cluster_name);
    command
}

/// At the time limit the program's whole process group is killed. So it is when a `kill_on_drop` command is given up,
/// which suits a program that the next controller would run again.
pub(super) async fn run(mut command: Command, limit: Option<Duration>) -> Result<(), ProgramError> {
    let name = command.as_std().get_program().display().to_string();
    let not_run = |cause: io::Error| ProgramError::NotRun { name: name.clone(), cause };
    // A pipe would hold up, or break, whatever the program leaves running.
    let stderr = File::from(memfd_create("stderr", MFdFlags::MFD_CLOEXEC).map_err(|errno| not_run(errno.into()))?);
    command.stderr(stderr.try_clone().map_err(not_run)?);
    // Starting a program from a slow file system can block.
    let spawn = move || Ok(Running { child: command.spawn()?, ends_when_dropped: command.get_kill_on_drop() });
    let spawned = tokio::task::spawn_blocking(spawn).await;
    let mut running = spawned.unwrap_or_else(|error| Err(error.into())).map_err(not_run)?;
    let limit = limit.unwrap_or(Duration::MAX);
    let how = if let Ok(status) = tokio::time::timeout(limit, running.child.wait()).await {
        let status = status.map_err(not_run)?;
        match status.code() {
            Some(0) => return Ok(()),
            Some(code) => Failure::Exited(code),
            None => Failure::Signalled(status.signal().unwrap_or(0)),
        }
    } else {
        running.kill();
        Failure::TimedOut(limit)
    };
    Err(ProgramError::Failed { name, how, stderr: tail(&stderr).unwrap_or_default() })
}

fn tail(file: &File) -> io::Result<String> {
    let size = file.metadata()?.len();
    let mut bytes = vec![0; size.min(STDERR_TAIL) as usize];
    file.read_exact_at(&mut bytes, size.saturating_sub(STDERR_TAIL))?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Runs every match of each pattern of PrologSlurmctld or EpilogSlurmctld, and stops at the first that fails.
pub(super) async fn run_job_hook(
    config: &Config,
    kind: HookKind,
    mut environment: Environment,
) -> Result<(), ProgramError> {
    let hooks = &config.hooks;
    let (patterns, seconds, context) = match kind {
        HookKind::Prolog => (&hooks.prolog_slurmctld, hooks.prolog_timeout_secs, "prolog_slurmctld"),
        HookKind::Epilog => (&hooks.epilog_slurmctld, hooks.epilog_timeout_secs, "epilog_slurmctld"),
    };
    environment.push(variable("SLURM_SCRIPT_CONTEXT", context));
    for path in patterns.iter().flat_map(|pattern| matches(pattern)) {
        let mut command = command(config, &path, &environment);
        command.kill_on_drop(true);
        run(command, seconds.map(|seconds| Duration::from_secs(seconds.into()))).await?;
    }
    Ok(())
}

/// In reverse order of name, as in Slurm. A plain path is always run, so that a missing program is an error.
fn matches(pattern: &str) -> Vec<PathBuf> {
    match glob::glob(pattern) {
        Ok(paths) if pattern.contains(['*', '?', '[']) => {
            let mut paths: Vec<PathBuf> = paths.flatten().collect();
            paths.reverse();
            paths
        }
        _ => vec![pattern.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, limit: Option<Duration>) -> Result<(), String> {
        let config = Config::from_text("ClusterName=test").unwrap();
        let environment = [("GIVEN".to_owned(), "a b".into()), ("BROKEN".to_owned(), "a\0b".into())];
        let mut command = command(&config, Path::new("/bin/sh"), &environment);
        command.args(["-c", script]);
        run(command, limit).await.map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn it_gets_only_what_it_is_given() {
        let script = r#"[ "$GIVEN/$SLURM_CLUSTER_NAME/${BROKEN-none}/${CARGO-none}" = "a b/test/none/none" ]"#;
        assert_eq!(shell(script, None).await, Ok(()));
    }

    #[tokio::test]
    async fn a_failure_carries_its_last_words() {
        assert_eq!(
            shell("echo no fabric >&2; exit 3", None).await.unwrap_err(),
            "/bin/sh exited with status 3: no fabric"
        );
        assert_eq!(shell("kill -9 $$", None).await.unwrap_err(), "/bin/sh was ended by signal 9");
    }

    #[tokio::test]
    async fn it_is_killed_at_its_limit() {
        assert_eq!(shell("sleep 600", Some(Duration::ZERO)).await.unwrap_err(), "/bin/sh was killed after 0 s");
    }
}
