//! Finding what takes the place of a job's failed node or device, and setting its spare nodes apart.

use std::sync::Arc;

use gres::Invalid;

use crate::rejection::Conflict;
use crate::request::constraint::{Constraint, Test};
use crate::request::shape::{Count, GresRequest, Memory, Span, Tasks};
use crate::{Allocation, Cluster, DeviceShare, FOREVER, Holder, NodeId, NodeSet, NodeShare, Request, Scope, Terms};

/// Holds in a trial what a swap must leave alone. It is above every job's id.
const BYSTANDER: Holder = 1 << 40;

/// How many of what `wanted` counts these devices are.
fn count_of<'a>(wanted: &GresRequest, devices: impl Iterator<Item = &'a DeviceShare>) -> u64 {
    let is_of_kind = |own: &DeviceShare| match (&wanted.kind, &own.kind) {
        (Some(wanted), Some(own)) => wanted.eq_ignore_ascii_case(own),
        (wanted, _) => wanted.is_none(),
    };
    let amount = |own: &DeviceShare| match wanted.fraction {
        Some(_) => u64::from(own.fraction),
        None if own.name == wanted.name && !own.fraction => own.units,
        None => 0,
    };
    devices.filter(|own| !own.extra && is_of_kind(own)).map(amount).sum()
}

impl Request {
    /// What the job itself runs on: the request without its spares.
    pub fn working(self: &Arc<Self>) -> &Arc<Self> {
        self.working.as_ref().unwrap_or(self)
    }

    /// A job starts only where its spares fit too, so they are placed as further nodes like its own.
    pub(crate) fn with_spares(self, most_nodes: Option<u32>) -> Result<Self, Invalid> {
        let Some(spares) = self.ask().spares().filter(|&spares| spares > 0) else { return Ok(self) };
        let nodes = self.span.min;
        let refuse = |note: &str| Err(Conflict::NodeCount(note.into()).into());
        if self.span.segment.is_some() || !self.span.ranks.is_empty() {
            return refuse("--spares cannot be used with --segment or --distribution=arbitrary");
        }
        if !self.span.sizes.is_empty() {
            return refuse("--spares cannot be used with a list of counts in --nodes");
        }
        if self.has_totals() && self.ask().min_nodes().is_none() && self.span.max != nodes {
            return refuse("--spares needs --nodes, which says how much of the job a spare must have room for");
        }
        let widened = |total: u32| total.saturating_add(total.div_ceil(nodes).saturating_mul(spares));
        let mut whole = self.clone();
        let span = Arc::make_mut(&mut whole.span);
        span.min = nodes.saturating_add(spares);
        span.max = self.span.max.saturating_add(spares);
        if let Tasks::Total { count, .. } = &mut whole.shape.tasks {
            *count = widened(*count);
        }
        for wanted in &mut whole.shape.gres {
            if let Count::Job { total, .. } = &mut wanted.count {
                *total = widened(*total);
            }
        }
        if let Some(most) = most_nodes {
            if span.min > most {
                let needed = span.min;
                let note = format!("it needs {needed} nodes with its spares, and the partition's MaxNodes is {most}");
                whole.node_limit = Some(note.into());
            }
            span.max = span.max.min(most).max(span.min);
        }
        whole.working = Some(Arc::new(self));
        Ok(whole)
    }

    /// Whether it has tasks or GRES to divide among its nodes.
    fn has_totals(&self) -> bool {
        self.shape.need().iter().any(|&need| need > 0)
    }

    /// Whether so many nodes, each with the share that it has, still meet a request for a range of nodes.
    pub fn may_shrink_to(&self, nodes: u32) -> bool {
        let span = &self.span;
        nodes >= span.min
            && span.allows(nodes)
            && !self.has_totals()
            && span.segment.is_none()
            && span.constraint.counts.is_empty()
    }

    /// For one node that does what `share` did.
    pub fn for_share(&self, share: &NodeShare) -> Self {
        let mut one = self.clone();
        one.shape.tasks = Tasks::PerNode(share.tasks.max(1));
        for wanted in &mut one.shape.gres {
            if matches!(wanted.count, Count::Job { .. }) {
                let counted = share.counted.iter().filter(|own| own.name == wanted.name).map(|own| own.count);
                wanted.count = Count::Node(count_of(wanted, share.devices.iter()) + counted.sum::<u64>());
            }
        }
        let Span { among, excluded, constraint, least_loaded, .. } = Span::clone(&self.span);
        let constraint = Constraint { each: constraint.each, ..Constraint::default() };
        one.span = Arc::new(Span { min: 1, max: 1, among, excluded, constraint, least_loaded, ..Span::default() });
        one.prefer = Arc::new(Constraint { each: self.prefer.each.clone(), ..Constraint::default() });
        one
    }
}

impl Cluster {
    /// Divides a placement of a request with spares into the job's own allocation and the spare nodes.
    pub fn set_spares_apart(&self, whole: &Request, uid: u32, placed: &Allocation) -> Option<(Allocation, NodeSet)> {
        let mut working = Request::clone(whole.working.as_ref()?);
        let nodes = placed.node_set();
        let spares = whole.span.min - working.span.min;
        Arc::make_mut(&mut working.span).max = working.span.max.min(nodes.len().checked_sub(spares)?);
        let own = self.place(&working, &Scope { ignore_switches: true, ..Scope::new(&nodes, uid) }).ok()?;
        let left = nodes.difference(&own.node_set()).lowest(spares);
        Some((own, left))
    }

    /// The candidates that could join the `kept` nodes of a job of `size` nodes, in sets from the nearest to the widest.
    /// `lost` is the node to be replaced.
    pub fn neighbourhoods(
        &self,
        request: &Request,
        kept: &NodeSet,
        size: u32,
        lost: NodeId,
        candidates: &NodeSet,
    ) -> Vec<NodeSet> {
        let candidates = self.with_features_of(&request.span.constraint, kept, lost, candidates);
        let topology = self.topology(request.span.topology);
        if topology.is_flat() || kept.is_empty() || !topology.knows(kept) {
            return vec![candidates];
        }
        let occupied = NodeSet::union(topology.leaves().iter().map(|it| &it.nodes).filter(|it| it.intersects(kept)));
        let around_all = topology.levels().flatten().filter(|switch| kept.is_subset(&switch.nodes));
        let mut sets = vec![occupied];
        match request.span.segment {
            Some(segment) if topology.is_blocks() && segment < size => {
                let blocks = topology.levels().find(|level| level[0].size >= segment).unwrap_or_default();
                let broken = blocks.iter().map(|it| &it.nodes).filter(|it| !it.common(kept).is_multiple_of(segment));
                let broken = NodeSet::union(broken);
                if !broken.is_empty() {
                    sets = vec![broken];
                } else if request.span.consolidate_segments {
                    sets.extend(around_all.filter(|block| block.size >= size).take(1).map(|it| it.nodes.clone()));
                } else {
                    sets.push(candidates.clone());
                }
                // A segment that was lost whole.
                if request.span.spread_segments && kept.len().is_multiple_of(segment) {
                    sets = sets.iter().map(|set| set.difference(&topology.around(kept.iter()))).collect();
                }
            }
            // The job stays in a block of the size that it was given.
            _ if topology.is_blocks() => {
                sets.extend(around_all.filter(|block| block.size >= size).take(1).map(|block| block.nodes.clone()));
            }
            _ if request.span.switches.is_some_and(|most| topology.leaves_of(kept) >= most) => {}
            _ => sets.extend(around_all.map(|switch| switch.nodes.clone())),
        }
        let mut sets: Vec<NodeSet> = sets.iter().map(|set| set.intersection(&candidates)).collect();
        sets.dedup();
        sets
    }

    /// Those of the candidates with which the job would still meet what its constraint has in brackets.
    fn with_features_of(&self, constraint: &Constraint, kept: &NodeSet, lost: NodeId, candidates: &NodeSet) -> NodeSet {
        if constraint.is_plain() {
            return candidates.clone();
        }
        let passes = |test: &Test, id: NodeId| self.node(id).is_some_and(|node| test.holds(&node.spec().features));
        let shared: Vec<&Test> = constraint.matching.iter().filter(|it| kept.iter().all(|id| passes(it, id))).collect();
        let counted = constraint.counts.iter().map(|(test, _)| test).filter(|test| passes(test, lost));
        let fits = |&id: &NodeId| {
            let matches = constraint.matching.is_empty() || shared.iter().any(|test| passes(test, id));
            matches && counted.clone().all(|test| passes(test, id))
        };
        candidates.iter().filter(fits).collect()
    }

    /// The holder's share of a node with free devices in place of the `failed` ones, and all else as it is.
    pub fn swap_devices(&self, request: &Request, holder: Holder, node: NodeId, failed: &[u32]) -> Option<NodeShare> {
        let machine = self.node(node)?;
        let holding = machine.holdings().find(|own| own.holder == holder)?;
        let share = &holding.share;
        let (lost, mut devices): (Vec<_>, Vec<_>) =
            share.devices.iter().cloned().partition(|own| failed.contains(&own.device));

        // Only the holder's own CPUs are left free, so that the devices suit them.
        let taken = NodeShare {
            node,
            cpus: machine.usable_cpus().difference(&share.cpus),
            devices: devices.iter().filter(|own| !own.extra).cloned().collect(),
            ..NodeShare::default()
        };
        let terms = Terms { cpu_pool: None, exclusive_topology: None, ..holding.terms };
        let mut trial = self.clone();
        trial.release(holder);
        trial.hold(BYSTANDER, holding.uid, &Allocation { nodes: vec![taken], terms }, FOREVER);
        trial.close_devices(node, failed);

        let mut wanted = request.for_share(share);
        for gres in &mut wanted.shape.gres {
            gres.count = Count::Node(count_of(gres, lost.iter()));
        }
        wanted.shape.gres.retain(|gres| gres.count != Count::Node(0));
        wanted.shape.tasks = Tasks::PerNode(1);
        wanted.shape.whole_node = false;
        wanted.shape.specialized = None;
        wanted.shape.memory = Memory::PerNode(1);
        wanted.shape.terms = terms;
        let found = trial.place(&wanted, &Scope::new(&NodeSet::from_iter([node]), holding.uid)).ok()?;
        for new in found.nodes.into_iter().flat_map(|share| share.devices) {
            devices.retain(|own| !own.extra || own.device != new.device);
            // A share has one entry for each card.
            if devices.iter().any(|own| own.device == new.device) {
                return None;
            }
            devices.push(new);
        }
        devices.sort_by_key(|own| own.device);
        Some(NodeShare { devices, ..share.clone() })
    }

    /// Closes some more of a node's devices.
    pub fn close_devices(&mut self, node: NodeId, places: &[u32]) {
        let closed = self.node(node).into_iter().flat_map(|node| node.closed.iter());
        let all: Vec<u32> = closed.chain(places.iter().copied()).collect();
        self.set_closed(node, &all);
    }

    /// Those of the candidates that could take a request for one node, if nothing ran there.
    pub fn able_nodes(&self, request: &Request, candidates: &NodeSet) -> NodeSet {
        let candidates = request.narrow(candidates);
        let by_class = self.classes_of(&candidates).map(|members| members.nodes.intersection(&candidates));
        let able: Vec<NodeSet> = by_class.filter(|nodes| self.could_ever_fit(request, nodes).is_ok()).collect();
        NodeSet::union(&able)
    }
}
