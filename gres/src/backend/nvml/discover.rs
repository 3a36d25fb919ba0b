//! Cards, their links and their MIG instances.

use std::sync::PoisonError;

use nvml_wrapper::Device;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::struct_wrappers::device::PciInfo;

use super::library::{Nvml, cause};
use super::raw;
use crate::backend::{Found, Vendor, sysfs};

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

impl Nvml {
    pub(super) fn discover(&self) -> Result<Vec<Found>, String> {
        let count = self.library.device_count().map_err(|error| format!("NVML cannot count GPUs: {}", cause(error)))?;
        let mut cards = Vec::new();
        for index in 0..count {
            match self.card(index) {
                Ok(card) => cards.push(card),
                Err(error) => tracing::error!("NVML cannot describe GPU {index}: {}", cause(error)),
            }
        }
        cards.sort_by(|a, b| a.pci.cmp(&b.pci));
        let mut devices = Vec::new();
        for (ordinal, card) in (0..).zip(&cards) {
            let mut found = Found { ordinal, ..card.found.clone() };
            if card.device.mig_mode().is_ok_and(|mode| mode.current == 1) {
                devices.extend(self.instances(card, &found));
                continue;
            }
            for other in cards.iter().filter(|other| other.pci != card.pci) {
                // Through a switch, every link of the card that has fewer reaches the other.
                let direct = card.peers.iter().filter(|peer| **peer == other.pci).count() as u32;
                let count = direct + card.switch_links.min(other.switch_links);
                found.links.extend((count > 0).then(|| (other.found.id.clone(), count)));
            }
            if let Ok(memory) = card.device.memory_info() {
                found.set_memory(memory.total);
            }
            devices.push(found);
        }
        Ok(devices)
    }

    fn card(&self, index: u32) -> Result<Card<'_>, NvmlError> {
        let device = self.library.device_by_index(index)?;
        let (minor, pci) = (device.minor_number()?, address(&device.pci_info()?));
        let mut found = Found {
            id: device.uuid()?,
            vendor: Some(Vendor::Nvidia),
            files: vec![self.root.join(format!("dev/nvidia{minor}"))],
            ..Found::default()
        };
        for (word, bits) in (0..).zip(device.cpu_affinity(AFFINITY_WORDS).unwrap_or_default()) {
            let width = libc::c_ulong::BITS;
            found.cpus.extend((0..width).filter(|bit| bits >> bit & 1 == 1).map(|bit| word * width + bit));
        }
        if found.cpus.is_empty() {
            found.cpus = sysfs::local_cpus(&self.root, &pci);
        }
        found.describe("vendor", "nvidia");
        found.name_model(&device.name()?);
        if let Ok(capability) = device.cuda_compute_capability() {
            found.describe("cc", format!("{}.{}", capability.major, capability.minor));
        }
        if let Ok(version) = self.library.sys_driver_version() {
            found.describe("driver", version);
        }
        if let Ok(version) = self.library.sys_cuda_driver_version() {
            found.describe("cuda", format!("{}.{}", version / 1000, version % 1000 / 10));
        }
        found.describe("pci", &pci);

        let up: Vec<u32> =
            (0..MAX_LINKS).filter(|&link| device.link_wrapper_for(link).is_active().unwrap_or(false)).collect();
        let (mut peers, mut switch_links) = (Vec::new(), 0);
        for &link in &up {
            if raw::leads_to_switch(&device, link).unwrap_or(false) {
                switch_links += 1;
            } else if let Ok(peer) = device.link_wrapper_for(link).remote_pci_info() {
                peers.push(address(&peer));
            }
        }
        self.links.lock().unwrap_or_else(PoisonError::into_inner).entry(found.id.clone()).or_insert(up);
        Ok(Card { device, found, minor, pci, peers, switch_links })
    }

    fn instances(&self, card: &Card, parent: &Found) -> Vec<Found> {
        let minors = sysfs::text(self.root.join("proc/driver/nvidia-caps/mig-minors")).unwrap_or_default();
        // The count is of slots, and an empty slot is not found.
        let slots = (0..card.device.mig_device_count().unwrap_or(0))
            .filter_map(|slot| card.device.mig_device_by_index(slot).ok());
        let described = slots.map(|device| self.instance(&device, card.minor, parent, &minors));
        described
            .filter_map(|found| found.inspect_err(|e| tracing::error!("a MIG instance of {}: {e}", parent.id)).ok())
            .collect()
    }

    fn instance(&self, device: &Device, minor: u32, parent: &Found, minors: &str) -> Result<Found, String> {
        let (gpu, compute) = raw::instance_ids(device).map_err(cause)?;
        let id = device.uuid().ok().filter(|uuid| uuid.starts_with("MIG-"));
        let id = id.unwrap_or_else(|| format!("MIG-{}/{gpu}/{compute}", parent.id));
        let mut found = Found { id, parent: Some(parent.id.clone()), ..parent.clone() };
        for key in [format!("gpu{minor}/gi{gpu}/access"), format!("gpu{minor}/gi{gpu}/ci{compute}/access")] {
            let capability: Option<u32> = sysfs::field(minors, &key, ' ').and_then(|number| number.parse().ok());
            let capability = capability.ok_or_else(|| format!("mig-minors does not list {key}"))?;
            found.files.push(self.root.join(format!("dev/nvidia-caps/nvidia-cap{capability}")));
        }
        let name = device.name().map_err(cause)?;
        let profile = name.rsplit(' ').next().unwrap_or_default().replace('+', "_");
        found.type_name = parent.type_name.as_ref().map(|card| format!("{card}_{profile}"));
        found.describe("mig", profile);
        found.set_memory(device.memory_info().map_err(cause)?.total);
        Ok(found)
    }
}
