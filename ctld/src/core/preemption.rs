//! Making room for a job at the cost of others, and suspending and resuming.

use std::cmp::Reverse;
use std::sync::Arc;

use conf::PreemptMode;
use proto::node::{EndCause, ToNode};
use proto::{JobId, JobState, Time};
use select_tres::{Allocation, FOREVER, Preemptable, Scope};

use super::Core;
use super::ending::Ending;
use super::queue::{Entry, Rank, Turn};
use super::timers::Timer;
use super::wants::{Want, Wanted};
use crate::model::{Job, Reason, Stage};
use crate::policy::{Contender, Preemption};

/// Stands in `suspended_for` when a job waits for its CPUs and for no job in particular.
pub(super) const NOBODY: JobId = 0;

fn after(time: Time, seconds: u64) -> Time {
    time.saturating_add_unsigned(seconds).min(FOREVER)
}

impl Core {
    /// Chooses victims for the job whose turn it is. It gives an allocation only if that is free at once, which is when
    /// they are all suspended.
    pub(super) fn preempt_for(&mut self, (rank, _): Turn, want: &Want, scope: &Scope) -> Option<Allocation> {
        let contender =
            Contender { standing: want.standing, partition: &want.lane.partition, priority: rank.priority.0 };
        if scope.candidates.is_empty() || !self.state.ledger.may_preempt(&contender) {
            return None;
        }
        let victims = self.possible_victims(&contender, scope);
        if victims.is_empty() {
            return None;
        }
        // What is on its way out anyway comes first, so that nobody is preempted twice for the same room.
        let leaving = self.tallies.leaving.iter().map(|&id| Preemptable { holder: id.into(), suspend: false });
        let suspends = |how: &Preemption| how.mode == PreemptMode::Suspend;
        let others = victims.iter().map(|(job, how)| Preemptable { holder: job.id.into(), suspend: suspends(how) });
        let (chosen, allocation) =
            self.state.cluster.victims(&want.request, scope, &leaving.chain(others).collect::<Vec<_>>())?;
        let hit: Vec<_> = victims.iter().filter(|(job, _)| chosen.contains(&job.id.into())).collect();
        let at_once = hit.len() == chosen.len() && hit.iter().all(|(_, how)| suspends(how));
        for (job, how) in hit.into_iter().filter(|(_, how)| at_once || !suspends(how)) {
            // It may have ended with another component of its job.
            if self.state.jobs.get(&job.id).is_none_or(|job| !job.is_started()) {
                continue;
            }
            self.log_info(format!("job {} is preempted for job {}", job.id, rank.entry.job));
            match how.mode {
                PreemptMode::Suspend => self.suspend(job, Some(rank.entry.job)),
                _ => self.preempt(job, how),
            }
        }
        at_once.then_some(allocation)
    }

    /// When and where a job that is first in its queue would start at the cost of others. Nobody is touched.
    pub(super) fn forecast_preempting(&mut self, job: &Job, wanted: &Wanted) -> Option<(Time, Allocation)> {
        let want = &wanted.want;
        let priority = Rank::of(&self.state, want, &wanted.tres, Entry::of(&self.state, job)).priority.0;
        let contender = Contender { standing: want.standing, partition: &want.lane.partition, priority };
        let is_later = job.begin.is_some_and(|begin| begin > self.now);
        if is_later
            || !want.components.is_empty()
            || !self.state.ledger.may_preempt(&contender)
            || self.jobs_ahead(job, wanted).is_some()
        {
            return None;
        }
        let open = self.candidates(want).difference(&self.reserved_against(want, want.duration()));
        let scope = self.scope(want, &open, job.id);
        let victims = self.possible_victims(&contender, &scope);
        let suspends = |how: &Preemption| how.mode == PreemptMode::Suspend;
        let offered: Vec<_> =
            victims.iter().map(|(job, how)| Preemptable { holder: job.id.into(), suspend: suspends(how) }).collect();
        let (chosen, allocation) = self.state.cluster.victims(&want.request, &scope, &offered)?;
        let hit = victims.iter().filter(|(job, _)| chosen.contains(&job.id.into()));
        let grace = hit.map(|(_, how)| if suspends(how) { 0 } else { how.grace_seconds }).max()?;
        Some((after(self.now, grace), allocation))
    }

    /// The most expendable first.
    fn possible_victims(&mut self, contender: &Contender, scope: &Scope) -> Vec<(Arc<Job>, Preemption)> {
        let ledger = &self.state.ledger;
        let (mut victims, mut exempt_until) = (Vec::new(), None::<Time>);
        for ((partition, standing), jobs) in &self.tallies.running {
            let victim = |priority| Contender { standing: *standing, partition, priority };
            if ledger.preemption(contender, &victim(0)).is_none() {
                continue;
            }
            for job in
                jobs.iter().filter(|id| !self.tallies.leaving.contains(id)).filter_map(|id| self.state.jobs.get(id))
            {
                let Some(run) = &job.run else { continue };
                let Some(how) = ledger.preemption(contender, &victim(self.state.priority(job))) else { continue };
                let in_the_way =
                    run.placement.allocation.nodes.iter().any(|share| scope.candidates.contains(share.node));
                let can_pause = job.state == JobState::Running && run.stage == Stage::Ready;
                if !in_the_way
                    || !self.may_preempt_whole(contender, job)
                    || (how.mode == PreemptMode::Suspend && !can_pause)
                {
                    continue;
                }
                match after(run.start, how.exempt_seconds) {
                    until if until > self.now => {
                        exempt_until = Some(exempt_until.map_or(until, |other| other.min(until)))
                    }
                    _ => victims.push((job.clone(), how)),
                }
            }
        }
        if let Some(until) = exempt_until {
            self.timers.set_no_later_than(Timer::Schedule, until);
        }
        let youngest_first = self.state.config.preempt.youngest_first;
        victims.sort_by_cached_key(|(job, how)| {
            let (start, nodes) = job.run.as_ref().map_or((0, 0), |run| (run.start, run.placement.nodes.len()));
            (Reverse(youngest_first.then_some(start)), how.rank, nodes, Reverse(start), Reverse(job.id))
        });
        victims
    }

    fn preempt(&mut self, job: &Arc<Job>, how: &Preemption) {
        let (now, end) = (self.now, after(self.now, how.grace_seconds).min(job.limit_time().unwrap_or(FOREVER)));
        let requeues = how.mode == PreemptMode::Requeue && job.is_batch() && job.details().requeue;
        let edited =
            self.edit_run(job.id, |run| (run.preempted, run.requeue) = (Some((now, end)), requeues.then_some(None)));
        let Some(job) = edited else { return };
        let own_signal = self.state.config.preempt.send_user_signal && job.details().signal.is_some();
        if own_signal {
            self.send_warning(&job);
        }
        if end <= now {
            return self.evict(&job);
        }
        self.tallies.leaving.insert(job.id);
        self.state.cluster.set_end(job.id.into(), end);
        if !own_signal {
            self.signal_job(&job, libc::SIGCONT, false, false);
            self.signal_job(&job, libc::SIGTERM, false, false);
        }
    }

    /// Ends a job that was chosen for preemption.
    pub(super) fn evict(&mut self, job: &Job) {
        let requeue = job.run.as_ref().and_then(|run| run.requeue);
        let ending = Ending::new(JobState::Preempted, EndCause::Preempted, Some(Reason::word("Preempted")));
        self.end_job(job.id, Ending { requeue, ..ending });
    }

    pub(super) fn suspend(&mut self, job: &Job, preemptor: Option<JobId>) {
        let now = self.now;
        self.edit_job(job.id, |job| job.state = JobState::Suspended);
        self.edit_run(job.id, |run| (run.suspended_at, run.suspended_for) = (Some(now), preemptor));
        self.tallies.paused.extend(preemptor.map(|_| job.id));
        self.state.cluster.suspend(job.id.into());
        self.tell_visited(job, &ToNode::Suspend(job.key()));
        self.end_time_changed(job.id);
    }

    pub(super) fn resume(&mut self, job: &Job) {
        let now = self.now;
        self.edit_job(job.id, |job| job.state = JobState::Running);
        self.edit_run(job.id, |run| {
            run.end_suspension(now);
            run.suspended_for = None;
        });
        self.tallies.paused.remove(&job.id);
        self.state.cluster.resume(job.id.into());
        self.tell_visited(job, &ToNode::Resume(job.key()));
        self.end_time_changed(job.id);
        self.serve_step_requests(job.id);
    }

    /// Resumes the preempted jobs whose CPUs are free again, before any other job can take them.
    pub(super) fn resume_preempted(&mut self) {
        for id in self.tallies.paused.clone() {
            match self.job(id).filter(|job| job.state == JobState::Suspended) {
                Some(job) if self.state.cluster.can_resume(id.into()) => self.resume(&job),
                Some(_) => {}
                None => drop(self.tallies.paused.remove(&id)),
            }
        }
    }

    fn tell_visited(&mut self, job: &Job, message: &ToNode) {
        for &position in job.run.iter().flat_map(|run| &run.visited) {
            if let Some(node) = self.node_at(job, position) {
                self.send(node, message.clone());
            }
        }
    }
}
