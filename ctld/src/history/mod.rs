//! Finished jobs and steps, and the answers to sacct, sreport, sshare, sprio and `sacctmgr show`.
//!
//! An attempt is written once, when it is over. Until then it is read from the snapshot that squeue reads, so the two
//! cannot disagree.

mod access;
mod context;
mod describe;
mod events;
mod filter;
pub(crate) mod imports;
mod jobs;
mod notes;
mod priorities;
mod quotas;
mod stored;
pub(crate) mod submissions;
mod tables;
#[cfg(test)]
mod tests;
mod transactions;
mod usage;
mod waits;

use context::{Context, unreadable};
pub use events::{forget_node, record_node};
pub use proto::accounting::measure;
use proto::accounting::{Reply, Request, Shares};
use proto::{Caller, Refusal, Time};
pub use quotas::quotas;
use rusqlite::Connection;
pub use tables::{import, migrate, purge, record_job, record_step};
use trestle_core::{HistoryEntry, Snapshot};

use crate::database::Reader;

/// Writes what the core tells the history, beside the ends of jobs and steps.
pub fn record(connection: &Connection, entry: &HistoryEntry) -> rusqlite::Result<()> {
    match entry {
        HistoryEntry::Purge(config, now) => {
            submissions::purge(connection, config, *now)?;
            tables::purge(connection, config, *now)
        }
        HistoryEntry::Transaction(transaction) => transactions::record(connection, transaction),
        HistoryEntry::Cluster(nodes, size, now) => {
            events::record_size(connection, nodes, size, *now)?;
            events::record_all(connection, nodes)
        }
        HistoryEntry::Incident(event) => events::insert(connection, event),
        HistoryEntry::Import(entry) => imports::record(connection, entry),
        HistoryEntry::Wait(wait) => waits::record(connection, wait),
        HistoryEntry::Throttle(array, most, now) => waits::record_throttle(connection, *array, *most, *now),
    }
}

/// Answers any request but `Change`. Blocks, and `snapshot` must have been taken before the call.
pub fn answer(
    snapshot: &Snapshot,
    reader: &Reader,
    caller: &Caller,
    request: &Request,
    now: Time,
) -> Result<Reply, Refusal> {
    let context = &Context { snapshot, reader, caller, is_operator: snapshot.policy.is_operator(caller), now };
    let ledger = &snapshot.policy.ledger;
    Ok(match request {
        Request::List(listing) => Reply::Records(ledger.list(listing, context.restricted_to(true))?),
        Request::Jobs(query) => Reply::Jobs(jobs::list(context, query)?),
        Request::Stored { job, environment } => Reply::Text(jobs::stored_text(context, *job, *environment)?),
        Request::Usage(query) => Reply::Usage(usage::report(context, query).map_err(unreadable)?),
        Request::Shares(query) if query.quotas_only => {
            Reply::Shares(Shares { cluster: context.cluster(), rows: Vec::new(), quotas: quotas(snapshot, caller) })
        }
        Request::Shares(query) => {
            let viewer = context.restricted_to(snapshot.config.accounting.private_data.usage);
            Reply::Shares(Shares {
                cluster: context.cluster(),
                rows: ledger.share_rows(query, viewer, now),
                quotas: Vec::new(),
            })
        }
        Request::Priorities(query) => Reply::Priorities(priorities::list(context, query)?),
        Request::Transactions(query) => Reply::Transactions(transactions::list(context, *query)?),
        Request::Events(query) => Reply::Events(events::list(context, *query)?),
        Request::Logs(job) => Reply::Logs(access::find_logs(context, job)?),
        Request::Explain(job) => Reply::Explanation(access::explain(context, job)?),
        Request::Rerun { job, only_failed } => {
            Reply::Resubmission(Box::new(access::resubmission(context, job, *only_failed)?))
        }
        _ => return Err(Refusal::new("Requested operation not supported on this system")),
    })
}
