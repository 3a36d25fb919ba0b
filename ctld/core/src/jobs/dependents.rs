//! Who waits for whom, so that a job's change wakes only the jobs that name it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use conf::TaskSet;
use proto::JobId;

use super::namesakes::Namesakes;
use crate::model::{Condition, Job, ListId, Outcome, Term};

/// What a term waits for, if the job that it names is an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Awaited {
    /// For `singleton`, which is kept under the dependent's own submission: that no namesake is ahead.
    Turn,
    Whole,
    /// Each task that has a counterpart in the dependent's folded record.
    Counterparts,
    Task(u32),
}

impl Awaited {
    /// Of the terms that name a job.
    pub const ANY: RangeInclusive<Self> = Self::Whole..=Self::Task(u32::MAX);

    /// For a term that means the same to every task.
    pub fn named_by(term: &Term) -> Self {
        term.task.map_or(Self::Whole, Self::Task)
    }

    pub fn only(self) -> RangeInclusive<Self> {
        self..=self
    }
}

/// A job or array, what is awaited of it, a job or a list that waits, and the place of that term. A term that has failed
/// stays, in case the end that decided it is corrected.
#[derive(Default)]
pub(super) struct TermIndex(BTreeSet<(JobId, Awaited, u32, u32)>);

impl TermIndex {
    pub fn insert(&mut self, (target, awaited): (JobId, Awaited), waiter: u32, place: u32) {
        self.0.insert((target, awaited, waiter, place));
    }

    pub fn remove(&mut self, (target, awaited): (JobId, Awaited), waiter: u32, place: u32) {
        self.0.remove(&(target, awaited, waiter, place));
    }

    /// Each waiter, with the place of its term.
    pub fn of(&self, target: JobId, awaited: RangeInclusive<Awaited>) -> impl Iterator<Item = (u32, u32)> + '_ {
        let range = (target, *awaited.start(), 0, 0)..=(target, *awaited.end(), u32::MAX, u32::MAX);
        self.0.range(range).map(|&(_, _, waiter, place)| (waiter, place))
    }
}

#[derive(Default)]
pub(super) struct Dependents {
    terms: TermIndex,
    /// Each list, with a job that waits for it.
    on_lists: BTreeSet<(ListId, JobId)>,
    /// For each folded record whose search for counterparts has begun, the indexes that are to be looked at.
    changed_counterparts: BTreeMap<JobId, VecDeque<(u32, u32)>>,
    pub namesakes: Namesakes,
}

fn awaited_by(job: &Job, term: &Term) -> (JobId, Awaited) {
    match (term.condition, &job.array) {
        (Condition::Singleton, _) => (job.submitted_id(), Awaited::Turn),
        (Condition::AfterCorresponding, Some(_)) => {
            (term.job, job.task_index().map_or(Awaited::Counterparts, Awaited::Task))
        }
        _ => (term.job, Awaited::named_by(term)),
    }
}

fn terms_of(job: &Job) -> impl Iterator<Item = (&Term, u32)> {
    job.dependency.iter().flat_map(|dependency| &dependency.terms).zip(0..)
}

impl Dependents {
    pub fn among<'a>(jobs: impl Iterator<Item = &'a Job>) -> Self {
        let mut all = Self::default();
        let namesakes = jobs.inspect(|job| all.add_terms(job)).collect();
        Self { namesakes, ..all }
    }

    pub fn add(&mut self, job: &Job) {
        self.namesakes.set(job);
        self.add_terms(job);
    }

    pub fn add_terms(&mut self, job: &Job) {
        for (term, place) in terms_of(job).filter(|(term, _)| term.outcome != Outcome::Fulfilled) {
            self.terms.insert(awaited_by(job, term), job.id, place);
        }
        if let Some(list) = job.term_list() {
            self.on_lists.insert((list, job.id));
        }
    }

    pub fn remove(&mut self, job: &Job) {
        self.namesakes.remove(job);
        self.remove_terms(job);
    }

    pub fn remove_terms(&mut self, job: &Job) {
        self.changed_counterparts.remove(&job.id);
        for (term, place) in terms_of(job) {
            self.remove_term(job, place, term);
        }
        self.remove_list(job);
    }

    pub fn remove_term(&mut self, job: &Job, place: u32, term: &Term) {
        self.terms.remove(awaited_by(job, term), job.id, place);
    }

    pub fn remove_list(&mut self, job: &Job) {
        if let Some(list) = job.term_list() {
            self.on_lists.remove(&(list, job.id));
        }
    }

    pub fn of(&self, target: JobId, awaited: RangeInclusive<Awaited>) -> impl Iterator<Item = JobId> + '_ {
        self.terms.of(target, awaited).map(|(dependent, _)| dependent)
    }

    pub fn of_list(&self, list: ListId) -> impl Iterator<Item = JobId> + '_ {
        self.on_lists.range((list, 0)..=(list, JobId::MAX)).map(|&(_, dependent)| dependent)
    }

    pub fn note_changed_counterparts(&mut self, dependent: JobId, tasks: &TaskSet) {
        self.changed_counterparts.entry(dependent).and_modify(|runs| runs.extend(tasks.runs()));
    }

    /// The runs of indexes whose counterparts a folded record has yet to look at; at first, all of them.
    pub fn changed_counterparts(&mut self, dependent: JobId) -> &mut VecDeque<(u32, u32)> {
        self.changed_counterparts.entry(dependent).or_insert_with(|| [(0, u32::MAX)].into())
    }
}
