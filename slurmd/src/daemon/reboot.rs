//! RebootProgram.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use conf::Config;

/// In the spool: the last order that was carried out. The controller repeats an order until the host has booted.
const LAST_ORDER: &str = "last-reboot";

pub fn reboot(config: &Config, spool: &Path, node: &str, order: u64) {
    let Some(program) = &config.power.reboot_program else {
        return tracing::error!("the node is not rebooted: its slurm.conf has no RebootProgram");
    };
    let record = spool.join(LAST_ORDER);
    if fs::read_to_string(&record).is_ok_and(|last| last == order.to_string()) {
        return tracing::debug!("an order to reboot is dropped: it has been carried out");
    }
    // A disk that has failed may be the very reason for the reboot.
    if let Err(cause) = fs::write(&record, order.to_string()) {
        tracing::warn!("cannot write to {}: {cause}", record.display());
    }
    tracing::info!("the node is rebooted by {}", program.display());
    let mut command = tokio::process::Command::new("/bin/sh");
    command.arg("-c").arg(program).env("SLURMD_NODENAME", node).env("SLURM_CONF", &config.path);
    // It may well outlive this daemon.
    command.current_dir("/").process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let ending = command.status();
    tokio::spawn(async move {
        match ending.await {
            Ok(status) if status.success() => {}
            Ok(status) => tracing::error!("RebootProgram ended with {status}"),
            Err(cause) => tracing::error!("cannot run RebootProgram: {cause}"),
        }
    });
}
