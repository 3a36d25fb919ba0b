//! How commands print: columns, times, sizes, words, and users' text made harmless.

mod columns;
mod escape;
mod output;
mod time;

pub(crate) use columns::{Align, Column, aligned};
pub(crate) use escape::{clean, is_harmful, without_delimiter};
pub(crate) use output::Output;
pub(crate) use time::Clock;
pub(crate) use words::{Unit, compact, megabytes, scaled};

/// Whether `typed` is the word or its start, of at least `least` letters, in any case.
pub(crate) fn abbreviates(typed: &str, word: &str, least: usize) -> bool {
    typed.len() >= least && word.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

/// `CODE:SIGNAL`.
pub(crate) fn exit_code(exit: proto::Exit) -> String {
    format!("{}:{}", exit.code, exit.signal)
}
