//! Which jobs hold which IMEX channels.

use std::collections::{BTreeMap, BTreeSet};

use proto::JobId;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Channels {
    /// How many there are, if the site gives jobs any.
    count: Option<u32>,
    free: BTreeSet<u32>,
    by_job: BTreeMap<JobId, u32>,
    /// How many jobs have each. The components of a heterogeneous job share one.
    holders: BTreeMap<u32, u32>,
}

impl Channels {
    pub(super) fn new(count: Option<u32>) -> Self {
        Self { count, free: (1..=count.unwrap_or(0)).collect(), by_job: BTreeMap::new(), holders: BTreeMap::new() }
    }

    /// Jobs keep the channels that they have.
    pub(super) fn set_count(&mut self, count: Option<u32>) {
        if std::mem::replace(&mut self.count, count) != count {
            self.free = (1..=count.unwrap_or(0)).filter(|channel| !self.holders.contains_key(channel)).collect();
        }
    }

    /// Whether a job must wait for one.
    pub fn are_all_taken(&self) -> bool {
        self.count.is_some() && self.free.is_empty()
    }

    /// The channel for a job that starts now, as one of this gang.
    pub fn choose(&self, mut gang: impl Iterator<Item = JobId>) -> Option<u32> {
        gang.find_map(|job| self.by_job.get(&job)).or(self.free.first()).copied()
    }

    pub(super) fn take(&mut self, job: JobId, channel: u32) {
        self.give_back(job);
        self.by_job.insert(job, channel);
        *self.holders.entry(channel).or_default() += 1;
        self.free.remove(&channel);
    }

    pub(super) fn give_back(&mut self, job: JobId) {
        let Some(channel) = self.by_job.remove(&job) else { return };
        let Some(holders) = self.holders.get_mut(&channel) else { return };
        *holders -= 1;
        if *holders > 0 {
            return;
        }
        self.holders.remove(&channel);
        // The count may have been lowered while the job ran.
        if self.count.is_some_and(|count| channel <= count) {
            self.free.insert(channel);
        }
    }
}
