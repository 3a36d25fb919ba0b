//! Counts what was read and what was left out, and prints what became of it.

use std::collections::BTreeMap;

use itertools::Itertools;
use proto::import::{Report, Tally};

use crate::command::print;
use crate::failure::{self, Failure};
use crate::sacct_file::{BadCell, BadLine};
use crate::text::{aligned, clean};

/// The items of one kind, as the command has read them.
#[derive(Default)]
pub(super) struct Part {
    pub read: u64,
    /// By cause.
    left_out: BTreeMap<String, LeftOut>,
}

#[derive(Default)]
struct LeftOut {
    count: u64,
    /// Every item that has a name, and the first of those that are only rows.
    examples: Vec<String>,
}

#[derive(Default)]
pub(super) struct Reading {
    pub qos: Part,
    pub associations: Part,
    pub usage: Part,
    pub past_jobs: Part,
    pub steps: Part,
    pub events: Part,
    pub reservations: Part,
    pub nodes: Part,
    pub waiting_jobs: Part,
    pub warnings: Vec<String>,
}

impl Part {
    pub fn leave_out(&mut self, name: impl ToString, cause: impl Into<String>) {
        let left_out = self.left_out.entry(cause.into()).or_default();
        left_out.count += 1;
        left_out.examples.push(name.to_string());
    }

    /// Only the first row with each cause is named.
    pub fn leave_out_row(&mut self, file: &str, line: usize, cause: &str, detail: Option<&dyn std::fmt::Display>) {
        let left_out = self.left_out.entry(cause.to_owned()).or_default();
        left_out.count += 1;
        if left_out.examples.is_empty() {
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            left_out.examples.push(format!("first at {file}:{line}{detail}"));
        }
    }

    pub fn leave_out_unreadable(&mut self, file: &str, line: usize, bad: &BadCell) {
        self.leave_out_row(file, line, &format!("unreadable {}", bad.column), Some(bad));
    }

    pub fn leave_out_malformed(&mut self, file: &str, line: usize, bad: &BadLine) {
        self.leave_out_row(file, line, "not a row of the table", Some(bad));
    }

    /// A line for each.
    pub fn causes(&self) -> Vec<String> {
        let line = |(cause, LeftOut { count, examples }): (&String, &LeftOut)| {
            format!("{count} left out: {cause} ({})", examples.join(", "))
        };
        self.left_out.iter().map(line).collect()
    }

    fn count_left_out(&self) -> u64 {
        self.left_out.values().map(|left_out| left_out.count).sum()
    }
}

pub(super) fn show(reading: Reading, report: Report, is_dry_run: bool) -> Result<(), Failure> {
    let parts: [(&str, Part, Tally); 9] = [
        ("QOS", reading.qos, report.qos),
        ("Associations", reading.associations, report.associations),
        ("Usage records", reading.usage, report.usage),
        ("Past jobs", reading.past_jobs, report.past_jobs),
        ("Steps", reading.steps, report.steps),
        ("Events", reading.events, report.events),
        ("Reservations", reading.reservations, report.reservations),
        ("Closed nodes", reading.nodes, report.nodes),
        ("Jobs in the queue", reading.waiting_jobs, report.waiting_jobs),
    ];
    let mut rows = vec![["", "Read", "New", "Known", "Left out"].map(str::to_owned)];
    let mut remarks = Vec::new();
    for (title, mut part, tally) in parts {
        for (name, cause) in tally.left_out {
            part.leave_out(name, cause);
        }
        let left_out = part.count_left_out();
        let known = part.read.saturating_sub(tally.added + left_out);
        rows.push([
            title.to_owned(),
            part.read.to_string(),
            tally.added.to_string(),
            known.to_string(),
            left_out.to_string(),
        ]);
        remarks.extend(part.causes().iter().map(|cause| format!("{title}, {cause}")));
    }
    if !remarks.is_empty() {
        failure::warn("not all of the export can be imported; the report says what is left out");
    }
    if !report.withdrawn.is_empty() {
        remarks.push(format!("Withdrawn, since they no longer wait in Slurm: {}", report.withdrawn.iter().join(", ")));
    }
    remarks.push(format!("Next job id: {}", report.next_job_id));
    if is_dry_run {
        remarks.push("This was a dry run, and nothing was changed.".to_owned());
    }
    for warning in reading.warnings.iter().chain(&report.warnings) {
        failure::warn(warning);
    }
    print(format!("{}\n\n{}\n", aligned(&rows).join("\n"), remarks.iter().map(|line| clean(line)).join("\n")))
}
