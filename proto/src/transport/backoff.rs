//! How long to wait before trying again.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(4);

/// Pauses that start short, so that a restart is soon over, and are spread out, so that a crowd does not return as one.
#[derive(Clone, Debug)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { next: FIRST, longest }
    }

    /// The pauses grow by a quarter, which keeps each a small part of the outage so far.
    pub fn pause(&mut self) -> Duration {
        let pause = self.next.min(self.longest);
        self.next = pause + pause / 4;
        pause / 2 + pause * (getrandom::u32().unwrap_or(0) % 256) / 512
    }

    pub fn reset(&mut self) {
        self.next = FIRST;
    }
}

impl Default for Backoff {
    /// For daemons.
    fn default() -> Self {
        Self::up_to(Duration::from_secs(3))
    }
}
