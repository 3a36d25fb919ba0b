//! Backfill: a walk down the whole queue that starts each job that fits now and delays none above it.
//!
//! Most buckets do not fit now, which is cheap to find out. Starts are planned for them only when a job further down
//! does fit, and only up to the time at which that job would end.

use select_tres::{Allocation, FOREVER, LONGEST_PASS, NodeSet};

use super::Core;
use super::het::Seat;
use super::planner::{ESTIMATE_DEPTH, Planner};
use super::queue::Turn;
use super::scheduler::START_COST;
use super::wants::Want;

/// Beyond this many promises, one sweep lets a job pass that breaks none of them.
const MOST_PROMISES: u32 = 10_000;
/// Estimates decide nothing, so they are renewed the less often the more of them there are.
const MILLIS_PER_ESTIMATE: i64 = 100;
const PROMISE_COST: i64 = 8;
/// How many promises are made before looking whether the job that they are made for still fits.
const PROMISES_AT_ONCE: usize = 16;

/// It is kept after its end, so that new jobs cost no walk down the queue until resources change.
pub(super) struct Sweep {
    /// The last bucket that has been dealt with.
    cursor: Option<Turn>,
    /// Buckets that came into the order above the cursor.
    newcomers: Vec<Turn>,
    planner: Planner,
    /// It began when estimates were due, and ends by renewing them.
    estimates: bool,
    depth: u64,
    pub is_done: bool,
}

enum Fit<'a> {
    Alone(Allocation),
    Together(Vec<Seat<'a>>),
}

impl Fit<'_> {
    fn nodes(&self) -> NodeSet {
        match self {
            Self::Alone(allocation) => allocation.node_set(),
            Self::Together(seats) => seats.iter().flat_map(|seat| &seat.allocation.nodes).map(|it| it.node).collect(),
        }
    }
}

impl Sweep {
    /// For a bucket that has come into the order since the sweep began.
    pub fn make_room_for(&mut self, turn: Turn) {
        self.is_done = false;
        if self.cursor.is_some_and(|cursor| turn <= cursor) {
            self.planner.add(turn);
            self.newcomers.push(turn);
        }
    }

    fn estimate_one(&mut self, core: &Core) -> bool {
        self.estimates && self.planner.plan_one(core, None, FOREVER, ESTIMATE_DEPTH)
    }
}

impl Core {
    /// Goes on with the sweep, or begins one if any is due; false if there was nothing to do.
    pub(super) fn backfill(&mut self, mut budget: i64) -> bool {
        if self.scheduler.sweep.as_ref().is_none_or(|sweep| sweep.is_done) && !self.begin_sweep() {
            return false;
        }
        while budget > 0 {
            let Some(mut sweep) = self.scheduler.sweep.take_if(|sweep| !sweep.is_done) else { break };
            if let Some(turn) = sweep.newcomers.pop() {
                budget -= self.visit_newcomer(turn);
            } else if let Some(turn) = self.queue.next(sweep.cursor, |_| true) {
                budget -= self.visit(&mut sweep, turn);
            } else if sweep.estimate_one(self) {
                budget -= PROMISE_COST;
            } else {
                self.close_sweep(&mut sweep);
            }
            for (id, kept) in sweep.planner.kept.drain(..) {
                self.queue.keep(id, Some(kept));
            }
            self.scheduler.sweep = Some(sweep);
            self.settle();
            self.note_risen();
        }
        true
    }

    fn begin_sweep(&mut self) -> bool {
        let scheduler = &mut self.scheduler;
        let is_due = std::mem::take(&mut scheduler.sweep_due);
        scheduler.estimates_stale |= is_due;
        let estimates = scheduler.estimates_stale && scheduler.estimates_due <= self.now_ms;
        scheduler.estimates_stale &= !estimates;
        // Without backfill a sweep yields only reasons and estimates.
        let begins = estimates || (is_due && self.state.config.scheduler.backfill);
        if begins {
            let (newcomers, planner) = (Vec::new(), Planner::new(self));
            self.scheduler.sweep =
                Some(Sweep { cursor: None, newcomers, planner, estimates, depth: 0, is_done: false });
        }
        begins
    }

    fn close_sweep(&mut self, sweep: &mut Sweep) {
        let (stats, depth) = (&mut self.state.stats, std::mem::take(&mut sweep.depth));
        (stats.sweeps, stats.sweep_depth) = (stats.sweeps + 1, stats.sweep_depth + depth);
        (stats.last_sweep_depth, stats.last_sweep) = (depth, self.now);
        sweep.is_done = true;
        if std::mem::take(&mut sweep.estimates) {
            let queued = |id: &proto::JobId| self.state.jobs.get(&self.state.jobs.get(id)?.first_component());
            let waits = |id: &proto::JobId| queued(id).is_some_and(|job| !job.buckets.is_empty());
            self.scheduler.estimates_due = self.now_ms + i64::from(sweep.planner.searches) * MILLIS_PER_ESTIMATE;
            // A job that comes later should not pay for looking as far ahead as the estimates did.
            let estimates = sweep.planner.start_again(self, self.now);
            self.state.estimates = estimates.into_iter().filter(|(id, _)| waits(id)).collect();
        }
    }

    /// The plan may hold promises to jobs below it, so it can be started only by a new sweep.
    fn visit_newcomer(&mut self, turn: Turn) -> i64 {
        let want = self.queue.bucket(turn.1).map(|bucket| bucket.want.clone());
        let Some(want) = want.filter(|_| !self.stalls(turn.1, |core| core.policy_stall(turn.1))) else { return 1 };
        let candidates = self.candidates(&want);
        let fits = self.state.cluster.place(&want.request, &self.scope(&want, &candidates, turn.0.entry.job)).is_ok();
        self.scheduler.sweep_due |= fits && !self.licenses_are_taken(&want);
        if !self.stalls_for_nodes(turn.1) {
            self.note_waiting(turn.1, &want);
        }
        1
    }

    /// Gives the work done. The cursor stays put while the jobs above this one are being planned.
    fn visit(&mut self, sweep: &mut Sweep, turn: Turn) -> i64 {
        let want = self.queue.bucket(turn.1).map(|bucket| bucket.want.clone());
        let before = sweep.cursor.replace(turn);
        sweep.depth += 1;
        let Some(want) = want.filter(|_| !self.stalls(turn.1, |core| core.policy_stall(turn.1))) else { return 1 };
        let Some((seconds, fit)) = self.fit_now(&sweep.planner, &want, turn) else {
            if !self.stalls_for_nodes(turn.1) {
                self.note_waiting(turn.1, &want);
                sweep.planner.add(turn);
            }
            return 1;
        };
        let horizon = (self.now + seconds).min(FOREVER);
        let mut plan_one = || sweep.planner.plan_one(self, Some(turn.0), horizon, MOST_PROMISES);
        let planned = std::iter::from_fn(|| plan_one().then_some(())).take(PROMISES_AT_ONCE).count();
        if planned > 0 {
            (sweep.cursor, sweep.depth) = (before, sweep.depth - 1);
            return 1 + planned as i64 * PROMISE_COST;
        }
        self.state.stalled.remove(&turn.1);
        if seconds > LONGEST_PASS {
            self.note_overtaking(&mut sweep.planner, &fit.nodes());
        }
        let is_whole = seconds == self.longest_run(&want);
        let minutes = if is_whole { want.time_limit } else { u32::try_from(seconds / 60).ok() };
        match fit {
            Fit::Alone(allocation) => self.launch(turn, allocation, minutes, true),
            Fit::Together(seats) => self.launch_together(turn, seats, true),
        }
        // An array keeps its turn when one of its tasks starts.
        sweep.cursor = before;
        START_COST
    }

    /// For a long job, which may keep those that it passes waiting for any time.
    fn note_overtaking(&mut self, planner: &mut Planner, nodes: &NodeSet) {
        let mut keeps_more = false;
        for id in planner.claimed() {
            keeps_more |= self.note_overtaken(id, nodes);
        }
        if keeps_more {
            planner.start_again(self, FOREVER);
        }
    }

    /// For how many seconds the job could run from now on without breaking a promise, and where.
    fn fit_now<'a>(&self, planner: &Planner, want: &'a Want, turn: Turn) -> Option<(i64, Fit<'a>)> {
        if !self.state.config.scheduler.backfill || self.awaits_nodes() || self.licenses_are_taken(want) {
            return None;
        }
        let (seconds, fit) = if want.components.is_empty() {
            self.fit_alone_now(planner, want, turn, self.longest_run(want))?
        } else {
            let (seconds, seats) = self.fit_together_now(&planner.plan, want, turn)?;
            (seconds, Fit::Together(seats))
        };
        let licensed = planner.licenses.shortages(self, want).longest_from(self.now);
        if seconds <= licensed {
            return Some((seconds, fit));
        }
        let may_shorten = want.components.is_empty() && want.shortest_duration() <= licensed;
        if may_shorten { self.fit_alone_now(planner, want, turn, licensed) } else { None }
    }

    fn fit_alone_now<'a>(&self, planner: &Planner, want: &Want, turn: Turn, longest: i64) -> Option<(i64, Fit<'a>)> {
        let (candidates, cluster, now) = (self.candidates(want), &self.state.cluster, self.now);
        let scope = self.scope(want, &candidates, turn.0.entry.job);
        if let Ok(allocation) = planner.plan.place(cluster, &want.request, &scope, now, (now + longest).min(FOREVER)) {
            return Some((longest, Fit::Alone(allocation)));
        }
        let (shortest, longest) = (want.shortest_duration(), longest.min(FOREVER - now));
        if shortest >= longest {
            return None;
        }
        let (seconds, allocation) = planner.plan.longest_now(cluster, &want.request, &scope, now, shortest, longest)?;
        Some((seconds, Fit::Alone(allocation)))
    }
}
