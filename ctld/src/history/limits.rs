//! What counts against each limit, for `scontrol show assoc_mgr`.

use std::collections::BTreeMap;

use proto::accounting::{LimitsQuery, LimitsReport};

use super::context::Context;

pub(super) fn report(context: &Context, query: &LimitsQuery) -> LimitsReport {
    let snapshot = context.snapshot;
    let mut accruing = BTreeMap::new();
    for job in snapshot.jobs.unfinished().filter(|job| job.is_pending() && job.accrues_since().is_some()) {
        *accruing.entry(job.standing).or_default() += u64::from(job.task_count());
    }
    snapshot.policy.ledger.limits_report(query, context.restricted_to(true), &accruing, context.now)
}
