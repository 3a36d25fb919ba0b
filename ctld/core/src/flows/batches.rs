//! A request about many jobs: finding them, checking who asks, and going through them in slices.

use std::collections::VecDeque;
use std::sync::Arc;

use conf::TaskSet;
use proto::control::{JobAction, JobFilter, Outcome, Reply, Target};
use proto::{Caller, Code, JobId, Refusal, StepId};
use select_tres::NodeSet;

use super::search::{Search, Source};
use super::top::Promotion;
use super::{actions, change_log, effort};
use crate::io::ClientId;
use crate::model::{Authority, Job};
use crate::owners::Owners;
use crate::refusal::Refused;

/// In units of one action on a plain job.
const SLICE: usize = 256;
/// So many of each cost as much as one such action: jobs that are searched, runs of indexes that are named, and bytes
/// of text that are read or stored.
const SEARCHED_PER_UNIT: usize = 16;
const RUNS_PER_UNIT: usize = 200;
const READ_BYTES_PER_UNIT: usize = 200;
const STORED_BYTES_PER_UNIT: usize = 8000;

/// One request, while it goes through its jobs.
pub(crate) struct Batch {
    client: ClientId,
    caller: Arc<Caller>,
    action: JobAction,
    filter: JobFilter,
    targets: VecDeque<Target>,
    chosen: Option<Chosen>,
    promotion: Option<Promotion>,
    outcomes: Vec<Outcome>,
    /// The labels of the jobs to log.
    changed: Vec<String>,
}

/// The jobs of one target, or all that pass the filter.
struct Chosen {
    target: Option<Target>,
    tasks: Option<TaskSet>,
    search: Search,
    is_searching: bool,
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
        filtered_nodes(core, &filter)?;
        let mut batch = Self {
            client,
            caller: caller.clone(),
            action,
            filter,
            targets: targets.into(),
            chosen: None,
            promotion: None,
            outcomes: Vec::new(),
            changed: Vec::new(),
        };
        if batch.targets.is_empty() {
            batch.chosen = Some(batch.choose_all(core));
        }
        Ok(batch)
    }

    /// Does one slice. Gives the request back if there is more to do, and answers it if not.
    pub fn go_on(mut self, core: &mut Owners) -> Option<Self> {
        let mut spent = 0;
        while spent < SLICE {
            if let Some(promotion) = self.promotion.as_mut().filter(|promotion| !promotion.is_done()) {
                promotion.go_on(core);
                spent += 1;
            } else if let Some(mut chosen) = self.chosen.take() {
                match self.go_through(core, &mut chosen, &mut spent) {
                    Ok(()) if chosen.is_searching || !chosen.left.is_empty() => self.chosen = Some(chosen),
                    Ok(()) => self.sum_up(chosen),
                    Err(refusal) => {
                        self.outcomes.extend(chosen.target.map(|target| Outcome { job: target.to_string(), refusal }))
                    }
                }
            } else if let Some(target) = self.targets.pop_front() {
                spent += core.jobs.array(target.job).map_or(0, |array| array.folded.len() / SEARCHED_PER_UNIT);
                match self.choose(core, &target) {
                    Ok(chosen) => {
                        spent += chosen.tasks.as_ref().map_or(0, |tasks| tasks.runs().len() / RUNS_PER_UNIT);
                        self.chosen = Some(chosen);
                    }
                    Err(refusal) => {
                        spent += 1;
                        self.outcomes.push(Outcome { job: target.to_string(), refusal });
                    }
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
    fn choose_all(&self, core: &Owners) -> Chosen {
        let uid = if let [uid] = self.filter.uids[..] { Some(uid) } else { None };
        Chosen::new(None, None, Search::new(&core.jobs, Source::Queue { uid, after: 0 }, self.stops_jobs()))
    }

    fn choose(&self, core: &Owners, target: &Target) -> Result<Chosen, Refusal> {
        let (mut ids, tasks) = core.jobs.targeted_ids(target)?;
        if let (Some(step), None, None) = (target.step, &tasks, target.offset) {
            ids = holders_of_step(core, ids, step);
        }
        let search = Search::new(&core.jobs, Source::Named(ids.into_iter()), self.stops_jobs());
        Ok(Chosen::new(Some(target.clone()), tasks, search))
    }

    fn stops_jobs(&self) -> bool {
        matches!(self.action, JobAction::Cancel | JobAction::Signal { .. } | JobAction::Hold { .. })
    }

    /// Searches on, and acts on the next job once all are found. The error is for what ends the whole target.
    fn go_through(&mut self, core: &mut Owners, chosen: &mut Chosen, spent: &mut usize) -> Result<(), Refusal> {
        *spent += 1;
        if chosen.is_searching {
            *spent += self.search(core, chosen)? / SEARCHED_PER_UNIT;
        }
        let Some(id) = chosen.left.pop_front() else { return Ok(()) };
        *spent += core.jobs.get(id).map_or(0, |job| extra_cost(job, &self.action));
        self.act_on(core, id, chosen)?;
        // Tasks may have started from a folded record before its turn came.
        if chosen.left.is_empty() && chosen.count > 1 && self.action == JobAction::Cancel {
            self.search(core, chosen)?;
        }
        Ok(())
    }

    /// Gives how many jobs it has looked at.
    fn search(&self, core: &Owners, chosen: &mut Chosen) -> Result<usize, Refusal> {
        // The nodes' ids may have changed since the last slice.
        let nodes = filtered_nodes(core, &self.filter)?;
        let is_named = chosen.target.is_some();
        let is_wanted = |job: &Job| {
            let may_manage = || core.admission.authority(&self.caller, job).is_some();
            if !is_named {
                return Ok(!job.has_ended() && self.passes(job, nodes.as_ref()) && may_manage());
            }
            if may_manage() { Ok(self.passes(job, nodes.as_ref())) } else { Err(self.denial()) }
        };
        let (searched, found) =
            chosen.search.go_on(&core.jobs, chosen.tasks.as_ref(), SLICE * SEARCHED_PER_UNIT, is_wanted)?;
        if let Some(found) = found {
            chosen.left = if is_named { reach(core, &self.action, found) } else { found }.into();
            chosen.count += chosen.left.len();
            chosen.is_searching = false;
        }
        Ok(searched)
    }

    fn denial(&self) -> Refusal {
        // Slurm has two phrases for this, by the action.
        let is_update = matches!(self.action, JobAction::Hold { .. } | JobAction::Release | JobAction::Update(_));
        let refusal = if is_update { Refused::Unprivileged.into() } else { Refusal::access_denied() };
        refusal.note("the job is another user's")
    }

    /// A job's refusal is noted. The error is for what ends the whole target.
    fn act_on(&mut self, core: &mut Owners, mut id: JobId, chosen: &mut Chosen) -> Result<(), Refusal> {
        if !core.jobs.get(id).is_some_and(|job| self.is_still_meant(job, chosen)) {
            return Ok(());
        }
        if let Some(tasks) = &chosen.tasks
            && core.jobs.get(id).is_some_and(|job| job.is_pending())
        {
            id = core.jobs.set_apart(id, tasks).ok_or_else(|| Refused::QueueFull.note("every job id is in use"))?;
        }
        let Some(job) = core.jobs.cloned(id) else { return Ok(()) };
        let step = chosen.target.as_ref().and_then(|target| target.step);
        let outcome = actions::act(core, &self.caller, &job, step, &self.action, self.filter.cron);
        if outcome.is_ok() && self.action == JobAction::Top {
            self.promotion = Some(Promotion::new(job.clone()));
        }
        match outcome {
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

    /// Since the job was found it may have started, or the named tasks may have left its record.
    fn is_still_meant(&self, job: &Job, chosen: &Chosen) -> bool {
        let named = job.array.as_ref().zip(chosen.tasks.as_ref());
        self.is_in_state(job) && named.is_none_or(|(part, tasks)| part.tasks.has_any_of(tasks))
    }

    fn is_in_state(&self, job: &Job) -> bool {
        let states = &self.filter.states;
        states.is_empty() || states.iter().any(|&state| state == job.state() || state == job.shown_state())
    }

    fn passes(&self, job: &Job, nodes: Option<&NodeSet>) -> bool {
        let filter = &self.filter;
        job.passes(filter, nodes)
            && self.is_in_state(job)
            && (filter.names.is_empty() || filter.names.contains(&job.details().name))
    }
}

impl Chosen {
    fn new(target: Option<Target>, tasks: Option<TaskSet>, search: Search) -> Self {
        Self { target, tasks, search, is_searching: true, count: 0, left: VecDeque::new(), refused: Vec::new() }
    }
}

fn filtered_nodes(core: &Owners, filter: &JobFilter) -> Result<Option<NodeSet>, Refusal> {
    let Some(list) = &filter.nodes else { return Ok(None) };
    Ok(Some(core.nodes.listed(list, &core.config)?.into_iter().collect()))
}

fn extra_cost(job: &Job, action: &JobAction) -> usize {
    let details = job.details();
    let stored = details.submit_line.len() + details.dependency.as_ref().map_or(0, String::len);
    let read: usize = match action {
        JobAction::Update(settings) => settings.iter().map(|(_, value)| value.len()).sum(),
        _ => 0,
    };
    stored / STORED_BYTES_PER_UNIT + read / READ_BYTES_PER_UNIT
}

/// `ID.STEP` of a gang's first job names every job of the gang that the step has a part in.
fn holders_of_step(core: &Owners, named: Vec<JobId>, step: StepId) -> Vec<JobId> {
    let firsts = named.iter().filter_map(|&id| core.jobs.get(id)).filter(|job| !job.is_later_component());
    let parts = firsts.flat_map(|job| core.jobs.gang(job));
    let holders: Vec<_> = parts.filter(|part| core.steps.running(part, step).is_ok()).map(|part| part.id).collect();
    if holders.is_empty() { named } else { holders }
}

/// The jobs that an action on these is done to. Some act on a whole gang, whichever of its jobs is named.
fn reach(core: &Owners, action: &JobAction, chosen: Vec<JobId>) -> Vec<JobId> {
    match (action, chosen.first().and_then(|&id| core.jobs.get(id)).filter(|job| job.gang().len() > 1)) {
        (JobAction::Hold { .. } | JobAction::Release | JobAction::Suspend | JobAction::Resume, Some(job)) => {
            job.gang().collect()
        }
        (JobAction::Requeue { .. } | JobAction::SpecialExit | JobAction::Notify(_) | JobAction::Top, Some(job)) => {
            vec![job.first_component()]
        }
        _ => chosen,
    }
}
