//! Puts together what a step's nodes have measured.

use super::{Consumption, Extreme, GpuUse, Measured, Peak};
use crate::{Spread, TaskUsage, Usage};

/// Sums what a step's nodes report, and finds the tasks that used most and least.
pub fn measure(nodes: &[(&str, &Usage)], tasks: u32) -> Option<Measured> {
    let (heaviest_node, heaviest) = nodes.iter().rev().max_by_key(|(_, usage)| usage.max_rss)?;
    let tasks_per_node = u64::from(tasks).div_ceil(nodes.len() as u64).max(1);
    let sum =
        |amount: &dyn Fn(&Usage) -> u64| nodes.iter().fold(0, |sum: u64, (_, usage)| sum.saturating_add(amount(usage)));
    // Each gives the least and the most, and the sum.
    let range = |by_task: fn(&TaskUsage) -> Spread, of_node: &dyn Fn(&Usage) -> u64| {
        let ends: Vec<(Extreme, Extreme)> = nodes
            .iter()
            .map(|&(node, usage)| match usage.by_task.as_deref().map(by_task) {
                Some(spread) if tasks > 1 => ends_of(spread, node),
                // One task's is the node's sum. So is all that a supervisor of format 1 tells, of which this is the mean.
                _ => {
                    let task = (tasks == 1).then_some(0);
                    let mean = Extreme { value: of_node(usage) / tasks_per_node, node: node.into(), task };
                    (mean.clone(), mean)
                }
            })
            .collect();
        let least = ends.iter().map(|ends| &ends.0).min_by_key(|least| least.value);
        let most = ends.iter().rev().map(|ends| &ends.1).max_by_key(|most| most.value);
        (least.cloned().unwrap_or_default(), most.cloned().unwrap_or_default(), sum(of_node))
    };
    let has_range = tasks > 1 && nodes.iter().all(|(_, usage)| usage.by_task.is_some());
    let peak = |Extreme { value, node, task }, opposite, total| Peak {
        value,
        node,
        task,
        total,
        opposite: has_range.then_some(opposite),
    };
    let highest = |(least, most, total)| peak(most, least, total);
    let (least_cpu, most_cpu, all_cpu) =
        range(|tasks| tasks.cpu_micros, &|usage| usage.user_micros.saturating_add(usage.system_micros));
    let (least_rss, _, all_rss) = range(|tasks| tasks.rss, &|usage| usage.total_rss);
    let most_rss =
        Extreme { value: heaviest.max_rss, node: (*heaviest_node).into(), task: Some(heaviest.max_rss_rank) };
    let all_vm_size = |usage: &Usage| match &usage.by_task {
        Some(tasks) => tasks.vm_size.total,
        None => usage.max_vm_size.saturating_mul(tasks_per_node),
    };
    Some(Measured {
        consumed: Consumption {
            user_micros: sum(&|usage| usage.user_micros),
            system_micros: sum(&|usage| usage.system_micros),
            energy_joules: sum(&|usage| usage.devices.iter().filter_map(|device| device.energy_joules).sum()),
        },
        least_cpu: peak(least_cpu, most_cpu, all_cpu),
        rss: peak(most_rss, least_rss, all_rss),
        vm_size: highest(range(|tasks| tasks.vm_size, &all_vm_size)),
        pages: highest(range(|tasks| tasks.major_faults, &|usage| usage.major_faults)),
        read: highest(range(|tasks| tasks.read_bytes, &|usage| usage.read_bytes)),
        written: highest(range(|tasks| tasks.written_bytes, &|usage| usage.written_bytes)),
        gpus: nodes.iter().flat_map(|(node, usage)| gpus_of(node, usage)).collect(),
        pids: nodes.iter().flat_map(|(_, usage)| &usage.pids).copied().collect(),
    })
}

fn ends_of(spread: Spread, node: &str) -> (Extreme, Extreme) {
    let extreme = |value, rank| Extreme { value, node: node.into(), task: Some(rank) };
    (extreme(spread.least, spread.least_rank), extreme(spread.most, spread.most_rank))
}

fn gpus_of(node: &str, usage: &Usage) -> impl Iterator<Item = GpuUse> {
    usage.devices.iter().map(move |device| GpuUse {
        node: node.into(),
        device: device.device,
        seconds: device.seconds,
        utilization: device.utilization,
        peak_memory: device.peak_memory_mb.map(|size| size.saturating_mul(1 << 20)),
        memory: device.memory_mb.map(|size| size.saturating_mul(1 << 20)),
        energy_joules: device.energy_joules,
        idle_seconds: device.idle_seconds.unwrap_or(0),
        errors: device.errors.into(),
    })
}
