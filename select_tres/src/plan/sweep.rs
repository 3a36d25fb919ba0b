//! The search for the first time at which a request fits.
//!
//! Time advances from one look at a node to the next. A node is *open* while its [`Allowance`] bears all that is held or
//! promised on it in the window. A closed node is not looked at until it opens, and the open ones are fitted exactly only
//! when there are enough of them. The first look at a node waits for the time that earlier searches have left in `bounds`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::iter::Peekable;
use std::sync::Arc;

use super::blocks::Closures;
use super::book::{BOUNDS_PER_LOOK, Book, EXACT_LOOK};
use super::bounds::{Need, NoSooner};
use super::window::Window;
use crate::fit::allowance::{Allowance, Allowances};
use crate::fit::matcher::Attempt;
use crate::node::free::Free;
use crate::request::shape::Portion;
use crate::search::gather::{Availability, Gatherer};
use crate::search::usable::Usable;
use crate::{Allocation, Cluster, FOREVER, Holder, Holding, Node, NodeId, NodeSet, Request, Scope, Time};

/// Where thousands of nodes open in one second, a start then is looked for on so many at a time.
const NODES_AT_ONCE: u32 = 16;
/// Nodes are found through the jobs that end first. After one job for so many nodes, it is cheaper to go through them
/// all, and after a few if bounds are known.
const NODES_PER_END: u32 = 16;
const FEW_ENDS: u32 = 16;
/// After the network or a constraint has said no, the search is repeated when one node in so many has gained,
const NODES_PER_GAIN: u32 = 16;
/// and one more for every so many failures,
const FAILURES_PER_GAIN: u32 = 32;
/// or else before the wait has grown by one part in so many.
const WAIT_PARTS: i64 = 8;

/// At one time, the open nodes are brought up to date before any other joins them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Gain,
    Loss,
    Opening,
    /// It may open.
    Bound,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Look {
    time: Time,
    change: Change,
    /// None where `--exclusive=topo` may have let go of a block.
    node: Option<NodeId>,
}

/// A holding or a promise that overlaps a window.
struct Obstacle<'a> {
    start: Time,
    end: Time,
    holding: &'a Holding,
}

/// What a node has free, and can take of the request.
type Room = Option<(Arc<Free>, Portion)>;

pub(super) struct Sweep<'a> {
    book: &'a Book,
    cluster: &'a Cluster,
    request: &'a Request,
    scope: &'a Scope<'a>,
    window: Window,
    closures: Closures<'a>,
    allowances: Allowances<'a>,
    need: Need,
    known: NoSooner,
    gatherer: Gatherer<'a>,
    fewest: u32,
    at_once: u32,
    /// The nodes that are of no use until one of their jobs has ended, and have no look yet.
    unseen: NodeSet,
    ends: Peekable<Box<dyn Iterator<Item = (Time, Holder)> + 'a>>,
    ends_left_to_follow: u32,
    /// One for each other node.
    looks: BinaryHeap<Reverse<Look>>,
    open: u32,
    /// The open nodes that have not been fitted since they last changed.
    unfitted: NodeSet,
    /// Those that have, and are of use.
    free: BTreeMap<NodeId, Arc<Free>>,
    usable: Usable,
    /// By class and what is free.
    rooms: BTreeMap<(u32, Free), Room>,
    /// Kept only for its memory.
    obstacles: Vec<Obstacle<'a>>,
}

impl<'a> Sweep<'a> {
    /// For a request that does not fit in the window, which starts now.
    pub fn new(book: &'a Book, cluster: &'a Cluster, request: &'a Request, scope: &'a Scope, window: Window) -> Self {
        let span = &request.span;
        let candidates = span.narrow(scope.candidates).intersection(&cluster.available);
        let ends: Box<dyn Iterator<Item = _>> = Box::new(cluster.ends());
        let allowances = Allowances::new(request, scope.uid, request.shape.least());
        let need = Need::new(cluster, &allowances, &candidates, window.duration);
        let known = book.bounds.borrow_mut().take(cluster, window.now, need);
        let ends_left_to_follow = if known.is_empty() { candidates.len().div_ceil(NODES_PER_END) } else { FEW_ENDS };
        let mut sweep = Self {
            book,
            cluster,
            request,
            scope,
            window,
            closures: book.blocks.by_node(scope),
            allowances,
            need,
            known,
            gatherer: Gatherer::new(cluster, Attempt::last(request, scope.uid), span),
            fewest: cluster.fewest_nodes(request, scope.uid, &candidates),
            at_once: NODES_AT_ONCE.max(span.max.min(span.min.saturating_mul(4))),
            ends: ends.peekable(),
            ends_left_to_follow,
            unseen: candidates,
            looks: BinaryHeap::new(),
            open: 0,
            unfitted: NodeSet::new(),
            free: BTreeMap::new(),
            usable: Usable::default(),
            rooms: BTreeMap::new(),
            obstacles: Vec::new(),
        };
        sweep.gatherer.gather(Availability::Now, &sweep.unseen, None);
        for group in std::mem::take(&mut sweep.gatherer.groups) {
            book.charge(EXACT_LOOK);
            sweep.await_bounds(group.nodes.iter(), window.now);
        }
        let partings = book.partings(cluster, request).into_iter().map(|end| window.end_of(end));
        sweep.looks.extend(partings.map(|time| Reverse(Look { time, change: Change::Gain, node: None })));
        sweep
    }

    pub fn first_start(mut self) -> Option<(Time, Allocation)> {
        let found = self.advance_until_fit();
        self.book.bounds.borrow_mut().keep(self.need, self.known);
        found
    }

    fn advance_until_fit(&mut self) -> Option<(Time, Allocation)> {
        let mut failures = 0;
        let mut gains_wanted: u32 = 0;
        let mut untried_since = None;
        let mut next = self.next_moment();
        while let Some(time) = next {
            let gains = self.advance_to(time);
            next = self.next_moment();
            if time == self.window.now || (gains == 0 && untried_since.is_none()) {
                continue;
            }
            gains_wanted = gains_wanted.saturating_sub(gains);
            let since = *untried_since.get_or_insert(time);
            let latest = since.saturating_add((since - self.window.now) / WAIT_PARTS);
            if gains_wanted > 0 && next.is_some_and(|next| next <= latest) {
                continue;
            }
            untried_since = None;
            if !self.has_enough() {
                continue;
            }
            if let Some(allocation) = self.search() {
                return Some((time, allocation));
            }
            failures += 1;
            gains_wanted = self.free.len() as u32 / NODES_PER_GAIN + failures / FAILURES_PER_GAIN;
        }
        None
    }

    /// The time of the next look, once every node that could come before it has one.
    fn next_moment(&mut self) -> Option<Time> {
        let cluster = self.cluster;
        let mut at_that_time = 0;
        loop {
            let next = self.looks.peek().map(|Reverse(look)| look.time);
            let Some(&(until, holder)) = self.ends.peek() else { return next };
            let end = self.window.end_of(until);
            at_that_time += u32::from(next == Some(end));
            if self.unseen.is_empty() || next.is_some_and(|next| next < end) || at_that_time > self.at_once {
                return next;
            }
            self.ends.next();
            if self.ends_left_to_follow == 0 {
                self.await_bounds(self.unseen.clone().iter(), end);
            } else {
                self.ends_left_to_follow -= 1;
                self.book.charge(2);
                self.await_bounds(cluster.nodes_of(holder).iter().copied(), end);
            }
        }
    }

    /// Gives a look to those of the nodes that have none, and that are of no use before `from`.
    fn await_bounds(&mut self, nodes: impl Iterator<Item = NodeId>, from: Time) {
        let nodes: Vec<NodeId> = nodes.filter(|id| self.unseen.contains(*id)).collect();
        self.book.charge(nodes.len() / BOUNDS_PER_LOOK);
        for &id in &nodes {
            self.unseen.remove(id);
        }
        let look = |id| Reverse(Look { time: self.known.get(id).max(from), change: Change::Bound, node: Some(id) });
        self.looks.extend(nodes.into_iter().map(look));
    }

    /// Takes the looks that are due, and says how many nodes may have gained.
    fn advance_to(&mut self, time: Time) -> u32 {
        self.window = self.window.moved_to(time);
        let mut gains = 0;
        let mut openings = 0;
        while let Some(&Reverse(look)) = self.looks.peek()
            && look.time == time
            && openings < self.at_once
        {
            self.looks.pop();
            self.book.charge(2);
            let Some(id) = look.node else {
                gains += 1;
                continue;
            };
            match look.change {
                Change::Bound => self.renew_bound(id),
                Change::Opening => {
                    self.admit(id);
                    openings += 1;
                }
                Change::Gain | Change::Loss => {
                    self.dismiss(id);
                    let is_open = self.look_again(id);
                    gains += u32::from(is_open && look.change == Change::Gain);
                }
            }
        }
        gains + openings
    }

    /// True if the node is open.
    fn look_again(&mut self, id: NodeId) -> bool {
        let opening = self.cluster.node(id).and_then(|node| self.first_opening(id, node, self.window.start));
        match opening {
            Some(time) if time == self.window.start => self.admit(id),
            Some(time) => self.looks.push(Reverse(Look { time, change: Change::Opening, node: Some(id) })),
            None => {}
        }
        opening == Some(self.window.start)
    }

    fn renew_bound(&mut self, id: NodeId) {
        let Some(node) = self.cluster.node(id) else { return };
        let allowance = Allowance::new(&node.class, self.need.counts);
        let bound = self.first_borne(id, node, allowance, Window::new(self.window.now, self.need.duration)).start;
        self.known.set(id, bound);
        if bound > self.window.start {
            self.looks.push(Reverse(Look { time: bound, change: Change::Bound, node: Some(id) }));
        } else if let Some(time) = self.first_opening(id, node, self.window.start) {
            self.looks.push(Reverse(Look { time, change: Change::Opening, node: Some(id) }));
        }
    }

    fn admit(&mut self, id: NodeId) {
        self.open += 1;
        self.unfitted.insert(id);
        if let Some((time, change)) = self.next_change(id) {
            self.looks.push(Reverse(Look { time, change, node: Some(id) }));
        }
    }

    fn dismiss(&mut self, id: NodeId) {
        self.open -= 1;
        self.unfitted.remove(id);
        if self.free.remove(&id).is_some() {
            self.usable.set(id, None);
        }
    }

    /// For an open node: when something next leaves the window, or comes into it.
    fn next_change(&self, id: NodeId) -> Option<(Time, Change)> {
        let window = self.window;
        let (begun, coming) = self.book.promises_around(id, window.end);
        let held = self.cluster.node(id)?.holdings_and_earmarks().map(|holding| window.end_of(holding.until));
        let kept = self.book.kept.nodes.contains(id).then_some(FOREVER);
        let ends = held.chain(begun.iter().map(|promise| promise.end)).chain(kept);
        let gain = ends.filter(|end| *end > window.start).min().map(|end| (end, Change::Gain));
        let starts = coming.first().map(|promise| promise.start).into_iter();
        let start = starts.chain(self.closures.next_start(id, window.start)).min();
        gain.into_iter().chain(start.map(|start| (window.start_reaching(start), Change::Loss))).min()
    }

    /// `None` for a node that never opens.
    fn first_opening(&mut self, id: NodeId, node: &'a Node, from: Time) -> Option<Time> {
        let allowance = self.allowances.on(&node.class)?;
        let mut window = self.window.moved_to(from);
        loop {
            let borne = self.first_borne(id, node, allowance, window);
            window = self.closures.first_gap(id, borne);
            if window.start == borne.start {
                return Some(window.start);
            }
        }
    }

    /// The first window from this one on in which the allowance bears all that is held and promised.
    fn first_borne(&mut self, id: NodeId, node: &'a Node, allowance: Allowance, mut window: Window) -> Window {
        let promises = self.book.promises_on(id);
        self.book.charge(3 + node.holdings.len() / 2 + (promises.len() + self.closures.on(id).len()) / 4);
        let held = |holding: &'a Holding| Obstacle { start: Time::MIN, end: window.end_of(holding.until), holding };
        let obstacles = &mut self.obstacles;
        obstacles.clear();
        obstacles.extend(node.holdings_and_earmarks().map(held));
        let mut coming = promises.iter().peekable();
        loop {
            while let Some(promise) = coming.next_if(|promise| promise.start < window.end) {
                obstacles.push(Obstacle { start: promise.start, end: promise.end, holding: &promise.holding });
            }
            obstacles.retain(|obstacle| obstacle.end > window.start);
            obstacles.sort_unstable_by_key(|obstacle| obstacle.end);
            // Where those that end last are too much, no window will do until the first of them has ended.
            let mut left = allowance;
            let is_too_much = |obstacle: &&Obstacle| {
                let is_there = obstacle.start <= window.start;
                !if is_there { left.bears(obstacle.holding) } else { left.bears_later(obstacle.holding) }
            };
            match obstacles.iter().rev().find(is_too_much) {
                Some(obstacle) => window = window.moved_to(obstacle.end),
                None => return window,
            }
        }
    }

    fn has_enough(&mut self) -> bool {
        if self.open < self.fewest {
            return false;
        }
        for id in std::mem::take(&mut self.unfitted).iter() {
            if let Some((free, capacity)) = self.room_on(id) {
                self.free.insert(id, free);
                self.usable.set(id, Some(capacity));
            }
        }
        self.usable.suffice_for(self.request)
    }

    fn room_on(&mut self, id: NodeId) -> Room {
        let node = self.cluster.node(id)?;
        let free = self.book.free_during(id, node, self.window)?;
        let gatherer = &mut self.gatherer;
        let fit = |(_, free): &(u32, Free)| {
            let group = gatherer.group(&node.class, false, Arc::new(free.clone()), id.into())?;
            Some((group.fit.free, group.capacity))
        };
        self.rooms.entry((node.class.id, free)).or_insert_with_key(fit).clone()
    }

    fn search(&self) -> Option<Allocation> {
        let Self { book, cluster, request, scope, .. } = *self;
        book.charge(EXACT_LOOK * (1 + self.free.len()));
        let candidates = scope.candidates.difference(&book.kept_apart(cluster, request, scope, self.window));
        cluster.search(request, &Scope { candidates: &candidates, ..*scope }, Availability::Listed(&self.free)).ok()
    }
}
