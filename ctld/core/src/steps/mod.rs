//! The owner of steps, and of the commands that wait on them or on a job.

mod commands;
mod drains;
mod hangs;
mod launch;
mod layout;
mod notes;
mod resumption;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use commands::{Polls, Requests, Watchers};
use drains::Drains;
use hangs::HangChecks;
pub(crate) use hangs::{Ranks, particulars};
use imbl::OrdMap;
pub(crate) use layout::{Plan, Request, batch_step, extern_step, next_number};
use proto::node::{EndCause, StepEnd, ToNode};
use proto::{Exit, JobKey, JobState, Refusal, StepId, StepKey, Time};
use select_tres::{Allocation, NodeId};

use crate::change::Change;
use crate::context::Context;
use crate::model::{GONE, Job, NOWHERE, NodeName, Run, Step};
use crate::nodes::Nodes;
use crate::timers::Timer;

/// The steps that run now. A clone shares all that does not change.
#[derive(Clone, Default)]
pub struct StepTable(OrdMap<StepKey, Arc<Step>>);

#[derive(Default)]
pub(crate) struct Steps {
    /// Steps' secrets are derived from it.
    secret: Vec<u8>,
    table: StepTable,
    unsaved: BTreeSet<StepKey>,
    /// Each of these keeps its own data private.
    pub requests: Requests,
    pub drains: Drains,
    pub polls: Polls,
    pub hang_checks: HangChecks,
    pub watchers: Watchers,
}

impl StepTable {
    pub fn get(&self, key: StepKey) -> Option<&Arc<Step>> {
        self.0.get(&key)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.0.values()
    }

    pub fn of(&self, job: JobKey) -> impl Iterator<Item = &Arc<Step>> {
        let key = |step| StepKey { job, step };
        self.0.range(key(StepId::Batch)..=key(StepId::Number(u32::MAX))).map(|(_, step)| step)
    }

    /// The job's steps that run programs, which the extern step does not.
    pub(crate) fn working(&self, job: JobKey) -> impl Iterator<Item = &Arc<Step>> {
        self.of(job).filter(|step| step.key.step != StepId::Extern)
    }

    /// For a step that a user names.
    pub(crate) fn running(&self, job: &Job, step: StepId) -> Result<Arc<Step>, Refusal> {
        let found = self.get(StepKey { job: job.key(), step }).cloned();
        found.ok_or_else(|| Refusal::unknown_job().note(format!("job {} has no running step {step}", job.id)))
    }
}

/// Anyone may read the table, and only `Steps` changes it.
impl Deref for Steps {
    type Target = StepTable;

    fn deref(&self) -> &StepTable {
        &self.table
    }
}

impl Steps {
    pub fn new(secret: Vec<u8>) -> Self {
        Self { secret, ..Self::default() }
    }

    /// Enters a stored step, whose nodes may have other ids by now.
    pub fn restore(&mut self, cx: &mut Context, mut step: Step, run: &Run) {
        let layout = Arc::make_mut(&mut step.layout);
        let shares = layout.allocation.nodes.iter().zip(&step.nodes);
        let ids: BTreeMap<NodeId, NodeId> =
            shares.filter_map(|(share, &position)| Some((share.node, run.node_at(position)?))).collect();
        let renumber = |allocation: &mut Allocation| {
            for share in &mut allocation.nodes {
                share.node = ids.get(&share.node).copied().unwrap_or(GONE);
            }
        };
        renumber(&mut layout.allocation);
        renumber(&mut layout.held);
        layout.held.nodes.retain(|share| share.node != GONE);
        layout.held.nodes.sort_by_key(|share| share.node);
        self.insert(cx, Arc::new(step));
    }

    fn insert(&mut self, cx: &mut Context, step: Arc<Step>) {
        let limit = if step.ending.is_none() { step.time_limit } else { None };
        cx.timers.set(Timer::StepLimit(step.key), limit.map(|minutes| step.start + i64::from(minutes) * 60));
        let key = step.key;
        self.table.0.insert(key, step);
        self.restart_hang_timer(cx, key);
    }

    /// The step is not taken to hang before a whole timeout has passed from now.
    pub fn restart_hang_timer(&mut self, cx: &mut Context, key: StepKey) {
        let watch = self.get(key).and_then(|step| step.hang_watch);
        cx.timers.set(Timer::Hang(key), watch.map(|watch| cx.now + i64::from(watch.seconds)));
        self.hang_checks.forget(key);
    }

    fn edit<T>(&mut self, key: StepKey, edit: impl FnOnce(&mut Step) -> T) -> Option<Arc<Step>> {
        let step = self.table.0.get_mut(&key)?;
        edit(Arc::make_mut(step));
        self.unsaved.insert(key);
        Some(step.clone())
    }

    pub fn set_time_limit(&mut self, cx: &mut Context, key: StepKey, minutes: Option<u32>) {
        if let Some(step) = self.edit(key, |step| step.time_limit = minutes) {
            self.insert(cx, step);
        }
    }

    /// Sends a message to each node where the step still runs.
    pub fn tell(cx: &mut Context, nodes: &Nodes, step: &Step, message: &ToNode) {
        for node in step.running_nodes() {
            nodes.send(cx, node, message.clone());
        }
    }

    /// The steps get the signal unless it is for the batch script alone; with `full`, all do.
    pub fn signal_job(&self, cx: &mut Context, nodes: &Nodes, job: &Job, signal: i32, batch: bool, full: bool) {
        // The end that the job has been warned of: that of its GraceTime, or else its time limit.
        let warned_of = match job.notice() {
            Some(notice) => Some(notice.grace_ends),
            None if job.run().is_some_and(|run| run.warned) => job.limit_time(),
            None => None,
        };
        let grace_secs = warned_of.and_then(|end| u32::try_from(end - cx.now).ok()).unwrap_or(0);
        for step in self.working(job.key()).filter(|step| full || batch == (step.key.step == StepId::Batch)) {
            let message =
                ToNode::Signal { step: step.key, signal, children: full, whole_job: full || !batch, grace_secs };
            Self::tell(cx, nodes, step, &message);
        }
    }

    /// Writes a line where the job's user will see it.
    pub fn notify(&self, cx: &mut Context, nodes: &Nodes, job: &Job, text: &str) {
        match self.get(StepKey { job: job.key(), step: StepId::Batch }) {
            Some(step) => Self::tell(cx, nodes, step, &ToNode::Notify { step: step.key, text: text.into() }),
            None => self.watchers.tell(cx, job.id, &proto::control::Event::Message(text.into())),
        }
    }

    /// Tells a step to end, unless it has been told.
    pub fn end(&mut self, cx: &mut Context, nodes: &Nodes, key: StepKey, cause: EndCause, by: Option<u32>) {
        if self.get(key).is_none_or(|step| step.ending.is_some()) {
            return;
        }
        let ending = self.edit(key, |step| {
            step.ending = Some(cause);
            step.cancelled_by = by;
        });
        if let Some(step) = ending {
            Self::tell(cx, nodes, &step, &ToNode::EndStep { step: key, cause });
        }
    }

    /// Marks the steps of a job that has ended. Its nodes end them with the job.
    pub fn job_ended(&mut self, job: JobKey, cause: EndCause) {
        for key in self.of(job).map(|step| step.key).collect::<Vec<_>>() {
            self.edit(key, |step| step.ending = step.ending.or(Some(cause)));
        }
    }

    /// The step turns out to have ended by itself.
    pub fn take_back_ending(&mut self, key: StepKey) {
        self.edit(key, |step| step.ending = None);
    }

    /// Books a node's word that the step has ended there, at this position in the job.
    pub fn ended_on(&mut self, position: u32, node: NodeName, end: &StepEnd, time: Time) -> Option<Arc<Step>> {
        self.edit(end.step, |step| {
            // srun notices first, so its script may have ended the job by now.
            if end.node_failure.is_some() && matches!(step.ending, None | Some(EndCause::Finished)) {
                step.state = JobState::NodeFail;
            }
            step.running_on.remove(&position);
            step.exit = step.exit.worst(end.exit);
            step.out_of_memory |= end.out_of_memory;
            step.ended = step.ended.max(Some(time));
            if let Some(digest) = &end.image_digest
                && !step.image_digests.contains(digest)
            {
                step.image_digests.push(digest.clone());
            }
            let share = step.nodes.iter().zip(&step.layout.allocation.nodes).find(|(own, _)| **own == position);
            notes::add(&mut step.notes, &node, end, share.map_or(0, |(_, share)| share.memory_mb));
            step.usage.push_back((node, end.usage.clone()));
        })
    }

    /// The node at this position will never say how the step ended.
    pub fn lost_on(&mut self, key: StepKey, position: u32) {
        self.edit(key, |step| step.running_on.remove(&position));
    }

    /// Takes out a step that has ended on all its nodes, in its final state.
    pub fn close(&mut self, cx: &mut Context, key: StepKey, has_job_ended: bool) -> Option<Arc<Step>> {
        if !self.get(key)?.running_on.is_empty() {
            return None;
        }
        self.edit(key, |step| {
            if key.step == StepId::Extern {
                step.exit = Exit::default();
            }
            step.state = step.final_state(has_job_ended);
            step.ended.get_or_insert(cx.now);
        });
        cx.timers.set(Timer::StepLimit(key), None);
        cx.timers.set(Timer::Hang(key), None);
        self.hang_checks.forget(key);
        self.table.0.remove(&key)
    }

    /// Follows a new placement of the job, in which what was at each position is at `moved[position]`.
    pub fn rearrange(&mut self, job: JobKey, moved: &[u32]) {
        let follow = |position: &u32| moved.get(*position as usize).copied().unwrap_or(NOWHERE);
        for key in self.of(job).map(|step| step.key).collect::<Vec<_>>() {
            self.edit(key, |step| {
                step.nodes = step.nodes.iter().map(follow).collect();
                step.running_on = step.running_on.iter().map(follow).collect();
            });
        }
    }

    /// Follows a step of the clock, so that it counts as no time run.
    pub fn follow_clock(&mut self, seconds: i64) {
        for key in self.table.0.keys().copied().collect::<Vec<_>>() {
            self.edit(key, |step| {
                step.start += seconds;
                step.start_shift += seconds;
                step.ended = step.ended.map(|ended| ended + seconds);
            });
        }
    }

    pub fn save(&mut self, cx: &mut Context) {
        for key in std::mem::take(&mut self.unsaved) {
            cx.store(self.get(key).cloned().map_or(Change::StepGone(key), Change::Step));
        }
    }
}
