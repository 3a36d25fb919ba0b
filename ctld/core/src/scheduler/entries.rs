//! The jobs of one bucket, in their order.

use std::collections::{BTreeSet, btree_set};
use std::iter::Chain;
use std::ops::RangeBounds;

use proto::{JobId, Time};

use crate::model::Job;
use crate::site::Site;

/// A job's place in its bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    /// Zero where age earns no priority.
    pub since: Time,
    origin: JobId,
    task: u32,
    pub job: JobId,
}

impl Entry {
    pub fn of(site: &Site, job: &Job) -> Self {
        let priority = &site.config.priority;
        let since = if priority.multifactor && priority.weight_age > 0 { site.admission.aging_since(job) } else { 0 };
        Self { since, origin: job.submitted_id(), task: job.task_index().unwrap_or(u32::MAX), job: job.id }
    }
}

/// A job that is like no other has a bucket to itself, and a tree would take ten times the room of its one entry.
#[derive(Clone)]
pub(super) enum Entries {
    One(Entry),
    Any(BTreeSet<Entry>),
}

pub(super) type Iter<'a> = Chain<std::option::IntoIter<&'a Entry>, btree_set::Range<'a, Entry>>;

impl Default for Entries {
    fn default() -> Self {
        Self::Any(BTreeSet::new())
    }
}

impl Entries {
    pub fn insert(&mut self, entry: Entry) {
        match self {
            Self::One(other) => *self = Self::Any(BTreeSet::from([*other, entry])),
            Self::Any(set) if set.is_empty() => *self = Self::One(entry),
            Self::Any(set) => {
                set.insert(entry);
            }
        }
    }

    pub fn remove(&mut self, entry: &Entry) {
        match self {
            Self::One(only) if only == entry => *self = Self::default(),
            Self::One(_) => {}
            Self::Any(set) => {
                set.remove(entry);
            }
        }
    }

    pub fn first(&self) -> Option<&Entry> {
        match self {
            Self::One(only) => Some(only),
            Self::Any(set) => set.first(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    pub fn get(&self, entry: &Entry) -> Option<&Entry> {
        self.range(*entry..=*entry).next()
    }

    pub fn iter(&self) -> Iter<'_> {
        self.range(..)
    }

    pub fn range(&self, range: impl RangeBounds<Entry>) -> Iter<'_> {
        let (only, others) = match self {
            Self::One(only) => (range.contains(only).then_some(only), Default::default()),
            Self::Any(set) => (None, set.range(range)),
        };
        only.into_iter().chain(others)
    }
}

impl<'a> IntoIterator for &'a Entries {
    type Item = &'a Entry;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}
