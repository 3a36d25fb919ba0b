//! What the handlers of routes read from a request, and what they give back.

use serde_json::{Map, Value, json};

use crate::http::context::Context;
use crate::http::response::Problem;

/// A parameter's name, and what it means.
pub(super) type Parameter = (&'static str, &'static str);

#[derive(Default)]
pub(super) struct Reply<'a> {
    pub body: Value,
    pub warnings: Vec<String>,
    /// The list of `jobs`, a page at a time, since all of it may not fit in memory.
    pub jobs: Option<Box<dyn Iterator<Item = Result<Vec<Value>, Problem>> + 'a>>,
}

impl From<Value> for Reply<'_> {
    fn from(body: Value) -> Self {
        Self { body, ..Self::default() }
    }
}

pub(super) fn dated<'a>(context: &Context, body: Value) -> Reply<'a> {
    json::merged(body, json!({"last_update": json::number(Some(context.now))})).into()
}

/// The words of `flags`, in upper case, each of which must be among `known`.
pub(super) fn flags(context: &Context, known: &[&'static str]) -> Result<Vec<&'static str>, Problem> {
    let lists = context.parameters.iter().filter(|(name, _)| name == "flags");
    let words = lists.flat_map(|(_, list)| list.split(',')).filter(|word| !word.is_empty());
    let find = |word: &str| {
        let found = known.iter().copied().find(|own| own.eq_ignore_ascii_case(word));
        found.ok_or_else(|| Problem::bad(format!("the flag {word} is not among {}", known.join(", "))))
    };
    words.map(find).collect()
}

/// Every answer is `DETAIL` and `LOCAL`.
pub(super) fn listing_flags(context: &Context) -> Result<Vec<&'static str>, Problem> {
    flags(context, &["ALL", "DETAIL", "FUTURE", "LOCAL"])
}

pub(super) fn object(context: &Context) -> Result<Map<String, Value>, Problem> {
    serde_json::from_slice(context.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&context.body))
        .map_err(|error| Problem::bad(format!("the body is not a JSON object: {error}")))
}
