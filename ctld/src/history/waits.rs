//! What waiting jobs could have used, for sreport's Planned.
//!
//! A job's record has its last wait. The tables here keep its earlier ones, and what arrays' `%N` were.

use std::collections::BTreeMap;

use proto::accounting::TresAmounts;
use proto::{JobId, Time};
use rusqlite::{Connection, Result};
use trestle_core::Wait;
use trestle_core::accounts::Tres;

use super::planned::Planned;
use super::stored::Kept;
use super::tables::OPEN;

pub(super) fn record(connection: &Connection, wait: &Wait) -> Result<()> {
    let row = (wait.until, wait.from, wait.array, wait.jobs, wait.tres.to_amounts().encode()?);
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
            let tres = Tres::from_counts(&TresAmounts::decode(row)?);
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
