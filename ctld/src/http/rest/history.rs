//! The routes about the history of jobs.

use json::history::{Filters, check_clusters};
use proto::Refusal;
use proto::accounting::{self, JobRecord, Row};

use super::directory::tres_ids;
use super::handler::{Parameter, Reply, batches, is_on};
use crate::http::context::Context;
use crate::http::response::Problem;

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
    ("show_batch_script", "true adds the scripts that are kept, and that the caller may read"),
    ("reservation", "Only the jobs in these reservations"),
    ("exit_code", "Only the jobs that ended with this code"),
    ("job_started", "true leaves only the jobs that have started"),
    ("scheduled_by_main", "true leaves only those that the main scheduler started"),
    ("scheduled_by_backfill", "true leaves only those that backfill started"),
];

/// The parameters, under the names of sacct's options.
fn filters(context: &Context) -> Result<Filters, Problem> {
    let mut filters = Vec::new();
    if !context.subject.is_empty() {
        filters.push(("jobs".to_owned(), context.subject.clone()));
    }
    for (name, value) in context.parameters.iter().filter(|(_, value)| !value.is_empty()) {
        let option = match name.as_str() {
            "cluster" => {
                check_clusters(value, &context.snapshot.config.client).map_err(Problem::bad_filter)?;
                continue;
            }
            "show_duplicates" | "skip_steps" if !is_on(context, name)? => continue,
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
            same @ ("constraints" | "partition" | "qos" | "reason" | "state") => same,
            _ => continue,
        };
        let is_seconds = name.ends_with("_time") && value.bytes().all(|byte| byte.is_ascii_digit());
        filters.push((option.to_owned(), if is_seconds { format!("@{value}") } else { value.clone() }));
    }
    Ok(Filters(filters))
}

/// The filters that sacct's query has no place for.
fn further_filter(context: &Context) -> Result<impl Fn(&JobRecord) -> bool + use<>, Problem> {
    let reservations = context.list("reservation");
    let exit_code = context.number::<u8>("exit_code")?;
    let by_main = is_on(context, "scheduled_by_main")?;
    let by_backfill = is_on(context, "scheduled_by_backfill")?;
    let must_have_started = is_on(context, "job_started")? || by_main || by_backfill;
    Ok(move |job: &JobRecord| {
        (reservations.is_empty() || reservations.contains(&job.reservation))
            && exit_code.is_none_or(|code| job.end.is_some() && job.exit.code == code)
            && (!must_have_started || job.start.is_some())
            && (by_main == by_backfill || job.backfilled == by_backfill)
    })
}

/// Empty if it was not kept, or is not the caller's to read.
fn script(context: &Context, job: &JobRecord) -> String {
    match context.history(accounting::Request::Stored { job: job.id, environment: false }) {
        Ok(accounting::Reply::Text(Some(text))) => text.lossy().into_owned(),
        _ => String::new(),
    }
}

pub(super) fn jobs(context: &Context) -> Result<Reply<'_>, Problem> {
    let query = filters(context)?.query(context.now).map_err(Problem::bad_filter)?;
    let passes = further_filter(context)?;
    let page = move |from| {
        let mut page = context.past_jobs(accounting::JobQuery { from, ..query.clone() })?;
        page.jobs.retain(&passes);
        Ok((page.jobs, page.next))
    };
    let first = page(accounting::Cursor::default())?;
    if first.0.is_empty() && first.1.is_none() && !context.subject.is_empty() {
        return Err(Refusal::unknown_job().into());
    }
    let ids = tres_ids(context)?;
    let cluster = &context.snapshot.config.cluster_name;
    let with_scripts = is_on(context, "show_batch_script")?;
    let show = move |job: &JobRecord| {
        let mut shown = json::history::job(Row { job, step: None, cluster, now: context.now }, &ids);
        if with_scripts {
            shown["script"] = script(context, job).into();
        }
        shown
    };
    Ok(Reply { jobs: Some(batches(first, page, show)), ..Reply::default() })
}
