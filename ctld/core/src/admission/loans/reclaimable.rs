//! Who gives way to an owner, and in which order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use proto::JobId;

use super::{Age, Entry, Loans, Share, families, stays};
use crate::accounts::Tres;
use crate::jobs::JobTable;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Footing {
    Borrower,
    /// It borrows only from its siblings.
    Sibling,
    /// An owner that could change places with its own account's borrowers.
    Owner,
}

/// The least gives way first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReclaimingOrder(Footing, Reverse<Age>);

pub(crate) struct Reclaimable<'a> {
    loans: &'a Loans,
    jobs: &'a JobTable,
    /// The families that keep within their guarantees.
    within: BTreeSet<u32>,
    with_owners: bool,
}

impl<'a> Reclaimable<'a> {
    /// Every job that has an order, the first to give way first, among some that have none.
    pub fn in_order(&self) -> impl Iterator<Item = JobId> + '_ {
        let borrowers = move |footing: Footing| {
            let youngest_first = self.loans.borrowers.iter().rev().map(|&(_, id)| id);
            youngest_first.filter(move |id| self.loans.entries.get(id).is_some_and(|it| self.footing(it) == footing))
        };
        let siblings = (!self.within.is_empty()).then(|| borrowers(Footing::Sibling));
        let owners = self.exchanging().map(|share| share.owners.iter().rev()).kmerge_by(|a, b| a > b);
        borrowers(Footing::Borrower).chain(siblings.into_iter().flatten()).chain(owners.map(|&(_, id)| id))
    }

    /// `None` for a job that need not give way, or is leaving already.
    pub fn order_of(&self, id: JobId) -> Option<ReclaimingOrder> {
        let entry = self.loans.entries.get(&id)?;
        let may_exchange = || {
            self.with_owners
                && self.loans.shares.get(&entry.place.share).is_some_and(|share| !share.borrowed.is_empty())
                && self.jobs.get(id).is_some_and(|job| job.spec.may_borrow())
        };
        let gives_way = (entry.borrows || may_exchange()) && stays(self.jobs, id);
        gives_way.then(|| ReclaimingOrder(self.footing(entry), Reverse(entry.age)))
    }

    /// The same with the owners that could change places, if there may be any.
    pub fn with_owners(self) -> Option<Self> {
        let wider = Self { with_owners: true, ..self };
        let has_any = wider.exchanging().any(|share| !share.owners.is_empty());
        has_any.then_some(wider)
    }

    fn exchanging(&self) -> impl Iterator<Item = &'a Share> + '_ {
        self.loans.shares.values().filter(|share| self.with_owners && !share.borrowed.is_empty())
    }

    fn footing(&self, entry: &Entry) -> Footing {
        if !entry.borrows {
            Footing::Owner
        } else if families(&entry.place).any(|family| self.within.contains(&family)) {
            Footing::Sibling
        } else {
            Footing::Borrower
        }
    }
}

impl Loans {
    /// The borrowers.
    pub fn reclaimable<'a>(&'a self, jobs: &'a JobTable) -> Reclaimable<'a> {
        let within = self.families.keys().copied().filter(|&id| self.is_family_within(id)).collect();
        Reclaimable { loans: self, jobs, within, with_owners: false }
    }

    /// A family that has just its guarantees counts, since the owner that reclaims may be another's.
    fn is_family_within(&self, account: u32) -> bool {
        let mut held = self.families.get(&account).into_iter().flat_map(Tres::amounts);
        held.all(|(name, amount)| self.guarantees.family_share(account, name).is_none_or(|share| amount <= share))
    }

    /// Whether every account would run as much as it owns now, without these jobs and those that are leaving.
    pub fn can_spare(&self, jobs: &JobTable, victims: &BTreeSet<JobId>) -> bool {
        let owners = victims.iter().filter_map(|id| self.entries.get(id)).filter(|entry| !entry.borrows);
        let shares: BTreeMap<u32, &Share> =
            owners.filter_map(|entry| Some((entry.place.share, self.shares.get(&entry.place.share)?))).collect();
        shares.values().all(|share| {
            let is_covered = |left: &Tres| share.owned.amounts().all(|(name, amount)| amount <= left.amount(name));
            let ids = share.owners.iter().chain(share.borrowers.values().flatten()).map(|&(_, id)| id);
            let staying = ids.filter(|id| !victims.contains(id) && stays(jobs, *id));
            let mut left = Tres::default();
            for entry in staying.filter_map(|id| self.entries.get(&id)) {
                if is_covered(&left) {
                    break;
                }
                left.add_all(&entry.draw.own);
            }
            is_covered(&left)
        })
    }
}
