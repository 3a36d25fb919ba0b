//! Interrupting a step so that it can be resumed, and counting each restart.

use proto::control::Event;
use proto::node::{EndCause, ToNode};
use proto::restart::{Restart, RestartCause};
use proto::{JobId, StepId, StepKey, StepRequest};
use strum::VariantArray;

use crate::io::ClientId;
use crate::model::{Interruption, Job, Step};
use crate::owners::Owners;
use crate::steps::Steps;

/// How much is kept of what srun or a node says of a fault.
const MOST_DETAIL_CHARACTERS: usize = 200;

/// Whether the step would start again after a fault, as far as it lies with the step.
pub(super) fn is_resumable(step: &Step) -> bool {
    use EndCause::{Cancelled, Finished, Preempted, Requeued, TimeLimit};
    step.auto_resume && !matches!(step.ending, Some(Finished | Cancelled | TimeLimit | Preempted | Requeued))
}

/// Has an auto-resuming step killed and started again. False, with the step left alone, if it is not to be resumed.
pub(super) fn interrupt(core: &mut Owners, key: StepKey, fault: Restart) -> bool {
    let is_resumed = mark_interrupted(core, key, fault);
    if is_resumed {
        kill(core, key);
    }
    is_resumed
}

/// The same, for a caller that ends the step itself.
pub(super) fn mark_interrupted(core: &mut Owners, key: StepKey, fault: Restart) -> bool {
    match (core.steps.get(key).filter(|step| is_resumable(step)), key.step) {
        (Some(step), StepId::Number(number)) => {
            let interruption = Interruption { step: number, fewest_nodes: step.fewest_nodes, fault };
            note_interruption(core, key.job.job, interruption)
        }
        _ => false,
    }
}

fn note_interruption(core: &mut Owners, id: JobId, mut new: Interruption) -> bool {
    let Some(job) = core.jobs.cloned(id).filter(|job| job.is_started()) else { return false };
    let known = job.run().and_then(|run| run.healing().interruption(StepId::Number(new.step)));
    // A lost connection is only the first sign of most faults.
    let is_vague = |fault: &Restart| fault.cause == RestartCause::ConnectionLost;
    if known.is_some_and(|known| !is_vague(&known.fault) || is_vague(&new.fault)) {
        return true;
    }
    if known.is_none() && !job.may_restart(&core.config) {
        if job.run().is_some_and(|run| !run.healing().gave_up) {
            say_given_up(core, &job, &new.fault);
        }
        if !matches!(new.fault.cause, RestartCause::Hang | RestartCause::Resized) {
            core.jobs.edit_healing(id, |healing| healing.gave_up = true);
        }
        return false;
    }
    new.fault.since = known.map_or(new.fault.since, |known| known.fault.since.min(new.fault.since));
    new.fault.detail = new.fault.detail.chars().take(MOST_DETAIL_CHARACTERS).collect();
    core.jobs.edit_healing(id, |healing| {
        healing.interrupted.retain(|other| other.step != new.step);
        healing.interrupted.push(new);
    });
    true
}

pub(super) fn say_given_up(core: &mut Owners, job: &Job, fault: &Restart) {
    let most = job.restart_limit(&core.config).unwrap_or(0);
    let text = format!("job {}: {fault}; giving up, since --max-restarts is {most}", job.id);
    core.steps.notify(&mut core.cx, &core.nodes, job, &text);
    core.cx.log_info(text);
}

/// Tasks that wait for a lost peer can save nothing, so they get no KillWait.
pub(super) fn kill(core: &mut Owners, key: StepKey) {
    core.steps.end(&mut core.cx, &core.nodes, key, EndCause::NodeFailure, None);
    if let Some(step) = core.steps.get(key) {
        let signal =
            ToNode::Signal { step: key, signal: libc::SIGKILL, children: true, whole_job: true, grace_secs: 0 };
        Steps::tell(&mut core.cx, &core.nodes, step, &signal);
    }
}

/// Takes srun's word that the step which it would resume has lost a connection, or hung.
pub(super) fn take_suspicion(core: &mut Owners, request: &StepRequest) {
    let Some(resumption) = &request.resumes else { return };
    let Some((job, suspicion)) = core.jobs.cloned(request.job).zip(resumption.suspicion.as_ref()) else { return };
    let Some(run) = job.run().filter(|run| run.healing().has_auto_resuming_step && resumption.step < run.next_step)
    else {
        return;
    };
    let cause = if suspicion.cause == RestartCause::Hang { RestartCause::Hang } else { RestartCause::ConnectionLost };
    let node = run.placement.nodes.iter().find(|name| ***name == *suspicion.node).map_or("", |name| name);
    let fault = Restart::new(cause, node, &suspicion.detail, core.cx.now);
    let key = StepKey { job: job.key(), step: StepId::Number(resumption.step) };
    if core.steps.get(key).is_some() {
        mark_interrupted(core, key, fault);
        kill(core, key);
    } else {
        note_interruption(core, job.id, Interruption { step: resumption.step, fewest_nodes: 1, fault });
    }
}

/// For an auto-resuming step that is about to start.
pub(super) fn step_begins(core: &mut Owners, request: &StepRequest) {
    let Some(job) = core.jobs.cloned(request.job) else { return };
    let Some(run) = job.run() else { return };
    let Some(resumption) = &request.resumes else {
        // A script that runs again does not get its first step's restarts again.
        let keeps_limit = !run.healing().has_auto_resuming_step && job.recovery().step_limit.is_some();
        core.jobs.edit_recovery(job.id, |recovery| {
            recovery.auto_resumes = true;
            if !keeps_limit {
                let so_far = recovery.restarts.len() as u32;
                recovery.step_limit = request.max_restarts.map(|most| most.saturating_add(so_far));
            }
        });
        core.jobs.edit_healing(job.id, |healing| {
            healing.has_auto_resuming_step = true;
            healing.gave_up = false;
        });
        for node in run.nodes_at(&run.held) {
            core.nodes.shorten_lease(&mut core.cx, node, Some(job.id));
        }
        return;
    };
    let Some(Interruption { fault, .. }) = run.healing().interruption(StepId::Number(resumption.step)) else { return };
    core.jobs.edit_healing(job.id, |healing| healing.interrupted.retain(|it| it.step != resumption.step));
    // One fault is one restart, however many steps it has interrupted.
    let is_same = |last: &Restart| last.since == fault.since && last.node == fault.node && last.cause == fault.cause;
    if job.recovery().restarts.last().is_some_and(is_same) && !is_own(fault) {
        return;
    }
    count_restart(core, job.id, fault.clone());
    let Some(job) = core.jobs.edit_recovery(job.id, |recovery| recovery.resumes += 1) else { return };
    if let Some(line) = job.restart_line(&core.config) {
        core.steps.notify(&mut core.cx, &core.nodes, &job, &line);
    }
}

/// Whether the fault was of one step alone.
fn is_own(fault: &Restart) -> bool {
    matches!(fault.cause, RestartCause::Hang | RestartCause::ConnectionLost)
}

/// For an attempt that is about to run its script.
pub(super) fn attempt_begins(core: &mut Owners, id: JobId) {
    if let Some(fault) = core.jobs.get(id).and_then(|job| job.recovery().pending.clone()) {
        core.jobs.edit_recovery(id, |recovery| recovery.pending = None);
        count_restart(core, id, fault);
    }
}

fn count_restart(core: &mut Owners, id: JobId, mut restart: Restart) {
    restart.lost_seconds = (core.cx.now - restart.since).max(0).unsigned_abs();
    core.cx.log_info(format!("job {id} goes on after {} s: {restart}", restart.lost_seconds));
    for (cause, (count, seconds)) in RestartCause::VARIANTS.iter().zip(&mut core.cx.stats.restarts) {
        if *cause == restart.cause {
            *count += 1;
            *seconds += restart.lost_seconds;
        }
    }
    core.jobs.edit_recovery(id, |recovery| recovery.restarts.push(restart));
}

/// Tells an srun that has been away which nodes it need not wait for.
pub(super) fn repeat_losses(core: &mut Owners, client: ClientId, job: &Job) {
    let Some(healing) = job.run().map(|run| run.healing()) else { return };
    for interruption in &healing.interrupted {
        let step = StepKey { job: job.key(), step: StepId::Number(interruption.step) };
        for (node, _) in &healing.left {
            core.cx.tell_client(client, Event::StepLost { step, node: node.to_string() });
        }
    }
}
