//! The controller's decisions, as a state machine with no clock, files, sockets or locks.

pub mod accounts;
mod change;
mod description;
pub mod devices;
mod machine;
mod model;
mod saved;

pub use change::{Blob, Change, HistoryEntry, Payload, Wait};
pub use machine::{ClientId, Core, Effect, HookKind, Input, Millis, Output, PowerProgram, SessionId};
pub use model::*;
pub use saved::{PartitionEdits, Saved, SavedJob, SavedNode};
