//! When the main pass and backfill run, and what both go by: stalls, limits, and the start of a job.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::{JobId, Time};
use select_tres::{Allocation, NodeId, NodeSet, Rejection, Scope, Totals};

use super::backfill::Sweep;
use super::preemption::NOBODY;
use super::queue::{Turn, Wake};
use super::rooms::Rooms;
use super::shapes::tres_of;
use super::timers::Timer;
use super::wants::Want;
use super::{Core, Millis};
use crate::accounts::{Blocked, Claim, PerNode, Tres};
use crate::model::{BucketId, Job, Placement, Reason};

/// Work is counted in attempts to place a job, and a slice is meant to take a few milliseconds.
pub(super) const SLICE: i64 = 400;
pub(super) const START_COST: i64 = 4;
const REVIEWS_PER_SLICE: usize = 1000;
const RERANKS_PER_SLICE: usize = 4000;
/// Waking more stalled buckets than this at once is paced like backfill.
const FEW_STALLED: usize = 64;
/// Paced work rests this many times as long as it ran, and may run ahead of its rest by `CREDIT_MICROS`.
const REST_FACTOR: i64 = 7;
const CREDIT_MICROS: i64 = 40_000;

#[derive(Default)]
pub(super) struct Scheduler {
    pub pass_due: bool,
    pub sweep_due: bool,
    pub sweep: Option<Sweep>,
    pub estimates_stale: bool,
    pub estimates_due: Millis,
    wakes: BTreeSet<Wake>,
    /// Every pending job from this id on has yet to be assessed under a changed policy. Nothing starts meanwhile.
    review: Option<JobId>,
    /// Likewise, every bucket from this id on has yet to take its place under new priorities.
    rerank: Option<BucketId>,
    /// Jobs that no node could run, which a new node might.
    misfits: BTreeSet<JobId>,
    /// Rises when a node goes into or out of service.
    pub nodes_generation: u64,
    pub capacity_changed: bool,
    /// Nodes that were up before the controller started and have not dialled yet, and how long they are waited for.
    /// Until then, small jobs do not overtake those that need them.
    pub expected_nodes: BTreeSet<NodeId>,
    pub expected_until: Time,
    pub rooms: Rooms,
    /// How many of each license every started job has.
    pub license_holders: BTreeMap<String, BTreeMap<JobId, u32>>,
    rest_until_micros: i64,
    /// Whether the last slice did any work, and any paced work.
    worked: (bool, bool),
}

/// What keeps a bucket from starting, other than resources in use.
pub(super) struct Stall {
    pub reason: Reason,
    pub note: String,
    pub wake: Wake,
}

impl Scheduler {
    pub fn resources_changed(&mut self) {
        (self.pass_due, self.sweep_due) = (true, true);
        self.sweep.take_if(|sweep| sweep.is_done);
    }

    /// For when the order or the reservations that it went by no longer hold.
    pub fn abandon_sweep(&mut self) {
        (self.sweep, self.estimates_stale) = (None, true);
        self.resources_changed();
    }

    pub fn wake(&mut self, wake: Wake) {
        self.wakes.insert(wake);
    }

    pub fn nodes_changed(&mut self) {
        self.nodes_generation += 1;
        self.wake(Wake::Nodes);
        self.resources_changed();
    }

    pub fn note_misfit(&mut self, job: JobId, is_misfit: bool) {
        if is_misfit {
            self.misfits.insert(job);
        } else {
            self.misfits.remove(&job);
        }
    }

    pub fn is_reviewing(&self) -> bool {
        self.review.is_some() || self.rerank.is_some() || self.capacity_changed
    }

    fn rested_at(&self) -> Millis {
        (self.rest_until_micros - CREDIT_MICROS).div_euclid(1000) + 1
    }

    pub fn next_work(&self) -> Option<Millis> {
        if self.pass_due || self.is_reviewing() {
            return Some(Millis::MIN);
        }
        if self.sweep_due || self.sweep.as_ref().is_some_and(|sweep| !sweep.is_done) || !self.wakes.is_empty() {
            return Some(self.rested_at());
        }
        self.estimates_stale.then(|| self.rested_at().max(self.estimates_due))
    }

    /// Books the time that the last slice took; false if it did nothing.
    pub fn charge(&mut self, now: Millis, micros: u64) -> bool {
        let (worked, paced) = std::mem::take(&mut self.worked);
        if paced {
            let cost = i64::try_from(micros).unwrap_or(0).min(1_000_000) * (REST_FACTOR + 1);
            self.rest_until_micros = self.rest_until_micros.max(now * 1000) + cost;
        }
        worked
    }

    /// A clock that is set back must not put off paced work.
    fn follow_clock(&mut self, now: Millis) {
        self.rest_until_micros = self.rest_until_micros.min((now + 5000) * 1000);
        self.estimates_due = self.estimates_due.min(now + 60_000);
    }
}

impl Stall {
    pub fn limit(blocked: Blocked, uid: u32) -> Self {
        let own = blocked.reason.contains("PerUser") || blocked.reason.starts_with("AssocMax") || blocked.forever;
        Self {
            wake: if own { Wake::User(uid) } else { Wake::AnyEnd },
            reason: Reason::text(blocked.reason),
            note: blocked.note,
        }
    }
}

pub(super) fn per_node(allocation: &Allocation) -> PerNode {
    let mut most = Tres::default();
    for share in &allocation.nodes {
        most.raise_to(&tres_of(&Totals::of([share])));
    }
    PerNode { nodes: allocation.nodes.iter().map(|share| share.node).collect(), most }
}

impl Core {
    /// Has every pending job looked at again, for a change of policy.
    pub(super) fn review_queue(&mut self) {
        self.shapes.forget();
        self.scheduler.review = Some(0);
    }

    fn review_some(&mut self, from: JobId) {
        let mut ids = self.state.unfinished.range(from..).copied();
        self.unassessed.extend(ids.by_ref().take(REVIEWS_PER_SLICE));
        self.scheduler.review = ids.next();
        self.settle();
        if self.scheduler.review.is_none() {
            self.reorder();
        }
    }

    fn reorder(&mut self) {
        self.scheduler.abandon_sweep();
        self.scheduler.wakes.extend(self.queue.wakes());
        self.scheduler.rerank = Some(0);
    }

    pub(super) fn recalculate_priorities(&mut self) {
        let period = i64::try_from(self.state.config.priority.calc_period_secs).unwrap_or(i64::MAX).clamp(1, 86_400);
        self.timers.set(Timer::Priorities, self.now + period);
        if self.state.ledger.tick(self.now).overdrawn {
            self.end_overdrawn_jobs();
        }
        self.state.ranked_at = self.now;
        self.reorder();
    }

    /// One slice of whatever is due.
    pub(super) fn schedule(&mut self) {
        self.scheduler.follow_clock(self.now_ms);
        let rested = self.scheduler.rested_at() <= self.now_ms;
        if !self.prepare(rested) {
            return;
        }
        let mut budget = SLICE;
        if self.scheduler.pass_due {
            self.scheduler.worked.0 = true;
            self.pass(&mut budget);
        }
        if rested && !self.scheduler.pass_due && self.backfill(budget.max(SLICE / 2)) {
            self.scheduler.worked = (true, true);
        }
    }

    /// Schedules without resting, for a command that waits for the answer. `deep` includes backfill.
    pub(super) fn schedule_now(&mut self, deep: bool) {
        const DEEP_SLICES: i64 = 50;
        self.settle();
        if !self.prepare(deep) {
            return;
        }
        self.pass(&mut SLICE.clone());
        if deep && !self.scheduler.pass_due {
            self.scheduler.abandon_sweep();
            self.backfill(SLICE * DEEP_SLICES);
        }
    }

    /// Brings the order up to date; false while that is under way.
    fn prepare(&mut self, rested: bool) -> bool {
        if std::mem::take(&mut self.scheduler.capacity_changed) {
            self.configure_ledger();
            self.unassessed.extend(self.scheduler.misfits.iter().copied());
            self.settle();
        }
        if let Some(from) = self.scheduler.review {
            self.review_some(from);
        }
        if let Some(from) = self.scheduler.rerank {
            self.scheduler.rerank = self.queue.rerank_some(&self.state, from, RERANKS_PER_SLICE);
        }
        for wake in std::mem::take(&mut self.scheduler.wakes) {
            let many = self.queue.stalled_count(wake) > FEW_STALLED;
            if many && !rested {
                self.scheduler.wake(wake);
            } else {
                self.scheduler.worked.1 |= many;
                self.queue.wake(&self.state, wake);
            }
        }
        self.note_risen();
        // Behind a head that has its room, the turn passes to the next job.
        for id in std::mem::take(&mut self.queue.grown) {
            let head = self.queue.bucket(id).and_then(|bucket| bucket.jobs.first());
            self.scheduler.pass_due |= head.is_some_and(|head| self.has_room(head.job));
        }
        !self.scheduler.is_reviewing()
    }

    pub(super) fn note_risen(&mut self) {
        for turn in std::mem::take(&mut self.queue.risen) {
            self.scheduler.pass_due = true;
            match &mut self.scheduler.sweep {
                Some(sweep) => sweep.make_room_for(turn),
                None => self.scheduler.sweep_due = true,
            }
        }
    }

    pub(super) fn awaits_nodes(&self) -> bool {
        !self.scheduler.expected_nodes.is_empty() && self.now < self.scheduler.expected_until
    }

    pub(super) fn scope<'a>(&self, want: &Want, candidates: &'a NodeSet, job: JobId) -> Scope<'a> {
        let ignore_switches = want.request.ask().switches.is_some() && self.switches_until(job) <= self.now;
        let admitted_to = self.reservation_of(want).map(|reserved| reserved.tag);
        Scope { ignore_switches, admitted_to, ..Scope::new(candidates, want.standing.uid) }
    }

    /// When a job stops holding out for `--switches`.
    pub(super) fn switches_until(&self, job: JobId) -> Time {
        let most = self.state.config.scheduler.max_switch_wait_secs;
        let job = self.state.jobs.get(&job);
        let wait = job.and_then(|job| job.details().switch_wait).unwrap_or(most).min(most);
        job.and_then(|job| job.eligible).unwrap_or(self.now) + i64::from(wait)
    }

    /// Takes the bucket out of the order if `cause` finds one.
    pub(super) fn stalls(&mut self, id: BucketId, cause: impl FnOnce(&Self) -> Option<Stall>) -> bool {
        let Some(stall) = cause(self) else { return false };
        self.queue.stall(&self.state, id, stall.wake);
        self.state.stalled.insert(id, stall.reason);
        true
    }

    pub(super) fn policy_stall(&self, id: BucketId) -> Option<Stall> {
        let bucket = self.queue.bucket(id)?;
        self.own_policy_stall(&bucket.want, &bucket.tres)
            .or_else(|| self.policy_stall_together(&bucket.want, &bucket.tres))
            .or_else(|| self.reserved_licenses_stall(&bucket.want))
    }

    /// Sets the reason of a bucket that waits in the order.
    pub(super) fn note_waiting(&mut self, id: BucketId, want: &Want) {
        match self.license_stall(want) {
            Some(stall) => self.state.stalled.insert(id, stall.reason),
            None => self.state.stalled.remove(&id),
        };
    }

    pub(super) fn own_policy_stall(&self, want: &Want, tres: &Tres) -> Option<Stall> {
        if let Some(stall) = self.reservation_stall(want) {
            return Some(stall);
        }
        let blocked = self.state.ledger.check_start(&want.claim(tres), self.now).err()?;
        if blocked.counted_nodes.is_empty() {
            return Some(Stall::limit(blocked, want.standing.uid));
        }
        let open = self.open_nodes(want);
        if self.place_on_counted_nodes(want, &self.scope(want, &open, NOBODY), &blocked).is_some() {
            return None;
        }
        // Anybody's job may make room on those nodes.
        Some(Stall { wake: Wake::AnyEnd, ..Stall::limit(blocked, want.standing.uid) })
    }

    /// For a job at a limit on nodes: a place within it, on the nodes that the limit counts already or else partly there.
    fn place_on_counted_nodes(&self, want: &Want, scope: &Scope<'_>, blocked: &Blocked) -> Option<Allocation> {
        let counted: NodeSet = blocked.counted_nodes.keys().copied().collect();
        [&counted.intersection(scope.candidates), scope.candidates].into_iter().find_map(|candidates| {
            let allocation = self.state.cluster.place(&want.request, &Scope { candidates, ..*scope }).ok()?;
            self.limit_on(want, &allocation, want.time_limit).is_none().then_some(allocation)
        })
    }

    /// Where a limit on nodes rules the allocation out, looks for one on the nodes that it counts already.
    pub(super) fn within_node_limits(&self, want: &Want, scope: &Scope<'_>, allocation: Allocation) -> Allocation {
        if self.state.config.accounting.enforce.limits
            && let Some(blocked) = self.limit_on(want, &allocation, want.time_limit)
            && !blocked.counted_nodes.is_empty()
        {
            return self.place_on_counted_nodes(want, scope, &blocked).unwrap_or(allocation);
        }
        allocation
    }

    /// For a bucket that does not fit now: stalls it if it could not fit on the nodes that are left to it either.
    pub(super) fn stalls_for_nodes(&mut self, id: BucketId) -> bool {
        let generation = self.scheduler.nodes_generation;
        let Some(bucket) = self.queue.bucket(id).filter(|_| !self.awaits_nodes()) else { return false };
        let (want, checked) = (bucket.want.clone(), bucket.nodes_checked == Some(generation));
        if !checked && self.stalls(id, |core| core.service_stall(&want).or_else(|| core.service_stall_together(&want)))
        {
            return true;
        }
        self.queue.note_nodes_checked(id, generation);
        self.stalls(id, |core| {
            core.reserved_nodes_stall(&want).or_else(|| core.component_stall(&want, Self::reserved_nodes_stall))
        })
    }

    pub(super) fn service_stall(&self, want: &Want) -> Option<Stall> {
        let Err(Rejection::Unavailable { nodes, required }) =
            self.state.cluster.could_fit_available(&want.request, &self.candidates(want))
        else {
            return None;
        };
        let nodelist = self.nodelist(nodes);
        let named = || Reason::text(format!("ReqNodeNotAvail, UnavailableNodes:{nodelist}"));
        let reason = if required { named() } else { Reason::NODES_UNAVAILABLE };
        Some(Stall {
            reason,
            note: format!("it needs nodes that are down, drained or not answering: {nodelist}"),
            wake: Wake::Nodes,
        })
    }

    /// The limit that an allocation would break. It may hold more than was asked for, and it names GPUs by type.
    pub(super) fn limit_on(&self, want: &Want, allocation: &Allocation, time_limit: Option<u32>) -> Option<Blocked> {
        let tres = self.with_licenses(tres_of(&allocation.totals()), &want.licenses, &want.lane.partition);
        let per_node = per_node(allocation);
        let claim = Claim { per_node: Some(&per_node), time_limit, ..want.claim(&tres) };
        self.state.ledger.check_start(&claim, self.now).err()
    }

    /// Where a limit on one type of GPU rules the allocation out, looks for one on nodes without that type.
    pub(super) fn within_typed_limits(&self, want: &Want, scope: &Scope<'_>, mut allocation: Allocation) -> Allocation {
        let mut left: Option<NodeSet> = None;
        while self.state.config.accounting.enforce.limits
            && let Some(name) = self.limit_on(want, &allocation, want.time_limit).and_then(|blocked| blocked.tres)
            && let Some((_, kind)) = name.as_str().split_once(':')
        {
            let lacks_it = |&node: &NodeId| {
                self.state.node(node).is_some_and(|node| !node.inventory.devices.iter().any(|d| d.is_kind(Some(kind))))
            };
            let before = left.as_ref().unwrap_or(scope.candidates);
            let others: NodeSet = before.iter().filter(lacks_it).collect();
            match self.state.cluster.place(&want.request, &Scope { candidates: &others, ..*scope }) {
                Ok(elsewhere) if others != *before => allocation = elsewhere,
                _ => break,
            }
            left = Some(others);
        }
        allocation
    }

    /// Starts the job whose turn it is, unless what it would really get breaks a limit.
    pub(super) fn launch(&mut self, (rank, id): Turn, allocation: Allocation, minutes: Option<u32>, backfilled: bool) {
        let (Some(bucket), Some(job)) = (self.queue.bucket(id), self.job(rank.entry.job)) else { return };
        let (want, requested) = (bucket.want.clone(), bucket.tres.clone());
        let time_limit = self.trimmed(&job, &want, minutes);
        let blocked = self.limit_on(&want, &allocation, time_limit);
        // Another placement might pass, so any job's end is a reason to try again.
        if self.stalls(id, |_| blocked.map(|blocked| Stall { wake: Wake::AnyEnd, ..Stall::limit(blocked, 0) })) {
            return;
        }
        let Some(task) = self.unfold_first(&job) else {
            let note = "every job id is in use".into();
            self.stalls(id, |_| Some(Stall { reason: Reason::word("MaxJobId"), note, wake: Wake::AnyEnd }));
            return;
        };
        // Where it starts elsewhere than in its room, that is left over.
        if !self.scheduler.rooms.of(job.id).is_empty() {
            self.scheduler.rooms.changed = true;
            self.scheduler.pass_due = true;
        }
        drop(job);
        self.queue.keep(id, None);
        let placement = self.placement(&want, allocation, rank.priority.0, backfilled);
        self.start_as_wanted(task, &want, requested, placement, time_limit);
    }

    pub(super) fn placement(&self, want: &Want, allocation: Allocation, priority: u32, backfilled: bool) -> Placement {
        let partition = want.lane.partition.clone();
        let tres = self.with_licenses(tres_of(&allocation.totals()), &want.licenses, &partition);
        let nodes: Vec<_> = allocation.nodes.iter().map(|share| self.node_name(share.node)).collect();
        let nodelist = conf::hostlist::compress(&nodes);
        Placement { partition, nodes, nodelist, allocation, tres, priority, backfilled }
    }

    pub(super) fn start_as_wanted(
        &mut self,
        id: JobId,
        want: &Want,
        requested: Arc<Tres>,
        placement: Placement,
        time_limit: Option<u32>,
    ) {
        if let Some(standing) = self.state.jobs.get(&id).map(|job| job.standing).filter(|&it| it != want.standing) {
            self.state.ledger.retired(standing, 1);
            self.state.ledger.submitted(want.standing, 1);
        }
        self.start_job(id, placement, |job| {
            (job.request, job.requested) = (want.request.clone(), requested);
            (job.standing, job.time_limit) = (want.standing, time_limit);
        });
    }

    /// A time limit that ends by the job's deadline, and with its reservation.
    pub(super) fn trimmed(&self, job: &Job, want: &Want, minutes: Option<u32>) -> Option<u32> {
        let until = |end: Time| u32::try_from((end - self.now) / 60).unwrap_or(u32::MAX).max(1);
        let ends = job.details().deadline.into_iter().chain(self.reservation_end(want));
        minutes.into_iter().chain(ends.map(until)).min()
    }
}
