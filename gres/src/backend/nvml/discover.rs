//! Cards, their links and their MIG instances.

use nvml_wrapper::error::NvmlError;
use nvml_wrapper_sys::bindings::NVML_GPU_FABRIC_STATE_COMPLETED;

use super::examine::{Link, links_up};
use super::handles::{Handle, Nvml};
use super::raw;
use crate::backend::{Error, Found, Vendor, sysfs, topology};
use crate::{FABRIC_CLIQUE, FABRIC_CLUSTER};

/// Room for 4,096 CPUs.
const AFFINITY_WORDS: usize = 64;

struct Card {
    found: Found,
    minor: u32,
    pci: String,
    links: Vec<Link>,
    /// Set if MIG is on, even with no instance.
    instances: Option<Vec<Handle>>,
}

impl Card {
    fn links_to(&self, peer: &Card) -> u32 {
        let to_switch = |card: &Card| card.links.iter().filter(|link| link.to_switch).count();
        let direct = self.links.iter().filter(|link| link.peer.as_ref() == Some(&peer.pci)).count();
        // Through a switch, every link of the card that has fewer reaches the other.
        (direct + to_switch(self).min(to_switch(peer))) as u32
    }
}

pub(super) fn discover(nvml: &Nvml) -> Result<Vec<Found>, Error> {
    let mut cards = Vec::new();
    for index in 0..nvml.card_count()? {
        match read_card(nvml, index) {
            Ok(card) => cards.push(card),
            Err(error) => tracing::warn!("NVML cannot describe GPU {index}: {error}"),
        }
    }
    cards.sort_by(|a, b| a.pci.cmp(&b.pci));
    let mut devices = Vec::new();
    for (ordinal, card) in (0..).zip(&cards) {
        let mut found = Found { ordinal, ..card.found.clone() };
        if let Some(instances) = &card.instances {
            devices.extend(describe_instances(nvml, instances, card.minor, &found));
            continue;
        }
        for other in cards.iter().filter(|other| other.pci != card.pci && card.links_to(other) > 0) {
            found.links.push((other.found.id.clone(), card.links_to(other)));
        }
        devices.push(found);
    }
    Ok(devices)
}

fn read_card(nvml: &Nvml, index: u32) -> Result<Card, Error> {
    let handles = nvml.take_handles(index)?;
    let (handle, instances) = handles.split_first().ok_or(NvmlError::NotFound)?;
    let device = nvml.open(handle);
    let minor = device.minor_number()?;
    let pci = handle.pci.clone();
    let mut found = Found {
        id: handle.uuid.clone(),
        vendor: Some(Vendor::Nvidia),
        files: vec![nvml.root.join(format!("dev/nvidia{minor}"))],
        ..Found::default()
    };
    for (word, bits) in (0..).zip(device.cpu_affinity(AFFINITY_WORDS).unwrap_or_default()) {
        let width = std::ffi::c_ulong::BITS;
        found.cpus.extend((0..width).filter(|bit| bits >> bit & 1 == 1).map(|bit| word * width + bit));
    }
    if found.cpus.is_empty() {
        found.cpus = sysfs::local_cpus(&nvml.root, &pci);
    }
    found.describe("vendor", "nvidia");
    found.name_model(&device.name()?);
    if let Ok(capability) = device.cuda_compute_capability() {
        found.describe("cc", format!("{}.{}", capability.major, capability.minor));
    }
    if let Ok(version) = nvml.library.sys_driver_version() {
        found.describe("driver", version);
    }
    if let Ok(version) = nvml.library.sys_cuda_driver_version() {
        found.describe("cuda", format!("{}.{}", version / 1000, version % 1000 / 10));
    }
    found.describe("pci", &pci);
    if let Ok(fabric) = raw::fabric(&device)
        && u32::from(fabric.state) == NVML_GPU_FABRIC_STATE_COMPLETED
        && fabric.status == 0
        && fabric.clusterUuid != [0; 16]
    {
        found.describe(FABRIC_CLUSTER, uuid_text(fabric.clusterUuid));
        found.describe(FABRIC_CLIQUE, fabric.cliqueId);
    }
    if raw::is_sliced(&device)? {
        return Ok(Card { found, minor, pci, links: Vec::new(), instances: Some(instances.to_vec()) });
    }
    match device.memory_info() {
        Ok(memory) => found.set_memory(memory.total),
        // A card with no memory of its own, such as the GB10, has the host's.
        Err(NvmlError::NotSupported) if topology::memory_mb(&nvml.root) > 0 => {
            found.set_memory(topology::memory_mb(&nvml.root) << 20);
        }
        Err(error @ (NvmlError::GpuLost | NvmlError::Unknown)) => return Err(error.into()),
        Err(_) => {}
    }
    Ok(Card { found, minor, pci, links: links_up(&device), instances: None })
}

fn uuid_text(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn describe_instances(nvml: &Nvml, handles: &[Handle], minor: u32, parent: &Found) -> Vec<Found> {
    let minors = sysfs::text(nvml.root.join("proc/driver/nvidia-caps/mig-minors")).unwrap_or_default();
    let mut instances = Vec::new();
    for handle in handles {
        match instance(nvml, handle, minor, parent, &minors) {
            Ok(found) => instances.push(found),
            Err(error) => tracing::warn!("a MIG instance of {}: {error}", parent.id),
        }
    }
    instances
}

fn instance(nvml: &Nvml, handle: &Handle, minor: u32, parent: &Found, minors: &str) -> Result<Found, Error> {
    let device = nvml.open(handle);
    let (gpu, compute) = raw::instance_ids(&device)?;
    let mut found = Found { id: handle.uuid.clone(), parent: Some(parent.id.clone()), ..parent.clone() };
    for key in [format!("gpu{minor}/gi{gpu}/access"), format!("gpu{minor}/gi{gpu}/ci{compute}/access")] {
        let capability: Option<u32> = sysfs::field(minors, &key, ' ').and_then(|number| number.parse().ok());
        let capability = capability.ok_or(Error::NoMigMinor(key))?;
        found.files.push(nvml.root.join(format!("dev/nvidia-caps/nvidia-cap{capability}")));
    }
    let name = device.name()?;
    let profile = name.rsplit(' ').next().unwrap_or_default().replace('+', "_");
    found.type_name = parent.type_name.as_ref().map(|card| format!("{card}_{profile}"));
    found.describe("mig", profile);
    found.set_memory(device.memory_info()?.total);
    Ok(found)
}
