//! What earlier searches have learnt of when nodes open.
//!
//! A promise only puts openings off, and so does a greater need. So a time before which a node was of no use stays true
//! for similar requests, until the node changes or a promise on it is taken back.

use std::collections::BTreeMap;

use crate::fit::allowance::{Allowances, Counts};
use crate::{Cluster, NodeId, NodeSet, Time};

const MOST_NEEDS: usize = 64;

/// The least that a request needs of any node, rounded down so that similar requests have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    pub counts: Counts,
    pub duration: i64,
}

fn rounded_down(number: u64) -> u64 {
    number.checked_ilog2().map_or(0, |exponent| 1 << exponent)
}

impl Need {
    pub fn new(cluster: &Cluster, allowances: &Allowances, candidates: &NodeSet, duration: i64) -> Self {
        let by_class = cluster.classes_of(candidates).filter_map(|members| allowances.counts_on(&members.class));
        let least = by_class.reduce(Counts::least).unwrap_or_default();
        let cpus = rounded_down(least.cpus.into()) as u32;
        let counts = Counts { cpus, memory_mb: rounded_down(least.memory_mb), ..least };
        Self { counts, duration: rounded_down(duration.max(1) as u64) as i64 }
    }

    fn is_within(&self, other: &Self) -> bool {
        self.counts.least(other.counts) == self.counts && self.duration <= other.duration
    }
}

/// For one need: by node, a time before which it does not open.
#[derive(Clone, Debug, Default)]
pub(super) struct NoSooner(Vec<Time>);

impl NoSooner {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, id: NodeId) -> Time {
        self.0.get(id as usize).copied().unwrap_or(Time::MIN)
    }

    pub fn set(&mut self, id: NodeId, time: Time) {
        self.0.resize(self.0.len().max(id as usize + 1), Time::MIN);
        self.0[id as usize] = time;
    }

    fn raise_to(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), Time::MIN);
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = (*own).max(*other);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bounds {
    /// What they hold for, and from when on.
    cluster: Cluster,
    now: Time,
    by_need: BTreeMap<Need, NoSooner>,
}

impl Bounds {
    pub fn is_empty(&self) -> bool {
        self.by_need.is_empty()
    }

    /// What is known for a need, or else for lesser ones. Hand it to [`Self::keep`] afterwards.
    pub fn take(&mut self, cluster: &Cluster, now: Time, need: Need) -> NoSooner {
        if now < self.now {
            self.by_need.clear();
        }
        self.now = now;
        if !self.by_need.is_empty() {
            for id in cluster.changed_since(&self.cluster) {
                self.forget(id);
            }
        }
        self.cluster = cluster.clone();
        self.by_need.remove(&need).unwrap_or_else(|| {
            let mut known = NoSooner::default();
            for (_, lesser) in self.by_need.iter().filter(|(other, _)| other.is_within(&need)) {
                known.raise_to(lesser);
            }
            known
        })
    }

    pub fn keep(&mut self, need: Need, known: NoSooner) {
        if !known.is_empty() {
            self.by_need.insert(need, known);
        }
        if self.by_need.len() > MOST_NEEDS {
            self.by_need.pop_last();
        }
    }

    pub fn forget(&mut self, id: NodeId) {
        for known in self.by_need.values_mut() {
            known.set(id, Time::MIN);
        }
    }
}
