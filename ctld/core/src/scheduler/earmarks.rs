//! The resources that preemption has made room for, until the victims have left.
//!
//! They are earmarked in the selector, so that nobody else takes them and the next urgent job can have its own room made
//! at once. Earmarks are not stored: after a restart they are made again from the victims that are leaving.

use std::collections::BTreeMap;

use proto::{JobId, Time};
use select_tres::{FOREVER, Holder, NodeSet};

use super::queue::Queue;
use super::start::Start;
use crate::capacity::Capacity;
use crate::site::Site;
use crate::timers::{Timer, Timers};

/// A job that has not left so long after its end is stuck, and nobody waits for it.
pub(super) const OVERDUE_SECONDS: i64 = 300;

#[derive(Clone)]
pub(crate) struct Earmark {
    /// What is to start. `awaited` has the jobs that must leave first.
    pub(super) start: Start,
    /// One for each of its launches.
    holders: Vec<Holder>,
    pub(super) nodes: NodeSet,
    /// When the last victim is due to leave.
    pub(super) ready: Time,
}

/// A queued job, and the first holder of one of its earmarks.
pub(crate) type EarmarkId = (JobId, Holder);

#[derive(Clone, Default)]
pub(super) struct Earmarks {
    /// A record that stands for several tasks of an array has one for each of its first tasks.
    by_job: BTreeMap<JobId, Vec<Earmark>>,
    /// The state of the nodes, by number, in which all were last found usable.
    nodes_checked: u64,
    /// They have to be looked at again, even if nothing else happens.
    pub need_review: bool,
    /// One has been made or released since the guarantees were told.
    pub have_changed: bool,
}

impl Earmarks {
    pub fn of(&self, job: JobId) -> &[Earmark] {
        self.by_job.get(&job).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &Earmark> {
        self.by_job.values().flatten()
    }

    /// Whether every task of the record has its earmark.
    pub fn cover(&self, site: &Site, id: JobId) -> bool {
        let count = self.of(id).len();
        count > 0 && site.jobs.get(id).is_some_and(|job| count >= job.task_count() as usize)
    }

    pub fn add(&mut self, capacity: &mut Capacity, mut start: Start, now: Time) {
        // A victim that no node had heard of is gone already, and may start again before the next review.
        start.awaited.retain(|&holder| capacity.cluster().end_of(holder).is_some());
        let ready = start.awaited.iter().filter_map(|&holder| capacity.cluster().end_of(holder)).fold(now, Time::max);
        let mut holders = Vec::new();
        let mut nodes = NodeSet::new();
        for launch in &start.launches {
            let allocation = &launch.placement.allocation;
            let until = (ready + launch.demand.duration()).min(FOREVER);
            holders.push(capacity.earmark(launch.demand.standing.uid, allocation, until, &start.awaited));
            nodes.union_with(&allocation.node_set());
        }
        self.by_job.entry(start.first_job()).or_default().push(Earmark { start, holders, nodes, ready });
        self.have_changed = true;
        self.need_review = true;
    }

    pub fn release(&mut self, capacity: &mut Capacity, (job, holder): EarmarkId) -> Option<Earmark> {
        let earmarks = self.by_job.get_mut(&job)?;
        let earmark = earmarks.remove(earmarks.iter().position(|earmark| earmark.holders.contains(&holder))?);
        if earmarks.is_empty() {
            self.by_job.remove(&job);
        }
        self.have_changed = true;
        for &holder in &earmark.holders {
            capacity.release_earmark(holder);
        }
        Some(earmark)
    }

    /// Gives the earmarks that are of no more use, and those whose victims have left.
    pub fn review(
        &mut self,
        site: &Site,
        timers: &mut Timers,
        queue: &Queue,
        nodes_generation: u64,
    ) -> [Vec<EarmarkId>; 2] {
        self.need_review = false;
        let have_nodes_changed = std::mem::replace(&mut self.nodes_checked, nodes_generation) != nodes_generation;
        let mut useless = Vec::new();
        let mut vacant = Vec::new();
        for (&job, earmarks) in &mut self.by_job {
            let needed = site.jobs.get(job).map_or(0, |job| site.jobs.startable_tasks(job) as usize);
            for (index, earmark) in earmarks.iter_mut().enumerate() {
                // A victim that has left may start again on these nodes, beside the earmark.
                earmark.start.awaited.retain(|&holder| site.cluster().holds_any(holder, &earmark.nodes));
                let id = (job, earmark.holders[0]);
                let is_of_use = index < needed
                    && queue.turn_of(site, job, earmark.start.bucket).is_some()
                    && site.now < earmark.ready + OVERDUE_SECONDS
                    && (!have_nodes_changed || earmark.has_its_nodes(site));
                if !is_of_use {
                    useless.push(id);
                } else if !earmark.start.awaited.is_empty() {
                    timers.set_no_later_than(Timer::Schedule, earmark.ready + OVERDUE_SECONDS);
                } else {
                    vacant.push(id);
                }
            }
        }
        [useless, vacant]
    }
}

impl Earmark {
    fn has_its_nodes(&self, site: &Site) -> bool {
        self.start.launches.iter().all(|launch| {
            let nodes = launch.placement.allocation.node_set().intersection(&site.open_nodes(&launch.demand));
            site.cluster().could_fit_available(&launch.demand.request, &nodes).is_ok()
        })
    }
}
