//! The terms of long dependencies, kept apart from the jobs that wait for them.
//!
//! The tasks of an array share one list, and so do jobs that were given the same terms one after another. A change of a
//! job that is named decides one term and stores one block. It wakes those who wait only if the list's outcome may change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use proto::{JobId, Time};

use super::dependents::{Awaited, TermIndex};
use super::{JobTable, Jobs};
use crate::change::Change;
use crate::context::Context;
use crate::model::{Condition, Dependency, Job, ListId, ListRef, Outcome, Term, TermBlock};

/// Up to so many terms stay in the job's own record.
const MOST_UNLISTED: usize = 16;
const TERMS_PER_BLOCK: u32 = 32;

#[derive(Default)]
pub(super) struct TermLists {
    tallies: BTreeMap<ListId, Tally>,
    index: TermIndex,
    /// The list that each job's stored record refers to. A job that has ended keeps its list, since it may be requeued.
    holders: BTreeMap<JobId, ListId>,
    /// The list that was made last, with its terms as they were given, while a new one would come out the same.
    latest: Option<(ListId, Vec<Term>)>,
    unsaved: BTreeSet<(ListId, u32)>,
    /// Those that may have no holder.
    to_check: BTreeSet<ListId>,
}

#[derive(Default)]
struct Tally {
    /// How many terms have each outcome.
    counts: [u32; 3],
    not_before: Option<Time>,
    holders: u32,
    /// Whether each open term has been looked at since the list was made or restored.
    is_current: bool,
}

impl Tally {
    fn has(&self, outcome: Outcome) -> bool {
        self.counts[outcome as usize] > 0
    }

    fn outcomes(&self) -> [bool; 3] {
        self.counts.map(|count| count > 0)
    }
}

impl TermLists {
    /// A job that runs again may undo what has fulfilled a term, for those who ask from now on.
    pub fn stop_sharing(&mut self) {
        self.latest = None;
    }

    pub fn names(&self, target: JobId) -> bool {
        self.index.of(target, Awaited::ANY).next().is_some()
    }
}

fn placed_terms(block: &TermBlock) -> impl Iterator<Item = (&Term, u32)> {
    block.terms.iter().zip(block.number * TERMS_PER_BLOCK..)
}

impl JobTable {
    fn blocks_of(&self, list: ListId) -> impl Iterator<Item = &Arc<TermBlock>> {
        self.term_blocks.range((list, 0)..=(list, u32::MAX)).map(|(_, block)| block)
    }

    pub(super) fn listed_terms(&self, list: ListId) -> impl Iterator<Item = &Term> {
        self.blocks_of(list).flat_map(|block| &block.terms)
    }

    pub(crate) fn term_blocks(&self) -> impl Iterator<Item = &Arc<TermBlock>> {
        self.term_blocks.values()
    }

    /// The job's dependency with the terms of its list written out, to be shown.
    pub fn whole_dependency(&self, job: &Job) -> Option<Dependency> {
        let dependency = job.dependency.as_ref()?;
        let listed = job.term_list().into_iter().flat_map(|list| self.listed_terms(list));
        Some(Dependency { any: dependency.any, terms: listed.chain(&dependency.terms).cloned().collect(), list: None })
    }
}

impl Jobs {
    /// Takes in the stored lists, after the jobs.
    pub fn restore_lists(&mut self, blocks: Vec<Arc<TermBlock>>) {
        if blocks.is_empty() {
            return;
        }
        for block in blocks {
            self.add_block(block);
        }
        let holders: Vec<JobId> = self.iter().filter(|job| job.term_list().is_some()).map(|job| job.id).collect();
        for id in holders {
            self.note_holder(id);
        }
    }

    fn add_block(&mut self, block: Arc<TermBlock>) {
        let tally = self.lists.tallies.entry(block.list).or_default();
        tally.not_before = tally.not_before.max(block.not_before);
        for (term, place) in placed_terms(&block) {
            tally.counts[term.outcome as usize] += 1;
            if term.outcome != Outcome::Fulfilled {
                self.lists.index.insert((term.job, Awaited::named_by(term)), block.list, place);
            }
        }
        self.lists.to_check.insert(block.list);
        self.table.term_blocks.insert((block.list, block.number), block);
    }

    /// Moves the terms that mean the same to every task into a list, if they are many.
    pub(super) fn list_long_dependency(&mut self, id: JobId) {
        let Some(job) = self.cloned(id) else { return };
        let Some(Dependency { any, terms, list: None }) = job.dependency.as_deref() else { return };
        let is_own = |term: &Term| match term.condition {
            Condition::Singleton => true,
            Condition::AfterCorresponding => job.array.is_some() && self.array(term.job).is_some(),
            _ => false,
        };
        if terms.len() <= MOST_UNLISTED {
            return;
        }
        let (own, listed): (Vec<Term>, Vec<Term>) = terms.iter().cloned().partition(is_own);
        let len = listed.len() as u32;
        if listed.len() <= MOST_UNLISTED {
            return;
        }
        self.backlog.spend(listed.len() / TERMS_PER_BLOCK as usize);
        let Some(list) = self.list_of(listed) else { return };
        let list = Some(ListRef { id: list, len, outcome: Outcome::Unfulfilled });
        self.dependents.remove_terms(&job);
        let shortened = Box::new(Dependency { any: *any, terms: own, list });
        if let Some(job) = self.edit(id, |job| job.dependency = Some(shortened)) {
            self.dependents.add_terms(&job);
        }
    }

    fn list_of(&mut self, terms: Vec<Term>) -> Option<ListId> {
        if let Some((list, given)) = &self.lists.latest
            && *given == terms
        {
            return Some(*list);
        }
        let list = self.lists.tallies.keys().next_back().copied().unwrap_or(0).checked_add(1)?;
        for (chunk, number) in terms.chunks(TERMS_PER_BLOCK as usize).zip(0..) {
            self.add_block(Arc::new(TermBlock { list, number, terms: chunk.to_vec(), not_before: None }));
            self.lists.unsaved.insert((list, number));
        }
        self.lists.latest = Some((list, terms));
        Some(list)
    }

    /// The outcome of the list's terms together and, once they are fulfilled, the time before which no job may start.
    pub(super) fn decide_list(&mut self, list: ListId, any: bool, now: Time) -> (Outcome, Option<Time>) {
        if let Some(tally) = self.lists.tallies.get_mut(&list).filter(|tally| !tally.is_current) {
            tally.is_current = true;
            for place in 0..tally.counts.iter().sum::<u32>() {
                self.decide_listed_term(list, place, now);
            }
        }
        // What cannot be known must not count as fulfilled.
        let Some(tally) = self.lists.tallies.get(&list) else { return (Outcome::Failed, None) };
        let outcome = Outcome::of_terms(any, |outcome| tally.has(outcome));
        (outcome, if outcome == Outcome::Fulfilled { tally.not_before } else { None })
    }

    pub(super) fn decide_listed_terms(&mut self, target: JobId, awaited: RangeInclusive<Awaited>, now: Time) {
        for (list, place) in Vec::from_iter(self.lists.index.of(target, awaited)) {
            self.decide_listed_term(list, place, now);
        }
    }

    /// Has the terms that this job's end has failed decided again.
    pub(super) fn reopen_listed_terms(&mut self, target: JobId, now: Time) {
        for (list, place) in Vec::from_iter(self.lists.index.of(target, Awaited::ANY)) {
            if self.listed_term(list, place).is_some_and(|term| term.outcome == Outcome::Failed) {
                self.set_listed_term(list, place, Outcome::Unfulfilled, None);
                self.decide_listed_term(list, place, now);
            }
        }
    }

    fn listed_term(&self, list: ListId, place: u32) -> Option<&Term> {
        self.table.term_blocks.get(&(list, place / TERMS_PER_BLOCK))?.terms.get((place % TERMS_PER_BLOCK) as usize)
    }

    fn decide_listed_term(&mut self, list: ListId, place: u32, now: Time) {
        let Some(term) = self.listed_term(list, place).filter(|term| term.outcome == Outcome::Unfulfilled) else {
            return;
        };
        let (outcome, not_before) = self.decide_on(term, term.task, now);
        if outcome != Outcome::Unfulfilled {
            self.set_listed_term(list, place, outcome, not_before);
        }
    }

    fn set_listed_term(&mut self, list: ListId, place: u32, outcome: Outcome, not_before: Option<Time>) {
        let key = (list, place / TERMS_PER_BLOCK);
        let Some(block) = self.table.term_blocks.get_mut(&key).map(Arc::make_mut) else { return };
        let Some(term) = block.terms.get_mut((place % TERMS_PER_BLOCK) as usize) else { return };
        let Some(tally) = self.lists.tallies.get_mut(&list) else { return };
        let outcomes_before = tally.outcomes();
        tally.counts[term.outcome as usize] -= 1;
        tally.counts[outcome as usize] += 1;
        tally.not_before = tally.not_before.max(not_before);
        block.not_before = block.not_before.max(not_before);
        term.outcome = outcome;
        if outcome == Outcome::Fulfilled {
            self.lists.index.remove((term.job, Awaited::named_by(term)), list, place);
        }
        self.lists.unsaved.insert(key);
        if tally.outcomes() != outcomes_before {
            self.backlog.wake(self.dependents.of_list(list));
        }
    }

    fn note_holder(&mut self, id: JobId) {
        let held = self.get(id).and_then(|job| job.term_list());
        let before = match held {
            Some(list) => self.lists.holders.insert(id, list),
            None => self.lists.holders.remove(&id),
        };
        if let Some(tally) = held.and_then(|list| self.lists.tallies.get_mut(&list)) {
            tally.holders += 1;
        }
        if let Some(tally) = before.and_then(|list| self.lists.tallies.get_mut(&list)) {
            tally.holders = tally.holders.saturating_sub(1);
            self.lists.to_check.extend(before);
        }
    }

    /// Stores the blocks that have changed, and drops the lists that the `changed` jobs were the last to hold.
    pub(super) fn save_lists(&mut self, cx: &mut Context, changed: &BTreeSet<JobId>) {
        if self.lists.tallies.is_empty() {
            return;
        }
        for &id in changed {
            self.note_holder(id);
        }
        for list in std::mem::take(&mut self.lists.to_check) {
            if self.lists.tallies.get(&list).is_some_and(|tally| tally.holders == 0) {
                self.drop_list(list);
                cx.store(Change::TermListGone(list));
            }
        }
        for key in std::mem::take(&mut self.lists.unsaved) {
            if let Some(block) = self.table.term_blocks.get(&key) {
                cx.store(Change::TermBlock(block.clone()));
            }
        }
    }

    fn drop_list(&mut self, list: ListId) {
        for block in Vec::from_iter(self.blocks_of(list).cloned()) {
            for (term, place) in placed_terms(&block).filter(|(term, _)| term.outcome != Outcome::Fulfilled) {
                self.lists.index.remove((term.job, Awaited::named_by(term)), list, place);
            }
            self.table.term_blocks.remove(&(list, block.number));
        }
        self.lists.tallies.remove(&list);
        self.lists.latest.take_if(|(latest, _)| *latest == list);
    }
}
