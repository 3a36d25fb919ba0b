//! The main pass: starts jobs in the order of the queue until the next one in every lane has to wait.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::JobId;
use select_tres::{Allocation, Cluster, NodeId, NodeSet, Rejection, Scope};

use super::earmarks::{Earmark, EarmarkId};
use super::placing::{self, Assignment};
use super::preemption::{self, Preempting, SuspendedNodes};
use super::queue::Turn;
use super::stalls::{self, Stall};
use super::start::{START_COST, Start};
use super::{Scheduler, shaping, spreading};
use crate::capacity::{Capacity, KeptLicenses};
use crate::context::Context;
use crate::model::{Demand, Gang, Lane};
use crate::site::Site;
use crate::timers::{Timer, Timers};

/// How many jobs that wait for less than their whole lane a pass goes by, before it leaves the rest to backfill.
const MOST_PASSED_OVER: usize = 64;
/// How many buckets that are short of licenses stay in the order. The others sleep until some job ends.
const MOST_SHORT_OF_LICENSES: usize = 64;

/// How far a pass has come, and what the jobs that it has gone by keep from those below.
pub(crate) struct Pass {
    cursor: Option<Turn>,
    claimed: NodeSet,
    suspended: SuspendedNodes,
    licenses: KeptLicenses,
    closed: Vec<Lane>,
    /// Of each bucket whose head has an earmark, the first job that has none.
    followers: BTreeSet<Turn>,
    passed_over: usize,
    short_of_licenses: usize,
    short_of_resources: imbl::OrdSet<JobId>,
    depth: u64,
    /// A start or a stall has changed the order.
    has_reordered: bool,
}

enum Attempt {
    Starts(Start),
    /// The bucket has left the order.
    Stalled,
    Waits(Wait),
}

enum Wait {
    /// For its victims, and the jobs behind it need not.
    Earmarked,
    /// It keeps its claim on its licenses, and on no node.
    ForLicenses,
    /// It keeps its claim on its licenses and on these nodes; `whole_lane` unless it can use no others.
    ForNodes { nodes: NodeSet, whole_lane: bool, is_its_turn: bool },
}

impl Attempt {
    fn passed_over() -> Self {
        Self::Waits(Wait::ForNodes { nodes: NodeSet::new(), whole_lane: false, is_its_turn: false })
    }
}

impl Scheduler {
    /// Gives the earmarks that are of no more use, and those whose victims have left.
    pub fn review_earmarks(&mut self, site: &Site, cx: &mut Context) -> [Vec<EarmarkId>; 2] {
        self.earmarks.review(site, &mut cx.timers, &self.queue, self.nodes_generation)
    }

    /// For when there is no time left to start all whose victims have left.
    pub fn review_earmarks_again(&mut self) {
        self.earmarks.need_review = true;
    }

    pub fn release_earmark(&mut self, capacity: &mut Capacity, id: EarmarkId) -> Option<Earmark> {
        self.resources_changed();
        self.earmarks.release(capacity, id)
    }

    /// Starts a gang where its earmark was, whoever stands above it.
    pub fn start_in(&mut self, site: &Site, cx: &mut Context, earmark: &Earmark) -> Option<Start> {
        let turn = self.queue.turn_of(site, earmark.start.first_job(), earmark.start.bucket)?;
        let gang = self.queue.gang(turn.bucket)?;
        if self.stall(site, turn.bucket, stalls::policy(site, &gang))
            || !site.capacity.has_licenses(&gang, &KeptLicenses::default(), site.now)
        {
            return None;
        }
        let nodes = |job: JobId, demand: &Demand| {
            let own = earmark.start.launches.iter().find(|launch| launch.job == job);
            own.map_or_else(NodeSet::new, |own| {
                own.placement.allocation.node_set().intersection(&site.open_nodes(demand))
            })
        };
        if let Some(assignments) = place_now(site, &mut cx.timers, turn, &gang, nodes) {
            return self.start_or_stall(site, turn, assignments, false);
        }
        // Victims that are only suspended have been left to run until now.
        match preemption::for_turn(site, &mut cx.timers, &self.earmarks, turn, &gang, nodes) {
            Preempting::Possible(start) => Some(start),
            Preempting::AtLimit | Preempting::Nobody => None,
        }
    }

    pub(super) fn start_or_stall(
        &mut self,
        site: &Site,
        turn: Turn,
        assignments: Vec<Assignment>,
        backfilled: bool,
    ) -> Option<Start> {
        match Start::new(site, turn, assignments, backfilled) {
            Ok(start) => Some(start),
            Err(blocked) => {
                self.stall(site, turn.bucket, Some(Stall::limit(blocked)));
                None
            }
        }
    }

    pub fn begin_pass(&mut self, site: &Site) -> Pass {
        self.pacing.did_work = true;
        let mut pass = Pass {
            cursor: None,
            claimed: NodeSet::new(),
            suspended: SuspendedNodes::new(site),
            licenses: KeptLicenses::default(),
            closed: Vec::new(),
            followers: BTreeSet::new(),
            passed_over: 0,
            short_of_licenses: 0,
            short_of_resources: imbl::OrdSet::new(),
            depth: 0,
            has_reordered: false,
        };
        for earmark in self.earmarks.all() {
            pass.licenses.keep_for(earmark.start.launches.iter().map(|launch| &launch.demand));
            pass.short_of_resources.insert(earmark.start.first_job());
        }
        pass
    }

    /// Goes on to the next start. Nothing once the pass is over, or has to be begun again.
    pub fn next_start(&mut self, site: &Site, cx: &mut Context, pass: &mut Pass, budget: &mut i64) -> Option<Start> {
        loop {
            // A start can release a job that ranks above the cursor.
            if pass.has_reordered && self.queue.has_risen() {
                self.note_risen();
                return None;
            }
            let Some(turn) = self.next_turn(site, pass) else { break };
            if *budget <= 0 {
                self.is_pass_due = true;
                return None;
            }
            let Some(gang) = self.queue.gang(turn.bucket) else { break };
            pass.depth += 1;
            let attempt = self.attempt(site, &mut cx.timers, pass, turn, &gang);
            if let Attempt::Waits(wait) = attempt {
                pass.go_by(site, turn, &gang, wait);
                continue;
            }
            // The cursor stays, because an array keeps its turn when one of its tasks starts or gets an earmark.
            pass.has_reordered = true;
            let Attempt::Starts(start) = attempt else {
                *budget -= START_COST;
                continue;
            };
            *budget -= start.cost(site);
            if !start.awaited.is_empty() {
                pass.licenses.keep_for(gang.one_of_each());
                pass.short_of_resources.insert(turn.job());
            }
            return Some(start);
        }
        self.status.short_of_resources = std::mem::take(&mut pass.short_of_resources);
        self.is_pass_due = self.earmarks.need_review;
        cx.stats.passes += 1;
        cx.stats.pass_depth += pass.depth;
        cx.stats.last_pass_depth = pass.depth;
        None
    }

    fn next_turn(&self, site: &Site, pass: &mut Pass) -> Option<Turn> {
        let is_open = |lane: &Lane| !pass.closed.contains(lane);
        // A follower may have started or been given an earmark since it was noted.
        while let Some(noted) = pass.followers.pop_first() {
            let bucket = self.queue.competing(noted.bucket).filter(|bucket| is_open(&bucket.gang.first().lane));
            let mut entries = bucket.into_iter().flat_map(|bucket| bucket.jobs.range(noted.rank.entry..));
            let entry = entries.find(|entry| !self.earmarks.cover(site, entry.job));
            let Some(follower) = entry.and_then(|entry| self.queue.turn_of(site, entry.job, noted.bucket)) else {
                continue;
            };
            pass.followers.insert(follower);
            if follower == noted {
                break;
            }
        }
        self.queue.next(pass.cursor, is_open).into_iter().chain(pass.followers.first().copied()).min()
    }

    fn attempt(&mut self, site: &Site, timers: &mut Timers, pass: &Pass, turn: Turn, gang: &Gang) -> Attempt {
        if self.stall(site, turn.bucket, stalls::policy(site, gang)) {
            return Attempt::Stalled;
        }
        let is_earmarked = self.earmarks.cover(site, turn.job());
        if !site.capacity.has_licenses(gang, &pass.licenses, site.now) {
            return if is_earmarked {
                Attempt::Waits(Wait::Earmarked)
            } else {
                self.wait_for_licenses(site, pass, turn, gang)
            };
        }
        let unclaimed =
            |_, demand: &Demand| site.open_nodes(demand).difference(&pass.claimed_against(site, turn, demand));
        let assignments = place_now(site, timers, turn, gang, unclaimed);
        if assignments.is_none() && self.stall_for_nodes(site, turn.bucket, gang) {
            return Attempt::Stalled;
        }
        self.status.stalled.remove(&turn.bucket);
        match assignments {
            Some(assignments) => {
                self.start_or_stall(site, turn, assignments, false).map_or(Attempt::Stalled, Attempt::Starts)
            }
            None if is_earmarked => Attempt::Waits(Wait::Earmarked),
            None if !preemption::may_preempt(site, gang, turn.rank)
                || self.failed_preemptions.put_off(site, timers, turn.bucket) =>
            {
                Attempt::Waits(pass.wait_for_nodes(site, turn, gang))
            }
            None => match preemption::for_turn(site, timers, &self.earmarks, turn, gang, unclaimed) {
                Preempting::Possible(start) => Attempt::Starts(start),
                Preempting::AtLimit => Attempt::passed_over(),
                Preempting::Nobody => {
                    self.failed_preemptions.note(site, turn.bucket);
                    Attempt::Waits(pass.wait_for_nodes(site, turn, gang))
                }
            },
        }
    }

    fn wait_for_licenses(&mut self, site: &Site, pass: &Pass, turn: Turn, gang: &Gang) -> Attempt {
        // No licenses are kept for a job that would then have no nodes.
        if self.stall_for_nodes(site, turn.bucket, gang) {
            return Attempt::Stalled;
        }
        self.note_waiting(site, turn.bucket, gang);
        if !site.capacity.are_licenses_taken(gang) {
            // They are kept for a job above it, or for a reservation. Backfill knows whether it would end in time.
            return Attempt::passed_over();
        }
        let is_far_down = pass.short_of_licenses >= MOST_SHORT_OF_LICENSES
            && pass.licenses.has_all_of(gang)
            && self.earmarks.of(turn.job()).is_empty();
        if is_far_down && self.stall(site, turn.bucket, stalls::licenses(site, gang)) {
            return Attempt::Stalled;
        }
        Attempt::Waits(Wait::ForLicenses)
    }
}

impl Pass {
    fn claimed_against(&self, site: &Site, turn: Turn, demand: &Demand) -> NodeSet {
        let mut claimed = self.suspended.closed_to(site, demand, turn.rank);
        claimed.union_with(&self.claimed);
        claimed
    }

    /// A job that names all its nodes claims just those. Any other claims all that are open to it.
    fn wait_for_nodes(&self, site: &Site, turn: Turn, gang: &Gang) -> Wait {
        let mut nodes = NodeSet::new();
        let mut whole_lane = false;
        let mut is_its_turn = true;
        for demand in gang.demands() {
            let claimed = self.claimed_against(site, turn, demand);
            let listed =
                demand.request.ask().nodelist().as_deref().and_then(|list| site.nodes.listed(list, site.config).ok());
            let named: NodeSet = listed.into_iter().flatten().collect();
            if !named.is_empty() && named.len() >= demand.request.node_range().0 {
                is_its_turn &= !named.intersects(&claimed);
                nodes.union_with(&named);
            } else {
                let open = site.open_nodes(demand);
                is_its_turn &= !open.is_subset(&claimed);
                whole_lane = true;
                nodes.union_with(&open);
            }
        }
        Wait::ForNodes { nodes, whole_lane, is_its_turn }
    }

    fn go_by(&mut self, site: &Site, turn: Turn, gang: &Gang, wait: Wait) {
        self.cursor = self.cursor.max(Some(turn));
        self.followers.remove(&turn);
        match wait {
            Wait::Earmarked => {
                self.followers.insert(turn);
            }
            Wait::ForLicenses => {
                self.licenses.keep_for(gang.one_of_each());
                self.short_of_licenses += 1;
            }
            // What it waits for is closed to the jobs of other lanes anyway.
            Wait::ForNodes { is_its_turn, .. } if site.capacity.is_confined(gang.first()) => {
                self.licenses.keep_for(gang.one_of_each());
                if is_its_turn {
                    self.short_of_resources.insert(turn.job());
                }
                self.closed.push(gang.first().lane.clone());
            }
            Wait::ForNodes { nodes, whole_lane, is_its_turn } => {
                self.licenses.keep_for(gang.one_of_each());
                self.claimed.union_with(&nodes);
                if is_its_turn {
                    self.short_of_resources.insert(turn.job());
                }
                self.passed_over += usize::from(!whole_lane);
                if whole_lane || self.passed_over > MOST_PASSED_OVER {
                    self.claimed.union_with(&site.usable_nodes(gang.first()));
                    self.closed.push(gang.first().lane.clone());
                }
            }
        }
    }
}

/// Places a gang on what is free now. `nodes` gives those that each of its jobs may use.
pub(super) fn place_now(
    site: &Site,
    timers: &mut Timers,
    turn: Turn,
    gang: &Gang,
    nodes: impl Fn(JobId, &Demand) -> NodeSet,
) -> Option<Vec<Assignment>> {
    placing::place_all(
        site.cluster(),
        &placing::choices(site, gang, turn.job()),
        |cluster, job, demand: &Arc<Demand>| {
            let fits = |nodes: &NodeSet| cluster.place(&demand.request, &site.scope(demand, nodes, job)).is_ok();
            let nodes = shaping::narrow(site, demand, spreading::narrow(site, job, nodes(job, demand), fits), fits);
            let scope = site.scope(demand, &nodes, job);
            match cluster.place(&demand.request, &scope) {
                Ok(allocation) => {
                    Some(Assignment::new(job, demand, within_limits(site, cluster, demand, &scope, allocation)))
                }
                Err(Rejection::Switches) => {
                    timers.set_no_later_than(Timer::Schedule, site.switches_until(job));
                    None
                }
                Err(_) => None,
            }
        },
    )
}

/// Where a limit on one type of GPU rules the allocation out, looks for one on nodes without that type. Where a limit on
/// nodes does, looks for one on the nodes that the limit counts already.
fn within_limits(
    site: &Site,
    cluster: &Cluster,
    demand: &Demand,
    scope: &Scope,
    mut allocation: Allocation,
) -> Allocation {
    if !site.config.accounting.enforce.limits {
        return allocation;
    }
    let mut candidates = scope.candidates.clone();
    while let Some(blocked) = site.admission.limit_on(demand, &allocation, site.now) {
        if !blocked.counted_nodes.is_empty() {
            return stalls::place_on_counted_nodes(site, cluster, demand, scope, &blocked).unwrap_or(allocation);
        }
        let Some((_, kind)) = blocked.tres.as_ref().and_then(|name| name.as_str().split_once(':')) else { break };
        let lacks_kind = |&id: &NodeId| {
            site.nodes.get(id).is_some_and(|node| !node.inventory.devices.iter().any(|it| it.is_kind(Some(kind))))
        };
        let others: NodeSet = candidates.iter().filter(lacks_kind).collect();
        match cluster.place(&demand.request, &Scope { candidates: &others, ..*scope }) {
            Ok(elsewhere) if others != candidates => allocation = elsewhere,
            _ => break,
        }
        candidates = others;
    }
    allocation
}
