//! The owner of the queue: which job starts where. It has the main pass, backfill and preemption.
//!
//! The scheduler only reads the other owners. Each decision comes out as a [`Start`], which the caller carries out
//! before it asks for the next.

mod backfill;
mod circles;
mod cycle;
mod earmarks;
mod entries;
mod explain;
mod failed_searches;
mod intake;
mod kept_nodes;
mod license_plan;
mod offer;
mod owners;
mod pacing;
mod pass;
mod placing;
mod planner;
mod preemption;
mod queue;
mod reclaiming;
mod replacements;
mod shaping;
mod spreading;
mod stalls;
mod start;
mod status;
#[cfg(test)]
mod tests;
mod victim;

use std::collections::BTreeSet;
use std::ops::Deref;

use cycle::Cycle;
use earmarks::Earmarks;
use failed_searches::FailedSearches;
use pacing::Pacing;
pub(crate) use placing::could_ever_fit;
use proto::JobId;
pub(crate) use queue::Wake;
use queue::{Entry, Queue};
pub(crate) use replacements::{find_replacements, find_spares};
use stalls::Stall;
pub(crate) use stalls::span;
pub(crate) use start::{Launch, START_COST, Start};
pub use status::{Estimate, QueueStatus};
pub(crate) use victim::Victim;

use crate::capacity::Capacity;
use crate::io::Millis;
use crate::model::{Gang, Job};
use crate::reason::Reason;
use crate::site::Site;
use status::BucketId;

const REVIEWS_PER_SLICE: usize = 250;
const MOST_SLICES_WITHOUT_STARTS: u32 = 16;
const RERANKS_PER_SLICE: usize = 1500;
/// Waking more stalled buckets than this at once is paced like backfill.
const FEW_STALLED: usize = 64;

#[derive(Default)]
pub(crate) struct Scheduler {
    queue: Queue,
    status: QueueStatus,
    earmarks: Earmarks,
    /// A start with the victims that have yet to be given notice. Nothing else is scheduled until they have.
    half_done: Option<Start>,
    failed_preemptions: FailedSearches,
    failed_reclaims: FailedSearches,
    is_pass_due: bool,
    is_backfill_due: bool,
    /// It is kept after its end, so that new jobs cost no walk down the queue until resources change.
    cycle: Option<Cycle>,
    are_estimates_stale: bool,
    pacing: Pacing,
    wakes: BTreeSet<Wake>,
    /// Every waiting job from this id on has yet to be assessed under a changed policy.
    review_from: Option<JobId>,
    /// The policy has changed again since the review began.
    needs_another_review: bool,
    /// For how many slices the order has been out of date.
    slices_in_review: u32,
    /// Likewise, every bucket from this id on has yet to take its place under new priorities.
    rerank_from: Option<BucketId>,
    /// Jobs that no node could run, which a new node might.
    misfits: BTreeSet<JobId>,
    have_machines_changed: bool,
    /// Rises when a node goes into or out of service.
    nodes_generation: u64,
}

/// Anyone may read the status, and only `Scheduler` changes it.
impl Deref for Scheduler {
    type Target = QueueStatus;

    fn deref(&self) -> &QueueStatus {
        &self.status
    }
}

impl Scheduler {
    /// Puts a job in the queue as each of these gangs or, with none, takes it out for this reason.
    pub fn enqueue(&mut self, site: &Site, job: &Job, gangs: Vec<Gang>, reason: Option<&Reason>) {
        let entry = Entry::of(site, job);
        if let Some(buckets) = self.status.buckets.get(&job.id)
            && self.queue.holds(buckets, entry, &gangs)
        {
            return;
        }
        self.dequeue(site, job);
        if matches!(reason, Some(Reason::BadConstraints | Reason::PartitionConfig)) {
            self.misfits.insert(job.id);
        }
        if !gangs.is_empty() {
            let buckets = gangs.into_iter().map(|gang| self.queue.add(site, entry, gang)).collect();
            self.status.buckets.insert(job.id, buckets);
            self.are_estimates_stale = true;
        }
    }

    pub fn dequeue(&mut self, site: &Site, job: &Job) {
        self.misfits.remove(&job.id);
        if !self.is_queued(job.id) {
            return;
        }
        let buckets = self.status.buckets.remove(&job.id).unwrap_or_default();
        for emptied in self.queue.remove(site, job.id, &buckets) {
            self.status.stalled.remove(&emptied);
        }
        for id in job.gang() {
            self.status.estimates.remove(&id);
        }
        self.status.short_of_resources.remove(&job.id);
        // Those behind it may have been held back for its sake.
        self.resources_changed();
    }

    /// Takes a bucket out of the order, if there is a stall; true if so.
    fn stall(&mut self, site: &Site, bucket: BucketId, stall: Option<Stall>) -> bool {
        let Some(stall) = stall else { return false };
        self.queue.stall(site, bucket, stall.wake);
        self.status.stalled.insert(bucket, stall.reason);
        true
    }

    /// For a bucket that does not fit now: stalls it if it could not fit on the nodes that are left to it either.
    fn stall_for_nodes(&mut self, site: &Site, id: BucketId, gang: &Gang) -> bool {
        if site.awaits_nodes() {
            return false;
        }
        if self.queue.bucket(id).is_some_and(|bucket| bucket.nodes_checked != Some(self.nodes_generation)) {
            if self.stall(site, id, stalls::out_of_service(site, gang)) {
                return true;
            }
            self.queue.note_nodes_checked(id, self.nodes_generation);
        }
        self.stall(site, id, stalls::nodes_reserved(site, gang))
    }

    /// Sets the reason of a bucket that waits in the order.
    fn note_waiting(&mut self, site: &Site, id: BucketId, gang: &Gang) {
        match stalls::licenses(site, gang) {
            Some(stall) => self.status.stalled.insert(id, stall.reason),
            None => self.status.stalled.remove(&id),
        };
    }

    /// For a start that is about to be carried out.
    pub fn note_start(&mut self, start: &Start) {
        // Where the job starts elsewhere than in its earmark, that is left over.
        if !self.earmarks.of(start.first_job()).is_empty() {
            self.earmarks.need_review = true;
            self.is_pass_due = true;
        }
        self.queue.keep(start.bucket, None);
    }

    /// For a start of an array's task that no id is left for.
    pub fn note_no_id(&mut self, site: &Site, start: &Start) {
        let stall = Stall { reason: Reason::MaxJobId, note: "every job id is in use".into(), wake: Wake::AnyEnd };
        self.stall(site, start.bucket, Some(stall));
    }

    /// Keeps the resources of a start for it, until its victims have left.
    pub fn earmark(&mut self, capacity: &mut Capacity, start: Start, now: proto::Time) {
        self.earmarks.add(capacity, start, now);
        self.resources_changed();
    }

    /// For a start that has more victims than one slice can give notice to.
    pub fn put_off(&mut self, start: Start) {
        self.half_done = Some(start);
    }

    pub fn is_half_done(&self) -> bool {
        self.half_done.is_some()
    }

    pub fn take_half_done(&mut self) -> Option<Start> {
        self.is_pass_due |= self.half_done.is_some();
        self.half_done.take().filter(|start| self.still_stands(start))
    }

    pub fn resources_changed(&mut self) {
        self.is_pass_due = true;
        self.is_backfill_due = true;
        self.cycle.take_if(|cycle| cycle.is_done);
    }

    /// For when the order, the reservations or the clock that backfill went by no longer hold.
    pub fn abandon_cycle(&mut self) {
        self.cycle = None;
        self.are_estimates_stale = true;
        self.resources_changed();
    }

    pub fn wake(&mut self, wake: Wake) {
        self.wakes.insert(wake);
    }

    /// A node has gone into or out of service.
    pub fn nodes_changed(&mut self) {
        self.nodes_generation += 1;
        // The next search counts on the victims that have had notice.
        self.half_done = None;
        self.wake(Wake::Nodes);
        self.resources_changed();
    }

    pub fn reservations_changed(&mut self) {
        self.abandon_cycle();
        self.wake(Wake::AnyEnd);
        self.nodes_changed();
    }

    /// A node has other hardware, devices or features.
    pub fn machines_changed(&mut self) {
        self.have_machines_changed = true;
    }

    /// After that: the jobs that no node could run before. Where they are many, a review comes to them instead.
    pub fn take_misfits_to_retry(&mut self) -> Option<Vec<JobId>> {
        if !std::mem::take(&mut self.have_machines_changed) {
            return None;
        }
        if self.misfits.len() > REVIEWS_PER_SLICE {
            self.begin_review();
            return Some(Vec::new());
        }
        Some(self.misfits.iter().copied().collect())
    }

    pub fn knows_machines(&self) -> bool {
        !self.have_machines_changed
    }

    /// Has every waiting job assessed again, in slices.
    pub fn begin_review(&mut self) {
        match self.review_from {
            Some(1..) => self.needs_another_review = true,
            _ => self.review_from = Some(0),
        }
    }

    /// The next slice of jobs to assess. After the last, the buckets are ranked anew.
    pub fn next_to_review(&mut self, site: &Site) -> Vec<JobId> {
        let Some(from) = self.review_from else { return Vec::new() };
        let mut ids = site.jobs.unfinished_ids().range(from..).copied();
        let slice = ids.by_ref().take(REVIEWS_PER_SLICE).collect();
        self.review_from = ids.next();
        if self.review_from.is_none() {
            self.priorities_changed();
            self.review_from = std::mem::take(&mut self.needs_another_review).then_some(0);
        }
        slice
    }

    pub fn priorities_changed(&mut self) {
        self.abandon_cycle();
        self.wakes.extend(self.queue.wakes());
        self.rerank_from = Some(0);
    }

    pub fn is_reviewing(&self) -> bool {
        self.review_from.is_some() || self.rerank_from.is_some() || self.have_machines_changed || self.is_filling()
    }

    /// Jobs wait for a short review, so that they start in the new order. A long one must not stop them all.
    pub fn may_start_jobs(&self) -> bool {
        !self.is_reviewing() || self.slices_in_review > MOST_SLICES_WITHOUT_STARTS
    }

    /// Whether the job still stands in the queue as the gang that the start was chosen for.
    pub fn still_stands(&self, start: &Start) -> bool {
        self.status.buckets.get(&start.first_job()).is_some_and(|buckets| buckets.contains(&start.bucket))
    }

    /// Ranks a slice of buckets, and wakes the stalled ones that are due. Many wake only if `is_rested`.
    pub fn update_order(&mut self, site: &Site, is_rested: bool) {
        if let Some(from) = self.rerank_from {
            self.rerank_from = self.queue.rerank_some(site, from, RERANKS_PER_SLICE);
        }
        self.slices_in_review = if self.is_reviewing() { self.slices_in_review.saturating_add(1) } else { 0 };
        for wake in std::mem::take(&mut self.wakes) {
            let are_many = self.queue.stalled_count(wake) > FEW_STALLED;
            if are_many && !is_rested {
                self.wake(wake);
            } else {
                self.pacing.did_paced_work |= are_many;
                self.queue.wake(site, wake);
            }
        }
        self.note_risen();
        // Behind a head that has its earmark, the turn passes to the next job.
        for id in self.queue.take_grown() {
            let head = self.queue.bucket(id).and_then(|bucket| bucket.jobs.first());
            self.is_pass_due |= head.is_some_and(|head| self.earmarks.cover(site, head.job));
        }
    }

    /// Has the buckets that have joined the order, or moved up in it, looked at.
    fn note_risen(&mut self) {
        for turn in self.queue.take_risen() {
            self.is_pass_due = true;
            match &mut self.cycle {
                Some(cycle) => cycle.add_newcomer(turn),
                None => self.is_backfill_due = true,
            }
        }
    }

    pub fn is_pass_due(&self) -> bool {
        self.is_pass_due || self.half_done.is_some()
    }

    /// Begins a slice of work. True if backfill has rested enough to be part of it.
    pub fn begin_slice(&mut self, now: Millis) -> bool {
        self.pacing.follow_clock(now);
        self.pacing.rested_at() <= now
    }

    /// Books the time that the last slice took; false if it did nothing.
    pub fn end_slice(&mut self, now: Millis, micros: u64) -> bool {
        self.pacing.charge(now, micros)
    }

    pub fn forgo_estimates(&mut self) {
        self.pacing.estimates_due = Millis::MAX;
    }

    /// When there is next something to do, if no input comes first.
    pub fn next_work(&self) -> Option<Millis> {
        if self.is_pass_due() || self.is_reviewing() {
            return Some(Millis::MIN);
        }
        if self.is_backfill_due || self.cycle.as_ref().is_some_and(|cycle| !cycle.is_done) || !self.wakes.is_empty() {
            return Some(self.pacing.rested_at());
        }
        self.are_estimates_stale.then(|| self.pacing.rested_at().max(self.pacing.estimates_due))
    }

    /// Whether the queue's indexes agree with each other and with the jobs.
    pub fn is_consistent(&self, site: &Site) -> bool {
        let waits_in = |id: JobId, bucket: BucketId| {
            site.jobs.get(id).is_some_and(|job| job.is_pending())
                && self.status.buckets.get(&id).is_some_and(|buckets| buckets.contains(&bucket))
        };
        self.queue.is_consistent(site, waits_in)
    }
}
