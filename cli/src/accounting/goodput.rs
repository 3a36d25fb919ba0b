//! A job's restarts after faults, as sacct and seff show them.

use conf::units::format_seconds;
use itertools::Itertools;
use proto::accounting::JobRecord;
use proto::restart::Restart;

/// `node_down:g2,hang`, in order.
pub(super) fn causes(job: &JobRecord) -> String {
    let word = |restart: &Restart| match restart.node.as_str() {
        "" => restart.cause.to_string(),
        node => format!("{}:{node}", restart.cause),
    };
    job.restarts.iter().map(word).join(",")
}

/// Nothing for a job that has had no restart.
pub(super) fn lines(job: &JobRecord) -> Vec<String> {
    if job.restarts.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("Restarts: {}", job.restarts.len())];
    for (restart, number) in job.restarts.iter().zip(1..) {
        lines.push(format!("  Restart {number}: {restart}; {} lost", format_seconds(restart.lost_seconds)));
    }
    lines.push(format!("Time Lost to Restarts: {}", format_seconds(Restart::total_lost(&job.restarts))));
    lines
}
