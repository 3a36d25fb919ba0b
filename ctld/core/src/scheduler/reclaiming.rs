//! Choosing the borrowers that must give way to an owner.

use std::collections::BTreeSet;

use select_tres::{Holder, NodeSet};

use super::offer::Offer;
use super::placing;
use super::preemption::{make_room, victims_of};
use super::queue::Turn;
use super::start::Start;
use crate::admission::Reclaimable;
use crate::model::{Demand, Gang};
use crate::site::Site;

/// Where the gang would go, and who would be requeued for it. `nodes` gives those that each of its jobs may use.
pub(super) fn for_turn(site: &Site, turn: Turn, gang: &Gang, nodes: impl Fn(&Demand) -> NodeSet) -> Option<Start> {
    let loans = site.admission.loans();
    if let Some(start) = plan(site, turn, gang, &nodes, loans.reclaimable(site.jobs)) {
        return Some(start);
    }
    // An account's owners may lie across all the nodes, and its borrowers between them. Its guarantee is of an amount, and
    // is kept as long as borrowers that stay take the places of the owners that go.
    let start = plan(site, turn, gang, &nodes, loans.reclaimable(site.jobs).with_owners()?)?;
    let gangs = start.victims.iter().filter_map(|victim| site.jobs.get(victim.job)).flat_map(|job| job.gang());
    loans.can_spare(site.jobs, &gangs.collect()).then_some(start)
}

fn plan<'a>(
    site: &'a Site<'a>,
    turn: Turn,
    gang: &Gang,
    nodes: impl Fn(&Demand) -> NodeSet,
    reclaimable: Reclaimable<'a>,
) -> Option<Start> {
    let offer = Offer::of_nobody(site).with_reclaimable(reclaimable);
    let parts = placing::choices(site, gang, turn.job());
    let assignments = placing::place_all(site.cluster(), &parts, |cluster, job, demand| {
        let nodes = nodes(demand);
        Some(make_room(site, cluster, demand, &site.scope(demand, &nodes, job), &offer)?.assign(job, demand))
    })?;
    let awaited: BTreeSet<Holder> = assignments.iter().flat_map(|it| &it.in_the_way).map(|job| job.holder).collect();
    let victims = victims_of(&assignments);
    let start = Start::new(site, turn, assignments, false).ok()?;
    Some(Start { victims, awaited: awaited.into_iter().collect(), reclaims: true, ..start })
}
