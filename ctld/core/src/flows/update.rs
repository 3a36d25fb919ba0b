//! `scontrol update` of a job or a step. All the words are applied, or none.

use proto::Refusal;
use proto::control::Settings;

use super::{holds, launch};
use crate::admission::Admission;
use crate::description::{self, Facts, Spec, Update};
use crate::jobs::Revision;
use crate::model::{Authority, Job, Phase, Step};
use crate::owners::Owners;
use crate::settings;

pub(super) fn job(core: &mut Owners, job: &Job, authority: Authority, settings: &Settings) -> Result<(), Refusal> {
    let now = core.cx.now;
    let facts = Facts {
        phase: match job.phase {
            Phase::Waiting(_) => description::Phase::Waiting,
            Phase::Running(_) | Phase::Suspended(..) => description::Phase::Started,
            Phase::Completing(..) | Phase::Over(..) => description::Phase::Ended,
        },
        is_operator: authority == Authority::Operator,
        now,
        time_limit: job.time_limit,
        counted_from: job.run().map(|run| run.start + run.suspended_seconds),
    };
    let Update { mut spec, time_limit, begin, licenses, dependency, cpus, array_throttle, hold } =
        Update::read(&job.spec, settings, facts)?;
    let begin = begin.or(job.begin);
    if let Some(text) = licenses {
        spec.details.licenses = core.capacity.read_licenses(&text)?;
    }
    let dependency = match dependency {
        Some(text) => core.jobs.read_dependency(&text, Some(job), now)?,
        None => job.dependency.clone(),
    };
    // The account decides who may lift a coordinator's hold.
    if spec.details.account != job.details().account {
        holds::check_may_release(job, authority)?;
    }
    if let Some(cpus) = cpus {
        let tasks = task_count(core, &spec);
        spec.share_cpus(cpus, tasks);
    }
    let (admission, machines) = core.admission_and_machines();
    if job.is_pending() && admission.admit_update(job, &mut spec, machines)? {
        Admission::check_deadline(&spec.details, begin, now)?;
    }

    core.jobs.revise(job, Revision { spec, begin, dependency, time_limit });
    if job.is_started() && time_limit != job.time_limit {
        // A job that is given more time is warned again.
        core.jobs.edit_run(job.id, |run| run.warned &= time_limit.is_some() && time_limit <= job.time_limit);
        launch::end_time_changed(core, job.id);
    }
    if let Some(throttle) = array_throttle {
        core.jobs.set_throttle(&mut core.cx, job, throttle);
    }
    match hold {
        Some(true) => holds::hold(core, job, authority, false),
        Some(false) => holds::set(core, job, None),
        None => {}
    }
    Ok(())
}

/// The tasks that were asked for or implied, or else one on each node.
fn task_count(core: &mut Owners, spec: &Spec) -> u32 {
    let verdicts = core.verdicts(spec);
    let implied =
        verdicts.usable().next().map(|demand| demand.request.ntasks().unwrap_or(demand.request.node_range().0));
    implied.or(spec.ask.ntasks).or(spec.ask.min_nodes).unwrap_or(1).max(1)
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
