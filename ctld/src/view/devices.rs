//! Each device with its health, holders and live use.

use proto::query::{DeviceHolder, DeviceInfo};
use proto::{JobId, Refusal};
use trestle_core::{Node, Service};

use super::access::View;
use super::availability::{Availability, GpuStatus, Judge, live_use};
use super::nodes::named_nodes;

pub fn devices(view: &View, list: Option<&str>) -> Result<Vec<DeviceInfo>, Refusal> {
    let nodes = named_nodes(view, list)?;
    if let Some(list) = list
        && nodes.is_empty()
    {
        return Err(Refusal::new("Invalid node name specified").note(format!("there is no node {list}")));
    }
    let mut judge = Judge::new(view);
    let mut devices = Vec::new();
    for node in nodes.into_iter().filter(|node| node.service != Service::Future) {
        for (place, own) in (0..).zip(&node.inventory.devices) {
            devices.push(device(view, node, place, own, judge.availability(node, place, own)));
        }
    }
    Ok(devices)
}

fn device(view: &View, node: &Node, place: u32, device: &gres::Device, availability: Availability) -> DeviceInfo {
    let report = node.report.as_ref().and_then(|report| report.devices.get(place as usize));
    let by_admin = node.closed_devices.get(&place).filter(|closed| closed.by_admin).map(|closed| closed.reason.clone());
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
        drained: by_admin.or_else(|| node.faulty_card_at(place)?.progress()),
        node_available: node.takes_jobs(),
        is_free: availability.status == GpuStatus::Free,
        obstacle: availability.obstacle,
        holders: holders(view, node, place),
        live: live_use(node, place).cloned(),
    }
}

fn holders(view: &View, node: &Node, place: u32) -> Vec<DeviceHolder> {
    let mut holders = Vec::new();
    for holding in view.snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings()) {
        let job = view.snapshot.jobs.get(holding.holder as JobId).filter(|job| view.sees_job(job));
        holders.extend(holding.share.devices.iter().filter(|share| share.device == place).map(|share| DeviceHolder {
            job: job.map(|job| job.id),
            user: job.map(|job| job.spec.owner.user.clone()).unwrap_or_default(),
            name: share.name.to_string(),
            units: share.units,
            capacity: share.capacity,
        }));
    }
    holders
}
