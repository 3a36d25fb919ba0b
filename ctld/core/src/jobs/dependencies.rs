//! Deciding dependencies when the jobs that they name change, and at no other time.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use conf::TaskSet;
use proto::{JobId, JobState, Refusal, Time};

use super::Jobs;
use super::dependents::Awaited;
use crate::model::{Condition, Dependency, Job, ListId, Outcome, Tasks, Term};
use crate::refusal::Refused;

/// A dependency is read and checked in one turn of the core.
const MOST_TERMS: usize = 20_000;
/// Under `aftercorr`, one assessment of a folded record does at most so much. The rest is left to the backlog.
const MOST_COUNTERPARTS_SEEN: usize = 1024;
const MOST_SET_APART: usize = 64;
/// So many looks at a counterpart take as long as assessing a job.
const COUNTERPARTS_PER_JOB: usize = 32;

/// The jobs and lists that are known not to wait for some job.
#[derive(Default)]
struct Cleared {
    jobs: BTreeSet<JobId>,
    lists: BTreeSet<ListId>,
}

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
    ) -> Result<Option<Box<Dependency>>, Refusal> {
        let refuse = |note: String| Err(Refused::Dependency.note(note));
        let Some(dependency) = Dependency::parse(text).map_err(|cause| Refused::Dependency.note(cause))? else {
            return Ok(None);
        };
        if dependency.terms.len() > MOST_TERMS {
            return refuse(format!("a dependency may name {MOST_TERMS} jobs; an array counts as one"));
        }
        let mut cleared = Cleared::default();
        let is_awaited = dependent.is_some_and(|job| self.is_named(job.id) || self.is_named(job.submitted_id()));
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
            let Some(dependent) = dependent else { continue };
            let is_itself = term.job == dependent.id || term.job == dependent.submitted_id();
            if is_itself || (is_awaited && self.waits_for(term.job, dependent, &mut cleared)) {
                return Err(Refused::CircularDependency.note(format!("job {} waits for this one", term.job)));
            }
        }
        Ok(Some(dependency))
    }

    /// Whether any dependency that is not fulfilled names this job or array.
    fn is_named(&self, id: JobId) -> bool {
        self.dependents.of(id, Awaited::ANY).next().is_some() || self.lists.names(id)
    }

    /// Whether `start` depends on `goal`, however indirectly. `cleared` holds what is known not to, and gains more.
    fn waits_for(&self, start: JobId, goal: &Job, cleared: &mut Cleared) -> bool {
        let mut open = vec![start];
        while let Some(id) = open.pop() {
            if id == goal.id || id == goal.submitted_id() {
                return true;
            }
            if !cleared.jobs.insert(id) {
                continue;
            }
            for job in self.records(id) {
                let unseen = job.term_list().filter(|&list| cleared.lists.insert(list));
                let listed = unseen.into_iter().flat_map(|list| self.listed_terms(list));
                let terms = job.dependency.iter().flat_map(|dependency| &dependency.terms).chain(listed);
                open.extend(terms.filter(|term| term.outcome == Outcome::Unfulfilled).map(|term| term.job));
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
                // A task is set apart once its counterpart is over.
                Tasks::Folded(_) => return (Outcome::Unfulfilled, None),
            },
            _ => term.task,
        };
        self.decide_on(term, task, now)
    }

    /// The same, by the job that the term names, or this task of it.
    pub(super) fn decide_on(&self, term: &Term, task: Option<u32>, now: Time) -> (Outcome, Option<Time>) {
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
        let mut ahead = self.dependents.namesakes.ahead_of(job).filter_map(|id| self.get(id));
        ahead.find(|other| other.uid() == job.uid() && other.details().name == job.details().name)
    }

    /// Brings a waiting job's dependency up to date.
    pub fn update_dependency(&mut self, id: JobId, now: Time) {
        self.list_long_dependency(id);
        self.unfold_corresponding(id, now);
        let Some(job) = self.cloned(id) else { return };
        let Some(mut dependency) = job.dependency.clone() else { return };
        let mut begin = job.begin;
        for (term, place) in dependency.terms.iter_mut().zip(0..) {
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
        if let Some(list) = dependency.list.as_mut().filter(|list| list.outcome != Outcome::Fulfilled) {
            let (outcome, not_before) = self.decide_list(list.id, dependency.any, now);
            if outcome == Outcome::Fulfilled {
                self.dependents.remove_list(&job);
            }
            list.outcome = outcome;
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
        let mut changed = std::mem::take(self.dependents.changed_counterparts(id));
        let mut decided = BTreeSet::new();
        let mut seen = 0;
        while seen < MOST_COUNTERPARTS_SEEN
            && decided.len() < MOST_SET_APART
            && let Some((first, last)) = changed.pop_front()
        {
            seen += arrays.len();
            let Some(index) = tasks.first_from(first).filter(|&index| index <= last) else { continue };
            if index < last {
                changed.push_front((index + 1, last));
            }
            let is_over =
                |&array: &JobId| self.progress(array, Some(index), now).is_none_or(|it| it.succeeded.is_some());
            if arrays.iter().any(is_over) {
                decided.insert(index);
            }
        }
        self.backlog.spend(decided.len() + seen / COUNTERPARTS_PER_JOB);
        if !changed.is_empty() {
            self.backlog.wake([id]);
        }
        *self.dependents.changed_counterparts(id) = changed;
        for index in decided {
            if self.set_apart(id, &TaskSet::single(index)).is_none() {
                // No id is free. The next assessment tries again.
                self.dependents.changed_counterparts(id).push_back((index, index));
            }
        }
    }

    /// Tells those who wait for a job that has started or ended. `was_waiting` if it did wait until now.
    pub(super) fn wake_dependents(&mut self, job: &Job, was_waiting: bool, now: Time) {
        let origin = job.submitted_id();
        if job.array.is_none() || origin != job.id {
            self.wake_terms(job.id, Awaited::ANY, now);
        }
        let (Some(part), Some(array)) = (&job.array, self.table.array(origin)) else { return };
        // The array as a whole begins when the last task stops waiting, and ends when the last task does.
        if array.is_over() || (was_waiting && array.pending.is_empty()) {
            self.wake_terms(origin, Awaited::Whole.only(), now);
        }
        if !self.is_named(origin) {
            return;
        }
        let tasks = part.tasks.to_set();
        for &(first, last) in tasks.runs() {
            self.wake_terms(origin, Awaited::Task(first)..=Awaited::Task(last), now);
        }
        if job.is_over() {
            let folded: Vec<JobId> = self.dependents.of(origin, Awaited::Counterparts.only()).collect();
            for &id in &folded {
                self.dependents.note_changed_counterparts(id, &tasks);
            }
            self.backlog.wake(folded);
        }
    }

    fn wake_terms(&mut self, target: JobId, awaited: RangeInclusive<Awaited>, now: Time) {
        self.backlog.wake(self.dependents.of(target, awaited.clone()));
        self.decide_listed_terms(target, awaited, now);
    }

    /// Has the terms that this job's end has failed decided again.
    pub(super) fn reopen_dependencies_on(&mut self, job: &Job, now: Time) {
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
            self.backlog.wake([id]);
        }
        self.lists.stop_sharing();
        for target in targets {
            self.reopen_listed_terms(target, now);
        }
    }

    /// When a job leaves a name or stops running under it, the first to bear it may be a singleton whose turn has come.
    pub(super) fn wake_namesakes(&mut self, job: &Job) {
        if let Some(first) = self.dependents.namesakes.first_in_line(job) {
            self.backlog.wake(self.dependents.of(first, Awaited::Turn.only()));
        }
    }
}
