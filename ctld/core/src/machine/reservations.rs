//! What reservations mean for scheduling.

use std::sync::Arc;

use proto::{Refusal, Time};
use select_tres::{NodeSet, Plan};

use super::Core;
use super::queue::Wake;
use super::recurrence::{self, PLANNED_ROUNDS};
use super::scheduler::Stall;
use super::timers::Timer;
use super::wants::{Gravity, Unfit, Want};
use crate::Change;
use crate::model::{Reason, Reservation, Spec};

pub(super) struct Reserved {
    pub reservation: Arc<Reservation>,
    pub nodes: NodeSet,
    pub tag: u64,
}

impl Reserved {
    /// Where reservations overlap, the higher has the nodes, and equals share them. `None` yields to all.
    fn precedence(&self) -> Option<u8> {
        match (self.reservation.flags.maintenance, self.reservation.flags.overlap) {
            (true, _) => Some(2),
            (false, true) => Some(1),
            (false, false) => None,
        }
    }

    /// The nodes that it keeps from a job of another reservation, or of none.
    fn closes(&self, own: Option<&Self>) -> NodeSet {
        match own {
            Some(own) if own.precedence().is_some() && own.precedence() >= self.precedence() => {
                self.nodes.difference(&own.nodes)
            }
            _ => self.nodes.clone(),
        }
    }
}

impl Core {
    /// Call it after any change to the reservations, or to the nodes' ids.
    pub(super) fn index_reservations(&mut self) {
        let reserved = |(reservation, tag): (&Arc<Reservation>, u64)| Reserved {
            nodes: reservation.nodes.iter().filter_map(|name| self.state.node_ids.get(name).copied()).collect(),
            reservation: reservation.clone(),
            tag,
        };
        self.reserved = self.state.reservations.values().zip(0..).map(reserved).collect();
        let edges = self.state.reservations.values().map(|it| if it.start > self.now { it.start } else { it.end });
        self.timers.set(Timer::Reservations, edges.min());
        self.scheduler.abandon_sweep();
        self.scheduler.wake(Wake::AnyEnd);
        self.scheduler.nodes_changed();
    }

    pub(super) fn put_reservation(&mut self, reservation: Reservation) {
        let reservation = Arc::new(reservation);
        self.state.reservations.insert(reservation.name.clone(), reservation.clone());
        self.output.changes.push(Change::Reservation(reservation));
    }

    pub(super) fn drop_reservation(&mut self, name: &str) {
        self.state.reservations.remove(name);
        self.output.changes.push(Change::ReservationGone(name.into()));
        self.review_queue();
    }

    pub(super) fn reservations_fell_due(&mut self) {
        for ended in self.state.reservations.values().filter(|it| it.end <= self.now).cloned().collect::<Vec<_>>() {
            let next = recurrence::rounds(&ended, &self.state.config.time_zone, self.now).next();
            match next {
                Some((start, end)) => {
                    let first_round = ended.first_round.or(Some((ended.start, ended.end)));
                    self.put_reservation(Reservation { start, end, first_round, ..Reservation::clone(&ended) });
                }
                None => self.drop_reservation(&ended.name),
            }
        }
        self.index_reservations();
    }

    pub(super) fn reservation_of(&self, want: &Want) -> Option<&Reserved> {
        let name = want.lane.reservation.as_ref()?;
        self.reserved.iter().find(|reserved| reserved.reservation.name == *name)
    }

    /// The nodes that a job may use: its partition's, within its reservation.
    pub(super) fn candidates(&self, want: &Want) -> NodeSet {
        let Some(partition) = self.state.partition(&want.lane.partition) else { return NodeSet::new() };
        let confines =
            |own: &&Reserved| !(own.reservation.flags.flex || own.reservation.flags.any_nodes || own.nodes.is_empty());
        match self.reservation_of(want).filter(confines) {
            Some(own) => partition.nodes.intersection(&own.nodes),
            None => partition.nodes.clone(),
        }
    }

    /// Those of them that no other reservation has before its time limit is up.
    pub(super) fn open_nodes(&self, want: &Want) -> NodeSet {
        self.candidates(want).difference(&self.reserved_against(want, want.duration()))
    }

    /// How long a run from now on would last, given that its reservation may end it. A limit is at least a minute.
    pub(super) fn time_on_nodes(&self, want: &Want, duration: i64) -> i64 {
        self.reservation_end(want).map_or(duration, |end| duration.min((end - self.now).max(60)))
    }

    /// Other jobs' reservations that a run from now on would reach into.
    fn reservations_against<'a>(&'a self, want: &'a Want, duration: i64) -> impl Iterator<Item = &'a Reserved> {
        let end = self.now + self.time_on_nodes(want, duration);
        self.reserved.iter().filter(move |other| {
            Some(&other.reservation.name) != want.lane.reservation.as_ref()
                && recurrence::meets(&other.reservation, &self.state.config.time_zone, self.now, end)
        })
    }

    /// The nodes that they keep from the job.
    fn reserved_against(&self, want: &Want, duration: i64) -> NodeSet {
        let own = self.reservation_of(want);
        let mut nodes = NodeSet::new();
        for other in self.reservations_against(want, duration) {
            nodes.union_with(&other.closes(own));
        }
        nodes
    }

    pub(super) fn reservations_plan(&self) -> Plan {
        let mut plan = Plan::new();
        for reserved in &self.reserved {
            let rounds = recurrence::rounds(&reserved.reservation, &self.state.config.time_zone, self.now);
            for (start, end) in rounds.take(PLANNED_ROUNDS) {
                plan.block(reserved.tag, &reserved.nodes, start, end);
            }
            if let Some(precedence) = reserved.precedence() {
                plan.give_precedence(reserved.tag, precedence, &reserved.nodes);
            }
        }
        plan
    }

    /// By when a job of this reservation must be over.
    pub(super) fn reservation_end(&self, want: &Want) -> Option<Time> {
        let own = &self.reservation_of(want)?.reservation;
        let overrun = self.state.config.jobs.resv_over_run_mins.filter(|_| !own.flags.flex)?;
        Some(own.end + i64::from(overrun) * 60)
    }

    pub(super) fn check_reservation(&self, spec: &Spec, name: &str) -> Result<(), Unfit> {
        let refuse = |reason, refusal| Err(Unfit { reason, refusal, gravity: Gravity::Never });
        let (identities, owner) = (self.state.ledger.identities(), self.state.member(&spec.owner));
        match self.state.reservations.get(name) {
            None => {
                let refusal =
                    Refusal::new("Requested reservation is invalid").note(format!("there is no reservation {name}"));
                refuse(Reason::RESERVATION_DELETED, refusal)
            }
            Some(reservation) if !reservation.admits(identities, owner, spec.details.account.as_deref()) => {
                let note = format!("reservation {name} is not for user {} or for the job's account", spec.owner.user);
                refuse(Reason::RESERVATION, Refusal::new("Access denied to requested reservation").note(note))
            }
            Some(_) => Ok(()),
        }
    }

    pub(super) fn reservation_stall(&self, want: &Want) -> Option<Stall> {
        let own = &self.reservation_of(want)?.reservation;
        let note = || format!("reservation {} begins in {}", own.name, super::why::span(own.start - self.now));
        (self.now < own.start && !own.flags.flex).then(|| Stall {
            reason: Reason::RESERVATION,
            note: note(),
            wake: Wake::Nodes,
        })
    }

    /// If the job cannot do without nodes that others have reserved before it could be over.
    pub(super) fn reserved_nodes_stall(&self, want: &Want) -> Option<Stall> {
        if self.reserved.is_empty() {
            return None;
        }
        let (candidates, duration) = (self.candidates(want), want.shortest_duration());
        let taken = self.reserved_against(want, duration).intersection(&candidates);
        if taken.is_empty() || self.state.cluster.could_ever_fit(&want.request, &candidates.difference(&taken)).is_ok()
        {
            return None;
        }
        let own = self.reservation_of(want);
        let others: Vec<&Reserved> =
            self.reservations_against(want, duration).filter(|other| other.closes(own).intersects(&taken)).collect();
        let maintenance = others.iter().any(|other| other.reservation.flags.maintenance);
        let names: Vec<&str> = others.iter().map(|other| other.reservation.name.as_str()).collect();
        Some(Stall {
            reason: if maintenance { Reason::MAINTENANCE } else { Reason::NODES_RESERVED },
            note: format!(
                "its time limit reaches into reservation {}, which has {}",
                names.join(", "),
                self.nodelist(taken.iter())
            ),
            wake: Wake::Nodes,
        })
    }
}
