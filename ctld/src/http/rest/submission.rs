//! The route that submits a job.

use job::RestForm::{Minutes, Text};
use json::history::check_clusters;
use proto::{Batch, Bytes, Component, Limit, Submission, control};
use serde_json::{Value, json};

use super::body::{self, Object};
use super::description;
use super::handler::{Reply, object};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};

const WORKING_DIRECTORY: &str = "current_working_directory";

pub(super) fn submit(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut request = object(context)?;
    let outer_script = request.remove("script");
    let mut jobs = body::take_objects(&mut request, "job")?;
    let components = body::take_objects(&mut request, "jobs")?;
    body::expect_no_more(request)?;
    if jobs.len() > 1 || jobs.is_empty() == components.is_empty() {
        return Err(Problem::bad("the body must have one job under \"job\", or a job's components under \"jobs\""));
    }
    jobs.extend(components);
    let mut first = jobs.remove(0);
    let folder = first.get(WORKING_DIRECTORY).cloned().unwrap_or_default();
    let Some(Value::String(script)) = first.remove("script").filter(Value::is_string).or(outer_script) else {
        return Err(Problem::bad("the job has no script"));
    };
    let mut warnings = Vec::new();
    let mut submission = describe(context, first, &script, &mut warnings)?;
    for mut later in jobs {
        // The script runs once, as the first component describes it.
        later.remove("script");
        later.entry(WORKING_DIRECTORY).or_insert_with(|| folder.clone());
        let Submission { resources, options, .. } = describe(context, later, &script, &mut warnings)?;
        submission.components.push(Component { resources, options });
    }
    let mut messages = Vec::new();
    let reply = context.control(control::Request::Submit(Box::new(submission)), &mut messages)?;
    let control::Reply::Submitted(submitted) = reply else { return Err(unexpected().into()) };
    warnings.extend(submitted.warnings);
    if script.lines().any(|line| line.starts_with("#SBATCH")) {
        warnings.push("#SBATCH lines have no effect here; give their options as fields of the job".to_owned());
    }
    let body = json!({"job_id": submitted.job, "step_id": "batch", "job_submit_user_msg": messages.join("\n")});
    Ok(Reply { body, warnings, jobs: None })
}

fn describe(
    context: &Context,
    mut job: Object,
    script: &str,
    warnings: &mut Vec<String>,
) -> Result<Submission, Problem> {
    check_owner(context, &mut job)?;
    if let Some(names) = body::take(&mut job, "clusters", Text)? {
        check_clusters(&names, &context.snapshot.config.client).map_err(Problem::bad_filter)?;
    }
    let immediate = body::take_flag(&mut job, "immediate")? == Some(true);
    let admin_comment = body::take(&mut job, "admin_comment", Text)?;
    let environment = description::environment(job.remove("environment"))?;
    let arguments = body::texts("argv", job.remove("argv"))?;
    let batch = Batch {
        script: script.into(),
        arguments: arguments.into_iter().skip(1).map(Bytes::from).collect(),
        login_environment: environment.is_empty(),
        environment: environment.into_iter().map(Bytes::from).collect(),
        umask: 0o022,
        limits: limits(&mut job)?,
        ..Batch::default()
    };
    let words = description::options(job, warnings)?;
    let mut submission = (context.server.sbatch.describe)(words, batch).map_err(Problem::bad)?;
    submission.immediate = immediate;
    submission.options.admin_comment = admin_comment;
    Ok(submission)
}

/// A job runs as the caller, whom these fields may name.
fn check_owner(context: &Context, job: &mut Object) -> Result<(), Problem> {
    let caller = &context.caller;
    for (field, name, id) in [("user_id", &caller.user, caller.uid), ("group_id", &caller.group, caller.gid)] {
        if body::take(job, field, Text)?.is_some_and(|given| given != *name && given != id.to_string()) {
            let advice = "a job runs as the token's user, or the one in X-SLURM-USER-NAME, with that user's group";
            return Err(Problem::bad(format!("the field {field} is not supported unless it is {name}: {advice}")));
        }
    }
    Ok(())
}

fn limits(job: &mut Object) -> Result<Vec<Limit>, Problem> {
    let mut limits = Vec::new();
    for (name, value) in body::take_objects(job, "rlimits")?.into_iter().flatten() {
        let field = format!("rlimits.{name}");
        let name = name.to_uppercase();
        if !conf::RESOURCE_LIMITS.contains(&name.as_str()) {
            return Err(Problem::bad(format!("{field} is no resource limit")));
        }
        let soft = match body::read(&field, Minutes, &value)?.as_deref() {
            None => continue,
            Some("UNLIMITED") => u64::MAX,
            Some(text) => text.parse().map_err(|_| Problem::bad(format!("{field} must be a whole number")))?,
        };
        limits.push(Limit { name, soft });
    }
    Ok(limits)
}
