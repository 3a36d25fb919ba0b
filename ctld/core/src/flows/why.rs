//! `trestle why`: what a job waits for, in plain lines.

use std::sync::Arc;

use proto::control::{Reply, Target};
use proto::{Caller, JobId, Refusal};
use select_tres::{Holder, NodeId};

use super::lending;
use super::settle::gangs_led_by;
use crate::admission::Verdict;
use crate::inquiry;
use crate::io::ClientId;
use crate::model::{Gang, Job, Phase, Run, Stage};
use crate::owners::Owners;
use crate::reason::Reason;
use crate::scheduler::span;
use crate::snapshot::shown_reason;

const MOST_DEVICES_NAMED: usize = 3;

/// No reply means that it comes later.
pub(crate) fn why(
    core: &mut Owners,
    client: ClientId,
    caller: &Caller,
    target: &Target,
) -> Result<Option<Reply>, Refusal> {
    let (records, _) = core.jobs.targeted(target)?;
    let job = records.iter().find(|job| job.is_pending()).or(records.first());
    let job = job.filter(|job| may_see(core, caller, job)).ok_or_else(Refusal::unknown_job)?.clone();
    let first = core.jobs.cloned(job.first_component());
    let Some(first) = first.filter(|first| core.scheduler.is_queued(first.id)) else {
        return Ok(Some(Reply::Lines(lines(core, caller, &job))));
    };
    let verdicts = core.verdicts(&first.spec);
    let gangs = gangs_led_by(core, &first, &verdicts);
    let caller = caller.clone();
    inquiry::hand_over(core, client, &first, &gangs, move |copy| Ok(Reply::Lines(lines(copy, &caller, &job))));
    Ok(None)
}

fn lines(core: &mut Owners, caller: &Caller, job: &Job) -> Vec<String> {
    if !job.is_pending() {
        let doing = format!("Job {} {}.", job.label(), doing(core, job));
        return [vec![doing], lending::explain(core, job)].concat();
    }
    let mut lines =
        vec![format!("Job {} is pending: {}.", job.label(), shown_reason(&core.jobs, &core.scheduler, job))];
    let gang: Vec<Arc<Job>> = core.jobs.gang(job).cloned().collect();
    if gang.len() > 1 {
        lines.push(format!("Its {} components start together.", gang.len()));
    }
    for part in &gang {
        let causes = causes(core, caller, part);
        // The queue's causes, which the first job has for all, name no component.
        if gang.len() > 1 && !core.scheduler.is_queued(part.id) {
            lines.extend(causes.into_iter().map(|cause| format!("[{}] {cause}", part.label())));
        } else {
            lines.extend(causes);
        }
    }
    lines.extend(lending::explain(core, job));
    lines
}

fn may_see(core: &Owners, caller: &Caller, job: &Job) -> bool {
    !core.config.accounting.private_data.jobs
        || core.admission.authority(caller, job).is_some()
        || core.admission.shares_label(caller, job)
}

/// For a job that does not wait.
fn doing(core: &Owners, job: &Job) -> String {
    let awaited = |run: &Run| core.nodes.hostlist(run.nodes_at(&run.awaited));
    match &job.phase {
        Phase::Waiting(_) | Phase::Over(..) => format!("has ended: {}", job.state().name()),
        Phase::Completing(run, _) => {
            let stuck = run.stuck.as_ref().map(|stuck| format!("; {stuck}")).unwrap_or_default();
            format!("is being cleaned away from {}{stuck}", core.nodes.hostlist(run.nodes_at(&run.held)))
        }
        Phase::Suspended(_, suspension) if suspension.ends_by_itself => {
            "is suspended until the job that has its CPUs ends".into()
        }
        Phase::Suspended(..) => "is suspended until an operator resumes it".into(),
        Phase::Running(run) if run.shortfall().is_some() => super::replacing::describe(core, job, run),
        Phase::Running(run) => match run.stage {
            Stage::Booting if job.details().reboot => format!("waits for {} to reboot", awaited(run)),
            Stage::Booting => format!("waits for {} to power up", awaited(run)),
            Stage::ControllerProlog => "waits for PrologSlurmctld".into(),
            Stage::NodeProlog => format!("waits for the prolog on {}", awaited(run)),
            Stage::Ready if !run.healing().spares.is_empty() => {
                let spares = conf::hostlist::compress(&run.healing().spares);
                format!("is running on {}, with {spares} to spare", run.placement.nodelist)
            }
            Stage::Ready => format!("is running on {}", run.placement.nodelist),
        },
    }
}

fn causes(core: &mut Owners, caller: &Caller, job: &Job) -> Vec<String> {
    if !job.is_pending() {
        return vec!["Its last run is still being cleaned away.".into()];
    }
    if let Some(cause) = own_cause(core, job) {
        return vec![cause];
    }
    let verdicts = core.verdicts(&job.spec);
    let gangs = gangs_led_by(core, job, &verdicts);
    let mut lines = Vec::new();
    for Verdict { lane, obstacle, .. } in verdicts.0.iter() {
        let causes = match (obstacle, gangs.iter().find(|gang| gang.first().lane == *lane)) {
            (Some(obstacle), _) => obstacle.refusal.notes.clone(),
            (None, Some(gang)) => causes_in_queue(core, caller, job, gang),
            (None, None) => continue,
        };
        let prefix = match &lane.reservation {
            _ if verdicts.0.len() == 1 => String::new(),
            Some(name) => format!("[{}, reservation {name}] ", lane.partition),
            None => format!("[{}] ", lane.partition),
        };
        lines.extend(causes.into_iter().map(|cause| format!("{prefix}{}", sentence(cause))));
    }
    lines
}

/// For the reasons that lie with the job itself.
fn own_cause(core: &Owners, job: &Job) -> Option<String> {
    let id = job.label();
    let dependency = core.jobs.whole_dependency(job).as_ref().map(ToString::to_string).unwrap_or_default();
    Some(match job.reason()? {
        Reason::HeldByAdmin => "An administrator holds it, and only one can release it.".into(),
        Reason::HeldByUser => format!("It is held; 'scontrol release {id}' lets it go."),
        Reason::HeldAfterRequeue => format!("It was requeued and held; 'scontrol release {id}' lets it go."),
        Reason::HeldAfterFailure => {
            format!("It is held because it failed to start; 'scontrol release {id}' tries again.")
        }
        Reason::HeldAfterImport => {
            format!("It waited in Slurm, and came here held; 'scontrol release {id}' lets it go.")
        }
        Reason::HeldAfterRestore => {
            format!(
                "It comes from a backup, and may have run or been cancelled since; 'scontrol release {id}' runs it."
            )
        }
        Reason::Cleaning => format!(
            "Its last attempt may still run on {}. It waits for word from there, or for SlurmdTimeout.",
            conf::hostlist::compress(job.lingers_on())
        ),
        Reason::Dependency => match core.jobs.namesake_ahead(job) {
            Some(other) if job.dependency.as_ref()?.waits_for_namesakes() => {
                format!("It waits for {dependency}: job {} has its name.", other.label())
            }
            _ => format!("It waits for {dependency}."),
        },
        Reason::DependencyNeverSatisfied => {
            format!("It depends on {dependency}; cancel it, or 'scontrol update JobId={id} Dependency='.")
        }
        Reason::BeginTime => format!("Its begin time is in {}.", span(job.begin? - core.cx.now)),
        Reason::ArrayTaskLimit if !core.jobs.array_of(job)?.is_throttled() => {
            "Other tasks of its array go first, and are as many as may start.".into()
        }
        Reason::ArrayTaskLimit => {
            format!("Its array runs as many tasks at once as it may, which is {}.", core.jobs.array_of(job)?.throttle?)
        }
        _ => return None,
    })
}

fn causes_in_queue(core: &Owners, caller: &Caller, job: &Job, gang: &Gang) -> Vec<String> {
    let name = |holder: Holder| {
        let other = JobId::try_from(holder).ok().and_then(|id| core.jobs.get(id));
        other.filter(|other| may_see(core, caller, other)).map_or_else(|| "(private)".into(), |other| other.label())
    };
    let describe_closed = |nodes: &[NodeId]| {
        if core.config.accounting.private_data.nodes && !core.admission.is_operator(caller) {
            return Vec::new();
        }
        let lines = nodes.iter().filter_map(|&id| core.nodes.get(id)).flat_map(|node| {
            node.closed_devices
                .iter()
                .map(|(place, closed)| format!("Device {place} of {} is closed: {}", node.name, closed.reason))
        });
        lines.take(MOST_DEVICES_NAMED).collect()
    };
    core.scheduler.explain(&core.site(), job, gang, &name, &describe_closed)
}

/// A note may begin with a name, whose letter case must stay.
fn sentence(mut text: String) -> String {
    if ["it", "the ", "what ", "partition "].iter().any(|word| text.starts_with(word)) {
        text[..1].make_ascii_uppercase();
    }
    if !text.ends_with(['.', ':']) {
        text.push('.');
    }
    text
}
