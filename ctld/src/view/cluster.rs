//! Partitions, reservations, licenses, the topology and the counters.

use conf::{Access, Memory, SelectUnit, Topology, hostlist};
use itertools::Itertools;
use proto::query::{
    CycleStatistics, Diagnostics, LicenseInfo, PartitionInfo, PartitionPower, ReservationInfo, SwitchInfo, TopologyInfo,
};
use proto::{Refusal, Time};
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{Job, Partition, Reservation, Snapshot};

use super::access::{View, require_public};
use super::detail::license_list;
use super::nodes::capacity;
use super::parts::Parts;

pub fn partitions(view: &View, all: bool) -> Result<Vec<PartitionInfo>, Refusal> {
    require_public(view.private.partitions, "partitions")?;
    let listed = view.snapshot.policy.partitions.iter().filter(|partition| all || view.lists_partition(partition));
    Ok(listed.map(|partition| partition_info(view, partition)).collect())
}

fn partition_info(view: &View, partition: &Partition) -> PartitionInfo {
    let snapshot = view.snapshot;
    let config = &partition.config;
    let cluster = &snapshot.config;
    let nodes: Vec<_> = partition.nodes.iter().filter_map(|id| snapshot.nodes.get(id)).collect();
    let mut tres = Tres::of(0, 0, nodes.len() as u64);
    for node in &nodes {
        tres.add_all(&capacity(snapshot, node));
    }
    snapshot.policy.ledger.bill(&config.name, &mut tres);
    let (allow_accounts, deny_accounts) = access_lists(&config.accounts);
    let (allow_qos, deny_qos) = access_lists(&config.qos_access);
    let (def_mem_per_cpu, def_mem_per_node) = per_cpu_or_node(config.defaults.memory);
    let (max_mem_per_cpu, max_mem_per_node) = per_cpu_or_node(config.defaults.max_memory);
    let preempt_mode = config.preempt_mode.unwrap_or(cluster.preempt.mode).name();
    let gang = if cluster.preempt.gang && config.preempt_mode.is_none() { "GANG," } else { "" };
    PartitionInfo {
        name: config.name.clone(),
        is_default: snapshot.policy.default_partition.as_ref() == Some(&config.name),
        state: config.state.name().to_owned(),
        nodelist: hostlist::compress_sorted(nodes.iter().map(|node| &node.name)),
        node_sets: config
            .nodes
            .split(',')
            .filter(|name| cluster.node_sets.iter().any(|set| set.name == *name))
            .join(","),
        total_nodes: nodes.len() as u32,
        total_cpus: nodes.iter().map(|node| u64::from(node.config.cpus)).sum(),
        tres: snapshot.policy.ledger.shown(&tres).to_string(),
        billing_weights: config.tres_billing_weights_text.clone().unwrap_or_default(),
        allow_groups: config.allow_groups.as_deref().unwrap_or_default().join(","),
        allow_accounts,
        deny_accounts,
        allow_qos,
        deny_qos,
        alloc_nodes: hostlist::compress(config.alloc_nodes.iter().flatten()),
        alternate: config.alternate.clone().unwrap_or_default(),
        qos: config.qos.clone().unwrap_or_default(),
        default_time: config.default_time_mins,
        max_time: config.max_time_mins,
        over_time_limit: config.over_time_limit_mins.map(|limit| limit.unwrap_or(u32::MAX)),
        grace_seconds: config.grace_time_secs,
        min_nodes: config.min_nodes,
        max_nodes: config.max_nodes,
        max_cpus_per_node: config.max_cpus_per_node,
        max_cpus_per_socket: config.max_cpus_per_socket,
        def_mem_per_cpu,
        def_mem_per_node,
        max_mem_per_cpu,
        max_mem_per_node,
        job_defaults: config.defaults.job_defaults().replace("(null)", ""),
        priority_job_factor: config.priority_job_factor.into(),
        priority_tier: config.priority_tier.into(),
        oversubscribe: config.over_subscribe.to_string(),
        preempt_mode: format!("{gang}{preempt_mode}").replace(",OFF", ""),
        select_type_parameters: config.select_parameters.map(select_parameters).unwrap_or_default(),
        hidden: config.hidden,
        root_only: config.root_only,
        disable_root_jobs: config.disable_root_jobs.unwrap_or(cluster.jobs.disable_root_jobs),
        exclusive_user: config.exclusive_user,
        exclusive_topology: config.exclusive_topology,
        topology: config.topology.clone().unwrap_or_default(),
        least_loaded: config.least_loaded,
        requires_reservation: config.req_resv,
        cpu_bind: config.cpu_bind.unwrap_or_default().to_owned(),
        power: cluster.power.is_saved().then(|| PartitionPower {
            resume_timeout: config.resume_timeout_secs,
            suspend_timeout: config.suspend_timeout_secs,
            suspend_time: config.suspend_time_secs.map(|seconds| seconds.unwrap_or(u32::MAX)),
            power_down_on_idle: config.power_down_on_idle,
        }),
    }
}

pub fn reservations(view: &View) -> Vec<ReservationInfo> {
    let seen = view.snapshot.reservations.values().filter(|reservation| view.sees_reservation(reservation));
    seen.map(|reservation| reservation_info(view, reservation)).collect()
}

fn reservation_info(view: &View, reservation: &Reservation) -> ReservationInfo {
    let nodes = || reservation.nodes.iter().filter_map(|name| view.snapshot.nodes.named(name));
    let whole = || Parts {
        lines: Vec::new(),
        tres: Tres::of(nodes().map(|node| u64::from(node.config.cpus)).sum(), 0, 0),
        cores: nodes().map(|node| u64::from(node.config.cores())).sum(),
    };
    let Parts { lines, mut tres, cores } =
        if reservation.is_partial() { Parts::of(view, reservation) } else { whole() };
    for (name, count) in &reservation.licenses {
        tres.add(TresName::license(name), (*count).into());
    }
    let (start, end) = reservation.times(view.now);
    ReservationInfo {
        name: reservation.name.clone(),
        start,
        end,
        active: reservation.is_active(view.now),
        nodelist: hostlist::compress_sorted(&reservation.nodes),
        nodes: reservation.nodes.len() as u32,
        cores,
        parts: lines,
        tres: tres.to_string(),
        features: reservation.features.clone().unwrap_or_default(),
        partition: reservation.partition.clone().unwrap_or_default(),
        flags: reservation.flags.words().into_iter().map(str::to_owned).collect(),
        users: reservation.users.join(","),
        groups: reservation.groups.join(","),
        accounts: reservation.accounts.join(","),
        qos: reservation.qos.join(","),
        allowed_partitions: reservation.allowed_partitions.join(","),
        purge_after: reservation.flags.purge_after.map(i64::unsigned_abs),
        licenses: license_list(&reservation.licenses),
        comment: reservation.comment.clone().unwrap_or_default(),
    }
}

pub fn licenses(view: &View) -> Vec<LicenseInfo> {
    let reserved = |name: &String| {
        let active = view.snapshot.reservations.values().filter(|reservation| reservation.is_active(view.now));
        let counts = active.flat_map(|reservation| &reservation.licenses).filter(|(own, _)| own == name);
        counts.map(|(_, count)| u64::from(*count)).sum()
    };
    let licenses = view.snapshot.licenses.iter().map(|(name, license)| LicenseInfo {
        name: name.clone(),
        total: license.total.into(),
        used: license.used.into(),
        reserved: reserved(name),
    });
    licenses.collect()
}

pub(super) fn topology(snapshot: &Snapshot) -> TopologyInfo {
    let topologies = &snapshot.config.topologies;
    let named = topologies.all().map(|(name, topology)| (name.to_owned(), topology_info(snapshot, topology)));
    TopologyInfo { named: named.collect(), ..topology_info(snapshot, topologies.cluster_default()) }
}

fn topology_info(snapshot: &Snapshot, topology: &Topology) -> TopologyInfo {
    let mut info = TopologyInfo::default();
    match topology {
        Topology::Flat => {}
        Topology::Tree(switches) => info.switches.extend(switches.iter().map(|switch| SwitchInfo {
            name: switch.name.clone(),
            level: switch.level,
            link_speed: switch.link_speed,
            nodelist: hostlist::compress(&switch.nodes),
            switches: hostlist::compress(&switch.switches),
        })),
        Topology::Blocks { blocks, sizes } => {
            info.blocks.extend(blocks.iter().map(|block| (block.name.clone(), hostlist::compress(&block.nodes))));
            let smallest = blocks.iter().map(|block| block.nodes.len() as u32).min();
            info.block_size = sizes.first().copied().or(smallest).unwrap_or(0);
        }
        Topology::Cliques { sizes, .. } => {
            let cliques = snapshot.cluster.cliques();
            let largest = cliques.iter().map(|(_, nodes)| nodes.len()).max();
            info.block_size = sizes.first().copied().or(largest).unwrap_or(0);
            info.blocks.extend(cliques.into_iter().map(|(name, nodes)| (name, snapshot.nodes.hostlist(nodes.iter()))));
        }
    }
    info
}

pub(super) fn diagnostics(snapshot: &Snapshot, now: Time) -> Diagnostics {
    let (since, earlier) = snapshot.stats_at_reset.unwrap_or((snapshot.started, Default::default()));
    let stats = snapshot.stats.since(&earlier);
    let count = |test: fn(&Job) -> bool| {
        snapshot.jobs.unfinished().filter(|job| test(job)).map(|job| u64::from(job.task_count())).sum()
    };
    let pending = count(Job::is_pending);
    // Backfill runs in the same slices as the main scheduler, so the two have their times in common.
    let slices = CycleStatistics {
        last_micros: stats.last_cycle_micros,
        max_micros: stats.max_cycle_micros,
        mean_micros: stats.total_cycle_micros / stats.cycles.max(1),
        total_micros: stats.total_cycle_micros,
        last_queue_length: pending,
        ..CycleStatistics::default()
    };
    Diagnostics {
        now,
        since,
        submitted: stats.submitted,
        started: stats.started,
        completed: stats.completed,
        cancelled: stats.cancelled,
        failed: stats.failed,
        pending,
        running: count(Job::is_started),
        backfilled_components: stats.backfilled_components,
        is_backfilling: stats.is_sweeping,
        backfilled: stats.backfilled,
        backfilled_since_start: snapshot.stats.backfilled,
        main: CycleStatistics {
            cycles: stats.passes,
            last_depth: stats.last_pass_depth,
            total_depth: stats.pass_depth,
            ..slices
        },
        backfill: CycleStatistics {
            cycles: stats.sweeps,
            last_when: (stats.sweeps > 0).then_some(stats.last_sweep),
            last_depth: stats.last_sweep_depth,
            total_depth: stats.sweep_depth,
            total_queue_length: stats.sweep_queue_length,
            ..if stats.sweeps > 0 { slices } else { CycleStatistics::default() }
        },
        ..Diagnostics::default()
    }
}

/// Those allowed and those denied.
fn access_lists(access: &Access) -> (String, String) {
    match access {
        Access::All => Default::default(),
        Access::Allow(names) => (names.join(","), String::new()),
        Access::Deny(names) => (String::new(), names.join(",")),
    }
}

fn per_cpu_or_node(memory: Option<Memory>) -> (Option<u64>, Option<u64>) {
    match memory {
        None => (None, None),
        Some(Memory::PerCpu(size)) => (Some(size), None),
        Some(Memory::PerNode(size)) => (None, Some(size)),
    }
}

/// The words of SelectTypeParameters that hold in a partition.
pub(super) fn select_type(snapshot: &Snapshot, partition: &str) -> Vec<String> {
    let select = &snapshot.config.select;
    let own = snapshot.policy.partition(partition).map(|partition| &partition.config);
    let unit = own.and_then(|own| own.select_parameters).unwrap_or((select.unit, select.memory));
    let switches = [
        ("CR_ONE_TASK_PER_CORE", select.one_task_per_core),
        ("CR_CORE_DEFAULT_DIST_BLOCK", select.core_default_dist_block),
        ("CR_LLN", select.least_loaded),
        ("CR_PACK_NODES", select.pack_nodes),
        ("LL_SHARED_GRES", select.least_loaded_shared_gres),
        ("MULTIPLE_SHARING_GRES_PJ", select.multiple_sharing_gres),
        ("ENFORCE_BINDING_GRES", select.enforce_binding_gres),
        ("ONE_TASK_PER_SHARING_GRES", select.one_task_per_sharing_gres),
    ];
    let words = switches.into_iter().filter(|(_, is_set)| *is_set).map(|(word, _)| word.to_owned());
    std::iter::once(select_parameters(unit)).chain(words).collect()
}

fn select_parameters((unit, has_memory): (SelectUnit, bool)) -> String {
    format!("CR_{unit:?}{}", if has_memory { "_MEMORY" } else { "" }).to_uppercase()
}
