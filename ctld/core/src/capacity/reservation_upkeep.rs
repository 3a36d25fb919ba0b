//! What happens to reservations by itself: rounds pass, starts float, idle ones are purged, and nodes are replaced.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::Time;
use select_tres::{NodeId, NodeSet};

use super::reservation_nodes::{Chooser, Surroundings, is_lost};
use super::{Capacity, recurrence};
use crate::context::Context;
use crate::io::{Effect, HookKind};
use crate::model::{Node, Reservation};
use crate::nodes::NodeTable;
use crate::timers::Timer;

/// What calls for the next review. None of it is stored.
#[derive(Clone, Default)]
pub(super) struct Watch {
    pub is_due: bool,
    /// Reserved nodes that are replaced if they go out of service, and those that are once a job has them.
    replaced_if_lost: NodeSet,
    replaced_if_taken: NodeSet,
    /// Those that are out of service and have not been replaced.
    lost: NodeSet,
    /// Nodes that could be a replacement which is lacking.
    wanted: NodeSet,
    /// When a job last wanted each reservation that has PURGE_COMP.
    pub last_use: BTreeMap<String, Time>,
    floated_at: Time,
}

/// What a review has done that bears on waiting jobs.
#[derive(Default)]
pub(crate) struct Review {
    pub ended: Vec<Arc<Reservation>>,
    /// Other jobs than before may fit in some reservation.
    pub changes_fit: bool,
}

impl Capacity {
    /// Brings every reservation up to date with the time and the nodes.
    pub fn review_reservations(&mut self, cx: &mut Context, around: &Surroundings) -> Review {
        let mut review = Review::default();
        self.watch.is_due = false;
        self.pass_rounds(cx, around, &mut review);
        let magnets = self.magnets.clone();
        self.index_reservations(cx, around.nodes);
        review.changes_fit = magnets != self.magnets;

        self.watch.wanted = NodeSet::new();
        for before in self.reservations.clone().values() {
            let (renewed, wanted) = Chooser { capacity: self, around, now: cx.now }.renew(before);
            self.watch.wanted.union_with(&wanted);
            if renewed.nodes != before.nodes {
                let list = conf::hostlist::compress_sorted(&renewed.nodes);
                cx.log_info(format!("reservation {} now has {list}", renewed.name));
                review.changes_fit |= !(before.flags.replace && are_alike(before, &renewed, around.nodes));
                self.put_reservation(cx, renewed);
                self.index_reservations(cx, around.nodes);
            }
        }
        review
    }

    /// Moves those that have ended or idled on to their next rounds, or drops them.
    fn pass_rounds(&mut self, cx: &mut Context, around: &Surroundings, review: &mut Review) {
        for reservation in self.reservations.clone().values() {
            let name = &reservation.name;
            let mut is_over = reservation.end <= cx.now;
            if !is_over && self.purge_time(reservation).is_some_and(|time| time <= cx.now) {
                is_over = self.user_of(name, around.jobs).is_none();
                self.watch.last_use.insert(name.clone(), cx.now);
                if is_over {
                    cx.log_info(format!("reservation {name} is ended, since no job has wanted it"));
                }
            }
            if !is_over {
                if self.config.hooks.resv_prolog.is_some() && reservation.is_active(cx.now) && !reservation.is_announced
                {
                    self.put_reservation(cx, Reservation { is_announced: true, ..Reservation::clone(reservation) });
                    cx.effect(Effect::ReservationHook(HookKind::Prolog, name.clone()));
                }
                continue;
            }
            self.tell_of_end(cx, name);
            match recurrence::next_round(reservation, &self.config.time_zone, reservation.end.max(cx.now)) {
                Some(later) => self.put_reservation(cx, later),
                None => {
                    self.drop_reservation(cx, name);
                    review.ended.push(reservation.clone());
                }
            }
        }
    }

    pub(super) fn tell_of_end(&self, cx: &mut Context, name: &str) {
        if self.config.hooks.resv_epilog.is_some() {
            cx.effect(Effect::ReservationHook(HookKind::Epilog, name.into()));
        }
    }

    fn purge_time(&self, reservation: &Reservation) -> Option<Time> {
        let idle_since = reservation.start.max(*self.watch.last_use.get(&reservation.name)?);
        Some(idle_since.saturating_add(reservation.flags.purge_after?))
    }

    /// Notes which events and times call for a review.
    pub(super) fn watch_reservations(&mut self, cx: &mut Context, nodes: &NodeTable) {
        let watch = &mut self.watch;
        let is_purged = |name: &String| self.reservations.get(name).is_some_and(|it| it.flags.purge_after.is_some());
        watch.last_use.retain(|name, _| is_purged(name));
        watch.replaced_if_lost = NodeSet::new();
        watch.replaced_if_taken = NodeSet::new();
        watch.lost = NodeSet::new();
        for reserved in &self.reserved {
            let reservation = &reserved.reservation;
            if reservation.flags.purge_after.is_some() {
                watch.last_use.entry(reservation.name.clone()).or_insert(cx.now);
            }
            if !reservation.flags.replaces_lost_nodes() {
                continue;
            }
            for node in reserved.nodes.iter().filter_map(|id| nodes.get(id)) {
                if is_lost(node) {
                    watch.lost.insert(node.id);
                    continue;
                }
                watch.replaced_if_lost.insert(node.id);
                if reservation.flags.replace && reservation.is_active(cx.now) && node.jobs.is_empty() {
                    watch.replaced_if_taken.insert(node.id);
                }
            }
        }
        let next_edge = |reservation: &Reservation| match reservation.flags.lead {
            Some(_) if reservation.flags.end_floats => None,
            None if reservation.start > cx.now => Some(reservation.start),
            _ => Some(reservation.end),
        };
        let times = self.reservations.values().flat_map(|it| [next_edge(it), self.purge_time(it)]).flatten();
        cx.timers.set(Timer::Reservations, times.min());
        self.time_review(cx);
    }

    pub fn time_review(&self, cx: &mut Context) {
        if self.watch.is_due {
            cx.timers.set_no_later_than(Timer::Reservations, cx.now);
        }
    }

    /// For when partitions have other nodes.
    pub fn review_reservations_soon(&mut self) {
        self.watch.is_due |= !self.reservations.is_empty();
    }

    /// For a node whose state has changed.
    pub fn watch_node(&mut self, node: &Node) {
        self.watch.is_due |= if is_lost(node) {
            self.watch.replaced_if_lost.contains(node.id)
        } else {
            self.watch.lost.contains(node.id) || (self.watch.wanted.contains(node.id) && node.jobs.is_empty())
        };
    }

    pub(super) fn watch_taken(&mut self, node: NodeId) {
        self.watch.is_due |= self.watch.replaced_if_taken.contains(node);
    }

    pub(super) fn watch_released(&mut self, id: NodeId) {
        let is_idle = |node: &select_tres::Node| node.holdings().next().is_none();
        self.watch.is_due |= self.watch.wanted.contains(id) && self.cluster.node(id).is_some_and(is_idle);
    }

    /// PURGE_COMP counts from now for these reservations.
    pub fn note_last_use<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, now: Time) {
        for name in names {
            if let Some(last_use) = self.watch.last_use.get_mut(name) {
                *last_use = now;
            }
        }
    }

    /// Keeps the starts of reservations with TIME_FLOAT ahead of the clock. The stored ones need not follow.
    pub fn float_reservations(&mut self, now: Time) {
        if std::mem::replace(&mut self.watch.floated_at, now) == now {
            return;
        }
        for reserved in self.reserved.iter_mut().filter(|reserved| reserved.reservation.flags.lead.is_some()) {
            reserved.reservation = Arc::new(reserved.reservation.floated(now));
            self.reservations.insert(reserved.reservation.name.clone(), reserved.reservation.clone());
            if let Some(fence) = self.fences.iter_mut().find(|fence| fence.tag == reserved.tag) {
                fence.start = reserved.reservation.start;
            }
        }
    }
}

/// Whether each node that came has the resources and features of one that went.
fn are_alike(before: &Reservation, after: &Reservation, nodes: &NodeTable) -> bool {
    let old = nodes.set_of(&before.nodes);
    let new = nodes.set_of(&after.nodes);
    let kinds = |set: NodeSet| -> Vec<_> {
        set.iter().filter_map(|id| nodes.get(id)).map(|node| (node.capacity(), &node.config.features)).collect()
    };
    let gone = kinds(old.difference(&new));
    kinds(new.difference(&old)).iter().all(|kind| gone.contains(kind))
}
