//! What jobs have used over time, from the nodes' live reports. It is kept in memory only, and bounded.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use proto::{JobId, JobKey, Time};
use serde_json::{Value, json};
use trestle_core::Snapshot;

use crate::view::live_use;

/// When a job has this many points, each pair becomes one, so that they always cover all of its run.
const MOST_POINTS: usize = 120;
const MOST_JOBS: usize = 10_000;

/// In the order of a point's figures.
const FIGURES: [&str; 5] = ["utilization", "least_utilization", "memory_mb", "watts", "load"];

#[derive(Default)]
pub(super) struct Series(BTreeMap<JobId, JobSeries>);

struct JobSeries {
    attempt: u32,
    points: Vec<Point>,
    /// How many samples make a point.
    stride: u32,
    last_seen: Time,
}

/// A mean of samples. A figure that nothing measures is NaN.
#[derive(Clone, Copy)]
struct Point {
    time: Time,
    samples: u32,
    figures: [f32; FIGURES.len()],
}

/// One sample of one job, over its nodes.
#[derive(Default)]
struct Sample {
    utilizations: Vec<u32>,
    memory_mb: Option<f32>,
    watts: Option<f32>,
    load: f32,
}

impl Series {
    pub fn sample(&mut self, snapshot: &Snapshot, now: Time) {
        let mut samples: HashMap<JobId, Sample> = HashMap::new();
        for node in snapshot.nodes.iter().filter(|node| node.responding && !node.jobs.is_empty()) {
            for holding in snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings()) {
                let sample = samples.entry(holding.holder as JobId).or_default();
                sample.load += node.load as f32 / 100.0;
                let is_gpu =
                    |place: &u32| node.inventory.devices.get(*place as usize).is_some_and(gres::Device::is_gpu);
                let gpus = holding.share.devices.iter().map(|share| share.device).filter(is_gpu);
                for live in gpus.filter_map(|place| live_use(node, place)) {
                    sample.utilizations.extend(live.utilization);
                    add(&mut sample.memory_mb, live.memory_used_mb.map(|megabytes| megabytes as f32));
                    add(&mut sample.watts, live.power_watts.map(|watts| watts as f32));
                }
            }
        }
        self.make_room(samples.keys().filter(|id| !self.0.contains_key(id)).count(), &samples);
        for (id, sample) in samples {
            if let Some(job) = snapshot.jobs.get(id).filter(|job| job.is_started()) {
                self.record(job.key(), Point { time: now, samples: 1, figures: sample.figures() });
            }
        }
    }

    /// Forgets the jobs that ended longest ago.
    fn make_room(&mut self, wanted: usize, running: &HashMap<JobId, Sample>) {
        let excess = (self.0.len() + wanted).saturating_sub(MOST_JOBS);
        if excess > 0 {
            let ended = self.0.iter().filter(|(id, _)| !running.contains_key(id));
            let oldest_first = ended.map(|(id, series)| (series.last_seen, *id)).sorted();
            for (_, id) in oldest_first.take(excess) {
                self.0.remove(&id);
            }
        }
    }

    fn record(&mut self, job: JobKey, point: Point) {
        if self.0.len() >= MOST_JOBS && !self.0.contains_key(&job.job) {
            return;
        }
        let fresh = || JobSeries { attempt: job.attempt, points: Vec::new(), stride: 1, last_seen: 0 };
        let series = self.0.entry(job.job).or_insert_with(fresh);
        if series.attempt != job.attempt {
            *series = fresh();
        }
        series.last_seen = point.time;
        if let Some(last) = series.points.last_mut().filter(|last| last.samples < series.stride) {
            *last = last.merged(point);
            return;
        }
        if series.points.len() == MOST_POINTS {
            series.points = series.points.chunks_exact(2).map(|pair| pair[0].merged(pair[1])).collect();
            series.stride *= 2;
        }
        series.points.push(point);
    }

    /// A list of times, and a list as long for each figure.
    pub fn of(&self, job: JobKey) -> Value {
        let series = self.0.get(&job.job).filter(|series| series.attempt == job.attempt);
        let points = series.map_or(&[][..], |series| &series.points);
        let mut columns = json!({"time": points.iter().map(|point| point.time).collect::<Value>()});
        for (place, name) in FIGURES.into_iter().enumerate() {
            columns[name] =
                points.iter().map(|point| (f64::from(point.figures[place]) * 100.0).round() / 100.0).collect();
        }
        columns
    }
}

fn add(sum: &mut Option<f32>, more: Option<f32>) {
    if let Some(more) = more {
        *sum.get_or_insert(0.0) += more;
    }
}

impl Sample {
    fn figures(&self) -> [f32; FIGURES.len()] {
        let each = || self.utilizations.iter().map(|&percent| percent as f32);
        let mean = each().sum::<f32>() / each().count() as f32;
        let least = each().fold(f32::NAN, f32::min);
        [mean, least, self.memory_mb.unwrap_or(f32::NAN), self.watts.unwrap_or(f32::NAN), self.load]
    }
}

impl Point {
    fn merged(self, later: Self) -> Self {
        let samples = self.samples + later.samples;
        let weight = later.samples as f32 / samples as f32;
        let mean = |(own, other): (f32, f32)| match own + (other - own) * weight {
            mean if mean.is_nan() => own.max(other),
            mean => mean,
        };
        let figures = std::array::from_fn(|place| mean((self.figures[place], later.figures[place])));
        Self { time: self.time, samples, figures }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOB: JobKey = JobKey { job: 7, attempt: 0 };

    fn point(time: Time, utilizations: &[u32]) -> Point {
        Point { time, samples: 1, figures: Sample { utilizations: utilizations.into(), ..Sample::default() }.figures() }
    }

    #[test]
    fn a_long_run_keeps_its_start_and_its_mean_in_few_points() {
        let mut series = Series::default();
        (0..12_800).for_each(|time| series.record(JOB, point(time, &[20, 100 * (time as u32 % 2)])));
        let columns = series.of(JOB);
        assert_eq!(columns["time"].as_array().unwrap().len(), 100);
        assert_eq!([&columns["time"][0], &columns["time"][99]], [0, 12_672]);
        assert_eq!([&columns["utilization"][99], &columns["least_utilization"][0]], [35.0, 10.0]);
        assert!(columns["watts"][0].is_null());
    }

    #[test]
    fn a_requeued_job_starts_again() {
        let (mut series, again) = (Series::default(), JobKey { attempt: 1, ..JOB });
        series.record(JOB, point(1, &[]));
        series.record(again, point(2, &[]));
        assert_eq!([&series.of(JOB)["time"], &series.of(again)["time"]], [&json!([]), &json!([2])]);
    }

    #[test]
    fn jobs_that_have_ended_make_room_oldest_first() {
        let mut series = Series::default();
        (1..=MOST_JOBS as u32 + 5).for_each(|job| series.record(JobKey { job, attempt: 0 }, point(job.into(), &[])));
        assert_eq!(series.0.len(), MOST_JOBS);
        series.make_room(2, &HashMap::from([(1, Sample::default())]));
        assert_eq!(series.0.keys().take(2).collect::<Vec<_>>(), [&1, &4]);
    }
}
