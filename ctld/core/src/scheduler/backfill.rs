//! Backfill: a walk down the whole queue that starts each job that fits now and delays none above it.
//!
//! Most buckets do not fit now, which is cheap to find out. Starts are planned for them only when a job further down
//! does fit, and only up to the time at which that job would end.

use std::sync::Arc;

use proto::JobId;
use select_tres::{Cluster, FOREVER, LONGEST_PASS, NodeSet};

use super::cycle::Cycle;
use super::placing::{self, Assignment};
use super::planner::{ESTIMATE_DEPTH, Planner, Waiting};
use super::queue::Turn;
use super::start::{START_COST, Start};
use super::{Scheduler, stalls};
use crate::context::Context;
use crate::model::{Demand, Gang};
use crate::site::Site;

/// Beyond this many promises, one cycle lets a job pass that breaks none of them.
const MOST_PROMISES: u32 = 10_000;
/// How many promises are made before looking whether the job that they are made for still fits.
const PROMISES_AT_ONCE: usize = 16;
/// Estimates rest this long for each one that was worked out.
const MILLIS_PER_ESTIMATE: i64 = 100;
/// A visit costs one more attempt for so many reservations, or nodes that the gang needs.
const LOOKS_PER_ATTEMPT: usize = 16;

impl Scheduler {
    pub(super) fn waiting<'a>(&'a self, site: &'a Site<'a>) -> Waiting<'a> {
        Waiting { site, queue: &self.queue, earmarks: &self.earmarks }
    }

    /// Begins a cycle if one is due and none is under way. False if there is nothing for backfill to do.
    pub fn begin_backfill(&mut self, site: &Site) -> bool {
        if self.cycle.as_ref().is_none_or(|cycle| cycle.is_done) {
            let is_due = std::mem::take(&mut self.is_backfill_due);
            self.are_estimates_stale |= is_due;
            let renews_estimates = self.are_estimates_stale && self.pacing.estimates_due <= site.now_ms;
            self.are_estimates_stale &= !renews_estimates;
            // With backfill switched off, a cycle yields only reasons and estimates.
            let may_start_jobs = is_due && site.config.scheduler.backfill;
            if !renews_estimates && !may_start_jobs {
                return false;
            }
            let planner = Planner::new(self.waiting(site));
            self.cycle = Some(Cycle {
                cursor: None,
                newcomers: Vec::new(),
                planner,
                renews_estimates,
                depth: 0,
                is_done: false,
            });
        }
        self.pacing.did_work = true;
        self.pacing.did_paced_work = true;
        true
    }

    /// Goes on to the next start. Nothing once the cycle is over or the budget is spent.
    pub fn next_backfill(&mut self, site: &Site, cx: &mut Context, budget: &mut i64) -> Option<Start> {
        loop {
            self.note_risen();
            if *budget <= 0 {
                return None;
            }
            let mut cycle = self.cycle.take_if(|cycle| !cycle.is_done)?;
            let mut start = None;
            *budget -= 1;
            if let Some(turn) = cycle.newcomers.pop() {
                *budget -= self.visit_cost(site, turn);
                self.visit_newcomer(site, turn);
            } else if let Some(turn) = self.queue.next(cycle.cursor, |_| true) {
                *budget -= self.visit_cost(site, turn);
                start = self.visit(site, &mut cycle, turn, budget);
            } else if !cycle.renews_estimates
                || !cycle.planner.plan_one(self.waiting(site), None, FOREVER, ESTIMATE_DEPTH)
            {
                self.end_cycle(site, cx, &mut cycle);
            }
            *budget -= cycle.planner.take_work();
            for (id, kept) in cycle.planner.newly_kept.drain(..) {
                self.queue.keep(id, Some(kept));
            }
            self.cycle = Some(cycle);
            if start.is_some() {
                return start;
            }
        }
    }

    pub fn is_backfilling(&self) -> bool {
        self.cycle.as_ref().is_some_and(|cycle| !cycle.is_done)
    }

    /// Whether the present cycle has dealt with the job in all its buckets.
    pub fn has_backfill_passed(&self, site: &Site, job: JobId) -> bool {
        let buckets = self.status.buckets.get(&job).into_iter().flatten();
        let mut turns = buckets.filter_map(|&bucket| self.queue.turn_of(site, job, bucket));
        turns.all(|turn| self.cycle.as_ref().is_some_and(|cycle| cycle.is_done || cycle.cursor >= Some(turn)))
    }

    /// Beyond one attempt, and beside the planner's work.
    fn visit_cost(&self, site: &Site, turn: Turn) -> i64 {
        let demands = self.queue.bucket(turn.bucket).into_iter().flat_map(|bucket| bucket.gang.demands());
        let looks = demands.map(|demand| demand.request.node_range().0 as usize + site.capacity.reservations().len());
        (looks.sum::<usize>() / LOOKS_PER_ATTEMPT) as i64
    }

    fn end_cycle(&mut self, site: &Site, cx: &mut Context, cycle: &mut Cycle) {
        cx.stats.sweeps += 1;
        cx.stats.sweep_depth += cycle.depth;
        cx.stats.last_sweep_depth = std::mem::take(&mut cycle.depth);
        cx.stats.last_sweep = site.now;
        cx.stats.sweep_queue_length += self.status.buckets.len() as u64;
        cycle.is_done = true;
        if std::mem::take(&mut cycle.renews_estimates) {
            self.pacing.estimates_due = site.now_ms + i64::from(cycle.planner.searches) * MILLIS_PER_ESTIMATE;
            // A job that comes later should not pay for looking as far ahead as the estimates did.
            let estimates = cycle.planner.start_again(self.waiting(site), site.now);
            let still_waits = |id: JobId| site.jobs.get(id).is_some_and(|job| self.is_queued(job.first_component()));
            self.status.estimates = estimates.into_iter().filter(|(id, _)| still_waits(*id)).collect();
        }
    }

    /// The bucket's gang, unless policy stalls it.
    fn unstalled_gang(&mut self, site: &Site, turn: Turn) -> Option<Arc<Gang>> {
        let gang = self.queue.gang(turn.bucket)?;
        if self.stall(site, turn.bucket, stalls::policy(site, &gang)) { None } else { Some(gang) }
    }

    /// The plan may hold promises to jobs below the newcomer, so only a new cycle can start it.
    fn visit_newcomer(&mut self, site: &Site, turn: Turn) {
        let Some(gang) = self.unstalled_gang(site, turn) else { return };
        let first = gang.first();
        let candidates = site.usable_nodes(first);
        let may_fit = site.cluster().place(&first.request, &site.scope(first, &candidates, turn.job())).is_ok();
        self.is_backfill_due |= may_fit && !site.capacity.are_licenses_taken(&gang);
        if !self.stall_for_nodes(site, turn.bucket, &gang) {
            self.note_waiting(site, turn.bucket, &gang);
        }
    }

    fn visit(&mut self, site: &Site, cycle: &mut Cycle, turn: Turn, budget: &mut i64) -> Option<Start> {
        let cursor_before = cycle.cursor.replace(turn);
        cycle.depth += 1;
        let gang = self.unstalled_gang(site, turn)?;
        let Some(assignments) = fit_now(site, &cycle.planner, turn, &gang) else {
            if !self.stall_for_nodes(site, turn.bucket, &gang) {
                self.note_waiting(site, turn.bucket, &gang);
                cycle.planner.add(turn);
            }
            return None;
        };
        // The cursor stays put while the jobs above are planned, and an array keeps its turn when a task starts.
        cycle.cursor = cursor_before;
        let seconds = longest_of(site, &assignments);
        let horizon = (site.now + seconds).min(FOREVER);
        let mut planned = 0;
        while planned < PROMISES_AT_ONCE
            && (planned == 0 || *budget > 0)
            && cycle.planner.plan_one(self.waiting(site), Some(turn.rank), horizon, MOST_PROMISES)
        {
            planned += 1;
            *budget -= cycle.planner.take_work();
        }
        if planned > 0 {
            cycle.depth -= 1;
            return None;
        }
        self.status.stalled.remove(&turn.bucket);
        if seconds > LONGEST_PASS {
            self.note_overtaking(site, &mut cycle.planner, &placing::nodes_of(&assignments));
        }
        let start = self.start_or_stall(site, turn, assignments, true);
        *budget -= start.as_ref().map_or(START_COST, |start| start.cost(site)) - 1;
        start
    }

    /// For a long job, which may keep those that it passes waiting for any time.
    fn note_overtaking(&mut self, site: &Site, planner: &mut Planner, nodes: &NodeSet) {
        let mut keeps_more = false;
        for id in planner.keeping() {
            let Some(bucket) = self.queue.bucket(id) else { continue };
            let Some(mut kept) = bucket.kept.as_deref().cloned() else { continue };
            keeps_more |= kept.note_overtaken(site, &bucket.gang, nodes);
            self.queue.keep(id, Some(kept));
        }
        if keeps_more {
            planner.start_again(self.waiting(site), FOREVER);
        }
    }
}

/// For how many seconds the longest of them would run.
fn longest_of(site: &Site, assignments: &[Assignment]) -> i64 {
    let seconds = assignments.iter().map(|it| it.shortened_to.unwrap_or_else(|| site.run_time(&it.demand)));
    seconds.max().unwrap_or(0)
}

/// Where the gang could run from now on without breaking a promise. A job with `--time-min` is shortened if need be.
fn fit_now(site: &Site, planner: &Planner, turn: Turn, gang: &Gang) -> Option<Vec<Assignment>> {
    if !site.config.scheduler.backfill || site.awaits_nodes() || site.capacity.are_licenses_taken(gang) {
        return None;
    }
    let parts = placing::choices(site, gang, turn.job());
    let fit_within = |most: i64| {
        placing::place_all(site.cluster(), &parts, |cluster, job, demand| {
            fit_job(site, planner, cluster, job, demand, most)
        })
    };
    let assignments = fit_within(FOREVER)?;
    let licensed = planner.licenses.shortages(site, gang).longest_from(site.now);
    if longest_of(site, &assignments) <= licensed { Some(assignments) } else { fit_within(licensed) }
}

/// Places one job for as long as it can run, up to `most` seconds.
fn fit_job(
    site: &Site,
    planner: &Planner,
    cluster: &Cluster,
    job: JobId,
    demand: &Arc<Demand>,
    most: i64,
) -> Option<Assignment> {
    let now = site.now;
    let whole = site.run_time(demand);
    let shortest = demand.shortest_duration();
    if most < whole && most < shortest {
        return None;
    }
    let longest = whole.min(most);
    let candidates = super::spreading::narrow(site, job, site.usable_nodes(demand), |nodes| {
        let scope = site.scope(demand, nodes, job);
        planner.plan.place(cluster, &demand.request, &scope, now, (now + longest).min(FOREVER)).is_ok()
    });
    let candidates = super::shaping::narrow(site, demand, candidates, |nodes| {
        let scope = site.scope(demand, nodes, job);
        planner.plan.place(cluster, &demand.request, &scope, now, (now + longest).min(FOREVER)).is_ok()
    });
    let scope = site.scope(demand, &candidates, job);
    let (seconds, allocation) =
        match planner.plan.place(cluster, &demand.request, &scope, now, (now + longest).min(FOREVER)) {
            Ok(allocation) => (longest, allocation),
            Err(_) if shortest >= longest.min(FOREVER - now) => return None,
            Err(_) => {
                planner.plan.longest_now(cluster, &demand.request, &scope, now, shortest, longest.min(FOREVER - now))?
            }
        };
    Some(Assignment { shortened_to: (seconds < whole).then_some(seconds), ..Assignment::new(job, demand, allocation) })
}
