//! What one step has used of one device.

use gres::backend::{Process, Stats};
use proto::device::DeviceUsage;
use serde::{Deserialize, Serialize};

use super::source::Key;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Meter {
    pub(super) key: Key,
    place: u32,
    /// The part of the device that the step holds, unless it is all of it.
    part: Option<f64>,
    memory_mb: Option<u64>,
    first_millis: u64,
    last_millis: Option<u64>,
    /// Seconds with a known utilization, their sum weighted by it, and those of them that were idle.
    rated: f64,
    busy: f64,
    idle: f64,
    peak_utilization: Option<u32>,
    peak_memory_mb: Option<u64>,
    joules: Option<f64>,
    pub(super) errors: u32,
    last_millijoules: Option<u64>,
    last_errors: Option<u64>,
}

/// How far a counter has risen. One that has started again says nothing this time.
fn rise(last: &mut Option<u64>, now: Option<u64>) -> Option<u64> {
    now?.checked_sub(last.replace(now?)?)
}

impl Meter {
    pub(super) fn new(key: Key, place: u32, part: Option<f64>, memory_mb: Option<u64>) -> Self {
        Self { key, place, part, memory_mb, ..Self::default() }
    }

    /// A sample stands for the time since the one before. The first only sets the counters, as it shows what others did.
    pub(super) fn record(&mut self, stats: &Stats, own: &[Process], millis: u64, idle_below: u32) {
        let millijoules = rise(&mut self.last_millijoules, stats.millijoules);
        let errors = rise(&mut self.last_errors, stats.errors).unwrap_or(0);
        let Some(before) = self.last_millis.replace(millis.max(self.last_millis.unwrap_or(0))) else {
            self.first_millis = millis;
            return;
        };
        let seconds = millis.saturating_sub(before) as f64 / 1000.0;
        self.errors = self.errors.saturating_add(u32::try_from(errors).unwrap_or(u32::MAX));

        let drawn = || stats.milliwatts.map(|milliwatts| milliwatts as f64 * seconds);
        if let Some(millijoules) = millijoules.map(|counted| counted as f64).or_else(drawn) {
            *self.joules.get_or_insert(0.0) += millijoules / 1000.0 * self.part.unwrap_or(1.0);
        }
        let mut utilization = stats.utilization;
        let mut memory_mb = stats.memory_used_mb;
        if self.part.is_some() {
            // With no figure of its own, a step is known to be idle only when the whole card is.
            let if_idle = utilization.filter(|all| *all == 0);
            utilization = own.iter().filter_map(|process| process.utilization).reduce(u32::saturating_add).or(if_idle);
            memory_mb = own.iter().filter_map(|process| process.memory_mb).reduce(u64::saturating_add);
        }
        self.peak_memory_mb = self.peak_memory_mb.max(memory_mb);
        if let Some(percent) = utilization.map(|percent| percent.min(100)) {
            self.peak_utilization = self.peak_utilization.max(Some(percent));
            self.rated += seconds;
            self.busy += seconds * f64::from(percent);
            self.idle += if percent < idle_below { seconds } else { 0.0 };
        }
    }

    pub(super) fn usage(&self) -> DeviceUsage {
        let mean = |peak| if self.rated > 0.0 { (self.busy / self.rated).round() as u32 } else { peak };
        DeviceUsage {
            device: self.place,
            name: self.key.name.clone(),
            id: self.key.id.clone(),
            seconds: (self.last_millis.unwrap_or(0).saturating_sub(self.first_millis) + 500) / 1000,
            utilization: self.peak_utilization.map(mean),
            peak_utilization: self.peak_utilization,
            peak_memory_mb: self.peak_memory_mb,
            memory_mb: self.memory_mb,
            energy_joules: self.joules.map(|joules| joules.round() as u64),
            idle_seconds: self.peak_utilization.map(|_| self.idle.round() as u64),
            errors: self.errors,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stats(utilization: u32, megabytes: u64, joules: u64) -> Stats {
        Stats {
            utilization: Some(utilization),
            memory_used_mb: Some(megabytes),
            millijoules: Some(joules * 1000),
            milliwatts: Some(2000),
            errors: Some(7),
            ..Stats::default()
        }
    }

    #[test]
    fn samples_are_weighted_by_time_and_a_counter_may_start_again() {
        let mut meter = Meter::default();
        for (second, stats) in [(0, stats(99, 999, 100)), (30, stats(80, 40, 400)), (40, stats(0, 10, 5))] {
            meter.record(&stats, &[], 5000 + second * 1000, 5);
        }
        let usage = meter.usage();
        assert_eq!((usage.seconds, usage.utilization, usage.peak_utilization), (40, Some(60), Some(80)));
        assert_eq!((usage.peak_memory_mb, usage.idle_seconds, usage.errors), (Some(40), Some(10), 0));
        assert_eq!(usage.energy_joules, Some(300 + 20));
    }

    #[test]
    fn a_share_is_charged_for_its_own_processes() {
        let mut meter = Meter::new(Key::default(), 0, Some(0.25), None);
        let own = [Process { pid: 1, memory_mb: Some(5), utilization: Some(10) }; 2];
        meter.record(&stats(90, 900, 0), &own, 0, 5);
        meter.record(&stats(90, 900, 400), &own, 1000, 5);
        let usage = meter.usage();
        assert_eq!((usage.utilization, usage.peak_memory_mb, usage.energy_joules), (Some(20), Some(10), Some(100)));
    }
}
