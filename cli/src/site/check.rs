//! `trestle check`: reads a configuration and says what Trestle would make of it.

use std::path::PathBuf;

use conf::Config;

use crate::command::{Outcome, print};
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "\
The files beside slurm.conf are read too. No connection is opened and no name is looked up.

Each remark is FILE:LINE: KIND: TEXT, where KIND is one of
  unsupported  asks for something that Trestle does not do or enforce
  warning      a likely slip, an obsolete key, or a default that strands GPUs
  no effect    tunes something that Trestle does not have

The status is 0 if the daemons would start on these files, and 1 if not.")]
pub(crate) struct Check {
    /// A slurm.conf or its folder; by default, the one that other commands use
    slurm_conf: Option<PathBuf>,
}

impl Check {
    pub fn run(self) -> Outcome {
        let path = self.slurm_conf.unwrap_or_else(conf::locate);
        let path = if path.is_dir() { path.join("slurm.conf") } else { path };
        let config = Config::load_from(&path).map_err(Failure::error)?;
        config.extras.http.check_tls().map_err(Failure::error)?;
        let of_containers = slurmd::container_notes(&config);
        let notes: String = config.notes.iter().chain(&of_containers).map(|note| format!("{note}\n")).collect();
        let gpus: u128 = config.nodes.iter().map(|node| u128::from(node.gres_count("gpu"))).sum();
        print(format!("{notes}{} nodes, {gpus} GPUs, {} partitions\n", config.nodes.len(), config.partitions.len()))?;
        Ok(0)
    }
}
