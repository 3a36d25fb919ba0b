//! The history's records, in the shape of the queue's rows.

use proto::accounting::{JobRecord, Row};
use proto::{JobState, Time};
use serde_json::{Value, json};

use super::jobs::counts;
use crate::history;

/// The record must have its steps, unless it has completed.
pub(super) fn row(history: &history::Context, job: &JobRecord) -> Value {
    let tres = counts(if job.allocated.is_empty() { &job.requested } else { &job.allocated }.clone());
    json!({
        "id": job.id,
        "label": Row { job, step: None, cluster: "", now: history.now }.id(),
        "name": job.name,
        "user": job.user,
        "account": job.account,
        "partition": job.partition,
        "qos": job.qos,
        "state": job.state.name(),
        "reason": (job.state == JobState::Pending).then_some(&job.reason),
        "ending": job.end.map(|_| words::predicate(&history::open_cause(history, job))),
        "gpus": tres.get("gres/gpu").unwrap_or(&json!(0)),
        "tres": tres,
        "nodes": job.start.map(|_| &job.nodes),
        "submit": job.submit,
        "start": job.start,
        "end": job.end,
        "seconds": seconds_run(job, history.now),
        "limit_minutes": job.time_limit,
        "attempt": job.attempt,
        "shares": [],
    })
}

pub(super) fn seconds_run(job: &JobRecord, now: Time) -> u64 {
    let held = job.start.map_or(0, |start| job.end.unwrap_or(now).saturating_sub(start));
    held.max(0).unsigned_abs().saturating_sub(job.suspended_seconds)
}
