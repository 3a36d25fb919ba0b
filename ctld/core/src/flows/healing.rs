//! What a failed node or device does to a job that heals. `replacing.rs` then makes the job whole again.

use std::sync::Arc;

use proto::restart::{Restart, RestartCause};
use proto::{Exit, JobId, StepId, StepKey, Time};
use select_tres::NodeId;

use super::{ending, faults, resize};
use crate::model::{Cause, End, Job, NodeName, Run, Stage, Step};
use crate::owners::Owners;

/// How long before a step's failure a drain or a device's warning counts as its cause.
const SUSPICIOUS_SECONDS: i64 = 60;

/// False if the job does not heal, or not now, so that it is left to fail as any other does.
pub(super) fn node_failed(core: &mut Owners, id: JobId, node: NodeId, fault: Restart) -> bool {
    let Some((job, position)) = blame(core, id, node, None) else { return false };
    let Some(run) = job.run() else { return false };
    if goes_on(core, &job, run) && !runs_script(&job, run, position) {
        lose_node(core, &job, position, &fault);
        return true;
    }
    // `--no-kill` asks to go on without the node.
    if job.details().no_kill && job.is_ready() && !runs_script(&job, run, position) && run.held.len() > 1 {
        return false;
    }
    end_attempt(core, &job, position, Cause::NodeFailed, &fault);
    if core.site().holder(node, job.key()).is_some() {
        take_off(core, id, position);
    }
    true
}

/// The same for one device of a node.
pub(super) fn device_failed(core: &mut Owners, id: JobId, node: NodeId, device: u32, fault: Restart) -> bool {
    let Some((job, position)) = blame(core, id, node, Some(device)) else { return false };
    let Some(run) = job.run() else { return false };
    let may_go_on = goes_on(core, &job, run);
    let name = core.nodes.name(node);
    let barred = job.recovery().barred.iter().filter(|barred| barred.node == name).filter_map(|barred| barred.device);
    let barred = barred.chain(core.capacity.fenced_devices(&job, node));
    let swapped = core.capacity.cluster().swap_devices(&job.request, id.into(), node, &barred.collect::<Vec<_>>());
    let is_allowed = |share: &select_tres::NodeShare| {
        let mut whole = run.placement.allocation.clone();
        whole.nodes[position as usize] = share.clone();
        core.admission.allows_change(&job, &whole, core.cx.now)
    };
    match swapped.filter(is_allowed) {
        Some(share) if may_go_on && job.is_ready() => {
            let lost = run.share_at(position).into_iter().flat_map(|old| &old.devices).map(|old| old.device);
            let lost: Vec<u32> = lost.filter(|&old| share.devices.iter().all(|new| new.device != old)).collect();
            let used_it = |step: &Step| {
                let mut devices = step.layout.allocation.share(node).into_iter().flat_map(|share| &share.devices);
                devices.any(|own| lost.contains(&own.device))
            };
            interrupt_steps(core, &job, position, &fault, used_it);
            resize::replace(core, id, vec![(position, share)]);
        }
        _ if may_go_on && !runs_script(&job, run, position) => lose_node(core, &job, position, &fault),
        _ => end_attempt(core, &job, position, Cause::DeviceFailed, &fault),
    }
    true
}

/// Bars the node or device from a job that heals. Gives the job and the node's position, if the job can heal now.
fn blame(core: &mut Owners, id: JobId, node: NodeId, device: Option<u32>) -> Option<(Arc<Job>, u32)> {
    let position = core.capacity.position(id, node)?;
    core.jobs.get(id).filter(|job| job.heals() && (job.is_started() || job.keeps_nodes()))?;
    let name = core.nodes.name(node);
    core.jobs.bar(id, &name, device, core.cx.now);
    let job = core.jobs.edit_run(id, |run| run.failed_node = Some(name))?;
    job.can_heal().then_some((job, position))
}

fn runs_script(job: &Job, run: &Run, position: u32) -> bool {
    job.is_batch() && run.stage == Stage::Ready && position == 0
}

/// Whether the attempt can outlast a fault. A script whose ordinary step is lost must run again instead.
fn goes_on(core: &Owners, job: &Job, run: &Run) -> bool {
    if !job.is_started() || run.stage != Stage::Ready {
        return job.is_started() && run.stage == Stage::Booting;
    }
    let mut steps = core.steps.working(job.key()).filter(|step| step.key.step != StepId::Batch).peekable();
    let is_between_steps = steps.peek().is_none() && run.healing().has_auto_resuming_step;
    !job.is_batch() || is_between_steps || !run.healing().interrupted.is_empty() || steps.any(|step| step.auto_resume)
}

/// Kills the steps that the fault at this position has hit. Those that auto-resume will start again.
fn interrupt_steps(core: &mut Owners, job: &Job, position: u32, fault: &Restart, is_hit: impl Fn(&Step) -> bool) {
    // Tasks that have failed there already may have met the fault before it was seen.
    let was_there = |step: &Step| {
        step.running_on.contains(&position) || (!step.exit.is_success() && step.nodes.contains(&position))
    };
    let is_numbered = |step: &Step| matches!(step.key.step, StepId::Number(_));
    let hit = core.steps.of(job.key()).filter(|step| is_numbered(step) && was_there(step) && is_hit(step));
    for step in hit.cloned().collect::<Vec<_>>() {
        faults::mark_interrupted(core, step.key, fault.clone());
        faults::kill(core, step.key);
    }
}

/// The attempt goes on, and needs another node at this position.
fn lose_node(core: &mut Owners, job: &Job, position: u32, fault: &Restart) {
    let now = core.cx.now;
    core.cx.log_error(format!("job {} needs a replacement: {fault}", job.id));
    core.jobs.edit_healing(job.id, |healing| healing.vacate(position, fault, now));
    interrupt_steps(core, job, position, fault, |step| step.auto_resume || !job.details().no_kill);
    take_off(core, job.id, position);
}

/// Frees the job of a node without waiting for its word. The job lingers there until its steps are known to be gone.
pub(super) fn take_off(core: &mut Owners, id: JobId, position: u32) {
    let Some(job) = core.jobs.cloned(id) else { return };
    let Some(run) = job.run().filter(|run| run.held.contains(&position)) else { return };
    let name = run.placement.nodes[position as usize].clone();
    let node = run.node_at(position).and_then(|node| core.nodes.get(node)).cloned();
    if let Some(node) = node
        && run.visited.contains(&position)
    {
        let steps = core.steps.of(job.key()).filter(|step| step.running_on.contains(&position));
        let steps: Vec<_> = steps.map(|step| (name.clone(), step.key)).collect();
        if node.responding {
            core.nodes.end_leftover(&mut core.cx, node.id, job.key());
        }
        if !steps.is_empty() && (node.responding || core.nodes.keep_leases()) {
            core.jobs.linger(id, &name);
            core.nodes.watch_for_silence(&mut core.cx, node.id);
        }
        core.jobs.edit_healing(id, |healing| {
            healing.stopping.extend(steps);
            healing.left.push((name, position));
        });
    }
    // Freeing the node may begin the next attempt, before which a step that has just ended must be booked.
    for key in core.steps.of(job.key()).map(|step| step.key).collect::<Vec<_>>() {
        ending::close_step(core, key, false);
    }
    if core.jobs.attempt(job.key()).is_some() {
        ending::release(core, id, &[position]);
    }
}

/// The script must run again, without the node at this position. If it has failed already, the fault was the cause.
fn end_attempt(core: &mut Owners, job: &Job, position: u32, cause: Cause, fault: &Restart) {
    let now = core.cx.now;
    core.cx.log_error(format!("job {} cannot go on as it is: {fault}", job.id));
    let end = job.end_by(cause, Exit::default(), job.ended().unwrap_or(now), &core.config);
    if end.requeue.is_some() {
        let first = job.shortfall().and_then(|shortfall| shortfall.fault.clone()).unwrap_or_else(|| fault.clone());
        core.jobs.edit_recovery(job.id, |recovery| _ = recovery.pending.get_or_insert(first));
    } else if job.may_requeue() {
        faults::say_given_up(core, job, fault);
    } else {
        core.steps.notify(&mut core.cx, &core.nodes, job, &format!("{fault}; job {} is ended", job.id));
    }
    if cause == Cause::DeviceFailed {
        core.jobs.edit_run(job.id, |run| run.notes.device_fault = Some(format!("{}: {}", fault.node, fault.detail)));
    }
    core.jobs.edit_healing(job.id, |healing| healing.vacate(position, fault, now));
    if job.has_ended() {
        if job.requeue().is_none() {
            core.jobs.amend(job.id, End { exit: job.exit(), ..end });
        }
    } else if end.requeue.is_some() {
        ending::end_job_with(core, job.id, end);
    } else {
        return ending::end_job_with(core, job.id, end);
    }
    for key in core.steps.of(job.key()).map(|step| step.key).collect::<Vec<_>>() {
        faults::kill(core, key);
    }
}

/// The node could not run or keep one of the job's steps. An ordinary step's failure is left to its script.
pub(super) fn step_failed(core: &mut Owners, node: NodeId, key: StepKey, fault: Restart) {
    let Some(step) = core.steps.get(key).cloned() else { return };
    if step.auto_resume {
        faults::interrupt(core, key, fault.clone());
    }
    let is_expedited = core.jobs.get(key.job.job).is_some_and(|job| job.details().expedite);
    if step.auto_resume || key.step == StepId::Batch || (is_expedited && key.step != StepId::Extern) {
        node_failed(core, key.job.job, node, fault);
    }
}

/// A node that the job has left says that one of its steps has ended there, or will run no more.
pub(super) fn step_stopped(core: &mut Owners, name: &NodeName, key: StepKey) {
    let id = key.job.job;
    let is_it = |entry: &(NodeName, StepKey)| entry.0 == *name && entry.1 == key;
    if !core.jobs.get(id).and_then(|job| job.run()).is_some_and(|run| run.healing().stopping.iter().any(is_it)) {
        return;
    }
    let job = core.jobs.edit_healing(id, |healing| healing.stopping.retain(|entry| !is_it(entry)));
    let mut stopping = job.iter().filter_map(|job| job.run()).flat_map(|run| &run.healing().stopping);
    if stopping.all(|(node, _)| node != name) {
        core.jobs.stop_lingering(id, name);
    }
}

/// Processes that outlive SIGKILL run no more of their program, so a job that has met a fault leaves them behind.
pub(super) fn step_stuck(core: &mut Owners, node: NodeId, key: StepKey) {
    let name = core.nodes.name(node);
    let is_healing = |run: &Run| run.shortfall().is_some() || run.healing().interruption(key.step).is_some();
    if core.site().holder(node, key.job).is_some_and(|(job, _)| job.run().is_some_and(is_healing)) {
        let fault = Restart::new(RestartCause::NodeFault, &name, &format!("step {key} will not die"), core.cx.now);
        node_failed(core, key.job.job, node, fault);
    }
    step_stopped(core, &name, key);
}

/// For an auto-resuming step that has ended on its last node. Its nodes have been checked, and if the step has failed,
/// what they found counts as the cause.
pub(super) fn look_for_cause(core: &mut Owners, key: StepKey) {
    let has_failed = |step: &&Arc<Step>| step.running_on.is_empty() && !step.exit.is_success();
    let Some(step) = core.steps.get(key).filter(has_failed).filter(|step| faults::is_resumable(step)).cloned() else {
        return;
    };
    let id = key.job.job;
    let now = core.cx.now;
    let since = step.start.max(now - SUSPICIOUS_SECONDS);
    for share in &step.layout.allocation.nodes {
        let Some(node) = core.nodes.get(share.node).cloned() else { continue };
        if core.site().holder(node.id, key.job).is_none() {
            continue;
        }
        let is_suspect = |place: &u32| share.devices.iter().any(|own| own.device == *place);
        let mut closed = node.closed_devices.iter().filter(|(_, closed)| !closed.by_admin && closed.since >= since);
        if let Some((&place, closed)) = closed.find(|(place, _)| is_suspect(place)) {
            let fault = Restart::new(RestartCause::DeviceFailed, &node.name, &closed.reason, now);
            if holds_device(core, id, node.id, place) {
                device_failed(core, id, node.id, place, fault);
            }
        } else {
            blame_drain(core, id, node.id, step.start);
        }
    }
}

/// For a job whose step or script has failed. A drain that came since its `start`, and only just, counts as the cause.
/// True if there was one, and the job heals.
pub(super) fn blame_drain(core: &mut Owners, id: JobId, node: NodeId, start: Time) -> bool {
    let now = core.cx.now;
    let since = start.max(now - SUSPICIOUS_SECONDS);
    let Some(node) = core.nodes.get(node).filter(|node| node.drain).cloned() else { return false };
    let Some(reason) = node.reason.as_ref().filter(|reason| reason.time >= since) else { return false };
    node_failed(core, id, node.id, Restart::new(RestartCause::NodeFault, &node.name, &reason.text, now))
}

/// Whether the job has the device for its work, and not only for being exclusive.
pub(super) fn holds_device(core: &Owners, id: JobId, node: NodeId, device: u32) -> bool {
    let run = core.jobs.get(id).and_then(|job| job.run());
    let share = run.zip(core.capacity.position(id, node)).and_then(|(run, position)| run.share_at(position));
    share.is_some_and(|share| share.devices.iter().any(|own| own.device == device && !own.extra))
}
