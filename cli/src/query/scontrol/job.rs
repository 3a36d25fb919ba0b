//! The records of `scontrol show job` and `show step`.

use conf::hostlist;
use conf::units::format_seconds;
use job::{OPTIONS, Place};
use proto::query::{JobDetail, JobInfo, JobShare, StepInfo};
use proto::{JobKind, JobState};

use super::record::Records;
use crate::text::{exit_code, megabytes};

fn starred(count: Option<u32>) -> String {
    count.map_or("*".to_owned(), |count| count.to_string())
}

/// Writes the options whose rows place them after this key, and those that follow them in turn.
fn options_after(records: &mut Records, detail: &JobDetail, earlier: &str) {
    for option in OPTIONS {
        let Some((key, place, unset)) = option.shown else { continue };
        match place {
            Place::Below(other) if other == earlier => records.line(),
            Place::After(other) if other == earlier => records,
            _ => continue,
        };
        let text = option.get(&detail.resources, &detail.options).text();
        records.given(key, if text.is_empty() { unset } else { &text });
        options_after(records, detail, key);
    }
}

pub(super) fn job(records: &mut Records, job: &JobInfo, details: bool) {
    let detail = job.detail();
    identity(records, job, details);
    times(records, job);
    place(records, job);
    if details {
        shares(records, detail);
    }
    request(records, job);
    for (key, path) in [("StdErr", &detail.stderr), ("StdIn", &detail.stdin), ("StdOut", &detail.stdout)] {
        records.line().given(key, &path.lossy());
    }
    if let Some(schedule) = &detail.options.crontab {
        records.line().word("CronJob", "Yes").word("CrontabSpec", format_args!("\"{schedule}\""));
    }
    if detail.resources.spread_job {
        records.line().word("SpreadJob", "Yes");
    }
    if let Some(seconds @ 1..) = detail.options.hang_timeout {
        records.line().word("HangTimeout", format_seconds(seconds.into()));
    }
    for (name, value) in &detail.tres_options {
        records.line().word(name, value);
    }
    if !detail.options.mail_types.is_empty() {
        records.line().word("MailUser", detail.options.mail_user.as_deref().unwrap_or(&job.user));
        records.word("MailType", detail.options.mail_types.join(","));
    }
    records.end();
}

fn identity(records: &mut Records, job: &JobInfo, details: bool) {
    let detail = job.detail();
    records.word("JobId", job.id);
    if let Some(part) = &job.array {
        records.word("ArrayJobId", part.job).word("ArrayTaskId", part);
        records.given("ArrayTaskThrottle", &part.throttle.map(|most| most.to_string()).unwrap_or_default());
    }
    if let Some(het) = job.het {
        records.word("HetJobId", het.job).word("HetJobOffset", het.offset);
    }
    records.word("JobName", &job.name);
    if let Some(het) = job.het {
        records.line().word("HetJobIdSet", het.id_set());
    }
    if let Some(sluid) = detail.sluid.filter(|_| details) {
        records.line().word("SLUID", sluid);
    }
    records.line().word("UserId", format_args!("{}({})", job.user, job.uid));
    records.word("GroupId", format_args!("{}({})", detail.group, detail.gid));
    options_after(records, detail, "GroupId");
    records.line().word("Priority", job.priority);
    options_after(records, detail, "Priority");
    if detail.options.site_factor != 0 {
        records.word("SiteFactor", detail.options.site_factor);
    }
    records.line().word("JobState", job.state_words().0).word("Reason", job.reason.replace(' ', "_"));
    records.given("FailedNode", &detail.failed_node);
    options_after(records, detail, "FailedNode");
    records.word("Restarts", detail.restarts);
    options_after(records, detail, "Restarts");
    records.word("BatchFlag", u8::from(detail.kind == JobKind::Batch));
    records.word("Reboot", u8::from(detail.options.reboot)).word("ExitCode", exit_code(detail.exit));
    if details {
        records.line().word("DerivedExitCode", exit_code(detail.derived_exit));
    }
}

fn times(records: &mut Records, job: &JobInfo) {
    let detail = job.detail();
    let options = &detail.options;
    records.line().word("RunTime", format_seconds(job.elapsed));
    records.minutes("TimeLimit", job.time_limit, "UNLIMITED").minutes("TimeMin", options.time_min, "N/A");
    records.line().time("SubmitTime", Some(detail.submit), "").time("EligibleTime", detail.eligible, "Unknown");
    records.line().time("AccrueTime", detail.accrue, "Unknown");
    records.line().time("StartTime", detail.start, "Unknown").time("EndTime", detail.end, "Unknown");
    records.time("Deadline", options.deadline, "N/A");
    if detail.resized.is_some() {
        records.line().time("ResizeTime", detail.resized, "");
    }
    if detail.preemptable.is_some() {
        records.line().time("PreemptEligibleTime", detail.preemptable, "");
    }
    if detail.preempted.is_some() {
        records.line().time("PreemptTime", detail.preempted, "None");
    }
    records.line().time("SuspendTime", detail.suspended, "None").word("SecsPreSuspend", detail.seconds_before_suspend);
    records.time("LastSchedEval", Some(detail.last_considered), "");
    records.word("Scheduler", if detail.backfilled { "Backfill" } else { "Main" });
    records.given("Borrowed", if detail.borrowed { "yes" } else { "" });
}

fn place(records: &mut Records, job: &JobInfo) {
    let detail = job.detail();
    let resources = &detail.resources;
    records.line().word("Partition", &job.partition);
    records.word("AllocNode:Sid", format_args!("{}:{}", detail.submit_host, detail.options.submit_session));
    options_after(records, detail, "AllocNode:Sid");
    records.line().word("NodeList", &job.nodelist).given("SchedNodeList", &detail.planned_nodes);
    records.line().given("BatchHost", &detail.batch_host).line();
    let most = resources.max_nodes.or(resources.min_nodes).unwrap_or(detail.tasks);
    match &resources.node_counts {
        _ if job.state != JobState::Pending => records.word("NumNodes", job.nodes),
        Some(counts) => records.word("NumNodes", counts),
        None => records.word("NumNodes", format_args!("{}-{}", job.nodes, most.max(job.nodes))),
    };
    records.word("NumCPUs", detail.cpus).word("NumTasks", detail.tasks).word("CPUs/Task", detail.cpus_per_task);
    let cores = starred(resources.cores_per_socket);
    let threads = starred(resources.threads_per_core);
    records.word("ReqB:S:C:T", format_args!("0:0:{cores}:{threads}"));
    records.line().text("ReqTRES", &detail.requested_tres).line().text("AllocTRES", &detail.allocated_tres);
    records.line().word("Socks/Node", starred(resources.sockets_per_node));
    let per_socket = starred(resources.ntasks_per_socket);
    let per_core = starred(resources.ntasks_per_core);
    records
        .word("NtasksPerN:B:S:C", format_args!("{}:0:{per_socket}:{per_core}", resources.ntasks_per_node.unwrap_or(0)));
    match resources.thread_spec {
        Some(threads) => records.word("ThreadSpec", threads),
        None => records.word("CoreSpec", starred(resources.core_spec)),
    };
}

/// Neighbouring nodes with the same share go on one line.
fn shares(records: &mut Records, detail: &JobDetail) {
    if !detail.shares.is_empty() {
        records.line().text("JOB_GRES", &detail.gres);
    }
    let is_same = |a: &JobShare, b: &JobShare| a.cpu_ids == b.cpu_ids && a.memory_mb == b.memory_mb && a.gres == b.gres;
    for alike in detail.shares.chunk_by(is_same) {
        records.inner_line().word("Nodes", hostlist::compress(alike.iter().map(|share| &share.node)));
        records.word("CPU_IDs", &alike[0].cpu_ids).word("Mem", alike[0].memory_mb).word("GRES", &alike[0].gres);
    }
}

fn request(records: &mut Records, job: &JobInfo) {
    let detail = job.detail();
    records.line().word("MinCPUsNode", detail.min_cpus_per_node);
    for (key, size) in [("MinMemoryCPU", detail.mem_per_cpu), ("MinMemoryNode", detail.mem_per_node)] {
        records.given(key, &size.map(megabytes).unwrap_or_default());
    }
    records.word("MinTmpDiskNode", megabytes(detail.resources.tmp_disk.unwrap_or(0)));
    options_after(records, detail, "MinTmpDiskNode");
    records.word("DelayBoot", format_seconds(0));
    options_after(records, detail, "DelayBoot");
    records.line().word("OverSubscribe", &detail.oversubscribe).given("Exclusive", &detail.exclusive);
    options_after(records, detail, "OverSubscribe");
    records.text("LicensesAlloc", job.held_licenses());
    options_after(records, detail, "LicensesAlloc");
    if let Some(switches) = detail.resources.switches {
        let wait = format_seconds(detail.options.switch_wait.unwrap_or(0).into());
        records.line().word("Switches", format_args!("{switches}@{wait}"));
    }
    options_after(records, detail, "Switches");
}

pub(super) fn step(records: &mut Records, step: &StepInfo) {
    records.word("StepId", step.label()).word("UserId", step.uid).time("StartTime", Some(step.start), "");
    records.minutes("TimeLimit", step.time_limit, "UNLIMITED");
    records.line().word("State", step.state.name()).word("Partition", &step.partition).word("NodeList", &step.nodelist);
    records.line().word("Nodes", step.nodes).word("CPUs", step.cpus).word("Tasks", step.tasks).word("Name", &step.name);
    records.text("Network", &step.network).line().text("TRES", &step.tres);
    records.line().word("Dist", &step.distribution);
    if step.srun_pid > 0 {
        records.line().word("SrunHost:Pid", format_args!("{}:{}", step.srun_host, step.srun_pid));
    }
    for (key, path) in [("StdIn", &step.stdin), ("StdErr", &step.stderr), ("StdOut", &step.stdout)] {
        records.line().given(key, &path.lossy());
    }
    for (name, value) in &step.tres_options {
        records.line().word(name, value);
    }
    records.line().given("SubmitLine", &step.submit_line.lossy()).end();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Clock;

    #[test]
    fn every_option_with_a_key_has_a_place() {
        let mut detail = JobDetail::default();
        let shown = || OPTIONS.iter().filter_map(|option| option.shown.zip(option.field));
        for (_, field) in shown() {
            // A field refuses the values of other types.
            for value in [job::Value::Text("x".into()), job::Value::Number(1), job::Value::Flag(true)] {
                let _ = (field.set)(&mut detail.resources, &mut detail.options, value);
            }
        }
        let mut records = Records::new(true, Clock::utc("", 0));
        job(&mut records, &JobInfo { detail: Some(Box::new(detail)), ..JobInfo::default() }, false);
        for ((key, ..), field) in shown() {
            assert_eq!(records.out.text().matches(&format!(" {key}=")).count(), 1, "{}", field.name);
        }
    }

    #[test]
    fn only_neighbours_with_equal_shares_are_joined() {
        let share = |node: &str, cpus: &str| JobShare {
            node: node.into(),
            cpu_ids: cpus.into(),
            memory_mb: 100,
            ..JobShare::default()
        };
        let detail =
            JobDetail { shares: vec![share("n1", "0"), share("n2", "0"), share("n3", "1")], ..JobDetail::default() };
        let mut records = Records::new(false, Clock::utc("", 0));
        shares(&mut records, &detail);
        assert_eq!(
            records.out.text(),
            "\n   JOB_GRES=(null)\n     Nodes=n[1-2] CPU_IDs=0 Mem=100 GRES=\n     Nodes=n3 CPU_IDs=1 Mem=100 GRES="
        );
    }
}
