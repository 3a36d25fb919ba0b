//! Finished jobs and steps, and the answers to sacct, sreport, sshare, sprio and `sacctmgr show`.
//!
//! An attempt is written once, when it is over. Until then it is read from the snapshot that squeue reads, so the two
//! cannot disagree.

mod context;
mod describe;
mod entry;
mod events;
mod filter;
mod jobs;
mod outages;
mod planned;
mod priorities;
mod stored;
mod tables;
#[cfg(test)]
mod tests;
mod transactions;
mod usage;
mod waits;

use context::{Context, unreadable};
pub use entry::record;
pub use outages::{forget_node, record_node};
pub use proto::accounting::measure;
use proto::accounting::{Reply, Request, Shares};
use proto::{Caller, Refusal, Time};
pub use tables::{import, migrate, purge, record_job, record_step};
use trestle_core::Snapshot;

use crate::database::Reader;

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
        Request::Shares(query) => {
            let viewer = context.restricted_to(snapshot.config.accounting.private_data.usage);
            Reply::Shares(Shares { cluster: context.cluster(), rows: ledger.share_rows(query, viewer, now) })
        }
        Request::Priorities(query) => Reply::Priorities(priorities::list(context, query)?),
        Request::Transactions(query) => Reply::Transactions(transactions::list(context, *query)?),
        Request::Events(query) => Reply::Events(events::list(context, *query)?),
        _ => return Err(Refusal::new("Requested operation not supported on this system")),
    })
}
