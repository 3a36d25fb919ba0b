//! NVIDIA's driver in a container, through `nvidia-container-cli`.

use std::path::Path;
use std::process::Command;

use proto::Environment;

use super::error::{Error, Result};
use super::programs;
use super::request::Request;
use super::root::Root;

pub const PROGRAM: &str = "nvidia-container-cli";
const CAPABILITIES: [&str; 6] = ["compute", "utility", "graphics", "video", "display", "compat32"];

/// Whether the step has GPUs that may be NVIDIA's, and has not declined the driver.
pub fn is_wanted(request: &Request, variables: &Environment) -> bool {
    let is_declined = request.steering(variables, "NVIDIA_VISIBLE_DEVICES") == Some("void");
    request.has_gpus() && request.variables.get("CUDA_VISIBLE_DEVICES").is_some() && !is_declined
}

/// The program binds the driver's libraries and tools, and renews the linker's cache. It finds only the step's GPUs,
/// since it runs in the step's cgroup, and it leaves that cgroup alone.
pub fn configure(program: &Path, root: &Root, request: &Request, variables: &Environment) -> Result<()> {
    let mut command = Command::new(program);
    command.args(["--user", "configure", "--no-cgroups"]);
    // On Ubuntu, ldconfig is a script around the other.
    if let Some(ldconfig) = programs::find("ldconfig.real").or_else(|| programs::find("ldconfig")) {
        command.arg(format!("--ldconfig=@{}", ldconfig.display()));
    }
    let devices = request.steering(variables, "NVIDIA_VISIBLE_DEVICES").unwrap_or("all");
    if devices != "none" {
        command.arg(format!("--device={devices}"));
    }
    for word in request.steering(variables, "NVIDIA_DRIVER_CAPABILITIES").unwrap_or("compute,utility").split(',') {
        match word.trim() {
            "all" => command.args(CAPABILITIES.map(|name| format!("--{name}"))),
            name if CAPABILITIES.contains(&name) => command.arg(format!("--{name}")),
            name => return Err(Error::UnknownCapability(name.into())),
        };
    }
    if request.steering(variables, "NVIDIA_DISABLE_REQUIRE").is_none() {
        let mut all = variables.clone();
        all.overlay(request.variables);
        for (name, condition) in all.iter() {
            if name.as_encoded_bytes().starts_with(b"NVIDIA_REQUIRE_") && !condition.is_empty() {
                command.arg(format!("--require={}", condition.display()));
            }
        }
    }
    programs::run(command.arg(&root.0))
}
