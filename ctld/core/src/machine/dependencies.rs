//! Deciding dependencies when the jobs that they name change, and at no other time.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::Arc;

use proto::{JobId, JobState, Refusal, Time};

use super::Core;
use crate::model::{Condition, Dependency, Job, Outcome, TaskSet, Tasks, Term};

/// Each change of a job that is named costs a pass over its dependent's terms.
const MOST_TERMS: usize = 20_000;

/// What a term waits for, if the job that it names is an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    /// Each task that has a counterpart in the dependent's folded record.
    Counterparts,
    Task(u32),
}

impl Part {
    const ALL: RangeInclusive<Self> = Self::Whole..=Self::Task(u32::MAX);

    fn of(job: &Job, term: &Term) -> Self {
        match (term.condition, &job.array) {
            (Condition::AfterCorresponding, Some(_)) => job.task_index().map_or(Self::Counterparts, Self::Task),
            _ => term.task.map_or(Self::Whole, Self::Task),
        }
    }
}

#[derive(Default)]
pub(super) struct Dependents {
    /// A job or array, a job that waits for it, and the place of that term. One that has failed stays, in case the end
    /// that decided it is corrected.
    waiting: BTreeSet<(JobId, Part, JobId, usize)>,
    /// For each folded record whose counterparts have been searched once, those that have changed since.
    changed_counterparts: BTreeMap<JobId, Vec<(u32, u32)>>,
    /// Every job that is not over, under a hash of its user and name, for `singleton`.
    namesakes: BTreeSet<(u64, JobId)>,
}

fn namesake_key(job: &Job) -> u64 {
    let mut hasher = DefaultHasher::new();
    (job.uid(), &job.details().name).hash(&mut hasher);
    hasher.finish()
}

fn terms_of(job: &Job) -> impl Iterator<Item = (usize, &Term)> {
    job.dependency.iter().flat_map(|dependency| &dependency.terms).enumerate()
}

impl Dependents {
    pub fn among<'a>(jobs: impl Iterator<Item = &'a Job>) -> Self {
        let mut all = Self::default();
        let namesakes = jobs.inspect(|job| all.add_terms(job)).map(|job| (namesake_key(job), job.id)).collect();
        Self { namesakes, ..all }
    }

    pub fn add(&mut self, job: &Job) {
        self.namesakes.insert((namesake_key(job), job.id));
        self.add_terms(job);
    }

    fn add_terms(&mut self, job: &Job) {
        for (place, term) in terms_of(job).filter(|(_, term)| term.outcome != Outcome::Fulfilled) {
            self.waiting.insert((term.job, Part::of(job, term), job.id, place));
        }
    }

    pub fn remove(&mut self, job: &Job) {
        self.namesakes.remove(&(namesake_key(job), job.id));
        self.changed_counterparts.remove(&job.id);
        terms_of(job).for_each(|(place, term)| self.remove_term(job, place, term));
    }

    fn remove_term(&mut self, job: &Job, place: usize, term: &Term) {
        // The record may have come down to one task since it was added.
        for part in [Part::of(job, term), Part::Counterparts] {
            self.waiting.remove(&(term.job, part, job.id, place));
        }
    }

    fn of(&self, target: JobId, parts: RangeInclusive<Part>) -> impl Iterator<Item = JobId> + '_ {
        let range = (target, *parts.start(), 0, 0)..=(target, *parts.end(), JobId::MAX, usize::MAX);
        self.waiting.range(range).map(|&(_, _, dependent, _)| dependent)
    }

    fn namesakes(&self, job: &Job) -> impl Iterator<Item = JobId> + '_ {
        let key = namesake_key(job);
        self.namesakes.range((key, 0)..=(key, JobId::MAX)).map(|&(_, id)| id)
    }
}

/// How far a job, or a whole array, has come.
struct Progress {
    /// When it started or was cancelled.
    began: Option<Time>,
    /// Once it is over: whether it succeeded.
    succeeded: Option<bool>,
}

fn problem(cause: impl Into<String>) -> Refusal {
    Refusal::new("Job dependency problem").note(cause)
}

impl Core {
    /// Reads the dependency of a new job, or of the job `dependent`.
    pub(super) fn read_dependency(&self, text: &str, dependent: Option<&Job>) -> Result<Option<Dependency>, Refusal> {
        let Some(dependency) = Dependency::parse(text).map_err(problem)? else { return Ok(None) };
        if dependency.terms.len() > MOST_TERMS {
            return Err(problem(format!("a dependency may name {MOST_TERMS} jobs; an array counts as one")));
        }
        let mut cleared = BTreeSet::new();
        for term in dependency.terms.iter().filter(|term| term.condition != Condition::Singleton) {
            if self.progress(term.job, term.task).is_none() {
                let was_issued = term.job < self.state.next_job_id && self.state.records(term.job).is_empty();
                if !was_issued {
                    let task = term.task.map(|task| format!("_{task}")).unwrap_or_default();
                    return Err(problem(format!("there is no job {}{task}", term.job)));
                }
                if !matches!(term.condition, Condition::After | Condition::AfterAny) {
                    return Err(problem(format!("job {} ended more than MinJobAge ago; sacct shows how", term.job)));
                }
            }
            if dependent.is_some_and(|dependent| self.waits_for(term.job, dependent, &mut cleared)) {
                return Err(
                    Refusal::new("Circular job dependency").note(format!("job {} waits for this one", term.job))
                );
            }
        }
        Ok(Some(dependency))
    }

    /// `seen` holds the jobs that are known not to, and gains more.
    fn waits_for(&self, start: JobId, goal: &Job, seen: &mut BTreeSet<JobId>) -> bool {
        let mut open = vec![start];
        while let Some(id) = open.pop() {
            if id == goal.id || id == goal.submitted_id() {
                return true;
            }
            if seen.insert(id) {
                let dependencies = self.state.records(id).into_iter().filter_map(|job| job.dependency.as_ref());
                open.extend(dependencies.flat_map(Dependency::open_terms).map(|term| term.job));
            }
        }
        false
    }

    fn progress(&self, id: JobId, task: Option<u32>) -> Option<Progress> {
        let job = match (self.state.arrays.get(&id), task) {
            (Some(array), None) => {
                let began = array.pending.is_empty().then_some(self.now);
                return Some(Progress { began, succeeded: array.is_over().then_some(!array.any_failed) });
            }
            (_, Some(index)) => self.state.array_task(id, index)?,
            (None, None) => self.state.jobs.get(&id)?,
        };
        Some(Progress {
            began: job.run.as_ref().map(|run| run.start).or(job.ended),
            succeeded: job.is_over().then_some(job.state == JobState::Completed),
        })
    }

    /// The term's outcome, and the time before which it keeps the job from starting.
    fn decide(&self, job: &Job, term: &Term) -> (Outcome, Option<Time>) {
        let from = |met: Option<bool>| match met {
            None => Outcome::Unfulfilled,
            Some(true) => Outcome::Fulfilled,
            Some(false) => Outcome::Failed,
        };
        let task = match term.condition {
            Condition::Singleton => return (from(self.namesake_ahead(job).is_none().then_some(true)), None),
            Condition::AfterCorresponding if self.state.arrays.contains_key(&term.job) => match &job.array {
                Some(part) => match &part.tasks {
                    Tasks::One(index) => Some(*index),
                    Tasks::Folded(set) => set.first(),
                },
                None => term.task,
            },
            _ => term.task,
        };
        let Some(progress) = self.progress(term.job, task) else { return (Outcome::Fulfilled, None) };
        let met = match term.condition {
            Condition::After => progress.began.map(|_| true),
            Condition::AfterAny | Condition::Singleton => progress.succeeded.map(|_| true),
            Condition::AfterOk | Condition::AfterCorresponding => progress.succeeded,
            Condition::AfterNotOk => progress.succeeded.map(|succeeded| !succeeded),
        };
        let delayed = progress.began.filter(|_| term.delay_minutes > 0 && met == Some(true));
        (from(met), delayed.map(|began| began + i64::from(term.delay_minutes) * 60))
    }

    /// A job of its name and user that was submitted before it, or has started. Tasks of one array do not exclude each other.
    pub(super) fn namesake_ahead(&self, job: &Job) -> Option<&Arc<Job>> {
        let mut others = self.dependents.namesakes(job).filter_map(|id| self.state.jobs.get(&id));
        others.find(|other| {
            let (theirs, ours) = (other.submitted_id(), job.submitted_id());
            let same_name = other.uid() == job.uid() && other.details().name == job.details().name;
            same_name && (theirs < ours || (theirs > ours && !other.is_pending()))
        })
    }

    /// Brings a pending job's dependency up to date.
    pub(super) fn update_dependency(&mut self, id: JobId) {
        self.unfold_corresponding(id);
        let Some(job) = self.job(id) else { return };
        let Some(mut dependency) = job.dependency.clone() else { return };
        let mut begin = job.begin;
        for (place, term) in
            dependency.terms.iter_mut().enumerate().filter(|(_, it)| it.outcome == Outcome::Unfulfilled)
        {
            let (outcome, not_before) = self.decide(&job, term);
            if outcome == Outcome::Fulfilled {
                self.dependents.remove_term(&job, place, term);
            }
            term.outcome = outcome;
            begin = begin.max(not_before);
        }
        if Some(&dependency) != job.dependency.as_ref() {
            let left = Some(dependency).filter(|dependency| dependency.outcome() != Outcome::Fulfilled);
            if left.is_none() {
                terms_of(&job).for_each(|(place, term)| self.dependents.remove_term(&job, place, term));
            }
            self.edit_job(id, |job| (job.dependency, job.begin) = (left, begin));
        }
    }

    /// Under `aftercorr`, sets apart the tasks whose counterparts are over, so that those left folded all still wait.
    fn unfold_corresponding(&mut self, id: JobId) {
        let Some(job) = self.job(id) else { return };
        let (Some(dependency), Some(Tasks::Folded(tasks))) =
            (&job.dependency, job.array.as_ref().map(|part| &part.tasks))
        else {
            return;
        };
        let targets = dependency.open_terms().filter(|term| term.condition == Condition::AfterCorresponding);
        let arrays: Vec<JobId> = targets.map(|term| term.job).filter(|id| self.state.arrays.contains_key(id)).collect();
        if arrays.is_empty() {
            return;
        }
        let changed = self.dependents.changed_counterparts.insert(id, Vec::new());
        let tasks = changed.map_or_else(|| tasks.clone(), |runs| TaskSet::from_runs(runs).intersection(tasks));
        let is_decided =
            |array: &JobId, index| self.progress(*array, Some(index)).is_none_or(|p| p.succeeded.is_some());
        let decided: Vec<u32> =
            tasks.iter().filter(|&index| arrays.iter().any(|array| is_decided(array, index))).collect();
        for index in decided {
            self.set_apart(id, &TaskSet::single(index));
        }
    }

    /// Has the jobs that wait for this one looked at again.
    pub(super) fn wake_dependents(&mut self, job: &Job) {
        let origin = job.submitted_id();
        let (Some(part), Some(array)) = (&job.array, self.state.arrays.get(&origin)) else {
            return self.unassessed.extend(self.dependents.of(job.id, Part::ALL));
        };
        if origin != job.id {
            self.unassessed.extend(self.dependents.of(job.id, Part::ALL));
        }
        // While a task waits, the array as a whole has neither begun nor ended.
        if array.pending.is_empty() {
            self.unassessed.extend(self.dependents.of(origin, Part::Whole..=Part::Whole));
        }
        let tasks = part.tasks.to_set();
        for &(first, last) in tasks.runs() {
            self.unassessed.extend(self.dependents.of(origin, Part::Task(first)..=Part::Task(last)));
        }
        for id in self.dependents.of(origin, Part::Counterparts..=Part::Counterparts).collect::<Vec<_>>() {
            self.unassessed.insert(id);
            self.dependents.changed_counterparts.entry(id).and_modify(|runs| runs.extend(tasks.runs()));
        }
    }

    /// Has the terms that this job's end has failed decided again.
    pub(super) fn reopen_dependencies_on(&mut self, job: &Job) {
        let targets = [job.id, job.submitted_id()];
        let dependents: BTreeSet<JobId> =
            targets.iter().flat_map(|&target| self.dependents.of(target, Part::ALL)).collect();
        for id in dependents {
            self.edit_job(id, |dependent| {
                for term in dependent.dependency.iter_mut().flat_map(|dependency| &mut dependency.terms) {
                    if targets.contains(&term.job) && term.outcome == Outcome::Failed {
                        term.outcome = Outcome::Unfulfilled;
                    }
                }
            });
            self.unassessed.insert(id);
        }
    }

    /// When a job leaves a name, the next to bear it may be a singleton whose turn has come.
    pub(super) fn wake_namesakes(&mut self, job: &Job) {
        let Some(next) = self.dependents.namesakes(job).next().and_then(|id| self.state.jobs.get(&id)) else { return };
        let is_singleton = |job: &&Arc<Job>| {
            job.dependency.iter().flat_map(Dependency::open_terms).any(|term| term.condition == Condition::Singleton)
        };
        match self.state.arrays.get(&next.submitted_id()) {
            Some(array) if is_singleton(&next) => self.unassessed.extend(array.pending.iter().copied()),
            Some(_) => {}
            None => {
                self.unassessed.extend(self.state.components(next).chain([next]).filter(is_singleton).map(|job| job.id))
            }
        }
    }
}
