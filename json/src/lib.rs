//! Replies as JSON, in the shapes of Slurm's data parsers.
//!
//! These take wire types and do no I/O, so `--json` in a command and a server in the controller share them. Each gives
//! a body, which [`document`] completes.

// `json!` recurses for each key, and a job has some seventy.
#![recursion_limit = "512"]

mod cluster;
mod config;
pub mod faults;
pub mod history;
mod job;
mod node;
mod parser;
mod partition;
mod service;
mod statistics;
mod step;

use nix::sys::signal::Signal;
use proto::Exit;
use serde_json::{Map, Value, json};

pub use cluster::{Ping, licenses, pings, reservations, topology};
pub use config::config;
pub use job::{MAIL_TYPES, job, job_states, jobs};
pub use node::{devices, nodes};
pub use parser::{Parser, Version};
pub use partition::{partition, partitions};
pub use service::{service, service_targets, services};
pub use statistics::diagnostics;
pub use step::steps;

/// Who asked, and how.
pub struct Origin<'a> {
    pub cluster: &'a str,
    pub user: &'a str,
    pub group: &'a str,
    pub command: Vec<String>,
    pub parser: Parser,
    pub now: proto::Time,
}

/// Slurm says when these lists were last brought up to date. Here that is always the time of asking.
const DATED: [&str; 5] = ["licenses", "nodes", "partitions", "reservations", "steps"];

pub fn document(mut body: Value, origin: &Origin) -> Value {
    if DATED.iter().any(|key| body.get(key).is_some()) {
        body["last_update"] = set(origin.now);
    }
    origin.parser.adapt(&mut body);
    let parser = format!("data_parser/{}", origin.parser.version.name());
    let version: Vec<&str> = proto::SLURM_VERSION.split('.').collect();
    let meta = json!({
        "plugin": {"type": "", "name": "", "data_parser": parser, "accounting_storage": ""},
        "client": {"source": "", "user": origin.user, "group": origin.group},
        "command": origin.command,
        "slurm": {
            "version": {"major": version.first(), "micro": version.get(2), "minor": version.get(1)},
            "release": proto::SLURM_VERSION,
            "cluster": origin.cluster,
        },
    });
    merged(body, json!({"meta": meta, "errors": [], "warnings": []}))
}

/// One object with the keys of both.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// A number that may be unset.
pub fn number(number: Option<impl Into<Value>>) -> Value {
    json!({"set": number.is_some(), "infinite": false, "number": number.map_or(0.into(), Into::<Value>::into)})
}

/// A number that is infinite where it is unset.
pub fn limit(limit: Option<impl Into<Value>>) -> Value {
    json!({"set": limit.is_some(), "infinite": limit.is_none(), "number": limit.map_or(0.into(), Into::<Value>::into)})
}

fn set(value: impl Into<Value>) -> Value {
    number(Some(value))
}

/// Slurm gives a time that is not known as zero.
fn time(time: Option<proto::Time>) -> Value {
    set(time.unwrap_or(0))
}

fn exit_code(exit: Exit) -> Value {
    let signal = Signal::try_from(i32::from(exit.signal));
    let status = match exit {
        Exit { code: 0, signal: 0 } => "SUCCESS",
        Exit { signal: 0, .. } => "ERROR",
        _ => "SIGNALED",
    };
    json!({
        "status": [status],
        "return_code": number((exit.signal == 0).then_some(exit.code)),
        "signal": {
            "id": number((exit.signal != 0).then_some(exit.signal)),
            "name": signal.map_or("", |signal| signal.as_str().trim_start_matches("SIG")),
        },
    })
}

/// The names of the flags that are set.
fn flags<'a>(flags: impl IntoIterator<Item = (&'a str, bool)>) -> Value {
    flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).collect()
}

/// `{key: [...]}`, without copying the items as `json!` would.
fn list(key: &str, items: impl Iterator<Item = Value>) -> Value {
    Value::Object(Map::from_iter([(key.to_owned(), items.collect())]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_leaves_the_return_code_unset() {
        let exit = exit_code(Exit { code: 0, signal: 9 });
        assert_eq!((&exit["status"][0], &exit["signal"]["name"]), (&json!("SIGNALED"), &json!("KILL")));
        assert_eq!(exit["return_code"]["set"], false);
    }
}
