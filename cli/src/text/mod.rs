//! How commands print: columns, times, sizes, and users' text made harmless.

mod columns;
mod escape;
mod output;
mod size;
mod time;
mod words;

pub(crate) use columns::{Align, Column};
pub(crate) use escape::{clean, is_harmful, without_delimiter};
pub(crate) use output::Output;
pub(crate) use size::{Unit, megabytes, scaled};
pub(crate) use time::{Clock, Compact, Padded};
pub(crate) use words::abbreviates;
