//! The scheduler's decision: a gang to start, and who must give way first.

use std::sync::Arc;

use proto::{JobId, Time};
use select_tres::Holder;

use super::placing::Assignment;
use super::queue::Turn;
use super::status::BucketId;
use super::victim::Victim;
use crate::accounts::{Blocked, Claim};
use crate::admission::per_node;
use crate::model::{Demand, Placement};
use crate::site::Site;

/// Work is counted in attempts to place a job. A start costs this many.
pub(crate) const START_COST: i64 = 4;
/// A search for victims costs this many.
const PREEMPTION_COST: i64 = 100;

#[derive(Clone)]
pub(crate) struct Start {
    pub(super) bucket: BucketId,
    /// One for each job of the gang, in order.
    pub launches: Vec<Launch>,
    /// To be suspended or given notice now.
    pub victims: Vec<Victim>,
    /// The jobs that must leave first. If there are any, the gang gets an earmark and does not start yet.
    pub awaited: Vec<Holder>,
    /// Those are borrowers, and the gang is within its guarantee.
    pub(super) reclaims: bool,
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// The record that is in the queue. Of a folded array, its first task starts.
    pub job: JobId,
    pub demand: Arc<Demand>,
    pub placement: Placement,
    /// In minutes, cut to the job's deadline, its reservation's end and what backfill has left it.
    pub time_limit: Option<u32>,
}

impl Launch {
    pub(super) fn claim(&self) -> Claim<'_> {
        Claim { tres: &self.placement.tres, time_limit: self.time_limit, ..self.demand.claim() }
    }
}

impl Start {
    /// A start with no victims, unless what the gang would really get breaks a limit.
    pub(super) fn new(
        site: &Site,
        turn: Turn,
        assignments: Vec<Assignment>,
        backfilled: bool,
    ) -> Result<Self, Blocked> {
        let launch = |assignment: Assignment| {
            let time_limit = time_limit(site, &assignment);
            let Assignment { job, demand, allocation, .. } = assignment;
            let nodes: Vec<_> = allocation.nodes.iter().map(|share| site.nodes.name(share.node)).collect();
            let placement = Placement {
                partition: demand.lane.partition.clone(),
                reservation: demand.lane.reservation.clone(),
                nodelist: conf::hostlist::compress(&nodes),
                nodes,
                tres: site.admission.tres_for(&demand, &allocation),
                allocation,
                priority: turn.rank.priority.0,
                backfilled,
                imex_channel: None,
            };
            Launch { job, demand, placement, time_limit }
        };
        let launches: Vec<Launch> = assignments.into_iter().map(launch).collect();
        let placed: Vec<_> = launches.iter().map(|launch| per_node(&launch.placement.allocation)).collect();
        let claims =
            launches.iter().zip(&placed).map(|(launch, placed)| Claim { per_node: Some(placed), ..launch.claim() });
        site.admission.check_together(&[], &claims.collect::<Vec<_>>(), site.now)?;
        let given = launches.iter().map(|launch| (launch.demand.as_ref(), &launch.placement.tres));
        site.admission.check_borrowing(given)?;
        Ok(Self { bucket: turn.bucket, launches, victims: Vec::new(), awaited: Vec::new(), reclaims: false })
    }

    /// What finding it has cost, and carrying it out will.
    pub(super) fn cost(&self, site: &Site) -> i64 {
        let nodes: usize = self.launches.iter().map(|launch| launch.placement.nodes.len()).sum();
        let mut cost = START_COST + nodes as i64 / 2;
        if !self.awaited.is_empty() || !self.victims.is_empty() {
            cost += PREEMPTION_COST + START_COST * self.victims.len() as i64 + site.capacity.leaving().len() as i64 / 2;
        }
        cost
    }

    pub fn first_job(&self) -> JobId {
        self.launches.first().map_or(0, |launch| launch.job)
    }
}

fn time_limit(site: &Site, assignment: &Assignment) -> Option<u32> {
    let demand = &assignment.demand;
    let granted = assignment.shortened_to.map_or(demand.time_limit, |seconds| u32::try_from(seconds / 60).ok());
    let deadline = site.jobs.get(assignment.job).and_then(|job| job.details().deadline);
    let minutes_until = |end: Time| u32::try_from((end - site.now) / 60).unwrap_or(u32::MAX).max(1);
    let ends = deadline.into_iter().chain(site.capacity.reservation_end(demand));
    granted.into_iter().chain(ends.map(minutes_until)).min()
}
