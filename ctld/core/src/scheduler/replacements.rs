//! Choosing replacements and spares for a job that heals. They come before every waiting job.

use std::sync::Arc;

use conf::PreemptMode;
use select_tres::{Allocation, Cluster, Holder, NodeId, NodeSet, NodeShare, Preemptable, Scope};

use super::offer::Offer;
use super::preemption::{Room, make_room};
use super::victim::Victim;
use crate::accounts::Contender;
use crate::model::{Demand, GONE, Job, Lane, Run};
use crate::site::Site;
use crate::timers::Timers;

#[derive(Default)]
pub(crate) struct Replacements {
    /// What is free now, by the position that it would take.
    pub free: Vec<(u32, NodeShare)>,
    /// To be given notice or suspended now.
    pub victims: Vec<Victim>,
    /// The positions for which there is nothing, not even by preemption.
    pub unfound: Vec<u32>,
    /// What no waiting job may take meanwhile.
    pub wanted: NodeSet,
}

struct Search<'a> {
    site: &'a Site<'a>,
    job: &'a Job,
    run: &'a Run,
    /// The cluster as the job may use it, with what has been chosen so far.
    trial: Cluster,
    /// The nodes that the job goes on with.
    kept: NodeSet,
    candidates: NodeSet,
}

/// What a job demands of one node that does what `share` did.
fn demand_for(site: &Site, job: &Job, share: &NodeShare) -> Demand {
    Demand {
        lane: Lane { partition: job.partition(), reservation: job.reservation().map(Into::into) },
        is_drawn: job.details().reservation.is_none(),
        request: Arc::new(job.request.for_share(share)),
        tres: job.requested.clone(),
        standing: job.standing,
        time_limit: job.minutes_left(site.now),
        time_min: None,
        time_by_operator: job.details().time_by_operator,
        licenses: Vec::new(),
        nice: 0,
        priority: None,
        may_borrow: true,
    }
}

impl<'a> Search<'a> {
    fn new(site: &'a Site<'a>, job: &'a Job, run: &'a Run, demand: &Demand) -> Self {
        let mut trial = site.cluster().clone();
        let mut kept = NodeSet::new();
        for &position in &run.held {
            match run.node_at(position) {
                Some(node) if run.is_vacant(position) => trial.release_node(job.id.into(), node),
                node => kept.extend(node),
            }
        }
        // Under `--exclusive=topo` the job would stand in its own way.
        if job.request.terms().exclusive_topology.is_some() {
            trial.release(job.id.into());
        }
        let mut candidates = site.without_kept(site.unreserved_nodes(demand), demand, Some(job.id));
        candidates.subtract(&kept);
        for barred in job.recovery().barred.iter().filter(|barred| !barred.has_lapsed(site.now)) {
            match (site.nodes.id_of(&barred.node), barred.device) {
                (Some(node), Some(device)) => trial.close_devices(node, &[device]),
                (Some(node), None) => candidates.remove(node),
                (None, _) => {}
            }
        }
        if !job.has_ended() {
            for node in run.healing().left.iter().filter_map(|(name, _)| site.nodes.id_of(name)) {
                candidates.remove(node);
            }
        }
        Self { site, job, run, trial, kept, candidates }
    }

    /// Where to look, in order. `first` goes before all else, as far as the topology allows it.
    fn places(&self, lost: NodeId, first: &NodeSet) -> Vec<NodeSet> {
        let size = self.run.placement.nodes.len() as u32;
        let mut places = self.trial.neighbourhoods(&self.job.request, &self.kept, size, lost, &self.candidates);
        let allowed = places.last().map(|widest| widest.intersection(first)).unwrap_or_default();
        places.insert(0, allowed);
        places.retain(|nodes| !nodes.is_empty());
        places
    }

    fn scope<'n>(&'n self, demand: &Demand, nodes: &'n NodeSet) -> Scope<'n> {
        self.site.scope(demand, nodes, self.job.id)
    }

    /// The jobs that it may preempt.
    fn offer<'o>(&self, timers: &mut Timers, demand: &'o Demand) -> Offer<'o>
    where
        'a: 'o,
    {
        let priority = self.site.admission.priority(self.job);
        let contender = Contender { standing: demand.standing, partition: &demand.lane.partition, priority };
        // After a restart, a node that has yet to dial may be idle.
        if self.site.awaits_nodes() || !self.site.admission.ledger.may_preempt(&contender) {
            return Offer::of_nobody(self.site);
        }
        Offer::to_preempt(self.site, timers, contender)
    }

    /// A free node if there is one in any of the places, and else one where those on offer can make room.
    fn find(&self, demand: &Demand, places: &[NodeSet], offer: &Offer) -> Option<Room> {
        let free = places.iter().find_map(|nodes| self.trial.place(&demand.request, &self.scope(demand, nodes)).ok());
        if let Some(allocation) = free {
            return Some(Room::free(allocation));
        }
        places.iter().find_map(|nodes| make_room(self.site, &self.trial, demand, &self.scope(demand, nodes), offer))
    }

    fn take(&mut self, in_the_way: &[Preemptable], allocation: &Allocation) {
        for victim in in_the_way.iter().filter(|victim| !victim.suspend) {
            self.trial.release(victim.holder);
        }
        for share in &allocation.nodes {
            self.candidates.remove(share.node);
            self.kept.insert(share.node);
        }
    }

    /// Leaves out every node that has as much as this one.
    fn rule_out_like(&mut self, node: NodeId) {
        let capacity = |id: NodeId| self.site.nodes.get(id).map(|node| node.capacity());
        let too_much = capacity(node);
        self.candidates = self.candidates.iter().filter(|&id| capacity(id) != too_much).collect();
    }
}

/// Looks for a node for each of the job's vacancies. Unless it `may_wait`, no victim with a GraceTime is chosen.
pub(crate) fn find_replacements(site: &Site, timers: &mut Timers, job: &Job, may_wait: bool) -> Replacements {
    let mut found = Replacements::default();
    let Some((run, shortfall)) = job.run().zip(job.shortfall()) else { return found };
    let mut search = None;
    let mut awaited: Vec<Holder> = Vec::new();
    let mut whole = run.placement.allocation.clone();
    let mut preferred = site.nodes.set_of(&run.healing().spares);
    // A node that has lost only a device may have another.
    preferred.extend(shortfall.vacant.iter().filter_map(|&position| run.node_at(position)));
    for &position in &shortfall.vacant {
        let Some(share) = run.share_at(position) else { continue };
        let demand = demand_for(site, job, share);
        let search = search.get_or_insert_with(|| Search::new(site, job, run, &demand));
        let mut offer = search.offer(timers, &demand);
        let loans = site.admission.loans();
        if loans.owns(job.id) && !site.awaits_nodes() {
            offer = offer.with_reclaimable(loans.reclaimable(site.jobs));
        }
        let offer = offer.limited_to(|it| it.job != job.id && (may_wait || it.grace_end(site.now) <= site.now));
        loop {
            let places = search.places(share.node, &preferred);
            let Some(Room { allocation, in_the_way, victims }) = search.find(&demand, &places, &offer) else {
                found.unfound.push(position);
                if let Some(widest) = places.last() {
                    found.wanted.union_with(&search.trial.able_nodes(&demand.request, widest));
                }
                break;
            };
            let Some(new) = allocation.nodes.first().cloned() else { break };
            whole.nodes[position as usize] = new.clone();
            if !site.admission.allows_change(job, &whole, site.now) {
                whole.nodes[position as usize] = share.clone();
                search.rule_out_like(new.node);
                continue;
            }
            search.take(&in_the_way, &allocation);
            found.wanted.insert(new.node);
            found.victims.extend(victims);
            // A victim of an earlier vacancy may be on this node too.
            let is_on_it = |&holder: &Holder| site.cluster().holds_any(holder, &allocation.node_set());
            awaited.extend(in_the_way.iter().map(|victim| victim.holder));
            if !awaited.iter().any(is_on_it) {
                found.free.push((position, new));
            }
            break;
        }
    }
    found
}

/// The job's spares that could still stand in for one of its nodes, and others for those that are missing.
pub(crate) fn find_spares(site: &Site, timers: &mut Timers, job: &Job) -> NodeSet {
    let mut spares = NodeSet::new();
    let Some(run) = job.run() else { return spares };
    let largest = run.placement.allocation.nodes.iter().max_by_key(|share| (share.devices.len(), share.tasks));
    let Some(demand) = largest.map(|share| demand_for(site, job, share)) else { return spares };
    let mut search = Search::new(site, job, run, &demand);
    for (_, kept) in site.capacity.kept().filter(|(id, _)| *id != job.id) {
        search.candidates.subtract(&kept.spares);
    }
    let present = site.nodes.set_of(&run.healing().spares);
    for node in present.iter().filter(|&node| search.candidates.contains(node)) {
        if search.could_be_cleared(&demand, node) {
            spares.insert(node);
        }
    }
    search.candidates.subtract(&spares);
    while spares.len() < job.spare_count() {
        let offer = search.offer(timers, &demand).limited_to(|victim| victim.job != job.id && !victim.is_suspended());
        let Some(room) = search.find(&demand, &search.places(GONE, &NodeSet::new()), &offer) else { break };
        spares.union_with(&room.allocation.node_set());
        search.candidates.subtract(&spares);
    }
    spares
}

impl Search<'_> {
    /// Whether the node would do, without the jobs that are leaving it or could be made to.
    fn could_be_cleared(&self, demand: &Demand, node: NodeId) -> bool {
        let site = self.site;
        let priority = site.admission.priority(self.job);
        let owner = Contender { standing: demand.standing, partition: &demand.lane.partition, priority };
        let mut trial = self.trial.clone();
        for other in site.nodes.get(node).iter().flat_map(|node| &node.jobs).filter_map(|&id| site.jobs.get(id)) {
            let partition = other.partition();
            let borrower = Contender { standing: other.standing, partition: &partition, priority: 0 };
            let terms = site.admission.ledger.preemption(&owner, &borrower);
            if site.capacity.leaving().contains(&other.id) || terms.is_some_and(|it| it.mode != PreemptMode::Suspend) {
                trial.release_node(other.id.into(), node);
            }
        }
        trial.place(&demand.request, &self.scope(demand, &NodeSet::from_iter([node]))).is_ok()
    }
}
