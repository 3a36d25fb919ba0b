//! AMD GPUs, from the kernel's KFD topology and the amdgpu driver's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Backend, Error, Fault, Found, Process, Remedy, Stats, UNLISTED, Vendor, sysfs};

const XGMI: u64 = 11;
/// The driver's name for the memory controller.
const MEMORY_BLOCK: &str = "umc";

/// With the folder in which /dev, /proc and /sys are.
pub struct Amd(pub PathBuf);

/// A GPU, or one partition of it, as KFD lists it.
struct Node {
    number: u32,
    folder: PathBuf,
    properties: String,
    id: String,
    pci: String,
    render: u64,
}

/// What the partitions of one PCI device have in common.
struct Card {
    /// Only the first partition's render node leads here. The others have platform devices, which say nothing.
    device: PathBuf,
    partitions: u64,
}

fn property(properties: &str, key: &str) -> Option<u64> {
    sysfs::field(properties, key, ' ')?.parse().ok()
}

impl Amd {
    fn kfd(&self) -> PathBuf {
        self.0.join("sys/class/kfd/kfd")
    }

    /// In KFD's order, which is the one that ROCm counts in.
    fn nodes(&self) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::new();
        for (number, folder) in sysfs::numbered(self.kfd().join("topology/nodes"), "") {
            let Some(properties) = sysfs::text(folder.join("properties")) else { continue };
            let value = |key| property(&properties, key).unwrap_or(0);
            if value("simd_count") == 0 {
                continue;
            }
            let location = value("location_id");
            let pci = format!("{:04x}:{:02x}:{:02x}.0", value("domain"), location >> 8 & 0xff, location >> 3 & 0x1f);
            let id = if value("unique_id") == 0 { pci.clone() } else { format!("GPU-{:016x}", value("unique_id")) };
            let render = value("drm_render_minor");
            nodes.push(Node { number, folder, properties, id, pci, render });
        }
        // Partitions that share an id are numbered.
        let ids: Vec<String> = nodes.iter().map(|node| node.id.clone()).collect();
        for (place, node) in nodes.iter_mut().enumerate() {
            let count_among = |ids: &[String]| ids.iter().filter(|id| **id == node.id).count();
            if count_among(&ids) > 1 {
                node.id = format!("{}/{}", node.id, count_among(&ids[..place]));
            }
        }
        nodes
    }

    fn device(&self, node: &Node) -> PathBuf {
        self.0.join(format!("sys/class/drm/renderD{}/device", node.render))
    }

    fn card(&self, node: &Node, nodes: &[Node]) -> Card {
        let partitions: Vec<&Node> = nodes.iter().filter(|other| other.pci == node.pci).collect();
        Card { device: self.device(partitions.first().unwrap_or(&node)), partitions: partitions.len() as u64 }
    }

    fn find(&self, id: &str) -> Option<(Node, Card)> {
        let mut nodes = self.nodes();
        let place = nodes.iter().position(|node| node.id == id)?;
        let card = self.card(&nodes[place], &nodes);
        Some((nodes.swap_remove(place), card))
    }

    fn found(&self, node: &Node, nodes: &[Node]) -> Found {
        let Card { device, partitions } = self.card(node, nodes);
        let cards = sysfs::numbered(self.device(node).join("drm"), "card");
        let names = cards.iter().map(|(card, _)| format!("card{card}"));
        let names = [format!("renderD{}", node.render)].into_iter().chain(names);
        let mut found = Found {
            id: node.id.clone(),
            vendor: Some(Vendor::Amd),
            files: names.map(|name| self.0.join("dev/dri").join(name)).collect(),
            cpus: sysfs::list(device.join("local_cpulist")),
            ..Found::default()
        };
        if found.cpus.is_empty() {
            found.cpus = sysfs::local_cpus(&self.0, &node.pci);
        }
        found.describe("vendor", "amd");
        let target = property(&node.properties, "gfx_target_version")
            .map(|version| format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100));
        if let Some(model) = sysfs::text(device.join("product_name")).or_else(|| target.clone()) {
            found.name_model(&model);
        }
        let bank = || property(&sysfs::text(node.folder.join("mem_banks/0/properties"))?, "size_in_bytes");
        if let Some(bytes) = bank().or_else(|| Some(sysfs::number(device.join("mem_info_vram_total"))? / partitions)) {
            found.set_memory(bytes);
        }
        let driver = sysfs::text(self.0.join("sys/module/amdgpu/version"));
        for (key, value) in [("arch", target), ("driver", driver), ("pci", Some(node.pci.clone()))] {
            if let Some(value) = value {
                found.describe(key, value);
            }
        }
        for (_, link) in ["io_links", "p2p_links"].iter().flat_map(|kind| sysfs::numbered(node.folder.join(kind), "")) {
            let link = sysfs::text(link.join("properties")).unwrap_or_default();
            let peer = nodes.iter().find(|peer| property(&link, "node_to") == Some(peer.number.into()));
            if let Some(peer) = peer
                && property(&link, "type") == Some(XGMI)
            {
                found.links.retain(|(id, _)| *id != peer.id);
                found.links.push((peer.id.clone(), 1));
            }
        }
        found
    }
}

/// The uncorrectable errors of each block that counts them, since the driver was loaded. A block's file is
/// `umc_err_count` or, on MI300, `aca_umc`.
fn uncorrectable(device: &Path) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for entry in fs::read_dir(device.join("ras")).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(block) = name.strip_suffix("_err_count").or(name.strip_prefix("aca_")) else { continue };
        let text = sysfs::text(entry.path()).unwrap_or_default();
        if let Some(count) = sysfs::field(&text, "ue", ':').and_then(|count| count.parse::<u64>().ok()) {
            let known = counts.entry(block.to_owned()).or_default();
            *known = count.max(*known);
        }
    }
    counts
}

impl Backend for Amd {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        if !self.kfd().exists() {
            return Err(Error::NoAmdDriver(self.kfd()));
        }
        let nodes = self.nodes();
        let mut order: Vec<(u32, &Node)> = (0..).zip(&nodes).collect();
        order.sort_by_key(|(_, node)| &node.pci);
        Ok(order.into_iter().map(|(ordinal, node)| Found { ordinal, ..self.found(node, &nodes) }).collect())
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        let Some((_, card)) = self.find(id) else { return Some(Fault::failure(UNLISTED)) };
        let mut errors = Vec::new();
        for (block, count) in uncorrectable(&card.device).into_iter().filter(|(_, count)| *count > 0) {
            errors.push(format!("{count} uncorrectable {} errors", if block == MEMORY_BLOCK { "ECC" } else { &block }));
        }
        if errors.is_empty() {
            return sysfs::overheating(&card.device);
        }
        // A reset of one partition would be one of the whole card.
        let remedy = if card.partitions > 1 { Remedy::Reboot } else { Remedy::Reset };
        Some(Fault::failure(errors.join(", ")).needs(remedy))
    }

    fn stats(&self, id: &str) -> Stats {
        let Some((node, Card { device, partitions })) = self.find(id) else { return Stats::default() };
        let held = format!("vram_{}", sysfs::number(node.folder.join("gpu_id")).unwrap_or(0));
        let processes = sysfs::numbered(self.kfd().join("proc"), "").into_iter().filter_map(|(pid, folder)| {
            let bytes = sysfs::number(folder.join(&held)).filter(|&bytes| bytes > 0)?;
            Some(Process { pid, memory_mb: Some(bytes >> 20), utilization: None })
        });
        let processes: Vec<Process> = processes.collect();
        let memory_used_mb = if partitions > 1 {
            Some(processes.iter().filter_map(|process| process.memory_mb).sum())
        } else {
            sysfs::number(device.join("mem_info_vram_used")).map(|bytes| bytes >> 20)
        };
        let sensors = sysfs::sensors(&device);
        Stats {
            utilization: sysfs::number(device.join("gpu_busy_percent")).map(|percent| percent.min(100) as u32),
            memory_used_mb,
            // In equal parts, so that the card's energy is charged once.
            milliwatts: sensors.milliwatts.map(|all| all / partitions),
            millijoules: sensors.millijoules.map(|all| all / partitions),
            errors: uncorrectable(&device).into_values().reduce(u64::saturating_add),
            processes,
            ..sensors
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::testing::plant;

    #[test]
    fn cards_have_links_files_health_and_the_runtimes_order() {
        let root = tempfile::tempdir().unwrap();
        let gpu = |render, bus: u32, unique| {
            let location = bus << 8;
            format!(
                "simd_count 416\ndrm_render_minor {render}\nlocation_id {location}\nunique_id {unique}\ngfx_target_version 90010"
            )
        };
        plant(
            &root.path().join("sys/class"),
            &[
                ("kfd/kfd/topology/nodes/0/properties", "simd_count 0"),
                ("kfd/kfd/topology/nodes/1/properties", &gpu(128, 0xc1, 255)),
                ("kfd/kfd/topology/nodes/1/gpu_id", "77"),
                ("kfd/kfd/topology/nodes/1/io_links/0/properties", "type 2\nnode_to 0"),
                ("kfd/kfd/topology/nodes/1/io_links/1/properties", "type 11\nnode_to 2"),
                ("kfd/kfd/topology/nodes/2/properties", &gpu(129, 0x03, 16)),
                ("kfd/kfd/proc/42/vram_77", "2097152"),
                ("drm/renderD128/device/drm/card1/dev", "226:1"),
                ("drm/renderD128/device/product_name", "Instinct MI210"),
                ("drm/renderD128/device/mem_info_vram_total", "68719476736"),
                ("drm/renderD128/device/gpu_busy_percent", "35"),
                ("drm/renderD129/device/ras/umc_err_count", "ue: 2\nce: 9"),
            ],
        );
        let backend = Amd(root.path().into());
        let [low, high] = &backend.fingerprint().unwrap()[..] else { panic!("two cards") };
        assert_eq!((low.ordinal, low.type_name.as_deref()), (1, Some("gfx90a")));
        assert_eq!((high.ordinal, high.id.as_str(), high.memory_mb), (0, "GPU-00000000000000ff", Some(65536)));
        assert_eq!(high.files, ["renderD128", "card1"].map(|name| root.path().join("dev/dri").join(name)));
        assert_eq!(high.links, [(low.id.clone(), 1)]);
        assert_eq!(backend.fault(&low.id), Some(Fault::failure("2 uncorrectable ECC errors").needs(Remedy::Reset)));
        let stats = backend.stats(&high.id);
        assert_eq!((stats.utilization, stats.processes[0].pid, stats.processes[0].memory_mb), (Some(35), 42, Some(2)));
    }

    #[test]
    fn the_partitions_of_an_mi300_take_model_errors_and_sensors_from_their_card() {
        let root = tempfile::tempdir().unwrap();
        let class = root.path().join("sys/class");
        let partition = |number: u32| {
            let (render, location) = (128 + number, 0x1b00 + number);
            format!("simd_count 152\ndrm_render_minor {render}\nlocation_id {location}\nunique_id 255")
        };
        plant(
            &class,
            &[
                ("kfd/kfd/topology/nodes/2/properties", &partition(0)),
                ("kfd/kfd/topology/nodes/3/properties", &partition(1)),
                ("kfd/kfd/topology/nodes/3/gpu_id", "77"),
                ("kfd/kfd/proc/42/vram_77", "2097152"),
                ("drm/renderD128/device/drm/card1/dev", "226:1"),
                ("drm/renderD128/device/product_name", "Instinct MI300X"),
                ("drm/renderD128/device/mem_info_vram_used", "68719476736"),
                ("drm/renderD128/device/ras/aca_umc", "ue: 0\nce: 9\nde: 0"),
                ("drm/renderD128/device/ras/aca_gfx", "Query currently inaccessible"),
                ("drm/renderD128/device/hwmon/hwmon5/power1_input", "600000000"),
                ("drm/renderD128/device/hwmon/hwmon5/temp2_input", "71000"),
                ("drm/renderD128/device/hwmon/hwmon5/temp3_input", "60000"),
                ("drm/renderD128/device/hwmon/hwmon5/temp3_crit", "105000"),
                ("drm/renderD129/device/drm/card2/dev", "226:2"),
            ],
        );
        let backend = Amd(root.path().into());
        let [first, second] = &backend.fingerprint().unwrap()[..] else { panic!("two partitions") };
        assert_eq!([&first.id, &second.id], ["GPU-00000000000000ff/0", "GPU-00000000000000ff/1"]);
        assert_eq!(second.type_name.as_deref(), Some("instinct_mi300x"));
        assert_eq!(second.files, ["renderD129", "card2"].map(|name| root.path().join("dev/dri").join(name)));
        let stats = backend.stats(&second.id);
        assert_eq!((stats.celsius, stats.milliwatts), (Some(71), Some(300_000)));
        assert_eq!((stats.memory_used_mb, stats.errors, backend.fault(&second.id)), (Some(2), Some(0), None));

        plant(&class, &[("drm/renderD128/device/hwmon/hwmon5/temp3_input", "105000")]);
        assert_eq!(backend.fault(&second.id), Some(Fault::warning("overheating: at its critical limit of 105 C")));
        plant(&class, &[("drm/renderD128/device/ras/aca_xgmi_wafl", "ue: 3\nce: 0\nde: 0")]);
        let failure = Fault::failure("3 uncorrectable xgmi_wafl errors").needs(Remedy::Reboot);
        assert_eq!((backend.fault(&second.id), backend.stats(&first.id).errors), (Some(failure), Some(3)));
    }
}
