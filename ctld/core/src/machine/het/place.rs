//! Finding room for all of a heterogeneous job's components at one time, now or later, within the limits on their sum.

use std::sync::Arc;

use proto::{JobId, Time};
use select_tres::{Allocation, Cluster, FOREVER, NodeSet, Plan, Rejection, Scope};

use crate::accounts::Tres;
use crate::machine::Core;
use crate::machine::pass::Attempt;
use crate::machine::queue::{Turn, Wake};
use crate::machine::scheduler::Stall;
use crate::machine::shapes::tres_of;
use crate::machine::timers::Timer;
use crate::machine::wants::Want;
use crate::model::Reason;

/// In how many orders the components are placed before they are taken not to fit.
const MOST_ORDERS: usize = 4;
/// How many moments are tried for a common start.
const MOST_MOMENTS: usize = 64;
/// Holders in trial placements are numbered from here, above every job's id.
const TRIAL_HOLDERS: u64 = 1 << 32;

/// Where a job or a component goes.
pub(in crate::machine) struct Seat<'a> {
    pub job: JobId,
    pub want: &'a Want,
    pub allocation: Allocation,
}

impl Seat<'_> {
    pub fn reserve(&self, plan: &mut Plan, start: Time) {
        plan.reserve(self.want.standing.uid, &self.allocation, start, (start + self.want.duration()).min(FOREVER));
    }
}

/// A component, and what it wants of each partition that is open to it.
struct Part<'a> {
    job: JobId,
    choices: Vec<&'a Want>,
}

/// Tries the parts in turn. One may take what only a later one can use, so the one that fails goes first next time.
/// `place` gives the seats in the order that it is given, or the place in it of the part that failed.
fn in_some_order<'a>(
    parts: &[Part<'a>],
    mut place: impl FnMut(&[&Part<'a>]) -> Result<Vec<Seat<'a>>, usize>,
) -> Option<Vec<Seat<'a>>> {
    let mut order: Vec<&Part> = parts.iter().collect();
    for _ in 0..MOST_ORDERS {
        match place(&order) {
            Ok(mut seats) => {
                seats.sort_by_key(|seat| seat.job);
                return Some(seats);
            }
            Err(0) => break,
            Err(failed) => order[..=failed].rotate_right(1),
        }
    }
    None
}

/// Seats all the parts at once, each beside those before it.
fn seat_all<'a>(
    cluster: &Cluster,
    parts: &[Part<'a>],
    mut place: impl FnMut(&Cluster, &Want, JobId) -> Option<Allocation>,
) -> Option<Vec<Seat<'a>>> {
    in_some_order(parts, |order| {
        let mut cluster = cluster.clone();
        let seat = |(index, part): (usize, &&Part<'a>)| {
            let found = part.choices.iter().find_map(|&want| Some((want, place(&cluster, want, part.job)?)));
            let (want, allocation) = found.ok_or(index)?;
            cluster.hold(TRIAL_HOLDERS + index as u64, want.standing.uid, &allocation, FOREVER);
            Ok(Seat { job: part.job, want, allocation })
        };
        order.iter().enumerate().map(seat).collect()
    })
}

fn all_wants(first: &Want) -> impl Iterator<Item = &Want> {
    std::iter::once(first).chain(first.components.iter().flatten().map(|(want, _)| want))
}

impl Core {
    /// Of several partitions, those where a limit holds the component back are left out, unless `all` are wanted.
    fn parts<'a>(&self, first: &'a Want, id: JobId, all: bool) -> Vec<Part<'a>> {
        let later = first.components.iter().map(|choices| {
            let is_open = |want, tres| all || choices.len() == 1 || self.own_policy_stall(want, tres).is_none();
            choices.iter().filter(|(want, tres)| is_open(want, tres)).map(|(want, _)| want).collect()
        });
        let choices = std::iter::once(vec![first]).chain(later);
        choices.zip(0..).map(|(choices, offset)| Part { job: id.wrapping_add(offset), choices }).collect()
    }

    /// The main pass's attempt. While the job waits, it keeps its claim on the nodes of every component.
    pub(in crate::machine) fn attempt_together(&mut self, turn: Turn, first: &Want, claimed: &NodeSet) -> Attempt {
        let open = |want: &Want| self.open_nodes(want);
        let mut switches_until = None;
        let seats = seat_all(&self.state.cluster, &self.parts(first, turn.0.entry.job, false), |cluster, want, job| {
            let unclaimed = open(want).difference(claimed);
            let placed = cluster.place(&want.request, &self.scope(want, &unclaimed, job));
            if matches!(placed, Err(Rejection::Switches)) {
                switches_until = Some(self.switches_until(job));
            }
            placed.ok()
        });
        let (mut nodes, mut its_turn) = (NodeSet::new(), true);
        for own in all_wants(first).map(open) {
            its_turn &= !own.difference(claimed).is_empty();
            nodes.union_with(&own);
        }
        if let Some(until) = switches_until {
            self.timers.set_no_later_than(Timer::Schedule, until);
        }
        if seats.is_none() && self.stalls_for_nodes(turn.1) {
            return Attempt::Moved;
        }
        self.state.stalled.remove(&turn.1);
        let Some(seats) = seats else { return Attempt::Waits { nodes, whole_lane: true, its_turn } };
        self.launch_together(turn, seats, false);
        Attempt::Moved
    }

    /// For backfill: for how many seconds the longest component would run, and where all could without breaking a promise.
    pub(in crate::machine) fn fit_together_now<'a>(
        &self,
        plan: &Plan,
        first: &'a Want,
        turn: Turn,
    ) -> Option<(i64, Vec<Seat<'a>>)> {
        let seats =
            seat_all(&self.state.cluster, &self.parts(first, turn.0.entry.job, false), |cluster, want, job| {
                let candidates = self.candidates(want);
                let end = (self.now + self.time_on_nodes(want, want.duration())).min(FOREVER);
                plan.place(cluster, &want.request, &self.scope(want, &candidates, job), self.now, end).ok()
            })?;
        Some((seats.iter().map(|seat| self.time_on_nodes(seat.want, seat.want.duration())).max()?, seats))
    }

    /// The first moment from `from` on at which all fit. The plan is left as it was.
    pub(in crate::machine) fn earliest_together<'a>(
        &self,
        plan: &mut Plan,
        first: &'a Want,
        id: JobId,
        from: Time,
    ) -> Option<(Time, Vec<Seat<'a>>)> {
        let (parts, nodes) = (self.parts(first, id, false), self.nodes_of_all(first));
        let mut start = from;
        for _ in 0..MOST_MOMENTS {
            let mut next = None;
            plan.close(&nodes, self.now, start);
            let seats = in_some_order(&parts, |order| {
                self.seat_at(plan, order, start).map_err(|(failed, later)| {
                    // Nothing is possible before the one that goes first can start.
                    next = if failed == 0 { later } else { next.into_iter().chain(later).min() };
                    failed
                })
            });
            plan.undo();
            match seats {
                Some(seats) => return Some((start, seats)),
                None if start >= FOREVER => return None,
                None => start = next?,
            }
        }
        None
    }

    /// The error gives the place in the order of the part that cannot start then, and when it could.
    fn seat_at<'a>(
        &self,
        plan: &mut Plan,
        order: &[&Part<'a>],
        start: Time,
    ) -> Result<Vec<Seat<'a>>, (usize, Option<Time>)> {
        let (mut seats, mut failure) = (Vec::new(), None);
        for part in order {
            let choices = part
                .choices
                .iter()
                .filter_map(|&want| Some((want, self.earliest_alone(plan, want, part.job, self.now)?)));
            match choices.min_by_key(|(_, (time, _))| *time) {
                Some((want, (time, allocation))) if time <= start => {
                    let seat = Seat { job: part.job, want, allocation };
                    seat.reserve(plan, start);
                    seats.push(seat);
                }
                later => {
                    failure = Some((seats.len(), later.map(|(_, (time, _))| time)));
                    break;
                }
            }
        }
        seats.iter().for_each(|_| plan.undo());
        failure.map_or(Ok(seats), Err)
    }

    fn nodes_of_all(&self, first: &Want) -> NodeSet {
        let mut nodes = NodeSet::new();
        all_wants(first).for_each(|want| nodes.union_with(&self.candidates(want)));
        nodes
    }

    /// For each component, nodes on which all would fit at once if nothing ran.
    pub(in crate::machine) fn nodes_to_keep_together(&self, first: &Want, id: JobId) -> Option<Vec<NodeSet>> {
        let idle = self.state.cluster.vacated(&self.nodes_of_all(first), false);
        let seats = seat_all(&idle, &self.parts(first, id, false), |cluster, want, job| {
            cluster.place(&want.request, &self.scope(want, &self.open_nodes(want), job)).ok()
        })?;
        Some(seats.iter().map(|seat| seat.allocation.node_set()).collect())
    }

    /// Whether all would fit at once if nothing ran; with `mended`, also on nodes that are out of service.
    pub(super) fn could_fit_together(&self, first: &Want, mended: bool) -> bool {
        let (parts, cluster) = (self.parts(first, 0, true), &self.state.cluster);
        let place = |cluster: &Cluster, want: &Want, _| {
            let candidates = self.candidates(want);
            let scope = Scope { ignore_switches: true, ..Scope::new(&candidates, want.standing.uid) };
            cluster.place(&want.request, &scope).ok()
        };
        seat_all(cluster, &parts, place).is_some()
            || seat_all(&cluster.vacated(&self.nodes_of_all(first), mended), &parts, place).is_some()
    }

    /// What holds back some later component in every partition that it could use.
    pub(in crate::machine) fn component_stall(
        &self,
        first: &Want,
        cause: fn(&Self, &Want) -> Option<Stall>,
    ) -> Option<Stall> {
        first.components.iter().find_map(|choices| {
            choices.iter().map(|(want, _)| cause(self, want)).collect::<Option<Vec<_>>>()?.into_iter().next()
        })
    }

    pub(in crate::machine) fn service_stall_together(&self, first: &Want) -> Option<Stall> {
        let crowded = || Stall {
            reason: Reason::NODES_UNAVAILABLE,
            note: "the nodes that are in service cannot hold all its components at once".into(),
            wake: Wake::Nodes,
        };
        let is_crowded = || !first.components.is_empty() && !self.could_fit_together(first, false);
        self.component_stall(first, Self::service_stall).or_else(|| is_crowded().then(crowded))
    }

    /// What holds back a later component, or all of them taken together.
    pub(in crate::machine) fn policy_stall_together(&self, first: &Want, tres: &Tres) -> Option<Stall> {
        if first.components.is_empty() {
            return None;
        }
        let mut claims = vec![(first, tres)];
        for choices in &first.components {
            let stall = |(want, tres): &(Want, Arc<Tres>)| self.own_policy_stall(want, tres);
            match choices.iter().find(|choice| stall(choice).is_none()) {
                Some((want, tres)) => claims.push((want, tres)),
                None => return stall(choices.first()?),
            }
        }
        self.stall_of_sum(&claims)
    }

    /// Checks each claim as if those before it had started.
    fn stall_of_sum(&self, claims: &[(&Want, &Tres)]) -> Option<Stall> {
        let mut ledger = self.state.ledger.clone();
        for &(want, tres) in claims {
            if let Err(blocked) = ledger.check_start(&want.claim(tres), self.now) {
                return Some(Stall::limit(blocked, want.standing.uid));
            }
            ledger.started(&want.claim(tres), self.now);
        }
        None
    }

    /// Starts them all, unless what they would really get breaks a limit.
    pub(in crate::machine) fn launch_together(&mut self, (rank, bucket): Turn, seats: Vec<Seat<'_>>, backfilled: bool) {
        let held = |seat: &Seat| {
            self.with_licenses(tres_of(&seat.allocation.totals()), &seat.want.licenses, &seat.want.lane.partition)
        };
        let held: Vec<Tres> = seats.iter().map(held).collect();
        let claims: Vec<_> = seats.iter().map(|seat| seat.want).zip(&held).collect();
        let own = seats.iter().find_map(|seat| self.limit_on(seat.want, &seat.allocation, seat.want.time_limit));
        let stall = own.map(|blocked| Stall::limit(blocked, 0)).or_else(|| self.stall_of_sum(&claims));
        // Another placement might pass, so any job's end is a reason to try again.
        if self.stalls(bucket, |_| stall.map(|stall| Stall { wake: Wake::AnyEnd, ..stall })) {
            return;
        }
        self.queue.keep(bucket, None);
        // The first goes last, because its script may start at once and is told of the others.
        for Seat { job, want, allocation } in seats.into_iter().rev() {
            let Some(time_limit) = self.job(job).map(|job| self.trimmed(&job, want, want.time_limit)) else { continue };
            let requested = self.with_licenses(tres_of(&want.request.totals()), &want.licenses, &want.lane.partition);
            let placement = self.placement(want, allocation, rank.priority.0, backfilled);
            self.start_as_wanted(job, want, Arc::new(requested), placement, time_limit);
        }
    }
}
