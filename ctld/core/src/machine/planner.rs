//! Plans starts for waiting jobs, in the order of the queue and only as far ahead as someone needs to know.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::{Allocation, FOREVER, Plan};

use super::Core;
use super::claims::Kept;
use super::het::Seat;
use super::license_plan::LicensePlan;
use super::queue::{Entry, Rank, Turn};
use super::wants::{Lane, Want, Wanted};
use crate::model::{BucketId, Estimate, Job};

/// How many starts are planned just so that squeue can show them.
pub(super) const ESTIMATE_DEPTH: u32 = 256;
/// For how many buckets of a lane that have no planned start nodes are kept.
const CLAIMS_PER_LANE: usize = 16;

/// The next job of a bucket that has no promise yet, and how many tasks of its record have one.
type Next = (Turn, u32);

pub(super) struct Planner {
    pub plan: Plan,
    /// The same without any promise to a waiting job, which gives a cheap bound on a job's start.
    reservations: Plan,
    pub licenses: LicensePlan,
    /// The buckets that have nodes kept for them for want of a planned start.
    claimed: BTreeMap<Lane, Vec<BucketId>>,
    /// Which nodes, for the queue to remember.
    pub kept: Vec<(BucketId, Kept)>,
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
        let mut reservations = core.reservations_plan();
        core.plan_resumptions(&mut reservations);
        Self {
            plan: reservations.clone(),
            reservations,
            licenses: core.licenses_of_rooms(),
            claimed: BTreeMap::new(),
            kept: Vec::new(),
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
    fn look_ahead(&mut self, core: &Core, horizon: Time) {
        if horizon > self.first_left_out {
            self.start_again(core, (self.horizon + (self.horizon - core.now)).min(FOREVER));
        }
        self.horizon = self.horizon.max(horizon);
    }

    /// Drops every promise, and gives the starts that had been planned.
    pub fn start_again(&mut self, core: &Core, horizon: Time) -> OrdMap<JobId, Estimate> {
        (self.plan, self.horizon) = (self.reservations.clone(), horizon);
        (self.first_left_out, self.searches) = (FOREVER, 0);
        self.licenses = core.licenses_of_rooms();
        self.claimed.clear();
        self.unplanned = self.waiting.iter().map(|&turn| (turn, 0)).collect();
        std::mem::take(&mut self.estimates)
    }

    /// Deals with one job that ranks above `rank`, as far as `horizon`; false if there is none, or if `most` starts
    /// have been planned.
    pub fn plan_one(&mut self, core: &Core, rank: Option<Rank>, horizon: Time, most: u32) -> bool {
        self.look_ahead(core, horizon);
        let is_next = |((theirs, _), _): &&Next| self.searches < most && rank.is_none_or(|rank| *theirs < rank);
        let Some(&next) = self.unplanned.first().filter(is_next) else { return false };
        self.unplanned.pop_first();
        match self.bound(core, next) {
            Some(FOREVER..) => self.claim(core, next.0.1),
            Some(bound) if bound >= self.horizon => self.first_left_out = self.first_left_out.min(bound),
            _ => match self.promise(core, next) {
                Some((start, following)) if start < self.horizon => drop(self.unplanned.insert(following)),
                Some((start, _)) => self.first_left_out = self.first_left_out.min(start),
                None => {}
            },
        }
        true
    }

    pub fn claimed(&self) -> Vec<BucketId> {
        self.claimed.values().flatten().copied().collect()
    }

    /// For a bucket that has no planned start: keeps what it needs from long jobs.
    fn claim(&mut self, core: &Core, id: BucketId) {
        let Some(bucket) = core.queue.bucket(id) else { return };
        let want = &bucket.want;
        if core.state.ledger.exemptions(want.standing).no_reserve {
            return;
        }
        // Nodes would stand idle for as long as it has no licenses.
        let lacks_licenses = core.licenses_are_taken(want)
            && self.licenses.shortages(core, want).first_gap(core.now, core.longest_run(want)) >= FOREVER;
        self.licenses.claim(core, want);
        let claimed = self.claimed.entry(want.lane.clone()).or_default();
        if lacks_licenses || claimed.len() >= CLAIMS_PER_LANE || claimed.contains(&id) {
            return;
        }
        claimed.push(id);
        if let Some(kept) = core.nodes_to_keep(bucket) {
            self.plan.claim(core.claimants(want, &kept), core.now);
            self.kept.push((id, kept));
        }
    }

    /// When a bucket's head could start if no other job waited.
    fn bound(&self, core: &Core, ((rank, id), planned): Next) -> Option<Time> {
        let bucket = core.queue.bucket(id).filter(|bucket| planned == 0 && bucket.jobs.first() == Some(&rank.entry))?;
        let has_room = !core.scheduler.rooms.of(rank.entry.job).is_empty();
        let is_worth_it = self.horizon < FOREVER && self.searches > 0 && !has_room;
        is_worth_it
            .then(|| core.earliest_alone(&self.reservations, &bucket.want, rank.entry.job, core.now))?
            .map(|(start, _)| start)
    }

    /// Gives the start, and the bucket's next job if that needs one too.
    fn promise(&mut self, core: &Core, ((rank, id), planned): Next) -> Option<(Time, Next)> {
        let bucket = core.queue.bucket(id)?;
        let want = &bucket.want;
        let &entry = bucket.jobs.range(rank.entry..).next()?;
        let job = core.state.jobs.get(&entry.job)?;
        let planned = if entry == rank.entry { planned } else { 0 };
        self.searches += 1;
        let start = match core.scheduler.rooms.of(job.id).get(planned as usize) {
            Some(room) => {
                let start = room.ready.max(core.now);
                let estimate = || Estimate { start, nodelist: core.nodelist(room.nodes.iter()) };
                self.estimates.entry(job.id).or_insert_with(estimate);
                start
            }
            None => self.reserve(core, id, want, job.id)?,
        };

        let planned = planned + 1;
        let turn = |entry: Entry| (Rank::of(&core.state, want, &bucket.tres, entry), id);
        if planned < core.startable_tasks(job) {
            return Some((start, (turn(entry), planned)));
        }
        let &following = bucket.jobs.range((Bound::Excluded(entry), Bound::Unbounded)).next()?;
        Some((start, (turn(following), 0)))
    }

    /// Plans one job, and gives its start if that is kept free for it.
    fn reserve(&mut self, core: &Core, bucket: BucketId, want: &Want, job: JobId) -> Option<Time> {
        let Some((start, seats)) = self.earliest(core, want, job).filter(|(start, _)| *start < FOREVER) else {
            self.claim(core, bucket);
            return None;
        };
        if !self.estimates.contains_key(&job) {
            for seat in &seats {
                let nodelist = core.nodelist(seat.allocation.nodes.iter().map(|share| share.node));
                self.estimates.insert(seat.job, Estimate { start, nodelist });
            }
        }
        let window =
            core.state.config.scheduler.bf_window_mins.map_or(FOREVER, |minutes| core.now + i64::from(minutes) * 60);
        if start > window || core.state.ledger.exemptions(want.standing).no_reserve {
            return None;
        }
        for seat in &seats {
            seat.reserve(&mut self.plan, start);
            self.licenses.reserve(seat.want, start, (start + seat.want.duration()).min(FOREVER));
        }
        Some(start)
    }

    /// The first time at which it can have both its nodes and its licenses.
    fn earliest<'a>(&mut self, core: &Core, want: &'a Want, job: JobId) -> Option<(Time, Vec<Seat<'a>>)> {
        let (shortages, duration) = (self.licenses.shortages(core, want), core.longest_run(want));
        let mut from = shortages.first_gap(core.now, duration);
        loop {
            let (start, seats) = if want.components.is_empty() {
                let (start, allocation) = core.earliest_alone(&self.plan, want, job, from)?;
                (start, vec![Seat { job, want, allocation }])
            } else {
                core.earliest_together(&mut self.plan, want, job, from)?
            };
            from = shortages.first_gap(start, duration);
            if from == start {
                return Some((start, seats));
            }
        }
    }
}

impl Core {
    pub(super) fn earliest_alone(
        &self,
        plan: &Plan,
        want: &Want,
        job: JobId,
        from: Time,
    ) -> Option<(Time, Allocation)> {
        let candidates = self.candidates(want);
        let own = self.reservation_of(want).filter(|reserved| !reserved.reservation.flags.flex);
        let from = own.map_or(from, |own| own.reservation.start.max(from));
        let duration = self.time_on_nodes(want, want.duration());
        plan.earliest(&self.state.cluster, &want.request, &self.scope(want, &candidates, job), from, duration)
    }

    /// A job that has a room starts as soon as its victims go, which may be at once.
    fn licenses_of_rooms(&self) -> LicensePlan {
        let mut licenses = LicensePlan::default();
        for (_, room) in self.scheduler.rooms.all() {
            licenses.reserve(&room.want, self.now, (room.ready + room.want.duration()).min(FOREVER));
        }
        licenses
    }

    /// Of the job's longest component.
    pub(super) fn longest_run(&self, want: &Want) -> i64 {
        want.choices().flatten().map(|want| self.time_on_nodes(want, want.duration())).max().unwrap_or(FOREVER)
    }

    /// How many of a record's tasks could run at once.
    pub(super) fn startable_tasks(&self, job: &Job) -> u32 {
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
