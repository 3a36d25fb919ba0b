//! What the scheduler publishes of the queue. A clone shares all that does not change.

use imbl::{OrdMap, OrdSet};
use proto::{JobId, Time};
use smallvec::SmallVec;

use crate::reason::Reason;

/// Names a set of waiting jobs that differ in nothing but their age.
pub(super) type BucketId = u64;

#[derive(Clone, Default)]
pub struct QueueStatus {
    /// Each queued job's buckets, one for each partition that it can use.
    pub(super) buckets: OrdMap<JobId, SmallVec<[BucketId; 2]>>,
    /// Buckets that wait for something other than their turn.
    pub(super) stalled: OrdMap<BucketId, Reason>,
    /// Jobs whose turn it is, and that do not fit.
    pub(super) short_of_resources: OrdSet<JobId>,
    pub(super) estimates: OrdMap<JobId, Estimate>,
    /// After a restart, the jobs from this id on may have yet to be put in the queue.
    pub(super) intake_from: Option<JobId>,
}

/// When and where backfill has planned a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub start: Time,
    pub nodelist: String,
}

impl QueueStatus {
    pub fn estimates(&self) -> &OrdMap<JobId, Estimate> {
        &self.estimates
    }

    pub(crate) fn is_filling(&self) -> bool {
        self.intake_from.is_some()
    }

    /// Of a gang, only the first job is.
    pub(crate) fn is_queued(&self, job: JobId) -> bool {
        self.buckets.contains_key(&job)
    }

    pub(crate) fn bucket_count(&self, job: JobId) -> usize {
        self.buckets.get(&job).map_or(0, SmallVec::len)
    }

    /// Why a job that is in the queue waits. A stall counts only if it holds in all the job's partitions.
    pub(crate) fn reason(&self, job: JobId) -> Reason {
        // Until the queue is whole, nobody knows whose turn it is.
        if self.is_filling() {
            return Reason::None;
        }
        if self.short_of_resources.contains(&job) {
            return Reason::Resources;
        }
        let buckets = self.buckets.get(&job).into_iter().flatten();
        let stalls: Option<Vec<&Reason>> = buckets.map(|bucket| self.stalled.get(bucket)).collect();
        stalls.and_then(|stalls| stalls.first().copied().cloned()).unwrap_or(Reason::Priority)
    }
}
