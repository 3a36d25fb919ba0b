//! What squeue has a line for.

use std::ops::Deref;
use std::rc::Rc;

use proto::query::{JobGroup, JobInfo, JobList};

/// A job, or under `--array` one of the tasks that it stands for.
pub(super) struct JobRow {
    job: Rc<JobInfo>,
    pub task: Option<u32>,
}

impl JobRow {
    pub fn reason_in_brackets(&self) -> String {
        format!("({})", self.reason)
    }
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
    let split = |job: JobInfo| match &job.detail().priorities[..] {
        [] | [_] => vec![job],
        several => several
            .iter()
            .filter(|(partition, _)| wanted.is_empty() || wanted.contains(partition))
            .map(|(partition, priority)| JobInfo { partition: partition.clone(), priority: *priority, ..job.clone() })
            .collect(),
    };
    jobs.into_iter().flat_map(split).collect()
}

impl Deref for JobRow {
    type Target = JobInfo;

    fn deref(&self) -> &JobInfo {
        &self.job
    }
}
