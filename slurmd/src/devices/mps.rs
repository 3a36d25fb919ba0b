//! An MPS control daemon for each GPU that jobs share by MPS.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use gres::backend::program;
use gres::discovery::Entry;

use super::mps_control::LIMIT;
pub(super) use super::mps_control::{Control, PIPE_VARIABLE, PROGRAM};
use super::{Shared, lock};
use crate::confine;

impl Control {
    /// A client that finds no daemon runs without limits and says nothing, so the daemon must answer first.
    fn ensure(&self, gpu: &str) -> Result<(), String> {
        if self.pipes().exists() && self.pids("get_server_list").is_ok() {
            return Ok(());
        }
        let open = |folder: &Path| {
            fs::create_dir_all(folder).and_then(|()| fs::set_permissions(folder, PermissionsExt::from_mode(0o755)))
        };
        let (pipes, log) = (self.pipes(), self.folder.join("log"));
        for folder in self.folder.parent().into_iter().chain([&*self.folder, &*pipes, &*log]) {
            open(folder).map_err(|error| format!("has no folder {}: {error}", folder.display()))?;
        }
        let mut command = self.command();
        command.arg("-d").env("CUDA_VISIBLE_DEVICES", gpu).env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        let shelter = confine::Entry::into_cgroups(confine::shelter());
        // SAFETY: `enter` is async-signal-safe.
        unsafe { command.pre_exec(move || shelter.enter()) };
        program::run(&mut command, b"", LIMIT)?.success()?;
        self.pids("get_server_list").map(drop)
    }
}

impl Shared {
    /// Nothing where MPS is not installed.
    pub(super) fn start_mps(&self, entry: &Entry, index: u32) -> Result<Option<Control>, String> {
        let Some(program) = self.mps_program.clone() else { return Ok(None) };
        let _changing = lock(&self.changing);
        let mut state = self.state();
        // The path is short, because a socket's must be.
        let mut folders = (index..).map(|number| self.folder.join(format!("mps{number}")));
        let unused = folders.find(|folder| !state.ledger.mps.values().any(|used| used == folder)).unwrap_or_default();
        let folder = state.ledger.mps.entry(entry.id.clone()).or_insert(unused).clone();
        state.ledger.try_save()?;
        drop(state);
        let control = Control { program, folder };
        let gpu = entry
            .found
            .as_ref()
            .map(|found| found.id.clone())
            .filter(|id| id.starts_with("GPU-") || id.starts_with("MIG-"));
        control.ensure(&gpu.unwrap_or_else(|| index.to_string())).map_err(|cause| format!("its MPS daemon {cause}"))?;
        Ok(Some(control))
    }

    pub(super) fn stop_idle_mps(&self) {
        if self.state().ledger.mps.is_empty() {
            return;
        }
        let _changing = lock(&self.changing);
        let state = self.state();
        let held = || state.ledger.jobs.iter().flat_map(|job| &job.devices);
        let idle =
            state.ledger.mps.iter().filter(|(id, _)| !held().any(|(key, name)| key.id == **id && name == gres::MPS));
        let idle: Vec<(String, PathBuf)> = idle.map(|(id, folder)| (id.clone(), folder.clone())).collect();
        drop(state);
        for (id, folder) in idle {
            let control = Control { program: self.mps_program.clone().unwrap_or(PROGRAM.into()), folder };
            if let Err(cause) = control.ask("quit") {
                tracing::warn!("the MPS daemon of {id} was told to quit, and {PROGRAM} {cause}");
            }
            let _ = fs::remove_dir_all(control.pipes());
            let mut state = self.state();
            state.ledger.mps.remove(&id);
            state.ledger.save();
        }
    }
}
