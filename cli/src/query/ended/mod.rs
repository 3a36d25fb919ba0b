//! `trestle why` for a job, an attempt or the tasks of an array that have ended.

mod last_lines;
mod sentences;

use std::time::Duration;

use conf::TaskSet;
use proto::access::{Cause, Ending, Explanation};
use proto::control::Target;
use proto::{Code, Refusal, Request, Response, accounting};

use crate::client::Client;
use crate::one_job;

const LINES_FOR_A_JOB: usize = 10;
const LINES_FOR_A_GROUP: usize = 3;
const MOST_RANGES_SHOWN: usize = 12;

/// Adds how the job has ended to what the queue says of it. For a job that is over, that takes the queue's place.
pub(super) fn complete(
    client: &mut Client,
    target: &Target,
    of_queue: Result<Vec<String>, Refusal>,
) -> Result<Vec<String>, Refusal> {
    if of_queue.as_ref().is_err_and(|refusal| refusal.code != Code::UnknownJob) {
        return of_queue;
    }
    let job = Target { step: None, ..target.clone() };
    let explanation = match client.call(&Request::Accounting(accounting::Request::Explain(job.clone()))) {
        Ok(Response::Accounting(accounting::Reply::Explanation(explanation))) => explanation,
        // Anyone who can see a job may ask why it waits.
        Err(refusal) if refusal.code == Code::AccessDenied && !is_active(client, job) => {
            return Err(Refusal::coded(refusal.code, format!("{refusal} (it belongs to another user)")));
        }
        Err(refusal) if refusal.code != Code::UnknownJob && of_queue.is_err() => return Err(refusal),
        _ => return of_queue,
    };
    let mut lines = if explanation.is_over { Vec::new() } else { of_queue? };
    let timeout = one_job::timeout(client);
    for ending in &explanation.endings {
        lines.extend(of_attempt(ending, timeout));
    }
    if !explanation.groups.is_empty() {
        lines.extend(of_array(target, &explanation, timeout));
    }
    Ok(lines)
}

fn is_active(client: &mut Client, job: Target) -> bool {
    let query = proto::query::JobQuery { targets: vec![job], ..Default::default() };
    one_job::list(client, query).is_ok_and(|jobs| jobs.iter().any(|job| job.state.is_active()))
}

fn of_attempt(ending: &Ending, timeout: Duration) -> Vec<String> {
    if ending.was_requeued {
        let mut lines = vec![sentences::of_earlier_run(ending)];
        lines.extend(sentences::particulars(ending).iter().map(|line| format!("  {line}")));
        return lines;
    }
    let mut lines = vec![format!("Job {} has ended: {}.", ending.job, ending.state.name())];
    lines.push(sentences::of_last_run(ending));
    lines.extend(sentences::particulars(ending));
    lines.extend(last_lines::of(ending, LINES_FOR_A_JOB, timeout));
    lines
}

fn of_array(target: &Target, explanation: &Explanation, timeout: Duration) -> Vec<String> {
    let groups = explanation.groups.iter().map(|(tasks, ending)| (TaskSet::from_runs(tasks.clone()), ending));
    let mut groups: Vec<(TaskSet, &Ending)> = groups.collect();
    groups.sort_by_key(|(tasks, ending)| (ending.cause != Cause::Completed, std::cmp::Reverse(tasks.len())));
    let ended: u32 = groups.iter().map(|(tasks, _)| tasks.len()).sum();
    let mut lines = vec![match explanation.unfinished {
        0 => format!("All {ended} tasks of job {target} have ended."),
        unfinished => format!("Of the {} tasks of job {target}, {ended} ended so far.", ended + unfinished),
    }];
    for (tasks, example) in &groups {
        let noun = if tasks.len() == 1 { "task" } else { "tasks" };
        lines.push(format!("{} {noun} ({}): {}.", tasks.len(), listed(tasks), sentences::summary(&example.cause)));
        if example.cause != Cause::Completed {
            let particulars = sentences::particulars(example).into_iter();
            let all = particulars.chain(last_lines::of(example, LINES_FOR_A_GROUP, timeout));
            lines.extend(all.map(|line| format!("  {line}")));
        }
    }
    lines
}

fn listed(tasks: &TaskSet) -> String {
    match tasks.runs().split_at_checked(MOST_RANGES_SHOWN) {
        Some((first, [_, ..])) => format!("{},...", TaskSet::from_runs(first.to_vec())),
        _ => tasks.to_string(),
    }
}
