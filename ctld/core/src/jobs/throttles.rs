//! An array's `%N`. Of the records that nothing else holds back, only as many as could start stand in the queue, so a
//! task's start or end moves one of them and not all.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use proto::{JobId, Time};

use super::Jobs;
use crate::model::{Array, Job};

/// An array, and a hash of what some of its tasks ask for. A task that cannot start must not hold back one that was
/// updated to ask for something else.
type LineId = (JobId, u64);

/// The order of the queue: since when it has aged, its index, and its id.
type Place = (Time, u32, JobId);

#[derive(Default)]
struct Line {
    admitted: BTreeSet<Place>,
    behind: BTreeSet<Place>,
}

#[derive(Default)]
pub(super) struct Throttles {
    lines: BTreeMap<LineId, Line>,
    places: BTreeMap<JobId, (LineId, Place)>,
}

impl Line {
    /// Has just the first `room` admitted, and notes the records that this moves.
    fn admit(&mut self, room: usize, moved: &mut Vec<JobId>) {
        while self.admitted.len() > room
            && let Some(last) = self.admitted.pop_last()
        {
            self.behind.insert(last);
            moved.push(last.2);
        }
        while self.admitted.len() < room
            && let Some(first) = self.behind.pop_first()
        {
            self.admitted.insert(first);
            moved.push(first.2);
        }
    }
}

impl Throttles {
    pub fn leave(&mut self, id: JobId) {
        let Some((line_id, place)) = self.places.remove(&id) else { return };
        let Some(line) = self.lines.get_mut(&line_id) else { return };
        line.admitted.remove(&place);
        line.behind.remove(&place);
        if line.admitted.is_empty() && line.behind.is_empty() {
            self.lines.remove(&line_id);
        }
    }

    fn join(&mut self, line_id: LineId, place: Place) {
        let line = self.lines.entry(line_id).or_default();
        if line.admitted.last().is_some_and(|&last| place < last) {
            line.admitted.insert(place);
        } else {
            line.behind.insert(place);
        }
        self.places.insert(place.2, (line_id, place));
    }

    /// Gives the records that now belong in the queue, or no longer do.
    pub fn follow(&mut self, array: &Array) -> Vec<JobId> {
        let mut moved = Vec::new();
        if let Some(room) = array.room() {
            for (_, line) in self.lines.range_mut((array.id, 0)..=(array.id, u64::MAX)) {
                line.admit(room as usize, &mut moved);
            }
        }
        moved
    }
}

impl Jobs {
    /// For a waiting job that is being assessed: whether its array's throttle, and only that, keeps it out of the queue.
    pub fn throttle(&mut self, job: &Job, is_ready: bool) -> bool {
        let Some(array) = self.table.array_of(job) else { return false };
        let Some(room) = array.room() else {
            self.throttles.leave(job.id);
            return false;
        };
        let before = self.throttles.places.get(&job.id).copied();
        let after = if is_ready { Some(self.place_in_line(job)) } else { None };
        if before != after {
            self.throttles.leave(job.id);
            if let Some((line_id, place)) = after {
                self.throttles.join(line_id, place);
            }
        }
        let mut moved = Vec::new();
        for (line_id, _) in before.into_iter().chain(after) {
            if let Some(line) = self.throttles.lines.get_mut(&line_id) {
                line.admit(room as usize, &mut moved);
            }
        }
        self.backlog.wake(moved.into_iter().filter(|&id| id != job.id));
        after.is_some_and(|(line_id, place)| {
            self.throttles.lines.get(&line_id).is_some_and(|line| line.behind.contains(&place))
        })
    }

    fn place_in_line(&self, job: &Job) -> (LineId, Place) {
        let mut hasher = DefaultHasher::new();
        (&job.spec.ask, &job.details().common, job.details().asked_time_limit).hash(&mut hasher);
        let priority = &self.config.priority;
        let since = if priority.multifactor && priority.weight_age > 0 { job.eligible.unwrap_or(0) } else { 0 };
        ((job.submitted_id(), hasher.finish()), (since, job.task_index().unwrap_or(u32::MAX), job.id))
    }
}
