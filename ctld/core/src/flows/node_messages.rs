//! What node daemons and prologs report.

use itertools::Itertools;
use proto::control::Event;
use proto::device::DeviceEvent;
use proto::node::FromNode;
use proto::restart::{Restart, RestartCause};
use proto::{Exit, JobKey, JobState, StepKey};
use select_tres::NodeId;

use super::{ending, hangs, healing, late_ends, launch, node_loss, registration, services};
use crate::io::SessionId;
use crate::model::{Cause, Job, Stage};
use crate::owners::Owners;
use crate::reason::Reason;

const MOST_PIDS_NAMED: usize = 16;

pub(crate) fn receive(core: &mut Owners, session: SessionId, message: FromNode) {
    if let FromNode::Register(registration) = message {
        return registration::register(core, session, *registration);
    }
    let Some(node) = core.nodes.node_on(session) else {
        return core.cx.log_dropped("a message on a node's connection that has been closed or replaced".into());
    };
    match message {
        FromNode::Heartbeat { load, free_memory_mb, beat } => {
            core.nodes.heartbeat(&mut core.cx, node, load, free_memory_mb, beat)
        }
        FromNode::Report(report) => node_loss::take_report(core, node, *report),
        FromNode::Device(DeviceEvent::IdleGpus { job, seconds, cancel, .. }) => {
            gpus_idle(core, node, job, seconds, cancel)
        }
        FromNode::CardRepaired { order, failure } => core.nodes.repair_done(&mut core.cx, node, &order, failure),
        FromNode::JobPrepared { job, failure } => node_prolog_done(core, node, job, failure),
        FromNode::StepEnded(end) => late_ends::step_ended(core, node, *end),
        FromNode::StepStuck { step, pids } => step_stuck(core, node, step, &pids),
        FromNode::JobReleased { job, epilog_failure } => job_released(core, node, job, epilog_failure),
        FromNode::Serving { job, endpoint } => services::serving(core, node, job, endpoint),
        FromNode::Activity(piece) => hangs::hear(core, node, piece),
        FromNode::Usage { token, usage } => core.steps.polls.collect(&mut core.cx, &core.nodes, node, token, usage),
        _ => core.cx.log_error(format!("{} sent a message that this controller does not know", core.nodes.name(node))),
    }
}

fn drop_stale(core: &mut Owners, what: &str, node: NodeId, job: JobKey) {
    let name = core.nodes.name(node);
    core.cx.log_dropped(format!("{what} of job {} from {name}, since the job has moved on", job.job));
}

fn is_at(job: &Job, stage: Stage) -> bool {
    job.run().is_some_and(|run| run.stage == stage)
}

pub(crate) fn controller_prolog_done(core: &mut Owners, key: JobKey, failure: Option<String>) {
    let Some(job) = core.jobs.attempt(key).cloned().filter(|job| is_at(job, Stage::ControllerProlog)) else {
        let what = format!("the end of PrologSlurmctld of job {}, since the job has moved on", key.job);
        return core.cx.log_dropped(what);
    };
    if let Some(failure) = failure {
        prolog_failed(core, &job, format!("PrologSlurmctld of job {} failed: {failure}", job.id));
    } else {
        launch::proceed(core, job.id);
    }
}

fn node_prolog_done(core: &mut Owners, node: NodeId, key: JobKey, failure: Option<String>) {
    if failure.is_some() {
        core.nodes.drain_for_fault(&mut core.cx, node, "Prolog error");
    }
    let joins =
        |job: &Job, position: &u32| job.is_started() && job.run().is_some_and(|run| run.awaited.contains(position));
    let is_awaited = |(job, position): &(std::sync::Arc<Job>, u32)| {
        is_at(job, Stage::NodeProlog) || (is_at(job, Stage::Ready) && joins(job, position))
    };
    let Some((job, position)) = core.site().holder(node, key).filter(is_awaited) else {
        return drop_stale(core, "the end of the prolog", node, key);
    };
    if let Some(failure) = failure {
        let name = core.nodes.name(node);
        let fault = Restart::new(RestartCause::NodeFault, &name, &failure, core.cx.now);
        if !is_at(&job, Stage::Ready) || !healing::node_failed(core, job.id, node, fault) {
            prolog_failed(core, &job, format!("the prolog of job {} failed on {name}: {failure}", job.id));
        }
    } else {
        launch::node_is_ready(core, job.id, position);
    }
}

fn prolog_failed(core: &mut Owners, job: &Job, text: String) {
    core.steps.watchers.tell(&mut core.cx, job.id, &Event::Message(text.clone()));
    core.jobs.edit_run(job.id, |run| run.notes.prolog_failure = Some(text.clone()));
    core.cx.log_error(text);
    let end = job.end_by(Cause::PrologFailed, Exit { code: 1, signal: 0 }, core.cx.now, &core.config);
    ending::end_job_with(core, job.id, end);
}

/// The node has run the epilog, and has nothing of the attempt left.
fn job_released(core: &mut Owners, node: NodeId, key: JobKey, epilog_failure: Option<String>) {
    let name = core.nodes.name(node);
    if let Some(failure) = epilog_failure {
        core.cx.log_error(format!("the epilog of job {} failed on {name}: {failure}", key.job));
        core.nodes.drain_for_fault(&mut core.cx, node, "Epilog error");
        if core.site().holder(node, key).is_some_and(|(job, _)| job.keeps_nodes()) {
            healing::node_failed(
                core,
                key.job,
                node,
                Restart::new(RestartCause::NodeFault, &name, &failure, core.cx.now),
            );
        }
    }
    if core.nodes.leftover_gone(node, key) {
        return core.jobs.stop_lingering(key.job, &name);
    }
    let Some((job, position)) = core.site().holder(node, key) else {
        return drop_stale(core, "the release", node, key);
    };
    let has_ended = job.has_ended();
    drop(job);
    if has_ended {
        if core.steps.of(key).next().is_none() {
            core.nodes.take_back_end(&mut core.cx, node, key);
        }
        ending::release(core, key.job, &[position]);
    } else if !core.steps.of(key).any(|step| step.running_on.contains(&position)) {
        // Its only step has ended there and goes on elsewhere.
        core.jobs.edit_run(key.job, |run| run.visited.remove(&position));
    }
}

fn step_stuck(core: &mut Owners, node: NodeId, key: StepKey, pids: &[u32]) {
    healing::step_stuck(core, node, key);
    let Some((job, _)) = core.site().holder(node, key.job) else {
        return drop_stale(core, "a stuck step", node, key.job);
    };
    let pids = pids.iter().take(MOST_PIDS_NAMED).join(",");
    let text = format!("step {key} will not die on {}: pids {pids}", core.nodes.name(node));
    core.jobs.edit_run(job.id, |run| run.stuck = Some(Reason::Text(text.as_str().into())));
    core.nodes.tend_soon(node);
    core.cx.log_error(text);
}

fn gpus_idle(core: &mut Owners, node: NodeId, key: JobKey, seconds: u64, cancel: bool) {
    let Some((job, _)) = core.site().holder(node, key).filter(|(job, _)| job.state() == JobState::Running) else {
        return drop_stale(core, "word of the idle GPUs", node, key);
    };
    let verdict = if cancel { "is cancelled" } else { "may be cancelled if that goes on" };
    let text =
        format!("job {} has left its GPUs on {} idle for {seconds} s, and {verdict}", job.id, core.nodes.name(node));
    core.steps.notify(&mut core.cx, &core.nodes, &job, &text);
    core.cx.log_info(text);
    if cancel {
        ending::end_job_for(core, &job, Cause::Cancelled { by: Some(0) }, Reason::IdleGpus);
    }
}
