//! Each user's share of the controller. A user who exceeds it waits or is refused; nobody else is.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd;
use proto::transport::{MemoryBudget, UNREACHABLE, connections_per_user};
use proto::{Code, Refusal};
use tokio::sync::Semaphore;

const REQUESTS_PER_SECOND: u32 = 5_000;
const BURST: u32 = 20_000;
const REPORTS_AT_ONCE: usize = 2;

pub(super) struct Users {
    by_uid: Mutex<HashMap<u32, Arc<User>>>,
    connections: usize,
    views: usize,
}

/// Each of the user's connections holds a reference.
pub(super) struct User {
    pub requests: MemoryBudget,
    pub replies: MemoryBudget,
    /// Turns at the three kinds of slow work: large queries, reports on history, and job_submit.lua.
    pub views: Semaphore,
    pub reports: Semaphore,
    pub script: Semaphore,
    /// Nothing for root and SlurmUser.
    rate_limit: Option<Mutex<RateLimit>>,
}

impl Default for Users {
    fn default() -> Self {
        Self { by_uid: Mutex::default(), connections: connections_per_user(), views: (service::cores() / 2).max(1) }
    }
}

impl Users {
    /// Counts a connection for as long as the result is held.
    pub(super) fn admit(&self, uid: u32) -> Result<Arc<User>, Refusal> {
        let mut users = self.by_uid.lock().unwrap_or_else(PoisonError::into_inner);
        let user = users.entry(uid).or_insert_with(|| {
            let is_limited = uid != 0 && uid != unistd::geteuid().as_raw();
            Arc::new(User {
                requests: MemoryBudget::default(),
                replies: MemoryBudget::default(),
                views: Semaphore::new(self.views),
                reports: Semaphore::new(REPORTS_AT_ONCE),
                script: Semaphore::new(1),
                rate_limit: if is_limited { Some(Mutex::new(RateLimit(Instant::now()))) } else { None },
            })
        });
        if user.rate_limit.is_some() && Arc::strong_count(user) > self.connections {
            let note = format!("a user may have {} commands connected to the controller", self.connections);
            return Err(Refusal::coded(Code::Unavailable, UNREACHABLE).note(note));
        }
        Ok(Arc::clone(user))
    }
}

impl User {
    pub fn count_request(&self) -> Result<(), Refusal> {
        let allows = |rate_limit: &Mutex<RateLimit>| {
            rate_limit.lock().unwrap_or_else(PoisonError::into_inner).allows(Instant::now())
        };
        if self.rate_limit.as_ref().is_none_or(allows) {
            return Ok(());
        }
        Err(Refusal::coded(Code::Unavailable, "Rate limit exceeded, please retry momentarily")
            .note(format!("a user may make {REQUESTS_PER_SECOND} requests a second, after a burst of {BURST}")))
    }
}

/// When the requests so far would have been over, had they come at the allowed rate.
struct RateLimit(Instant);

impl RateLimit {
    fn allows(&mut self, now: Instant) -> bool {
        let interval = Duration::from_secs(1) / REQUESTS_PER_SECOND;
        let next = self.0.max(now) + interval;
        let allowed = next <= now + interval * BURST;
        if allowed {
            self.0 = next;
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STRANGER: u32 = 3_999_999_999;

    #[test]
    fn a_burst_passes_and_then_only_the_rate() {
        let start = Instant::now();
        let mut rate_limit = RateLimit(start);
        let mut passed = |at: Instant| (0..2 * BURST).filter(|_| rate_limit.allows(at)).count() as u32;
        assert_eq!(passed(start), BURST);
        assert_eq!(passed(start + Duration::from_secs(1)), REQUESTS_PER_SECOND);
        assert_eq!(passed(start + Duration::from_secs(3600)), BURST);
    }

    #[test]
    fn connections_are_counted_for_each_user() {
        let users = Users { connections: 2, ..Users::default() };
        let mut held = vec![users.admit(STRANGER).unwrap(), users.admit(STRANGER).unwrap()];
        assert_eq!(users.admit(STRANGER).err().map(|refusal| refusal.code), Some(Code::Unavailable));
        assert!(users.admit(STRANGER - 1).is_ok());
        held.pop();
        assert!(users.admit(STRANGER).is_ok());
        let roots: Vec<_> = (0..3).map(|_| users.admit(0)).collect();
        assert!(roots.iter().all(Result::is_ok));
    }
}
