//! The records of nodes, partitions, reservations, licenses and the topology.

use conf::units::format_seconds;
use proto::query::{LicenseInfo, NodeInfo, PartitionInfo, ReservationInfo, TopologyInfo};

use super::record::Records;
use crate::query::cell::or;

const UNLIMITED: &str = "UNLIMITED";

pub(super) fn node(records: &mut Records, node: &NodeInfo, details: bool) {
    records.word("NodeName", &node.name).given("Arch", &node.architecture);
    records.word("CoresPerSocket", node.cores_per_socket);
    records.line().word("CPUAlloc", node.allocated_cpus).word("CPUEfctv", node.effective_cpus);
    records.word("CPUTot", node.cpus);
    records.word("CPULoad", format_args!("{:.2}", f64::from(node.load.unwrap_or(0)) / 100.0));
    records.line().text("AvailableFeatures", &node.features.join(","));
    records.line().text("ActiveFeatures", &node.active_features.join(",")).line().text("Gres", &node.gres);
    if details {
        records.line().word("GresDrain", or(&node.gres_drained, "N/A")).line().text("GresUsed", &node.gres_used);
    }
    records.line().word("NodeAddr", &node.address).word("NodeHostName", &node.hostname).word("Port", node.port);
    records.given("Version", &node.version).line().given("OS", &node.operating_system);
    records.line().word("RealMemory", node.memory_mb).word("AllocMem", node.allocated_memory_mb);
    records.or("FreeMem", node.free_memory_mb, "N/A").word("Sockets", node.sockets).word("Boards", node.boards);
    let nonzero = |count: u64| if count == 0 { String::new() } else { count.to_string() };
    records.line().given("CoreSpecCount", &nonzero(node.specialized_cores.into()));
    records.given("CPUSpecList", &node.specialized_cpus);
    records.given("MemSpecLimit", &nonzero(node.specialized_memory_mb));
    records.line().given("RestrictedCoresPerGPU", &nonzero(node.restricted_cores_per_gpu.into()));
    records.line().word("State", node.state.names().join("+"));
    records.word("ThreadsPerCore", node.threads_per_core).word("TmpDisk", node.tmp_disk_mb).word("Weight", node.weight);
    records.word("Owner", or(&node.owner, "N/A")).word("MCS_label", or(&node.mcs_label, "N/A"));
    records.line().given("NextState", &node.next_state);
    records.line().given("Partitions", &node.partitions.join(","));
    records.line().time("BootTime", node.boot_time, "None").time("SlurmdStartTime", node.daemon_start, "None");
    records.line().time("LastBusyTime", node.last_busy, "Unknown").time("ResumeAfterTime", node.resume_after, "None");
    records.or("SuspendTime", node.suspend_time, "INFINITE");
    records.line().word("CfgTRES", &node.configured_tres).line().word("AllocTRES", &node.allocated_tres);
    records.line().word("CurrentWatts", node.watts.unwrap_or(0));
    match node.reason_time.map(|time| records.clock.format(time)) {
        Some(time) => records.line().word("Reason", format_args!("{} [{}@{time}]", node.reason, node.reason_user)),
        None => records.line().given("Reason", &node.reason),
    };
    records.line().given("Comment", &node.comment).line().given("Extra", &node.extra);
    records.line().given("InstanceId", &node.instance_id).given("InstanceType", &node.instance_type);
    records.line().given("ReservationName", &node.reservation).end();
}

fn exclusivity(partition: &PartitionInfo) -> &'static str {
    if partition.exclusive_topology {
        "TOPO"
    } else if partition.oversubscribe == "EXCLUSIVE" {
        "NODE"
    } else if partition.exclusive_user {
        "USER"
    } else {
        "NO"
    }
}

pub(super) fn partition(records: &mut Records, partition: &PartitionInfo) {
    records.word("PartitionName", &partition.name).line().word("AllowGroups", or(&partition.allow_groups, "ALL"));
    let access = [
        ("Accounts", &partition.allow_accounts, &partition.deny_accounts),
        ("Qos", &partition.allow_qos, &partition.deny_qos),
    ];
    for (noun, allowed, denied) in access {
        if denied.is_empty() {
            records.word(&format!("Allow{noun}"), or(allowed, "ALL"));
        } else {
            records.word(&format!("Deny{noun}"), denied);
        }
    }
    records.line().word("AllocNodes", or(&partition.alloc_nodes, "ALL")).given("Alternate", &partition.alternate);
    records
        .yes_no("Default", partition.is_default)
        .given("CpuBind", &partition.cpu_bind)
        .word("QoS", or(&partition.qos, "N/A"));
    records.line().minutes("DefaultTime", partition.default_time, "NONE");
    records.yes_no("DisableRootJobs", partition.disable_root_jobs);
    records.word("Exclusive", exclusivity(partition));
    // Slurm 26.05 has only the key above, and scripts for earlier ones look for these.
    records.given("ExclusiveUser", if partition.exclusive_user { "YES" } else { "" });
    records.given("ExclusiveTopo", if partition.exclusive_topology { "YES" } else { "" });
    records.word("GraceTime", partition.grace_seconds).yes_no("Hidden", partition.hidden);
    records.line().or("MaxNodes", partition.max_nodes, UNLIMITED).minutes("MaxTime", partition.max_time, UNLIMITED);
    records.word("MinNodes", partition.min_nodes).yes_no("LLN", partition.least_loaded);
    records.or("MaxCPUsPerNode", partition.max_cpus_per_node, UNLIMITED);
    records.or("MaxCPUsPerSocket", partition.max_cpus_per_socket, UNLIMITED).line().text("Nodes", &partition.nodelist);
    records.line().word("PriorityJobFactor", partition.priority_job_factor);
    records.word("PriorityTier", partition.priority_tier);
    records.yes_no("RootOnly", partition.root_only).yes_no("ReqResv", partition.requires_reservation);
    records.word("OverSubscribe", &partition.oversubscribe).line();
    match partition.over_time_limit {
        Some(u32::MAX) => records.word("OverTimeLimit", UNLIMITED),
        limit => records.or("OverTimeLimit", limit, "NONE"),
    };
    records.word("PreemptMode", &partition.preempt_mode);
    records.line().word("State", &partition.state).word("TotalCPUs", partition.total_cpus);
    records.word("TotalNodes", partition.total_nodes);
    records.word("SelectTypeParameters", or(&partition.select_type_parameters, "NONE"));
    records.line().text("JobDefaults", &partition.job_defaults).line();
    let memory = [
        ("Def", partition.def_mem_per_cpu, partition.def_mem_per_node),
        ("Max", partition.max_mem_per_cpu, partition.max_mem_per_node),
    ];
    for (kind, per_cpu, per_node) in memory {
        match per_cpu {
            Some(size) => records.word(&format!("{kind}MemPerCPU"), size),
            None => records.or(&format!("{kind}MemPerNode"), per_node, UNLIMITED),
        };
    }
    records.line().text("TRES", &partition.tres).line().given("TRESBillingWeights", &partition.billing_weights);
    if let Some(power) = &partition.power {
        let seconds = |time: Option<u32>| match time {
            None => "GLOBAL".to_owned(),
            Some(u32::MAX) => "INFINITE".to_owned(),
            Some(seconds) => seconds.to_string(),
        };
        records.line().word("ResumeTimeout", seconds(power.resume_timeout));
        records.word("SuspendTimeout", seconds(power.suspend_timeout)).word("SuspendTime", seconds(power.suspend_time));
        records.yes_no("PowerDownOnIdle", power.power_down_on_idle);
    }
    records.line().given("Topology", &partition.topology).end();
}

pub(super) fn reservation(records: &mut Records, reservation: &ReservationInfo) {
    records.word("ReservationName", &reservation.name);
    records.time("StartTime", Some(reservation.start), "").time("EndTime", Some(reservation.end), "");
    records.word("Duration", format_seconds(reservation.end.abs_diff(reservation.start)));
    records.line().text("Nodes", &reservation.nodelist).word("NodeCnt", reservation.nodes);
    records.word("CoreCnt", reservation.cores);
    records.text("Features", &reservation.features).text("PartitionName", &reservation.partition);
    let flags = reservation.flags.iter().map(|flag| match reservation.purge_after {
        Some(seconds) if flag == "PURGE_COMP" => format!("{flag}={}", format_seconds(seconds)),
        _ => flag.clone(),
    });
    records.word("Flags", flags.collect::<Vec<_>>().join(","));
    for part in &reservation.parts {
        records.inner_line().word("NodeName", &part.node).word("CoreIDs", &part.cores).given("GRES", &part.gres);
    }
    records.line().text("TRES", &reservation.tres);
    records.line().text("AllowedPartitions", &reservation.allowed_partitions).text("QOS", &reservation.qos);
    records.line().text("Users", &reservation.users).text("Groups", &reservation.groups);
    records.text("Accounts", &reservation.accounts);
    records.text("Licenses", &reservation.licenses).word("State", reservation.state()).text("BurstBuffer", "");
    records.line().text("MaxStartDelay", "").line().given("Comment", &reservation.comment).end();
}

pub(super) fn license(records: &mut Records, license: &LicenseInfo) {
    records.word("LicenseName", &license.name).line().word("Total", license.total).word("Used", license.used);
    records.word("Free", license.total.saturating_sub(license.used)).word("Reserved", license.reserved);
    records.word("Remote", "no").end_line();
}

pub(super) fn topology(records: &mut Records, topology: &TopologyInfo) {
    for switch in &topology.switches {
        records.word("SwitchName", &switch.name).word("Level", switch.level).word("LinkSpeed", switch.link_speed);
        records.given("Nodes", &switch.nodelist).given("Switches", &switch.switches).end_line();
    }
    for (index, (name, nodes)) in topology.blocks.iter().enumerate() {
        records.word("BlockName", name).word("BlockIndex", index).given("Nodes", nodes);
        records.word("BlockSize", topology.block_size).end_line();
    }
}
