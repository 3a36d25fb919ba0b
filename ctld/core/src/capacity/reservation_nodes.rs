//! Chooses a reservation's nodes, and the nodes that replace them.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::{JobId, Refusal, Time};
use select_tres::{Constraint, FOREVER, Holder, NodePart, NodeSet};

use super::parts::{self, Choice, Room};
use super::reserved::Reserved;
use super::{Capacity, recurrence};
use crate::jobs::JobTable;
use crate::model::{Job, Node, Partition, Reservation, Service};
use crate::nodes::NodeTable;
use crate::policy::Policy;
use crate::refusal::{Refused, invalid_request};

/// What a reservation is checked against.
pub(crate) struct Surroundings<'a> {
    pub jobs: &'a JobTable,
    pub nodes: &'a NodeTable,
    pub policy: &'a Policy,
}

pub(super) struct Chooser<'a> {
    pub capacity: &'a Capacity,
    pub around: &'a Surroundings<'a>,
    pub now: Time,
}

impl Capacity {
    /// A job that runs in the reservation, or waits for it. One that a magnetic reservation has drawn names none.
    pub(super) fn user_of<'a>(&self, name: &str, jobs: &'a JobTable) -> Option<&'a Arc<Job>> {
        let started = self.holders.values().flatten().filter_map(|&id| jobs.get(id));
        jobs.naming_reservations().chain(started).find(|job| !job.has_ended() && job.is_in_reservation(name))
    }
}

pub(super) fn is_lost(node: &Node) -> bool {
    node.is_down() || node.drain || node.service == Service::Future
}

fn overlap(node: &str, rival: &Reserved) -> Refusal {
    let note = format!("{node} is in reservation {}; Flags=OVERLAP allows that", rival.reservation.name);
    Refused::ReservationOverlaps.note(note)
}

/// Whether a started job may still be there when the reservation begins, and is not one of its own.
fn would_stay(reservation: &Reservation, job: &Job) -> bool {
    let may_stay = !job.has_ended() && job.limit_time().is_none_or(|end| end > reservation.start);
    may_stay && !job.is_in_reservation(&reservation.name)
}

fn is_in_the_way(reservation: &Reservation, job: &Job) -> bool {
    would_stay(reservation, job) && !reservation.flags.ignore_jobs
}

fn constraint_of(reservation: &Reservation) -> Result<Constraint, Refusal> {
    Constraint::parse("Features", reservation.features.as_deref()).map_err(invalid_request)
}

/// The first of the ranked nodes that make up the count, with as many of each feature as were asked for.
fn first_of(ranked: &[&Arc<Node>], constraint: &Constraint, count: usize) -> Option<NodeSet> {
    let among = |ranked: Vec<&&Arc<Node>>| {
        let mut chosen = NodeSet::new();
        // The rarest feature has the first choice, since its nodes may have the others too.
        let mut counts: Vec<_> = constraint.counts.iter().collect();
        counts.sort_by_cached_key(|(test, _)| ranked.iter().filter(|node| test.holds(&node.config.features)).count());
        for (test, wanted) in counts {
            let fitting = ranked.iter().filter(|node| !chosen.contains(node.id) && test.holds(&node.config.features));
            let found: NodeSet = fitting.take(*wanted as usize).map(|node| node.id).collect();
            if found.len() < *wanted {
                return None;
            }
            chosen.union_with(&found);
        }
        let missing = count.checked_sub(chosen.len() as usize)?;
        let rest: NodeSet =
            ranked.iter().map(|node| node.id).filter(|&id| !chosen.contains(id)).take(missing).collect();
        chosen.union_with(&rest);
        (chosen.len() as usize == count).then_some(chosen)
    };
    if constraint.matching.is_empty() {
        return among(ranked.iter().collect());
    }
    let mut alternatives = constraint.matching.iter();
    alternatives.find_map(|test| among(ranked.iter().filter(|node| test.holds(&node.config.features)).collect()))
}

impl Chooser<'_> {
    /// Whole nodes: those of the list, or a count of them, or a count of the partition's.
    pub fn choose_nodes(
        &self,
        reservation: &mut Reservation,
        list: Option<&str>,
        count: Option<usize>,
    ) -> Result<(), Refusal> {
        let nodes = self.around.nodes;
        let mut chosen = self.pool(reservation, list)?;
        if let Some(count) = count {
            let own = if list.is_some() { chosen.clone() } else { nodes.set_of(&reservation.nodes) };
            // A list that is too short is filled up from the partition.
            if (chosen.len() as usize) < count {
                chosen.union_with(&self.pool(reservation, None)?);
            }
            chosen.union_with(&own);
            chosen = self.best_of(reservation, &chosen, &own, count)?;
        }
        if chosen.is_empty() {
            return Err(Refused::NodeName.note("the reservation would have no node"));
        }
        reservation.nodes = chosen.iter().map(|node| nodes.name(node)).collect();
        Ok(())
    }

    /// How many nodes `Features=[a*2&b*4]` asks for.
    pub fn counted_in_features(reservation: &Reservation) -> Result<Option<usize>, Refusal> {
        Ok(Some(constraint_of(reservation)?.counted_nodes() as usize).filter(|count| *count > 0))
    }

    /// Where a count of nodes comes from: its own partition, or else one that has all its nodes, the default first.
    pub fn home_of(&self, reservation: &Reservation) -> Option<&Arc<Partition>> {
        let policy = self.around.policy;
        if let Some(name) = &reservation.partition {
            return policy.partition(name);
        }
        let own = self.around.nodes.set_of(&reservation.nodes);
        let default = policy.default_partition.as_ref().and_then(|name| policy.partition(name));
        if own.is_empty() {
            return default;
        }
        default
            .into_iter()
            .chain(policy.partitions.iter())
            .find(|partition| own.is_subset(&partition.nodes))
            .or(default)
    }

    /// The nodes that were named or, for a count, that may be chosen from.
    fn pool(&self, reservation: &Reservation, list: Option<&str>) -> Result<NodeSet, Refusal> {
        let Surroundings { nodes, policy, .. } = self.around;
        let named: NodeSet = match (list, self.home_of(reservation)) {
            (Some(list), _) if !list.eq_ignore_ascii_case("ALL") => {
                nodes.listed(list, &policy.config)?.into_iter().collect()
            }
            (_, Some(home)) if list.is_none() || reservation.partition.is_some() => home.nodes.clone(),
            _ if reservation.partition.is_some() => return Err(Refused::PartitionName.note("its partition is gone")),
            _ => nodes.all(),
        };
        let constraint = constraint_of(reservation)?;
        let is_known = |name: &&str| nodes.iter().any(|node| node.config.features.iter().any(|own| own == name));
        if let Some(name) = constraint.names().into_iter().find(|name| !is_known(name)) {
            return Err(Refused::NodeConfiguration.note(format!("no node has feature {name}")));
        }
        Ok(named
            .iter()
            .filter(|&id| nodes.get(id).is_some_and(|node| constraint.admits(&node.config.features)))
            .collect())
    }

    /// Its `own` come first, and of them those with jobs. Then come idle nodes, and those with the fewest GPUs to lose.
    fn best_of(
        &self,
        reservation: &Reservation,
        pool: &NodeSet,
        own: &NodeSet,
        count: usize,
    ) -> Result<NodeSet, Refusal> {
        let flags = reservation.flags;
        let rivals = self.rivals(reservation);
        let is_usable = |node: &&Arc<Node>| {
            (!is_lost(node) || (own.contains(node.id) && !flags.replaces_lost_nodes()))
                && rivals.iter().all(|rival| !rival.nodes.contains(node.id))
                && self.job_in_the_way(reservation, node).is_none()
        };
        let mut usable: Vec<_> = pool.iter().filter_map(|id| self.around.nodes.get(id)).filter(is_usable).collect();
        usable.sort_by_cached_key(|node| {
            let has_guest = self.jobs_on(node).any(|job| job.is_in_reservation(&reservation.name));
            (is_lost(node), !own.contains(node.id), !has_guest, cost(node))
        });
        first_of(&usable, &constraint_of(reservation)?, count).ok_or_else(|| {
            let with = reservation.features.as_ref().map(|features| format!(" with {features}")).unwrap_or_default();
            Refusal::busy()
                .note(format!("{count} nodes{with} were requested, and {} are free at that time", usable.len()))
        })
    }

    /// The reservation with the nodes that it should have now, and the nodes whose becoming idle could improve on that.
    pub fn renew(&self, before: &Reservation) -> (Reservation, NodeSet) {
        let nodes = self.around.nodes;
        let flags = before.flags;
        let mut renewed = before.clone();
        if (flags.all_nodes || flags.partition_nodes) && !before.is_partial() {
            if let Ok(all) = self.pool(before, Some("ALL"))
                && !all.is_empty()
            {
                renewed.nodes = all.iter().map(|node| nodes.name(node)).collect();
            }
            return (renewed, NodeSet::new());
        }
        let is_short = |reservation: &Reservation| {
            reservation
                .nodes
                .iter()
                .any(|name| nodes.named(name).is_none_or(|node| self.is_to_be_replaced(before, node)))
        };
        if !flags.replaces_lost_nodes() || !is_short(before) {
            return (renewed, NodeSet::new());
        }

        let mut others = self.pool(before, None).unwrap_or_default();
        for rival in self.rivals(before).iter().filter(|rival| !(before.is_partial() && rival.reservation.is_partial()))
        {
            others.subtract(&rival.nodes);
        }
        if before.is_partial() {
            // It stays as it is until all of it can be had.
            if self.choose_parts(&mut renewed, before, None, Some(before.nodes.len())).is_err() {
                renewed = before.clone();
            }
        } else if let Some(chosen) = self.with_replacements(before, &others) {
            renewed.nodes = chosen.iter().map(|node| nodes.name(node)).collect();
        }
        if !is_short(&renewed) {
            return (renewed, NodeSet::new());
        }
        let own = nodes.set_of(&renewed.nodes);
        if flags.replace {
            others.union_with(&own);
        } else {
            others.subtract(&own);
        }
        (renewed, others)
    }

    fn is_to_be_replaced(&self, reservation: &Reservation, node: &Node) -> bool {
        is_lost(node) || (reservation.flags.replace && reservation.is_active(self.now) && !node.jobs.is_empty())
    }

    /// A node stays until one of the `others` can take its place.
    fn with_replacements(&self, reservation: &Reservation, others: &NodeSet) -> Option<NodeSet> {
        let own = self.around.nodes.set_of(&reservation.nodes);
        let is_free = |node: &Node| {
            !self.is_to_be_replaced(reservation, node) && !self.jobs_on(node).any(|job| would_stay(reservation, job))
        };
        let mut all = others.clone();
        all.union_with(&own);
        let mut ranked: Vec<_> = all.iter().filter_map(|id| self.around.nodes.get(id)).collect();
        ranked.retain(|node| own.contains(node.id) || is_free(node));
        ranked.sort_by_cached_key(|node| {
            (is_lost(node), self.is_to_be_replaced(reservation, node), !own.contains(node.id), cost(node))
        });
        first_of(&ranked, &constraint_of(reservation).ok()?, reservation.nodes.len())
    }

    fn jobs_on<'n>(&'n self, node: &'n Node) -> impl Iterator<Item = &'n Arc<Job>> {
        node.jobs.iter().filter_map(|&id| self.around.jobs.get(id))
    }

    /// It keeps its nodes unless others are asked for, or it has a new total and was free to choose them.
    pub fn choose_parts(
        &self,
        reservation: &mut Reservation,
        before: &Reservation,
        list: Option<&str>,
        count: Option<usize>,
    ) -> Result<(), Refusal> {
        let nodes = self.around.nodes;
        let size = &reservation.size;
        let has_total = !size.total.is_empty() || size.cores.is_some();
        let stays = !before.nodes.is_empty() && (before.flags.named_nodes || before.size == *size || !has_total);
        let (pool, choice) = match (list, count) {
            (_, Some(count)) => (self.pool(reservation, list)?, Choice::Count(count)),
            (Some(_), None) => (self.pool(reservation, list)?, Choice::All),
            _ if stays => (nodes.set_of(&before.nodes), Choice::All),
            _ if has_total => (self.pool(reservation, None)?, Choice::Fewest),
            _ if reservation.partition.is_some() => (self.pool(reservation, None)?, Choice::All),
            _ => return Err(Refused::Reservation.note("TRESPerNode needs Nodes, NodeCnt or PartitionName")),
        };
        let rooms = self.rooms(reservation, before, &pool, choice)?;
        let chosen = parts::choose(rooms, size, choice)?;
        if list.is_some() || count.is_some() {
            reservation.flags.named_nodes = list.is_some();
            reservation.flags.all_nodes = count.is_none() && list.is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
        }
        reservation.nodes = chosen.iter().map(|(node, _)| nodes.name(*node)).collect();
        reservation.parts = chosen.into_iter().map(|(_, part)| part).collect();
        Ok(())
    }

    /// What jobs and other reservations leave of each node. No flag lets two reservations have one part.
    fn rooms(
        &self,
        new: &Reservation,
        before: &Reservation,
        pool: &NodeSet,
        choice: Choice,
    ) -> Result<Vec<Room<'_>>, Refusal> {
        let zone = &self.capacity.config.time_zone;
        let mut taken = BTreeMap::<&str, Vec<&NodePart>>::new();
        for other in self.capacity.reservations.values().filter(|other| other.name != new.name && other.is_partial()) {
            if recurrence::peak(&[(new, 1), (other.as_ref(), 1)], zone, self.now, FOREVER) > 1 {
                for (node, part) in other.parts() {
                    taken.entry(node).or_default().push(part);
                }
            }
        }
        let present: BTreeMap<_, _> = before.parts().collect();
        let mut rivals = self.rivals(new);
        rivals.retain(|rival| !rival.reservation.is_partial());
        let is_in_the_way = |holder: Holder| {
            let job = JobId::try_from(holder).ok().and_then(|id| self.around.jobs.get(id));
            job.is_some_and(|job| is_in_the_way(new, job))
        };
        let mut rooms = Vec::new();
        for (node, held) in pool.iter().filter_map(|id| self.around.nodes.get(id).zip(self.capacity.cluster.node(id))) {
            let name = &node.name;
            match rivals.iter().find(|rival| rival.nodes.contains(node.id)) {
                Some(rival) if choice == Choice::All => return Err(overlap(name, rival)),
                Some(_) => {}
                None => {
                    let taken = taken.get(&**name).map_or(&[][..], Vec::as_slice);
                    rooms.push(Room::new(node, held, taken, present.get(name).copied(), is_in_the_way));
                }
            }
        }
        Ok(rooms)
    }

    pub fn check_nodes(&self, reservation: &Reservation, minds_jobs: bool) -> Result<(), Refusal> {
        let rivals = self.rivals(reservation);
        for node in reservation.nodes.iter().filter_map(|name| self.around.nodes.named(name)) {
            let name = &node.name;
            if let Some(rival) = rivals.iter().find(|rival| rival.nodes.contains(node.id)) {
                return Err(overlap(name, rival));
            }
            if minds_jobs && let Some(job) = self.job_in_the_way(reservation, node) {
                let note = format!("job {} may still run on {name} then; Flags=IGNORE_JOBS allows that", job.label());
                return Err(Refusal::busy().note(note));
            }
        }
        Ok(())
    }

    /// The other reservations that are in force during some round of this one, and may share no node with it.
    fn rivals(&self, reservation: &Reservation) -> Vec<&Reserved> {
        let zone = &self.capacity.config.time_zone;
        let is_rival = |other: &&Reserved| {
            let other = other.reservation.as_ref();
            other.name != reservation.name
                && !other.flags.may_overlap()
                && !reservation.flags.may_overlap()
                && recurrence::peak(&[(reservation, 1), (other, 1)], zone, self.now, FOREVER) > 1
        };
        self.capacity.reserved.iter().filter(is_rival).collect()
    }

    /// A job that may still have the node when the reservation begins.
    fn job_in_the_way(&self, reservation: &Reservation, node: &Node) -> Option<&Arc<Job>> {
        node.jobs.iter().filter_map(|&id| self.around.jobs.get(id)).find(|job| is_in_the_way(reservation, job))
    }
}

/// What other jobs lose with the node.
fn cost(node: &Node) -> impl Ord + use<> {
    (!node.jobs.is_empty(), node.config.weight, node.inventory.gpu_count())
}
