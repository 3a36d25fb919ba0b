//! Submitting a job and, for srun and salloc, waiting until it has its resources.

use std::io::{self, IsTerminal};
use std::time::Instant;

use proto::control::{Event, Reply, Request, Target};
use proto::query::Level;
use proto::{
    Code, Exit, Grant, JobId, JobKind, JobOptions, JobState, Refusal, StepGrant, Submission, Submitted, WouldStart,
};

use super::chosen::Chosen;
use super::jobs::{control, failed, look_up_at, unexpected};
use super::signals::{Signals, has_passed, status_after};
use super::watch::{News, Watch};
use super::{request, soonest, values};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::text::Clock;

const UNABLE: &str = "Unable to allocate resources";

/// `name` is the job's unless an option gives one.
pub(super) fn submission(chosen: &Chosen, kind: JobKind, name: &str) -> Result<Submission, Failure> {
    chosen.read("mem-bind", gres::task_bind::MemBind::parse)?;
    super::container::read(chosen, "/".as_ref())?;
    Ok(Submission {
        request_id: request::request_id()?,
        kind,
        resources: request::own_resources(chosen)?,
        options: request::job_options(chosen, name, request::current_dir()?)?,
        immediate: chosen.read("immediate", values::patience)?.is_some_and(|patience| patience.is_zero()),
        watch: kind != JobKind::Batch,
        ..Submission::default()
    })
}

pub(super) fn submit(client: &mut Client, submission: Submission) -> Result<Submitted, Refusal> {
    let has_step = submission.kind == JobKind::Run;
    let Reply::Submitted(submitted) = control(client, Request::Submit(Box::new(submission)))? else {
        return Err(unexpected());
    };
    submitted.warnings.iter().for_each(failure::warn);
    if !has_step {
        super::cli_filter::after_submission(submitted.job, None);
    }
    Ok(submitted)
}

/// Slurm's commands refuse GRES by themselves, so that line does not say what could not be done.
pub(super) fn refused(what: &str, refusal: Refusal) -> Failure {
    let is_of_gres = refusal.phrase == gres::INVALID_GRES && refusal.code != proto::Code::Scripted;
    if is_of_gres { refusal.into() } else { failed(what, refusal) }
}

/// `--test-only` with `--jobid`: when a job that waits is to start.
pub(super) fn test_waiting(client: &mut Client, target: Target) -> Outcome {
    let jobs = look_up_at(client, vec![target], Level::Detail).map_err(allocation_failure)?;
    let Some(job) = jobs.iter().find(|job| job.state == JobState::Pending) else {
        let refusal = Refusal::new("Requested operation is presently disabled").note("the job is not waiting");
        return Err(allocation_failure(refusal));
    };
    let detail = job.detail();
    let would = match detail.start {
        Some(start) if !detail.planned_nodes.is_empty() => WouldStart {
            start,
            cpus: detail.cpus,
            nodelist: detail.planned_nodes.clone(),
            partition: job.partition.clone(),
            ..WouldStart::default()
        },
        // The scheduler has no plan for it, so it is asked about a job like it.
        begin => {
            let JobOptions { partition, account, qos, reservation, licenses, time_limit, time_min, work_dir, .. } =
                detail.options.clone();
            let options = JobOptions {
                name: job.name.clone(),
                partition,
                account,
                qos,
                reservation,
                licenses,
                time_limit,
                time_min,
                work_dir,
                begin,
                ..JobOptions::default()
            };
            forecast(client, Submission { resources: detail.resources.clone(), options, ..Submission::default() })?
        }
    };
    tell_forecast(&WouldStart { job: job.id, ..would });
    Ok(0)
}

/// `--test-only`.
pub(super) fn test(client: &mut Client, chosen: &Chosen, submission: Submission) -> Outcome {
    soonest::choose(client, chosen, &submission)?;
    tell_forecast(&forecast(client, submission)?);
    if chosen.text("clusters").is_some_and(|list| list != client.config().cluster_name) {
        failure::hint(format_args!("that is on cluster {}", client.config().cluster_name));
    }
    Ok(0)
}

fn forecast(client: &mut Client, submission: Submission) -> Result<WouldStart, Failure> {
    let request = Request::Submit(Box::new(Submission { test_only: true, watch: false, ..submission }));
    match control(client, request).map_err(allocation_failure)? {
        Reply::WouldStart(would) => Ok(would),
        _ => Err(allocation_failure(unexpected())),
    }
}

fn tell_forecast(would: &WouldStart) {
    would.warnings.iter().for_each(failure::warn);
    let start = Clock::from_environment().format(would.start);
    failure::info(format_args!(
        "Job {} to start at {start} using {} processors on nodes {} in partition {}",
        would.job, would.cpus, would.nodelist, would.partition
    ));
}

fn allocation_failure(refusal: Refusal) -> Failure {
    let limit = refusal.limit.map_or(Failure::silent(1), Failure::error);
    limit.and_plain(format_args!("allocation failure: {}", refusal.phrase)).note(refusal.notes.join("\n"))
}

pub(super) struct Allocated {
    pub grant: Grant,
    /// The submission's step, if that has started with the job.
    pub step: Option<StepGrant>,
    pub signals: Signals,
}

/// Submits an interactive job and waits until its nodes are ready. From then on the caller must heed the signals, or
/// it would die with the job still allocated.
pub(super) fn allocate(client: &mut Client, chosen: &Chosen, job: Submission) -> Result<Allocated, Failure> {
    let is_srun = job.kind == JobKind::Run;
    let patience = chosen.read("immediate", values::patience)?.filter(|patience| !patience.is_zero());
    let what = if is_srun { UNABLE } else { "Job submit/allocate failed" };
    soonest::choose(client, chosen, &job)?;
    let submitted = submit(client, job).map_err(|refusal| match refusal.code {
        Code::Busy if chosen.has("hold") => {
            too_busy(failed(what, Refusal::new("Job dependency problem").note("a held job cannot start at once")))
        }
        Code::Busy => too_busy(failed(UNABLE, refusal)),
        _ => refused(what, refusal),
    })?;
    let signals = Signals::catch()?;
    let verbose = chosen.has("verbose");
    if verbose {
        failure::info(format_args!("JobId={} returned by the controller", submitted.job));
    }
    let deadline = patience.map(|patience| Instant::now() + patience);
    let waiting = Waiting { job: submitted.job, is_srun, quiet: chosen.has("quiet"), verbose, signals: &signals };
    match waiting.until_ready(client, submitted.grant, deadline) {
        Ok(grant) => Ok(Allocated { grant, step: submitted.step, signals }),
        Err(failure) => {
            give_up(client, submitted.job, Exit { code: 1, signal: 0 });
            Err(failure)
        }
    }
}

/// Ends an allocation with a status, or withdraws a job that still waits.
pub(super) fn give_up(client: &mut Client, job: JobId, exit: Exit) {
    match control(client, Request::Complete { job, exit }) {
        Err(refusal) if !matches!(refusal.code, Code::AlreadyDone | Code::UnknownJob) => {
            failed(format_args!("Unable to clean up job allocation {job}"), refusal).report();
        }
        _ => {}
    }
}

/// Gives the failure of `--immediate` the status that SLURM_EXIT_IMMEDIATE asks for.
pub(super) fn too_busy(failure: Failure) -> Failure {
    let status = std::env::var("SLURM_EXIT_IMMEDIATE").ok().and_then(|text| text.parse().ok());
    failure.status(status.filter(|status| *status != 0).unwrap_or(1))
}

struct Waiting<'a> {
    job: JobId,
    is_srun: bool,
    quiet: bool,
    verbose: bool,
    signals: &'a Signals,
}

impl Waiting<'_> {
    fn until_ready(
        &self,
        client: &mut Client,
        first: Option<Grant>,
        deadline: Option<Instant>,
    ) -> Result<Grant, Failure> {
        let job = self.job;
        let mut grant = match first {
            Some(grant) => grant,
            None => {
                self.tell_for_salloc(format_args!("Pending job allocation {job}"));
                self.tell(format_args!("job {job} queued and waiting for resources"));
                self.explain(client);
                let grant = self.next_grant(client, deadline)?;
                self.tell(format_args!("job {job} has been allocated resources"));
                grant
            }
        };
        self.tell_for_salloc(format_args!("Granted job allocation {job}"));
        let has_to_wait = !grant.ready;
        if has_to_wait {
            self.tell_for_salloc(format_args!("Waiting for resource configuration"));
            while !grant.ready {
                grant = self.next_grant(client, None)?;
            }
        }
        if self.verbose || (has_to_wait && !self.is_srun) {
            self.tell(format_args!("Nodes {} are ready for job", grant.nodelist));
        }
        Ok(grant)
    }

    fn next_grant(&self, client: &mut Client, deadline: Option<Instant>) -> Result<Grant, Failure> {
        let job = self.job;
        let mut watch = Watch::new(client, [job]);
        loop {
            match watch.take() {
                Some(News::Event(Event::Granted(grant))) => return Ok(grant),
                Some(News::Event(Event::Message(text))) => failure::info(text),
                Some(News::Event(Event::Ended { state, .. })) => {
                    failure::info(format_args!("Job allocation {job} has been revoked"));
                    return Err(failed(UNABLE, Refusal::already_done().note(format!("job {job} is {}", state.name()))));
                }
                Some(News::Event(_)) => {}
                Some(News::Refused(_, refusal)) => return Err(failed(UNABLE, refusal)),
                None if has_passed(deadline) => return Err(too_busy(failed(UNABLE, Refusal::busy()))),
                None => {
                    watch.client.check_contact().map_err(|refusal| failed(UNABLE, refusal))?;
                    watch.wait(Some(self.signals), deadline)?;
                }
            }
            if let Some(signal) = self.signals.take_ending() {
                failure::info(format_args!("Job allocation {job} has been revoked"));
                return Err(Failure::silent(status_after(signal)));
            }
        }
    }

    /// Tells someone at a terminal what the job waits for, on a connection of its own so that no event is missed.
    fn explain(&self, client: &Client) {
        if !self.quiet && io::stderr().is_terminal() {
            let why = Request::Why(Target { job: self.job, ..Target::default() });
            if let Ok(Reply::Lines(lines)) = control(&mut Client::with_config(client.config().clone()), why) {
                lines.iter().for_each(failure::hint);
            }
        }
    }

    fn tell(&self, text: std::fmt::Arguments<'_>) {
        if !self.quiet {
            failure::info(text);
        }
    }

    fn tell_for_salloc(&self, text: std::fmt::Arguments<'_>) {
        if !self.is_srun {
            self.tell(text);
        }
    }
}
