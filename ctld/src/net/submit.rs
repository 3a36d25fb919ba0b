//! What happens to a submission or an update before the core sees it: size limits, job_submit.lua and hashing.

use std::sync::Arc;

use conf::Config;
use proto::control::{JobAction, Request};
use proto::{Caller, Component, JobOptions, Refusal, Resources, Submission};
use trestle_core::{BY_SITE, Payload};

use super::blocking::off_thread;
use super::server::Server;
use super::users::User;
use crate::hooks::Origin;

/// For a job's environment and its script's arguments together; Linux could not start a program with more.
const MAX_ENVIRONMENT: usize = 6 << 20;
/// For all else in a request, which the controller keeps in memory.
pub(super) const MAX_REST: usize = 4 << 20;
const MAX_NAME: usize = 1024;
const MAX_COMMENT: usize = 64 << 10;
const MAX_COMPONENTS: usize = 128;
/// Hashing this much would keep other connections waiting.
const SLOW_TO_HASH: usize = 64 << 10;

/// `size` is that of the request's frame. The script's words for the user are added to `messages`.
pub(super) async fn prepare(
    server: &Server,
    user: &User,
    caller: &Arc<Caller>,
    mut submission: Box<Submission>,
    is_of_crontab: bool,
    size: usize,
    messages: &mut Vec<String>,
) -> Result<(Box<Submission>, Option<Arc<Payload>>), Refusal> {
    let config = server.hub.config();
    check_limits(&config, &submission, size)?;
    let has_container = submission.options.container_image.is_some()
        || submission.batch.as_ref().is_some_and(|batch| batch.container.is_some());
    if has_container && submission.kind != proto::JobKind::Run && !config.pyxis.sbatch_support {
        return Err(Refusal::new("Requested operation not supported on this system")
            .note("plugstack.conf has sbatch_support=0; give the container's options to srun"));
    }
    let has_script = config.hooks.job_submit_lua.is_some();
    let mut components = std::mem::take(&mut submission.components);
    let is_heterogeneous = !components.is_empty();
    // The script sees each component of a heterogeneous job as a job of its own.
    for offset in 0..=components.len() {
        swap_in(&mut submission, &mut components, offset);
        if submission.options.admin_comment.is_some() && !server.hub.snapshot().policy.is_operator(caller) {
            return Err(Refusal::access_denied().note("only an operator may set admin_comment"));
        }
        let is_vouched = has_script && !asks_for_favour(&submission.options);
        if has_script {
            let origin = Origin { offset: is_heterogeneous.then_some(offset as u32), is_of_crontab };
            submission = server.script.submit(&server.hub, &user.script, caller, submission, origin, messages).await?;
        }
        submission.options.vouched_by_site = is_vouched;
        swap_in(&mut submission, &mut components, offset);
    }
    submission.components = components;
    let payload = match submission.batch.take() {
        Some(batch) if size > SLOW_TO_HASH => Some(off_thread(move || Payload::new(batch)).await?),
        batch => batch.map(Payload::new),
    };
    Ok((submission, payload.map(Arc::new)))
}

/// Whether the job has something that the script may give it, and that a user needs rights for.
fn asks_for_favour(options: &JobOptions) -> bool {
    let has_priority = options.nice < 0 || options.site_factor != 0 || options.priority.is_some_and(|fixed| fixed > 0);
    has_priority || options.reboot
}

/// Exchanges the first component with the one at `offset`.
fn swap_in(submission: &mut Submission, later: &mut [Component], offset: usize) {
    let Some(component) = offset.checked_sub(1).and_then(|index| later.get_mut(index)) else { return };
    std::mem::swap(&mut submission.resources, &mut component.resources);
    std::mem::swap(&mut submission.options, &mut component.options);
}

/// An update or a step is held to the limits of a submission.
pub(super) fn check_request(request: &Request, size: usize) -> Result<(), Refusal> {
    within("the request", size, MAX_REST)?;
    let check_setting = |(key, value): &(String, String)| {
        if key == BY_SITE {
            return Err(Refusal::new(format!("Update of this parameter is not supported: {key}={value}")));
        }
        let Some(option) = job::with_update_key(key) else { return Ok(()) };
        within(option.update_key().unwrap_or(key), value.len(), option.longest.unwrap_or(usize::MAX))
    };
    match request {
        Request::Jobs { action: JobAction::Update(settings), .. } => settings.iter().try_for_each(check_setting),
        Request::Jobs { action: JobAction::Notify(text), .. } => within("the message", text.len(), MAX_COMMENT),
        Request::CreateStep(step) => within("the step's name", step.name.len(), MAX_NAME),
        _ => Ok(()),
    }
}

fn check_limits(config: &Config, submission: &Submission, size: usize) -> Result<(), Refusal> {
    let batch = submission.batch.as_ref();
    let script = batch.map_or(0, |batch| batch.script.len());
    let entries = batch.into_iter().flat_map(|batch| batch.environment.iter().chain(&batch.arguments));
    let environment = entries.map(|entry| entry.len()).sum();
    within("the script", script, config.jobs.max_script_size.try_into().unwrap_or(usize::MAX))?;
    within("the environment", environment, MAX_ENVIRONMENT)?;
    within("the request", size.saturating_sub(script + environment), MAX_REST)?;
    let components = &submission.components;
    if components.len() >= MAX_COMPONENTS {
        return Err(Refusal::new("Requested operation not supported on this system")
            .note(format!("a heterogeneous job may have at most {MAX_COMPONENTS} components")));
    }
    check_options(&submission.resources, &submission.options)?;
    within("the step's name", submission.step.as_ref().map_or(0, |step| step.name.len()), MAX_NAME)?;
    components.iter().try_for_each(|component| check_options(&component.resources, &component.options))
}

fn check_options(resources: &Resources, options: &JobOptions) -> Result<(), Refusal> {
    for option in job::OPTIONS {
        let Some(limit) = option.longest else { continue };
        let what = match option.flag_name().unwrap_or_default() {
            "job-name" => "the job's name".to_owned(),
            flag => format!("--{flag}"),
        };
        within(&what, option.get(resources, options).bytes().len(), limit)?;
    }
    Ok(())
}

pub(super) fn within(what: &str, size: usize, limit: usize) -> Result<(), Refusal> {
    if size <= limit {
        return Ok(());
    }
    Err(Refusal::new("Pathname of a file, directory or other parameter too long")
        .note(format!("{what} has {size} bytes, and the limit is {limit}")))
}
