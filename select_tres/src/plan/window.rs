//! A job's time on its nodes.

use crate::kept_nodes::LONGEST_PASS;
use crate::{FOREVER, Time};

/// Kept nodes are booked for this moment, which only a job without a time limit reaches.
pub(super) const KEPT_AT: Time = FOREVER - 1;

/// Seen from `now`. It includes its start and excludes its end.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub now: Time,
    pub start: Time,
    pub end: Time,
    pub duration: i64,
}

impl Window {
    /// One that starts now.
    pub fn new(now: Time, duration: i64) -> Self {
        Self { now, start: now, end: now, duration: duration.max(1) }.moved_to(now)
    }

    pub fn moved_to(self, start: Time) -> Self {
        Self { start, end: start.saturating_add(self.duration), ..self }
    }

    /// The first start with which it would include this time.
    pub fn start_reaching(&self, time: Time) -> Time {
        time - self.duration + 1
    }

    pub fn overlaps(&self, start: Time, end: Time) -> bool {
        start < self.end && self.start < end
    }

    pub fn must_spare_kept_nodes(&self) -> bool {
        self.start <= KEPT_AT && (self.end > KEPT_AT || self.duration > LONGEST_PASS)
    }

    /// A holder that has outlived its end is expected to go in a second.
    pub fn end_of(&self, until: Time) -> Time {
        until.max(self.now + 1)
    }
}
