//! Things that fall due. Each has at most one time, so nothing stale piles up.

use std::collections::{BTreeMap, BTreeSet};

use proto::{JobId, StepKey, Time};
use select_tres::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The next of a job's begin time, deadline, warnings, limit and removal.
    Job(JobId),
    /// An interactive job's command has stayed away.
    Unwatched(JobId),
    StepLimit(StepKey),
    /// A step may have been quiet for its `--hang-timeout`.
    Hang(StepKey),
    /// A job has waited long enough for a replacement, or for a lease to lapse.
    Healing(JobId),
    /// A node has been silent for SlurmdTimeout.
    Silence(NodeId),
    /// A node has idled, booted or powered down for long enough.
    Power(NodeId),
    /// A node's `ResumeAfter`.
    Resume(NodeId),
    /// A node's reboot or repair has waited long enough, or its faults are old enough to forgive.
    Upkeep(NodeId),
    PowerRate,
    Reservations,
    Priorities,
    /// A job has waited long enough for its switches, or for its victims to lose their exemption.
    Schedule,
    /// A service's replicas or nodes have changed.
    Services,
    /// A service was refused a replica for some node.
    ServiceRetry,
    /// A trigger's program is to run, or its idle nodes are to be looked at.
    Trigger(u32),
    History,
    /// Does nothing. It is late whenever the controller has been stopped long enough to make a node seem silent.
    Pulse,
}

#[derive(Default)]
pub(crate) struct Timers {
    due: BTreeMap<Timer, Time>,
    order: BTreeSet<(Time, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, time: impl Into<Option<Time>>) {
        let time = time.into();
        let before = match time {
            Some(time) => self.due.insert(timer, time),
            None => self.due.remove(&timer),
        };
        if before != time {
            if let Some(before) = before {
                self.order.remove(&(before, timer));
            }
            if let Some(time) = time {
                self.order.insert((time, timer));
            }
        }
    }

    pub fn set_no_later_than(&mut self, timer: Timer, time: Time) {
        if self.get(timer).is_none_or(|due| time < due) {
            self.set(timer, time);
        }
    }

    /// Follows a step of the clock. What is due at a time of day stays, and a job's timer is worked out again.
    pub fn shift(&mut self, seconds: i64) {
        for (timer, time) in self.due.clone() {
            if !matches!(timer, Timer::Job(_) | Timer::Resume(_) | Timer::Reservations | Timer::PowerRate) {
                self.set(timer, time.saturating_add(seconds));
            }
        }
    }

    pub fn get(&self, timer: Timer) -> Option<Time> {
        self.due.get(&timer).copied()
    }

    pub fn next(&self) -> Option<Time> {
        self.order.first().map(|&(time, _)| time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Timer> {
        let &(_, timer) = self.order.first().filter(|&&(time, _)| time <= now)?;
        self.set(timer, None);
        Some(timer)
    }
}
