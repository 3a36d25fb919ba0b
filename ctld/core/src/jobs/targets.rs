//! Finding the records that a command names, such as `7`, `7_[1-3]` or `7+1`.

use std::sync::Arc;

use conf::TaskSet;
use proto::Refusal;
use proto::control::Target;

use super::table::JobTable;
use crate::model::Job;

impl JobTable {
    /// The records that hold any of the target's tasks, and those tasks if it names some.
    pub(crate) fn targeted(&self, target: &Target) -> Result<(Vec<Arc<Job>>, Option<TaskSet>), Refusal> {
        let (records, tasks) = match (&target.tasks, target.offset) {
            (Some(text), _) => {
                let array = self.array(target.job).ok_or_else(Refusal::unknown_job)?;
                let tasks = TaskSet::parse_up_to(text, array.last)
                    .map_err(|cause| Refusal::unknown_job().note(cause.to_string()))?;
                let has_some = |job: &&Arc<Job>| {
                    job.array.as_ref().is_some_and(|part| !part.tasks.to_set().intersection(&tasks).is_empty())
                };
                let folded = array.folded.iter().filter_map(|&id| self.get(id)).filter(has_some);
                let single = tasks.runs().iter().flat_map(|&(first, last)| array.single.range(first..=last));
                (folded.chain(single.filter_map(|(_, &id)| self.get(id))).collect(), Some(tasks))
            }
            (None, Some(offset)) => (Vec::from_iter(self.component(target.job, offset)), None),
            // A step belongs to one job, even where that job's id is also its array's.
            (None, None) if target.step.is_some() => (Vec::from_iter(self.get(target.job)), None),
            (None, None) => (self.records(target.job), None),
        };
        if records.is_empty() {
            return Err(Refusal::unknown_job());
        }
        Ok((records.into_iter().cloned().collect(), tasks))
    }
}
