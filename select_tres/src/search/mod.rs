//! Chooses the nodes for a request.

mod arrange;
pub mod cover;
pub mod divide;
pub mod gather;
mod segments;
pub mod usable;

use std::borrow::Cow;

use self::arrange::Arranger;
use self::cover::{Goal, Picked, Subset};
use self::gather::{Availability, Enough, Gatherer};
use crate::fit::matcher::Attempt;
use crate::request::shape::{Shape, Span};
use crate::{Allocation, Cluster, Fenced, NodeId, NodeSet, Rejection, Request, Time};

/// Where a request may go, and for whom.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The partition's nodes, or a reservation's.
    pub candidates: &'a NodeSet,
    pub uid: u32,
    /// The job has waited as long as its `--switches` allows.
    pub ignore_switches: bool,
    /// The tag of the [`Plan::block`](crate::Plan::block)s that the job may enter: its reservation's.
    pub admitted_to: Option<u64>,
    /// Nodes that come before others that are as good in every way but their index.
    pub favoured: Option<&'a NodeSet>,
    pub fenced: Fenced<'a>,
}

impl<'a> Scope<'a> {
    pub fn new(candidates: &'a NodeSet, uid: u32) -> Self {
        Self { candidates, uid, ignore_switches: false, admitted_to: None, favoured: None, fenced: Fenced::default() }
    }
}

impl Cluster {
    /// The best placement now. It fails with `Busy`, `Switches`, or `Unavailable` for a node that the job named;
    /// [`could_ever_fit`](Self::could_ever_fit) and its kin tell whether waiting can help.
    pub fn place(&self, request: &Request, scope: &Scope) -> Result<Allocation, Rejection> {
        if !self.keeps_apart(request) {
            return self.search(request, scope, Availability::Now);
        }
        let candidates = scope.candidates.difference(&self.kept_apart(request, Time::MIN));
        self.search(request, &Scope { candidates: &candidates, ..*scope }, Availability::Now)
    }

    /// Fails if a node that the job named is down or drained.
    pub(crate) fn check_required(&self, span: &Span) -> Result<(), Rejection> {
        let nodes: Vec<NodeId> = span.required.iter().copied().filter(|id| !self.available.contains(*id)).collect();
        if nodes.is_empty() { Ok(()) } else { Err(Rejection::Unavailable { nodes, required: true }) }
    }

    /// Tries idle CPUs before shared ones, and what the job prefers before what it accepts.
    pub(crate) fn search(
        &self,
        request: &Request,
        scope: &Scope,
        availability: Availability,
    ) -> Result<Allocation, Rejection> {
        let Request { shape, span, .. } = request;
        self.check_required(span)?;
        let preferred = if request.prefer.is_empty() { None } else { Some(span.constraint.and(&request.prefer)) };
        let most_sharers = request.jobs_per_cpu - 1;
        let on_whole_cards = self.without_slices(request);
        let mut outcome = Err(Rejection::Busy);
        for sharers in (0..most_sharers.min(4)).chain([most_sharers]) {
            for constraint in preferred.iter().chain([&span.constraint]) {
                for tolerance in 0..=shape.gpu_prefer.attributes().count() as u32 {
                    for shape in on_whole_cards.iter().chain([shape]) {
                        let attempt = Attempt { shape, constraint, uid: scope.uid, sharers, tolerance };
                        outcome = self.attempt(attempt, span, scope, availability);
                        if outcome.is_ok() {
                            return outcome;
                        }
                    }
                }
            }
        }
        outcome
    }

    /// What to try first for several GPUs that may be MIG instances, since the tasks may want to work together.
    fn without_slices(&self, request: &Request) -> Option<Shape> {
        if !request.shape.slices || !request.shape.uses_gpus() {
            return None;
        }
        let mut devices = self.classes.values().flat_map(|members| &members.class.spec.inventory.devices);
        let has_choice = request.totals().gres_count(gres::GPU) > 1 && devices.any(|device| device.slice);
        has_choice.then(|| {
            let mut shape = request.shape.clone();
            shape.slices = false;
            shape
        })
    }

    /// Where only some numbers of nodes will do, the nearest to what the whole range would get.
    pub(crate) fn attempt(
        &self,
        attempt: Attempt,
        span: &Span,
        scope: &Scope,
        availability: Availability,
    ) -> Result<Allocation, Rejection> {
        let allocation = self.attempt_range(attempt, span, scope, availability)?;
        let found = allocation.nodes.len() as u32;
        if span.allows(found) {
            return Ok(allocation);
        }
        let (fewer, more) = span.sizes.split_at(span.sizes.partition_point(|size| *size < found));
        let mut exact = Span { sizes: Vec::new(), ..span.clone() };
        let sizes = if span.greedy { fewer.iter().rev().collect() } else { Vec::from_iter(more) };
        for &size in sizes {
            exact.min = size;
            exact.max = size;
            if let Ok(allocation) = self.attempt_range(attempt, &exact, scope, availability) {
                return Ok(allocation);
            }
        }
        Err(Rejection::Busy)
    }

    fn attempt_range(
        &self,
        attempt: Attempt,
        span: &Span,
        scope: &Scope,
        availability: Availability,
    ) -> Result<Allocation, Rejection> {
        let Attempt { shape, constraint, .. } = attempt;
        let goal = Goal::new(shape, span);
        let mut candidates = span.narrow(scope.candidates);
        let mut gatherer = Gatherer::new(self, attempt, span);
        gatherer.fenced = scope.fenced;
        for &node in &span.required {
            if !candidates.contains(node) || !gatherer.gather_node(availability, node) {
                return Err(Rejection::Busy);
            }
            candidates.to_mut().remove(node);
        }
        let topology = self.topology(span.topology);
        // A node that is in no block can be in no segment.
        if span.segment.is_some() && topology.nodes().intersects(scope.candidates) {
            candidates = Cow::Owned(candidates.intersection(topology.nodes()));
        }
        let nodes = if span.greedy { span.max } else { span.min };
        let any_will_do = topology.is_flat() && !span.contiguous;
        let can_stop =
            (any_will_do || nodes == 1) && constraint.is_plain() && span.required.is_empty() && !span.least_loaded;
        let share = goal.even_share(nodes);
        let enough = if can_stop { Some(Enough { nodes, each: &share }) } else { None };
        if !candidates.is_empty() {
            gatherer.gather(availability, &candidates, enough);
        }
        gatherer.tell_apart(scope.favoured);

        let (required, others) = gatherer.groups.split_at(span.required.len());
        let given: Picked = span.required.iter().copied().zip(required).collect();
        let mut subsets: Vec<Subset> =
            others.iter().map(|group| Subset { group, nodes: group.nodes.clone() }).collect();
        let leaves = if scope.ignore_switches { None } else { span.switches };
        let arranger = Arranger { goal: &goal, span, constraint, topology, leaves };
        let divided =
            |subsets: &[Subset]| arranger.arrange(subsets, &given).map(|picked| divide::divide(shape, span, picked));
        let mut shares = divided(&subsets)?;
        // Where a binding ties tasks to GPUs, capacities can mislead, and the request may not divide among those nodes.
        if shares.is_none() {
            let mut ample = subsets.clone();
            ample.retain(|subset| subset.group.fit.check(&share).is_ok());
            shares = divided(&ample).ok().flatten();
        }
        if shares.is_none() && span.ranks.is_empty() {
            subsets.sort_by_key(|subset| subset.group.tier);
            if any_will_do && constraint.is_plain() {
                shares = divide::exact(&goal, &given, subsets.iter().flat_map(Subset::each));
            } else if let Ok(picked) = arranger.arrange(&subsets, &given) {
                shares = divide::exact(&goal, &picked, std::iter::empty());
            }
        }
        Ok(Allocation { nodes: shares.ok_or(Rejection::Busy)?, terms: shape.terms })
    }
}
