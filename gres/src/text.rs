//! GRES as sinfo and scontrol print them.

use std::collections::BTreeSet;

pub use conf::units::format_indexes as ranges;

use crate::{Device, Inventory};

/// A count with the largest binary suffix that leaves it whole: `4G`.
pub fn count(mut count: u64) -> String {
    let mut suffix = "";
    for next in ["K", "M", "G", "T", "P"] {
        if count == 0 || !count.is_multiple_of(1024) {
            break;
        }
        count /= 1024;
        suffix = next;
    }
    format!("{count}{suffix}")
}

/// `gpu` or `gpu:a100`.
pub fn label(name: &str, kind: Option<&str>) -> String {
    kind.map_or_else(|| name.to_owned(), |kind| format!("{name}:{kind}"))
}

/// The devices that are printed as one entry: whole ones, or a sharing of them, of one name and type.
struct Entry<'a> {
    name: &'a str,
    kind: Option<&'a str>,
    shared: bool,
    /// Each with its place and its units.
    devices: Vec<(u32, &'a Device, u64)>,
}

fn entries(inventory: &Inventory) -> Vec<Entry<'_>> {
    let places = || (0..).zip(&inventory.devices);
    let whole = places().map(|(place, device)| (&device.name, false, place, device, 1));
    let parts = places().flat_map(|(place, device)| {
        device.sharings.iter().map(move |sharing| (&sharing.name, true, place, device, sharing.units))
    });
    let mut entries: Vec<Entry> = Vec::new();
    for (name, shared, place, device, units) in whole.chain(parts) {
        let kind = device.kind.as_deref();
        match entries.iter_mut().find(|entry| entry.name == name && entry.kind == kind) {
            Some(entry) => entry.devices.push((place, device, units)),
            None => entries.push(Entry { name, kind, shared, devices: vec![(place, device, units)] }),
        }
    }
    entries
}

impl Entry<'_> {
    /// `gpu:a100:2(IDX:0-1)` or `mps:40(40/100,0/100)`, and the count in it.
    fn used(&self, inventory: &Inventory, held: &dyn Fn(u32, &str) -> u64) -> (String, u64) {
        let label = label(self.name, self.kind);
        let uses = || self.devices.iter().map(|&(place, _, units)| (place, held(place, self.name), units));
        let total = uses().fold(0u64, |sum, (_, used, _)| sum.saturating_add(used));
        let detail = if self.shared {
            uses().map(|(_, used, units)| format!("{used}/{units}")).collect::<Vec<_>>().join(",")
        } else if total == 0 {
            "IDX:N/A".to_owned()
        } else {
            let indexes = uses().filter(|&(_, used, _)| used > 0).filter_map(|(place, ..)| inventory.index_of(place));
            format!("IDX:{}", ranges(indexes))
        };
        (format!("{label}:{total}({detail})"), total)
    }
}

impl Inventory {
    /// A node's `Gres=`, such as `gpu:tesla:4(S:0-1),scratch:2M`. Empty if it has none.
    pub fn describe(&self, cores_per_socket: u32) -> String {
        let devices = entries(self).into_iter().map(|entry| {
            let total = entry.devices.iter().fold(0u64, |sum, (.., units)| sum.saturating_add(*units));
            let cores = entry.devices.iter().flat_map(|(_, device, _)| &device.cores);
            let sockets: BTreeSet<u32> = cores.map(|core| core / cores_per_socket.max(1)).collect();
            let sockets = if sockets.is_empty() { String::new() } else { format!("(S:{})", ranges(sockets)) };
            format!("{}:{}{sockets}", label(entry.name, entry.kind), count(total))
        });
        let counted = self.counted.iter().map(|counted| {
            let no_consume = if counted.no_consume { ":no_consume" } else { "" };
            format!("{}{no_consume}:{}", label(&counted.name, counted.kind.as_deref()), count(counted.count))
        });
        devices.chain(counted).collect::<Vec<_>>().join(",")
    }

    /// A node's `GresUsed=`, or with `unused` off a job's `GRES=`. `held` gives the units in use of the device at a
    /// place under a name, and `counted` the amount in use of each counted resource, by its index.
    pub fn describe_use(
        &self,
        held: &dyn Fn(u32, &str) -> u64,
        counted: &dyn Fn(usize) -> u64,
        unused: bool,
    ) -> String {
        let entries = entries(self);
        let devices = entries.iter().map(|entry| entry.used(self, held));
        let counts = self.counted.iter().enumerate().map(|(index, own)| {
            let label = label(&own.name, own.kind.as_deref());
            let used = counted(index);
            (if unused { format!("{label}:{used}") } else { format!("{label}(CNT:{used})") }, used)
        });
        let shown = devices.chain(counts).filter(|(_, used)| unused || *used > 0);
        shown.map(|(text, _)| text).collect::<Vec<_>>().join(",")
    }
}
