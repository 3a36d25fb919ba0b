//! `--auto-resume`: asking for a step again, which the controller grants if a fault has ended the last one.

use std::time::Duration;

use proto::container::NameMode;
use proto::restart::{Restart, Resumption};
use proto::stream::Launch;
use proto::{StepGrant, StepId, StepRequest};

use crate::client::Client;
use crate::failure::Failure;
use crate::submit::chosen::Chosen;
use crate::submit::step::{self, Waiting};
use crate::submit::{request, values};

pub(super) fn is_asked_for(chosen: &Chosen) -> Result<bool, Failure> {
    let auto_resume = chosen.read("auto-resume", values::switch)?.unwrap_or(false);
    for name in ["max-restarts", "spares"] {
        if let Some(choice) = chosen.get(name)
            && !auto_resume
        {
            return Err(choice.refuse(format!("--{name} needs --auto-resume"), "srun starts no other step again"));
        }
    }
    if let Some(choice) = chosen.get("interactive")
        && auto_resume
    {
        return Err(choice.refuse("--interactive and --auto-resume are mutually exclusive.", "a shell is not resumed"));
    }
    Ok(auto_resume)
}

/// Waits for the step that follows `last`, after `elapsed` in all. It fails without a word if there is to be none.
pub(super) fn next_step(
    client: &mut Client,
    first: &StepRequest,
    last: &StepGrant,
    suspicion: Option<Restart>,
    elapsed: Duration,
    waiting: Waiting<'_>,
) -> Result<StepGrant, Failure> {
    let StepId::Number(step) = last.step.step else { return Err(Failure::silent(1)) };
    let used = u32::try_from(elapsed.as_secs() / 60).unwrap_or(u32::MAX);
    let request = StepRequest {
        request_id: request::request_id()?,
        immediate: false,
        time_limit: first.time_limit.map(|minutes| minutes.saturating_sub(used).max(1)),
        resumes: Some(Box::new(Resumption { step, suspicion })),
        ..first.clone()
    };
    // The connection may hold answers that the last step had no use for.
    client.disconnect();
    step::create(client, request, Waiting { at_most: None, quiet: true, ..waiting })
}

/// Has the next step take over the last one's output files, and the containers that it has made.
pub(super) fn go_on(launch: &mut Launch) {
    launch.append = Some(true);
    if let Some(container) = &mut launch.container
        && container.mode == NameMode::Create
    {
        container.mode = NameMode::Auto;
    }
}
