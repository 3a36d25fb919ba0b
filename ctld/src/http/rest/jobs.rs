//! The routes about jobs: the queue, submitting, changing, cancelling, and the history.

use json::history::{Filters, TresIds, check_clusters};
use proto::accounting::{self, JobRecord, Row};
use proto::control::{self, JobAction, JobFilter};
use proto::query::{JobQuery, Level};
use proto::{Batch, Bytes, Refusal};
use serde_json::{Value, json};

use super::description;
use super::handler::{Parameter, Reply, dated, flags, listing_flags, object};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view;

/// A job's JSON takes far more memory than its text, so only so many exist at once.
const BATCH: usize = 200;

pub(super) const CANCELLING: &[Parameter] = &[
    ("signal", "A name or number to send, instead of cancelling"),
    ("flags", "With a signal: BATCH_JOB sends it to the script alone, FULL_JOB to the script and the steps"),
];

pub(super) const SEARCHING: &[Parameter] = &[
    ("users", "As sacct --user; by default, every user whose jobs the caller may see"),
    ("account", "As sacct --accounts"),
    ("association", "As sacct --associations"),
    ("cluster", "This cluster's name"),
    ("constraints", "As sacct --constraints"),
    ("groups", "As sacct --group"),
    ("job_name", "As sacct --name"),
    ("node", "As sacct --nodelist"),
    ("partition", "As sacct --partition"),
    ("qos", "As sacct --qos"),
    ("reason", "As sacct --reason"),
    ("state", "As sacct --state"),
    ("step", "As sacct --jobs"),
    ("wckey", "As sacct --wckeys"),
    ("start_time", "Seconds since 1970, or as sacct --starttime; by default, midnight"),
    ("end_time", "Seconds since 1970, or as sacct --endtime"),
    ("show_duplicates", "true lists every attempt of a requeued job"),
    ("skip_steps", "true leaves out the steps"),
];

/// Cuts pages into batches. `page` takes a cursor and gives items and the next cursor; `show` makes an item's JSON.
fn batches<'a, C: 'a, T: 'a>(
    first: (Vec<T>, Option<C>),
    page: impl Fn(C) -> Result<(Vec<T>, Option<C>), Refusal> + 'a,
    show: impl Fn(&T) -> Value + 'a,
) -> Box<dyn Iterator<Item = Result<Vec<Value>, Problem>> + 'a> {
    let mut items = first.0.into_iter();
    let mut next = first.1;
    Box::new(std::iter::from_fn(move || {
        while items.as_slice().is_empty() {
            match page(next.take()?) {
                Ok((more, after)) => {
                    items = more.into_iter();
                    next = after;
                }
                Err(refusal) => return Some(Err(refusal.into())),
            }
        }
        Some(Ok(items.by_ref().take(BATCH).map(|item| show(&item)).collect()))
    }))
}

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
    Ok(Reply { jobs: Some(batches(first, page, json::job)), ..dated(context, json!({})) })
}

/// The parameters, under the names of sacct's options.
fn filters(context: &Context) -> Result<Filters, Problem> {
    let mut filters = Vec::new();
    if !context.subject.is_empty() {
        filters.push(("jobs".to_owned(), context.subject.clone()));
    }
    for (name, value) in context.parameters.iter().filter(|(_, value)| !value.is_empty()) {
        let is_on =
            || value.to_lowercase().parse::<bool>().map_err(|_| Problem::bad(format!("{name} must be true or false")));
        let option = match name.as_str() {
            "cluster" => {
                check_clusters(value, &context.snapshot.config.client).map_err(Problem::bad_filter)?;
                continue;
            }
            "show_duplicates" | "skip_steps" if !is_on()? => continue,
            "show_duplicates" => "duplicates",
            "skip_steps" => "allocations",
            "start_time" => "starttime",
            "end_time" => "endtime",
            "users" => "user",
            "groups" => "group",
            "job_name" => "name",
            "node" => "nodelist",
            "step" => "jobs",
            "account" => "accounts",
            "association" => "associations",
            "wckey" => "wckeys",
            same => same,
        };
        let is_seconds = name.ends_with("_time") && value.bytes().all(|byte| byte.is_ascii_digit());
        filters.push((option.to_owned(), if is_seconds { format!("@{value}") } else { value.clone() }));
    }
    Ok(Filters(filters))
}

pub(super) fn history(context: &Context) -> Result<Reply<'_>, Problem> {
    let query = filters(context)?.query(context.now).map_err(Problem::bad_filter)?;
    let page = move |from| {
        let page = context.past_jobs(accounting::JobQuery { from, ..query.clone() })?;
        Ok((page.jobs, page.next))
    };
    let first = page(accounting::Cursor::default())?;
    if first.0.is_empty() && first.1.is_none() && !context.subject.is_empty() {
        return Err(Refusal::unknown_job().into());
    }
    let listing = accounting::Listing { entity: accounting::Entity::Tres, ..accounting::Listing::default() };
    let accounting::Reply::Records(tres) = context.history(accounting::Request::List(listing))? else {
        return Err(unexpected().into());
    };
    let ids = TresIds::new(&tres);
    let cluster = &context.snapshot.config.cluster_name;
    let now = context.now;
    let show = move |job: &JobRecord| json::history::job(Row { job, step: None, cluster, now }, &ids);
    Ok(Reply { jobs: Some(batches(first, page, show)), ..Reply::default() })
}

pub(super) fn submit(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut body = object(context)?;
    let outer_script = body.remove("script");
    let job = body.remove("job");
    let listed = match body.remove("jobs") {
        Some(Value::Array(jobs)) => jobs,
        other => other.into_iter().collect(),
    };
    let jobs: Vec<Value> = job.into_iter().chain(listed).filter(|job| !job.is_null()).collect();
    let Ok([Value::Object(mut job)]) = <[Value; 1]>::try_from(jobs) else {
        return Err(Problem::bad("the body must describe one job, as an object under \"job\""));
    };
    if let Some(name) = body.keys().next() {
        return Err(Problem::bad(format!("the field {name} is not supported beside \"job\"")));
    }
    let Some(Value::String(script)) = job.remove("script").filter(Value::is_string).or(outer_script) else {
        return Err(Problem::bad("the job has no script"));
    };
    let environment = description::environment(job.remove("environment"))?;
    let arguments = description::texts("argv", job.remove("argv"))?;
    let batch = Batch {
        script: script.as_str().into(),
        arguments: arguments.into_iter().skip(1).map(Bytes::from).collect(),
        login_environment: environment.is_empty(),
        environment: environment.into_iter().map(Bytes::from).collect(),
        umask: 0o022,
        ..Batch::default()
    };
    let submission = (context.server.sbatch.describe)(description::options(job)?, batch).map_err(Problem::bad)?;
    let mut messages = Vec::new();
    let reply = context.control(control::Request::Submit(Box::new(submission)), &mut messages)?;
    let control::Reply::Submitted(submitted) = reply else { return Err(unexpected().into()) };
    let mut warnings = submitted.warnings;
    if script.lines().any(|line| line.starts_with("#SBATCH")) {
        warnings.push("#SBATCH lines have no effect here; give their options as fields of the job".to_owned());
    }
    let body = json!({"job_id": submitted.job, "step_id": "batch", "job_submit_user_msg": messages.join("\n")});
    Ok(Reply { body, warnings, jobs: None })
}

pub(super) fn update(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut job = object(context)?;
    if let Some(Value::Object(inner)) = job.get_mut("job").map(Value::take) {
        job.extend(inner);
    }
    let hold = description::flag("hold", job.remove("hold"))?;
    description::join_node_counts(&mut job)?;
    let settings = description::settings(&description::JOB, &job)?;
    // A hold comes before the changes and a release after them, so that the job cannot start unchanged.
    let actions = [
        (hold == Some(true)).then_some(JobAction::Hold { as_user: false }),
        (!settings.is_empty()).then_some(JobAction::Update(settings)),
        (hold == Some(false)).then_some(JobAction::Release),
    ];
    if actions.iter().all(Option::is_none) {
        return Err(Problem::bad("No changes specified"));
    }
    act(context, actions.into_iter().flatten())
}

pub(super) fn cancel(context: &Context) -> Result<Reply<'_>, Problem> {
    let flags = flags(context, &["BATCH_JOB", "FULL_JOB"])?;
    let batch = flags.contains(&"BATCH_JOB");
    let full = flags.contains(&"FULL_JOB");
    let signal = context.parameter("signal").map(context.server.sbatch.signal).transpose().map_err(Problem::bad)?;
    act(context, [signal.map_or(JobAction::Cancel, |signal| JobAction::Signal { signal, batch, full })].into_iter())
}

fn act(context: &Context, actions: impl Iterator<Item = JobAction>) -> Result<Reply<'_>, Problem> {
    let target = context.target()?;
    let mut warnings = Vec::new();
    for action in actions {
        let request = control::Request::Jobs { targets: vec![target.clone()], filter: JobFilter::default(), action };
        let control::Reply::Outcomes(refused) = context.control(request, &mut warnings)? else {
            return Err(unexpected().into());
        };
        if let Some(outcome) = refused.into_iter().next() {
            return Err(outcome.refusal.note(format!("for job {}", outcome.job)).into());
        }
    }
    Ok(Reply { warnings, ..Reply::default() })
}
