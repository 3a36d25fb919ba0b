//! Plans starts for waiting jobs, in the order of the queue and only as far ahead as someone needs to know.

use std::collections::BTreeSet;
use std::ops::Bound;

use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::{Allocation, FOREVER, Plan};

use super::Core;
use super::het::Seat;
use super::queue::{Entry, Rank, Turn};
use super::wants::{Want, Wanted};
use crate::model::{Estimate, Job};

/// How many starts are planned just so that squeue can show them.
pub(super) const ESTIMATE_DEPTH: u32 = 256;

/// The next job of a bucket that has no promise yet, and how many tasks of its record have one.
type Next = (Turn, u32);

pub(super) struct Planner {
    pub plan: Plan,
    /// The same without any promise, which gives a cheap bound on a job's start.
    reservations: Plan,
    /// Every bucket whose head has to wait.
    waiting: Vec<Turn>,
    unplanned: BTreeSet<Next>,
    /// Starts from this time on are left out of the plan: they matter only to a job that would run past it.
    horizon: Time,
    first_left_out: Time,
    /// How many starts it has planned, or tried to.
    pub searches: u32,
    estimates: OrdMap<JobId, Estimate>,
}

impl Planner {
    pub fn new(core: &Core) -> Self {
        let reservations = core.reservations_plan();
        Self {
            plan: reservations.clone(),
            reservations,
            waiting: Vec::new(),
            unplanned: BTreeSet::new(),
            horizon: core.now,
            first_left_out: FOREVER,
            searches: 0,
            estimates: OrdMap::new(),
        }
    }

    /// Notes a bucket whose head has to wait.
    pub fn add(&mut self, turn: Turn) {
        self.waiting.push(turn);
        self.unplanned.insert((turn, 0));
    }

    /// Jobs must be planned in their order, so taking in those that were left out means starting again. The horizon
    /// at least doubles, which keeps that rare.
    fn look_ahead(&mut self, now: Time, horizon: Time) {
        if horizon > self.first_left_out {
            self.start_again((self.horizon + (self.horizon - now)).min(FOREVER));
        }
        self.horizon = self.horizon.max(horizon);
    }

    /// Drops every promise, and gives the starts that had been planned.
    pub fn start_again(&mut self, horizon: Time) -> OrdMap<JobId, Estimate> {
        (self.plan, self.horizon) = (self.reservations.clone(), horizon);
        (self.first_left_out, self.searches) = (FOREVER, 0);
        self.unplanned = self.waiting.iter().map(|&turn| (turn, 0)).collect();
        std::mem::take(&mut self.estimates)
    }

    /// Deals with one job that ranks above `rank`, as far as `horizon`; false if there is none, or if `most` starts
    /// have been planned.
    pub fn plan_one(&mut self, core: &Core, rank: Option<Rank>, horizon: Time, most: u32) -> bool {
        self.look_ahead(core.now, horizon);
        let is_next = |((theirs, _), _): &&Next| self.searches < most && rank.is_none_or(|rank| *theirs < rank);
        let Some(&next) = self.unplanned.first().filter(is_next) else { return false };
        self.unplanned.pop_first();
        let (start, following) = match self.bound(core, next) {
            Some(bound) if bound >= self.horizon => (bound, None),
            _ => self.promise(core, next).map_or((FOREVER, None), |(start, following)| (start, Some(following))),
        };
        if start < self.horizon {
            self.unplanned.extend(following);
        } else {
            self.first_left_out = self.first_left_out.min(start);
        }
        true
    }

    /// When a bucket's head could start if no other job waited.
    fn bound(&self, core: &Core, ((rank, id), planned): Next) -> Option<Time> {
        let bucket = core.queue.bucket(id).filter(|bucket| planned == 0 && bucket.jobs.first() == Some(&rank.entry))?;
        let is_worth_it = self.horizon < FOREVER && self.searches > 0;
        is_worth_it
            .then(|| core.earliest_alone(&self.reservations, &bucket.want, rank.entry.job))?
            .map(|(start, _)| start)
    }

    /// Gives the start, and the bucket's next job if that needs one too.
    fn promise(&mut self, core: &Core, ((rank, id), planned): Next) -> Option<(Time, Next)> {
        let bucket = core.queue.bucket(id)?;
        let want = &bucket.want;
        let &entry = bucket.jobs.range(rank.entry..).next()?;
        let job = core.state.jobs.get(&entry.job)?;
        self.searches += 1;
        let (start, seats) = self.earliest(core, want, job.id)?;
        let window =
            core.state.config.scheduler.bf_window_mins.map_or(FOREVER, |minutes| core.now + i64::from(minutes) * 60);
        if start >= FOREVER {
            return None;
        }
        if !self.estimates.contains_key(&job.id) {
            for seat in &seats {
                let nodelist = core.nodelist(seat.allocation.nodes.iter().map(|share| share.node));
                self.estimates.insert(seat.job, Estimate { start, nodelist });
            }
        }
        if start > window || core.state.ledger.exemptions(want.standing).no_reserve {
            return None;
        }
        seats.iter().for_each(|seat| seat.reserve(&mut self.plan, start));

        let planned = if entry == rank.entry { planned + 1 } else { 1 };
        let turn = |entry: Entry| (Rank::of(&core.state, want, &bucket.tres, entry), id);
        if planned < core.startable_tasks(job) {
            return Some((start, (turn(entry), planned)));
        }
        let &following = bucket.jobs.range((Bound::Excluded(entry), Bound::Unbounded)).next()?;
        Some((start, (turn(following), 0)))
    }

    fn earliest<'a>(&mut self, core: &Core, want: &'a Want, job: JobId) -> Option<(Time, Vec<Seat<'a>>)> {
        if !want.components.is_empty() {
            return core.earliest_together(&mut self.plan, want, job);
        }
        let (start, allocation) = core.earliest_alone(&self.plan, want, job)?;
        Some((start, vec![Seat { job, want, allocation }]))
    }
}

impl Core {
    pub(super) fn earliest_alone(&self, plan: &Plan, want: &Want, job: JobId) -> Option<(Time, Allocation)> {
        let candidates = self.candidates(want);
        let from = self.reservation_of(want).filter(|reserved| !reserved.reservation.flags.flex);
        let from = from.map_or(self.now, |reserved| reserved.reservation.start.max(self.now));
        plan.earliest(&self.state.cluster, &want.request, &self.scope(want, &candidates, job), from, want.duration())
    }

    /// How many of a record's tasks could run at once.
    fn startable_tasks(&self, job: &Job) -> u32 {
        let throttle = self
            .state
            .arrays
            .get(&job.submitted_id())
            .and_then(|array| Some(array.throttle?.saturating_sub(array.active)));
        job.task_count().min(throttle.unwrap_or(u32::MAX))
    }

    /// When and where a job would start, behind the first of those that rank above it. The time is [`FOREVER`] or
    /// later if that depends on a job without a time limit.
    pub(super) fn forecast(&self, job: &Job, wanted: &Wanted) -> Option<(Time, Allocation)> {
        let rank = Rank::of(&self.state, &wanted.want, &wanted.tres, Entry::of(&self.state, job));
        let mut planner = Planner::new(self);
        let ahead =
            std::iter::successors(self.queue.next(None, |_| true), |&turn| self.queue.next(Some(turn), |_| true));
        for turn in ahead.take_while(|turn| turn.0 < rank).take(ESTIMATE_DEPTH as usize) {
            planner.add(turn);
        }
        while planner.plan_one(self, Some(rank), FOREVER, ESTIMATE_DEPTH) {}
        let (start, seats) = planner.earliest(self, &wanted.want, job.id)?;
        Some((start.max(job.begin.unwrap_or(start)), seats.into_iter().next()?.allocation))
    }
}
