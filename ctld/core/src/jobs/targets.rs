//! The records that a command's `ID`, `ID_[TASKS]`, `ID+OFFSET` or SLUID stands for.

use std::sync::Arc;

use conf::TaskSet;
use proto::control::Target;
use proto::{JobId, Refusal};

use super::JobTable;
use crate::model::Job;

impl JobTable {
    /// The records that hold any of the target's tasks, and those tasks if it names some.
    pub(crate) fn targeted(&self, target: &Target) -> Result<(Vec<Arc<Job>>, Option<TaskSet>), Refusal> {
        let (ids, tasks) = self.targeted_ids(target)?;
        Ok((ids.into_iter().filter_map(|id| self.get(id)).cloned().collect(), tasks))
    }

    /// The same by id, which takes no look at the record of each task. Folded records come first.
    pub(crate) fn targeted_ids(&self, target: &Target) -> Result<(Vec<JobId>, Option<TaskSet>), Refusal> {
        let id_of = |job: Option<&Arc<Job>>| Vec::from_iter(job.map(|job| job.id));
        let (ids, tasks) = match (&target.tasks, target.offset) {
            _ if target.sluid.is_some() => {
                (id_of(self.get(target.job).filter(|job| Some(job.sluid()) == target.sluid)), None)
            }
            (Some(text), _) => {
                let array = self.array(target.job).ok_or_else(Refusal::unknown_job)?;
                let tasks = TaskSet::parse_up_to(text, array.last)
                    .map_err(|cause| Refusal::unknown_job().note(cause.to_string()))?;
                let has_some = |id: &&JobId| {
                    self.get(**id).and_then(|job| job.array.as_ref()).is_some_and(|part| part.tasks.has_any_of(&tasks))
                };
                let single = tasks.runs().iter().flat_map(|&(first, last)| array.single.range(first..=last));
                (array.folded.iter().filter(has_some).chain(single.map(|(_, id)| id)).copied().collect(), Some(tasks))
            }
            (None, Some(offset)) => (id_of(self.component(target.job, offset)), None),
            // A step belongs to one job, even where that job's id is also its array's.
            (None, None) if target.step.is_some() => (id_of(self.get(target.job)), None),
            (None, None) => match self.array(target.job) {
                Some(array) => (array.records().collect(), None),
                None => (self.records(target.job).iter().map(|job| job.id).collect(), None),
            },
        };
        if ids.is_empty() {
            return Err(Refusal::unknown_job());
        }
        Ok((ids, tasks))
    }

    /// The jobs whose ids have been given out since `next_id` was the next.
    pub(crate) fn made_since(&self, next_id: JobId) -> impl Iterator<Item = &Arc<Job>> {
        let now = self.next_id();
        let has_started_again = now < next_id;
        let later = self.by_id().range(next_id..).take_while(move |&(&id, _)| has_started_again || id < now);
        let from_the_start = self.by_id().iter().take_while(move |&(&id, _)| has_started_again && id < now);
        later.chain(from_the_start).map(|(_, job)| job)
    }
}
