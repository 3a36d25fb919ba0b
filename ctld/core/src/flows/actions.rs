//! What scancel and scontrol do to jobs: finding them, checking who asks, and the actions themselves.

use std::sync::Arc;

use proto::control::{JobAction, JobFilter, Outcome, Reply, Target};
use proto::node::{EndCause, ToNode};
use proto::{Caller, Code, Exit, JobId, JobState, Refusal, StepId};
use select_tres::NodeSet;

use super::{change_log, effort, ending, holds, preempt, step_requests, update};
use crate::model::{Authority, Cause, Hold, Job, Suspension};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::steps::Steps;

/// One request, while it goes through its jobs.
struct Acting<'a> {
    caller: &'a Caller,
    action: &'a JobAction,
    filter: &'a JobFilter,
    /// The filter's.
    nodes: Option<NodeSet>,
    /// The labels of the jobs to log.
    changed: Vec<String>,
}

/// The job, and the caller's say over it.
pub(crate) fn managed_job(core: &Owners, caller: &Caller, id: JobId) -> Result<(Arc<Job>, Authority), Refusal> {
    let job = core.jobs.cloned(id).ok_or_else(Refusal::unknown_job)?;
    let authority = core.admission.authority(caller, &job).ok_or_else(Refusal::access_denied)?;
    Ok((job, authority))
}

pub(crate) fn act(
    core: &mut Owners,
    caller: &Caller,
    targets: &[Target],
    filter: &JobFilter,
    action: &JobAction,
) -> Result<Reply, Refusal> {
    effort::check(core, targets, filter, action)?;
    let nodes = match &filter.nodes {
        Some(list) => Some(core.nodes.listed(list, &core.config)?.into_iter().collect()),
        None => None,
    };
    let mut acting = Acting { caller, action, filter, nodes, changed: Vec::new() };
    let mut outcomes = if targets.is_empty() { acting.on_all(core) } else { Vec::new() };
    for target in targets {
        match acting.on_target(core, target) {
            Ok(refused) => outcomes.extend(refused),
            Err(refusal) => outcomes.push(Outcome { job: target.to_string(), refusal }),
        }
    }
    change_log::log_jobs(&mut core.cx, caller, action, &acting.changed);
    Ok(Reply::Outcomes(outcomes))
}

impl Acting<'_> {
    /// On every job that passes the filter and that the caller may manage.
    fn on_all(&mut self, core: &mut Owners) -> Vec<Outcome> {
        let all: Box<dyn Iterator<Item = &Arc<Job>>> = match self.filter.uids[..] {
            [uid] => Box::new(core.jobs.of_user(uid, 0)),
            _ => Box::new(core.jobs.unfinished()),
        };
        let chosen = all
            .filter(|job| !job.has_ended() && self.passes(job) && core.admission.authority(self.caller, job).is_some());
        let mut outcomes = Vec::new();
        for (id, label) in chosen.map(|job| (job.id, job.label())).collect::<Vec<_>>() {
            match self.on_job(core, id, None) {
                Err(refusal) if refusal.code != Code::AlreadyDone => outcomes.push(Outcome { job: label, refusal }),
                _ => {}
            }
        }
        outcomes
    }

    fn on_target(&mut self, core: &mut Owners, target: &Target) -> Result<Vec<Outcome>, Refusal> {
        let (mut records, tasks) = core.jobs.targeted(target)?;
        if let (Some(step), None, None) = (target.step, &tasks, target.offset) {
            records = holders_of_step(core, records, step);
        }
        if records.iter().any(|job| core.admission.authority(self.caller, job).is_none()) {
            // Slurm has two phrases for this, by the action.
            let is_update = matches!(self.action, JobAction::Hold { .. } | JobAction::Release | JobAction::Update(_));
            let refusal = if is_update { Refused::Unprivileged.into() } else { Refusal::access_denied() };
            return Err(refusal.note("the job is another user's"));
        }
        records.retain(|job| self.passes(job));
        let ids = reach(self.action, records);
        let mut refused = Vec::new();
        for mut id in ids.iter().copied() {
            if let Some(tasks) = &tasks
                && core.jobs.get(id).is_some_and(|job| job.is_pending())
            {
                id = core.jobs.set_apart(id, tasks).ok_or_else(|| Refused::QueueFull.note("every job id is in use"))?;
            }
            if let Err(refusal) = self.on_job(core, id, target.step) {
                refused.push(Outcome { job: core.jobs.get(id).map(|job| job.label()).unwrap_or_default(), refusal });
            }
        }
        if let Some(first) = refused.first()
            && refused.len() == ids.len()
            && refused.iter().all(|other| other.refusal == first.refusal)
        {
            return Err(first.refusal.clone());
        }
        // Of an array, the tasks that are over are no cause for complaint unless all are.
        refused.retain(|outcome| outcome.refusal.code != Code::AlreadyDone);
        Ok(refused)
    }

    fn on_job(&mut self, core: &mut Owners, id: JobId, step: Option<StepId>) -> Result<(), Refusal> {
        let job = core.jobs.cloned(id).ok_or_else(Refusal::unknown_job)?;
        // An action that reaches a whole gang may meet a job of another account, over which the caller has the least say.
        let authority = core.admission.authority(self.caller, &job).unwrap_or(Authority::Owner);
        let is_cancel = matches!(self.action, JobAction::Cancel | JobAction::Signal { signal: libc::SIGKILL, .. });
        let needs_flag = core.config.jobs.explicit_scancel && job.details().crontab.is_some() && job.goes_on();
        if is_cancel && step.is_none() && needs_flag && !self.filter.cron {
            return Err(Refused::CancelOfCronJob.into());
        }
        match step {
            Some(step) => act_on_step(core, self.caller, &job, step, authority, self.action)?,
            None => act_on_job(core, self.caller, &job, authority, self.action)?,
        }
        if authority > Authority::Owner {
            self.changed.push(job.label());
        }
        Ok(())
    }

    fn passes(&self, job: &Job) -> bool {
        let filter = self.filter;
        let is_in_state = |&state: &JobState| state == job.state() || state == job.shown_state();
        job.passes(filter, self.nodes.as_ref())
            && (filter.states.is_empty() || filter.states.iter().any(is_in_state))
            && (filter.names.is_empty() || filter.names.contains(&job.details().name))
    }
}

/// `ID.STEP` of a gang's first job names every job of the gang that the step has a part in.
fn holders_of_step(core: &Owners, named: Vec<Arc<Job>>, step: StepId) -> Vec<Arc<Job>> {
    let gangs = named.iter().filter(|job| !job.is_later_component()).flat_map(|job| core.jobs.gang(job));
    let holders: Vec<_> = gangs.filter(|part| core.steps.running(part, step).is_ok()).cloned().collect();
    if holders.is_empty() { named } else { holders }
}

/// The jobs that an action on these is done to. Some act on a whole gang, whichever of its jobs is named.
fn reach(action: &JobAction, chosen: Vec<Arc<Job>>) -> Vec<JobId> {
    match (action, chosen.first().filter(|job| job.gang().len() > 1)) {
        (JobAction::Hold { .. } | JobAction::Release | JobAction::Suspend | JobAction::Resume, Some(job)) => {
            job.gang().collect()
        }
        (JobAction::Requeue { .. } | JobAction::SpecialExit | JobAction::Notify(_) | JobAction::Top, Some(job)) => {
            vec![job.first_component()]
        }
        _ => chosen.iter().map(|job| job.id).collect(),
    }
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
        JobAction::Top => put_on_top(core, job, authority)?,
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

/// Lowers the user's other jobs in the same queue, so that nobody else's is overtaken.
fn put_on_top(core: &mut Owners, job: &Job, authority: Authority) -> Result<(), Refusal> {
    if !core.config.scheduler.enable_user_top && authority == Authority::Owner {
        return Err(Refusal::access_denied().note("users need SchedulerParameters=enable_user_top for that"));
    }
    if !job.is_pending() {
        return Err(Refused::NotPending.into());
    }
    if job.hold.is_some() {
        return Err(Refused::Held.into());
    }
    let competes = |other: &&Arc<Job>| {
        other.standing == job.standing
            && other.details().partitions == job.details().partitions
            && other.first_component() != job.first_component()
            && other.is_pending()
            && other.hold.is_none()
            && other.details().priority.is_none()
    };
    let others: Vec<Arc<Job>> = core.jobs.of_user(job.uid(), 0).filter(competes).cloned().collect();
    let highest = others.iter().map(|other| core.admission.priority(other)).max().unwrap_or(0);
    if let Some(lead) = highest.checked_sub(core.admission.priority(job)) {
        let drop_by = i32::try_from(lead).unwrap_or(i32::MAX).saturating_add(1);
        for other in others {
            core.jobs.redescribe(other.id, |spec| spec.details.nice = spec.details.nice.saturating_add(drop_by));
        }
    }
    Ok(())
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
