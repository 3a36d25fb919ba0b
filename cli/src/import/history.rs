//! Reads the history of jobs and steps, and hands it on in slices.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proto::accounting::JobRecord;
use proto::{JobId, JobState};

use super::folder::{Folder, JOBS};
use super::past_job::{NEEDED, RowReader};
use super::report::Part;
use crate::failure::Failure;
use crate::sacct_file::{Row, SacctFile};

/// A slice is one commit, which other users' commits wait for.
const SLICE_ROWS: usize = 4000;
const SLICE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Summary {
    pub jobs: Part,
    pub steps: Part,
    pub highest_id: JobId,
    /// Of the arrays that still have waiting tasks.
    pub arrays: BTreeMap<JobId, EndedTasks>,
}

#[derive(Default)]
pub(super) struct EndedTasks {
    /// Whether each task's last attempt completed.
    pub completed: BTreeMap<u32, bool>,
    /// Some were cancelled together, while they waited.
    pub has_cancelled: bool,
}

struct Reader {
    rows: RowReader,
    summary: Summary,
    waiting: BTreeSet<JobId>,
    /// The next attempt of each job that may have been requeued, for a file that does not number them.
    next_attempts: HashMap<JobId, u32>,
    slice: Vec<JobRecord>,
    /// Whether the last job's row has become the slice's last record.
    takes_steps: bool,
    has_unreadable: bool,
}

/// `waiting` has the ids of the jobs that still wait. Reading stops when `send` gives false.
pub(super) fn read(
    folder: &Folder,
    waiting: BTreeSet<JobId>,
    mut send: impl FnMut(Vec<JobRecord>) -> bool,
) -> Result<Summary, Failure> {
    let Some(source) = folder.reader(JOBS)? else { return Ok(Summary::default()) };
    let mut table = folder.with_fields(JOBS, SacctFile::open(source), &NEEDED)?;
    let mut reader = Reader {
        rows: RowReader::new(&table, folder.zone.clone()),
        summary: Summary::default(),
        waiting,
        next_attempts: HashMap::new(),
        slice: Vec::new(),
        takes_steps: false,
        has_unreadable: false,
    };
    for &line in &table.lines_above {
        reader.summary.jobs.read += 1;
        reader.summary.jobs.leave_out_row(JOBS, line, "above the header", None);
    }
    let mut rows = 0;
    let mut bytes = 0;
    while let Some(row) = table.next_row().map_err(|cause| folder.unusable(JOBS, cause))? {
        let row = match row {
            Ok(row) => row,
            Err(bad) => {
                reader.summary.jobs.read += 1;
                reader.has_unreadable = true;
                reader.summary.jobs.leave_out_malformed(JOBS, table.line, &bad);
                continue;
            }
        };
        let job_of_step = reader.rows.job_of_step(&row);
        if rows >= SLICE_ROWS || bytes >= SLICE_BYTES {
            if !send(reader.cut(job_of_step.is_some())) {
                return Ok(reader.summary);
            }
            rows = 0;
            bytes = 0;
        }
        rows += 1;
        bytes += row.bytes();
        match job_of_step {
            Some(job) => reader.add_step(&row, job, table.line),
            None => reader.add_job(&row, table.line),
        }
    }
    if reader.has_unreadable && reader.summary.highest_id == 0 {
        return Err(folder
            .unusable(JOBS, "none of its jobs can be read")
            .note(reader.summary.jobs.causes().join("\n")));
    }
    send(reader.slice);
    Ok(reader.summary)
}

impl Reader {
    /// Before a step, the next slice begins with that step's job again.
    fn cut(&mut self, is_before_step: bool) -> Vec<JobRecord> {
        let mut slice = std::mem::take(&mut self.slice);
        if is_before_step
            && self.takes_steps
            && let Some(last) = slice.last_mut()
        {
            let steps = std::mem::take(&mut last.steps);
            self.slice.push(last.clone());
            last.steps = steps;
        }
        slice
    }

    fn add_job(&mut self, row: &Row, line: usize) {
        self.summary.jobs.read += 1;
        self.takes_steps = false;
        let mut job = match self.rows.job(row) {
            Ok(Some(job)) => job,
            Ok(None) => return self.summary.jobs.leave_out_row(JOBS, line, "it had not ended", None),
            Err(bad) => {
                self.has_unreadable = true;
                return self.summary.jobs.leave_out_unreadable(JOBS, line, &bad);
            }
        };
        if !self.rows.has_restarts() {
            job.attempt = self.next_attempts.remove(&job.id).unwrap_or(0);
            if matches!(job.state, JobState::Requeued | JobState::Preempted | JobState::NodeFail) {
                self.next_attempts.insert(job.id, job.attempt.saturating_add(1));
            }
        }
        if let Some(array) = job.array_id.filter(|array| self.waiting.contains(array)) {
            let ended = self.summary.arrays.entry(array).or_default();
            ended.has_cancelled |= job.array_task.is_none();
            ended.completed.extend(job.array_task.map(|task| (task, job.state == JobState::Completed)));
        }
        self.summary.highest_id = self.summary.highest_id.max(job.id);
        self.slice.push(job);
        self.takes_steps = true;
    }

    fn add_step(&mut self, row: &Row, job_id: &str, line: usize) {
        let steps = &mut self.summary.steps;
        steps.read += 1;
        let job = match self.slice.last_mut() {
            Some(job) if self.takes_steps && job_id.parse() == Ok(job.id) => job,
            _ => return steps.leave_out_row(JOBS, line, "its job is left out, or is not in the row above", None),
        };
        match self.rows.step(row, job) {
            Ok(step) => job.steps.push(step),
            Err(bad) => steps.leave_out_unreadable(JOBS, line, &bad),
        }
    }
}
