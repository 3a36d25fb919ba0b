//! A search for victims that fails has looked at every job on offer. Among many running jobs, it is therefore repeated
//! once a second at most, however many of them end.

use std::collections::BTreeSet;

use proto::Time;

use super::status::BucketId;
use crate::site::Site;
use crate::timers::{Timer, Timers};

const MANY_RUNNING: usize = 5000;

#[derive(Default)]
pub(super) struct FailedSearches {
    second: Time,
    buckets: BTreeSet<BucketId>,
}

impl FailedSearches {
    pub fn note(&mut self, site: &Site, bucket: BucketId) {
        if std::mem::replace(&mut self.second, site.now) != site.now {
            self.buckets.clear();
        }
        if site.capacity.cohorts().job_count() >= MANY_RUNNING {
            self.buckets.insert(bucket);
        }
    }

    /// True if the bucket's next search must wait. The scheduler is then woken for it.
    pub fn put_off(&self, site: &Site, timers: &mut Timers, bucket: BucketId) -> bool {
        let must_wait = self.second == site.now && self.buckets.contains(&bucket);
        if must_wait {
            timers.set_no_later_than(Timer::Schedule, site.now + 1);
        }
        must_wait
    }
}
