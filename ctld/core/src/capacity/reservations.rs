//! What reservations leave to a job.

use std::sync::Arc;

use imbl::OrdMap;
use proto::Time;
use select_tres::{NodeSet, Plan};

use super::Capacity;
use super::recurrence::{self, PLANNED_ROUNDS};
use super::reserved::Reserved;
use crate::change::Change;
use crate::context::Context;
use crate::model::{Demand, Reservation};
use crate::nodes::NodeTable;

impl Capacity {
    pub fn reservations(&self) -> &OrdMap<String, Arc<Reservation>> {
        &self.reservations
    }

    /// The reservations that take jobs which do not name them.
    pub fn magnets(&self) -> &[String] {
        &self.magnets
    }

    /// Call it after any change to the reservations, or to the nodes' ids.
    pub fn index_reservations(&mut self, cx: &mut Context, nodes: &NodeTable) {
        let mut before = std::mem::take(&mut self.reserved);
        if std::mem::replace(&mut self.reserved_among, nodes.generation()) != nodes.generation() {
            before.clear();
        }
        let reserved = |(reservation, tag): (&Arc<Reservation>, u64)| {
            let known = before.binary_search_by_key(&&reservation.name, |known| &known.reservation.name);
            let nodes = match known.map(|index| &before[index]) {
                Ok(known) if Arc::ptr_eq(&known.reservation, reservation) => known.nodes.clone(),
                _ => nodes.set_of(&reservation.nodes),
            };
            Reserved { nodes, reservation: reservation.clone(), tag }
        };
        self.reserved = self.reservations.values().zip(0..).map(reserved).collect();
        self.index_fences(nodes);
        let magnets = self.reservations.values().filter(|it| it.flags.magnetic && it.is_active(cx.now));
        self.magnets = magnets.map(|it| it.name.clone()).collect();
        self.watch_reservations(cx, nodes);
    }

    pub(super) fn put_reservation(&mut self, cx: &mut Context, reservation: Reservation) {
        let reservation = Arc::new(reservation);
        self.reservations.insert(reservation.name.clone(), reservation.clone());
        cx.store(Change::Reservation(reservation));
    }

    pub(super) fn drop_reservation(&mut self, cx: &mut Context, name: &str) {
        self.reservations.remove(name);
        cx.store(Change::ReservationGone(name.into()));
    }

    fn reserved_for(&self, demand: &Demand) -> Option<&Reserved> {
        let name = demand.lane.reservation.as_ref()?;
        self.reserved.iter().find(|reserved| reserved.reservation.name == *name)
    }

    /// The reservation that the job names.
    pub fn reservation_of(&self, demand: &Demand) -> Option<&Reservation> {
        self.reserved_for(demand).map(|reserved| reserved.reservation.as_ref())
    }

    /// What a backfill plan calls that reservation.
    pub fn reservation_tag(&self, demand: &Demand) -> Option<u64> {
        self.reserved_for(demand).map(|reserved| reserved.tag)
    }

    /// Those of a partition's nodes that the job's own reservation lets it use.
    pub fn within_reservation(&self, demand: &Demand, nodes: &NodeSet) -> NodeSet {
        match self.reserved_for(demand) {
            Some(own) if !(own.reservation.flags.flex || own.reservation.flags.any_nodes || own.nodes.is_empty()) => {
                nodes.intersection(&own.nodes)
            }
            _ => nodes.clone(),
        }
    }

    /// By when a job of this reservation must be over.
    pub fn reservation_end(&self, demand: &Demand) -> Option<Time> {
        let own = self.reservation_of(demand).filter(|own| !own.flags.flex && !demand.is_drawn)?;
        Some(own.end + i64::from(self.config.jobs.resv_over_run_mins?) * 60)
    }

    /// How long a run from now on would last, given that its reservation may end it. A limit is at least a minute.
    pub fn time_on_nodes(&self, demand: &Demand, duration: i64, now: Time) -> i64 {
        self.reservation_end(demand).map_or(duration, |end| duration.min((end - now).max(60)))
    }

    /// The other reservations that a run from now on would reach into, each with the nodes that it keeps from the job.
    pub fn reservations_against(&self, demand: &Demand, duration: i64, now: Time) -> Vec<(&Reservation, NodeSet)> {
        let own = self.reserved_for(demand);
        let end = now + self.time_on_nodes(demand, duration, now);
        let is_in_the_way = |other: &&Reserved| {
            Some(&other.reservation.name) != demand.lane.reservation.as_ref()
                && !other.reservation.is_partial()
                && recurrence::meets(&other.reservation, &self.config.time_zone, now, end)
        };
        self.reserved.iter().filter(is_in_the_way).map(|other| (&*other.reservation, other.closes(own))).collect()
    }

    /// A plan that has the coming rounds of every reservation, and nothing else.
    pub fn plan_of_reservations(&self, now: Time) -> Plan {
        let mut plan = Plan::new();
        for reserved in &self.reserved {
            // Parts of nodes are kept by fences.
            if !reserved.reservation.is_partial() {
                let rounds = recurrence::rounds(&reserved.reservation, &self.config.time_zone, now);
                plan.block(reserved.tag, &reserved.nodes, rounds.take(PLANNED_ROUNDS));
            }
            if let Some(precedence) = reserved.precedence() {
                plan.give_precedence(reserved.tag, precedence, &reserved.nodes);
            }
        }
        plan
    }
}
