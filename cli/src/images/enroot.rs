//! The binary under the name `enroot`: what job scripts and launchers call beside srun.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use image::Container;
use itertools::Itertools;

use super::import::Import;
use super::work;
use crate::command::{Outcome, print};
use crate::failure::{self, Failure};
use crate::text::aligned;

pub(crate) const NAME: &str = "enroot";
/// The release whose behaviour is followed.
const VERSION: &str = "4.1.2";

/// Trestle's stand-in for enroot. To run a container, use srun --container-image.
#[derive(Parser)]
#[command(name = NAME)]
enum Enroot {
    /// Write an image as a squashfs file
    Import(Import),
    /// List your named containers on this node
    List {
        /// Also show each one's node, and whether a step runs in it
        #[arg(short, long)]
        fancy: bool,
    },
    /// Delete named containers from this node
    Remove {
        /// Do not ask first
        #[arg(short, long)]
        force: bool,
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Show the version of enroot that Trestle matches
    Version,
}

/// Where its link would go. There is none where that could replace or hide the real program.
pub(crate) fn link_in(dir: &Path) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&search_path).chain([dir.to_owned()]);
    let is_installed = folders.any(|folder| folder.join(NAME).symlink_metadata().is_ok_and(|it| !it.is_symlink()));
    (!is_installed).then(|| dir.join(NAME))
}

/// `words` begin with the program's name.
pub(crate) fn run(words: &[OsString]) -> Outcome {
    failure::set_program(NAME);
    match Enroot::try_parse_from(words) {
        Ok(Enroot::Import(import)) => import.run(),
        Ok(Enroot::List { fancy }) => list(fancy),
        Ok(Enroot::Remove { force, names }) => remove(&names, force),
        Ok(Enroot::Version) => print(format!("{VERSION}\n")).map(|()| 0),
        Err(error) if !error.use_stderr() => print(error.to_string()).map(|()| 0),
        Err(error) => Err(Failure::plain(error.to_string().trim_end())
            .note("this is Trestle's enroot, which has import, list and remove; srun --container-image runs an image")),
    }
}

/// Within a job, only those of its node. Several nodes may share a host.
fn containers(settings: &image::Settings) -> Result<Vec<Container>, Failure> {
    Ok(image::containers(settings, std::env::var("SLURMD_NODENAME").ok().as_deref())?)
}

fn list(fancy: bool) -> Outcome {
    let containers = containers(&work::settings()?)?;
    let lines: Vec<String> = if fancy {
        let state = |container: &Container| if container.is_running() { "running" } else { "idle" }.to_owned();
        let mut rows = vec![["NAME", "NODE", "STATE"].map(str::to_owned)];
        rows.extend(containers.iter().map(|it| [it.name.clone(), it.node.clone(), state(it)]));
        aligned(&rows).collect()
    } else {
        containers.iter().map(|container| failure::escaped(&container.name)).dedup().collect()
    };
    print(lines.into_iter().map(|line| line + "\n").collect::<String>()).map(|()| 0)
}

fn remove(names: &[String], force: bool) -> Outcome {
    let settings = work::settings()?;
    let containers = containers(&settings)?;
    let mut status = 0;
    for name in names {
        let named: Vec<&Container> = containers.iter().filter(|container| container.name == *name).collect();
        if named.is_empty() {
            status = Failure::error(format!("No such container: {name}")).note("enroot list shows them").report();
        } else if force || settings.forces || is_confirmed(name)? {
            named.into_iter().try_for_each(Container::remove)?;
        }
    }
    Ok(status)
}

fn is_confirmed(name: &str) -> Result<bool, Failure> {
    failure::say(format_args!("Delete the container {name}? [y/N]"));
    let answer = conf::bounded::read_line(std::io::stdin().lock())?;
    Ok(matches!(&*answer.trim_ascii().to_ascii_lowercase(), b"y" | b"yes"))
}
