//! Each account's guarantee, and what it uses, borrows and lends.

use std::collections::BTreeSet;

use proto::accounting::QuotaRow;
use proto::{Caller, JobId};
use trestle_core::Snapshot;
use trestle_core::accounts::{Guarantees, Tally};

/// At present.
pub fn quotas(snapshot: &Snapshot, caller: &Caller) -> Vec<QuotaRow> {
    if snapshot.policy.guarantees.is_empty() {
        return Vec::new();
    }
    let mut tally = Tally::at_present(Guarantees::clone(&snapshot.policy.guarantees));
    let holders: BTreeSet<JobId> = snapshot.nodes.iter().flat_map(|node| node.jobs.iter().copied()).collect();
    for job in holders.into_iter().filter_map(|id| snapshot.jobs.get(id)) {
        if let Some(run) = job.run()
            && job.reservation().is_none()
        {
            let account = job.details().account.as_deref().unwrap_or_default();
            tally.add_held(job.standing.association, account, &run.placement.tres);
        }
    }
    visible(snapshot, caller, tally)
}

/// The rows that PrivateData shows the caller.
pub(super) fn visible(snapshot: &Snapshot, caller: &Caller, tally: Tally) -> Vec<QuotaRow> {
    let mut rows = tally.finish();
    let private = snapshot.config.accounting.private_data;
    if (private.usage || private.accounts) && !snapshot.policy.is_operator(caller) {
        let ledger = &snapshot.policy.ledger;
        let user = ledger.name_of(caller);
        rows.retain(|row| ledger.is_member(user, &row.account) || ledger.coordinates_account(user, &row.account));
    }
    rows
}
