//! Everything that a query may read, at one moment. A clone shares all that does not change.

use std::sync::Arc;

use conf::Config;
use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::{Cluster, NodeId};

use crate::capacity::KeptForHealing;
use crate::jobs::JobTable;
use crate::model::{Job, License, Reservation, Stats};
use crate::nodes::NodeTable;
use crate::policy::Policy;
use crate::reason::Reason;
use crate::scheduler::QueueStatus;
use crate::services::ServiceTable;
use crate::steps::StepTable;
use crate::triggers::TriggerTable;

#[derive(Clone)]
pub struct Snapshot {
    pub config: Arc<Config>,
    /// When the controller started.
    pub started: Time,
    /// Signs tokens where controllers have only the state in common.
    pub token_key: [u8; 32],
    /// What every node knows, and checks the tickets for logs with.
    pub nodes_secret: [u8; 32],
    pub jobs: JobTable,
    pub steps: StepTable,
    pub services: ServiceTable,
    pub nodes: NodeTable,
    /// Who holds what on each node. A holder is a job's id.
    pub cluster: Cluster,
    pub(crate) kept: KeptForHealing,
    pub reservations: OrdMap<String, Arc<Reservation>>,
    pub licenses: OrdMap<String, License>,
    pub policy: Policy,
    pub queue: QueueStatus,
    pub stats: Stats,
    pub stats_at_reset: Option<(Time, Stats)>,
    pub triggers: TriggerTable,
}

impl Snapshot {
    /// The reason that squeue and scontrol show.
    pub fn reason(&self, job: &Job) -> Reason {
        shown_reason(&self.jobs, &self.queue, job)
    }

    /// The jobs that keep this node for their security label.
    pub fn label_keepers(&self, node: NodeId) -> impl Iterator<Item = &Job> {
        let holdings = self.cluster.node(node).into_iter().flat_map(|node| node.holdings());
        let keeping = holdings.filter(|holding| holding.terms.mcs_label.is_some());
        keeping.filter_map(|holding| self.jobs.get(holding.holder as JobId)).map(Arc::as_ref)
    }
}

pub(crate) fn shown_reason(jobs: &JobTable, queue: &QueueStatus, job: &Job) -> Reason {
    match job.reason() {
        // The throttle has room, which the tasks ahead of this one have yet to take.
        Some(Reason::ArrayTaskLimit) if jobs.array_of(job).is_some_and(|array| !array.is_throttled()) => {
            return Reason::Priority;
        }
        Some(reason) => return reason,
        None => {}
    }
    if job.awaits_replacement() {
        return Reason::WaitingForReplacement;
    }
    if !job.is_pending() {
        return Reason::None;
    }
    // The jobs of a gang wait for each other, and the first stands in the queue for all.
    let others = job.gang().filter(|&id| id != job.id).filter_map(|id| jobs.get(id));
    others
        .filter(|other| other.is_pending())
        .find_map(|other| other.reason())
        .unwrap_or_else(|| queue.reason(job.first_component()))
}
