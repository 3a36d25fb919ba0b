//! A change by sacctmgr, worked out on a copy of the ledger while the core goes on.
//!
//! Jobs come and go meanwhile, and they change only the meters. So the ledger takes the copy's directory and keeps its own
//! meters, unless the change was to those.

use std::sync::Arc;

use proto::accounting::{Change, Changed, Transaction};
use proto::{Caller, Refusal, Time};

use super::difference::Difference;
use super::keys::Word;
use super::ledger::Ledger;
use super::rows::{self, Row};

/// What a change is to be worked out from.
pub struct Draft {
    ledger: Ledger,
    user: String,
    is_admin: bool,
    now: Time,
}

/// The outcome, which counts only once the core has adopted it.
pub struct Drafted {
    before: Ledger,
    after: Ledger,
    difference: Difference,
    resets_usage: bool,
    outcome: Result<Adopted, Refusal>,
}

pub(crate) struct Adopted {
    pub report: Changed,
    pub transactions: Vec<Transaction>,
    pub rows: Vec<Row>,
}

impl Draft {
    /// It takes time in proportion to the accounts and the change.
    pub fn work_out(self, change: &Change) -> Drafted {
        let before = self.ledger;
        let mut after = before.clone();
        let outcome = after.apply(change, &self.user, self.is_admin, self.now).map(|(report, transactions)| {
            let mut rows = Vec::new();
            if !after.directory.is_copy_of(&before.directory) {
                rows::of_directory(&before.directory, &after.directory, &mut rows);
            }
            Adopted { report, transactions, rows }
        });
        let difference = Difference::between(&before, &after);
        Drafted { before, after, difference, resets_usage: Ledger::resets_usage(change), outcome }
    }
}

impl std::fmt::Debug for Drafted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Drafted").finish_non_exhaustive()
    }
}

impl Ledger {
    /// `is_admin` says that the caller is root or SlurmUser.
    pub(crate) fn draft(&self, caller: &Caller, is_admin: bool, now: Time) -> Draft {
        Draft { ledger: self.clone(), user: self.name_of(caller).to_owned(), is_admin, now }
    }

    /// Whether the change has a `RawUsage=`.
    pub(crate) fn resets_usage(change: &Change) -> bool {
        let mut words = change.edits.iter().flat_map(|edit| &edit.settings);
        words.any(|word| Word::read(word).is_ok_and(|word| word.key == "RawUsage"))
    }

    /// Nothing if the draft no longer holds. The ledger must have no unsaved change.
    pub(crate) fn adopt(&mut self, drafted: Drafted) -> Option<Result<Adopted, Refusal>> {
        let Drafted { before, after, difference, resets_usage, outcome } = drafted;
        if !self.directory.is_copy_of(&before.directory) || !Arc::ptr_eq(&self.config, &before.config) {
            return None;
        }
        if after.directory.is_copy_of(&before.directory) && !resets_usage {
            return Some(outcome);
        }
        let has_gained_jobs = difference.gone.iter().chain(&difference.renamed).any(|&it| self.meters.is_in_use(it));
        // A partition may have been given a QOS that is deleted.
        let may_be_named = !difference.gone.is_empty() && !Arc::ptr_eq(&self.site, &before.site);
        if resets_usage || difference.has_moved || has_gained_jobs || may_be_named {
            return None;
        }
        for meter in difference.gone {
            self.meters.forget(meter);
        }
        self.directory = after.directory;
        self.shares = after.shares;
        self.top_association_priority = after.top_association_priority;
        self.top_qos_priority = after.top_qos_priority;
        if self.meters.settled != before.meters.settled {
            self.rank();
        }
        Some(outcome)
    }
}
