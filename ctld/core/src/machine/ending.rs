//! The end of an attempt: telling the nodes, freeing what they confirm, and then closing or requeueing the job.

use std::sync::Arc;

use proto::node::{EndCause, ToNode};
use proto::{Exit, JobId, JobState, Time};

use super::{Core, Effect, HookKind, restored};
use crate::Change;
use crate::model::{Abandoned, Hold, Job, Reason, Stage};

#[derive(Clone)]
pub(super) struct Ending {
    pub state: JobState,
    pub cause: EndCause,
    pub reason: Option<Reason>,
    pub exit: Exit,
    pub by: Option<u32>,
    /// Put it back in the queue afterwards, with this hold.
    pub requeue: Option<Option<Hold>>,
}

impl Ending {
    pub fn new(state: JobState, cause: EndCause, reason: Option<Reason>) -> Self {
        Self { state, cause, reason, exit: Exit::default(), by: None, requeue: None }
    }

    pub fn cancelled(by: u32) -> Self {
        Self { by: Some(by), ..Self::new(JobState::Cancelled, EndCause::Cancelled, None) }
    }

    pub fn requeued(hold: Option<Hold>) -> Self {
        Self { requeue: Some(hold), ..Self::new(JobState::Requeued, EndCause::Requeued, None) }
    }

    /// The job's own script or command has ended.
    pub fn exited(exit: Exit, out_of_memory: bool) -> Self {
        let (state, reason) = match exit {
            _ if out_of_memory => (JobState::OutOfMemory, Some(Reason::OUT_OF_MEMORY)),
            Exit { code: 0, signal: 0 } => (JobState::Completed, None),
            Exit { signal: 0, .. } => (JobState::Failed, Some(Reason::NON_ZERO_EXIT)),
            Exit { signal, .. } => (JobState::Failed, Some(Reason::text(format!("RaisedSignal:{signal}")))),
        };
        Self { exit, ..Self::new(state, EndCause::Finished, reason) }
    }

    /// Requeues the job too, if it allows that.
    #[must_use]
    pub fn or_requeue(self, job: &Job, hold: Option<Hold>) -> Self {
        Self { requeue: (job.is_batch() && job.details().requeue).then_some(hold), ..self }
    }
}

impl Core {
    /// Ends a pending, running or suspended job.
    pub(super) fn end_job(&mut self, id: JobId, ending: Ending) {
        self.end_job_at(id, ending, self.now);
    }

    /// The same, for an end that came about while the controller could not hear of it.
    pub(super) fn end_job_at(&mut self, id: JobId, ending: Ending, now: Time) {
        let Some(job) = self.state.jobs.get(&id).filter(|job| job.ended.is_none()) else { return };
        let (ending, now) = restored::ending_of(job, ending, now);
        if job.spec.het.is_some() {
            self.end_component(id, &ending, now);
        } else {
            self.end_record(id, ending, now);
        }
    }

    /// Ends just this one, which has not ended yet.
    pub(super) fn end_record(&mut self, id: JobId, ending: Ending, now: Time) {
        self.dequeue(id);
        let was_suspended = self.state.jobs.get(&id).is_some_and(|job| job.state == JobState::Suspended);
        let edited = self.edit_job(id, |job| {
            (job.state, job.ended, job.exit) = (ending.state, Some(now), ending.exit);
            (job.reason, job.cancelled_by) = (ending.reason, ending.by);
            if let Some(run) = &mut job.run {
                (run.end_cause, run.requeue) = (ending.cause, ending.requeue);
                run.end_suspension(now);
                run.awaited.clear();
            }
        });
        let Some(job) = edited else { return };
        self.refuse_step_requests(id);
        let Some(run) = &job.run else { return self.finish(id) };
        self.state.cluster.set_end(id.into(), now);
        if was_suspended {
            // Its processes are woken to be ended.
            self.state.cluster.resume(id.into());
        }
        self.tallies.leaving.insert(id);
        self.stop_charging(id, now);
        for step in self.state.steps_of(job.key()).map(|step| step.key).collect::<Vec<_>>() {
            self.edit_step(step, |step| step.ending = step.ending.or(Some(ending.cause)));
        }
        for &position in &run.held {
            let Some(node) = self.node_at(&job, position) else { continue };
            self.annotate_node(node, |node| node.completing += 1);
            if run.visited.contains(&position) {
                self.send(node, ToNode::EndJob { job: job.key(), cause: ending.cause });
            }
        }
        let unreachable = |core: &Self, position| {
            let node = core.node_at(&job, position).and_then(|node| core.state.node(node));
            node.is_none_or(|node| node.is_down() && !node.responding)
        };
        let free_now = run.held.iter().filter(|&&at| !run.visited.contains(&at) || unreachable(self, at));
        let free_now: Vec<u32> = free_now.copied().collect();
        self.abandon(&job, &free_now);
        // Only now, because srun stops listening at this and must first hear which nodes are lost.
        if !job.is_batch() {
            self.announce_end(id);
        }
    }

    /// Frees the job's share of some nodes. The last of them closes an ended job.
    pub(super) fn release(&mut self, id: JobId, positions: &[u32]) {
        let Some(job) = self.job(id) else { return };
        let Some(run) = &job.run else { return };
        let positions: Vec<u32> = positions.iter().copied().filter(|position| run.held.contains(position)).collect();
        if positions.is_empty() {
            return;
        }
        let now = self.now;
        for &position in &positions {
            self.lose_steps_on(&job, position, |_| true);
            let Some(node) = self.node_at(&job, position) else { continue };
            self.state.cluster.release_node(id.into(), node);
            self.positions.remove(&(id, node));
            self.annotate_node(node, |node| {
                node.jobs.remove(&id);
                node.completing = node.completing.saturating_sub(job.ended.is_some().into());
                node.last_busy = now;
            });
            self.node_use_changed(node);
        }
        let job = self.edit_run(id, |run| {
            for position in &positions {
                run.held.remove(position);
                run.visited.remove(position);
                run.awaited.remove(position);
            }
        });
        self.scheduler.resources_changed();
        if job.is_some_and(|job| job.is_over()) {
            self.finish(id);
        }
    }

    /// Books an attempt that holds nothing any more.
    fn finish(&mut self, id: JobId) {
        let Some(job) = self.job(id) else { return };
        self.output.changes.push(Change::AttemptEnded(job.clone(), self.state.config.clone()));
        if let Some(run) = &job.run {
            self.uncount_running(&job);
            if run.stage > Stage::Booting && !self.state.config.hooks.epilog_slurmctld.is_empty() {
                let environment = self.job_environment(&job);
                self.output.effects.push(Effect::Hook { kind: HookKind::Epilog, job: job.clone(), environment });
            }
        }
        self.close_attempt(&job);
    }

    /// Requeues a job whose attempt has been booked, or tells all who wait for its end.
    pub(super) fn close_attempt(&mut self, job: &Arc<Job>) {
        let id = job.id;
        let again = job.run.as_ref().and_then(|run| run.requeue);
        self.array_task_finished(job, again.is_some());
        self.component_finished(job);
        if let Some(hold) = again {
            self.mail(job, "REQUEUE");
            return self.queue_again(id, hold);
        }
        let (stats, count) = (&mut self.state.stats, u64::from(job.task_count()));
        match job.state {
            JobState::Completed => stats.completed += count,
            JobState::Cancelled => stats.cancelled += count,
            _ => stats.failed += count,
        }
        self.uncount_unfinished(job);
        self.mail_end(job);
        self.wake_dependents(job);
        self.wake_namesakes(job);
        self.announce_end(id);
        self.announce_end(job.submitted_id());
    }

    /// Puts a job that is over back in the queue.
    pub(super) fn revive(&mut self, job: &Job, hold: Option<Hold>) {
        self.count_unfinished(job);
        self.queue_again(job.id, hold);
    }

    fn queue_again(&mut self, id: JobId, hold: Option<Hold>) {
        let now = self.now;
        let delay = i64::from(self.state.config.scheduler.requeue_delay_secs);
        let most_failures = self.state.config.jobs.max_batch_requeue;
        let requeued = self.edit_job(id, |job| {
            job.hold = Hold::after_requeue(job.hold, hold);
            if job.state == JobState::NodeFail || job.reason == Some(Reason::LAUNCH_FAILURE) {
                job.failures += 1;
                if job.failures > most_failures {
                    job.hold.get_or_insert(Hold::Failure);
                }
            }
            if let Some(run) = job.run.take() {
                let is_open = run.end_cause == EndCause::NodeFailure || !run.lingers_on.is_empty();
                let (attempt, submitted, eligible) = (job.attempt, job.submitted, job.eligible);
                let abandoned = Abandoned { attempt, run: *run, submitted, eligible, ended: job.ended.unwrap_or(now) };
                job.abandoned = is_open.then(|| Box::new(abandoned));
            }
            job.attempt += 1;
            job.state = JobState::Pending;
            job.submitted = now;
            // It may have been told to wait for what is left of this attempt.
            job.begin = job.begin.max(Some(now + delay)).filter(|&begin| begin > now);
            job.ended = None;
            job.eligible = None;
            job.reason = None;
            job.cancelled_by = None;
            job.exit = Exit::default();
        });
        if let Some(job) = requeued {
            self.array_task_requeued(&job);
            self.unassessed.insert(id);
        }
    }

    /// Drops a job from the queue's memory, MinJobAge after its end. History keeps it.
    pub(super) fn forget(&mut self, id: JobId) {
        let Some(job) = self.state.jobs.remove(&id) else { return };
        self.dirty.jobs.insert(id);
        self.state.by_user.remove(&(job.uid(), id));
        self.leave_array(&job);
        for id in self.state.components(&job).map(|other| other.id).collect::<Vec<_>>() {
            self.state.jobs.remove(&id);
            self.state.by_user.remove(&(job.uid(), id));
            self.dirty.jobs.insert(id);
        }
        let origin = job.submitted_id();
        if self.state.arrays.get(&origin).is_some_and(|array| array.records().next().is_some()) {
            return;
        }
        if self.state.arrays.remove(&origin).is_some() {
            self.dirty.arrays.insert(origin);
        }
        self.submissions.remove(&(job.uid(), job.spec.request_id));
        if job.is_batch() {
            self.output.changes.push(Change::PayloadGone(origin));
        }
    }
}
