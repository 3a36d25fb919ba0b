//! Attempts that were taken off a node without its word. They may still run there, or turn out to have finished.

use std::sync::Arc;

use proto::node::{EndCause, StepEnd};
use proto::{JobId, JobState, StepId, Time};
use select_tres::NodeId;

use super::Core;
use super::ending::Ending;
use super::steps::shell_layout_on;
use super::timers::Timer;
use crate::Change;
use crate::model::{Hold, Job, Node, NodeName, Reason, Run, Step};

impl Core {
    /// Frees the job's share of nodes that have not said that it is gone. It does not start again until they have, or
    /// their leases have lapsed.
    pub(super) fn abandon(&mut self, job: &Job, positions: &[u32]) {
        let has_leases = self.timing().lease_ms().is_some();
        let visited = |position: &&u32| job.run.as_ref().is_some_and(|run| run.visited.contains(position));
        for &position in positions.iter().filter(visited) {
            if let Some(node) = self.node_at(job, position)
                && has_leases
            {
                let name = self.node_name(node);
                self.edit_run(job.id, |run| run.lingers_on.push(name));
                self.note_lingering(node, job.id);
            }
        }
        self.release(job.id, positions);
    }

    fn note_lingering(&mut self, node: NodeId, job: JobId) {
        self.sessions.lingering.insert((node, job));
        if self.timers.get(Timer::Silence(node)).is_none() {
            self.expect_word_from(node);
        }
    }

    /// For a job that has just been restored.
    pub(super) fn index_lingering(&mut self, job: &Job) {
        for name in job.lingers_on() {
            match self.state.node_ids.get(name) {
                Some(&node) if self.timing().lease_ms().is_some() => self.note_lingering(node, job.id),
                _ => self.sessions.unlisted.push((job.id, name.clone())),
            }
        }
    }

    /// No word comes from a node that has left the configuration, and no renewal goes to it, so time alone tells.
    pub(super) fn wait_out_unlisted_nodes(&mut self) {
        for (id, name) in std::mem::take(&mut self.sessions.unlisted) {
            self.wait_out_lease(id);
            self.forget_lingering(id, &name);
        }
    }

    pub(super) fn wait_out_lease(&mut self, id: JobId) {
        let lapse = self.now + i64::from(self.state.config.daemons.slurmd_timeout_secs);
        self.edit_job(id, |job| job.begin = job.begin.max(Some(lapse)));
        self.unassessed.insert(id);
    }

    pub(super) fn lingering_on(&self, node: NodeId) -> impl Iterator<Item = JobId> + '_ {
        self.sessions.lingering.range((node, 0)..=(node, JobId::MAX)).map(|&(_, job)| job)
    }

    /// Whether the node has been given any task that it has not reported gone.
    pub(super) fn may_run_tasks(&self, node: &Node) -> bool {
        let was_told = |id: &JobId| {
            let run = self.state.jobs.get(id).and_then(|job| job.run.as_ref());
            run.zip(self.positions.get(&(*id, node.id))).is_some_and(|(run, position)| run.visited.contains(position))
        };
        node.jobs.iter().any(was_told) || self.lingering_on(node.id).next().is_some()
    }

    /// Lets those jobs start again of which the node is known to run nothing.
    pub(super) fn stop_lingering_on(&mut self, node: NodeId, is_gone: impl Fn(JobId) -> bool) {
        let gone: Vec<JobId> = self.lingering_on(node).filter(|&job| is_gone(job)).collect();
        for id in gone {
            self.sessions.lingering.remove(&(node, id));
            self.forget_lingering(id, &self.node_name(node));
        }
    }

    fn forget_lingering(&mut self, id: JobId, name: &NodeName) {
        self.edit_job(id, |job| {
            let abandoned = job.abandoned.as_mut().map(|abandoned| &mut abandoned.run);
            if let Some(run) = job.run.as_deref_mut().or(abandoned) {
                run.lingers_on.retain(|other| other != name);
            }
        });
        self.unassessed.insert(id);
    }

    /// Takes back a job's node failure or eviction, if its script had ended by itself and it has not started again.
    pub(super) fn count_as_finished(&mut self, node: NodeId, end: &StepEnd) {
        let Some(job) = self.job(end.step.job.job) else { return };
        let Some((run, given_up)) = cut_short(&job, end) else { return };
        let time = self.end_time(end, run.start);
        // Once its steps had been killed, a script may have run on to its end without having done its work.
        let was_whole = time + 1 < given_up || (run.next_step == 0 && job.spec.het.is_none());
        let has_restarted = self.state.components(&job).any(|part| part.is_started());
        if end.step.step != StepId::Batch || !end.by_itself || !was_whole || has_restarted {
            return;
        }
        let ending = self.own_ending(&job, end.exit, end.out_of_memory);
        if ending.requeue.is_some() {
            return;
        }
        self.log_info(format!("job {} had finished on {} before it was given up", job.id, self.node_name(node)));
        let mut ids: Vec<JobId> = self.state.components(&job).map(|part| part.id).collect();
        if ids.is_empty() {
            ids.push(job.id);
        }
        for id in ids {
            self.correct_end(id, &ending, time);
        }
        if self.state.steps.contains_key(&end.step) {
            self.edit_step(end.step, |step| step.ending = None);
        } else {
            self.correct_batch_step(node, end, &ending, time);
        }
    }

    fn correct_end(&mut self, id: JobId, ending: &Ending, time: Time) {
        let Some(before) = self.job(id) else { return };
        if before.is_pending() && before.abandoned.is_none() {
            return self.end_record(id, ending.clone(), time);
        }
        // A component may have been cancelled on its own, before the others were cut short.
        if before.ended.is_some() && !matches!(before.state, JobState::NodeFail | JobState::Preempted) {
            self.edit_run(id, |run| run.requeue = None);
            return;
        }
        self.dequeue(id);
        let corrected = self.edit_job(id, |job| {
            if let Some(abandoned) = job.abandoned.take() {
                job.attempt = abandoned.attempt;
                job.submitted = abandoned.submitted;
                job.eligible = abandoned.eligible;
                job.run = Some(Box::new(abandoned.run));
                job.hold.take_if(|hold| *hold == Hold::Failure);
            }
            job.state = ending.state;
            job.exit = ending.exit;
            job.reason = ending.reason.clone();
            job.ended = Some(time);
            if let Some(run) = &mut job.run {
                run.requeue = None;
                run.failed_node = None;
                run.preempted = None;
                run.end_cause = EndCause::Finished;
            }
        });
        self.state.cluster.set_end(id.into(), time);
        // One that is still being cleaned away is booked when that is done.
        let Some(job) = corrected.filter(|job| job.is_over()) else { return };
        if before.is_over() {
            self.take_back_failure(&before);
        }
        self.output.changes.push(Change::AttemptEnded(job.clone(), self.state.config.clone()));
        self.array_task_started(&job);
        self.close_attempt(&job);
    }

    /// For a job that was not requeued, and so has been counted as over.
    fn take_back_failure(&mut self, job: &Arc<Job>) {
        self.state.stats.failed = self.state.stats.failed.saturating_sub(1);
        self.count_unfinished(job);
        self.recount_array_outcome(job);
        self.reopen_dependencies_on(job);
    }

    fn correct_batch_step(&mut self, node: NodeId, end: &StepEnd, ending: &Ending, time: Time) {
        let Some(job) = self.job(end.step.job.job) else { return };
        let (Some(run), Some(layout)) = (&job.run, shell_layout_on(&job, 0)) else { return };
        let step = Step {
            start: run.start,
            ended: Some(time),
            state: ending.state,
            exit: end.exit,
            out_of_memory: end.out_of_memory,
            usage: imbl::Vector::unit((self.node_name(node), end.usage.clone())),
            ..self.new_step(&job, StepId::Batch, layout)
        };
        self.book_step(&job, Arc::new(step));
    }
}

/// The attempt that `end` is of, and when it was ended, if that was for something that its script knew nothing of.
fn cut_short<'a>(job: &'a Job, end: &StepEnd) -> Option<(&'a Run, Time)> {
    let key = end.step.job;
    if let Some(abandoned) = &job.abandoned {
        let is_it = job.is_pending() && abandoned.attempt == key.attempt;
        return (is_it && abandoned.run.end_cause == EndCause::NodeFailure)
            .then_some((&abandoned.run, abandoned.ended));
    }
    if job.key() != key {
        return None;
    }
    let run = job.run.as_deref()?;
    let was_unaware = match job.state {
        // A script that fails as its GPU does has met the fault.
        JobState::NodeFail => end.exit.is_success() || job.reason == Some(Reason::NODE_DOWN),
        JobState::Preempted => run.preempted.is_some() && !run.warned && !run.had_notice && !end.had_notice,
        _ => false,
    };
    was_unaware.then_some((run, job.ended?))
}
