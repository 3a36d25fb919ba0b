//! Signalling steps, and booking their ends node by node.

use std::sync::Arc;

use proto::control::Event;
use proto::node::{EndCause, StepEnd, ToNode};
use proto::{Exit, JobState, StepId, StepKey, Time};
use select_tres::NodeId;

use super::Core;
use super::ending::Ending;
use super::timers::Timer;
use crate::Change;
use crate::model::{Hold, Job, Reason, Step};

/// How much too early [`Core::end_time`] can be, from whole seconds and a node's slow clock.
const END_SLACK_SECONDS: i64 = 2;

impl Core {
    /// Sends a message to each node where the step still runs.
    fn tell_step(&mut self, step: &Step, message: &ToNode) {
        for (position, share) in step.nodes.iter().zip(&step.layout.allocation.nodes) {
            if step.running_on.contains(position) {
                self.send(share.node, message.clone());
            }
        }
    }

    pub(super) fn signal_step(&mut self, step: &Step, signal: i32, children: bool) {
        self.tell_step(step, &ToNode::Signal { step: step.key, signal, children, whole_job: false, grace_secs: 0 });
    }

    /// The steps get it unless it is for the batch script alone; with `full`, all do.
    pub(super) fn signal_job(&mut self, job: &Job, signal: i32, batch: bool, full: bool) {
        let is_meant = |step: &&Arc<Step>| full || batch == (step.key.step == StepId::Batch);
        let (whole_job, grace_secs) = (full || !batch, self.grace_left(job.id).unwrap_or(0));
        for step in self.state.steps_of(job.key()).filter(is_meant).cloned().collect::<Vec<_>>() {
            self.tell_step(&step, &ToNode::Signal { step: step.key, signal, children: full, whole_job, grace_secs });
        }
    }

    /// Seconds until the end that the job has been warned of: that of its GraceTime, or else its time limit.
    fn grace_left(&self, id: proto::JobId) -> Option<u32> {
        let job = self.state.jobs.get(&id)?;
        let run = job.run.as_ref()?;
        let end = match run.preempted {
            Some((_, end)) => end,
            None if run.warned => job.limit_time()?,
            None => return None,
        };
        u32::try_from(end - self.now).ok()
    }

    /// Writes a line where the job's user will see it.
    pub(super) fn notify(&mut self, job: &Job, text: &str) {
        match self.running_step(job, StepId::Batch) {
            Ok(step) => self.tell_step(&step, &ToNode::Notify { step: step.key, text: text.into() }),
            Err(_) => self.announce(job.id, &Event::Message(text.into())),
        }
    }

    pub(super) fn end_step(&mut self, key: StepKey, cause: EndCause, by: Option<u32>) {
        if self.state.steps.get(&key).is_some_and(|step| step.ending.is_none())
            && let Some(step) = self.edit_step(key, |step| (step.ending, step.cancelled_by) = (Some(cause), by))
        {
            self.tell_step(&step, &ToNode::EndStep { step: key, cause });
        }
    }

    /// The node's time counts, since the controller may have been away, but its clock may be wrong either way.
    pub(super) fn end_time(&self, end: &StepEnd, start: Time) -> Time {
        let reported = if end.time == 0 { self.now } else { end.time };
        reported.max(start + i64::from(end.seconds)).min(self.now).max(start)
    }

    pub(super) fn step_ended_on(&mut self, node: NodeId, end: StepEnd) {
        let key = end.step;
        self.send(node, ToNode::Forget(key));
        self.count_as_finished(node, &end);
        let Some((job, position)) = self.holder(node, key.job) else { return };
        let Some(step) = self.state.steps.get(&key).filter(|step| step.running_on.contains(&position)) else { return };
        let start = step.start;
        let name = self.node_name(node);
        if let Some(cause) = &end.launch_failure {
            self.log_info(format!("step {key} did not start on {name}: {cause}"));
        }
        self.note_step_outcome(node, end.node_failure.as_deref().filter(|_| job.ended.is_none()));
        if end.had_notice {
            self.note_notice(&job, key.step);
        }
        let time = self.end_time(&end, start);
        let (exit, out_of_memory, usage) = (end.exit, end.out_of_memory, end.usage);
        let has_failed = end.node_failure.is_some();
        let edited = self.edit_step(key, |step| {
            // srun notices first, so its script may have ended the job by now.
            if has_failed && matches!(step.ending, None | Some(EndCause::Finished)) {
                step.state = JobState::NodeFail;
            }
            step.running_on.remove(&position);
            step.exit = step.exit.worst(exit);
            step.out_of_memory |= out_of_memory;
            step.ended = step.ended.max(Some(time));
            step.usage.push_back((name.clone(), usage));
        });
        if let Some(cause) = end.node_failure.filter(|_| job.ended.is_none()) {
            let text = format!("step {key} failed on {name}: {cause}");
            self.announce(job.id, &Event::Message(text.clone()));
            self.log_error(text);
            self.edit_run(job.id, |run| run.failed_node = Some(name));
            self.end_step(key, EndCause::NodeFailure, None);
        } else if edited.is_some_and(|step| step.kill_on_bad_exit && !step.running_on.is_empty()) && !exit.is_success()
        {
            self.end_step(key, EndCause::TaskFailure, None);
        }
        drop(job);
        self.close_step(key, end.launch_failure.is_some() || end.untouched);
    }

    /// For steps whose node is being freed without their having reported.
    pub(super) fn lose_steps_on(&mut self, job: &Job, position: u32, is_lost: impl Fn(StepKey) -> bool) {
        let steps = self.state.steps_of(job.key());
        let lost = steps.filter(|step| step.running_on.contains(&position) && is_lost(step.key));
        for key in lost.map(|step| step.key).collect::<Vec<_>>() {
            self.edit_step(key, |step| step.running_on.remove(&position));
            let node = job.run.as_ref().and_then(|run| run.placement.nodes.get(position as usize));
            self.announce(
                job.id,
                &Event::StepLost { step: key, node: node.map(ToString::to_string).unwrap_or_default() },
            );
            if !job.details().no_kill {
                self.end_step(key, EndCause::NodeFailure, None);
            }
            self.close_step(key, false);
        }
    }

    /// Books a step that has ended everywhere, and ends the job if it was its last.
    fn close_step(&mut self, key: StepKey, never_started: bool) {
        if self.state.steps.get(&key).is_none_or(|step| !step.running_on.is_empty()) {
            return;
        }
        let (now, job_ended) = (self.now, self.state.jobs.get(&key.job.job).is_some_and(|job| job.ended.is_some()));
        let Some(step) = self.edit_step(key, |step| {
            step.state = final_state(step, job_ended);
            step.ended.get_or_insert(now);
        }) else {
            return;
        };
        self.state.steps.remove(&key);
        self.timers.set(Timer::StepLimit(key), None);
        let counted = if key.step == StepId::Batch { Exit::default() } else { step.exit };
        let Some(job) = self.edit_run(key.job.job, |run| {
            run.derived_exit = run.derived_exit.worst(counted);
            run.out_of_memory |= step.out_of_memory;
        }) else {
            return;
        };
        self.book_step(&job, step.clone());
        if !step.ends_job {
            return self.serve_step_requests(job.id);
        }
        let mut ending = match step.state {
            JobState::NodeFail => Ending::new(JobState::NodeFail, EndCause::NodeFailure, Some(Reason::NODE_DOWN)),
            JobState::Cancelled if step.cancelled_by.is_some() => {
                Ending { by: step.cancelled_by, ..Ending::cancelled(0) }
            }
            _ => self.ending_by_exit(&job, step.exit, step.out_of_memory, step.ended.unwrap_or(now)),
        };
        match ending.state {
            JobState::Failed if never_started => ending.reason = Some(Reason::LAUNCH_FAILURE),
            JobState::NodeFail if never_started => ending = ending.or_requeue(&job, None),
            _ => {}
        }
        self.end_job_at(job.id, ending, step.ended.unwrap_or(now));
    }

    pub(super) fn book_step(&mut self, job: &Arc<Job>, step: Arc<Step>) {
        let enforce = &self.state.config.accounting.enforce;
        if !enforce.no_steps && !enforce.no_jobs {
            self.output.changes.push(Change::StepEnded(job.clone(), step));
        }
    }

    /// How a job ends whose own script or command exited at `time`.
    pub(super) fn ending_by_exit(&self, job: &Job, exit: Exit, out_of_memory: bool, time: Time) -> Ending {
        let Some(run) = &job.run else { return self.own_ending(job, exit, out_of_memory) };
        let Some((notice, _)) = run.preempted else { return self.own_ending(job, exit, out_of_memory) };
        // A program that is given notice saves its work and exits with 0, which does not mean that it is done.
        let has_failed_since = !exit.is_success() && notice <= time + END_SLACK_SECONDS;
        if has_failed_since || self.had_notice(job) {
            Ending { requeue: run.requeue, exit, ..Ending::new(JobState::Preempted, EndCause::Finished, None) }
        } else {
            self.own_ending(job, exit, out_of_memory)
        }
    }

    /// The same for a job that was left alone.
    pub(super) fn own_ending(&self, job: &Job, exit: Exit, out_of_memory: bool) -> Ending {
        let jobs = &self.state.config.jobs;
        let step_ran_out = job.run.as_ref().is_some_and(|run| run.out_of_memory);
        let ending = Ending::exited(exit, out_of_memory || (!exit.is_success() && step_ran_out));
        let listed = |codes: &[u32]| job.is_batch() && exit.signal == 0 && codes.contains(&exit.code.into());
        let requeue = listed(&jobs.requeue_exit_hold)
            .then_some(Some(Hold::Requeue))
            .or(listed(&jobs.requeue_exit).then_some(None));
        Ending { requeue, ..ending }
    }

    pub(super) fn step_stuck(&mut self, node: NodeId, key: StepKey, pids: &[u32]) {
        let Some((job, _)) = self.holder(node, key.job) else { return };
        let pids: Vec<String> = pids.iter().take(16).map(ToString::to_string).collect();
        let text = format!("step {key} will not die on {}: pids {}", self.node_name(node), pids.join(","));
        self.edit_job(job.id, |job| job.reason = Some(Reason::text(&text)));
        self.log_error(text);
    }
}

fn final_state(step: &Step, job_ended: bool) -> JobState {
    match step.ending {
        _ if step.out_of_memory => JobState::OutOfMemory,
        _ if step.state == JobState::NodeFail => JobState::NodeFail,
        Some(EndCause::NodeFailure) if !job_ended => JobState::NodeFail,
        Some(EndCause::TimeLimit) if !job_ended => JobState::Timeout,
        None | Some(EndCause::Finished | EndCause::TaskFailure) if step.exit.is_success() => JobState::Completed,
        Some(EndCause::TaskFailure) => JobState::Failed,
        None | Some(EndCause::Finished) if step.exit.signal == 0 => JobState::Failed,
        _ => JobState::Cancelled,
    }
}
