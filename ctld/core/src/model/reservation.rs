//! Nodes and licenses set aside for a time.

use itertools::Itertools;
use proto::{Caller, Time};
use select_tres::NodePart;

use super::job::Job;
use super::node::NodeName;
use super::reservation_flags::ReservationFlags;
use crate::accounts::{Identities, Ledger, Member, Tres};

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
    pub qos: Vec<String>,
    pub allowed_partitions: Vec<String>,
    pub licenses: Vec<(String, u32)>,
    pub flags: ReservationFlags,
    pub comment: Option<String>,
    /// ResvProlog has been run for this round.
    pub is_announced: bool,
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
pub struct License {
    pub total: u32,
    pub used: u32,
}

/// A job or a user, as a reservation's lists see them.
pub(crate) struct Guest<'a> {
    pub member: Member<'a>,
    pub is_in_account: &'a dyn Fn(&str) -> bool,
    pub has_qos: &'a dyn Fn(&str) -> bool,
    /// A user has none, and may choose any.
    pub partition: Option<&'a str>,
}

/// The names in the value of `--reservation`.
pub(crate) fn reservation_names(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').filter(|name| !name.is_empty()).unique()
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

    /// The start and end of its present or next round. Under TIME_FLOAT they move with the clock.
    pub fn times(&self, now: Time) -> (Time, Time) {
        match self.flags.lead {
            Some(lead) if self.flags.end_floats => (now + lead, now + lead + (self.end - self.start)),
            Some(lead) => ((now + lead).min(self.end - 1), self.end),
            None => (self.start, self.end),
        }
    }

    pub(crate) fn floated(&self, now: Time) -> Self {
        let (start, end) = self.times(now);
        Self { start, end, ..self.clone() }
    }

    pub fn is_active(&self, now: Time) -> bool {
        let (start, end) = self.times(now);
        (start..end).contains(&now)
    }

    /// Those that say who may use it.
    pub(crate) fn guest_lists(&self) -> [&Vec<String>; 5] {
        [&self.accounts, &self.users, &self.groups, &self.qos, &self.allowed_partitions]
    }

    pub(crate) fn admits(&self, identities: &Identities, guest: &Guest) -> bool {
        let passes = |list: &[String], has: &dyn Fn(&str) -> bool| {
            let denied = list.iter().filter_map(|name| name.strip_prefix('-')).any(has);
            let mut allowed = list.iter().filter(|name| !name.starts_with('-')).peekable();
            !denied && (allowed.peek().is_none() || allowed.any(|name| has(name)))
        };
        passes(&self.users, &|name| identities.is_user(name, guest.member))
            && passes(&self.groups, &|name| identities.is_in_group(name, guest.member))
            && passes(&self.accounts, guest.is_in_account)
            && passes(&self.qos, guest.has_qos)
            && guest.partition.is_none_or(|own| passes(&self.allowed_partitions, &|name| name == own))
    }

    /// Whether the caller could run a job in it, under one of their accounts and QOS.
    pub fn is_open_to(&self, ledger: &Ledger, caller: &Caller) -> bool {
        let admits = |accounts: &[&str], qos: &str| {
            let guest = Guest {
                member: caller.into(),
                is_in_account: &|listed| accounts.iter().any(|own| own.eq_ignore_ascii_case(listed)),
                has_qos: &|listed| qos.eq_ignore_ascii_case(listed),
                partition: None,
            };
            self.admits(ledger.identities(), &guest)
        };
        let mut memberships = ledger.memberships(ledger.name_of(caller)).peekable();
        if memberships.peek().is_none() {
            return admits(&[], "normal");
        }
        memberships.any(|own| match &own.qos[..] {
            [] => admits(&own.accounts, "normal"),
            granted => granted.iter().any(|qos| admits(&own.accounts, qos)),
        })
    }
}

impl Job {
    /// The reservation that it runs in or, until it starts, all that it names.
    pub fn reservation(&self) -> Option<&str> {
        let started_in = self.run().and_then(|run| run.placement.reservation.as_deref());
        started_in.or(self.details().reservation.as_deref())
    }

    /// The same, one by one.
    pub(crate) fn reservations(&self) -> impl Iterator<Item = &str> {
        reservation_names(self.reservation())
    }

    pub(crate) fn is_in_reservation(&self, name: &str) -> bool {
        self.reservations().any(|own| own == name)
    }

    /// What squeue and scontrol show: all that it names, or else the one that drew it.
    pub fn shown_reservation(&self) -> Option<&str> {
        self.details().reservation.as_deref().or(self.reservation())
    }
}
