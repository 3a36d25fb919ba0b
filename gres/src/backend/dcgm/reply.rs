//! What the readers of dcgmi's JSON share.

use serde_json::Value;

use crate::backend::program;

/// Reads as what dcgmi did, after its name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Program(#[from] program::Error),
    #[error("said: {0}")]
    NotJson(String),
    #[error("gave no {0}")]
    Missing(&'static str),
    #[error("could not run the diagnostic: {0}")]
    Diagnostic(String),
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The numbers that follow a word, such as "XID ".
pub(super) fn numbers_after<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = u32> + 'a {
    text.split(word).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
