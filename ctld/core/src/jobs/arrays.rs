//! Making an array, setting its tasks apart, and keeping its counts.

use conf::TaskSet;
use proto::{JobId, JobState, Refusal};

use super::Jobs;
use crate::change::HistoryEntry;
use crate::context::Context;
use crate::model::{Array, ArrayPart, Job, Tasks};
use crate::refusal::Refused;

impl Jobs {
    /// Reads `--array`: the indexes, and the throttle after `%`.
    pub fn read_array(&self, text: &str) -> Result<(TaskSet, Option<u32>), Refusal> {
        let limits = &self.config.jobs;
        let (indexes, throttle) = text.split_once('%').unwrap_or((text, "0"));
        let Ok(throttle) = throttle.parse::<u32>() else {
            return Err(Refused::Array.note(format!("'{throttle}' is not a number of tasks")));
        };
        let tasks = TaskSet::parse(indexes, limits.max_array_size).map_err(|cause| Refused::Array.note(cause))?;
        match limits.max_array_tasks {
            Some(most) if tasks.len() > most => {
                Err(Refused::Array.note(format!("an array may have at most {most} tasks")))
            }
            _ => Ok((tasks, (throttle > 0).then_some(throttle))),
        }
    }

    /// Gives the part that the array's one record starts with.
    pub fn create_array(&mut self, cx: &mut Context, id: JobId, tasks: TaskSet, throttle: Option<u32>) -> ArrayPart {
        let array = Array {
            id,
            first: tasks.first().unwrap_or(0),
            last: tasks.last().unwrap_or(0),
            stride: tasks.stride().unwrap_or(1),
            count: tasks.len(),
            throttle,
            ..Array::default()
        };
        self.table.arrays.insert(id, array);
        self.unsaved.arrays.insert(id);
        if throttle.is_some() {
            cx.tell_history(HistoryEntry::Throttle(id, throttle, cx.now));
        }
        ArrayPart { id, tasks: Tasks::folded(tasks) }
    }

    /// Moves some tasks of a folded record into a record of their own, and gives its id. The last tasks to leave keep
    /// the old id. Nothing if every id is in use.
    pub fn set_apart(&mut self, id: JobId, wanted: &TaskSet) -> Option<JobId> {
        let job = self.cloned(id)?;
        let Some(ArrayPart { id: array, tasks: Tasks::Folded(all) }) = &job.array else { return Some(id) };
        let mut left = all.clone();
        let taken = left.take(wanted);
        let tasks = if taken.len() > 1 { Tasks::folded(taken) } else { Tasks::One(taken.first()?) };
        let part = Some(ArrayPart { id: *array, tasks });
        if left.is_empty() {
            self.table.leave_array(&job);
            self.dependents.remove_terms(&job);
            let job = self.edit(id, |job| job.array = part)?;
            self.dependents.add_terms(&job);
            self.table.join_array(&job);
            self.to_assess.insert(id);
            return Some(id);
        }
        let new_id = self.take_ids(1)?;
        self.edit(id, |job| job.array = Some(ArrayPart { id: *array, tasks: Tasks::Folded(left) }));
        self.add(Job { id: new_id, array: part, ..Job::clone(&job) });
        Some(new_id)
    }

    /// The record to start for a queued one: itself, or the first task of a folded one.
    pub fn unfold_first(&mut self, id: JobId) -> Option<JobId> {
        match self.get(id)?.array.as_ref().map(|part| &part.tasks) {
            Some(Tasks::Folded(tasks)) => self.set_apart(id, &TaskSet::single(tasks.first()?)),
            _ => Some(id),
        }
    }

    /// Zero lifts the throttle.
    pub fn set_throttle(&mut self, cx: &mut Context, job: &Job, throttle: u32) {
        self.edit_array(cx, job, |array| array.throttle = (throttle > 0).then_some(throttle));
    }

    /// Changes the job's array, and wakes the waiting tasks that its throttle then lets in or shuts out.
    pub(super) fn edit_array(&mut self, cx: &mut Context, job: &Job, edit: impl FnOnce(&mut Array)) {
        let Some(array) = self.table.array_of_mut(job) else { return };
        let stored = |array: &Array| (array.any_failed, array.worst_exit, array.throttle);
        let throttle_in_force = |array: &Array| if array.is_over() { None } else { array.throttle };
        let had_throttle = array.throttle.is_some();
        let stored_before = stored(array);
        let throttle_before = throttle_in_force(array);
        edit(array);
        if stored(array) != stored_before {
            self.unsaved.arrays.insert(array.id);
        }
        if array.throttle.is_some() != had_throttle {
            self.backlog.wake(array.pending.iter().copied());
        }
        self.backlog.wake(self.throttles.follow(array));
        if throttle_in_force(array) != throttle_before {
            cx.tell_history(HistoryEntry::Throttle(array.id, throttle_in_force(array), cx.now));
        }
    }

    /// For when a task's end has been corrected. Tasks that have been forgotten may have failed too, so then it stands.
    pub(super) fn recount_array_outcome(&mut self, cx: &mut Context, job: &Job) {
        let Some(array) = self.array_of(job) else { return };
        let records = self.records(array.id);
        if records.iter().map(|record| record.task_count()).sum::<u32>() == array.count {
            let any_failed = records.iter().any(|record| record.is_over() && record.state() != JobState::Completed);
            self.edit_array(cx, job, |array| array.any_failed = any_failed);
        }
    }
}
