//! Accounts, limits, fair-share and priorities.
//!
//! [`Ledger`] holds the state, and `ledger.rs` has the methods that jobs change it through. `edit` applies sacctmgr's
//! changes, `fair_share.rs` decays usage, and `rows.rs` saves and restores. The other files that extend it only read.

mod accruals;
mod admission;
mod claim;
mod difference;
mod directory;
mod drafts;
mod edit;
mod enforce;
mod fair_share;
mod fair_tree;
mod fields;
mod gauges;
mod guarantee_setting;
mod guarantees;
mod guests;
mod identities;
mod import;
mod keys;
mod ledger;
mod limits;
mod listing;
mod lookups;
mod meters;
mod preempt;
mod priority;
mod rows;
mod site;
mod tally;
#[cfg(test)]
mod tests;
mod wckeys;

pub(crate) use accruals::{Accruals, Candidate};
pub use admission::{Admission, Applicant, Exemptions};
pub use claim::{Claim, PerNode, Standing};
pub(crate) use difference::Difference;
pub use directory::AdminLevel;
pub use drafts::{Draft, Drafted};
pub use enforce::Blocked;
pub use guarantees::Guarantees;
pub(crate) use guarantees::{Circle, Draw, Guaranteed, Place};
pub use identities::{Finding, Identities, Member, Person};
pub use ledger::Ledger;
pub use lookups::Membership;
pub use meters::Charge;
pub use preempt::{Contender, Preemption};
pub use priority::Factors;
pub use proto::accounting::{Tres, TresName};
pub use rows::{RestoreError, Row};
pub use tally::Tally;
