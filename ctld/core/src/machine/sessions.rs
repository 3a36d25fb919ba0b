//! Node daemons' connections, and what arrives on them.

use std::collections::{BTreeMap, BTreeSet};

use proto::device::DeviceEvent;
use proto::node::{FromNode, ToNode};
use proto::{JobId, JobKey, JobState};
use select_tres::NodeId;

use super::ending::Ending;
use super::liveness::Liveness;
use super::{Core, Effect, SessionId};
use crate::model::{Job, NodeName};

#[derive(Default)]
pub(super) struct Sessions {
    nodes: BTreeMap<SessionId, NodeId>,
    by_node: BTreeMap<NodeId, SessionId>,
    /// What a node still runs of jobs that were given up while it was away. It takes no job until they are gone.
    pub strays: BTreeSet<(NodeId, JobKey)>,
    /// Where an attempt that was given up may still be running, by `Run::lingers_on`.
    pub lingering: BTreeSet<(NodeId, JobId)>,
    /// While the core is being built, the same for nodes that it does not have.
    pub unlisted: Vec<(JobId, NodeName)>,
    /// What the log last said of each name that was turned away.
    pub refusals: BTreeMap<String, String>,
    pub liveness: Liveness,
}

impl Sessions {
    pub fn of(&self, node: NodeId) -> Option<SessionId> {
        self.by_node.get(&node).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = (SessionId, NodeId)> + '_ {
        self.nodes.iter().map(|(&session, &node)| (session, node))
    }

    /// Gives the session that this one replaces.
    pub fn open(&mut self, session: SessionId, node: NodeId) -> Option<SessionId> {
        self.nodes.insert(session, node);
        let replaced = self.by_node.insert(node, session).filter(|&old| old != session)?;
        self.nodes.remove(&replaced);
        Some(replaced)
    }

    fn close(&mut self, session: SessionId) -> Option<NodeId> {
        let node = self.nodes.remove(&session)?;
        self.by_node.remove(&node);
        self.liveness.disconnected(node);
        Some(node)
    }

    /// Takes over from a core whose nodes were numbered otherwise. Those that are gone are left out.
    pub fn carry_over(&mut self, earlier: &Self, id: impl Fn(NodeId) -> Option<NodeId>) {
        for (session, node) in earlier.all().filter_map(|(session, node)| Some((session, id(node)?))) {
            self.open(session, node);
        }
        self.strays.extend(earlier.strays.iter().filter_map(|&(node, job)| Some((id(node)?, job))));
        self.liveness = earlier.liveness.renumbered(id);
    }

    /// Whether any attempt of the job is a stray there.
    pub fn has_stray(&self, node: NodeId, job: JobId) -> bool {
        let attempts = (node, JobKey { job, attempt: 0 })..=(node, JobKey { job, attempt: u32::MAX });
        self.strays.range(attempts).next().is_some()
    }

    pub fn has_strays(&self, node: NodeId) -> bool {
        self.strays.range((node, JobKey::default())..).next().is_some_and(|&(holder, _)| holder == node)
    }
}

impl Core {
    /// A node that is not connected misses nothing: its registration brings it up to date.
    pub(super) fn send(&mut self, node: NodeId, message: ToNode) {
        self.output.effects.extend(self.sessions.of(node).map(|session| Effect::Node(session, message)));
    }

    pub(super) fn node_said(&mut self, session: SessionId, message: FromNode) {
        if let FromNode::Register(registration) = message {
            return self.register(session, *registration);
        }
        let Some(&node) = self.sessions.nodes.get(&session) else { return };
        match message {
            FromNode::Heartbeat { load, free_memory_mb, beat } => {
                self.annotate_node(node, |node| (node.load, node.free_memory_mb) = (load, Some(free_memory_mb)));
                self.heard_from(node, beat);
            }
            FromNode::Report(report) => self.take_report(node, *report),
            FromNode::Device(DeviceEvent::IdleGpus { job, seconds, cancel, .. }) => {
                self.gpus_idle(node, job, seconds, cancel);
            }
            FromNode::JobPrepared { job, failure } => self.node_prepared(node, job, failure),
            FromNode::StepEnded(end) => self.step_ended_on(node, *end),
            FromNode::StepStuck { step, pids } => self.step_stuck(node, step, &pids),
            FromNode::JobReleased { job, epilog_failure } => {
                if let Some(failure) = epilog_failure {
                    self.log_error(format!(
                        "the epilog of job {} failed on {}: {failure}",
                        job.job,
                        self.node_name(node)
                    ));
                    self.drain_for_fault(node, "Epilog error");
                }
                self.job_released(node, job);
            }
            FromNode::Usage { token, usage } => self.usage_arrived(node, token, usage),
            _ => self.log_error(format!("{} sent a message that this controller does not know", self.node_name(node))),
        }
    }

    /// The attempt, and the node's position in it, if it still holds part of the node.
    pub(super) fn holder(&self, node: NodeId, key: JobKey) -> Option<(std::sync::Arc<Job>, u32)> {
        let job = self.job(key.job).filter(|job| job.attempt == key.attempt)?;
        let run = job.run.as_ref()?;
        let position = *self.positions.get(&(key.job, node))?;
        run.held.contains(&position).then(|| (job.clone(), position))
    }

    pub(super) fn job_released(&mut self, node: NodeId, key: JobKey) {
        if self.sessions.strays.remove(&(node, key)) {
            self.availability_changed(node);
            if !self.sessions.has_stray(node, key.job) {
                self.stop_lingering_on(node, |job| job == key.job);
            }
        }
        match self.holder(node, key) {
            Some((job, position)) if job.ended.is_some() => {
                self.release(job.id, &[position]);
            }
            // Its only step has ended there and goes on elsewhere.
            Some((job, at)) if !self.state.steps_of(key).any(|step| step.running_on.contains(&at)) => {
                self.edit_run(job.id, |run| run.visited.remove(&at));
            }
            _ => {}
        }
    }

    fn gpus_idle(&mut self, node: NodeId, key: JobKey, seconds: u64, cancel: bool) {
        let Some((job, _)) = self.holder(node, key).filter(|(job, _)| job.state == JobState::Running) else { return };
        let verdict = if cancel { "is cancelled" } else { "may be cancelled if that goes on" };
        let text =
            format!("job {} has left its GPUs on {} idle for {seconds} s, and {verdict}", job.id, self.node_name(node));
        self.notify(&job, &text);
        self.log_info(text);
        if cancel {
            self.end_job(
                job.id,
                Ending { reason: Some(crate::model::Reason::word("IdleGPUs")), ..Ending::cancelled(0) },
            );
        }
    }

    pub(super) fn session_hung_up(&mut self, session: SessionId) {
        if let Some(&node) = self.sessions.nodes.get(&session) {
            self.sessions.liveness.hung_up(node);
        }
    }

    pub(super) fn session_gone(&mut self, session: SessionId) {
        let Some(node) = self.sessions.close(session) else { return };
        self.annotate_node(node, |node| node.responding = false);
        self.usage_unanswered(node);
        self.availability_changed(node);
        if self.state.node(node).is_some_and(|node| node.is_down()) {
            self.give_up_jobs_on(node);
        }
    }

    pub(super) fn disconnect(&mut self, node: NodeId) {
        if let Some(session) = self.sessions.of(node) {
            self.output.effects.push(Effect::Disconnect(session));
            self.session_gone(session);
        }
    }
}
