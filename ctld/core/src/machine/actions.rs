//! What scancel and scontrol do to jobs: finding them, checking who asks, and the simple actions.

use std::sync::Arc;

use proto::control::{JobAction, JobFilter, Outcome, Reply, Target};
use proto::node::EndCause;
use proto::{Caller, Code, JobId, JobState, Refusal, StepId};
use select_tres::NodeSet;

use super::Core;
use super::change_log::ChangedJobs;
use super::ending::Ending;
use super::preemption::NOBODY;
use crate::model::{Hold, Job, Stage, TaskSet};

pub(super) fn disabled(cause: impl Into<String>) -> Refusal {
    Refusal::new("Requested operation is presently disabled").note(cause)
}

pub(super) fn not_pending() -> Refusal {
    Refusal::new("Job is no longer pending execution")
}

fn finished() -> Refusal {
    Refusal::coded(Code::AlreadyDone, "Job has already finished")
}

fn target_label(target: &Target) -> String {
    let tasks = target
        .tasks
        .as_ref()
        .map(|tasks| if tasks.parse::<u32>().is_ok() { format!("_{tasks}") } else { format!("_[{tasks}]") });
    format!(
        "{}{}{}",
        target.job,
        tasks.or(target.offset.map(|offset| format!("+{offset}"))).unwrap_or_default(),
        target.step.map(|step| format!(".{step}")).unwrap_or_default()
    )
}

impl Core {
    /// Its user, an operator, or a coordinator of its account.
    pub(super) fn may_manage(&self, caller: &Caller, job: &Job) -> bool {
        caller.uid == job.uid() || self.outranks(caller, job)
    }

    pub(super) fn outranks(&self, caller: &Caller, job: &Job) -> bool {
        self.state.is_operator(caller) || self.state.ledger.coordinates(self.state.ledger.name_of(caller), job.standing)
    }

    pub(super) fn own_job(&self, caller: &Caller, id: JobId) -> Result<Arc<Job>, Refusal> {
        let job = self.job(id).ok_or_else(Refusal::unknown_job)?;
        if self.may_manage(caller, &job) { Ok(job) } else { Err(Refusal::access_denied()) }
    }

    /// The records that hold any of the target's tasks, and those tasks.
    pub(super) fn records_of(&self, target: &Target) -> Result<(Vec<Arc<Job>>, Option<TaskSet>), Refusal> {
        let Some(text) = &target.tasks else {
            let records = match target.offset {
                Some(offset) => Vec::from_iter(self.state.component(target.job, offset).cloned()),
                // A step belongs to one job, even where that job's id is also its array's.
                None if target.step.is_some() => self.holders_of_step(target.job, target.step),
                None => self.state.records(target.job).into_iter().cloned().collect(),
            };
            return if records.is_empty() { Err(Refusal::unknown_job()) } else { Ok((records, None)) };
        };
        let array = self.state.arrays.get(&target.job).ok_or_else(Refusal::unknown_job)?;
        let tasks =
            TaskSet::parse_up_to(text, array.last).map_err(|cause| Refusal::unknown_job().note(cause.to_string()))?;
        let has_some = |job: &Arc<Job>| {
            job.array.as_ref().is_some_and(|part| !part.tasks.to_set().intersection(&tasks).is_empty())
        };
        let folded = array.folded.iter().filter_map(|&id| self.job(id)).filter(has_some);
        let single = tasks.runs().iter().flat_map(|&(first, last)| array.single.range(first..=last));
        let records: Vec<Arc<Job>> = folded.chain(single.filter_map(|(_, &id)| self.job(id))).collect();
        if records.is_empty() { Err(Refusal::unknown_job()) } else { Ok((records, Some(tasks))) }
    }

    pub(super) fn act(
        &mut self,
        caller: &Caller,
        targets: &[Target],
        filter: &JobFilter,
        action: &JobAction,
    ) -> Result<Reply, Refusal> {
        self.check_effort(targets, filter, action)?;
        let nodes: Option<NodeSet> =
            filter.nodes.as_deref().map(|list| self.node_ids(list)).transpose()?.map(NodeSet::from_iter);
        let passes = |job: &Arc<Job>| passes(job, filter, nodes.as_ref());
        let mut outcomes = Vec::new();
        let mut changed = ChangedJobs::default();
        if targets.is_empty() {
            let all: Box<dyn Iterator<Item = &Arc<Job>>> = match filter.uids[..] {
                [uid] => Box::new(self.state.jobs_of(uid, 0)),
                _ => Box::new(self.state.unfinished.iter().filter_map(|id| self.state.jobs.get(id))),
            };
            let chosen = all.filter(|job| job.ended.is_none() && passes(job) && self.may_manage(caller, job));
            for (id, label) in chosen.map(|job| (job.id, job.label())).collect::<Vec<_>>() {
                let refusal = self
                    .act_and_note(caller, id, None, action, &mut changed)
                    .err()
                    .filter(|refusal| refusal.code != Code::AlreadyDone);
                outcomes.extend(refusal.map(|refusal| Outcome { job: label, refusal }));
            }
        }
        for target in targets {
            let refusals = self.act_on_target(caller, target, action, &passes, &mut changed);
            outcomes.extend(refusals.unwrap_or_else(|refusal| vec![Outcome { job: target_label(target), refusal }]));
        }
        self.log_job_changes(caller, action, &changed);
        Ok(Reply::Outcomes(outcomes))
    }

    fn act_on_target(
        &mut self,
        caller: &Caller,
        target: &Target,
        action: &JobAction,
        passes: &dyn Fn(&Arc<Job>) -> bool,
        changed: &mut ChangedJobs,
    ) -> Result<Vec<Outcome>, Refusal> {
        let (records, tasks) = self.records_of(target)?;
        if !records.iter().all(|job| self.may_manage(caller, job)) {
            return Err(Refusal::access_denied());
        }
        let chosen = records.into_iter().filter(|job| passes(job)).collect();
        let ids = self.reach_of(action, chosen);
        let mut refused = Vec::new();
        for &id in &ids {
            let id = match &tasks {
                Some(tasks) if self.state.jobs.get(&id).is_some_and(|job| job.is_pending()) => {
                    self.set_apart(id, tasks)
                }
                _ => Some(id),
            };
            let id =
                id.ok_or_else(|| Refusal::new("Resource temporarily unavailable").note("every job id is in use"))?;
            if let Err(refusal) = self.act_and_note(caller, id, target.step, action, changed) {
                refused.push(Outcome { job: self.job(id).map(|job| job.label()).unwrap_or_default(), refusal });
            }
        }
        // Of an array, the tasks that are over are no cause for complaint unless all are.
        match refused.first() {
            Some(first) if refused.len() == ids.len() && refused.iter().all(|other| other.refusal == first.refusal) => {
                Err(first.refusal.clone())
            }
            _ => Ok(refused.into_iter().filter(|outcome| outcome.refusal.code != Code::AlreadyDone).collect()),
        }
    }

    fn act_and_note(
        &mut self,
        caller: &Caller,
        id: JobId,
        step: Option<StepId>,
        action: &JobAction,
        changed: &mut ChangedJobs,
    ) -> Result<(), Refusal> {
        self.act_on(caller, id, step, action)?;
        if let Some(job) = self.state.jobs.get(&id)
            && self.outranks(caller, job)
        {
            changed.add(job);
        }
        Ok(())
    }

    fn act_on(&mut self, caller: &Caller, id: JobId, step: Option<StepId>, action: &JobAction) -> Result<(), Refusal> {
        let job = self.job(id).ok_or_else(Refusal::unknown_job)?;
        if let Some(step) = step {
            return self.act_on_step(caller, &job, step, action);
        }
        match *action {
            JobAction::Cancel | JobAction::Signal { signal: libc::SIGKILL, batch: false, .. } => {
                self.cancel(caller, &job)
            }
            JobAction::Requeue { hold } => self.requeue(caller, &job, hold),
            JobAction::Update(ref settings) => self.update_job(caller, &job, settings),
            JobAction::Signal { .. } if job.ended.is_some() => Err(Refusal::already_done()),
            _ if job.ended.is_some() => Err(finished()),
            JobAction::Signal { .. } | JobAction::Notify(_) | JobAction::Suspend | JobAction::Resume
                if job.is_pending() =>
            {
                Err(Refusal::new("Job is pending execution"))
            }
            JobAction::Signal { signal, batch, full } => {
                self.signal_job(&job, signal, batch, full);
                Ok(())
            }
            JobAction::Notify(ref text) => {
                self.notify(&job, text);
                Ok(())
            }
            JobAction::Hold { as_user } => self.hold(caller, &job, as_user),
            JobAction::Release => self.release_hold(caller, &job),
            JobAction::Suspend | JobAction::Resume => self.pause_or_resume(caller, &job, *action == JobAction::Suspend),
            JobAction::Top => self.put_on_top(caller, &job),
            _ => Err(disabled("the controller is older than this command")),
        }
    }

    fn act_on_step(&mut self, caller: &Caller, job: &Job, step: StepId, action: &JobAction) -> Result<(), Refusal> {
        let step = self.running_step(job, step)?;
        match action {
            JobAction::Cancel => self.end_step(step.key, EndCause::Cancelled, Some(caller.uid)),
            JobAction::Signal { signal, full, .. } => self.signal_step(&step, *signal, *full),
            JobAction::Update(settings) => self.update_step(caller, &step, settings)?,
            _ => return Err(disabled("that can be done to a job, and not to one of its steps")),
        }
        Ok(())
    }

    fn cancel(&mut self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        if job.ended.is_none() {
            self.check_may_end_alone(job)?;
            self.end_job(job.id, Ending::cancelled(caller.uid));
        } else if job.is_completing() && job.run.as_ref().is_some_and(|run| run.requeue.is_some()) {
            self.edit_run(job.id, |run| run.requeue = None);
            self.edit_job(job.id, |job| (job.state, job.cancelled_by) = (JobState::Cancelled, Some(caller.uid)));
        } else {
            return Err(Refusal::already_done());
        }
        Ok(())
    }

    fn requeue(&mut self, caller: &Caller, job: &Job, holds: bool) -> Result<(), Refusal> {
        if !job.is_batch() {
            return Err(Refusal::new("Only batch jobs are accepted or processed"));
        }
        if !job.details().requeue {
            return Err(disabled("the job was submitted with --no-requeue, or JobRequeue is 0"));
        }
        self.check_may_end_suspension(caller, job)?;
        for part in self.state.components(job) {
            self.check_may_end_suspension(caller, part)?;
        }
        if job.is_over() {
            self.check_return(job)?;
        }
        let hold = holds.then_some(Hold::requeued_by(self.authority(caller, job)));
        if holds && !job.is_pending() && self.outranks(caller, job) {
            // Held from now on, or its owner could shed the hold by a requeue or cancel while the job is completing.
            self.edit_job(job.id, |job| job.hold = Hold::after_requeue(job.hold, hold));
        }
        match job.ended {
            None if job.is_pending() && hold.is_none() => return Err(Refusal::new("Job is pending execution")),
            None if job.is_pending() => self.set_hold(job.id, Hold::after_requeue(job.hold, hold)),
            None => self.end_job(job.id, Ending::requeued(hold)),
            Some(_) if job.spec.het.is_some() => self.end_whole(job, &Ending::requeued(hold), self.now),
            Some(_) if job.is_completing() => drop(self.edit_run(job.id, |run| run.requeue = Some(hold))),
            Some(_) => self.revive(job, hold),
        }
        Ok(())
    }

    fn pause_or_resume(&mut self, caller: &Caller, job: &Job, pause: bool) -> Result<(), Refusal> {
        if !self.outranks(caller, job) {
            return Err(Refusal::access_denied().note("only an operator may suspend or resume a job"));
        }
        if !pause && job.state == JobState::Suspended {
            self.check_may_end_suspension(caller, job)?;
        }
        match (pause, job.state) {
            (true, JobState::Running) if job.run.as_ref().is_some_and(|run| run.stage == Stage::Ready) => {
                let authority = self.authority(caller, job);
                self.suspend(job, None);
                self.edit_run(job.id, |run| run.suspended_by = Some(authority));
            }
            (true, _) => return Err(Refusal::new("Job is not running")),
            (false, JobState::Suspended) if self.state.cluster.can_resume(job.id.into()) => self.resume(job),
            (false, JobState::Suspended) => {
                self.edit_run(job.id, |run| run.suspended_for = run.suspended_for.or(Some(NOBODY)));
                self.tallies.paused.insert(job.id);
                return Err(Refusal::busy().note("another job has its CPUs; it will resume as soon as they are free"));
            }
            (false, _) => return Err(Refusal::new("Job is not suspended")),
        }
        Ok(())
    }

    /// Lowers the user's other jobs in the same queue, so that nobody else's is overtaken.
    fn put_on_top(&mut self, caller: &Caller, job: &Job) -> Result<(), Refusal> {
        if !self.state.config.scheduler.enable_user_top && !self.outranks(caller, job) {
            return Err(Refusal::access_denied().note("users need SchedulerParameters=enable_user_top for that"));
        }
        if !job.is_pending() {
            return Err(not_pending());
        }
        let own = i64::from(self.state.priority(job));
        let competes = |other: &&Arc<Job>| {
            let same_queue = other.standing == job.standing && other.details().partitions == job.details().partitions;
            same_queue
                && other.first_component() != job.first_component()
                && other.is_pending()
                && other.hold.is_none()
                && other.details().priority.is_none()
        };
        let others = self.state.jobs_of(job.uid(), 0).filter(competes);
        let leads: Vec<(JobId, i64)> =
            others.map(|other| (other.id, i64::from(self.state.priority(other)) - own)).collect();
        let Some(drop_by) = leads.iter().map(|(_, lead)| lead + 1).max().filter(|&by| by > 0) else { return Ok(()) };
        for (id, _) in leads {
            self.edit_job(id, |other| {
                let nice = &mut Arc::make_mut(&mut other.spec).details.nice;
                *nice = nice.saturating_add(i32::try_from(drop_by).unwrap_or(i32::MAX));
            });
            self.unassessed.insert(id);
        }
        Ok(())
    }
}

fn passes(job: &Job, filter: &JobFilter, nodes: Option<&NodeSet>) -> bool {
    let details = job.details();
    let listed =
        |list: &[String], value: Option<&String>| list.is_empty() || value.is_some_and(|value| list.contains(value));
    let in_partition = match &job.run {
        Some(run) => listed(&filter.partitions, Some(&run.placement.partition)),
        None => details.partitions.iter().any(|name| listed(&filter.partitions, Some(name))),
    };
    let shares = || job.run.iter().flat_map(|run| &run.placement.allocation.nodes);
    in_partition
        && (filter.uids.is_empty() || filter.uids.contains(&job.uid()))
        && (filter.states.is_empty()
            || filter.states.contains(&job.state)
            || filter.states.contains(&job.shown_state()))
        && listed(&filter.names, Some(&details.name))
        && listed(&filter.accounts, details.account.as_ref())
        && listed(&filter.qos, details.qos.as_ref())
        && listed(&filter.reservations, details.reservation.as_ref())
        && listed(&filter.wckeys, details.wckey.as_ref())
        && nodes.is_none_or(|nodes| shares().any(|share| nodes.contains(share.node)))
}
