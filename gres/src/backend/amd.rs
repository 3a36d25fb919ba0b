//! AMD GPUs, from the kernel's KFD topology and the amdgpu driver's files.

use std::path::{Path, PathBuf};

use super::{Backend, Error, Fault, Found, Process, Stats, UNLISTED, Vendor, sysfs};

const XGMI: u64 = 11;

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
            let mut id = if value("unique_id") == 0 { pci.clone() } else { format!("GPU-{:016x}", value("unique_id")) };
            if nodes.iter().any(|node| node.id == id) {
                id = format!("{id}/{}", nodes.iter().filter(|node| node.pci == pci).count());
            }
            let render = value("drm_render_minor");
            nodes.push(Node { number, folder, properties, id, pci, render });
        }
        nodes
    }

    fn device(&self, node: &Node) -> PathBuf {
        self.0.join(format!("sys/class/drm/renderD{}/device", node.render))
    }

    fn card(&self, node: &Node, nodes: &[Node]) -> Found {
        let device = self.device(node);
        let cards = sysfs::numbered(device.join("drm"), "card");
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
        if let Some(bytes) = bank().or_else(|| sysfs::number(device.join("mem_info_vram_total"))) {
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

    fn uncorrectable(device: &Path) -> Option<u64> {
        sysfs::field(&sysfs::text(device.join("ras/umc_err_count"))?, "ue", ':')?.parse().ok()
    }
}

impl Backend for Amd {
    fn fingerprint(&self) -> Result<Vec<Found>, Error> {
        if !self.kfd().exists() {
            return Err(Error::NoAmdDriver(self.kfd()));
        }
        let nodes = self.nodes();
        let mut order: Vec<(u32, &Node)> = (0..).zip(&nodes).collect();
        order.sort_by_key(|(_, node)| &node.pci);
        Ok(order.into_iter().map(|(ordinal, node)| Found { ordinal, ..self.card(node, &nodes) }).collect())
    }

    fn fault(&self, id: &str) -> Option<Fault> {
        let Some(node) = self.nodes().into_iter().find(|node| node.id == id) else {
            return Some(Fault::failure(UNLISTED));
        };
        let device = self.device(&node);
        match Self::uncorrectable(&device) {
            None | Some(0) => sysfs::overheating(&device),
            Some(count) => Some(Fault::failure(format!("{count} uncorrectable ECC errors"))),
        }
    }

    fn stats(&self, id: &str) -> Stats {
        let Some(node) = self.nodes().into_iter().find(|node| node.id == id) else { return Stats::default() };
        let device = self.device(&node);
        let held = format!("vram_{}", sysfs::number(node.folder.join("gpu_id")).unwrap_or(0));
        let processes = sysfs::numbered(self.kfd().join("proc"), "").into_iter().filter_map(|(pid, folder)| {
            let bytes = sysfs::number(folder.join(&held)).filter(|&bytes| bytes > 0)?;
            Some(Process { pid, memory_mb: Some(bytes >> 20), utilization: None })
        });
        Stats {
            utilization: sysfs::number(device.join("gpu_busy_percent")).map(|percent| percent.min(100) as u32),
            memory_used_mb: sysfs::number(device.join("mem_info_vram_used")).map(|bytes| bytes >> 20),
            errors: Self::uncorrectable(&device),
            processes: processes.collect(),
            ..sysfs::sensors(&device)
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
        assert_eq!(backend.fault(&low.id), Some(Fault::failure("2 uncorrectable ECC errors")));
        let stats = backend.stats(&high.id);
        assert_eq!((stats.utilization, stats.processes[0].pid, stats.processes[0].memory_mb), (Some(35), 42, Some(2)));
    }
}
