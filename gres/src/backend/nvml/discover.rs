//! Cards, their links and their MIG instances.

use std::sync::PoisonError;

use nvml_wrapper::Device;
use nvml_wrapper::struct_wrappers::device::PciInfo;

use super::{Nvml, raw};
use crate::backend::{Error, Found, Vendor, sysfs};

/// The limit in nvml.h. The wrapper's constant is older and smaller.
const MAX_LINKS: u32 = 36;
/// Room for 4,096 CPUs.
const AFFINITY_WORDS: usize = 64;

struct Card<'a> {
    device: Device<'a>,
    found: Found,
    minor: u32,
    pci: String,
    /// The far end of each link that leads to another GPU.
    peers: Vec<String>,
    switch_links: u32,
}

fn address(pci: &PciInfo) -> String {
    format!("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device)
}

pub(super) fn discover(nvml: &Nvml) -> Result<Vec<Found>, Error> {
    let count = nvml.library.device_count().map_err(|error| Error::Count(Box::new(error.into())))?;
    let mut cards = Vec::new();
    for index in 0..count {
        match read_card(nvml, index) {
            Ok(card) => cards.push(card),
            Err(error) => tracing::error!("NVML cannot describe GPU {index}: {error}"),
        }
    }
    cards.sort_by(|a, b| a.pci.cmp(&b.pci));
    let mut devices = Vec::new();
    for (ordinal, card) in (0..).zip(&cards) {
        let mut found = Found { ordinal, ..card.found.clone() };
        if card.device.mig_mode().is_ok_and(|mode| mode.current == 1) {
            devices.extend(instances(nvml, card, &found));
            continue;
        }
        for other in cards.iter().filter(|other| other.pci != card.pci) {
            // Through a switch, every link of the card that has fewer reaches the other.
            let direct = card.peers.iter().filter(|peer| **peer == other.pci).count() as u32;
            let count = direct + card.switch_links.min(other.switch_links);
            if count > 0 {
                found.links.push((other.found.id.clone(), count));
            }
        }
        if let Ok(memory) = card.device.memory_info() {
            found.set_memory(memory.total);
        }
        devices.push(found);
    }
    Ok(devices)
}

fn read_card(nvml: &Nvml, index: u32) -> Result<Card<'_>, Error> {
    let device = nvml.library.device_by_index(index)?;
    let minor = device.minor_number()?;
    let pci = address(&device.pci_info()?);
    let mut found = Found {
        id: device.uuid()?,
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

    let up: Vec<u32> =
        (0..MAX_LINKS).filter(|&link| device.link_wrapper_for(link).is_active().unwrap_or(false)).collect();
    let mut peers = Vec::new();
    let mut switch_links = 0;
    for &link in &up {
        if raw::leads_to_switch(&device, link).unwrap_or(false) {
            switch_links += 1;
        } else if let Ok(peer) = device.link_wrapper_for(link).remote_pci_info() {
            peers.push(address(&peer));
        }
    }
    nvml.links.lock().unwrap_or_else(PoisonError::into_inner).entry(found.id.clone()).or_insert(up);
    Ok(Card { device, found, minor, pci, peers, switch_links })
}

fn instances(nvml: &Nvml, card: &Card, parent: &Found) -> Vec<Found> {
    let minors = sysfs::text(nvml.root.join("proc/driver/nvidia-caps/mig-minors")).unwrap_or_default();
    let mut instances = Vec::new();
    for slot in 0..card.device.mig_device_count().unwrap_or(0) {
        // A slot may be empty.
        let Ok(device) = card.device.mig_device_by_index(slot) else { continue };
        match instance(nvml, &device, card.minor, parent, &minors) {
            Ok(found) => instances.push(found),
            Err(error) => tracing::error!("a MIG instance of {}: {error}", parent.id),
        }
    }
    instances
}

fn instance(nvml: &Nvml, device: &Device, minor: u32, parent: &Found, minors: &str) -> Result<Found, Error> {
    let (gpu, compute) = raw::instance_ids(device)?;
    let id = device.uuid().ok().filter(|uuid| uuid.starts_with("MIG-"));
    let id = id.unwrap_or_else(|| format!("MIG-{}/{gpu}/{compute}", parent.id));
    let mut found = Found { id, parent: Some(parent.id.clone()), ..parent.clone() };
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
