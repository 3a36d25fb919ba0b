//! Bringing each owner up to date with what the others have changed. It runs after every input and every start.

use proto::JobId;

use super::{accrual, ending, lending, mail, repair, replacing, triggers};
use crate::admission::{Memo, Verdicts};
use crate::jobs::{Due, Jobs};
use crate::model::{Cause, Gang, Job, Part, Run};
use crate::owners::{Owners, site};
use crate::reason::Reason;
use crate::timers::Timer;

pub(crate) fn settle(core: &mut Owners) {
    while let Some(id) = core.nodes.next_to_tend() {
        repair::tend(core, id);
    }
    follow_nodes(core);
    while let Some(id) = core.jobs.next_to_heal() {
        replacing::review(core, id);
    }
    follow_nodes(core);
    core.nodes.prompt_heartbeats(&mut core.cx);
    let mut memo = Memo::new();
    lending::settle(core);
    while let Some(id) = core.jobs.next_to_assess() {
        assess(core, id, &mut memo);
    }
    while let Some(id) = core.jobs.next_to_time() {
        if let Some(job) = core.jobs.get(id) {
            core.services.job_changed(&mut core.cx, job);
        }
        accrual::job_changed(core, id);
        triggers::job_changed(core, id);
        let due = core.jobs.get(id).and_then(|job| next_due(core, job));
        core.cx.timers.set(Timer::Job(id), due.map(|(time, _)| time));
    }
    if accrual::hand_on(core) {
        settle(core);
    }
}

/// Tells the other owners of the nodes that have changed.
pub(super) fn follow_nodes(core: &mut Owners) {
    let mut changes = core.nodes.take_changes();
    for node in &changes.removed {
        core.capacity.remove_node(node.id);
        core.triggers.node_removed(&node.name);
        changes.partitions.insert(node.id);
        core.admission.forget_resolved_requests();
        core.scheduler.machines_changed();
    }
    for &node in changes.status.union(&changes.partitions) {
        core.services.node_changed(&mut core.cx, node);
    }
    for node in changes.spec.iter().filter_map(|&id| core.nodes.get(id)) {
        core.capacity.set_node(node);
        core.admission.forget_resolved_requests();
        core.scheduler.machines_changed();
    }
    core.capacity.index_cliques(&core.nodes);
    if changes.is_one_less_awaited {
        core.scheduler.resources_changed();
    }
    for node in changes.closed_devices.iter().filter_map(|&id| core.nodes.get(id)) {
        core.capacity.set_closed_devices(node);
        core.scheduler.nodes_changed();
    }
    for (id, card) in &changes.failed_cards {
        repair::note_jobs_hurt(core, *id, card);
    }
    for node in changes.status.iter().filter_map(|&id| core.nodes.get(id)) {
        core.triggers.node_changed(&mut core.cx, node);
        core.capacity.watch_node(node);
        core.capacity.set_unreliable(node.id, core.nodes.unreliable_until(node, core.cx.now).is_some());
        if core.capacity.set_status(node.id, core.nodes.status(node)) {
            core.scheduler.nodes_changed();
        }
    }
    for &id in &changes.status {
        core.nodes.tell_of_drain(&mut core.cx, id);
    }
    lending::follow_nodes(core, changes.spec.iter().chain(&changes.closed_devices).chain(&changes.status).copied());
    for &id in &changes.partitions {
        core.admission.sort_into_partitions(id, &core.nodes);
    }
    if !changes.partitions.is_empty() {
        core.nodes.follow_partitions(core.admission.partitions.clone());
        core.capacity.index_topology(&core.nodes);
        core.capacity.review_reservations_soon();
    }
    core.capacity.time_review(&mut core.cx);
    for id in changes.partitions {
        core.nodes.set_power_timer(&mut core.cx, id);
    }
}

/// Has every waiting job assessed again, for a change of policy.
pub(super) fn review_queue(core: &mut Owners) {
    core.admission.forget_resolved_requests();
    core.scheduler.begin_review();
    core.services.review_all_nodes(&mut core.cx);
}

pub(super) fn next_due(core: &Owners, job: &Job) -> Option<(proto::Time, Due)> {
    let time_up = |run: &Run, limit| {
        let overtime = core.admission.overtime_minutes(&run.placement.partition)?;
        // After a restart its nodes may be about to say that it ended in time.
        Some(core.nodes.awaited_until(core.cx.now).unwrap_or(0).max(limit + i64::from(overtime) * 60))
    };
    core.jobs.next_due(job, core.started, time_up)
}

/// Decides whether a waiting job belongs in the queue, and where.
fn assess(core: &mut Owners, id: JobId, memo: &mut Memo<Verdicts>) {
    if core.jobs.get(id).is_some_and(|job| job.is_pending() && job.dependency.is_some()) {
        core.jobs.update_dependency(id, core.cx.now);
    }
    let Some(mut job) = core.jobs.cloned(id).filter(|job| job.is_pending()) else { return };
    // It could never start without a job of its gang that is over for good.
    let over =
        job.gang().filter(|&other| other != id).filter_map(|other| core.jobs.get(other)).find(|other| other.is_over());
    if let Some(by) = over.map(|other| other.cancelled_by()) {
        return ending::end_job(core, &job, Cause::Cancelled { by });
    }
    // It may have been waiting already when labels came to be enforced.
    if job.spec.ask.mcs_label().is_none()
        && let Some(label) = core.admission.default_label(&job.spec)
    {
        job = core.jobs.redescribe(id, |spec| spec.edit_ask(|ask| ask.mcs_label = Some(label))).unwrap_or(job);
    }

    let mut reason = Jobs::own_wait(&job, core.cx.now);
    if reason == Some(Reason::DependencyNeverSatisfied) {
        if job.reason() != reason {
            mail::send(core, &job, "INVALID_DEPEND");
        }
        if job.details().kill_on_invalid_dependency {
            return ending::end_job_for(core, &job, Cause::Cancelled { by: None }, Reason::DependencyNeverSatisfied);
        }
    }
    let job = core.jobs.set_eligible(&mut core.cx, job, reason.is_none());
    if core.jobs.throttle(&job, reason.is_none()) {
        reason = Some(Reason::ArrayTaskLimit);
    }

    let verdicts = memo.get(&job.spec, || core.verdicts(&job.spec).sharing_with(&job));
    if let Some(leading) = verdicts.leading() {
        core.admission.recount(&job, leading);
        core.jobs.show_demand(&job, leading);
    }
    let job = accrual::assess(core, job, &verdicts);
    if reason.is_none() && verdicts.usable().next().is_none() {
        reason = verdicts.obstacles().next().map(|obstacle| obstacle.reason.clone());
    }
    let gangs = if reason.is_none() { gangs_led_by(core, &job, &verdicts) } else { Vec::new() };
    core.scheduler.enqueue(site!(core), &job, gangs, reason.as_ref());
    if job.is_later_component() {
        core.jobs.reassess([job.first_component()]);
    }
    drop(job);
    core.jobs.set_waiting_reason(id, reason);
}

/// What a job stands in the queue as: nothing unless it is the first of its gang, and all the others could start too.
pub(super) fn gangs_led_by(core: &mut Owners, job: &Job, verdicts: &Verdicts) -> Vec<Gang> {
    if job.is_later_component() {
        return Vec::new();
    }
    let mut later: Vec<Part> = Vec::new();
    for id in job.gang().skip(1) {
        match core.jobs.cloned(id) {
            Some(other) if other.is_pending() && other.reason().is_none() => {
                later.push(core.verdicts(&other.spec).part())
            }
            _ => return Vec::new(),
        }
    }
    verdicts.gangs(&later)
}
