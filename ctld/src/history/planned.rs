//! How much of the idle time passed while jobs were waiting for it, which sreport calls Planned.

use std::collections::BTreeMap;

use proto::Time;
use trestle_core::accounts::{Tres, TresName};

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
