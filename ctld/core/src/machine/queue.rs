//! The jobs that could start, in buckets of equal wants. Only the head of each bucket competes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use proto::{JobId, Time};

use super::claims::Kept;
use super::shapes::Lookup;
use super::wants::{Alternative, Lane, Want, Wanted};
use crate::accounts::Tres;
use crate::model::{BucketId, Job, Snapshot};

/// A job's place in its bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    /// Zero where age earns no priority.
    since: Time,
    origin: JobId,
    task: u32,
    pub job: JobId,
}

/// A job's place in the whole queue: the least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    unreserved: bool,
    tier: Reverse<u16>,
    pub priority: Reverse<u32>,
    nice: i32,
    pub entry: Entry,
}

pub(super) type Turn = (Rank, BucketId);

/// What may let a stalled bucket start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wake {
    /// One of this user's jobs has ended.
    User(u32),
    AnyEnd,
    /// A node or a reservation has changed.
    Nodes,
}

pub(super) struct Bucket {
    pub want: Arc<Want>,
    pub tres: Arc<Tres>,
    pub jobs: BTreeSet<Entry>,
    /// Its head's, unless it is stalled.
    rank: Option<Rank>,
    stall: Option<Wake>,
    /// The state of the nodes, by number, in which enough of them were last found to be in service.
    pub nodes_checked: Option<u64>,
    pub kept: Option<Kept>,
}

#[derive(Default)]
pub(super) struct Queue {
    buckets: BTreeMap<BucketId, Bucket>,
    by_want: Lookup<Arc<Want>, BucketId>,
    entries: BTreeMap<JobId, Entry>,
    lanes: BTreeMap<Lane, BTreeSet<Turn>>,
    stalled: BTreeMap<Wake, BTreeSet<BucketId>>,
    last_id: BucketId,
    /// Buckets that have joined the order or moved up in it since the scheduler last looked.
    pub risen: Vec<Turn>,
    /// Likewise, buckets that have gained a job behind their head.
    pub grown: BTreeSet<BucketId>,
}

impl Entry {
    pub fn of(state: &Snapshot, job: &Job) -> Self {
        let priority = &state.config.priority;
        let since = if priority.multifactor && priority.weight_age > 0 { state.aging_since(job) } else { 0 };
        Self { since, origin: job.submitted_id(), task: job.task_index().unwrap_or(u32::MAX), job: job.id }
    }
}

impl Rank {
    pub fn of(state: &Snapshot, want: &Want, tres: &Tres, entry: Entry) -> Self {
        let age = (state.ranked_at - entry.since).max(0);
        let priority =
            want.priority.unwrap_or_else(|| state.ledger.factors(&want.claim(tres), age, want.nice).priority());
        let tier = state.partition(&want.lane.partition).map_or(0, |partition| partition.config.priority_tier);
        let unreserved = want.lane.reservation.is_none();
        let own = Self { unreserved, tier: Reverse(tier), priority: Reverse(priority), nice: want.nice, entry };
        // A heterogeneous job ranks as its lowest component, so that none rides on another's priority.
        let best =
            |choices: &Vec<Alternative>| choices.iter().map(|(want, tres)| Self::of(state, want, tres, entry)).min();
        want.components.iter().filter_map(best).fold(own, Self::max)
    }
}

impl Queue {
    pub fn bucket(&self, id: BucketId) -> Option<&Bucket> {
        self.buckets.get(&id)
    }

    pub fn note_nodes_checked(&mut self, id: BucketId, generation: u64) {
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.nodes_checked = Some(generation);
        }
    }

    pub fn keep(&mut self, id: BucketId, kept: Option<Kept>) {
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.kept = kept;
        }
    }

    /// The bucket, unless it is stalled.
    pub fn competing(&self, id: BucketId) -> Option<&Bucket> {
        self.bucket(id).filter(|bucket| bucket.stall.is_none())
    }

    /// Whether the job is in this bucket, and the bucket in the order.
    pub fn competes(&self, job: JobId, id: BucketId) -> bool {
        self.competing(id).zip(self.entries.get(&job)).is_some_and(|(bucket, entry)| bucket.jobs.contains(entry))
    }

    /// Where a job that [competes](Self::competes) would stand if it were its bucket's head.
    pub fn turn_of(&self, state: &Snapshot, job: JobId, id: BucketId) -> Option<Turn> {
        if !self.competes(job, id) {
            return None;
        }
        let bucket = self.bucket(id)?;
        Some((Rank::of(state, &bucket.want, &bucket.tres, *self.entries.get(&job)?), id))
    }

    /// Whether the job stands in the queue just as it would be put there now.
    pub fn holds(&self, job: &Job, entry: Entry, wants: &[&Wanted]) -> bool {
        let same = |(id, wanted): (&BucketId, &&Wanted)| {
            self.bucket(*id).is_some_and(|bucket| *bucket.want == wanted.want && bucket.tres == wanted.tres)
        };
        self.entries.get(&job.id) == Some(&entry)
            && job.buckets.len() == wants.len()
            && job.buckets.iter().zip(wants).all(same)
    }

    pub fn add(&mut self, state: &Snapshot, entry: Entry, wanted: &Wanted) -> BucketId {
        let id = self.by_want.get(&wanted.want).copied().unwrap_or_else(|| {
            let want = Arc::new(wanted.want.clone());
            self.last_id += 1;
            self.by_want.insert(want.clone(), self.last_id);
            let (tres, jobs) = (wanted.tres.clone(), BTreeSet::new());
            self.buckets.insert(
                self.last_id,
                Bucket { want, tres, jobs, rank: None, stall: None, nodes_checked: None, kept: None },
            );
            self.last_id
        });
        self.entries.insert(entry.job, entry);
        if let Some(bucket) = self.buckets.get_mut(&id) {
            bucket.tres = wanted.tres.clone();
            bucket.jobs.insert(entry);
            if bucket.jobs.first() == Some(&entry) {
                self.rerank(state, id);
            } else {
                self.grown.insert(id);
            }
        }
        id
    }

    /// Gives the buckets that this has emptied.
    pub fn remove(&mut self, state: &Snapshot, job: &Job) -> Vec<BucketId> {
        let Some(entry) = self.entries.remove(&job.id) else { return Vec::new() };
        let mut emptied = Vec::new();
        for &id in &job.buckets {
            let Some(bucket) = self.buckets.get_mut(&id) else { continue };
            let was_head = bucket.jobs.first() == Some(&entry);
            bucket.jobs.remove(&entry);
            let is_empty = bucket.jobs.is_empty();
            if was_head {
                self.rerank(state, id);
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
        self.by_want.remove(&bucket.want);
        if let Some(stalled) = bucket.stall.and_then(|wake| self.stalled.get_mut(&wake)) {
            stalled.remove(&id);
        }
    }

    /// Puts a bucket where its head now belongs, or nowhere if it is empty or stalled.
    fn rerank(&mut self, state: &Snapshot, id: BucketId) {
        let Some(bucket) = self.buckets.get_mut(&id) else { return };
        let head = bucket.jobs.first().filter(|_| bucket.stall.is_none());
        let rank = head.map(|&entry| Rank::of(state, &bucket.want, &bucket.tres, entry));
        let before = std::mem::replace(&mut bucket.rank, rank);
        if before == rank {
            return;
        }
        let lane = &bucket.want.lane;
        if !self.lanes.contains_key(lane) {
            self.lanes.insert(lane.clone(), BTreeSet::new());
        }
        let Some(order) = self.lanes.get_mut(lane) else { return };
        if let Some(before) = before {
            order.remove(&(before, id));
        }
        order.extend(rank.map(|rank| (rank, id)));
        if order.is_empty() {
            self.lanes.remove(lane);
        }
        self.risen.extend(rank.filter(|&rank| before.is_none_or(|before| rank < before)).map(|rank| (rank, id)));
    }

    /// Gives where to go on, if there are more than `most`.
    pub fn rerank_some(&mut self, state: &Snapshot, from: BucketId, most: usize) -> Option<BucketId> {
        let mut ids = self.buckets.range(from..).map(|(&id, _)| id);
        let (now, next) = (ids.by_ref().take(most).collect::<Vec<_>>(), ids.next());
        now.into_iter().for_each(|id| self.rerank(state, id));
        next
    }

    /// Takes a bucket out of the order until it is woken.
    pub fn stall(&mut self, state: &Snapshot, id: BucketId, wake: Wake) {
        if let Some(bucket) = self.buckets.get_mut(&id).filter(|bucket| bucket.stall.is_none()) {
            bucket.stall = Some(wake);
            self.stalled.entry(wake).or_default().insert(id);
            self.rerank(state, id);
        }
    }

    pub fn stalled_count(&self, wake: Wake) -> usize {
        self.stalled.get(&wake).map_or(0, BTreeSet::len)
    }

    pub fn wakes(&self) -> Vec<Wake> {
        self.stalled.keys().copied().collect()
    }

    pub fn wake(&mut self, state: &Snapshot, wake: Wake) {
        for id in self.stalled.remove(&wake).into_iter().flatten() {
            if let Some(bucket) = self.buckets.get_mut(&id) {
                (bucket.stall, bucket.nodes_checked) = (None, None);
            }
            self.rerank(state, id);
        }
    }

    /// Whether every bucket is either stalled or in its lane under its head's rank, and nothing else is there.
    pub fn is_consistent(&self, state: &Snapshot) -> bool {
        let placed = |(id, bucket): (&BucketId, &Bucket)| {
            let head = bucket.jobs.first().map(|&entry| Rank::of(state, &bucket.want, &bucket.tres, entry));
            let in_lane = |rank| self.lanes.get(&bucket.want.lane).is_some_and(|order| order.contains(&(rank, *id)));
            let listed = |entry: &Entry| {
                state.jobs.get(&entry.job).is_some_and(|job| job.is_pending() && job.buckets.contains(id))
            };
            bucket.jobs.iter().all(listed)
                && match bucket.stall {
                    Some(wake) => head.is_some() && self.stalled.get(&wake).is_some_and(|stalled| stalled.contains(id)),
                    None => head.is_some_and(in_lane),
                }
        };
        let ordered: usize =
            self.lanes.values().map(BTreeSet::len).chain(self.stalled.values().map(BTreeSet::len)).sum();
        self.buckets.iter().all(placed) && ordered == self.buckets.len() && self.by_want.len() == self.buckets.len()
    }

    /// The first bucket after `cursor`, in the lanes that pass `open`.
    pub fn next(&self, cursor: Option<Turn>, open: impl Fn(&Lane) -> bool) -> Option<Turn> {
        let range = (cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let lanes = self.lanes.iter().filter(|(lane, _)| open(lane));
        lanes.filter_map(|(_, order)| order.range(range).next().copied()).min()
    }
}
