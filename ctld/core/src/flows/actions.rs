//! What scancel and scontrol do to one job.

use std::sync::Arc;

use proto::control::{JobAction, Reply};
use proto::node::{EndCause, ToNode};
use proto::{Caller, Exit, JobId, Refusal, StepId};

use super::{ending, holds, preempt, step_requests, top, update};
use crate::model::{Authority, Cause, Hold, Job, Suspension};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::steps::Steps;

/// The job, and the caller's say over it.
pub(crate) fn managed_job(core: &Owners, caller: &Caller, id: JobId) -> Result<(Arc<Job>, Authority), Refusal> {
    let job = core.jobs.cloned(id).ok_or_else(Refusal::unknown_job)?;
    let authority = core.admission.authority(caller, &job).ok_or_else(Refusal::access_denied)?;
    Ok((job, authority))
}

/// Gives the say that the caller had. `is_for_cron` is `scancel --cron`.
pub(super) fn act(
    core: &mut Owners,
    caller: &Caller,
    job: &Job,
    step: Option<StepId>,
    action: &JobAction,
    is_for_cron: bool,
) -> Result<Authority, Refusal> {
    // An action that reaches a whole gang may meet a job of another account, over which the caller has the least say.
    let authority = core.admission.authority(caller, job).unwrap_or(Authority::Owner);
    let is_cancel = matches!(action, JobAction::Cancel | JobAction::Signal { signal: libc::SIGKILL, .. });
    let needs_flag = core.config.jobs.explicit_scancel && job.details().crontab.is_some() && job.goes_on();
    if is_cancel && step.is_none() && needs_flag && !is_for_cron {
        return Err(Refused::CancelOfCronJob.into());
    }
    match step {
        Some(step) => act_on_step(core, caller, job, step, authority, action)?,
        None => act_on_job(core, caller, job, authority, action)?,
    }
    Ok(authority)
}

fn act_on_job(
    core: &mut Owners,
    caller: &Caller,
    job: &Job,
    authority: Authority,
    action: &JobAction,
) -> Result<(), Refusal> {
    match *action {
        JobAction::Cancel | JobAction::Signal { signal: libc::SIGKILL, batch: false, .. } => cancel(core, caller, job)?,
        JobAction::Requeue { hold } => requeue(core, caller, job, hold.then_some(Hold::requeued_by(authority)))?,
        JobAction::SpecialExit => requeue(core, caller, job, Some(Hold::SpecialExit(authority)))?,
        JobAction::Update(ref settings) => update::job(core, job, authority, settings)?,
        JobAction::Signal { .. } if job.has_ended() => return Err(Refusal::already_done()),
        _ if job.has_ended() => return Err(Refused::Finished.into()),
        JobAction::Hold { as_user } => holds::hold(core, job, authority, as_user),
        JobAction::Release => holds::release(core, job, authority)?,
        // The request goes on to lower the others, in slices.
        JobAction::Top => top::check(core, job, authority)?,
        JobAction::Signal { .. } | JobAction::Notify(_) | JobAction::Suspend | JobAction::Resume
            if job.is_pending() =>
        {
            return Err(Refused::Pending.into());
        }
        JobAction::Signal { signal, batch, full } => {
            core.steps.signal_job(&mut core.cx, &core.nodes, job, signal, batch, full);
            if matches!(signal, libc::SIGSTOP | libc::SIGCONT) {
                core.jobs.edit_run(job.id, |run| run.stopped = signal == libc::SIGSTOP);
            }
        }
        JobAction::Notify(ref text) => core.steps.notify(&mut core.cx, &core.nodes, job, text),
        JobAction::Suspend | JobAction::Resume if authority == Authority::Owner => {
            return Err(Refusal::access_denied().note("only an operator may suspend or resume a job"));
        }
        JobAction::Suspend if !job.is_ready() => return Err(Refused::NotRunning.into()),
        JobAction::Suspend => {
            preempt::suspend(core, job.id, false);
            core.jobs.edit_run(job.id, |run| run.suspended_by = Some(authority));
        }
        JobAction::Resume => resume(core, job, authority)?,
        _ => return Err(Refused::Disabled.note("the controller is older than this command")),
    }
    Ok(())
}

fn act_on_step(
    core: &mut Owners,
    caller: &Caller,
    job: &Job,
    step: StepId,
    authority: Authority,
    action: &JobAction,
) -> Result<(), Refusal> {
    if *action == JobAction::Cancel && step_requests::cancel_queued(core, job, step) {
        return Ok(());
    }
    let step = core.steps.running(job, step)?;
    match *action {
        JobAction::Cancel => core.steps.end(&mut core.cx, &core.nodes, step.key, EndCause::Cancelled, Some(caller.uid)),
        JobAction::Signal { signal, full, .. } => {
            let message = ToNode::Signal { step: step.key, signal, children: full, whole_job: false, grace_secs: 0 };
            Steps::tell(&mut core.cx, &core.nodes, &step, &message);
        }
        JobAction::Update(ref settings) => update::step(core, &step, authority, settings)?,
        _ => return Err(Refused::Disabled.note("that can be done to a job, and not to one of its steps")),
    }
    Ok(())
}

fn cancel(core: &mut Owners, caller: &Caller, job: &Job) -> Result<(), Refusal> {
    let cause = Cause::Cancelled { by: Some(caller.uid) };
    if job.is_later_component() && core.jobs.gang(job).all(|part| part.is_pending()) {
        let first = job.first_component();
        return Err(Refused::SingleComponent.note(format!("until job {first} starts, it can only be cancelled whole")));
    } else if !job.has_ended() {
        ending::end_job(core, job, cause);
    } else if job.is_completing() && job.requeue().is_some() {
        core.jobs.call_off_requeue(job, cause);
    } else {
        return Err(Refusal::already_done());
    }
    Ok(())
}

fn requeue(core: &mut Owners, caller: &Caller, job: &Job, hold: Option<Hold>) -> Result<(), Refusal> {
    if !job.is_batch() {
        return Err(Refused::NotBatch.into());
    }
    if job.details().crontab.is_some() && !job.goes_on() {
        return Err(Refused::Finished.note("scrontab -e brings a recurring job back"));
    }
    if let Some(round_after) = job.next_round(core.cx.now.max(job.begin.unwrap_or(0)), &core.config)
        && job.is_pending()
        && hold.is_none()
    {
        core.jobs.put_off(job.id, round_after);
        return Ok(());
    }
    if !job.details().requeue && !job.recurs() {
        return Err(Refused::Disabled.note("the job was submitted with --no-requeue, or JobRequeue is 0"));
    }
    for part in core.jobs.gang(job) {
        holds::check_may_end_suspension(part, core.admission.authority(caller, part).unwrap_or(Authority::Owner))?;
    }
    if job.is_over() {
        let unfinished = core.jobs.unfinished_ids().len();
        let (admission, machines) = core.admission_and_machines();
        admission.admit_return(job, unfinished, machines)?;
    }
    if job.is_pending() {
        let hold = Hold::after_requeue(job.hold, Some(hold.ok_or(Refused::Pending)?));
        holds::set(core, job, hold);
        return Ok(());
    }
    if hold.is_some_and(|hold| hold.authority() > Authority::Owner) {
        // Held from now on, or its owner could shed the hold by a requeue or cancel while the job is completing.
        core.jobs.set_hold(job.id, Hold::after_requeue(job.hold, hold));
    }
    let end = job.end_by(Cause::Requeued { hold }, Exit::default(), core.cx.now, &core.config);
    if job.has_ended() {
        ending::end_gang(core, job.gang(), &end);
    } else {
        ending::end_job_with(core, job.id, end);
    }
    Ok(())
}

fn resume(core: &mut Owners, job: &Job, authority: Authority) -> Result<(), Refusal> {
    let suspension = job.suspension().ok_or(Refused::NotSuspended)?;
    holds::check_may_end_suspension(job, authority)?;
    if core.capacity.cluster().can_resume(job.id.into()) {
        preempt::resume(core, job.id);
        return Ok(());
    }
    if let Some(job) = core.jobs.suspend(job.id, Suspension { ends_by_itself: true, ..suspension }) {
        core.capacity.follow(&job);
    }
    Err(Refusal::busy().note("another job has its CPUs; it will resume as soon as they are free"))
}

/// An interactive job's command gives it up.
pub(crate) fn complete(core: &mut Owners, caller: &Caller, id: JobId, exit: Exit) -> Result<Reply, Refusal> {
    let (job, _) = managed_job(core, caller, id)?;
    if job.is_batch() {
        return Err(Refused::Disabled.note("a batch job ends with its script, or by scancel"));
    }
    let now = core.cx.now;
    let end = if job.is_pending() {
        job.end_by(Cause::Cancelled { by: Some(caller.uid) }, Exit::default(), now, &core.config)
    } else {
        job.end_by(ending::cause_of_exit(core, &job, exit, false, now), exit, now, &core.config)
    };
    for part in job.gang() {
        ending::end_job_with(core, part, end.clone());
    }
    Ok(Reply::Done)
}
