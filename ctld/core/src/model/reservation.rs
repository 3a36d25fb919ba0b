//! Nodes and licenses set aside for a time.

use proto::Time;
use select_tres::NodePart;

use super::node::NodeName;
use crate::accounts::{Identities, Member, Tres};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reservation {
    pub name: String,
    pub start: Time,
    pub end: Time,
    /// The start and end that were given, once it has come again. Later rounds keep their time of day.
    pub first_round: Option<(Time, Time)>,
    pub nodes: Vec<NodeName>,
    /// One for each of `nodes`, unless it has them whole.
    pub parts: Vec<NodePart>,
    pub size: PartSize,
    pub partition: Option<String>,
    pub features: Option<String>,
    /// Names that may use it or, each after a `-`, that may not.
    pub users: Vec<String>,
    pub groups: Vec<String>,
    pub accounts: Vec<String>,
    pub licenses: Vec<(String, u32)>,
    pub flags: ReservationFlags,
    pub comment: Option<String>,
}

/// How much of its nodes a reservation asks for. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartSize {
    pub total: Tres,
    pub per_node: Tres,
    /// In all.
    pub cores: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReservationFlags {
    pub maintenance: bool,
    pub ignore_jobs: bool,
    pub overlap: bool,
    /// Its jobs may use other nodes and times too.
    pub flex: bool,
    /// Its jobs may use any node, as for a reservation of licenses.
    pub any_nodes: bool,
    /// Seconds after which it comes again.
    pub period: Option<i64>,
    /// Its nodes were named rather than counted.
    pub named_nodes: bool,
    pub all_nodes: bool,
}

impl ReservationFlags {
    pub const PERIODS: [(&'static str, i64); 3] = [("HOURLY", 3600), ("DAILY", 86_400), ("WEEKLY", 7 * 86_400)];

    /// The flags that are set, as scontrol shows them.
    pub fn words(&self) -> Vec<&'static str> {
        let periods = Self::PERIODS.map(|(word, seconds)| (word, self.period == Some(seconds)));
        let leading = [
            ("MAINT", self.maintenance),
            ("FLEX", self.flex),
            ("OVERLAP", self.overlap),
            ("IGNORE_JOBS", self.ignore_jobs),
        ];
        let trailing = [("SPEC_NODES", self.named_nodes), ("ALL_NODES", self.all_nodes), ("ANY_NODES", self.any_nodes)];
        leading.into_iter().chain(periods).chain(trailing).filter_map(|(word, set)| set.then_some(word)).collect()
    }

    /// Sets or clears a flag by its word; false if there is no such flag.
    pub fn set(&mut self, word: &str, on: bool) -> bool {
        match word.to_ascii_uppercase().as_str() {
            "MAINT" | "MAINTENANCE" => self.maintenance = on,
            "IGNORE_JOBS" => self.ignore_jobs = on,
            "OVERLAP" => self.overlap = on,
            "FLEX" => self.flex = on,
            "ANY_NODES" | "LICENSE_ONLY" => self.any_nodes = on,
            "SPEC_NODES" => self.named_nodes = on,
            "ALL_NODES" => self.all_nodes = on,
            other => match Self::PERIODS.iter().find(|(word, _)| *word == other) {
                Some(&(_, seconds)) => self.period = on.then_some(seconds),
                None => return false,
            },
        }
        true
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct License {
    pub total: u32,
    pub used: u32,
}

impl Reservation {
    pub fn is_partial(&self) -> bool {
        self.size != PartSize::default()
    }

    pub fn parts(&self) -> impl Iterator<Item = (&NodeName, &NodePart)> {
        self.nodes.iter().zip(&self.parts)
    }

    /// How many of a license it sets aside, if it names the license.
    pub fn license_count(&self, name: &str) -> Option<u32> {
        self.licenses.iter().find(|(own, _)| own == name).map(|(_, count)| *count)
    }

    pub fn is_active(&self, now: Time) -> bool {
        (self.start..self.end).contains(&now)
    }

    pub fn admits(&self, identities: &Identities, member: Member<'_>, account: Option<&str>) -> bool {
        let passes = |list: &[String], has: &dyn Fn(&str) -> bool| {
            let denied = list.iter().filter_map(|name| name.strip_prefix('-')).any(has);
            let mut allowed = list.iter().filter(|name| !name.starts_with('-')).peekable();
            !denied && (allowed.peek().is_none() || allowed.any(|name| has(name)))
        };
        passes(&self.users, &|name| identities.is_user(name, member))
            && passes(&self.groups, &|name| identities.is_in_group(name, member))
            && passes(&self.accounts, &|name| account.is_some_and(|account| account.eq_ignore_ascii_case(name)))
    }
}
