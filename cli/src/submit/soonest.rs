//! `-M` for the commands that submit: which of several clusters can start a job first.

use proto::control::{self, Reply};
use proto::{Code, Refusal, Request, Response, Submission, Time};

use super::chosen::Chosen;
use super::jobs::unexpected;
use crate::client::{Client, working};
use crate::failure::Failure;
use crate::text::Clock;

/// Starts that are this close count as the same, since the controllers' clocks and answers differ a little.
const TIE_SECONDS: Time = 10;

fn list(chosen: &Chosen) -> String {
    chosen.text("clusters").unwrap_or_default()
}

/// A client for a job that exists, and so is in one cluster.
pub(super) fn client_of_job(chosen: &Chosen) -> Result<Client, Failure> {
    working::only(&list(chosen)).map(Client::with_config)
}

/// A client for a new job. Where the options name several clusters, it stands in until [`choose`] has been called.
pub(super) fn client(chosen: &Chosen) -> Result<Client, Failure> {
    Ok(Client::with_config(working::named(&list(chosen))?.swap_remove(0)))
}

/// Aims the client at the cluster that would start the job first. Of equals it takes this one, or the first named.
pub(super) fn choose(client: &mut Client, chosen: &Chosen, submission: &Submission) -> Result<(), Failure> {
    if !chosen.has("clusters") {
        return Ok(());
    }
    let clusters = working::named(&list(chosen))?;
    if clusters.len() == 1 {
        return Ok(());
    }
    let trial = Submission { test_only: true, watch: false, immediate: false, step: None, ..submission.clone() };
    let request = Request::Control(control::Request::Submit(Box::new(trial)));
    let answers = working::ask_all(&clusters, move |config| would_start(&mut Client::with_config(config), &request));

    let now = Clock::from_environment().now();
    let mut starts = Vec::new();
    let mut failure = Failure::silent(1);
    for (config, answer) in clusters.into_iter().zip(answers) {
        match answer {
            Ok(start) => starts.push((start.max(now), config)),
            Err(refusal) if refusal.code == Code::Unavailable => working::warn_of_absence(&config, &refusal),
            Err(refusal) => {
                let line = format!("Problem with submit to cluster {}: {refusal}", config.cluster_name);
                failure = failure.and_error(line).note(refusal.notes.join("\n"));
            }
        }
    }
    let first = starts.iter().map(|(start, _)| *start).min().unwrap_or(now);
    starts.retain(|(start, _)| *start <= first.saturating_add(TIE_SECONDS));
    let Some((_, config)) = starts.into_iter().min_by_key(|(_, config)| config.is_other_cluster) else {
        return Err(failure.and_error("Can't run on any of the specified clusters"));
    };
    failure.report();
    *client = Client::with_config(config);
    Ok(())
}

/// Asks once. What job_submit.lua has to say is left for the submission itself.
fn would_start(client: &mut Client, request: &Request) -> Result<Time, Refusal> {
    client.send(request)?;
    loop {
        match client.receive(None)? {
            Some(Response::Event(_)) => {}
            Some(Response::Control(Reply::WouldStart(would))) => return Ok(would.start),
            _ => return Err(unexpected()),
        }
    }
}
