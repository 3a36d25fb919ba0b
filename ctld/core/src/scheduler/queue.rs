//! The jobs that could start, in buckets of equal gangs. Only the head of each bucket competes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Bound;
use std::sync::Arc;

use foldhash::fast::RandomState;
use proto::JobId;
use select_tres::NodeSet;

use super::circles::Circles;
use super::entries::Entries;
pub(super) use super::entries::Entry;
use super::status::BucketId;
use crate::model::{Demand, Gang, Lane};
use crate::site::Site;

/// A job's place in the whole queue: the least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    unreserved: bool,
    tier: Reverse<u16>,
    claim_on_idle: Reverse<u16>,
    pub priority: Reverse<u32>,
    nice: i32,
    pub entry: Entry,
}

/// A job's rank in one of its buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub rank: Rank,
    pub bucket: BucketId,
}

/// What may let a stalled bucket start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wake {
    /// One of this user's jobs has ended.
    User(u32),
    /// This account's guarantee has more room.
    Share(u32),
    AnyEnd,
    /// A node or a reservation has changed.
    Nodes,
}

/// The nodes that are kept for a bucket's head, which has no planned start.
#[derive(Clone, Debug)]
pub(super) struct KeptNodes {
    /// For each part of the gang.
    pub nodes: Vec<NodeSet>,
    /// How many jobs have passed it on other nodes since it was last given more.
    pub overtaken: u32,
}

pub(super) struct Bucket {
    pub gang: Arc<Gang>,
    pub jobs: Entries,
    /// Its head's, unless it is stalled.
    rank: Option<Rank>,
    stall: Option<Wake>,
    /// The state of the nodes, by number, in which enough of them were last found to be in service.
    pub nodes_checked: Option<u64>,
    pub kept: Option<Box<KeptNodes>>,
}

#[derive(Default)]
pub(super) struct Queue {
    buckets: BTreeMap<BucketId, Box<Bucket>>,
    /// Under their gangs' hashes. A hash table would stop the core each time that it grew.
    by_gang: BTreeSet<(u64, BucketId)>,
    /// Its seed decides nothing, and is random because users choose the gangs.
    hasher: RandomState,
    entries: BTreeMap<JobId, Entry>,
    lanes: BTreeMap<Lane, BTreeSet<Turn>>,
    stalled: BTreeMap<Wake, BTreeSet<BucketId>>,
    last_id: BucketId,
    /// Buckets that have joined the order or moved up in it since the scheduler last looked.
    risen: Vec<Turn>,
    /// Likewise, buckets that have gained a job behind their head.
    grown: BTreeSet<BucketId>,
    pub circles: Circles<Turn>,
}

impl Bucket {
    fn empty(gang: Arc<Gang>) -> Self {
        Self { gang, jobs: Entries::default(), rank: None, stall: None, nodes_checked: None, kept: None }
    }
}

impl Rank {
    /// A gang ranks as its lowest part, so that none rides on another's priority.
    pub fn of(site: &Site, gang: &Gang, entry: Entry) -> Self {
        let of_demand = |demand: &Arc<Demand>| Self::of_demand(site, demand, entry);
        let later = gang.parts().iter().skip(1).filter_map(|part| part.iter().map(of_demand).min());
        later.fold(of_demand(gang.first()), Self::max)
    }

    fn of_demand(site: &Site, demand: &Demand, entry: Entry) -> Self {
        let policy = site.admission;
        let age = (policy.ranked_at - entry.since).max(0);
        let priority =
            demand.priority.unwrap_or_else(|| policy.ledger.factors(&demand.claim(), age, demand.nice).priority());
        let tier = policy.partition(&demand.lane.partition).map_or(0, |partition| partition.config.priority_tier);
        let unreserved = demand.lane.reservation.is_none();
        let claim_on_idle = Reverse(policy.claim_on_idle(demand));
        Self { unreserved, tier: Reverse(tier), claim_on_idle, priority: Reverse(priority), nice: demand.nice, entry }
    }
}

impl Turn {
    pub fn job(self) -> JobId {
        self.rank.entry.job
    }
}

impl Queue {
    pub fn bucket(&self, id: BucketId) -> Option<&Bucket> {
        self.buckets.get(&id).map(Box::as_ref)
    }

    pub fn gang(&self, id: BucketId) -> Option<Arc<Gang>> {
        self.bucket(id).map(|bucket| bucket.gang.clone())
    }

    pub fn note_nodes_checked(&mut self, id: BucketId, generation: u64) {
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.nodes_checked = Some(generation);
        }
    }

    pub fn keep(&mut self, id: BucketId, kept: Option<KeptNodes>) {
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.kept = kept.map(Box::new);
        }
    }

    /// The bucket, unless it is stalled.
    pub fn competing(&self, id: BucketId) -> Option<&Bucket> {
        self.bucket(id).filter(|bucket| bucket.stall.is_none())
    }

    /// Where the job would stand as the bucket's head. Nothing unless it is in the bucket, and the bucket in the order.
    pub fn turn_of(&self, site: &Site, job: JobId, id: BucketId) -> Option<Turn> {
        let bucket = self.competing(id)?;
        let entry = bucket.jobs.get(self.entries.get(&job)?)?;
        Some(Turn { rank: Rank::of(site, &bucket.gang, *entry), bucket: id })
    }

    /// Whether a job that is in these buckets stands just as it would be put in the queue now.
    pub fn holds(&self, buckets: &[BucketId], entry: Entry, gangs: &[Gang]) -> bool {
        let present = buckets.iter().filter_map(|&id| self.bucket(id)).map(|bucket| bucket.gang.as_ref());
        self.entries.get(&entry.job) == Some(&entry) && present.eq(gangs)
    }

    pub fn add(&mut self, site: &Site, entry: Entry, gang: Gang) -> BucketId {
        let id = self.bucket_for(gang);
        self.entries.insert(entry.job, entry);
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.jobs.insert(entry);
            if bucket.jobs.first() == Some(&entry) {
                self.rerank(site, id);
            } else {
                self.grown.insert(id);
            }
        }
        id
    }

    /// Finds the gang's bucket, or adds one.
    fn bucket_for(&mut self, gang: Gang) -> BucketId {
        let hash = self.hasher.hash_one(&gang);
        for &(_, id) in self.by_gang.range((hash, 0)..=(hash, BucketId::MAX)) {
            if self.bucket(id).is_some_and(|bucket| *bucket.gang == gang) {
                return id;
            }
        }
        self.last_id += 1;
        self.by_gang.insert((hash, self.last_id));
        self.buckets.insert(self.last_id, Box::new(Bucket::empty(Arc::new(gang))));
        self.last_id
    }

    /// Copies some of a bucket's jobs, with the bucket's place in the order.
    pub fn copy_from(&mut self, other: &Self, id: BucketId, entries: impl IntoIterator<Item = Entry>) {
        let Some(Bucket { gang, rank: Some(rank), kept, .. }) = other.bucket(id) else { return };
        let bucket = self.buckets.entry(id).or_insert_with(|| {
            self.lanes.entry(gang.first().lane.clone()).or_default().insert(Turn { rank: *rank, bucket: id });
            Box::new(Bucket { rank: Some(*rank), kept: kept.clone(), ..Bucket::empty(gang.clone()) })
        });
        for entry in entries {
            bucket.jobs.insert(entry);
            self.entries.insert(entry.job, entry);
        }
    }

    /// Gives the buckets that this has emptied.
    pub fn remove(&mut self, site: &Site, job: JobId, buckets: &[BucketId]) -> Vec<BucketId> {
        let Some(entry) = self.entries.remove(&job) else { return Vec::new() };
        let mut emptied = Vec::new();
        for &id in buckets {
            let Some(bucket) = self.buckets.get_mut(&id) else { continue };
            let was_head = bucket.jobs.first() == Some(&entry);
            bucket.jobs.remove(&entry);
            let is_empty = bucket.jobs.is_empty();
            if was_head {
                self.rerank(site, id);
            }
            if is_empty {
                self.discard(id);
                emptied.push(id);
            }
        }
        emptied
    }

    fn discard(&mut self, id: BucketId) {
        let Some(bucket) = self.buckets.remove(&id) else { return };
        self.by_gang.remove(&(self.hasher.hash_one(&*bucket.gang), id));
        if let Some(stalled) = bucket.stall.and_then(|wake| self.stalled.get_mut(&wake)) {
            stalled.remove(&id);
        }
    }

    /// Puts a bucket where its head now belongs, or nowhere if it is empty or stalled.
    fn rerank(&mut self, site: &Site, id: BucketId) {
        let Some(bucket) = self.buckets.get_mut(&id) else { return };
        let head = if bucket.stall.is_none() { bucket.jobs.first() } else { None };
        let rank = head.map(|&entry| Rank::of(site, &bucket.gang, entry));
        let before = std::mem::replace(&mut bucket.rank, rank);
        self.circles.place(site, id, &bucket.gang, rank.map(|rank| Turn { rank, bucket: id }));
        if before == rank {
            return;
        }
        let lane = &bucket.gang.first().lane;
        let order = self.lanes.entry(lane.clone()).or_default();
        if let Some(rank) = before {
            order.remove(&Turn { rank, bucket: id });
        }
        if let Some(rank) = rank {
            order.insert(Turn { rank, bucket: id });
            if before.is_none_or(|before| rank < before) {
                self.risen.push(Turn { rank, bucket: id });
            }
        }
        if order.is_empty() {
            self.lanes.remove(lane);
        }
    }

    /// Gives where to go on, if there are more than `most`.
    pub fn rerank_some(&mut self, site: &Site, from: BucketId, most: usize) -> Option<BucketId> {
        let mut ids = self.buckets.range(from..).map(|(&id, _)| id);
        let slice: Vec<BucketId> = ids.by_ref().take(most).collect();
        let next = ids.next();
        for id in slice {
            self.rerank(site, id);
        }
        next
    }

    pub fn has_risen(&self) -> bool {
        !self.risen.is_empty()
    }

    pub fn take_risen(&mut self) -> Vec<Turn> {
        std::mem::take(&mut self.risen)
    }

    pub fn take_grown(&mut self) -> BTreeSet<BucketId> {
        std::mem::take(&mut self.grown)
    }

    /// Takes a bucket out of the order until it is woken.
    pub fn stall(&mut self, site: &Site, id: BucketId, wake: Wake) {
        if let Some(bucket) = self.buckets.get_mut(&id).filter(|bucket| bucket.stall.is_none()) {
            bucket.stall = Some(wake);
            self.stalled.entry(wake).or_default().insert(id);
            self.rerank(site, id);
        }
    }

    pub fn stalled_count(&self, wake: Wake) -> usize {
        self.stalled.get(&wake).map_or(0, BTreeSet::len)
    }

    pub fn wakes(&self) -> impl Iterator<Item = Wake> + '_ {
        self.stalled.keys().copied()
    }

    pub fn wake(&mut self, site: &Site, wake: Wake) {
        for id in self.stalled.remove(&wake).into_iter().flatten() {
            if let Some(bucket) = self.buckets.get_mut(&id) {
                bucket.stall = None;
                bucket.nodes_checked = None;
            }
            self.rerank(site, id);
        }
    }

    /// The first bucket after `cursor`, in the lanes that pass `is_open`.
    pub fn next(&self, cursor: Option<Turn>, is_open: impl Fn(&Lane) -> bool) -> Option<Turn> {
        let range = (cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let lanes = self.lanes.iter().filter(|(lane, _)| is_open(lane));
        lanes.filter_map(|(_, order)| order.range(range).next().copied()).min()
    }

    /// The buckets above a rank, in order.
    pub fn above(&self, rank: Rank, is_open: impl Fn(&Lane) -> bool) -> impl Iterator<Item = Turn> {
        let turns = std::iter::successors(self.next(None, &is_open), move |&turn| self.next(Some(turn), &is_open));
        turns.take_while(move |turn| turn.rank < rank)
    }

    /// Whether every bucket is either stalled or in its lane under its head's rank, and nothing else is there.
    pub fn is_consistent(&self, site: &Site, waits_in: impl Fn(JobId, BucketId) -> bool) -> bool {
        let is_in_place = |id: BucketId, bucket: &Bucket| {
            let Some(&head) = bucket.jobs.first() else { return false };
            let turn = Turn { rank: Rank::of(site, &bucket.gang, head), bucket: id };
            let is_listed = match bucket.stall {
                Some(wake) => self.stalled.get(&wake).is_some_and(|stalled| stalled.contains(&id)),
                None => self.lanes.get(&bucket.gang.first().lane).is_some_and(|order| order.contains(&turn)),
            };
            is_listed && bucket.jobs.iter().all(|entry| waits_in(entry.job, id))
        };
        let listed: usize =
            self.lanes.values().map(BTreeSet::len).chain(self.stalled.values().map(BTreeSet::len)).sum();
        self.buckets.iter().all(|(&id, bucket)| is_in_place(id, bucket))
            && listed == self.buckets.len()
            && self.by_gang.len() == self.buckets.len()
    }
}
