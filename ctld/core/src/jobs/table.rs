//! All jobs and arrays, with the indexes that find them. A clone shares all that does not change.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use proto::{JobId, JobKey};

use crate::model::{Array, Job, ListId, Tasks, TermBlock};

#[derive(Clone, Default)]
pub struct JobTable {
    /// Every job until MinJobAge after its end.
    pub(super) jobs: OrdMap<JobId, Arc<Job>>,
    pub(super) unfinished: OrdSet<JobId>,
    /// By their user's id.
    pub(super) by_user: OrdSet<(u32, JobId)>,
    /// Those that name a reservation, or once did.
    pub(super) naming_reservations: OrdSet<JobId>,
    pub(super) arrays: OrdMap<JobId, Array>,
    /// By their list and number.
    pub(super) term_blocks: OrdMap<(ListId, u32), Arc<TermBlock>>,
    pub(super) next_id: JobId,
}

impl JobTable {
    pub fn get(&self, id: JobId) -> Option<&Arc<Job>> {
        self.jobs.get(&id)
    }

    /// The job, if this is its present attempt.
    pub fn attempt(&self, key: JobKey) -> Option<&Arc<Job>> {
        self.get(key.job).filter(|job| job.attempt == key.attempt)
    }

    pub fn by_id(&self) -> &OrdMap<JobId, Arc<Job>> {
        &self.jobs
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.jobs.values()
    }

    /// The ids of the jobs that are pending, running or completing.
    pub fn unfinished_ids(&self) -> &OrdSet<JobId> {
        &self.unfinished
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.unfinished.iter().filter_map(|&id| self.get(id))
    }

    /// The unfinished jobs that name a reservation.
    pub fn naming_reservations(&self) -> impl Iterator<Item = &Arc<Job>> {
        let jobs = self.naming_reservations.iter().filter_map(|&id| self.get(id));
        jobs.filter(|job| !job.is_over() && job.details().reservation.is_some())
    }

    pub fn next_id(&self) -> JobId {
        self.next_id
    }

    /// One user's jobs with ids above `after`.
    pub fn of_user(&self, uid: u32, after: JobId) -> impl Iterator<Item = &Arc<Job>> {
        let ids = self.by_user.range((uid, after)..=(uid, JobId::MAX)).map(|&(_, id)| id);
        ids.filter(move |&id| id > after).filter_map(|id| self.get(id))
    }

    /// Each user who has a job, at a cost that follows their number.
    pub fn users(&self) -> Vec<u32> {
        let first_from = |uid: u32| self.by_user.range((uid, 0)..).next().map(|&(uid, _)| uid);
        std::iter::successors(first_from(0), |uid| first_from(uid.checked_add(1)?)).collect()
    }

    pub fn array(&self, id: JobId) -> Option<&Array> {
        self.arrays.get(&id)
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.arrays.values()
    }

    pub fn array_of(&self, job: &Job) -> Option<&Array> {
        self.array(job.array.as_ref()?.id)
    }

    /// The record that stands for one task of an array.
    pub fn array_task(&self, array: JobId, index: u32) -> Option<&Arc<Job>> {
        let array = self.array(array)?;
        if let Some(&id) = array.single.get(&index) {
            return self.get(id);
        }
        let holds_index = |job: &&Arc<Job>| {
            job.array.as_ref().is_some_and(|part| matches!(&part.tasks, Tasks::Folded(set) if set.contains(index)))
        };
        array.folded.iter().filter_map(|&id| self.get(id)).find(holds_index)
    }

    /// How many of a record's tasks could run at once.
    pub(crate) fn startable_tasks(&self, job: &Job) -> u32 {
        let room = self.array_of(job).and_then(Array::room);
        job.task_count().min(room.unwrap_or(u32::MAX))
    }

    /// The records that an id stands for: all of an array's or of a heterogeneous job's, or else one.
    pub fn records(&self, id: JobId) -> Vec<&Arc<Job>> {
        match (self.array(id), self.get(id)) {
            (Some(array), _) => array.records().filter_map(|id| self.get(id)).collect(),
            (None, Some(job)) if !job.is_later_component() => self.gang(job).collect(),
            (None, job) => job.into_iter().collect(),
        }
    }

    /// The jobs of [`Job::gang`].
    pub fn gang<'a>(&'a self, job: &Job) -> impl Iterator<Item = &'a Arc<Job>> + use<'a> {
        job.gang().filter_map(|id| self.get(id))
    }

    /// The job that `ID+OFFSET` names.
    pub fn component(&self, id: JobId, offset: u32) -> Option<&Arc<Job>> {
        self.get(id.checked_add(offset)?).filter(|job| job.spec.het.is_some_and(|het| het.job == id))
    }

    pub(super) fn array_of_mut(&mut self, job: &Job) -> Option<&mut Array> {
        self.arrays.get_mut(&job.array.as_ref()?.id)
    }

    pub(super) fn join_array(&mut self, job: &Job) {
        let Some(array) = self.array_of_mut(job) else { return };
        match job.task_index() {
            Some(index) => array.single.insert(index, job.id),
            None => array.folded.insert(job.id),
        };
        if job.is_pending() {
            array.pending.insert(job.id);
        } else if !job.is_over() {
            array.active += 1;
        }
    }

    /// For a record that is pending or over.
    pub(super) fn leave_array(&mut self, job: &Job) {
        let Some(array) = self.array_of_mut(job) else { return };
        match job.task_index() {
            Some(index) => array.single.remove(&index),
            None => array.folded.remove(&job.id),
        };
        array.pending.remove(&job.id);
    }
}
