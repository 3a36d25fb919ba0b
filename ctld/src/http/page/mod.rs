//! The web page: its files, and the data that its scripts ask for. The data's shapes are no API.

mod array;
mod attempts;
mod ended;
mod faults;
mod guarantees;
mod job;
mod jobs;
mod log;
mod map;
mod openings;
mod queue_search;
mod records;
mod usage;
mod waste;

use std::time::Duration;

use serde_json::json;

use super::context::{ANONYMOUS, Context};
use super::response::{JSON, Problem};
use super::{discovery, metrics};

/// An answer that is cached, and open to callers without a token.
pub(super) struct Endpoint {
    pub path: &'static str,
    pub parameters: &'static [&'static str],
    pub content_type: &'static str,
    pub least_life: Duration,
    pub render: fn(&Context) -> Result<String, Problem>,
}

const fn endpoint(path: &'static str, render: fn(&Context) -> Result<String, Problem>) -> Endpoint {
    Endpoint { path, parameters: &[], content_type: JSON, least_life: Duration::ZERO, render }
}

pub(super) const ENDPOINTS: &[Endpoint] = &[
    Endpoint { content_type: metrics::CONTENT_TYPE, parameters: &["gpus"], ..endpoint("/metrics", metrics::render) },
    Endpoint { parameters: &["user", "name"], ..endpoint("/services", discovery::list) },
    Endpoint { parameters: &["user"], ..endpoint("/services/{name}", discovery::one) },
    Endpoint { parameters: &["user", "name"], ..endpoint("/discovery", discovery::targets) },
    endpoint("/data/session", session),
    endpoint("/data/map", map::all),
    endpoint("/data/node/{name}", map::one),
    Endpoint { parameters: &["gpus", "type"], ..endpoint("/data/where", openings::find) },
    endpoint("/data/guarantees", guarantees::list),
    endpoint("/data/services", discovery::list),
    endpoint("/data/outages", faults::present),
    Endpoint { parameters: &["days", "node"], ..endpoint("/data/faults", faults::past) },
    Endpoint { parameters: &["search", "state", "page"], ..endpoint("/data/queue", jobs::list) },
    Endpoint { least_life: Duration::from_secs(5), ..endpoint("/data/why/{job}", jobs::why) },
    Endpoint { parameters: &["state", "page"], ..endpoint("/data/job/{job}", job::describe) },
    Endpoint { parameters: &["file", "offset"], ..endpoint("/data/log/{job}", log::read) },
    Endpoint {
        parameters: &["job", "name", "user", "since", "until", "before"],
        ..endpoint("/data/ended", ended::search)
    },
    endpoint("/data/mine", ended::mine),
    endpoint("/data/waste/now", waste::now),
    Endpoint { least_life: Duration::from_secs(5), ..endpoint("/data/waste/week", waste::week) },
    Endpoint { parameters: &["days"], ..endpoint("/data/usage", usage::report) },
];

macro_rules! assets {
    ($($content_type:literal: $($name:literal),+;)+) => {
        &[$($(($name, concat!($content_type, "; charset=utf-8"), include_str!(concat!("assets/", $name)))),+),+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html": "index.html";
    "text/css": "style.css", "past.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "app.js", "dom.js", "map.js", "dense.js", "node.js", "queue.js", "job.js", "plot.js", "usage.js";
    "text/javascript": "array.js", "attempts.js", "ended.js", "job_rows.js", "log.js", "mine.js", "usage_tree.js", "waste.js";
    "text/javascript": "views.js", "mend.js", "search.js", "where.js", "guarantees.js", "services.js", "faults.js";
};

/// A file's type and text.
pub(super) fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let name = if path.is_empty() { "index.html" } else { path.strip_prefix("/assets/")? };
    ASSETS.iter().find(|(own, ..)| *own == name).map(|&(_, content_type, text)| (content_type, text))
}

fn session(context: &Context) -> Result<String, Problem> {
    let user = (context.caller.uid != ANONYMOUS).then_some(&context.caller.user);
    let private = context.view().private;
    let private = json!({"jobs": private.jobs, "usage": private.usage});
    Ok(json!({"cluster": context.snapshot.config.cluster_name, "user": user, "private": private}).to_string())
}
