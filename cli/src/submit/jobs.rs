//! Naming a job that exists, and asking the controller about it.

use conf::Invalid;
use proto::control::{self, Target};
use proto::query::{self, JobInfo, JobQuery, Level};
use proto::{Code, JobId, Refusal, Request, Response, StepGrant, StepId};

use crate::client::Client;
use crate::failure::Failure;

/// Reads `7`, `7+1`, `7_3`, `7_[1-4]`, `7.0` or `7_3.0`, or a SLUID in place of the job.
pub(super) fn parse_target(text: &str) -> Result<Target, Invalid> {
    let wrong = || Invalid(format!("\"{text}\" is not a job id such as 7, or 7_3 for an array's task"));
    let (job, step) = text.trim().split_once('.').map_or((text.trim(), None), |(job, step)| (job, Some(step)));
    if let Some(target) = query::parse_target(text.trim()).filter(|target| target.sluid.is_some()) {
        return Ok(target);
    }
    let (job, tasks) = job.split_once('_').map_or((job, None), |(job, tasks)| (job, Some(tasks)));
    let (job, offset) = job.split_once('+').map_or((job, None), |(job, offset)| (job, Some(offset)));
    let offset = offset.map(|offset| offset.parse().map_err(|_| wrong())).transpose()?;
    let step = step.map(|step| StepId::parse(step).ok_or_else(wrong)).transpose()?;
    let tasks = tasks.map(|tasks| tasks.trim_start_matches('[').trim_end_matches(']').to_owned());
    Ok(Target { job: job.parse().ok().filter(|job| *job > 0).ok_or_else(wrong)?, tasks, offset, step, sluid: None })
}

/// The jobs that `targets` stand for.
pub(super) fn look_up(client: &mut Client, targets: Vec<Target>) -> Result<Vec<JobInfo>, Refusal> {
    look_up_at(client, targets, Level::Summary)
}

pub(super) fn look_up_at(client: &mut Client, targets: Vec<Target>, level: Level) -> Result<Vec<JobInfo>, Refusal> {
    let mut query = JobQuery { targets, level, all: true, ..JobQuery::default() };
    let mut jobs = Vec::new();
    loop {
        let request = Request::Query(query::Request::Jobs(Box::new(query.clone())));
        let Response::Query(query::Reply::Jobs(list)) = client.call(&request)? else { return Err(unexpected()) };
        jobs.extend(list.jobs);
        match list.more_after {
            Some(after) => query.after = after,
            None => return Ok(jobs),
        }
    }
}

/// The id of the one job that `target` names. A plain id takes no question to the controller.
pub(super) fn resolve(client: &mut Client, target: &Target) -> Result<JobId, Refusal> {
    if target.tasks.is_none() && target.offset.is_none() && target.sluid.is_none() {
        return Ok(target.job);
    }
    match look_up(client, vec![Target { step: None, ..target.clone() }])?.as_slice() {
        [job] if job.array.as_ref().is_none_or(|part| !part.folded) => Ok(job.id),
        [_] => Err(Refusal::coded(Code::Pending, "Job is pending execution")),
        _ => Err(Refusal::unknown_job().note("name one task of the array")),
    }
}

/// The nodes and the secret of a step that runs.
pub(super) fn running_step(client: &mut Client, job: JobId, step: StepId) -> Result<StepGrant, Refusal> {
    match control(client, control::Request::AttachStep { job, step })? {
        control::Reply::Step(grant) => Ok(grant),
        _ => Err(unexpected()),
    }
}

pub(super) fn control(client: &mut Client, request: control::Request) -> Result<control::Reply, Refusal> {
    match client.call(&Request::Control(request))? {
        Response::Control(reply) => Ok(reply),
        _ => Err(unexpected()),
    }
}

pub(super) fn unexpected() -> Refusal {
    Refusal::new("Unexpected message received").note("the controller's reply does not fit the request")
}

/// A refusal in Slurm's form, which says first what could not be done.
pub(super) fn failed(what: impl std::fmt::Display, refusal: Refusal) -> Failure {
    Refusal { phrase: format!("{what}: {}", refusal.phrase), ..refusal }.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets() {
        let expected = Target { job: 7, tasks: Some("1-3".into()), step: Some(StepId::Number(2)), ..Target::default() };
        assert_eq!(parse_target("7_[1-3].2"), Ok(expected));
        assert!(["", "0", "x", "7.", "7.x", "-1"].iter().all(|text| parse_target(text).is_err()));
    }
}
