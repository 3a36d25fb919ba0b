//! The routes about the history of jobs.

use job::RestForm::{self, List, Number, Text};
use json::history::{Filters, check_clusters};
use proto::accounting::{self, AmendJobs, Amendment, JobRecord, Row};
use proto::{Exit, Refusal, Request, Response};
use serde_json::{Value, json};

use super::body::{self, Object, Others};
use super::directory::tres_ids;
use super::handler::{Parameter, Reply, batches, is_on, object};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};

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

pub(super) const AMENDMENT: [(&str, RestForm); 7] = [
    ("comment.administrator", Text),
    ("comment.job", Text),
    ("comment.system", Text),
    ("extra", Text),
    ("wckey", Text),
    ("derived_exit_code.return_code", Number),
    ("derived_exit_code.signal.id", Number),
];

const OTHERS_OF_AN_AMENDMENT: Others = Others {
    no_effect: &[("derived_exit_code.status derived_exit_code.signal.name", "it follows from the numbers")],
    refused: &[("tres", "what a job held cannot be changed")],
};

pub(super) fn amend(context: &Context) -> Result<Reply<'_>, Problem> {
    amend_jobs(context, context.subject.clone(), &object(context)?)
}

pub(super) fn amend_many(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut request = object(context)?;
    let jobs = body::take(&mut request, "job_id_list", List)?;
    let jobs = jobs.ok_or_else(|| Problem::bad("job_id_list must list the jobs to change"))?;
    let fields = body::take_objects(&mut request, "job_rec")?.pop().unwrap_or_default();
    body::expect_no_more(request)?;
    amend_jobs(context, jobs, &fields)
}

fn amend_jobs<'a>(context: &Context, jobs: String, fields: &Object) -> Result<Reply<'a>, Problem> {
    let mut warnings = Vec::new();
    let mut texts: [Option<String>; AMENDMENT.len()] = Default::default();
    let names = AMENDMENT.map(|(name, _)| name);
    for (place, value) in body::given(fields, &names, &OTHERS_OF_AN_AMENDMENT, &Value::Null, &mut warnings)? {
        texts[place] = body::read(names[place], AMENDMENT[place].1, value)?;
    }
    if texts.iter().all(Option::is_none) {
        return Err(Problem::bad("No changes specified"));
    }
    let [admin_comment, comment, system_comment, extra, wckey, code, signal] = texts;
    let byte = |text: &Option<String>| {
        let parsed = text.as_deref().unwrap_or("0").parse::<u8>();
        parsed.map_err(|_| Problem::bad("the numbers of derived_exit_code must be from 0 to 255"))
    };
    let exit = Exit { code: byte(&code)?, signal: byte(&signal)? };
    let derived_exit = code.or(signal).map(|_| exit);
    let amendment = Amendment { comment, admin_comment, system_comment, extra, wckey, derived_exit };
    let jobs = Filters(vec![("jobs".to_owned(), jobs)]).query(context.now).map_err(Problem::bad_filter)?;
    let request =
        Request::Accounting(accounting::Request::Amend(Box::new(AmendJobs { jobs, amendment, dry_run: false })));
    let Response::Accounting(accounting::Reply::Changed(changed)) =
        context.server.portal.call(&context.caller, &request, &mut warnings)?
    else {
        return Err(unexpected().into());
    };
    if changed.lines.is_empty() {
        return Err(Refusal::unknown_job().into());
    }
    warnings.extend(changed.warnings);
    // The first line is a heading.
    let results: Vec<&str> = changed.lines.iter().skip(1).map(|line| line.trim()).collect();
    Ok(Reply { body: json!({"results": results}), warnings, jobs: None })
}
