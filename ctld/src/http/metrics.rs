//! `/metrics`, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;
use proto::JobState;
use proto::accounting::TresName;
use proto::query::{BaseState, NodeFlag};
use proto::restart::RestartCause;
use strum::VariantArray;

use super::context::Context;
use super::response::Problem;
use crate::view::GpuStatus;
use crate::view::overview::{self, GpuOverview, NodeOverview};

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const MEBIBYTE: f64 = 1_048_576.0;
const ACTIVE: [JobState; 6] = [
    JobState::Pending,
    JobState::Running,
    JobState::Suspended,
    JobState::Configuring,
    JobState::Completing,
    JobState::Stopped,
];

#[derive(Default)]
struct Page(String);

impl Page {
    /// A name that ends in `_total` is a counter's. Labels are as [`labels`] gives them.
    fn family<L: AsRef<str>>(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (L, f64)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = write!(self.0, "# HELP trestle_{name} {help}\n# TYPE trestle_{name} {kind}\n");
        for (labels, value) in samples {
            let _ = match labels.as_ref() {
                "" => writeln!(self.0, "trestle_{name} {value}"),
                labels => writeln!(self.0, "trestle_{name}{{{labels}}} {value}"),
            };
        }
    }

    fn single(&mut self, name: &str, help: &str, value: f64) {
        self.family(name, help, [("", value)]);
    }
}

fn labels(pairs: &[(&str, &str)]) -> String {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(",")
}

fn word_label(name: &str, word: impl ToString) -> String {
    labels(&[(name, &word.to_string().to_lowercase())])
}

pub(super) fn render(context: &Context) -> Result<String, Problem> {
    let mut page = Page::default();
    scheduler(&mut page, context)?;
    jobs(&mut page, context);
    quotas(&mut page, context);
    let view = context.view();
    if !view.private.nodes {
        let all = overview::nodes(&view, None)?;
        nodes(&mut page, &all);
        gpus(&mut page, &all, context.parameter("gpus") != Some("totals"));
    }
    Ok(page.0)
}

fn scheduler(page: &mut Page, context: &Context) -> Result<(), Problem> {
    let counts = context.diagnostics()?;
    let stats = context.snapshot.stats;
    let about = labels(&[("cluster", &context.snapshot.config.cluster_name), ("version", env!("CARGO_PKG_VERSION"))]);
    page.family("controller_info", "The cluster's name and Trestle's version.", [(about, 1.0)]);
    page.single("controller_start_time_seconds", "When the controller started.", counts.since as f64);
    for (name, help, count) in [
        ("controller_connections", "Commands and nodes that are connected.", counts.connections.into()),
        ("controller_queued_node_messages", "Messages that wait to go to nodes.", counts.node_queue),
        ("controller_uncommitted_changes", "Changes that are being committed.", counts.store_queue),
        ("jobs_submitted_total", "Jobs submitted.", counts.submitted),
        ("jobs_started_total", "Jobs started.", counts.started),
        ("jobs_backfilled_total", "Jobs started by backfill.", counts.backfilled),
        ("jobs_completed_total", "Jobs that succeeded.", counts.completed),
        ("jobs_cancelled_total", "Jobs cancelled.", counts.cancelled),
        ("jobs_failed_total", "Jobs that failed.", counts.failed),
        ("scheduler_cycles_total", "Slices of scheduling.", stats.cycles),
        ("scheduler_jobs_tried_total", "Jobs that the main scheduler has tried to place.", stats.pass_depth),
        ("backfill_passes_total", "Passes of backfill.", stats.sweeps),
        ("backfill_jobs_tried_total", "Jobs that backfill has tried to place.", stats.sweep_depth),
    ] {
        page.single(name, help, count as f64);
    }
    for (name, help, micros) in [
        ("scheduler_seconds_total", "Time spent scheduling.", stats.total_cycle_micros),
        ("scheduler_last_cycle_seconds", "The length of the last slice of scheduling.", stats.last_cycle_micros),
        ("scheduler_longest_cycle_seconds", "The length of the longest slice.", stats.max_cycle_micros),
    ] {
        page.single(name, help, micros as f64 / 1e6);
    }
    let by_cause = || RestartCause::VARIANTS.iter().map(|cause| word_label("cause", cause)).zip(stats.restarts);
    let restarts = by_cause().map(|(cause, (count, _))| (cause, count as f64));
    page.family("job_restarts_total", "Jobs and steps started again after a fault.", restarts);
    let lost = by_cause().map(|(cause, (_, seconds))| (cause, seconds as f64));
    page.family("job_restart_lost_seconds_total", "Time from those faults until the restarts.", lost);
    Ok(())
}

/// A job that waits in several partitions counts in the first, so that sums are right.
fn jobs(page: &mut Page, context: &Context) {
    let view = context.view();
    let gpu = TresName::gres(gres::GPU, None);
    let mut states: BTreeMap<(&str, JobState), u64> = BTreeMap::new();
    let mut waiting: BTreeMap<&str, (f64, i64)> = BTreeMap::new();
    let mut reasons: BTreeMap<String, u64> = BTreeMap::new();
    let mut held: BTreeMap<(&str, &str), f64> = BTreeMap::new();
    let partitions =
        if view.private.jobs { Vec::new() } else { crate::view::partitions(&view, false).unwrap_or_default() };
    for partition in &partitions {
        states.extend(ACTIVE.map(|state| ((partition.name.as_str(), state), 0)));
        waiting.insert(&partition.name, (0.0, 0));
    }
    for job in overview::jobs(&view) {
        let partition = job.partitions().first().map_or("", String::as_str);
        let tasks = u64::from(job.task_count());
        *states.entry((partition, job.shown_state())).or_default() += tasks;
        if let Some(run) = job.run() {
            let account = job.details().account.as_deref().unwrap_or_default();
            *held.entry((account, &job.spec.owner.user)).or_default() += run.placement.tres.amount(&gpu).to_f64();
        } else if job.is_pending() {
            // What follows the first word may list nodes.
            let reason = context.snapshot.reason(job).to_string();
            let word = reason.split([' ', ',', ':']).next().unwrap_or_default();
            *reasons.entry(word.to_owned()).or_default() += tasks;
            let (gpus, longest) = waiting.entry(partition).or_default();
            *gpus += job.requested.amount(&gpu).times(tasks).to_f64();
            *longest = job.eligible.map_or(0, |since| context.now - since).max(*longest);
        }
    }
    let by_state = states.iter().map(|((partition, state), count)| {
        (labels(&[("partition", partition), ("state", &state.name().to_lowercase())]), *count as f64)
    });
    page.family("jobs", "Unfinished jobs, with each task of an array as one.", by_state);
    let by_reason = reasons.iter().map(|(reason, count)| (labels(&[("reason", reason)]), *count as f64));
    page.family("pending_jobs", "Waiting jobs by their reason.", by_reason);
    let by_partition = || waiting.iter().map(|(partition, figures)| (labels(&[("partition", partition)]), figures));
    page.family("pending_gpus", "GPUs that waiting jobs ask for.", by_partition().map(|(l, own)| (l, own.0)));
    let waits = by_partition().map(|(labels, own)| (labels, own.1 as f64));
    page.family("longest_wait_seconds", "How long the oldest eligible job has waited.", waits);
    let holders = held.iter().filter(|(_, gpus)| **gpus > 0.0 && !view.private.usage);
    let by_user = holders.map(|((account, user), gpus)| (labels(&[("account", account), ("user", user)]), *gpus));
    page.family("user_allocated_gpus", "GPUs that a user's jobs hold, fractions included.", by_user);
}

fn quotas(page: &mut Page, context: &Context) {
    let view = context.view();
    let rows = crate::history::quotas(view.snapshot, view.caller);
    let families = [
        ("account_guarantee", "An account's GuaranteedTRES, with memory in MiB."),
        ("account_share", "What of its guarantee its own jobs may have at present."),
        ("account_used", "What its jobs hold of a guaranteed TRES."),
        ("account_borrowed", "What they hold beyond its share."),
        ("account_lent", "What borrowers hold of its share."),
    ];
    for (index, (name, help)) in families.into_iter().enumerate() {
        let named = rows.iter().map(|row| (labels(&[("account", &row.account), ("tres", &row.tres)]), row));
        page.family(name, help, named.map(|(labels, row)| (labels, row.amounts()[index].to_f64())));
    }
}

type Figure<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

fn nodes<'a>(page: &mut Page, nodes: &[NodeOverview<'a>]) {
    let count = |has: &dyn Fn(&NodeOverview) -> bool| nodes.iter().filter(|node| has(node)).count() as f64;
    let states = BaseState::VARIANTS.iter().filter(|base| **base != BaseState::Future);
    let states = states.map(|base| (word_label("state", base), count(&|node| node.state.base == *base)));
    page.family("nodes", "Nodes by state.", states);
    let flags = NodeFlag::VARIANTS.iter().map(|flag| (word_label("flag", flag), count(&|node| node.state.has(*flag))));
    page.family("flagged_nodes", "Nodes with a flag, such as drain or not_responding.", flags);
    let figures: [Figure<NodeOverview<'a>>; 7] = [
        ("node_available", "Whether the node takes jobs.", |own| Some(own.node.takes_jobs().into())),
        ("node_responding", "Whether it answers, or is off on purpose.", |own| {
            Some((!own.state.has(NodeFlag::NotResponding)).into())
        }),
        ("node_cpus", "CPUs for jobs.", |own| Some(own.cpus.into())),
        ("node_allocated_cpus", "CPUs that jobs hold.", |own| Some(own.allocated_cpus.into())),
        ("node_memory_bytes", "Configured memory.", |own| Some(own.node.config.memory_mb as f64 * MEBIBYTE)),
        ("node_allocated_memory_bytes", "Memory that jobs hold.", |own| {
            Some(own.allocated_memory_mb as f64 * MEBIBYTE)
        }),
        ("node_load", "The load average.", |own| own.node.responding.then(|| f64::from(own.node.load) / 100.0)),
    ];
    let named: Vec<_> = nodes.iter().map(|own| (labels(&[("node", &own.node.name)]), own)).collect();
    for (name, help, read) in figures {
        page.family(name, help, named.iter().filter_map(|(labels, node)| Some((labels, read(node)?))));
    }
}

fn gpus<'a>(page: &mut Page, nodes: &[NodeOverview<'a>], lists_each: bool) {
    let mut kinds: BTreeMap<&str, [u32; GpuStatus::VARIANTS.len()]> = BTreeMap::new();
    for gpu in nodes.iter().flat_map(|node| &node.gpus) {
        kinds.entry(gpu.device.kind.as_deref().unwrap_or_default()).or_default()[gpu.status as usize] += 1;
    }
    let totals = kinds.iter().flat_map(|(kind, counts)| {
        let counted = GpuStatus::VARIANTS.iter().zip(*counts);
        counted.map(|(status, count)| (labels(&[("type", kind), ("state", status.into())]), count.into()))
    });
    page.family("gpus", "GPUs by type and state, for a job of the user who asks.", totals);
    if !lists_each {
        return;
    }
    let mut named = Vec::new();
    for own in nodes {
        let name = |index: u32| labels(&[("node", &own.node.name), ("gpu", &index.to_string())]);
        named.extend((0..).map(name).zip(&own.gpus));
    }
    let about = named.iter().map(|(name, GpuOverview { device, .. })| {
        let texts = [device.kind.as_ref(), device.attributes.get("model"), device.uuid.as_ref()];
        let [kind, model, uuid] = texts.map(|text| text.map_or("", String::as_str));
        (format!("{name},{}", labels(&[("type", kind), ("model", model), ("uuid", uuid)])), 1.0)
    });
    page.family("gpu_info", "What the GPU is.", about);
    let figures: [Figure<GpuOverview<'a>>; 7] = [
        ("gpu_healthy", "Whether it is neither faulty nor drained.", |gpu| {
            Some((gpu.status != GpuStatus::Unhealthy).into())
        }),
        ("gpu_allocated_ratio", "How much of it jobs hold.", |gpu| Some(gpu.held)),
        ("gpu_utilization_ratio", "How busy it is.", |gpu| Some(f64::from(gpu.live?.utilization?) / 100.0)),
        ("gpu_memory_bytes", "Its memory.", |gpu| Some(gpu.device.memory_mb? as f64 * MEBIBYTE)),
        ("gpu_used_memory_bytes", "Its memory in use.", |gpu| Some(gpu.live?.memory_used_mb? as f64 * MEBIBYTE)),
        ("gpu_power_watts", "What it draws.", |gpu| Some(gpu.live?.power_watts?.into())),
        ("gpu_temperature_celsius", "Its temperature.", |gpu| Some(gpu.live?.celsius?.into())),
    ];
    for (name, help, read) in figures {
        page.family(name, help, named.iter().filter_map(|(labels, gpu)| Some((labels, read(gpu)?))));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_cannot_end_its_quotes_or_its_line() {
        assert_eq!(super::labels(&[("a", "x\"} 1\n\\"), ("b", "")]), r#"a="x\"} 1\n\\",b="""#);
    }
}
