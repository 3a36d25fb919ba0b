//! What squeue has a line for.

use std::ops::Deref;
use std::rc::Rc;

use proto::JobId;
use proto::query::{JobGroup, JobInfo, JobList};

/// What the rows of one group or array have in common.
struct Common {
    job: JobInfo,
    reason_in_brackets: String,
}

/// A job, or under `--array` one of the tasks that it stands for. It dereferences to what its group has in common.
pub(super) struct JobRow {
    common: Rc<Common>,
    pub task: Option<u32>,
    pub id: JobId,
    pub name: Box<str>,
    pub priority: u32,
    pub time_limit: Option<u32>,
    pub nodelist: Box<str>,
    pub elapsed: u64,
}

impl Common {
    fn new(job: JobInfo) -> Rc<Self> {
        Rc::new(Self { reason_in_brackets: format!("({})", job.reason), job })
    }
}

impl JobRow {
    pub fn reason_in_brackets(&self) -> &str {
        &self.common.reason_in_brackets
    }
}

/// By rising id.
pub(super) fn rows(list: JobList, each_task: bool) -> Vec<JobRow> {
    let grouped: usize = list.groups.iter().map(|group| group.ids.len()).sum();
    let mut rows = Vec::with_capacity(list.jobs.len() + grouped);
    for common in list.jobs.into_iter().map(Common::new) {
        let job = &common.job;
        let JobInfo { id, priority, time_limit, elapsed, .. } = *job;
        let row = |task| {
            let name = job.name.as_str().into();
            let nodelist = job.nodelist.as_str().into();
            JobRow { common: common.clone(), task, id, name, priority, time_limit, nodelist, elapsed }
        };
        match job.array.as_ref().filter(|part| each_task || !part.folded) {
            Some(part) => rows.extend(part.indexes().map(Some).map(row)),
            None => rows.push(row(None)),
        }
    }
    for JobGroup { like, ids, names, priorities, time_limits, nodelists, elapsed } in list.groups {
        let common = Common::new(like);
        let mut runs = nodelists.into_iter().zip(elapsed);
        for ((id, name), (priority, time_limit)) in
            ids.into_iter().zip(names).zip(priorities.into_iter().zip(time_limits))
        {
            let (nodelist, elapsed) = runs.next().unwrap_or_default();
            let common = common.clone();
            let name = name.into();
            let nodelist = nodelist.into();
            rows.push(JobRow { common, task: None, id, name, priority, time_limit, nodelist, elapsed });
        }
    }
    rows.sort_by_key(|row| row.id);
    rows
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
        &self.common.job
    }
}
