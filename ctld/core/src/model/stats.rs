//! The counters that sdiag shows.

use proto::Time;
use proto::restart::RestartCause;
use strum::VariantArray;

/// Counts since the controller started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub submitted: u64,
    pub started: u64,
    pub completed: u64,
    pub cancelled: u64,
    pub failed: u64,
    pub backfilled: u64,
    pub backfilled_components: u64,
    /// Restarts after faults, and the seconds lost to them, in the order of `RestartCause::VARIANTS`.
    pub restarts: [(u64, u64); RestartCause::VARIANTS.len()],
    /// Passes of the scheduler and of backfill, and how many jobs they looked at in all and last time.
    pub passes: u64,
    pub pass_depth: u64,
    pub last_pass_depth: u64,
    pub sweeps: u64,
    pub sweep_depth: u64,
    pub last_sweep_depth: u64,
    pub last_sweep: Time,
    /// The jobs that were queued at the end of each pass of backfill, summed.
    pub sweep_queue_length: u64,
    pub is_sweeping: bool,
    /// Filled in by whoever runs the core, which has no clock: microseconds spent scheduling.
    pub last_cycle_micros: u64,
    pub max_cycle_micros: u64,
    pub total_cycle_micros: u64,
    pub cycles: u64,
}

impl Stats {
    /// What has been counted since the counts were `earlier`.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            submitted: self.submitted.saturating_sub(earlier.submitted),
            started: self.started.saturating_sub(earlier.started),
            completed: self.completed.saturating_sub(earlier.completed),
            cancelled: self.cancelled.saturating_sub(earlier.cancelled),
            failed: self.failed.saturating_sub(earlier.failed),
            backfilled: self.backfilled.saturating_sub(earlier.backfilled),
            backfilled_components: self.backfilled_components.saturating_sub(earlier.backfilled_components),
            sweep_queue_length: self.sweep_queue_length.saturating_sub(earlier.sweep_queue_length),
            passes: self.passes.saturating_sub(earlier.passes),
            pass_depth: self.pass_depth.saturating_sub(earlier.pass_depth),
            sweeps: self.sweeps.saturating_sub(earlier.sweeps),
            sweep_depth: self.sweep_depth.saturating_sub(earlier.sweep_depth),
            total_cycle_micros: self.total_cycle_micros.saturating_sub(earlier.total_cycle_micros),
            cycles: self.cycles.saturating_sub(earlier.cycles),
            ..*self
        }
    }
}
