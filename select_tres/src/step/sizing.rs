//! How many nodes and tasks a step has, and what it needs on each node.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::{Select, SelectUnit};
use gres::{GPU, Invalid};

use super::StepAsk;
use super::inherit::{self, Binding, Merged};
use crate::node::class::Class;
use crate::rejection::{BAD_NODE_COUNT, Conflict, NOT_AVAILABLE, TOO_MANY_CPUS};
use crate::request::options::Options;
use crate::request::resolve::{resolve_options, resource_warnings};
use crate::request::shape::{Count, GresRequest, Shape, Tasks};
use crate::{Defaults, Memory, NodeSet, NodeShare, Request, Resources};

pub(super) struct Sizing {
    pub merged: Merged,
    /// Without the GRES that it inherits. Its memory is zero per node if it names none.
    pub request: Request,
    /// The job's nodes that it may use.
    pub nodes: NodeSet,
    pub takes_all_cpus: bool,
    /// Its tasks follow the job's CPUs on each node.
    pub fills: bool,
    pub warnings: Vec<String>,
}

/// Whether the step's own options pick nodes and leave the tasks to be inherited.
pub(super) fn narrows_nodes(step: &StepAsk) -> bool {
    let StepAsk { own, named, .. } = step;
    let picks = own.min_nodes.or(own.relative).is_some() || !named.required.is_empty() || !named.excluded.is_empty();
    let counts_gpus = own.gpus.is_some() || own.gpus_per_task.is_some();
    (picks || counts_gpus) && own.ntasks.is_none() && step.inherited.ntasks.is_some()
}

fn usable_nodes(step: &StepAsk) -> Result<NodeSet, Invalid> {
    let all = step.allocation.node_set();
    if !step.named.required.iter().all(|node| all.contains(*node)) {
        return Err(Invalid::new(NOT_AVAILABLE, "--nodelist names a node that is not one of the job's"));
    }
    let skipped = step.own.relative.or(step.inherited.relative).unwrap_or(0);
    let in_order = step.allocation.nodes.iter().map(|share| share.node);
    let nodes: NodeSet = in_order.skip(skipped as usize).filter(|node| !step.named.excluded.contains(node)).collect();
    if nodes.is_empty() {
        let invalid = Invalid::new(NOT_AVAILABLE, "--relative and --exclude leave none of the job's nodes");
        if skipped == 0 {
            return Err(invalid.after("Hostlist is empty!  Can't run job."));
        }
        let held = all.len();
        return Err(invalid.after(format!(
            "--relative and SLURM_JOB_NUM_NODES option incompatible with count of allocated nodes ({skipped}+{held}>{held})"
        )));
    }
    Ok(nodes)
}

/// Gives the ask its nodes: its own, or as many of those that it inherits as its other counts can use.
fn with_nodes(step: &StepAsk, merged: &Merged, usable: u32, keeps_tasks: bool) -> Result<Resources, Invalid> {
    let own = step.own;
    let mut ask = merged.ask.clone();
    let listed = step.named.required.iter().copied().collect::<NodeSet>().len();
    let held = step.allocation.nodes.len();
    let inherited = step.inherited.min_nodes.unwrap_or(usable).clamp(1, usable);
    if let Some(asked) = own.min_nodes.filter(|asked| *asked > usable) {
        let note = format!("the step may use {usable} of the job's {held} nodes");
        if asked as usize > held {
            return Err(
                Invalid::new(BAD_NODE_COUNT, note).after(format!("Only allocated {held} nodes asked for {asked}"))
            );
        }
        return Err(Invalid::new(BAD_NODE_COUNT, note));
    }
    let may_shrink = (merged.is_own_size && ask.ntasks_per_node.is_none()) || ask.gpus.is_some();
    let (min, max) = match own.min_nodes {
        Some(min) => (min, own.max_nodes.unwrap_or(min).min(usable)),
        None if listed > 0 => (listed, listed),
        None if may_shrink => (1, inherited),
        None => (inherited, inherited),
    };
    let listed_counts = own.node_counts.as_deref().and_then(|text| conf::node_counts::parse(text).ok());
    let most = max.min(ask.ntasks.unwrap_or(max));
    let largest = listed_counts.and_then(|counts| counts.into_iter().rfind(|count| *count <= most));
    let max = largest.unwrap_or(max);
    ask.min_nodes = largest.or(Some(min));
    ask.max_nodes = Some(max);
    let is_narrowed = own.min_nodes.is_some() || listed > 0 || inherited < held as u32;
    if own.ntasks.is_none() && ask.ntasks_per_node.is_some() && is_narrowed {
        ask.ntasks = None;
    }
    if own.ntasks.is_none() && !keeps_tasks {
        // As many as the job has there, unless the step's GPUs set a lower limit.
        let shares = step.allocation.nodes.iter();
        let there = shares.filter(|share| listed == 0 || step.named.required.contains(&share.node));
        let tasks = there.take(max as usize).map(|share| share.tasks).sum();
        let counts_gpus = own.gpus.is_some() || own.gpus_per_task.is_some();
        ask.ntasks = if tasks == 0 || counts_gpus { None } else { Some(tasks) };
    }
    if listed > 0 && own.min_nodes.is_none() && ask.ntasks.is_some_and(|tasks| tasks < listed) {
        ask.min_nodes = ask.ntasks;
        ask.max_nodes = ask.ntasks;
    }
    // With one task on each node, a node that is busy must be waited for, or the step would shrink.
    if own.min_nodes.is_none() && ask.ntasks.is_none() && ask.gpus.is_none() {
        ask.min_nodes = ask.max_nodes;
    }
    Ok(ask)
}

/// A step that gives CPUs per task and no number of tasks has as many tasks as its job's CPUs have room for.
/// `ask` and `shape` are the step's, with what it inherits.
pub(super) fn fills(step: &StepAsk, ask: &Resources, shape: &Shape, cpus_per_task: Option<u32>) -> bool {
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

impl Sizing {
    pub fn new(step: &StepAsk, keeps_tasks: bool, binding: Binding) -> Result<Self, Invalid> {
        let job = step.job;
        let nodes = usable_nodes(step)?;
        let mut merged = inherit::merge(step, binding)?;
        let tasks_follow_gpus = merged.inherits_gpus && step.own.ntasks.is_none();
        let tasks_per_gpu = if tasks_follow_gpus { merged.ask.ntasks_per_gpu } else { None };
        merged.inherits_gpus &= tasks_per_gpu.is_some() || merged.ask.ntasks_per_gpu.is_none();
        let mut ask = with_nodes(step, &merged, nodes.len(), keeps_tasks)?;
        if let Some(tasks) = tasks_per_gpu {
            // The tasks follow each node's GPUs; see `shape_on`.
            ask.ntasks_per_gpu = None;
            if ask.gpu_bind.is_none() && ask.tres_bind.is_none() {
                ask.gpu_bind = Some(format!("single:{tasks}"));
            }
        }
        let unit = if job.shape.unit == SelectUnit::Cpu { SelectUnit::Cpu } else { SelectUnit::Core };
        let select = Select { unit, memory: true, multiple_sharing_gres: true, ..Select::default() };
        let defaults = Defaults { select, ..Defaults::default() };
        let options = Options::parse(&ask)?;
        let resolved = resolve_options(&ask, Arc::new(ask.clone().into()), &options, &defaults, step.named);
        let mut request = resolved.map_err(|conflict| match conflict {
            Conflict::Unavailable(note) => Invalid::new(TOO_MANY_CPUS, note),
            other => other.into(),
        })?;
        let totals = step.allocation.totals();
        let is_held = |wanted: &&GresRequest| {
            totals.gres.iter().any(|own| {
                own.count > 0 && wanted.accepts(&own.name) && (wanted.fraction.is_none() || gres::is_sharing(&own.name))
            })
        };
        if let Some(wanted) = request.shape.gres.iter().find(|wanted| !is_held(wanted)) {
            if wanted.fraction.is_some() {
                return Err(Invalid::gres("the job has no part of a GPU to divide"));
            }
            return Err(Invalid::gres(format!("the job has no gres/{}", wanted.name)));
        }

        let shape = &mut request.shape;
        shape.slices = true;
        shape.in_job = true;
        if shape.memory == Memory::All {
            shape.memory = Memory::PerNode(0);
        }
        let counts_cpus = ask.cpus_per_task.or(ask.cpus_per_gpu).is_some();
        let is_exact = step.exact || step.own.exclusive.is_some() || counts_cpus;
        let span = Arc::make_mut(&mut request.span);
        span.even = !shape.distribution.pack.unwrap_or(job.pack_nodes);
        span.greedy &= span.even || step.own.max_nodes.is_some();
        let warnings =
            resource_warnings(&Resources { min_nodes: step.own.min_nodes, ntasks: ask.ntasks, ..Resources::default() });
        merged.ask.ntasks_per_gpu = tasks_per_gpu;
        let fills = tasks_per_gpu.is_none() && fills(step, &ask, &request.shape, options.cpus_per_task);
        let nodes = request.span.narrow(&nodes).into_owned();
        Ok(Self { merged, request, nodes, takes_all_cpus: step.whole || !is_exact, fills, warnings })
    }

    /// Adds the GRES that the step inherits, of which the job may have more on one node than on another.
    pub fn shape_on(&self, share: &NodeShare) -> Shape {
        let mut shape = self.request.shape.clone();
        let mut held = BTreeMap::new();
        let devices = share.devices.iter().filter(|own| !own.extra).map(|own| (&own.name, own.units));
        // Other counted resources are left alone, since a step that held them all would keep the next one waiting.
        let counted = share.counted.iter().filter(|own| &*own.name == GPU).map(|own| (&own.name, own.count));
        for (name, count) in devices.chain(counted) {
            let is_on_gpu = &**name == GPU || gres::is_sharing(name);
            let is_inherited = if is_on_gpu { self.merged.inherits_gpus } else { self.merged.inherits_others };
            if is_inherited && !shape.gres.iter().any(|wanted| wanted.name == *name) {
                *held.entry(name.clone()).or_insert(0u64) += count;
            }
        }
        if let Some(per_gpu) = self.merged.ask.ntasks_per_gpu {
            let gpus = share.devices.iter().filter(|own| !own.extra && (&*own.name == GPU || !own.is_whole())).count();
            shape.tasks = Tasks::PerNode(per_gpu.saturating_mul(gpus as u32).max(1));
        }
        let wanted = |(name, count)| GresRequest {
            name,
            kind: None,
            count: Count::Node(count),
            per_socket: None,
            fraction: None,
        };
        shape.gres.extend(held.into_iter().map(wanted));
        // The job's CPUs per GPU may have been for a fraction, which the step inherits as shards.
        if shape.cpus_per_gpu.is_some() && shape.gres.iter().any(|wanted| gres::is_sharing(&wanted.name)) {
            shape.min_cpus = shape.cpus_per_gpu.unwrap_or(1).min(share.cpus.len());
        }
        shape
    }
}
