//! Lists that reach into the history: a search of the jobs that have ended, and the caller's own jobs.

use std::cmp::Reverse;

use itertools::Itertools;
use json::merged;
use proto::Time;
use proto::accounting::JobRecord;
use proto::query::parse_target;
use serde_json::{Value, json};
use trestle_core::{Job, Stage};

use super::{jobs, records};
use crate::history::is_batch;
use crate::history::search::{self, Place, Search};
use crate::http::context::Context;
use crate::http::response::Problem;

const PAGE: usize = 50;
const OWN_ENDED: usize = 10;

/// `since` and `until` bound a job's end. `before` is what the page before gave as `next`.
pub(super) fn search(context: &Context) -> Result<String, Problem> {
    let until = context.number::<Time>("until")?.map(|until| (until, 0, 0, 0));
    let before = context.parameter("before").map(parse_place).transpose()?;
    let mut wanted = Search {
        name: context.parameter("name"),
        user: context.parameter("user"),
        ended_since: context.number("since")?,
        before: until.into_iter().chain(before).min(),
        ..Search::default()
    };
    if let Some(text) = context.parameter("job") {
        let bad = || Problem::bad(format!("{text} is no job id: write it as 7, 7+1 or 7_3"));
        let target = parse_target(text).ok_or_else(bad)?;
        wanted.job = Some(target.job);
        wanted.offset = target.offset;
        wanted.task = target.tasks.map(|task| task.parse().map_err(|_| bad())).transpose()?;
    }
    let page = context.read_history(|history| {
        let mut found = search::find(history, &wanted, PAGE + 1)?;
        let next = if found.len() > PAGE { Some(format_place(search::place_of(&found[PAGE - 1]))) } else { None };
        found.truncate(PAGE);
        Ok(json!({"jobs": found.iter().map(|job| records::row(history, job)).collect::<Value>(), "next": next}))
    })?;
    Ok(page.to_string())
}

fn format_place((ended, id, submitted, attempt): Place) -> String {
    format!("{ended}.{id}.{submitted}.{attempt}")
}

fn parse_place(text: &str) -> Result<Place, Problem> {
    let parse = || {
        let [ended, id, submitted, attempt] = text.split('.').collect::<Vec<_>>()[..] else { return None };
        Some((ended.parse().ok()?, id.parse().ok()?, submitted.parse().ok()?, attempt.parse().ok()?))
    };
    parse().ok_or_else(|| Problem::bad(format!("before={text} is no place in the history")))
}

/// Those that run, then those that wait, then those that have ended, each with the latest first.
pub(super) fn mine(context: &Context) -> Result<String, Problem> {
    let own = context.snapshot.jobs.of_user(context.caller.uid, 0);
    let mut unfinished: Vec<_> = own.filter(|job| !job.is_over()).collect();
    let waiting: u64 = unfinished.iter().filter(|job| job.is_pending()).map(|job| u64::from(job.task_count())).sum();
    let running = unfinished.iter().filter(|job| !job.is_pending()).count();
    unfinished.sort_by_key(|job| (job.is_pending(), Reverse(job.submitted_id()), job.task_index()));
    let row = |job: &Job| {
        let has_run = job.attempt > 0 || job.run().is_some_and(|run| run.stage == Stage::Ready);
        merged(jobs::row(context, job), json!({"has_log": job.is_batch() && has_run}))
    };
    let is_queued = |id| context.snapshot.jobs.get(id).is_some_and(|job| !job.is_over());
    let ended = context.read_history(|history| {
        let row = |job: &JobRecord| {
            let has_log = is_batch(job) && job.start.is_some();
            merged(records::row(history, job), json!({"has_log": has_log}))
        };
        let latest = search::latest_own(history, OWN_ENDED)?;
        // A job's earlier attempts are no ends of it.
        let last_attempts = latest.iter().filter(|job| !is_queued(job.id)).unique_by(|job| job.id);
        Ok(last_attempts.map(row).collect::<Value>())
    })?;
    let mine = json!({
        "running": running,
        "waiting": waiting,
        "is_partial": unfinished.len() > PAGE,
        "jobs": unfinished.iter().take(PAGE).map(|job| row(job)).collect::<Value>(),
        "ended": ended,
    });
    Ok(mine.to_string())
}
