//! What a node's report means for scheduling. A device has the same place in a report as in its inventory.

use std::collections::BTreeMap;

use conf::{Config, GresSpec, NodeConfig, NodeState};
use gres::discovery::{self, Findings};
use gres::{Counted, Device, Inventory, Sharing};
use proto::device::{DeviceReport, Health, NodeReport, Remedy};

#[derive(Clone, Debug, PartialEq)]
pub struct HealthChange {
    pub device: u32,
    pub health: Health,
    /// Names the device and says what happened to it.
    pub text: String,
}

/// Before a node has reported, it is taken to have what the configuration says.
pub fn inventory(config: &Config, node: &NodeConfig, report: Option<&NodeReport>) -> Inventory {
    match report {
        Some(report) => reported(report),
        None if node.gres.is_empty() => Inventory::default(),
        None => discovery::merge(config, node, &Findings::default()).inventory(),
    }
}

/// What `scontrol update Gres=` leaves of an inventory. It sets counted resources freely, but can only take all devices
/// of a name, or all their shares, out of use: which files there are is for the node to say.
pub fn updated(mut inventory: Inventory, specs: &[GresSpec]) -> Inventory {
    let counted = specs.iter().filter(|spec| spec.count > 0 && !needs_devices(&inventory, &spec.name));
    inventory.counted = counted.cloned().collect();
    let is_wanted = |name: &str| specs.iter().any(|spec| spec.name == name && spec.count > 0);
    // Only from the end, since a device must keep the place that the node knows it by.
    while inventory.devices.pop_if(|last| !is_wanted(&last.name)).is_some() {}
    for device in &mut inventory.devices {
        device.sharings.retain(|sharing| is_wanted(&sharing.name));
    }
    inventory
}

fn needs_devices(inventory: &Inventory, name: &str) -> bool {
    let is_only_counted = inventory.counted.iter().any(|counted| counted.name == name);
    !is_only_counted && (name == gres::GPU || gres::is_sharing(name) || inventory.named(name).next().is_some())
}

/// A resource, such as `gpu:a100`, of which the inventory has another number than `specs` say; and that number.
pub fn mismatch(inventory: &Inventory, specs: &[GresSpec]) -> Option<(String, u64)> {
    let totals = inventory.totals();
    let in_inventory = totals.iter().map(|(name, ..)| (name.as_str(), None));
    let in_specs = specs.iter().flat_map(|spec| [(&*spec.name, None), (&*spec.name, spec.kind.as_deref())]);
    in_specs.chain(in_inventory).find_map(|(name, kind): (&str, Option<&str>)| {
        let is_kind = |own: &Option<String>| match (own, kind) {
            (Some(own), Some(kind)) => own.eq_ignore_ascii_case(kind),
            (own, kind) => own.is_none() && kind.is_none(),
        };
        let asked = specs.iter().filter(|spec| spec.name == name && (kind.is_none() || is_kind(&spec.kind)));
        let asked = asked.fold(0, |sum: u64, spec| sum.saturating_add(spec.count));
        let present = totals.iter().filter(|(own_name, own_kind, _)| own_name == name && is_kind(own_kind));
        let present = present.fold(0, |sum: u64, (.., count)| sum.saturating_add(*count));
        (asked != present).then(|| (gres::text::label(name, kind), present))
    })
}

fn reported(report: &NodeReport) -> Inventory {
    let counted = report.counted.iter().map(|counted| Counted {
        name: counted.name.clone(),
        kind: counted.type_name.clone(),
        count: counted.count,
        no_consume: counted.no_consume,
    });
    Inventory { devices: report.devices.iter().map(device).collect(), counted: counted.collect() }
}

fn device(report: &DeviceReport) -> Device {
    let attributes: BTreeMap<String, String> = report.attributes.iter().cloned().collect();
    Device {
        name: report.name.clone(),
        kind: report.type_name.clone(),
        uuid: report.detected.then(|| report.id.clone()),
        files: report.files.clone(),
        cores: report.cores.clone(),
        links: report.links.iter().map(|count| u32::try_from(*count).unwrap_or(0)).collect(),
        sharings: report.shares.iter().map(|(name, units)| Sharing { name: name.clone(), units: *units }).collect(),
        slice: report.parent.is_some(),
        memory_mb: attributes.get("memory").and_then(|size| discovery::memory_mb(size)),
        attributes,
        flags: report.flags.clone(),
    }
}

/// Whether two reports differ in no more than health and live use.
pub fn same_inventory(old: &NodeReport, new: &NodeReport) -> bool {
    let fixed = |own: &DeviceReport| DeviceReport {
        health: Health::Healthy,
        fault: String::new(),
        remedy: Remedy::Wait,
        live: None,
        ..own.clone()
    };
    old.counted == new.counted && old.devices.iter().map(fixed).eq(new.devices.iter().map(fixed))
}

fn places(report: &NodeReport) -> impl Iterator<Item = (u32, &DeviceReport)> {
    (0..).zip(&report.devices)
}

/// The devices that must take no new job, and why.
pub fn closed(report: &NodeReport) -> BTreeMap<u32, String> {
    let reason = |device: &DeviceReport| {
        if device.health != Health::Healthy {
            return Some(device.fault.clone());
        }
        let pids: Vec<String> = device.live.as_ref()?.foreign_pids.iter().map(u32::to_string).collect();
        (!pids.is_empty()).then(|| format!("in use outside any job, by pid {}", pids.join(",")))
    };
    places(report).filter_map(|(place, device)| Some((place, reason(device)?))).collect()
}

fn describe(report: &NodeReport, place: u32, device: &DeviceReport) -> String {
    let index = report.devices.iter().take(place as usize).filter(|other| other.name == device.name).count();
    let file = device.files.first().filter(|file| **file != device.id);
    let names: Vec<&str> = [Some(&device.id), file].into_iter().flatten().map(String::as_str).collect();
    let name = format!("{} {index} ({})", device.name, names.join(", "));
    match device.health {
        Health::Healthy => format!("{name} is healthy again"),
        Health::Warning => format!("{name} has a warning: {}", device.fault),
        Health::Failed => format!("{name} failed: {}", device.fault),
    }
}

/// The devices whose health differs from before. A count that rises within one fault is no change.
pub fn changes(old: Option<&NodeReport>, new: &NodeReport) -> Vec<HealthChange> {
    let before = |place: u32, device: &DeviceReport| {
        let devices = &old?.devices;
        // A device that was missing has had no id of its own, and keeps its place when it is found.
        let same = devices.iter().find(|other| other.name == device.name && other.id == device.id);
        same.or_else(|| devices.get(place as usize).filter(|other| !other.detected)).map(|other| other.health)
    };
    places(new)
        .filter(|(place, device)| before(*place, device).unwrap_or_default() != device.health)
        .map(|(place, device)| HealthChange {
            device: place,
            health: device.health,
            text: describe(new, place, device),
        })
        .collect()
}

/// Why the whole node must be drained, in Slurm's words where it has them.
pub fn drain_reason(config: &Config, node: &NodeConfig, report: &NodeReport) -> Option<String> {
    let found = report.hardware;
    let threads = u64::from(found.sockets) * u64::from(found.cores_per_socket) * u64::from(found.threads_per_core);
    // A cloud's machines have somewhat less memory than their type is sold with.
    let usual_percent = if node.state == NodeState::Cloud { 90 } else { 100 };
    let memory_percent = config.daemons.least_memory_percent.map_or(usual_percent, u64::from);
    let measures = [
        ("socket*core*thread count", threads, node.cpus.into(), 100),
        ("RealMemory", found.memory_mb, node.memory_mb, memory_percent),
        ("TmpDisk", found.tmp_disk_mb, node.tmp_disk_mb, 100),
    ];
    let is_believed = config.daemons.config_overrides || node.config_overrides;
    let is_low = |found: u64, configured: u64, percent: u64| found.saturating_mul(100) < configured * percent;
    let low = measures
        .into_iter()
        .find(|&(_, found, configured, percent)| !is_believed && is_low(found, configured, percent));
    let low = low.map(|(what, found, configured, percent)| {
        let share = if percent == 100 { String::new() } else { format!("{percent}.00% of ") };
        format!("Low {what} (reported:{found} < {share}configured:{configured})")
    });
    let faulty = places(report).find(|(_, device)| config.extras.health.drain_node && device.health != Health::Healthy);
    report.problem.clone().or(low).or_else(|| faulty.map(|(place, device)| describe(report, place, device)))
}

#[cfg(test)]
mod tests {
    use proto::device::{Hardware, LiveUse};

    use super::*;

    fn report() -> NodeReport {
        let gpu = |n| DeviceReport {
            name: "gpu".into(),
            id: format!("GPU-{n}"),
            detected: true,
            files: vec![format!("/dev/nvidia{n}")],
            attributes: vec![("memory".into(), "80G".into())],
            ..DeviceReport::default()
        };
        let hardware =
            Hardware { sockets: 1, cores_per_socket: 4, threads_per_core: 1, memory_mb: 900, ..Hardware::default() };
        NodeReport { hardware, devices: vec![gpu(0), gpu(1)], ..NodeReport::default() }
    }

    #[test]
    fn a_fault_closes_one_device_and_is_told_once() {
        let (healthy, mut faulty) = (report(), report());
        (faulty.devices[1].health, faulty.devices[1].fault) = (Health::Failed, "Xid 79".into());
        faulty.devices[0].live = Some(LiveUse { foreign_pids: vec![7], ..LiveUse::default() });
        assert!(same_inventory(&healthy, &faulty));
        assert_eq!(reported(&faulty).devices[0].memory_mb, Some(81920));
        assert_eq!(closed(&faulty).into_values().collect::<Vec<_>>(), ["in use outside any job, by pid 7", "Xid 79"]);
        let text = "gpu 1 (GPU-1, /dev/nvidia1) failed: Xid 79".to_owned();
        assert_eq!(changes(Some(&healthy), &faulty), [HealthChange { device: 1, health: Health::Failed, text }]);
        assert_eq!(changes(Some(&faulty), &faulty), []);
        assert_eq!(changes(Some(&faulty), &healthy)[0].health, Health::Healthy);
    }

    #[test]
    fn low_hardware_drains_unless_slurm_conf_is_to_be_believed() {
        let reason = |text: &str| {
            let config = Config::from_text(&format!("NodeName=n CPUs=4 {text}")).unwrap();
            drain_reason(&config, config.node("n").unwrap(), &report())
        };
        assert_eq!(reason("RealMemory=1000").unwrap(), "Low RealMemory (reported:900 < configured:1000)");
        assert_eq!(reason("RealMemory=1000\nSlurmdParameters=config_overrides"), None);
        assert_eq!(reason("RealMemory=900"), None);
        assert_eq!(reason("RealMemory=1000 Parameters=config_overrides"), None);
        assert_eq!(reason("RealMemory=1000 State=CLOUD"), None);
        let low = "Low RealMemory (reported:900 < 90.00% of configured:1001)";
        assert_eq!(reason("RealMemory=1001 State=CLOUD").unwrap(), low);
        assert_eq!(reason("RealMemory=1200\nSlurmctldParameters=node_reg_mem_percent=75"), None);
    }
}
