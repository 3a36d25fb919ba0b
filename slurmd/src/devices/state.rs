//! What is known of the devices now.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use gres::backend::{Fault, Found};
use gres::discovery::Merged;
use proto::JobKey;
use proto::device::{LiveUse, NodeReport};

use super::key::Key;
use super::ledger::Ledger;
use super::source::Source;

#[derive(Default)]
pub(super) struct State {
    pub(super) merged: Arc<Merged>,
    /// One for each source.
    pub(super) listings: Vec<Listing>,
    pub(super) ledger: Ledger,
    pub(super) missing_files: HashMap<Key, String>,
    /// Why a device could not be given to a step, and when. It is tried again after a while.
    pub(super) refusals: HashMap<Key, (String, u64)>,
    pub(super) live: HashMap<Key, LiveUse>,
    pub(super) busy_cpus: BTreeMap<JobKey, usize>,
    pub(super) host_problem: Option<String>,
    /// Unset until the first report is made, and after the last.
    pub(super) published: Option<NodeReport>,
    pub(super) stopping: bool,
}

/// What one source said last.
#[derive(Default)]
pub(super) struct Listing {
    /// Each with whether it has gone.
    pub(super) devices: Vec<(Found, bool)>,
    /// Files of no single device.
    pub(super) files: Vec<PathBuf>,
    pub(super) faults: HashMap<String, Fault>,
    /// By the card's ordinal.
    pub(super) dcgm_faults: Vec<(u32, Fault)>,
    pub(super) error: Option<String>,
}

impl State {
    pub(super) fn new(sources: &[Source], ledger: Ledger) -> Self {
        let listing = |source: &Source| {
            let known = ledger.known.get(&source.label()).into_iter().flatten();
            Listing { devices: known.map(|found| (found.clone(), false)).collect(), ..Listing::default() }
        };
        Self { listings: sources.iter().map(listing).collect(), ledger, ..Self::default() }
    }
}

impl Listing {
    pub(super) fn present(&self) -> impl Iterator<Item = &Found> {
        self.devices.iter().filter(|(_, gone)| !gone).map(|(found, _)| found)
    }

    /// While jobs run, or a device is gone, the order stays as it was, because the controller names devices by place.
    pub(super) fn update(&mut self, mut fresh: Vec<Found>, jobs_run: bool) {
        let all_listed = self.devices.iter().all(|(known, _)| fresh.iter().any(|found| found.id == known.id));
        if all_listed && !jobs_run {
            self.devices.clear();
        }
        for (known, gone) in &mut self.devices {
            let position = fresh.iter().position(|found| found.id == known.id);
            *gone = position.is_none();
            if let Some(position) = position {
                // A link that is down is a fault, and no change in what the node has.
                let found = fresh.remove(position);
                let total = |found: &Found| found.links.iter().map(|(_, count)| count).sum::<u32>();
                let links = if total(&found) < total(known) { known.links.clone() } else { found.links.clone() };
                *known = Found { links, ..found };
            }
        }
        self.devices.extend(fresh.into_iter().map(|found| (found, false)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_keep_their_places_while_it_matters() {
        let mut listing = Listing::default();
        let mut update = |ids: &str, jobs_run| {
            listing.update(ids.chars().map(|id| Found { id: id.into(), ..Found::default() }).collect(), jobs_run);
            listing
                .devices
                .iter()
                .map(|(found, gone)| if *gone { found.id.to_uppercase() } else { found.id.clone() })
                .collect::<String>()
        };
        assert_eq!(update("bc", false), "bc");
        assert_eq!(update("c", false), "Bc");
        assert_eq!(update("abc", true), "bca");
        assert_eq!(update("abc", false), "abc");
    }
}
