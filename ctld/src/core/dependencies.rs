//! Deciding dependencies when the jobs that they name change, and at no other time.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use proto::{JobId, JobState, Refusal, Time};

use super::Core;
use crate::model::{Condition, Dependency, Job, Outcome, TaskSet, Tasks, Term};

#[derive(Default)]
pub(super) struct Dependents {
    /// A job or array, and a job that waits for it.
    waiting: BTreeSet<(JobId, JobId)>,
    /// Every job that is not over, under a hash of its user and name, for `singleton`.
    namesakes: BTreeSet<(u64, JobId)>,
}

fn namesake_key(job: &Job) -> u64 {
    let mut hasher = DefaultHasher::new();
    (job.uid(), &job.details().name).hash(&mut hasher);
    hasher.finish()
}

impl Dependents {
    pub fn add(&mut self, job: &Job) {
        self.namesakes.insert((namesake_key(job), job.id));
        self.waiting.extend(
            job.dependency.iter().flat_map(|dependency| dependency.open_terms()).map(|term| (term.job, job.id)),
        );
    }

    pub fn remove(&mut self, job: &Job) {
        self.namesakes.remove(&(namesake_key(job), job.id));
        for term in job.dependency.iter().flat_map(|dependency| &dependency.terms) {
            self.waiting.remove(&(term.job, job.id));
        }
    }

    fn of(&self, target: JobId) -> impl Iterator<Item = JobId> + '_ {
        self.waiting.range((target, 0)..=(target, JobId::MAX)).map(|&(_, dependent)| dependent)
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
            if dependent.is_some_and(|dependent| self.waits_for(term.job, dependent)) {
                return Err(
                    Refusal::new("Circular job dependency").note(format!("job {} waits for this one", term.job))
                );
            }
        }
        Ok(Some(dependency))
    }

    fn waits_for(&self, start: JobId, goal: &Job) -> bool {
        let (mut open, mut seen) = (vec![start], BTreeSet::new());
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
            Condition::Singleton => return (from(self.is_only_namesake(job).then_some(true)), None),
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

    /// No job of its name and user was submitted before it, or has started. Tasks of one array do not exclude each other.
    fn is_only_namesake(&self, job: &Job) -> bool {
        let mut others = self.dependents.namesakes(job).filter_map(|id| self.state.jobs.get(&id));
        !others.any(|other| {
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
        for term in dependency.terms.iter_mut().filter(|term| term.outcome == Outcome::Unfulfilled) {
            let (outcome, not_before) = self.decide(&job, term);
            term.outcome = outcome;
            begin = begin.max(not_before);
        }
        if Some(&dependency) != job.dependency.as_ref() {
            self.dependents.remove(&job);
            let left = Some(dependency).filter(|dependency| dependency.outcome() != Outcome::Fulfilled);
            if let Some(job) = self.edit_job(id, |job| (job.dependency, job.begin) = (left, begin)) {
                self.dependents.add(&job);
            }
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
        self.unassessed.extend(self.dependents.of(job.id));
        if job.submitted_id() != job.id {
            self.unassessed.extend(self.dependents.of(job.submitted_id()));
        }
    }

    /// When a job leaves a name, the next to bear it may be a singleton whose turn has come.
    pub(super) fn wake_namesakes(&mut self, job: &Job) {
        let next = self.dependents.namesakes(job).next().and_then(|id| self.state.jobs.get(&id));
        if let Some(next) = next.filter(|next| next.dependency.is_some()) {
            self.unassessed.extend(self.state.records(next.submitted_id()).iter().map(|job| job.id));
        }
    }
}
