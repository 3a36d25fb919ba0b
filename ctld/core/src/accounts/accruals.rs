//! Which waiting jobs gain priority with age, under `GrpJobsAccrue`, `MaxJobsAccrue` and their like.
//!
//! Only jobs that such a limit binds are in these books. One that is kept out waits on a limit that is full, so a place
//! that falls free is handed on without a search.

use std::collections::{BTreeMap, BTreeSet};

use proto::{JobId, Time};

use super::claim::Standing;
use super::ledger::Ledger;
use super::limits::Count;
use super::meters::Meter;

const KINDS: [Count; 3] = [Count::GrpAccrue, Count::MaxAccrue, Count::MaxAccruePerAccount];

/// The most jobs that may accrue, by what counts them.
type Caps = BTreeMap<Meter, u64>;

struct Entry {
    caps: Caps,
    /// Since when it is eligible. The earliest gets a place first.
    eligible: Time,
    /// Unset once it has a place.
    waits_on: Option<Meter>,
}

#[derive(Default)]
pub(crate) struct Accruals {
    entries: BTreeMap<JobId, Entry>,
    accruing: BTreeMap<Meter, u64>,
    waiting: BTreeSet<(Meter, Time, JobId)>,
    /// Those that may have room for a job that waits on them.
    to_offer: BTreeSet<Meter>,
}

/// An eligible job, or the tasks of an array that share a record.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub job: JobId,
    pub standing: Standing,
    pub partition: &'a str,
    pub eligible: Time,
    /// It must wait for its turn: it is waiting already, or stands for several tasks, which get places one by one.
    pub must_queue: bool,
}

impl Accruals {
    pub fn has(&self, job: JobId) -> bool {
        self.entries.contains_key(&job)
    }

    pub fn are_limited(ledger: &Ledger, standing: Standing, partition: &str) -> bool {
        !ledger.binding_counts(standing, partition, &KINDS).is_empty()
    }

    /// Books a job by the limits that bind it now, and says whether it accrues.
    pub fn enter(&mut self, ledger: &Ledger, candidate: Candidate<'_>) -> bool {
        let Candidate { job, standing, partition, eligible, must_queue } = candidate;
        let mut caps = Caps::new();
        for (meter, most) in ledger.binding_counts(standing, partition, &KINDS) {
            caps.entry(meter).and_modify(|known| *known = most.min(*known)).or_insert(most);
        }
        // A job keeps its place when a limit is lowered.
        if let Some(entry) = self.entries.get(&job)
            && entry.waits_on.is_none()
            && entry.eligible == eligible
            && entry.caps.keys().eq(caps.keys())
        {
            return true;
        }
        self.leave(job);
        let Some(&first) = caps.keys().next() else { return true };
        let waits_on = self.full(&caps).or(must_queue.then_some(first));
        self.file(job, Entry { caps, eligible, waits_on });
        self.to_offer.extend(waits_on);
        waits_on.is_none()
    }

    pub fn leave(&mut self, job: JobId) {
        let Some(entry) = self.entries.remove(&job) else { return };
        if let Some(meter) = entry.waits_on {
            self.waiting.remove(&(meter, entry.eligible, job));
            self.to_offer.insert(meter);
            return;
        }
        for meter in entry.caps.into_keys() {
            if let Some(count) = self.accruing.remove(&meter).filter(|&count| count > 1) {
                self.accruing.insert(meter, count - 1);
            }
            self.to_offer.insert(meter);
        }
    }

    /// A waiting job for which every limit has room. It is offered again until it has taken its place, or left.
    pub fn next_with_room(&mut self) -> Option<JobId> {
        while let Some(&meter) = self.to_offer.first() {
            let head = self.waiting.range((meter, Time::MIN, 0)..=(meter, Time::MAX, JobId::MAX)).next();
            let head = head.and_then(|&(.., job)| Some((job, self.entries.get(&job)?)));
            let Some((job, entry)) = head.filter(|(_, entry)| !self.is_full(&entry.caps, meter)) else {
                self.to_offer.remove(&meter);
                continue;
            };
            let Some(other) = self.full(&entry.caps) else { return Some(job) };
            let moved = Entry { caps: entry.caps.clone(), eligible: entry.eligible, waits_on: Some(other) };
            self.leave(job);
            self.file(job, moved);
        }
        None
    }

    /// Gives the place that `offered` has room for to `taker`: that job, or a task that was set apart from it.
    pub fn give_place(&mut self, offered: JobId, taker: JobId) {
        let Some(entry) = self.entries.get(&offered) else { return };
        let placed = Entry { caps: entry.caps.clone(), eligible: entry.eligible, waits_on: None };
        self.leave(taker);
        self.file(taker, placed);
    }

    fn file(&mut self, job: JobId, entry: Entry) {
        if let Some(meter) = entry.waits_on {
            self.waiting.insert((meter, entry.eligible, job));
        } else {
            for &meter in entry.caps.keys() {
                *self.accruing.entry(meter).or_default() += 1;
            }
        }
        self.entries.insert(job, entry);
    }

    fn is_full(&self, caps: &Caps, meter: Meter) -> bool {
        caps.get(&meter).is_some_and(|&most| self.accruing.get(&meter).copied().unwrap_or(0) >= most)
    }

    fn full(&self, caps: &Caps) -> Option<Meter> {
        caps.keys().copied().find(|&meter| self.is_full(caps, meter))
    }
}
