//! Steps in a job whose nodes change: when one may start again, and how its request follows the job.

use std::borrow::Cow;
use std::sync::Arc;

use proto::{Refusal, StepId, StepRequest};

use crate::model::{Job, Run, Step};
use crate::refusal::Refused;

/// What the request waits for, if anything. One that would resume a step which met no fault is refused.
pub(super) fn obstacle(
    job: &Job,
    run: &Run,
    request: &StepRequest,
    running: &[Arc<Step>],
) -> Result<Option<String>, Refusal> {
    if request.auto_resume && job.spec.het.is_some() {
        return Err(Refused::Disabled.note("--auto-resume cannot be used in a heterogeneous job"));
    }
    if let Some(resumption) = &request.resumes {
        let before = StepId::Number(resumption.step);
        if running.iter().any(|step| step.key.step == before) {
            return Ok(Some(format!("step {}.{before} is ending", job.id)));
        }
        if run.healing().interruption(before).is_none() {
            return Err(Refusal::already_done().note(format!("step {}.{before} is not resumed", job.id)));
        }
    }
    Ok(run.shortfall().map(|_| format!("job {} waits for a replacement for a failed node", job.id)))
}

/// The request, with what it says of the job's nodes as they are now.
pub(super) fn updated<'a>(run: &Run, request: &'a StepRequest) -> Cow<'a, StepRequest> {
    let healing = run.healing();
    let mut request = Cow::Borrowed(request);
    // A script's variables still have the size that its job started with.
    if !healing.earlier_sizes.is_empty() {
        let tasks = run.placement.allocation.nodes.iter().map(|share| share.tasks).sum();
        let inherited = &mut request.to_mut().inherited;
        inherited.ntasks = inherited.ntasks.map(|asked| asked.min(tasks));
    }
    if request.resumes.is_some()
        && let Some(Ok(names)) = request.own.nodelist.as_deref().map(conf::hostlist::expand)
    {
        let successor = |name: String| {
            let position = healing.left.iter().find(|(left, _)| **left == *name).map(|&(_, position)| position);
            position.and_then(|at| run.placement.nodes.get(at as usize)).map_or(name, ToString::to_string)
        };
        request.to_mut().own.nodelist = Some(conf::hostlist::compress(names.into_iter().map(successor)));
    }
    request
}

/// A step that counts its own nodes or tasks needs as many nodes as it has. Any other follows its job.
pub(super) fn fewest_nodes(request: &StepRequest, step: &Step) -> u32 {
    let own = &request.own;
    if own.ntasks.is_some() || own.gpus.is_some() || own.nodelist.is_some() {
        step.nodes.len() as u32
    } else {
        own.min_nodes.unwrap_or(1)
    }
}
