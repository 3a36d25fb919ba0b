//! The name of a device.

use gres::discovery::Entry;
use serde::{Deserialize, Serialize};

/// Names a device for good, whatever its place. Two plugins may use the same ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) name: String,
    pub(super) id: String,
}

impl Key {
    pub(super) fn of(entry: &Entry) -> Self {
        Self { name: entry.device.name.clone(), id: entry.id.clone() }
    }
}
