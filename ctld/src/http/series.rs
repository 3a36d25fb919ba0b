//! What jobs have used over time, from the nodes' live reports. It is kept in memory only, and bounded.

use std::collections::{BTreeMap, HashMap};

use crate::view::glance::live_use;
use proto::{JobId, JobKey, Time};
use serde_json::{Value, json};
use trestle_core::Snapshot;

/// When a job has this many points, each pair becomes one, so that they always cover all of its run.
const MOST_POINTS: usize = 120;
const MOST_JOBS: usize = 10_000;

/// In the order of a point's figures.
const FIGURES: [&str; 5] = ["utilization", "least_utilization", "memory_mb", "watts", "load"];

#[derive(Default)]
pub(super) struct Series(BTreeMap<JobId, Track>);

struct Track {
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
            if let Some(job) = snapshot.jobs.get(&id).filter(|job| job.is_started()) {
                self.record(job.key(), Point { time: now, samples: 1, figures: sample.figures() });
            }
        }
    }

    /// Forgets the jobs that ended longest ago.
    fn make_room(&mut self, wanted: usize, running: &HashMap<JobId, Sample>) {
        let excess = (self.0.len() + wanted).saturating_sub(MOST_JOBS);
        if excess > 0 {
            let ended = self.0.iter().filter(|(id, _)| !running.contains_key(id));
            let mut ended: Vec<_> = ended.map(|(id, track)| (track.last_seen, *id)).collect();
            ended.sort_unstable();
            ended.iter().take(excess).for_each(|(_, id)| drop(self.0.remove(id)));
        }
    }

    fn record(&mut self, job: JobKey, point: Point) {
        if self.0.len() >= MOST_JOBS && !self.0.contains_key(&job.job) {
            return;
        }
        let fresh = || Track { attempt: job.attempt, points: Vec::new(), stride: 1, last_seen: 0 };
        let track = self.0.entry(job.job).or_insert_with(fresh);
        if track.attempt != job.attempt {
            *track = fresh();
        }
        track.last_seen = point.time;
        if let Some(last) = track.points.last_mut().filter(|last| last.samples < track.stride) {
            *last = last.merged(point);
            return;
        }
        if track.points.len() == MOST_POINTS {
            track.points = track.points.chunks_exact(2).map(|pair| pair[0].merged(pair[1])).collect();
            track.stride *= 2;
        }
        track.points.push(point);
    }

    /// A list of times, and a list as long for each figure.
    pub fn of(&self, job: JobKey) -> Value {
        let track = self.0.get(&job.job).filter(|track| track.attempt == job.attempt);
        let points = track.map_or(&[][..], |track| &track.points);
        let mut columns = json!({"time": points.iter().map(|point| point.time).collect::<Value>()});
        for (place, name) in FIGURES.into_iter().enumerate() {
            columns[name] =
                points.iter().map(|point| (f64::from(point.figures[place]) * 100.0).round() / 100.0).collect();
        }
        columns
    }
}

fn add(sum: &mut Option<f32>, more: Option<f32>) {
    *sum = more.map(|more| more + sum.unwrap_or(0.0)).or(*sum);
}

impl Sample {
    fn figures(&self) -> [f32; FIGURES.len()] {
        let each = || self.utilizations.iter().map(|&percent| percent as f32);
        let (mean, least) = (each().sum::<f32>() / each().count() as f32, each().fold(f32::NAN, f32::min));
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
