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

use context::{Asker, unreadable};
pub use entry::record;
pub use outages::{forget_node, record_node};
use proto::accounting::{Reply, Request, Shares};
pub use proto::accounting::{count_of, measure};
use proto::{Caller, Refusal, Response, Time};
pub use tables::{import, migrate, purge, record_job, record_step};
use trestle_core::Snapshot;

use crate::database::Reader;

/// Answers any request but `Change`. It blocks, and `snapshot` must have been taken before the call.
pub fn answer(snapshot: &Snapshot, reader: &Reader, caller: &Caller, request: &Request, now: Time) -> Response {
    let asker = Asker { snapshot, reader, caller, is_operator: snapshot.is_operator(caller), now };
    asker.answer(request).map_or_else(Response::Refused, Response::Accounting)
}

impl Asker<'_> {
    fn answer(&self, request: &Request) -> Result<Reply, Refusal> {
        let (ledger, private) = (&self.snapshot.ledger, self.snapshot.config.accounting.private_data);
        Ok(match request {
            Request::List(listing) => Reply::Records(ledger.list(listing, self.limited(true))?),
            Request::Jobs(query) => Reply::Jobs(self.jobs(query)?),
            Request::Stored { job, environment } => Reply::Text(self.stored_text(*job, *environment)?),
            Request::Usage(query) => Reply::Usage(self.usage(query).map_err(unreadable)?),
            Request::Shares(query) => {
                let rows = ledger.share_rows(query, self.limited(private.usage), self.now);
                Reply::Shares(Shares { cluster: self.cluster(), rows })
            }
            Request::Priorities(query) => Reply::Priorities(self.priorities(query)?),
            Request::Transactions(query) => Reply::Transactions(self.transactions(*query)?),
            Request::Events(query) => Reply::Events(self.events(*query)?),
            _ => return Err(Refusal::new("Requested operation not supported on this system")),
        })
    }
}
