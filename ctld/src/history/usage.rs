//! Sums what was allocated over a period, for sreport.

use std::collections::BTreeMap;

use conf::TaskSet;
use proto::Time;
use proto::accounting::{Event, JobRecord, UsageQuery, UsageReport, UsageRow};
use trestle_core::Wait;
use trestle_core::accounts::{Tally, Tres, TresName};

use super::context::Context;
use super::describe::consumed;
use super::events;
use super::jobs::live_record;
use super::stored::{Sealed, StoredJob};
use super::tables::{self, FOLDED, Key};
use super::waits::Demand;
use crate::database::StoreError;

fn add_scaled(sum: &mut Tres, tres: &Tres, seconds: Time) {
    for (name, amount) in tres.amounts() {
        sum.add_amount(name.clone(), amount.times(seconds.max(0).unsigned_abs()));
    }
}

/// Only GPUs report energy, so the steps of other jobs are not read.
fn with_energy(connection: &rusqlite::Connection, mut job: JobRecord) -> rusqlite::Result<JobRecord> {
    if job.allocated.iter().any(|(name, _)| name.starts_with("gres/")) {
        job.consumed = consumed(&Key::of_record(&job).steps(connection)?);
    }
    Ok(job)
}

/// Account, user, wckey and CPU count.
type Group = (String, String, String, u64);

struct Sums {
    start: Time,
    end: Time,
    by_size: bool,
    /// The number of jobs, and their TRES-seconds.
    groups: BTreeMap<Group, (u64, Tres)>,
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
        // A suspended job gives up its CPUs, and keeps the rest.
        let all = Tres::from_counts(&job.allocated);
        let cpus = all.filtered(|name| *name == TresName::Cpu);
        let kept = all.filtered(|name| *name != TresName::Cpu);
        let running = until - from - job.suspended_within(from, until, now) as Time;
        self.demand.planned.take(&all, from, until);
        if job.reservation.is_empty() {
            self.quotas.add(job.association, &job.account, &all, from, until);
        }
        for &(began, ended) in &job.suspensions {
            self.demand.planned.free(&cpus, began.max(from), ended.min(until));
        }
        let size = if self.by_size { all.get(&TresName::Cpu) } else { 0 };
        let (jobs, sum) = self.groups.entry((job.account, job.user, job.wckey, size)).or_default();
        *jobs += 1;
        add_scaled(sum, &cpus, running);
        add_scaled(sum, &kept, until - from);
        let mut since = from;
        for (resized, size) in &job.earlier_sizes {
            let mut given_back = Tres::from_counts(size);
            given_back.subtract_all(&all);
            add_scaled(sum, &given_back, until.min(*resized) - since);
            since = since.max(*resized);
        }
        let whole_run = end - start - job.suspended_seconds as Time;
        let part = if whole_run > 0 { running as f64 / whole_run as f64 } else { 1.0 };
        sum.add(TresName::Energy, (job.consumed.energy_joules as f64 * part) as u64);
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
fn add_jobs(context: &Context, sums: &mut Sums) -> Result<(), StoreError> {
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
    if !snapshot.config.accounting.enforce.no_jobs {
        context.reader.read(|connection| {
            for job in snapshot.jobs.iter().filter(|job| job.run().is_some()) {
                sums.add(with_energy(connection, live_record(context, job))?, context.now);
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
            for job in select.query_map((uid, sums.start, sums.end), StoredJob::decode)? {
                let job: JobRecord = job?;
                let live = snapshot.jobs.get(job.id).filter(|live| live.run().is_some());
                if live.is_none_or(|live| Key::of_job(live) != Key::of_record(&job)) {
                    sums.add(with_energy(connection, job)?, context.now);
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(super) fn report(context: &Context, query: &UsageQuery) -> Result<UsageReport, StoreError> {
    let ledger = &context.snapshot.policy.ledger;
    let start = query.start;
    let end = query.end.min(context.now);
    let began = context.reader.read(|connection| tables::mark(connection, "began"))?.max(start);
    let demand = context.reader.read(|connection| Demand::read(connection, began, end))?;
    let quotas = Tally::over(ledger.guarantees(), began, end);
    let mut sums = Sums { start, end, by_size: query.by_size, groups: BTreeMap::new(), demand, quotas };
    add_jobs(context, &mut sums)?;
    let mut planned = sums.demand.finish();

    let mut capacity = Tres::default();
    let events = context.reader.read(|connection| events::sizes_since(connection, began))?;
    for (size, from, until) in sizes(&events, ledger.capacity(), began, end) {
        add_scaled(&mut capacity, &size, until - from);
        planned.free(&size, from, until);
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
    for (_, seconds) in sums.groups.values() {
        allocated.add_all(seconds);
    }
    let private = context.snapshot.config.accounting.private_data;
    let viewer = context.restricted_to(private.usage);
    let rows = sums.groups.into_iter().filter(|((account, user, ..), _)| {
        viewer.is_none_or(|viewer| *user == context.caller.user || ledger.coordinates_account(viewer, account))
    });
    let rows = rows.map(|((account, user, wckey, cpus), (jobs, seconds))| UsageRow {
        account,
        user,
        wckey,
        cpus,
        jobs,
        seconds: seconds.to_counts(),
    });
    let mut tree = ledger.account_tree();
    if let Some(viewer) = context.restricted_to(private.accounts) {
        tree.retain(|(account, _)| ledger.is_member(viewer, account) || ledger.coordinates_account(viewer, account));
    }
    Ok(UsageReport {
        cluster: context.cluster(),
        capacity: capacity.to_counts(),
        down: down.to_counts(),
        planned_down: planned_down.to_counts(),
        planned: planned.total().to_counts(),
        allocated: allocated.to_counts(),
        rows: rows.collect(),
        tree,
        quotas: super::quotas::visible(context.snapshot, context.caller, sums.quotas),
    })
}
