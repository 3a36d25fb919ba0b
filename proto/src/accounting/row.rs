//! A job or a step, with the figures that follow from its record.

use super::{Amount, Consumption, GpuUse, JobRecord, Measured, Peak, StepRecord};
use crate::{StepId, Time};

pub fn amount_of(counts: &[(String, impl Into<Amount> + Copy)], name: &str) -> Amount {
    counts.iter().find(|(known, _)| known == name).map_or(Amount::ZERO, |&(_, count)| count.into())
}

/// Without any fraction.
pub fn count_of(counts: &[(String, impl Into<Amount> + Copy)], name: &str) -> u64 {
    amount_of(counts, name).floor()
}

/// A job or, with `step`, one of its steps.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub job: &'a JobRecord,
    pub step: Option<&'a StepRecord>,
    pub cluster: &'a str,
    /// The controller's clock.
    pub now: Time,
}

/// Which figure of a step's measures is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    Mean,
    Most,
    Least,
    Total,
}

/// One measure of a step, with the node and task where an extreme was seen.
pub struct Reading<'a> {
    pub name: &'static str,
    /// CPU time is in milliseconds, and sizes are in bytes.
    pub value: u64,
    pub node: &'a str,
    pub task: Option<u32>,
}

impl<'a> Row<'a> {
    pub fn id(self) -> String {
        let job = self.job;
        self.with_step(match (job.array_id, job.array_task, &job.array_pending) {
            (Some(array), Some(task), _) => format!("{array}_{task}"),
            (Some(array), None, Some(tasks)) => format!("{array}_[{tasks}]"),
            _ => job.het_offset().map_or_else(|| job.id.to_string(), |offset| format!("{}+{offset}", job.family())),
        })
    }

    pub fn with_step(self, job: String) -> String {
        self.step.map_or_else(|| job.clone(), |step| format!("{job}.{}", step.id))
    }

    pub fn start(self) -> Option<Time> {
        self.step.map_or(self.job.start, |step| Some(step.start))
    }

    pub fn end(self) -> Option<Time> {
        self.step.map_or(self.job.end, |step| step.end)
    }

    /// A suspension that is known only by its length holds for the batch step too, since that lasts as long as the job.
    pub fn suspended(self) -> u64 {
        let Some(start) = self.start() else { return 0 };
        let end = self.end().unwrap_or(self.now);
        if self.step.is_none_or(|step| step.id == StepId::Batch) {
            self.job.suspended_within(start, end, self.now)
        } else {
            self.job.seconds_in_suspensions(start, end)
        }
    }

    pub fn elapsed(self) -> u64 {
        let span = self.start().map_or(0, |start| self.end().unwrap_or(self.now) - start);
        (span.max(0) as u64).saturating_sub(self.suspended())
    }

    /// How long the job waited while it was eligible.
    pub fn planned(self) -> u64 {
        let until = self.job.start.or(self.job.end).unwrap_or(self.now);
        self.job.eligible.map_or(0, |eligible| (until - eligible).max(0) as u64)
    }

    pub fn allocated(self) -> &'a [(String, Amount)] {
        self.step.map_or(&self.job.allocated, |step| &step.allocated)
    }

    pub fn held(self, name: &str) -> u64 {
        count_of(self.allocated(), name)
    }

    pub fn asked(self, name: &str) -> u64 {
        count_of(self.step.map_or(&self.job.requested, |step| &step.allocated), name)
    }

    pub fn cpu_seconds(self) -> u64 {
        self.elapsed().saturating_mul(self.held("cpu"))
    }

    pub fn nodes(self) -> &'a str {
        let nodes = self.step.map_or(&self.job.nodes, |step| &step.nodes);
        if nodes.is_empty() { "None assigned" } else { nodes }
    }

    pub fn consumed(self) -> Consumption {
        self.step.map_or(self.job.consumed, |_| self.measured().map(|measured| measured.consumed).unwrap_or_default())
    }

    /// With commas between. A job has those of its steps, if these were asked for.
    pub fn image_digests(self) -> String {
        let steps = self.step.map_or(&self.job.steps[..], std::slice::from_ref);
        let digests: std::collections::BTreeSet<&str> =
            steps.iter().flat_map(|step| &step.image_digests).map(String::as_str).collect();
        Vec::from_iter(digests).join(",")
    }

    pub fn measured(self) -> Option<&'a Measured> {
        self.step?.measured.as_ref()
    }

    pub fn tasks(self) -> u64 {
        self.step.map_or(1, |step| step.tasks.max(1).into())
    }

    pub fn flags(self) -> Vec<&'static str> {
        let scheduler = if self.job.backfilled { "SchedBackfill" } else { "SchedMain" };
        self.job.start.map_or_else(Vec::new, |_| vec![scheduler, "StartReceived"])
    }

    /// What the step took in or, with `outward`, wrote. An extreme that was not kept is the tasks' mean.
    pub fn readings(self, figure: Figure, outward: bool) -> Vec<Reading<'a>> {
        let Some(measured) = self.measured() else { return Vec::new() };
        let tasks = self.tasks();
        let of_peak = |name, peak: &'a Peak, is_least: bool, divisor: u64| {
            let (value, node, task) = match (figure, &peak.opposite) {
                (Figure::Total, _) => (peak.total, &peak.node, peak.task),
                (Figure::Most | Figure::Least, _) if is_least == (figure == Figure::Least) => {
                    (peak.value, &peak.node, peak.task)
                }
                (Figure::Most | Figure::Least, Some(opposite)) => (opposite.value, &opposite.node, opposite.task),
                _ => (peak.total / tasks, &peak.node, peak.task),
            };
            Reading { name, value: value / divisor, node, task }
        };
        if outward {
            return vec![of_peak("fs/disk", &measured.written, false, 1)];
        }
        let mut readings = vec![
            of_peak("cpu", &measured.least_cpu, true, 1000),
            of_peak("fs/disk", &measured.read, false, 1),
            of_peak("mem", &measured.rss, false, 1),
            of_peak("pages", &measured.pages, false, 1),
            of_peak("vmem", &measured.vm_size, false, 1),
        ];
        let mut of_gpus = |name, read: fn(&GpuUse) -> Option<u64>| {
            let all = measured.gpus.iter().filter_map(|gpu| Some((read(gpu)?, gpu.node.as_str())));
            let total = all.clone().fold(0, |sum: u64, (value, _)| sum.saturating_add(value));
            let Some((extreme, node)) = (if figure == Figure::Least { all.clone().min() } else { all.clone().max() })
            else {
                return;
            };
            let value = match figure {
                Figure::Total => total,
                Figure::Mean => total / all.count() as u64,
                Figure::Most | Figure::Least => extreme,
            };
            readings.push(Reading { name, value, node, task: None });
        };
        of_gpus("energy", |gpu| gpu.energy_joules);
        of_gpus("gres/gpumem", |gpu| gpu.peak_memory);
        of_gpus("gres/gpuutil", |gpu| gpu.utilization.map(u64::from));
        readings.sort_by_key(|reading| reading.name);
        readings
    }
}
