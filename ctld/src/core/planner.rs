//! Plans starts for waiting jobs, in the order of the queue and only as far ahead as someone needs to know.

use std::collections::BTreeSet;
use std::ops::Bound;

use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::{Allocation, FOREVER, Plan};

use super::Core;
use super::queue::{Entry, Rank, Turn};
use super::wants::{Want, Wanted};
use crate::model::{Estimate, Job};

/// How many starts are planned just so that squeue can show them.
pub(super) const ESTIMATE_DEPTH: u32 = 256;

/// The next job of a bucket that has no promise yet, and how many tasks of its record have one.
type Next = (Turn, u32);

pub(super) struct Planner {
    pub plan: Plan,
    unplanned: BTreeSet<Next>,
    /// Buckets whose other jobs start no earlier than this time, and so matter only to a job that would run past it.
    later: BTreeSet<(Time, Next)>,
    /// How many starts it has looked for.
    pub searches: u32,
    pub estimates: OrdMap<JobId, Estimate>,
}

impl Planner {
    pub fn new(core: &Core) -> Self {
        let plan = core.reservations_plan();
        Self { plan, unplanned: BTreeSet::new(), later: BTreeSet::new(), searches: 0, estimates: OrdMap::new() }
    }

    /// Notes a bucket whose head has to wait.
    pub fn add(&mut self, turn: Turn) {
        self.unplanned.insert((turn, 0));
    }

    /// Plans one job that ranks above `rank` and might start before `horizon`; false if there is none.
    pub fn plan_one(&mut self, core: &Core, rank: Option<Rank>, horizon: Time) -> bool {
        while let Some(&(_, next)) = self.later.first().filter(|(time, _)| *time < horizon) {
            self.later.pop_first();
            self.unplanned.insert(next);
        }
        let Some(&next) = self.unplanned.first().filter(|((theirs, _), _)| rank.is_none_or(|rank| *theirs < rank))
        else {
            return false;
        };
        self.unplanned.pop_first();
        self.searches += 1;
        match self.promise(core, next) {
            Some((start, next)) if start < horizon => self.unplanned.insert(next),
            Some(later) => self.later.insert(later),
            None => true,
        };
        true
    }

    /// Gives the start, and the bucket's next job if that needs one too.
    fn promise(&mut self, core: &Core, ((rank, id), planned): Next) -> Option<(Time, Next)> {
        let bucket = core.queue.bucket(id)?;
        let want = &bucket.want;
        let &entry = bucket.jobs.range(rank.entry..).next()?;
        let job = core.state.jobs.get(&entry.job)?;
        let (start, allocation) = self.earliest(core, want, job.id)?;
        let window =
            core.state.config.scheduler.bf_window_mins.map_or(FOREVER, |minutes| core.now + i64::from(minutes) * 60);
        if start >= FOREVER {
            return None;
        }
        if !self.estimates.contains_key(&job.id) {
            let nodelist = core.nodelist(allocation.nodes.iter().map(|share| share.node));
            self.estimates.insert(job.id, Estimate { start, nodelist });
        }
        if start > window || core.state.ledger.exemptions(want.standing).no_reserve {
            return None;
        }
        self.plan.reserve(want.standing.uid, &allocation, start, (start + want.duration()).min(FOREVER));

        let planned = if entry == rank.entry { planned + 1 } else { 1 };
        let turn = |entry: Entry| (Rank::of(&core.state, want, &bucket.tres, entry), id);
        if planned < core.startable_tasks(job) {
            return Some((start, (turn(entry), planned)));
        }
        let &following = bucket.jobs.range((Bound::Excluded(entry), Bound::Unbounded)).next()?;
        Some((start, (turn(following), 0)))
    }

    fn earliest(&self, core: &Core, want: &Want, job: JobId) -> Option<(Time, Allocation)> {
        let candidates = core.candidates(want);
        let from = core.reservation_of(want).filter(|reserved| !reserved.reservation.flags.flex);
        let from = from.map_or(core.now, |reserved| reserved.reservation.start.max(core.now));
        self.plan.earliest(
            &core.state.cluster,
            &want.request,
            &core.scope(want, &candidates, job),
            from,
            want.duration(),
        )
    }
}

impl Core {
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
        while planner.searches < ESTIMATE_DEPTH && planner.plan_one(self, Some(rank), FOREVER) {}
        let (start, allocation) = planner.earliest(self, &wanted.want, job.id)?;
        Some((start.max(job.begin.unwrap_or(start)), allocation))
    }
}
