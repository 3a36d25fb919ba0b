//! Partitions.

use proto::query::PartitionInfo;
use serde_json::{Value, json};

use super::{flags, limit, list, number};

pub fn partitions(partitions: &[PartitionInfo], cluster: &str) -> Value {
    list("partitions", partitions.iter().map(|info| partition(info, cluster)))
}

pub fn partition(partition: &PartitionInfo, cluster: &str) -> Value {
    let (sharing, jobs) = partition.oversubscribe.split_once(':').unwrap_or((&partition.oversubscribe, "1"));
    let jobs: u32 = if sharing == "EXCLUSIVE" { 0 } else { jobs.parse().unwrap_or(1) };
    let power = partition.power.clone().unwrap_or_default();
    let switches = [
        ("DEFAULT", partition.is_default),
        ("HIDDEN", partition.hidden),
        ("NO_ROOT", partition.disable_root_jobs),
        ("ROOT_ONLY", partition.root_only),
        ("REQ_RESV", partition.requires_reservation),
        ("LLN", partition.least_loaded),
        ("PDOI", power.power_down_on_idle),
    ];
    let exclusive = match sharing {
        _ if partition.exclusive_topology => "TOPO",
        "EXCLUSIVE" => "NODE",
        _ if partition.exclusive_user => "USER",
        _ => "NO",
    };
    let oversubscribe = if sharing == "EXCLUSIVE" { "NO" } else { sharing };
    let select_type = Some(partition.select_type_parameters.as_str()).filter(|word| !word.is_empty());
    let preempt_modes = partition.preempt_mode.split(',').filter(|mode| *mode != "GANG");
    let preempt_modes: Value = preempt_modes.map(|mode| mode.replace("OFF", "DISABLED")).collect();
    let binding = match partition.cpu_bind.as_str() {
        "" => Vec::new(),
        "none" => vec!["CPU_BIND_NONE".to_owned()],
        unit => vec![format!("CPU_BIND_TO_{}", unit.to_uppercase())],
    };
    json!({
        "name": partition.name,
        "cluster": cluster,
        "topology": partition.topology,
        "partition": {"state": [partition.state], "exclusive": exclusive, "oversubscribe": oversubscribe},
        "flags": flags(switches),
        "node_sets": partition.node_sets,
        "select_type": [select_type.unwrap_or("NONE")],
        "preempt_mode": preempt_modes,
        "suspend_time": own_limit(power.suspend_time),
        "timeouts": {"resume": own_limit(power.resume_timeout), "suspend": own_limit(power.suspend_timeout)},
        "nodes": {"allowed_allocation": partition.alloc_nodes, "configured": partition.nodelist, "total": partition.total_nodes},
        "accounts": {"allowed": partition.allow_accounts, "deny": partition.deny_accounts},
        "groups": {"allowed": partition.allow_groups},
        "qos": {"allowed": partition.allow_qos, "deny": partition.deny_qos, "assigned": partition.qos},
        "alternate": partition.alternate,
        "tres": {"billing_weights": partition.billing_weights, "configured": partition.tres},
        "cpus": {"total": partition.total_cpus, "task_binding": binding},
        "defaults": {
            "memory_per_cpu": memory(partition.def_mem_per_cpu, partition.def_mem_per_node),
            "partition_memory_per_cpu": number(partition.def_mem_per_cpu),
            "partition_memory_per_node": number(partition.def_mem_per_node),
            "time": number(partition.default_time),
            "job": partition.job_defaults,
        },
        "grace_time": partition.grace_seconds,
        "maximums": {
            "cpus_per_node": limit(partition.max_cpus_per_node),
            "cpus_per_socket": limit(partition.max_cpus_per_socket),
            "memory_per_cpu": memory(partition.max_mem_per_cpu, partition.max_mem_per_node),
            "partition_memory_per_cpu": number(partition.max_mem_per_cpu),
            "partition_memory_per_node": number(partition.max_mem_per_node),
            "nodes": limit(partition.max_nodes),
            "shares": jobs,
            "oversubscribe": {"jobs": jobs, "flags": if sharing == "FORCE" { vec!["force"] } else { Vec::new() }},
            "time": limit(partition.max_time),
            "over_time_limit": own_limit(partition.over_time_limit),
        },
        "minimums": {"nodes": partition.min_nodes},
        "priority": {"job_factor": partition.priority_job_factor, "tier": partition.priority_tier},
    })
}

/// Slurm's single number for a size. Its sign bit says that it is for each CPU, and not for each node.
fn memory(per_cpu: Option<u64>, per_node: Option<u64>) -> i64 {
    per_cpu.map(|size| size.cast_signed() | i64::MIN).or(per_node.map(u64::cast_signed)).unwrap_or(0)
}

/// `u32::MAX` is no limit, and an unset one follows the cluster's.
fn own_limit(count: Option<u32>) -> Value {
    if count == Some(u32::MAX) { limit(None::<u32>) } else { number(count) }
}
