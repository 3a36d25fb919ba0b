//! What the handlers of routes read from a request, and what they give back.

use proto::Refusal;
use serde_json::Value;

use super::body::{self, Object};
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

impl Reply<'_> {
    /// With nothing else to say.
    pub fn warning(warnings: Vec<String>) -> Self {
        Self { warnings, ..Self::default() }
    }
}

/// A job's JSON takes far more memory than its text, so only so many exist at once.
const BATCH: usize = 200;

/// Cuts pages into batches. `page` takes a cursor and gives items and the next cursor; `show` makes an item's JSON.
pub(super) fn batches<'a, C: 'a, T: 'a>(
    first: (Vec<T>, Option<C>),
    page: impl Fn(C) -> Result<(Vec<T>, Option<C>), Refusal> + 'a,
    show: impl Fn(&T) -> Value + 'a,
) -> Box<dyn Iterator<Item = Result<Vec<Value>, Problem>> + 'a> {
    let mut items = first.0.into_iter();
    let mut next = first.1;
    Box::new(std::iter::from_fn(move || {
        while items.as_slice().is_empty() {
            match page(next.take()?) {
                Ok((more, after)) => {
                    items = more.into_iter();
                    next = after;
                }
                Err(refusal) => return Some(Err(refusal.into())),
            }
        }
        Some(Ok(items.by_ref().take(BATCH).map(|item| show(&item)).collect()))
    }))
}

pub(super) fn is_on(context: &Context, name: &str) -> Result<bool, Problem> {
    match context.parameter(name).map(str::to_lowercase).as_deref() {
        None | Some("false" | "0" | "no") => Ok(false),
        Some("true" | "1" | "yes") => Ok(true),
        Some(_) => Err(Problem::bad(format!("{name} must be true or false"))),
    }
}

/// The words of `flags`, in upper case, each of which must be among `known`.
pub(super) fn flags(context: &Context, known: &[&'static str]) -> Result<Vec<&'static str>, Problem> {
    let find = |word: &String| {
        let found = known.iter().copied().find(|own| own.eq_ignore_ascii_case(word));
        found.ok_or_else(|| Problem::bad(format!("the flag {word} is not among {}", known.join(", "))))
    };
    context.list("flags").iter().map(find).collect()
}

/// Every answer is `DETAIL` and `MIXED`, and with no federation the rest change nothing.
pub(super) fn listing_flags(context: &Context) -> Result<Vec<&'static str>, Problem> {
    flags(context, &["ALL", "DETAIL", "FUTURE", "MIXED", "LOCAL", "SIBLING", "FEDERATION"])
}

pub(super) fn object(context: &Context) -> Result<Object, Problem> {
    serde_json::from_slice(context.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&context.body))
        .map_err(|error| Problem::bad(format!("the body is not a JSON object: {error}")))
}

/// The objects of a body that is only a list of them, under `name`.
pub(super) fn listed(context: &Context, name: &str) -> Result<Vec<Object>, Problem> {
    let mut request = object(context)?;
    let items = body::take_objects(&mut request, name)?;
    body::expect_no_more(request)?;
    if items.is_empty() { Err(Problem::bad(format!("the body has no list of {name}"))) } else { Ok(items) }
}
