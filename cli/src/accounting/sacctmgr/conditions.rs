//! The words of those listings whose conditions the command tries itself.

use json::history::past_time;
use proto::Time;
use proto::accounting::LogQuery;

use super::words::unquote;
use crate::accounting::table::{self, Field, Named};
use crate::client::Client;
use crate::failure::Failure;
use crate::options::Args;
use crate::query::document::Syntax;
use crate::text::{Clock, abbreviates};

/// What a cell needs beside its row.
pub(super) struct Context {
    pub clock: Clock,
    pub cluster: String,
    /// The controller's.
    pub now: Time,
}

impl Context {
    pub fn new(client: &Client) -> Self {
        let clock = Clock::from_environment();
        Self { cluster: client.config().cluster_name.clone(), now: clock.now(), clock }
    }
}

pub(super) type Read<T> = fn(&T, &Context) -> String;

/// A `Key=Value` word, or a bare one, whose key is then empty.
pub(super) struct Condition {
    pub key: String,
    pub value: String,
}

impl Condition {
    pub fn is(&self, key: &str, least: usize) -> bool {
        abbreviates(&self.key, key, least)
    }

    pub fn is_switch(&self, name: &str) -> bool {
        self.key.is_empty() && abbreviates(&self.value, name, 5)
    }

    pub fn items(&self) -> impl Iterator<Item = String> {
        self.value.split(',').filter(|item| !item.is_empty()).map(unquote)
    }

    pub fn each<T>(&self, read: impl Fn(&str) -> Result<T, Failure>) -> Result<Vec<T>, Failure> {
        self.items().map(|item| read(&item)).collect()
    }

    pub fn unknown(&self) -> Failure {
        Failure::plain(format!(" Unknown condition: {}={}", self.key, self.value)).note("sacctmgr --help lists them")
    }
}

/// What all these listings take, and the conditions that are left.
#[derive(Default)]
pub(super) struct Common {
    pub start: Option<Time>,
    pub end: Option<Time>,
    format: Vec<String>,
    pub others: Vec<Condition>,
}

impl Common {
    pub fn read(args: &Args, words: &[String], context: &Context) -> Result<Self, Failure> {
        if Syntax::of(args)?.is_some() {
            return Err(Failure::error("This listing has no JSON or YAML form").note("use -P"));
        }
        Self::read_words(words, context)
    }

    pub fn read_words(words: &[String], context: &Context) -> Result<Self, Failure> {
        let mut common = Self::default();
        for word in words {
            let (key, value) = word.split_once('=').unwrap_or(("", word));
            let condition = Condition { key: key.to_owned(), value: unquote(value) };
            if condition.is("Start", 1) {
                common.start = Some(past_time(&condition.value, context.now)?);
            } else if condition.is("End", 2) {
                common.end = Some(past_time(&condition.value, context.now)?);
            } else if condition.is("Format", 1) {
                common.format.push(condition.value);
            } else if condition.is("Clusters", 2) {
                if let Some(other) = condition.items().find(|name| !name.eq_ignore_ascii_case(&context.cluster)) {
                    return Err(Failure::error(format!("This cluster '{other}' doesn't exist.")));
                }
            } else if !condition.is_switch("where") && !condition.is_switch("All_Clusters") {
                common.others.push(condition);
            }
        }
        Ok(common)
    }

    pub fn query(&self, default_start: Time) -> LogQuery {
        LogQuery { start: self.start.unwrap_or(default_start), end: self.end.unwrap_or(Time::MAX), from: 0 }
    }

    pub fn fields<F: Copy>(&self, all: &[Named<F>], default: &str) -> Result<Vec<Field<F>>, Failure> {
        table::choose_named(all, &if self.format.is_empty() { default.to_owned() } else { self.format.join(",") })
    }
}

/// An empty list lets everything pass.
pub(super) fn any_of<T>(wanted: &[T], matches: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}
