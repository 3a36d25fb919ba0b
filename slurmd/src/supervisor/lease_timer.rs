//! When a step's lease lapses. Its tasks are then frozen, so that they never run beside their job's next attempt.

use std::time::{Duration, Instant};

use crate::lease::{self, Lease, now_ms};

/// A supervisor looks for a controller itself once this little of the lease is left, as a divisor. A daemon does so
/// earlier.
const PROBE_FROM: u64 = 3;
/// A probe may take this part of the lease, and as much passes before the next.
const PROBE_SHARE: u64 = 12;

pub struct LeaseTimer {
    lease: Option<Lease>,
    last_probe_ms: u64,
}

impl LeaseTimer {
    pub fn new(lease: Option<Lease>) -> Self {
        Self { lease, last_probe_ms: 0 }
    }

    pub fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::has_lapsed)
    }

    pub fn renew(&mut self, lease: Option<Lease>) {
        self.lease = lease.map(|lease| lease.succeeding(self.lease.as_ref()));
    }

    pub fn extend(&mut self, seen_ms: u64) {
        if let Some(lease) = &mut self.lease {
            lease.extend(seen_ms);
        }
    }

    fn due_ms(&self) -> Option<u64> {
        let lease = self.lease.as_ref()?;
        let doubted_ms = lease.until_ms.saturating_sub(lease.length_ms / PROBE_FROM);
        Some(doubted_ms.max(self.last_probe_ms + lease.length_ms / PROBE_SHARE).min(lease.until_ms))
    }

    pub fn next_check(&self) -> Option<Instant> {
        Some(Instant::now() + Duration::from_millis(self.due_ms()?.saturating_sub(now_ms())))
    }

    /// Probes the controllers if that is due, and says whether the lease has lapsed.
    pub fn check(&mut self, has_daemon: bool) -> bool {
        let began_ms = now_ms();
        if self.due_ms().is_none_or(|due_ms| due_ms > began_ms) {
            return false;
        }
        // A daemon knows better, since it asks witnesses too.
        if !has_daemon
            && let Some(lease) = &mut self.lease
            && !lease.has_lapsed()
            && lease::ports_refuse(&lease.controllers, Duration::from_millis(lease.length_ms / PROBE_SHARE))
        {
            lease.extend(began_ms);
        }
        self.last_probe_ms = now_ms();
        self.has_lapsed()
    }
}
