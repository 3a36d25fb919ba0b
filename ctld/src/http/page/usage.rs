//! GPU-hours by account and user, and how long jobs waited.

use std::collections::BTreeMap;

use itertools::Itertools;
use proto::Time;
use proto::accounting::{JobQuery, Reply, Request, UsageQuery, count_of};
use serde_json::{Value, json};

use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};

const GPU: &str = "gres/gpu";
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

pub(super) fn report(context: &Context) -> Result<String, Problem> {
    let days: Time = context.number("days")?.unwrap_or(7);
    if ![1, 7, 30].contains(&days) {
        return Err(Problem::bad("days must be 1, 7 or 30"));
    }
    let start = context.now - days * 86_400;
    let query = UsageQuery { start, end: context.now, ..UsageQuery::default() };
    let Reply::Usage(report) = context.history(Request::Usage(query))? else { return Err(unexpected().into()) };
    let mut accounts = BTreeMap::new();
    let mut users = BTreeMap::new();
    for row in &report.rows {
        for sums in [accounts.entry(&row.account), users.entry(&row.user)] {
            let (gpu, cpu, jobs): &mut (u64, u64, u64) = sums.or_default();
            *gpu += count_of(&row.seconds, GPU);
            *cpu += count_of(&row.seconds, "cpu");
            *jobs += row.jobs;
        }
    }
    let ranked = |sums: BTreeMap<&String, (u64, u64, u64)>| -> Value {
        let row =
            |(name, (gpu, cpu, jobs))| json!({"name": name, "gpu_seconds": gpu, "cpu_seconds": cpu, "jobs": jobs});
        sums.into_iter().sorted_by_key(|(_, sums)| std::cmp::Reverse(*sums)).map(row).collect()
    };
    let report = json!({
        "gpu_seconds": count_of(&report.allocated, GPU),
        "gpu_capacity": count_of(&report.capacity, GPU),
        "accounts": ranked(accounts),
        "users": ranked(users),
        "waits": waits(context, start)?,
    });
    Ok(report.to_string())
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
