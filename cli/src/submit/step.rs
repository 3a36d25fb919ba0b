//! Getting a step from the controller, however long that takes.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use proto::control::{self, Event, JobAction, JobFilter, Reply, Target};
use proto::transport::{Backoff, TIMED_OUT};
use proto::{Code, Refusal, Request, Response, StepGrant, StepKey, StepRequest};

use super::allocate::too_busy;
use super::jobs::{self, failed};
use super::signals::{Signals, earliest, has_passed, status_after, wait_for_input};
use super::watch::LONGEST_PAUSE;
use crate::client::Client;
use crate::failure::{self, Failure};

/// An srun can ask before the controller has heard that the one before it has ended, which is no wait to speak of.
const SILENT_WAIT: Duration = Duration::from_secs(2);

const IN_DOUBT: &str = "the step may have been created all the same; it runs nothing, and is dropped within a minute";

/// How to wait for a step's resources.
#[derive(Clone, Copy)]
pub(super) struct Waiting<'a> {
    pub signals: &'a Signals,
    pub at_most: Option<Duration>,
    pub quiet: bool,
}

/// A job outlives the controller, so the request is sent again for as long as that stays away.
pub(super) fn create(client: &mut Client, request: StepRequest, waiting: Waiting<'_>) -> Result<StepGrant, Failure> {
    create_or_queue(client, request, waiting, &mut |_| Ok(()))
}

/// `on_queued` is told the id of a step that `is_async` and has to wait.
pub(super) fn create_or_queue(
    client: &mut Client,
    request: StepRequest,
    waiting: Waiting<'_>,
    on_queued: &mut dyn FnMut(StepKey) -> Result<(), Failure>,
) -> Result<StepGrant, Failure> {
    let job = request.job;
    let gives_up = waiting.at_most.is_some()
        || request.immediate
        || !(request.whole_job || request.resumes.is_some() || is_inside(job));
    let is_resumption = request.resumes.is_some();
    let request = Request::Control(control::Request::CreateStep(Box::new(request)));
    let deadline = waiting.at_most.map(|patience| Instant::now() + patience);
    let mut outage = Outage::new(client, gives_up);
    let mut waited = false;
    let mut told = false;
    // When to tell the user why the step waits, and the cause.
    let mut untold = None;
    loop {
        let answer = match outage.retry_at {
            None => client.receive(Some(Instant::now())),
            Some(time) if Instant::now() >= time => {
                outage.retry_at = None;
                client.send(&request).and_then(|()| {
                    outage.asked_at = Some(Instant::now());
                    client.receive(Some(Instant::now()))
                })
            }
            Some(_) => Ok(None),
        };
        match answer {
            Ok(Some(Response::Control(Reply::Step(grant)))) => {
                show_warnings(&grant);
                if told {
                    failure::info(format_args!("Step created for StepId={}", grant.step));
                }
                return Ok(grant);
            }
            Ok(Some(Response::Event(Event::StepWaiting(cause)))) => {
                outage.end();
                if !waited && !waiting.quiet {
                    untold = Some((Instant::now() + SILENT_WAIT, cause));
                }
                waited = true;
            }
            Ok(Some(Response::Event(Event::StepQueued(step)))) => {
                outage.end();
                // Its user has been told that it will run.
                outage.gives_up = false;
                waited = true;
                on_queued(step)?;
            }
            Ok(Some(Response::Event(Event::Message(text)))) => failure::info(text),
            Ok(Some(Response::Event(_))) => {}
            Ok(Some(_)) => return Err(refused(job, jobs::unexpected())),
            Ok(None) if waited && has_passed(deadline) => return Err(refused(job, Refusal::busy())),
            Ok(None) if has_passed(outage.answer_by()) => {
                return Err(refused(job, Refusal::coded(Code::Unavailable, TIMED_OUT).note(IN_DOUBT)));
            }
            Ok(None) => {
                if let Some((_, cause)) = untold.take_if(|(time, _)| *time <= Instant::now()) {
                    failure::info(format!(
                        "Job {job} step creation temporarily disabled, retrying ({})",
                        Refusal::busy()
                    ));
                    failure::hint(cause);
                    told = true;
                }
                let tell_at = untold.as_ref().map(|(time, _)| *time);
                let give_up_at = if waited { deadline } else { None };
                let wake = earliest([outage.retry_at, outage.answer_by(), give_up_at, tell_at]);
                wait_for_input([client.fd(), Some(waiting.signals.as_fd())], wake)?;
                if let Some(signal) = waiting.signals.take_ending() {
                    client.disconnect();
                    failure::info(format_args!("Cancelled pending job step with signal {}", signal as i32));
                    return Err(Failure::silent(status_after(signal)));
                }
            }
            Err(refusal) if is_resumption && refusal.code == Code::AlreadyDone => return Err(Failure::silent(1)),
            Err(refusal) if waited && refusal.code == Code::AlreadyDone => {
                return Err(failed(format_args!("Unable to create step for job {job}"), refusal));
            }
            Err(refusal) => outage.sit_out(client, refusal).map_err(|refusal| refused(job, refusal))?,
        }
    }
}

pub(super) fn show_warnings(grant: &StepGrant) {
    grant.parts().flat_map(|part| &part.warnings).for_each(failure::warn);
}

fn is_inside(job: proto::JobId) -> bool {
    let id = job.to_string();
    std::env::vars_os().any(|(name, value)| name.as_encoded_bytes().starts_with(b"SLURM_JOB_ID") && value == *id)
}

/// When to try the controller again, and when to stop trying.
#[derive(Default)]
struct Outage {
    retry_at: Option<Instant>,
    backoff: Backoff,
    since: Option<Instant>,
    timeout: Duration,
    /// Whether to fail after MessageTimeout. A job's own script or srun goes on waiting, since its work would be lost.
    gives_up: bool,
    reported: bool,
    /// When the request was sent, until it is answered or its connection fails.
    asked_at: Option<Instant>,
    /// A request went unanswered, and none has been answered since.
    in_doubt: bool,
}

impl Outage {
    fn new(client: &Client, gives_up: bool) -> Self {
        let timeout = Duration::from_secs(client.config().message_timeout_secs.into());
        let backoff = Backoff::up_to(LONGEST_PAUSE);
        Self { retry_at: Some(Instant::now()), backoff, timeout, gives_up, ..Self::default() }
    }

    /// When to give up on a controller that has the request and says nothing.
    fn answer_by(&self) -> Option<Instant> {
        if self.gives_up { Some(self.asked_at? + self.timeout) } else { None }
    }

    fn sit_out(&mut self, client: &mut Client, refusal: Refusal) -> Result<(), Refusal> {
        if refusal.code != Code::Unavailable {
            return Err(refusal);
        }
        self.in_doubt |= self.asked_at.take().is_some();
        let is_long = self.since.get_or_insert_with(Instant::now).elapsed() >= self.timeout;
        if is_long && self.gives_up {
            return Err(if self.in_doubt { refusal.note(IN_DOUBT) } else { refusal });
        }
        client.check_contact()?;
        if is_long && !self.reported {
            self.reported = true;
            failure::warn(format_args!("{refusal}; still trying"));
        }
        self.retry_at = Some(Instant::now() + self.backoff.pause());
        Ok(())
    }

    fn end(&mut self) {
        self.since = None;
        self.asked_at = None;
        self.in_doubt = false;
        self.backoff.reset();
    }
}

pub(super) fn refused(job: proto::JobId, refusal: Refusal) -> Failure {
    let unable = format!("Unable to create step for job {job}");
    let unconfirmed = format!("Unable to confirm allocation for job {job}");
    let advice = if is_inside(job) {
        format!("SLURM_JOB_ID names job {job}, which is over; unset it to start a new job")
    } else {
        String::new()
    };
    match refusal.code {
        Code::Busy => too_busy(failed(unable, refusal)),
        Code::UnknownJob => failed(unconfirmed, refusal).note(advice),
        Code::AlreadyDone => Failure::error(format!("Slurm job {job} has expired")).note(advice),
        Code::Pending => failed(unconfirmed, refusal),
        _ => failed(unable, refusal),
    }
}

/// Frees a step that was granted and will not be launched, or not on all of its nodes.
pub(super) fn withdraw(client: &mut Client, grant: &StepGrant) {
    let target = |part: &StepGrant| Target { job: part.step.job.job, step: Some(part.step.step), ..Target::default() };
    let targets = grant.parts().map(target).collect();
    let request = control::Request::Jobs { targets, filter: JobFilter::default(), action: JobAction::Cancel };
    client.disconnect();
    // Should this fail too, the nodes give the step up when no launch comes.
    let _ = jobs::control(client, request);
}
