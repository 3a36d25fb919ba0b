//! Sums what was allocated over a period, for sreport.

use std::collections::BTreeMap;

use conf::TaskSet;
use proto::accounting::{Event, JobRecord, UsageQuery, UsageReport, UsageRow};
use proto::{Refusal, Time};
use rusqlite::Connection;
use trestle_core::Wait;
use trestle_core::accounts::{Tally, Tres, TresName};

use super::context::{Context, unreadable};
use super::describe::consumed;
use super::filter::Filter;
use super::jobs::live_record;
use super::stored::{Sealed, StoredJob};
use super::tables::{self, FOLDED, Key};
use super::waits::Demand;
use super::{amendments, events, idle_gpus};
use crate::database::StoreError;

fn add_scaled(sum: &mut Tres, tres: &Tres, seconds: Time) {
    for (name, amount) in tres.amounts() {
        sum.add_amount(name.clone(), amount.times(seconds.max(0).unsigned_abs()));
    }
}

/// Only GPUs report energy and load, so the steps of other jobs are not read.
fn with_measures(connection: &Connection, mut job: JobRecord) -> rusqlite::Result<JobRecord> {
    if job.allocated.iter().any(|(name, _)| name.starts_with("gres/")) {
        let steps = Key::of_record(&job).steps(connection)?;
        job.consumed = consumed(&steps);
        job.idle_gpu_seconds = idle_gpus::idle_seconds(&job, &steps);
    }
    Ok(job)
}

/// The TRES-seconds that a job held within a period. A suspended job gives up its CPUs, and keeps the rest.
pub(super) fn held_within(job: &JobRecord, from: Time, until: Time, now: Time) -> Tres {
    let mut sum = Tres::default();
    let Some(start) = job.start else { return sum };
    let from = from.max(start);
    let until = until.min(job.end.unwrap_or(now));
    let all = Tres::from_counts(&job.allocated);
    let running = until - from - job.suspended_within(from, until, now) as Time;
    add_scaled(&mut sum, &all.filtered(|name| *name == TresName::Cpu), running);
    add_scaled(&mut sum, &all.filtered(|name| *name != TresName::Cpu), until - from);
    let mut since = from;
    for (resized, size) in &job.earlier_sizes {
        let mut given_back = Tres::from_counts(size);
        given_back.subtract_all(&all);
        add_scaled(&mut sum, &given_back, until.min(*resized) - since);
        since = since.max(*resized);
    }
    sum
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    account: String,
    user: String,
    wckey: String,
    qos: String,
    size: u64,
}

#[derive(Default)]
struct GroupSums {
    jobs: u64,
    seconds: Tres,
    measured_gpu_seconds: u64,
    idle_gpu_seconds: u64,
}

struct Sums {
    start: Time,
    end: Time,
    /// What makes a job's size, if jobs of different sizes are kept apart.
    size_tres: Option<TresName>,
    groups: BTreeMap<Group, GroupSums>,
    demand: Demand,
    quotas: Tally,
}

impl Sums {
    fn add(&mut self, job: JobRecord, now: Time) {
        if let Some(from) = job.eligible
            && let Some(until) = job.start.or(job.end)
            && from < until
        {
            let tasks = job.array_pending.as_deref().and_then(|text| TaskSet::parse(text, FOLDED).ok());
            let jobs = tasks.map_or(1, |tasks| tasks.len());
            let tres = Tres::from_counts(&job.requested);
            self.demand.waited(Wait { array: job.array_id, jobs, tres, from, until });
        }
        let Some(start) = job.start.filter(|&start| start <= self.end) else { return };
        let end = job.end.unwrap_or(now);
        if end < self.start {
            return;
        }
        if let Some(array) = job.array_id {
            self.demand.task_ran(array, start, end);
        }
        let from = start.max(self.start);
        let until = end.min(self.end);
        let all = Tres::from_counts(&job.allocated);
        let cpus = all.filtered(|name| *name == TresName::Cpu);
        let running = until - from - job.suspended_within(from, until, now) as Time;
        self.demand.planned.take(&all, from, until);
        if job.reservation.is_empty() {
            self.quotas.add(job.association, &job.account, &all, from, until);
        }
        for &(began, ended) in &job.suspensions {
            self.demand.planned.free(&cpus, began.max(from), ended.min(until));
        }
        let mut held = held_within(&job, from, until, now);
        let whole_run = end - start - job.suspended_seconds as Time;
        let part = if whole_run > 0 { running as f64 / whole_run as f64 } else { 1.0 };
        held.add(TresName::Energy, (job.consumed.energy_joules as f64 * part) as u64);
        let size = self.size_tres.as_ref().map_or(0, |name| all.amount(name).ceil());
        let group = Group { account: job.account, user: job.user, wckey: job.wckey, qos: job.qos, size };
        let sums = self.groups.entry(group).or_default();
        sums.jobs += 1;
        sums.seconds.add_all(&held);
        // When in its run a job's GPUs were idle is not known, so that is spread evenly.
        if let Some(idle) = job.idle_gpu_seconds
            && start < end
        {
            sums.measured_gpu_seconds += held.get(&TresName::gres(gres::GPU, None));
            sums.idle_gpu_seconds += (idle as f64 * (until - from) as f64 / (end - start) as f64).round() as u64;
        }
    }
}

/// Each size that the cluster had in the period, with its times. The first that is known stands for all before it.
fn sizes(events: &[Event], present: Tres, start: Time, end: Time) -> Vec<(Tres, Time, Time)> {
    if events.is_empty() {
        return vec![(present, start, end)];
    }
    let mut from = start;
    let mut sizes = Vec::new();
    for event in events {
        let until = event.end.unwrap_or(end).min(end).max(from);
        sizes.push((Tres::from_counts(&event.tres), from, until));
        from = until;
    }
    sizes
}

/// Adds the jobs of the period, from the queue and from the history.
fn add_jobs(context: &Context, sums: &mut Sums, is_wanted: impl Fn(&JobRecord) -> bool) -> Result<(), StoreError> {
    let snapshot = context.snapshot;
    for array in snapshot.jobs.arrays() {
        if let Some(most) = array.throttle {
            sums.demand.assume_throttle(array.id, most);
        }
    }
    for job in snapshot.jobs.iter().filter(|job| job.is_pending()) {
        if let Some(wait) = Wait::of(job, context.now) {
            sums.demand.waited(wait);
        }
    }
    let is_amended = context.reader.read(amendments::exist)?;
    each_job(context, sums.start, sums.end, |connection, job| {
        let job = if is_amended { amendments::apply(connection, job)? } else { job };
        if is_wanted(&job) {
            sums.add(with_measures(connection, job)?, context.now);
        }
        Ok(())
    })
}

/// Hands over, once each, the jobs in the queue that have started and those of the history that last into the period.
pub(super) fn each_job(
    context: &Context,
    start: Time,
    end: Time,
    mut take: impl FnMut(&Connection, JobRecord) -> rusqlite::Result<()>,
) -> Result<(), StoreError> {
    let snapshot = context.snapshot;
    if !snapshot.config.accounting.enforce.no_jobs {
        context.reader.read(|connection| {
            for job in snapshot.jobs.iter().filter(|job| job.run().is_some()) {
                take(connection, live_record(context, job))?;
            }
            Ok(())
        })?;
    }
    // A transaction for each user keeps any one of them short.
    for uid in context.reader.read(tables::users)? {
        context.reader.read(|connection| {
            let mut select = connection.prepare_cached(
                "SELECT record FROM history_jobs INDEXED BY history_by_user
                     WHERE uid = ? AND ended >= ? AND submitted <= ?",
            )?;
            for job in select.query_map((uid, start, end), StoredJob::decode)? {
                let job: JobRecord = job?;
                let live = snapshot.jobs.get(job.id).filter(|live| live.run().is_some());
                if live.is_none_or(|live| Key::of_job(live) != Key::of_record(&job)) {
                    take(connection, job)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(super) fn report(context: &Context, query: &UsageQuery) -> Result<UsageReport, Refusal> {
    let Some(jobs) = &query.jobs else { return sum_up(context, query, |_| true).map_err(unreadable) };
    let filter = Filter::new(jobs, context.now)?;
    let is_wanted = |job: &JobRecord| {
        // Picking jobs out would tell of them what PrivateData=jobs hides.
        context.may_see_job(job.uid, &job.account)
            && filter.passes(job)
            && (jobs.jobs.is_empty() || jobs.jobs.iter().any(|selector| selector.names(job)))
    };
    sum_up(context, query, is_wanted).map_err(unreadable)
}

fn sum_up(
    context: &Context,
    query: &UsageQuery,
    is_wanted: impl Fn(&JobRecord) -> bool,
) -> Result<UsageReport, StoreError> {
    let ledger = &context.snapshot.policy.ledger;
    let start = query.start;
    let end = query.end.min(context.now);
    let began = context.reader.read(|connection| tables::mark(connection, "began"))?.max(start);
    let demand = context.reader.read(|connection| Demand::read(connection, began, end))?;
    let quotas = Tally::over(ledger.guarantees(), began, end);
    let size_tres = if query.size_tres.is_empty() { TresName::Cpu } else { TresName::new(&query.size_tres) };
    let size_tres = query.by_size.then_some(size_tres);
    let mut sums = Sums { start, end, size_tres, groups: BTreeMap::new(), demand, quotas };
    add_jobs(context, &mut sums, is_wanted)?;
    let mut planned = sums.demand.finish();

    let mut capacity = Tres::default();
    let mut last_size = Tres::default();
    let events = context.reader.read(|connection| events::sizes_since(connection, began))?;
    for (size, from, until) in sizes(&events, ledger.capacity(), began, end) {
        add_scaled(&mut capacity, &size, until - from);
        planned.free(&size, from, until);
        if from < until {
            last_size = size;
        }
    }
    let mut down = Tres::default();
    let mut planned_down = Tres::default();
    for outage in context.reader.read(|connection| events::outages_during(connection, start, end))? {
        let tres = ledger.billed_capacity(&Tres::from_counts(&outage.tres));
        let seconds = outage.ended.min(end) - outage.began.max(began);
        add_scaled(if outage.planned { &mut planned_down } else { &mut down }, &tres, seconds);
        planned.take(&tres, outage.began, outage.ended);
    }
    let mut allocated = Tres::default();
    for group in sums.groups.values() {
        allocated.add_all(&group.seconds);
    }
    let private = context.snapshot.config.accounting.private_data;
    let viewer = context.restricted_to(private.usage);
    let rows = sums.groups.into_iter().filter(|(Group { account, user, .. }, _)| {
        viewer.is_none_or(|viewer| *user == context.caller.user || ledger.coordinates_account(viewer, account))
    });
    let rows = rows.map(|(Group { account, user, wckey, qos, size }, sums)| UsageRow {
        account,
        user,
        wckey,
        qos,
        cpus: size,
        jobs: sums.jobs,
        seconds: sums.seconds.to_counts(),
        measured_gpu_seconds: sums.measured_gpu_seconds,
        idle_gpu_seconds: sums.idle_gpu_seconds,
    });
    let mut overcommitted = planned.wanted();
    let planned = planned.total();
    overcommitted.subtract_all(&planned);
    let mut tree = ledger.account_tree();
    if let Some(viewer) = context.restricted_to(private.accounts) {
        tree.retain(|(account, _)| ledger.is_member(viewer, account) || ledger.coordinates_account(viewer, account));
    }
    Ok(UsageReport {
        cluster: context.cluster(),
        capacity: capacity.to_counts(),
        down: down.to_counts(),
        planned_down: planned_down.to_counts(),
        planned: planned.to_counts(),
        overcommitted: overcommitted.to_counts(),
        size: last_size.to_counts(),
        allocated: allocated.to_counts(),
        rows: rows.collect(),
        tree,
        quotas: super::quotas::visible(context.snapshot, context.caller, sums.quotas),
    })
}
