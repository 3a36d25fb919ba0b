//! Who wants slurmd to leave the GPUs alone. This outlasts a reconfiguration.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Claims {
    /// How many `Released` there are, and when the newest was made.
    releases: usize,
    released_at: Option<Instant>,
    is_drained: bool,
    /// How many claims have ended. The cards may have been reset or divided anew during each.
    returns: u64,
}

#[derive(Default)]
pub(crate) struct Access {
    claims: Mutex<Claims>,
    returned: Condvar,
    diagnosing: Mutex<()>,
}

/// Keeps slurmd off the driver until it is dropped.
pub(crate) struct Released(Arc<Access>);

impl Access {
    fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_drained(&self) -> bool {
        self.claims().is_drained
    }

    pub fn set_drained(&self, is_drained: bool) {
        let mut claims = self.claims();
        claims.returns += u64::from(claims.is_drained && !is_drained);
        claims.is_drained = is_drained;
    }

    pub fn release(self: &Arc<Self>) -> Released {
        let mut claims = self.claims();
        claims.releases += 1;
        claims.released_at = Some(Instant::now());
        Released(self.clone())
    }

    pub fn is_released(&self) -> bool {
        self.claims().releases > 0
    }

    pub fn returns(&self) -> u64 {
        self.claims().returns
    }

    /// Waits until no release is left, or the newest is `limit` old.
    pub(super) fn await_return(&self, limit: Duration) {
        let claims = self.claims();
        let left = limit.saturating_sub(claims.released_at.map_or(limit, |since| since.elapsed()));
        drop(self.returned.wait_timeout_while(claims, left, |claims| claims.releases > 0));
    }

    pub fn await_no_release(&self) {
        drop(self.returned.wait_while(self.claims(), |claims| claims.releases > 0));
    }

    /// DCGM runs one diagnostic on a host at a time, and refuses a second.
    pub fn begin_diagnostic(&self) -> MutexGuard<'_, ()> {
        self.diagnosing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        let mut claims = self.0.claims();
        claims.releases -= 1;
        claims.returns += 1;
        self.0.returned.notify_all();
    }
}
