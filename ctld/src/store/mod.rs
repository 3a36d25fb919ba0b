//! The controller's durable state: one SQLite database, written only by [`Store::commit`]. Where trestle.toml names
//! PostgreSQL, that is the authority and the SQLite database is a cache of it.

mod archive;
mod carry;
mod folder;
mod gaps;
mod inspect;
mod parts;
mod postgres;
mod record;
mod salvage;
mod saved;
mod schema;
mod state;
#[cfg(test)]
mod tests;
mod write;

pub use archive::{Restored, Source, Unknown, move_to_postgres, restore};
pub use inspect::inspect;
pub(crate) use postgres::{Attempt, Candidate, LeaseState};
pub(crate) use record::{Completed, Mail, Owed, ReservationRun, TriggerRun};
pub(crate) use saved::load;
pub use state::Store;

pub use crate::database::{Reader, StoreError};
