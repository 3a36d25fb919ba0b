//! The comparison of several schedules: its rows of figures, and its remarks.

use std::collections::{BTreeMap, BTreeSet};

use conf::units::format_seconds;
use ctld::replay::{PastJob, Schedule};
use itertools::Itertools;

use super::history::History;
use super::summary::{Group, SIZES, Summary};
use crate::text::{Align, Column, clean};

pub(super) const RECORDED: &str = "recorded";
const MOST_NAMES_SHOWN: usize = 5;

/// What came of one configuration.
pub(super) struct Trial {
    pub name: String,
    pub schedule: Schedule,
    pub summary: Summary,
}

pub(super) struct Report {
    pub history: History,
    pub recorded: Option<Summary>,
    pub trials: Vec<Trial>,
}

/// A heading, and rows of a label and a cell for each schedule.
pub(super) struct Section {
    pub heading: &'static str,
    pub rows: Vec<(String, Vec<String>)>,
}

/// Jobs that did not run for one cause.
pub(super) struct Setback<'a> {
    pub cause: String,
    pub jobs: usize,
    pub first_job: &'a str,
    /// The particulars of the first.
    pub detail: String,
}

/// Each item is a job's place, its cause and its particulars.
fn setbacks(jobs: &[PastJob], items: impl Iterator<Item = (usize, String, String)>) -> Vec<Setback<'_>> {
    let mut by_cause = BTreeMap::new();
    for (place, cause, detail) in items {
        by_cause.entry(cause.clone()).or_insert(Setback { cause, jobs: 0, first_job: &jobs[place].id, detail }).jobs +=
            1;
    }
    by_cause.into_values().collect()
}

impl Trial {
    pub fn refused<'a>(&self, jobs: &'a [PastJob]) -> Vec<Setback<'a>> {
        let items = self.schedule.refused.iter().map(|(place, refusal)| {
            (*place, refusal.limit.as_ref().unwrap_or(&refusal.phrase).clone(), refusal.notes.join("; "))
        });
        setbacks(jobs, items)
    }

    pub fn stuck<'a>(&self, jobs: &'a [PastJob]) -> Vec<Setback<'a>> {
        setbacks(jobs, self.schedule.stuck.iter().map(|(place, reason)| (*place, reason.to_string(), String::new())))
    }

    fn remarks(&self, jobs: &[PastJob]) -> Vec<String> {
        let mut remarks = Vec::new();
        for (what, setbacks) in [("refused", self.refused(jobs)), ("left waiting", self.stuck(jobs))] {
            for Setback { cause, jobs, first_job, detail } in setbacks {
                let first = [first_job, &detail].iter().filter(|text| !text.is_empty()).join(": ");
                remarks.push(format!("{} {what}: {cause} (job {first})", counted(jobs, "job")));
            }
        }
        if let Some(&first) = self.schedule.reshaped.first() {
            let count = counted(self.schedule.reshaped.len(), "job");
            remarks.push(format!("{count} taken only with the number of nodes left open (job {})", jobs[first].id));
        }
        let additions = &self.schedule.additions;
        let associations: BTreeSet<String> =
            additions.associations.iter().map(|(user, account)| format!("{user} in {account}")).collect();
        for (what, names) in [
            ("accounts added beneath root", &additions.accounts),
            ("users added", &associations),
            ("QOS added without limits", &additions.undefined_qos),
            ("QOS replaced by the default", &additions.unknown_qos),
        ] {
            if !names.is_empty() {
                remarks.push(format!("{what}: {}", some_of(names)));
            }
        }
        remarks.extend(self.schedule.warnings.iter().unique().cloned());
        remarks
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn some_of(names: &BTreeSet<String>) -> String {
    let shown = names.iter().take(MOST_NAMES_SHOWN).join(", ");
    match names.len().saturating_sub(MOST_NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    format_seconds(seconds.round() as u64)
}

/// A line for each cause for which rows were not used.
pub(super) fn unused_rows(history: &History) -> Vec<String> {
    let mut lines = Vec::new();
    for (cause, rows) in &history.unused {
        let detail = rows.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        lines.push(format!("{} not used: {cause} (line {}{detail})", counted(rows.count, "row"), rows.first_line));
    }
    lines
}

impl Report {
    /// Each schedule with its name, beginning with what really happened.
    pub fn columns(&self) -> Vec<(&str, &Summary)> {
        let recorded = self.recorded.iter().map(|summary| (RECORDED, summary));
        recorded.chain(self.trials.iter().map(|trial| (trial.name.as_str(), &trial.summary))).collect()
    }

    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = unused_rows(&self.history);
        for trial in &self.trials {
            remarks.extend(trial.remarks(&self.history.jobs).iter().map(|remark| format!("{}: {remark}", trial.name)));
        }
        remarks
    }

    pub fn sections(&self) -> Vec<Section> {
        let columns = self.columns();
        let row = |label: &str, cell: &dyn Fn(&Summary) -> Option<String>| {
            let cells = columns.iter().map(|(_, summary)| cell(summary).unwrap_or_else(|| "-".into()));
            (label.to_owned(), cells.collect::<Vec<_>>())
        };
        let of_trials = |label: &str, count: fn(&Schedule) -> usize| {
            let counts = self.trials.iter().map(|trial| count(&trial.schedule).to_string());
            (label.to_owned(), self.recorded.iter().map(|_| "-".to_owned()).chain(counts).collect::<Vec<_>>())
        };
        let wait_at = |label, percent| row(label, &|summary| Some(duration(summary.all.wait_at(percent) as f64)));
        let overall = vec![
            row("Jobs run", &|summary| Some(summary.all.jobs().to_string())),
            of_trials("Jobs refused", |schedule| schedule.refused.len()),
            of_trials("Jobs left waiting", |schedule| schedule.stuck.len()),
            row("Jobs cut short", &|summary| Some(summary.cut_short.to_string())),
            row("GPUs", &|summary| Some(summary.gpus.to_string())),
            row("GPU use", &|summary| Some(format!("{:.1}%", summary.gpu_use_percent()?))),
            row("Preemptions", &|summary| Some(summary.all.preemptions.to_string())),
            row("GPU hours lost", &|summary| Some(format!("{:.0}", summary.all.lost_gpu_hours))),
            row("Mean wait", &|summary| Some(duration(summary.all.mean_wait()))),
            wait_at("Median wait", 50),
            wait_at("95th percentile", 95),
            wait_at("Longest wait", 100),
        ];

        let waits = |group: &Group| format!("{} / {}", duration(group.mean_wait()), duration(group.wait_at(95) as f64));
        let sizes: BTreeSet<usize> = columns.iter().flat_map(|(_, summary)| summary.by_size.keys().copied()).collect();
        let by_size = sizes.iter().map(|size| row(SIZES[*size].0, &|summary| summary.by_size.get(size).map(waits)));
        let accounts: BTreeSet<&String> = columns.iter().flat_map(|(_, summary)| summary.by_account.keys()).collect();
        let by_account = accounts.iter().map(|name| row(name, &|summary| summary.by_account.get(*name).map(waits)));
        vec![
            Section { heading: "", rows: overall },
            Section { heading: "Wait by size: mean / 95th percentile", rows: by_size.collect() },
            Section { heading: "Wait by account: mean / 95th percentile", rows: by_account.collect() },
        ]
    }

    pub fn text(&self) -> String {
        let sections = self.sections();
        let header = (String::new(), self.columns().iter().map(|(name, _)| (*name).to_owned()).collect::<Vec<_>>());
        let rows = || sections.iter().flat_map(|section| &section.rows).chain([&header]);
        let width = |text: &str| clean(text).chars().count();
        let labels = Column::new(rows().map(|(label, _)| width(label)).max().unwrap_or(0), Align::Left);
        let widest = |place: usize| rows().map(|(_, cells)| width(&cells[place])).max().unwrap_or(0);
        let columns: Vec<Column> =
            (0..header.1.len()).map(|place| Column::new(widest(place) + 3, Align::Right)).collect();
        let line = |(label, cells): &(String, Vec<String>)| {
            let mut line = String::new();
            labels.push(&mut line, label);
            for (column, cell) in columns.iter().zip(cells) {
                column.push(&mut line, cell);
            }
            line + "\n"
        };

        let mut text = line(&header);
        for section in sections.iter().filter(|section| !section.rows.is_empty()) {
            if !section.heading.is_empty() {
                text += &format!("\n{}\n", section.heading);
            }
            text.extend(section.rows.iter().map(line));
        }
        let remarks = self.remarks();
        if !remarks.is_empty() {
            text += &format!("\n{}\n", remarks.iter().map(|remark| clean(remark)).join("\n"));
        }
        text
    }
}
