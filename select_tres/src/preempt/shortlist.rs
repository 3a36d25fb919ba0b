//! The jobs among which victims are chosen, so that a large cluster's need not all be looked at.

use std::collections::{BTreeSet, VecDeque};

use super::gauge::{Gauge, Preemptable};
use crate::search::gather::Availability;
use crate::{Cluster, Holder, NodeId, NodeSet, Request, Scope};

/// The first list has so many nodes more than the request needs, or fewer that have so many jobs.
const SPARE_NODES: u32 = 64;
const SPARE_JOBS: u32 = 1024;
/// Each list is so many times as long as the one before.
const GROWTH: u32 = 4;

/// The jobs on the nodes of the most expendable ones. A node counts only if it could take a part once it is cleared.
pub struct Shortlist<'a> {
    cluster: &'a Cluster,
    request: &'a Request,
    in_order: Box<dyn Iterator<Item = Holder> + 'a>,
    terms: &'a dyn Fn(Holder) -> Option<Preemptable>,
    gauge: Gauge<'a>,
    unseen: NodeSet,
    /// Nodes whose jobs may keep the request from other nodes, under `--exclusive=topo`.
    neighbours: NodeSet,
    /// To be looked at before any more jobs.
    next: VecDeque<NodeId>,
    fewest: u32,
    scale: u32,
    useful: u32,
    /// On the useful nodes beyond the `fewest`.
    spare_jobs: u32,
    is_complete: bool,
}

impl<'a> Shortlist<'a> {
    /// `in_order` has the most expendable first. `terms` says whether a holder may be preempted, and how.
    pub fn new(
        cluster: &'a Cluster,
        request: &'a Request,
        scope: &Scope,
        in_order: impl Iterator<Item = Holder> + 'a,
        terms: &'a dyn Fn(Holder) -> Option<Preemptable>,
    ) -> Self {
        let candidates = request.span.narrow(scope.candidates).intersection(&cluster.available);
        let mut neighbours = NodeSet::new();
        if request.terms().exclusive_topology.is_some() {
            neighbours = cluster.closed_beside(request, &candidates);
        }
        for &holder in cluster.block_holders.iter().filter(|own| cluster.blocks_of(**own).intersects(&candidates)) {
            neighbours.extend(cluster.nodes_of(holder).iter().copied());
        }
        let fewest = cluster.fewest_nodes(request, scope.uid, &candidates);
        let mut unseen = candidates;
        unseen.union_with(&neighbours);
        let are_few = unseen.len() <= fewest.saturating_add(SPARE_NODES);
        let next = if are_few { unseen.iter().collect() } else { request.span.required.iter().copied().collect() };
        Self {
            cluster,
            request,
            in_order: Box::new(in_order),
            terms,
            gauge: Gauge::new(cluster, request, scope.uid, request.shape.least()),
            unseen,
            neighbours,
            next,
            fewest,
            // Where the nodes are few, all make the first list.
            scale: if are_few { u32::MAX } else { 1 },
            useful: 0,
            spare_jobs: 0,
            is_complete: false,
        }
    }

    /// Makes the list longer, and gives the jobs on the nodes that have joined it. `None` if it was complete, or has
    /// too few nodes even so.
    pub fn widen(&mut self) -> Option<BTreeSet<Holder>> {
        if self.is_complete {
            return None;
        }
        let mut holders = BTreeSet::new();
        while !self.is_long_enough() {
            let Some(id) = self.next_node() else {
                self.is_complete = true;
                return self.has_enough_nodes().then_some(holders);
            };
            self.look_at(id, &mut holders);
        }
        self.scale = self.scale.saturating_mul(GROWTH);
        Some(holders)
    }

    fn is_long_enough(&self) -> bool {
        let scaled = |count: u32| count.saturating_mul(self.scale);
        self.useful >= scaled(self.fewest.saturating_add(SPARE_NODES))
            || (self.useful >= scaled(self.fewest) && self.spare_jobs >= scaled(SPARE_JOBS))
    }

    fn next_node(&mut self) -> Option<NodeId> {
        while !self.unseen.is_empty() {
            match self.next.pop_front() {
                Some(id) if self.unseen.contains(id) => return Some(id),
                Some(_) => continue,
                None => {}
            }
            let holder = self.in_order.next()?;
            let nodes = self.cluster.nodes_of(holder);
            if nodes.iter().any(|id| self.unseen.contains(*id)) && (self.terms)(holder).is_some() {
                self.next.extend(nodes);
                if self.request.terms().exclusive_topology.is_some() {
                    self.next.extend(self.cluster.closed_beside(self.request, &nodes.iter().copied().collect()).iter());
                }
            }
        }
        None
    }

    fn look_at(&mut self, id: NodeId, holders: &mut BTreeSet<Holder>) {
        self.unseen.remove(id);
        let Some(node) = self.cluster.node(id) else { return };
        let fates: Vec<_> = node.holdings_and_earmarks().map(|holding| (self.terms)(holding.holder)).collect();
        if self.neighbours.contains(id) || self.gauge.capacity(node, &fates).is_some() {
            holders.extend(fates.iter().flatten().map(|victim| victim.holder));
            self.useful += 1;
            if self.useful > self.fewest {
                self.spare_jobs += fates.len() as u32;
            }
        }
    }

    /// For a complete list. On the nodes that it has not seen, nobody may be preempted.
    fn has_enough_nodes(&mut self) -> bool {
        if self.useful >= self.fewest {
            return true;
        }
        let gatherer = &mut self.gauge.gatherer;
        gatherer.gather(Availability::Now, &self.unseen, None);
        self.useful + gatherer.groups.iter().map(|group| group.nodes.len()).sum::<u32>() >= self.fewest
    }
}
