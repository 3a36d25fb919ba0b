//! Promises about the future, for backfill and reservations.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::bits::Sparse;
use crate::fit::matcher::Attempt;
use crate::kept_nodes::{Claimant, KeptNodes, LONGEST_PASS};
use crate::node::free::Free;
use crate::request::shape::Portion;
use crate::search::cover::Pool;
use crate::search::gather::{Availability, Gatherer};
use crate::{
    Allocation, Cluster, FOREVER, Holder, Holding, Node, NodeId, NodeSet, NodeShare, Rejection, Request, Scope, Time,
};

/// When the counts keep sufficing and the network or a constraint keeps saying no, one more moment is passed over
/// for every so many failures.
const PATIENCE: u32 = 32;
/// Where thousands of jobs end in one second, a start then is looked for on so many of their nodes at a time.
const NODES_AT_ONCE: usize = 16;
/// No job enters a block with this tag.
const NOBODYS: u64 = u64::MAX;
/// Kept nodes are booked for this moment, which only a job without a time limit reaches.
const KEPT_AT: Time = FOREVER - 1;

#[derive(Clone, Debug)]
struct Promise {
    start: Time,
    holding: Holding,
}

/// Nodes that are spoken for in an interval.
#[derive(Clone, Debug)]
struct Booking {
    start: Time,
    end: Time,
    nodes: Sparse,
    /// For a block, which takes the nodes whole.
    tag: Option<u64>,
    /// As in its job's [`Terms`](crate::Terms).
    exclusive_topology: Option<u64>,
}

impl Booking {
    fn overlaps(&self, start: Time, end: Time) -> bool {
        self.start < end && start < self.end
    }
}

/// Promises about the future: starts planned for waiting jobs, and nodes set aside for reservations.
/// Every interval includes its start and excludes its end.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    promises: BTreeMap<NodeId, Vec<Promise>>,
    bookings: Vec<Booking>,
    kept: KeptNodes,
    /// By tag: its precedence, and its nodes.
    precedences: BTreeMap<u64, (u8, NodeSet)>,
}

/// A job's time on its nodes, seen from `now`.
#[derive(Clone, Copy)]
struct Window {
    now: Time,
    start: Time,
    end: Time,
}

impl Window {
    fn new(now: Time, start: Time, duration: i64) -> Self {
        Self { now, start, end: start.saturating_add(duration.max(1)) }
    }

    fn must_spare_kept_nodes(&self) -> bool {
        self.start <= KEPT_AT && (self.end > KEPT_AT || self.end - self.start > LONGEST_PASS)
    }

    /// A holder that has outlived its end is expected to go in a second.
    fn end_of(&self, until: Time) -> Time {
        until.max(self.now + 1)
    }
}

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.bookings.is_empty()
    }

    /// Keeps an allocation free for a job that starts later.
    pub fn reserve(&mut self, uid: u32, allocation: &Allocation, start: Time, end: Time) {
        let mut nodes = Sparse::default();
        for share in &allocation.nodes {
            let holding = Holding::new(0, uid, share.clone(), allocation.terms, end);
            self.promises.entry(share.node).or_default().push(Promise { start, holding });
            nodes.insert(share.node);
        }
        let exclusive_topology = allocation.terms.exclusive_topology;
        self.bookings.push(Booking { start, end, nodes, tag: None, exclusive_topology });
    }

    /// Keeps a suspended holder's CPUs for it, from when those that have them now are due to end.
    pub fn reserve_resumption(&mut self, cluster: &Cluster, holder: Holder, now: Time, duration: i64) {
        let Some((_, first)) = cluster.holdings_of(holder).next() else { return };
        let start = cluster.on_cpus_of(holder).map(|other| other.until).fold(now + 1, Time::max).min(KEPT_AT);
        let cpus = |own: &NodeShare| NodeShare { node: own.node, cpus: own.cpus.clone(), ..NodeShare::default() };
        let nodes = cluster.holdings_of(holder).map(|(_, own)| cpus(&own.share)).collect();
        self.reserve(first.uid, &Allocation { nodes, terms: first.terms }, start, (start + duration).min(FOREVER));
    }

    /// Keeps whole nodes from every job whose [`Scope::admitted_to`] is not `tag`.
    pub fn block(&mut self, tag: u64, nodes: &NodeSet, start: Time, end: Time) {
        self.bookings.push(Booking { start, end, nodes: nodes.into(), tag: Some(tag), exclusive_topology: None });
    }

    /// Lets the jobs admitted to `tag` into other blocks of no higher precedence, on these nodes. A tag that was given
    /// none lets in all that were.
    pub fn give_precedence(&mut self, tag: u64, precedence: u8, nodes: &NodeSet) {
        self.precedences.insert(tag, (precedence, nodes.clone()));
    }

    /// For a job that has no planned start: keeps what its components could use of their nodes from jobs that may run
    /// for more than [`LONGEST_PASS`]. It cannot be taken back.
    pub fn claim(&mut self, components: Vec<Claimant>, now: Time) {
        for component in &components {
            let nodes = Sparse::from(&component.nodes);
            let exclusive_topology = component.request.terms().exclusive_topology;
            self.bookings.push(Booking { start: KEPT_AT, end: FOREVER, nodes, tag: None, exclusive_topology });
        }
        self.kept.add(components, now);
    }

    /// Keeps whole nodes from every job until a time.
    pub fn close(&mut self, nodes: &NodeSet, now: Time, until: Time) {
        self.block(NOBODYS, nodes, now, until);
    }

    /// Takes back the latest [`Self::reserve`], [`Self::block`] or [`Self::close`].
    pub fn undo(&mut self) {
        let Some(booking) = self.bookings.pop().filter(|booking| booking.tag.is_none()) else { return };
        for id in booking.nodes.iter() {
            self.promises.get_mut(&id).and_then(Vec::pop);
        }
    }

    /// Like [`Cluster::place`], for a job that runs from `now` to `end` and must break no promise.
    pub fn place(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        end: Time,
    ) -> Result<Allocation, Rejection> {
        let window = Window::new(now, now, end.saturating_sub(now));
        let mut promised = if window.must_spare_kept_nodes() { self.kept.nodes.clone() } else { NodeSet::new() };
        for booking in self.bookings.iter().filter(|booking| booking.tag.is_none() && booking.overlaps(now, window.end))
        {
            booking.nodes.add_to(&mut promised);
        }
        let mut candidates = scope.candidates.difference(&self.blocked(scope, window));
        candidates.subtract(&self.kept_apart(cluster, request, scope, window));
        let free = |id| self.free_during(id, cluster.node(id)?, window);
        cluster.search(request, &Scope { candidates: &candidates, ..*scope }, Availability::Promised(&promised, &free))
    }

    /// The first time from `now` on at which the request fits for `duration`, and where. A holder that has outlived
    /// its end is expected to go in a second. The time is [`FOREVER`] or later behind jobs without a
    /// limit.
    pub fn earliest(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        duration: i64,
    ) -> Option<(Time, Allocation)> {
        let first = Window::new(now, now, duration);
        match self.place(cluster, request, scope, now, first.end) {
            Ok(allocation) => return Some((now, allocation)),
            Err(Rejection::Unavailable { .. }) => return None,
            Err(_) => {}
        }
        let bookings = self.bookings.iter().filter(|booking| booking.end > now);
        let mut bookings = bookings.sorted_by_key(|booking| booking.end).peekable();
        let mut holders = cluster.ends().map(|(until, holder)| (first.end_of(until), holder)).peekable();
        let mut sweep = Sweep::new(self, cluster, request, scope);
        // The end of a job can open a block whose other nodes were free all along.
        let keeps_apart =
            cluster.keeps_apart(request) || self.bookings.iter().any(|booking| booking.exclusive_topology.is_some());
        let mut failures = 0;
        let mut passed_over = 0;
        let at_once = NODES_AT_ONCE.max(request.span.max.min(request.span.min.saturating_mul(4)) as usize);
        loop {
            let ends = [holders.peek().map(|(end, _)| *end), bookings.peek().map(|booking| booking.end)];
            let window = Window::new(now, ends.into_iter().flatten().min()?, duration);
            let mut freed = Vec::new();
            while let Some((_, holder)) = holders.next_if(|(end, _)| *end == window.start && freed.len() < at_once) {
                freed.extend(cluster.nodes_of(holder));
            }
            while let Some(booking) = bookings.next_if(|booking| booking.end == window.start) {
                freed.extend(booking.nodes.iter());
            }
            let has_gained = sweep.review(freed, window) || keeps_apart;
            let is_last = holders.peek().is_none() && bookings.peek().is_none();
            if !(has_gained || is_last) || !sweep.is_enough() {
                continue;
            }
            if passed_over < failures / PATIENCE && !is_last {
                passed_over += 1;
                continue;
            }
            // Promises that begin later have come into the window since some nodes were last looked at.
            sweep.review(sweep.useful.keys().copied().collect(), window);
            if sweep.is_enough() {
                let free = sweep.useful.iter().map(|(id, (free, _))| (*id, free.clone())).collect();
                let candidates = scope.candidates.difference(&self.kept_apart(cluster, request, scope, window));
                let scope = Scope { candidates: &candidates, ..*scope };
                if let Ok(allocation) = cluster.search(request, &scope, Availability::Listed(&free)) {
                    return Some((window.start, allocation));
                }
                failures += 1;
                passed_over = 0;
            }
        }
    }

    /// The longest duration from `shortest` to `longest` for which the request fits now, and where.
    pub fn longest_now(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        shortest: i64,
        longest: i64,
    ) -> Option<(i64, Allocation)> {
        let starts = self.bookings.iter().map(|booking| booking.start).filter(|&start| start < KEPT_AT);
        let before_kept = if self.kept.nodes.is_empty() { None } else { Some(LONGEST_PASS) };
        let gaps = starts.map(|start| start.saturating_sub(now)).chain(before_kept);
        let gaps = gaps.filter(|gap| (shortest.max(1)..longest).contains(gap));
        let durations = gaps.chain([longest]).sorted_unstable().dedup().collect_vec();
        let place = |duration: i64| self.place(cluster, request, scope, now, now.saturating_add(duration)).ok();
        let fitting = durations.partition_point(|duration| place(*duration).is_some());
        let duration = durations[fitting.checked_sub(1)?];
        Some((duration, place(duration)?))
    }

    /// The nodes that `--exclusive=topo` closes to the request in a window, be that its own option or another job's.
    fn kept_apart(&self, cluster: &Cluster, request: &Request, scope: &Scope, window: Window) -> NodeSet {
        // A holder that has outlived its end is still there now.
        let mut closed = cluster.kept_apart(request, if window.start > window.now { window.start } else { Time::MIN });
        let own = request.terms().exclusive_topology;
        for booking in self.bookings.iter().filter(|booking| booking.tag.is_none()) {
            let is_kept = booking.start == KEPT_AT && window.must_spare_kept_nodes();
            if is_kept || booking.overlaps(window.start, window.end) {
                for id in own.into_iter().chain(booking.exclusive_topology) {
                    closed.union_with(&cluster.topology(id).around(booking.nodes.iter()));
                }
            }
        }
        if own.is_some() {
            closed.union_with(&cluster.closed_beside(request, &self.blocked(scope, window)));
        }
        closed
    }

    fn blocked(&self, scope: &Scope, window: Window) -> NodeSet {
        let own = scope.admitted_to.and_then(|tag| self.precedences.get(&tag));
        let yields = |tag: u64| {
            let theirs = self.precedences.get(&tag).map_or(0, |(precedence, _)| *precedence);
            tag != NOBODYS && own.is_some_and(|(precedence, _)| *precedence >= theirs)
        };
        let mut closed = NodeSet::new();
        let mut yielding = NodeSet::new();
        for block in self.bookings.iter().filter(|booking| booking.overlaps(window.start, window.end)) {
            if let Some(tag) = block.tag.filter(|&tag| Some(tag) != scope.admitted_to) {
                block.nodes.add_to(if yields(tag) { &mut yielding } else { &mut closed });
            }
        }
        if let Some((_, nodes)) = own {
            closed.union_with(&yielding.difference(nodes));
        }
        closed
    }

    /// What is free on a node throughout a window; `None` if that is plainly nothing.
    fn free_during(&self, id: NodeId, node: &Node, window: Window) -> Option<Arc<Free>> {
        let promises = self.promises.get(&id).map_or(&[][..], Vec::as_slice).iter();
        let promises = promises.filter(|promise| promise.start < window.end && window.start < promise.holding.until);
        let takes_all = |own: &Holding| !own.terms.shares_cpus && node.class.usable_cpus.is_subset(&own.share.cpus);
        if promises.clone().any(|promise| takes_all(&promise.holding)) {
            return None;
        }
        let free_at = |time: Time| {
            let promised = promises.clone().filter(|promise| promise.start <= time && time < promise.holding.until);
            let holdings = node.holdings_and_earmarks().filter(|holding| time < window.end_of(holding.until));
            node.free_with(holdings.chain(promised.map(|promise| &promise.holding)))
        };
        // What is free shrinks only when a promise begins.
        let mut free = free_at(window.start);
        for promise in promises.clone().filter(|promise| promise.start > window.start) {
            free.keep_common(&free_at(promise.start));
        }
        if window.must_spare_kept_nodes() && self.kept.nodes.contains(id) {
            free.keep_common(&*self.kept.left(id, node)?);
        }
        Some(Arc::new(free))
    }
}

/// The nodes that could take part of a request, kept up to date as time advances.
struct Sweep<'a> {
    plan: &'a Plan,
    cluster: &'a Cluster,
    request: &'a Request,
    scope: &'a Scope<'a>,
    candidates: NodeSet,
    gatherer: Gatherer<'a>,
    /// Each with what it had free and could take when it was last looked at, which is no less than it now has.
    useful: BTreeMap<NodeId, (Arc<Free>, Portion)>,
    pool: Pool,
}

impl<'a> Sweep<'a> {
    fn new(plan: &'a Plan, cluster: &'a Cluster, request: &'a Request, scope: &'a Scope<'a>) -> Self {
        let candidates = request.span.narrow(scope.candidates).into_owned();
        let mut gatherer = Gatherer::new(cluster, Attempt::last(request, scope.uid), &request.span);
        gatherer.gather(Availability::Now, &candidates, None);
        let mut useful = BTreeMap::new();
        let mut pool = Pool::default();
        for group in gatherer.groups.drain(..) {
            useful.extend(group.nodes.iter().map(|id| (id, (group.fit.free.clone(), group.capacity.clone()))));
            pool.add(&group.capacity, group.nodes.len());
        }
        Self { plan, cluster, request, scope, candidates, gatherer, useful, pool }
    }

    /// Looks at these nodes again, and says whether any is of use.
    fn review(&mut self, mut nodes: Vec<NodeId>, window: Window) -> bool {
        nodes.retain(|id| self.candidates.contains(*id));
        nodes.sort_unstable();
        nodes.dedup();
        let blocked = if nodes.is_empty() { NodeSet::new() } else { self.plan.blocked(self.scope, window) };
        let mut any = false;
        for id in nodes {
            if let Some((_, capacity)) = self.useful.remove(&id) {
                self.pool.remove(&capacity);
            }
            let usable = self.cluster.node(id).filter(|node| node.is_available() && !blocked.contains(id));
            let Some(node) = usable else { continue };
            let free = self.plan.free_during(id, node, window);
            if let Some(group) = free.and_then(|free| self.gatherer.group(&node.class, false, free, id.into())) {
                self.pool.add(&group.capacity, 1);
                self.useful.insert(id, (group.fit.free, group.capacity));
                any = true;
            }
        }
        any
    }

    fn is_enough(&self) -> bool {
        let span = &self.request.span;
        self.useful.len() as u32 >= span.min
            && span.required.iter().all(|id| self.useful.contains_key(id))
            && self.pool.covers(&self.request.shape.need(), span.max)
    }
}
