//! swait: waits until a job has no steps left.

use std::time::{Duration, Instant};

use proto::control::{self, Reply, Target};
use proto::transport::Backoff;
use proto::{Code, JobId, Refusal, Request, Response};

use super::jobs;
use super::signals::{earliest, has_passed};
use super::watch::LONGEST_PAUSE;
use crate::client::Client;
use crate::command::{Command, Outcome};
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};

pub(super) const COMMAND: Command = Command {
    name: "swait",
    about: "Wait for a job's running steps, and for those that srun --async has queued",
    operands: "[JOB]",
    options: &[&[
        Opt::value("timeout", "SECS", "give up after this long, with status 1; 0 is never"),
        Opt::flag("Q,quiet", "print only errors; there is nothing else without --verbose"),
        Opt::flag("v,verbose", "say what is waited for"),
    ]],
    details: "JOB is an id, one task of an array such as 7_3, or a SLUID. Inside a job it is that job.\n\
              The status is 0 however the steps end, 1 after --timeout, and 2 after an error.",
    usage_status: FAILED,
    run,
    ..Command::SLURM
};

const FAILED: u8 = 2;

/// After an outage, each queued srun has asked for its step again within this time.
const REQUEUE_TIME: Duration = LONGEST_PAUSE.saturating_mul(3);

fn run(args: &Args) -> Outcome {
    match wait(args).map_err(|failure| failure.status(FAILED))? {
        Waited::Drained => Ok(0),
        Waited::TimedOut(seconds) => Err(Failure::error(format!("timed out after {seconds} seconds"))),
    }
}

enum Waited {
    Drained,
    TimedOut(u32),
}

fn wait(args: &Args) -> Result<Waited, Failure> {
    let text = args.text("timeout").unwrap_or_else(|| "0".into());
    let seconds: u32 = text
        .parse()
        .map_err(|_| Failure::error(format!("--timeout: invalid value '{text}' (must be a non-negative integer)")))?;
    if args.has("quiet") && args.has("verbose") {
        return Err(Failure::error("--verbose (-v) and --quiet (-Q) are mutually exclusive"));
    }
    let target = target(args)?;
    let mut client = Client::new()?;
    let job = find(&mut client, &target)?;
    if args.has("verbose") {
        failure::info(format_args!("waiting for steps to drain in JobId={job}"));
    }
    let deadline = (seconds > 0).then(|| Instant::now() + Duration::from_secs(seconds.into()));
    match await_steps(&mut client, job, deadline) {
        Ok(true) => Ok(Waited::Drained),
        Ok(false) => Ok(Waited::TimedOut(seconds)),
        Err(refusal) if refusal.code == Code::Pending => {
            Err(Failure::error(format!("JobId={job} is still pending; swait does not wait for jobs to start")))
        }
        Err(refusal) => Err(jobs::failed(format_args!("cannot wait for JobId={job}"), refusal)),
    }
}

fn target(args: &Args) -> Result<Target, Failure> {
    let words = args.words();
    if words.len() > 1 {
        return Err(Failure::error("too many positional arguments (expected at most one job id)"));
    }
    let variables = ["SLURM_JOB_SLUID", "SLURM_JOB_ID"].into_iter().filter_map(|name| std::env::var(name).ok());
    let Some(word) = words.into_iter().chain(variables).find(|word| !word.is_empty()) else {
        return Err(Failure::error("no job id given and SLURM_JOB_SLUID/SLURM_JOB_ID are not set"));
    };
    let cause = match proto::query::parse_target(&word) {
        None => "cannot parse job id",
        Some(Target { offset: Some(_), .. }) => "het-job offsets are not supported",
        Some(Target { step: Some(_), .. }) => "swait operates on a job, not a step",
        Some(Target { tasks: Some(tasks), .. }) if tasks.parse::<u32>().is_err() => {
            "array-task ranges are not supported, pass one task offset"
        }
        Some(target) => return Ok(target),
    };
    Err(Failure::error(format!("{word}: {cause}")))
}

fn find(client: &mut Client, target: &Target) -> Result<JobId, Failure> {
    let id = target.job;
    let mut look_up = |target: Target| {
        let found = jobs::look_up(client, vec![target]);
        found.map_err(|refusal| jobs::failed(format_args!("cannot load JobId={id}"), refusal))
    };
    let found = look_up(target.clone())?;
    let phrase = match &found[..] {
        [first, _, ..] if first.array.is_some() => {
            format!("JobId={id} is an array job; pass a specific task offset (jobid_task)")
        }
        [first, ..] => return Ok(first.id),
        [] if look_up(Target { job: id, ..Target::default() })?.iter().any(|job| job.array.is_some()) => {
            format!("array task {target}: not found")
        }
        [] => format!("JobId={id}: not an array job"),
    };
    Err(Failure::error(phrase))
}

/// False once the deadline has passed. A job outlives the controller, so an outage is sat out.
fn await_steps(client: &mut Client, job: JobId, deadline: Option<Instant>) -> Result<bool, Refusal> {
    let request = Request::Control(control::Request::AwaitSteps { job });
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    let mut has_lost_contact = false;
    loop {
        let pause = match client.send(&request).and_then(|()| client.receive(deadline)) {
            Ok(None) => return Ok(false),
            Ok(Some(Response::Control(Reply::Done))) if !has_lost_contact => return Ok(true),
            Ok(Some(Response::Control(Reply::Done))) => {
                has_lost_contact = false;
                REQUEUE_TIME
            }
            Ok(Some(_)) => return Err(jobs::unexpected()),
            Err(refusal) if refusal.code == Code::Unavailable => {
                has_lost_contact = true;
                client.check_contact()?;
                backoff.pause()
            }
            Err(refusal) => return Err(refusal),
        };
        let until = earliest([Some(Instant::now() + pause), deadline]);
        std::thread::sleep(until.map_or(pause, |until| until.saturating_duration_since(Instant::now())));
        if has_passed(deadline) {
            return Ok(false);
        }
    }
}
