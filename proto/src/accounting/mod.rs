//! Requests about history, accounts, fair-share and priorities.

mod amendment;
mod amount;
mod audit;
mod directory;
mod history;
mod keys;
mod limits;
mod measures;
mod quotas;
mod reservations;
mod row;
mod standing;
mod tres;

use serde::{Deserialize, Serialize};

pub use amendment::{AmendJobs, Amendment};
pub use amount::Amount;
pub use audit::{Action, Event, EventPage, Incident, IncidentKind, LogQuery, Transaction, TransactionPage, node_state};
pub use directory::{Change, Changed, Edit, Entity, Listing, Record, Verb, get};
pub use history::{
    Consumption, Cursor, Extreme, GpuUse, JobPage, JobQuery, JobRecord, JobSelector, Measured, Peak, StepRecord,
    UsageQuery, UsageReport, UsageRow,
};
pub use keys::{all_keys, canonical_key};
pub use limits::{AssociationLimits, Gauge, Gauges, LimitsQuery, LimitsReport, QosLimits};
pub use measures::measure;
pub use quotas::QuotaRow;
pub use reservations::{ReservationQuery, ReservationRecord, ReservationReport};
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
    /// Answered by `Changed`.
    Amend(Box<AmendJobs>),
    /// What `sacctmgr show configuration` prints. Answered by `Records`, with one record.
    Settings,
    /// Answered by `Limits`.
    Limits(LimitsQuery),
    /// Answered by `Reservations`.
    Reservations(ReservationQuery),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    Changed(Changed),
    Records(Vec<Record>),
    Jobs(JobPage),
    /// Nothing if it was not kept.
    Text(Option<Bytes>),
    Usage(Box<UsageReport>),
    Shares(Shares),
    Priorities(PriorityPage),
    Transactions(TransactionPage),
    Events(EventPage),
    Logs(Logs),
    Explanation(Explanation),
    Resubmission(Box<Resubmission>),
    Imported(Box<crate::import::Report>),
    Limits(LimitsReport),
    Reservations(ReservationReport),
}
