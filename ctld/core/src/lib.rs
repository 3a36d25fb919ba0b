//! The controller's decisions, as a state machine with no clock, files, sockets or locks.
//!
//! Eight owners keep their data private: `jobs`, `nodes`, `capacity`, `admission`, `services`, `scheduler`, `steps` and
//! `triggers`. `flows` has the events that concern several of them, and [`Core`] routes inputs. ARCHITECTURE.md has the map.

pub mod accounts;
mod admission;
mod capacity;
mod change;
mod context;
mod description;
mod environment;
mod flows;
pub mod import;
mod inquiry;
mod io;
mod jobs;
mod machine;
mod model;
mod nodes;
mod owners;
mod payload;
mod policy;
pub mod prospects;
mod reason;
mod refusal;
mod reservation_log;
mod saved;
mod scheduler;
mod services;
mod settings;
mod site;
mod snapshot;
mod steps;
#[cfg(test)]
mod testing;
mod timers;
mod triggers;

pub use change::{Blob, Change, HistoryEntry, JobAmendment, Payload, Wait};
pub use description::{Common, Details, Owner, Spec, SpecParts};
pub use flows::audit::AuditError;
pub use inquiry::Inquiry;
pub use io::{ClientId, Effect, HookKind, Input, Millis, Output, PowerProgram, SessionId};
pub use jobs::JobTable;
pub use machine::Core;
pub use model::*;
pub use nodes::NodeTable;
pub use policy::Policy;
pub use reason::Reason;
pub use saved::{PartitionEdits, Saved};
pub use scheduler::{Estimate, QueueStatus};
pub use services::ServiceTable;
pub use settings::BY_SITE;
pub use snapshot::Snapshot;
pub use steps::StepTable;
pub use triggers::TriggerTable;
