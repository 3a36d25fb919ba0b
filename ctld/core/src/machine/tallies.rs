//! What started jobs count against: the selector, the limits and the licenses.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use proto::node::EndCause;
use proto::{JobId, JobState, Time};
use select_tres::{Allocation, FOREVER, NodeShare};

use super::Core;
use super::ending::Ending;
use super::queue::Wake;
use super::scheduler::per_node;
use super::timers::Timer;
use crate::accounts::{Charge, Claim, Standing};
use crate::model::{Job, Power, Reason, Run, Service};

/// How long after the controller's return it takes nodes to tell of the jobs that ended while it was away.
const CATCH_UP_SECONDS: i64 = 3;
/// How long budgets wait for a node that has not registered since the start.
const MOST_DOUBT_SECONDS: i64 = 300;

#[derive(Default)]
pub(super) struct Tallies {
    charges: BTreeMap<JobId, Charge>,
    /// Started jobs, by what decides whether they can be preempted.
    pub running: BTreeMap<(String, Standing), BTreeSet<JobId>>,
    /// Jobs that still hold resources, and have ended or been given notice.
    pub leaving: BTreeSet<JobId>,
    /// Suspended jobs that resume as soon as their CPUs are free.
    pub paused: BTreeSet<JobId>,
    /// Licenses in use, by reservation and name.
    pub reserved_licenses: BTreeMap<(String, String), u32>,
    /// When the controller last went on after it had been stopped.
    returned: Time,
    /// The history may not have the cluster's present size.
    pub size_is_stale: bool,
}

/// The selector wants shares by rising node id, which a placement is in unless the nodes were numbered anew.
pub(super) fn in_node_order(allocation: &Allocation) -> Cow<'_, Allocation> {
    let mut allocation = Cow::Borrowed(allocation);
    if !allocation.nodes.is_sorted_by_key(|share| share.node) {
        allocation.to_mut().nodes.sort_by_key(|share| share.node);
    }
    allocation
}

impl Core {
    fn expected_end(job: &Job) -> Time {
        let notice = job.run.as_ref().and_then(|run| run.preempted).map(|(_, end)| end);
        let limit = job.limit_time().filter(|_| job.state != JobState::Suspended);
        job.ended.or(notice).or(limit).unwrap_or(FOREVER)
    }

    pub(super) fn hold_resources(&mut self, job: &Job, run: &Run) {
        let (cluster, allocation) = (&mut self.state.cluster, &run.placement.allocation);
        let mut held = Cow::Borrowed(allocation);
        let exists = |share: &&NodeShare| cluster.node(share.node).is_some();
        if run.held.len() < allocation.nodes.len() || !allocation.nodes.iter().all(|share| exists(&share)) {
            held.to_mut().nodes =
                run.held.iter().filter_map(|&at| allocation.nodes.get(at as usize)).filter(exists).cloned().collect();
        }
        cluster.hold(job.id.into(), job.uid(), &in_node_order(&held), Self::expected_end(job));
        if job.state == JobState::Suspended {
            cluster.suspend(job.id.into());
        }
    }

    pub(super) fn end_time_changed(&mut self, id: JobId) {
        let Some(job) = self.job(id) else { return };
        self.state.cluster.set_end(id.into(), Self::expected_end(&job));
        if let Some((charge, run)) = self.tallies.charges.get_mut(&id).zip(job.run.as_ref()) {
            self.state.ledger.retimed(charge, run.start, job.limit_time());
        }
        self.scheduler.wake(Wake::AnyEnd);
        self.scheduler.resources_changed();
    }

    pub(super) fn count_running(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        let (partition, tres) = (&run.placement.partition, &run.placement.tres);
        // Only limits need to know the nodes.
        let placed = self.state.config.accounting.enforce.limits.then(|| per_node(&run.placement.allocation));
        let claim =
            Claim { standing: job.standing, partition, tres, per_node: placed.as_ref(), time_limit: job.time_limit };
        let ledger = &mut self.state.ledger;
        let mut charge = ledger.started(&claim, run.start);
        if job.ended.is_some() {
            // Its use was booked when it ended, so this books nothing.
            ledger.stopped(&mut charge, run.start.max(ledger.settled()));
        } else if run.suspended_seconds > 0 {
            ledger.retimed(&mut charge, run.start, job.limit_time());
        }
        self.tallies.charges.insert(job.id, charge);
        self.tallies.running.entry((partition.clone(), job.standing)).or_default().insert(job.id);
        self.tallies.leaving.extend((job.ended.is_some() || run.preempted.is_some()).then_some(job.id));
        self.tallies.paused.extend(run.suspended_for.map(|_| job.id));
        self.count_licenses(job, u32::saturating_add);
    }

    /// Charges a job up to its end, and not for the time that the news or its cleaning away takes.
    pub(super) fn stop_charging(&mut self, id: JobId, ended: Time) {
        let Some(charge) = self.tallies.charges.get_mut(&id) else { return };
        self.state.ledger.stopped(charge, ended);
        // The fair-share factors were worked out with use that has now been given back.
        if ended + CATCH_UP_SECONDS < self.state.ledger.settled() {
            self.timers.set_no_later_than(Timer::Priorities, self.now + 1);
        }
    }

    pub(super) fn shift_charges(&mut self, seconds: i64) {
        self.state.ledger.follow_clock(seconds, self.tallies.charges.values_mut());
    }

    pub(super) fn note_return(&mut self) {
        self.tallies.returned = self.now;
    }

    /// Whether the job may have ended while the controller was stopped, with the news still to be read.
    pub(super) fn may_have_ended_unheard(&self, id: JobId) -> bool {
        let returned = self.tallies.returned;
        (returned..returned + CATCH_UP_SECONDS).contains(&self.now) && self.tallies.charges.contains_key(&id)
    }

    /// Whether running jobs' use may include time after their ends, which their nodes have yet to report.
    fn is_use_in_doubt(&self) -> bool {
        let returned = self.tallies.returned.max(self.state.started);
        let is_unheard = |id: &JobId| {
            let job = self.state.jobs.get(id).filter(|job| job.ended.is_none());
            let node = job.and_then(|job| self.state.node(self.node_at(job, 0)?));
            node.is_some_and(|node| node.service == Service::Unknown && node.power == Power::On)
        };
        let since_return = self.now - returned;
        (0..CATCH_UP_SECONDS).contains(&since_return)
            || (since_return < MOST_DOUBT_SECONDS && self.tallies.charges.keys().any(is_unheard))
    }

    pub(super) fn uncount_running(&mut self, job: &Job) {
        let (Some(run), Some(charge)) = (&job.run, self.tallies.charges.remove(&job.id)) else { return };
        self.state.ledger.ended(&charge, job.ended.unwrap_or(self.now));
        let class = (run.placement.partition.clone(), job.standing);
        if self.tallies.running.get_mut(&class).is_some_and(|jobs| jobs.remove(&job.id) && jobs.is_empty()) {
            self.tallies.running.remove(&class);
        }
        self.tallies.leaving.remove(&job.id);
        self.count_licenses(job, u32::saturating_sub);
        self.scheduler.wake(Wake::User(job.uid()));
        self.scheduler.wake(Wake::AnyEnd);
    }

    pub(super) fn count_unfinished(&mut self, job: &Job) {
        self.state.ledger.submitted(job.standing, job.task_count());
        self.state.unfinished.insert(job.id);
        self.dependents.add(job);
    }

    pub(super) fn uncount_unfinished(&mut self, job: &Job) {
        self.state.ledger.retired(job.standing, job.task_count());
        self.state.unfinished.remove(&job.id);
        self.dependents.remove(job);
    }

    /// Ends the jobs whose account or QOS has used up a budget.
    pub(super) fn end_overdrawn_jobs(&mut self) {
        if self.is_use_in_doubt() {
            return self.timers.set_no_later_than(Timer::Priorities, self.now + CATCH_UP_SECONDS);
        }
        let exhausted = |(&id, charge): (&JobId, &Charge)| {
            let partition = &self.state.jobs.get(&id)?.run.as_ref()?.placement.partition;
            Some((id, self.state.ledger.exhausted(charge, partition, self.now)?))
        };
        for (id, blocked) in self.tallies.charges.iter().filter_map(exhausted).collect::<Vec<_>>() {
            self.log_info(format!("job {id} is ended: {}", blocked.note));
            self.end_job(id, Ending::new(JobState::Timeout, EndCause::TimeLimit, Some(Reason::text(blocked.reason))));
        }
    }

    /// How long a job may outlast its limit; `None` is for ever.
    pub(super) fn overtime_minutes(&self, partition: &str) -> Option<u32> {
        let own = self.state.partition(partition).and_then(|partition| partition.config.over_time_limit_mins);
        own.unwrap_or(self.state.config.jobs.over_time_limit_mins)
    }
}
