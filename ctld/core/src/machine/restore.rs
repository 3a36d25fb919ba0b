//! Building a core from saved state: at the start, and again around a new configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use conf::Config;
use proto::node::{EndCause, ToNode};
use proto::{JobState, Refusal};
use select_tres::{Allocation, NodeId};
use sha2::{Digest, Sha256};

use super::ending::Ending;
use super::timers::Timer;
use super::{Core, Effect, Millis};
use crate::accounts::Ledger;
use crate::model::{Array, Job, License, Reason, Service, Snapshot, Stage, Step};
use crate::{Change, PartitionEdits, Saved, SavedJob, SavedNode};

/// How long after a start the nodes that were up are waited for before backfill goes on without them.
const EXPECTED_SECONDS: i64 = 10;
/// The id of a node that a stored job names and the configuration no longer has.
pub(super) const GONE: NodeId = NodeId::MAX;

/// What ReconfigFlags keeps of scontrol's changes to partitions.
fn partition_edits_to_keep(config: &Config, mut all: Vec<PartitionEdits>) -> Vec<PartitionEdits> {
    if config.daemons.keep_partition_info {
        return all;
    }
    if !config.daemons.keep_partition_state {
        return Vec::new();
    }
    for partition in &mut all {
        partition.created = false;
        partition.deleted = false;
        partition.edits.retain(|(key, _)| key == "state");
    }
    let is_listed = |name: &str| config.partitions.iter().any(|partition| partition.name == name);
    all.retain(|partition| !partition.edits.is_empty() && is_listed(&partition.name));
    all
}

impl Core {
    pub fn new(config: Arc<Config>, saved: Saved, now: Millis) -> Result<Self, String> {
        let mut core = Self::build(config, saved, now)?;
        core.take_up_work();
        Ok(core)
    }

    pub(super) fn build(config: Arc<Config>, saved: Saved, now_ms: Millis) -> Result<Self, String> {
        let mut core = Self::empty(config, &saved, now_ms)?;
        core.restore_nodes(saved.nodes);
        core.partition_edits = saved.partitions;
        core.index_partitions();
        core.index_topology();
        core.state.reservations = saved.reservations.into_iter().map(|it| (it.name.clone(), Arc::new(it))).collect();
        core.index_reservations();
        let untallied = |array: Array| {
            let Array { id, first, last, stride, count, throttle, worst_exit, any_failed, .. } = array;
            (id, Array { id, first, last, stride, count, throttle, worst_exit, any_failed, ..Array::default() })
        };
        core.state.arrays = saved.arrays.into_iter().map(untallied).collect();
        core.restore_jobs(saved.jobs)?;
        for step in saved.steps {
            core.restore_step(step);
        }
        core.dirty = Default::default();
        core.wait_out_unlisted_nodes();
        core.scheduler.expected_until = core.now + EXPECTED_SECONDS;
        core.timers.set(Timer::Schedule, core.scheduler.expected_until);
        core.timers.set(Timer::Priorities, core.now);
        core.timers.set(Timer::History, core.now);
        core.set_pulse();
        for id in 0..core.state.nodes.len() as NodeId {
            core.set_power_timer(id);
        }
        Ok(core)
    }

    fn empty(config: Arc<Config>, saved: &Saved, now_ms: Millis) -> Result<Self, String> {
        let now = now_ms.div_euclid(1000);
        let state = Snapshot {
            started: now,
            token_key: Sha256::new().chain_update(&saved.secret).chain_update("tokens").finalize().into(),
            next_job_id: saved.next_job_id.max(config.jobs.first_job_id),
            jobs: Default::default(),
            unfinished: Default::default(),
            by_user: Default::default(),
            arrays: Default::default(),
            steps: Default::default(),
            nodes: Default::default(),
            node_ids: Default::default(),
            cluster: Default::default(),
            partitions: Default::default(),
            default_partition: None,
            reservations: Default::default(),
            licenses: config
                .licenses
                .iter()
                .map(|it| (it.name.clone(), License { total: it.count, used: 0 }))
                .collect(),
            ledger: Ledger::restore(config.clone(), &saved.ledger, now)?,
            ranked_at: now,
            stalled: Default::default(),
            short_of_resources: Default::default(),
            estimates: Default::default(),
            stats: Default::default(),
            config,
        };
        Ok(Self {
            state,
            now,
            now_ms,
            epoch: saved.epoch,
            secret: saved.secret.clone(),
            shapes: Default::default(),
            queue: Default::default(),
            scheduler: Default::default(),
            tallies: Default::default(),
            reserved: Vec::new(),
            timers: Default::default(),
            dependents: Default::default(),
            watchers: Default::default(),
            step_requests: Default::default(),
            usage_polls: Default::default(),
            sessions: Default::default(),
            troubles: Default::default(),
            power: Default::default(),
            partition_edits: Vec::new(),
            ledger_rows: saved.ledger.iter().cloned().collect(),
            positions: BTreeMap::new(),
            submissions: BTreeMap::new(),
            unassessed: Default::default(),
            untimed: Default::default(),
            dirty: Default::default(),
            output: Default::default(),
        })
    }

    fn restore_nodes(&mut self, saved: Vec<SavedNode>) {
        let mut saved: BTreeMap<String, SavedNode> = saved.into_iter().map(|node| (node.name.clone(), node)).collect();
        let config = self.state.config.clone();
        for node in &config.nodes {
            self.add_node(node.clone(), None, saved.remove(&node.name));
        }
        let mut others: Vec<SavedNode> = saved.into_values().collect();
        others.sort_by(|a, b| conf::hostlist::compare(&a.name, &b.name));
        for node in others {
            let made = node.dynamic.as_ref().and_then(|words| config.dynamic_nodes(words).ok()).unwrap_or_default();
            match made.into_iter().find(|made| made.name == node.name) {
                Some(made) => drop(self.add_node(made, node.dynamic.clone(), Some(node))),
                None => self.output.changes.push(Change::NodeGone(node.name.into())),
            }
        }
    }

    fn restore_step(&mut self, mut step: Step) {
        let Some(job) = self.job(step.key.job.job).filter(|job| job.key() == step.key.job) else { return };
        let layout = Arc::make_mut(&mut step.layout);
        let now_at = |(share, &position): (&select_tres::NodeShare, &u32)| {
            (share.node, self.node_at(&job, position).unwrap_or(GONE))
        };
        let ids: BTreeMap<NodeId, NodeId> = layout.allocation.nodes.iter().zip(&step.nodes).map(now_at).collect();
        let renumber = |allocation: &mut Allocation| {
            allocation.nodes.iter_mut().for_each(|share| share.node = ids.get(&share.node).copied().unwrap_or(GONE));
        };
        renumber(&mut layout.allocation);
        renumber(&mut layout.held);
        layout.held.nodes.retain(|share| share.node != GONE);
        layout.held.nodes.sort_by_key(|share| share.node);
        self.add_step(Arc::new(step));
    }

    /// Starts again what the last controller had under way, and gives up what stood on nodes that are gone.
    fn take_up_work(&mut self) {
        for edits in self.partition_edits.clone() {
            self.log_info(format!(
                "partition {} is as scontrol left it; scontrol reconfigure returns to slurm.conf",
                edits.name
            ));
        }
        let is_under_way = |job: &&Arc<Job>| !job.is_over() && (job.run.is_some() || !job.is_batch());
        for id in self.state.jobs.values().filter(is_under_way).map(|job| job.id).collect::<Vec<_>>() {
            self.expect_watcher(id);
            let Some(job) = self.job(id) else { continue };
            let Some(run) = &job.run else { continue };
            let gone: Vec<u32> = run.held.iter().copied().filter(|&at| self.node_at(&job, at).is_none()).collect();
            if !gone.is_empty() {
                self.log_error(format!("job {id} has lost nodes that are no longer configured"));
                let ending = Ending::new(JobState::NodeFail, EndCause::NodeFailure, Some(Reason::NODE_DOWN));
                self.wait_out_lease(id);
                self.end_job(id, ending.or_requeue(&job, None));
                self.release(id, &gone);
            } else if run.unconfirmed && run.stage != Stage::Ready {
                self.give_up_restored(&job);
            } else if job.ended.is_none() && run.stage == Stage::ControllerProlog && !self.run_controller_prolog(id) {
                self.controller_prolog_done(job.key(), None);
            }
        }
        self.run_power_programs_again();
        self.settle();
    }

    pub(super) fn reconfigure(&mut self, config: Arc<Config>) -> Result<(), Refusal> {
        let refuse = |cause: String| Err(Refusal::new("The configuration was not changed").note(cause));
        let is_dropped = |node: &&Arc<crate::model::Node>| node.dynamic.is_none() && config.node(&node.name).is_none();
        if let Some(node) = self.state.nodes.iter().filter(is_dropped).find(|node| !node.jobs.is_empty()) {
            return refuse(format!("node {} is no longer listed, and has jobs; drain it first", node.name));
        }
        let mut saved = self.export();
        saved.partitions = partition_edits_to_keep(&config, saved.partitions);
        let edited: Vec<String> =
            saved.nodes.iter().filter(|node| !node.edits.is_empty()).map(|node| node.name.clone()).collect();
        // A cloud node's address is news from outside, which slurm.conf cannot bring back.
        saved
            .nodes
            .iter_mut()
            .for_each(|node| node.edits.retain(|(key, _)| key.starts_with("node") || node.dynamic.is_some()));
        self.rebuild(config, saved)?;
        self.dirty.nodes.extend(edited.iter().filter_map(|name| self.state.node_ids.get(name.as_str())));
        self.output.changes.push(Change::Partitions(self.partition_edits.clone()));
        self.output.effects.extend(self.sessions.all().map(|(session, _)| Effect::Node(session, ToNode::Reconfigure)));
        self.log_info("the configuration was read again".into());
        Ok(())
    }

    /// The state as a restart would find it.
    pub(super) fn export(&mut self) -> Saved {
        self.record_dirty();
        let state = &self.state;
        Saved {
            epoch: self.epoch,
            next_job_id: state.next_job_id,
            secret: self.secret.clone(),
            jobs: state.jobs.values().map(|job| SavedJob::from(&**job)).collect(),
            arrays: state.arrays.values().cloned().collect(),
            steps: state.steps.values().map(|step| Step::clone(step)).collect(),
            nodes: state.nodes.iter().map(|node| SavedNode::from(&**node)).collect(),
            partitions: self.partition_edits.clone(),
            reservations: state.reservations.values().map(|it| it.as_ref().clone()).collect(),
            ledger: self.ledger_rows.clone().into_iter().collect(),
        }
    }

    /// Becomes a core built from `saved`, which keeps this one's connections and what its nodes have said.
    pub(super) fn rebuild(&mut self, config: Arc<Config>, saved: Saved) -> Result<(), Refusal> {
        let new = Self::build(config, saved, self.now_ms)
            .map_err(|cause| Refusal::new("The configuration was not changed").note(cause))?;
        self.finish_polls();
        let mut old = std::mem::replace(self, new);
        old.output.changes.append(&mut self.output.changes);
        old.output.effects.append(&mut self.output.effects);
        (self.output, self.watchers, self.step_requests) = (old.output, old.watchers, old.step_requests);
        (self.state.started, self.state.stats) = (old.state.started, old.state.stats);
        self.state.cluster.adopt_mix(&old.state.cluster);
        self.scheduler.expected_nodes.clear();

        let ids = self.state.node_ids.clone();
        let new_id = |id: NodeId| ids.get(&old.state.node(id)?.name).copied();
        self.sessions.carry_over(&old.sessions, new_id);
        self.power.carry_over(old.power, new_id);
        self.troubles.reshuffled.extend(old.troubles.reshuffled.iter().filter_map(|&id| new_id(id)));
        let dropped = old.sessions.all().filter(|&(_, node)| new_id(node).is_none());
        self.output.effects.extend(dropped.map(|(session, _)| Effect::Disconnect(session)));
        for (before, id) in old.state.nodes.iter().filter_map(|node| Some((node, new_id(node.id)?))) {
            self.annotate_node(id, |node| {
                (node.responding, node.report, node.last_busy) =
                    (before.responding, before.report.clone(), before.last_busy);
                (node.load, node.free_memory_mb) = (before.load, before.free_memory_mb);
                if node.responding && node.service == Service::Unknown {
                    node.service = Service::Up;
                }
            });
            // The time that a node has been silent goes on counting.
            let silence = self.timers.get(Timer::Silence(id)).and(old.timers.get(Timer::Silence(before.id)));
            if silence.is_some() {
                self.timers.set(Timer::Silence(id), silence);
            }
            self.take_inventory(id, false);
            self.availability_changed(id);
        }
        for id in self.state.unfinished.clone() {
            self.expect_watcher(id);
            if let Some(due) = self.timers.get(Timer::Unwatched(id)).and(old.timers.get(Timer::Unwatched(id))) {
                self.timers.set_no_later_than(Timer::Unwatched(id), due);
            }
        }
        Ok(())
    }
}
