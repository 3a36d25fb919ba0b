//! squeue's lines about jobs, and their fields.

use std::ops::Deref;
use std::rc::Rc;

use proto::query::Level::{self, Detail, Summary};
use proto::query::{JobGroup, JobInfo, JobList};
use proto::{Bytes, JobKind, JobOptions, JobState, Resources};

use crate::query::cell::{Cell, NOT_APPLICABLE, NULL};
use crate::query::format::{Field, Row};
use crate::text::exit_code;

/// A job, or under `--array` one of the tasks that it stands for.
pub(super) struct JobRow {
    job: Rc<JobInfo>,
    task: Option<u32>,
}

/// By rising id.
pub(super) fn rows(list: JobList, each_task: bool) -> Vec<JobRow> {
    let mut rows = Vec::new();
    for job in list.jobs.into_iter().chain(list.groups.into_iter().flat_map(members)).map(Rc::new) {
        let row = |task| JobRow { job: Rc::clone(&job), task };
        match &job.array {
            Some(part) if each_task || !part.folded => rows.extend(part.indexes().map(Some).map(row)),
            _ => rows.push(row(None)),
        }
    }
    rows.sort_by_key(|row| row.id);
    rows
}

fn members(group: JobGroup) -> impl Iterator<Item = JobInfo> {
    let mut runs = group.nodelists.into_iter().zip(group.elapsed);
    let columns = group.ids.into_iter().zip(group.names).zip(group.priorities).zip(group.time_limits);
    columns.map(move |(((id, name), priority), time_limit)| {
        let (nodelist, elapsed) = runs.next().unwrap_or_default();
        JobInfo { id, name, priority, time_limit, nodelist, elapsed, ..group.like.clone() }
    })
}

/// Gives a job that waits in several partitions an entry for each of those that are `wanted`, or for all.
pub(super) fn by_partition(jobs: Vec<JobInfo>, wanted: &[String]) -> Vec<JobInfo> {
    let mut entries = Vec::new();
    for job in jobs {
        let detail = job.detail();
        if detail.priorities.len() < 2 {
            entries.push(job);
            continue;
        }
        for (place, (partition, priority)) in detail.priorities.iter().enumerate() {
            if wanted.is_empty() || wanted.contains(partition) {
                let tier = detail.tiers.get(place).copied().unwrap_or(job.tier);
                entries.push(JobInfo { partition: partition.clone(), priority: *priority, tier, ..job.clone() });
            }
        }
    }
    entries
}

impl Deref for JobRow {
    type Target = JobInfo;

    fn deref(&self) -> &JobInfo {
        &self.job
    }
}

impl JobRow {
    fn options(&self) -> &JobOptions {
        &self.detail().options
    }

    fn resources(&self) -> &Resources {
        &self.detail().resources
    }

    fn array_id(&self) -> u32 {
        self.array.as_ref().map_or(self.id, |part| part.job)
    }

    fn id_cell(&self) -> Cell<'_> {
        match (self.task, &self.array) {
            (Some(task), _) => Cell::text(format!("{}_{task}", self.array_id())),
            (None, None) if self.het.is_none() => Cell::number(self.id),
            _ => Cell::text(self.label()),
        }
    }

    fn id_order(&self) -> Cell<'_> {
        Cell::number(u64::from(self.array_id()) << 31 | u64::from(self.task.unwrap_or(u32::MAX) & (u32::MAX >> 1)))
    }

    fn task_cell(&self) -> Cell<'_> {
        match (self.task, &self.array) {
            (None, Some(part)) => Cell::Ranked(i64::MAX, part.to_string().into()),
            (task, _) => Cell::number_or(task, NOT_APPLICABLE),
        }
    }

    /// The scheduler goes by PriorityTier first.
    fn priority_order(&self) -> Cell<'_> {
        Cell::number(u64::from(self.tier) << 32 | u64::from(self.priority))
    }

    fn nodes_or_reason(&self) -> Cell<'_> {
        match self.state {
            JobState::Pending | JobState::Timeout | JobState::OutOfMemory | JobState::Deadline | JobState::Failed => {
                Cell::Hosts(format!("({})", self.reason).into())
            }
            _ => Cell::Hosts((&*self.nodelist).into()),
        }
    }

    fn time_left(&self) -> Cell<'_> {
        match self.time_limit.map(|minutes| (u64::from(minutes) * 60).checked_sub(self.elapsed)) {
            None => Cell::last("UNLIMITED"),
            Some(Some(seconds)) => Cell::Seconds(seconds),
            Some(None) => Cell::Ranked(-1, "INVALID".into()),
        }
    }

    fn end_time(&self) -> Cell<'_> {
        let is_endless = self.detail().start.is_some() && self.time_limit.is_none();
        Cell::time_or(self.detail().end, if is_endless { "NONE" } else { NOT_APPLICABLE })
    }

    fn tres_option(&self, name: &str) -> Cell<'_> {
        Cell::or(self.detail().tres_option(name), NOT_APPLICABLE)
    }

    fn sockets_cores_threads(&self) -> Cell<'_> {
        let Resources { sockets_per_node, cores_per_socket, threads_per_core, .. } = self.resources();
        let counts = [sockets_per_node, cores_per_socket, threads_per_core];
        Cell::text(counts.map(|count| count.map_or("*".to_owned(), |count| count.to_string())).join(":"))
    }
}

fn path<'a>(path: &'a Bytes, absent: &'static str) -> Cell<'a> {
    if path.is_empty() { Cell::text(absent) } else { Cell::Text(path.lossy()) }
}

fn listed(list: &Option<String>) -> Cell<'_> {
    Cell::Hosts(list.as_deref().unwrap_or_default().into())
}

fn exit(exit: proto::Exit) -> Cell<'static> {
    Cell::Ranked(exit.status().into(), exit_code(exit).into())
}

impl Row for JobRow {
    type Tag = Level;
    const NOUN: &'static str = "job";
    const FIELDS: &'static [Field<Self>] = FIELDS;
}

const FIELDS: &[Field<JobRow>] = &[
    Field::new("i,JobArrayID", "JOBID", Summary, JobRow::id_cell).sorted_by(JobRow::id_order),
    Field::new("A,JobID", "JOBID", Summary, |job| Cell::number(job.id)),
    Field::new("HetJobID", "HET_JOB_ID", Summary, |job| Cell::number_or(job.het.map(|het| het.job), NOT_APPLICABLE)),
    Field::new("HetJobOffset", "HET_JOB_OFFSET", Summary, |job| {
        Cell::number_or(job.het.map(|het| het.offset), NOT_APPLICABLE)
    }),
    Field::new("HetJobIDSet", "HET_JOB_ID_SET", Summary, |job| {
        Cell::text(job.het.map_or(NOT_APPLICABLE.into(), |het| het.id_set()))
    }),
    Field::new("F,ArrayJobID", "ARRAY_JOB_ID", Summary, |job| Cell::number(job.array_id())),
    Field::new("K,ArrayTaskID", "ARRAY_TASK_ID", Summary, JobRow::task_cell),
    Field::new("j,Name", "NAME", Summary, |job| Cell::text(&*job.name)),
    Field::new("u,UserName", "USER", Summary, |job| Cell::text(&job.user)),
    Field::new("U,UserID", "UID", Summary, |job| Cell::number(job.uid)),
    Field::new("g,GroupName", "GROUP", Detail, |job| Cell::text(&job.detail().group)),
    Field::new("G,GroupID", "GROUP", Detail, |job| Cell::number(job.detail().gid)),
    Field::new("a,Account", "ACCOUNT", Detail, |job| Cell::or_null(&job.options().account)),
    Field::new("q,QOS", "QOS", Detail, |job| Cell::or_null(&job.options().qos)),
    Field::new("w,WCKey", "WCKEY", Detail, |job| Cell::or_null(&job.options().wckey)),
    Field::new("AssocID", "ASSOC_ID", Detail, |job| Cell::number(job.detail().association)),
    Field::new("P,Partition", "PARTITION", Summary, |job| Cell::text(&job.partition)),
    Field::new("v,Reservation", "RESERVATION", Detail, |job| Cell::or_null(&job.options().reservation)),
    Field::new("Cluster", "CLUSTER", Detail, |job| Cell::text(&job.detail().cluster)),
    Field::new("T,State", "STATE", Summary, |job| Cell::text(job.state_words().0)),
    Field::new("t,StateCompact", "ST", Summary, |job| Cell::text(job.state_words().1)),
    Field::new("r,Reason", "REASON", Summary, |job| Cell::text(&job.reason)),
    Field::new("R,ReasonList", "NODELIST(REASON)", Summary, JobRow::nodes_or_reason),
    Field::new("E,Dependency", "DEPENDENCY", Detail, |job| Cell::or_null(&job.options().dependency)),
    Field::new("Q,PriorityLong", "PRIORITY", Summary, |job: &JobRow| Cell::number(job.priority))
        .sorted_by(JobRow::priority_order),
    Field::new("p,Priority", "PRIORITY", Summary, |job: &JobRow| {
        Cell::text(format!("{:.14}", f64::from(job.priority) / f64::from(u32::MAX)))
    })
    .sorted_by(JobRow::priority_order),
    Field::new("y,Nice", "NICE", Detail, |job| Cell::number(job.options().nice)),
    Field::new("Borrowed", "BORROWED", Detail, |job| Cell::text(if job.detail().borrowed { "yes" } else { "no" })),
    Field::new("Requeue", "REQUEUE", Detail, |job| Cell::number(job.options().requeue == Some(true))),
    Field::new("RestartCnt", "RESTART_COUNT", Detail, |job| Cell::number(job.detail().restarts)),
    Field::new("exit_code", "EXIT_CODE", Detail, |job| exit(job.detail().exit)),
    Field::new("DerivedEC", "DERIVED_EC", Detail, |job| exit(job.detail().derived_exit)),
    Field::new("M,TimeUsed", "TIME", Summary, |job| Cell::Seconds(job.elapsed)),
    Field::new("l,TimeLimit", "TIME_LIMIT", Summary, |job| Cell::minutes_or(job.time_limit, "UNLIMITED")),
    Field::new("L,TimeLeft", "TIME_LEFT", Summary, JobRow::time_left),
    Field::new("MinTime", "TIME_MIN", Detail, |job| Cell::minutes_or(job.options().time_min, "0:00")),
    Field::new("V,SubmitTime", "SUBMIT_TIME", Detail, |job| Cell::Time(job.detail().submit)),
    Field::new("EligibleTime", "ELIGIBLE_TIME", Detail, |job| Cell::time_or(job.detail().eligible, NOT_APPLICABLE)),
    Field::new("AccrueTime", "ACCRUE_TIME", Detail, |job| Cell::time_or(job.detail().accrue, NOT_APPLICABLE)),
    Field::new("S,StartTime", "START_TIME", Detail, |job| Cell::time_or(job.detail().start, NOT_APPLICABLE)),
    Field::new("e,EndTime", "END_TIME", Detail, JobRow::end_time),
    Field::new("Deadline", "DEADLINE", Detail, |job| Cell::time_or(job.options().deadline, NOT_APPLICABLE)),
    Field::new("PreemptTime", "PREEMPT_TIME", Detail, |job| Cell::time_or(job.detail().preempted, NOT_APPLICABLE)),
    Field::new("PendingTime", "PENDING_TIME", Detail, |job| Cell::number(job.detail().seconds_pending)),
    Field::new("N,NodeList", "NODELIST", Summary, |job| Cell::Hosts((&*job.nodelist).into())),
    Field::new("D,NumNodes", "NODES", Summary, |job| Cell::number(job.nodes)),
    Field::new("MaxNodes", "MAX_NODES", Detail, |job| Cell::number(job.resources().max_nodes.unwrap_or(job.nodes))),
    Field::new("B,BatchHost", "EXEC_HOST", Detail, |job| Cell::or(&job.detail().batch_host, "n/a")),
    Field::new("Y,SchedNodes", "SCHEDNODES", Detail, |job| Cell::or(&job.detail().planned_nodes, NULL)),
    Field::new("n,ReqNodes", "REQ_NODES", Detail, |job| listed(&job.resources().nodelist)),
    Field::new("x,ExcNodes", "EXC_NODES", Detail, |job| listed(&job.resources().exclude)),
    Field::new("f,Feature", "FEATURES", Detail, |job| Cell::or_null(&job.resources().constraint)),
    Field::new("Prefer", "PREFER", Detail, |job| Cell::or_null(&job.resources().prefer)),
    Field::new("O,Contiguous", "CONTIGUOUS", Detail, |job| Cell::number(job.resources().contiguous)),
    Field::new("h,OverSubscribe", "OVER_SUBSCRIBE", Detail, |job| Cell::text(&job.detail().oversubscribe)),
    Field::new("ReqSwitch", "REQ_SWITCH", Detail, |job| Cell::number(job.resources().switches.unwrap_or(0))),
    Field::new("Wait4Switch", "WAIT4SWITCH", Detail, |job| {
        Cell::Seconds(job.options().switch_wait.unwrap_or(0).into())
    }),
    Field::new("C,NumCPUs", "CPUS", Detail, |job| Cell::number(job.detail().cpus)),
    Field::new("MaxCPUs", "MAX_CPUS", Detail, |job| Cell::number(job.detail().cpus)),
    Field::new("c,MinCpus", "MIN_CPUS", Detail, |job| Cell::number(job.detail().min_cpus_per_node)),
    Field::new("NumTasks", "TASKS", Detail, |job| Cell::number(job.detail().tasks)),
    Field::new("cpus-per-task,CPUsPerTask", "CPUS_PER_TASK", Detail, |job| Cell::number(job.detail().cpus_per_task)),
    Field::new("NTPerNode", "NTASKS_PER_NODE", Detail, |job| {
        Cell::number(job.resources().ntasks_per_node.unwrap_or(0))
    }),
    Field::new("NTPerSocket", "NTASKS_PER_SOCKET", Detail, |job| {
        Cell::number_or(job.resources().ntasks_per_socket, NOT_APPLICABLE)
    }),
    Field::new("NTPerCore", "NTASKS_PER_CORE", Detail, |job| {
        Cell::number_or(job.resources().ntasks_per_core, NOT_APPLICABLE)
    }),
    Field::new("H,Sockets", "SOCKETS_PER_NODE", Detail, |job| Cell::number_or(job.resources().sockets_per_node, "*")),
    Field::new("I,Cores", "CORES_PER_SOCKET", Detail, |job| Cell::number_or(job.resources().cores_per_socket, "*")),
    Field::new("J,Threads", "THREADS_PER_CORE", Detail, |job| Cell::number_or(job.resources().threads_per_core, "*")),
    Field::new("z,SCT", "S:C:T", Detail, JobRow::sockets_cores_threads),
    Field::new("m,MinMemory", "MIN_MEMORY", Detail, |job| {
        Cell::Megabytes(job.detail().mem_per_node.or(job.detail().mem_per_cpu).unwrap_or(0))
    }),
    Field::new("d,MinTmpDisk", "MIN_TMP_DISK", Detail, |job| Cell::Megabytes(job.resources().tmp_disk.unwrap_or(0))),
    Field::new("W,Licenses", "LICENSES", Detail, |job| Cell::or_null(&job.options().licenses)),
    Field::new("LicensesAlloc", "LICENSES_ALLOC", Detail, |job| Cell::or(job.held_licenses(), NULL)),
    Field::new("tres-alloc,tres", "TRES_ALLOC", Detail, |job| Cell::text(job.detail().tres())),
    Field::new("tres-per-job", "TRES_PER_JOB", Detail, |job| job.tres_option("TresPerJob")),
    Field::new("b,tres-per-node,gres", "TRES_PER_NODE", Detail, |job| job.tres_option("TresPerNode")),
    Field::new("tres-per-socket", "TRES_PER_SOCKET", Detail, |job| job.tres_option("TresPerSocket")),
    Field::new("tres-per-task", "TRES_PER_TASK", Detail, |job| job.tres_option("TresPerTask")),
    Field::new("cpus-per-tres", "CPUS_PER_TRES", Detail, |job| job.tres_option("CpusPerTres")),
    Field::new("mem-per-tres", "MEM_PER_TRES", Detail, |job| job.tres_option("MemPerTres")),
    Field::new("tres-bind", "TRES_BIND", Detail, |job| job.tres_option("TresBind")),
    Field::new("tres-freq", "TRES_FREQ", Detail, |job| job.tres_option("TresFreq")),
    Field::new("o,Command", "COMMAND", Detail, |job| path(&job.options().command, NULL)),
    Field::new("SubmitLine", "SUBMIT_LINE", Detail, |job| path(&job.options().submit_line, NULL)),
    Field::new("Z,WorkDir", "WORK_DIR", Detail, |job| path(&job.options().work_dir, NULL)),
    Field::new("STDIN", "STDIN", Detail, |job| path(&job.detail().stdin, NOT_APPLICABLE)),
    Field::new("STDOUT", "STDOUT", Detail, |job| path(&job.detail().stdout, NOT_APPLICABLE)),
    Field::new("STDERR", "STDERR", Detail, |job| path(&job.detail().stderr, NOT_APPLICABLE)),
    Field::new("BatchFlag", "BATCH_FLAG", Detail, |job| Cell::number(job.detail().kind == JobKind::Batch)),
    Field::new("AllocNodes", "ALLOC_NODES", Detail, |job| Cell::text(&job.detail().submit_host)),
    Field::new("k,Comment", "COMMENT", Detail, |job| Cell::or_null(&job.options().comment)),
    Field::new("admin_comment", "ADMIN_COMMENT", Detail, |job| Cell::or_null(&job.options().admin_comment)),
    Field::new("s,Sluid", "SLUID", Detail, |job| {
        Cell::text(job.detail().sluid.map(|sluid| sluid.to_string()).unwrap_or_default())
    }),
    Field::new("Exclusive", "EXCLUSIVE", Detail, |job| Cell::text(&job.detail().exclusive)),
    Field::new("X,CoreSpec", "CORE_SPEC", Detail, |job| match job.resources().thread_spec {
        Some(threads) => Cell::text(format!("{threads} Threads")),
        None => Cell::number_or(job.resources().core_spec, NOT_APPLICABLE),
    }),
    Field::new("AllocSID", "ALLOC_SID", Detail, |job| Cell::number(job.options().submit_session)),
    Field::new("CronJob", "CRON_JOB", Detail, |job| {
        Cell::text(if job.options().crontab.is_some() { "Yes" } else { "No" })
    }),
    Field::new("SegmentSize", "SEGMENT_SIZE", Detail, |job| Cell::number_or(job.resources().segment, NOT_APPLICABLE)),
    Field::new("LastSchedEval", "LAST_SCHED_EVAL", Detail, |job| {
        Cell::time_or(Some(job.detail().last_considered), NOT_APPLICABLE)
    }),
    Field::new("ResizeTime", "RESIZE_TIME", Detail, |job| Cell::time_or(job.detail().resized, NOT_APPLICABLE)),
    // Most of these are not recorded. Formats name them, so they print as having no value.
    Field::new("BurstBuffer", "BURST_BUFFER", Summary, |_| Cell::text(NULL)),
    Field::new("Container", "CONTAINER", Summary, |_| Cell::text(NULL)),
    Field::new("MCSLabel", "MCSLABEL", Detail, |job| Cell::or_null(&job.resources().mcs_label)),
    Field::new("Network", "NETWORK", Detail, |job| Cell::or_null(&job.options().network)),
    Field::new("system_comment", "SYSTEM_COMMENT", Summary, |_| Cell::text(NULL)),
    Field::new("BurstBufferState", "BURST_BUFFER_STATE", Summary, |_| Cell::text(NULL)),
    Field::new("ClusterFeature", "CLUSTER_FEATURES", Summary, |_| Cell::text(NULL)),
    Field::new("ContainerID", "CONTAINERID", Summary, |_| Cell::text(NULL)),
    Field::new("ContainerType", "CONTAINERTYPE", Summary, |_| Cell::text(NULL)),
    Field::new("BoardsPerNode", "BOARDS_PER_NODE", Summary, |_| Cell::number(0)),
    Field::new("Profile", "PROFILE", Summary, |_| Cell::text("NotSet")),
    Field::new("DelayBoot", "DELAY_BOOT", Summary, |_| Cell::Seconds(0)),
    Field::new("NTPerBoard", "NTASKS_PER_BOARD", Summary, |_| Cell::number(0)),
    Field::new("Origin,OriginRaw", "ORIGIN", Summary, |_| Cell::text(NOT_APPLICABLE)),
    Field::new("SiblingsActive,SiblingsActiveRaw", "ACTIVE_SIBLINGS", Summary, |_| Cell::text(NOT_APPLICABLE)),
    Field::new("SiblingsViable,SiblingsViableRaw", "VIABLE_SIBLINGS", Summary, |_| Cell::text(NOT_APPLICABLE)),
    Field::new("SPerBoard", "SOCKETS_PER_BOARD", Summary, |_| Cell::number(0)),
    Field::new("Reboot", "REBOOT", Detail, |job| Cell::number(job.options().reboot)),
];
