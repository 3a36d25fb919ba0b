//! What `slurmd -C` and `slurmd -G` print.

use std::path::Path;
use std::sync::Arc;

use conf::{Config, NodeConfig};
use gres::backend::topology::{self, Topology};
use gres::discovery;
use gres::text::ranges;
use itertools::Itertools;
use proto::device::{DeviceReport, Hardware, Health};

use super::health;
use super::ledger::Ledger;
use super::source::Source;
use super::tracker::Tracker;

pub fn hardware(tmp_fs: &Path) -> Hardware {
    let root = Path::new("/");
    let (sockets, cores_per_socket, threads_per_core) = Topology::read(root).shape();
    let disk = nix::sys::statvfs::statvfs(tmp_fs).map_or(0, |disk| disk.blocks().saturating_mul(disk.fragment_size()));
    Hardware {
        boards: 1,
        sockets,
        cores_per_socket,
        threads_per_core,
        memory_mb: topology::memory_mb(root),
        tmp_disk_mb: disk >> 20,
    }
}

/// A line for slurm.conf, and the host's uptime.
pub fn describe_host(name: &str) -> String {
    let Hardware { sockets, cores_per_socket, threads_per_core, memory_mb, .. } = hardware(Path::new("/tmp"));
    let cpus = sockets * cores_per_socket * threads_per_core;
    let gpus = discovery::probe(Path::new("/")).map(|(method, gres)| {
        let method = format!("{method:?}").to_lowercase();
        format!(" Gres={gres}\nFound {gres} with Autodetect={method} (Substring of gpu name may be used instead)")
    });
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
    let up: u64 = uptime.split('.').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    format!(
        "NodeName={name} CPUs={cpus} Boards=1 SocketsPerBoard={sockets} CoresPerSocket={cores_per_socket} \
         ThreadsPerCore={threads_per_core} RealMemory={memory_mb}{}\nUpTime={}-{:02}:{:02}:{:02}\n",
        gpus.unwrap_or_default(),
        up / 86400,
        up / 3600 % 24,
        up / 60 % 60,
        up % 60,
    )
}

fn line(name: &str, kind: Option<&str>, count: u64) -> String {
    format!("Gres Name={name} Type={} Count={count}", kind.unwrap_or("(null)"))
}

fn device_lines(index: usize, device: &DeviceReport) -> Vec<String> {
    let kind = device.type_name.as_deref();
    let fields = [
        ("Index", index.to_string()),
        ("UUID", if device.detected { device.id.clone() } else { String::new() }),
        ("File", device.files.join(",")),
        ("Cores", ranges(device.cores.iter().copied())),
        ("Links", device.links.iter().join(",")),
        ("Flags", device.flags.iter().join(",")),
    ];
    let place: String =
        fields.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!(" {key}={value}")).collect();
    let mut lines = vec![line(&device.name, kind, 1) + &place];
    if !device.attributes.is_empty() {
        let attributes = device.attributes.iter().map(|(key, value)| format!("{key}={value}")).join(",");
        lines.push(format!("    Attributes={attributes}"));
    }
    if device.health != Health::Healthy {
        lines.push(format!("    Health={:?} Reason={}", device.health, device.fault));
        lines.push(format!("    Remedy={:?}", device.remedy));
    }
    lines.extend(device.shares.iter().map(|(name, units)| format!("{} Index={index}", line(name, kind, *units))));
    lines
}

/// The node's resources after detection, gres.conf and slurm.conf have been merged.
pub fn describe_gres(config: &Config, node: &NodeConfig) -> String {
    let sources = Source::all(config, node, Arc::default());
    let tracker = Tracker::new(Arc::new(config.clone()), node, sources, Ledger::default(), Box::new(drop));
    health::scan_all(&tracker);
    let state = tracker.state();
    let report = tracker.report(&state);
    let mut lines = Vec::new();
    for (place, device) in report.devices.iter().enumerate() {
        let index = report.devices[..place].iter().filter(|other| other.name == device.name).count();
        lines.extend(device_lines(index, device));
    }
    for counted in &report.counted {
        lines.push(line(&counted.name, counted.type_name.as_deref(), counted.count) + " Flags=CountOnly");
    }
    lines.extend(state.merged.notes.iter().map(|note| format!("warning: {note}")));
    let errors = state.listings.iter().filter_map(|listing| listing.error.as_ref()).chain(&report.problem);
    lines.extend(errors.map(|cause| format!("error: {cause}")));
    lines.into_iter().map(|line| line + "\n").collect()
}
