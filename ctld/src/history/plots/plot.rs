//! What one attempt has used over time, in a bounded number of points.

use itertools::Itertools;
use proto::Time;

use crate::database::Stores;

/// When a plot has this many points, each pair becomes one, so that they always cover all of the run.
const MOST_POINTS: usize = 120;

/// In the order of a point's figures. Each has the number of its stored units in one of its own.
const FIGURES: [(&str, f32); 5] =
    [("utilization", 1.0), ("least_utilization", 1.0), ("memory_mb", 1.0), ("watts", 1.0), ("load", 100.0)];
const LEAST_UTILIZATION: usize = 1;

/// One reading of one job, over its nodes.
#[derive(Default)]
pub struct Sample {
    pub utilizations: Vec<u32>,
    pub memory_mb: Option<f32>,
    pub watts: Option<f32>,
    pub load: f32,
}

#[derive(Clone, Default)]
pub struct Plot {
    points: Vec<Point>,
    /// How many samples make a point.
    stride: u32,
}

/// A mean of samples. A figure that nothing measures is NaN.
#[derive(Clone, Copy)]
struct Point {
    time: Time,
    samples: u32,
    figures: [f32; FIGURES.len()],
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

impl Plot {
    pub fn add(&mut self, time: Time, sample: &Sample) {
        let point = Point { time, samples: 1, figures: sample.figures() };
        self.stride = self.stride.max(1);
        if let Some(last) = self.points.last_mut().filter(|last| last.samples < self.stride) {
            *last = last.merged(point);
            return;
        }
        if self.points.len() == MOST_POINTS {
            self.points = self.points.chunks_exact(2).map(|pair| pair[0].merged(pair[1])).collect();
            self.stride *= 2;
        }
        self.points.push(point);
    }

    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.points.iter().map(|point| point.time)
    }

    /// Each figure's name, and its value at each time.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, Vec<f32>)> {
        let column = |place: usize| self.points.iter().map(|point| point.figures[place]).collect();
        FIGURES.iter().enumerate().map(move |(place, (name, _))| (*name, column(place)))
    }

    /// Since when the least used GPU has stayed below this utilization.
    pub fn idle_since(&self, below_percent: u32) -> Option<Time> {
        let is_idle = |point: &&Point| point.figures[LEAST_UTILIZATION] < below_percent as f32;
        self.points.iter().rev().take_while(is_idle).last().map(|point| point.time)
    }
}

// Whole numbers and differences, since MessagePack stores small ones in a byte.
record!(StoredPlot {
    "a" => stride: u32,
    "b" => last_samples: u32,
    "c" => time_steps: Vec<i64>,
    "d" => columns: Vec<Vec<Option<u64>>>,
});

impl Stores<Plot> for StoredPlot {
    fn store(plot: &Plot) -> Self {
        let whole = |value: f32| (!value.is_nan()).then(|| value.round() as u64);
        let column = |((_, values), (_, units)): ((_, Vec<f32>), (_, f32))| {
            values.into_iter().map(|value| whole(value * units)).collect()
        };
        let times = std::iter::once(0).chain(plot.times());
        Self {
            stride: plot.stride,
            last_samples: plot.points.last().map_or(0, |last| last.samples),
            time_steps: times.tuple_windows().map(|(before, time)| time - before).collect(),
            columns: plot.columns().zip(FIGURES).map(column).collect(),
        }
    }

    fn load(self) -> Plot {
        let mut points = Vec::new();
        let mut time: Time = 0;
        for (index, step) in self.time_steps.iter().enumerate() {
            time = time.saturating_add(*step);
            let figure = |place: usize| {
                let stored = self.columns.get(place).and_then(|column| *column.get(index)?);
                stored.map_or(f32::NAN, |stored| stored as f32 / FIGURES[place].1)
            };
            points.push(Point { time, samples: self.stride, figures: std::array::from_fn(figure) });
        }
        if let Some(last) = points.last_mut() {
            last.samples = self.last_samples;
        }
        Plot { points, stride: self.stride }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(utilizations: &[u32]) -> Sample {
        Sample { utilizations: utilizations.into(), load: 0.25, ..Sample::default() }
    }

    #[test]
    fn a_long_run_keeps_its_start_and_its_mean_in_few_points_though_it_is_stored_midway() {
        let mut plot = Plot::default();
        for time in 0..12_800 {
            plot.add(time, &sample(&[20, 100 * (time as u32 % 2)]));
            if time == 9001 {
                plot = StoredPlot::store(&plot).load();
            }
        }
        let plot: Plot = StoredPlot::store(&plot).load();
        assert_eq!(plot.times().collect_vec(), (0..12_800).step_by(128).collect_vec());
        let columns = plot.columns().map(|(_, values)| values).collect_vec();
        assert_eq!([columns[0][99], columns[1][0], columns[4][50]], [35.0, 10.0, 0.25]);
        assert!(columns[3][0].is_nan());
    }

    #[test]
    fn idleness_counts_from_the_last_work_of_the_least_used_gpu() {
        let mut plot = Plot::default();
        for (time, utilizations) in [(1, [0, 0]), (2, [90, 50]), (3, [90, 4]), (4, [90, 0])] {
            plot.add(time, &sample(&utilizations));
        }
        assert_eq!(plot.idle_since(5), Some(3));
        plot.add(5, &sample(&[]));
        assert_eq!(plot.idle_since(5), None);
    }
}
