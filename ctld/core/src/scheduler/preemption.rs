//! Choosing the jobs that must give way to a gang.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use conf::PreemptMode;
use proto::{JobId, Time};
use select_tres::{Allocation, Cluster, FOREVER, Holder, NodeSet, Preemptable, Scope};

use super::earmarks::{Earmarks, OVERDUE_SECONDS};
use super::placing::{self, Assignment};
use super::queue::{Rank, Turn};
use super::start::{Start, Victim};
use crate::accounts::Contender;
use crate::capacity::Class;
use crate::model::{Demand, Gang, Job};
use crate::site::Site;
use crate::timers::{Timer, Timers};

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

impl Victim {
    pub fn is_suspended(&self) -> bool {
        self.terms.mode == PreemptMode::Suspend
    }

    /// When its grace ends, if it is given notice now.
    pub fn grace_end(&self, now: Time) -> Time {
        if self.is_suspended() { now } else { now.saturating_add_unsigned(self.terms.grace_seconds).min(FOREVER) }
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
    let mut offered: Vec<Victim> = Vec::new();
    let assignments =
        placing::place_all(site.cluster(), &placing::choices(site, gang, rank.entry.job), |cluster, job, demand| {
            let nodes = nodes(job, demand);
            let scope = site.scope(demand, &nodes, job);
            let possible = possible_victims(site, timers, &contender(demand, rank), &nodes);
            let (in_the_way, allocation) = make_room(site, cluster, demand, &scope, &possible)?;
            offered.extend(
                possible.iter().filter(|victim| in_the_way.iter().any(|it| it.holder == Holder::from(victim.job))),
            );
            Some(Assignment { in_the_way, ..Assignment::new(job, demand, allocation) })
        })?;
    // An order of the parts that failed may have had other victims.
    let is_chosen =
        |job: JobId| assignments.iter().flat_map(|it| &it.in_the_way).any(|it| it.holder == Holder::from(job));
    let mut victims: Vec<Victim> = Vec::new();
    for victim in offered {
        if is_chosen(victim.job) && victims.iter().all(|other| other.job != victim.job) {
            victims.push(victim);
        }
    }
    Some((assignments, victims))
}

/// Who must give way to one job, and where it then goes. What is on its way out anyway counts as gone, so that nobody is
/// preempted for room that is being made already.
pub(super) fn make_room(
    site: &Site,
    cluster: &Cluster,
    demand: &Demand,
    scope: &Scope,
    victims: &[Victim],
) -> Option<(Vec<Preemptable>, Allocation)> {
    let leaving = site.capacity.leaving();
    let was_preempted = |&id: &JobId| site.jobs.get(id).is_some_and(|job| job.notice().is_some());
    if victims.is_empty() && !leaving.iter().any(was_preempted) {
        return Some((Vec::new(), cluster.place(&demand.request, scope).ok()?));
    }
    let is_in_time = |holder: &Holder| cluster.end_of(*holder).is_some_and(|end| site.now < end + OVERDUE_SECONDS);
    let mut leaving: Vec<Holder> = leaving.iter().map(|&id| id.into()).filter(is_in_time).collect();
    let mut vacated = cluster.clone();
    for &holder in &leaving {
        vacated.release(holder);
    }
    let offered =
        victims.iter().map(|victim| Preemptable { holder: victim.job.into(), suspend: victim.is_suspended() });
    let offered: Vec<Preemptable> = offered.collect();
    let (chosen, allocation) = vacated.victims(&demand.request, scope, &offered)?;

    // Of those that are leaving, the job waits only for the ones in its way, and for the first to go if it can choose.
    let nodes = if chosen.is_empty() { scope.candidates.clone() } else { allocation.node_set() };
    leaving.sort_by_cached_key(|&holder| (cluster.end_of(holder), Reverse(holder)));
    let mut both: Vec<_> = leaving.into_iter().map(|holder| Preemptable { holder, suspend: false }).collect();
    both.extend(offered.into_iter().filter(|victim| chosen.contains(&victim.holder)));
    let (needed, allocation) = cluster.victims(&demand.request, &Scope { candidates: &nodes, ..*scope }, &both)?;
    both.retain(|job| needed.contains(&job.holder));
    Some((both, allocation))
}

/// The jobs on these nodes that the contender may preempt, the most expendable first.
pub(super) fn possible_victims(
    site: &Site,
    timers: &mut Timers,
    contender: &Contender,
    nodes: &NodeSet,
) -> Vec<Victim> {
    let ledger = &site.admission.ledger;
    let terms_for = |job: &Arc<Job>| {
        let partition = &job.run()?.placement.partition;
        if site.admission.loans().shield(job.id, contender.standing) {
            return None;
        }
        ledger.preemption(
            contender,
            &Contender { standing: job.standing, partition, priority: site.admission.priority(job) },
        )
    };
    let youngest_first = site.config.preempt.youngest_first;
    let mut victims = Vec::new();
    for ((partition, standing), ids) in site.capacity.holders() {
        if ledger.preemption(contender, &Contender { standing: *standing, partition, priority: 0 }).is_none() {
            continue;
        }
        for job in ids.iter().filter(|id| !site.capacity.leaving().contains(id)).filter_map(|&id| site.jobs.get(id)) {
            let (Some(run), Some(terms)) = (job.run(), terms_for(job)) else { continue };
            let victim = Victim { job: job.id, terms };
            let is_in_the_way = run.placement.allocation.nodes.iter().any(|share| nodes.contains(share.node));
            // Preempting one job of a gang ends them all, so each must be open to it.
            let is_gang_open = || site.jobs.gang(job).all(|part| !part.is_started() || terms_for(part).is_some());
            if !is_in_the_way || job.has_ended() || !is_gang_open() || (victim.is_suspended() && !job.is_ready()) {
                continue;
            }
            let exempt_until = run.start.saturating_add_unsigned(terms.exempt_seconds).min(FOREVER);
            if exempt_until > site.now {
                timers.set_no_later_than(Timer::Schedule, exempt_until);
                continue;
            }
            let by_age = Reverse(youngest_first.then_some(run.start));
            victims
                .push(((by_age, terms.rank, run.placement.nodes.len(), Reverse(run.start), Reverse(job.id)), victim));
        }
    }
    victims.sort_by_key(|(order, _)| *order);
    victims.into_iter().map(|(_, victim)| victim).collect()
}
