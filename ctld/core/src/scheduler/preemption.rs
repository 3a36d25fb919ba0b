//! Choosing the jobs that must give way to a gang.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::JobId;
use select_tres::{Allocation, Cluster, Holder, NodeSet, Preemptable, Scope, Shortlist};

use super::earmarks::{Earmarks, OVERDUE_SECONDS};
use super::offer::Offer;
use super::placing::{self, Assignment};
use super::queue::{Rank, Turn};
use super::start::Start;
use super::victim::Victim;
use crate::accounts::Contender;
use crate::capacity::Class;
use crate::model::{Demand, Gang};
use crate::site::Site;
use crate::timers::Timers;

/// Where one job goes once others have given way.
pub(super) struct Room {
    pub allocation: Allocation,
    pub in_the_way: Vec<Preemptable>,
    /// Those of them that are not leaving already.
    pub victims: Vec<Victim>,
}

pub(super) enum Preempting {
    Possible(Start),
    /// A limit would keep the gang from starting, so nobody is to be touched.
    AtLimit,
    Nobody,
}

/// The nodes of the suspended jobs that wait for their CPUs.
pub(super) struct SuspendedNodes(BTreeMap<Class, NodeSet>);

fn contender(demand: &Demand, rank: Rank) -> Contender<'_> {
    Contender { standing: demand.standing, partition: &demand.lane.partition, priority: rank.priority.0 }
}

impl Room {
    pub fn free(allocation: Allocation) -> Self {
        Self { allocation, in_the_way: Vec::new(), victims: Vec::new() }
    }

    pub fn assign(self, job: JobId, demand: &Arc<Demand>) -> Assignment {
        let Self { allocation, in_the_way, victims } = self;
        Assignment { in_the_way, victims, ..Assignment::new(job, demand, allocation) }
    }
}

impl SuspendedNodes {
    pub fn new(site: &Site) -> Self {
        let mut by_class = BTreeMap::<Class, NodeSet>::new();
        for job in site.capacity.awaiting_cpus().iter().filter_map(|&id| site.jobs.get(id)) {
            let Some(run) = job.run() else { continue };
            by_class
                .entry((run.placement.partition.clone(), job.standing))
                .or_default()
                .extend(run.nodes_at(&run.held));
        }
        Self(by_class)
    }

    /// Where a job could keep one that it may not preempt from resuming. Backfill knows whether it would.
    pub fn closed_to(&self, site: &Site, demand: &Demand, rank: Rank) -> NodeSet {
        let mut nodes = NodeSet::new();
        for ((partition, standing), theirs) in &self.0 {
            let suspended = Contender { standing: *standing, partition, priority: 0 };
            if site.admission.ledger.preemption(&contender(demand, rank), &suspended).is_none() {
                nodes.union_with(theirs);
            }
        }
        nodes
    }
}

/// Looks for victims for the gang whose turn it is. `nodes` gives those that each of its jobs may use.
pub(super) fn for_turn(
    site: &Site,
    timers: &mut Timers,
    earmarks: &Earmarks,
    turn: Turn,
    gang: &Gang,
    nodes: impl Fn(JobId, &Demand) -> NodeSet,
) -> Preempting {
    // After a restart, a node that has yet to dial may be idle, or have victims that are leaving already.
    if !may_preempt(site, gang, turn.rank) || site.awaits_nodes() || nodes(turn.job(), gang.first()).is_empty() {
        return Preempting::Nobody;
    }
    if !may_start_after_earmarks(site, earmarks, turn, gang) {
        return Preempting::AtLimit;
    }
    let Some((assignments, mut victims)) = plan(site, timers, turn.rank, gang, nodes) else {
        return Preempting::Nobody;
    };
    let in_the_way = assignments.iter().flat_map(|assignment| &assignment.in_the_way);
    let awaited: Vec<Holder> = in_the_way.filter(|job| !job.suspend).map(|job| job.holder).collect();
    // Nobody is suspended before the gang can start.
    victims.retain(|victim| victim.is_suspended() == awaited.is_empty());
    match Start::new(site, turn, assignments, false) {
        Ok(start) => Preempting::Possible(Start { victims, awaited, ..start }),
        Err(_) => Preempting::AtLimit,
    }
}

pub(super) fn may_preempt(site: &Site, gang: &Gang, rank: Rank) -> bool {
    gang.demands().any(|demand| site.admission.ledger.may_preempt(&contender(demand, rank)))
}

/// Whether limits and its array's throttle would let the gang start after all those that have an earmark.
pub(super) fn may_start_after_earmarks(site: &Site, earmarks: &Earmarks, turn: Turn, gang: &Gang) -> bool {
    let coming: Vec<_> = earmarks.all().flat_map(|earmark| &earmark.start.launches).collect();
    if coming.is_empty() {
        return true;
    }
    if let Some(array) = site.jobs.get(turn.job()).and_then(|job| site.jobs.array_of(job))
        && let Some(throttle) = array.throttle
    {
        let own = coming.iter().filter(|launch| array.pending.contains(&launch.job)).count();
        if array.active as usize + own >= throttle as usize {
            return false;
        }
    }
    let earlier: Vec<_> = coming.iter().map(|launch| launch.claim()).collect();
    let own: Vec<_> = gang.one_of_each().map(|demand| demand.claim()).collect();
    site.admission.check_together(&earlier, &own, site.now).is_ok()
}

/// Where the gang would go, and the jobs that would be preempted for it.
pub(super) fn plan(
    site: &Site,
    timers: &mut Timers,
    rank: Rank,
    gang: &Gang,
    nodes: impl Fn(JobId, &Demand) -> NodeSet,
) -> Option<(Vec<Assignment>, Vec<Victim>)> {
    let parts = placing::choices(site, gang, rank.entry.job);
    let assignments = placing::place_all(site.cluster(), &parts, |cluster, job, demand| {
        let nodes = nodes(job, demand);
        let offer = Offer::to_preempt(site, timers, contender(demand, rank));
        Some(make_room(site, cluster, demand, &site.scope(demand, &nodes, job), &offer)?.assign(job, demand))
    })?;
    let victims = victims_of(&assignments);
    Some((assignments, victims))
}

/// Each once.
pub(super) fn victims_of(assignments: &[Assignment]) -> Vec<Victim> {
    let mut seen = BTreeSet::new();
    assignments.iter().flat_map(|it| &it.victims).copied().filter(|victim| seen.insert(victim.job)).collect()
}

/// Who must give way to one job, and where it then goes. What is on its way out anyway counts as gone, so that nobody is
/// preempted for room that is being made already.
pub(super) fn make_room(site: &Site, cluster: &Cluster, demand: &Demand, scope: &Scope, offer: &Offer) -> Option<Room> {
    let leaving = site.capacity.leaving();
    let was_preempted = |&id: &JobId| site.jobs.get(id).is_some_and(|job| job.notice().is_some());
    if offer.is_empty() && !leaving.iter().any(was_preempted) {
        return cluster.place(&demand.request, scope).ok().map(Room::free);
    }
    let is_in_time = |holder: &Holder| cluster.end_of(*holder).is_some_and(|end| site.now < end + OVERDUE_SECONDS);
    let leaving: BTreeSet<Holder> = leaving.iter().map(|&id| id.into()).filter(is_in_time).collect();
    let room = choose_victims(&cluster.without(&BTreeSet::new(), &leaving), demand, scope, offer)?;
    if leaving.is_empty() {
        return Some(room);
    }

    // Of those that are leaving, the job waits only for the ones in its way, and for the first to go if it can choose.
    let Room { allocation, in_the_way, mut victims } = room;
    let nodes = if victims.is_empty() { scope.candidates.clone() } else { allocation.node_set() };
    let mut both: Vec<_> = leaving.into_iter().map(|holder| Preemptable { holder, suspend: false }).collect();
    both.sort_by_cached_key(|job| (cluster.end_of(job.holder), Reverse(job.holder)));
    both.extend(in_the_way);
    let (needed, allocation) = cluster.victims(&demand.request, &Scope { candidates: &nodes, ..*scope }, &both)?;
    let needed = BTreeSet::from_iter(needed);
    both.retain(|job| needed.contains(&job.holder));
    victims.retain(|victim| needed.contains(&victim.job.into()));
    Some(Room { allocation, in_the_way: both, victims })
}

/// Looks on the nodes of the most expendable jobs first, and on more only if those will not do.
fn choose_victims(cluster: &Cluster, demand: &Demand, scope: &Scope, offer: &Offer) -> Option<Room> {
    if let Ok(allocation) = cluster.place(&demand.request, scope) {
        return Some(Room::free(allocation));
    }
    let judge = |holder: Holder| offer.victim(holder.try_into().ok()?);
    let terms = |holder: Holder| judge(holder).map(|(_, victim)| victim.as_preemptable());
    let mut shortlist = Shortlist::new(cluster, &demand.request, scope, offer.in_order().map(Holder::from), &terms);
    let mut listed = BTreeMap::new();
    loop {
        let more = shortlist.widen()?;
        if more.is_empty() {
            continue;
        }
        listed.extend(more.into_iter().filter_map(judge));
        let preemptable: Vec<Preemptable> = listed.values().map(Victim::as_preemptable).collect();
        if let Some((chosen, allocation)) = cluster.victims(&demand.request, scope, &preemptable) {
            let chosen = BTreeSet::from_iter(chosen);
            let victims: Vec<_> = listed.into_values().filter(|victim| chosen.contains(&victim.job.into())).collect();
            return Some(Room {
                allocation,
                in_the_way: victims.iter().map(Victim::as_preemptable).collect(),
                victims,
            });
        }
    }
}
