//! The numbers of a new job that Slurm's commands work out from other options, and that scripts therefore expect.

use std::collections::BTreeSet;

use gres::{Amount, Item};
use proto::Resources;

/// Nothing if the field reads as it was given.
pub(super) fn number(name: &str, ask: &Resources) -> Option<u32> {
    match name {
        "num_tasks" if ask.ntasks.is_none() => tasks_of_gpus(ask),
        "min_nodes" if ask.min_nodes.is_none() => named_nodes(ask),
        "cpus_per_task" if ask.cpus_per_task.is_none() => {
            cpus_per_task(ask).or_else(|| ask.cpus_per_gpu?.checked_mul(gpus_per_task(ask)?))
        }
        "pn_min_cpus" => cpus_per_task(ask).filter(|&cpus| Some(cpus) > ask.min_cpus_per_node),
        _ => None,
    }
}

/// `min_cpus`.
pub(super) fn least_cpus(ask: &Resources) -> u32 {
    if ask.overcommit {
        return least_nodes(ask);
    }
    least_tasks(ask).saturating_mul(ask.cpus_per_task.or_else(|| number("cpus_per_task", ask)).unwrap_or(1))
}

/// Makes the job ask for so many CPUs in all, unless it does already.
pub(super) fn raise_cpus(ask: &mut Resources, cpus: u32) {
    if cpus <= least_cpus(ask) {
        return;
    }
    let tasks = least_tasks(ask);
    // Such tasks may be on any number of nodes.
    if tasks > 1 && ask.min_nodes.is_none() && ask.cpus_per_gpu.is_none() {
        ask.cpus_per_task = Some(cpus.div_ceil(tasks));
    } else {
        ask.min_cpus_per_node = ask.min_cpus_per_node.max(Some(cpus.div_ceil(least_nodes(ask))));
    }
}

fn least_nodes(ask: &Resources) -> u32 {
    ask.min_nodes.or_else(|| named_nodes(ask)).unwrap_or(1).max(1)
}

fn least_tasks(ask: &Resources) -> u32 {
    ask.ntasks.unwrap_or_else(|| least_nodes(ask).saturating_mul(ask.ntasks_per_node.unwrap_or(1)))
}

fn named_nodes(ask: &Resources) -> Option<u32> {
    let names: BTreeSet<String> = conf::hostlist::expand(ask.nodelist.as_deref()?).ok()?.into_iter().collect();
    names.len().try_into().ok()
}

fn cpus_per_task(ask: &Resources) -> Option<u32> {
    ask.cpus_per_task.or_else(|| gres::parse_tres_per_task(ask.tres_per_task.as_deref()?).ok()?.0)
}

fn tasks_of_gpus(ask: &Resources) -> Option<u32> {
    let in_all = counted_by(ask.gpus.as_deref());
    let Some(tasks) = ask.ntasks_per_gpu else { return in_all?.checked_div(gpus_per_task(ask)?) };
    let as_gres = || whole_gpus(&gres::parse_gres(ask.gres.as_deref()?).ok()?);
    let on_all_nodes = || counted_by(ask.gpus_per_node.as_deref()).or_else(as_gres)?.checked_mul(least_nodes(ask));
    in_all.or_else(on_all_nodes)?.checked_mul(tasks)
}

fn gpus_per_task(ask: &Resources) -> Option<u32> {
    let as_tres = || whole_gpus(&gres::parse_tres_per_task(ask.tres_per_task.as_deref()?).ok()?.1);
    counted_by(ask.gpus_per_task.as_deref()).or_else(as_tres)
}

/// For the value of an option such as `--gpus`. One that cannot be read is refused later.
fn counted_by(value: Option<&str>) -> Option<u32> {
    whole_gpus(&gres::parse_gpus("--gpus", value?).ok()?)
}

fn whole_gpus(items: &[Item]) -> Option<u32> {
    let mut total = 0u64;
    for item in items.iter().filter(|item| item.name == gres::GPU) {
        let Amount::Count(count) = item.amount else { return None };
        total = total.saturating_add(count);
    }
    total.try_into().ok().filter(|&total| total > 0)
}
