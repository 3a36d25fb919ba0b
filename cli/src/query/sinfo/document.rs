//! `sinfo --json`.

use json::number;
use proto::query::NodeInfo;
use serde_json::{Value, json};

use super::group::Group;

/// The fields whose values put nodes in separate entries.
pub(super) const FIELDS: &str = "Partition,StateComplete,Features,features_act,Gres,GresUsed,Reason,TimeStamp,User,Comment,\
                                 Extra,Reservation,AllocMem,CPUs,SocketCoreThread,Memory,Disk,Weight";

pub(super) fn body(groups: &[&Group]) -> Value {
    json!({"sinfo": groups.iter().map(|group| entry(group)).collect::<Vec<_>>()})
}

fn entry(group: &Group) -> Value {
    let range = |figure: fn(&NodeInfo) -> u64| {
        let (minimum, maximum) = group.range(|node| Some(figure(node))).unwrap_or_default();
        json!({"minimum": minimum, "maximum": maximum})
    };
    let names = |name: fn(&NodeInfo) -> &str| group.nodes.iter().map(|node| name(node)).collect::<Vec<_>>();
    let absent = NodeInfo::default();
    let first = group.nodes.first().map_or(&absent, |node| node);
    let [allocated, idle, other, total] = group.node_counts();
    let nodes = json!({
        "allocated": allocated, "idle": idle, "other": other, "total": total,
        "hostnames": names(|node| &node.hostname), "addresses": names(|node| &node.address), "nodes": names(|node| &node.name),
    });
    let [allocated, idle, other, total] = group.cpu_counts();
    let cpus = json!({
        "allocated": allocated, "idle": idle, "other": other, "total": total,
        "load": range(|node| node.load.unwrap_or(0).into()), "per_node": {"max": json::limit(group.partition.max_cpus_per_node)},
    });
    let free = group.range(|node| node.free_memory_mb);
    let memory = json!({
        "free": {"minimum": number(free.map(|free| free.0)), "maximum": number(free.map(|free| free.1))},
        "allocated": first.allocated_memory_mb,
    });
    json!({
        "port": first.port,
        "node": {"state": first.state.names()},
        "nodes": nodes,
        "cpus": json::merged(cpus, range(|node| node.cpus.into())),
        "sockets": range(|node| node.sockets.into()),
        "cores": range(|node| node.cores_per_socket.into()),
        "threads": range(|node| node.threads_per_core.into()),
        "disk": range(|node| node.tmp_disk_mb),
        "memory": json::merged(range(|node| node.memory_mb), memory),
        "weight": range(|node| node.weight.into()),
        "features": {"total": first.features.join(","), "active": first.active_features.join(",")},
        "gres": {"total": first.gres, "used": first.gres_used},
        "cluster": &*group.cluster,
        "comment": first.comment,
        "extra": first.extra,
        "reason": {"description": first.reason, "time": first.reason_time.unwrap_or(0), "user": first.reason_user},
        "reason_set_by_user": first.reason_user,
        "reservation": first.reservation,
        "resource_spec": {"cpus": first.specialized_cpus, "memory": first.specialized_memory_mb},
        "partition": json::partition(&group.partition, &group.cluster),
    })
}
