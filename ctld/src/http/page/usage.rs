//! GPU-hours by account and user, and how long jobs waited.

use std::collections::BTreeMap;

use itertools::Itertools;
use json::merged;
use proto::accounting::{JobQuery, Reply, Request, UsageQuery, UsageReport, UsageRow, count_of};
use proto::{Refusal, Time};
use serde_json::{Value, json};

use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};

pub(super) const GPU: &str = "gres/gpu";
/// The history is read until this many jobs have been seen.
const MOST_JOBS: usize = 200_000;
const WAITS: [(Time, &str); 7] = [
    (10, "under 10 s"),
    (60, "10 s to 1 min"),
    (600, "1 to 10 min"),
    (3600, "10 min to 1 h"),
    (6 * 3600, "1 to 6 h"),
    (24 * 3600, "6 to 24 h"),
    (Time::MAX, "over a day"),
];
const SIZES: [(u64, &str); 5] =
    [(0, "no whole GPU"), (1, "1 GPU"), (8, "2 to 8 GPUs"), (64, "9 to 64 GPUs"), (u64::MAX, "over 64 GPUs")];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Sums {
    gpu_seconds: u64,
    cpu_seconds: u64,
    jobs: u64,
}

impl Sums {
    fn add(&mut self, row: &UsageRow) {
        self.gpu_seconds += count_of(&row.seconds, GPU);
        self.cpu_seconds += count_of(&row.seconds, "cpu");
        self.jobs += row.jobs;
    }

    fn named(self, name: &str) -> Value {
        json!({"name": name, "gpu_seconds": self.gpu_seconds, "cpu_seconds": self.cpu_seconds, "jobs": self.jobs})
    }
}

pub(super) fn report(context: &Context) -> Result<String, Problem> {
    let days: Time = context.number("days")?.unwrap_or(7);
    if ![1, 7, 30].contains(&days) {
        return Err(Problem::bad("days must be 1, 7 or 30"));
    }
    let start = context.now - days * 86_400;
    let report = since(context, start)?;
    let mut users = BTreeMap::<&str, Sums>::new();
    for row in &report.rows {
        users.entry(&row.user).or_default().add(row);
    }
    let users = users.into_iter().sorted_by_key(|(_, sums)| std::cmp::Reverse(*sums));
    let report = json!({
        "gpu_seconds": count_of(&report.allocated, GPU),
        "gpu_capacity": count_of(&report.capacity, GPU),
        "tree": tree(&report),
        "users": users.map(|(name, sums)| sums.named(name)).collect::<Value>(),
        "waits": waits(context, start)?,
    });
    Ok(report.to_string())
}

/// What sreport is told of the time from `start` until now.
pub(super) fn since(context: &Context, start: Time) -> Result<Box<UsageReport>, Refusal> {
    let query = UsageQuery { start, end: context.now, ..UsageQuery::default() };
    match context.history(Request::Usage(query))? {
        Reply::Usage(report) => Ok(report),
        _ => Err(unexpected()),
    }
}

/// The lines of `sreport cluster AccountUtilizationByUser Tree`. An account has all that lies beneath it.
fn tree(report: &UsageReport) -> Value {
    let lineages = report.lineages();
    let mut accounts = BTreeMap::<&[&str], (Sums, BTreeMap<&str, Sums>)>::new();
    for row in &report.rows {
        let lineage = &lineages[row.account.as_str()];
        for depth in 1..=lineage.len() {
            let (sums, users) = accounts.entry(&lineage[..depth]).or_default();
            sums.add(row);
            if depth == lineage.len() {
                users.entry(&row.user).or_default().add(row);
            }
        }
    }
    let mut lines = Vec::new();
    for (lineage, (sums, users)) in accounts {
        let depth = lineage.len() - 1;
        lines.push(merged(sums.named(lineage[depth]), json!({"depth": depth, "is_user": false})));
        for (user, sums) in users {
            lines.push(merged(sums.named(user), json!({"depth": depth + 1, "is_user": true})));
        }
    }
    lines.into()
}

/// From eligible to started, of the jobs that started since then.
fn waits(context: &Context, since: Time) -> Result<Value, Problem> {
    let mut query = JobQuery { start: Some(since), ..JobQuery::default() };
    let mut sizes = SIZES.map(|_| Vec::new());
    let mut partitions = BTreeMap::<String, Vec<Time>>::new();
    let mut seen = 0;
    let is_partial = loop {
        let page = context.past_jobs(query.clone())?;
        seen += page.jobs.len();
        for job in page.jobs {
            let Some(start) = job.start.filter(|start| *start >= since && !job.allocated.is_empty()) else { continue };
            let wait = (start - job.eligible.unwrap_or(job.submit)).max(0);
            let gpus = count_of(&job.allocated, GPU);
            sizes[SIZES.partition_point(|(most, _)| *most < gpus)].push(wait);
            partitions.entry(job.partition).or_default().push(wait);
        }
        match page.next {
            Some(next) if seen < MOST_JOBS => query.from = next,
            next => break next.is_some(),
        }
    };
    let mut counts = WAITS.map(|(_, name)| (name, 0));
    for wait in sizes.iter().flatten() {
        counts[WAITS.partition_point(|(below, _)| below <= wait)].1 += 1;
    }
    Ok(json!({
        "partial": is_partial,
        "all": spread("", sizes.concat()),
        "histogram": counts,
        "sizes": SIZES.iter().zip(sizes).filter_map(|((_, name), waits)| spread(name, waits)).collect::<Value>(),
        "partitions": partitions.into_iter().filter_map(|(name, waits)| spread(&name, waits)).collect::<Value>(),
    }))
}

fn spread(name: &str, mut waits: Vec<Time>) -> Option<Value> {
    waits.sort_unstable();
    let longest = waits.last()?;
    let rank = |percent: usize| waits[(waits.len() * percent).div_ceil(100) - 1];
    Some(json!({"name": name, "jobs": waits.len(), "median": rank(50), "p90": rank(90), "longest": longest}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let figures =
            |waits: Vec<Time>| spread("", waits).map(|own| ["median", "p90", "longest"].map(|key| own[key].clone()));
        assert_eq!(figures((1..=10).rev().collect()).unwrap(), [5, 9, 10]);
        assert_eq!(figures(vec![4]).unwrap(), [4, 4, 4]);
        assert_eq!(figures(Vec::new()), None);
    }
}
