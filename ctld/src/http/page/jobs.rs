//! Jobs: the queue a page at a time, and why a job waits.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use proto::accounting::{Tres, TresName};
use proto::control::{Reply, Request};
use serde_json::{Value, json};
use trestle_core::Job;

use super::queue_search::Search;
use crate::http::cache::lock;
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view::overview;

const PAGE: usize = 50;
/// After each explanation the core is left alone for this many times as long as that took.
const PAUSE: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Waiting jobs come first, in the order of their priority.
pub(super) fn list(context: &Context) -> Result<String, Problem> {
    let search = Search::new(&context.snapshot, context.parameter("search").unwrap_or_default());
    let state = context.parameter("state");
    let snapshot = &context.snapshot;
    let mut waiting = 0;
    let mut running = 0;
    let mut jobs = Vec::new();
    let view = context.view();
    for job in overview::jobs(&view).filter(|job| search.matches(job)) {
        let is_waiting = job.is_pending();
        let count = if is_waiting { &mut waiting } else { &mut running };
        *count += u64::from(job.task_count());
        if state.is_none_or(|state| (state == "waiting") == is_waiting) {
            let priority = if is_waiting { snapshot.policy.priority(job) } else { 0 };
            jobs.push(((!is_waiting, Reverse(priority), job.submitted_id(), job.task_index(), job.id), job));
        }
    }
    let pages = jobs.len().div_ceil(PAGE).max(1);
    let page = context.number::<usize>("page")?.unwrap_or(1).clamp(1, pages);
    if page < pages {
        jobs.select_nth_unstable_by_key(page * PAGE, |(rank, _)| *rank);
        jobs.truncate(page * PAGE);
    }
    jobs.sort_unstable_by_key(|(rank, _)| *rank);
    let rows: Value = jobs.iter().skip((page - 1) * PAGE).map(|(_, job)| row(context, job)).collect();
    Ok(json!({"waiting": waiting, "running": running, "page": page, "pages": pages, "jobs": rows}).to_string())
}

pub(super) fn row(context: &Context, job: &Job) -> Value {
    let details = job.details();
    let snapshot = &context.snapshot;
    let tres: &Tres = job.run().map_or(&job.requested, |run| &run.placement.tres);
    let estimate = if job.is_pending() { snapshot.queue.estimates().get(&job.id) } else { None };
    json!({
        "id": job.id,
        "label": job.label(),
        "name": details.name,
        "user": job.spec.owner.user,
        "account": details.account,
        "partition": job.partition(),
        "state": job.shown_state().name(),
        "reason": job.is_pending().then(|| snapshot.reason(job).to_string()),
        "tres": counts(tres.to_amounts()),
        "gpus": tres.amount(&TresName::gres(gres::GPU, None)),
        "nodes": job.run().map(|run| &run.placement.nodelist),
        "submit": job.submitted,
        "start": job.run().map(|run| run.start),
        "end": job.ended(),
        "expected": estimate.map(|estimate| estimate.start),
        "seconds": if job.is_pending() { context.now - job.submitted } else { job.elapsed(context.now) },
        "limit_minutes": job.time_limit,
    })
}

pub(super) fn counts(counts: Vec<(String, impl serde::Serialize)>) -> Value {
    counts.into_iter().map(|(name, count)| (name, json!(count))).collect()
}

/// Only the core can say, so the page's questions reach it one at a time, with pauses.
pub(super) fn why(context: &Context) -> Result<String, Problem> {
    let target = context.target()?;
    let _alone = lock(&context.server.explaining);
    let asked = Instant::now();
    let reply = context.control(Request::Why(target), &mut Vec::new());
    std::thread::sleep((asked.elapsed() * PAUSE).min(LONGEST_PAUSE));
    let Reply::Lines(lines) = reply? else { return Err(unexpected().into()) };
    Ok(json!(lines).to_string())
}
