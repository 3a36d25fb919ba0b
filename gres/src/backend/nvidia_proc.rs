//! NVIDIA GPUs without NVML, from what the kernel module puts under /proc.

use std::fs;
use std::path::PathBuf;

use super::{Backend, Error, Fault, Found, Stats, UNLISTED, Vendor, sysfs};

/// With the folder in which /dev, /proc and /sys are.
pub struct NvidiaProc(pub PathBuf);

impl NvidiaProc {
    fn card(&self, pci: &str, information: &str) -> Option<Found> {
        let field = |key| sysfs::field(information, key, ':');
        let minor: u32 = field("Device Minor")?.parse().ok()?;
        // The module fills the UUID with question marks until the card is first used.
        let id = field("GPU UUID").filter(|uuid| !uuid.contains('?')).unwrap_or(pci);
        let mut found = Found {
            id: id.to_owned(),
            vendor: Some(Vendor::Nvidia),
            files: vec![self.0.join(format!("dev/nvidia{minor}"))],
            cpus: sysfs::local_cpus(&self.0, pci),
            ..Found::default()
        };
        found.describe("vendor", "nvidia");
        found.name_model(field("Model")?);
        found.describe("pci", pci);
        if let Some(version) = sysfs::text(self.0.join("sys/module/nvidia/version")) {
            found.describe("driver", version);
        }
        if field("GPU Excluded") == Some("Yes") { None } else { Some(found) }
    }
}

impl Backend for NvidiaProc {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        let folder = self.0.join("proc/driver/nvidia/gpus");
        let entries = fs::read_dir(&folder).map_err(|error| Error::Read(folder.clone(), error))?;
        let mut slots: Vec<String> =
            entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        slots.sort();
        let cards = slots.iter().filter_map(|pci| self.card(pci, &sysfs::text(folder.join(pci).join("information"))?));
        Ok((0..).zip(cards).map(|(ordinal, card)| Found { ordinal, ..card }).collect())
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        let listed = |card: &Found| card.id == id || card.attributes.iter().any(|(key, pci)| key == "pci" && pci == id);
        let present = self.fingerprint().is_ok_and(|cards| cards.iter().any(listed));
        if present { None } else { Some(Fault::failure(UNLISTED)) }
    }

    fn stats(&self, _: &str) -> Stats {
        Stats::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::testing::plant;

    #[test]
    fn cards_come_in_pci_order_whatever_their_minors() {
        let root = tempfile::tempdir().unwrap();
        let card = |uuid, minor| format!("Model: \t\t Tesla T4\nGPU UUID: \t {uuid}\nDevice Minor: \t {minor}");
        plant(
            root.path(),
            &[
                ("proc/driver/nvidia/gpus/0000:81:00.0/information", &card("GPU-????????", 0)),
                ("proc/driver/nvidia/gpus/0000:3b:00.0/information", &card("GPU-a", 1)),
                ("sys/bus/pci/devices/0000:81:00.0/local_cpulist", "4-7"),
            ],
        );
        let backend = NvidiaProc(root.path().into());
        let cards = backend.fingerprint().unwrap();
        assert_eq!((cards[0].id.as_str(), cards[1].id.as_str()), ("GPU-a", "0000:81:00.0"));
        assert_eq!(cards[0].files, [root.path().join("dev/nvidia1")]);
        assert_eq!((cards[1].type_name.as_deref(), &cards[1].cpus[..]), (Some("tesla_t4"), &[4, 5, 6, 7][..]));
        assert_eq!(backend.fault("GPU-a"), None);
        assert!(backend.fault("GPU-b").unwrap().failed);
    }
}
