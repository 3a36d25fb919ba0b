//! What a node has: what was detected, merged with gres.conf and checked against slurm.conf.

mod candidates;
#[cfg(feature = "backends")]
mod drivers;
mod merged;
mod sharing;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::path::PathBuf;

use conf::{Config, GresLine, GresSpec, NodeConfig};
use itertools::Itertools;

#[cfg(feature = "backends")]
pub use self::drivers::{Driver, open, probe};
pub use self::merged::{Entry, Findings, Merged, Seen};
use crate::{Device, GPU, is_sharing};

/// More devices of one kind than any node has, so that a slip in a count cannot exhaust memory.
const MAX_DEVICES: u64 = 1024;

/// With no findings, this is what the node is expected to have.
pub fn merge(config: &Config, node: &NodeConfig, findings: &Findings) -> Merged {
    let all_lines = config.gres.node(&node.name).lines;
    let listed = node.gres.iter().map(|spec| &spec.name).chain(all_lines.iter().map(|line| &line.name));
    let mut merged = Merged::default();
    for name in listed.chain(&findings.sought).map(String::as_str).filter(|name| !is_sharing(name)).unique() {
        let specs: Vec<&GresSpec> = node.gres.iter().filter(|spec| spec.name == name).collect();
        let lines: Vec<&GresLine> = all_lines.iter().copied().filter(|line| line.name == name).collect();
        let sought = findings.sought.iter().any(|sought| sought == name);
        let mut pool = candidates::gather(name, &lines, findings, node.cores());
        let count_only = !sought && lines.iter().any(|line| line.flags.count_only);
        if count_only || (name != GPU && !sought && pool.is_empty()) {
            count(&mut merged, &specs, &lines);
            continue;
        }
        if specs.is_empty() && findings.offered.iter().any(|offered| offered == name) {
            for candidate in &mut pool {
                candidate.taken = true;
            }
        }
        let unlisted = pool.is_empty() && config.daemons.config_overrides;
        for (spec, short) in specs.iter().zip(take(&specs, &mut pool)).filter(|(_, short)| *short > 0) {
            if !sought && !unlisted {
                merged.note_too_few(spec, spec.count - short);
            }
            for _ in 0..short.min(MAX_DEVICES) {
                pool.push(candidates::placeholder(spec, pool.len(), sought));
            }
        }
        let spare: Vec<&Entry> = pool.iter().filter(|c| !c.taken && !c.entry.absent).map(|c| &c.entry).collect();
        if !spare.is_empty() {
            let ids = spare.iter().map(|entry| &entry.id).join(", ");
            merged.notes.push(format!("Gres= in slurm.conf leaves no room for {name} {ids}"));
            merged.spare_files.extend(spare.iter().flat_map(|entry| &entry.device.files).map(PathBuf::from));
        }
        merged.entries.extend(candidates::linked(pool));
    }
    sharing::divide(&mut merged, node, &all_lines);
    for entry in &mut merged.entries {
        declare(config, &node.name, &mut entry.device);
    }
    merged
}

/// Fills slurm.conf's counts from the pool, and gives how many each still lacks.
fn take(specs: &[&GresSpec], pool: &mut [candidates::Candidate]) -> Vec<u64> {
    let mut short: Vec<u64> = specs.iter().map(|spec| spec.count).collect();
    // `a100` is part of `a100_3g.20gb`, so the longer type chooses first, and those with no type last.
    let mut order: Vec<usize> = (0..specs.len()).collect();
    order.sort_by_key(|&index| Reverse(specs[index].kind.as_ref().map_or(0, String::len)));
    for absent in [false, true] {
        for exact in [true, false] {
            for &index in &order {
                let fitting =
                    pool.iter_mut().filter(|c| !c.taken && c.entry.absent == absent && c.fits(specs[index], exact));
                for candidate in fitting.take(short[index].min(MAX_DEVICES) as usize) {
                    candidate.take(specs[index]);
                    short[index] -= 1;
                }
            }
        }
    }
    short
}

fn count(merged: &mut Merged, specs: &[&GresSpec], lines: &[&GresLine]) {
    for spec in specs {
        let same = |line: &&&GresLine| match (&spec.kind, &line.kind) {
            (Some(wanted), Some(own)) => wanted.eq_ignore_ascii_case(own),
            _ => true,
        };
        let stated = lines.iter().filter(same).map(|line| line.count).reduce(|a, b| Some(a?.saturating_add(b?)));
        if let Some(stated) = stated.flatten().filter(|stated| *stated < spec.count) {
            merged.note_too_few(spec, stated);
        }
        merged.counted.push((*spec).clone());
    }
}

/// Lays trestle.toml's attributes over the detected ones.
fn declare(config: &Config, node: &str, device: &mut Device) {
    for declared in &config.extras.attributes {
        if declared.nodes.contains(node) && declared.gres == device.name && device.is_kind(declared.kind.as_deref()) {
            device.attributes.extend(declared.set.iter().map(|(key, value)| (key.to_ascii_lowercase(), value.clone())));
        }
    }
    device.memory_mb = device.attributes.get("memory").and_then(|size| memory_mb(size));
}

/// Reads the `memory` attribute. A bare number is in MiB.
pub fn memory_mb(size: &str) -> Option<u64> {
    conf::units::parse_megabytes(size).ok().or_else(|| Some(crate::parse_count(&size.replace(' ', ""))? >> 20))
}
