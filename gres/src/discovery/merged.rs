//! What goes into the merge of detected and configured devices, and what comes out.

use std::path::PathBuf;

use conf::{GresFlags, GresSpec};

use crate::text::label;
use crate::{Counted, Device, Found, Inventory};

/// A device that a driver or a plugin lists, or once listed.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Its GRES name.
    pub name: String,
    pub found: Found,
    /// Its CPUs as cores of slurm.conf.
    pub cores: Vec<u32>,
    pub gone: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub seen: Vec<Seen>,
    /// The GRES names that a driver or a plugin looks for.
    pub sought: Vec<String>,
    /// Those of them that a plugin offers. slurm.conf need not list these.
    pub offered: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// The UUID where one is known, else the first file.
    pub id: String,
    pub device: Device,
    /// Unset for a device that is only configured.
    pub found: Option<Found>,
    pub flags: GresFlags,
    /// It is configured, or was there before, and is not found now.
    pub absent: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Merged {
    /// In the order of the node's inventory.
    pub entries: Vec<Entry>,
    pub counted: Vec<Counted>,
    /// The files of devices beyond what slurm.conf lists, which no job is given.
    pub spare_files: Vec<PathBuf>,
    /// Why the node must take no jobs.
    pub problem: Option<String>,
    pub notes: Vec<String>,
}

impl Entry {
    /// The id, if it is one by which a runtime can be told of the device.
    pub fn uuid(&self) -> Option<&str> {
        let is_uuid = self.found.is_some() && (self.id.starts_with("GPU-") || self.id.starts_with("MIG-"));
        is_uuid.then_some(&self.id)
    }
}

impl Merged {
    pub fn inventory(&self) -> Inventory {
        Inventory { devices: self.entries.iter().map(|e| e.device.clone()).collect(), counted: self.counted.clone() }
    }

    pub(super) fn note_too_few(&mut self, spec: &GresSpec, count: u64) {
        let name = label(&spec.name, spec.kind.as_deref());
        let problem = format!("gres/{name} count reported lower than configured ({count} < {})", spec.count);
        self.problem.get_or_insert(problem);
    }
}
