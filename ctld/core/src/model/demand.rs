//! A waiting job as the scheduler sees it.

use std::sync::Arc;

use select_tres::{FOREVER, Request};
use smallvec::SmallVec;

use super::job::Job;
use crate::accounts::{Claim, Standing, Tres};

/// Jobs in one lane compete for the same nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Lane {
    pub partition: String,
    pub reservation: Option<String>,
}

/// What a job demands of one partition. If one job with this demand cannot start, neither can another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Demand {
    pub lane: Lane,
    /// The lane's reservation is a magnetic one that the job did not name, whose end does not bind it.
    pub is_drawn: bool,
    pub request: Arc<Request>,
    /// The least that the request comes to, with licenses and billing.
    pub tres: Arc<Tres>,
    pub standing: Standing,
    /// In minutes, with defaults applied.
    pub time_limit: Option<u32>,
    pub time_min: Option<u32>,
    pub time_by_operator: bool,
    pub licenses: Vec<(String, u32)>,
    /// Less the site factor.
    pub nice: i32,
    pub priority: Option<u32>,
    /// Always true on a cluster without guarantees.
    pub may_borrow: bool,
}

/// One job of a gang, with a demand for each partition that it can use. There is at least one.
pub(crate) type Part = SmallVec<[Arc<Demand>; 1]>;

/// Jobs that start together, under consecutive ids. An ordinary job is a gang of one.
///
/// The first part has a single demand, since a job stands in the queue once for each partition that it names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gang {
    parts: SmallVec<[Part; 1]>,
}

impl Demand {
    /// For limits and priorities.
    pub fn claim(&self) -> Claim<'_> {
        Claim {
            standing: self.standing,
            partition: &self.lane.partition,
            tres: &self.tres,
            per_node: None,
            time_limit: self.time_limit,
            time_by_operator: self.time_by_operator,
        }
    }

    /// Makes a job show this demand, and count under its standing.
    pub fn show_in(&self, job: &mut Job) {
        job.request = self.request.working().clone();
        job.requested = self.tres.clone();
        job.standing = self.standing;
        job.time_limit = self.time_limit;
    }

    /// How long the job may run, in seconds; [`FOREVER`] without a limit.
    pub fn duration(&self) -> i64 {
        self.time_limit.map_or(FOREVER, |minutes| i64::from(minutes) * 60)
    }

    /// The same at its `--time-min`.
    pub fn shortest_duration(&self) -> i64 {
        self.time_min.map_or(FOREVER, |minutes| i64::from(minutes) * 60).min(self.duration())
    }
}

impl Gang {
    /// Nothing if a later part can use no partition.
    pub fn new(first: Arc<Demand>, later: &[Part]) -> Option<Self> {
        if later.iter().any(|part| part.is_empty()) {
            return None;
        }
        let parts = std::iter::once(Part::from([first])).chain(later.iter().cloned()).collect();
        Some(Self { parts })
    }

    pub fn first(&self) -> &Arc<Demand> {
        &self.parts[0][0]
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Every demand of every part.
    pub fn demands(&self) -> impl Iterator<Item = &Arc<Demand>> {
        self.parts.iter().flatten()
    }

    /// A demand of each part, for what is the same in every partition, as licenses are.
    pub fn one_of_each(&self) -> impl Iterator<Item = &Arc<Demand>> {
        self.parts.iter().map(|part| &part[0])
    }
}
