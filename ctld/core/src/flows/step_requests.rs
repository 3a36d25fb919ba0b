//! Starting the steps that srun asks for, at once or when they fit.

use std::sync::Arc;

use proto::control::{Event, Reply};
use proto::{Caller, JobId, Refusal, StepGrant, StepId, StepKey, StepRequest};

use super::{actions, faults, watch};
use crate::io::ClientId;
use crate::model::{Job, Step};
use crate::owners::{Owners, site};
use crate::refusal::Refused;
use crate::steps::{Plan, Request, next_number};

/// Nothing if the step waits. It is then answered later.
pub(crate) fn create(
    core: &mut Owners,
    client: ClientId,
    caller: &Caller,
    request: StepRequest,
) -> Result<Option<StepGrant>, Refusal> {
    let id = request.job;
    let is_immediate = request.immediate;
    let job = enterable_job(core, caller, id)?;
    let gang = job.first_component();
    let mut request = Request::read(&core.site(), client, job, request)?;
    // Only the controller can tell srun that a node has vanished.
    watch::add(core, client, id);
    if let Some(grant) = granted_before(core, &request) {
        return Ok(Some(grant));
    }
    faults::take_suspicion(core, &request.parts[0]);
    match try_start(core, &request)? {
        Plan::Ready(grant) => Ok(Some(grant)),
        Plan::Waits(wait) if is_immediate => Err(Refusal::busy().note(wait.cause)),
        Plan::Waits(wait) => {
            request.behind = wait.behind;
            let queued = if request.parts[0].is_async { set_number_aside(core, id, &mut request) } else { None };
            core.cx.tell_client(client, queued.map_or(Event::StepWaiting(wait.cause), Event::StepQueued));
            core.steps.requests.add(gang, request);
            Ok(None)
        }
    }
}

fn set_number_aside(core: &mut Owners, id: JobId, request: &mut Request) -> Option<StepKey> {
    let number = next_number(&core.site(), core.jobs.get(id)?);
    let job = core.jobs.edit_run(id, |run| run.next_step = number.saturating_add(1))?;
    request.number = Some(number);
    Some(StepKey { job: job.key(), step: StepId::Number(number) })
}

/// Drops a step that `srun --async` has queued, and says whether there was one.
pub(super) fn cancel_queued(core: &mut Owners, job: &Job, step: StepId) -> bool {
    let gang = job.first_component();
    let found = core.steps.requests.queued(gang).find(|&(number, _)| StepId::Number(number) == step);
    let Some((_, client)) = found else { return false };
    core.steps.requests.withdraw(client);
    core.cx.answer(client, Err(Refusal::already_done()));
    answer_if_drained(core, gang);
    true
}

/// For swait, which is answered now or later.
pub(crate) fn await_steps(core: &mut Owners, client: ClientId, caller: &Caller, id: JobId) -> Result<(), Refusal> {
    let (job, _) = actions::managed_job(core, caller, id)?;
    if job.is_pending() {
        return Err(Refused::Pending.into());
    }
    core.steps.drains.add(job.first_component(), client);
    answer_if_drained(core, job.first_component());
    Ok(())
}

/// The steps of a job that has ended are being killed, and are not waited for.
pub(super) fn answer_if_drained(core: &mut Owners, gang: JobId) {
    if !core.steps.drains.is_awaited(gang) {
        return;
    }
    let parts = core.jobs.get(gang).into_iter().flat_map(|first| core.jobs.gang(first));
    let is_numbered = |step: &Arc<Step>| matches!(step.key.step, StepId::Number(_));
    let is_running = parts.filter(|part| part.is_started()).any(|part| core.steps.of(part.key()).any(is_numbered));
    if !is_running && core.steps.requests.queued(gang).next().is_none() {
        core.steps.drains.answer(&mut core.cx, gang);
    }
}

/// For sattach.
pub(crate) fn attach(core: &Owners, caller: &Caller, id: JobId, step: StepId) -> Result<Reply, Refusal> {
    let job = enterable_job(core, caller, id)?;
    if job.is_pending() {
        return Err(Refused::Pending.into());
    }
    let step = core.steps.running(job, step)?;
    core.steps.grant(&core.site(), &[step]).map(Reply::Step).ok_or_else(Refusal::unknown_job)
}

/// A step runs as the job's user, so not even an operator may start or join one of another's.
fn enterable_job<'a>(core: &'a Owners, caller: &Caller, id: JobId) -> Result<&'a Arc<Job>, Refusal> {
    let job = core.jobs.get(id).ok_or_else(Refusal::unknown_job)?;
    if caller.uid != job.uid() && caller.uid != 0 {
        return Err(Refusal::access_denied().note(format!("job {id} belongs to another user")));
    }
    Ok(job)
}

/// The answer to a request that is being repeated.
fn granted_before(core: &Owners, request: &Request) -> Option<StepGrant> {
    let running = |part: &StepRequest| {
        let mut steps = core.steps.of(core.jobs.get(part.job)?.key());
        steps.find(|step| part.request_id != 0 && step.request_id == part.request_id).cloned()
    };
    let parts: Vec<Arc<Step>> = request.parts.iter().map(running).collect::<Option<_>>()?;
    core.steps.grant(&core.site(), &parts)
}

/// Starts those of a gang's waiting steps that fit now.
pub(super) fn serve(core: &mut Owners, gang: JobId) {
    serve_those(core, gang, |_| true);
}

/// The same, when nothing has changed but that one step has ended.
pub(super) fn serve_after(core: &mut Owners, gang: JobId, ended: StepId) {
    serve_those(core, gang, |request| request.may_follow(ended));
}

fn serve_those(core: &mut Owners, gang: JobId, may_fit: impl Fn(&Request) -> bool) {
    let mut still_waiting: Vec<Request> = Vec::new();
    // The places in that list of those that were tried.
    let mut tried: Vec<usize> = Vec::new();
    for mut request in core.steps.requests.take(gang) {
        if !may_fit(&request) {
            still_waiting.push(request);
            continue;
        }
        if let Some(alike) = tried.iter().map(|&place| &still_waiting[place]).find(|it| it.needs_the_same(&request)) {
            request.behind.clone_from(&alike.behind);
            still_waiting.push(request);
            continue;
        }
        match try_start(core, &request) {
            Ok(Plan::Waits(wait)) => {
                tried.push(still_waiting.len());
                still_waiting.push(Request { behind: wait.behind, ..request });
            }
            Ok(Plan::Ready(grant)) => core.cx.answer(request.client, Ok(Reply::Step(grant))),
            Err(refusal) => core.cx.answer(request.client, Err(refusal)),
        }
    }
    for request in still_waiting {
        core.steps.requests.add(gang, request);
    }
    answer_if_drained(core, gang);
}

fn try_start(core: &mut Owners, request: &Request) -> Result<Plan<StepGrant>, Refusal> {
    let steps = match request.plan(&core.site(), |job| core.steps.of(job.key()).cloned().collect())? {
        Plan::Ready(steps) => steps,
        Plan::Waits(wait) => return Ok(Plan::Waits(wait)),
    };
    if steps.iter().any(|step| step.auto_resume) {
        faults::step_begins(core, &request.parts[0]);
    }
    let started: Vec<Arc<Step>> = steps.into_iter().filter_map(|step| start(core, step)).collect();
    core.steps.grant(&core.site(), &started).map(Plan::Ready).ok_or_else(Refusal::unknown_job)
}

pub(super) fn start(core: &mut Owners, step: Step) -> Option<Arc<Step>> {
    let job = core.jobs.edit_run(step.key.job.job, |run| {
        run.visited.extend(step.nodes.iter().copied());
        if let StepId::Number(number) = step.key.step {
            run.next_step = run.next_step.max(number + 1);
        }
    })?;
    let site = site!(core);
    Some(core.steps.start(&mut core.cx, site, &job, step))
}
