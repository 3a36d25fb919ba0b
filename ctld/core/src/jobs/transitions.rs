//! Moving a job through its life, with what that means for its array and for the jobs that depend on it.

use std::sync::Arc;

use proto::{JobId, JobState, Time};

use super::Jobs;
use crate::context::Context;
use crate::model::{Cause, Demand, End, Hold, Job, NodeName, Requeue, Run, Suspension, Transition, restart_pause};

impl Jobs {
    /// The job afterwards; nothing if its phase does not allow the transition.
    fn apply(&mut self, id: JobId, transition: Transition<'_>, now: Time) -> Option<Arc<Job>> {
        let mut is_allowed = false;
        let job = self.edit(id, |job| is_allowed = job.apply(transition, now))?;
        is_allowed.then_some(job)
    }

    /// Starts a waiting job, which must stand for one task.
    pub fn start(
        &mut self,
        cx: &mut Context,
        id: JobId,
        run: Run,
        demand: &Demand,
        time_limit: Option<u32>,
    ) -> Option<Arc<Job>> {
        self.annotate(id, |job| {
            demand.show_in(job);
            job.time_limit = time_limit;
        });
        let job = self.apply(id, Transition::Start(Box::new(run)), cx.now)?;
        self.dependents.namesakes.set(&job);
        self.throttles.leave(id);
        self.edit_array(cx, &job, |array| {
            array.pending.remove(&id);
            array.active += 1;
        });
        self.wake_dependents(&job, true, cx.now);
        Some(job)
    }

    pub fn suspend(&mut self, id: JobId, suspension: Suspension) -> Option<Arc<Job>> {
        self.apply(id, Transition::Suspend(suspension), suspension.since)
    }

    pub fn resume(&mut self, id: JobId, now: Time) -> Option<Arc<Job>> {
        self.apply(id, Transition::Resume, now)
    }

    pub fn end(&mut self, id: JobId, end: End) -> Option<Arc<Job>> {
        let time = end.time;
        self.apply(id, Transition::End(end), time)
    }

    /// Notes that the nodes at these positions are free of the job.
    pub fn release(&mut self, id: JobId, positions: &[u32], now: Time) -> Option<Arc<Job>> {
        self.apply(id, Transition::Release(positions), now)
    }

    /// Decides anew whether a completing job runs again.
    pub fn set_requeue(&mut self, job: &Job, requeue: Option<Requeue>) {
        if let Some(end) = job.end() {
            self.apply(job.id, Transition::Amend(End { requeue, ..end.clone() }), end.time);
        }
    }

    /// Has a completing job that was to run again end for this cause instead.
    pub fn call_off_requeue(&mut self, job: &Job, cause: Cause) {
        if let Some(end) = job.end() {
            let amended = End { cause, requeue: None, detail: end.reason(), ..end.clone() };
            self.apply(job.id, Transition::Amend(amended), end.time);
        }
    }

    /// Gives an attempt that was cut short the end that it turns out to have had.
    pub fn correct(&mut self, cx: &mut Context, before: &Job, end: End) -> Option<Arc<Job>> {
        let job = self.apply(before.id, Transition::Correct(end), cx.now)?;
        if !job.is_over() {
            return Some(job);
        }
        // It is about to be closed a second time.
        if before.is_over() {
            self.reopen(before);
            self.recount_array_outcome(cx, before);
            self.reopen_dependencies_on(before, cx.now);
        }
        self.edit_array(cx, &job, |array| array.active += 1);
        Some(job)
    }

    /// For an attempt that is over. Unless the job is to be requeued, all that waits for its end is woken.
    pub fn close(&mut self, cx: &mut Context, job: &Job) {
        let is_final = job.requeue().is_none();
        let was_waiting = self.array_of(job).is_some_and(|array| array.pending.contains(&job.id));
        self.throttles.leave(job.id);
        self.edit_array(cx, job, |array| {
            array.active = array.active.saturating_sub(job.run().is_some().into());
            if is_final {
                array.pending.remove(&job.id);
                array.any_failed |= job.state() != JobState::Completed;
                array.worst_exit = array.worst_exit.worst(job.exit());
            }
        });
        // The rest of its gang may now be able to start again, or never, or be due to be forgotten.
        self.to_assess.extend(job.gang());
        self.to_time.extend(job.gang());
        if is_final {
            self.table.unfinished.remove(&job.id);
            self.dependents.remove(job);
            self.wake_dependents(job, was_waiting, cx.now);
            self.wake_namesakes(job);
        }
    }

    /// Counts a job that was closed for good as unfinished again.
    pub fn reopen(&mut self, job: &Job) {
        self.table.unfinished.insert(job.id);
        self.dependents.add(job);
    }

    /// Puts a job that is over, and counts as unfinished, back in the queue.
    pub fn requeue(&mut self, cx: &mut Context, before: &Job, hold: Option<Hold>) {
        let now = cx.now;
        let was_fault = before.end().is_some_and(|end| end.cause.is_fault());
        let mut delay = if before.keeps_nodes() { 0 } else { i64::from(self.config.scheduler.requeue_delay_secs) };
        let most_failures = self.config.jobs.max_batch_requeue;
        let next_round = before.next_round(now, &self.config);
        if self.apply(before.id, Transition::Requeue, now).is_none() {
            return;
        }
        self.lists.stop_sharing();
        let waiting = self.edit(before.id, |job| {
            job.hold = Hold::after_requeue(job.hold, hold);
            if before.details().service.is_some() {
                job.failures = before.short_runs(now);
                delay = restart_pause(job.failures);
            } else if let Some(next_round) = next_round {
                delay = next_round - now;
            } else if was_fault && job.failures > most_failures {
                job.hold.get_or_insert(Hold::Failure);
            }
            // It may have been told to wait for what is left of this attempt.
            job.begin = job.begin.max(Some(now + delay)).filter(|&begin| begin > now);
        });
        if let Some(waiting) = waiting {
            self.dependents.namesakes.set(&waiting);
            self.wake_namesakes(&waiting);
        }
        self.edit_array(cx, before, |array| {
            array.pending.insert(before.id);
        });
        self.to_assess.insert(before.id);
    }

    /// The attempt was taken off the node without its word. The job does not start again while it may still run there.
    pub fn linger(&mut self, id: JobId, node: &NodeName) {
        self.edit_run(id, |run| run.lingers_on.push(node.clone()));
        self.lingering.insert((node.clone(), id));
    }

    /// The node is known to run nothing of the job.
    pub fn stop_lingering(&mut self, id: JobId, node: &NodeName) {
        if !self.lingering.remove(&(node.clone(), id)) {
            return;
        }
        self.edit(id, |job| {
            if let Some(run) = job.last_run_mut() {
                run.lingers_on.retain(|other| other != node);
            }
        });
        self.to_assess.insert(id);
    }

    pub fn lingering_on(&self, node: &NodeName) -> Vec<JobId> {
        self.lingering.range((node.clone(), 0)..=(node.clone(), JobId::MAX)).map(|&(_, id)| id).collect()
    }

    pub fn all_lingering(&self) -> Vec<(NodeName, JobId)> {
        self.lingering.iter().cloned().collect()
    }
}
