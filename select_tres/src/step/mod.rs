//! Gives a step its part of a job.

mod ask;
mod binding;
mod inherit;
mod sizing;
mod tasks;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use gres::Invalid;

pub use self::ask::{StepAsk, StepError, StepLayout, Task};
use self::inherit::Binding;
use self::sizing::Sizing;
use crate::explain::words;
use crate::fit::Fit;
use crate::fit::matcher::{Attempt, Matcher};
use crate::fit::shortage::{Missing, Shortage};
use crate::node::free::Free;
use crate::rejection::{BAD_FEATURE, NOT_AVAILABLE, TOO_MANY_CPUS, TOO_MUCH_MEMORY};
use crate::request::distribution::Ranks;
use crate::request::options::Options;
use crate::request::shape::{Shape, Tasks};
use crate::search::cover::{Goal, Picked, Subset};
use crate::search::divide::divide;
use crate::search::gather::{Group, Tier};
use crate::{
    Allocation, Cluster, DeviceShare, Holding, Memory, Node, NodeId, NodeSet, NodeShare, Request, Terms, Topology,
};

/// One of the job's nodes that the step may use, and what the step would need there.
struct Host<'a> {
    node: &'a Node,
    share: &'a NodeShare,
    shape: Shape,
    /// Whether the step may have the devices that the job holds only for being exclusive.
    extras: bool,
}

/// What the job's other steps hold, by rising node.
#[derive(Default)]
struct Taken<'a>(Vec<&'a NodeShare>);

impl<'a> Taken<'a> {
    fn by(running: &[(u64, &'a Allocation)]) -> Self {
        let mut shares: Vec<&NodeShare> = running.iter().flat_map(|(_, held)| &held.nodes).collect();
        shares.sort_by_cached_key(|share| share.node);
        Self(shares)
    }

    fn on(&self, node: NodeId) -> &[&'a NodeShare] {
        let first = self.0.partition_point(|share| share.node < node);
        let end = self.0.partition_point(|share| share.node <= node);
        &self.0[first..end]
    }

    /// Whether no CPU of the job's share is left.
    fn fills(&self, own: &NodeShare) -> bool {
        let shares = self.on(own.node);
        !shares.is_empty() && own.cpus.iter().all(|cpu| shares.iter().any(|share| share.cpus.contains(cpu)))
    }
}

impl Host<'_> {
    fn fit<'a>(&'a self, sizing: &'a Sizing, taken: &Taken) -> Result<Fit<'a>, Shortage> {
        let class = &self.node.class;
        let holding = |share: &&NodeShare| Holding::new(0, 0, NodeShare::clone(share), Terms::default(), 0);
        let holdings: Vec<Holding> = taken.on(self.share.node).iter().map(holding).collect();
        let free = Free::within(class, self.share, self.extras).without(class, &holdings);
        Missing::WholeNode.unless(!sizing.takes_all_cpus || holdings.iter().all(|own| own.share.cpus.is_empty()))?;
        let attempt = Attempt::plain(&self.shape, &sizing.request.span.constraint, 0);
        Ok(Fit::new(Rc::new(Matcher::new(attempt, class, None)?), Arc::new(free)))
    }

    /// Gives it a task for each that the job's CPUs have room for, or fewer if the step's memory runs out first.
    fn fill(&mut self, sizing: &Sizing) {
        for tasks in (1..=sizing::tasks_on(&self.node.class, self.share, &self.shape)).rev() {
            self.shape.tasks = Tasks::PerNode(tasks);
            if self.fit(sizing, &Taken::default()).and_then(|fit| fit.capacity()).is_ok() {
                return;
            }
        }
    }
}

/// `hosts` are in the order of their ranks, and so is the result.
fn select(topology: &Topology, sizing: &Sizing, hosts: &[Host], taken: &Taken) -> Option<Vec<NodeShare>> {
    let Request { shape, span, .. } = &sizing.request;
    // A tier for each node keeps them in that order.
    let group = |(host, place)| {
        let group = Group::new(Host::fit(host, sizing, taken).ok()?, Tier::of_weight(place), host.share.node.into())?;
        Some((host.share.node, group))
    };
    let groups: Vec<_> = hosts.iter().zip(0..).filter_map(group).collect();
    let pick = |nodes: &NodeSet| {
        let usable = groups.iter().filter(|(node, _)| nodes.contains(*node)).map(|(node, group)| (*node, group));
        let (given, others): (Picked, Picked) = usable.partition(|(node, _)| span.required.binary_search(node).is_ok());
        if given.len() < span.required.len() {
            return None;
        }
        let subsets: Vec<Subset> =
            others.into_iter().map(|(_, group)| Subset { group, nodes: group.nodes.clone() }).collect();
        divide(shape, span, Goal::new(shape, span).cover(&subsets, &given)?)
    };
    let usable: NodeSet = groups.iter().map(|(node, _)| *node).collect();
    let anywhere = pick(&usable)?;
    let count = anywhere.len();
    if count == 1 {
        return Some(anywhere);
    }
    let close = topology.narrower(&usable, count as u32).find_map(|mut level| {
        level.sort_by_cached_key(|nodes| groups.iter().position(|(node, _)| nodes.contains(*node)));
        level.into_iter().filter_map(pick).find(|shares| shares.len() == count)
    });
    let mut shares = close.unwrap_or(anywhere);
    let places: BTreeMap<_, _> = groups.iter().map(|(node, group)| (*node, group.tier)).collect();
    shares.sort_by_key(|share| places.get(&share.node));
    Some(shares)
}

/// Why the step does not fit even when it is the job's only one.
fn refusal(sizing: &Sizing, hosts: &[Host]) -> Invalid {
    let share = sizing.request.shape.even_share(sizing.request.span.max);
    let shortage_on = |host: &Host| host.fit(sizing, &Taken::default()).and_then(|fit| fit.check(&share)).err();
    let shortages = hosts.iter().filter_map(|host| Some((shortage_on(host)?, &host.shape)));
    let Some((shortage, shape)) =
        shortages.min_by_key(|(shortage, _)| (shortage.what, std::cmp::Reverse(shortage.have)))
    else {
        return Invalid::new(NOT_AVAILABLE, "the job's nodes cannot meet all of the step's counts together");
    };
    let phrase = match shortage.what {
        Missing::Gres(_) | Missing::Locality => gres::INVALID_GRES,
        Missing::Cpus | Missing::Overcommit | Missing::TasksPerSocket => TOO_MANY_CPUS,
        Missing::Memory => TOO_MUCH_MEMORY,
        Missing::Features => BAD_FEATURE,
        Missing::ThreadsPerCore => "Cannot request more threads per core than the job allocation",
        _ => NOT_AVAILABLE,
    };
    let note = match words::need_and_have(shape, shortage) {
        (need, Some(have)) => format!("the step needs {need} on a node where the job has {have}"),
        (need, None) => format!("the step needs {need}"),
    };
    Invalid::new(phrase, note)
}

fn tres_options(request: &Request) -> Vec<(String, String)> {
    let text = request.tres_text();
    let options = [
        ("CpusPerTres", text.cpus_per_tres),
        ("MemPerTres", text.mem_per_tres),
        ("TresPerNode", text.per_node),
        ("TresPerSocket", text.per_socket),
        ("TresPerTask", text.per_task),
    ];
    options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

impl Cluster {
    /// Gives a step its part of a job, and each of its tasks its CPUs and devices.
    pub fn place_step(&self, step: &StepAsk) -> Result<StepLayout, StepError> {
        if step.whole_job {
            return self.place_whole(step);
        }
        let outcome = self.place_part(step, Binding::Inherited);
        // The job's binding was written for the job's GPUs and tasks, and may not suit those that the step counts.
        if matches!(outcome, Err(StepError::Refused(_))) && inherit::implies_binding(step.own) {
            return self.place_part(step, Binding::Implied);
        }
        outcome
    }

    fn place_whole(&self, step: &StepAsk) -> Result<StepLayout, StepError> {
        let ask = &step.job.ask().to_resources();
        let shape = &step.job.shape;
        let fills = sizing::fills(step, ask, shape, Options::parse(ask)?.cpus_per_task);
        let order = self.topology(step.job.span.topology).in_rank_order(&step.allocation.nodes, None);
        let mut shares: Vec<NodeShare> = order.into_iter().cloned().collect();
        for share in &mut shares {
            share.devices.retain(|device| !device.extra);
            if fills && let Some(node) = self.node(share.node) {
                share.tasks = sizing::tasks_on(&node.class, share, shape);
            }
        }
        self.lay_out(step, step.job, shares, Vec::new())
    }

    fn place_part(&self, step: &StepAsk, binding: Binding) -> Result<StepLayout, StepError> {
        let mut outcome = self.place_sized(step, &Sizing::new(step, true, binding)?);
        // On fewer nodes than the job has, the job's number of tasks holds only if they fit.
        if matches!(outcome, Err(StepError::Refused(_))) && sizing::narrows_nodes(step) {
            outcome = self.place_sized(step, &Sizing::new(step, false, binding)?);
        }
        outcome
    }

    fn host<'a>(&'a self, sizing: &Sizing, share: &'a NodeShare) -> Option<Host<'a>> {
        let node = self.node(share.node)?;
        let mut host = Host { node, share, shape: sizing.shape_on(share), extras: !sizing.merged.inherits_gpus };
        if sizing.fills {
            host.fill(sizing);
        }
        Some(host)
    }

    fn place_sized(&self, step: &StepAsk, sizing: &Sizing) -> Result<StepLayout, StepError> {
        // Scripts take the job's first node, where they run, for that of rank 0.
        let first = step.allocation.nodes.first().map(|share| share.node);
        let topology = self.topology(step.job.span.topology);
        let span = &sizing.request.span;
        let mut usable = topology.in_rank_order(&step.allocation.nodes, first);
        usable.retain(|share| sizing.nodes.contains(share.node));
        if span.required.len() >= span.max as usize {
            usable.retain(|share| span.required.binary_search(&share.node).is_ok());
        }
        let select_beside = |taken: &Taken| {
            let open = usable.iter().filter(|share| !taken.fills(share));
            let mut hosts = open.filter_map(|share| self.host(sizing, share));
            // A job may run thousands of such steps at once, so the nodes behind the first that will do are not tried.
            if span.max == 1 {
                return hosts.find_map(|host| select(topology, sizing, &[host], taken));
            }
            select(topology, sizing, &hosts.collect::<Vec<_>>(), taken)
        };
        let running = if step.overlap { &[] } else { step.running };
        let Some(mut shares) = select_beside(&Taken::by(running)) else {
            if select_beside(&Taken::default()).is_none() {
                let hosts: Vec<Host> = usable.iter().filter_map(|share| self.host(sizing, share)).collect();
                return Err(refusal(sizing, &hosts).into());
            }
            let nodes: NodeSet = usable.iter().map(|share| share.node).collect();
            let is_in_the_way = |held: &Allocation| held.nodes.iter().any(|share| nodes.contains(share.node));
            let in_the_way = running.iter().filter(|(_, held)| is_in_the_way(held));
            return Err(StepError::Busy(in_the_way.map(|(id, _)| *id).collect()));
        };
        for share in &mut shares {
            let Some(job) = step.allocation.share(share.node) else { continue };
            if sizing.takes_all_cpus {
                share.cpus.clone_from(&job.cpus);
            }
            if step.launcher && sizing.merged.inherits_gpus && sizing.merged.inherits_others {
                share.devices.clone_from(&job.devices);
            }
            for device in &mut share.devices {
                let booked = job.devices.iter().find(|own| own.device == device.device);
                // A step inherits a fraction as shards or MPS units, and it is still a fraction.
                device.fraction = booked.is_some_and(|own| own.fraction);
                // A part of a part of a card has as much of the memory that was booked with it.
                let part = |own: &DeviceShare| Some(own.memory_mb?.saturating_mul(device.units) / own.units.max(1));
                device.memory_mb = device.memory_mb.or(booked.and_then(part));
            }
        }
        self.lay_out(step, &sizing.request, shares, sizing.warnings.clone())
    }

    fn lay_out(
        &self,
        step: &StepAsk,
        request: &Request,
        mut shares: Vec<NodeShare>,
        warnings: Vec<String>,
    ) -> Result<StepLayout, StepError> {
        let ask = &request.ask().to_resources();
        let options = Options::parse(ask)?;
        let gpu_bind = crate::request::gpu_bind(ask, &options);
        let bindings = binding::in_force(request, &options, gpu_bind.as_deref())?;
        if request.shape.distribution.ranks == Ranks::Arbitrary {
            shares.sort_by_key(|share| share.node);
        }
        let ranks = tasks::ranks(request, &shares);
        let mut tasks = Vec::with_capacity(shares.len());
        for (share, ranks) in shares.iter().zip(ranks) {
            let node =
                self.node(share.node).ok_or_else(|| Invalid::new(NOT_AVAILABLE, "one of the job's nodes is gone"))?;
            let cpus_per_task = options.cpus_per_task.map(|_| request.cpus_per_task());
            let block_sockets = request.shape.distribution.block_sockets.unwrap_or(step.job.block_sockets);
            let layout =
                tasks::Layout { class: &node.class, share, shape: &request.shape, cpus_per_task, block_sockets };
            tasks.push(layout.tasks(&ranks, &bindings)?);
        }

        let mut held =
            Allocation { nodes: if step.overlap { Vec::new() } else { shares.clone() }, terms: Terms::default() };
        held.nodes.sort_by_key(|share| share.node);
        let mut allocation = Allocation { nodes: shares, terms: step.allocation.terms };
        if step.whole_job || request.memory() == Memory::PerNode(0) {
            for share in &mut held.nodes {
                share.memory_mb = 0;
            }
            for share in &mut allocation.nodes {
                share.memory_mb = step.allocation.share(share.node).map_or(0, |job| job.memory_mb);
            }
        }
        let has_gpus = allocation.nodes.iter().any(|share| !share.devices.is_empty());
        let cpus_per_task = options.cpus_per_task;
        let mut layout = StepLayout { allocation, held, tasks, cpus_per_task, warnings, ..StepLayout::default() };
        if has_gpus {
            layout.gpu_bind = gpu_bind;
            layout.gpu_freq.clone_from(&ask.gpu_freq);
            layout.gpu_power = ask.gpu_power;
            layout.tres_options = tres_options(request);
        }
        Ok(layout)
    }
}
