//! Works out the options of sbatch from a job's totals, which are all that a history has.

use gres::GPU;
use itertools::Itertools;
use proto::accounting::{Amount, Tres, TresName};
use proto::{JobOptions, Resources};

use super::past::PastJob;

pub(super) fn options(job: &PastJob) -> JobOptions {
    let license =
        |(name, count): (&TresName, u64)| Some(format!("{}:{count}", name.as_str().strip_prefix("license/")?));
    JobOptions {
        name: "replay".into(),
        partition: job.partition.clone(),
        account: job.account.clone(),
        qos: job.qos.clone(),
        time_limit: job.time_limit,
        licenses: list(job.requested.counts().filter_map(license)),
        ..JobOptions::default()
    }
}

/// The job on exactly the nodes that it asked for, each with the same share if the totals divide.
pub(super) fn on_its_nodes(job: &PastJob) -> Resources {
    let tres = &job.requested;
    let nodes = node_count(tres);
    let cpus = tres.get(&TresName::Cpu);
    let gpus = gres_items(tres, true);
    let are_gpus_even = gpus.iter().all(|(_, amount)| !amount.is_whole() || amount.floor().is_multiple_of(nodes));
    let node_range = Resources { min_nodes: count(nodes), max_nodes: count(nodes), ..Resources::default() };
    if !cpus.is_multiple_of(nodes) || !are_gpus_even {
        return with_totals(job, node_range);
    }
    let share = |(name, amount): &(&str, Amount)| gpu_word(name, Amount::from_f64(amount.to_f64() / nodes as f64));
    Resources {
        cpus_per_task: count(cpus / nodes),
        mem_per_node: size(tres.get(&TresName::Mem), nodes),
        gpus_per_node: list(gpus.iter().map(share)),
        gres: other_gres(tres),
        constraint: job.constraints.clone(),
        ..node_range
    }
}

/// The same totals on as many nodes as they need. `sbatch -G16` is recorded as asking for one node.
pub(super) fn on_any_nodes(job: &PastJob) -> Resources {
    let mut node_range = Resources::default();
    if let nodes @ 2.. = node_count(&job.requested) {
        node_range.min_nodes = count(nodes);
        node_range.max_nodes = Some(u32::MAX);
        node_range.use_min_nodes = true;
    }
    with_totals(job, node_range)
}

fn with_totals(job: &PastJob, node_range: Resources) -> Resources {
    let tres = &job.requested;
    let cpus = tres.get(&TresName::Cpu);
    let memory = tres.get(&TresName::Mem);
    let gpu_count = PastJob::gpus_in(tres).floor();
    let mut resources = Resources {
        gpus: list(gres_items(tres, true).iter().map(|(name, amount)| gpu_word(name, *amount))),
        gres: other_gres(tres),
        constraint: job.constraints.clone(),
        ..node_range
    };
    // A number of tasks would keep the job to that many nodes.
    if cpus < gpu_count {
        resources.mem_per_gpu = size(memory, gpu_count);
    } else {
        resources.ntasks = count(cpus);
        resources.mem_per_cpu = size(memory, cpus.max(1));
    }
    resources
}

/// Either the GPUs or the other GRES, as `gpu:a100` and an amount. Types are kept where they make up the whole.
fn gres_items(tres: &Tres, wants_gpus: bool) -> Vec<(&str, Amount)> {
    let mut items = Vec::new();
    for name in tres.amounts().filter_map(|(name, _)| name.gres_name()).unique() {
        if (name == GPU) != wants_gpus {
            continue;
        }
        let own = tres.amounts().filter(|(own, _)| own.gres_name() == Some(name));
        let (typed, whole): (Vec<_>, Vec<_>) =
            own.map(|(own, amount)| (own.split().1, amount)).partition(|(label, _)| label.contains(':'));
        let of_all_types = typed.iter().fold(Amount::ZERO, |sum, (_, amount)| sum + *amount);
        items.extend(if whole.iter().all(|(_, total)| *total == of_all_types) { typed } else { whole });
    }
    items
}

/// For each node. Beside GPUs, shards and MPS units only stand for a fraction of one.
fn other_gres(tres: &Tres) -> Option<String> {
    let has_gpus = PastJob::gpus_in(tres) > Amount::ZERO;
    let is_asked = |(label, _): &(&str, Amount)| {
        let name = label.split(':').next().unwrap_or_default();
        !(["gpumem", "gpuutil"].contains(&name) || (has_gpus && gres::is_sharing(name)))
    };
    let items = gres_items(tres, false).into_iter().filter(is_asked);
    list(items.map(|(label, amount)| format!("{label}:{}", amount.ceil().div_ceil(node_count(tres)))))
}

/// `[TYPE:]N`.
fn gpu_word(label: &str, amount: Amount) -> String {
    label.split_once(':').map_or_else(|| amount.to_string(), |(_, kind)| format!("{kind}:{amount}"))
}

fn node_count(tres: &Tres) -> u64 {
    tres.get(&TresName::Node).max(1)
}

fn count(number: u64) -> Option<u32> {
    (number > 0).then(|| u32::try_from(number).unwrap_or(u32::MAX))
}

/// Never zero, which would ask for all of a node's memory.
fn size(total_mb: u64, parts: u64) -> Option<u64> {
    (total_mb > 0).then(|| (total_mb / parts).max(1))
}

fn list(mut items: impl Iterator<Item = String>) -> Option<String> {
    Some(items.join(",")).filter(|text| !text.is_empty())
}
