//! The programs by which a node reboots itself, or powers itself down.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use conf::{Config, PowerAction};
use tokio::process::Command;

/// In the spool: the last order that was carried out. The controller repeats an order until the host has booted.
const LAST_ORDER: &str = "last-reboot";

/// With the PowerAction of that name, or else with RebootProgram.
pub fn reboot(config: &Config, spool: &Path, node: &str, order: u64, name: Option<&str>) {
    let Some(action) = name.map_or(config.power.reboot_program.as_ref(), |name| config.power.action(name)) else {
        return tracing::error!("the node is not rebooted: its slurm.conf has no {}", name.unwrap_or("RebootProgram"));
    };
    let record = spool.join(LAST_ORDER);
    if fs::read_to_string(&record).is_ok_and(|last| last == order.to_string()) {
        return tracing::debug!("an order to reboot is dropped: it has been carried out");
    }
    // A disk that has failed may be the very reason for the reboot.
    if let Err(cause) = fs::write(&record, order.to_string()) {
        tracing::warn!("cannot write to {}: {cause}", record.display());
    }
    tracing::info!("the node is rebooted by {}", action.command);
    run(config, node, action);
}

pub fn power_down(config: &Config, node: &str, name: &str) {
    let Some(action) = config.power.action(name) else {
        return tracing::error!("the node is not powered down: its slurm.conf has no PowerAction {name}");
    };
    tracing::info!("the node is powered down by {}", action.command);
    run(config, node, action);
}

fn run(config: &Config, node: &str, action: &PowerAction) {
    let (program, arguments) = match &action.name {
        Some(_) => {
            let (program, arguments) = action.words();
            (program, [arguments, vec![node]].concat())
        }
        None => ("/bin/sh", vec!["-c", action.command.as_str()]),
    };
    let mut command = Command::new(program);
    command.args(arguments).env("SLURMD_NODENAME", node).env("SLURM_NODE_NAME", node).env("SLURM_CONF", &config.path);
    // It may well outlive this daemon.
    command.current_dir("/").process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let ending = command.status();
    let label = action.name.as_ref().map_or_else(|| "RebootProgram".to_owned(), |name| format!("PowerAction {name}"));
    tokio::spawn(async move {
        match ending.await {
            Ok(status) if status.success() => {}
            Ok(status) => tracing::error!("{label} ended with {status}"),
            Err(cause) => tracing::error!("cannot run {label}: {cause}"),
        }
    });
}
