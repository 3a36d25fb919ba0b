//! What the commands that look into one job share: naming it, and failing in one line.

use std::time::Duration;

use proto::control::Target;
use proto::query::{self, JOB_FORMS, JobInfo, JobQuery, parse_target};
use proto::{Code, Refusal, Request, Response};

use crate::client::Client;
use crate::failure::Failure;

pub(crate) fn parse(text: &str) -> Result<Target, Failure> {
    match parse_target(text) {
        Some(Target { step: Some(_), .. }) => Err(Failure::error(format!("{text} is a step; name its job"))),
        Some(target) => Ok(target),
        None => Err(Failure::error(format!("Invalid job id {text}: {JOB_FORMS}"))),
    }
}

pub(crate) fn refused(target: &Target, refusal: &Refusal) -> Failure {
    let mut line = refusal.phrase.clone();
    if refusal.code == Code::UnknownJob {
        line += &format!(" for job {target}");
    }
    if !refusal.notes.is_empty() {
        line += &format!(": {}", refusal.notes.join("; "));
    }
    Failure::error(line)
}

pub(crate) fn unexpected() -> Refusal {
    Refusal::new("Unexpected message received").note("the controller's answer does not fit the request")
}

/// The first page of the jobs in the queue that a query selects, hidden partitions included.
pub(crate) fn list(client: &mut Client, query: JobQuery) -> Result<Vec<JobInfo>, Refusal> {
    let request = query::Request::Jobs(Box::new(JobQuery { all: true, ..query }));
    match client.call(&Request::Query(request))? {
        Response::Query(query::Reply::Jobs(list)) => Ok(list.jobs),
        _ => Err(unexpected()),
    }
}

/// How long a node may take to answer.
pub(crate) fn timeout(client: &Client) -> Duration {
    Duration::from_secs(client.config().message_timeout_secs.max(1).into())
}
