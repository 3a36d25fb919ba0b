//! Deciding dependencies when the jobs that they name change, and at no other time.

use std::collections::BTreeSet;
use std::sync::Arc;

use conf::TaskSet;
use proto::{JobId, JobState, Refusal, Time};

use super::Jobs;
use super::dependents::Awaited;
use crate::model::{Condition, Dependency, Job, Outcome, Tasks, Term};
use crate::refusal::Refused;

/// Each change of a job that is named costs a pass over its dependent's terms.
const MOST_TERMS: usize = 20_000;

/// How far a job, or a whole array, has come.
struct Progress {
    /// When it started or was cancelled.
    began: Option<Time>,
    /// Once it is over: whether it succeeded.
    succeeded: Option<bool>,
}

impl Jobs {
    /// Reads the dependency of a new job, or of the job `dependent`.
    pub fn read_dependency(
        &self,
        text: &str,
        dependent: Option<&Job>,
        now: Time,
    ) -> Result<Option<Dependency>, Refusal> {
        let refuse = |note: String| Err(Refused::Dependency.note(note));
        let Some(dependency) = Dependency::parse(text).map_err(|cause| Refused::Dependency.note(cause))? else {
            return Ok(None);
        };
        if dependency.terms.len() > MOST_TERMS {
            return refuse(format!("a dependency may name {MOST_TERMS} jobs; an array counts as one"));
        }
        let mut cleared = BTreeSet::new();
        for term in dependency.terms.iter().filter(|term| term.condition != Condition::Singleton) {
            if self.progress(term.job, term.task, now).is_none() {
                let was_issued = term.job < self.next_id() && self.records(term.job).is_empty();
                if !was_issued {
                    let task = term.task.map(|task| format!("_{task}")).unwrap_or_default();
                    return refuse(format!("there is no job {}{task}", term.job));
                }
                if !matches!(term.condition, Condition::After | Condition::AfterAny) {
                    return refuse(format!("job {} ended more than MinJobAge ago; sacct shows how", term.job));
                }
            }
            if dependent.is_some_and(|dependent| self.waits_for(term.job, dependent, &mut cleared)) {
                return Err(Refused::CircularDependency.note(format!("job {} waits for this one", term.job)));
            }
        }
        Ok(Some(dependency))
    }

    /// Whether `start` depends on `goal`, however indirectly. `cleared` holds the jobs known not to, and gains more.
    fn waits_for(&self, start: JobId, goal: &Job, cleared: &mut BTreeSet<JobId>) -> bool {
        let mut open = vec![start];
        while let Some(id) = open.pop() {
            if id == goal.id || id == goal.submitted_id() {
                return true;
            }
            if cleared.insert(id) {
                let dependencies = self.records(id).into_iter().filter_map(|job| job.dependency.as_ref());
                open.extend(dependencies.flat_map(Dependency::open_terms).map(|term| term.job));
            }
        }
        false
    }

    fn progress(&self, id: JobId, task: Option<u32>, now: Time) -> Option<Progress> {
        let job = match (self.array(id), task) {
            (Some(array), None) => {
                let began = array.pending.is_empty().then_some(now);
                return Some(Progress { began, succeeded: array.is_over().then_some(!array.any_failed) });
            }
            (_, Some(index)) => self.array_task(id, index)?,
            (None, None) => self.get(id)?,
        };
        Some(Progress {
            began: job.run().map(|run| run.start).or(job.ended()),
            succeeded: job.is_over().then_some(job.state() == JobState::Completed),
        })
    }

    /// The term's outcome, and the time before which it keeps the job from starting.
    fn decide(&self, job: &Job, term: &Term, now: Time) -> (Outcome, Option<Time>) {
        let task = match (term.condition, &job.array) {
            (Condition::Singleton, _) if self.namesake_ahead(job).is_some() => return (Outcome::Unfulfilled, None),
            (Condition::Singleton, _) => return (Outcome::Fulfilled, None),
            (Condition::AfterCorresponding, Some(part)) if self.array(term.job).is_some() => match &part.tasks {
                Tasks::One(index) => Some(*index),
                Tasks::Folded(set) => set.first(),
            },
            _ => term.task,
        };
        let Some(progress) = self.progress(term.job, task, now) else { return (Outcome::Fulfilled, None) };
        let outcome = match (term.condition, progress.succeeded) {
            (Condition::After, _) if progress.began.is_some() => Outcome::Fulfilled,
            (Condition::After, _) | (_, None) => Outcome::Unfulfilled,
            (Condition::AfterOk | Condition::AfterCorresponding, Some(false)) => Outcome::Failed,
            (Condition::AfterNotOk, Some(true)) => Outcome::Failed,
            (_, Some(_)) => Outcome::Fulfilled,
        };
        if outcome == Outcome::Fulfilled && term.delay_minutes > 0 {
            return (outcome, progress.began.map(|began| began + i64::from(term.delay_minutes) * 60));
        }
        (outcome, None)
    }

    /// A job of its name and user that was submitted before it, or has started. Tasks of one array do not exclude each
    /// other.
    pub fn namesake_ahead(&self, job: &Job) -> Option<&Arc<Job>> {
        let ours = job.submitted_id();
        self.dependents.namesakes(job).filter_map(|id| self.get(id)).find(|other| {
            let theirs = other.submitted_id();
            let has_same_name = other.uid() == job.uid() && other.details().name == job.details().name;
            has_same_name && (theirs < ours || (theirs > ours && !other.is_pending()))
        })
    }

    /// Brings a waiting job's dependency up to date.
    pub fn update_dependency(&mut self, id: JobId, now: Time) {
        self.unfold_corresponding(id, now);
        let Some(job) = self.cloned(id) else { return };
        let Some(mut dependency) = job.dependency.clone() else { return };
        let mut begin = job.begin;
        for (place, term) in dependency.terms.iter_mut().enumerate() {
            if term.outcome != Outcome::Unfulfilled {
                continue;
            }
            let (outcome, not_before) = self.decide(&job, term, now);
            if outcome == Outcome::Fulfilled {
                self.dependents.remove_term(&job, place, term);
            }
            term.outcome = outcome;
            begin = begin.max(not_before);
        }
        if Some(&dependency) == job.dependency.as_ref() {
            return;
        }
        let left = Some(dependency).filter(|dependency| dependency.outcome() != Outcome::Fulfilled);
        if left.is_none() {
            self.dependents.remove_terms(&job);
        }
        self.edit(id, |job| {
            job.dependency = left;
            job.begin = begin;
        });
    }

    /// Under `aftercorr`, sets apart the tasks whose counterparts are over, so that those left folded all still wait.
    fn unfold_corresponding(&mut self, id: JobId, now: Time) {
        let Some(job) = self.cloned(id) else { return };
        let Some(dependency) = &job.dependency else { return };
        let Some(Tasks::Folded(tasks)) = job.array.as_ref().map(|part| &part.tasks) else { return };
        let terms = dependency.open_terms().filter(|term| term.condition == Condition::AfterCorresponding);
        let arrays: Vec<JobId> = terms.map(|term| term.job).filter(|&id| self.array(id).is_some()).collect();
        if arrays.is_empty() {
            return;
        }
        let changed = self.dependents.take_changed_counterparts(id, tasks);
        let is_over = |array, index| self.progress(array, Some(index), now).is_none_or(|task| task.succeeded.is_some());
        let decided: Vec<u32> =
            changed.iter().filter(|&index| arrays.iter().any(|&array| is_over(array, index))).collect();
        for index in decided {
            self.set_apart(id, &TaskSet::single(index));
        }
    }

    /// Has the jobs that wait for this one assessed again.
    pub(super) fn wake_dependents(&mut self, job: &Job) {
        let origin = job.submitted_id();
        if job.array.is_none() || origin != job.id {
            self.to_assess.extend(self.dependents.of(job.id, Awaited::ANY));
        }
        let (Some(part), Some(array)) = (&job.array, self.table.array(origin)) else { return };
        // While a task waits, the array as a whole has neither begun nor ended.
        if array.pending.is_empty() {
            self.to_assess.extend(self.dependents.of(origin, Awaited::Whole..=Awaited::Whole));
        }
        let tasks = part.tasks.to_set();
        for &(first, last) in tasks.runs() {
            self.to_assess.extend(self.dependents.of(origin, Awaited::Task(first)..=Awaited::Task(last)));
        }
        let folded: Vec<JobId> = self.dependents.of(origin, Awaited::Counterparts..=Awaited::Counterparts).collect();
        for id in folded {
            self.to_assess.insert(id);
            self.dependents.note_changed_counterparts(id, &tasks);
        }
    }

    /// Has the terms that this job's end has failed decided again.
    pub(super) fn reopen_dependencies_on(&mut self, job: &Job) {
        let targets = [job.id, job.submitted_id()];
        let dependents: BTreeSet<JobId> =
            targets.iter().flat_map(|&target| self.dependents.of(target, Awaited::ANY)).collect();
        for id in dependents {
            self.edit(id, |dependent| {
                for term in dependent.dependency.iter_mut().flat_map(|dependency| &mut dependency.terms) {
                    if targets.contains(&term.job) && term.outcome == Outcome::Failed {
                        term.outcome = Outcome::Unfulfilled;
                    }
                }
            });
            self.to_assess.insert(id);
        }
    }

    /// When a job leaves a name, the next to bear that name may be a singleton whose turn has come.
    pub(super) fn wake_namesakes(&mut self, job: &Job) {
        let Some(next) = self.dependents.namesakes(job).next().and_then(|id| self.table.get(id)) else { return };
        let is_singleton = |job: &&Arc<Job>| job.dependency.as_ref().is_some_and(Dependency::waits_for_namesakes);
        match self.table.array_of(next) {
            Some(array) if is_singleton(&next) => self.to_assess.extend(&array.pending),
            Some(_) => {}
            None => self.to_assess.extend(self.table.gang(next).filter(is_singleton).map(|job| job.id)),
        }
    }
}
