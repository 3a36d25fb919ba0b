//! Deciding whether a pending job belongs in the queue, and where.

use std::rc::Rc;

use proto::JobId;

use super::Core;
use super::alike::Alike;
use super::ending::Ending;
use super::queue::Entry;
use super::wants::{Prospect, Wanted};
use crate::model::{Job, Outcome, Reason};
use crate::{HistoryEntry, Wait};

impl Core {
    pub(super) fn assess(&mut self, id: JobId, alike: &mut Alike<Rc<[Prospect]>>) {
        let Some(mut job) = self.job(id).filter(|job| job.is_pending()) else { return };
        if job.dependency.is_some() {
            drop(job);
            self.update_dependency(id);
            let Some(updated) = self.job(id) else { return };
            job = updated;
        }
        if job.spec.het.is_some() && self.end_if_incomplete(&job) {
            return;
        }
        job = self.label_waiting_job(job);
        let waits = self.own_wait(&job);
        if waits == Some(Reason::DEPENDENCY_NEVER) && job.reason != waits {
            self.mail(&job, "INVALID_DEPEND");
        }
        if waits == Some(Reason::DEPENDENCY_NEVER) && job.details().kill_on_invalid_dependency {
            return self.end_job(id, Ending { reason: waits, by: None, ..Ending::cancelled(0) });
        }
        if waits.is_some() == job.eligible.is_some() {
            if let Some(wait) = Wait::of(&job, self.now) {
                self.tell_history(HistoryEntry::Wait(wait));
            }
            let eligible = waits.is_none().then_some(self.now);
            job = self.edit_job(id, |job| job.eligible = eligible).unwrap_or(job);
        }
        let throttled = self.state.arrays.get(&job.submitted_id()).is_some_and(|array| array.is_throttled());
        let waits = waits.or(throttled.then_some(Reason::ARRAY_TASK_LIMIT));

        // A heterogeneous job's are changed below, so they are its own.
        let mut prospects: Rc<[Prospect]> = match job.spec.het {
            Some(_) => self.wants(&job.spec).into(),
            None => alike.get(&job.spec, || self.wants(&job.spec).into()),
        };
        if let Some(leading) = Prospect::leading(&prospects) {
            self.adopt(&job, leading);
        }
        let is_fit = waits.is_none() && prospects.iter().any(|prospect| prospect.usable().is_some());
        let competes = is_fit
            && (job.spec.het.is_none()
                || Rc::get_mut(&mut prospects).is_some_and(|own| self.speaks_for_components(&job, own)));
        self.unassessed.extend(job.is_later_component().then(|| job.first_component()));
        let usable: Vec<&Wanted> = prospects.iter().filter_map(Prospect::usable).filter(|_| competes).collect();
        let entry = Entry::of(&self.state, &job);
        if self.queue.holds(&job, entry, &usable) {
            return;
        }
        // It is about to be changed, and would be copied first if it were held here.
        drop(job);
        self.dequeue(id);
        let unfit = || prospects.iter().find_map(|prospect| prospect.unfit.as_ref()).map(|unfit| unfit.reason.clone());
        let reason = if is_fit { None } else { waits.or_else(unfit) };
        let buckets = usable.iter().map(|wanted| self.queue.add(&self.state, entry, wanted)).collect();
        self.scheduler
            .note_misfit(id, reason == Some(Reason::BAD_CONSTRAINTS) || reason == Some(Reason::PARTITION_CONFIG));
        self.scheduler.estimates_stale |= !usable.is_empty();
        self.annotate_job(id, |job| (job.buckets, job.reason) = (buckets, reason));
    }

    /// What holds the job back whatever the cluster does.
    fn own_wait(&self, job: &Job) -> Option<Reason> {
        let dependency = job.dependency.as_ref().map(|dependency| dependency.outcome());
        match (job.hold, dependency) {
            (Some(hold), _) => Some(hold.reason()),
            (None, Some(Outcome::Failed)) => Some(Reason::DEPENDENCY_NEVER),
            (None, Some(Outcome::Unfulfilled)) => Some(Reason::DEPENDENCY),
            _ if !job.lingers_on().is_empty() => Some(Reason::CLEANING),
            _ => job.begin.is_some_and(|begin| begin > self.now).then_some(Reason::BEGIN_TIME),
        }
    }

    /// Makes the job show this request, and count under this standing.
    pub(super) fn adopt(&mut self, job: &Job, wanted: &Wanted) {
        let want = &wanted.want;
        if job.standing != want.standing {
            self.state.ledger.retired(job.standing, job.task_count());
            self.state.ledger.submitted(want.standing, job.task_count());
        }
        if (&job.request, &job.requested, job.standing, job.time_limit)
            != (&want.request, &wanted.tres, want.standing, want.time_limit)
        {
            self.annotate_job(job.id, |job| {
                (job.request, job.requested) = (want.request.clone(), wanted.tres.clone());
                (job.standing, job.time_limit) = (want.standing, want.time_limit);
            });
        }
    }

    pub(super) fn dequeue(&mut self, id: JobId) {
        self.scheduler.note_misfit(id, false);
        let Some(job) = self.job(id).filter(|job| !job.buckets.is_empty()) else { return };
        for bucket in self.queue.remove(&self.state, &job) {
            self.state.stalled.remove(&bucket);
        }
        for id in job.spec.het.map_or(id..id.saturating_add(1), |het| het.ids()) {
            self.state.estimates.remove(&id);
        }
        self.state.short_of_resources.remove(&id);
        // Those behind it may have been held back for its sake.
        self.scheduler.resources_changed();
        drop(job);
        self.annotate_job(id, |job| job.buckets.clear());
    }
}
