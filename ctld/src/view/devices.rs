//! Each device with its health, holders and live use.

use proto::query::{DeviceHolder, DeviceInfo};
use proto::{JobId, Refusal};
use trestle_core::{Node, Service};

use super::access::View;

impl View<'_> {
    pub fn devices(&self, list: Option<&str>) -> Result<Vec<DeviceInfo>, Refusal> {
        let nodes = self.named_nodes(list)?;
        if let (Some(list), []) = (list, &nodes[..]) {
            return Err(Refusal::new("Invalid node name specified").note(format!("there is no node {list}")));
        }
        let present = nodes.into_iter().filter(|node| node.service != Service::Future);
        Ok(present
            .flat_map(|node| (0..).zip(&node.inventory.devices).map(|(place, device)| self.device(node, place, device)))
            .collect())
    }

    fn device(&self, node: &Node, place: u32, device: &gres::Device) -> DeviceInfo {
        let report = node.report.as_ref().and_then(|report| report.devices.get(place as usize));
        DeviceInfo {
            node: node.name.to_string(),
            name: device.name.clone(),
            index: node.inventory.index_of(place).unwrap_or(place),
            device: place,
            type_name: device.kind.clone().unwrap_or_default(),
            id: device.uuid.as_ref().or(device.files.first()).cloned().unwrap_or_default(),
            files: device.files.clone(),
            attributes: device.attributes.clone().into_iter().collect(),
            memory_mb: device.memory_mb,
            health: report.map(|report| report.health).unwrap_or_default(),
            fault: report.map(|report| report.fault.clone()).unwrap_or_default(),
            drained: node
                .closed_devices
                .get(&place)
                .filter(|closed| closed.by_admin)
                .map(|closed| closed.reason.clone()),
            node_available: node.takes_jobs(),
            holders: self.holders(node, place),
            live: report.filter(|_| node.responding).and_then(|report| report.live.clone()),
        }
    }

    fn holders(&self, node: &Node, place: u32) -> Vec<DeviceHolder> {
        let mut holders = Vec::new();
        for holding in self.snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings()) {
            let job = self.snapshot.jobs.get(&(holding.holder as JobId)).filter(|job| self.sees_job(job));
            holders.extend(holding.share.devices.iter().filter(|share| share.device == place).map(|share| {
                DeviceHolder {
                    job: job.map(|job| job.id),
                    user: job.map(|job| job.spec.owner.user.clone()).unwrap_or_default(),
                    name: share.name.to_string(),
                    units: share.units,
                    capacity: share.capacity,
                }
            }));
        }
        holders
    }
}
