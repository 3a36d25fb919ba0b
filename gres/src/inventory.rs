//! What one node has.

use std::collections::BTreeMap;

use crate::GPU;

/// A node's devices and counted resources. A device is named everywhere by its *place*: its index in `devices`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inventory {
    /// Those of one name are in the order that jobs number them, which for detected GPUs is PCI order.
    pub devices: Vec<Device>,
    pub counted: Vec<Counted>,
}

/// A GPU, a MIG instance, or anything else that is handed out by identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Device {
    /// The GRES name: `gpu`, or a site's or plugin's own.
    pub name: String,
    /// The GRES type, such as `a100`.
    pub kind: Option<String>,
    pub uuid: Option<String>,
    /// What a job must be able to open. The first identifies the device where there is no UUID.
    pub files: Vec<String>,
    /// The cores beside it, numbered socket by socket without counting threads. Empty when unknown.
    pub cores: Vec<u32>,
    /// The number of links to each device of the same name, in their order; 0 for itself. Empty when unknown.
    pub links: Vec<u32>,
    /// The ways in which it can be divided. Only one is in use at a time.
    pub sharings: Vec<Sharing>,
    /// A part of a card that is scheduled as a GPU of its own: a MIG instance.
    pub slice: bool,
    pub memory_mb: Option<u64>,
    /// What `--gpu-constraint` tests, by lower-case name: `vendor`, `model`, `cc`, `driver`, or a plugin's own.
    /// `memory` and `type` are read from their fields.
    pub attributes: BTreeMap<String, String>,
    /// The `Flags=` of its gres.conf line, in lower case.
    pub flags: Vec<String>,
}

/// One way to divide a device.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sharing {
    /// `mps`, `shard` or `tile`.
    pub name: String,
    pub units: u64,
}

/// A resource that is only a number. With `no_consume`, requests are checked against the count but do not use it up.
pub type Counted = conf::GresSpec;

impl Device {
    pub fn is_gpu(&self) -> bool {
        self.name == GPU
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    /// How many units it has under the name of a sharing.
    pub fn units(&self, sharing: &str) -> Option<u64> {
        self.sharings.iter().find(|own| own.name == sharing).map(|own| own.units)
    }

    pub fn is_kind(&self, wanted: Option<&str>) -> bool {
        kind_matches(self.kind.as_deref(), wanted)
    }
}

/// Whether a request for the type `wanted`, or for any, may have a resource of the type `own`.
pub fn kind_matches(own: Option<&str>, wanted: Option<&str>) -> bool {
    wanted.is_none_or(|wanted| own.is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
}

impl Inventory {
    /// The devices of one name, with their places.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (u32, &'a Device)> {
        (0..).zip(&self.devices).filter(move |(_, device)| device.name == name)
    }

    pub fn gpu_count(&self) -> usize {
        self.named(GPU).count()
    }

    /// A device's number among those of its name: what `IDX:` and `SLURM_JOB_GPUS` show.
    pub fn index_of(&self, place: u32) -> Option<u32> {
        let name = &self.devices.get(place as usize)?.name;
        Some(self.named(name).take_while(|(other, _)| *other < place).count() as u32)
    }

    /// The place here of a device from an earlier inventory of the node, found by UUID or else by file.
    pub fn place_of(&self, device: &Device) -> Option<u32> {
        let same = |other: &Device| match (&device.uuid, &other.uuid) {
            (Some(wanted), Some(own)) => wanted == own,
            _ => !device.files.is_empty() && device.files == other.files,
        };
        self.named(&device.name).find(|(_, other)| same(other)).map(|(place, _)| place)
    }

    /// The node's total of each GRES as (name, type, count): one entry without a type that counts every type, then
    /// one for each type.
    pub fn totals(&self) -> Vec<(String, Option<String>, u64)> {
        let mut totals = BTreeMap::<(&str, Option<&str>), u64>::new();
        let whole = self.devices.iter().map(|device| (&device.name, &device.kind, 1));
        let parts =
            self.devices.iter().flat_map(|own| own.sharings.iter().map(|part| (&part.name, &own.kind, part.units)));
        let counted = self.counted.iter().map(|counted| (&counted.name, &counted.kind, counted.count));
        for (name, kind, count) in whole.chain(parts).chain(counted) {
            for kind in std::iter::once(None).chain(kind.as_deref().map(Some)) {
                let total = totals.entry((name, kind)).or_default();
                *total = total.saturating_add(count);
            }
        }
        totals.into_iter().map(|((name, kind), count)| (name.to_owned(), kind.map(str::to_owned), count)).collect()
    }
}
