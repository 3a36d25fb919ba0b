//! seff: how well a job used the CPUs, memory and GPUs that it held.

use std::collections::BTreeMap;

use conf::units::format_seconds;
use json::history::selectors;
use proto::accounting::{Amount, GpuUse, JobQuery, JobRecord, Row, StepRecord, amount_of, count_of};
use proto::{JobState, StepId};

use super::requests::each_page;
use super::sstat;
use crate::client::Client;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS};
use crate::text::{Output, clean};

pub(super) const COMMAND: Command = Command {
    name: "seff",
    about: "Show how well a job used its CPUs, memory and GPUs",
    operands: "JOB...",
    options: &[&[CLUSTERS]],
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    let wanted = args.words().iter().map(|word| selectors(word)).collect::<Result<Vec<_>, _>>()?.concat();
    if wanted.is_empty() {
        return Err(Failure::error("no job was named").note("usage: seff JOB"));
    }
    let mut client = Client::new()?;
    let mut pages = Vec::new();
    let query = JobQuery { jobs: wanted, steps: true, ..JobQuery::default() };
    each_page(&mut client, query, |page| pages.push(page))?;
    let mut out = Output::default();
    let mut count = 0;
    for page in pages {
        for mut job in page.jobs {
            for step in job.steps.iter_mut().filter(|step| step.end.is_none()) {
                // Another user's running step, or one that has just ended, is left unmeasured.
                sstat::measure(&mut client, job.id, step).ok();
            }
            if count > 0 {
                out.end_line();
            }
            count += 1;
            let row = Row { job: &job, step: None, cluster: &page.cluster, now: page.now };
            for line in report(row).iter() {
                out.line(&clean(line));
            }
        }
    }
    out.finish()?;
    if count == 0 { Err(Failure::plain("Job not found.").status(2)) } else { Ok(0) }
}

fn size(bytes: u64) -> String {
    let units = [(1u64 << 40, "TB"), (1 << 30, "GB")];
    let (unit, name) = units.into_iter().find(|(unit, _)| bytes >= *unit).unwrap_or((1 << 20, "MB"));
    format!("{:.2} {name}", bytes as f64 / unit as f64)
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { part / whole * 100.0 } else { 0.0 })
}

fn report(row: Row<'_>) -> Vec<String> {
    let job = row.job;
    let mut lines = vec![format!("Job ID: {}", job.id)];
    if job.array_id.is_some() {
        lines.push(format!("Array Job ID: {}", row.id()));
    }
    lines.extend([format!("Cluster: {}", row.cluster), format!("User/Group: {}/{}", job.user, job.group)]);
    let exit = if job.state.is_active() { String::new() } else { format!(" (exit code {})", job.exit.code) };
    lines.push(format!("State: {}{exit}", job.state.name()));
    let tres = if job.allocated.is_empty() { &job.requested } else { &job.allocated };
    let cpus = count_of(tres, "cpu");
    let nodes = count_of(tres, "node").max(1);
    match cpus {
        1 => lines.push("Cores: 1".to_owned()),
        _ => lines.extend([format!("Nodes: {nodes}"), format!("Cores per node: {}", cpus / nodes)]),
    }
    if job.start.is_none() {
        lines.push(format!("Efficiency not available for jobs in the {} state.", job.state.name()));
        return lines;
    }
    let measured = || job.steps.iter().filter_map(|step| step.measured.as_ref());
    let micros = measured().map(|m| m.consumed.user_micros as f64 + m.consumed.system_micros as f64).sum::<f64>();
    let peak = measured().map(|m| m.rss.total).max().unwrap_or(0);
    let memory = count_of(tres, "mem").saturating_mul(1 << 20);
    lines.extend([
        format!("CPU Utilized: {}", format_seconds((micros / 1e6).round() as u64)),
        format!(
            "CPU Efficiency: {} of {} core-walltime",
            percent(micros / 1e6, row.cpu_seconds() as f64),
            format_seconds(row.cpu_seconds())
        ),
        format!("Job Wall-clock time: {}", format_seconds(row.elapsed())),
        format!("Memory Utilized: {}", size(peak)),
        format!(
            "Memory Efficiency: {} of {} ({}/node)",
            percent(peak as f64, memory as f64),
            size(memory),
            size(memory / nodes)
        ),
    ]);
    lines.extend(gpu_lines(job, row.elapsed()));
    lines.extend(super::goodput::lines(job));
    if job.state == JobState::Running {
        lines.push("WARNING: The job is still running; these figures are for its time so far.".to_owned());
    }
    lines
}

/// What one GPU did, summed over steps.
#[derive(Clone, Copy, Default)]
struct Work {
    watched: u64,
    /// Seconds times percent.
    busy: Option<u64>,
    /// The seconds that went into `busy`.
    rated: u64,
    idle: u64,
    joules: Option<u64>,
    errors: u64,
}

impl Work {
    fn add(&mut self, gpu: &GpuUse) {
        let plus = |sum: Option<u64>, more: Option<u64>| more.map(|more| more.saturating_add(sum.unwrap_or(0))).or(sum);
        self.watched += gpu.seconds;
        self.busy = plus(self.busy, gpu.utilization.map(|percent| u64::from(percent) * gpu.seconds.max(1)));
        self.rated += gpu.utilization.map_or(0, |_| gpu.seconds.max(1));
        self.idle += gpu.idle_seconds;
        self.joules = plus(self.joules, gpu.energy_joules);
        self.errors += gpu.errors;
    }

    /// The part of the job's time in which the GPU was busy. The node's clock and the controller's are rounded to whole
    /// seconds apart, so a difference of one second is no time in which the GPU stood idle.
    fn busy_part(&self, elapsed: u64) -> Option<f64> {
        let seconds = if self.rated + 1 >= elapsed { self.rated } else { elapsed };
        Some(self.busy? as f64 / 100.0 / seconds as f64)
    }
}

/// The batch script sees its node's GPUs while srun's steps do too, so the one that watched longer counts.
fn work_of(uses: &[(&StepRecord, &GpuUse)]) -> Work {
    let mut script = Work::default();
    let mut steps = Work::default();
    for (step, gpu) in uses {
        if matches!(step.id, StepId::Number(_)) { steps.add(gpu) } else { script.add(gpu) }
    }
    if (script.watched, script.busy) >= (steps.watched, steps.busy) { script } else { steps }
}

fn gpu_lines(job: &JobRecord, elapsed: u64) -> Vec<String> {
    let count = amount_of(&job.allocated, "gres/gpu");
    let mut by_device = BTreeMap::<_, Vec<_>>::new();
    for (step, measured) in job.steps.iter().filter_map(|step| Some((step, step.measured.as_ref()?))) {
        for gpu in &measured.gpus {
            by_device.entry((&gpu.node, gpu.device)).or_default().push((step, gpu));
        }
    }
    if count == Amount::ZERO && by_device.is_empty() {
        return Vec::new();
    }
    let types = job.allocated.iter().filter_map(|(name, n)| Some(format!("{}:{n}", name.strip_prefix("gres/gpu:")?)));
    let mut lines = vec![match (count, types.collect::<Vec<_>>().join(",")) {
        (Amount::ZERO, _) => format!("GPUs: shares of {}", by_device.len()),
        (_, types) if types.is_empty() => format!("GPUs: {count}"),
        (_, types) => format!("GPUs: {count} ({types})"),
    }];
    let mut details = Vec::new();
    let mut busy = None;
    for ((node, device), uses) in &by_device {
        let work = work_of(uses);
        let mut parts = Vec::new();
        if let Some(part) = work.busy_part(elapsed) {
            *busy.get_or_insert(0.0) += part;
            parts.extend([format!("{} busy", percent(part, 1.0)), format!("idle for {}", format_seconds(work.idle))]);
        }
        if let Some(peak) = uses.iter().filter_map(|(_, gpu)| gpu.peak_memory).max() {
            let all = uses.iter().find_map(|(_, gpu)| gpu.memory).map(|all| format!(" of {}", size(all)));
            parts.push(format!("peak memory {}{}", size(peak), all.unwrap_or_default()));
        }
        if let Some(joules) = work.joules {
            parts.push(format!("{:.2} Wh", joules as f64 / 3600.0));
        }
        if work.errors > 0 {
            parts.push(format!("{} error{}", work.errors, if work.errors == 1 { "" } else { "s" }));
        }
        if !parts.is_empty() {
            details.push(format!("GPU {node}:{device}: {}", parts.join(", ")));
        }
    }
    let gpus = count.ceil().max(by_device.len() as u64);
    lines.push(match busy {
        Some(busy) => {
            format!("GPU Efficiency: {} of {} GPU-walltime", percent(busy, gpus as f64), format_seconds(elapsed * gpus))
        }
        None => "GPU Efficiency: not measured".to_owned(),
    });
    lines.extend(details);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::accounting::fields::tests::sample;

    fn text(job: &JobRecord) -> String {
        report(Row { job, step: None, cluster: "c", now: 2000 }).join("\n")
    }

    #[test]
    fn reports_cpus_memory_and_each_gpu() {
        let text = text(&sample());
        for line in [
            "CPU Efficiency: 30.75% of 00:03:20 core-walltime",
            "Memory Efficiency: 32.55% of 1.50 GB (1.50 GB/node)",
            "GPUs: 2 (a100:2)",
            "GPU Efficiency: 50.00% of 00:03:20 GPU-walltime",
            "GPU g1:1: 10.00% busy, idle for 00:01:30, peak memory 2.00 GB of 8.00 GB, 1.67 Wh",
        ] {
            assert!(text.lines().any(|printed| printed == line), "{line} is not in\n{text}");
        }
    }

    #[test]
    fn rounding_to_seconds_is_not_idleness() {
        for (elapsed, expected) in [(9, "98.00%"), (10, "98.00%"), (11, "98.00%"), (20, "49.00%")] {
            let mut job = sample();
            job.end = Some(1000 + elapsed);
            for gpu in &mut job.steps[0].measured.as_mut().unwrap().gpus {
                gpu.seconds = 10;
                gpu.utilization = Some(98);
            }
            assert!(text(&job).contains(&format!("GPU Efficiency: {expected}")), "{}", text(&job));
        }
    }

    #[test]
    fn a_gpu_that_script_and_step_both_saw_counts_once() {
        let mut job = sample();
        job.steps.push(StepRecord { id: StepId::Batch, ..job.steps[0].clone() });
        assert!(text(&job).contains("GPU Efficiency: 50.00%"));
    }
}
