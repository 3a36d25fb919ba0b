//! Keeps backfill from taking more than an eighth of the core's time.

use crate::io::Millis;

/// Paced work rests this many times as long as it ran, and may run ahead of its rest by `CREDIT_MICROS`.
const REST_FACTOR: i64 = 7;
const CREDIT_MICROS: i64 = 40_000;

#[derive(Default)]
pub(super) struct Pacing {
    rest_until_micros: i64,
    /// Estimates decide nothing, so they are renewed the less often the more of them there are. `MAX` is never.
    pub estimates_due: Millis,
    /// Of the present slice.
    pub did_work: bool,
    pub did_paced_work: bool,
}

impl Pacing {
    pub fn rested_at(&self) -> Millis {
        (self.rest_until_micros - CREDIT_MICROS).div_euclid(1000) + 1
    }

    /// Books the time that a slice took; false if it did nothing.
    pub fn charge(&mut self, now: Millis, micros: u64) -> bool {
        if std::mem::take(&mut self.did_paced_work) {
            let cost = i64::try_from(micros).unwrap_or(0).min(1_000_000) * (REST_FACTOR + 1);
            self.rest_until_micros = self.rest_until_micros.max(now * 1000) + cost;
        }
        std::mem::take(&mut self.did_work)
    }

    /// A clock that is set back must not put off paced work.
    pub fn follow_clock(&mut self, now: Millis) {
        self.rest_until_micros = self.rest_until_micros.min((now + 5000) * 1000);
        if self.estimates_due != Millis::MAX {
            self.estimates_due = self.estimates_due.min(now + 60_000);
        }
    }
}
