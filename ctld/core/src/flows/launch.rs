//! From a placement to running processes: booting, prologs, and then the batch script or the grant.

use std::sync::Arc;

use imbl::OrdSet;
use proto::JobId;
use select_tres::NodeId;

use super::{faults, mail, step_requests, watch};
use crate::change::Change;
use crate::environment::job_variables;
use crate::io::{Effect, HookKind};

use crate::model::{Demand, Healing, Job, Placement, Power, Run, Stage};
use crate::owners::{Owners, site};
use crate::scheduler::{Launch, Wake};
use crate::steps::{Steps, batch_step, extern_step};

/// Starts a waiting job, which must stand for one task.
pub(super) fn start_job(core: &mut Owners, id: JobId, launch: Launch) {
    let Launch { demand, mut placement, time_limit, .. } = launch;
    let Some(waiting) = core.jobs.get(id) else { return };
    core.admission.recount(waiting, &demand);
    core.scheduler.dequeue(site!(core), waiting);

    let reboots = waiting.details().reboot && core.nodes.can_reboot();
    let imex_channel = core.capacity.channels().choose(waiting.gang());

    let healing = set_spares_apart(core, &demand, &mut placement);
    let placement = Arc::new(Placement { imex_channel, ..placement });
    let mut run = Run { healing, ..Run::new(placement.clone(), core.cx.now) };
    for (share, position) in placement.allocation.nodes.iter().zip(0..) {
        if core.nodes.get(share.node).is_some_and(|node| node.power != Power::On) {
            run.awaited.insert(position);
            core.nodes.power_up(&mut core.cx, share.node);
        } else if reboots {
            run.awaited.insert(position);
            core.nodes.tend_soon(share.node);
        }
    }
    let Some(job) = core.jobs.start(&mut core.cx, id, run, &demand, time_limit) else { return };
    core.cx.stats.started += 1;
    core.cx.stats.backfilled += u64::from(placement.backfilled);
    core.cx.stats.backfilled_components += u64::from(placement.backfilled && job.spec.het.is_some());
    core.cx.store(Change::Placement(id, placement));
    occupy(core, &job);
    power_down_afterwards(core, &job, job.run().into_iter().flat_map(|run| run.nodes_at(&run.held)));
    mail::began(core, &job);
    drop(job);
    if !proceed(core, id) {
        watch::announce_grant(core, id);
    }
}

/// For `PowerDownOnIdle`: the job has been given these nodes.
fn power_down_afterwards(core: &mut Owners, job: &Job, nodes: impl IntoIterator<Item = NodeId>) {
    let partition = job.run().and_then(|run| core.admission.partition(&run.placement.partition));
    if partition.is_some_and(|partition| partition.config.power_down_on_idle) {
        for node in nodes {
            core.nodes.power_down_when_idle(&mut core.cx, node);
        }
    }
}

/// Takes the nodes that were placed as spares out of a placement.
fn set_spares_apart(core: &Owners, demand: &Demand, placement: &mut Placement) -> Option<Box<Healing>> {
    let cluster = core.capacity.cluster();
    let (own, spares) = cluster.set_spares_apart(&demand.request, demand.standing.uid, &placement.allocation)?;
    let tres = core.admission.tres_for(demand, &own);
    let mut spare_tres = std::mem::replace(&mut placement.tres, tres);
    spare_tres.subtract_all(&placement.tres);
    placement.nodes = own.nodes.iter().map(|share| core.nodes.name(share.node)).collect();
    placement.nodelist = conf::hostlist::compress(&placement.nodes);
    placement.allocation = own;
    let spares = spares.iter().map(|node| core.nodes.name(node)).collect();
    Some(Box::new(Healing { spares, spare_tres, ..Healing::default() }))
}

/// Has a replacement power up, and run the prolog if the job's other nodes have. The job awaits it until then.
pub(super) fn join(core: &mut Owners, id: JobId, position: u32) {
    let Some(job) = core.jobs.cloned(id) else { return };
    let Some((run, node)) = job.run().and_then(|run| Some((run, run.node_at(position)?))) else { return };
    power_down_afterwards(core, &job, [node]);
    let hooks = &core.config.hooks;
    let has_hooks =
        !hooks.prolog.is_empty() || !hooks.epilog.is_empty() || core.config.logins.private_folders.is_some();
    if core.nodes.get(node).is_some_and(|node| node.power != Power::On) {
        core.jobs.edit_run(id, |run| run.awaited.insert(position));
        core.nodes.power_up(&mut core.cx, node);
    } else if run.stage == Stage::Ready && has_hooks {
        core.jobs.edit_run(id, |run| {
            run.awaited.insert(position);
            run.visited.insert(position);
        });
        let site = site!(core);
        Steps::send_prepare(&mut core.cx, site, &job, &[position]);
    } else {
        core.jobs.edit_run(id, |run| run.awaited.remove(&position));
    }
}

/// Enters a job that holds resources with the owners that count them.
pub(super) fn occupy(core: &mut Owners, job: &Job) {
    let Some(run) = job.run() else { return };
    core.capacity.occupy(job);
    core.admission.charge(job);
    for node in run.nodes_at(&run.held) {
        core.nodes.job_arrived(&mut core.cx, node, job.id, job.has_ended());
        if job.heals() {
            core.nodes.shorten_lease(&mut core.cx, node, Some(job.id));
        }
    }
}

/// For a started job whose expected end has moved.
pub(super) fn end_time_changed(core: &mut Owners, id: JobId) {
    let Some(job) = core.jobs.get(id) else { return };
    core.capacity.follow(job);
    core.admission.retime(job);
    core.scheduler.wake(Wake::AnyEnd);
    core.scheduler.resources_changed();
}

/// Moves on through the stages that have nothing to wait for; true if the job became ready.
pub(super) fn proceed(core: &mut Owners, id: JobId) -> bool {
    while let Some(job) = core.jobs.get(id).filter(|job| job.is_started()) {
        let Some(run) = job.run().filter(|run| run.awaited.is_empty() && run.shortfall().is_none()) else { break };
        match run.stage {
            Stage::Booting => {
                // The time limit runs from when the nodes are up.
                let now = core.cx.now;
                let had_to_boot = run.start != now;
                core.jobs.edit_run(id, |run| {
                    run.stage = Stage::ControllerProlog;
                    run.start = now;
                });
                if had_to_boot {
                    end_time_changed(core, id);
                }
                if run_controller_prolog(core, id) {
                    break;
                }
            }
            Stage::ControllerProlog => run_node_prologs(core, id),
            Stage::NodeProlog if waits_for_its_gang(core, job) => break,
            Stage::NodeProlog => {
                become_ready(core, id);
                return true;
            }
            Stage::Ready => break,
        }
    }
    false
}

/// False if there is none to wait for.
pub(super) fn run_controller_prolog(core: &mut Owners, id: JobId) -> bool {
    if core.config.hooks.prolog_slurmctld.is_empty() {
        return false;
    }
    let Some(job) = core.jobs.cloned(id) else { return false };
    let environment = job_variables(&core.site(), &job);
    core.cx.effect(Effect::Hook { kind: HookKind::Prolog, job, environment });
    true
}

fn run_node_prologs(core: &mut Owners, id: JobId) {
    let hooks = &core.config.hooks;
    let has_work_before = !hooks.prolog.is_empty() || core.config.logins.private_folders.is_some();
    let is_lone_script = core.jobs.get(id).is_some_and(|job| job.is_batch() && job.gang().len() == 1);
    let prepared = core.jobs.edit_run(id, |run| {
        // A node that gets the batch script knows from that to run the epilog.
        let has_only_the_script = is_lone_script && run.held.len() == 1;
        let needs_word_of_epilog = !hooks.epilog.is_empty() && !has_only_the_script;
        run.stage = Stage::NodeProlog;
        run.visited = if has_work_before || needs_word_of_epilog { run.held.clone() } else { OrdSet::new() };
        run.awaited = run.visited.clone();
    });
    let Some(job) = prepared else { return };
    let awaited: Vec<u32> = job.run().iter().flat_map(|run| &run.awaited).copied().collect();
    let site = site!(core);
    Steps::send_prepare(&mut core.cx, site, &job, &awaited);
}

/// The first job is not ready before the others are, so that its script or command can use them at once.
fn waits_for_its_gang(core: &Owners, job: &Job) -> bool {
    let is_unready = |part: &Arc<Job>| part.is_started() && part.run().is_some_and(|run| run.stage != Stage::Ready);
    !job.is_later_component() && core.jobs.gang(job).skip(1).any(is_unready)
}

fn become_ready(core: &mut Owners, id: JobId) {
    faults::attempt_begins(core, id);
    let Some(job) = core.jobs.edit_run(id, |run| run.stage = Stage::Ready) else { return };
    let first = job.first_component();
    let script = if job.is_batch() && id == first { batch_step(&core.site(), &job) } else { None };
    let for_logins = if core.config.logins.extern_step { extern_step(&core.site(), &job) } else { None };
    drop(job);
    for step in for_logins.into_iter().chain(script) {
        step_requests::start(core, step);
    }
    stop_waiting_for(core, id, first);
    watch::announce_grant(core, id);
    step_requests::serve(core, first);
}

/// A job of a gang is ready or has ended, which the gang's first may have been waiting for.
pub(super) fn stop_waiting_for(core: &mut Owners, id: JobId, first: JobId) {
    if id != first && core.jobs.get(first).and_then(|job| job.run()).is_some_and(|run| run.stage == Stage::NodeProlog) {
        proceed(core, first);
    }
}

/// The node has done what the job's stage waited for.
pub(super) fn node_is_ready(core: &mut Owners, id: JobId, position: u32) {
    core.jobs.edit_run(id, |run| run.awaited.remove(&position));
    proceed(core, id);
}
