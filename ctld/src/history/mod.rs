//! Finished jobs and steps, and the answers to sacct, sreport, sshare, sprio and `sacctmgr show`.
//!
//! An attempt is written once, when it is over. Until then it is read from the snapshot that squeue reads, so the two
//! cannot disagree.

mod access;
mod amendments;
mod array_texts;
mod context;
mod describe;
mod events;
mod filter;
mod idle_gpus;
pub(crate) mod imports;
mod jobs;
mod limits;
mod notes;
mod plots;
mod priorities;
mod quotas;
mod reservations;
pub(crate) mod search;
mod settings;
mod stored;
pub(crate) mod submissions;
mod tables;
#[cfg(test)]
mod tests;
mod transactions;
mod usage;
mod waits;

pub(crate) use access::{Found, explain, is_batch, open_cause, visit_visible};
pub use amendments::check_amendment;
pub(crate) use context::Context;
pub use events::{forget_node, record_node};
pub(crate) use plots::{Plot, PlotKey, Plots, Sample};
pub use proto::accounting::measure;
use proto::accounting::{Reply, Request, Shares};
use proto::{Caller, Refusal, Time};
pub use quotas::quotas;
use rusqlite::Connection;
pub use tables::{import, migrate, purge, record_job, record_step};
use trestle_core::{HistoryEntry, Snapshot};

use crate::database::Reader;

/// The step of the migrations to format 3.
pub fn add_tables(transaction: &rusqlite::Transaction) -> rusqlite::Result<()> {
    submissions::add_table(transaction)?;
    amendments::add_table(transaction)?;
    plots::add_table(transaction)?;
    search::add_table(transaction)?;
    array_texts::add_table(transaction)?;
    reservations::add_table(transaction)
}

/// Writes what the core tells the history, beside the ends of jobs and steps.
pub fn record(connection: &Connection, entry: &HistoryEntry) -> rusqlite::Result<()> {
    match entry {
        HistoryEntry::Purge(config, now) => {
            submissions::purge(connection, config, *now)?;
            reservations::purge(connection, config, *now)?;
            search::purge(connection, config, *now)?;
            tables::purge(connection, config, *now)
        }
        HistoryEntry::Transaction(transaction) => transactions::record(connection, transaction),
        HistoryEntry::Cluster(nodes, size, now) => events::record_size(connection, nodes, size, *now),
        HistoryEntry::AllNodes(nodes) => events::record_all(connection, nodes),
        HistoryEntry::Incident(event) => events::insert(connection, event),
        HistoryEntry::Import(entry) => imports::record(connection, entry),
        HistoryEntry::Wait(wait) => waits::record(connection, wait),
        HistoryEntry::Throttle(array, most, now) => waits::record_throttle(connection, *array, *most, *now),
        HistoryEntry::Amendment(attempts, amendment) => amendments::record(connection, attempts, amendment),
        HistoryEntry::Plot(job, submitted, record) => plots::record(connection, *job, *submitted, record),
        HistoryEntry::Reservations { changed, names, now } => reservations::record(connection, changed, names, *now),
    }
}

/// Answers any request that does not write. Blocks, and `snapshot` must have been taken before the call.
pub fn answer(
    snapshot: &Snapshot,
    reader: &Reader,
    caller: &Caller,
    request: &Request,
    now: Time,
) -> Result<Reply, Refusal> {
    let context = &Context::new(snapshot, reader, caller, now);
    let ledger = &snapshot.policy.ledger;
    Ok(match request {
        Request::List(listing) => Reply::Records(ledger.list(listing, context.restricted_to(true))?),
        Request::Jobs(query) => Reply::Jobs(jobs::list(context, query)?),
        Request::Stored { job, environment } => Reply::Text(jobs::stored_text(context, *job, *environment)?),
        Request::Usage(query) => Reply::Usage(Box::new(usage::report(context, query)?)),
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
        Request::Settings => Reply::Records(vec![settings::list(&snapshot.config)]),
        Request::Limits(query) => Reply::Limits(limits::report(context, query)),
        Request::Reservations(query) => Reply::Reservations(reservations::report(context, *query)?),
        _ => return Err(Refusal::new("Requested operation not supported on this system")),
    })
}
