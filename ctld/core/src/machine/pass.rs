//! The main pass: starts jobs in the order of the queue until the next one in every lane has to wait.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::JobId;
use select_tres::{Allocation, NodeSet, Rejection, Scope};

use super::Core;
use super::licenses::KeptLicenses;
use super::preemption::{PausedNodes, Preempting};
use super::queue::Turn;
use super::scheduler::START_COST;
use super::timers::Timer;
use super::wants::{Lane, Want};

/// How many jobs that wait for something less than their whole lane a pass goes by, before it leaves the rest to
/// backfill.
const MOST_PASSED_OVER: usize = 64;
/// How many buckets that are short of licenses stay in the order. The others sleep until some job ends.
const MOST_SHORT_OF_LICENSES: usize = 64;
/// Looking for victims among this many running jobs costs about as much as placing one job.
const VICTIMS_PER_ATTEMPT: usize = 16;

pub(super) enum Attempt {
    /// It started or stalled, so the order has changed.
    Moved,
    /// Victims have been given notice for one of its tasks.
    MadeRoom,
    /// It waits for its victims, and the jobs behind it need not.
    HasRoom,
    /// It keeps its claim on its licenses, and on no node.
    LacksLicenses,
    /// It keeps its claim on its licenses and on these nodes; `whole_lane` unless it can use no others.
    Waits { nodes: NodeSet, whole_lane: bool, its_turn: bool },
}

/// What the jobs that a pass has gone by keep from those below.
#[derive(Default)]
struct Pass {
    cursor: Option<Turn>,
    claimed: NodeSet,
    paused: PausedNodes,
    licenses: KeptLicenses,
    closed: Vec<Lane>,
    /// Of each bucket whose head has a room, the first job that has none.
    followers: BTreeSet<Turn>,
    passed_over: usize,
    short_of_licenses: usize,
    short_of_resources: imbl::OrdSet<JobId>,
}

impl Attempt {
    fn passed_over() -> Self {
        Self::Waits { nodes: NodeSet::new(), whole_lane: false, its_turn: false }
    }
}

impl Core {
    pub(super) fn pass(&mut self, budget: &mut i64) {
        self.scheduler.rooms.changed = false;
        self.serve_rooms(budget);
        self.resume_preempted();
        let mut pass = Pass { paused: self.paused_nodes(), ..Pass::default() };
        let mut depth = 0;
        for (job, room) in self.scheduler.rooms.all() {
            pass.licenses.keep_for(&room.want);
            pass.short_of_resources.insert(job);
        }
        while let Some(turn) = self.next_turn(&mut pass) {
            if *budget <= 0 {
                self.scheduler.pass_due = true;
                return;
            }
            let Some(want) = self.queue.bucket(turn.1).map(|bucket| bucket.want.clone()) else { break };
            depth += 1;
            let attempt = self.attempt(turn, &want, &pass);
            match attempt {
                // The cursor stays, because an array keeps its turn when one of its tasks starts or is given a room.
                Attempt::Moved => *budget -= START_COST,
                Attempt::MadeRoom => {
                    let running: usize = self.tallies.running.values().map(BTreeSet::len).sum();
                    *budget -= START_COST + (running / VICTIMS_PER_ATTEMPT) as i64;
                    pass.licenses.keep_for(&want);
                    pass.short_of_resources.insert(turn.0.entry.job);
                }
                waits => {
                    self.go_by(&mut pass, turn, &want, waits);
                    continue;
                }
            }
            self.settle();
            // A start can release a job that ranks above the cursor.
            if !self.queue.risen.is_empty() {
                return self.note_risen();
            }
        }
        self.state.short_of_resources = pass.short_of_resources;
        self.scheduler.pass_due = self.scheduler.rooms.changed;
        let stats = &mut self.state.stats;
        (stats.passes, stats.pass_depth, stats.last_pass_depth) = (stats.passes + 1, stats.pass_depth + depth, depth);
    }

    fn next_turn(&self, pass: &mut Pass) -> Option<Turn> {
        let is_open = |lane: &Lane| !pass.closed.contains(lane);
        // A follower may have started or been given a room since it was noted.
        while let Some(noted) = pass.followers.pop_first() {
            let bucket = self.queue.competing(noted.1).filter(|bucket| is_open(&bucket.want.lane));
            let entry = bucket.and_then(|bucket| bucket.jobs.range(noted.0.entry..).find(|it| !self.has_room(it.job)));
            let follower = entry.and_then(|entry| self.queue.turn_of(&self.state, entry.job, noted.1));
            pass.followers.extend(follower);
            if follower == Some(noted) {
                break;
            }
        }
        self.queue.next(pass.cursor, is_open).into_iter().chain(pass.followers.first().copied()).min()
    }

    fn go_by(&self, pass: &mut Pass, turn: Turn, want: &Want, attempt: Attempt) {
        pass.cursor = pass.cursor.max(Some(turn));
        pass.followers.remove(&turn);
        match attempt {
            Attempt::Moved | Attempt::MadeRoom => {}
            Attempt::HasRoom => drop(pass.followers.insert(turn)),
            Attempt::LacksLicenses => {
                pass.licenses.keep_for(want);
                pass.short_of_licenses += 1;
            }
            Attempt::Waits { nodes, whole_lane, its_turn } => {
                pass.licenses.keep_for(want);
                pass.claimed.union_with(&nodes);
                pass.short_of_resources.extend(its_turn.then_some(turn.0.entry.job));
                pass.passed_over += usize::from(!whole_lane);
                if whole_lane || pass.passed_over > MOST_PASSED_OVER {
                    pass.claimed.union_with(&self.candidates(want));
                    pass.closed.push(want.lane.clone());
                }
            }
        }
    }

    fn attempt(&mut self, turn: Turn, want: &Arc<Want>, pass: &Pass) -> Attempt {
        if self.stalls(turn.1, |core| core.policy_stall(turn.1)) {
            return Attempt::Moved;
        }
        let job = turn.0.entry.job;
        if !self.has_licenses(want, &pass.licenses) {
            return if self.has_room(job) { Attempt::HasRoom } else { self.wait_for_licenses(turn, want, pass) };
        }
        let mut claimed = self.paused_against(&pass.paused, turn, want);
        claimed.union_with(&pass.claimed);
        if !want.components.is_empty() {
            return self.attempt_together(turn, want, &claimed);
        }
        let open = self.open_nodes(want);
        let unclaimed = open.difference(&claimed);
        let scope = self.scope(want, &unclaimed, job);
        let allocation = self.place_now(job, want, &scope);
        if allocation.is_none() && self.stalls_for_nodes(turn.1) {
            return Attempt::Moved;
        }
        self.state.stalled.remove(&turn.1);
        let outcome = match allocation {
            Some(allocation) => Preempting::Now(allocation),
            None if self.has_room(job) => return Attempt::HasRoom,
            None => self.preempt_for(turn, want, &scope),
        };
        match outcome {
            Preempting::Now(allocation) => {
                self.launch(turn, allocation, want.time_limit, false);
                Attempt::Moved
            }
            Preempting::Later => Attempt::MadeRoom,
            Preempting::AtLimit => Attempt::passed_over(),
            Preempting::Nobody => self.wait_for_nodes(want, open, &claimed),
        }
    }

    fn place_now(&mut self, job: JobId, want: &Want, scope: &Scope) -> Option<Allocation> {
        match self.state.cluster.place(&want.request, scope) {
            Ok(allocation) => {
                let allocation = self.within_typed_limits(want, scope, allocation);
                Some(self.within_node_limits(want, scope, allocation))
            }
            Err(Rejection::Switches) => {
                let until = self.switches_until(job);
                self.timers.set_no_later_than(Timer::Schedule, until);
                None
            }
            Err(_) => None,
        }
    }

    fn wait_for_nodes(&self, want: &Want, open: NodeSet, claimed: &NodeSet) -> Attempt {
        let named: NodeSet = self.named(want.request.ask()).unwrap_or_default().required.into_iter().collect();
        if !named.is_empty() && named.len() >= want.request.node_range().0 {
            return Attempt::Waits { its_turn: !named.intersects(claimed), nodes: named, whole_lane: false };
        }
        Attempt::Waits { its_turn: !open.is_subset(claimed), nodes: open, whole_lane: true }
    }

    fn wait_for_licenses(&mut self, (rank, id): Turn, want: &Want, pass: &Pass) -> Attempt {
        // No licenses are kept for a job that would then have no nodes.
        if self.stalls_for_nodes(id) {
            return Attempt::Moved;
        }
        self.note_waiting(id, want);
        if !self.licenses_are_taken(want) {
            // They are kept for a job above it, or for a reservation. Backfill knows whether it would end in time.
            return Attempt::passed_over();
        }
        let is_far_down = pass.short_of_licenses >= MOST_SHORT_OF_LICENSES
            && pass.licenses.has_all_of(want)
            && self.scheduler.rooms.of(rank.entry.job).is_empty();
        if is_far_down && self.stalls(id, |core| core.license_stall(want)) {
            return Attempt::Moved;
        }
        Attempt::LacksLicenses
    }
}
