//! Capacity as far as a snapshot has it, for questions that are answered away from the core's thread.

use imbl::OrdMap;
use proto::{JobId, Time};
use select_tres::Cluster;

use super::kept::Kept;
use super::{Capacity, recurrence};
use crate::context::Context;
use crate::model::Reservation;
use crate::nodes::NodeTable;

/// By job: the nodes that are kept for those that heal.
#[derive(Clone)]
pub(crate) struct KeptForHealing(OrdMap<JobId, Kept>);

impl Capacity {
    pub fn publish_kept(&self) -> KeptForHealing {
        KeptForHealing(self.kept.clone())
    }

    /// Fills in one that has only its reservations. It then knows nodes, but not licenses or channels.
    pub fn adopt_published(&mut self, cluster: Cluster, kept: KeptForHealing, nodes: &NodeTable, now: Time) {
        self.cluster = cluster;
        self.kept = kept.0;
        self.index_reservations(&mut Context::at(now * 1000), nodes);
    }

    /// The start and end of the reservation's first round that is not over at `from`.
    pub fn round_from(&self, reservation: &Reservation, from: Time) -> Option<(Time, Time)> {
        if reservation.flags.lead.is_some() {
            return Some(reservation.times(from)).filter(|&(_, end)| end > from);
        }
        recurrence::rounds(reservation, &self.config.time_zone, from).next()
    }
}
