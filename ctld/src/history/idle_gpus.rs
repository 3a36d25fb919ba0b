//! How long the GPUs that a job held stood idle.

use std::collections::BTreeMap;

use proto::StepId;
use proto::accounting::{JobRecord, StepRecord, amount_of};

/// What one GPU did, summed over steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Work {
    watched: u64,
    busy: u64,
}

/// The GPU-seconds of a job that has ended in which no step kept the GPU busy. Nothing if none of its GPUs reported a
/// load, or if it shared them or changed its size, since then the readings do not cover what it held.
pub(super) fn idle_seconds(job: &JobRecord, steps: &[StepRecord]) -> Option<u64> {
    let held = job.end?.saturating_sub(job.start?).max(0).unsigned_abs();
    let gpus = amount_of(&job.allocated, "gres/gpu");
    let shares = job.allocated.iter().any(|(name, _)| name.strip_prefix("gres/").is_some_and(gres::is_sharing));
    if shares || !gpus.is_whole() || !job.earlier_sizes.is_empty() {
        return None;
    }
    // The batch script sees its node's GPUs while srun's steps do too, so the two are summed apart.
    let mut by_gpu = BTreeMap::<_, [Work; 2]>::new();
    for (step, measured) in steps.iter().filter_map(|step| Some((step, step.measured.as_ref()?))) {
        for gpu in measured.gpus.iter().filter(|gpu| gpu.utilization.is_some()) {
            let is_numbered = matches!(step.id, StepId::Number(_));
            let work = &mut by_gpu.entry((&gpu.node, gpu.device)).or_default()[usize::from(is_numbered)];
            work.watched = work.watched.saturating_add(gpu.seconds);
            work.busy = work.busy.saturating_add(gpu.seconds.saturating_sub(gpu.idle_seconds));
        }
    }
    if by_gpu.is_empty() {
        return None;
    }
    let busy = by_gpu.values().map(|&[script, steps]| {
        let Work { watched, busy } = script.max(steps);
        // The node's clock and the controller's are rounded apart, so one second that was not watched is not idle.
        busy.saturating_add(u64::from(held.checked_sub(1) == Some(watched))).min(held)
    });
    Some(gpus.floor().saturating_mul(held).saturating_sub(busy.sum()))
}

#[cfg(test)]
mod tests {
    use proto::accounting::{GpuUse, Measured};

    use super::*;

    /// Each reading is a device, how long it was watched, and how long it was idle.
    fn step(id: StepId, readings: &[(u32, u64, u64)]) -> StepRecord {
        let gpu = |&(device, seconds, idle_seconds): &(u32, u64, u64)| GpuUse {
            device,
            seconds,
            idle_seconds,
            utilization: Some(50),
            ..GpuUse::default()
        };
        let measured = Measured { gpus: readings.iter().map(gpu).collect(), ..Measured::default() };
        StepRecord { id, measured: Some(measured), ..StepRecord::default() }
    }

    #[test]
    fn a_gpu_counts_once_and_is_idle_while_no_step_has_it() {
        let allocated = vec![("gres/gpu".to_owned(), 3.into())];
        let job = JobRecord { start: Some(0), end: Some(100), allocated, ..JobRecord::default() };
        let steps = [
            step(StepId::Batch, &[(0, 100, 30)]),
            step(StepId::Number(0), &[(0, 40, 0), (1, 40, 10)]),
            step(StepId::Number(1), &[(1, 20, 0)]),
        ];
        assert_eq!(idle_seconds(&job, &steps), Some(30 + 50 + 100));
        assert_eq!(idle_seconds(&job, &[step(StepId::Batch, &[])]), None);
        assert_eq!(idle_seconds(&JobRecord { end: None, ..job }, &steps), None);
    }
}
