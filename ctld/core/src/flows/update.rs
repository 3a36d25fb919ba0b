//! `scontrol update` of a job or a step. All the words are applied, or none.

use std::sync::Arc;

use job::{Details, Draft, Facts, UpdateError};
use proto::Refusal;
use proto::control::Settings;

use super::{holds, launch, settle, shrink};
use crate::accounts::Standing;
use crate::admission::Admission;
use crate::description::Spec;
use crate::jobs::Revision;
use crate::model::{Authority, Job, Phase, Stage, Step};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::settings::{self, Setting};

pub(super) fn job(core: &mut Owners, job: &Job, authority: Authority, settings: &Settings) -> Result<(), Refusal> {
    let now = core.cx.now;
    let facts = Facts {
        phase: match job.phase {
            Phase::Waiting(_) => job::Phase::Waiting,
            Phase::Running(_) | Phase::Suspended(..) => job::Phase::Started,
            Phase::Completing(..) | Phase::Over(..) => job::Phase::Ended,
        },
        is_operator: authority == Authority::Operator,
        now,
        time_limit: job.time_limit,
        priority: core.admission.priority(job),
        counted_from: job.run().map(|run| run.start + run.suspended_seconds),
    };
    let mut draft = Draft::new(job.spec.ask.to_resources(), job.details().to_options(), facts);
    let mut kept_nodes = None;
    for setting in settings::read(settings) {
        if setting.typed == settings::BY_SITE {
            draft.facts.is_operator = true;
            continue;
        }
        if shrink::is_resize(job, &setting) {
            if core.config.scheduler.disable_job_shrink && authority != Authority::Operator {
                return Err(Refused::Disabled.note("SchedulerParameters has disable_job_shrink"));
            }
            kept_nodes = Some(shrink::read(core, job, &setting)?);
            continue;
        }
        let option = job::with_update_key(setting.typed).ok_or_else(|| setting.unknown("a job"))?;
        // The job may have named other partitions beside the one that it runs in.
        if job.is_started() && option.update_key() == Some("Partition") && setting.value == job.partition() {
            continue;
        }
        option.apply(&mut draft, setting.typed, setting.value).map_err(|error| refusal(error, &setting))?;
    }
    let Draft { resources, options, time_limit, cpus, licenses, dependency, array_throttle, hold, resets_age, .. } =
        draft;
    if array_throttle.is_some() && job.array.is_none() {
        return Err(Refused::NotSupported.note("ArrayTaskThrottle is for arrays"));
    }
    let begin = options.begin.or(job.begin);
    let licenses = match licenses {
        Some(text) => core.capacity.read_licenses(&text)?,
        None => job.details().licenses.clone(),
    };
    let mut spec =
        Spec { ask: Arc::new(resources.into()), details: Details::new(options, licenses), ..Spec::clone(&job.spec) };
    let dependency = match dependency {
        Some(text) => core.jobs.read_dependency(&text, Some(job), now)?,
        None => job.dependency.clone(),
    };
    // The account decides who may lift a coordinator's hold.
    if spec.details.account != job.details().account {
        holds::check_may_release(job, authority)?;
    }
    if spec.details.wckey != job.details().wckey {
        core.admission.admit_wckey(&mut spec)?;
    }
    if authority != Authority::Operator {
        end_exceptions_left_behind(job.details(), &mut spec.details);
    }
    let mut standing = job.standing;
    if job.is_started() && spec.details.qos != job.details().qos {
        standing = core.admission.admit_new_qos(job, &mut spec)?;
    }
    if let Some(cpus) = cpus {
        share_cpus(core, &mut spec, cpus);
    }
    let (admission, machines) = core.admission_and_machines();
    if job.is_pending() && admission.admit_update(job, &mut spec, machines)? {
        Admission::check_deadline(&spec.details, begin, now)?;
    }

    let is_renamed = spec.details.name != job.details().name;
    core.jobs.revise(job, Revision { spec, begin, dependency, time_limit });
    if is_renamed && job.run().is_some_and(|run| run.stage == Stage::Ready && run.notes.first_name.is_none()) {
        core.jobs.edit_run(job.id, |run| run.notes.first_name = Some(job.details().name.clone()));
    }
    if job.is_started() && time_limit != job.time_limit {
        // A job that is given more time is warned again.
        core.jobs.edit_run(job.id, |run| run.warned &= time_limit.is_some() && time_limit <= job.time_limit);
        launch::end_time_changed(core, job.id);
    }
    if standing != job.standing {
        change_standing(core, job, standing);
    }
    // A job that an accrue limit holds back has no age to lose.
    if resets_age && job.age_from != proto::Time::MAX {
        core.jobs.set_age_from(job.id, now);
        core.jobs.reassess([job.id]);
    }
    if let Some(throttle) = array_throttle {
        core.jobs.set_throttle(&mut core.cx, job, throttle);
    }
    if let Some(kept) = kept_nodes
        && let Some(job) = core.jobs.cloned(job.id)
    {
        shrink::shrink(core, &job, &kept);
    }
    match hold {
        Some(true) => holds::hold(core, job, authority, false),
        Some(false) => holds::set(core, job, None),
        None => {}
    }
    Ok(())
}

/// An operator's exception was made under one account, QOS and partition, and its user cannot take it to others.
fn end_exceptions_left_behind(before: &Details, details: &mut Details) {
    if (&details.account, &details.partitions) != (&before.account, &before.partitions) {
        details.qos_by_operator = false;
    }
    if (&details.account, &details.qos, &details.partitions) != (&before.account, &before.qos, &before.partitions) {
        details.time_by_operator = false;
    }
}

/// From now on a started job counts against other limits, and is preempted by other rules.
fn change_standing(core: &mut Owners, before: &Job, standing: Standing) {
    let Some(job) = core.jobs.set_standing(before.id, standing) else { return };
    core.admission.uncount_submitted(before.standing, 1);
    core.admission.count_submitted(standing, 1);
    core.admission.recharge(&job, true, core.cx.now);
    core.capacity.change_class(before, &job);
    core.scheduler.resources_changed();
    settle::review_queue(core);
}

fn refusal(error: UpdateError, setting: &Setting) -> Refusal {
    match error {
        UpdateError::UnknownKey => setting.unknown("a job"),
        UpdateError::Invalid(_) | UpdateError::OutOfRange(_) => setting.invalid(error),
        UpdateError::OperatorsOnly(_) => Refusal::access_denied().note(error.to_string()),
        UpdateError::NotStarted => Refused::NotRunning.note("set its TimeLimit instead"),
        UpdateError::Started => Refused::NotPending.into(),
        UpdateError::Ended => Refused::Finished.into(),
    }
}

/// Divides `NumCPUs` among the tasks that were asked for or implied, or else one on each node.
fn share_cpus(core: &mut Owners, spec: &mut Spec, cpus: u32) {
    let verdicts = core.verdicts(spec);
    let implied =
        verdicts.usable().next().map(|demand| demand.request.ntasks().unwrap_or(demand.request.node_range().0));
    let tasks = implied.or(*spec.ask.ntasks()).or(*spec.ask.min_nodes()).unwrap_or(1).max(1);
    spec.edit_ask(|resources| {
        if cpus < tasks {
            resources.ntasks = Some(cpus);
        }
        resources.cpus_per_task = Some(cpus.div_ceil(tasks));
        resources.cpus_per_gpu = None;
    });
}

pub(super) fn step(core: &mut Owners, step: &Step, authority: Authority, settings: &Settings) -> Result<(), Refusal> {
    let mut limit = step.time_limit;
    for setting in settings::read(settings) {
        if setting.key != "timelimit" {
            return Err(setting.unknown("a step"));
        }
        limit = setting.minutes(limit)?;
    }
    if limit.unwrap_or(u32::MAX) > step.time_limit.unwrap_or(u32::MAX) && authority != Authority::Operator {
        return Err(Refusal::access_denied().note("only an operator may extend a step"));
    }
    core.steps.set_time_limit(&mut core.cx, step.key, limit);
    Ok(())
}
