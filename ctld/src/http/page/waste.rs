//! Who holds GPUs that do nothing: now, by the nodes' last samples, and over the week, as sreport has it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use json::merged;
use proto::accounting::count_of;
use proto::{JobId, Time};
use serde_json::{Value, json};
use trestle_core::{Job, Snapshot};

use super::{jobs, usage};
use crate::http::context::Context;
use crate::http::response::Problem;
use crate::view::{View, live_use};

const MOST_ROWS: usize = 50;
const WEEK: Time = 7 * 86_400;

/// Whole GPUs that report their utilization.
#[derive(Clone, Copy, Default)]
struct Held {
    measured: u32,
    idle: u32,
}

fn held_by_job(snapshot: &Snapshot) -> BTreeMap<JobId, Held> {
    let below_percent = snapshot.config.extras.idle_gpus.below_percent;
    let mut jobs = BTreeMap::<JobId, Held>::new();
    for node in snapshot.nodes.iter().filter(|node| !node.jobs.is_empty()) {
        for holding in snapshot.cluster.node(node.id).into_iter().flat_map(|held| held.holdings()) {
            let whole = holding.share.devices.iter().filter(|share| *share.name == *gres::GPU);
            for utilization in whole.filter_map(|share| live_use(node, share.device)?.utilization) {
                let held = jobs.entry(holding.holder as JobId).or_default();
                held.measured += 1;
                held.idle += u32::from(utilization < below_percent);
            }
        }
    }
    jobs
}

/// What a job's GPUs do tells of its nodes and of its user's usage, so either kind of privacy hides it.
fn is_shown(view: &View, unlisted_partitions: &[&str], job: &Job) -> bool {
    let is_listed = job.partitions().iter().any(|name| !unlisted_partitions.contains(&name.as_str()));
    job.uid() == view.caller.uid || (view.sees_job(job) && is_listed && !view.private.nodes && !view.private.usage)
}

pub(super) fn now(context: &Context) -> Result<String, Problem> {
    let view = context.view();
    let unlisted = view.unlisted_partitions();
    let below_percent = context.snapshot.config.extras.idle_gpus.below_percent;
    let hub = context.server.portal.hub()?;
    let mut all = Held::default();
    let mut users = BTreeMap::<&str, (u32, u32)>::new();
    let mut wasteful = Vec::new();
    for (id, held) in held_by_job(&context.snapshot) {
        let Some(job) = context.snapshot.jobs.get(id) else { continue };
        if !job.is_started() || !is_shown(&view, &unlisted, job) {
            continue;
        }
        all.measured += held.measured;
        all.idle += held.idle;
        if held.idle > 0 {
            let (idle, jobs) = users.entry(&job.spec.owner.user).or_default();
            *idle += held.idle;
            *jobs += 1;
            let since = hub.plots.idle_since((job.key(), job.submitted), below_percent);
            wasteful.push((&**job, held.idle, since.map_or(0, |since| (context.now - since).max(0))));
        }
    }
    // By what they have wasted, so that a job that has only just started comes last.
    wasteful.sort_by_key(|&(_, idle, seconds)| Reverse((Time::from(idle) * seconds, idle)));
    let job = |&(job, idle, seconds): &(&Job, u32, Time)| {
        merged(jobs::row(context, job), json!({"idle": idle, "idle_seconds": seconds}))
    };
    let users = users.into_iter().sorted_by_key(|(_, sums)| Reverse(*sums)).take(MOST_ROWS);
    let users = users.map(|(user, (idle, jobs))| json!({"user": user, "idle": idle, "jobs": jobs}));
    let waste = json!({
        "below_percent": below_percent,
        "is_private": view.private.jobs || view.private.nodes || view.private.usage,
        "measured": all.measured,
        "idle": all.idle,
        "job_count": wasteful.len(),
        "jobs": wasteful.iter().take(MOST_ROWS).map(job).collect::<Value>(),
        "users": users.collect::<Value>(),
    });
    Ok(waste.to_string())
}

/// In GPU-seconds.
#[derive(Default)]
struct Week<'a> {
    accounts: BTreeSet<&'a str>,
    allocated: u64,
    measured: u64,
    idle: u64,
}

/// The lines of `sreport user IdleGPUs Group` that have idle time.
pub(super) fn week(context: &Context) -> Result<String, Problem> {
    let report = usage::since(context, context.now - WEEK)?;
    let mut users = BTreeMap::<&str, Week>::new();
    for row in &report.rows {
        let week = users.entry(&row.user).or_default();
        week.accounts.insert(&row.account);
        week.allocated += count_of(&row.seconds, usage::GPU);
        week.measured += row.measured_gpu_seconds;
        week.idle += row.idle_gpu_seconds;
    }
    let wasteful = users.iter().filter(|(_, week)| week.idle > 0).sorted_by_key(|(_, week)| Reverse(week.idle));
    let user_count = wasteful.len();
    let rows = wasteful.take(MOST_ROWS).map(|(user, week)| {
        json!({
            "user": user,
            "accounts": week.accounts.iter().join(", "),
            "allocated": week.allocated,
            "measured": week.measured,
            "idle": week.idle,
        })
    });
    let waste = json!({
        "measured": users.values().map(|week| week.measured).sum::<u64>(),
        "idle": users.values().map(|week| week.idle).sum::<u64>(),
        "user_count": user_count,
        "users": rows.collect::<Value>(),
    });
    Ok(waste.to_string())
}
