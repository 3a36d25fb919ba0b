//! Who waits for whom, so that a job's change wakes only the jobs that name it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use conf::TaskSet;
use proto::JobId;

use crate::model::{Condition, Job, Outcome, Term};

/// What a term waits for, if the job that it names is an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Awaited {
    Whole,
    /// Each task that has a counterpart in the dependent's folded record.
    Counterparts,
    Task(u32),
}

impl Awaited {
    pub const ANY: RangeInclusive<Self> = Self::Whole..=Self::Task(u32::MAX);

    fn of(job: &Job, term: &Term) -> Self {
        match (term.condition, &job.array) {
            (Condition::AfterCorresponding, Some(_)) => job.task_index().map_or(Self::Counterparts, Self::Task),
            _ => term.task.map_or(Self::Whole, Self::Task),
        }
    }
}

#[derive(Default)]
pub(super) struct Dependents {
    /// A job or array, a job that waits for it, and the place of that term. A term that has failed stays, in case the
    /// end that decided it is corrected.
    waiting: BTreeSet<(JobId, Awaited, JobId, usize)>,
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
        let mut namesakes = Vec::new();
        for job in jobs {
            all.add_terms(job);
            namesakes.push((namesake_key(job), job.id));
        }
        Self { namesakes: namesakes.into_iter().collect(), ..all }
    }

    pub fn add(&mut self, job: &Job) {
        self.namesakes.insert((namesake_key(job), job.id));
        self.add_terms(job);
    }

    fn add_terms(&mut self, job: &Job) {
        for (place, term) in terms_of(job).filter(|(_, term)| term.outcome != Outcome::Fulfilled) {
            self.waiting.insert((term.job, Awaited::of(job, term), job.id, place));
        }
    }

    pub fn remove(&mut self, job: &Job) {
        self.namesakes.remove(&(namesake_key(job), job.id));
        self.changed_counterparts.remove(&job.id);
        self.remove_terms(job);
    }

    pub fn remove_terms(&mut self, job: &Job) {
        for (place, term) in terms_of(job) {
            self.remove_term(job, place, term);
        }
    }

    pub fn remove_term(&mut self, job: &Job, place: usize, term: &Term) {
        // The record may have come down to one task since it was added.
        for awaited in [Awaited::of(job, term), Awaited::Counterparts] {
            self.waiting.remove(&(term.job, awaited, job.id, place));
        }
    }

    pub fn of(&self, target: JobId, awaited: RangeInclusive<Awaited>) -> impl Iterator<Item = JobId> + '_ {
        let range = (target, *awaited.start(), 0, 0)..=(target, *awaited.end(), JobId::MAX, usize::MAX);
        self.waiting.range(range).map(|&(_, _, dependent, _)| dependent)
    }

    /// The jobs that may have this one's user and name.
    pub fn namesakes(&self, job: &Job) -> impl Iterator<Item = JobId> + '_ {
        let key = namesake_key(job);
        self.namesakes.range((key, 0)..=(key, JobId::MAX)).map(|&(_, id)| id)
    }

    pub fn note_changed_counterparts(&mut self, dependent: JobId, tasks: &TaskSet) {
        self.changed_counterparts.entry(dependent).and_modify(|runs| runs.extend(tasks.runs()));
    }

    /// Those of a folded record's tasks whose counterparts have changed since the last call; at first, all of them.
    pub fn take_changed_counterparts(&mut self, dependent: JobId, tasks: &TaskSet) -> TaskSet {
        match self.changed_counterparts.insert(dependent, Vec::new()) {
            Some(runs) => TaskSet::from_runs(runs).intersection(tasks),
            None => tasks.clone(),
        }
    }
}
