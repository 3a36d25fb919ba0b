//! What the reservations that have parts of nodes leave to a job.

use proto::Time;
use select_tres::{FOREVER, Fence, Fenced, NodeId};

use super::Capacity;
use crate::model::{Demand, Job};
use crate::nodes::NodeTable;

impl Capacity {
    pub(super) fn index_fences(&mut self, nodes: &NodeTable) {
        self.fences.clear();
        for reserved in self.reserved.iter().filter(|reserved| reserved.reservation.is_partial()) {
            let reservation = &reserved.reservation;
            let parts = reservation.parts().filter_map(|(name, part)| Some((nodes.id_of(name)?, part.clone())));
            let nodes = reserved.nodes.clone();
            self.fences.push(Fence { tag: reserved.tag, start: reservation.start, nodes, parts: parts.collect() });
        }
    }

    /// For a job of this reservation, or of none, that may run until then.
    pub fn fenced(&self, reservation: Option<&str>, until: Time) -> Fenced<'_> {
        let all = Fenced { fences: &self.fences, until, ..Fenced::default() };
        if self.fences.is_empty() {
            return all;
        }
        let Some(own) = self.reserved.iter().find(|own| Some(own.reservation.name.as_str()) == reservation) else {
            return all;
        };
        let flags = own.reservation.flags;
        let may_stray = flags.flex || flags.any_nodes;
        // Whole nodes that were reserved over the parts of others take those in.
        if !own.reservation.is_partial() && own.precedence().is_some() && !may_stray {
            let outranks = |fence: &Fence| self.reserved[fence.tag as usize].precedence() <= own.precedence();
            if self.fences.iter().filter(|fence| fence.nodes.intersects(&own.nodes)).all(outranks) {
                return Fenced::default();
            }
        }
        Fenced { own: Some(own.tag), is_confined: own.reservation.is_partial() && !may_stray, ..all }
    }

    /// For a run from now on.
    pub fn fenced_from(&self, demand: &Demand, now: Time) -> Fenced<'_> {
        if self.fences.is_empty() {
            return Fenced::default();
        }
        self.fenced(demand.lane.reservation.as_deref(), now + self.time_on_nodes(demand, demand.duration(), now))
    }

    /// Whether the job can use only its reservation's parts of nodes, and so competes with no job outside them.
    pub fn is_confined(&self, demand: &Demand) -> bool {
        self.fenced(demand.lane.reservation.as_deref(), Time::MIN).is_confined
    }

    /// The devices of a node that a started job may not be given.
    pub fn fenced_devices(&self, job: &Job, node: NodeId) -> Vec<u32> {
        let fenced = self.fenced(job.reservation(), job.limit_time().unwrap_or(FOREVER));
        self.cluster.fenced_devices(node, &fenced)
    }
}
