//! A device as a driver or a plugin describes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Found {
    pub id: String,
    pub vendor: Option<Vendor>,
    pub type_name: Option<String>,
    /// The card's place in the order that its vendor's runtime counts in.
    pub ordinal: u32,
    pub files: Vec<PathBuf>,
    /// The CPUs beside it, by the kernel's numbers.
    pub cpus: Vec<u32>,
    /// Other devices by id, and how many links lead to each.
    pub links: Vec<(String, u32)>,
    /// For a MIG instance, the id of its card.
    pub parent: Option<String>,
    pub memory_mb: Option<u64>,
    pub tiles: u32,
    pub attributes: Vec<(String, String)>,
}

impl Found {
    /// The id of its card, which is its own unless it is a MIG instance.
    pub fn card(&self) -> &str {
        self.parent.as_ref().unwrap_or(&self.id)
    }
}
