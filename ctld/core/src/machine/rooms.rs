//! The room that preemption has made for a job, until its victims have left.
//!
//! A room is earmarked in the selector, so that nobody else takes it and the next urgent job can have its own made at
//! once. Rooms are not stored: after a restart they are made again from the victims that are leaving.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::{JobId, Time};
use select_tres::{Allocation, FOREVER, Holder, NodeSet};

use super::Core;
use super::preemption::{OVERDUE_SECONDS, Preempting};
use super::queue::Turn;
use super::scheduler::START_COST;
use super::shapes::tres_of;
use super::timers::Timer;
use super::wants::Want;
use crate::accounts::Tres;
use crate::model::BucketId;

pub(super) struct Room {
    earmark: Holder,
    bucket: BucketId,
    pub want: Arc<Want>,
    /// What the job will count as.
    tres: Tres,
    pub nodes: NodeSet,
    /// The jobs that must leave first.
    pub awaited: Vec<Holder>,
    /// When the last of them is due to.
    pub ready: Time,
}

#[derive(Default)]
pub(super) struct Rooms {
    /// A record that stands for several tasks of an array has one for each of its first.
    by_job: BTreeMap<JobId, Vec<Room>>,
    /// The state of the nodes, by number, in which all were last found usable.
    nodes_checked: u64,
    /// They have to be looked at again, even if nothing else happens.
    pub changed: bool,
}

impl Rooms {
    pub fn of(&self, job: JobId) -> &[Room] {
        self.by_job.get(&job).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (JobId, &Room)> {
        self.by_job.iter().flat_map(|(&job, rooms)| rooms.iter().map(move |room| (job, room)))
    }

    fn take(&mut self, job: JobId, earmark: Holder) -> Option<Room> {
        let rooms = self.by_job.get_mut(&job)?;
        let room = rooms.remove(rooms.iter().position(|room| room.earmark == earmark)?);
        if rooms.is_empty() {
            self.by_job.remove(&job);
        }
        Some(room)
    }
}

impl Core {
    pub(super) fn add_room(
        &mut self,
        (rank, bucket): Turn,
        want: &Arc<Want>,
        place: &Allocation,
        awaited: Vec<Holder>,
    ) {
        let ends = awaited.iter().filter_map(|&holder| self.state.cluster.end_of(holder));
        let ready = ends.fold(self.now, Time::max);
        let until = (ready + want.duration()).min(FOREVER);
        let earmark = self.state.cluster.earmark(want.standing.uid, place, until, &awaited);
        let tres = self.with_licenses(tres_of(&place.totals()), &want.licenses, &want.lane.partition);
        let room = Room { earmark, bucket, want: want.clone(), tres, nodes: place.node_set(), awaited, ready };
        self.scheduler.rooms.by_job.entry(rank.entry.job).or_default().push(room);
        self.scheduler.rooms.changed = true;
        self.scheduler.resources_changed();
    }

    /// Whether every task of the record has its room.
    pub(super) fn has_room(&self, id: JobId) -> bool {
        let rooms = self.scheduler.rooms.of(id);
        !rooms.is_empty() && self.state.jobs.get(&id).is_some_and(|job| rooms.len() >= job.task_count() as usize)
    }

    /// Whether limits and its array's throttle would let the job start after all those that have a room.
    pub(super) fn may_start_after_rooms(&self, (rank, id): Turn) -> bool {
        let (Some(bucket), Some(job)) = (self.queue.bucket(id), self.state.jobs.get(&rank.entry.job)) else {
            return false;
        };
        let rooms = &self.scheduler.rooms;
        if rooms.by_job.is_empty() {
            return true;
        }
        if let Some(array) = self.state.arrays.get(&job.submitted_id())
            && let Some(throttle) = array.throttle
        {
            let coming = rooms.all().filter(|(other, _)| array.pending.contains(other)).count();
            if array.active as usize + coming >= throttle as usize {
                return false;
            }
        }
        let mut ledger = self.state.ledger.clone();
        for (_, room) in rooms.all() {
            ledger.started(&room.want.claim(&room.tres), self.now);
        }
        ledger.check_start(&bucket.want.claim(&bucket.tres), self.now).is_ok()
    }

    /// Starts the jobs whose victims have left, whoever stands above them, and gives up rooms that are of no more use.
    pub(super) fn serve_rooms(&mut self, budget: &mut i64) {
        let generation = self.scheduler.nodes_generation;
        let nodes_changed = std::mem::replace(&mut self.scheduler.rooms.nodes_checked, generation) != generation;
        let (mut useless, mut vacant, mut first_due) = (Vec::new(), Vec::new(), FOREVER);
        for (&job, rooms) in &self.scheduler.rooms.by_job {
            let wanted = self.state.jobs.get(&job).map_or(0, |job| self.startable_tasks(job) as usize);
            for (index, room) in rooms.iter().enumerate() {
                if index >= wanted || !self.is_of_use(job, room, nodes_changed) {
                    useless.push((job, room.earmark));
                } else if room.awaited.iter().any(|&holder| self.state.cluster.holds_any(holder, &room.nodes)) {
                    first_due = first_due.min(room.ready);
                } else {
                    vacant.push((job, room.earmark));
                }
            }
        }
        if first_due < FOREVER {
            self.timers.set_no_later_than(Timer::Schedule, first_due + OVERDUE_SECONDS);
        }
        for (job, earmark) in useless {
            self.give_up_room(job, earmark);
        }
        for (job, earmark) in vacant {
            if *budget <= 0 {
                self.scheduler.rooms.changed = true;
                return;
            }
            *budget -= START_COST;
            if let Some(room) = self.give_up_room(job, earmark) {
                self.start_in(job, &room);
                self.settle();
            }
        }
    }

    fn is_of_use(&self, job: JobId, room: &Room, nodes_changed: bool) -> bool {
        let has_nodes = || {
            let nodes = room.nodes.intersection(&self.open_nodes(&room.want));
            self.state.cluster.could_fit_available(&room.want.request, &nodes).is_ok()
        };
        self.queue.competes(job, room.bucket)
            && self.now < room.ready + OVERDUE_SECONDS
            && (!nodes_changed || has_nodes())
    }

    fn give_up_room(&mut self, job: JobId, earmark: Holder) -> Option<Room> {
        self.state.cluster.release(earmark);
        self.scheduler.resources_changed();
        self.scheduler.rooms.take(job, earmark)
    }

    fn start_in(&mut self, job: JobId, room: &Room) {
        let Some(turn) = self.queue.turn_of(&self.state, job, room.bucket) else { return };
        let want = &room.want;
        if self.stalls(turn.1, |core| core.policy_stall(turn.1)) || !self.has_licenses(want, &Default::default()) {
            return;
        }
        let nodes = room.nodes.intersection(&self.open_nodes(want));
        // Victims that are only suspended have been left to run until now.
        let allocation = match self.state.cluster.place(&want.request, &self.scope(want, &nodes, job)) {
            Ok(allocation) => allocation,
            Err(_) => match self.preempt_for(turn, want, &self.scope(want, &nodes, job)) {
                Preempting::Now(allocation) => allocation,
                Preempting::Later | Preempting::AtLimit | Preempting::Nobody => return,
            },
        };
        self.launch(turn, allocation, want.time_limit, false);
    }
}
