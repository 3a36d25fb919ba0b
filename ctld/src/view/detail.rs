//! Everything about a job beyond squeue's usual columns.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;

use itertools::Itertools;
use proto::query::{JobDetail, JobShare, Level};
use proto::stream::FileNames;
use proto::{Bytes, JobOptions, Resources, Time};
use select_tres::{Memory, NodeId, Request};
use trestle_core::accounts::TresName;
use trestle_core::{Job, Run, Snapshot, Step};

use super::access::View;
use super::cluster::select_type;

impl View<'_> {
    pub fn detail(&self, job: &Job, level: Level) -> JobDetail {
        let snapshot = self.snapshot;
        let request = &job.request;
        let run = job.run();
        let totals = run.map_or_else(|| request.totals(), |run| run.placement.allocation.totals());
        let estimate = if job.is_pending() { snapshot.queue.estimates().get(&job.id) } else { None };
        let (start, end) = self.span(job, estimate.map(|estimate| estimate.start));
        let partitions = if job.is_pending() && job.hold.is_none() { &job.details().partitions[..] } else { &[] };
        let awaited_begin = if job.hold.is_none() && job.dependency.is_none() { job.begin } else { None };
        let priority_in =
            |name: &String| Some((name.clone(), snapshot.policy.priority_in(job, snapshot.policy.partition(name)?)));
        let tiers = partitions.iter().filter_map(|name| snapshot.policy.partition(name));
        let (mem_per_node, mem_per_cpu) = match request.memory() {
            Memory::PerNode(size) => (Some(size), None),
            Memory::PerCpu(size) => (None, Some(size)),
            Memory::All => (Some(0), None),
            Memory::PerGpu(_) => (None, None),
        };
        let [stdin, stdout, stderr] = if job.is_batch() { files(job) } else { Default::default() };
        let is_alone = |name: &str| totals.gres.iter().filter(|other| *other.name == *name).count() == 1;
        let typed = totals.gres.iter().filter(|own| own.kind.is_some() || is_alone(&own.name));
        let mut gres = typed.map(|own| format!("{}:{}", gres::text::label(&own.name, own.kind.as_deref()), own.count));
        let waited_until = run.map(|run| run.start).or(job.ended()).unwrap_or(self.now);
        let suspended = job.suspension().map(|suspension| suspension.since);
        let shown = |tres| snapshot.policy.ledger.shown(tres).to_string();
        JobDetail {
            kind: job.spec.kind,
            options: JobOptions { switch_wait: job.switch_wait(&snapshot.config), ..options(job, snapshot) },
            resources: Resources {
                threads_per_core: job.spec.ask.threads_per_core().or(request.threads_per_core()),
                ..job.spec.ask.to_resources()
            },
            priorities: partitions.iter().filter_map(priority_in).collect(),
            tiers: tiers.map(|partition| partition.config.priority_tier.into()).collect(),
            association: job.standing.association,
            gid: job.spec.owner.gid,
            group: job.spec.owner.group.clone(),
            cluster: snapshot.config.cluster_name.clone(),
            submit_host: job.spec.submit_host.clone(),
            restarts: job.restart_count(),
            ending_as: if job.is_completing() { Some(job.state()) } else { None },
            exit: job.exit(),
            derived_exit: run.map(|run| run.derived_exit).unwrap_or_default(),
            submit: job.submitted,
            eligible: job.eligible.or(awaited_begin),
            accrue: if job.eligible.is_some() { job.accrues_since() } else { awaited_begin },
            start,
            end,
            suspended,
            seconds_before_suspend: suspended.map_or(0, |since| job.elapsed(since).unsigned_abs()),
            seconds_pending: (waited_until - job.submitted).max(0).unsigned_abs(),
            preempted: job.notice().map(|notice| notice.given),
            preemptable: run.and_then(|run| self.preemptable(job, run)),
            resized: run.and_then(|run| run.healing().earlier_sizes.last()).map(|(until, _)| *until),
            last_considered: self.last_considered(job),
            select_type: run.map(|run| select_type(snapshot, &run.placement.partition)).unwrap_or_default(),
            backfilled: run.is_some_and(|run| run.placement.backfilled),
            borrowed: run.is_some_and(|run| run.borrows),
            planned_nodes: estimate.map(|estimate| estimate.nodelist.clone()).unwrap_or_default(),
            batch_host: batch_host(job).to_owned(),
            failed_node: run.and_then(|run| run.failed_node.as_deref()).unwrap_or_default().to_owned(),
            cpus: run.map_or(job.requested.get(&TresName::Cpu), |_| totals.cpus) as u32,
            tasks: request.ntasks().unwrap_or(totals.nodes),
            cpus_per_task: request.cpus_of_each_task(),
            min_cpus_per_node: request.min_cpus_per_node(),
            mem_per_node,
            mem_per_cpu,
            oversubscribe: request.oversubscribe_word().to_owned(),
            exclusive: request.exclusive_word().to_owned(),
            sluid: Some(job.sluid()),
            requested_tres: shown(&job.requested),
            allocated_tres: run.map(|run| shown(&run.placement.tres)).unwrap_or_default(),
            tres_options: tres_options(request),
            stdin,
            stdout,
            stderr,
            gres: if run.is_some() { gres.join(",") } else { String::new() },
            shares: match run {
                Some(run) if level >= Level::Shares => self.shares(job, run),
                _ => Vec::new(),
            },
        }
    }

    /// When it started and ended or, as far as is known, will.
    fn span(&self, job: &Job, planned: Option<Time>) -> (Option<Time>, Option<Time>) {
        match job.run() {
            Some(run) => (Some(run.start), job.ended().or_else(|| job.limit_time())),
            None if job.ended().is_some() => (job.ended(), job.ended()),
            None => {
                let begin = job.begin.filter(|&begin| begin > self.now && job.hold.is_none());
                let start =
                    planned.filter(|&start| start < select_tres::FOREVER).map(|start| start.max(self.now)).or(begin);
                (start, start.zip(job.time_limit).map(|(start, minutes)| start + i64::from(minutes) * 60))
            }
        }
    }

    fn preemptable(&self, job: &Job, run: &Run) -> Option<Time> {
        if self.snapshot.config.preempt.kind == conf::PreemptType::None {
            return None;
        }
        let exempt = self.snapshot.policy.ledger.exempt_seconds(job.standing, &run.placement.partition);
        Some(run.start.saturating_add_unsigned(exempt)).filter(|&time| time < select_tres::FOREVER)
    }

    /// A job is looked at as it arrives and as it becomes eligible, and then with the whole queue until it starts.
    fn last_considered(&self, job: &Job) -> Time {
        match (job.run(), job.eligible) {
            (Some(run), _) => run.start,
            (None, Some(eligible)) if job.is_pending() => eligible.max(self.snapshot.stats.last_sweep),
            (None, eligible) => eligible.unwrap_or(job.submitted),
        }
    }

    /// The CPUs and the memory that the job's steps hold on each node.
    fn held_by_steps(&self, job: &Job) -> HashMap<NodeId, (u32, u64)> {
        let mut held = HashMap::<NodeId, (u32, u64)>::new();
        for share in self.snapshot.steps.of(job.key()).flat_map(|step| &step.layout.held.nodes) {
            let (cpus, memory_mb) = held.entry(share.node).or_default();
            *cpus += share.cpus.len();
            *memory_mb += share.memory_mb;
        }
        held
    }

    fn shares(&self, job: &Job, run: &Run) -> Vec<JobShare> {
        let held = self.held_by_steps(job);
        let shares = run.placement.allocation.nodes.iter().zip(&run.placement.nodes).zip(0..);
        let shares =
            shares.filter(|&(_, position)| !run.is_vacant(position)).map(|(share, _)| share).map(|(share, name)| {
                let (used_cpus, used_memory_mb) = held.get(&share.node).copied().unwrap_or_default();
                let mut info = JobShare {
                    used_cpus,
                    used_memory_mb,
                    node: name.to_string(),
                    cpus: share.cpus.len(),
                    cpu_ids: gres::text::ranges(share.cpus.iter()),
                    memory_mb: share.memory_mb,
                    ..JobShare::default()
                };
                if let Some(node) = self.snapshot.nodes.named(name) {
                    let cpus_per_core = (node.config.cpus / node.config.cores().max(1)).max(1);
                    info.cores = share.cpus.iter().map(|cpu| cpu / cpus_per_core).dedup().collect();
                    info.sockets = node.config.sockets;
                    info.cores_per_socket = node.config.cores_per_socket;
                    info.gres = share.describe_gres(&node.inventory);
                }
                info
            });
        shares.collect()
    }
}

fn batch_host(job: &Job) -> &str {
    job.run().and_then(|run| run.placement.nodes.first()).map_or("", |name| name)
}

/// A step's input, output and error files. A pattern that differs by task gives the first task's.
pub(super) fn step_files(job: &Job, step: &Step) -> [Bytes; 3] {
    let Some(origin) = &step.origin else { return Default::default() };
    let first_node = job.run().zip(step.nodes.first()).and_then(|(run, &at)| run.placement.nodes.get(at as usize));
    let names = FileNames { step: step.key.step, node: first_node.map_or("%N", |name| name), ..file_names(job) };
    [&origin.stdin, &origin.stdout, &origin.stderr].map(|pattern| names.expand(pattern))
}

fn file_names(job: &Job) -> FileNames<'_> {
    FileNames {
        job: job.id,
        sluid: Some(job.sluid()),
        array: job.array.as_ref().map(|part| (part.id, job.task_index().unwrap_or(u32::MAX - 1))),
        restarts: job.attempt,
        job_name: &job.details().name,
        user: &job.spec.owner.user,
        node: Some(batch_host(job)).filter(|host| !host.is_empty()).unwrap_or("%N"),
        ..FileNames::default()
    }
}

/// A batch job's input, output and error files.
fn files(job: &Job) -> [Bytes; 3] {
    let details = job.details();
    let names = file_names(job);
    let path = |pattern: &[u8]| match pattern {
        b"none" => Bytes::from("/dev/null"),
        _ => details.work_dir.as_path().join(names.expand(pattern).as_path()).as_os_str().as_bytes().into(),
    };
    let stdout = path(&job.stdout_pattern());
    let stderr = details.stderr.as_deref().map_or_else(|| stdout.clone(), path);
    [path(details.stdin.as_deref().unwrap_or(b"/dev/null")), stdout, stderr]
}

pub(super) fn given<const N: usize>(options: [(&str, Option<String>); N]) -> Vec<(String, String)> {
    options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn tres_options(request: &Request) -> Vec<(String, String)> {
    let text = request.tres_text();
    let ask = request.ask().to_resources();
    given([
        ("GresEnforceBind", request.enforce_binding().map(|enforced| if enforced { "Yes" } else { "No" }.to_owned())),
        ("CpusPerTres", text.cpus_per_tres),
        ("MemPerTres", text.mem_per_tres),
        ("TresBind", text.bind),
        ("TresFreq", text.freq),
        ("TresPerJob", text.per_job),
        ("TresPerNode", text.per_node),
        ("TresPerSocket", text.per_socket),
        ("TresPerTask", text.per_task),
        ("NtasksPerTRES", ask.ntasks_per_gpu.map(|tasks| tasks.to_string())),
        ("GpuMem", ask.gpu_mem.map(conf::units::format_megabytes)),
        ("GpuConstraint", ask.gpu_constraint.clone()),
        ("GpuPrefer", ask.gpu_prefer.clone()),
        ("GpuPower", ask.gpu_power.map(|watts| watts.to_string())),
    ])
}

/// `solver:2,viewer:1`.
pub(super) fn license_list(licenses: &[(String, u32)]) -> String {
    licenses.iter().map(|(name, count)| format!("{name}:{count}")).join(",")
}

/// With the hold that the job has, and the dependencies that are still open.
fn options(job: &Job, snapshot: &Snapshot) -> JobOptions {
    let dependency =
        snapshot.jobs.whole_dependency(job).map(|terms| terms.shown(|id| snapshot.jobs.array(id).is_some()));
    JobOptions {
        dependency: dependency.filter(|text| !text.is_empty()),
        hold: job.hold.is_some(),
        reservation: job.shown_reservation().map(Into::into),
        ..job.details().to_options()
    }
}
