//! Faults summed up by node and by card, for `trestle faults` and the web page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use proto::accounting::{Event, Incident, IncidentKind};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Rank {
    Faults,
    Jobs,
}

/// One node's or one card's.
#[derive(Default)]
pub struct Tally {
    /// For a card, where it was last.
    pub node: String,
    pub card: Option<String>,
    pub faults: u64,
    pub jobs_hurt: u64,
    pub repairs: u64,
    pub last_time: Option<Time>,
    pub last_fault: String,
}

/// An event that is a fault, a step of a repair or a job hurt.
pub struct Entry {
    pub time: Time,
    pub node: String,
    pub incident: Incident,
    pub text: String,
}

impl Entry {
    pub fn of(event: Event) -> Option<Self> {
        Some(Self { time: event.start, node: event.node?, incident: event.incident?, text: event.reason })
    }

    fn card(&self) -> Option<&str> {
        if self.incident.card.is_empty() { None } else { Some(&self.incident.card) }
    }

    pub fn json(&self) -> Value {
        let Self { time, node, incident, text } = self;
        let kind = incident.kind.to_string();
        json!({"time": time, "node": node, "gpu": self.card(), "kind": kind, "job_id": incident.job, "text": text})
    }
}

/// The worst first. A node's tally includes its cards.
pub fn nodes(entries: &[Entry], by: Rank) -> Vec<Tally> {
    ranked(entries, by, |entry| Some((&entry.node, None)))
}

pub fn cards(entries: &[Entry], by: Rank) -> Vec<Tally> {
    ranked(entries, by, card_key)
}

/// A node's name and a card's id. Either may be left out.
type Key<'a> = (&'a str, Option<&'a str>);

/// A UUID is the same card in any node, while a device file names a card only within its own.
fn card_key(entry: &Entry) -> Option<Key<'_>> {
    let card = entry.card()?;
    Some((if card.starts_with("GPU-") { "" } else { &entry.node }, Some(card)))
}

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
    pub fn json(&self) -> Value {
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
        assert_eq!(counts(nodes(&entries, Rank::Faults)), ["g1 3 0", "g2 2 1"]);
        assert_eq!(counts(nodes(&entries, Rank::Jobs)), ["g2 2 1", "g1 3 0"]);
        assert_eq!(counts(cards(&entries, Rank::Faults)), ["g2 2 1", "g2 1 1", "g1 1 0"]);
    }
}
