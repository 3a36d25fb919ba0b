//! Keeping an array's records and its tallies in step.

use std::sync::Arc;

use proto::{JobId, JobState, Refusal};

use super::Core;
use crate::HistoryEntry;
use crate::model::{Array, ArrayPart, Job, TaskSet, Tasks};

impl Core {
    /// Reads `--array`: the indexes, and the throttle after `%`.
    pub(super) fn read_array(&self, text: &str) -> Result<(TaskSet, Option<u32>), Refusal> {
        let invalid = |cause: String| Refusal::new("Invalid job array specification").note(cause);
        let limits = &self.state.config.jobs;
        let (indexes, throttle) = text.split_once('%').unwrap_or((text, "0"));
        let throttle: u32 = throttle.parse().map_err(|_| invalid(format!("'{throttle}' is not a number of tasks")))?;
        let tasks = TaskSet::parse(indexes, limits.max_array_size).map_err(|cause| invalid(cause.to_string()))?;
        match limits.max_array_tasks {
            Some(most) if tasks.len() > most => Err(invalid(format!("an array may have at most {most} tasks"))),
            _ => Ok((tasks, (throttle > 0).then_some(throttle))),
        }
    }

    pub(super) fn create_array(&mut self, id: JobId, tasks: &TaskSet, throttle: Option<u32>) {
        let (first, last) = (tasks.first().unwrap_or(0), tasks.last().unwrap_or(0));
        let stride = tasks.stride().unwrap_or(1);
        self.state
            .arrays
            .insert(id, Array { id, first, last, stride, count: tasks.len(), throttle, ..Array::default() });
        self.dirty.arrays.insert(id);
        if throttle.is_some() {
            self.tell_history(HistoryEntry::Throttle(id, throttle, self.now));
        }
    }

    /// Moves some tasks of a folded record into one of their own, and gives its id. The last to leave keeps the old id.
    pub(super) fn set_apart(&mut self, id: JobId, wanted: &TaskSet) -> Option<JobId> {
        let job = self.job(id)?;
        let Some(ArrayPart { id: array, tasks: Tasks::Folded(all) }) = &job.array else { return Some(id) };
        let taken = all.intersection(wanted);
        let left = all.without(&taken);
        let tasks = match (taken.len(), taken.first()?) {
            (1, index) => Tasks::One(index),
            _ => Tasks::Folded(taken),
        };
        let part = Some(ArrayPart { id: *array, tasks });
        if left.is_empty() {
            self.leave_array(&job);
            let job = self.edit_job(id, |job| job.array = part)?;
            self.join_array(&job);
            self.unassessed.insert(id);
            return Some(id);
        }
        let new_id = self.take_job_id()?;
        self.edit_job(id, |job| job.array = Some(ArrayPart { id: *array, tasks: Tasks::Folded(left) }));
        self.add_job(Job { id: new_id, array: part, buckets: Default::default(), ..Job::clone(&job) });
        Some(new_id)
    }

    /// The record to start for a queued job: itself, or the first task of a folded one.
    pub(super) fn unfold_first(&mut self, job: &Arc<Job>) -> Option<JobId> {
        match job.array.as_ref().map(|part| &part.tasks) {
            Some(Tasks::Folded(tasks)) => self.set_apart(job.id, &TaskSet::single(tasks.first()?)),
            _ => Some(job.id),
        }
    }

    fn array_of(&mut self, job: &Job) -> Option<&mut Array> {
        self.state.arrays.get_mut(&job.array.as_ref()?.id)
    }

    pub(super) fn join_array(&mut self, job: &Job) {
        let Some(array) = self.array_of(job) else { return };
        match job.task_index() {
            Some(index) => drop(array.single.insert(index, job.id)),
            None => drop(array.folded.insert(job.id)),
        }
        if job.is_pending() {
            array.pending.insert(job.id);
        } else if !job.is_over() {
            array.active += 1;
        }
    }

    /// For a record that is pending or over.
    pub(super) fn leave_array(&mut self, job: &Job) {
        let Some(array) = self.array_of(job) else { return };
        match job.task_index() {
            Some(index) => drop(array.single.remove(&index)),
            None => drop(array.folded.remove(&job.id)),
        }
        array.pending.remove(&job.id);
    }

    /// Changes an array's tallies, and has its waiting tasks looked at again if that opens or shuts its throttle.
    fn tally(&mut self, job: &Job, change: impl FnOnce(&mut Array)) {
        let Some(array) = self.array_of(job) else { return };
        let (throttled, outcome) = (array.is_throttled(), (array.any_failed, array.worst_exit, array.throttle));
        let throttle_in_force = |array: &Array| if array.is_over() { None } else { array.throttle };
        let old_throttle = throttle_in_force(array);
        change(array);
        let new_throttle = throttle_in_force(array);
        let waiting = (array.is_throttled() != throttled).then(|| array.pending.clone());
        if outcome != (array.any_failed, array.worst_exit, array.throttle) {
            self.dirty.arrays.insert(job.submitted_id());
        }
        self.unassessed.extend(waiting.into_iter().flatten());
        if new_throttle != old_throttle {
            self.tell_history(HistoryEntry::Throttle(job.submitted_id(), new_throttle, self.now));
        }
    }

    pub(super) fn array_task_started(&mut self, job: &Job) {
        self.tally(job, |array| {
            array.pending.remove(&job.id);
            array.active += 1;
        });
    }

    /// `again` when it goes back into the queue.
    pub(super) fn array_task_finished(&mut self, job: &Job, again: bool) {
        self.tally(job, |array| {
            array.active = array.active.saturating_sub(job.run.is_some().into());
            if !again {
                array.pending.remove(&job.id);
                array.any_failed |= job.state != JobState::Completed;
                array.worst_exit = array.worst_exit.worst(job.exit);
            }
        });
    }

    /// For when a task's end has been corrected. Tasks that have been forgotten may have failed too, so then it stands.
    pub(super) fn recount_array_outcome(&mut self, job: &Job) {
        let Some(array) = self.state.arrays.get(&job.submitted_id()) else { return };
        let records = self.state.records(array.id);
        if records.iter().map(|record| record.task_count()).sum::<u32>() == array.count {
            let any_failed = records.iter().any(|record| record.is_over() && record.state != JobState::Completed);
            self.tally(job, |array| array.any_failed = any_failed);
        }
    }

    pub(super) fn array_task_requeued(&mut self, job: &Job) {
        self.tally(job, |array| {
            array.pending.insert(job.id);
        });
    }

    pub(super) fn set_array_throttle(&mut self, job: &Job, throttle: u32) {
        self.tally(job, |array| array.throttle = (throttle > 0).then_some(throttle));
    }
}
