//! sacctmgr's changes: made on the spot, or taken from a draft that was worked out elsewhere.

use proto::accounting::{Change, Changed, Transaction};
use proto::{Caller, Refusal};

use super::Admission;
use crate::accounts::Drafted;
use crate::change::HistoryEntry;
use crate::context::Context;

impl Admission {
    /// Carries out a request of sacctmgr.
    pub fn change_accounts(&mut self, cx: &mut Context, caller: &Caller, change: &Change) -> Result<Changed, Refusal> {
        let owns_cluster = self.owns_cluster(caller);
        let user = self.ledger.name_of(caller).to_owned();
        let (changed, transactions) = self.policy.ledger.apply(change, &user, owns_cluster, cx.now)?;
        self.record(cx, transactions);
        Ok(changed)
    }

    /// Nothing if the draft no longer holds, and the change has to be made again.
    pub fn adopt_accounts(&mut self, cx: &mut Context, drafted: Drafted) -> Option<Result<Changed, Refusal>> {
        // The draft's rows must come after those of any earlier change.
        self.save(cx);
        let outcome = self.policy.ledger.adopt(drafted)?;
        Some(outcome.map(|adopted| {
            self.store_rows(cx, adopted.rows);
            self.record(cx, adopted.transactions);
            adopted.report
        }))
    }

    fn record(&mut self, cx: &mut Context, transactions: Vec<Transaction>) {
        self.are_loans_stale |= !transactions.is_empty();
        for transaction in transactions {
            cx.tell_history(HistoryEntry::Transaction(transaction));
        }
    }
}
