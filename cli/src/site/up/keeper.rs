//! The process that owns the daemons of `trestle up`. It has a session of its own, so the terminal's signals miss them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{self, Child, Stdio};
use std::time::Duration;

use conf::Config;

use super::children::{self, poll};
use super::folder::Folder;
use super::machine::PARTITION;
use super::names::Names;
use crate::command::Outcome;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct UpKeeper {
    folder: PathBuf,
    /// Remove the folder afterwards
    #[arg(long)]
    remove: bool,
}

const START: Duration = Duration::from_secs(120);
/// Well above the KillWait of the configuration.
const JOBS_END: Duration = Duration::from_secs(15);

/// The keeper as `trestle up` sees it.
pub(super) struct Keeper {
    process: Child,
    /// Its standard input. A byte comes back when the cluster is ready.
    line: UnixStream,
}

impl Keeper {
    pub fn start(folder: &Folder, names: Option<&Names>) -> Result<Self, Failure> {
        let (line, far_end) = UnixStream::pair()?;
        let mut command = folder.command(folder.path("bin/trestle"));
        command.arg("up-keeper").arg(&folder.root);
        if folder.is_temporary {
            command.arg("--remove");
        }
        if let Some(names) = names {
            names.give_to(&mut command);
        }
        // As its standard output, the lock stays held for as long as the keeper lives.
        let process =
            command.current_dir("/").stdin(OwnedFd::from(far_end)).stdout(folder.lock.try_clone()?).spawn()?;
        drop(command);
        let mut keeper = Self { process, line };
        if keeper.line.read_exact(&mut [0]).is_err() {
            keeper.stop();
            return Err(Failure::silent(1));
        }
        Ok(keeper)
    }

    pub fn stop(mut self) {
        drop(self.line);
        let _ = self.process.wait();
    }
}

impl UpKeeper {
    pub fn run(self) -> Outcome {
        let config = Config::load_from(&self.folder.join("slurm.conf")).map_err(Failure::error)?;
        let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        line.set_read_timeout(Some(Duration::from_millis(200)))?;
        nix::unistd::setsid().map_err(Failure::error)?;
        children::adopt_orphans();
        let started = self.start(&config);
        if started.is_ok() {
            let _ = line.write_all(&[1]);
            while line
                .read(&mut [0])
                .is_err_and(|error| matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted))
            {
                children::reap();
            }
            self.end_jobs();
        }
        children::end_all();
        if self.remove {
            let _ = fs::remove_dir_all(&self.folder);
        }
        started.map(|()| 0)
    }

    /// The words that a command prints, if it succeeds. The user's own defaults for it must not apply.
    fn ask(&self, words: &[&str]) -> Option<Vec<String>> {
        let mut command = process::Command::new(self.folder.join("bin").join(words[0]));
        let output = command.args(&words[1..]).env_clear().stdin(Stdio::null()).output().ok()?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).split_whitespace().map(str::to_owned).collect())
    }

    fn set_partition(&self, state: &str) {
        self.ask(&["scontrol", "update", &format!("PartitionName={PARTITION}"), &format!("State={state}")]);
    }

    fn spawn(&self, name: &str, words: &[&str]) -> Result<(String, Child), Failure> {
        let log = File::create(self.folder.join(format!("log/{name}.log")))?;
        let mut command = process::Command::new(self.folder.join("bin").join(words[0]));
        Ok((
            name.to_owned(),
            command.args(&words[1..]).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?,
        ))
    }

    fn start(&self, config: &Config) -> Result<(), Failure> {
        let mut daemons = vec![self.spawn("slurmctld", &["slurmctld", "-D"])?];
        self.wait_for(&mut daemons, || self.ask(&["scontrol", "ping"]).is_some())?;
        for node in &config.nodes {
            daemons.push(self.spawn(&format!("slurmd.{}", node.name), &["slurmd", "-D", "-N", &node.name])?);
        }
        let registered = |state: &String| !state.starts_with("unk") && !state.contains('*');
        self.wait_for(&mut daemons, || {
            self.ask(&["sinfo", "-ahN", "-o", "%T"]).is_some_and(|states| states.iter().all(registered))
        })?;
        self.set_partition("UP");
        Ok(())
    }

    fn wait_for(&self, daemons: &mut [(String, Child)], ready: impl Fn() -> bool) -> Result<(), Failure> {
        let mut dead = None;
        let in_time = poll(START, || {
            dead = daemons.iter_mut().position(|(_, child)| !matches!(child.try_wait(), Ok(None)));
            dead.is_some() || ready()
        });
        if in_time && dead.is_none() {
            return Ok(());
        }
        let name = &daemons[dead.unwrap_or(daemons.len() - 1)].0;
        let log = conf::bounded::read_text(self.folder.join(format!("log/{name}.log"))).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let what = if dead.is_some() { "has exited" } else { "is not ready" };
        Err(Failure::error(format!("the cluster did not start: {name} {what}"))
            .note(lines[lines.len().saturating_sub(5)..].join("\n")))
    }

    /// Ends jobs by the usual way, so that history is true and GPUs are put back as they were.
    fn end_jobs(&self) {
        let jobs = |states| self.ask(&["squeue", "-ah", "-o", "%i", "-t", states]).unwrap_or_default();
        if self.ask(&["scontrol", "ping"]).is_none() || jobs("PD,CF,R,S,ST,CG").is_empty() {
            return;
        }
        self.set_partition("DOWN");
        for job in jobs("CF,R,S,ST") {
            if self.ask(&["scontrol", "requeue", &job]).is_none() {
                self.ask(&["scancel", &job]);
            }
        }
        poll(JOBS_END, || {
            children::reap();
            jobs("CF,R,S,ST,CG").is_empty()
        });
    }
}
