//! Jobs and arrays.

use std::sync::Arc;

use proto::{JobId, Time};
use trestle_core::{Abandoned, Array, ArrayPart, Dependency, Job, Placement, Reason, SavedJob, TaskSet, Tasks, Term};

use super::run::RunRecord;
use super::spec::SpecRecord;
use super::words::{ConditionWord, ExitRecord, HoldWord, OutcomeWord, StateWord, word};
use super::{each_from, each_to};

mirror!(TermRecord of Term {
    job: JobId,
    task: Option<u32>,
    delay_minutes: u32,
    ;
    condition: ConditionWord = word, Into::into,
    outcome: OutcomeWord = word, Into::into,
});

mirror!(DependencyRecord of Dependency { any: bool, ; terms: Vec<TermRecord> = each_to, each_from, });

record!(AbandonedRecord {
    attempt: u32,
    run: RunRecord,
    submitted: Time,
    eligible: Option<Time>,
    ended: Time,
});

impl From<&Abandoned> for AbandonedRecord {
    fn from(abandoned: &Abandoned) -> Self {
        let &Abandoned { attempt, submitted, eligible, ended, .. } = abandoned;
        Self { attempt, run: (&abandoned.run).into(), submitted, eligible, ended }
    }
}

impl AbandonedRecord {
    fn into_abandoned(self, placement: Arc<Placement>) -> Abandoned {
        let Self { attempt, run, submitted, eligible, ended } = self;
        Abandoned { attempt, run: run.into_run(placement), submitted, eligible, ended }
    }
}

record!(JobRecord {
    attempt: u32,
    failures: u32,
    spec: SpecRecord,
    array: Option<JobId>,
    task: Option<u32>,
    folded_tasks: Vec<(u32, u32)>,
    state: StateWord,
    hold: Option<HoldWord>,
    dependency: Option<DependencyRecord>,
    submitted: Time,
    begin: Option<Time>,
    eligible: Option<Time>,
    time_limit: Option<u32>,
    run: Option<RunRecord>,
    abandoned: Option<AbandonedRecord>,
    ended: Option<Time>,
    exit: ExitRecord,
    cancelled_by: Option<u32>,
    reason: Option<String>,
});

impl From<&Job> for JobRecord {
    fn from(job: &Job) -> Self {
        Self {
            attempt: job.attempt,
            failures: job.failures,
            spec: job.spec.as_ref().into(),
            array: job.array.as_ref().map(|part| part.id),
            task: job.task_index(),
            folded_tasks: match &job.array {
                Some(ArrayPart { tasks: Tasks::Folded(set), .. }) => set.runs().to_vec(),
                _ => Vec::new(),
            },
            state: job.state.into(),
            hold: job.hold.map(Into::into),
            dependency: job.dependency.as_ref().map(Into::into),
            submitted: job.submitted,
            begin: job.begin,
            eligible: job.eligible,
            time_limit: job.time_limit,
            run: job.run.as_deref().map(Into::into),
            abandoned: job.abandoned.as_deref().map(Into::into),
            ended: job.ended,
            exit: (&job.exit).into(),
            cancelled_by: job.cancelled_by,
            // Why a job waits is worked out again.
            reason: job.reason.as_ref().filter(|_| !job.is_pending()).map(ToString::to_string),
        }
    }
}

impl JobRecord {
    /// `None` if it has started and its placement is missing.
    pub fn into_saved(self, id: JobId, placement: Option<Placement>) -> Option<SavedJob> {
        // The stored placement is that of the last attempt that started.
        let placement = placement.map(Arc::new);
        let run = match self.run {
            Some(run) => Some(Box::new(run.into_run(placement.clone()?))),
            None => None,
        };
        let abandoned = match self.abandoned {
            Some(abandoned) => Some(Box::new(abandoned.into_abandoned(placement?))),
            None => None,
        };
        let tasks = self.task.map_or_else(|| Tasks::Folded(TaskSet::from_runs(self.folded_tasks)), Tasks::One);
        Some(SavedJob {
            id,
            attempt: self.attempt,
            failures: self.failures,
            spec: Arc::new(self.spec.into()),
            array: self.array.map(|id| ArrayPart { id, tasks }),
            state: self.state.into(),
            hold: self.hold.map(Into::into),
            dependency: self.dependency.map(Into::into),
            submitted: self.submitted,
            begin: self.begin,
            eligible: self.eligible,
            time_limit: self.time_limit,
            run,
            abandoned,
            ended: self.ended,
            exit: self.exit.into(),
            cancelled_by: self.cancelled_by,
            reason: self.reason.map(Reason::text),
        })
    }
}

record!(ArrayRecord {
    id: JobId,
    first: u32,
    last: u32,
    stride: u32,
    count: u32,
    throttle: Option<u32>,
    worst_exit: ExitRecord,
    any_failed: bool,
});

impl From<&Array> for ArrayRecord {
    fn from(array: &Array) -> Self {
        let &Array { id, first, last, stride, count, throttle, any_failed, .. } = array;
        Self { id, first, last, stride, count, throttle, worst_exit: (&array.worst_exit).into(), any_failed }
    }
}

impl From<ArrayRecord> for Array {
    fn from(record: ArrayRecord) -> Self {
        let ArrayRecord { id, first, last, stride, count, throttle, worst_exit, any_failed } = record;
        Self { id, first, last, stride, count, throttle, worst_exit: worst_exit.into(), any_failed, ..Self::default() }
    }
}
