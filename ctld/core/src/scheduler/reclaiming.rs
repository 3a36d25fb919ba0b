//! Choosing the borrowers that must give way to an owner.

use std::collections::BTreeSet;

use proto::JobId;
use select_tres::{Holder, NodeSet};

use super::placing::{self, Assignment};
use super::preemption::make_room;
use super::queue::Turn;
use super::start::{Start, Victim};
use crate::model::{Demand, Gang};
use crate::site::Site;

/// Looking for victims among this many borrowers costs about as much as placing one job.
const BORROWERS_PER_ATTEMPT: usize = 16;

/// What one search costs, in attempts to place a job.
pub(super) fn cost(site: &Site) -> i64 {
    (site.admission.loans().borrower_count() / BORROWERS_PER_ATTEMPT) as i64
}

/// Where the gang would go, and who would be requeued for it. `nodes` gives those that each of its jobs may use.
pub(super) fn for_turn(site: &Site, turn: Turn, gang: &Gang, nodes: impl Fn(&Demand) -> NodeSet) -> Option<Start> {
    let loans = site.admission.loans();
    let mut offered = loans.reclaimable(site.jobs);
    if let Some(start) = plan(site, turn, gang, &nodes, &offered) {
        return Some(start);
    }
    // An account's owners may lie across all the nodes, and its borrowers between them. Its guarantee is of an amount, and
    // is kept as long as borrowers that stay take the places of the owners that go.
    let owners = loans.exchangeable(site.jobs);
    if owners.is_empty() {
        return None;
    }
    offered.extend(owners);
    let start = plan(site, turn, gang, &nodes, &offered)?;
    let gangs = start.victims.iter().filter_map(|victim| site.jobs.get(victim.job)).flat_map(|job| job.gang());
    loans.can_spare(site.jobs, &gangs.collect::<Vec<_>>()).then_some(start)
}

fn as_victims(site: &Site, ids: &[JobId]) -> Vec<Victim> {
    let as_victim = |&id: &JobId| {
        let job = site.jobs.get(id)?;
        Some(Victim { job: id, terms: site.admission.ledger.reclaiming(job.standing, &job.run()?.placement.partition) })
    };
    ids.iter().filter_map(as_victim).collect()
}

/// For a started job that lacks a node: puts the borrowers before its other victims, if it is an owner.
pub(super) fn offer_borrowers(site: &Site, job: JobId, victims: &mut Vec<Victim>) {
    let loans = site.admission.loans();
    if loans.owns(job) && !site.awaits_nodes() {
        victims.retain(|victim| !loans.borrows(victim.job));
        victims.splice(0..0, as_victims(site, &loans.reclaimable(site.jobs)));
    }
}

/// `offered` has the first to give way first.
fn plan(site: &Site, turn: Turn, gang: &Gang, nodes: impl Fn(&Demand) -> NodeSet, offered: &[JobId]) -> Option<Start> {
    let mut victims = as_victims(site, offered);
    let parts = placing::choices(site, gang, turn.job());
    let assignments = placing::place_all(site.cluster(), &parts, |cluster, job, demand| {
        let nodes = nodes(demand);
        let (in_the_way, allocation) = make_room(site, cluster, demand, &site.scope(demand, &nodes, job), &victims)?;
        Some(Assignment { in_the_way, ..Assignment::new(job, demand, allocation) })
    })?;
    let awaited: BTreeSet<Holder> = assignments.iter().flat_map(|it| &it.in_the_way).map(|job| job.holder).collect();
    victims.retain(|victim| awaited.contains(&victim.job.into()));
    let start = Start::new(site, turn, assignments, false).ok()?;
    Some(Start { victims, awaited: awaited.into_iter().collect(), reclaims: true, ..start })
}
