//! What a job or a step was given.

use std::sync::Arc;

use gres::{GPU, Inventory, MILLION};

use crate::{Bits, Holder, NodeId, Time};

/// Plain data that can be stored, and held again after a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// By rising node id.
    pub nodes: Vec<NodeShare>,
    pub terms: Terms,
}

/// What others may do beside an allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Terms {
    /// Its CPUs may also go to other jobs that share theirs.
    pub shares_cpus: bool,
    /// Only the same user's jobs may join it on its nodes.
    pub exclusive_user: bool,
    /// Stands for the security label that it keeps its nodes for. Jobs share a node only if this is the same in all.
    pub mcs_label: Option<u64>,
    /// Its memory is a limit for itself, and is not taken from what others may have.
    pub untracked_memory: bool,
    /// Stands for its partition, if that limits CPUs by node or socket: jobs with the same value count toward one limit.
    pub cpu_pool: Option<u32>,
    /// Stands for the topology in which no other job may join it in its base blocks, or under its leaf switches.
    pub exclusive_topology: Option<u64>,
}

/// Part of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeShare {
    pub node: NodeId,
    /// Numbered as `CPU_IDs=` shows them: threads of a core together, cores of a socket together.
    pub cpus: Bits,
    pub memory_mb: u64,
    pub tasks: u32,
    /// By rising place.
    pub devices: Vec<DeviceShare>,
    pub counted: Vec<GresCount>,
}

/// Holders from this one on are [earmarks](crate::Cluster::earmark).
pub(crate) const FIRST_EARMARK: Holder = 1 << 63;

/// One holder's part of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub holder: Holder,
    pub uid: u32,
    pub share: NodeShare,
    pub terms: Terms,
    pub until: Time,
    /// It keeps its memory and devices, but not its CPUs.
    pub suspended: bool,
    /// A bit for each of the node's first 64 devices that it has all or part of.
    pub(crate) first_devices: u64,
}

impl Holding {
    pub(crate) fn new(holder: Holder, uid: u32, share: NodeShare, terms: Terms, until: Time) -> Self {
        let first_devices = share.devices.iter().fold(0, |mask, own| mask | 1u64.checked_shl(own.device).unwrap_or(0));
        Self { holder, uid, share, terms, until, suspended: false, first_devices }
    }

    pub(crate) fn is_earmark(&self) -> bool {
        self.holder >= FIRST_EARMARK
    }
}

/// A whole device, or some units of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceShare {
    /// The device's place in the node's inventory.
    pub device: u32,
    /// What it is held as: the device's own name if whole, else `mps`, `shard` or `tile`.
    pub name: Arc<str>,
    /// The device's type.
    pub kind: Option<Arc<str>>,
    /// The units held, of how many the device has under that name. A whole device is one of one.
    pub units: u64,
    pub capacity: u64,
    /// Which tiles, for `tile`.
    pub tiles: Vec<u32>,
    /// Device memory booked with a part of a card.
    pub memory_mb: Option<u64>,
    /// Not asked for, and held only because the job is exclusive. A step gets it only by asking.
    pub extra: bool,
    /// Asked for as a fraction of a GPU, so it counts as that part of one too.
    pub fraction: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GresCount {
    pub name: Arc<str>,
    pub kind: Option<Arc<str>>,
    pub count: u64,
}

/// The size of a request or an allocation, for TRES strings and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Totals {
    pub nodes: u32,
    pub cpus: u64,
    pub tasks: u64,
    pub memory_mb: u64,
    /// Sorted. Each name has an entry without a type that counts every type, then one for each type.
    pub gres: Vec<GresCount>,
    /// Fractions of GPUs in millionths, listed in the same way. `gres` has the shards or MPS units that they are held as.
    pub fractions: Vec<GresCount>,
}

fn add_count(counts: &mut Vec<GresCount>, name: &Arc<str>, kind: Option<&Arc<str>>, count: u64) {
    for kind in std::iter::once(None).chain(kind.map(Some)) {
        match counts.binary_search_by(|own| (&own.name, own.kind.as_ref()).cmp(&(name, kind))) {
            Ok(index) => counts[index].count = counts[index].count.saturating_add(count),
            Err(index) => counts.insert(index, GresCount { name: name.clone(), kind: kind.cloned(), count }),
        }
    }
}

/// The part of a card that so many units are. It is rounded down, so that the parts never come to more than the card.
pub(crate) fn millionths(units: u64, capacity: u64) -> u64 {
    (u128::from(units) * u128::from(MILLION) / u128::from(capacity.max(1))) as u64
}

/// The units that hold a fraction of a card, rounded up.
pub(crate) fn units_of_fraction(millionths: u32, capacity: u64) -> u64 {
    (u128::from(capacity) * u128::from(millionths)).div_ceil(MILLION.into()) as u64
}

impl Totals {
    pub(crate) fn add_gres(&mut self, name: &Arc<str>, kind: Option<&Arc<str>>, count: u64) {
        add_count(&mut self.gres, name, kind, count);
    }

    pub(crate) fn add_fraction(&mut self, kind: Option<&Arc<str>>, millionths: u64) {
        add_count(&mut self.fractions, &GPU.into(), kind, millionths);
    }

    /// The sum of some shares.
    pub fn of<'a>(shares: impl IntoIterator<Item = &'a NodeShare>) -> Self {
        let mut totals = Self::default();
        for share in shares {
            totals.nodes += 1;
            totals.cpus += u64::from(share.cpus.len());
            totals.tasks += u64::from(share.tasks);
            totals.memory_mb = totals.memory_mb.saturating_add(share.memory_mb);
            for held in &share.devices {
                totals.add_gres(&held.name, held.kind.as_ref(), held.units);
                if held.fraction {
                    totals.add_fraction(held.kind.as_ref(), millionths(held.units, held.capacity));
                }
            }
            for held in &share.counted {
                totals.add_gres(&held.name, held.kind.as_ref(), held.count);
            }
        }
        totals
    }

    /// The count under a name, of every type.
    pub fn gres_count(&self, name: &str) -> u64 {
        self.gres.iter().find(|own| &*own.name == name).map_or(0, |own| own.count)
    }
}

impl Allocation {
    pub fn totals(&self) -> Totals {
        Totals::of(&self.nodes)
    }

    pub fn share(&self, node: NodeId) -> Option<&NodeShare> {
        self.nodes.iter().find(|share| share.node == node)
    }

    pub fn node_set(&self) -> Bits {
        self.nodes.iter().map(|share| share.node).collect()
    }
}

impl DeviceShare {
    pub fn is_whole(&self) -> bool {
        !gres::is_sharing(&self.name)
    }
}

impl NodeShare {
    /// The `GRES=` of `scontrol -d show job`, such as `gpu:a100:2(IDX:0-1)`. Empty if it has none.
    pub fn describe_gres(&self, inventory: &Inventory) -> String {
        describe_gres(&[self], inventory, false)
    }
}

pub(crate) fn describe_gres(shares: &[&NodeShare], inventory: &Inventory, unused: bool) -> String {
    let held = |place: u32, name: &str| {
        let devices = shares.iter().flat_map(|share| &share.devices);
        let matching = devices.filter(|own| own.device == place && &*own.name == name);
        matching.map(|own| own.units).fold(0, u64::saturating_add)
    };
    let counted = |index: usize| {
        let Some(resource) = inventory.counted.get(index).filter(|resource| !resource.no_consume) else { return 0 };
        let counts = shares.iter().flat_map(|share| &share.counted);
        let own = counts.filter(|own| *own.name == resource.name && own.kind.as_deref() == resource.kind.as_deref());
        own.map(|own| own.count).fold(0, u64::saturating_add)
    };
    inventory.describe_use(&held, &counted, unused)
}
