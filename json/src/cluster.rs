//! Partitions, reservations, licenses, the topology, the settings, the counters and pings.

use proto::query::{ConfigInfo, Diagnostics, LicenseInfo, PartitionInfo, ReservationInfo, SwitchInfo, TopologyInfo};
use serde_json::{Value, json};

use super::{limit, list, number, set, time};

pub fn partitions(partitions: &[PartitionInfo], cluster: &str) -> Value {
    list("partitions", partitions.iter().map(|info| partition(info, cluster)))
}

pub fn partition(partition: &PartitionInfo, cluster: &str) -> Value {
    let (sharing, jobs) = partition.oversubscribe.split_once(':').unwrap_or((&partition.oversubscribe, "1"));
    let jobs: u32 = if sharing == "EXCLUSIVE" { 0 } else { jobs.parse().unwrap_or(1) };
    let flags = [
        ("DEFAULT", partition.is_default),
        ("HIDDEN", partition.hidden),
        ("NO_ROOT", partition.disable_root_jobs),
        ("ROOT_ONLY", partition.root_only),
        ("REQ_RESV", partition.requires_reservation),
        ("LLN", partition.least_loaded),
        ("EXCLUSIVE_USER", partition.exclusive_user),
        ("EXCLUSIVE_TOPO", partition.exclusive_topology),
    ];
    json!({
        "name": partition.name,
        "cluster": cluster,
        "topology": partition.topology,
        "partition": {"state": [partition.state]},
        "flags": flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect::<Value>(),
        "nodes": {"allowed_allocation": partition.alloc_nodes, "configured": partition.nodelist, "total": partition.total_nodes},
        "accounts": {"allowed": partition.allow_accounts, "deny": partition.deny_accounts},
        "groups": {"allowed": partition.allow_groups},
        "qos": {"allowed": partition.allow_qos, "deny": partition.deny_qos, "assigned": partition.qos},
        "alternate": partition.alternate,
        "tres": {"billing_weights": partition.billing_weights, "configured": partition.tres},
        "cpus": {"total": partition.total_cpus},
        "defaults": {
            "partition_memory_per_cpu": number(partition.def_mem_per_cpu),
            "partition_memory_per_node": number(partition.def_mem_per_node),
            "time": number(partition.default_time),
            "job": partition.job_defaults,
        },
        "grace_time": partition.grace_seconds,
        "maximums": {
            "cpus_per_node": limit(partition.max_cpus_per_node),
            "cpus_per_socket": limit(partition.max_cpus_per_socket),
            "partition_memory_per_cpu": number(partition.max_mem_per_cpu),
            "partition_memory_per_node": number(partition.max_mem_per_node),
            "nodes": limit(partition.max_nodes),
            "shares": jobs,
            "oversubscribe": {"jobs": jobs, "flags": if sharing == "FORCE" { vec!["force"] } else { Vec::new() }},
            "time": limit(partition.max_time),
            "over_time_limit": if partition.over_time_limit == Some(u32::MAX) { limit(None::<u32>) } else { number(partition.over_time_limit) },
        },
        "minimums": {"nodes": partition.min_nodes},
        "priority": {"job_factor": partition.priority_job_factor, "tier": partition.priority_tier},
    })
}

pub fn reservations(reservations: &[ReservationInfo]) -> Value {
    let reservation = |reservation: &ReservationInfo| {
        json!({
            "name": reservation.name,
            "start_time": set(reservation.start),
            "end_time": set(reservation.end),
            "node_list": reservation.nodelist,
            "node_count": reservation.nodes,
            "core_count": reservation.cores,
            "tres": reservation.tres,
            "features": reservation.features,
            "partition": reservation.partition,
            "flags": reservation.flags,
            "users": reservation.users,
            "groups": reservation.groups,
            "accounts": reservation.accounts,
            "licenses": reservation.licenses,
        })
    };
    list("reservations", reservations.iter().map(reservation))
}

pub fn licenses(licenses: &[LicenseInfo]) -> Value {
    let license = |license: &LicenseInfo| {
        json!({
            "LicenseName": license.name,
            "Total": license.total,
            "Used": license.used,
            "Free": license.total.saturating_sub(license.used),
            "Remote": false,
            "Reserved": license.reserved,
        })
    };
    list("licenses", licenses.iter().map(license))
}

pub fn topology(topology: &TopologyInfo) -> Value {
    let switch = |own: &SwitchInfo| json!({"switch": own.name, "level": own.level, "nodes": own.nodelist, "children": own.switches});
    let block = |(name, nodes): &(String, String)| json!({"block": name, "nodes": nodes});
    json!({
        "switches": topology.switches.iter().map(switch).collect::<Value>(),
        "blocks": topology.blocks.iter().map(block).collect::<Value>(),
    })
}

pub fn config(config: &ConfigInfo) -> Value {
    json!({"config": config.settings.iter().cloned().collect::<Value>()})
}

pub fn diagnostics(counters: &Diagnostics) -> Value {
    let Diagnostics { main, backfill, .. } = counters;
    let statistics = json!({
        "req_time": set(counters.now),
        "req_time_start": set(counters.since),
        "server_thread_count": counters.server_threads,
        "agent_queue_size": counters.node_queue,
        "dbd_agent_queue_size": counters.store_queue,
        "jobs_submitted": counters.submitted,
        "jobs_started": counters.started,
        "jobs_completed": counters.completed,
        "jobs_canceled": counters.cancelled,
        "jobs_failed": counters.failed,
        "jobs_pending": counters.pending,
        "jobs_running": counters.running,
        "job_states_ts": set(counters.now),
        "schedule_cycle_last": main.last_micros,
        "schedule_cycle_max": main.max_micros,
        "schedule_cycle_mean": main.mean_micros,
        "schedule_cycle_total": main.cycles,
        "schedule_cycle_depth": main.total_depth,
        "schedule_cycle_mean_depth": main.mean_depth(),
        "schedule_cycle_per_minute": counters.cycles_per_minute(),
        "schedule_queue_length": main.last_queue_length,
        "bf_backfilled_jobs": counters.backfilled,
        "bf_last_backfilled_jobs": counters.backfilled,
        "bf_cycle_counter": backfill.cycles,
        "bf_cycle_last": backfill.last_micros,
        "bf_cycle_max": backfill.max_micros,
        "bf_cycle_mean": backfill.mean_micros,
        "bf_last_depth": backfill.last_depth,
        "bf_depth_sum": backfill.total_depth,
        "bf_depth_mean": backfill.mean_depth(),
        "bf_queue_len": backfill.last_queue_length,
        "bf_when_last_cycle": time(backfill.last_when),
    });
    json!({"statistics": statistics})
}

/// How one controller answered.
pub struct Ping {
    pub host: String,
    pub role: String,
    pub is_up: bool,
    pub micros: u64,
}

impl Ping {
    /// The role of the controller at `place` among `count` SlurmctldHost lines.
    pub fn role(place: usize, count: usize) -> String {
        match (place, count) {
            (0, _) => "primary".to_owned(),
            (_, 2) => "backup".to_owned(),
            _ => format!("backup{place}"),
        }
    }
}

pub fn pings(pings: &[Ping]) -> Value {
    let ping = |ping: &Ping| {
        json!({
            "hostname": ping.host,
            "pinged": if ping.is_up { "UP" } else { "DOWN" },
            "responding": ping.is_up,
            "latency": ping.micros,
            "mode": ping.role,
            "primary": ping.role == "primary",
        })
    };
    list("pings", pings.iter().map(ping))
}
