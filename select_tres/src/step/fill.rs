//! A step that gives CPUs per task and no number of tasks has as many tasks as its job's CPUs have room for.

use super::StepAsk;
use crate::node::class::Class;
use crate::request::shape::{Count, Shape, Tasks};
use crate::{Ask, NodeShare};

/// `ask` and `shape` are the step's, with what it inherits.
pub(super) fn applies(step: &StepAsk, ask: &Ask, shape: &Shape, cpus_per_task: Option<u32>) -> bool {
    let counts = [ask.ntasks, ask.ntasks_per_node, ask.ntasks_per_gpu, step.inherited.ntasks];
    let counts_tasks = counts.iter().any(Option::is_some) || shape.tasks != Tasks::PerNode(1);
    let has_gres_per_task = shape.gres.iter().any(|wanted| matches!(wanted.count, Count::Task(_)));
    // CPUs that came with one task only to round it up to a core, or to pay for its memory, are no room for another.
    let job = &step.job.shape;
    let asked_for_more = job.whole_node || job.min_cpus > 1 || job.cpus_per_gpu.is_some();
    let has_room = asked_for_more || shape.cpus_per_task != job.cpus_per_task;
    cpus_per_task.is_some() && has_room && !counts_tasks && !has_gres_per_task && !step.launcher
}

/// How many tasks the job's CPUs on a node have room for; at least one.
pub(super) fn tasks_on(class: &Class, share: &NodeShare, shape: &Shape) -> u32 {
    let threads = shape.threads_per_core.unwrap_or(class.threads);
    let count = |threads: u32| share.cpus.iter().filter(|cpu| cpu % class.threads < threads).count() as u32;
    let by_cpus = count(threads) / shape.cpus_per_task.max(1);
    let by_cores = shape.tasks_per_core.map_or(u32::MAX, |most| most.saturating_mul(count(1)));
    let by_sockets = shape.tasks_per_socket.map_or(u32::MAX, |most| most.saturating_mul(class.sockets));
    by_cpus.min(by_cores).min(by_sockets).max(1)
}
