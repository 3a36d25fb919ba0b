//! `trestle link DIR`: makes Slurm's command names point at this binary.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::command::Outcome;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Link {
    /// Where the links go; it is created if need be
    dir: PathBuf,
    /// Also replace files of those names that are not symbolic links
    #[arg(short, long)]
    force: bool,
}

impl Link {
    pub fn run(self) -> Outcome {
        link_commands(&self.dir, self.force).map(|()| 0)
    }
}

/// Creates `dir` and a link in it for each of Slurm's commands. Older links are replaced; files only by `force`.
pub(super) fn link_commands(dir: &Path, force: bool) -> Result<(), Failure> {
    let binary = std::env::current_exe()?;
    let mut links: Vec<_> = crate::catalog::commands().map(|command| dir.join(command.name)).collect();
    links.extend(crate::images::enroot::link_in(dir));
    let in_the_way = |link: &Path| {
        link.symlink_metadata().is_ok_and(|found| found.is_dir() || link == binary || !(force || found.is_symlink()))
    };
    if let Some(file) = links.iter().find(|link| in_the_way(link)) {
        return Err(Failure::error(format!("{} exists and is not a symbolic link", file.display()))
            .note("nothing was changed; choose another directory, or replace files with --force"));
    }
    let cannot = |path: &Path, error| Failure::error(format!("cannot create {}: {error}", path.display()));
    fs::create_dir_all(dir).map_err(|error| cannot(dir, error))?;
    // Renaming into place means that a running job never finds a command missing.
    let fresh = dir.join(format!(".trestle-link-{}", std::process::id()));
    for link in &links {
        symlink(&binary, &fresh).and_then(|()| fs::rename(&fresh, link)).map_err(|error| cannot(link, error))?;
    }
    Ok(())
}
