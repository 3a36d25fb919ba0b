//! Reading the kernel's one-value files.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Fault, Stats};

/// Above any real machine's CPU count, so that a bad range cannot exhaust memory.
const MAX_CPU: u32 = 1 << 16;
/// The card's edge, its chip and its memory. MI300 and cards under xe lack the first.
const THERMOMETERS: [&str; 3] = ["temp1", "temp2", "temp3"];

pub(super) fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

pub(super) fn number(path: impl AsRef<Path>) -> Option<u64> {
    text(path)?.parse().ok()
}

/// Reads `0-3,8`.
pub(super) fn parse_list(list: &str) -> Option<Vec<u32>> {
    let mut numbers = Vec::new();
    for range in list.split(',').map(str::trim).filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let range = first.parse::<u32>().ok()?..=last.parse().ok()?;
        if *range.end() > MAX_CPU || numbers.len() > MAX_CPU as usize {
            return None;
        }
        numbers.extend(range);
    }
    Some(numbers)
}

pub(super) fn list(path: impl AsRef<Path>) -> Vec<u32> {
    text(path).and_then(|list| parse_list(&list)).unwrap_or_default()
}

/// The entries of `folder` that are named `prefix` and a number, in numerical order.
pub(super) fn numbered(folder: impl AsRef<Path>, prefix: &str) -> Vec<(u32, PathBuf)> {
    let mut entries: Vec<(u32, PathBuf)> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path())))
        .collect();
    entries.sort();
    entries
}

/// The value on the line that starts with `key` and `separator`.
pub(super) fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let (_, value) = text.lines().filter_map(|line| line.split_once(separator)).find(|(name, _)| name.trim() == key)?;
    Some(value.trim())
}

pub(super) fn local_cpus(root: &Path, pci: &str) -> Vec<u32> {
    list(root.join("sys/bus/pci/devices").join(pci).join("local_cpulist"))
}

/// The card's own reading. i915 has a further hwmon folder for each tile, named `i915_gt0` and so on.
fn sensor(device: &Path, name: &str) -> Option<u64> {
    let is_of_tile = |folder: &Path| text(folder.join("name")).is_some_and(|name| name.starts_with("i915_gt"));
    let folders = numbered(device.join("hwmon"), "hwmon");
    folders.iter().filter(|(_, folder)| !is_of_tile(folder)).find_map(|(_, folder)| number(folder.join(name)))
}

/// Power, energy and temperature, from a PCI device's hwmon folder.
pub(super) fn sensors(device: &Path) -> Stats {
    let microwatts = sensor(device, "power1_average").or_else(|| sensor(device, "power1_input"));
    // Under xe the first counter is the card's, and some cards have only the second, which is the package's.
    let microjoules = sensor(device, "energy1_input").or_else(|| sensor(device, "energy2_input"));
    let millidegrees = THERMOMETERS.iter().find_map(|name| sensor(device, &format!("{name}_input")));
    Stats {
        milliwatts: microwatts.map(|micro| micro / 1000),
        millijoules: microjoules.map(|micro| micro / 1000),
        celsius: millidegrees.and_then(|milli| u32::try_from(milli / 1000).ok()),
        ..Stats::default()
    }
}

pub(super) fn overheating(device: &Path) -> Option<Fault> {
    THERMOMETERS.iter().find_map(|name| {
        let critical = sensor(device, &format!("{name}_crit"))? / 1000;
        let is_hot = critical > 0 && sensor(device, &format!("{name}_input"))? / 1000 >= critical;
        is_hot.then(|| Fault::warning(format!("overheating: at its critical limit of {critical} C")))
    })
}
