//! Images that Docker or Podman holds on this host.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::configuration::Configuration;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::layer::Root;
use crate::settings::Settings;
use crate::tools;
use crate::tree::remove_tree;

/// An item of `manifest.json` in what `docker save` writes.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: PathBuf,
    layers: Vec<PathBuf>,
}

pub(crate) fn identify(settings: &Settings, program: &'static str, name: &str) -> Result<Digest> {
    let mut command = tools::command(program, &settings.environment);
    let printed = tools::output(command.args(["image", "inspect", "--format", "{{.Id}}", name]), program)?;
    // Podman leaves the algorithm out.
    format!("sha256:{}", String::from_utf8_lossy(&printed).trim().trim_start_matches("sha256:")).try_into()
}

/// `scratch` is a free path beside the root.
pub(crate) fn unpack(
    settings: &Settings,
    (program, id): (&'static str, &Digest),
    scratch: &Path,
    root: &mut Root,
    admit: impl Fn(u64) -> Result<()>,
) -> Result<()> {
    let open = |path: &Path| File::open(path).map_err(Error::io("open", path));
    let archive = scratch.with_extension("tar");
    let mut command = tools::command(program, &settings.environment);
    tools::output(command.args(["save", "-o"]).arg(&archive).arg(id.to_string()), program)?;
    let mut saved = Root::create(scratch.to_owned())?;
    saved.apply(program, open(&archive)?, &admit)?;
    remove_tree(&archive).map_err(Error::io("remove", &archive))?;

    let read = |name: &Path| fs::read(saved.resolve(name)?).map_err(Error::io("read", name));
    let [manifest]: [Saved; 1] = serde_json::from_slice(&read(Path::new("manifest.json"))?)
        .map_err(|error| Error::malformed(format_args!("what {program} saved"), error))?;
    for layer in &manifest.layers {
        root.apply(&layer.to_string_lossy(), open(&saved.resolve(layer)?)?, &admit)?;
    }
    Configuration::parse(&read(&manifest.config)?)?.write_into(root)?;
    remove_tree(scratch).map_err(Error::io("remove", scratch))
}
