//! Squaring what a node that has dialled runs with what the controller believes.

use std::collections::BTreeSet;

use proto::node::{Registration, ToNode};
use proto::{JobId, JobKey, JobKind, JobState, StepId, StepKey};
use select_tres::NodeId;

use super::{ending, late_ends, launch, node_loss, step_requests};
use crate::io::SessionId;
use crate::model::{Cause, Job, Node, Stage};
use crate::owners::{Owners, site};
use crate::steps::Steps;

/// How long supervisors take to notice that their spool is gone, and to kill their tasks.
const ORPHAN_SECONDS: i64 = 3;

pub(super) fn register(core: &mut Owners, session: SessionId, registration: Registration) {
    let may_run_tasks = core.nodes.named(&registration.name).is_some_and(|node| node_loss::may_run_tasks(core, node));
    let Some(arrival) = core.nodes.register(&mut core.cx, session, &registration, may_run_tasks) else { return };
    let node = &arrival.node;
    let id = node.id;
    check_restored_jobs(core, node, &registration);

    let Registration { running, jobs, ended, report, beat, cached_images, .. } = registration;
    core.nodes.note_all_images(id, cached_images);
    let running: BTreeSet<StepKey> = running.into_iter().collect();
    let known: BTreeSet<JobKey> = jobs.into_iter().chain(running.iter().map(|step| step.job)).collect();
    core.jobs.pass_over_ids(known.iter().copied().chain(ended.iter().map(|end| end.step.job)));
    // A job that finished counts as that. One whose steps went down with the node is requeued like any that it had.
    let (failures, ends): (Vec<_>, Vec<_>) = ended.into_iter().partition(|end| end.node_failure.is_some());
    for end in ends {
        late_ends::step_ended(core, id, end);
    }
    if let Some(path) = &arrival.left_spool {
        wait_out_left_spool(core, id, path);
    }
    if arrival.has_rebooted || arrival.has_new_spool {
        fail_forgotten_jobs(core, node, &running, arrival.has_rebooted);
    }
    for end in failures {
        late_ends::step_ended(core, id, end);
    }
    node_loss::take_report(core, id, report);
    end_leftovers(core, node, &known);
    core.nodes.heard_from(&mut core.cx, id, beat);

    // Jobs that have lost their CPUs are stopped before those that have taken them start.
    let mut jobs: Vec<JobId> = node.jobs.iter().copied().collect();
    jobs.sort_by_key(|&id| core.jobs.get(id).is_some_and(|job| job.state() == JobState::Running));
    for job in jobs {
        catch_up(core, id, job, &running, arrival.has_booted());
    }
}

/// Supervisors whose spool is still in place run on until their lease lapses, and then keep their tasks frozen.
fn wait_out_left_spool(core: &mut Owners, id: NodeId, path: &str) {
    let Some(node) = core.nodes.get(id).cloned().filter(|node| node_loss::may_run_tasks(core, node)) else { return };
    for job in node.jobs.iter().copied().chain(core.jobs.lingering_on(&node.name)) {
        node_loss::wait_out_lease(core, job);
    }
    let fault = format!("SlurmdSpoolDir changed while jobs ran; remove {path} to kill their tasks");
    core.nodes.drain_for_fault(&mut core.cx, id, &fault);
}

/// For a node that has no record of what it was given. Sending that again would run it a second time.
fn fail_forgotten_jobs(core: &mut Owners, node: &Node, running: &BTreeSet<StepKey>, has_rebooted: bool) {
    for &id in &node.jobs {
        let Some((job, position)) = core.jobs.cloned(id).zip(core.capacity.position(id, node.id)) else { continue };
        let was_told = job.run().is_some_and(|run| run.visited.contains(&position));
        if !was_told || running.iter().any(|step| step.job == job.key()) {
            continue;
        }
        if !has_rebooted {
            core.cx.log_error(format!("node {} has lost its spool, and with it job {id}", node.name));
            core.jobs.put_off(id, core.cx.now + ORPHAN_SECONDS);
        }
        node_loss::job_lost_node(core, &job, node.id);
        ending::release(core, id, &[position]);
    }
}

/// Has the node end what it still runs of attempts that were given up. Jobs of which it has none may start again.
fn end_leftovers(core: &mut Owners, node: &Node, known: &BTreeSet<JobKey>) {
    let leftovers: Vec<JobKey> =
        known.iter().copied().filter(|&job| core.site().holder(node.id, job).is_none()).collect();
    core.nodes.forget_leftovers(node.id);
    for &job in &leftovers {
        core.nodes.end_leftover(&mut core.cx, node.id, job);
    }
    for id in core.jobs.lingering_on(&node.name) {
        if leftovers.iter().all(|leftover| leftover.job != id) {
            core.jobs.stop_lingering(id, &node.name);
        }
    }
}

/// Sends again whatever the node may have missed about one of its jobs.
fn catch_up(core: &mut Owners, node: NodeId, id: JobId, running: &BTreeSet<StepKey>, has_booted: bool) {
    let Some((job, position)) = core.jobs.cloned(id).zip(core.capacity.position(id, node)) else { return };
    let Some(run) = job.run() else { return };
    let of_job =
        StepKey { job: job.key(), step: StepId::Batch }..=StepKey { job: job.key(), step: StepId::Number(u32::MAX) };
    let has_running_step = running.range(of_job).next().is_some();
    // A state from a backup may not know of the step, which must still be suspended and ended with its job.
    if has_running_step && !run.visited.contains(&position) {
        core.jobs.edit_run(id, |run| run.visited.insert(position));
    }
    if let Some(end) = job.end() {
        return core.nodes.send(&mut core.cx, node, ToNode::EndJob { job: job.key(), cause: end.cause.for_nodes() });
    }
    match run.stage {
        Stage::Booting if job.details().reboot && !has_booted && core.nodes.can_reboot() => return,
        Stage::Booting => return launch::node_is_ready(core, id, position),
        Stage::NodeProlog if run.awaited.contains(&position) => {
            let site = site!(core);
            return Steps::send_prepare(&mut core.cx, site, &job, &[position]);
        }
        Stage::ControllerProlog | Stage::NodeProlog => return,
        Stage::Ready if run.awaited.contains(&position) => return launch::join(core, id, position),
        Stage::Ready => {}
    }
    let site = site!(core);
    for step in core.steps.of(job.key()).filter(|step| step.running_on.contains(&position)) {
        match step.ending {
            Some(cause) => core.nodes.send(&mut core.cx, node, ToNode::EndStep { step: step.key, cause }),
            None if running.contains(&step.key) => {}
            None => core.steps.send_start(&mut core.cx, site, &job, step, Some(position)),
        }
    }
    if job.suspension().is_some() {
        core.nodes.send(&mut core.cx, node, ToNode::Suspend(job.key()));
    } else if has_running_step {
        // A state from a backup may not know that the job was suspended.
        core.nodes.send(&mut core.cx, node, ToNode::Resume(job.key()));
    }
    step_requests::serve(core, job.first_component());
}

/// For a job that ran when a backup was taken.
pub(super) fn give_up_restored(core: &mut Owners, job: &Job) {
    core.cx.log_error(format!("job {} ran when the backup was taken, and no node knows how it ended", job.id));
    ending::end_job(core, job, Cause::Unknown);
}

/// Squares the node's jobs from a backup with what it says that it has.
fn check_restored_jobs(core: &mut Owners, node: &Node, registration: &Registration) {
    let ended = registration.ended.iter().map(|end| end.step);
    let steps: Vec<StepKey> = registration.running.iter().copied().chain(ended).collect();
    for &step in &steps {
        pass_over(core, step);
    }
    for &id in &node.jobs {
        let Some(job) = core.jobs.cloned(id).filter(|job| job.is_unconfirmed()) else { continue };
        let Some(position) = core.capacity.position(id, node.id) else { continue };
        let is_confirmed = match job.spec.kind {
            JobKind::Batch => steps.contains(&StepKey { job: job.key(), step: StepId::Batch }),
            JobKind::Run | JobKind::Allocation => steps.iter().any(|step| step.job == job.key()),
            JobKind::Detached => true,
        };
        if is_confirmed {
            core.jobs.confirm_restored(id);
        } else if job.is_batch() && !job.is_later_component() && position == 0 {
            give_up_restored(core, &job);
        }
        // They have ended since the backup, and must not be sent again.
        ending::lose_steps_on(core, &job, position, |step| !steps.contains(&step));
    }
}

/// A node may know of steps and attempts that started after the backup. Their numbers are not given out again.
fn pass_over(core: &mut Owners, step: StepKey) {
    core.jobs.pass_over_attempt(step.job);
    if let StepId::Number(number) = step.step
        && core.jobs.attempt(step.job).and_then(|job| job.run()).is_some_and(|run| run.next_step <= number)
    {
        core.jobs.edit_run(step.job.job, |run| run.next_step = number.saturating_add(1));
    }
}
