//! `trestle why` for a job, an attempt or the tasks of an array that have ended.

mod last_lines;

use std::time::Duration;

use proto::access::Ending;
use proto::control::Target;
use proto::{Code, Refusal, Request, Response, Time, accounting};

use crate::client::Client;
use crate::one_job;
use crate::text::Clock;

struct Terminal {
    clock: Clock,
    /// For reading a log.
    timeout: Duration,
}

impl words::Reader for Terminal {
    fn time(&self, time: Time) -> String {
        self.clock.format(time)
    }

    fn last_lines(&self, ending: &Ending, count: usize) -> Vec<String> {
        last_lines::of(ending, count, self.timeout)
    }
}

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
    let terminal = Terminal { clock: Clock::from_environment(), timeout: one_job::timeout(client) };
    lines.extend(words::explain(target, &explanation, &terminal));
    Ok(lines)
}

fn is_active(client: &mut Client, job: Target) -> bool {
    let query = proto::query::JobQuery { targets: vec![job], ..Default::default() };
    one_job::list(client, query).is_ok_and(|jobs| jobs.iter().any(|job| job.state.is_active()))
}
