//! PostgreSQL as the authority on the state.
//!
//! It holds the rows of the SQLite tables, each with the number of the commit that last wrote it. Every controller has
//! those tables in a local cache, so all SQL that knows about jobs is written once. A commit is made in the cache, then
//! in PostgreSQL under the controller's epoch, and only then completed in the cache.

mod cache;
mod candidate;
mod import;
mod lease;
mod libpq;
mod rows;
mod server;

pub(super) use cache::{Mirror, forget_position};
pub use candidate::{Attempt, Candidate, Leased};
pub(super) use import::Import;
pub use lease::LeaseState;
