//! Makes the record of a past job, or of one of its steps, from a row of sacct.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use nix::unistd::User;
use proto::accounting::{Consumption, JobRecord, Measured, Peak, StepRecord, TresAmounts, TresName};
use proto::{Exit, JobState, StepId, Time};

use super::folder::{Table, needed_number};
use crate::sacct_file::{BadCell, Column, Row};

pub(super) const NEEDED: [&str; 10] =
    ["JobID", "JobIDRaw", "User", "Account", "Partition", "Submit", "Start", "End", "State", "AllocTRES"];

/// Declares a column for each field of sacct that is read, and the list of their names.
macro_rules! columns {
    ($($column:ident: $name:literal,)*) => {
        const PLAIN_FIELDS: &[&str] = &[$($name),*];

        struct Columns { $($column: Column,)* }

        impl Columns {
            fn of(table: &Table) -> Self {
                Self { $($column: table.column($name),)* }
            }
        }
    };
}

columns! {
    id: "JobID",
    raw_id: "JobIDRaw",
    name: "JobName",
    user: "User",
    uid: "UID",
    group: "Group",
    gid: "GID",
    account: "Account",
    partition: "Partition",
    qos: "QOS",
    qos_requested: "QOSREQ",
    wckey: "WCKey",
    mcs_label: "McsLabel",
    reservation: "Reservation",
    state: "State",
    reason: "Reason",
    exit: "ExitCode",
    derived_exit: "DerivedExitCode",
    failed_node: "FailedNode",
    priority: "Priority",
    flags: "Flags",
    restarts: "Restarts",
    submit: "Submit",
    eligible: "Eligible",
    start: "Start",
    end: "End",
    suspended: "Suspended",
    time_limit: "Timelimit",
    nodes: "NodeList",
    requested: "ReqTRES",
    allocated: "AllocTRES",
    constraints: "Constraints",
    licenses: "Licenses",
    comment: "Comment",
    admin_comment: "AdminComment",
    extra: "Extra",
    work_dir: "WorkDir",
    submit_line: "SubmitLine",
    stdin: "StdIn",
    stdout: "StdOut",
    stderr: "StdErr",
    tasks: "NTasks",
    layout: "Layout",
    user_cpu: "UserCPU",
    system_cpu: "SystemCPU",
}

/// Each measure's extreme, its node and task, and its mean.
const MEASURES: [[&str; 4]; 6] = [
    ["MinCPU", "MinCPUNode", "MinCPUTask", "AveCPU"],
    ["MaxRSS", "MaxRSSNode", "MaxRSSTask", "AveRSS"],
    ["MaxVMSize", "MaxVMSizeNode", "MaxVMSizeTask", "AveVMSize"],
    ["MaxPages", "MaxPagesNode", "MaxPagesTask", "AvePages"],
    ["MaxDiskRead", "MaxDiskReadNode", "MaxDiskReadTask", "AveDiskRead"],
    ["MaxDiskWrite", "MaxDiskWriteNode", "MaxDiskWriteTask", "AveDiskWrite"],
];

/// Every field that is read.
pub(super) fn fields() -> impl Iterator<Item = &'static str> {
    PLAIN_FIELDS.iter().copied().chain(MEASURES.into_iter().flatten())
}

pub(super) struct RowReader {
    columns: Columns,
    measures: [[Column; 4]; 6],
    zone: TimeZone,
    /// The uid and gid of the names that a file without ids has.
    users: HashMap<String, Option<(u32, u32)>>,
}

impl RowReader {
    pub fn new(table: &Table, zone: TimeZone) -> Self {
        let mut columns = Columns::of(table);
        columns.time_limit = columns.time_limit.or(table.column("TimelimitRaw"));
        let measures = MEASURES.map(|names| names.map(|name| table.column(name)));
        Self { columns, measures, zone, users: HashMap::new() }
    }

    /// For a step's row, the raw id of its job.
    pub fn job_of_step<'a>(&self, row: &'a Row) -> Option<&'a str> {
        let (job, _) = row.text(self.columns.raw_id).split_once('.')?;
        // Both ids of a step have the dot, so one that a spreadsheet has made a decimal is not taken for a step.
        row.text(self.columns.id).contains('.').then_some(job)
    }

    pub fn has_restarts(&self) -> bool {
        self.columns.restarts.is_present()
    }

    /// Nothing if it has not ended.
    pub fn job(&mut self, row: &Row) -> Result<Option<JobRecord>, BadCell> {
        let (state, cancelled_by) = self.state(row)?;
        if state.is_active() {
            return Ok(None);
        }
        let (uid, gid) = self.owner(row)?;
        let columns = &self.columns;
        let text = |column| row.text(column).to_owned();
        let allocated = amounts(row, columns.allocated)?;
        let nodes = self.nodes(row);
        // Older releases give a job that never ran its end as its start.
        let has_run = !allocated.is_empty() || !nodes.is_empty();
        let start = if has_run { row.time(columns.start, &self.zone)? } else { None };
        let submit = self.needed_time(row, columns.submit)?;
        let end = self.needed_time(row, columns.end)?;
        let mut job = JobRecord {
            id: needed_number(row, columns.raw_id)?,
            attempt: row.number(columns.restarts)?.unwrap_or(0),
            name: text(columns.name),
            uid,
            gid,
            user: row.name(columns.user).unwrap_or_else(|| uid.to_string()),
            group: row.name(columns.group).unwrap_or_else(|| gid.to_string()),
            account: row.text(columns.account).to_lowercase(),
            partition: text(columns.partition),
            qos: row.text(columns.qos).to_lowercase(),
            qos_requested: row.text(columns.qos_requested).to_lowercase(),
            wckey: text(columns.wckey),
            mcs_label: text(columns.mcs_label),
            reservation: text(columns.reservation),
            state,
            cancelled_by,
            reason: row.name(columns.reason).filter(|reason| reason != "None").unwrap_or_default(),
            exit: exit(row, columns.exit)?,
            derived_exit: exit(row, columns.derived_exit)?,
            failed_node: text(columns.failed_node),
            priority: row.number(columns.priority)?.unwrap_or(0),
            backfilled: row.text(columns.flags).contains("SchedBackfill"),
            submit,
            eligible: row.time(columns.eligible, &self.zone)?,
            start,
            end: Some(end.max(start.unwrap_or(end))),
            suspended_seconds: micros(row, columns.suspended)? / 1_000_000,
            time_limit: row.time_limit(columns.time_limit)?.filter(|minutes| *minutes > 0),
            nodes,
            requested: amounts(row, columns.requested)?,
            allocated,
            constraints: text(columns.constraints),
            licenses: text(columns.licenses),
            comment: text(columns.comment),
            admin_comment: text(columns.admin_comment),
            extra: text(columns.extra),
            work_dir: text(columns.work_dir).into(),
            submit_line: text(columns.submit_line).into(),
            stdin: text(columns.stdin).into(),
            stdout: text(columns.stdout).into(),
            stderr: text(columns.stderr).into(),
            ..JobRecord::default()
        };
        job.suspended_seconds = job.suspended_seconds.min(end.abs_diff(start.unwrap_or(end)));
        set_family(&mut job, row.text(columns.id)).ok_or_else(|| row.bad(columns.id, "an id that fits JobIDRaw"))?;
        Ok(Some(job))
    }

    /// A step whose end was lost is taken to have ended with its job.
    pub fn step(&self, row: &Row, job: &JobRecord) -> Result<StepRecord, BadCell> {
        let columns = &self.columns;
        // A component of a heterogeneous step has `+N` behind its number.
        let id = row.text(columns.raw_id).split(['.', '+']).nth(1).and_then(StepId::parse);
        let (state, cancelled_by) = self.state(row)?;
        let tasks = row.number(columns.tasks)?.unwrap_or(1);
        Ok(StepRecord {
            id: id.ok_or_else(|| row.bad(columns.raw_id, "the id of a step"))?,
            name: row.text(columns.name).to_owned(),
            state: if state.is_active() { JobState::Cancelled } else { state },
            cancelled_by,
            exit: exit(row, columns.exit)?,
            start: self.needed_time(row, columns.start)?,
            end: row.time(columns.end, &self.zone)?.or(job.end),
            time_limit: row.time_limit(columns.time_limit)?.filter(|minutes| *minutes > 0),
            nodes: self.nodes(row),
            tasks,
            distribution: row.text(columns.layout).to_owned(),
            allocated: amounts(row, columns.allocated)?,
            submit_line: row.text(columns.submit_line).into(),
            measured: self.measured(row, tasks)?,
            ..StepRecord::default()
        })
    }

    fn needed_time(&self, row: &Row, column: Column) -> Result<Time, BadCell> {
        row.time(column, &self.zone)?.ok_or_else(|| row.bad(column, "a time"))
    }

    fn nodes(&self, row: &Row) -> String {
        row.name(self.columns.nodes).filter(|nodes| !nodes.eq_ignore_ascii_case("None assigned")).unwrap_or_default()
    }

    fn state(&self, row: &Row) -> Result<(JobState, Option<u32>), BadCell> {
        let by = row.text(self.columns.state).split_whitespace().nth(2).and_then(|uid| uid.parse().ok());
        Ok((row.state(self.columns.state)?, by))
    }

    fn owner(&mut self, row: &Row) -> Result<(u32, u32), BadCell> {
        let uid = row.number(self.columns.uid)?;
        let gid = row.number(self.columns.gid)?;
        if let Some(ids) = uid.zip(gid) {
            return Ok(ids);
        }
        let name = row.text(self.columns.user);
        let look_up = || User::from_name(name).ok().flatten().map(|user| (user.uid.as_raw(), user.gid.as_raw()));
        match (*self.users.entry(name.to_owned()).or_insert_with(look_up), uid) {
            (Some((own_uid, own_gid)), _) => Ok((uid.unwrap_or(own_uid), gid.unwrap_or(own_gid))),
            (None, Some(uid)) => Ok((uid, uid)),
            (None, None) => Err(row.bad(self.columns.user, "a user of this host, and the row has no UID")),
        }
    }

    fn measured(&self, row: &Row, tasks: u32) -> Result<Option<Measured>, BadCell> {
        let peak = |[extreme, node, task, mean]: [Column; 4], read: fn(&Row, Column) -> Result<u64, BadCell>| {
            Ok::<_, BadCell>(Peak {
                value: read(row, extreme)?,
                node: row.text(node).to_owned(),
                task: row.number(task)?,
                total: read(row, mean)?.saturating_mul(tasks.into()),
                ..Peak::default()
            })
        };
        let [cpu, rss, vm_size, pages, read, written] = self.measures;
        let user_micros = micros(row, self.columns.user_cpu)?;
        let system_micros = micros(row, self.columns.system_cpu)?;
        let measured = Measured {
            consumed: Consumption { user_micros, system_micros, ..Consumption::default() },
            least_cpu: peak(cpu, micros)?,
            rss: peak(rss, size)?,
            vm_size: peak(vm_size, size)?,
            pages: peak(pages, size)?,
            read: peak(read, size)?,
            written: peak(written, size)?,
            ..Measured::default()
        };
        Ok(if measured == Measured::default() { None } else { Some(measured) })
    }
}

/// From `7`, `7+1`, `7_3` or `7_[4-9%2]`.
fn set_family(job: &mut JobRecord, label: &str) -> Option<()> {
    if let Some((array, tasks)) = label.split_once('_') {
        job.array_id = Some(array.parse().ok()?);
        match tasks.strip_prefix('[') {
            Some(folded) => job.array_pending = Some(folded.trim_end_matches(']').to_owned()),
            None => job.array_task = Some(tasks.parse().ok()?),
        }
    } else if let Some((first, _)) = label.split_once('+') {
        job.het_id = Some(first.parse().ok().filter(|first| *first <= job.id)?);
    } else if label.parse() != Ok(job.id) {
        return None;
    }
    Some(())
}

/// Slurm lists the energy that a job has used among what it held.
fn amounts(row: &Row, column: Column) -> Result<TresAmounts, BadCell> {
    let mut tres = row.tres(column)?;
    tres.remove(&TresName::Energy);
    Ok(tres.to_amounts())
}

fn exit(row: &Row, column: Column) -> Result<Exit, BadCell> {
    let text = row.text(column);
    if text.is_empty() {
        return Ok(Exit::default());
    }
    let read = || {
        let (code, signal) = text.split_once(':')?;
        Some(Exit { code: code.parse().ok()?, signal: signal.parse().ok()? })
    };
    read().ok_or_else(|| row.bad(column, "a code and a signal, such as 1:0"))
}

/// `[DAYS-][HOURS:]MINUTES:SECONDS[.FRACTION]`.
fn micros(row: &Row, column: Column) -> Result<u64, BadCell> {
    let text = row.text(column);
    if text.is_empty() || text == "INVALID" {
        return Ok(0);
    }
    let (clock, fraction) = text.split_once('.').unwrap_or((text, ""));
    let read = || {
        let seconds = conf::units::parse_seconds(clock).ok()??;
        let mut digits = fraction.chars().chain(std::iter::repeat('0')).take(6);
        let fraction = digits.try_fold(0, |sum, digit| Some(sum * 10 + u64::from(digit.to_digit(10)?)))?;
        seconds.checked_mul(1_000_000)?.checked_add(fraction)
    };
    read().filter(|_| clock.contains(':')).ok_or_else(|| row.bad(column, "a length of time such as 01:30:00"))
}

/// A number of bytes, with or without a unit.
fn size(row: &Row, column: Column) -> Result<u64, BadCell> {
    let text = row.text(column);
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = ["", "K", "M", "G", "T", "P"].iter().position(|unit| unit.eq_ignore_ascii_case(&text[digits.len()..]));
    match (digits.parse::<f64>(), power) {
        _ if text.is_empty() => Ok(0),
        (Ok(number @ 0.0..), Some(power)) => Ok((number * 1024_f64.powi(power as i32)).round() as u64),
        _ => Err(row.bad(column, "a size such as 1.50G")),
    }
}
