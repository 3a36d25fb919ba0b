//! Which devices a user's job could have, now or later, and what stands in its way.
//!
//! The job in mind is the smallest there can be: the devices, one CPU and 1 MiB on each node, for a minute. It may name
//! any partition, account, QOS and reservation that is open to the user. Admission and the selector judge it as they
//! would a real one, on a snapshot. The jobs that wait are not counted, and nothing is preempted.

use std::sync::Arc;

use conf::PartitionState;
use proto::{Caller, Component, JobKind, Time};
use select_tres::{FOREVER, Fenced, Holding, Lack, NodeId, NodeSet, Resources, Room};

use crate::admission::{Admission, Bar, Machines};
use crate::capacity::Capacity;
use crate::description::{Site, Spec};
use crate::model::{Demand, Partition, Reservation};
use crate::snapshot::Snapshot;

/// How many rounds of reservations a search for a start passes over.
const MOST_ROUNDS: usize = 64;

#[derive(Clone, Debug)]
pub enum Hindrance {
    NoPartition,
    /// A state, rule or limit of a partition that is not listed for the user, and so is not named.
    Unlisted,
    PartitionState(Arc<Partition>),
    /// A rule of the partition or of the user's accounts, in a sentence.
    Rule(String),
    Limit(String),
    /// Unnamed where a reservation has only part of the node.
    Reserved(Option<Arc<Reservation>>),
    /// For a job that heals, or that others are giving way to.
    Kept,
    Lack(Lack),
}

impl Hindrance {
    /// Of several ways to a node, the one that comes nearest is told.
    fn nearness(&self) -> u8 {
        match self {
            Self::NoPartition => 0,
            Self::Unlisted => 1,
            Self::Rule(_) => 2,
            Self::PartitionState(_) => 3,
            Self::Limit(_) => 4,
            Self::Reserved(_) => 5,
            Self::Kept => 6,
            Self::Lack(_) => 7,
        }
    }

    fn nearer(self, other: Self) -> Self {
        if other.nearness() > self.nearness() { other } else { self }
    }
}

/// What a job names to take one way.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Options {
    pub partition: String,
    pub reservation: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
}

/// One partition, within one reservation or outside all.
struct Way {
    options: Options,
    nodes: NodeSet,
    entry: Result<Entry, Hindrance>,
}

/// A way that the rules leave open.
struct Entry {
    demand: Arc<Demand>,
    /// The reservations of others, present and coming, with the nodes that each keeps from the job.
    against: Vec<(Arc<Reservation>, NodeSet)>,
    closed_blocks: NodeSet,
}

/// All the ways of one request.
pub struct Ways(Vec<Way>);

impl Ways {
    pub fn leave_out(&mut self, partitions: &[&str]) {
        self.0.retain(|way| !partitions.contains(&way.options.partition.as_str()));
    }
}

/// When a node could take the job.
pub struct Opening<'a> {
    pub options: &'a Options,
    pub start: Time,
    /// When a reservation would cut the job short.
    pub until: Option<Time>,
}

pub struct Prospects<'a> {
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    /// Nobody in particular: a user who has some account, but no group and no reservation.
    is_stranger: bool,
    now: Time,
    admission: Admission,
    capacity: Capacity,
    kept: NodeSet,
}

impl<'a> Prospects<'a> {
    pub fn new(snapshot: &'a Snapshot, caller: &'a Caller, is_stranger: bool, now: Time) -> Self {
        let reservations = snapshot.reservations.values().map(|reservation| Reservation::clone(reservation));
        let mut capacity = Capacity::new(snapshot.config.clone(), reservations.collect());
        capacity.adopt_published(snapshot.cluster.clone(), snapshot.kept.clone(), &snapshot.nodes, now);
        let mut kept = NodeSet::new();
        for (_, own) in capacity.kept() {
            kept.union_with(&own.spares);
            kept.union_with(&own.wanted);
        }
        let admission = Admission::of_policy(snapshot.policy.clone());
        Self { snapshot, caller, is_stranger, now, admission, capacity, kept }
    }

    /// For a job with this `--gres` and `--nodes`. `is_listed` says whether a hindrance may name a partition.
    pub fn ways(&mut self, gres: &str, node_count: Option<u32>, is_listed: impl Fn(&Partition) -> bool) -> Ways {
        let snapshot = self.snapshot;
        let resources = Resources {
            gres: Some(gres.to_owned()),
            min_nodes: node_count,
            max_nodes: node_count,
            cpus_per_task: Some(1),
            mem_per_node: Some(1),
            ..Resources::default()
        };
        // Root may name any reservation, but one that is for others is not thereby free.
        let is_open = |reservation: &&Arc<Reservation>| {
            !self.is_stranger
                && reservation.is_active(self.now)
                && reservation.is_open_to(&snapshot.policy.ledger, self.caller)
        };
        let open: Vec<String> = snapshot.reservations.values().filter(is_open).map(|it| it.name.clone()).collect();
        let mut ways = Vec::new();
        for partition in snapshot.policy.partitions.iter() {
            let mut outside = self.way(&resources, partition, None);
            if outside.entry.is_err() && !is_listed(partition) {
                outside.entry = Err(Hindrance::Unlisted);
            }
            ways.push(outside);
            for name in &open {
                ways.extend(Some(self.way(&resources, partition, Some(name))).filter(|way| way.entry.is_ok()));
            }
        }
        Ways(ways)
    }

    /// Under the first of the user's accounts and QOS that passes.
    fn way(&mut self, resources: &Resources, partition: &Arc<Partition>, reservation: Option<&str>) -> Way {
        let name = partition.config.name.clone();
        let plain = Options { partition: name, reservation: reservation.map(Into::into), ..Options::default() };
        let closed = |hindrance| Way { options: plain.clone(), nodes: partition.nodes.clone(), entry: Err(hindrance) };
        if partition.config.state != PartitionState::Up {
            return closed(Hindrance::PartitionState(partition.clone()));
        }
        let mut hindrance = Hindrance::NoPartition;
        for (account, qos) in self.standings() {
            let options = Options { account, qos, ..plain.clone() };
            match self.probe(resources, partition, &options) {
                Ok(demand) => {
                    let nodes = self.capacity.within_reservation(&demand, &partition.nodes);
                    return Way { options, nodes, entry: Ok(self.entry(demand)) };
                }
                Err(Bar::Rule(note)) => hindrance = hindrance.nearer(Hindrance::Rule(note)),
                Err(Bar::Limit(note)) => hindrance = hindrance.nearer(Hindrance::Limit(note)),
            }
        }
        closed(hindrance)
    }

    /// The accounts and QOS that the user could name, the defaults first.
    fn standings(&self) -> Vec<(Option<String>, Option<String>)> {
        let ledger = &self.snapshot.policy.ledger;
        let mut standings = vec![(None, None)];
        if self.is_stranger {
            return standings;
        }
        for membership in ledger.memberships(ledger.name_of(self.caller)) {
            let account = membership.accounts.first().map(|&account| account.to_owned());
            standings.push((account.clone(), None));
            standings.extend(membership.qos.iter().map(|&qos| (account.clone(), Some(qos.to_owned()))));
        }
        standings
    }

    fn probe(&mut self, resources: &Resources, partition: &Partition, options: &Options) -> Result<Arc<Demand>, Bar> {
        let site = Site { jobs: &self.snapshot.config.jobs, partition: Some(&options.partition), is_operator: false };
        let component = Component { resources: resources.clone(), ..Component::default() };
        let mut spec = Spec::submitted(self.caller, JobKind::Batch, 0, component, &site)
            .map_err(|refusal| Bar::Rule(refusal.phrase))?;
        spec.details.asked_time_limit = Some(1);
        spec.details.account.clone_from(&options.account);
        spec.details.qos.clone_from(&options.qos);
        spec.details.reservation.clone_from(&options.reservation);
        // The user may submit from any host that the partition allows.
        if let Some(host) = partition.config.alloc_nodes.iter().flatten().next() {
            spec.submit_host = host.as_str().into();
        }
        let machines = Machines { nodes: &self.snapshot.nodes, capacity: &self.capacity };
        self.admission.probe(&mut spec, self.is_stranger, machines, self.now)
    }

    fn entry(&self, demand: Arc<Demand>) -> Entry {
        let cluster = &self.snapshot.cluster;
        let against = self.capacity.reservations_against(&demand, FOREVER, self.now).into_iter();
        let against = against.filter_map(|(reservation, nodes)| {
            let reservation = self.snapshot.reservations.get(&reservation.name)?.clone();
            Some((reservation, cluster.closed_beside(&demand.request, &nodes)))
        });
        Entry { against: against.collect(), closed_blocks: cluster.closed_blocks(&demand.request), demand }
    }

    /// What keeps the job from a node that is in service or, with a `place`, from that device of it.
    pub fn hindrance(&self, ways: &Ways, node: NodeId, place: Option<u32>) -> Option<Hindrance> {
        let mut nearest = Hindrance::NoPartition;
        for way in ways.0.iter().filter(|way| way.nodes.contains(node)) {
            nearest = nearest.nearer(match &way.entry {
                Ok(entry) => self.hindrance_within(entry, node, place)?,
                Err(hindrance) => hindrance.clone(),
            });
        }
        Some(nearest)
    }

    fn hindrance_within(&self, entry: &Entry, node: NodeId, place: Option<u32>) -> Option<Hindrance> {
        let demand = &entry.demand;
        if let Some((reservation, start, _)) = self.next_reserved(entry, node, self.now)
            && start < self.now + demand.duration()
        {
            return Some(Hindrance::Reserved(Some(reservation.clone())));
        }
        if self.kept.contains(node) {
            return Some(Hindrance::Kept);
        }
        if entry.closed_blocks.contains(node) {
            return Some(Hindrance::Lack(Lack::Solitude));
        }
        let judge = |fenced: &Fenced| {
            let room = self.room(demand, node, fenced, |_| true);
            // The caller has seen that no job holds it.
            let is_earmarked = place.is_some_and(|place| !room.idle.contains(place));
            if is_earmarked { Some(Hindrance::Kept) } else { room.lack.map(Hindrance::Lack) }
        };
        let fenced = self.capacity.fenced_from(demand, self.now);
        let hindrance = judge(&fenced)?;
        let is_for_a_fence = !fenced.fences.is_empty() && judge(&Fenced::default()).is_none();
        Some(if is_for_a_fence { Hindrance::Reserved(None) } else { hindrance })
    }

    fn room(&self, demand: &Demand, node: NodeId, fenced: &Fenced, stays: impl Fn(&Holding) -> bool) -> Room {
        self.snapshot.cluster.room(&demand.request, self.caller.uid, node, fenced, stays)
    }

    /// The first round, not over at `from`, of the reservations that keep the node from the job.
    fn next_reserved<'e>(
        &self,
        entry: &'e Entry,
        node: NodeId,
        from: Time,
    ) -> Option<(&'e Arc<Reservation>, Time, Time)> {
        let on_node = entry.against.iter().filter(|(_, nodes)| nodes.contains(node));
        let rounds = on_node.filter_map(|(reservation, _)| {
            let (start, end) = self.capacity.round_from(reservation, from)?;
            Some((reservation, start, end))
        });
        rounds.min_by_key(|&(_, start, _)| start)
    }

    /// The first start on a node that is in service, going by time limits. `end_of` says when a holding leaves, and
    /// `is_known` whether a reservation's times may be used.
    pub fn opening<'w>(
        &self,
        ways: &'w Ways,
        node: NodeId,
        end_of: impl Fn(&Holding) -> Time,
        is_known: impl Fn(&Reservation) -> bool,
    ) -> Option<Opening<'w>> {
        let mut ends: Vec<Time> = self.snapshot.cluster.claims_on(node).map(&end_of).collect();
        ends.retain(|&end| end < FOREVER);
        ends.sort_unstable();
        let opening_by = |way: &'w Way| {
            let entry = way.entry.as_ref().ok()?;
            if !way.nodes.contains(node) || self.kept.contains(node) || entry.closed_blocks.contains(node) {
                return None;
            }
            let demand = &entry.demand;
            let fits_after = |gone_by: Time| {
                let fenced = self.capacity.fenced_from(demand, gone_by.max(self.now));
                self.room(demand, node, &fenced, |holding| end_of(holding) > gone_by).lack.is_none()
            };
            // A job that is past its end may leave at any moment, but has not yet.
            let vacant = if fits_after(Time::MIN) {
                self.now
            } else {
                ends.iter().copied().find(|&end| fits_after(end))?.max(self.now + 1)
            };
            let (start, until) = self.between_reservations(entry, node, vacant, &is_known)?;
            let own_end = self.capacity.reservation_end(demand);
            let until = until.into_iter().chain(own_end).min();
            own_end.is_none_or(|end| start < end).then_some(Opening { options: &way.options, start, until })
        };
        ways.0.iter().filter_map(opening_by).min_by_key(|opening| opening.start)
    }

    /// The first time from `start` on at which the job meets no reservation, and when the next one begins.
    fn between_reservations(
        &self,
        entry: &Entry,
        node: NodeId,
        mut start: Time,
        is_known: impl Fn(&Reservation) -> bool,
    ) -> Option<(Time, Option<Time>)> {
        for _ in 0..MOST_ROUNDS {
            let Some((reservation, begins, ends)) = self.next_reserved(entry, node, start) else {
                return Some((start, None));
            };
            if begins >= start + entry.demand.duration() {
                return Some((start, is_known(reservation).then_some(begins)));
            }
            if !is_known(reservation) {
                return None;
            }
            start = ends;
        }
        None
    }
}
