//! A reservation with its nodes' ids, and who has the nodes where two overlap.

use std::sync::Arc;

use select_tres::NodeSet;

use crate::model::Reservation;

#[derive(Clone)]
pub(super) struct Reserved {
    pub reservation: Arc<Reservation>,
    pub nodes: NodeSet,
    /// Names it in a backfill plan.
    pub tag: u64,
}

impl Reserved {
    /// Where reservations overlap, the higher has the nodes, and equals share them. `None` yields to all.
    pub fn precedence(&self) -> Option<u8> {
        match (self.reservation.flags.maintenance, self.reservation.flags.overlap) {
            (true, _) => Some(2),
            (false, true) => Some(1),
            (false, false) => None,
        }
    }

    /// The nodes that it keeps from a job of another reservation, or of none.
    pub fn closes(&self, own: Option<&Self>) -> NodeSet {
        match own {
            Some(own) if own.precedence().is_some() && own.precedence() >= self.precedence() => {
                self.nodes.difference(&own.nodes)
            }
            _ => self.nodes.clone(),
        }
    }
}
