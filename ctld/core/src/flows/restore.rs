//! Building the owners from saved state: at the start, and again to give the nodes new ids.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::Config;
use proto::Refusal;
use proto::control::Request;

use super::{ending, launch, node_loss, registration, settle, watch};
use crate::accounts::{RestoreError, Standing};
use crate::admission::{Admission, Memo};
use crate::capacity::Capacity;
use crate::context::Context;
use crate::io::{ClientId, Input, Millis};
use crate::jobs::Jobs;
use crate::model::{Cause, GONE, Job, Stage, Step};
use crate::nodes::Nodes;
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::saved::Saved;
use crate::scheduler::Scheduler;
use crate::services::Services;
use crate::steps::Steps;
use crate::timers::Timer;
use crate::triggers::Triggers;

/// A longer queue is filled in slices, while the controller answers.
const MOST_ASSESSED_AT_START: usize = 10_000;

pub(crate) fn build(config: Arc<Config>, mut saved: Saved, now_ms: Millis) -> Result<Owners, RestoreError> {
    let mut cx = Context::at(now_ms);
    let nodes = Nodes::new(&mut cx, config.clone(), &mut saved);
    let mut core = Owners {
        admission: Admission::new(config.clone(), &saved, &nodes, cx.now)?,
        jobs: Jobs::new(config.clone(), 0, Vec::new(), std::iter::empty()),
        capacity: Capacity::new(config.clone(), saved.reservations),
        scheduler: Scheduler::default(),
        steps: Steps::new(saved.secret),
        services: Services::new(&mut cx, saved.services, saved.crontabs, &saved.jobs),
        triggers: Triggers::default(),
        nodes,
        reservation_log: Default::default(),
        started: cx.now,
        returned: 0,
        cx,
        config,
    };
    settle::follow_nodes(&mut core);
    core.nodes.follow_partitions(core.admission.partitions.clone());
    core.capacity.index_topology(&core.nodes);
    core.capacity.index_reservations(&mut core.cx, &core.nodes);
    core.scheduler.reservations_changed();

    resolve_jobs(&mut core, &mut saved.jobs);
    for job in saved.jobs.iter().filter(|job| !job.is_over()) {
        launch::occupy(&mut core, job);
    }
    core.jobs = Jobs::new(core.config.clone(), saved.next_job_id, saved.arrays, saved.jobs.into_iter());
    core.jobs.restore_lists(saved.term_blocks);
    for step in saved.steps {
        if let Some(run) = core.jobs.attempt(step.key.job).and_then(|job| job.run()) {
            core.steps.restore(&mut core.cx, step, run);
        }
    }
    await_lingering_attempts(&mut core);
    core.triggers = Triggers::new(&mut core.cx, saved.triggers, core.nodes.iter().map(Arc::as_ref));

    // The first snapshot is published before any timer fires.
    core.admission.recalculate(core.cx.now);
    core.cx.timers.set(Timer::Priorities, core.cx.now);
    core.cx.timers.set(Timer::History, core.cx.now);
    for node in core.nodes.iter() {
        core.nodes.set_power_timer(&mut core.cx, node.id);
    }
    Ok(core)
}

/// Works out what is not stored of each job: its nodes' ids, its standing and its request.
fn resolve_jobs(core: &mut Owners, jobs: &mut [Arc<Job>]) {
    let mut standings = Memo::new();
    let mut submitted = BTreeMap::<Standing, u32>::new();
    for job in jobs.iter_mut().map(Arc::make_mut) {
        if let Some(run) = job.last_run_mut() {
            let placement = Arc::make_mut(&mut run.placement);
            for (share, name) in placement.allocation.nodes.iter_mut().zip(&placement.nodes) {
                share.node = core.nodes.id_of(name).unwrap_or(GONE);
            }
        }
        let partition = job.partitions().first().map_or("", String::as_str);
        let find = || core.admission.standing(&job.spec, partition);
        let is_in_its_first = job.details().partitions.first().is_some_and(|first| first == partition);
        let standing = if is_in_its_first { standings.get_for_any_ask(&job.spec, find) } else { find() };
        match core.admission.request(&job.spec, partition, standing, &core.nodes) {
            Some((request, tres)) => {
                job.request = request.working().clone();
                job.requested = tres;
            }
            None => job.requested = Arc::default(),
        }
        job.standing = standing;
        if !job.is_over() {
            let count = submitted.entry(standing).or_default();
            *count = count.saturating_add(job.task_count());
        }
    }
    for (standing, count) in submitted {
        core.admission.count_submitted(standing, count);
    }
}

fn await_lingering_attempts(core: &mut Owners) {
    for (name, id) in core.jobs.all_lingering() {
        match core.nodes.id_of(&name) {
            Some(node) if core.nodes.keep_leases() => core.nodes.watch_for_silence(&mut core.cx, node),
            // No word comes from a node that has left the configuration, and no renewal goes to it, so time alone tells.
            _ => {
                node_loss::wait_out_lease(core, id);
                core.jobs.stop_lingering(id, &name);
            }
        }
    }
}

/// Starts again what the last controller had under way, and gives up what stood on nodes that are gone.
pub(crate) fn take_up_work(core: &mut Owners) {
    if core.jobs.count_to_assess() > MOST_ASSESSED_AT_START {
        fill_queue_later(core);
    }
    let under_way = core.jobs.iter().filter(|job| !job.is_over() && (job.run().is_some() || !job.is_batch()));
    for id in under_way.map(|job| job.id).collect::<Vec<_>>() {
        watch::expect_command(core, id);
        let Some(job) = core.jobs.cloned(id) else { continue };
        let Some(run) = job.run() else { continue };
        let gone: Vec<u32> = run.held.iter().copied().filter(|&position| run.node_at(position).is_none()).collect();
        if !gone.is_empty() {
            core.cx.log_error(format!("job {id} has lost nodes that are no longer configured"));
            node_loss::wait_out_lease(core, id);
            ending::end_job(core, &job, Cause::NodeFailed);
            ending::release(core, id, &gone);
        } else if run.unconfirmed && run.stage != Stage::Ready {
            registration::give_up_restored(core, &job);
        } else if job.is_started() && run.stage == Stage::ControllerProlog && !launch::run_controller_prolog(core, id) {
            launch::proceed(core, id);
        }
    }
    core.nodes.repeat_power_programs();
    settle::settle(core);
}

/// Jobs under a limit on accruing cannot wait, because others would take their places.
fn fill_queue_later(core: &mut Owners) {
    let mut is_limited = Memo::new();
    core.jobs.put_off_assessing(core.cx.now, |job| {
        is_limited.get_for_any_ask(&job.spec, || core.admission.limits_accrual_of(job))
    });
    core.scheduler.begin_intake();
}

/// Who asks, if the answer would be wrong while some jobs are missing from the queue.
pub(crate) fn asks_of_whole_queue(input: &Input) -> Option<ClientId> {
    match input {
        Input::Request { client, request: Request::Why(_), .. } => Some(*client),
        Input::Submit { client, submission, .. } if submission.test_only || submission.immediate => Some(*client),
        _ => None,
    }
}

/// The state as a restart would find it.
pub(super) fn export(core: &mut Owners) -> Saved {
    core.save();
    let mut saved = Saved {
        next_job_id: core.jobs.next_id(),
        jobs: core.jobs.iter().map(|job| job.as_stored()).collect(),
        arrays: core.jobs.arrays().cloned().collect(),
        term_blocks: core.jobs.term_blocks().cloned().collect(),
        steps: core.steps.iter().map(|step| Step::clone(step)).collect(),
        reservations: core.capacity.reservations().values().map(|it| it.as_ref().clone()).collect(),
        services: core.services.iter().map(|it| it.as_ref().clone()).collect(),
        crontabs: core.services.crontabs().map(|it| it.as_ref().clone()).collect(),
        triggers: core.triggers.values().map(|it| it.as_ref().clone()).collect(),
        ..Saved::default()
    };
    core.nodes.export(&mut saved);
    core.admission.export(&mut saved);
    saved
}

/// Replaces the owners by new ones built from `saved`, which keep the connections and what the nodes have said.
pub(super) fn rebuild(core: &mut Owners, config: Arc<Config>, saved: Saved) -> Result<(), Refusal> {
    let new = build(config, saved, core.cx.now_ms).map_err(|cause| Refused::Configuration.note(cause))?;
    core.steps.polls.finish_all(&mut core.cx);
    let mut old = std::mem::replace(core, new);
    old.cx.output.changes.append(&mut core.cx.output.changes);
    old.cx.output.effects.append(&mut core.cx.output.effects);
    core.cx.output = std::mem::take(&mut old.cx.output);
    core.cx.stats = old.cx.stats;
    core.cx.stats_at_reset = old.cx.stats_at_reset;
    core.triggers.take_over(&old.triggers);
    core.started = old.started;
    core.steps.watchers = old.steps.watchers;
    core.steps.requests = old.steps.requests;
    core.capacity.take_over(&old.capacity);
    core.nodes.take_over(&mut core.cx, old.nodes, &old.cx);
    settle::follow_nodes(core);
    for id in core.jobs.unfinished_ids().clone() {
        watch::expect_command(core, id);
        if let Some(due) = core.cx.timers.get(Timer::Unwatched(id)).and(old.cx.timers.get(Timer::Unwatched(id))) {
            core.cx.timers.set_no_later_than(Timer::Unwatched(id), due);
        }
    }
    Ok(())
}
