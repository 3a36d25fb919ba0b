//! What must outlast slurmd but not a reboot. A change to a device is written here before it is made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, io};

use gres::backend::nvml::{Condition, Link};
use gres::backend::{Fault, Found, Remedy};
use proto::{JobKey, StepKey};
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::meter::Meter;
use super::source::Key;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    /// Unset if nothing is to be written.
    #[serde(skip)]
    pub(super) path: Option<PathBuf>,
    boot: String,
    /// What each source has listed, so that a device which vanishes keeps its name and its place.
    pub(super) known: BTreeMap<String, Vec<Found>>,
    pub(super) incidents: Vec<Incident>,
    /// By the card's id.
    pub(super) cards: BTreeMap<String, CardRecord>,
    /// How far the kernel's log has been read.
    pub(super) kernel_sequence: Option<u64>,
    /// Only jobs and steps that hold devices, oldest first.
    pub(super) jobs: Vec<JobRecord>,
    pub(super) steps: Vec<StepRecord>,
    /// By the GPU's id.
    pub(super) tuned: BTreeMap<String, Tuned>,
    /// The folder of each GPU's MPS daemon.
    pub(super) mps: BTreeMap<String, PathBuf>,
}

/// A fault that happened once and cannot be asked about again: an Xid or a failed diagnostic.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Incident {
    pub(super) card: String,
    pub(super) xid: Option<u64>,
    pub(super) fault: Fault,
    pub(super) millis: u64,
    /// The MIG devices that it has hit, unless that is all of the card. To the others it is a warning.
    #[serde(default)]
    pub(super) instances: Vec<String>,
}

/// What is remembered of a card between its checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct CardRecord {
    /// NVML's index for it, before any card was lost.
    pub(super) first_index: Option<u32>,
    /// Every link that has been up.
    links: Vec<Link>,
    /// Every Xid that it has had.
    pub(super) xids: BTreeSet<u64>,
    /// Since its last reset.
    pub(super) has_contained_error: bool,
    pub(super) reset_millis: Option<u64>,
    /// From the last check, for the next to tell a reset by.
    millijoules: Option<u64>,
    asks_for_reset: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct JobRecord {
    pub(super) key: JobKey,
    /// Each with the name that it is held under.
    pub(super) devices: Vec<(Key, String)>,
    pub(super) idle_since_millis: Option<u64>,
    pub(super) warned: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StepRecord {
    pub(super) key: StepKey,
    pub(super) supervisor: Option<u32>,
    pub(super) meters: Vec<Meter>,
    /// By the GPU's id.
    #[serde(rename = "wishes")]
    pub(super) tunings: BTreeMap<String, Tuning>,
}

/// The clocks and power limit that a step asks of a GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tuning {
    pub(super) memory_mhz: Option<u32>,
    pub(super) graphics_mhz: Option<u32>,
    pub(super) milliwatts: Option<u32>,
}

/// What has been done to a GPU, or may have been.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tuned {
    #[serde(rename = "wish")]
    pub(super) tuning: Tuning,
    /// Whether the tuning is known to be in force.
    pub(super) done: bool,
    /// The card could not set the memory clock of the tuning.
    pub(super) is_memory_left: bool,
    /// The power limit that it had before.
    pub(super) usual_milliwatts: Option<u32>,
    /// Why it could not be put back.
    pub(super) stuck: Option<String>,
}

pub(super) fn now_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Incident {
    pub(super) fn fault_of(&self, found: &Found) -> Option<Fault> {
        let is_hit = self.instances.is_empty() || self.instances.contains(&found.id);
        (self.card == found.card()).then(|| Fault { failed: self.fault.failed && is_hit, ..self.fault.clone() })
    }
}

impl CardRecord {
    pub(super) fn links_down<'a>(&'a self, condition: &'a Condition) -> impl Iterator<Item = &'a Link> {
        self.links.iter().filter(|link| condition.links.iter().all(|up| up.number != link.number))
    }

    pub(super) fn was_reset_within(&self, millis: u64) -> bool {
        self.reset_millis.is_some_and(|reset| now_millis() < reset + millis)
    }

    /// Takes in a check, and says whether the card has been reset since the last: its driver has stopped asking for
    /// that, or has started to count energy afresh.
    pub(super) fn follow(&mut self, condition: &Condition) -> bool {
        let Some(index) = condition.index else { return false };
        self.first_index.get_or_insert(index);
        for link in &condition.links {
            if self.links.iter().all(|known| known.number != link.number) {
                self.links.push(link.clone());
            }
        }
        let mut was_reset = false;
        if let Some(verdict) = condition.verdict {
            was_reset = self.asks_for_reset && verdict == Remedy::Wait;
            self.asks_for_reset = verdict != Remedy::Wait;
        }
        if let Some(millijoules) = condition.millijoules {
            was_reset |= self.millijoules.replace(millijoules).is_some_and(|before| millijoules < before);
        }
        was_reset
    }

    /// So that a reset which has happened already is not taken for the cure of what comes next.
    pub(super) fn forget_last_check(&mut self) {
        self.millijoules = None;
        self.asks_for_reset = false;
    }
}

impl JobRecord {
    pub(super) fn holds(&self, key: &Key) -> bool {
        self.devices.iter().any(|(own, _)| own == key)
    }
}

impl Ledger {
    pub(super) fn load(path: PathBuf) -> Self {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned();
        let read = |bytes: Vec<u8>| {
            let ledger = serde_json::from_slice::<Self>(&bytes);
            ledger.inspect_err(|error| tracing::warn!("{} is passed over: {error}", path.display())).ok()
        };
        let saved = fs::read(&path).ok().and_then(read).filter(|ledger| ledger.boot == boot);
        Self { path: Some(path), boot, ..saved.unwrap_or_default() }
    }

    /// There is no need to sync it, since whatever loses the page cache also resets the devices.
    pub(super) fn try_save(&self) -> Result<(), Error> {
        let Some(path) = &self.path else { return Ok(()) };
        let write = || -> io::Result<()> {
            let draft = path.with_extension("new");
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&draft, serde_json::to_vec(self)?)?;
            fs::rename(draft, path)
        };
        write().map_err(|error| Error::Ledger(path.clone(), error))
    }

    pub(super) fn save(&self) {
        if let Err(cause) = self.try_save() {
            tracing::error!("{cause}");
        }
    }

    pub(super) fn job(&mut self, job: JobKey) -> Option<&mut JobRecord> {
        self.jobs.iter_mut().find(|record| record.key == job)
    }

    pub(super) fn card(&mut self, id: &str) -> &mut CardRecord {
        self.cards.entry(id.to_owned()).or_default()
    }

    pub(super) fn has_seen(&self, card: &str, xid: u64) -> bool {
        self.cards.get(card).is_some_and(|record| record.xids.contains(&xid))
    }

    pub(super) fn step(&mut self, step: StepKey) -> Option<&mut StepRecord> {
        self.steps.iter_mut().find(|record| record.key == step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::{formats, keeps};

    #[test]
    fn the_ledger_of_every_format_is_read_whole() {
        let packed = |json: &[u8]| rmp_serde::to_vec(&serde_json::from_slice::<serde_json::Value>(json).unwrap());
        for format in formats() {
            let stored = fs::read(format.join("ledger.json")).unwrap();
            let written = serde_json::to_vec(&serde_json::from_slice::<Ledger>(&stored).unwrap()).unwrap();
            assert!(keeps(&packed(&stored).unwrap(), &packed(&written).unwrap()), "{}", written.escape_ascii());
        }
    }
}
