//! The fields of a job or a step, as sacct and sstat print them.

use conf::units::format_seconds;
use itertools::Itertools;
use proto::accounting::{Amount, Figure, JobRecord, Measured, Peak, Reading, Row};
use proto::{Bytes, JobState, Resources};

use super::table::{Field, field};
use crate::failure::Failure;
use crate::options::Args;
use crate::text::{Clock, Unit, exit_code, scaled};
use proto::restart::Restart;

/// How values are written.
pub(super) struct Notation {
    pub clock: Clock,
    unit: Option<Unit>,
    converts: bool,
    expands_patterns: bool,
}

impl Notation {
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

    fn tres(&self, counts: &[(String, Amount)]) -> String {
        let word = |(name, count): &(String, Amount)| match name.as_str() {
            "mem" => format!("mem={}", self.size(count.to_f64(), Unit::Mega)),
            _ => format!("{name}={count}"),
        };
        counts.iter().map(word).sorted().join(",")
    }
}

/// A row, as the fields read it.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a>(pub Row<'a>);

impl<'a> std::ops::Deref for Cells<'a> {
    type Target = Row<'a>;

    fn deref(&self) -> &Row<'a> {
        &self.0
    }
}

impl Cells<'_> {
    fn state(self) -> String {
        match self.step.map_or((self.job.state, self.job.cancelled_by), |step| (step.state, step.cancelled_by)) {
            (JobState::Cancelled, Some(uid)) => format!("CANCELLED by {uid}"),
            (state, _) => state.name().to_owned(),
        }
    }

    /// Empty in a step's row.
    fn of_job(self, value: impl ToString) -> String {
        if self.step.is_some() { String::new() } else { value.to_string() }
    }

    /// Empty until something was measured. Of a step that Slurm never sampled, only the CPU time is known.
    fn measure(self, show: impl Fn(&Measured) -> String) -> String {
        self.measured().filter(|measured| measured.rss != Peak::default()).map(show).unwrap_or_default()
    }

    fn file(self, notation: &Notation, pattern: &Bytes) -> String {
        self.of_job(if notation.expands_patterns {
            json::history::expanded_path(self.job, pattern)
        } else {
            pattern.lossy().into_owned()
        })
    }

    fn listed(self, figure: Figure, outward: bool, show: impl Fn(&Reading<'_>) -> Option<String>) -> String {
        let readings = self.readings(figure, outward);
        readings.iter().filter_map(|reading| Some(format!("{}={}", reading.name, show(reading)?))).join(",")
    }

    fn usage(self, notation: &Notation, figure: Figure, outward: bool) -> String {
        self.listed(figure, outward, |reading| {
            Some(match reading.name {
                "cpu" => format_seconds(reading.value / 1000),
                "mem" | "vmem" | "gres/gpumem" => notation.memory(reading.value),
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
    let seconds = micros / 1_000_000;
    let millis = micros / 1000 % 1000;
    match seconds {
        ..3600 if micros > 0 => format!("{:02}:{:02}.{millis:03}", seconds / 60, seconds % 60),
        _ => format_seconds(seconds),
    }
}

fn energy(joules: u64, notation: &Notation) -> String {
    let units = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'K')];
    match units.into_iter().find(|(size, _)| joules as f64 >= *size) {
        Some((size, letter)) if notation.converts => format!("{:.2}{letter}", joules as f64 / size),
        _ => joules.to_string(),
    }
}

fn task(peak: &Peak) -> String {
    peak.task.map(|task| task.to_string()).unwrap_or_default()
}

/// `gpu:2`, as Slurm wrote GRES before it had TRES.
fn gres(counts: &[(String, Amount)]) -> String {
    let untyped = counts.iter().filter_map(|(name, count)| Some((name.strip_prefix("gres/")?, count)));
    untyped.filter(|(name, _)| !name.contains(':')).map(|(name, n)| format!("{name}:{n}")).join(",")
}

fn time_limit(row: Cells<'_>, show: fn(u64) -> String) -> String {
    match row.step {
        Some(step) => step.time_limit.map(|minutes| show(minutes.into())).unwrap_or_default(),
        None => row.job.time_limit.map_or_else(|| "UNLIMITED".to_owned(), |minutes| show(minutes.into())),
    }
}

fn asked(job: &JobRecord) -> Option<&Resources> {
    job.rest_of_request.as_deref().map(|request| &request.resources)
}

/// An older record has only what the job itself asked for.
fn exclusive(job: &JobRecord) -> String {
    match asked(job).and_then(|ask| ask.exclusive.as_deref()) {
        _ if !job.exclusive.is_empty() => job.exclusive.clone(),
        None => "NO".to_owned(),
        Some("") => "NODE".to_owned(),
        Some(kind) => kind.to_uppercase(),
    }
}

fn oversubscribe(job: &JobRecord) -> &'static str {
    if asked(job).is_some_and(|ask| ask.oversubscribe) {
        "YES"
    } else if job.shares_cpus {
        "OK"
    } else {
        "NO"
    }
}

/// For what a Trestle job never has, such as a CPU frequency.
fn absent(_: Cells<'_>, _: &Notation) -> String {
    String::new()
}

pub(super) type Read = fn(Cells<'_>, &Notation) -> String;

#[rustfmt::skip]
pub(super) const FIELDS: &[Field<Read>] = &[
    field("Account", 10, |r, _| r.job.account.clone()),
    field("AdminComment", 15, |r, _| r.of_job(&r.job.admin_comment)),
    field("AllocCPUS", 10, |r, _| r.held("cpu").to_string()),
    field("AllocGRES", 12, |r, _| gres(r.allocated())),
    field("AllocNodes", 10, |r, _| r.held("node").to_string()),
    field("AllocTRES", 10, |r, n| n.tres(r.allocated())),
    field("AssocID", 7, |r, _| r.job.association.to_string()),
    field("AveCPU", 10, |r, _| r.measure(|m| format_seconds(m.least_cpu.total / r.tasks() / 1_000_000))),
    field("AveCPUFreq", 10, absent),
    field("AveDiskRead", 14, |r, n| r.measure(|m| n.traffic(m.read.total / r.tasks()))),
    field("AveDiskWrite", 14, |r, n| r.measure(|m| n.traffic(m.written.total / r.tasks()))),
    field("AvePages", 10, |r, _| r.measure(|m| (m.pages.total / r.tasks()).to_string())),
    field("AveRSS", 10, |r, n| r.measure(|m| n.memory(m.rss.total / r.tasks()))),
    field("AveVMSize", 10, |r, n| r.measure(|m| n.memory(m.vm_size.total / r.tasks()))),
    field("BlockID", 16, absent),
    field("Cluster", 10, |r, _| r.cluster.to_owned()),
    field("Comment", 14, |r, _| r.of_job(&r.job.comment)),
    field("Constraints", 19, |r, _| r.of_job(&r.job.constraints)),
    field("ConsumedEnergy", 14, |r, n| energy(r.consumed().energy_joules, n)),
    field("ConsumedEnergyRaw", 17, |r, _| r.consumed().energy_joules.to_string()),
    field("Container", 19, |r, _| r.image_digests()),
    field("CPUTime", 10, |r, _| format_seconds(r.cpu_seconds())),
    field("CPUTimeRAW", 10, |r, _| r.cpu_seconds().to_string()),
    field("DBIndex", 10, |r, _| (u64::from(r.job.attempt) << 32 | u64::from(r.job.id)).to_string()),
    field("DerivedExitCode", 15, |r, _| r.of_job(exit_code(r.job.derived_exit))),
    field("Elapsed", 10, |r, _| format_seconds(r.elapsed())),
    field("ElapsedRaw", 10, |r, _| r.elapsed().to_string()),
    field("Eligible", 19, |r, n| n.clock.format_or(r.step.map(|step| step.start).or(r.job.eligible), "Unknown")),
    field("End", 19, |r, n| n.clock.format_or(r.end(), "Unknown")),
    field("Exclusive", 14, |r, _| r.of_job(exclusive(r.job))),
    field("ExitCode", 8, |r, _| exit_code(r.step.map_or(r.job.exit, |step| step.exit))),
    field("Extra", 19, |r, _| r.of_job(&r.job.extra)),
    field("FailedNode", 10, |r, _| r.of_job(&r.job.failed_node)),
    field("Flags", 19, |r, _| r.of_job(r.flags().join(","))),
    field("GID", 6, |r, _| r.of_job(r.job.gid)),
    field("GPUConstraint", 19, |r, _| r.of_job(&r.job.gpu_constraint)),
    field("GPUIdle", 11, |r, _| r.of_job(r.job.idle_gpu_seconds.map(format_seconds).unwrap_or_default())),
    field("GPUIdleRaw", 10, |r, _| r.of_job(r.job.idle_gpu_seconds.map(|idle| idle.to_string()).unwrap_or_default())),
    field("GPUMem", 10, |r, n| r.of_job(r.job.gpu_mem.map(|size| n.size(size as f64, Unit::Mega)).unwrap_or_default())),
    field("GPUPower", 8, |r, _| r.of_job(r.job.gpu_power.map(|watts| watts.to_string()).unwrap_or_default())),
    field("GPUPrefer", 19, |r, _| r.of_job(&r.job.gpu_prefer)),
    field("Group", 9, |r, _| r.of_job(&r.job.group)),
    field("JobID", -12, |r, _| r.id()),
    field("JobIDRaw", -12, |r, _| r.with_step(r.job.id.to_string())),
    field("JobName", 10, |r, _| r.step.map_or(&r.job.name, |step| &step.name).clone()),
    field("Layout", 9, |r, _| r.step.map(|step| step.distribution.clone()).unwrap_or_default()),
    field("Licenses", 10, |r, _| r.of_job(&r.job.licenses)),
    field("LostTime", 10, |r, _| r.of_job(format_seconds(Restart::total_lost(&r.job.restarts)))),
    field("MaxDiskRead", 12, |r, n| r.measure(|m| n.traffic(m.read.value))),
    field("MaxDiskReadNode", 15, |r, _| r.measure(|m| m.read.node.clone())),
    field("MaxDiskReadTask", 15, |r, _| r.measure(|m| task(&m.read))),
    field("MaxDiskWrite", 12, |r, n| r.measure(|m| n.traffic(m.written.value))),
    field("MaxDiskWriteNode", 16, |r, _| r.measure(|m| m.written.node.clone())),
    field("MaxDiskWriteTask", 16, |r, _| r.measure(|m| task(&m.written))),
    field("MaxPages", 8, |r, _| r.measure(|m| m.pages.value.to_string())),
    field("MaxPagesNode", 12, |r, _| r.measure(|m| m.pages.node.clone())),
    field("MaxPagesTask", 14, |r, _| r.measure(|m| task(&m.pages))),
    field("MaxRSS", 10, |r, n| r.measure(|m| n.memory(m.rss.value))),
    field("MaxRSSNode", 10, |r, _| r.measure(|m| m.rss.node.clone())),
    field("MaxRSSTask", 10, |r, _| r.measure(|m| task(&m.rss))),
    field("MaxVMSize", 10, |r, n| r.measure(|m| n.memory(m.vm_size.value))),
    field("MaxVMSizeNode", 14, |r, _| r.measure(|m| m.vm_size.node.clone())),
    field("MaxVMSizeTask", 14, |r, _| r.measure(|m| task(&m.vm_size))),
    field("McsLabel", 12, |r, _| r.of_job(&r.job.mcs_label)),
    field("MinCPU", 10, |r, _| r.measure(|m| format_seconds(m.least_cpu.value / 1_000_000))),
    field("MinCPUNode", 10, |r, _| r.measure(|m| m.least_cpu.node.clone())),
    field("MinCPUTask", 10, |r, _| r.measure(|m| task(&m.least_cpu))),
    field("NCPUS", 10, |r, _| r.held("cpu").to_string()),
    field("NNodes", 8, |r, _| if r.allocated().is_empty() { r.asked("node") } else { r.held("node") }.to_string()),
    field("NodeList", 15, |r, _| r.nodes().to_owned()),
    field("NTasks", 8, |r, _| r.step.map(|step| step.tasks.to_string()).unwrap_or_default()),
    field("OriginalSLUID", 14, |r, _| r.of_job(r.job.sluid())),
    field("OverSubscribe", 14, |r, _| r.of_job(oversubscribe(r.job))),
    field("Partition", 10, |r, _| r.of_job(&r.job.partition)),
    field("Planned", 10, |r, _| r.of_job(format_seconds(r.planned()))),
    field("PlannedCPU", 10, |r, _| r.of_job(format_seconds(r.planned().saturating_mul(r.asked("cpu"))))),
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
    field("ReqMem", 10, |r, n| r.of_job(n.size(r.asked("mem") as f64, Unit::Mega))),
    field("ReqNodes", 8, |r, _| r.asked("node").to_string()),
    field("ReqReservation", 20, |r, _| r.of_job(&r.job.reservation)),
    field("ReqTRES", 10, |r, n| r.of_job(n.tres(&r.job.requested))),
    field("Reservation", 20, |r, _| r.of_job(&r.job.reservation)),
    field("ReservationId", 8, |r, _| if r.job.reservation_id > 0 { r.of_job(r.job.reservation_id) } else { String::new() }),
    field("Restarts", 8, |r, _| r.of_job(r.job.attempt + r.job.resumes)),
    field("RestartCauses", 20, |r, _| r.of_job(super::goodput::causes(r.job))),
    field("SegmentSize", 11, |r, _| r.of_job(asked(r.job).and_then(|ask| ask.segment).map(|size| size.to_string()).unwrap_or_default())),
    field("SLUID", 14, |r, _| r.of_job(r.job.sluid())),
    field("Start", 19, |r, n| n.clock.format_or(r.start(), if r.end().is_some() { "None" } else { "Unknown" })),
    field("State", 10, |r, _| r.state()),
    field("StdErr", 20, |r, n| r.file(n, &r.job.stderr)),
    field("StdIn", 20, |r, n| r.file(n, &r.job.stdin)),
    field("StdOut", 20, |r, n| r.file(n, &r.job.stdout)),
    field("Submit", 19, |r, n| n.clock.format(r.step.map_or(r.job.submit, |step| step.start))),
    field("SubmitLine", 20, |r, _| r.step.map_or(&r.job.submit_line, |step| &step.submit_line).lossy().into_owned()),
    field("Suspended", 10, |r, _| format_seconds(r.suspended())),
    field("SystemComment", 15, |r, _| r.of_job(&r.job.system_comment)),
    field("SystemCPU", 10, |r, _| cpu_time(r.consumed().system_micros)),
    field("Timelimit", 10, |r, _| time_limit(r, |minutes| format_seconds(minutes * 60))),
    field("TimelimitRaw", 12, |r, _| time_limit(r, |minutes| minutes.to_string())),
    field("TotalCPU", 10, |r, _| cpu_time(r.consumed().user_micros.saturating_add(r.consumed().system_micros))),
    field("TRESUsageInAve", 14, |r, n| r.usage(n, Figure::Mean, false)),
    field("TRESUsageInMax", 14, |r, n| r.usage(n, Figure::Most, false)),
    field("TRESUsageInMaxNode", 18, |r, _| r.usage_nodes(Figure::Most, false)),
    field("TRESUsageInMaxTask", 18, |r, _| r.usage_tasks(Figure::Most, false)),
    field("TRESUsageInMin", 14, |r, n| r.usage(n, Figure::Least, false)),
    field("TRESUsageInMinNode", 18, |r, _| r.usage_nodes(Figure::Least, false)),
    field("TRESUsageInMinTask", 18, |r, _| r.usage_tasks(Figure::Least, false)),
    field("TRESUsageInTot", 14, |r, n| r.usage(n, Figure::Total, false)),
    field("TRESUsageOutAve", 15, |r, n| r.usage(n, Figure::Mean, true)),
    field("TRESUsageOutMax", 15, |r, n| r.usage(n, Figure::Most, true)),
    field("TRESUsageOutMaxNode", 19, |r, _| r.usage_nodes(Figure::Most, true)),
    field("TRESUsageOutMaxTask", 19, |r, _| r.usage_tasks(Figure::Most, true)),
    field("TRESUsageOutMin", 15, |r, n| r.usage(n, Figure::Least, true)),
    field("TRESUsageOutMinNode", 19, |r, _| r.usage_nodes(Figure::Least, true)),
    field("TRESUsageOutMinTask", 19, |r, _| r.usage_tasks(Figure::Least, true)),
    field("TRESUsageOutTot", 15, |r, n| r.usage(n, Figure::Total, true)),
    field("UID", 6, |r, _| r.of_job(r.job.uid)),
    field("User", 9, |r, _| r.of_job(&r.job.user)),
    field("UserCPU", 10, |r, _| cpu_time(r.consumed().user_micros)),
    field("WCKey", 10, |r, _| r.of_job(&r.job.wckey)),
    field("WCKeyID", 10, |r, _| r.of_job(r.job.wckey_id)),
    field("WorkDir", 20, |r, _| r.of_job(r.job.work_dir.lossy())),
];

#[cfg(test)]
pub(super) mod tests {
    use proto::accounting::StepRecord;
    use proto::device::DeviceUsage;
    use proto::{StepId, Usage};
    use serde_json::json;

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
        let allocated = counts.map(|(name, count)| (name.to_owned(), count.into())).to_vec();
        let measured = proto::accounting::measure(&[("g1", &usage)], 2);
        let state = JobState::Completed;
        let end = Some(1100);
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
        let job = sample();
        let notation = Notation { clock: Clock::utc("%s", 0), unit: None, converts: true, expands_patterns: true };
        let row = Row { job: &job, step: step.then(|| &job.steps[0]), cluster: "c", now: 2000 };
        choose(FIELDS, format).unwrap().iter().map(|field| (field.read)(Cells(row), &notation)).join("|")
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

    #[test]
    fn a_job_has_slurms_json_shape() {
        let record = sample();
        let ids = json::history::TresIds::new(&[[("Type", "gres"), ("Name", "gpu"), ("ID", "1001")]
            .map(|(k, v)| (k.into(), v.into()))
            .to_vec()]);
        let job = json::history::job(Row { job: &record, step: None, cluster: "c", now: 0 }, &ids);
        assert_eq!(job["tres"]["allocated"][3], json!({"type": "gres", "name": "gpu", "id": 1001, "count": 2}));
        assert_eq!(job["time"]["limit"], json!({"set": false, "infinite": true, "number": 0}));
        assert_eq!((&job["array"]["task_id"]["number"], &job["time"]["elapsed"]), (&json!(3), &json!(100)));
        let most = job["steps"][0]["tres"]["requested"]["max"].as_array().unwrap();
        assert_eq!(most.iter().find(|tres| tres["type"] == "mem").unwrap()["count"], 300 << 20);
    }
}
