//! Giving a started job another placement: with replacements in it, or with fewer nodes.

use std::sync::Arc;

use proto::JobId;
use select_tres::{Allocation, NodeShare};

use super::launch;
use crate::change::Change;
use crate::model::{NOWHERE, NodeName, Placement, Stage};
use crate::owners::Owners;

/// Puts new shares at these positions. Each takes over the ranks of the one before it.
pub(super) fn replace(core: &mut Owners, id: JobId, shares: Vec<(u32, NodeShare)>) {
    let Some(job) = core.jobs.cloned(id) else { return };
    let Some(run) = job.run() else { return };
    let mut names = run.placement.nodes.clone();
    let mut allocation = run.placement.allocation.clone();
    let mut in_steps: Vec<u32> = (0..names.len() as u32).collect();
    let mut joining = Vec::new();
    for (position, share) in shares {
        if !run.held.contains(&position) {
            in_steps[position as usize] = NOWHERE;
            joining.push((position, share.node));
        }
        names[position as usize] = core.nodes.name(share.node);
        allocation.nodes[position as usize] = share;
    }
    core.steps.rearrange(job.key(), &in_steps);
    core.jobs.edit_run(id, |run| {
        for &(position, _) in &joining {
            run.held.insert(position);
            let healing = run.healing_mut();
            healing.spares.retain(|spare| *spare != names[position as usize]);
            healing.shortfall.as_mut().map(|shortfall| shortfall.vacant.remove(&position));
        }
    });
    let unmoved: Vec<u32> = (0..names.len() as u32).collect();
    take_placement(core, id, names, allocation, &unmoved);
    for (position, node) in joining {
        core.nodes.job_arrived(&mut core.cx, node, id, false);
        core.nodes.shorten_lease(&mut core.cx, node, Some(id));
        launch::join(core, id, position);
    }
}

/// Leaves the job with the nodes at these positions, in this order. It must hold no others.
pub(super) fn keep_only(core: &mut Owners, id: JobId, positions: &[u32]) {
    let Some(job) = core.jobs.cloned(id) else { return };
    let Some(old) = job.run().map(|run| &run.placement) else { return };
    let mut moved = vec![NOWHERE; old.nodes.len()];
    let mut names = Vec::new();
    let mut allocation = Allocation { nodes: Vec::new(), terms: old.allocation.terms };
    for (&from, to) in positions.iter().zip(0..) {
        moved[from as usize] = to;
        names.push(old.nodes[from as usize].clone());
        allocation.nodes.push(old.allocation.nodes[from as usize].clone());
    }
    core.steps.rearrange(job.key(), &moved);
    take_placement(core, id, names, allocation, &moved);
}

fn take_placement(core: &mut Owners, id: JobId, nodes: Vec<NodeName>, allocation: Allocation, moved: &[u32]) {
    let Some(before) = core.jobs.cloned(id) else { return };
    let Some(old) = before.run().map(|run| &run.placement) else { return };
    let now = core.cx.now;
    let tres = core.admission.tres_of_run(&before, &allocation);
    let is_resized = tres != old.tres;
    let nodelist = conf::hostlist::compress(&nodes);
    let placement = Arc::new(Placement { nodes, nodelist, allocation, tres, ..Placement::clone(old) });
    let Some(job) = core.jobs.edit_run(id, |run| {
        run.rearrange(placement.clone(), moved);
        if is_resized && run.stage == Stage::Ready {
            run.healing_mut().earlier_sizes.push((now, old.tres.clone()));
        }
    }) else {
        return;
    };
    core.cx.store(Change::Placement(id, placement));
    core.capacity.hold_anew(&job);
    core.admission.recharge(&job, is_resized, now);
    if is_resized {
        core.scheduler.priorities_changed();
    }
    launch::end_time_changed(core, id);
}
