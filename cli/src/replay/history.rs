//! Turns sacct's rows into jobs to replay, and into the schedule that they really had.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use ctld::replay::{Attempt, Fate, PastJob};
use itertools::Itertools;
use jiff::tz::TimeZone;
use proto::accounting::TresName;
use proto::{JobState, Time};

use crate::sacct_file::{BadCell, BadLine, Column, FileError, Row, SacctFile};

/// A longer run is the record of a job whose end was lost.
const MOST_RUN_SECONDS: u64 = 366 * 24 * 3600;

#[derive(Debug, thiserror::Error)]
pub(super) enum HistoryError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("it lacks {0}; add that to sacct's --format")]
    Columns(String),
}

/// Why a row is not replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(super) enum Unused {
    #[strum(to_string = "above the header")]
    AboveHeader,
    #[strum(to_string = "not a row of the table")]
    Malformed,
    #[strum(to_string = "unreadable {column}")]
    Unreadable { column: &'static str },
    #[strum(to_string = "a step, which is part of its job")]
    Step,
    #[strum(to_string = "a job that never ran")]
    NeverRan,
    #[strum(to_string = "a repeat of an earlier row")]
    Repeat,
    #[strum(to_string = "a preempted attempt, whose job is replayed once")]
    Preempted,
}

pub(super) struct UnusedRows {
    pub count: usize,
    pub first_line: usize,
    /// What is wrong with the first, where the cause does not say it all.
    pub detail: Option<String>,
}

#[derive(Default)]
pub(super) struct History {
    /// In the order of their arrival.
    pub jobs: Vec<PastJob>,
    /// What really happened, if every job has a start time.
    pub recorded: Option<Vec<Attempt>>,
    pub unused: BTreeMap<Unused, UnusedRows>,
}

/// A usable row.
struct Entry {
    line: usize,
    job: PastJob,
    start: Option<Time>,
    gpus_held: f64,
    was_preempted: bool,
}

struct Columns {
    id: Column,
    user: Column,
    partition: Column,
    submit: Column,
    elapsed: Column,
    time_limit: Column,
    requested: Column,
    state: Column,
    account: Column,
    qos: Column,
    eligible: Column,
    start: Column,
    allocated: Column,
    constraints: Column,
}

impl Columns {
    fn of(file: &SacctFile<impl BufRead>) -> Result<Self, HistoryError> {
        let columns = Self {
            id: file.column("JobID").or(file.column("JobIDRaw")),
            user: file.column("User"),
            partition: file.column("Partition"),
            submit: file.column("Submit"),
            elapsed: file.column("ElapsedRaw").or(file.column("Elapsed")),
            time_limit: file.column("Timelimit").or(file.column("TimelimitRaw")),
            requested: file.column("ReqTRES"),
            state: file.column("State"),
            account: file.column("Account"),
            qos: file.column("QOS"),
            eligible: file.column("Eligible"),
            start: file.column("Start"),
            allocated: file.column("AllocTRES"),
            constraints: file.column("Constraints"),
        };
        let Self { user, partition, submit, elapsed, time_limit, requested, state, .. } = columns;
        let needed = [user, partition, submit, elapsed, time_limit, requested, state];
        let missing = needed.iter().filter(|column| !column.is_present()).map(|column| column.name).join(", ");
        if missing.is_empty() { Ok(columns) } else { Err(HistoryError::Columns(missing)) }
    }

    /// Nothing for a job that never ran.
    fn read(&self, row: &Row, line: usize, zone: &TimeZone) -> Result<Option<Entry>, BadCell> {
        let state = row.state(self.state)?;
        let seconds = row.seconds(self.elapsed)?;
        let may_not_have_run = [JobState::Pending, JobState::Cancelled, JobState::Deadline, JobState::BootFail];
        if seconds == 0 && may_not_have_run.contains(&state) {
            return Ok(None);
        }
        let start = row.time(self.start, zone)?;
        if seconds == 0 && self.start.is_present() && start.is_none() {
            return Ok(None);
        }
        if seconds > MOST_RUN_SECONDS {
            return Err(row.bad(self.elapsed, "a run of a year or less"));
        }
        let submit = row.time(self.submit, zone)?.ok_or_else(|| row.bad(self.submit, "a time"))?;
        let requested = row.tres(self.requested)?;
        if requested.is_empty() {
            return Err(row.bad(self.requested, "a request for anything"));
        }
        let allocated = row.tres(self.allocated)?;
        let held = if allocated.is_empty() { &requested } else { &allocated };
        let gpus_held = PastJob::gpus_in(held).to_f64();
        let job = PastJob {
            id: row.name(self.id).ok_or_else(|| row.bad(self.id, "an id"))?,
            user: row.name(self.user).ok_or_else(|| row.bad(self.user, "a name"))?,
            account: row.name(self.account).map(|name| name.to_lowercase()),
            qos: row.name(self.qos).map(|name| name.to_lowercase()),
            partition: row.name(self.partition),
            constraints: row.name(self.constraints),
            // Holds, dependencies and `--begin` are not in the history, but the time at which they ended is.
            arrival: row.time(self.eligible, zone)?.map_or(submit, |eligible| eligible.max(submit)),
            run_seconds: seconds.cast_signed(),
            time_limit: row.time_limit(self.time_limit)?,
            was_spread: allocated.get(&TresName::Node) > requested.get(&TresName::Node).max(1),
            timed_out: state == JobState::Timeout,
            requested,
        };
        Ok(Some(Entry { line, job, start, gpus_held, was_preempted: state == JobState::Preempted }))
    }
}

impl Entry {
    fn attempt(&self, job: usize, fate: Fate) -> Option<Attempt> {
        let start = self.start?;
        Some(Attempt {
            job,
            account: self.job.account.clone(),
            queued: self.job.arrival.min(start),
            start,
            end: start + self.job.run_seconds,
            gpus: self.gpus_held,
            fate,
            preemptions: self.was_preempted.into(),
            lost_seconds: if self.was_preempted { self.job.run_seconds } else { 0 },
        })
    }
}

impl History {
    /// `zone` is that of the times which name none.
    pub fn read(source: impl BufRead, zone: &TimeZone) -> Result<Self, HistoryError> {
        let mut file = SacctFile::open(source)?;
        let columns = Columns::of(&file)?;
        let mut history = Self::default();
        for &line in &file.lines_above {
            history.leave_out(Unused::AboveHeader, line, None);
        }
        let mut entries = Vec::<Entry>::new();
        // Files for neighbouring months both have the jobs that ran across the turn. The longer run is the newer.
        let mut places = HashMap::new();
        while let Some(row) = file.next_row().map_err(FileError::from)? {
            let Some(entry) = history.take(&columns, row, file.line, zone) else { continue };
            let place = *places.entry((entry.job.id.clone(), entry.job.arrival, entry.start)).or_insert(entries.len());
            if place == entries.len() {
                entries.push(entry);
                continue;
            }
            history.leave_out(Unused::Repeat, file.line, None);
            if entry.job.run_seconds > entries[place].job.run_seconds {
                entries[place] = entry;
            }
        }
        history.join_attempts(entries);
        Ok(history)
    }

    fn take(&mut self, columns: &Columns, row: Result<Row, BadLine>, line: usize, zone: &TimeZone) -> Option<Entry> {
        let (cause, detail) = match row {
            Err(bad) => (Unused::Malformed, Some(bad.to_string())),
            Ok(row) if row.text(columns.id).contains('.') => (Unused::Step, None),
            Ok(row) => match columns.read(&row, line, zone) {
                Ok(Some(entry)) => return Some(entry),
                Ok(None) => (Unused::NeverRan, None),
                Err(bad) => (Unused::Unreadable { column: bad.column }, Some(bad.to_string())),
            },
        };
        self.leave_out(cause, line, detail);
        None
    }

    fn leave_out(&mut self, cause: Unused, line: usize, detail: Option<String>) {
        self.unused.entry(cause).or_insert(UnusedRows { count: 0, first_line: line, detail }).count += 1;
    }

    /// A preemption was the old scheduler's doing. So a job that ran again after one arrives when it first did, and
    /// asks for its last run.
    fn join_attempts(&mut self, mut entries: Vec<Entry>) {
        // The sort is stable, so jobs of one second keep the file's order, and not the order in which they started.
        entries.sort_by_key(|entry| entry.job.arrival);
        let mut recorded = Vec::<Option<Attempt>>::new();
        // By id: the job's place, and the place and line of its preempted attempt.
        let mut preempted = HashMap::<String, (usize, usize, usize)>::new();
        for entry in entries {
            let earlier = preempted.remove(&entry.job.id);
            let place = earlier.map_or(self.jobs.len(), |(place, ..)| place);
            if entry.was_preempted {
                preempted.insert(entry.job.id.clone(), (place, recorded.len(), entry.line));
            }
            recorded.push(entry.attempt(place, if entry.was_preempted { Fate::CutShort } else { Fate::Finished }));
            let Some((_, attempt, line)) = earlier else {
                self.jobs.push(entry.job);
                continue;
            };
            self.jobs[place] = PastJob { arrival: self.jobs[place].arrival, ..entry.job };
            self.leave_out(Unused::Preempted, line, None);
            if let Some(attempt) = &mut recorded[attempt] {
                attempt.fate = Fate::Requeued;
            }
        }
        self.recorded = recorded.into_iter().collect();
    }
}
