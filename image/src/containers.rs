//! The folders of a user's containers on this host, for listing and removing them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::settings::{DATA_PATH, Settings};
use crate::tree::{is_locked, remove_tree};

/// Beside a node's containers. Each folder in it ends in `-PID`, and is rubbish once that process has gone.
pub const PASSING_FOLDERS: &str = ".steps";

pub struct Container {
    pub name: String,
    pub node: String,
    folder: PathBuf,
}

/// By name. Without `node`, those of every node on this host.
pub fn containers(settings: &Settings, node: Option<&str>) -> Result<Vec<Container>> {
    let mut found = Vec::new();
    for (name_of_node, folder) in folders_in(&settings.private_folder(DATA_PATH, "containers")?)? {
        if node.is_none_or(|node| node == name_of_node) {
            let container = |(name, folder)| Container { name, node: name_of_node.clone(), folder };
            found.extend(folders_in(&folder)?.into_iter().map(container));
        }
    }
    found.sort_by(|a, b| (&a.name, &a.node).cmp(&(&b.name, &b.node)));
    Ok(found)
}

fn folders_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(folder).map_err(Error::io("list", folder))?.flatten();
    let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    Ok(named.filter(|(name, path)| !name.starts_with('.') && path.is_dir()).collect())
}

impl Container {
    /// A step holds a shared lock on the folder of its container.
    pub fn is_running(&self) -> bool {
        is_locked(&self.folder)
    }

    /// It loses its name first, so that no step starts in what a kill leaves of it.
    pub fn remove(&self) -> Result<()> {
        let doomed = self.folder.with_file_name(PASSING_FOLDERS).join(format!("removed-{}", std::process::id()));
        // A full disk may refuse the move, and that is when removing matters most.
        let is_moved = fs::rename(&self.folder, &doomed).is_ok();
        remove_tree(if is_moved { &doomed } else { &self.folder }).map_err(Error::io("remove", &self.folder))
    }
}
