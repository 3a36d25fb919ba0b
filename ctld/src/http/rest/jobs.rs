//! The routes about jobs in the queue: listing, changing, cancelling and requeueing them.

use job::RestForm::{List, Text};
use json::history::uid_of;
use proto::control::{self, JobAction, JobFilter, Outcome, Target};
use proto::query::{JOB_FORMS, JobQuery, Level, parse_target};
use proto::{Code, JobState, Refusal};
use serde_json::{Value, json};

use super::body::{self, Object};
use super::description;
use super::handler::{Parameter, Reply, batches, is_on, listing_flags, object};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view;

pub(super) const STATES: &[Parameter] = &[("job_id", "Only these jobs")];

pub(super) const CANCELLING: &[Parameter] = &[
    ("signal", "A name or number to send, instead of cancelling"),
    ("flags", "With a signal: BATCH_JOB sends it to the script alone, FULL_JOB to the script and the steps"),
];

/// These are also the flags of a request for several jobs.
pub(super) const REQUEUEING: &[Parameter] = &[
    ("Hold", "true holds the job"),
    ("SpecialExit", "true holds the job, in the state SPECIAL_EXIT"),
    ("Incomplete", "true passes over the jobs that are not running or suspended"),
];

/// The fields that choose the jobs to cancel, beside the lists `jobs`, `job_state` and `nodes`.
pub(super) const CHOICES: [&str; 8] =
    ["account", "job_name", "partition", "qos", "reservation", "user_id", "user_name", "wckey"];

pub(super) fn list(context: &Context) -> Result<Reply<'_>, Problem> {
    let flags = listing_flags(context)?;
    let targets = if context.subject.is_empty() { Vec::new() } else { vec![context.target()?] };
    let level = Level::Shares;
    let query = JobQuery { all: flags.contains(&"ALL") || !targets.is_empty(), targets, level, ..JobQuery::default() };
    let page = move |after| {
        let list = view::jobs(&context.view(), &JobQuery { after, ..query.clone() })?;
        Ok((list.jobs, list.more_after))
    };
    let first = page(0)?;
    if first.0.is_empty() && !context.subject.is_empty() {
        return Err(Refusal::unknown_job().into());
    }
    let stats = &context.snapshot.stats;
    let times = json!({
        "last_backfill": json::number(Some(stats.last_sweep)),
        "last_update": json::number(Some(context.now)),
    });
    Ok(Reply { jobs: Some(batches(first, page, json::job)), ..times.into() })
}

pub(super) fn states(context: &Context) -> Result<Reply<'_>, Problem> {
    let targets = targets(context.parameter("job_id"))?;
    let query = JobQuery { all: !targets.is_empty(), targets, level: Level::Detail, ..JobQuery::default() };
    let page = move |after| {
        let list = match view::jobs(&context.view(), &JobQuery { after, ..query.clone() }) {
            Err(refusal) if refusal.code == Code::UnknownJob => return Ok((Vec::new(), None)),
            list => list?,
        };
        let Value::Array(states) = json::job_states(&list.jobs)["jobs"].take() else { return Err(unexpected()) };
        Ok((states, list.more_after))
    };
    Ok(Reply { jobs: Some(batches(page(0)?, page, Value::clone)), ..Reply::default() })
}

/// Commas inside an array's brackets do not separate.
fn targets(list: Option<&str>) -> Result<Vec<Target>, Problem> {
    let items = conf::hostlist::split(list.unwrap_or_default()).map_err(|cause| Problem::bad(cause.to_string()))?;
    let target = |item: &str| parse_target(item).ok_or_else(|| Problem::bad(format!("{item} is no job: {JOB_FORMS}")));
    items.into_iter().map(target).collect()
}

pub(super) fn update(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut job = object(context)?;
    if let Some(Value::Object(inner)) = job.get_mut("job").map(Value::take) {
        job.extend(inner);
    }
    let hold = body::take_flag(&mut job, "hold")?;
    let mut warnings = Vec::new();
    let settings = description::settings(job, &mut warnings)?;
    // A hold comes before the changes and a release after them, so that the job cannot start unchanged.
    let actions = [
        (hold == Some(true)).then_some(JobAction::Hold { as_user: false }),
        (!settings.is_empty()).then_some(JobAction::Update(settings)),
        (hold == Some(false)).then_some(JobAction::Release),
    ];
    if actions.iter().all(Option::is_none) {
        return Err(Problem::bad([vec!["No changes specified".to_owned()], warnings].concat().join("; ")));
    }
    for action in actions.into_iter().flatten() {
        refuse_any(act(context, vec![context.target()?], JobFilter::default(), action, &mut warnings)?)?;
    }
    Ok(Reply { body: json!({"results": []}), warnings, jobs: None })
}

/// A job that has ended is no error: it is listed under `status`.
pub(super) fn cancel(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut warnings = Vec::new();
    let (action, filter) = signalling(context, context.parameter("signal"), &context.list("flags"), &mut warnings)?;
    let outcomes = act(context, vec![context.target()?], filter, action, &mut warnings)?;
    let (ended, refused): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(|it| it.refusal.code == Code::AlreadyDone);
    refuse_any(refused)?;
    Ok(Reply { body: json!({"status": ended.iter().map(signal_status).collect::<Value>()}), warnings, jobs: None })
}

/// Each job that was refused is listed under `status`, and the others are dealt with.
pub(super) fn cancel_many(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut request = object(context)?;
    let mut warnings = Vec::new();
    let signal = body::take(&mut request, "signal", Text)?;
    let flags = body::take_words(&mut request, "flags")?;
    let (action, unfiltered) = signalling(context, signal.as_deref(), &flags, &mut warnings)?;
    let targets = targets(body::take(&mut request, "jobs", List)?.as_deref())?;
    let filter = JobFilter { cron: unfiltered.cron, ..filter(&mut request)? };
    body::expect_no_more(request)?;
    if targets.is_empty() && filter == unfiltered {
        return Err(Problem::bad("at least one job id or filter is required"));
    }
    let outcomes = act(context, targets, filter, action, &mut warnings)?;
    Ok(Reply { body: json!({"status": outcomes.iter().map(signal_status).collect::<Value>()}), warnings, jobs: None })
}

fn filter(request: &mut Object) -> Result<JobFilter, Problem> {
    let state = |word: &String| JobState::parse(word).ok_or_else(|| Problem::bad(format!("{word} is no job state")));
    let states = body::take_words(request, "job_state")?.iter().map(state).collect::<Result<_, _>>()?;
    let nodes = body::take(request, "nodes", List)?;
    let mut one = |name: &str| body::take(request, name, Text).map(Vec::from_iter);
    let users = [one("user_id")?, one("user_name")?].concat();
    let mut uids = users.iter().map(|user| uid_of(user)).collect::<Result<Vec<_>, _>>()?;
    uids.dedup();
    if uids.len() > 1 {
        return Err(Problem::bad("user_id and user_name name different users"));
    }
    Ok(JobFilter {
        uids,
        names: one("job_name")?,
        partitions: one("partition")?.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect(),
        accounts: one("account")?,
        qos: one("qos")?,
        reservations: one("reservation")?,
        wckeys: one("wckey")?,
        states,
        nodes,
        cron: false,
    })
}

/// The filter lets every job pass.
fn signalling(
    context: &Context,
    signal: Option<&str>,
    flags: &[String],
    warnings: &mut Vec<String>,
) -> Result<(JobAction, JobFilter), Problem> {
    let has = |flag: &str| flags.iter().any(|own| own.eq_ignore_ascii_case(flag));
    for flag in flags {
        match flag.to_uppercase().as_str() {
            "BATCH_JOB" | "FULL_JOB" | "CRON_JOBS" => {}
            "VERBOSE" | "HURRY" | "ARRAY_TASK" | "NO_SIBLING_JOBS" => warnings.push(format!("{flag} has no effect")),
            _ => return Err(Problem::bad(format!("the flag {flag} is not among BATCH_JOB, FULL_JOB, CRON_JOBS"))),
        }
    }
    let action = match signal.map(context.server.sbatch.signal).transpose().map_err(Problem::bad)? {
        Some(signal) => JobAction::Signal { signal, batch: has("BATCH_JOB"), full: has("FULL_JOB") },
        None => JobAction::Cancel,
    };
    Ok((action, JobFilter { cron: has("CRON_JOBS"), ..JobFilter::default() }))
}

pub(super) fn signal_status(outcome: &Outcome) -> Value {
    let problem = Problem::from(outcome.refusal.clone());
    let is_known = outcome.refusal.code != Code::UnknownJob;
    json!({
        "error": {"string": problem.phrase, "code": problem.number(), "message": problem.description},
        "step_id": outcome.job,
        "job_id": json::number(parse_target(&outcome.job).filter(|_| is_known).map(|target| target.job)),
        "federation": {"sibling": ""},
    })
}

pub(super) fn requeue(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut flags = Vec::new();
    for (name, _) in REQUEUEING {
        if is_on(context, name)? {
            flags.push(name.to_uppercase());
        }
    }
    requeue_all(context, vec![context.target()?], &flags)
}

pub(super) fn requeue_many(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut request = object(context)?;
    let flags = body::take_words(&mut request, "flags")?;
    let targets = targets(body::take(&mut request, "jobs", List)?.as_deref())?;
    body::expect_no_more(request)?;
    if let Some(flag) = flags.iter().find(|flag| REQUEUEING.iter().all(|(name, _)| !name.eq_ignore_ascii_case(flag))) {
        return Err(Problem::bad(format!("the flag {flag} is not supported")));
    }
    if targets.is_empty() {
        return Err(Problem::bad("jobs must list the jobs to requeue"));
    }
    requeue_all(context, targets, &flags)
}

/// The flags are in upper case.
fn requeue_all<'a>(context: &Context, targets: Vec<Target>, flags: &[String]) -> Result<Reply<'a>, Problem> {
    let has = |flag: &str| flags.iter().any(|own| own == flag);
    let action = if has("SPECIALEXIT") { JobAction::SpecialExit } else { JobAction::Requeue { hold: has("HOLD") } };
    let mut filter = JobFilter::default();
    if has("INCOMPLETE") {
        filter.states = vec![JobState::Configuring, JobState::Running, JobState::Suspended];
    }
    let mut warnings = Vec::new();
    refuse_any(act(context, targets, filter, action, &mut warnings)?)?;
    Ok(Reply { body: json!({"status": []}), warnings, jobs: None })
}

/// Gives the jobs that were refused.
fn act(
    context: &Context,
    targets: Vec<Target>,
    filter: JobFilter,
    action: JobAction,
    warnings: &mut Vec<String>,
) -> Result<Vec<Outcome>, Refusal> {
    match context.control(control::Request::Jobs { targets, filter, action }, warnings)? {
        control::Reply::Outcomes(refused) => Ok(refused),
        _ => Err(unexpected()),
    }
}

fn refuse_any(refused: Vec<Outcome>) -> Result<(), Refusal> {
    let mut refused = refused.into_iter();
    let Some(first) = refused.next() else { return Ok(()) };
    let refusal = first.refusal.note(format!("for job {}", first.job));
    Err(refused.fold(refusal, |all, next| all.note(format!("for job {}: {}", next.job, next.refusal))))
}
