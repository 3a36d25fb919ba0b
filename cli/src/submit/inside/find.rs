//! Finding the job that a user wants to enter, and its node.

use std::time::{Duration, Instant};

use nix::unistd::geteuid;
use proto::control::{JobFilter, Target};
use proto::query::{JobInfo, JobQuery, Level, parse_target};
use proto::{JobState, Refusal};

use crate::client::Client;
use crate::failure::Failure;
use crate::one_job::{self, refused};

/// How long a job that has only just been submitted is waited for.
const START_PATIENCE: Duration = Duration::from_secs(5);
pub(super) const POLL: Duration = Duration::from_millis(250);

/// A job that has not ended, by its id or by the name of one of the caller's own, and a target for just that job.
pub(super) fn active(client: &mut Client, text: &str) -> Result<(Target, JobInfo), Failure> {
    let job = match parse_target(text) {
        Some(_) => by_id(client, &one_job::parse(text)?)?,
        None => named(client, text)?.ok_or_else(|| Failure::error(format!("you have no job named {text}")))?,
    };
    let label = job.label();
    if job.uid != geteuid().as_raw() && !geteuid().is_root() {
        return Err(Failure::error(format!("{}: job {label} belongs to another user", Refusal::access_denied())));
    }
    if has_ended(&job) {
        return Err(Failure::error(format!("job {label} has ended")));
    }
    let is_one_task = |typed: &Target| typed.tasks.as_ref().is_some_and(|task| task.parse::<u32>().is_ok());
    let target = match (parse_target(text), &job.array) {
        // A task that waits is listed together with others.
        (Some(typed), _) if is_one_task(&typed) => typed,
        (_, Some(part)) if part.indexes().nth(1).is_some() => return Err(several_tasks(part.job)),
        _ => one_job::parse(&label)?,
    };
    Ok((target, job))
}

fn by_id(client: &mut Client, target: &Target) -> Result<JobInfo, Failure> {
    let mut jobs = look_up(client, target).map_err(|refusal| refused(target, &refusal))?;
    if jobs.iter().any(|job| !has_ended(job)) {
        jobs.retain(|job| !has_ended(job));
    }
    if jobs.len() > 1 && jobs[0].array.is_some() && !has_ended(&jobs[0]) {
        return Err(several_tasks(target.job));
    }
    jobs.into_iter().next().ok_or_else(|| refused(target, &Refusal::unknown_job()))
}

fn several_tasks(array: proto::JobId) -> Failure {
    Failure::error(format!("job {array} is an array; name one of its tasks, as in {array}_0"))
}

/// The newest of the caller's jobs of this name, preferring those that have started.
pub(super) fn named(client: &mut Client, name: &str) -> Result<Option<JobInfo>, Refusal> {
    let filter = JobFilter { uids: vec![geteuid().as_raw()], names: vec![name.into()], ..JobFilter::default() };
    let mut jobs = one_job::list(client, JobQuery { filter, level: Level::Detail, ..JobQuery::default() })?;
    jobs.retain(|job| !has_ended(job) && job.het.is_none_or(|het| het.offset == 0));
    Ok(jobs.into_iter().max_by_key(|job| (job.state != JobState::Pending, job.id)))
}

pub(super) fn look_up(client: &mut Client, target: &Target) -> Result<Vec<JobInfo>, Refusal> {
    one_job::list(client, JobQuery { targets: vec![target.clone()], level: Level::Detail, ..JobQuery::default() })
}

/// A job that is being cleaned away before a requeue has not.
pub(super) fn has_ended(job: &JobInfo) -> bool {
    !job.state.is_active()
}

/// Like [`active`], for a job that has its nodes.
pub(super) fn started(client: &mut Client, text: &str) -> Result<JobInfo, Failure> {
    let (target, mut job) = active(client, text)?;
    let began = Instant::now();
    while job.state == JobState::Pending && began.elapsed() < START_PATIENCE {
        std::thread::sleep(POLL);
        job = active(client, &target.to_string())?.1;
    }
    match job.state {
        JobState::Pending => Err(Failure::error(format!("job {target} is pending: {}", job.reason))),
        JobState::Suspended => Err(Failure::error(format!("job {target} is suspended"))),
        JobState::Completing => Err(Failure::error(format!("job {target} is ending"))),
        _ => Ok(job),
    }
}

/// The node that was asked for, or else the one that runs the job's script.
pub(super) fn node(job: &JobInfo, wanted: Option<&str>) -> Result<String, Failure> {
    let nodes = conf::hostlist::expand(&job.nodelist).unwrap_or_default();
    let found = nodes.into_iter().find(|node| wanted.is_none_or(|wanted| wanted == node));
    found.ok_or_else(|| match wanted {
        Some(wanted) => Failure::error(format!("job {} runs on {}, not on {wanted}", job.label(), job.nodelist)),
        None => Failure::error(format!("job {} is not running", job.label())),
    })
}
