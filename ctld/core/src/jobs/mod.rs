//! The owner of jobs: each job's description and life cycle, arrays and dependencies.
//!
//! A change to a job notes what must be looked at again: whether the job belongs in the queue, and when its timer is due.

mod arrays;
mod backlog;
mod dependencies;
mod dependents;
mod healing;
mod import;
mod namesakes;
mod reconfigure;
mod table;
mod targets;
mod term_lists;
#[cfg(test)]
mod tests;
mod throttles;
mod timing;
mod transitions;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

use backlog::Backlog;
use conf::Config;
use dependents::Dependents;
use proto::{JobId, JobKey, Time};
pub use table::JobTable;
use term_lists::TermLists;
use throttles::Throttles;
pub(crate) use timing::Due;

use crate::change::{Change, HistoryEntry, Wait};
use crate::context::Context;
use crate::description::{Spec, SpecParts};
use crate::model::{Array, Demand, Dependency, Hold, Job, NodeName, Outcome, Phase, Run};
use crate::reason::Reason;

pub(crate) struct Jobs {
    config: Arc<Config>,
    table: JobTable,
    dependents: Dependents,
    lists: TermLists,
    throttles: Throttles,
    backlog: Backlog,
    /// The job that each user's request id made.
    submissions: BTreeMap<(u32, u64), JobId>,
    /// Where an attempt that was given up may still be running, by `Run::lingers_on`.
    lingering: BTreeSet<(NodeName, JobId)>,
    shared_parts: SpecParts,
    /// Waiting jobs whose place in the queue may be out of date.
    to_assess: BTreeSet<JobId>,
    /// Jobs whose timer may be out of date.
    to_time: BTreeSet<JobId>,
    /// Jobs that heal, and have changed.
    to_heal: BTreeSet<JobId>,
    unsaved: Unsaved,
}

/// What has changed since the last output.
#[derive(Default)]
struct Unsaved {
    jobs: BTreeSet<JobId>,
    arrays: BTreeSet<JobId>,
    next_id: bool,
}

/// Anyone may read the table, and only `Jobs` changes it.
impl Deref for Jobs {
    type Target = JobTable;

    fn deref(&self) -> &JobTable {
        &self.table
    }
}

impl Jobs {
    /// From stored jobs, by rising id. The large indexes are built in bulk.
    pub fn new(
        config: Arc<Config>,
        next_id: JobId,
        arrays: Vec<Array>,
        stored: impl Iterator<Item = Arc<Job>>,
    ) -> Self {
        let mut table = JobTable { next_id: next_id.max(config.jobs.first_job_id), ..JobTable::default() };
        table.arrays = arrays.into_iter().map(|array| (array.id, array.without_tasks())).collect();
        let mut by_user = Vec::new();
        let mut submissions = Vec::new();
        let mut lingering = BTreeSet::new();
        let mut to_assess = Vec::new();
        let mut to_time = Vec::new();
        let mut to_heal = BTreeSet::new();
        for job in stored {
            by_user.push((job.uid(), job.id));
            lingering.extend(job.lingers_on().iter().map(|name| (name.clone(), job.id)));
            if job.spec.request_id != 0 {
                submissions.push(((job.uid(), job.spec.request_id), job.submitted_id()));
            }
            if job.is_pending() {
                to_assess.push(job.id);
            }
            if !job.is_pending() || job.details().deadline.is_some() {
                to_time.push(job.id);
            }
            if !job.is_over() {
                table.unfinished.insert(job.id);
            }
            if job.run().is_some_and(|run| run.healing.is_some()) {
                to_heal.insert(job.id);
            }
            table.join_array(&job);
            if job.details().reservation.is_some() {
                table.naming_reservations.insert(job.id);
            }
            table.jobs.insert(job.id, job);
        }
        by_user.sort_unstable();
        table.by_user = by_user.into_iter().collect();
        Self {
            config,
            dependents: Dependents::among(table.iter().map(Arc::as_ref).filter(|job| !job.is_over())),
            lists: TermLists::default(),
            throttles: Throttles::default(),
            backlog: Backlog::default(),
            table,
            submissions: submissions.into_iter().collect(),
            lingering,
            shared_parts: SpecParts::default(),
            to_assess: to_assess.into_iter().collect(),
            to_time: to_time.into_iter().collect(),
            to_heal,
            unsaved: Unsaved::default(),
        }
    }

    pub fn copy_to_read(&self) -> Self {
        Self { table: self.table.clone(), ..Self::new(self.config.clone(), 0, Vec::new(), std::iter::empty()) }
    }

    /// A handle to the job as it is now. An edit made while a handle lives has to copy the job.
    pub fn cloned(&self, id: JobId) -> Option<Arc<Job>> {
        self.get(id).cloned()
    }

    /// Changes what is stored of a job.
    fn edit<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Job) -> T) -> Option<Arc<Job>> {
        let job = self.annotate(id, edit)?;
        self.unsaved.jobs.insert(id);
        if job.run().is_some_and(|run| run.healing.is_some()) {
            self.to_heal.insert(id);
        }
        Some(job)
    }

    /// Changes what is not stored.
    fn annotate<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Job) -> T) -> Option<Arc<Job>> {
        let job = self.table.jobs.get_mut(&id)?;
        let named_reservation = job.details().reservation.is_some();
        edit(Arc::make_mut(job));
        if job.details().reservation.is_some() && !named_reservation {
            self.table.naming_reservations.insert(id);
        }
        self.to_time.insert(id);
        Some(job.clone())
    }

    /// Notes the progress of a started attempt. Its phase cannot be changed this way.
    pub fn edit_run<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Run) -> T) -> Option<Arc<Job>> {
        self.edit(id, |job| job.run_mut().map(edit))
    }

    /// Makes a description share its parts with the equal ones of other jobs.
    pub fn intern(&mut self, mut spec: Spec) -> Arc<Spec> {
        self.shared_parts.share(&mut spec);
        Arc::new(spec)
    }

    /// The job that an earlier copy of this submission made.
    pub fn made_by(&self, uid: u32, request_id: u64) -> Option<JobId> {
        self.submissions.get(&(uid, request_id)).copied()
    }

    /// A repeat of this job's submission is to make a new job.
    pub fn forget_submission(&mut self, job: &Job) {
        self.submissions.remove(&(job.uid(), job.spec.request_id));
    }

    /// The first of `count` ids in a row. After MaxJobId the ids start again, passing over those in use.
    pub fn take_ids(&mut self, count: u32) -> Option<JobId> {
        let first = self.config.jobs.first_job_id;
        let last = self.config.jobs.max_job_id;
        let next = self.table.next_id.max(first);
        let is_free = |id: JobId| self.get(id).is_none() && self.array(id).is_none();
        let begins_row = |&id: &JobId| last - id >= count - 1 && (0..count).all(|offset| is_free(id + offset));
        let id = (next..=last).chain(first..next.min(last)).find(begins_row)?;
        self.table.next_id = id.saturating_add(count);
        self.unsaved.next_id = true;
        Some(id)
    }

    /// After the state was reset or restored, a node may know jobs under ids that have yet to be given out.
    pub fn pass_over_ids(&mut self, known: impl Iterator<Item = JobKey>) {
        let last = known.map(|key| key.job).filter(|&id| self.get(id).is_none()).max();
        if let Some(last) = last.filter(|&last| last >= self.table.next_id) {
            self.table.next_id = last.saturating_add(1);
            self.unsaved.next_id = true;
        }
    }

    /// Likewise, a node may know a later attempt of a job that has no run.
    pub fn pass_over_attempt(&mut self, known: JobKey) {
        if self.get(known.job).is_some_and(|job| job.run().is_none() && job.attempt <= known.attempt) {
            self.edit(known.job, |job| job.attempt = known.attempt.saturating_add(1));
        }
    }

    /// Enters a waiting job.
    pub fn add(&mut self, job: Job) {
        if job.spec.request_id != 0 {
            self.submissions.insert((job.uid(), job.spec.request_id), job.submitted_id());
        }
        self.table.join_array(&job);
        self.table.unfinished.insert(job.id);
        self.table.by_user.insert((job.uid(), job.id));
        if job.details().reservation.is_some() {
            self.table.naming_reservations.insert(job.id);
        }
        self.dependents.add(&job);
        self.to_assess.insert(job.id);
        self.to_time.insert(job.id);
        self.unsaved.jobs.insert(job.id);
        self.table.jobs.insert(job.id, Arc::new(job));
    }

    /// Drops a job and the rest of its gang, MinJobAge after the end. The history keeps them.
    pub fn forget(&mut self, cx: &mut Context, job: &Job) {
        self.table.leave_array(job);
        for id in job.gang() {
            self.table.jobs.remove(&id);
            self.table.naming_reservations.remove(&id);
            self.table.by_user.remove(&(job.uid(), id));
            self.unsaved.jobs.insert(id);
        }
        let origin = job.submitted_id();
        if self.array(origin).is_some_and(|array| array.records().next().is_some()) {
            return;
        }
        if self.table.arrays.remove(&origin).is_some() {
            self.unsaved.arrays.insert(origin);
        }
        self.forget_submission(job);
        if job.is_batch() {
            cx.store(Change::PayloadGone(origin));
        }
    }

    pub fn set_hold(&mut self, id: JobId, hold: Option<Hold>) {
        self.edit(id, |job| job.hold = hold);
        self.to_assess.insert(id);
    }

    /// A job that was restored from a backup turns out to be as the backup had it, and so does its gang.
    pub fn confirm_restored(&mut self, id: JobId) {
        let Some(gang) = self.get(id).filter(|job| job.is_unconfirmed()).map(|job| job.gang()) else { return };
        for id in gang {
            self.edit_run(id, |run| run.unconfirmed = false);
        }
    }

    /// Gives the job its MaxBatchRequeue tries again.
    pub fn forgive_failures(&mut self, id: JobId) {
        self.edit(id, |job| job.failures = 0);
    }

    /// Keeps the job from starting before this time.
    pub fn put_off(&mut self, id: JobId, until: Time) {
        self.edit(id, |job| job.begin = job.begin.max(Some(until)));
        self.to_assess.insert(id);
    }

    /// Changes the job's description in a way that leaves its name and dependency alone.
    pub fn redescribe(&mut self, id: JobId, edit: impl FnOnce(&mut Spec)) -> Option<Arc<Job>> {
        let mut spec = Spec::clone(&self.get(id)?.spec);
        edit(&mut spec);
        let spec = self.intern(spec);
        self.to_assess.insert(id);
        self.edit(id, |job| job.spec = spec)
    }

    /// For a started job whose reservation's end has moved.
    pub fn set_time_limit(&mut self, id: JobId, minutes: Option<u32>) {
        self.edit(id, |job| job.time_limit = minutes);
    }

    /// Takes in an update that has been admitted.
    pub fn revise(&mut self, before: &Job, revision: Revision) {
        let spec = self.intern(revision.spec);
        self.dependents.remove(before);
        let revised = self.edit(before.id, |job| {
            job.spec = spec;
            job.begin = revision.begin;
            job.dependency = revision.dependency;
            job.time_limit = revision.time_limit;
        });
        if let Some(revised) = revised.filter(|job| !job.is_over()) {
            self.dependents.add(&revised);
            self.wake_namesakes(before);
        }
        self.to_assess.insert(before.id);
    }

    /// For a started job that has been given another QOS.
    pub fn set_standing(&mut self, id: JobId, standing: crate::accounts::Standing) -> Option<Arc<Job>> {
        self.annotate(id, |job| job.standing = standing)
    }

    /// Makes a waiting job show this demand.
    pub fn show_demand(&mut self, job: &Job, demand: &Demand) {
        let is_shown = job.request == *demand.request.working()
            && job.requested == demand.tres
            && job.standing == demand.standing
            && job.time_limit == demand.time_limit;
        if !is_shown {
            self.annotate(job.id, |job| demand.show_in(job));
        }
    }

    /// What holds a waiting job back whatever the cluster does, its array's throttle aside.
    pub fn own_wait(job: &Job, now: Time) -> Option<Reason> {
        match (job.hold, job.dependency.as_deref().map(Dependency::outcome)) {
            (Some(hold), _) => Some(hold.reason()),
            (None, Some(Outcome::Failed)) => Some(Reason::DependencyNeverSatisfied),
            (None, Some(Outcome::Unfulfilled)) => Some(Reason::Dependency),
            _ if !job.lingers_on().is_empty() => Some(Reason::Cleaning),
            _ if job.begin.is_some_and(|begin| begin > now) => Some(Reason::BeginTime),
            _ => None,
        }
    }

    /// Starts or stops the wait that counts toward a job's age.
    pub fn set_eligible(&mut self, cx: &mut Context, job: Arc<Job>, is_eligible: bool) -> Arc<Job> {
        if is_eligible == job.eligible.is_some() {
            return job;
        }
        if let Some(wait) = Wait::of(&job, cx.now) {
            cx.tell_history(HistoryEntry::Wait(wait));
        }
        self.edit(job.id, |job| job.eligible = is_eligible.then_some(cx.now)).unwrap_or(job)
    }

    /// See [`Job::age_from`].
    pub fn set_age_from(&mut self, id: JobId, time: Time) -> Option<Arc<Job>> {
        self.edit(id, |job| job.age_from = time)
    }

    /// Notes what keeps a waiting job out of the queue.
    pub fn set_waiting_reason(&mut self, id: JobId, reason: Option<Reason>) {
        self.to_time.insert(id);
        if self.get(id).is_some_and(|job| job.is_pending() && job.reason() != reason) {
            self.annotate(id, |job| job.phase = Phase::Waiting(reason));
        }
    }

    /// Has the places of these jobs in the queue worked out again.
    pub fn reassess(&mut self, ids: impl IntoIterator<Item = JobId>) {
        self.to_assess.extend(ids);
    }

    pub fn count_to_assess(&self) -> usize {
        self.to_assess.len()
    }

    /// Leaves it to the caller to have the waiting jobs assessed, except those that are urgent. Meanwhile the others
    /// show what holds them back themselves.
    pub fn put_off_assessing(&mut self, now: Time, mut is_urgent: impl FnMut(&Job) -> bool) {
        self.to_assess.clear();
        let mut held_back = Vec::new();
        for job in self.table.iter().filter(|job| job.is_pending()) {
            if is_urgent(job) {
                self.to_assess.insert(job.id);
            } else if let Some(reason) = Self::own_wait(job, now) {
                held_back.push((job.id, reason));
            }
        }
        for (id, reason) in held_back {
            if let Some(job) = self.table.jobs.get_mut(&id) {
                Arc::make_mut(job).phase = Phase::Waiting(Some(reason));
            }
        }
    }

    pub fn next_to_assess(&mut self) -> Option<JobId> {
        self.to_assess.pop_first().or_else(|| self.backlog.next_woken())
    }

    pub fn save(&mut self, cx: &mut Context) {
        let unsaved = std::mem::take(&mut self.unsaved);
        self.backlog.renew();
        self.save_lists(cx, &unsaved.jobs);
        if unsaved.next_id {
            cx.store(Change::NextJobId(self.table.next_id));
        }
        for id in unsaved.jobs {
            cx.store(self.cloned(id).map_or(Change::JobGone(id), Change::Job));
        }
        for id in unsaved.arrays {
            cx.store(self.array(id).cloned().map_or(Change::ArrayGone(id), Change::Array));
        }
    }

    /// What is kept up piecemeal, to compare with the same built afresh.
    pub fn indexes(&self) -> impl PartialEq + Debug + '_ {
        let lingering: Vec<_> = self.lingering.iter().filter(|(_, id)| self.get(*id).is_some()).collect();
        let reserving: Vec<_> = self.naming_reservations().map(|job| job.id).collect();
        (&self.table.unfinished, &self.table.by_user, &self.table.arrays, lingering, reserving)
    }
}

/// A job's description and timing after `scontrol update`.
pub(crate) struct Revision {
    pub spec: Spec,
    pub begin: Option<Time>,
    pub dependency: Option<Box<Dependency>>,
    pub time_limit: Option<u32>,
}
