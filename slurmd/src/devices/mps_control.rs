//! Talks to a running MPS control daemon.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use gres::backend::program;
use serde::{Deserialize, Serialize};

use super::processes;

pub(super) const PROGRAM: &str = "nvidia-cuda-mps-control";
pub(super) const PIPE_VARIABLE: &str = "CUDA_MPS_PIPE_DIRECTORY";
pub(super) const LIMIT: Duration = Duration::from_secs(10);

/// The way to one daemon.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Control {
    pub(super) program: PathBuf,
    pub(super) folder: PathBuf,
}

impl Control {
    pub(super) fn pipes(&self) -> PathBuf {
        self.folder.join("pipe")
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir("/").env(PIPE_VARIABLE, self.pipes());
        command.env("CUDA_MPS_LOG_DIRECTORY", self.folder.join("log"));
        command
    }

    pub(super) fn ask(&self, request: &str) -> Result<String, program::Error> {
        let reply = program::run(&mut self.command(), format!("{request}\n").as_bytes(), LIMIT)?.success()?;
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }

    pub(super) fn pids(&self, request: &str) -> Result<Vec<u32>, program::Error> {
        Ok(self.ask(request)?.split_whitespace().filter_map(|pid| pid.parse().ok()).collect())
    }

    /// Killing a client in the middle of its work can break the server for every other job on the card.
    pub(super) fn end_clients(&self, step: Option<Vec<u32>>) {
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
