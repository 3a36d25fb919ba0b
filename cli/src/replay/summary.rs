//! The figures of one schedule.

use std::collections::BTreeMap;
use std::ops::Range;

use ctld::replay::{Attempt, Fate, PastJob};
use proto::Time;

/// Each class of jobs by size, with the most GPUs that it has.
pub(super) const SIZES: [(&str, u64); 6] =
    [("no GPU", 0), ("1 GPU", 1), ("2-4 GPUs", 4), ("5-8 GPUs", 8), ("9-32 GPUs", 32), ("over 32 GPUs", u64::MAX)];
/// How many points a plot over time has.
const POINTS: usize = 240;

/// Some jobs that ran.
#[derive(Default)]
pub(super) struct Group {
    /// In rising order. A job's wait is all its time in the queue, also after a preemption.
    waits: Vec<i64>,
    pub gpu_hours: f64,
    pub lost_gpu_hours: f64,
    pub preemptions: usize,
}

impl Group {
    pub fn jobs(&self) -> usize {
        self.waits.len()
    }

    pub fn mean_wait(&self) -> f64 {
        self.waits.iter().sum::<i64>() as f64 / self.jobs().max(1) as f64
    }

    /// The wait that this share of the jobs did not exceed.
    pub fn wait_at(&self, percent: usize) -> i64 {
        let rank = (self.jobs() * percent).div_ceil(100).max(1);
        self.waits.get(rank - 1).copied().unwrap_or(0)
    }

    fn add_job(&mut self, attempts: &[&Attempt]) {
        self.waits.push(attempts.iter().map(|attempt| attempt.start - attempt.queued).sum());
        for attempt in attempts {
            self.gpu_hours += attempt.gpus * (attempt.end - attempt.start) as f64 / 3600.0;
            self.lost_gpu_hours += attempt.gpus * attempt.lost_seconds as f64 / 3600.0;
            self.preemptions += attempt.preemptions;
        }
    }
}

#[derive(Default)]
pub(super) struct Summary {
    pub gpus: u64,
    pub all: Group,
    /// By their places in [`SIZES`].
    pub by_size: BTreeMap<usize, Group>,
    pub by_account: BTreeMap<String, Group>,
    pub cut_short: usize,
    /// Means over equal parts of the period.
    pub gpus_held: Vec<f64>,
    pub jobs_waiting: Vec<f64>,
}

/// From the first arrival until the last job would end if none had to wait. It is the same for every schedule.
pub(super) fn period(jobs: &[PastJob]) -> Range<Time> {
    let start = jobs.first().map_or(0, |job| job.arrival);
    let end = jobs.iter().map(|job| job.arrival + job.run_seconds).max().unwrap_or(0);
    start..end.max(start + 1)
}

impl Summary {
    pub fn of(jobs: &[PastJob], attempts: &[Attempt], gpus: u64) -> Self {
        let period = period(jobs);
        let mut summary =
            Self { gpus, gpus_held: vec![0.0; POINTS], jobs_waiting: vec![0.0; POINTS], ..Self::default() };
        let mut by_job: Vec<&Attempt> = attempts.iter().collect();
        by_job.sort_by_key(|attempt| attempt.job);
        for own in by_job.chunk_by(|one, other| one.job == other.job) {
            let asked = PastJob::gpus_in(&jobs[own[0].job].requested).ceil();
            let size = SIZES.partition_point(|&(_, most)| most < asked);
            summary.all.add_job(own);
            summary.by_size.entry(size).or_default().add_job(own);
            if let Some(account) = &own[0].account {
                summary.by_account.entry(account.clone()).or_default().add_job(own);
            }
        }
        for attempt in attempts {
            summary.cut_short += usize::from(attempt.fate == Fate::CutShort);
            spread(&mut summary.gpus_held, &period, attempt.start..attempt.end, attempt.gpus);
            spread(&mut summary.jobs_waiting, &period, attempt.queued..attempt.start, 1.0);
        }
        for group in summary.by_size.values_mut().chain(summary.by_account.values_mut()).chain([&mut summary.all]) {
            group.waits.sort_unstable();
        }
        summary
    }

    /// The share of the GPUs that jobs held over the period. Nothing on a cluster without any.
    pub fn gpu_use_percent(&self) -> Option<f64> {
        let mean_held = self.gpus_held.iter().sum::<f64>() / POINTS as f64;
        (self.gpus > 0).then(|| 100.0 * mean_held / self.gpus as f64)
    }
}

/// Adds `height` to each point, for the share of the point's time that `span` covers.
fn spread(points: &mut [f64], period: &Range<Time>, span: Range<Time>, height: f64) {
    let place = |time: Time| {
        let since_start = time.clamp(period.start, period.end) - period.start;
        since_start as f64 * POINTS as f64 / (period.end - period.start) as f64
    };
    let (from, until) = (place(span.start), place(span.end));
    for (index, point) in points.iter_mut().enumerate().take(until.ceil() as usize).skip(from as usize) {
        let covered = until.min(index as f64 + 1.0) - from.max(index as f64);
        *point += height * covered;
    }
}
