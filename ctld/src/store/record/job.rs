//! Jobs and arrays. A job's options are stored as `job/src/table.rs` says.

use std::sync::Arc;

use conf::TaskSet;
use proto::{Exit, HetPart, JobId, Time};
use select_tres::Ask;
use trestle_core::{
    Abandoned, Array, ArrayPart, Cause, Dependency, Details, End, Job, ListRef, Owner, Phase, Placement, Reason,
    Requeue, Spec, Suspension, Tasks, Term, TermBlock,
};

use super::healing::RecoveryRecord;
use super::run::RunRecord;
use super::words::{CauseWord, ConditionWord, ExitRecord, HoldWord, KindWord, OutcomeWord, StateWord};
use crate::database::Stores;

mirror!(OwnerRecord of Owner { uid: u32, gid: u32, user: String, group: String, groups: Vec<String>, });

mirror!(HetRecord of HetPart { job: JobId, offset: u32, size: u32, });

mirror!(SpecRecord of Spec {
    request_id: u64,
    submit_host: String,
    kind: KindWord,
    het: Option<HetRecord>,
    owner: OwnerRecord,
    ask: Ask,
    details: Details,
});

mirror!(TermRecord of Term {
    job: JobId,
    task: Option<u32>,
    delay_minutes: u32,
    condition: ConditionWord,
    outcome: OutcomeWord,
});

mirror!(DependencyRecord of Dependency { any: bool, terms: Vec<TermRecord>, list: Option<ListRecord>, });

mirror!(ListRecord of ListRef { id: u32, len: u32, outcome: OutcomeWord, });

mirror!(TermBlockRecord of TermBlock { list: u32, number: u32, terms: Vec<TermRecord>, not_before: Option<Time>, });

// Refers to what `store/parts.rs` keeps: so many bytes of text, or runs of indexes.
record!(PartRecord { digest: u64, len: u64 });

/// A longer list of a folded record's indexes is a part.
const MOST_RUNS_IN_RECORD: usize = 128;

record!(AbandonedRecord {
    attempt: u32,
    run: RunRecord,
    submitted: Time,
    eligible: Option<Time>,
    ended: Time,
});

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
    age_from: Time,
    time_limit: Option<u32>,
    run: Option<RunRecord>,
    abandoned: Option<AbandonedRecord>,
    ended: Option<Time>,
    exit: ExitRecord,
    cancelled_by: Option<u32>,
    reason: Option<String>,
    recovery: Option<RecoveryRecord>,
    submit_line_part: Option<PartRecord>,
    dependency_part: Option<PartRecord>,
    tasks_part: Option<PartRecord>,
    gone_tasks: Vec<(u32, u32)>,
});

impl From<&Job> for JobRecord {
    fn from(job: &Job) -> Self {
        let abandoned = |&Abandoned { attempt, ref run, submitted, eligible, ended, lost_node }: &Abandoned| {
            let end_cause = if lost_node { CauseWord::NodeFailure } else { CauseWord::Finished };
            AbandonedRecord { attempt, run: RunRecord { end_cause, ..run.into() }, submitted, eligible, ended }
        };
        let (folded_tasks, tasks_part, gone_tasks) = match job.array.as_ref().map(|part| &part.tasks) {
            Some(Tasks::Folded(tasks)) => match tasks.base() {
                (base, digest) if base.runs().len() > MOST_RUNS_IN_RECORD => {
                    let part = PartRecord { digest, len: base.runs().len() as u64 };
                    (Vec::new(), Some(part), tasks.gone().runs().to_vec())
                }
                _ => (tasks.to_set().runs().to_vec(), None, Vec::new()),
            },
            _ => Default::default(),
        };
        Self {
            attempt: job.attempt,
            failures: job.failures,
            spec: Stores::store(&job.spec),
            array: job.array.as_ref().map(|part| part.id),
            task: job.task_index(),
            folded_tasks,
            tasks_part,
            gone_tasks,
            submit_line_part: None,
            dependency_part: None,
            state: Stores::store(&job.state()),
            hold: Stores::store(&job.hold),
            dependency: Stores::store(&job.dependency),
            submitted: job.submitted,
            begin: job.begin,
            eligible: job.eligible,
            age_from: job.age_from,
            time_limit: job.time_limit,
            run: run_record(job),
            abandoned: job.abandoned.as_deref().map(abandoned),
            ended: job.ended(),
            exit: Stores::store(&job.exit()),
            cancelled_by: job.cancelled_by(),
            recovery: Stores::store(&job.recovery),
            // Why a job waits is worked out again.
            reason: if job.is_pending() { None } else { job.reason().map(|reason| reason.to_string()) },
        }
    }
}

fn run_record(job: &Job) -> Option<RunRecord> {
    let mut record = RunRecord::from(job.run()?);
    if let Some(suspension) = job.suspension() {
        record.suspended_at = Some(suspension.since);
        // Only whether there is an id counts.
        record.suspended_for = suspension.ends_by_itself.then_some(0);
    }
    if let Some(end) = job.end() {
        record.end_cause = Stores::store(&end.cause.for_nodes());
        record.requeue = end.requeue.is_some();
        record.requeue_hold = Stores::store(&end.requeue.and_then(|requeue| requeue.hold));
    }
    Some(record)
}

impl JobRecord {
    /// `None` if it has started and its placement is missing.
    pub fn into_job(mut self, id: JobId, placement: Option<Arc<Placement>>) -> Option<Job> {
        // The stored placement is that of the last attempt that started.
        let phase = self.take_phase(placement.clone())?;
        let abandoned = match self.abandoned {
            Some(AbandonedRecord { attempt, run, submitted, eligible, ended }) => {
                let lost_node = run.end_cause == CauseWord::NodeFailure;
                let run = run.into_run(placement?);
                Some(Box::new(Abandoned { attempt, run, submitted, eligible, ended, lost_node }))
            }
            None => None,
        };
        let tasks = || self.task.map_or_else(|| Tasks::folded(TaskSet::from_runs(self.folded_tasks)), Tasks::One);
        Some(Job {
            attempt: self.attempt,
            failures: self.failures,
            array: self.array.map(|id| ArrayPart { id, tasks: tasks() }),
            phase,
            hold: self.hold.load(),
            dependency: self.dependency.load(),
            begin: self.begin,
            eligible: self.eligible,
            age_from: self.age_from,
            time_limit: self.time_limit,
            abandoned,
            recovery: self.recovery.load(),
            ..Job::new(id, self.spec.load(), self.submitted)
        })
    }

    fn take_phase(&mut self, placement: Option<Arc<Placement>>) -> Option<Phase> {
        let end = self.end().map(Box::new);
        let Some(record) = self.run.take() else {
            return Some(end.map_or(Phase::Waiting(None), |end| Phase::Over(None, end)));
        };
        let ends_by_itself = record.suspended_for.is_some();
        let suspension = record.suspended_at.map(|since| Suspension { since, ends_by_itself });
        let mut run = Box::new(record.into_run(placement?));
        if end.is_none() {
            run.stuck = self.reason.take().map(|text| Reason::Text(text.into()));
        }
        Some(match (end, suspension) {
            (Some(end), _) if run.held.is_empty() => Phase::Over(Some(run), end),
            (Some(end), _) => Phase::Completing(run, end),
            (None, Some(suspension)) => Phase::Suspended(run, suspension),
            (None, None) => Phase::Running(run),
        })
    }

    /// A cause is stored as the state and the reason that follow from it.
    fn end(&self) -> Option<End> {
        let time = self.ended?;
        let requeue = self.run.as_ref().filter(|run| run.requeue).map(|run| Requeue { hold: run.requeue_hold.load() });
        let has_reason = |reason: Reason| self.reason == Some(reason.to_string());
        let cause = match self.state {
            StateWord::Failed if has_reason(Reason::LaunchFailure) => Cause::LaunchFailed,
            StateWord::OutOfMemory => Cause::OutOfMemory,
            StateWord::Cancelled => Cause::Cancelled { by: self.cancelled_by },
            StateWord::Requeued => Cause::Requeued { hold: requeue.and_then(|requeue| requeue.hold) },
            StateWord::Timeout => Cause::TimeLimit,
            StateWord::Deadline => Cause::Deadline,
            StateWord::NodeFail if has_reason(Reason::NodeDown) => Cause::NodeFailed,
            StateWord::NodeFail if self.reason.is_none() => Cause::Unknown,
            StateWord::NodeFail | StateWord::BootFail => Cause::DeviceFailed,
            StateWord::Preempted if self.reason.is_none() => Cause::Yielded,
            StateWord::Preempted => Cause::Evicted,
            _ => Cause::Exited,
        };
        let exit = Exit { code: self.exit.code, signal: self.exit.signal };
        let mut end = End { cause, time, exit, requeue, detail: None };
        if end.reason().map(|reason| reason.to_string()) != self.reason {
            end.detail = self.reason.as_deref().map(|text| Reason::Text(text.into()));
        }
        Some(end)
    }
}

mirror!(ArrayRecord of Array {
    id: JobId,
    first: u32,
    last: u32,
    stride: u32,
    count: u32,
    throttle: Option<u32>,
    worst_exit: ExitRecord,
    any_failed: bool,
} without single, folded, pending, active);

/// What a gap in the state does to a job.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Held,
    Unconfirmed,
}

impl JobRecord {
    /// Has it wait, since its nodes may have gone to others.
    pub fn forget_attempt(&mut self) {
        self.abandoned = None;
        if self.run.take().is_some() {
            self.attempt += 1;
            self.state = StateWord::Pending;
        }
    }

    /// Keeps a job that may have run, or been cancelled, from starting unasked. Nothing if it needs no change.
    pub fn doubt(&mut self) -> Option<Doubt> {
        match &mut self.run {
            Some(run) if self.ended.is_none() => {
                run.unconfirmed = true;
                Some(Doubt::Unconfirmed)
            }
            // It was on its way back to the queue.
            Some(run) if run.requeue && run.requeue_hold.is_none() && self.hold.is_none() => {
                run.requeue_hold = Some(HoldWord::Restored);
                Some(Doubt::Held)
            }
            // Another hold stays, so that releasing all of these releases no job that was meant to wait.
            None if self.ended.is_none() && self.hold.is_none() => {
                self.hold = Some(HoldWord::Restored);
                Some(Doubt::Held)
            }
            _ => None,
        }
    }
}
