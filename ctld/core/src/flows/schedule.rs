//! Running the scheduler in slices, and carrying out what it decides.

use super::settle::settle;
use super::{launch, lending, preempt, replacing};
use crate::owners::{Owners, site};
use crate::scheduler::{START_COST, Start};

/// Work is counted in attempts to place a job, and a slice is meant to take a few milliseconds.
const SLICE: i64 = 400;
/// How many victims are given notice in one slice.
const NOTICES_PER_SLICE: usize = 100;

/// One slice of whatever is due. Backfill does without its rest if a command `is_waiting` for it.
pub(crate) fn slice(core: &mut Owners, is_waiting: bool) {
    let is_rested = core.scheduler.begin_slice(core.cx.now_ms) || is_waiting;
    if update_order(core, is_rested) {
        let mut budget = SLICE;
        if core.scheduler.is_pass_due() {
            main_pass(core, &mut budget);
        }
        if is_rested && !core.scheduler.is_pass_due() {
            backfill(core, budget.max(SLICE / 2));
        }
    }
    // Until the nodes have registered again, the types of their GPUs may be unknown.
    if core.scheduler.knows_machines() && !core.site().awaits_nodes() {
        core.admission.record_size(&mut core.cx, &core.nodes);
    }
}

/// One slice of the main pass, for a command that waits for the answer.
pub(super) fn now(core: &mut Owners) {
    settle(core);
    if update_order(core, false) {
        let mut budget = SLICE;
        main_pass(core, &mut budget);
    }
}

/// False while jobs must wait for more slices of that.
fn update_order(core: &mut Owners, is_rested: bool) -> bool {
    if let Some(misfits) = core.scheduler.take_misfits_to_retry() {
        core.admission.measure(&core.nodes);
        core.jobs.reassess(misfits);
    }
    let reviewed = core.scheduler.next_to_review(site!(core));
    core.jobs.reassess(reviewed);
    let restored = core.scheduler.next_to_take_in(site!(core));
    core.jobs.reassess(restored);
    settle(core);
    core.scheduler.update_order(site!(core), is_rested);
    core.scheduler.may_start_jobs() && !core.scheduler.is_filling()
}

fn main_pass(core: &mut Owners, budget: &mut i64) {
    if let Some(start) = core.scheduler.take_half_done() {
        return carry_out(core, start, budget);
    }
    if core.capacity.kept().next().is_some() {
        replacing::serve(core);
        settle(core);
    }
    serve_earmarks(core, budget);
    // Preempted jobs whose CPUs are free again resume before any other job can take those.
    for id in core.capacity.awaiting_cpus().clone() {
        if core.capacity.cluster().can_resume(id.into()) {
            preempt::resume(core, id);
        }
    }
    // An earmark that was given up has kept room in its guarantee until now.
    lending::settle(core);
    let mut owners = core.scheduler.begin_owners_pass();
    while let Some(start) = core.scheduler.next_owner(site!(core), &mut core.cx.timers, &mut owners, budget) {
        carry_out(core, start, budget);
    }
    let mut pass = core.scheduler.begin_pass(site!(core));
    while let Some(start) = core.scheduler.next_start(site!(core), &mut core.cx, &mut pass, budget) {
        carry_out(core, start, budget);
    }
    core.scheduler.recall_owners();
}

/// Starts the gangs whose victims have left, and gives up the earmarks that are of no more use.
fn serve_earmarks(core: &mut Owners, budget: &mut i64) {
    let [useless, vacant] = core.scheduler.review_earmarks(site!(core), &mut core.cx);
    for id in useless {
        core.scheduler.release_earmark(&mut core.capacity, id);
    }
    for id in vacant {
        if *budget <= 0 {
            return core.scheduler.review_earmarks_again();
        }
        *budget -= START_COST;
        if let Some(earmark) = core.scheduler.release_earmark(&mut core.capacity, id)
            && let Some(start) = core.scheduler.start_in(site!(core), &mut core.cx, &earmark)
        {
            carry_out(core, start, budget);
        }
    }
}

fn backfill(core: &mut Owners, mut budget: i64) {
    if !core.scheduler.begin_backfill(site!(core)) {
        return;
    }
    while let Some(start) = core.scheduler.next_backfill(site!(core), &mut core.cx, &mut budget) {
        carry_out(core, start, &mut budget);
    }
}

fn carry_out(core: &mut Owners, mut start: Start, budget: &mut i64) {
    let first = start.first_job();
    if core.scheduler.is_reviewing() || core.jobs.has_woken() {
        // The review, or the backlog, may have yet to reach these jobs.
        core.jobs.reassess(start.launches.iter().map(|launch| launch.job));
        settle(core);
        if !core.scheduler.still_stands(&start) {
            return;
        }
    }
    // Those that are only suspended must all stop as the gang starts.
    let at_once = if start.awaited.is_empty() { usize::MAX } else { NOTICES_PER_SLICE };
    for victim in start.victims.drain(..at_once.min(start.victims.len())) {
        preempt::preempt(core, &victim, first);
    }
    if !start.victims.is_empty() {
        core.scheduler.put_off(start);
        *budget = 0;
    } else if !start.awaited.is_empty() {
        core.scheduler.earmark(&mut core.capacity, start, core.cx.now);
    } else if let Some(task) = core.jobs.unfold_first(first) {
        lending::follow_earmarks(core);
        core.scheduler.note_start(&start);
        // The first goes last, because its script may start at once and is told of the others.
        for launch in start.launches.into_iter().rev() {
            let id = if launch.job == first { task } else { launch.job };
            launch::start_job(core, id, launch);
        }
    } else {
        core.scheduler.note_no_id(site!(core), &start);
    }
    settle(core);
}
