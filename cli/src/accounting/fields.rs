//! The fields of a job or a step, as sacct and sstat print them.

use proto::accounting::{Consumption, JobRecord, Measured, Peak, StepRecord};
use proto::stream::FileNames;
use proto::{Bytes, Exit, JobState, StepId, Time};

use super::count_of;
use super::table::Field;
use crate::failure::Failure;
use crate::options::Args;
use crate::text::{Clock, Padded, Unit, scaled};

/// How values are written.
pub(super) struct Look {
    pub clock: Clock,
    unit: Option<Unit>,
    converts: bool,
    expands_patterns: bool,
}

impl Look {
    pub fn of(args: &Args) -> Result<Self, Failure> {
        let unit = args.text("units").map(|text| {
            let letter = text.get(..1).and_then(Unit::parse);
            letter.ok_or_else(|| Failure::error(format!("Invalid unit type '{text}'. Possible options are 'KMGTP'")))
        });
        Ok(Self {
            clock: Clock::from_environment(),
            unit: unit.transpose()?,
            converts: !args.has("noconvert"),
            expands_patterns: args.has("expand-patterns"),
        })
    }

    fn size(&self, value: f64, from: Unit) -> String {
        scaled(value, from, self.unit.or((!self.converts).then_some(from)))
    }

    fn bytes(&self, value: u64) -> String {
        self.size(value as f64, Unit::One)
    }

    /// Memory is counted in pages, so a mean is rounded to whole kibibytes.
    fn memory(&self, value: u64) -> String {
        self.bytes(value / 1024 * 1024)
    }

    fn traffic(&self, value: u64) -> String {
        scaled(value as f64, Unit::One, self.unit.or(Some(if self.converts { Unit::Mega } else { Unit::One })))
    }

    fn tres(&self, counts: &[(String, u64)]) -> String {
        let word = |(name, count): &(String, u64)| match name.as_str() {
            "mem" => format!("mem={}", self.size(*count as f64, Unit::Mega)),
            _ => format!("{name}={count}"),
        };
        let mut words: Vec<String> = counts.iter().map(word).collect();
        words.sort_unstable();
        words.join(",")
    }
}

/// A job or, with `step`, one of its steps.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub job: &'a JobRecord,
    pub step: Option<&'a StepRecord>,
    pub cluster: &'a str,
    /// The controller's clock.
    pub now: Time,
}

/// Which figure of a step's measures is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Figure {
    Mean,
    Most,
    Least,
    Total,
}

/// One measure of a step, with the node and task where an extreme was seen.
pub(super) struct Reading<'a> {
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
            _ => job.id.to_string(),
        })
    }

    fn with_step(self, job: String) -> String {
        self.step.map_or_else(|| job.clone(), |step| format!("{job}.{}", step.id))
    }

    pub fn start(self) -> Option<Time> {
        self.step.map_or(self.job.start, |step| Some(step.start))
    }

    pub fn end(self) -> Option<Time> {
        self.step.map_or(self.job.end, |step| step.end)
    }

    /// Only the job's total is known, which holds for the batch step too, since that lasts as long as the job.
    pub fn suspended(self) -> u64 {
        if self.step.is_none_or(|step| step.id == StepId::Batch) { self.job.suspended_seconds } else { 0 }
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

    pub fn allocated(self) -> &'a [(String, u64)] {
        self.step.map_or(&self.job.allocated, |step| &step.allocated)
    }

    fn held(self, name: &str) -> u64 {
        count_of(self.allocated(), name)
    }

    fn asked(self, name: &str) -> u64 {
        count_of(self.step.map_or(&self.job.requested, |step| &step.allocated), name)
    }

    pub fn cpu_seconds(self) -> u64 {
        self.elapsed().saturating_mul(self.held("cpu"))
    }

    pub fn nodes(self) -> &'a str {
        let nodes = self.step.map_or(&self.job.nodes, |step| &step.nodes);
        if nodes.is_empty() { "None assigned" } else { nodes }
    }

    fn state(self) -> String {
        match self.step.map_or((self.job.state, self.job.cancelled_by), |step| (step.state, step.cancelled_by)) {
            (JobState::Cancelled, Some(uid)) => format!("CANCELLED by {uid}"),
            (state, _) => state.name().to_owned(),
        }
    }

    pub fn consumed(self) -> Consumption {
        self.step.map_or(self.job.consumed, |_| self.measured().map(|measured| measured.consumed).unwrap_or_default())
    }

    fn measured(self) -> Option<&'a Measured> {
        self.step?.measured.as_ref()
    }

    fn tasks(self) -> u64 {
        self.step.map_or(1, |step| step.tasks.max(1).into())
    }

    /// Empty in a step's row.
    fn of_job(self, value: impl ToString) -> String {
        if self.step.is_some() { String::new() } else { value.to_string() }
    }

    /// Empty until something was measured.
    fn measure(self, show: impl Fn(&Measured) -> String) -> String {
        self.measured().map(show).unwrap_or_default()
    }

    pub fn flags(self) -> Vec<&'static str> {
        let scheduler = if self.job.backfilled { "SchedBackfill" } else { "SchedMain" };
        self.job.start.map_or_else(Vec::new, |_| vec![scheduler, "StartReceived"])
    }

    /// The file that a pattern of the batch script came to.
    pub fn expanded(self, pattern: &Bytes) -> String {
        let (job, nodes) = (self.job, conf::hostlist::expand(&self.job.nodes).unwrap_or_default());
        let names = FileNames {
            job: job.id,
            step: StepId::Batch,
            array: job.array_id.zip(job.array_task),
            restarts: job.attempt,
            job_name: &job.name,
            user: &job.user,
            node: nodes.first().map_or("", String::as_str),
            node_index: 0,
            rank: 0,
        };
        let path = job.work_dir.as_path().join(names.expand(pattern).as_path());
        if pattern.is_empty() { String::new() } else { path.to_string_lossy().into_owned() }
    }

    fn file(self, look: &Look, pattern: &Bytes) -> String {
        self.of_job(if look.expands_patterns { self.expanded(pattern) } else { pattern.lossy().into_owned() })
    }

    /// What the step took in or, with `outward`, wrote. An extreme that is known only of several tasks together is
    /// their mean.
    pub fn readings(self, figure: Figure, outward: bool) -> Vec<Reading<'a>> {
        let Some(measured) = self.measured() else { return Vec::new() };
        let tasks = self.tasks();
        let of_peak = |name, peak: &'a Peak, is_least: bool, divisor: u64| {
            let value = match figure {
                Figure::Total => peak.total,
                Figure::Most | Figure::Least if is_least == (figure == Figure::Least) => peak.value,
                _ => peak.total / tasks,
            };
            Reading { name, value: value / divisor, node: &peak.node, task: peak.task }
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
        let mut of_gpus = |name, read: fn(&proto::accounting::GpuUse) -> Option<u64>| {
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

    fn listed(self, figure: Figure, outward: bool, show: impl Fn(&Reading<'_>) -> Option<String>) -> String {
        let readings = self.readings(figure, outward);
        let words = readings.iter().filter_map(|reading| Some(format!("{}={}", reading.name, show(reading)?)));
        words.collect::<Vec<_>>().join(",")
    }

    fn usage(self, look: &Look, figure: Figure, outward: bool) -> String {
        self.listed(figure, outward, |reading| {
            Some(match reading.name {
                "cpu" => Padded(reading.value / 1000).to_string(),
                "mem" | "vmem" | "gres/gpumem" => look.memory(reading.value),
                _ => reading.value.to_string(),
            })
        })
    }

    fn usage_nodes(self, figure: Figure, outward: bool) -> String {
        self.listed(figure, outward, |reading| Some(reading.node.to_owned()))
    }

    fn usage_tasks(self, figure: Figure, outward: bool) -> String {
        self.listed(figure, outward, |reading| reading.task.map(|task| task.to_string()))
    }
}

/// `MM:SS.mmm` below an hour.
fn cpu_time(micros: u64) -> String {
    let (seconds, millis) = (micros / 1_000_000, micros / 1000 % 1000);
    match seconds {
        ..3600 if micros > 0 => format!("{:02}:{:02}.{millis:03}", seconds / 60, seconds % 60),
        _ => Padded(seconds).to_string(),
    }
}

fn energy(joules: u64, look: &Look) -> String {
    let units = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'K')].into_iter().filter(|_| look.converts);
    let fitting = units.map(|(size, letter)| (joules as f64 / size, letter)).find(|(count, _)| *count >= 1.0);
    fitting.map_or_else(|| joules.to_string(), |(count, letter)| format!("{count:.2}{letter}"))
}

fn exit(exit: Exit) -> String {
    format!("{}:{}", exit.code, exit.signal)
}

fn task(peak: &Peak) -> String {
    peak.task.map(|task| task.to_string()).unwrap_or_default()
}

/// `gpu:2`, as Slurm wrote GRES before it had TRES.
fn gres(counts: &[(String, u64)]) -> String {
    let untyped = counts.iter().filter_map(|(name, count)| Some((name.strip_prefix("gres/")?, count)));
    untyped.filter(|(name, _)| !name.contains(':')).map(|(name, n)| format!("{name}:{n}")).collect::<Vec<_>>().join(",")
}

fn time_limit(row: Row<'_>, show: fn(u64) -> String) -> String {
    match row.step {
        Some(step) => step.time_limit.map(|minutes| show(minutes.into())).unwrap_or_default(),
        None => row.job.time_limit.map_or_else(|| "UNLIMITED".to_owned(), |minutes| show(minutes.into())),
    }
}

/// For what a Trestle job never has, such as a container or a CPU frequency.
fn absent(_: Row<'_>, _: &Look) -> String {
    String::new()
}

pub(super) type Read = fn(Row<'_>, &Look) -> String;

const fn field(name: &'static str, width: i32, read: Read) -> Field<Read> {
    Field { name, width, read }
}

#[rustfmt::skip]
pub(super) const FIELDS: &[Field<Read>] = &[
    field("Account", 10, |r, _| r.job.account.clone()),
    field("AdminComment", 15, |r, _| r.of_job(&r.job.admin_comment)),
    field("AllocCPUS", 10, |r, _| r.held("cpu").to_string()),
    field("AllocGRES", 12, |r, _| gres(r.allocated())),
    field("AllocNodes", 10, |r, _| r.held("node").to_string()),
    field("AllocTRES", 10, |r, l| l.tres(r.allocated())),
    field("AssocID", 7, |r, _| r.job.association.to_string()),
    field("AveCPU", 10, |r, _| r.measure(|m| Padded(m.least_cpu.total / r.tasks() / 1_000_000).to_string())),
    field("AveCPUFreq", 10, absent),
    field("AveDiskRead", 14, |r, l| r.measure(|m| l.traffic(m.read.total / r.tasks()))),
    field("AveDiskWrite", 14, |r, l| r.measure(|m| l.traffic(m.written.total / r.tasks()))),
    field("AvePages", 10, |r, _| r.measure(|m| (m.pages.total / r.tasks()).to_string())),
    field("AveRSS", 10, |r, l| r.measure(|m| l.memory(m.rss.total / r.tasks()))),
    field("AveVMSize", 10, |r, l| r.measure(|m| l.memory(m.vm_size.total / r.tasks()))),
    field("BlockID", 16, absent),
    field("Cluster", 10, |r, _| r.cluster.to_owned()),
    field("Comment", 14, |r, _| r.of_job(&r.job.comment)),
    field("Constraints", 19, |r, _| r.of_job(&r.job.constraints)),
    field("ConsumedEnergy", 14, |r, l| energy(r.consumed().energy_joules, l)),
    field("ConsumedEnergyRaw", 17, |r, _| r.consumed().energy_joules.to_string()),
    field("Container", 19, absent),
    field("CPUTime", 10, |r, _| Padded(r.cpu_seconds()).to_string()),
    field("CPUTimeRAW", 10, |r, _| r.cpu_seconds().to_string()),
    field("DBIndex", 10, |r, _| (u64::from(r.job.attempt) << 32 | u64::from(r.job.id)).to_string()),
    field("DerivedExitCode", 15, |r, _| r.of_job(exit(r.job.derived_exit))),
    field("Elapsed", 10, |r, _| Padded(r.elapsed()).to_string()),
    field("ElapsedRaw", 10, |r, _| r.elapsed().to_string()),
    field("Eligible", 19, |r, l| l.clock.format_or(r.step.map(|step| step.start).or(r.job.eligible), "Unknown")),
    field("End", 19, |r, l| l.clock.format_or(r.end(), "Unknown")),
    field("ExitCode", 8, |r, _| exit(r.step.map_or(r.job.exit, |step| step.exit))),
    field("Extra", 19, |r, _| r.of_job(&r.job.extra)),
    field("FailedNode", 10, |r, _| r.of_job(&r.job.failed_node)),
    field("Flags", 19, |r, _| r.of_job(r.flags().join(","))),
    field("GID", 6, |r, _| r.of_job(r.job.gid)),
    field("Group", 9, |r, _| r.of_job(&r.job.group)),
    field("JobID", -12, |r, _| r.id()),
    field("JobIDRaw", -12, |r, _| r.with_step(r.job.id.to_string())),
    field("JobName", 10, |r, _| r.step.map_or(&r.job.name, |step| &step.name).clone()),
    field("Layout", 9, |r, _| r.step.map(|step| step.distribution.clone()).unwrap_or_default()),
    field("Licenses", 10, |r, _| r.of_job(&r.job.licenses)),
    field("MaxDiskRead", 12, |r, l| r.measure(|m| l.traffic(m.read.value))),
    field("MaxDiskReadNode", 15, |r, _| r.measure(|m| m.read.node.clone())),
    field("MaxDiskReadTask", 15, |r, _| r.measure(|m| task(&m.read))),
    field("MaxDiskWrite", 12, |r, l| r.measure(|m| l.traffic(m.written.value))),
    field("MaxDiskWriteNode", 16, |r, _| r.measure(|m| m.written.node.clone())),
    field("MaxDiskWriteTask", 16, |r, _| r.measure(|m| task(&m.written))),
    field("MaxPages", 8, |r, _| r.measure(|m| m.pages.value.to_string())),
    field("MaxPagesNode", 12, |r, _| r.measure(|m| m.pages.node.clone())),
    field("MaxPagesTask", 14, |r, _| r.measure(|m| task(&m.pages))),
    field("MaxRSS", 10, |r, l| r.measure(|m| l.memory(m.rss.value))),
    field("MaxRSSNode", 10, |r, _| r.measure(|m| m.rss.node.clone())),
    field("MaxRSSTask", 10, |r, _| r.measure(|m| task(&m.rss))),
    field("MaxVMSize", 10, |r, l| r.measure(|m| l.memory(m.vm_size.value))),
    field("MaxVMSizeNode", 14, |r, _| r.measure(|m| m.vm_size.node.clone())),
    field("MaxVMSizeTask", 14, |r, _| r.measure(|m| task(&m.vm_size))),
    field("McsLabel", 12, absent),
    field("MinCPU", 10, |r, _| r.measure(|m| Padded(m.least_cpu.value / 1_000_000).to_string())),
    field("MinCPUNode", 10, |r, _| r.measure(|m| m.least_cpu.node.clone())),
    field("MinCPUTask", 10, |r, _| r.measure(|m| task(&m.least_cpu))),
    field("NCPUS", 10, |r, _| r.held("cpu").to_string()),
    field("NNodes", 8, |r, _| if r.allocated().is_empty() { r.asked("node") } else { r.held("node") }.to_string()),
    field("NodeList", 15, |r, _| r.nodes().to_owned()),
    field("NTasks", 8, |r, _| r.step.map(|step| step.tasks.to_string()).unwrap_or_default()),
    field("Partition", 10, |r, _| r.of_job(&r.job.partition)),
    field("Planned", 10, |r, _| r.of_job(Padded(r.planned()))),
    field("PlannedCPU", 10, |r, _| r.of_job(Padded(r.planned().saturating_mul(r.asked("cpu"))))),
    field("PlannedCPURAW", 13, |r, _| r.of_job(r.planned().saturating_mul(r.asked("cpu")))),
    field("Priority", 10, |r, _| r.of_job(r.job.priority)),
    field("QOS", 10, |r, _| r.of_job(&r.job.qos)),
    field("QOSRAW", 6, |r, _| r.of_job(r.job.qos_id)),
    field("QOSREQ", 10, |r, _| r.of_job(&r.job.qos_requested)),
    field("Reason", 22, |r, _| r.of_job(if r.job.reason.is_empty() { "None" } else { &r.job.reason })),
    field("ReqCPUFreq", 10, |_, _| "Unknown".to_owned()),
    field("ReqCPUFreqGov", 13, |_, _| "Unknown".to_owned()),
    field("ReqCPUFreqMax", 13, |_, _| "Unknown".to_owned()),
    field("ReqCPUFreqMin", 13, |_, _| "Unknown".to_owned()),
    field("ReqCPUS", 8, |r, _| r.asked("cpu").to_string()),
    field("ReqGRES", 12, |r, _| r.of_job(gres(&r.job.requested))),
    field("ReqMem", 10, |r, l| r.of_job(l.size(r.asked("mem") as f64, Unit::Mega))),
    field("ReqNodes", 8, |r, _| r.asked("node").to_string()),
    field("ReqReservation", 20, |r, _| r.of_job(&r.job.reservation)),
    field("ReqTRES", 10, |r, l| r.of_job(l.tres(&r.job.requested))),
    field("Reservation", 20, |r, _| r.of_job(&r.job.reservation)),
    field("ReservationId", 14, absent),
    field("Restarts", 8, |r, _| r.of_job(r.job.attempt)),
    field("Start", 19, |r, l| l.clock.format_or(r.start(), if r.end().is_some() { "None" } else { "Unknown" })),
    field("State", 10, |r, _| r.state()),
    field("StdErr", 20, |r, l| r.file(l, &r.job.stderr)),
    field("StdIn", 20, |r, l| r.file(l, &r.job.stdin)),
    field("StdOut", 20, |r, l| r.file(l, &r.job.stdout)),
    field("Submit", 19, |r, l| l.clock.format(r.step.map_or(r.job.submit, |step| step.start))),
    field("SubmitLine", 20, |r, _| r.step.map_or(&r.job.submit_line, |step| &step.submit_line).lossy().into_owned()),
    field("Suspended", 10, |r, _| Padded(r.suspended()).to_string()),
    field("SystemComment", 15, absent),
    field("SystemCPU", 10, |r, _| cpu_time(r.consumed().system_micros)),
    field("Timelimit", 10, |r, _| time_limit(r, |minutes| Padded(minutes * 60).to_string())),
    field("TimelimitRaw", 12, |r, _| time_limit(r, |minutes| minutes.to_string())),
    field("TotalCPU", 10, |r, _| cpu_time(r.consumed().user_micros.saturating_add(r.consumed().system_micros))),
    field("TRESUsageInAve", 14, |r, l| r.usage(l, Figure::Mean, false)),
    field("TRESUsageInMax", 14, |r, l| r.usage(l, Figure::Most, false)),
    field("TRESUsageInMaxNode", 18, |r, _| r.usage_nodes(Figure::Most, false)),
    field("TRESUsageInMaxTask", 18, |r, _| r.usage_tasks(Figure::Most, false)),
    field("TRESUsageInMin", 14, |r, l| r.usage(l, Figure::Least, false)),
    field("TRESUsageInMinNode", 18, |r, _| r.usage_nodes(Figure::Least, false)),
    field("TRESUsageInMinTask", 18, |r, _| r.usage_tasks(Figure::Least, false)),
    field("TRESUsageInTot", 14, |r, l| r.usage(l, Figure::Total, false)),
    field("TRESUsageOutAve", 15, |r, l| r.usage(l, Figure::Mean, true)),
    field("TRESUsageOutMax", 15, |r, l| r.usage(l, Figure::Most, true)),
    field("TRESUsageOutMaxNode", 19, |r, _| r.usage_nodes(Figure::Most, true)),
    field("TRESUsageOutMaxTask", 19, |r, _| r.usage_tasks(Figure::Most, true)),
    field("TRESUsageOutMin", 15, |r, l| r.usage(l, Figure::Least, true)),
    field("TRESUsageOutMinNode", 19, |r, _| r.usage_nodes(Figure::Least, true)),
    field("TRESUsageOutMinTask", 19, |r, _| r.usage_tasks(Figure::Least, true)),
    field("TRESUsageOutTot", 15, |r, l| r.usage(l, Figure::Total, true)),
    field("UID", 6, |r, _| r.of_job(r.job.uid)),
    field("User", 9, |r, _| r.of_job(&r.job.user)),
    field("UserCPU", 10, |r, _| cpu_time(r.consumed().user_micros)),
    field("WCKey", 10, |r, _| r.of_job(&r.job.wckey)),
    field("WCKeyID", 10, absent),
    field("WorkDir", 20, |r, _| r.of_job(r.job.work_dir.lossy())),
];

#[cfg(test)]
pub(super) mod tests {
    use proto::Usage;
    use proto::device::DeviceUsage;

    use super::*;
    use crate::accounting::table::choose;

    /// Task 3 of array 7: 100 seconds on two GPUs, with one step of two tasks.
    pub fn sample() -> JobRecord {
        let gpu = |device, utilization| DeviceUsage {
            device,
            seconds: 100,
            utilization: Some(utilization),
            peak_memory_mb: Some(2048),
            memory_mb: Some(8192),
            energy_joules: Some(6000),
            idle_seconds: Some(100 - u64::from(utilization)),
            ..DeviceUsage::default()
        };
        let usage = Usage {
            user_micros: 61_500_000,
            max_rss: 300 << 20,
            max_rss_rank: 1,
            total_rss: 500 << 20,
            devices: vec![gpu(0, 90), gpu(1, 10)],
            ..Usage::default()
        };
        let counts = [("cpu", 2), ("mem", 1536), ("node", 1), ("gres/gpu", 2), ("gres/gpu:a100", 2)];
        let allocated = counts.map(|(name, count)| (name.to_owned(), count)).to_vec();
        let measured = ctld::history::measure(&[("g1", &usage)], 2);
        let (state, end) = (JobState::Completed, Some(1100));
        JobRecord {
            id: 9,
            array_id: Some(7),
            array_task: Some(3),
            state,
            start: Some(1000),
            end,
            nodes: "g1".into(),
            requested: allocated.clone(),
            allocated: allocated.clone(),
            work_dir: "/work".into(),
            stdout: "slurm-%A_%a.out".into(),
            consumed: measured.as_ref().unwrap().consumed,
            steps: vec![StepRecord {
                id: StepId::Number(0),
                state,
                start: 1000,
                end,
                tasks: 2,
                allocated,
                measured,
                ..StepRecord::default()
            }],
            ..JobRecord::default()
        }
    }

    fn cells(step: bool, format: &str) -> String {
        let (job, look) =
            (sample(), Look { clock: Clock::utc("%s", 0), unit: None, converts: true, expands_patterns: true });
        let row = Row { job: &job, step: job.steps.first().filter(|_| step), cluster: "c", now: 2000 };
        choose(FIELDS, format).unwrap().iter().map(|field| (field.read)(row, &look)).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_job_shows_its_allocation_and_totals() {
        assert_eq!(
            cells(false, "JobID,JobIDRaw,CPUTime,TotalCPU,MaxRSS,ConsumedEnergy,AllocGRES,StdOut,Timelimit"),
            "7_3|9|00:03:20|01:01.500||12.00K|gpu:2|/work/slurm-7_3.out|UNLIMITED"
        );
        assert_eq!(cells(false, "AllocTRES"), "cpu=2,gres/gpu:a100=2,gres/gpu=2,mem=1.50G,node=1");
    }

    #[test]
    fn a_step_shows_what_was_measured() {
        assert_eq!(cells(true, "JobID,MaxRSS,MaxRSSTask,AveRSS,AveCPU,ReqMem"), "7_3.0|300M|1|250M|00:00:30|");
        assert_eq!(
            cells(true, "TRESUsageInTot"),
            "cpu=00:01:01,energy=12000,fs/disk=0,gres/gpumem=4G,gres/gpuutil=100,mem=500M,pages=0,vmem=0"
        );
        assert!(cells(true, "TRESUsageInAve").contains("gres/gpuutil=50"));
        assert!(cells(true, "TRESUsageInMax").contains("gres/gpuutil=90"));
    }
}
