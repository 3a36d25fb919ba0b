//! `trestle faults`: nodes and cards, ranked by their faults and by the jobs that those have hurt.

use std::collections::BTreeSet;

use json::faults::{self, Entry, Tally};
use json::history::past_time;
use proto::Time;
use proto::accounting::{LogQuery, Reply, Request};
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
            return print(Syntax::JSON.text(&json!({"events": entries.iter().map(Entry::json).collect::<Value>()})));
        }
        let row = |entry: &Entry| {
            [clock.format(entry.time), entry.node.clone(), entry.incident.kind.to_string(), entry.text.clone()]
        };
        print_aligned(self.header(["TIME", "NODE", "KIND", "EVENT"]).chain(entries.iter().map(row)).collect())
    }

    fn print_ranking(&self, entries: &[Entry], clock: &Clock) -> Result<(), Failure> {
        let by = match self.by {
            Rank::Faults => faults::Rank::Faults,
            Rank::Jobs => faults::Rank::Jobs,
        };
        let nodes = faults::nodes(entries, by);
        let cards = faults::cards(entries, by);
        if self.json {
            let list = |tallies: &[Tally]| tallies.iter().map(Tally::json).collect::<Value>();
            return print(Syntax::JSON.text(&json!({"nodes": list(&nodes), "gpus": list(&cards)})));
        }
        let header = self.header(["NODE", "GPU", "FAULTS", "JOBS", "REPAIRS", "LAST", "LAST_FAULT"]);
        print_aligned(header.chain(nodes.iter().chain(&cards).map(|tally| tally_row(tally, clock))).collect())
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

fn tally_row(tally: &Tally, clock: &Clock) -> [String; 7] {
    [
        tally.node.clone(),
        tally.card.as_deref().unwrap_or("-").to_owned(),
        tally.faults.to_string(),
        tally.jobs_hurt.to_string(),
        tally.repairs.to_string(),
        clock.format_or(tally.last_time, "-"),
        tally.last_fault.clone(),
    ]
}
