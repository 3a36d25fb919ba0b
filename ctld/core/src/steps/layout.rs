//! Where in its job a step runs.

use std::sync::Arc;

use itertools::Itertools;
use proto::{JobKind, JobState, Refusal, StepId, StepKey, StepRequest};
use select_tres::{Allocation, NodeShare, StepAsk, StepError, StepLayout, Task};

use super::resumption;
use crate::admission::tres_of;
use crate::environment::step_variables;
use crate::io::ClientId;
use crate::model::{HangWatch, Job, Run, Stage, Step};
use crate::refusal::{Refused, invalid_request};
use crate::site::Site;

/// Stands for an earlier part of the same step among the steps in the way.
const OWN_PART: u64 = u64::MAX;
const MOST_PARTS: usize = 128;
const MOST_NAMED_IN_THE_WAY: usize = 8;
const MOST_REMEMBERED_IN_THE_WAY: usize = 512;

/// A command's request for a step. It has several parts if the step is heterogeneous.
pub(crate) struct Request {
    pub client: ClientId,
    pub parts: Vec<StepRequest>,
    /// Set aside for a step of `srun --async` that waits.
    pub number: Option<u32>,
    /// The steps of which one must end before it can fit. It is empty if any end may help.
    pub behind: Vec<u64>,
}

/// A step that could start now, or what it waits for.
pub(crate) enum Plan<T> {
    Ready(T),
    Waits(Wait),
}

pub(crate) struct Wait {
    pub cause: String,
    /// For [`Request::behind`].
    pub behind: Vec<u64>,
}

impl From<String> for Wait {
    fn from(cause: String) -> Self {
        Self { cause, behind: Vec::new() }
    }
}

impl Request {
    pub fn read(site: &Site, client: ClientId, job: &Job, mut request: StepRequest) -> Result<Self, Refusal> {
        let mut parts = std::mem::take(&mut request.others);
        parts.insert(0, request);
        if parts.len() > MOST_PARTS || parts.iter().any(|part| !job.gang().contains(&part.job)) {
            return Err(Refusal::unknown_job().note(format!("a step has up to {MOST_PARTS} parts, all in one job")));
        }
        if parts.len() > 1 && parts.iter().any(|part| part.auto_resume || part.resumes.is_some()) {
            return Err(Refused::Disabled.note("--auto-resume cannot be used in a heterogeneous step"));
        }
        if parts.len() > 1 && parts.iter().any(|part| part.is_async) {
            return Err(Refused::Disabled.note("--async cannot be used in a heterogeneous step"));
        }
        for part in &parts {
            site.admission.check_resources(&part.own)?;
        }
        Ok(Self { client, parts, number: None, behind: Vec::new() })
    }

    /// Whether the end of this step may have made room for it.
    pub fn may_follow(&self, ended: StepId) -> bool {
        let is_awaited = matches!(ended, StepId::Number(number) if self.behind.contains(&number.into()));
        self.behind.is_empty() || is_awaited
    }

    /// Whether this one must wait if the other must.
    pub fn needs_the_same(&self, other: &Self) -> bool {
        let ([ours], [theirs]) = (&self.parts[..], &other.parts[..]) else { return false };
        let flags =
            |it: &StepRequest| (it.exact, it.whole, it.overlap, it.whole_job, it.interactive, it.external_launcher);
        ours.job == theirs.job
            && ours.resumes.is_none()
            && theirs.resumes.is_none()
            && ours.needs_container == theirs.needs_container
            && ours.own == theirs.own
            && ours.inherited == theirs.inherited
            && flags(ours) == flags(theirs)
    }

    /// A step for each part, if all fit beside those that are `running` in their jobs.
    pub fn plan(&self, site: &Site, running: impl Fn(&Job) -> Vec<Arc<Step>>) -> Result<Plan<Vec<Step>>, Refusal> {
        let mut steps: Vec<Step> = Vec::new();
        for part in &self.parts {
            let job = site.jobs.get(part.job).ok_or_else(Refusal::unknown_job)?;
            let earlier: Vec<&Step> = steps.iter().filter(|step| step.key.job == job.key()).collect();
            match plan_part(site, job, part, self.number, &running(job), &earlier)? {
                Plan::Ready(step) => steps.push(Step { hang_watch: hang_watch(site, &self.parts[0]), ..step }),
                Plan::Waits(wait) => return Ok(Plan::Waits(wait)),
            }
        }
        Ok(Plan::Ready(steps))
    }
}

/// A shell, a monitor or a launcher's daemon is quiet by nature, so it does not inherit the job's timeout.
fn hang_watch(site: &Site, request: &StepRequest) -> Option<HangWatch> {
    let inherits = !(request.interactive || request.overlap || request.external_launcher);
    let of_job = if inherits { site.jobs.get(request.job)?.details().hang_timeout } else { None };
    let seconds = request.hang_timeout.or(of_job).filter(|&seconds| seconds > 0)?;
    Some(HangWatch { seconds, request_id: request.request_id })
}

/// A gang's steps are numbered as one job's.
pub(crate) fn next_number(site: &Site, job: &Job) -> u32 {
    site.jobs.gang(job).filter_map(|part| Some(part.run()?.next_step)).max().unwrap_or(0)
}

/// `earlier` are the parts before this one that are in the same job.
fn plan_part(
    site: &Site,
    job: &Job,
    request: &StepRequest,
    number: Option<u32>,
    running: &[Arc<Step>],
    earlier: &[&Step],
) -> Result<Plan<Step>, Refusal> {
    if job.has_ended() {
        return Err(Refusal::already_done());
    }
    let run = job.run().ok_or_else(|| Refused::Pending.note(format!("job {} has not started", job.id)))?;
    if !job.is_ready() {
        let state = if run.stage == Stage::Ready { "suspended" } else { "waiting for its nodes or prologs" };
        return Ok(Plan::Waits(format!("job {} is {state}", job.id).into()));
    }
    if let Some(cause) = resumption::obstacle(job, run, request, running)? {
        return Ok(Plan::Waits(cause.into()));
    }
    let request = &*resumption::updated(run, request);
    // The parts of a step share their number if they can.
    let number = number.unwrap_or_else(|| next_number(site, job).saturating_add(earlier.len() as u32));
    let most = site.config.jobs.max_step_count;
    if number >= most {
        return Err(Refused::StepLimit.note(format!("MaxStepCount is {most}")));
    }
    let mut step = if request.interactive {
        if !earlier.is_empty() || running.iter().any(|step| step.key.step == StepId::Interactive) {
            return Err(Refused::DuplicateStep.note("the job has an interactive step already"));
        }
        let first_held = run.held.get_min().and_then(|&position| shell_layout(site, job, position));
        new_step(site, job, StepId::Interactive, first_held.ok_or_else(Refusal::already_done)?)
    } else {
        match lay_out(site, job, run, request, running, earlier)? {
            Plan::Ready(layout) => {
                Step { name: request.name.clone(), ..new_step(site, job, StepId::Number(number), layout) }
            }
            Plan::Waits(wait) => return Ok(Plan::Waits(wait)),
        }
    };
    if request.needs_container {
        // Until a node has dialled, nobody knows whether it would pass the container over.
        let unheard: Vec<_> = step.running_nodes().filter(|&node| site.nodes.session(node).is_none()).collect();
        if !unheard.is_empty() {
            return Ok(Plan::Waits(format!("{} has yet to reach the controller", site.nodes.hostlist(unheard)).into()));
        }
        check_containers(site, &step)?;
    }
    step.environment = Arc::new(step_variables(job, &step, request));
    step.request_id = request.request_id;
    if request.auto_resume && !request.interactive {
        step.auto_resume = true;
        step.fewest_nodes = resumption::fewest_nodes(request, &step);
    }
    step.submit_line = request.submit_line.clone();
    step.origin = request.origin.clone();
    step.time_limit = request.time_limit.filter(|&minutes| minutes > 0 && !request.whole_job);
    step.ends_job = request.whole_job && job.spec.kind == JobKind::Run;
    step.kill_on_bad_exit = request.kill_on_bad_exit.unwrap_or(site.config.kill_on_bad_exit);
    Ok(Plan::Ready(step))
}

fn check_containers(site: &Site, step: &Step) -> Result<(), Refusal> {
    let too_old: Vec<_> = step.running_nodes().filter(|&node| site.nodes.predates_containers(node)).collect();
    if too_old.is_empty() {
        return Ok(());
    }
    let nodes = site.nodes.hostlist(too_old);
    Err(Refused::NodeConfiguration.note(format!("slurmd on {nodes} is too old to run containers; upgrade it")))
}

/// If the step must wait, this names the steps in its way.
fn lay_out(
    site: &Site,
    job: &Job,
    run: &Run,
    request: &StepRequest,
    running: &[Arc<Step>],
    earlier: &[&Step],
) -> Result<Plan<StepLayout>, Refusal> {
    let StepRequest { own, inherited, external_launcher, .. } = request;
    let mut allocation = site.cluster().for_steps(&job.request, &run.placement.allocation);
    if run.held.len() < allocation.nodes.len() {
        allocation.to_mut().nodes.retain(|share| site.capacity.position(job.id, share.node).is_some());
    }
    let mut taken: Vec<(u64, &Allocation)> = Vec::new();
    for step in running {
        if let StepId::Number(number) = step.key.step {
            taken.push((number.into(), &step.layout.held));
        }
    }
    taken.extend(earlier.iter().map(|part| (OWN_PART, &part.layout.held)));
    let required = own.nodelist.as_deref().or(inherited.nodelist.as_deref());
    let excluded = own.exclude.as_deref().or(inherited.exclude.as_deref());
    let ask = StepAsk {
        job: &job.request,
        allocation: &allocation,
        running: &taken,
        own,
        inherited,
        named: &site.nodes.named_in(required, excluded, site.config)?,
        whole_job: request.whole_job,
        exact: request.exact && !external_launcher,
        whole: request.whole || *external_launcher,
        overlap: request.overlap || *external_launcher,
        launcher: *external_launcher,
    };
    let mut in_the_way = match site.cluster().place_step(&ask) {
        Ok(layout) => return Ok(Plan::Ready(layout)),
        Err(StepError::Refused(invalid)) => return Err(invalid_request(invalid)),
        Err(StepError::Busy(steps)) => steps,
    };
    in_the_way.retain(|&step| step != OWN_PART);
    if in_the_way.is_empty() && !earlier.is_empty() {
        return Err(Refused::NodeConfiguration.note(format!(
            "the step's parts do not fit in job {} together; give each its own --nodes, or --exact",
            job.id
        )));
    }
    let names = in_the_way.iter().take(MOST_NAMED_IN_THE_WAY).map(|step| format!("{}.{step}", job.id)).join(", ");
    let others = if in_the_way.len() > MOST_NAMED_IN_THE_WAY { " and others" } else { "" };
    // An earlier part may go elsewhere after any end.
    let is_worth_keeping = earlier.is_empty() && in_the_way.len() <= MOST_REMEMBERED_IN_THE_WAY;
    let behind = if is_worth_keeping { in_the_way } else { Vec::new() };
    Ok(Plan::Waits(Wait { cause: format!("what it needs is held by step {names}{others}"), behind }))
}

/// The step that runs a job's script, on its first node.
pub(crate) fn batch_step(site: &Site, job: &Job) -> Option<Step> {
    let hang_watch = hang_watch(site, &StepRequest { job: job.id, ..StepRequest::default() });
    Some(Step { ends_job: true, hang_watch, ..new_step(site, job, StepId::Batch, shell_layout(site, job, 0)?) })
}

/// The step that logins join, on every node that the job holds. It leaves the job's GPUs as they are.
pub(crate) fn extern_step(site: &Site, job: &Job) -> Option<Step> {
    let run = job.run()?;
    let mut layout = StepLayout::default();
    layout.allocation.terms = run.placement.allocation.terms;
    for &position in &run.held {
        let on_node = shell_layout(site, job, position)?;
        layout.allocation.nodes.extend(on_node.allocation.nodes);
        layout.tasks.extend(on_node.tasks);
    }
    for (task, rank) in layout.tasks.iter_mut().flatten().zip(0..) {
        task.rank = rank;
    }
    Some(new_step(site, job, StepId::Extern, layout))
}

/// One task with all that the job has on one node, and that keeps nothing from other steps.
fn shell_layout(site: &Site, job: &Job, position: u32) -> Option<StepLayout> {
    let run = job.run()?;
    let mut share = NodeShare { tasks: 1, ..run.share_at(position)?.clone() };
    site.cluster().leave_specialized(&job.request, &mut share);
    let devices = share.devices.iter().map(|device| device.device).collect();
    Some(StepLayout {
        tasks: vec![vec![Task { rank: 0, cpus: share.cpus.clone(), devices }]],
        allocation: Allocation { nodes: vec![share], terms: run.placement.allocation.terms },
        gpu_freq: job.spec.ask.gpu_freq().clone(),
        gpu_power: *job.spec.ask.gpu_power(),
        ..StepLayout::default()
    })
}

/// A step with nothing set but what follows from its layout.
fn new_step(site: &Site, job: &Job, id: StepId, layout: StepLayout) -> Step {
    let ids = layout.allocation.nodes.iter().map(|share| share.node);
    let positions: Vec<u32> = ids.clone().filter_map(|node| site.capacity.position(job.id, node)).collect();
    Step {
        key: StepKey { job: job.key(), step: id },
        name: id.to_string(),
        start: site.now,
        running_on: positions.iter().copied().collect(),
        nodes: positions,
        nodelist: site.nodes.hostlist(ids),
        tasks: layout.tasks.iter().map(|tasks| tasks.len() as u32).sum(),
        tres: tres_of(&layout.allocation.totals()),
        state: JobState::Running,
        layout: Arc::new(layout),
        ..Step::default()
    }
}
