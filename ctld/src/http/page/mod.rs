//! The web page: its files, and the data that its scripts ask for. The data's shapes are no API.

mod job;
mod map;
mod queue;
mod usage;

use std::time::Duration;

use serde_json::json;

use super::answer::{JSON, Problem};
use super::{ANONYMOUS, Visit, metrics};

/// An answer that is cached, and open to visitors without a token.
pub(super) struct View {
    pub path: &'static str,
    pub parameters: &'static [&'static str],
    pub content_type: &'static str,
    pub least_life: Duration,
    pub render: fn(&Visit) -> Result<String, Problem>,
}

const fn view(path: &'static str, render: fn(&Visit) -> Result<String, Problem>) -> View {
    View { path, parameters: &[], content_type: JSON, least_life: Duration::ZERO, render }
}

pub(super) const VIEWS: &[View] = &[
    View { content_type: metrics::CONTENT_TYPE, parameters: &["gpus"], ..view("/metrics", metrics::render) },
    view("/data/session", session),
    view("/data/map", map::all),
    view("/data/node/{name}", map::one),
    View { parameters: &["search", "state", "page"], ..view("/data/queue", queue::list) },
    View { least_life: Duration::from_secs(5), ..view("/data/why/{job}", queue::why) },
    view("/data/job/{job}", job::describe),
    View { parameters: &["days"], ..view("/data/usage", usage::report) },
];

macro_rules! assets {
    ($($content_type:literal: $($name:literal),+;)+) => {
        &[$($(($name, concat!($content_type, "; charset=utf-8"), include_str!(concat!("assets/", $name)))),+),+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html": "index.html";
    "text/css": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "app.js", "dom.js", "map.js", "dense.js", "node.js", "queue.js", "job.js", "plot.js", "usage.js";
};

/// A file's type and text.
pub(super) fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let name = if path.is_empty() { "index.html" } else { path.strip_prefix("/assets/")? };
    ASSETS.iter().find(|(own, ..)| *own == name).map(|&(_, content_type, text)| (content_type, text))
}

fn session(visit: &Visit) -> Result<String, Problem> {
    let (user, private) = ((visit.caller.uid != ANONYMOUS).then_some(&visit.caller.user), visit.glance().private());
    let private = json!({"jobs": private.jobs, "usage": private.usage});
    Ok(json!({"cluster": visit.snapshot.config.cluster_name, "user": user, "private": private}).to_string())
}
