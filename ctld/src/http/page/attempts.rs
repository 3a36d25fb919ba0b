//! A job's attempts and restarts, what they have cost, and how it has ended.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use proto::access::Ending;
use proto::accounting::JobRecord;
use proto::control::Target;
use proto::restart::Restart;
use proto::{Refusal, Time};
use serde_json::{Value, json};

use super::records;
use crate::history::{self, Found};

/// Of attempts, and of restarts. The latest are shown.
const MOST_SHOWN: usize = 100;

pub(super) fn describe(history: &history::Context, found: &Found) -> Value {
    let job = found.last;
    let restart = |restart: &Restart| json!({"time": restart.since, "cause": restart.to_string(), "lost_seconds": restart.lost_seconds});
    let has_started = found.attempts.iter().any(|attempt| attempt.start.is_some());
    json!({
        "array": job.array_id,
        "attempts": latest(found.attempts).iter().map(|attempt| records::row(history, attempt)).collect::<Value>(),
        "restarts": latest(&job.restarts).iter().map(restart).collect::<Value>(),
        "restart_count": job.restarts.len(),
        "lost_seconds": Restart::total_lost(&job.restarts),
        "goodput": goodput(found.attempts, history.now),
        "has_log": has_started && history::is_batch(job) && history.may_look_into(job.uid),
    })
}

fn latest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(MOST_SHOWN)..]
}

/// The share of the time since its first start in which a job ran, and waited for no restart. Nothing for a job that
/// has had one attempt and no restart.
fn goodput(attempts: &[JobRecord], now: Time) -> Option<f64> {
    let last = attempts.last()?;
    let first_start = attempts.iter().find_map(|attempt| attempt.start)?;
    let whole = last.end.unwrap_or(now) - first_start;
    if whole <= 0 || (attempts.len() == 1 && last.restarts.is_empty()) {
        return None;
    }
    let mut useful = 0;
    for attempt in attempts {
        let Some(start) = attempt.start else { continue };
        let end = attempt.end.unwrap_or(now);
        // The rest of a restart's time lies between two attempts.
        let lost_within = |restart: &Restart| {
            let resumed = restart.since.saturating_add_unsigned(restart.lost_seconds);
            (resumed.min(end) - restart.since.max(start)).max(0).unsigned_abs()
        };
        useful += records::seconds_run(attempt, now).saturating_sub(last.restarts.iter().map(lost_within).sum());
    }
    Some((useful as f64 / whole as f64).min(1.0))
}

/// What `trestle why` says, for the job's owner and administrators.
pub(super) fn why_it_ended(history: &history::Context, target: &Target) -> Result<Vec<String>, Refusal> {
    let explanation = history::explain(history, target)?;
    Ok(words::explain(target, &explanation, &Page(&history.snapshot.config.time_zone)))
}

struct Page<'a>(&'a TimeZone);

impl words::Reader for Page<'_> {
    /// With the zone's name, since the browser may be in another.
    fn time(&self, time: Time) -> String {
        let local = Timestamp::from_second(time).unwrap_or_default().to_zoned(self.0.clone());
        local.strftime("%Y-%m-%dT%H:%M:%S %Z").to_string()
    }

    /// The page shows the log itself.
    fn last_lines(&self, _: &Ending, _: usize) -> Vec<String> {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(start: Time, end: Option<Time>, restarts: &[(Time, u64)]) -> JobRecord {
        let restart = |&(since, lost_seconds): &(Time, u64)| Restart { since, lost_seconds, ..Restart::default() };
        JobRecord { start: Some(start), end, restarts: restarts.iter().map(restart).collect(), ..JobRecord::default() }
    }

    #[test]
    fn time_that_is_lost_counts_once_within_an_attempt_or_between_two() {
        assert_eq!(goodput(&[attempt(0, Some(100), &[])], 500), None);
        assert_eq!(goodput(&[attempt(0, Some(100), &[(40, 10)])], 500), Some(0.9));
        // A node fell silent at 30, the attempt was given up at 40, and the script ran again at 55.
        assert_eq!(goodput(&[attempt(0, Some(40), &[]), attempt(50, None, &[(30, 25)])], 100), Some(0.75));
        assert_eq!(goodput(&[attempt(0, Some(40), &[]), JobRecord::default()], 100), Some(0.4));
    }
}
