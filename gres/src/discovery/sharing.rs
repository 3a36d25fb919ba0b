//! Spreading `mps`, `shard` and `tile` counts over a node's GPUs.

use std::path::PathBuf;

use conf::{GresLine, NodeConfig};

use super::{Entry, Merged};
use crate::{Device, MPS, SHARD, Sharing, TILE};

/// As evenly as it goes, with what is left over on the last ones.
fn spread(name: &str, mut count: u64, devices: Vec<&mut Device>) -> u64 {
    let mut given = 0;
    for (left, device) in (1..=devices.len() as u64).rev().zip(devices) {
        let units = count / left;
        count -= units;
        given += units;
        if units > 0 {
            device.sharings.push(Sharing { name: name.to_owned(), units });
        }
    }
    given
}

fn undivided<'a>(entries: &'a mut [Entry], name: &str, chosen: impl Fn(&Device) -> bool) -> Vec<&'a mut Device> {
    let devices = entries.iter_mut().map(|entry| &mut entry.device);
    devices.filter(|device| device.is_gpu() && device.units(name).is_none() && chosen(device)).collect()
}

pub(super) fn divide(merged: &mut Merged, node: &NodeConfig, lines: &[&GresLine]) {
    for entry in &mut merged.entries {
        let tiles = entry.found.as_ref().map_or(0, |found| found.tiles);
        if tiles > 1 {
            entry.device.sharings.push(Sharing { name: TILE.to_owned(), units: tiles.into() });
        }
    }
    for name in [MPS, SHARD, TILE] {
        let mut specs: Vec<_> = node.gres.iter().filter(|spec| spec.name == name).collect();
        if specs.is_empty() {
            continue;
        }
        let has_files = |line: &GresLine| !line.files.is_empty() || !line.multiple_files.is_empty();
        let by_file = || lines.iter().filter(|line| line.name == name && has_files(line));
        for line in by_file() {
            let named = |device: &Device| {
                let has = |file: &PathBuf| device.files.iter().any(|own| file.as_os_str() == &**own);
                if line.files.is_empty() { line.multiple_files.iter().all(has) } else { line.files.iter().any(has) }
            };
            spread(name, line.total(), undivided(&mut merged.entries, name, named));
        }
        specs.sort_by_key(|spec| spec.kind.is_none());
        let mut counted = 0;
        for spec in specs {
            let of_type = |device: &Device| device.is_kind(spec.kind.as_deref());
            let devices = merged.entries.iter().map(|entry| &entry.device).filter(|device| of_type(device));
            let mut count = devices.filter_map(|device| device.units(name)).fold(0, u64::saturating_add);
            if spec.kind.is_none() {
                count = count.saturating_sub(counted);
            }
            if by_file().next().is_none() {
                count += spread(name, spec.count.saturating_sub(count), undivided(&mut merged.entries, name, of_type));
            }
            counted = count.saturating_add(counted);
            // A card that is missing takes its own shares with it, and no more.
            if count < spec.count && !merged.entries.iter().any(|entry| entry.absent) {
                merged.note_too_few(spec, count);
            }
        }
    }
    // Sites put the flag on the line of the shares, and the selector looks for it on the cards.
    if lines.iter().any(|line| [MPS, SHARD].contains(&line.name.as_str()) && line.flags.one_sharing) {
        for entry in merged.entries.iter_mut().filter(|entry| entry.device.is_gpu()) {
            entry.device.flags.push("one_sharing".into());
        }
    }
}
