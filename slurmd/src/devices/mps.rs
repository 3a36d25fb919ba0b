//! An MPS control daemon for each GPU that jobs share by MPS.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use conf::NodeConfig;
use gres::backend::program;
use gres::discovery::Entry;
use proto::JobKey;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::tracker::Tracker;
use crate::cgroupfs::scope;
use crate::processes;

const PROGRAM: &str = "nvidia-cuda-mps-control";
pub(super) const PIPE_VARIABLE: &str = "CUDA_MPS_PIPE_DIRECTORY";
const LIMIT: Duration = Duration::from_secs(10);

/// The way to one daemon.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Control {
    program: PathBuf,
    folder: PathBuf,
}

impl Control {
    pub(super) fn pipes(&self) -> PathBuf {
        self.folder.join("pipe")
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir("/").env(PIPE_VARIABLE, self.pipes());
        command.env("CUDA_MPS_LOG_DIRECTORY", self.folder.join("log"));
        command
    }

    fn ask(&self, request: &str) -> Result<String, program::Error> {
        let reply = program::run(&mut self.command(), format!("{request}\n").as_bytes(), LIMIT)?.success()?;
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }

    fn pids(&self, request: &str) -> Result<Vec<u32>, program::Error> {
        Ok(self.ask(request)?.split_whitespace().filter_map(|pid| pid.parse().ok()).collect())
    }

    /// Killing a client in the middle of its work can break the server for every other job on the card.
    /// `step` has the step's processes. Without it, they are the caller's descendants.
    pub(crate) fn end_clients(&self, step: Option<Vec<u32>>) {
        let own = |client: &u32| match &step {
            Some(pids) => pids.contains(client),
            None => processes::ancestry(*client).contains(&std::process::id()),
        };
        for server in self.pids("get_server_list").unwrap_or_default() {
            for client in self.pids(&format!("get_client_list {server}")).unwrap_or_default().into_iter().filter(own) {
                let _ = self.ask(&format!("terminate_client {server} {client}"));
            }
        }
    }
}

/// A client that finds no daemon runs without limits and says nothing, so the daemon must answer first.
fn ensure(control: &Control, gpu: &str) -> Result<(), Error> {
    if control.pipes().exists() && control.pids("get_server_list").is_ok() {
        return Ok(());
    }
    let open = |folder: &Path| {
        fs::create_dir_all(folder).and_then(|()| fs::set_permissions(folder, PermissionsExt::from_mode(0o755)))
    };
    let pipes = control.pipes();
    let log = control.folder.join("log");
    for folder in control.folder.parent().into_iter().chain([&*control.folder, &*pipes, &*log]) {
        open(folder).map_err(|error| Error::MpsFolder(folder.to_owned(), error))?;
    }
    let mut command = control.command();
    command.arg("-d").env("CUDA_VISIBLE_DEVICES", gpu).env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    scope::run_inside(&mut command);
    program::run(&mut command, b"", LIMIT)?.success()?;
    control.pids("get_server_list")?;
    Ok(())
}

pub(super) struct Mps {
    /// The control program, where it is installed and the node has a use for it.
    program: Option<PathBuf>,
    folder: PathBuf,
}

impl Mps {
    pub(super) fn new(node: &NodeConfig, folder: PathBuf) -> Self {
        let is_wanted = node.gres_count(gres::MPS) > 0;
        let program = if is_wanted { program::find(Path::new(PROGRAM)) } else { None };
        if is_wanted && program.is_none() {
            tracing::warn!("{PROGRAM} is not installed, so MPS jobs get their variables but no daemon");
        }
        Self { program, folder }
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.program.is_some()
    }

    /// Nothing where MPS is not installed.
    pub(super) fn start(&self, tracker: &Tracker, entry: &Entry, index: u32) -> Result<Option<Control>, Error> {
        let Some(program) = self.program.clone() else { return Ok(None) };
        let _changing = tracker.begin_change();
        let mut state = tracker.state();
        // The path is short, because a socket's must be.
        let mut folders = (index..).map(|number| self.folder.join(format!("mps{number}")));
        let unused = folders.find(|folder| !state.ledger.mps.values().any(|used| used == folder)).unwrap_or_default();
        let folder = state.ledger.mps.entry(entry.id.clone()).or_insert(unused).clone();
        state.ledger.try_save()?;
        drop(state);
        let control = Control { program, folder };
        ensure(&control, &entry.uuid().map_or_else(|| index.to_string(), str::to_owned))?;
        Ok(Some(control))
    }

    /// A job that is `ending` needs no daemon any more.
    pub(super) fn stop_idle(&self, tracker: &Tracker, ending: Option<JobKey>) {
        if tracker.state().ledger.mps.is_empty() {
            return;
        }
        let _changing = tracker.begin_change();
        let state = tracker.state();
        let held = || state.ledger.jobs.iter().filter(|job| Some(job.key) != ending).flat_map(|job| &job.devices);
        let idle =
            state.ledger.mps.iter().filter(|(id, _)| !held().any(|(key, name)| key.id == **id && name == gres::MPS));
        let idle: Vec<(String, PathBuf)> = idle.map(|(id, folder)| (id.clone(), folder.clone())).collect();
        drop(state);
        for (id, folder) in idle {
            let control = Control { program: self.program.clone().unwrap_or(PROGRAM.into()), folder };
            if let Err(cause) = control.ask("quit") {
                tracing::warn!("the MPS daemon of {id} was told to quit, and {PROGRAM} {cause}");
            }
            let _ = fs::remove_dir_all(control.pipes());
            let mut state = tracker.state();
            state.ledger.mps.remove(&id);
            state.ledger.save();
        }
    }
}
