//! Sums what was allocated over a period, for sreport.

use std::collections::BTreeMap;

use proto::Time;
use proto::accounting::{JobRecord, UsageQuery, UsageReport, UsageRow};

use super::describe::consumed;
use super::planned::Planned;
use super::stored::Kept;
use super::tables::{self, FOLDED, Key};
use super::{Asker, outages};
use crate::model::TaskSet;
use crate::policy::{Tres, TresName};
use crate::store::StoreError;

fn add_scaled(sum: &mut Tres, tres: &Tres, seconds: Time) {
    for (name, count) in tres.iter() {
        sum.add(name.clone(), count.saturating_mul(seconds.max(0) as u64));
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
    planned: Planned,
}

impl Sums {
    fn add(&mut self, job: JobRecord, now: Time) {
        if let Some((eligible, until)) = job.eligible.zip(job.start.or(job.end)).filter(|(from, until)| from < until) {
            let tasks = job.array_pending.as_deref().and_then(|text| TaskSet::parse(text, FOLDED).ok());
            let jobs = tasks.map_or(1, |tasks| tasks.len());
            self.planned.want(&Tres::from_counts(&job.requested), jobs, eligible, until);
        }
        let Some(start) = job.start.filter(|&start| start <= self.end) else { return };
        let end = job.end.unwrap_or(now);
        if end < self.start {
            return;
        }
        // When a job was suspended is not kept, so that time is taken from all of its run alike.
        let running = 1.0 - job.suspended_seconds as f64 / (end - start).max(1) as f64;
        let seconds = ((end.min(self.end) - start.max(self.start)) as f64 * running).round() as Time;
        let tres = Tres::from_counts(&job.allocated);
        self.planned.take(&tres, start.max(self.start), start.max(self.start) + seconds);
        let cpus = if self.by_size { tres.get(&TresName::Cpu) } else { 0 };
        let (jobs, sum) = self.groups.entry((job.account, job.user, job.wckey, cpus)).or_default();
        *jobs += 1;
        add_scaled(sum, &tres, seconds);
        let part = if end > start { seconds as f64 / ((end - start) as f64 * running) } else { 1.0 };
        sum.add(TresName::Energy, (job.consumed.energy_joules as f64 * part) as u64);
    }
}

impl Asker<'_> {
    pub(super) fn usage(&self, query: &UsageQuery) -> Result<UsageReport, StoreError> {
        let (snapshot, ledger) = (self.snapshot, &self.snapshot.ledger);
        let (start, end) = (query.start, query.end.min(self.now));
        let (began, outages) = self.reader.read(|connection| {
            Ok((tables::mark(connection, "began")?.max(start), outages::during(connection, start, end)?))
        })?;
        let mut planned = Planned::new(began, end);
        for job in snapshot.jobs.values().filter(|job| job.is_pending() && job.reason.is_none()) {
            let throttle = snapshot.arrays.get(&job.submitted_id()).and_then(|array| array.throttle);
            let jobs = job.task_count().min(throttle.unwrap_or(u32::MAX));
            job.eligible.into_iter().for_each(|since| planned.want(&job.requested, jobs, since, end));
        }
        let mut sums = Sums { start, end, by_size: query.by_size, groups: BTreeMap::new(), planned };
        self.reader.read(|connection| {
            let started = snapshot.jobs.values().filter(|job| job.run.is_some());
            for job in started.filter(|_| !snapshot.config.accounting.enforce.no_jobs) {
                sums.add(with_energy(connection, self.live_record(job))?, self.now);
            }
            Ok(())
        })?;
        // A transaction for each user keeps any one of them short.
        for uid in self.reader.read(tables::users)? {
            self.reader.read(|connection| {
                let mut select = connection.prepare_cached(
                    "SELECT record FROM history_jobs INDEXED BY history_by_user
                     WHERE uid = ? AND ended >= ? AND submitted <= ?",
                )?;
                for job in select.query_map((uid, start, end), JobRecord::decode)? {
                    let job = job?;
                    let live = snapshot.jobs.get(&job.id).filter(|live| live.run.is_some());
                    if live.is_none_or(|live| Key::of_job(live) != Key::of_record(&job)) {
                        sums.add(with_energy(connection, job)?, self.now);
                    }
                }
                Ok(())
            })?;
        }
        let [mut capacity, mut down, mut planned_down, mut allocated]: [Tres; 4] = Default::default();
        add_scaled(&mut capacity, &ledger.capacity(), end - began);
        for outage in outages {
            let (tres, seconds) = (Tres::from_counts(&outage.tres), outage.ended.min(end) - outage.began.max(began));
            let tres = ledger.billed_capacity(&tres);
            add_scaled(if outage.planned { &mut planned_down } else { &mut down }, &tres, seconds);
            sums.planned.take(&tres, outage.began, outage.ended);
        }
        sums.groups.values().for_each(|(_, seconds)| allocated.add_all(seconds));
        let private = snapshot.config.accounting.private_data;
        let viewer = self.limited(private.usage);
        let rows = sums.groups.into_iter().filter(|((account, user, ..), _)| {
            viewer.is_none_or(|viewer| *user == self.caller.user || ledger.coordinates_account(viewer, account))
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
        if let Some(viewer) = self.limited(private.accounts) {
            tree.retain(|(account, _)| {
                ledger.is_member(viewer, account) || ledger.coordinates_account(viewer, account)
            });
        }
        Ok(UsageReport {
            cluster: self.cluster(),
            capacity: capacity.to_counts(),
            down: down.to_counts(),
            planned_down: planned_down.to_counts(),
            planned: sums.planned.total(&ledger.capacity()).to_counts(),
            allocated: allocated.to_counts(),
            rows: rows.collect(),
            tree,
        })
    }
}
