//! Promises about the future, for backfill and reservations.

mod blocks;
mod book;
mod bounds;
mod sweep;
mod window;

use std::sync::Arc;

use itertools::Itertools;

use self::blocks::NOBODYS;
use self::book::{BOUNDS_PER_LOOK, Book, Booking};
use self::bounds::Need;
use self::sweep::Sweep;
use self::window::{KEPT_AT, Window};
use crate::bits::Sparse;
use crate::fit::allowance::Allowances;
use crate::kept_nodes::{Claimant, LONGEST_PASS};
use crate::search::gather::Availability;
use crate::{Allocation, Cluster, FOREVER, Holder, NodeSet, NodeShare, Rejection, Request, Scope, Time};

/// So many quick looks at a node cost about as much as one attempt to place a small job.
const LOOKS_PER_ATTEMPT: usize = 100;
/// So many promised nodes are looked at sooner than what is known of them.
const FEW_PROMISED: u32 = 64;

/// Promises about the future: starts planned for waiting jobs, and nodes set aside for reservations.
/// Every interval includes its start and excludes its end.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    book: Book,
}

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    /// The work that it has done since the last call, in attempts to place a small job.
    pub fn take_work(&mut self) -> usize {
        let looks = self.book.looks.get_mut();
        let attempts = *looks / LOOKS_PER_ATTEMPT;
        *looks %= LOOKS_PER_ATTEMPT;
        attempts
    }

    /// Keeps an allocation free for a job that starts later.
    pub fn reserve(&mut self, uid: u32, allocation: &Allocation, start: Time, end: Time) {
        self.book.promise(uid, allocation, start, end);
    }

    /// Takes back the latest [`Self::reserve`].
    pub fn undo(&mut self) {
        self.book.withdraw_last();
    }

    /// Keeps a suspended holder's CPUs for it, from when those that have them now are due to end.
    pub fn reserve_resumption(&mut self, cluster: &Cluster, holder: Holder, now: Time, duration: i64) {
        let Some((_, first)) = cluster.holdings_of(holder).next() else { return };
        let start = cluster.on_cpus_of(holder).map(|other| other.until).fold(now + 1, Time::max).min(KEPT_AT);
        let cpus = |own: &NodeShare| NodeShare { node: own.node, cpus: own.cpus.clone(), ..NodeShare::default() };
        let nodes = cluster.holdings_of(holder).map(|(_, own)| cpus(&own.share)).collect();
        self.reserve(first.uid, &Allocation { nodes, terms: first.terms }, start, (start + duration).min(FOREVER));
    }

    /// Keeps whole nodes, between each of these starts and ends, from every job whose [`Scope::admitted_to`] is not `tag`.
    pub fn block(&mut self, tag: u64, nodes: &NodeSet, rounds: impl IntoIterator<Item = (Time, Time)>) {
        self.book.blocks.push(tag, nodes, rounds);
    }

    /// Lets the jobs admitted to `tag` into other blocks of no higher precedence, on these nodes. A tag that was given
    /// none lets in all that were.
    pub fn give_precedence(&mut self, tag: u64, precedence: u8, nodes: &NodeSet) {
        self.book.blocks.give_precedence(tag, precedence, nodes);
    }

    /// For a job that has no planned start: keeps what its components could use of their nodes from jobs that may run
    /// for more than [`LONGEST_PASS`]. It cannot be taken back.
    pub fn claim(&mut self, components: Vec<Claimant>, now: Time) {
        for component in &components {
            let nodes = Sparse::from(&component.nodes);
            let exclusive_topology = component.request.terms().exclusive_topology;
            self.book.bookings.push(Booking { start: KEPT_AT, end: FOREVER, nodes, exclusive_topology });
        }
        self.book.kept.add(components, now);
    }

    /// Keeps whole nodes from every job until a time.
    pub fn close(&mut self, nodes: &NodeSet, now: Time, until: Time) {
        self.block(NOBODYS, nodes, [(now, until)]);
    }

    /// Takes back the latest [`Self::close`].
    pub fn reopen(&mut self) {
        self.book.blocks.pop();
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
        let book = &self.book;
        let window = Window::new(now, end.saturating_sub(now));
        let promised = book.promised_during(window);
        let mut candidates = scope.candidates.difference(&book.blocks.closed_during(scope, window));
        candidates.subtract(&book.kept_apart(cluster, request, scope, window));
        let allowances = Allowances::new(request, scope.uid, request.shape.least());
        let mut bounds = book.bounds.borrow_mut();
        if promised.len() > FEW_PROMISED && !bounds.is_empty() {
            let need = Need::new(cluster, &allowances, &candidates, window.duration);
            let known = bounds.take(cluster, now, need);
            candidates.subtract(&promised.iter().filter(|id| known.get(*id) > now).collect());
            bounds.keep(need, known);
            book.charge(promised.len() as usize / BOUNDS_PER_LOOK);
        }
        let free = |id| {
            let node = cluster.node(id).filter(|node| book.may_have_room(id, node, window, &allowances))?;
            book.free_during(id, node, window).map(Arc::new)
        };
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
        let window = Window::new(now, duration);
        match self.place(cluster, request, scope, now, window.end) {
            Ok(allocation) => Some((now, allocation)),
            Err(Rejection::Unavailable { .. }) => None,
            Err(_) => Sweep::new(&self.book, cluster, request, scope, window).first_start(),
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
        let booked = self.book.bookings.iter().map(|booking| booking.start);
        let starts = booked.chain(self.book.blocks.rounds().map(|(start, _)| start)).filter(|&start| start < KEPT_AT);
        let before_kept = if self.book.kept.nodes.is_empty() { None } else { Some(LONGEST_PASS) };
        let gaps = starts.map(|start| start.saturating_sub(now)).chain(before_kept);
        let gaps = gaps.filter(|gap| (shortest.max(1)..longest).contains(gap));
        let durations = gaps.chain([longest]).sorted_unstable().dedup().collect_vec();
        let place = |duration: i64| self.place(cluster, request, scope, now, now.saturating_add(duration)).ok();
        let fitting = durations.partition_point(|duration| place(*duration).is_some());
        let duration = durations[fitting.checked_sub(1)?];
        Some((duration, place(duration)?))
    }
}
