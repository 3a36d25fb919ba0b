//! When a gang would start, and what it waits for: `--test-only` and `trestle why`. Nothing here changes the queue.

use std::sync::Arc;

use proto::{JobId, Time};
use select_tres::{Allocation, FOREVER, Holder, NodeId, NodeSet};

use super::placing::{self, Assignment};
use super::planner::{ESTIMATE_DEPTH, Planner};
use super::queue::{Entry, Queue, Rank};
use super::stalls::{self, span};
use super::status::BucketId;
use super::{Scheduler, preemption};
use crate::model::{Demand, Gang, Job};
use crate::site::Site;
use crate::timers::Timers;

/// Counting the jobs ahead stops after this many records.
const MOST_COUNTED: usize = 1000;
const MOST_KEEPERS_NAMED: usize = 3;

const WOULD_DELAY: &str =
    "what it needs is free, but starting now would delay a job of higher priority; a shorter --time may pass";

impl Scheduler {
    /// A copy with as much of the queue as this file reads for the job.
    pub fn copy_to_explain(&self, site: &Site, job: &Job, gangs: &[Gang]) -> Self {
        let mut queue = Queue::default();
        for gang in gangs {
            let rank = Rank::of(site, gang, Entry::of(site, job));
            for turn in self.queue.above(rank, |_| true).take(ESTIMATE_DEPTH as usize) {
                let entries = self.queue.bucket(turn.bucket).into_iter().flat_map(|bucket| &bucket.jobs);
                queue.copy_from(&self.queue, turn.bucket, entries.copied().take(ESTIMATE_DEPTH as usize));
            }
            for (bucket, entry) in self.entries_ahead(site, job, gang) {
                queue.copy_from(&self.queue, bucket, [entry]);
            }
        }
        Self { queue, status: self.status.clone(), earmarks: self.earmarks.clone(), ..Self::default() }
    }

    /// Whether the free resources would hold the first job of some gang that a queued job stands as.
    pub fn has_room_now(&self, site: &Site, job: JobId) -> bool {
        let buckets = self.status.buckets.get(&job).into_iter().flatten();
        buckets.filter_map(|&bucket| self.queue.gang(bucket)).any(|gang| {
            let first = gang.first();
            site.cluster().place(&first.request, &site.scope(first, &site.usable_nodes(first), job)).is_ok()
        })
    }

    /// When the gang would start, behind the first of those that rank above it, and where its first job would.
    fn forecast(&self, site: &Site, job: &Job, gang: &Gang) -> Option<(Time, Allocation)> {
        let rank = Rank::of(site, gang, Entry::of(site, job));
        let mut planner = Planner::new(self.waiting(site));
        for turn in self.queue.above(rank, |_| true).take(ESTIMATE_DEPTH as usize) {
            planner.add(turn);
        }
        while planner.plan_one(self.waiting(site), Some(rank), FOREVER, ESTIMATE_DEPTH) {}
        let (start, assignments) = planner.earliest(site, gang, job.id)?;
        Some((start.max(job.begin.unwrap_or(start)), assignments.into_iter().next()?.allocation))
    }

    /// The same at the cost of others, for a gang that is first in its lane.
    fn forecast_preempting(&self, site: &Site, job: &Job, gang: &Gang) -> Option<(Time, Allocation)> {
        let rank = Rank::of(site, gang, Entry::of(site, job));
        let begins_later = job.begin.is_some_and(|begin| begin > site.now);
        if begins_later || !preemption::may_preempt(site, gang, rank) || self.jobs_ahead(site, job, gang).is_some() {
            return None;
        }
        let open = |_, demand: &Demand| site.open_nodes(demand);
        let (assignments, victims) = preemption::plan(site, &mut Timers::default(), rank, gang, open)?;
        let start = victims.iter().map(|victim| victim.grace_end(site.now)).max()?;
        Some((start, assignments.into_iter().next()?.allocation))
    }

    /// The sooner of the two. The time is [`FOREVER`] or later if it depends on a job without a time limit.
    pub fn would_start(&self, site: &Site, job: &Job, gang: &Gang) -> Option<(Time, Allocation)> {
        let ways = self.forecast(site, job, gang).into_iter().chain(self.forecast_preempting(site, job, gang));
        ways.min_by_key(|(start, _)| *start)
    }

    /// What to say of a gang that needs nodes which are out of service.
    pub fn why_unavailable(site: &Site, gang: &Gang) -> Option<String> {
        stalls::out_of_service(site, gang).map(|stall| stall.note)
    }

    /// Why a queued gang has not started. `name` says what to call another job, and `describe_closed` gives the lines
    /// about the closed devices of some nodes.
    pub fn explain(
        &self,
        site: &Site,
        job: &Job,
        gang: &Gang,
        name: &dyn Fn(Holder) -> String,
        describe_closed: &dyn Fn(&[NodeId]) -> Vec<String>,
    ) -> Vec<String> {
        let stall = stalls::policy(site, gang)
            .or_else(|| stalls::out_of_service(site, gang))
            .or_else(|| stalls::nodes_reserved(site, gang))
            .or_else(|| stalls::licenses(site, gang));
        if let Some(stall) = stall {
            return vec![stall.note];
        }
        if let Some(earmark) = self.earmarks.of(job.id).first() {
            let leaving: Vec<String> = earmark.start.awaited.iter().copied().map(name).collect();
            let nodes = site.nodes.hostlist(earmark.nodes.iter());
            let wait = span(earmark.ready - site.now);
            return vec![format!(
                "it starts on {nodes} within {wait}, when these jobs have left: {}",
                leaving.join(", ")
            )];
        }

        let mut lines = Vec::new();
        let place = |cluster: &select_tres::Cluster, id, demand: &Arc<Demand>| {
            let open = site.open_nodes(demand);
            let scope = site.scope(demand, &open, id);
            let placed = cluster.place(&demand.request, &scope).ok();
            if placed.is_none() && lines.is_empty() {
                let explanation = cluster.explain(&demand.request, &scope, name);
                lines = [explanation.lines, describe_closed(&explanation.with_closed)].concat();
            }
            placed.map(|allocation| Assignment::new(id, demand, allocation))
        };
        if let Some(assignments) = placing::place_all(site.cluster(), &placing::choices(site, gang, job.id), place) {
            let limit_on = |it: &Assignment| site.admission.limit_on(&it.demand, &it.allocation, site.now);
            if let Some(blocked) = assignments.iter().find_map(limit_on) {
                return vec![blocked.note];
            }
            lines = vec![WOULD_DELAY.into()];
        } else {
            lines.extend(kept_for_healing(site, gang, name));
        }
        lines.extend(self.jobs_ahead(site, job, gang));
        match self.forecast(site, job, gang) {
            Some((FOREVER.., _)) => lines.push("it has no planned start: a job in its way has no time limit".into()),
            Some((start, allocation)) => {
                let nodes = site.nodes.hostlist(allocation.nodes.iter().map(|share| share.node));
                let wait = span(start - site.now);
                lines.push(format!("it is planned to start within {wait} on {nodes}, going by time limits"));
            }
            None => {}
        }
        lines
    }

    /// The first of those that rank above the gang in its lane.
    fn entries_ahead(&self, site: &Site, job: &Job, gang: &Gang) -> Vec<(BucketId, Entry)> {
        let rank = Rank::of(site, gang, Entry::of(site, job));
        let mut ahead = Vec::new();
        for turn in self.queue.above(rank, |lane| *lane == gang.first().lane) {
            let Some(bucket) = self.queue.bucket(turn.bucket) else { continue };
            let entries = bucket.jobs.iter().take_while(|&&entry| Rank::of(site, &bucket.gang, entry) < rank);
            ahead.extend(entries.take(MOST_COUNTED - ahead.len()).map(|&entry| (turn.bucket, entry)));
            if ahead.len() == MOST_COUNTED {
                break;
            }
        }
        ahead
    }

    fn jobs_ahead(&self, site: &Site, job: &Job, gang: &Gang) -> Option<String> {
        let lane = &gang.first().lane;
        let entries = self.entries_ahead(site, job, gang);
        let records: Vec<_> = entries.iter().filter_map(|(_, entry)| site.jobs.get(entry.job)).collect();
        let count: u64 = records.iter().map(|job| u64::from(job.task_count())).sum();
        let more = if records.len() == MOST_COUNTED { " or more" } else { "" };
        let jobs = if count == 1 { "job is" } else { "jobs are" };
        (count > 0).then(|| format!("{count}{more} {jobs} ahead of it in partition {}", lane.partition))
    }
}

/// Names the nodes that would suit the gang, and that are kept from it as spares or replacements.
fn kept_for_healing(site: &Site, gang: &Gang, name: &dyn Fn(Holder) -> String) -> Vec<String> {
    let mut closed = NodeSet::new();
    for demand in gang.demands() {
        let mut nodes = demand.request.narrow(&site.candidates(demand));
        nodes.subtract(&site.usable_nodes(demand));
        closed.union_with(&nodes);
    }
    let mut lines = Vec::new();
    for (id, kept) in site.capacity.kept() {
        for (nodes, purpose) in [(&kept.spares, "to spare"), (&kept.wanted, "for a replacement")] {
            let nodes = nodes.intersection(&closed);
            if !nodes.is_empty() {
                lines.push(format!("Job {} keeps {} {purpose}", name(id.into()), site.nodes.hostlist(nodes.iter())));
            }
        }
    }
    lines.truncate(MOST_KEEPERS_NAMED);
    lines
}
