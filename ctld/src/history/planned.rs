//! How much of the idle time passed while jobs were waiting for it, which sreport calls Planned.

use std::collections::BTreeMap;

use proto::Time;

use crate::policy::{Tres, TresName};

/// Waiting jobs are set against the idle time of their own hour, so that a busy day does not explain a quiet one.
const HOUR: Time = 3600;

/// By hour: how the amount changes, and what those changes come to in seconds before the hour is out.
type Changes = BTreeMap<Time, (i128, i128)>;

pub(super) struct Planned {
    start: Time,
    end: Time,
    taken: BTreeMap<TresName, Changes>,
    wanted: BTreeMap<TresName, Changes>,
}

impl Planned {
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end, taken: BTreeMap::new(), wanted: BTreeMap::new() }
    }

    /// For what was allocated or down.
    pub fn take(&mut self, tres: &Tres, from: Time, until: Time) {
        add(&mut self.taken, tres, 1, from.max(self.start) - self.start, until.min(self.end) - self.start);
    }

    /// For jobs that were eligible and had not started.
    pub fn want(&mut self, tres: &Tres, jobs: u32, from: Time, until: Time) {
        add(&mut self.wanted, tres, jobs, from.max(self.start) - self.start, until.min(self.end) - self.start);
    }

    /// In seconds of each TRES.
    pub fn total(&self, capacity: &Tres) -> Tres {
        let (mut total, length, nothing) = (Tres::default(), self.end - self.start, Changes::new());
        for (name, wanted) in &self.wanted {
            let taken = self.taken.get(name).unwrap_or(&nothing);
            let mut sum = 0;
            for ((seconds, wanted), (_, taken)) in by_hour(wanted, length).zip(by_hour(taken, length)) {
                sum += wanted.min(i128::from(capacity.get(name)) * seconds - taken).max(0);
            }
            total.set(name.clone(), sum.try_into().unwrap_or(u64::MAX));
        }
        total
    }
}

/// The times count from the period's start.
fn add(all: &mut BTreeMap<TresName, Changes>, tres: &Tres, times: u32, from: Time, until: Time) {
    for (name, count) in tres.iter().filter(|_| from < until) {
        let (changes, amount) = (all.entry(name.clone()).or_default(), i128::from(count) * i128::from(times));
        for (time, change) in [(from, amount), (until, -amount)] {
            let (changed, seconds) = changes.entry(time / HOUR).or_default();
            *changed += change;
            *seconds += change * i128::from(HOUR - time % HOUR);
        }
    }
}

/// The seconds that each hour has within the period, and the amount times its seconds.
fn by_hour(changes: &Changes, length: Time) -> impl Iterator<Item = (i128, i128)> {
    (0..length).step_by(HOUR as usize).scan(0, move |amount, begins| {
        let (changed, seconds) = changes.get(&(begins / HOUR)).copied().unwrap_or_default();
        let sum = *amount * i128::from(HOUR) + seconds;
        *amount += changed;
        Some((HOUR.min(length - begins).into(), sum))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_counts_only_as_far_as_its_own_hours_were_idle() {
        let cpus = |count| Tres::from_counts(&[("cpu".into(), count)]);
        let mut planned = Planned::new(1000, 1000 + 4 * HOUR + 100);
        planned.take(&cpus(10), 0, 1000 + HOUR);
        planned.take(&cpus(7), 1000 + HOUR, 1000 + 2 * HOUR);
        planned.want(&cpus(4), 2, 500, 1000 + 2 * HOUR + 60);
        planned.want(&cpus(50), 1, 1000 + 4 * HOUR, Time::MAX);
        assert_eq!(planned.total(&cpus(10)), cpus(3 * 3600 + 8 * 60 + 10 * 100));
    }
}
