//! Keeping a step from running beside its job's next attempt. Its tasks are frozen while the lease has lapsed, and
//! killed if the spool has lost the step.

use std::time::{Duration, Instant};

use proto::node::EndCause;

use super::Supervisor;
use crate::lease::{self, Lease, now_ms};
use crate::plan::{Failure, Plan};

/// How often a supervisor without a daemon sees that one could still find it.
const SPOOL_CHECK_PERIOD: Duration = Duration::from_millis(500);
/// It looks for a controller itself once this little of the lease is left, as a divisor. A daemon does so earlier.
const PROBE_FROM: u64 = 3;
/// A probe may take this part of the lease, and as much passes before the next.
const PROBE_SHARE: u64 = 12;

pub(super) struct Fence {
    lease: Option<Lease>,
    pub is_frozen: bool,
    last_probe_ms: u64,
    next_spool_check: Instant,
}

impl Fence {
    /// The order to start may have waited in a daemon that hung, so a step can begin frozen.
    pub fn new(plan: &Plan) -> Self {
        let is_frozen = plan.lease.as_ref().is_some_and(Lease::has_lapsed);
        let next_spool_check = Instant::now() + SPOOL_CHECK_PERIOD;
        Self { lease: plan.lease.clone(), is_frozen, last_probe_ms: 0, next_spool_check }
    }

    pub fn extend(&mut self, seen_ms: u64) {
        if let Some(lease) = &mut self.lease {
            lease.extend(seen_ms);
        }
    }

    /// When it next has to probe or to freeze.
    fn next_due_ms(&self) -> Option<u64> {
        if self.is_frozen {
            return None;
        }
        let lease = self.lease.as_ref()?;
        let doubted_ms = lease.until_ms.saturating_sub(lease.length_ms / PROBE_FROM);
        Some(doubted_ms.max(self.last_probe_ms + lease.length_ms / PROBE_SHARE).min(lease.until_ms))
    }
}

impl Supervisor {
    pub(super) fn renew(&mut self, lease: Option<Lease>) {
        if lease.as_ref().is_some_and(Lease::has_lapsed) {
            return;
        }
        self.fence.lease = lease.map(|lease| lease.succeeding(self.fence.lease.as_ref()));
        if std::mem::take(&mut self.fence.is_frozen) && !self.suspended {
            self.continue_tasks();
        }
    }

    pub(super) fn fence_timer(&self) -> Option<Instant> {
        let from_now = |due_ms: u64| Instant::now() + Duration::from_millis(due_ms.saturating_sub(now_ms()));
        let spool_check = self.daemon.is_none().then_some(self.fence.next_spool_check);
        self.fence.next_due_ms().map(from_now).into_iter().chain(spool_check).min()
    }

    pub(super) fn run_fence(&mut self) {
        if self.daemon.is_none() && self.fence.next_spool_check <= Instant::now() {
            self.check_spool();
        }
        if self.fence.next_due_ms().is_none_or(|due_ms| due_ms > now_ms()) {
            return;
        }
        // A daemon knows better, since it asks witnesses too.
        if self.daemon.is_none() {
            self.probe();
        }
        self.fence.last_probe_ms = now_ms();
        if self.fence.lease.as_ref().is_some_and(Lease::has_lapsed) {
            self.freeze();
        }
    }

    fn probe(&mut self) {
        let began_ms = now_ms();
        let Some(lease) = &mut self.fence.lease else { return };
        let patience = Duration::from_millis(lease.length_ms / PROBE_SHARE);
        if !lease.has_lapsed() && lease::ports_refuse(&lease.controllers, patience) {
            lease.extend(began_ms);
        }
    }

    /// A step that is being ended has had what time it can be given.
    fn freeze(&mut self) {
        self.fence.is_frozen = true;
        if self.ending.is_some() {
            self.kill_tasks();
        } else {
            self.stop_tasks();
        }
    }

    /// A daemon that finds the spool empty tells the controller that the job is lost.
    fn check_spool(&mut self) {
        self.fence.next_spool_check = Instant::now() + SPOOL_CHECK_PERIOD;
        let journal = self.plan.journal.as_path();
        let is_running = !self.started || self.tasks.iter().any(|task| task.exit.is_none());
        if is_running && matches!(journal.try_exists(), Ok(false)) {
            self.failure.get_or_insert(Failure::Node("its node has lost its spool".into()));
            self.ending.get_or_insert(EndCause::NodeFailure);
            self.kill_tasks();
        }
    }

    /// Kills the step without letting it run again first, if any of it is left.
    pub(super) fn kill_tasks(&mut self) {
        if self.tasks.iter().any(|task| task.exit.is_none()) {
            self.kill_now();
        }
    }
}
