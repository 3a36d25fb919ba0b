//! Accepting a job.

use std::sync::Arc;

use conf::TaskSet;
use proto::control::Reply;
use proto::{Caller, Component, HetPart, JobId, JobKind, Refusal, StepRequest, Submission, Submitted, WouldStart};
use select_tres::{FOREVER, Resources};

use super::{expedite, immediate, schedule, services, step_requests, watch};
use crate::admission::{Admission, Admitted, Verdicts};
use crate::change::{Change, Payload};
use crate::description::{self, Spec};
use crate::inquiry;
use crate::io::ClientId;
use crate::model::{Gang, Hold, Job, reservation_names};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::scheduler::{Scheduler, could_ever_fit};

/// What `--test-only` reports for a start that waits on a job without a time limit.
const YEAR_SECONDS: i64 = 365 * 24 * 3600;

/// A job that has passed every check, and has no id yet.
pub(super) struct Draft {
    pub job: Job,
    /// An array's indexes and throttle.
    tasks: Option<(TaskSet, Option<u32>)>,
    verdicts: Verdicts,
    warnings: Vec<String>,
}

/// A submission that has been taken, and not yet answered.
pub(crate) struct Unanswered {
    client: ClientId,
    caller: Caller,
    submitted: Submitted,
    step: Option<Box<StepRequest>>,
    is_watched: bool,
    slices: u32,
}

impl Unanswered {
    /// After a slice of backfill: answers `--immediate`, unless backfill has yet to reach the job.
    pub fn go_on(mut self, core: &mut Owners) -> Option<Self> {
        let id = self.submitted.job;
        self.slices += 1;
        if self.slices < immediate::MOST_SLICES && !core.scheduler.has_backfill_passed(&core.site(), id) {
            return Some(self);
        }
        self.answer_or_withdraw(core);
        None
    }

    pub fn client_gone(&mut self, client: ClientId) {
        if self.client == client {
            self.is_watched = false;
            self.step = None;
        }
    }

    fn answer_or_withdraw(self, core: &mut Owners) {
        match immediate::withdraw_unless_started(core, self.submitted.job) {
            Ok(()) => answer(core, self),
            Err(refusal) => core.cx.answer(self.client, Err(refusal)),
        }
    }
}

/// Gives back a submission whose answer waits for backfill.
pub(crate) fn submit(
    core: &mut Owners,
    client: ClientId,
    caller: &Caller,
    mut submission: Submission,
    payload: Option<Arc<Payload>>,
) -> Option<Unanswered> {
    let is_watched = submission.watch;
    let is_immediate = submission.immediate;
    let step = submission.step.take();
    let reply = match core.jobs.made_by(caller.uid, submission.request_id) {
        Some(job) => Ok(Some(Submitted { job, ..Submitted::default() })),
        None => accept(core, client, caller, submission, payload),
    };
    let submitted = reply.unwrap_or_else(|refusal| {
        core.cx.answer(client, Err(refusal));
        None
    })?;
    let id = submitted.job;
    let unanswered = Unanswered { client, caller: caller.clone(), submitted, step, is_watched, slices: 0 };
    // A repeated submission may find that its job has started since.
    if !is_immediate || !core.jobs.get(id).is_some_and(|job| job.is_pending()) {
        answer(core, unanswered);
    } else if immediate::try_start(core, id) {
        return Some(unanswered);
    } else {
        unanswered.answer_or_withdraw(core);
    }
    None
}

fn answer(core: &mut Owners, unanswered: Unanswered) {
    let Unanswered { client, caller, mut submitted, step, is_watched, .. } = unanswered;
    let id = submitted.job;
    submitted.grant = core.jobs.get(id).and_then(|job| watch::grant(core, job));
    if let Some(step) = step
        && submitted.grant.as_ref().is_some_and(|grant| grant.ready)
    {
        // If this fails, srun asks for the step by itself and hears why.
        let request = StepRequest { job: id, immediate: true, ..*step };
        submitted.step = step_requests::create(core, client, &caller, request).ok().flatten();
    }
    core.cx.answer(client, Ok(Reply::Submitted(submitted)));
    match watch::ended_event(core, id) {
        Some(event) if is_watched => core.cx.tell_client(client, event),
        Some(_) => {}
        None if is_watched => watch::add(core, client, id),
        None => watch::expect_command(core, id),
    }
}

/// Nothing for `--test-only`, which is answered later.
fn accept(
    core: &mut Owners,
    client: ClientId,
    caller: &Caller,
    mut submission: Submission,
    payload: Option<Arc<Payload>>,
) -> Result<Option<Submitted>, Refusal> {
    let replicas = crate::services::read_request(&mut submission)?;
    let Submission { request_id, kind, resources, options, mut components, test_only, immediate, .. } = submission;
    if (kind == JobKind::Batch) != payload.is_some() && !test_only {
        return Err(Refused::NoScript.note("a batch job, and only a batch job, has a script"));
    }
    components.insert(0, Component { resources, options });
    let mut drafts = draft_all(core, caller, kind, request_id, components)?;
    let warnings = drafts.iter_mut().flat_map(|draft| std::mem::take(&mut draft.warnings)).collect();

    let later: Vec<_> = drafts[1..].iter().map(|draft| draft.verdicts.part()).collect();
    let gangs = drafts[0].verdicts.gangs(&later);
    if !gangs.is_empty() && !gangs.iter().any(|gang| could_ever_fit(&core.site(), gang, true)) {
        return Err(Refused::NodeConfiguration
            .note("each component fits by itself, but the nodes cannot hold them all at once"));
    }
    if test_only {
        let job = drafts[0].job.clone();
        let obstacle = drafts.iter().find_map(|draft| draft.verdicts.obstacles().next()).map(|it| it.refusal.clone());
        inquiry::hand_over(core, client, &drafts[0].job, &gangs.clone(), move |copy| {
            would_start(copy, &job, &gangs, obstacle, warnings).map(Reply::WouldStart)
        });
        return Ok(None);
    }
    if let (Some(replicas), Some(payload)) = (replicas, &payload) {
        let job = services::submit(core, drafts.remove(0).job, payload.clone(), replicas)?;
        return Ok(Some(Submitted { job, warnings, ..Submitted::default() }));
    }

    let id = enter(core, drafts)?;
    if let Some(payload) = payload {
        core.cx.store(Change::Payload(id, payload));
    }
    if !immediate && kind != JobKind::Batch {
        schedule::now(core);
    }
    Ok(Some(Submitted { job: id, warnings, ..Submitted::default() }))
}

/// All the components, or none. Each counts against the limits on submitted jobs when the next is checked.
fn draft_all(
    core: &mut Owners,
    caller: &Caller,
    kind: JobKind,
    request_id: u64,
    components: Vec<Component>,
) -> Result<Vec<Draft>, Refusal> {
    let are_several = components.len() > 1;
    if are_several && components.iter().any(|component| component.options.array.is_some()) {
        return Err(Refused::Array.note("a heterogeneous job cannot be an array"));
    }
    for component in &components {
        expedite::check_options(component, are_several)?;
    }
    let mut drafts: Vec<Draft> = Vec::new();
    for (offset, component) in components.into_iter().enumerate() {
        for earlier in &drafts {
            core.admission.count_submitted(earlier.job.standing, 1);
        }
        let drafted = draft(core, caller, kind, request_id, component);
        for earlier in &drafts {
            core.admission.uncount_submitted(earlier.job.standing, 1);
        }
        match drafted {
            Ok(draft) => drafts.push(draft),
            Err(refusal) if are_several => {
                return Err(refusal.note(format!("this concerns component {offset} of the job")));
            }
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(drafts)
}

pub(super) fn draft(
    core: &mut Owners,
    caller: &Caller,
    kind: JobKind,
    request_id: u64,
    mut component: Component,
) -> Result<Draft, Refusal> {
    let now = core.cx.now;
    if component.options.reboot {
        if !core.admission.is_admin(caller) && !component.options.vouched_by_site {
            return Err(Refusal::access_denied().note("only an administrator may use --reboot"));
        }
        core.nodes.check_can_reboot()?;
        component.resources.exclusive = Some(String::new());
        component.resources.oversubscribe = false;
    }
    let ignored = drop_specialization(core, &mut component.resources);
    let options = &component.options;
    core.admission.check_resources(&component.resources)?;
    let tasks = match &options.array {
        Some(text) if kind == JobKind::Batch => Some(core.jobs.read_array(text)?),
        _ => None,
    };
    let dependency = core.jobs.read_dependency(options.dependency.as_deref().unwrap_or_default(), None, now)?;
    let begin = options.begin;
    let hold = Hold::at_submission(options);
    let licenses = options.licenses.clone().unwrap_or_default();
    let reservation = reservation_names(options.reservation.as_deref())
        .next()
        .and_then(|name| core.capacity.reservations().get(name));
    let reserved_partition = reservation.and_then(|reservation| reservation.partition.as_deref());
    let takes_all_partitions = core.config.jobs.default_to_all_partitions
        && reserved_partition.is_none()
        && options.partition.as_ref().is_none_or(String::is_empty);
    let any_partition = core.admission.partitions.first().filter(|_| takes_all_partitions);
    let defaults = description::Site {
        jobs: &core.config.jobs,
        partition: reserved_partition
            .or(core.admission.default_partition.as_deref())
            .or(any_partition.map(|it| it.config.name.as_str())),
        is_operator: core.admission.is_operator(caller) || options.vouched_by_site,
    };
    let mut spec = Spec::submitted(caller, kind, request_id, component, &defaults)?;
    if takes_all_partitions {
        core.admission.spread_over_partitions(&mut spec);
    }
    spec.details.licenses = core.capacity.read_licenses(&licenses)?;

    let count = tasks.as_ref().map_or(1, |(tasks, _)| tasks.len());
    let (admission, machines) = core.admission_and_machines();
    let Admitted { verdicts, leading, mut warnings } = admission.admit_new(&mut spec, count, machines)?;
    warnings.extend(ignored);
    Admission::check_deadline(&spec.details, begin, now)?;
    let mut job = Job { hold, dependency, begin, ..Job::new(core.jobs.next_id(), core.jobs.intern(spec), now) };
    leading.show_in(&mut job);
    Ok(Draft { job, tasks, verdicts, warnings })
}

/// Takes out `--core-spec` and `--thread-spec` where the site does not allow them, and gives a warning.
fn drop_specialization(core: &Owners, ask: &mut Resources) -> Option<String> {
    if core.config.jobs.allow_spec_resources {
        return None;
    }
    let option = match (ask.core_spec.take(), ask.thread_spec.take()) {
        (None, None) => return None,
        (Some(_), _) => "-S",
        (None, Some(_)) => "--thread-spec",
    };
    Some(format!("Ignoring {option} since it's not allowed by configuration (AllowSpecResourcesUsage = No)"))
}

/// Gives the jobs consecutive ids, and returns the first.
pub(super) fn enter(core: &mut Owners, drafts: Vec<Draft>) -> Result<JobId, Refusal> {
    let size = drafts.len() as u32;
    core.admission.check_room(core.jobs.unfinished_ids().len(), size)?;
    let first = core
        .jobs
        .take_ids(size)
        .ok_or_else(|| Refused::QueueFull.note("every id from FirstJobId to MaxJobId is in use"))?;
    for (Draft { mut job, tasks, .. }, offset) in drafts.into_iter().zip(0..) {
        job.id = first + offset;
        job.array = tasks.map(|(tasks, throttle)| core.jobs.create_array(&mut core.cx, first, tasks, throttle));
        if size > 1 {
            Arc::make_mut(&mut job.spec).het = Some(HetPart { job: first, offset, size });
        }
        core.capacity.observe(&job);
        core.admission.count_submitted(job.standing, job.task_count());
        core.cx.stats.submitted += u64::from(job.task_count());
        core.jobs.add(job);
    }
    Ok(first)
}

/// For `--test-only`.
fn would_start(
    core: &Owners,
    job: &Job,
    gangs: &[Gang],
    obstacle: Option<Refusal>,
    warnings: Vec<String>,
) -> Result<WouldStart, Refusal> {
    let site = core.site();
    let forecasts = gangs.iter().filter_map(|gang| Some((core.scheduler.would_start(&site, job, gang)?, gang)));
    let Some(((start, allocation), gang)) = forecasts.min_by_key(|((start, _), _)| *start) else {
        if let Some(refusal) = obstacle {
            return Err(refusal);
        }
        let notes = Vec::from_iter(gangs.iter().find_map(|gang| Scheduler::why_unavailable(&site, gang)));
        return Err(Refusal { notes, ..Refused::NodesUnavailable.into() });
    };
    Ok(WouldStart {
        job: job.id,
        start: if start >= FOREVER { site.now + YEAR_SECONDS } else { start },
        cpus: u32::try_from(allocation.totals().cpus).unwrap_or(u32::MAX),
        nodelist: core.nodes.hostlist(allocation.nodes.iter().map(|share| share.node)),
        partition: gang.first().lane.partition.clone(),
        warnings,
    })
}
