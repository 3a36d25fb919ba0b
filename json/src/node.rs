//! Nodes, and their devices in a shape of Trestle's own.

use proto::query::{DeviceHolder, DeviceInfo, NodeInfo, NodeList};
use serde_json::{Value, json};

use super::parser::cpu_binding;
use super::{limit, list, number, time};

pub fn nodes(nodes: &NodeList) -> Value {
    list("nodes", nodes.nodes.iter().map(|info| node(info, &nodes.cluster)))
}

fn node(node: &NodeInfo, cluster: &str) -> Value {
    json!({
        "name": node.name,
        "cluster_name": cluster,
        "address": node.address,
        "hostname": node.hostname,
        "port": node.port,
        "state": node.state.names(),
        "next_state_after_reboot": [if node.next_state.is_empty() { "INVALID" } else { &node.next_state }],
        "reason": node.reason,
        "reason_changed_at": time(node.reason_time),
        "reason_set_by_user": node.reason_user,
        "resume_after": time(node.resume_after),
        "comment": node.comment,
        "extra": node.extra,
        "instance_id": node.instance_id,
        "instance_type": node.instance_type,
        "partitions": node.partitions,
        "reservation": node.reservation,
        "owner": node.owner.split('(').next(),
        "mcs_label": node.mcs_label,
        "boards": node.boards,
        "sockets": node.sockets,
        "cores": node.cores_per_socket,
        "threads": node.threads_per_core,
        "cpus": node.cpus,
        "effective_cpus": node.effective_cpus,
        "alloc_cpus": node.allocated_cpus,
        "alloc_idle_cpus": node.effective_cpus.saturating_sub(node.allocated_cpus),
        "cpu_load": node.load.unwrap_or(0),
        "specialized_cores": node.specialized_cores,
        "specialized_cpus": node.specialized_cpus,
        "specialized_memory": node.specialized_memory_mb,
        "res_cores_per_gpu": node.restricted_cores_per_gpu,
        "real_memory": node.memory_mb,
        "alloc_memory": node.allocated_memory_mb,
        "free_mem": number(node.free_memory_mb),
        "temporary_disk": node.tmp_disk_mb,
        "weight": node.weight,
        "features": node.features,
        "active_features": node.active_features,
        "gres": node.gres,
        "gres_used": node.gres_used,
        "gres_drained": if node.gres_drained.is_empty() { "N/A" } else { &node.gres_drained },
        "tres": node.configured_tres,
        "tres_used": node.allocated_tres,
        "energy": {
            "current_watts": number(node.watts),
            "average_watts": node.energy.joules / node.energy.until.abs_diff(node.energy.since).max(1),
            "consumed_energy": node.energy.joules,
            "last_collected": node.energy.until,
            "base_consumed_energy": 0,
            "previous_consumed_energy": 0,
        },
        "gpu_spec": node.gpu_cpus,
        "cpu_binding": cpu_binding(&node.cpu_bind),
        "suspend_time": limit(node.suspend_time),
        "architecture": node.architecture,
        "operating_system": node.operating_system,
        "version": node.version,
        "boot_time": time(node.boot_time),
        "slurmd_start_time": time(node.daemon_start),
        "last_busy": time(node.last_busy),
        // There are no burst buffers or certificates, and only topology.yaml says where a node is.
        "burstbuffer_network_address": "",
        "cert_flags": [],
        "tls_cert_last_renewal": time(None),
        "topology": "",
    })
}

/// What is not known, or not measured, is null.
pub fn devices(devices: &[DeviceInfo]) -> Value {
    list("gpus", devices.iter().map(device))
}

fn device(device: &DeviceInfo) -> Value {
    let holder = |holder: &DeviceHolder| {
        let user = holder.job.map(|_| &holder.user);
        json!({"job_id": holder.job, "user": user, "gres": holder.name, "units": holder.units, "of_units": holder.capacity})
    };
    let live = device.live.clone().unwrap_or_default();
    json!({
        "node": device.node,
        "gres": device.name,
        "index": device.index,
        "type": device.type_name,
        "model": device.model(),
        "id": device.id,
        "files": device.files,
        "attributes": device.attributes.iter().cloned().collect::<Value>(),
        "memory_mb": device.memory_mb,
        "health": device.condition(),
        "fault": Some(&device.fault).filter(|fault| !fault.is_empty()),
        "drain_reason": device.drained,
        "node_available": device.node_available,
        "free": device.is_free,
        "obstacle": device.obstacle,
        "holders": device.holders.iter().map(holder).collect::<Value>(),
        "utilization_percent": live.utilization,
        "memory_used_mb": live.memory_used_mb,
        "power_watts": live.power_watts,
        "temperature_celsius": live.celsius,
        "foreign_pids": live.foreign_pids,
    })
}
