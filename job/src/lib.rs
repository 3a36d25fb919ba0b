//! A job's options. Each is one row of `table.rs`, from which come its field and all of its spellings.

#[macro_use]
pub mod fields;
#[macro_use]
mod table;

mod ask;
mod bytes;
mod change;
mod details;
mod flag;
mod interner;
mod options;
mod parse;
mod request;
mod row;
mod rules;
#[cfg(test)]
mod tests;
mod value;

pub use ask::Ask;
pub use bytes::Bytes;
pub use change::{Change, Facts, Phase, UpdateError};
pub use details::{Common, Details};
pub use flag::{CLUSTERS, Opt, Support, Takes};
pub use interner::Interner;
pub use options::{OPTIONS, exported_variables, flags_of, with_update_key};
pub use request::{Component, JobOptions, Resources};
pub use row::{Command, Field, JobOption, JsonNumber, Place, Reader, RestForm, Scope};
pub use rules::Draft;
pub use value::{Kind, OutOfRange, Time, Value, WarningSignal};
