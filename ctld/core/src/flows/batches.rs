//! A request about many jobs: finding them, checking who asks, and going through them in slices.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use conf::TaskSet;
use proto::control::{JobAction, JobFilter, Outcome, Reply, Target};
use proto::{Caller, Code, JobId, JobState, Refusal, StepId};
use select_tres::NodeSet;

use super::{actions, change_log, effort};
use crate::io::ClientId;
use crate::model::{Authority, Job, Tasks};
use crate::owners::Owners;
use crate::refusal::Refused;

/// In units of one action on a plain job.
const SLICE: usize = 400;
/// So many runs of a folded record's indexes, or terms of a dependency, cost as much as one such action.
const RUNS_PER_UNIT: usize = 1000;
const TERMS_PER_UNIT: usize = 25;

/// One request, while it goes through its jobs.
pub(crate) struct Batch {
    client: ClientId,
    caller: Arc<Caller>,
    action: JobAction,
    filter: JobFilter,
    targets: VecDeque<Target>,
    chosen: Option<Chosen>,
    outcomes: Vec<Outcome>,
    /// The labels of the jobs to log.
    changed: Vec<String>,
}

/// The jobs of one target, or all that pass the filter.
struct Chosen {
    target: Option<Target>,
    tasks: Option<TaskSet>,
    count: usize,
    left: VecDeque<JobId>,
    refused: Vec<Outcome>,
}

impl Batch {
    pub fn new(
        core: &Owners,
        client: ClientId,
        caller: &Arc<Caller>,
        targets: Vec<Target>,
        filter: JobFilter,
        action: JobAction,
    ) -> Result<Self, Refusal> {
        effort::check(core, &targets, &filter, &action)?;
        let nodes = filtered_nodes(core, &filter)?;
        let mut batch = Self {
            client,
            caller: caller.clone(),
            action,
            filter,
            targets: targets.into(),
            chosen: None,
            outcomes: Vec::new(),
            changed: Vec::new(),
        };
        if batch.targets.is_empty() {
            batch.chosen = Some(batch.choose_all(core, nodes.as_ref()));
        }
        Ok(batch)
    }

    /// Does one slice. Gives the request back if there is more to do, and answers it if not.
    pub fn go_on(mut self, core: &mut Owners) -> Option<Self> {
        let mut spent = 0;
        while spent < SLICE {
            spent += 1;
            if let Some(mut chosen) = self.chosen.take() {
                let Some(id) = chosen.left.pop_front() else {
                    self.sum_up(chosen);
                    continue;
                };
                spent += core.jobs.get(id).map_or(0, |job| extra_cost(job));
                if let Err(refusal) = self.act_on(core, id, &mut chosen) {
                    self.outcomes.extend(chosen.target.map(|target| Outcome { job: target.to_string(), refusal }));
                    continue;
                }
                self.chosen = Some(chosen);
            } else if let Some(target) = self.targets.pop_front() {
                match self.choose(core, &target) {
                    Ok(chosen) => self.chosen = Some(chosen),
                    Err(refusal) => self.outcomes.push(Outcome { job: target.to_string(), refusal }),
                }
            } else {
                change_log::log_jobs(&mut core.cx, &self.caller, &self.action, &self.changed);
                core.cx.answer(self.client, Ok(Reply::Outcomes(self.outcomes)));
                return None;
            }
        }
        Some(self)
    }

    /// Every job that passes the filter and that the caller may manage.
    fn choose_all(&self, core: &Owners, nodes: Option<&NodeSet>) -> Chosen {
        let all: Box<dyn Iterator<Item = &Arc<Job>>> = match self.filter.uids[..] {
            [uid] => Box::new(core.jobs.of_user(uid, 0)),
            _ => Box::new(core.jobs.unfinished()),
        };
        let may_manage = |job: &Job| core.admission.authority(&self.caller, job).is_some();
        let chosen = all.filter(|job| !job.has_ended() && self.passes(job, nodes) && may_manage(job));
        Chosen::new(None, None, in_safe_order(&self.action, chosen.map(Arc::as_ref).collect()))
    }

    fn choose(&self, core: &Owners, target: &Target) -> Result<Chosen, Refusal> {
        let (mut records, tasks) = core.jobs.targeted(target)?;
        if let (Some(step), None, None) = (target.step, &tasks, target.offset) {
            records = holders_of_step(core, records, step);
        }
        if records.iter().any(|job| core.admission.authority(&self.caller, job).is_none()) {
            // Slurm has two phrases for this, by the action.
            let is_update = matches!(self.action, JobAction::Hold { .. } | JobAction::Release | JobAction::Update(_));
            let refusal = if is_update { Refused::Unprivileged.into() } else { Refusal::access_denied() };
            return Err(refusal.note("the job is another user's"));
        }
        // The nodes' ids may have changed since the last slice.
        let nodes = filtered_nodes(core, &self.filter)?;
        records.retain(|job| self.passes(job, nodes.as_ref()));
        Ok(Chosen::new(Some(target.clone()), tasks, reach(&self.action, &records)))
    }

    /// A job's refusal is noted. The error is for what ends the whole target.
    fn act_on(&mut self, core: &mut Owners, mut id: JobId, chosen: &mut Chosen) -> Result<(), Refusal> {
        if let Some(tasks) = &chosen.tasks
            && core.jobs.get(id).is_some_and(|job| job.is_pending())
        {
            id = core.jobs.set_apart(id, tasks).ok_or_else(|| Refused::QueueFull.note("every job id is in use"))?;
        }
        let Some(job) = core.jobs.cloned(id) else { return Ok(()) };
        let step = chosen.target.as_ref().and_then(|target| target.step);
        match actions::act(core, &self.caller, &job, step, &self.action, self.filter.cron) {
            Ok(Authority::Owner) => {}
            Ok(_) => self.changed.push(job.label()),
            Err(refusal) => chosen.refused.push(Outcome { job: job.label(), refusal }),
        }
        Ok(())
    }

    fn sum_up(&mut self, Chosen { target, count, mut refused, .. }: Chosen) {
        if let (Some(target), Some(first)) = (target, refused.first())
            && refused.len() == count
            && refused.iter().all(|other| other.refusal == first.refusal)
        {
            return self.outcomes.push(Outcome { job: target.to_string(), refusal: first.refusal.clone() });
        }
        // Of an array, the tasks that are over are no cause for complaint unless all are.
        refused.retain(|outcome| outcome.refusal.code != Code::AlreadyDone);
        self.outcomes.extend(refused);
    }

    fn passes(&self, job: &Job, nodes: Option<&NodeSet>) -> bool {
        let filter = &self.filter;
        let is_in_state = |&state: &JobState| state == job.state() || state == job.shown_state();
        job.passes(filter, nodes)
            && (filter.states.is_empty() || filter.states.iter().any(is_in_state))
            && (filter.names.is_empty() || filter.names.contains(&job.details().name))
    }
}

impl Chosen {
    fn new(target: Option<Target>, tasks: Option<TaskSet>, ids: Vec<JobId>) -> Self {
        Self { target, tasks, count: ids.len(), left: ids.into(), refused: Vec::new() }
    }
}

fn filtered_nodes(core: &Owners, filter: &JobFilter) -> Result<Option<NodeSet>, Refusal> {
    let Some(list) = &filter.nodes else { return Ok(None) };
    Ok(Some(core.nodes.listed(list, &core.config)?.into_iter().collect()))
}

fn extra_cost(job: &Job) -> usize {
    let runs = match job.array.as_ref().map(|part| &part.tasks) {
        Some(Tasks::Folded(tasks)) => tasks.runs().len(),
        _ => 0,
    };
    let terms = job.dependency.as_ref().map_or(0, |dependency| dependency.terms.len());
    runs / RUNS_PER_UNIT + terms / TERMS_PER_UNIT
}

/// Jobs start between two slices. So those that could start go first, and of those the ones that may depend on others:
/// cancelling one job must not start another that is about to be cancelled.
fn in_safe_order(action: &JobAction, mut jobs: Vec<&Job>) -> Vec<JobId> {
    let stops_them = matches!(action, JobAction::Cancel | JobAction::Signal { .. } | JobAction::Hold { .. });
    if stops_them && jobs.len() > SLICE / 2 {
        let is_folded = |job: &Job| job.task_count() > 1;
        jobs.sort_by_cached_key(|job| (!job.is_pending(), !is_folded(job), Reverse(job.first_component())));
    }
    jobs.iter().map(|job| job.id).collect()
}

/// `ID.STEP` of a gang's first job names every job of the gang that the step has a part in.
fn holders_of_step(core: &Owners, named: Vec<Arc<Job>>, step: StepId) -> Vec<Arc<Job>> {
    let gangs = named.iter().filter(|job| !job.is_later_component()).flat_map(|job| core.jobs.gang(job));
    let holders: Vec<_> = gangs.filter(|part| core.steps.running(part, step).is_ok()).cloned().collect();
    if holders.is_empty() { named } else { holders }
}

/// The jobs that an action on these is done to. Some act on a whole gang, whichever of its jobs is named.
fn reach(action: &JobAction, chosen: &[Arc<Job>]) -> Vec<JobId> {
    match (action, chosen.first().filter(|job| job.gang().len() > 1)) {
        (JobAction::Hold { .. } | JobAction::Release | JobAction::Suspend | JobAction::Resume, Some(job)) => {
            job.gang().collect()
        }
        (JobAction::Requeue { .. } | JobAction::SpecialExit | JobAction::Notify(_) | JobAction::Top, Some(job)) => {
            vec![job.first_component()]
        }
        _ => in_safe_order(action, chosen.iter().map(Arc::as_ref).collect()),
    }
}
