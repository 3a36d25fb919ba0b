//! Making a job that heals whole again. Both functions go by the job's state alone, so a restart loses nothing.

use conf::units::format_seconds;
use proto::JobId;
use proto::restart::{Restart, RestartCause};

use super::{ending, healing, launch, preempt, resize, step_requests};
use crate::model::{Cause, Job, Run, Shortfall, Stage};
use crate::owners::{Owners, site};
use crate::scheduler::{find_replacements, find_spares};
use crate::steps::extern_step;
use crate::timers::Timer;

/// Takes the next step for a job that has changed, or whose timer is due.
pub(super) fn review(core: &mut Owners, id: JobId) {
    core.cx.timers.set(Timer::Healing(id), None);
    let Some(job) = core.jobs.cloned(id) else { return };
    if core.capacity.follow_healing(&job, &core.nodes) {
        core.scheduler.resources_changed();
    }
    let Some((run, shortfall)) = job.run().zip(job.shortfall()) else { return };
    if job.is_over() || run.unconfirmed {
        return;
    }
    let deadline = shortfall.deadline(&core.config);
    let has_waited_enough = deadline <= core.cx.now;
    core.cx.timers.set(Timer::Healing(id), deadline);
    if job.has_ended() {
        return review_cleaning(core, &job, run, has_waited_enough);
    }
    // A replacement that is silent already has the usual lease, for which a task sent there would hold the job up.
    let unanswered = core.nodes.unanswered().filter(|&(node, _)| core.capacity.position(id, node).is_some());
    let unanswered = unanswered.min_by_key(|&(_, due)| due);
    if let Some((node, due)) = unanswered {
        core.cx.timers.set_no_later_than(Timer::Healing(id), due.max(core.cx.now + 1));
        let fault = Restart::new(RestartCause::NodeSilent, &core.nodes.name(node), "", core.cx.now);
        if due < core.cx.now && healing::node_failed(core, id, node, fault) {
            return;
        }
    }
    let is_whole = shortfall.vacant.is_empty() && run.awaited.is_empty() && unanswered.is_none();
    // A node that has lost its spool is given time to stop its tasks.
    let put_off = job.begin.filter(|&begin| begin > core.cx.now);
    if is_whole && run.lingers_on.is_empty() && put_off.is_none() {
        go_on(core, &job, run);
    } else if has_waited_enough || (run.healing().gave_up && run.held.is_empty()) {
        give_up(core, &job, shortfall);
    } else if run.healing().gave_up && !shortfall.vacant.is_empty() {
        shrink(core, id, run);
    } else if let Some(begin) = put_off {
        core.cx.timers.set_no_later_than(Timer::Healing(id), begin);
    }
}

/// For an attempt that has ended, and whose nodes are kept until all are clean.
fn review_cleaning(core: &mut Owners, job: &Job, run: &Run, has_waited_enough: bool) {
    let clean: Vec<u32> = run.held.iter().copied().filter(|position| !run.visited.contains(position)).collect();
    if !job.keeps_nodes() || has_waited_enough {
        if let Some(job) = core.jobs.edit_healing(job.id, |healing| healing.shortfall = None) {
            core.capacity.follow(&job);
        }
        ending::free(core, job.id, &clean);
    } else if clean.len() == run.held.len() {
        let mut nodes = run.nodes_at(&run.held);
        if job.requeue().is_none() && nodes.any(|node| healing::blame_drain(core, job.id, node, run.start)) {
            return;
        }
        ending::free(core, job.id, &clean);
    } else {
        let vacant: Vec<u32> = clean.into_iter().filter(|&position| run.is_vacant(position)).collect();
        ending::free(core, job.id, &vacant);
    }
}

fn go_on(core: &mut Owners, job: &Job, run: &Run) {
    core.jobs.edit_healing(job.id, |healing| {
        healing.shortfall = None;
        healing.stopping.clear();
    });
    if run.stage == Stage::Ready {
        extend_extern_step(core, job, run);
        return step_requests::serve(core, job.id);
    }
    // No rank has a place yet, so the nodes get their usual order.
    let mut positions: Vec<u32> = run.held.iter().copied().collect();
    positions.sort_by_key(|&position| run.node_at(position));
    resize::keep_only(core, job.id, &positions);
    launch::proceed(core, job.id);
}

/// Has logins to the replacements join the job too.
fn extend_extern_step(core: &mut Owners, job: &Job, run: &Run) {
    if !core.config.logins.extern_step {
        return;
    }
    let Some(whole) = extern_step(&core.site(), job) else { return };
    core.jobs.edit_run(job.id, |own| own.visited.clone_from(&run.held));
    let site = site!(core);
    core.steps.extend(&mut core.cx, site, job, whole);
}

fn give_up(core: &mut Owners, job: &Job, shortfall: &Shortfall) {
    let end = job.end_by(Cause::NodeFailed, proto::Exit::default(), core.cx.now, &core.config);
    let fate = if end.requeue.is_some() { "is requeued" } else { "is ended" };
    let text = format!("job {} could not replace what it has lost, and {fate}", job.id);
    core.steps.notify(&mut core.cx, &core.nodes, job, &text);
    core.cx.log_error(text);
    if end.requeue.is_some() {
        core.jobs.edit_recovery(job.id, |recovery| recovery.pending.clone_from(&shortfall.fault));
    }
    ending::end_job_with(core, job.id, end);
}

fn shrink(core: &mut Owners, id: JobId, run: &Run) {
    core.cx.log_info(format!("job {id} goes on without {}", run.vacancies()));
    resize::keep_only(core, id, &Vec::from_iter(run.held.iter().copied()));
}

/// Finds replacements and spares, before any waiting job has its turn.
pub(super) fn serve(core: &mut Owners) {
    for id in core.capacity.kept().map(|(id, _)| id).collect::<Vec<_>>() {
        // Victims that leave at once have made room already.
        while serve_vacancies(core, id) {}
        review(core, id);
        serve_spares(core, id);
    }
}

/// True if it has changed what is free.
fn serve_vacancies(core: &mut Owners, id: JobId) -> bool {
    let Some(job) = core.jobs.cloned(id).filter(|job| job.can_heal()) else { return false };
    let Some((run, shortfall)) = job.run().zip(job.shortfall()) else { return false };
    if shortfall.vacant.is_empty() || run.healing().gave_up {
        return false;
    }
    let may_shrink = may_go_on_with(core, &job, run, run.placement.nodes.len() - shortfall.vacant.len());
    let found = find_replacements(site!(core), &mut core.cx.timers, &job, !may_shrink);
    for victim in &found.victims {
        preempt::preempt(core, victim, id);
    }
    if core.capacity.want(id, found.wanted) {
        core.scheduler.abandon_cycle();
    }
    if job.has_ended() {
        return !found.victims.is_empty();
    }
    if !found.free.is_empty() || !found.victims.is_empty() {
        if !found.free.is_empty() {
            resize::replace(core, id, found.free);
        }
        return true;
    }
    // After a restart, nodes that have yet to dial may be free.
    if found.unfound.is_empty() || core.site().awaits_nodes() {
        return false;
    }
    if may_go_on_with(core, &job, run, run.placement.nodes.len() - found.unfound.len()) {
        core.cx.log_info(format!("job {id} goes on with fewer nodes"));
        let all = 0..run.placement.nodes.len() as u32;
        resize::keep_only(core, id, &Vec::from_iter(all.filter(|position| !found.unfound.contains(position))));
        return true;
    }
    if !shortfall.was_announced {
        announce_wait(core, &job, run, shortfall);
    }
    false
}

/// Whether so many nodes are enough for the job, and for the steps that it will resume.
fn may_go_on_with(core: &Owners, job: &Job, run: &Run, nodes: usize) -> bool {
    let interrupted = run.healing().interrupted.iter().map(|it| it.fewest_nodes);
    let mut needs = interrupted.chain(core.steps.of(job.key()).map(|step| step.fewest_nodes));
    job.request.may_shrink_to(nodes as u32) && needs.all(|fewest| fewest as usize <= nodes)
}

fn announce_wait(core: &mut Owners, job: &Job, run: &Run, shortfall: &Shortfall) {
    let left = format_seconds((shortfall.deadline(&core.config) - core.cx.now).max(0).unsigned_abs());
    let text = format!("job {} waits up to {left} for a replacement for {}: no node is free", job.id, run.vacancies());
    core.steps.notify(&mut core.cx, &core.nodes, job, &text);
    core.cx.log_info(text);
    core.jobs.edit_healing(job.id, |healing| healing.shortfall.as_mut().map(|it| it.was_announced = true));
}

fn serve_spares(core: &mut Owners, id: JobId) {
    let is_due = |job: &std::sync::Arc<Job>| job.spare_count() > 0 && job.is_started() && job.shortfall().is_none();
    let Some(job) = core.jobs.cloned(id).filter(is_due) else { return };
    if core.site().awaits_nodes() {
        return;
    }
    let spares = find_spares(site!(core), &mut core.cx.timers, &job);
    if job.run().is_some_and(|run| core.nodes.set_of(&run.healing().spares) != spares) {
        let names = spares.iter().map(|node| core.nodes.name(node)).collect();
        core.jobs.edit_healing(id, |healing| healing.spares = names);
        review(core, id);
    }
}

/// What a job with a shortfall waits for, for `trestle why`.
pub(super) fn describe(core: &Owners, job: &Job, run: &Run) -> String {
    let Some(shortfall) = run.shortfall() else { return String::new() };
    let awaited = if !shortfall.vacant.is_empty() {
        format!("a replacement for {}, since no node that could take its place is free", run.vacancies())
    } else if !run.awaited.is_empty() {
        format!("{} to power up or run the prolog", core.nodes.hostlist(run.nodes_at(&run.awaited)))
    } else if run.lingers_on.is_empty() && job.begin.is_none_or(|begin| begin <= core.cx.now) {
        "its replacement to answer".into()
    } else {
        "its tasks on the nodes that it has lost to be stopped".into()
    };
    let cause = shortfall.fault.as_ref().map(|fault| format!(": {fault}")).unwrap_or_default();
    let left = format_seconds((shortfall.deadline(&core.config) - core.cx.now).max(0).unsigned_abs());
    let fate = if job.may_requeue() { "requeued" } else { "ended" };
    format!("has met a fault{cause}. It keeps its other nodes, and waits for {awaited}. In {left} it is {fate}")
}
