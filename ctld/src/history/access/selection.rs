//! Finding the jobs that a user names, in the queue and the history alike, if the user may look into them.

use conf::TaskSet;
use proto::accounting::{JobQuery, JobRecord, JobSelector};
use proto::control::Target;
use proto::{JobId, Refusal};
use trestle_core::Job;

use crate::history::context::Context;
use crate::history::jobs;
use crate::history::tables::FOLDED;

/// A job, a component, a task of an array, or some tasks that have not started.
pub struct Found<'a> {
    /// The oldest first. Never empty.
    pub attempts: &'a [JobRecord],
    pub last: &'a JobRecord,
    /// Those that were named. Empty outside an array.
    pub tasks: TaskSet,
    /// Its last attempt is over, and no other follows.
    pub is_over: bool,
}

/// Visits those that are the caller's own, or all for an administrator.
pub(super) fn visit(context: &Context, target: &Target, mut take: impl FnMut(Found)) -> Result<(), Refusal> {
    let mut outcome = Err(Refusal::unknown_job());
    visit_visible(context, target, |found| {
        if context.may_look_into(found.last.uid) {
            outcome = Ok(());
            take(found);
        } else if outcome.is_err() {
            outcome = Err(foreign(target));
        }
    })?;
    outcome
}

/// Visits each that sacct would show, in order. It reads a page at a time, since an array may be large.
pub fn visit_visible(context: &Context, target: &Target, mut take: impl FnMut(Found)) -> Result<(), Refusal> {
    if target.step.is_some() {
        return Err(Refusal::new("name a job, not a step"));
    }
    let task = target.tasks.as_deref().and_then(|text| text.parse().ok());
    let highest = task.unwrap_or(context.snapshot.config.jobs.max_array_size);
    let named = target.tasks.as_deref().map(|text| TaskSet::parse_up_to(text, highest)).transpose();
    let named = named.map_err(|cause| Refusal::unknown_job().note(cause.to_string()))?;
    let selector = JobSelector { job: target.job, task, offset: target.offset, step: None, sluid: target.sluid };
    let mut query = JobQuery { jobs: vec![selector], duplicates: true, steps: true, ..JobQuery::default() };
    loop {
        let mut page = jobs::list(context, &query)?;
        if context.snapshot.config.accounting.enforce.no_jobs {
            let queued = context.snapshot.jobs.records(target.job).into_iter();
            page.jobs = queued.map(|job| jobs::live_record(context, job)).collect();
            page.jobs.retain(|job| JobSelector { task: None, ..selector }.names(job));
            page.jobs.retain(|job| context.may_see_job(job.uid, &job.account));
            page.next = None;
        }
        for records in page.jobs.chunk_by(|a, b| a.id == b.id) {
            if let Some(found) = found(context, records, named.as_ref()) {
                take(found);
            }
        }
        let Some(next) = page.next else { return Ok(()) };
        query.from = next;
    }
}

pub(super) fn foreign(target: &Target) -> Refusal {
    Refusal::access_denied().note(format!("job {target} belongs to another user"))
}

fn found<'a>(context: &Context, records: &'a [JobRecord], named: Option<&TaskSet>) -> Option<Found<'a>> {
    // After MaxJobId an id comes round again.
    let attempts = &records[records.iter().rposition(|record| record.attempt == 0).unwrap_or(0)..];
    let last = attempts.last()?;
    let tasks = match (named, last.array_task) {
        (None, _) => tasks_of(last),
        (Some(named), Some(task)) if named.contains(task) => TaskSet::single(task),
        (Some(_), Some(_)) => TaskSet::default(),
        (Some(named), None) => tasks_of(last).intersection(named),
    };
    if named.is_some() && tasks.is_empty() {
        return None;
    }
    Some(Found { attempts, last, tasks, is_over: is_over(context, last) })
}

fn tasks_of(record: &JobRecord) -> TaskSet {
    let folded = record.array_pending.as_deref().and_then(|text| text.split('%').next());
    match (record.array_task, folded) {
        (Some(task), _) => TaskSet::single(task),
        (None, Some(text)) => TaskSet::parse(text, FOLDED).unwrap_or_default(),
        (None, None) => TaskSet::default(),
    }
}

/// The attempt, if it is still in the queue.
pub(super) fn queued<'a>(context: &Context<'a>, record: &JobRecord) -> Option<&'a Job> {
    let job = context.snapshot.jobs.get(record.id)?;
    if job.attempt == record.attempt { Some(job) } else { None }
}

/// Whether none of the attempt's processes is left.
pub(super) fn is_over(context: &Context, record: &JobRecord) -> bool {
    queued(context, record).is_none_or(Job::is_over)
}

/// Only a batch job has a file for its output.
pub fn is_batch(record: &JobRecord) -> bool {
    !record.stdout.is_empty()
}

/// The first component of a heterogeneous job runs the script of all.
pub(super) fn with_script(context: &Context, target: &Target) -> Result<Target, Refusal> {
    let mut first = None;
    if target.tasks.is_none() && context.snapshot.jobs.array(target.job).is_none() {
        visit(context, target, |found| first = found.last.het_id)?;
    }
    Ok(first.map_or_else(|| target.clone(), |job| Target { job, ..Target::default() }))
}

/// Whose a job is, if sacct would show that to the caller.
pub(super) fn visible_user(context: &Context, job: JobId) -> Option<String> {
    if let Some(queued) = context.snapshot.jobs.get(job) {
        let account = queued.details().account.as_deref().unwrap_or_default();
        return context.may_see_job(queued.uid(), account).then(|| queued.spec.owner.user.clone());
    }
    let query = JobQuery { jobs: vec![JobSelector { job, ..JobSelector::default() }], ..JobQuery::default() };
    Some(jobs::list(context, &query).ok()?.jobs.pop()?.user)
}
