//! `trestle check`: reads a configuration and says what Trestle would make of it.

use std::path::PathBuf;

use conf::Config;

use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::Args;

pub(super) const COMMAND: Command = Command {
    name: "check",
    about: "Read a configuration offline, and list what is wrong, unsupported or without effect",
    operands: "[SLURM_CONF]",
    details: "\
SLURM_CONF is a slurm.conf or its folder; by default, the one that other commands use. The files
beside it are read too. No connection is opened and no name is looked up.

Each remark is FILE:LINE: KIND: TEXT, where KIND is one of
  unsupported  asks for something that Trestle does not do or enforce
  warning      a likely slip, an obsolete key, or a default that strands GPUs
  no effect    tunes something that Trestle does not have

The status is 0 if the daemons would start on these files, and 1 if not.",
    run,
    ..Command::OWN
};

fn run(args: &Args) -> Outcome {
    let path = match args.operands.as_slice() {
        [] => conf::locate(),
        [path] => PathBuf::from(path),
        _ => {
            return Err(
                Failure::error("check takes one file").note("name slurm.conf; the files beside it are read too")
            );
        }
    };
    let path = if path.is_dir() { path.join("slurm.conf") } else { path };
    let config = Config::load_from(&path).map_err(Failure::error)?;
    config.extras.http.check_tls().map_err(Failure::error)?;
    let notes: String = config.notes.iter().map(|note| format!("{note}\n")).collect();
    let gpus: u128 = config.nodes.iter().map(|node| u128::from(node.gres_count("gpu"))).sum();
    print(format!("{notes}{} nodes, {gpus} GPUs, {} partitions\n", config.nodes.len(), config.partitions.len()))?;
    Ok(0)
}
