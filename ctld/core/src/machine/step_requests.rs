//! srun's requests for steps, and those that wait for other steps to end.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::control::{Event, Reply};
use proto::{Caller, JobId, JobKind, JobState, Refusal, Response, StepGrant, StepId, StepRequest};
use select_tres::{Allocation, Ask, Named, StepAsk, StepError, StepLayout};

use super::environment::{nodes_in_rank_order, step_environment};
use super::shapes::refusal_for;
use super::steps::shell_layout;
use super::tallies::in_node_order;
use super::{ClientId, Core, Effect};
use crate::model::{Job, Stage, Step};

#[derive(Default)]
pub(super) struct StepRequests {
    /// In the order of their arrival. Those of a heterogeneous job are all under its first component.
    waiting: BTreeMap<JobId, Vec<Waiting>>,
    jobs: BTreeMap<ClientId, JobId>,
}

struct Waiting {
    client: ClientId,
    /// Its resources have been moved to `own` and `inherited`.
    request: StepRequest,
    own: Ask,
    inherited: Ask,
    /// The later parts of a heterogeneous step.
    others: Vec<Waiting>,
}

/// A step, or a part of one, that could start now.
struct Planned {
    job: JobId,
    id: StepId,
    layout: StepLayout,
}

/// Stands for an earlier part of the same step among the steps in the way.
const OWN_PART: u64 = u64::MAX;
const MOST_PARTS: usize = 128;

impl Waiting {
    fn wants_the_same(&self, other: &Self) -> bool {
        let flags =
            |it: &StepRequest| (it.exact, it.whole, it.overlap, it.whole_job, it.interactive, it.external_launcher);
        (&self.own, &self.inherited, flags(&self.request)) == (&other.own, &other.inherited, flags(&other.request))
            && self.request.job == other.request.job
            && self.others.is_empty()
            && other.others.is_empty()
    }

    fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }
}

enum Outcome {
    Started(Reply),
    /// With what it waits for.
    Waits(String),
}

fn joined(grants: Vec<StepGrant>) -> Option<Reply> {
    let mut grants = grants.into_iter();
    let first = grants.next()?;
    Some(Reply::Step(StepGrant { others: grants.collect(), ..first }))
}

impl Core {
    pub(super) fn request_step(
        &mut self,
        client: ClientId,
        caller: &Caller,
        mut request: StepRequest,
    ) -> Result<Option<Reply>, Refusal> {
        let whole = self.enterable_job(caller, request.job)?.first_component();
        let others = std::mem::take(&mut request.others);
        if others.len() >= MOST_PARTS || others.iter().any(|other| self.whole_of(other.job) != whole) {
            return Err(Refusal::unknown_job().note(format!("a step has up to {MOST_PARTS} parts, all in one job")));
        }
        let others = others.into_iter().map(|other| self.read_part(client, other)).collect::<Result<_, _>>()?;
        let waiting = Waiting { others, ..self.read_part(client, request)? };
        // Only the controller can tell srun that a node has vanished.
        self.add_watcher(client, waiting.request.job);
        if let Some(reply) = self.granted_before(&waiting) {
            return Ok(Some(reply));
        }
        match self.try_step(&waiting)? {
            Outcome::Started(reply) => return Ok(Some(reply)),
            Outcome::Waits(cause) if waiting.request.immediate => return Err(Refusal::busy().note(cause)),
            Outcome::Waits(cause) => {
                self.output.effects.push(Effect::Client(client, Response::Event(Event::StepWaiting(cause))))
            }
        }
        self.withdraw_step_requests(client);
        self.step_requests.jobs.insert(client, whole);
        self.step_requests.waiting.entry(whole).or_default().push(waiting);
        Ok(None)
    }

    fn whole_of(&self, id: JobId) -> JobId {
        self.state.jobs.get(&id).map_or(id, |job| job.first_component())
    }

    fn read_part(&self, client: ClientId, mut request: StepRequest) -> Result<Waiting, Refusal> {
        let own = std::mem::take(&mut request.own);
        let inherited = std::mem::take(&mut request.inherited);
        self.check_ask(&own)?;
        Ok(Waiting { client, request, own, inherited, others: Vec::new() })
    }

    /// The answer to a request that is being repeated.
    fn granted_before(&self, waiting: &Waiting) -> Option<Reply> {
        let grant = |Waiting { request, .. }: &Waiting| {
            let mut steps = self.state.steps_of(self.state.jobs.get(&request.job)?.key());
            Some(self.step_grant(steps.find(|step| request.request_id != 0 && step.request_id == request.request_id)?))
        };
        joined(waiting.parts().map(grant).collect::<Option<_>>()?)
    }

    /// Starts those of a job's waiting steps that fit now.
    pub(super) fn serve_step_requests(&mut self, id: JobId) {
        let (id, mut left) = (self.whole_of(id), Vec::<Waiting>::new());
        for waiting in self.step_requests.waiting.remove(&id).into_iter().flatten() {
            let outcome = match left.last() {
                Some(last) if last.wants_the_same(&waiting) => Ok(Outcome::Waits(String::new())),
                _ => self.try_step(&waiting),
            };
            let answer = match outcome {
                Ok(Outcome::Waits(_)) => {
                    left.push(waiting);
                    continue;
                }
                Ok(Outcome::Started(reply)) => Ok(reply),
                Err(refusal) => Err(refusal),
            };
            self.step_requests.jobs.remove(&waiting.client);
            self.answer(waiting.client, answer);
        }
        self.step_requests.waiting.extend((!left.is_empty()).then_some((id, left)));
    }

    pub(super) fn refuse_step_requests(&mut self, id: JobId) {
        let whole = self.whole_of(id);
        let Some(all) = self.step_requests.waiting.remove(&whole) else { return };
        let (refused, left): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|waiting| waiting.parts().any(|part| part.request.job == id));
        self.step_requests.waiting.extend((!left.is_empty()).then_some((whole, left)));
        for waiting in refused {
            self.step_requests.jobs.remove(&waiting.client);
            self.answer(waiting.client, Err(Refusal::already_done()));
        }
    }

    pub(super) fn withdraw_step_requests(&mut self, client: ClientId) {
        let requests = &mut self.step_requests;
        if let Some(waiting) = requests.jobs.remove(&client).and_then(|job| requests.waiting.get_mut(&job)) {
            waiting.retain(|waiting| waiting.client != client);
        }
    }

    fn try_step(&mut self, waiting: &Waiting) -> Result<Outcome, Refusal> {
        let mut planned = Vec::new();
        for part in waiting.parts() {
            match self.plan_step(part, &planned)? {
                Ok(step) => planned.push(step),
                Err(cause) => return Ok(Outcome::Waits(cause)),
            }
        }
        let grants = waiting.parts().zip(planned).map(|(part, planned)| self.begin_step(&part.request, planned));
        grants.collect::<Option<_>>().and_then(joined).map(Outcome::Started).ok_or_else(Refusal::unknown_job)
    }

    /// The inner error says what it waits for. `earlier` are the parts before it.
    fn plan_step(&self, waiting: &Waiting, earlier: &[Planned]) -> Result<Result<Planned, String>, Refusal> {
        let request = &waiting.request;
        let job = self.job(request.job).ok_or_else(Refusal::unknown_job)?;
        if job.ended.is_some() {
            return Err(Refusal::already_done());
        }
        let pending = || Refusal::new("Job is pending execution").note(format!("job {} has not started", job.id));
        let run = job.run.as_ref().ok_or_else(pending)?;
        if job.state == JobState::Suspended || run.stage != Stage::Ready {
            let state = if run.stage == Stage::Ready { "suspended" } else { "waiting for its nodes or prologs" };
            return Ok(Err(format!("job {} is {state}", job.id)));
        }
        let most = self.state.config.jobs.max_step_count;
        // A heterogeneous job's steps are numbered as one job's, and the parts of a step share their number if they can.
        let earlier: Vec<&Planned> = earlier.iter().filter(|part| part.job == job.id).collect();
        let next = self.state.components(&job).filter_map(|part| Some(part.run.as_ref()?.next_step)).max();
        let number = next.unwrap_or(run.next_step).saturating_add(earlier.len() as u32);
        if number >= most {
            return Err(Refusal::new("Step limit reached for this job").note(format!("MaxStepCount is {most}")));
        }
        let (id, layout) = if request.interactive {
            if self.running_step(&job, StepId::Interactive).is_ok() || !earlier.is_empty() {
                return Err(Refusal::new("Duplicate job id").note("the job has an interactive step already"));
            }
            (StepId::Interactive, shell_layout(&job).ok_or_else(Refusal::already_done)?)
        } else {
            match self.lay_out(&job, waiting, &earlier)? {
                Ok(layout) => (StepId::Number(number), layout),
                Err(steps) => return Ok(Err(format!("what it needs is held by step {steps}"))),
            }
        };
        Ok(Ok(Planned { job: job.id, id, layout }))
    }

    fn begin_step(&mut self, request: &StepRequest, Planned { job, id, layout }: Planned) -> Option<StepGrant> {
        let job = self.job(job)?;
        let step = self.new_step(&job, id, layout);
        let counts = !request.preserve_environment && !request.external_launcher;
        let mut environment = match id {
            StepId::Number(number) => step_environment(number, &step.nodelist, &step.layout, counts),
            _ => Vec::new(),
        };
        if request.whole_job && step.nodes.first() != Some(&0) {
            environment.extend(nodes_in_rank_order(&step.nodelist, &step.layout));
        }
        // Launchers derive a port or a name from the id, which must then be the same in every component.
        let names = ["SLURM_JOB_ID", "SLURM_JOBID"].into_iter().filter(|_| job.is_later_component());
        environment.extend(names.map(|name| (name.into(), Some(job.first_component().to_string().into()))));
        let step = Step {
            request_id: request.request_id,
            name: if request.interactive { step.name.clone() } else { request.name.clone() },
            submit_line: request.submit_line.clone(),
            time_limit: request.time_limit.filter(|&minutes| minutes > 0 && !request.whole_job),
            environment: Arc::new(environment),
            ends_job: request.whole_job && job.spec.kind == JobKind::Run,
            kill_on_bad_exit: request.kill_on_bad_exit.unwrap_or(self.state.config.kill_on_bad_exit),
            ..step
        };
        drop(job);
        let step = self.start_step(step)?;
        Some(self.step_grant(&step))
    }

    /// The inner error names the steps in the way.
    fn lay_out(
        &self,
        job: &Job,
        waiting: &Waiting,
        earlier: &[&Planned],
    ) -> Result<Result<StepLayout, String>, Refusal> {
        let Waiting { request, own, inherited, .. } = waiting;
        let run = job.run.as_ref().ok_or_else(Refusal::already_done)?;
        let mut allocation = in_node_order(&run.placement.allocation);
        if run.held.len() < allocation.nodes.len() {
            allocation.to_mut().nodes.retain(|share| self.positions.contains_key(&(job.id, share.node)));
        }
        let numbered =
            |step: &Step| if let StepId::Number(number) = step.key.step { Some(u64::from(number)) } else { None };
        let mut running: Vec<(u64, &Allocation)> =
            self.state.steps_of(job.key()).filter_map(|step| Some((numbered(step)?, &step.layout.held))).collect();
        running.extend(earlier.iter().map(|part| (OWN_PART, &part.layout.held)));
        let listed = |own: &Option<String>, inherited: &Option<String>| {
            own.as_deref().or(inherited.as_deref()).map_or(Ok(Vec::new()), |list| self.node_ids(list))
        };
        let named = Named {
            required: listed(&own.nodelist, &inherited.nodelist)?,
            excluded: listed(&own.exclude, &inherited.exclude)?,
        };
        let ask = StepAsk {
            job: &job.request,
            allocation: &allocation,
            running: &running,
            own,
            inherited,
            named: &named,
            whole_job: request.whole_job,
            exact: request.exact && !request.external_launcher,
            whole: request.whole || request.external_launcher,
            overlap: request.overlap || request.external_launcher,
            launcher: request.external_launcher,
        };
        match self.state.cluster.place_step(&ask) {
            Ok(layout) => Ok(Ok(layout)),
            Err(StepError::Refused(invalid)) => Err(refusal_for(invalid)),
            Err(StepError::Busy(mut steps)) => {
                steps.retain(|&step| step != OWN_PART);
                if steps.is_empty() && !earlier.is_empty() {
                    return Err(Refusal::new("Requested node configuration is not available").note(format!(
                        "the step's parts do not fit in job {} together; give each its own --nodes, or --exact",
                        job.id
                    )));
                }
                let names: Vec<String> = steps.iter().take(8).map(|step| format!("{}.{step}", job.id)).collect();
                Ok(Err(names.join(", ") + if steps.len() > names.len() { " and others" } else { "" }))
            }
        }
    }
}
