//! Reboots and repairs, which wait for jobs and sometimes end them.

use std::sync::Arc;

use proto::restart::{Restart, RestartCause};
use select_tres::{DeviceShare, NodeId};

use super::{ending, healing};
use crate::model::{Cause, Job, Node, Stage};
use crate::nodes::{Eviction, Tenant};
use crate::owners::Owners;

/// Does for a node whatever its reboot and its repairs no longer wait for.
pub(super) fn tend(core: &mut Owners, id: NodeId) {
    let Some(node) = core.nodes.get(id).cloned() else { return };
    if !node.faulty_cards.is_empty() {
        let tenants: Vec<Tenant> = jobs_on(core, &node).map(|job| tenant(core, job, id)).collect();
        for eviction in core.nodes.advance_repairs(&mut core.cx, id, &tenants) {
            evict(core, &node, eviction);
        }
    }
    // Only a reboot rids a node of processes that will not die.
    if jobs_on(core, &node).all(|job| is_stuck(job) || awaits_reboot(core, job, id)) {
        let for_job = jobs_on(core, &node).any(|job| awaits_reboot(core, job, id));
        core.nodes.issue_reboot(&mut core.cx, id, for_job);
    }
    core.nodes.plan_upkeep(&mut core.cx, id);
}

/// Counts the jobs on a card that has just failed against it.
pub(super) fn note_jobs_hurt(core: &mut Owners, id: NodeId, card: &str) {
    let Some(node) = core.nodes.get(id).cloned() else { return };
    let is_on_card = |share: &DeviceShare| !share.extra && node.places_of(card).any(|place| place == share.device);
    let hurt = jobs_on(core, &node).filter(|job| !job.has_ended() && devices(core, job, id).iter().any(is_on_card));
    for job in hurt.map(|job| job.id).collect::<Vec<_>>() {
        core.nodes.note_job_hurt(&mut core.cx, id, card, job);
    }
}

fn jobs_on<'a>(core: &'a Owners, node: &'a Node) -> impl Iterator<Item = &'a Arc<Job>> {
    node.jobs.iter().filter_map(|&id| core.jobs.get(id))
}

fn devices<'a>(core: &Owners, job: &'a Job, node: NodeId) -> &'a [DeviceShare] {
    let share = job.run().zip(core.capacity.position(job.id, node)).and_then(|(run, position)| run.share_at(position));
    share.map_or(&[], |share| &share.devices)
}

fn tenant(core: &Owners, job: &Job, node: NodeId) -> Tenant {
    let devices = devices(core, job, node).iter().map(|share| share.device).collect();
    Tenant { job: job.id, devices, has_ended: job.has_ended(), is_stuck: is_stuck(job) }
}

fn is_stuck(job: &Job) -> bool {
    job.has_ended() && job.run().is_some_and(|run| run.stuck.is_some())
}

/// Whether the job has asked for `--reboot`, and this node has yet to boot for it.
fn awaits_reboot(core: &Owners, job: &Job, node: NodeId) -> bool {
    let Some((run, position)) = job.run().zip(core.capacity.position(job.id, node)) else { return false };
    job.details().reboot && run.stage == Stage::Booting && run.awaited.contains(&position)
}

fn evict(core: &mut Owners, node: &Node, Eviction { job, card }: Eviction) {
    let Some(job) = core.jobs.cloned(job).filter(|job| !job.has_ended() && job.run().is_some()) else { return };
    core.nodes.note_job_hurt(&mut core.cx, node.id, &card, job.id);
    let cause = Restart::new(RestartCause::DeviceFailed, &node.name, &format!("{card} must be repaired"), core.cx.now);
    if job.heals() && healing::node_failed(core, job.id, node.id, cause) {
        return;
    }
    let fate = if job.may_requeue() { "is requeued" } else { "is ended" };
    let fault = format!("{}: {card} must be repaired", node.name);
    let text = format!("{fault}; job {} {fate}", job.id);
    core.steps.notify(&mut core.cx, &core.nodes, &job, &text);
    core.cx.log_info(text);
    core.jobs.edit_run(job.id, |run| {
        run.failed_node = Some(node.name.clone());
        run.notes.device_fault = Some(fault);
    });
    ending::end_job(core, &job, Cause::DeviceFailed);
}
