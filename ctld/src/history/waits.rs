//! How much of the idle time passed while jobs were waiting for it, which sreport calls Planned.
//!
//! A job's record has its last wait. The tables here keep its earlier ones, and what arrays' `%N` were.

use std::collections::BTreeMap;

use proto::accounting::TresAmounts;
use proto::{JobId, Time};
use rusqlite::{Connection, Result};
use trestle_core::Wait;
use trestle_core::accounts::{Tres, TresName};

use super::stored::Sealed;
use super::tables::OPEN;

pub(super) fn record(connection: &Connection, wait: &Wait) -> Result<()> {
    let row = (wait.until, wait.from, wait.array, wait.jobs, TresAmounts::encode(&wait.tres)?);
    let sql = "INSERT INTO history_waits (ended, began, family, jobs, tres) VALUES (?, ?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

pub(super) fn record_throttle(connection: &Connection, array: JobId, most: Option<u32>, now: Time) -> Result<()> {
    let sql = "UPDATE OR REPLACE history_throttles SET ended = ? WHERE ended = ? AND family = ?";
    connection.prepare_cached(sql)?.execute((now, OPEN, array))?;
    let Some(most) = most else { return Ok(()) };
    let mut insert = connection.prepare_cached("INSERT INTO history_throttles VALUES (?, ?, ?, ?)")?;
    insert.execute((OPEN, array, now, most)).map(drop)
}

/// By how many an array's waiting and running tasks change at some moment.
#[derive(Default)]
struct Change {
    waiting: i64,
    running: i64,
}

/// An array that had a `%N` at some time in the period.
#[derive(Default)]
struct Throttled {
    /// When each `%N` began and ended, and its N.
    limits: Vec<(Time, Time, u32)>,
    /// What a task asks for.
    tres: Tres,
    changes: BTreeMap<Time, Change>,
}

/// Hands waits on to [`Planned`], less the tasks that their array's `%N` held back.
pub(super) struct Demand {
    pub planned: Planned,
    throttled: BTreeMap<JobId, Throttled>,
}

impl Demand {
    /// With the waits that the tables have for the period.
    pub fn read(connection: &Connection, start: Time, end: Time) -> Result<Self> {
        let mut demand = Self { planned: Planned::new(start, end), throttled: BTreeMap::new() };
        let sql = "SELECT family, began, ended, most FROM history_throttles WHERE ended > ? AND began < ?";
        let mut select = connection.prepare_cached(sql)?;
        let mut rows = select.query((start, end))?;
        while let Some(row) = rows.next()? {
            let began = row.get(1)?;
            let ended = row.get(2)?;
            let array = demand.throttled.entry(row.get(0)?).or_default();
            array.limits.push((began, ended, row.get(3)?));
            array.changes.entry(began).or_default();
            array.changes.entry(ended).or_default();
        }
        let sql = "SELECT tres, family, jobs, began, ended FROM history_waits WHERE ended > ? AND began < ?";
        let mut select = connection.prepare_cached(sql)?;
        let mut rows = select.query((start, end))?;
        while let Some(row) = rows.next()? {
            let tres = TresAmounts::decode(row)?;
            demand.waited(Wait { tres, array: row.get(1)?, jobs: row.get(2)?, from: row.get(3)?, until: row.get(4)? });
        }
        Ok(demand)
    }

    /// For an array that the tables do not know, because it was submitted under format 1.
    pub fn assume_throttle(&mut self, array: JobId, most: u32) {
        self.throttled
            .entry(array)
            .or_insert_with(|| Throttled { limits: vec![(0, OPEN, most)], ..Default::default() });
    }

    pub fn waited(&mut self, wait: Wait) {
        let Some(array) = wait.array.and_then(|id| self.throttled.get_mut(&id)) else {
            return self.planned.want(&wait.tres, wait.jobs, wait.from, wait.until);
        };
        array.changes.entry(wait.from).or_default().waiting += i64::from(wait.jobs);
        array.changes.entry(wait.until).or_default().waiting -= i64::from(wait.jobs);
        array.tres = wait.tres;
    }

    pub fn task_ran(&mut self, array: JobId, from: Time, until: Time) {
        if let Some(array) = self.throttled.get_mut(&array) {
            array.changes.entry(from).or_default().running += 1;
            array.changes.entry(until).or_default().running -= 1;
        }
    }

    pub fn finish(mut self) -> Planned {
        for array in self.throttled.values() {
            let mut waiting = 0;
            let mut running = 0;
            for ((&from, change), &until) in array.changes.iter().zip(array.changes.keys().skip(1)) {
                waiting += change.waiting;
                running += change.running;
                let limit = array.limits.iter().find(|(began, ended, _)| (*began..*ended).contains(&from));
                let could_start = limit.map_or(waiting, |&(.., most)| waiting.min(i64::from(most) - running));
                self.planned.want(&array.tres, u32::try_from(could_start).unwrap_or(0), from, until);
            }
        }
        self.planned
    }
}

/// Waiting jobs are set against the idle time of their own hour, so that a busy day does not explain a quiet one.
const HOUR: Time = 3600;

/// By hour: how the amount changes, and what those changes come to in seconds before the hour is out.
type Changes = BTreeMap<Time, (f64, f64)>;

pub(super) struct Planned {
    start: Time,
    end: Time,
    idle: BTreeMap<TresName, Changes>,
    wanted: BTreeMap<TresName, Changes>,
}

impl Planned {
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end, idle: BTreeMap::new(), wanted: BTreeMap::new() }
    }

    /// For what the cluster had, or a job gave up for a time.
    pub fn free(&mut self, tres: &Tres, from: Time, until: Time) {
        let times = self.within(from, until);
        add(&mut self.idle, tres, 1.0, times);
    }

    /// For what was allocated or down.
    pub fn take(&mut self, tres: &Tres, from: Time, until: Time) {
        let times = self.within(from, until);
        add(&mut self.idle, tres, -1.0, times);
    }

    /// For jobs that were eligible and had not started.
    pub fn want(&mut self, tres: &Tres, jobs: u32, from: Time, until: Time) {
        let times = self.within(from, until);
        add(&mut self.wanted, tres, jobs.into(), times);
    }

    /// Counted from the period's start.
    fn within(&self, from: Time, until: Time) -> (Time, Time) {
        (from.max(self.start) - self.start, until.min(self.end) - self.start)
    }

    /// All that jobs waited for, in seconds of each TRES.
    pub fn wanted(&self) -> Tres {
        let mut total = Tres::default();
        for (name, wanted) in &self.wanted {
            let seconds: f64 = by_hour(wanted, self.end - self.start).sum();
            total.set(name.clone(), seconds.round() as u64);
        }
        total
    }

    /// In seconds of each TRES.
    pub fn total(&self) -> Tres {
        let length = self.end - self.start;
        let mut total = Tres::default();
        for (name, wanted) in &self.wanted {
            let Some(idle) = self.idle.get(name) else { continue };
            let hours = by_hour(wanted, length).zip(by_hour(idle, length));
            let seconds: f64 = hours.map(|(wanted, idle)| wanted.min(idle).max(0.0)).sum();
            total.set(name.clone(), seconds.round() as u64);
        }
        total
    }
}

fn add(all: &mut BTreeMap<TresName, Changes>, tres: &Tres, factor: f64, (from, until): (Time, Time)) {
    if from >= until {
        return;
    }
    for (name, amount) in tres.amounts() {
        let changes = all.entry(name.clone()).or_default();
        let amount = amount.to_f64() * factor;
        for (time, change) in [(from, amount), (until, -amount)] {
            let (changed, seconds) = changes.entry(time / HOUR).or_default();
            *changed += change;
            *seconds += change * (HOUR - time % HOUR) as f64;
        }
    }
}

/// The amount times its seconds, for each hour of the period.
fn by_hour(changes: &Changes, length: Time) -> impl Iterator<Item = f64> {
    (0..length).step_by(HOUR as usize).scan(0.0, move |amount, begins| {
        let (changed, seconds) = changes.get(&(begins / HOUR)).copied().unwrap_or_default();
        let sum = *amount * HOUR as f64 + seconds;
        *amount += changed;
        Some(sum)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_counts_only_as_far_as_its_own_hours_were_idle() {
        let cpus = |count| Tres::of(count, 0, 0);
        let mut planned = Planned::new(1000, 1000 + 4 * HOUR + 100);
        planned.free(&cpus(10), 0, Time::MAX);
        planned.take(&cpus(10), 0, 1000 + HOUR);
        planned.take(&cpus(7), 1000 + HOUR, 1000 + 2 * HOUR);
        planned.want(&cpus(4), 2, 500, 1000 + 2 * HOUR + 60);
        planned.want(&cpus(50), 1, 1000 + 4 * HOUR, Time::MAX);
        assert_eq!(planned.total(), cpus(3 * 3600 + 8 * 60 + 10 * 100));
    }
}
