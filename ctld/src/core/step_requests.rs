//! srun's requests for steps, and those that wait for other steps to end.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::control::{Event, Reply};
use proto::{Caller, JobId, JobKind, JobState, Refusal, Response, StepId, StepRequest};
use select_tres::{Allocation, Ask, Named, StepAsk, StepError, StepLayout};

use super::environment::step_environment;
use super::shapes::{ask_of, refusal_for};
use super::steps::shell_layout;
use super::tallies::in_node_order;
use super::{ClientId, Core, Effect};
use crate::model::{Job, Stage, Step};

#[derive(Default)]
pub(super) struct StepRequests {
    /// In the order of their arrival.
    waiting: BTreeMap<JobId, Vec<Waiting>>,
    jobs: BTreeMap<ClientId, JobId>,
}

struct Waiting {
    client: ClientId,
    /// Its resources have been moved to `own` and `inherited`.
    request: StepRequest,
    own: Ask,
    inherited: Ask,
}

impl Waiting {
    fn wants_the_same(&self, other: &Self) -> bool {
        let flags =
            |it: &StepRequest| (it.exact, it.whole, it.overlap, it.whole_job, it.interactive, it.external_launcher);
        (&self.own, &self.inherited, flags(&self.request)) == (&other.own, &other.inherited, flags(&other.request))
    }
}

enum Outcome {
    Started(Reply),
    /// With what it waits for.
    Waits(String),
}

impl Core {
    pub(super) fn request_step(
        &mut self,
        client: ClientId,
        caller: &Caller,
        mut request: StepRequest,
    ) -> Result<Option<Reply>, Refusal> {
        let job = self.enterable_job(caller, request.job)?;
        let is_repeat = |step: &&Arc<Step>| request.request_id != 0 && step.request_id == request.request_id;
        if let Some(step) = self.state.steps_of(job.key()).find(is_repeat) {
            return Ok(Some(self.step_grant(step)));
        }
        let (own, inherited) =
            (ask_of(std::mem::take(&mut request.own)), ask_of(std::mem::take(&mut request.inherited)));
        self.check_ask(&own)?;
        let waiting = Waiting { client, request, own, inherited };
        drop(job);
        match self.try_step(&waiting)? {
            Outcome::Started(reply) => return Ok(Some(reply)),
            Outcome::Waits(cause) if waiting.request.immediate => return Err(Refusal::busy().note(cause)),
            Outcome::Waits(cause) => {
                self.output.effects.push(Effect::Client(client, Response::Event(Event::StepWaiting(cause))))
            }
        }
        self.withdraw_step_requests(client);
        self.step_requests.jobs.insert(client, waiting.request.job);
        self.step_requests.waiting.entry(waiting.request.job).or_default().push(waiting);
        Ok(None)
    }

    /// Starts those of a job's waiting steps that fit now.
    pub(super) fn serve_step_requests(&mut self, id: JobId) {
        let mut left: Vec<Waiting> = Vec::new();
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
        for waiting in self.step_requests.waiting.remove(&id).into_iter().flatten() {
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
        let request = &waiting.request;
        let job = self.job(request.job).ok_or_else(Refusal::unknown_job)?;
        if job.ended.is_some() {
            return Err(Refusal::already_done());
        }
        let pending = || Refusal::new("Job is pending execution").note(format!("job {} has not started", job.id));
        let run = job.run.as_ref().ok_or_else(pending)?;
        if job.state == JobState::Suspended || run.stage != Stage::Ready {
            let state = if run.stage == Stage::Ready { "suspended" } else { "waiting for its nodes or prologs" };
            return Ok(Outcome::Waits(format!("job {} is {state}", job.id)));
        }
        let most = self.state.config.jobs.max_step_count;
        if run.next_step >= most {
            return Err(Refusal::new("Step limit reached for this job").note(format!("MaxStepCount is {most}")));
        }
        let (id, layout) = if request.interactive {
            if self.running_step(&job, StepId::Interactive).is_ok() {
                return Err(Refusal::new("Duplicate job id").note("the job has an interactive step already"));
            }
            (StepId::Interactive, shell_layout(&job).ok_or_else(Refusal::already_done)?)
        } else {
            match self.lay_out(&job, waiting)? {
                Ok(layout) => (StepId::Number(run.next_step), layout),
                Err(steps) => return Ok(Outcome::Waits(format!("what it needs is held by step {steps}"))),
            }
        };
        let step = self.new_step(&job, id, layout);
        let counts = !request.preserve_environment && !request.external_launcher;
        let step = Step {
            request_id: request.request_id,
            name: if request.interactive { step.name.clone() } else { request.name.clone() },
            submit_line: request.submit_line.clone(),
            time_limit: request.time_limit.filter(|&minutes| minutes > 0 && !request.whole_job),
            environment: Arc::new(match id {
                StepId::Number(number) => step_environment(number, &step.nodelist, &step.layout, counts),
                _ => Vec::new(),
            }),
            ends_job: request.whole_job && job.spec.kind == JobKind::Run,
            kill_on_bad_exit: request.kill_on_bad_exit.unwrap_or(self.state.config.kill_on_bad_exit),
            ..step
        };
        drop(job);
        let step = self.start_step(step).ok_or_else(Refusal::unknown_job)?;
        Ok(Outcome::Started(self.step_grant(&step)))
    }

    /// The inner error names the steps in the way.
    fn lay_out(&self, job: &Job, waiting: &Waiting) -> Result<Result<StepLayout, String>, Refusal> {
        let Waiting { request, own, inherited, .. } = waiting;
        let run = job.run.as_ref().ok_or_else(Refusal::already_done)?;
        let mut allocation = in_node_order(&run.placement.allocation);
        if run.held.len() < allocation.nodes.len() {
            allocation.to_mut().nodes.retain(|share| self.positions.contains_key(&(job.id, share.node)));
        }
        let numbered =
            |step: &Step| if let StepId::Number(number) = step.key.step { Some(u64::from(number)) } else { None };
        let running: Vec<(u64, &Allocation)> =
            self.state.steps_of(job.key()).filter_map(|step| Some((numbered(step)?, &step.layout.held))).collect();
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
        };
        match self.state.cluster.place_step(&ask) {
            Ok(layout) => Ok(Ok(layout)),
            Err(StepError::Refused(invalid)) => Err(refusal_for(invalid)),
            Err(StepError::Busy(steps)) => {
                let names: Vec<String> = steps.iter().take(8).map(|step| format!("{}.{step}", job.id)).collect();
                Ok(Err(names.join(", ") + if steps.len() > names.len() { " and others" } else { "" }))
            }
        }
    }
}
