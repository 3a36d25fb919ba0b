//! `trestle faults`: nodes and cards, ranked by their faults and by the jobs that those have hurt.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use json::history::past_time;
use proto::Time;
use proto::accounting::{Event, Incident, IncidentKind, LogQuery, Reply, Request};
use serde_json::{Value, json};

use super::requests::{ask, unexpected};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::document::Syntax;
use crate::text::{Clock, Output, aligned};

#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub(crate) struct Faults {
    /// Only these nodes
    #[arg(short = 'w', long, value_name = "HOSTS")]
    nodelist: Option<String>,
    /// Only what has happened since then, such as now-7days or 2026-01-31
    #[arg(short = 'S', long, value_name = "TIME")]
    since: Option<String>,
    /// What to rank by
    #[arg(long, value_enum, default_value_t = Rank::Faults)]
    by: Rank,
    /// List each fault, step of a repair and job hurt, in the order of time
    #[arg(long, conflicts_with = "by")]
    log: bool,
    /// Print no header
    #[arg(long)]
    noheader: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rank {
    Faults,
    Jobs,
}

const DETAILS: &str = "\
A node's line has a dash under GPU, and includes its cards. A card that has been moved is counted wherever it was.

Examples:
  trestle faults --since now-30days --by jobs
  trestle faults -w g7 --log";

/// One node's or one card's.
#[derive(Default)]
struct Tally {
    /// For a card, where it was last.
    node: String,
    card: Option<String>,
    faults: u64,
    jobs_hurt: u64,
    repairs: u64,
    last_time: Option<Time>,
    last_fault: String,
}

/// An event that is a fault, a step of a repair or a job hurt.
struct Entry {
    time: Time,
    node: String,
    incident: Incident,
    text: String,
}

impl Entry {
    fn of(event: Event) -> Option<Self> {
        Some(Self { time: event.start, node: event.node?, incident: event.incident?, text: event.reason })
    }

    fn card(&self) -> Option<&str> {
        if self.incident.card.is_empty() { None } else { Some(&self.incident.card) }
    }
}

impl Faults {
    pub fn run(self) -> Outcome {
        let clock = Clock::from_environment();
        let entries = self.entries(clock.now())?;
        if self.log { self.print_log(&entries, &clock) } else { self.print_ranking(&entries, &clock) }.map(|()| 0)
    }

    fn entries(&self, now: Time) -> Result<Vec<Entry>, Failure> {
        let nodes = self.nodelist.as_deref().map(conf::hostlist::expand).transpose();
        let nodes = nodes.map_err(|cause| Failure::error("Invalid node name specified").note(cause))?;
        let nodes = nodes.map(BTreeSet::from_iter);
        let is_wanted = |entry: &Entry| nodes.as_ref().is_none_or(|nodes| nodes.contains(&entry.node));
        let start = self.since.as_deref().map_or(Ok(0), |text| past_time(text, now))?;
        let mut query = LogQuery { start, end: Time::MAX, from: 0 };
        let mut client = Client::new()?;
        let mut entries = Vec::new();
        loop {
            let Reply::Events(page) = ask(&mut client, Request::Events(query))? else { return Err(unexpected()) };
            entries.extend(page.events.into_iter().filter_map(Entry::of).filter(is_wanted));
            let Some(next) = page.next else { return Ok(entries) };
            query.from = next;
        }
    }

    fn print_log(&self, entries: &[Entry], clock: &Clock) -> Result<(), Failure> {
        if self.json {
            let event = |entry: &Entry| {
                let Entry { time, node, incident, text } = entry;
                let kind = incident.kind.to_string();
                json!({"time": time, "node": node, "gpu": entry.card(), "kind": kind, "job_id": incident.job, "text": text})
            };
            return print(Syntax::JSON.text(&json!({"events": entries.iter().map(event).collect::<Value>()})));
        }
        let row = |entry: &Entry| {
            [clock.format(entry.time), entry.node.clone(), entry.incident.kind.to_string(), entry.text.clone()]
        };
        print_aligned(self.header(["TIME", "NODE", "KIND", "EVENT"]).chain(entries.iter().map(row)).collect())
    }

    fn print_ranking(&self, entries: &[Entry], clock: &Clock) -> Result<(), Failure> {
        let nodes = ranked(entries, self.by, |entry| Some((&entry.node, None)));
        let cards = ranked(entries, self.by, card_key);
        if self.json {
            let list = |tallies: &[Tally]| tallies.iter().map(Tally::json).collect::<Value>();
            return print(Syntax::JSON.text(&json!({"nodes": list(&nodes), "gpus": list(&cards)})));
        }
        let header = self.header(["NODE", "GPU", "FAULTS", "JOBS", "REPAIRS", "LAST", "LAST_FAULT"]);
        print_aligned(header.chain(nodes.iter().chain(&cards).map(|tally| tally.row(clock))).collect())
    }

    fn header<const N: usize>(&self, words: [&str; N]) -> impl Iterator<Item = [String; N]> {
        (!self.noheader).then(|| words.map(str::to_owned)).into_iter()
    }
}

fn print_aligned<const N: usize>(rows: Vec<[String; N]>) -> Result<(), Failure> {
    let mut out = Output::default();
    aligned(&rows).for_each(|line| out.line(&line));
    out.finish()?;
    Ok(())
}

/// A node's name and a card's id. Either may be left out.
type Key<'a> = (&'a str, Option<&'a str>);

/// A UUID is the same card in any node, while a device file names a card only within its own.
fn card_key(entry: &Entry) -> Option<Key<'_>> {
    let card = entry.card()?;
    Some((if card.starts_with("GPU-") { "" } else { &entry.node }, Some(card)))
}

/// The worst first.
fn ranked(entries: &[Entry], by: Rank, key: fn(&Entry) -> Option<Key<'_>>) -> Vec<Tally> {
    let mut tallies = BTreeMap::<Key, Tally>::new();
    // A job that loses several cards at once is hurt once.
    let mut hurts = BTreeSet::new();
    for entry in entries {
        let Some(key) = key(entry) else { continue };
        let tally = tallies.entry(key).or_insert_with(|| Tally { card: key.1.map(str::to_owned), ..Tally::default() });
        tally.node.clone_from(&entry.node);
        match entry.incident.kind {
            IncidentKind::Fault => {
                tally.faults += 1;
                tally.last_time = Some(entry.time);
                tally.last_fault.clone_from(&entry.text);
            }
            IncidentKind::JobHurt => tally.jobs_hurt += u64::from(hurts.insert((key, entry.incident.job, entry.time))),
            IncidentKind::Repaired => tally.repairs += 1,
            IncidentKind::Progress => {}
        }
    }
    let mut tallies: Vec<Tally> = tallies.into_values().collect();
    tallies.retain(|tally| tally.faults + tally.jobs_hurt + tally.repairs > 0);
    tallies.sort_by_key(|tally| match by {
        Rank::Faults => Reverse((tally.faults, tally.jobs_hurt)),
        Rank::Jobs => Reverse((tally.jobs_hurt, tally.faults)),
    });
    tallies
}

impl Tally {
    fn row(&self, clock: &Clock) -> [String; 7] {
        [
            self.node.clone(),
            self.card.as_deref().unwrap_or("-").to_owned(),
            self.faults.to_string(),
            self.jobs_hurt.to_string(),
            self.repairs.to_string(),
            clock.format_or(self.last_time, "-"),
            self.last_fault.clone(),
        ]
    }

    fn json(&self) -> Value {
        json!({
            "node": self.node,
            "gpu": self.card,
            "faults": self.faults,
            "jobs_hurt": self.jobs_hurt,
            "repairs": self.repairs,
            "last_fault_time": self.last_time,
            "last_fault": self.last_fault,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_are_followed_from_node_to_node_and_a_job_is_hurt_once() {
        use IncidentKind::*;
        let entry = |(node, card, kind, job): (&str, &str, _, _)| {
            let incident = Incident { kind, card: card.into(), job };
            Entry { time: 0, node: node.into(), incident, text: String::new() }
        };
        let entries = [
            ("g1", "GPU-a", Fault, None),
            ("g1", "/dev/dri/card0", Fault, None),
            ("g1", "", Fault, None),
            ("g2", "GPU-a", Fault, None),
            ("g2", "/dev/dri/card0", Fault, None),
            ("g2", "GPU-a", JobHurt, Some(7)),
            ("g2", "/dev/dri/card0", JobHurt, Some(7)),
        ]
        .map(entry);
        let counts = |tallies: Vec<Tally>| {
            Vec::from_iter(tallies.iter().map(|tally| format!("{} {} {}", tally.node, tally.faults, tally.jobs_hurt)))
        };
        assert_eq!(counts(ranked(&entries, Rank::Faults, |entry| Some((&entry.node, None)))), ["g1 3 0", "g2 2 1"]);
        assert_eq!(counts(ranked(&entries, Rank::Jobs, |entry| Some((&entry.node, None)))), ["g2 2 1", "g1 3 0"]);
        assert_eq!(counts(ranked(&entries, Rank::Faults, card_key)), ["g2 2 1", "g2 1 1", "g1 1 0"]);
    }
}
