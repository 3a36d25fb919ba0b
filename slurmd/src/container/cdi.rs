//! Drivers in a container, from the node's files for the Container Device Interface.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use proto::Environment;
use serde::Deserialize;
use serde_json::json;

use super::error::{Doing, Error, Result};
use super::mounts::{Mount, Source};
use super::programs::{self, SYSTEM_PATH};
use super::request::Request;
use super::root::Root;

/// For one kind of device, a later folder's file replaces an earlier one's.
const FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];
pub const NVIDIA: &str = "nvidia.com/gpu";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Specification {
    kind: String,
    #[serde(default)]
    devices: Vec<Device>,
    #[serde(default)]
    container_edits: Edits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    name: String,
    #[serde(default)]
    container_edits: Edits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Edits {
    env: Vec<String>,
    device_nodes: Vec<DeviceNode>,
    mounts: Vec<EditedMount>,
    hooks: Vec<Hook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeviceNode {
    path: PathBuf,
    host_path: Option<PathBuf>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
struct EditedMount {
    host_path: PathBuf,
    container_path: PathBuf,
    #[serde(default)]
    options: Vec<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
struct Hook {
    hook_name: String,
    path: PathBuf,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: Vec<String>,
}

/// The node's specifications of GPUs, by kind. A file that cannot be read gives a warning, as it may be another device's.
pub fn of_gpus(request: &Request, warnings: &mut Vec<String>) -> BTreeMap<String, Specification> {
    let mut found = BTreeMap::new();
    for folder in FOLDERS {
        let files = fs::read_dir(request.device_path(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in files.filter(|file| file.extension().is_some_and(|end| end == "yaml" || end == "json")).sorted() {
            match read(&file) {
                Ok(specification) if specification.kind.ends_with("/gpu") => {
                    found.insert(specification.kind.clone(), specification);
                }
                Ok(_) => {}
                Err(error) => warnings.push(error.to_string()),
            }
        }
    }
    found
}

/// JSON is YAML too.
fn read(file: &Path) -> Result<Specification> {
    let place = file.display().to_string();
    let text = conf::bounded::read_text(file).doing(format_args!("read {place}"))?;
    serde_norway::from_str(&text).map_err(|error| Error::Malformed { place, cause: error.to_string() })
}

impl Specification {
    /// Makes the edits for all of the node's GPUs, since the step's cgroup keeps the others closed. The files for hooks
    /// go in `folder`.
    pub fn apply(&self, root: &Root, folder: &Path, variables: &mut Environment) -> Result<()> {
        let all = self.devices.iter().find(|device| device.name == "all");
        let devices = all.map_or(&self.devices[..], std::slice::from_ref);
        let edits: Vec<&Edits> =
            [&self.container_edits].into_iter().chain(devices.iter().map(|it| &it.container_edits)).collect();

        for entry in edits.iter().flat_map(|edits| &edits.env) {
            // Which GPUs a task has is the step's to say.
            if !["CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="].iter().any(|name| entry.starts_with(name)) {
                variables.add(entry.as_bytes());
            }
        }
        for node in edits.iter().flat_map(|edits| &edits.device_nodes) {
            if !root.has(&node.path) {
                Mount::bind(node.host_path.as_ref().unwrap_or(&node.path), &node.path, "nofail").apply(root)?;
            }
        }
        for mount in edits.iter().flat_map(|edits| &edits.mounts).unique() {
            let source = match mount.kind.as_deref() {
                Some("tmpfs") => Source::New("tmpfs".into()),
                _ => Source::Host(mount.host_path.clone()),
            };
            Mount::new(source, &mount.container_path, &mount.options.join(",")).apply(root)?;
        }
        let comes_first =
            |hook: &&Hook| ["prestart", "createRuntime", "createContainer"].contains(&hook.hook_name.as_str());
        for hook in edits.iter().flat_map(|edits| &edits.hooks).filter(comes_first).unique() {
            hook.run(root, folder)?;
        }
        Ok(())
    }
}

impl Hook {
    /// As under an OCI runtime, it finds the root through the state on its standard input.
    fn run(&self, root: &Root, folder: &Path) -> Result<()> {
        let bundle = json!({"ociVersion": "1.0.2", "root": {"path": root.0.to_string_lossy()}});
        let state = json!({
            "ociVersion": "1.0.2", "id": "trestle", "status": "creating", "pid": std::process::id(),
            "bundle": folder.to_string_lossy(),
        });
        let input = fs::write(folder.join("config.json"), bundle.to_string())
            .and_then(|()| fs::write(folder.join("state.json"), state.to_string()))
            .and_then(|()| File::open(folder.join("state.json")))
            .doing("write the files for a CDI hook")?;
        let mut command = Command::new(&self.path);
        if let Some((name, arguments)) = self.args.split_first() {
            command.arg0(name).args(arguments);
        }
        command.env_clear().env("PATH", SYSTEM_PATH).envs(self.env.iter().filter_map(|entry| entry.split_once('=')));
        programs::run_with_input(&mut command, input)
    }
}
