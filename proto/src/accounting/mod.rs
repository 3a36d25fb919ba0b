//! Requests about history, accounts, fair-share and priorities.

mod amount;
mod audit;
mod directory;
mod history;
mod keys;
mod measures;
mod quotas;
mod row;
mod standing;
mod tres;

use serde::{Deserialize, Serialize};

pub use amount::Amount;
pub use audit::{Action, Event, EventPage, Incident, IncidentKind, LogQuery, Transaction, TransactionPage, node_state};
pub use directory::{Change, Changed, Edit, Entity, Listing, Record, Verb, get};
pub use history::{
    Consumption, Cursor, Extreme, GpuUse, JobPage, JobQuery, JobRecord, JobSelector, Measured, Peak, StepRecord,
    UsageQuery, UsageReport, UsageRow,
};
pub use keys::{all_keys, canonical_key};
pub use measures::measure;
pub use quotas::QuotaRow;
pub use row::{Figure, Reading, Row, amount_of, count_of};
pub use standing::{PriorityPage, PriorityQuery, PriorityRow, ShareQuery, ShareRow, Shares};
pub use tres::{Tres, TresAmounts, TresCounts, TresName, exact_size, parse_count};

use crate::access::{Explanation, Logs, Resubmission};
use crate::control::Target;
use crate::{Bytes, JobId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// Answered by `Changed`.
    Change(Change),
    /// Answered by `Records`.
    List(Listing),
    /// Answered by `Jobs`.
    Jobs(Box<JobQuery>),
    /// A batch job's script, or else its environment. Answered by `Text`.
    Stored { job: JobId, environment: bool },
    /// Answered by `Usage`.
    Usage(UsageQuery),
    /// Answered by `Shares`.
    Shares(ShareQuery),
    /// Answered by `Priorities`.
    Priorities(PriorityQuery),
    /// Answered by `Transactions`.
    Transactions(LogQuery),
    /// Answered by `Events`.
    Events(LogQuery),
    /// Answered by `Logs`.
    Logs(Target),
    /// How a job has ended. Answered by `Explanation`.
    Explain(Target),
    /// Answered by `Resubmission`.
    Rerun { job: Target, only_failed: bool },
    /// Answered by `Imported`.
    Import(Box<crate::import::Request>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    Changed(Changed),
    Records(Vec<Record>),
    Jobs(JobPage),
    /// Nothing if it was not kept.
    Text(Option<Bytes>),
    Usage(UsageReport),
    Shares(Shares),
    Priorities(PriorityPage),
    Transactions(TransactionPage),
    Events(EventPage),
    Logs(Logs),
    Explanation(Explanation),
    Resubmission(Box<Resubmission>),
    Imported(Box<crate::import::Report>),
}
