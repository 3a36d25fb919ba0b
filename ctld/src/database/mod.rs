//! The SQLite database beneath the store and the history: its files, its lock, its checksummed rows, and reading it.

pub mod encoding;
mod error;
pub mod files;
mod lock;
pub mod payload;
mod reader;
#[macro_use]
mod record;
pub mod tables;
// After the macros that it uses.
pub mod notes;

pub use error::{StoreError, cause_of, explain};
pub use lock::Lock;
pub use reader::Reader;
pub use record::Stores;
