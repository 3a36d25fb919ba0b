//! What a plan has promised, and what that leaves of a node in a window.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::blocks::Blocks;
use super::bounds::Bounds;
use super::window::{KEPT_AT, Window};
use crate::bits::Sparse;
use crate::fit::allowance::Allowances;
use crate::kept_nodes::KeptNodes;
use crate::node::free::Free;
use crate::{Allocation, Cluster, Holding, Node, NodeId, NodeSet, NodeShare, Request, Scope, Time};

/// Work is counted in quick looks at a node. An exact one costs as much as so many.
pub(super) const EXACT_LOOK: usize = 8;
pub(super) const BOUNDS_PER_LOOK: usize = 8;

/// One node's part of a booking.
#[derive(Clone, Debug)]
pub(super) struct Promise {
    pub start: Time,
    pub end: Time,
    /// Its place among the bookings.
    booking: usize,
    /// Nodes that give the same share have one between them.
    pub holding: Arc<Holding>,
}

/// Nodes of which a job is to have parts in an interval.
#[derive(Clone, Debug)]
pub(super) struct Booking {
    pub start: Time,
    pub end: Time,
    pub nodes: Sparse,
    /// As in its job's [`Terms`](crate::Terms).
    pub exclusive_topology: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Book {
    /// By node, and then by start.
    promises: Vec<Vec<Promise>>,
    pub bookings: Vec<Booking>,
    pub blocks: Blocks,
    pub kept: KeptNodes,
    pub bounds: RefCell<Bounds>,
    pub looks: Cell<usize>,
}

fn are_alike(a: &NodeShare, b: &NodeShare) -> bool {
    (&a.cpus, a.memory_mb, &a.devices, &a.counted) == (&b.cpus, b.memory_mb, &b.devices, &b.counted)
}

impl Book {
    pub fn charge(&self, looks: usize) {
        self.looks.set(self.looks.get().saturating_add(looks));
    }

    pub fn promise(&mut self, uid: u32, allocation: &Allocation, start: Time, end: Time) {
        let booking = self.bookings.len();
        let mut nodes = Sparse::default();
        for shares in allocation.nodes.chunk_by(are_alike) {
            let holding = Arc::new(Holding::new(0, uid, shares[0].clone(), allocation.terms, end));
            for share in shares {
                let index = share.node as usize;
                self.promises.resize_with(self.promises.len().max(index + 1), Vec::new);
                let promises = &mut self.promises[index];
                let place = promises.partition_point(|other| other.start <= start);
                promises.insert(place, Promise { start, end, booking, holding: holding.clone() });
                nodes.insert(share.node);
            }
        }
        self.charge(EXACT_LOOK * allocation.nodes.len());
        self.bookings.push(Booking { start, end, nodes, exclusive_topology: allocation.terms.exclusive_topology });
    }

    pub fn withdraw_last(&mut self) {
        let Some(booking) = self.bookings.pop() else { return };
        for id in booking.nodes.iter() {
            self.bounds.get_mut().forget(id);
            if let Some(promises) = self.promises.get_mut(id as usize) {
                promises.retain(|promise| promise.booking != self.bookings.len());
            }
        }
    }

    pub fn promises_on(&self, id: NodeId) -> &[Promise] {
        self.promises.get(id as usize).map_or(&[], Vec::as_slice)
    }

    /// Those that start before a time, and the others.
    pub fn promises_around(&self, id: NodeId, time: Time) -> (&[Promise], &[Promise]) {
        let promises = self.promises_on(id);
        promises.split_at(promises.partition_point(|promise| promise.start < time))
    }

    fn promises_during(&self, id: NodeId, window: Window) -> impl Iterator<Item = &Promise> + Clone {
        self.promises_around(id, window.end).0.iter().filter(move |promise| window.start < promise.end)
    }

    /// The nodes that may have less throughout a window than at its start.
    pub fn promised_during(&self, window: Window) -> NodeSet {
        self.charge((self.bookings.len() + self.blocks.len()) / 4);
        let mut promised = if window.must_spare_kept_nodes() { self.kept.nodes.clone() } else { NodeSet::new() };
        for booking in self.bookings.iter().filter(|booking| window.overlaps(booking.start, booking.end)) {
            booking.nodes.add_to(&mut promised);
        }
        promised
    }

    /// False if the node is plainly of no use in a window that starts now.
    pub fn may_have_room(&self, id: NodeId, node: &Node, window: Window, allowances: &Allowances) -> bool {
        self.charge(3);
        let Some(mut left) = allowances.on(&node.class) else { return false };
        self.promises_during(id, window).all(|promise| left.bears_later(&promise.holding))
            && node.holdings_and_earmarks().all(|holding| left.bears(holding))
    }

    /// What is free on a node throughout a window; `None` if that is plainly nothing.
    pub fn free_during(&self, id: NodeId, node: &Node, window: Window) -> Option<Free> {
        let promises = self.promises_during(id, window);
        let takes_all = |own: &Holding| !own.terms.shares_cpus && node.class.usable_cpus.is_subset(&own.share.cpus);
        if promises.clone().any(|promise| takes_all(&promise.holding)) {
            return None;
        }
        let free_at = |time: Time| {
            self.charge(EXACT_LOOK + node.holdings.len());
            let promised = promises.clone().filter(|promise| promise.start <= time && time < promise.end);
            let holdings = node.holdings_and_earmarks().filter(|holding| time < window.end_of(holding.until));
            node.free_with(holdings.chain(promised.map(|promise| &*promise.holding)))
        };
        // What is free shrinks only when a promise begins.
        let mut free = free_at(window.start);
        for promise in promises.clone().filter(|promise| promise.start > window.start) {
            free.keep_common(&free_at(promise.start));
        }
        if window.must_spare_kept_nodes() && self.kept.nodes.contains(id) {
            free.keep_common(&*self.kept.left(id, node)?);
        }
        Some(free)
    }

    /// The nodes that `--exclusive=topo` closes to the request in a window, be that its own option or another job's.
    pub fn kept_apart(&self, cluster: &Cluster, request: &Request, scope: &Scope, window: Window) -> NodeSet {
        // A holder that has outlived its end is still there now.
        let mut closed = cluster.kept_apart(request, if window.start > window.now { window.start } else { Time::MIN });
        let own = request.terms().exclusive_topology;
        for booking in &self.bookings {
            let is_kept = booking.start == KEPT_AT && window.must_spare_kept_nodes();
            if is_kept || window.overlaps(booking.start, booking.end) {
                for id in own.into_iter().chain(booking.exclusive_topology) {
                    closed.union_with(&cluster.topology(id).around(booking.nodes.iter()));
                }
            }
        }
        if own.is_some() {
            self.charge(scope.candidates.len() as usize);
            closed.union_with(&cluster.closed_beside(request, &self.blocks.closed_during(scope, window)));
        }
        closed
    }

    /// The times at which that may open nodes that were free all along.
    pub fn partings(&self, cluster: &Cluster, request: &Request) -> Vec<Time> {
        let is_own = request.terms().exclusive_topology.is_some();
        let apart = self.bookings.iter().filter(|booking| is_own || booking.exclusive_topology.is_some());
        let mut ends: Vec<Time> = apart.map(|booking| booking.end).collect();
        if is_own {
            ends.extend(cluster.ends().map(|(end, _)| end));
            ends.extend(self.blocks.rounds().map(|(_, end)| end));
        } else {
            ends.extend(cluster.block_holders.iter().filter_map(|holder| cluster.end_of(*holder)));
        }
        self.charge(ends.len());
        ends.dedup();
        ends
    }
}
