//! Plans starts for waiting jobs, in the order of the queue and only as far ahead as someone needs to know.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::{FOREVER, Plan};

use super::earmarks::Earmarks;
use super::license_plan::LicensePlan;
use super::placing::{self, Assignment, Choices};
use super::queue::{Entry, KeptNodes, Queue, Rank, Turn};
use super::status::{BucketId, Estimate};
use crate::model::{Demand, Gang, Lane};
use crate::site::Site;

/// How many starts are planned just so that squeue can show them.
pub(super) const ESTIMATE_DEPTH: u32 = 256;
/// For how many buckets of a lane that have no planned start nodes are kept.
const MOST_KEEPING_PER_LANE: usize = 16;
/// How many moments are tried for a common start of a gang's parts.
const MOST_MOMENTS: usize = 64;
/// In attempts to place a job: what planning a start costs at the least, and how many nodes or buckets make one.
const SEARCH_COST: usize = 4;
const LOOKS_PER_ATTEMPT: usize = 32;

/// What the planner reads.
#[derive(Clone, Copy)]
pub(super) struct Waiting<'a> {
    pub site: &'a Site<'a>,
    pub queue: &'a Queue,
    pub earmarks: &'a Earmarks,
}

/// The next job of a bucket that has no promise yet, and how many tasks of its record have one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Next {
    turn: Turn,
    planned_tasks: u32,
}

pub(super) struct Planner {
    pub plan: Plan,
    /// The same without any promise to a waiting job, which gives a cheap bound on a job's start.
    reservations: Plan,
    pub licenses: LicensePlan,
    /// The buckets that have nodes kept for them, for want of a planned start.
    keeping: BTreeMap<Lane, Vec<BucketId>>,
    /// Which nodes, for the queue to remember.
    pub newly_kept: Vec<(BucketId, KeptNodes)>,
    /// Every bucket whose head has to wait.
    waiting: Vec<Turn>,
    unplanned: BTreeSet<Next>,
    /// Starts from this time on are left out of the plan: they matter only to a job that would run past it.
    horizon: Time,
    first_left_out: Time,
    /// How many starts it has planned, or tried to.
    pub searches: u32,
    estimates: OrdMap<JobId, Estimate>,
    /// Beside what the plans count themselves.
    work: usize,
}

impl Planner {
    pub fn new(all: Waiting) -> Self {
        let site = all.site;
        let mut reservations = site.capacity.plan_of_reservations(site.now);
        for job in site.capacity.awaiting_cpus().iter().filter_map(|&id| site.jobs.get(id)) {
            let duration = job.time_limit.map_or(FOREVER, |minutes| i64::from(minutes) * 60);
            reservations.reserve_resumption(site.cluster(), job.id.into(), site.now, duration);
        }
        Self {
            plan: reservations.clone(),
            reservations,
            licenses: earmarked_licenses(all),
            keeping: BTreeMap::new(),
            newly_kept: Vec::new(),
            waiting: Vec::new(),
            unplanned: BTreeSet::new(),
            horizon: site.now,
            first_left_out: FOREVER,
            searches: 0,
            estimates: OrdMap::new(),
            work: site.capacity.reservations().len(),
        }
    }

    /// The work that it has done since the last call, in attempts to place a job.
    pub fn take_work(&mut self) -> i64 {
        let plans = self.plan.take_work() + self.reservations.take_work() + self.licenses.take_work();
        (std::mem::take(&mut self.work) + plans) as i64
    }

    /// Notes a bucket whose head has to wait.
    pub fn add(&mut self, turn: Turn) {
        self.waiting.push(turn);
        self.unplanned.insert(Next { turn, planned_tasks: 0 });
    }

    /// Drops every promise, and gives the starts that had been planned.
    pub fn start_again(&mut self, all: Waiting, horizon: Time) -> OrdMap<JobId, Estimate> {
        self.work = self.take_work() as usize + self.waiting.len() / LOOKS_PER_ATTEMPT;
        self.plan = self.reservations.clone();
        self.licenses = earmarked_licenses(all);
        self.horizon = horizon;
        self.first_left_out = FOREVER;
        self.searches = 0;
        self.keeping.clear();
        self.unplanned = self.waiting.iter().map(|&turn| Next { turn, planned_tasks: 0 }).collect();
        std::mem::take(&mut self.estimates)
    }

    /// Deals with one job that ranks above `rank`, as far as `horizon`. False if there is none, or if `most` starts
    /// have been planned.
    pub fn plan_one(&mut self, all: Waiting, rank: Option<Rank>, horizon: Time, most: u32) -> bool {
        // Jobs must be planned in their order, so taking in those that were left out means starting again. The horizon
        // at least doubles, which keeps that rare.
        if horizon > self.first_left_out {
            self.start_again(all, (self.horizon + (self.horizon - all.site.now)).min(FOREVER));
        }
        self.horizon = self.horizon.max(horizon);

        let Some(&next) = self.unplanned.first() else { return false };
        if self.searches >= most || rank.is_some_and(|rank| rank <= next.turn.rank) {
            return false;
        }
        self.unplanned.pop_first();
        self.work += SEARCH_COST;
        match self.bound(all, next) {
            Some(FOREVER..) => self.keep_for(all, next.turn.bucket),
            Some(bound) if bound >= self.horizon => self.first_left_out = self.first_left_out.min(bound),
            _ => match self.promise(all, next) {
                Some((start, following)) if start < self.horizon => {
                    self.unplanned.insert(following);
                }
                Some((start, _)) => self.first_left_out = self.first_left_out.min(start),
                None => {}
            },
        }
        true
    }

    pub fn keeping(&self) -> Vec<BucketId> {
        self.keeping.values().flatten().copied().collect()
    }

    /// For a bucket that has no planned start: keeps what it needs from long jobs.
    fn keep_for(&mut self, all: Waiting, id: BucketId) {
        let site = all.site;
        let Some(bucket) = all.queue.bucket(id) else { return };
        let gang = &bucket.gang;
        if !site.admission.may_reserve(gang.first(), bucket.jobs.first().and_then(|head| site.jobs.get(head.job))) {
            return;
        }
        // Nodes would stand idle for as long as it has no licenses.
        let lacks_licenses = site.capacity.are_licenses_taken(gang)
            && self.licenses.shortages(site, gang).first_gap(site.now, site.longest_run(gang)) >= FOREVER;
        self.licenses.keep_for(site, gang);
        let keeping = self.keeping.entry(gang.first().lane.clone()).or_default();
        if lacks_licenses
            || site.capacity.is_confined(gang.first())
            || keeping.len() >= MOST_KEEPING_PER_LANE
            || keeping.contains(&id)
        {
            return;
        }
        keeping.push(id);
        self.work += site.nodes.len() / LOOKS_PER_ATTEMPT;
        if let Some(kept) = KeptNodes::for_bucket(site, bucket) {
            self.plan.claim(kept.claimants(site, gang), site.now);
            self.newly_kept.push((id, kept));
        }
    }

    /// When a bucket's head could start if no other job waited. Nothing where that is not worth a search.
    fn bound(&self, all: Waiting, next: Next) -> Option<Time> {
        let job = next.turn.job();
        let bucket = all.queue.bucket(next.turn.bucket)?;
        let is_head = next.planned_tasks == 0 && bucket.jobs.first() == Some(&next.turn.rank.entry);
        if !is_head || self.horizon >= FOREVER || self.searches == 0 || !all.earmarks.of(job).is_empty() {
            return None;
        }
        earliest_alone(all.site, &self.reservations, job, bucket.gang.first()).map(|(start, _)| start)
    }

    /// Gives the start, and the bucket's next job if that needs one too.
    fn promise(&mut self, all: Waiting, next: Next) -> Option<(Time, Next)> {
        let site = all.site;
        let id = next.turn.bucket;
        let bucket = all.queue.bucket(id)?;
        let &entry = bucket.jobs.range(next.turn.rank.entry..).next()?;
        let job = site.jobs.get(entry.job)?;
        let planned_tasks = if entry == next.turn.rank.entry { next.planned_tasks } else { 0 };
        self.searches += 1;
        let start = if let Some(earmark) = all.earmarks.of(job.id).get(planned_tasks as usize) {
            let start = earmark.ready.max(site.now);
            for launch in &earmark.start.launches {
                self.estimates
                    .entry(launch.job)
                    .or_insert_with(|| Estimate { start, nodelist: launch.placement.nodelist.clone() });
            }
            start
        } else {
            self.reserve(all, id, &bucket.gang, job.id)?
        };
        let turn = |entry: Entry| Turn { rank: Rank::of(site, &bucket.gang, entry), bucket: id };
        if planned_tasks + 1 < site.jobs.startable_tasks(job) {
            return Some((start, Next { turn: turn(entry), planned_tasks: planned_tasks + 1 }));
        }
        let &following = bucket.jobs.range((Bound::Excluded(entry), Bound::Unbounded)).next()?;
        Some((start, Next { turn: turn(following), planned_tasks: 0 }))
    }

    /// Plans one gang, and gives its start if that is kept free for it.
    fn reserve(&mut self, all: Waiting, bucket: BucketId, gang: &Gang, job: JobId) -> Option<Time> {
        let site = all.site;
        let Some((start, assignments)) = self.earliest(site, gang, job).filter(|(start, _)| *start < FOREVER) else {
            self.keep_for(all, bucket);
            return None;
        };
        for assignment in &assignments {
            let nodes = assignment.allocation.nodes.iter().map(|share| share.node);
            self.estimates
                .entry(assignment.job)
                .or_insert_with(|| Estimate { start, nodelist: site.nodes.hostlist(nodes) });
        }
        let window = site.config.scheduler.bf_window_mins.map_or(FOREVER, |minutes| site.now + i64::from(minutes) * 60);
        if start > window || !site.admission.may_reserve(gang.first(), site.jobs.get(job)) {
            return None;
        }
        for assignment in &assignments {
            reserve_nodes(&mut self.plan, assignment, start);
            self.licenses.reserve(&assignment.demand, start, (start + assignment.demand.duration()).min(FOREVER));
        }
        Some(start)
    }

    /// The first time at which a gang can have both its nodes and its licenses. It is [`FOREVER`] or later if that
    /// depends on a job without a time limit.
    pub fn earliest(&mut self, site: &Site, gang: &Gang, job: JobId) -> Option<(Time, Vec<Assignment>)> {
        let shortages = self.licenses.shortages(site, gang);
        let duration = site.longest_run(gang);
        let parts = placing::choices(site, gang, job);
        let mut from = shortages.first_gap(site.now, duration);
        loop {
            let (start, assignments) = earliest_together(site, &mut self.plan, gang, &parts, from)?;
            from = shortages.first_gap(start, duration);
            if from == start {
                return Some((start, assignments));
            }
        }
    }
}

/// A gang that has an earmark starts as soon as its victims go, which may be at once.
fn earmarked_licenses(all: Waiting) -> LicensePlan {
    let mut licenses = LicensePlan::default();
    for earmark in all.earmarks.all() {
        for launch in &earmark.start.launches {
            licenses.reserve(&launch.demand, all.site.now, (earmark.ready + launch.demand.duration()).min(FOREVER));
        }
    }
    licenses
}

fn reserve_nodes(plan: &mut Plan, assignment: &Assignment, start: Time) {
    let demand = &assignment.demand;
    plan.reserve(demand.standing.uid, &assignment.allocation, start, (start + demand.duration()).min(FOREVER));
}

fn earliest_alone(site: &Site, plan: &Plan, job: JobId, demand: &Arc<Demand>) -> Option<(Time, Assignment)> {
    let candidates = site.usable_nodes(demand);
    let own = site.capacity.reservation_of(demand).filter(|reservation| !reservation.flags.flex);
    let from = own.map_or(site.now, |own| own.start.max(site.now));
    let scope = site.scope(demand, &candidates, job);
    let (start, allocation) = plan.earliest(site.cluster(), &demand.request, &scope, from, site.run_time(demand))?;
    Some((start, Assignment::new(job, demand, allocation)))
}

/// The first moment from `from` on at which all the parts fit. The plan is left as it was.
fn earliest_together(
    site: &Site,
    plan: &mut Plan,
    gang: &Gang,
    parts: &[Choices],
    from: Time,
) -> Option<(Time, Vec<Assignment>)> {
    let earliest_from = |plan: &mut Plan, part: &Choices, from: Time| {
        if from > site.now {
            plan.close(&site.all_candidates(gang), site.now, from);
        }
        let found = part.demands.iter().filter_map(|demand| earliest_alone(site, plan, part.job, demand));
        let earliest = found.min_by_key(|(time, _)| *time);
        if from > site.now {
            plan.reopen();
        }
        earliest
    };
    let mut start = from;
    for _ in 0..MOST_MOMENTS {
        // The first moment after `start` at which a part that failed could go.
        let mut retry = None;
        let found = placing::in_some_order(parts, |order| {
            let mut placed: Vec<Assignment> = Vec::new();
            let mut outcome = Ok(());
            for (index, part) in order.iter().enumerate() {
                match earliest_from(plan, part, start) {
                    // Nothing is possible before the part that goes first can start.
                    Some((time, assignment)) if index == 0 || time <= start => {
                        start = start.max(time);
                        reserve_nodes(plan, &assignment, start);
                        placed.push(assignment);
                    }
                    later => {
                        let later = later.map(|(time, _)| time);
                        retry = if index == 0 { None } else { retry.into_iter().chain(later).min() };
                        outcome = Err(index);
                        break;
                    }
                }
            }
            placed.iter().for_each(|_| plan.undo());
            outcome.map(|()| placed)
        });
        if let Some(mut assignments) = found {
            assignments.sort_by_key(|assignment| assignment.job);
            return Some((start, assignments));
        }
        if start >= FOREVER {
            return None;
        }
        start = start.max(retry?);
    }
    None
}
