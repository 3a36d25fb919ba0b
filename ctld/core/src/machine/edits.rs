//! The only ways to change a job, a step or a node, so that each change is stored once however often it is made.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::{JobId, StepKey};
use select_tres::NodeId;
use tracing::Level;

use super::{Core, Effect};
use crate::Change;
use crate::model::{Job, Node, NodeName, Run, Step};

/// What has changed since the last output.
#[derive(Default)]
pub(super) struct Dirty {
    pub jobs: BTreeSet<JobId>,
    pub arrays: BTreeSet<JobId>,
    pub steps: BTreeSet<StepKey>,
    pub nodes: BTreeSet<NodeId>,
    pub next_job_id: bool,
}

impl Core {
    pub(super) fn job(&self, id: JobId) -> Option<Arc<Job>> {
        self.state.jobs.get(&id).cloned()
    }

    pub(super) fn edit_job<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Job) -> T) -> Option<Arc<Job>> {
        let job = self.annotate_job(id, edit)?;
        self.dirty.jobs.insert(id);
        Some(job)
    }

    /// For what is not stored.
    pub(super) fn annotate_job<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Job) -> T) -> Option<Arc<Job>> {
        let job = self.state.jobs.get_mut(&id)?;
        edit(Arc::make_mut(job));
        self.untimed.insert(id);
        Some(job.clone())
    }

    pub(super) fn edit_run<T>(&mut self, id: JobId, edit: impl FnOnce(&mut Run) -> T) -> Option<Arc<Job>> {
        self.edit_job(id, |job| job.run.as_deref_mut().map(edit))
    }

    pub(super) fn edit_step<T>(&mut self, key: StepKey, edit: impl FnOnce(&mut Step) -> T) -> Option<Arc<Step>> {
        let step = self.state.steps.get_mut(&key)?;
        edit(Arc::make_mut(step));
        self.dirty.steps.insert(key);
        Some(step.clone())
    }

    pub(super) fn edit_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        self.annotate_node(id, edit);
        self.dirty.nodes.insert(id);
    }

    /// For what is not stored.
    pub(super) fn annotate_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        if let Some(node) = self.state.nodes.get_mut(id as usize) {
            edit(Arc::make_mut(node));
        }
    }

    /// Enters a record in the queue's indexes. The ledger counts tasks and not records, so it is told separately.
    pub(super) fn add_job(&mut self, job: Job) {
        self.join_array(&job);
        if !job.is_over() {
            self.state.unfinished.insert(job.id);
            self.dependents.add(&job);
        }
        if job.is_pending() {
            self.unassessed.insert(job.id);
        }
        self.untimed.insert(job.id);
        self.dirty.jobs.insert(job.id);
        self.state.by_user.insert((job.uid(), job.id));
        self.state.jobs.insert(job.id, Arc::new(job));
    }

    pub(super) fn take_job_id(&mut self) -> Option<JobId> {
        self.take_job_ids(1)
    }

    /// The first of `count` ids in a row. After MaxJobId the ids start again, passing over those in use.
    pub(super) fn take_job_ids(&mut self, count: u32) -> Option<JobId> {
        let (first, last) = (self.state.config.jobs.first_job_id, self.state.config.jobs.max_job_id);
        let next = self.state.next_job_id.max(first);
        let is_free = |id: &JobId| !self.state.jobs.contains_key(id) && !self.state.arrays.contains_key(id);
        let begins_row = |&id: &JobId| last - id >= count - 1 && (0..count).all(|offset| is_free(&(id + offset)));
        let id = (next..=last).chain(first..next.min(last)).find(begins_row)?;
        self.state.next_job_id = id.saturating_add(count);
        self.dirty.next_job_id = true;
        Some(id)
    }

    pub(super) fn node_at(&self, job: &Job, position: u32) -> Option<NodeId> {
        let share = job.run.as_ref()?.placement.allocation.nodes.get(position as usize)?;
        self.state.node(share.node).map(|node| node.id)
    }

    pub(super) fn node_name(&self, id: NodeId) -> NodeName {
        self.state.node(id).map(|node| node.name.clone()).unwrap_or_default()
    }

    pub(super) fn nodelist(&self, ids: impl IntoIterator<Item = NodeId>) -> String {
        conf::hostlist::compress(ids.into_iter().map(|id| self.node_name(id)))
    }

    pub(super) fn log_info(&mut self, text: String) {
        self.output.effects.push(Effect::Log(Level::INFO, text));
    }

    pub(super) fn log_error(&mut self, text: String) {
        self.output.effects.push(Effect::Log(Level::ERROR, text));
    }

    pub(super) fn record_dirty(&mut self) {
        let Dirty { jobs, arrays, steps, nodes, next_job_id } = std::mem::take(&mut self.dirty);
        let (state, changes) = (&mut self.state, &mut self.output.changes);
        changes.extend(next_job_id.then_some(Change::NextJobId(state.next_job_id)));
        changes
            .extend(jobs.into_iter().map(|id| state.jobs.get(&id).cloned().map_or(Change::JobGone(id), Change::Job)));
        changes.extend(
            arrays.into_iter().map(|id| state.arrays.get(&id).cloned().map_or(Change::ArrayGone(id), Change::Array)),
        );
        changes.extend(
            steps.into_iter().map(|key| state.steps.get(&key).cloned().map_or(Change::StepGone(key), Change::Step)),
        );
        changes.extend(nodes.into_iter().filter_map(|id| state.node(id).cloned().map(Change::Node)));
        for (key, record) in state.ledger.take_dirty() {
            match &record {
                Some(record) => self.ledger_rows.insert(key.clone(), record.clone()),
                None => self.ledger_rows.remove(&key),
            };
            changes.push(Change::Ledger(key, record));
        }
    }
}
