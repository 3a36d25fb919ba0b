//! Intel GPUs, from the i915 and xe drivers' files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Backend, Error, Fault, Found, Stats, UNLISTED, Vendor, sysfs};

/// The slot of the graphics that is built into Intel's processors.
const INTEGRATED: &str = "0000:00:02.0";
/// Over less time than this, the steps of an energy counter would show as swings in power.
const SHORTEST_SPAN: Duration = Duration::from_millis(500);

pub struct Intel {
    /// The folder in which /dev, /proc and /sys are.
    root: PathBuf,
    /// By card. Neither driver gives power, so it is worked out from the rise in energy.
    readings: Mutex<BTreeMap<String, Reading>>,
}

struct Reading {
    time: Instant,
    millijoules: u64,
    /// The mean since the reading before.
    milliwatts: Option<u64>,
}

impl Intel {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), readings: Mutex::default() }
    }

    fn milliwatts(&self, id: &str, millijoules: u64, time: Instant) -> Option<u64> {
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let last = readings.entry(id.to_owned()).or_insert(Reading { time, millijoules, milliwatts: None });
        let span = time.duration_since(last.time);
        if span >= SHORTEST_SPAN {
            // The counter starts again when the driver does.
            let rise = millijoules.checked_sub(last.millijoules);
            let milliwatts = rise.map(|rise| (rise as f64 / span.as_secs_f64()) as u64);
            *last = Reading { time, millijoules, milliwatts };
        }
        last.milliwatts
    }

    /// Each card's id, which is its PCI address where sysfs gives one, its number and its folder. Built-in graphics come
    /// last, as they do for Level Zero.
    fn cards(&self) -> Vec<(String, u32, PathBuf)> {
        let mut cards = Vec::new();
        for (number, folder) in sysfs::numbered(self.root.join("sys/class/drm"), "card") {
            if sysfs::text(folder.join("device/vendor")).as_deref() == Some("0x8086") {
                let device = folder.join("device").canonicalize().unwrap_or_default();
                let slot = device.file_name().and_then(|name| name.to_str()).filter(|slot| slot.contains(':'));
                cards.push((slot.map_or_else(|| format!("card{number}"), str::to_owned), number, folder));
            }
        }
        cards.sort_by_key(|(id, ..)| (id == INTEGRATED, id.contains(':').then(|| id.clone())));
        cards
    }

    fn device(&self, id: &str) -> Option<PathBuf> {
        self.cards().into_iter().find(|(other, ..)| other == id).map(|(_, _, folder)| folder.join("device"))
    }

    fn card(&self, id: String, number: u32, folder: &Path) -> Found {
        let device = folder.join("device");
        let renders = sysfs::numbered(device.join("drm"), "renderD");
        let names = renders.iter().map(|(minor, _)| format!("renderD{minor}")).chain([format!("card{number}")]);
        // Under xe a tile can hold two GTs, so its own folders count first.
        let tiles = match sysfs::numbered(&device, "tile").len() {
            0 => sysfs::numbered(folder.join("gt"), "gt").len().max(1),
            tiles => tiles,
        };
        let mut found = Found {
            vendor: Some(Vendor::Intel),
            files: names.map(|name| self.root.join("dev/dri").join(name)).collect(),
            cpus: sysfs::list(device.join("local_cpulist")),
            tiles: tiles as u32,
            ..Found::default()
        };
        found.describe("vendor", "intel");
        if let Some(model) = sysfs::text(device.join("device")) {
            found.name_model(&format!("Intel {model}"));
        }
        let per_tile = sysfs::number(folder.join("lmem_total_bytes"));
        if let Some(bytes) = per_tile.or_else(|| sysfs::number(device.join("tile0/physical_vram_size_bytes"))) {
            found.set_memory(bytes.saturating_mul(tiles as u64));
        }
        found.describe("tiles", tiles);
        if id.contains(':') {
            found.describe("pci", &id);
        }
        Found { id, ..found }
    }
}

impl Backend for Intel {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        let cards = self.cards().into_iter().map(|(id, number, folder)| self.card(id, number, &folder));
        Ok((0..).zip(cards).map(|(ordinal, card)| Found { ordinal, ..card }).collect())
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        let Some(device) = self.device(id) else { return Some(Fault::failure(UNLISTED)) };
        sysfs::overheating(&device)
    }

    fn stats(&self, id: &str) -> Stats {
        let stats = self.device(id).map(|device| sysfs::sensors(&device)).unwrap_or_default();
        let from_energy = || self.milliwatts(id, stats.millijoules?, Instant::now());
        Stats { milliwatts: stats.milliwatts.or_else(from_energy), ..stats }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::testing::plant;

    #[test]
    fn tiles_are_counted_under_both_drivers() {
        let root = tempfile::tempdir().unwrap();
        plant(
            &root.path().join("sys/class/drm"),
            &[
                ("card0/device/vendor", "0x1a03"),
                ("card1/device/vendor", "0x8086"),
                ("card1/device/drm/renderD128/dev", "226:128"),
                ("card1/gt/gt0/id", "0"),
                ("card1/gt/gt1/id", "1"),
                ("card1/lmem_total_bytes", "1073741824"),
                ("card1-DP-1/status", "disconnected"),
                ("card2/device/vendor", "0x8086"),
                ("card2/device/tile0/gt0/id", "0"),
                ("card2/device/hwmon/hwmon3/temp1_input", "101000"),
                ("card2/device/hwmon/hwmon3/temp1_crit", "100000"),
            ],
        );
        let backend = Intel::new(root.path());
        let [i915, xe] = &backend.fingerprint().unwrap()[..] else { panic!("two cards") };
        assert_eq!((i915.tiles, i915.memory_mb, xe.tiles), (2, Some(2048), 1));
        assert_eq!(i915.files, ["renderD128", "card1"].map(|name| root.path().join("dev/dri").join(name)));
        assert_eq!(backend.fault(&i915.id), None);
        assert_eq!(backend.fault(&xe.id), Some(Fault::warning("overheating: at its critical limit of 100 C")));
    }

    #[test]
    fn sensors_are_the_whole_cards_under_both_drivers() {
        let root = tempfile::tempdir().unwrap();
        plant(
            &root.path().join("sys/class/drm"),
            &[
                ("card0/device/vendor", "0x8086"),
                ("card0/device/hwmon/hwmon1/name", "i915_gt0"),
                ("card0/device/hwmon/hwmon1/energy1_input", "4000000"),
                ("card0/device/hwmon/hwmon2/name", "i915"),
                ("card0/device/hwmon/hwmon2/energy1_input", "9000000"),
                ("card1/device/vendor", "0x8086"),
                ("card1/device/hwmon/hwmon3/name", "xe"),
                ("card1/device/hwmon/hwmon3/energy2_input", "7000000"),
                ("card1/device/hwmon/hwmon3/temp2_input", "58000"),
                ("card1/device/hwmon/hwmon3/temp3_input", "44000"),
            ],
        );
        let backend = Intel::new(root.path());
        let (i915, xe) = (backend.stats("card0"), backend.stats("card1"));
        assert_eq!((i915.millijoules, xe.millijoules, xe.celsius), (Some(9000), Some(7000), Some(58)));
    }

    #[test]
    fn power_is_the_rise_in_energy() {
        let backend = Intel::new(Path::new("/nowhere"));
        let start = Instant::now();
        let read = |(millis, joules): (u64, u64)| {
            backend.milliwatts("card0", joules * 1000, start + Duration::from_millis(millis))
        };
        let readings = [(0, 100), (2000, 500), (2001, 509), (3000, 600), (4000, 7)];
        assert_eq!(readings.map(read), [None, Some(200_000), Some(200_000), Some(100_000), None]);
    }
}
