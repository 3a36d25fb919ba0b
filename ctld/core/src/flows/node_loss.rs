//! What becomes of jobs when a node is lost: disconnected, silent, called down, or with a device that has failed.

use proto::device::{Health, NodeReport};
use proto::restart::{Restart, RestartCause};
use proto::{JobId, JobKey};
use select_tres::NodeId;

use super::{ending, healing, resize, settle};
use crate::io::{Effect, SessionId};
use crate::model::{Cause, Job, Node, Service, Stage};
use crate::nodes::HealthChange;
use crate::owners::Owners;

/// Whether the node has been given any task that it has not reported gone.
pub(super) fn may_run_tasks(core: &Owners, node: &Node) -> bool {
    let was_told = |&id: &JobId| {
        let run = core.jobs.get(id).and_then(|job| job.run());
        run.zip(core.capacity.position(id, node.id)).is_some_and(|(run, position)| run.visited.contains(&position))
    };
    node.jobs.iter().any(was_told) || !core.jobs.lingering_on(&node.name).is_empty()
}

/// Keeps a job from starting again until any lease that a node holds now has lapsed.
pub(super) fn wait_out_lease(core: &mut Owners, id: JobId) {
    core.jobs.put_off(id, core.cx.now + core.nodes.timeout_seconds());
}

pub(crate) fn session_gone(core: &mut Owners, session: SessionId) {
    let Some(id) = core.nodes.close_session(&mut core.cx, session) else { return };
    core.steps.polls.node_gone(&mut core.cx, &core.nodes, id);
    if core.nodes.get(id).is_some_and(|node| node.is_down()) {
        give_up_jobs_on(core, id);
    }
    // Without leases, no time tells more than the node's word would have.
    if !core.nodes.keep_leases() {
        let name = core.nodes.name(id);
        for job in core.jobs.lingering_on(&name) {
            core.jobs.stop_lingering(job, &name);
        }
    }
}

pub(super) fn disconnect(core: &mut Owners, id: NodeId) {
    if let Some(session) = core.nodes.session(id) {
        core.cx.effect(Effect::Disconnect(session));
        session_gone(core, session);
    }
}

/// The node has not been heard for SlurmdTimeout.
pub(super) fn fell_silent(core: &mut Owners, id: NodeId) {
    if core.nodes.put_off_if_excused(&mut core.cx, id) {
        return;
    }
    disconnect(core, id);
    let Some(node) = core.nodes.get(id).cloned() else { return };
    let name = &node.name;
    let has_work = !node.jobs.is_empty() || may_run_tasks(core, &node);
    if has_work && !core.nodes.has_lease_lapsed(&node, core.cx.now_ms) {
        let text = format!(
            "node {name} is silent, but keeps its jobs until enough other nodes are heard, since the controller may be \
             the one that is cut off; 'scontrol update NodeName={name} State=DOWN' gives them up"
        );
        return core.nodes.leave_in_doubt(&mut core.cx, id, text);
    }
    if core.nodes.mark_unresponsive(&mut core.cx, &node) {
        give_up_jobs_on(core, id);
    }
    if core.nodes.may_never_freeze(&node) && core.nodes.get(id).is_some_and(|node| may_run_tasks(core, node)) {
        let text = format!(
            "node {name} had no witnesses and may still run its jobs, so they do not start again until it is heard; \
             'scontrol update NodeName={name} State=DOWN' says that it is off"
        );
        return core.nodes.leave_in_doubt(&mut core.cx, id, text);
    }
    for job in core.jobs.lingering_on(name) {
        core.jobs.stop_lingering(job, name);
    }
    core.nodes.lease_is_over(id);
}

/// Fails or requeues the jobs of a node that is down, and frees it of them unless it can confirm that itself.
pub(super) fn give_up_jobs_on(core: &mut Owners, id: NodeId) {
    let Some(node) = core.nodes.get(id).cloned() else { return };
    for &job in &node.jobs {
        let Some(job) = core.jobs.cloned(job) else { continue };
        job_lost_node(core, &job, id);
        let Some((job, position)) = core.site().holder(id, job.key()) else { continue };
        if node.responding && !job.has_ended() {
            core.nodes.end_leftover(&mut core.cx, id, job.key());
        }
        if !node.responding || !job.has_ended() {
            ending::abandon(core, &job, &[position]);
        }
        shrink_to_held_nodes(core, job.key());
    }
}

/// A job that goes on under `--no-kill` no longer has the nodes that it has lost, and is not charged for them.
fn shrink_to_held_nodes(core: &mut Owners, key: JobKey) {
    let Some(job) = core.jobs.attempt(key).filter(|job| job.is_started() && job.details().no_kill) else { return };
    let Some(run) = job.run().filter(|run| run.shortfall().is_none()) else { return };
    if run.held.len() < run.placement.nodes.len() {
        let held: Vec<u32> = run.held.iter().copied().collect();
        resize::keep_only(core, key.job, &held);
    }
}

/// Why a node is lost to its jobs.
fn fault_of(core: &Owners, id: NodeId) -> Restart {
    let now = core.cx.now;
    let name = core.nodes.name(id);
    let Some(node) = core.nodes.get(id).filter(|node| node.is_down()) else {
        return Restart::new(RestartCause::NodeFault, &name, "it was rebooted or lost its spool", now);
    };
    if node.service == Service::Unresponsive {
        return Restart::new(RestartCause::NodeSilent, &name, "", now - core.nodes.silence_seconds(id));
    }
    Restart::new(RestartCause::NodeDown, &name, node.reason.as_ref().map_or("", |reason| &reason.text), now)
}

/// Ends a job that has lost a node, unless it heals, or `--no-kill` lets it go on with the others.
pub(super) fn job_lost_node(core: &mut Owners, job: &Job, node: NodeId) {
    if !job.has_ended() {
        core.nodes.note_job_hurt(&mut core.cx, node, "", job.id);
    }
    if job.heals() && healing::node_failed(core, job.id, node, fault_of(core, node)) {
        return;
    }
    let (Some(run), false) = (job.run(), job.has_ended()) else { return };
    let name = core.nodes.name(node);
    let runs_script = job.is_batch() && !job.is_later_component() && run.placement.nodes.first() == Some(&name);
    core.cx.log_error(format!("job {} has lost node {name}", job.id));
    core.jobs.edit_run(job.id, |run| run.failed_node = Some(name));
    if !job.details().no_kill || runs_script || run.held.len() == 1 || run.stage != Stage::Ready {
        ending::end_job(core, job, Cause::NodeFailed);
    }
}

/// Takes in a node's word on its hardware, and ends or warns the jobs whose devices it concerns.
pub(super) fn take_report(core: &mut Owners, id: NodeId, report: NodeReport) {
    let news = core.nodes.take_report(&mut core.cx, id, report);
    settle::follow_nodes(core);
    let Some(node) = core.nodes.get(id).cloned() else { return };
    for HealthChange { device, health, text } in news {
        for &job in &node.jobs {
            let Some(job) = core.jobs.cloned(job).filter(|job| healing::holds_device(core, job.id, id, device)) else {
                continue;
            };
            let detail = text.strip_prefix(&format!("{}: ", node.name)).unwrap_or(&text);
            let fault = Restart::new(RestartCause::DeviceFailed, &node.name, detail, core.cx.now);
            let is_healed = health == Health::Failed && healing::device_failed(core, job.id, id, device, fault);
            if is_healed || job.has_ended() {
                continue;
            }
            if health != Health::Failed {
                core.steps.notify(&mut core.cx, &core.nodes, &job, &text);
                continue;
            }
            let fate = if job.may_requeue() { "is requeued" } else { "is ended" };
            core.steps.notify(&mut core.cx, &core.nodes, &job, &format!("{text}; job {} {fate}", job.id));
            core.jobs.edit_run(job.id, |run| run.failed_node = Some(node.name.clone()));
            core.jobs.edit_run(job.id, |run| run.notes.device_fault = Some(text.clone()));
            ending::end_job(core, &job, Cause::DeviceFailed);
        }
    }
}
