//! What admission finds for a job in each partition that it names.

use std::rc::Rc;
use std::sync::Arc;

use proto::Refusal;

use crate::model::{Demand, Gang, Part};
use crate::reason::Reason;

pub(crate) struct Verdict {
    /// Missing where the request makes no sense in the partition.
    pub demand: Option<Arc<Demand>>,
    pub obstacle: Option<Obstacle>,
}

/// Why a job cannot start in a partition until the job or the site is changed.
pub(crate) struct Obstacle {
    /// For a job that is in the queue already.
    pub reason: Reason,
    /// For a new job.
    pub refusal: Refusal,
    pub severity: Severity,
}

/// What an obstacle means for a new job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// The job is accepted, and waits.
    Waits,
    /// EnforcePartLimits decides.
    PartitionLimit,
    Refused,
}

/// In the order of the job's partitions.
#[derive(Clone)]
pub(crate) struct Verdicts(pub Rc<[Verdict]>);

impl Verdict {
    pub fn usable(&self) -> Option<&Arc<Demand>> {
        if self.obstacle.is_none() { self.demand.as_ref() } else { None }
    }
}

impl Verdicts {
    pub fn usable(&self) -> impl Iterator<Item = &Arc<Demand>> {
        self.0.iter().filter_map(Verdict::usable)
    }

    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.0.iter().filter_map(|verdict| verdict.obstacle.as_ref())
    }

    /// The demand that stands for the job in queries.
    pub fn leading(&self) -> Option<&Arc<Demand>> {
        self.usable().next().or_else(|| self.0.iter().find_map(|verdict| verdict.demand.as_ref()))
    }

    /// For a later job of a gang.
    pub fn part(&self) -> Part {
        self.usable().cloned().collect()
    }

    /// For the first job of a gang: the gang, once for each partition that this job can use.
    pub fn gangs(&self, later: &[Part]) -> Vec<Gang> {
        self.usable().filter_map(|demand| Gang::new(demand.clone(), later)).collect()
    }
}
