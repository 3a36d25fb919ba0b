//! The owner of nodes: their registration, health and power, and administrators' marks on them.
//!
//! It answers whether a node may take work. What the other owners must learn of a change is left in [`NodeChanges`].

mod admin;
mod agenda;
pub(crate) mod contact;
mod devices;
mod drains;
mod dynamic;
mod exclusions;
mod faults;
mod health;
mod images;
mod import;
mod instances;
mod ladder;
mod leases;
mod liveness;
mod power;
mod programs;
mod reboot;
mod reconfigure;
mod registration;
mod removal;
mod sessions;
mod short_leases;
mod table;
#[cfg(test)]
mod tests;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

pub(crate) use admin::{Order, Update};
use agenda::Agenda;
use conf::{Config, Exclusions, NodeConfig, NodeState};
pub(crate) use devices::HealthChange;
pub(crate) use dynamic::NewNode;
use itertools::Itertools;
pub(crate) use ladder::{Eviction, Tenant};
use liveness::Liveness;
pub(crate) use power::PowerEvent;
use proto::{JobId, JobKey, Refusal, Time};
pub(crate) use reconfigure::Refresh;
use select_tres::{NodeId, NodeSet, Status};
pub use table::NodeTable;

use crate::change::Change;
use crate::context::Context;
use crate::io::{Effect, PowerProgram, SessionId};
use crate::model::{Node, NodeName, NodeReason, Partition, Power, SavedNode, Service};
use crate::refusal::Refused;
use crate::saved::Saved;
use crate::timers::Timer;

/// How long after a start the nodes that were up are waited for, before backfill goes on without them.
const EXPECTED_SECONDS: i64 = 10;
/// A node that fails this many steps in a row is drained, so that it does not eat the queue.
const MOST_FAILURES_IN_A_ROW: u32 = 3;

pub(crate) struct Nodes {
    config: Arc<Config>,
    /// How many times a controller has opened this state.
    epoch: u64,
    secret: Vec<u8>,
    table: NodeTable,
    /// For their power settings.
    partitions: Arc<Vec<Arc<Partition>>>,
    sessions: BTreeMap<SessionId, NodeId>,
    sessions_by_node: BTreeMap<NodeId, SessionId>,
    liveness: Liveness,
    short_leases: short_leases::ShortLeases,
    power: PowerPlan,
    agenda: Agenda,
    /// What a node still runs of attempts that were given up. It takes no job until they are gone.
    leftovers: BTreeSet<(NodeId, JobKey)>,
    /// Nodes whose devices changed places under running jobs. They take no new job until those are gone.
    reshuffled: BTreeSet<NodeId>,
    /// Nodes that a later slice of a request will remove or close. They take no job.
    retiring: BTreeSet<NodeId>,
    /// A node that comes back has its old id, by which ended jobs still name it.
    former_ids: BTreeMap<NodeName, NodeId>,
    failures_in_a_row: BTreeMap<NodeId, u32>,
    /// Nodes whose daemons know that they are drained.
    told_drained: BTreeSet<NodeId>,
    images: images::CachedImages,
    /// What the log last said of each name that was turned away.
    refusals: BTreeMap<String, String>,
    /// Nodes that were up before the controller started and have not dialled yet, and until when they are waited for.
    expected: BTreeSet<NodeId>,
    expected_until: Time,
    changes: NodeChanges,
    unsaved: BTreeSet<NodeId>,
}

/// The nodes that ResumeProgram and SuspendProgram have yet to be run for, and the rates that pace them.
#[derive(Default)]
struct PowerPlan {
    due: BTreeMap<PowerProgram, BTreeSet<NodeId>>,
    /// For each program, a minute and how many nodes the program was run for in that minute.
    rates: BTreeMap<PowerProgram, (Time, u32)>,
    exclusions: Exclusions,
    /// From SuspendExcNodes and SuspendExcParts: sets of nodes, and how many idle ones of each stay up.
    kept_up: Vec<(NodeSet, Option<u32>)>,
}

/// The nodes that have changed since the other owners last looked.
#[derive(Default)]
pub(crate) struct NodeChanges {
    /// In hardware, devices, weight or features.
    pub spec: BTreeSet<NodeId>,
    pub closed_devices: BTreeSet<NodeId>,
    /// Cards that have just failed, by their ids.
    pub failed_cards: Vec<(NodeId, String)>,
    /// Perhaps, in whether they take jobs.
    pub status: BTreeSet<NodeId>,
    /// Perhaps, in the partitions that they belong to. A new node is among these.
    pub partitions: BTreeSet<NodeId>,
    pub removed: Vec<Arc<Node>>,
    /// A node that had yet to dial after a start has been given up.
    pub is_one_less_awaited: bool,
}

/// Anyone may read the table, and only `Nodes` changes it.
impl Deref for Nodes {
    type Target = NodeTable;

    fn deref(&self) -> &NodeTable {
        &self.table
    }
}

impl Nodes {
    fn empty(config: Arc<Config>, expected_until: Time) -> Self {
        Self {
            config,
            epoch: 0,
            secret: Vec::new(),
            table: NodeTable::default(),
            partitions: Arc::default(),
            sessions: BTreeMap::new(),
            sessions_by_node: BTreeMap::new(),
            liveness: Liveness::default(),
            short_leases: short_leases::ShortLeases::default(),
            power: PowerPlan::default(),
            agenda: Agenda::default(),
            leftovers: BTreeSet::new(),
            reshuffled: BTreeSet::new(),
            retiring: BTreeSet::new(),
            former_ids: BTreeMap::new(),
            failures_in_a_row: BTreeMap::new(),
            told_drained: BTreeSet::new(),
            images: images::CachedImages::default(),
            refusals: BTreeMap::new(),
            expected: BTreeSet::new(),
            expected_until,
            changes: NodeChanges::default(),
            unsaved: BTreeSet::new(),
        }
    }

    pub fn copy_to_read(&self) -> Self {
        Self {
            table: self.table.clone(),
            images: self.images.copy_to_read(),
            expected: self.expected.clone(),
            ..Self::empty(self.config.clone(), self.expected_until)
        }
    }

    /// The configuration's nodes in its order, and then the stored ones that made themselves.
    pub fn new(cx: &mut Context, config: Arc<Config>, saved: &mut Saved) -> Self {
        let empty = Self::empty(config.clone(), cx.now + EXPECTED_SECONDS);
        let mut nodes = Self { epoch: saved.epoch, secret: saved.secret.clone(), ..empty };
        nodes.table.exclusion_edits = Arc::new(saved.exclusions.clone());
        nodes.power.exclusions = exclusions::in_force(&config, &saved.exclusions);
        let mut stored: BTreeMap<NodeName, SavedNode> = saved.nodes.drain(..).map(|it| (it.name.clone(), it)).collect();
        for node in &config.nodes {
            let saved = stored.remove(node.name.as_str()).unwrap_or_else(|| unheard_of(node, cx.now));
            nodes.add(cx, node.clone(), SavedNode { dynamic: None, ..saved });
        }
        let mut definitions = dynamic::Definitions::default();
        for node in stored.into_values().sorted_by(|a, b| conf::hostlist::compare(&a.name, &b.name)) {
            if let Some(made) = definitions.config_of(&config, &node) {
                nodes.add(cx, made, node);
            } else {
                cx.store(Change::NodeGone(node.name));
            }
        }
        cx.timers.set(Timer::Schedule, nodes.expected_until);
        nodes.set_pulse(cx);
        nodes
    }

    /// Its daemon would pass over a step's container. Leases came with the same release, and it keeps none.
    pub fn predates_containers(&self, node: NodeId) -> bool {
        self.liveness.contacts.get(&node).is_some_and(|contact| contact.beat.is_none())
    }

    pub fn images(&self) -> &images::CachedImages {
        &self.images
    }

    pub fn note_images(&mut self, node: NodeId, uid: u32, names: Vec<String>) {
        self.images.replace(node, uid, names);
    }

    pub fn note_all_images(&mut self, node: NodeId, by_user: Vec<(u32, Vec<String>)>) {
        self.images.replace_all(node, by_user);
    }

    /// Adds a node after the others, as its configuration has it and as it was last known.
    fn add(&mut self, cx: &mut Context, mut config: NodeConfig, mut saved: SavedNode) -> NodeId {
        let id = self.former_ids.remove(&saved.name).unwrap_or(self.id_bound() as NodeId);
        let was_up = saved.service == Service::Up;
        self.follow_config(&mut config, &mut saved, cx.now);
        let inventory = devices::inventory(&self.config, &config, None);
        // Neighbours mostly have the same devices, and then share one inventory.
        let inventory = match self.in_order().last() {
            Some(previous) if *previous.inventory == inventory => previous.inventory.clone(),
            _ => Arc::new(inventory),
        };
        let node = Node {
            id,
            saved: Arc::new(saved),
            config: Arc::new(config),
            inventory,
            responding: false,
            report: None,
            energy: Default::default(),
            load: 0,
            free_memory_mb: None,
            jobs: imbl::OrdSet::new(),
            completing: 0,
            last_busy: cx.now,
        };
        let is_on = node.power == Power::On;
        let is_future = node.service == Service::Future;
        cx.timers.set(Timer::Resume(id), node.resume_after);
        self.table.insert(node);
        if is_on && was_up {
            self.expected.insert(id);
        }
        if is_on && !is_future {
            self.expect_word_from(cx, id);
        }
        self.count_turn(id);
        self.spec_changed(cx, id);
        id
    }

    /// Gives a node's configuration scontrol's edits, and its state what the configuration says.
    fn follow_config(&self, config: &mut NodeConfig, saved: &mut SavedNode, now: Time) {
        saved.edits.retain(|(key, value)| self.edit_config(config, key, value).is_ok());
        saved.service = match (config.state, saved.service) {
            (NodeState::Down, _) => Service::Down,
            (NodeState::Future, Service::Future) => Service::Future,
            (_, Service::Up | Service::Future) => Service::Unknown,
            (_, service) => service,
        };
        saved.drain |= matches!(config.state, NodeState::Drain | NodeState::Fail);
        saved.failing |= config.state == NodeState::Fail;
        if saved.reason.is_none() && matches!(config.state, NodeState::Down | NodeState::Drain | NodeState::Fail) {
            saved.reason = config.reason.as_deref().map(|text| self.own_reason(text, now));
        }
        if !self.saves_power() && config.state != NodeState::Cloud {
            saved.power = Power::On;
        }
        saved.comment = saved.comment.take().or_else(|| config.comment.clone());
        saved.extra = saved.extra.take().or_else(|| config.extra.clone());
    }

    /// Applies one word of scontrol that overrides slurm.conf. The key is in lower case.
    fn edit_config(&self, config: &mut NodeConfig, key: &str, value: &str) -> Result<(), Refusal> {
        let parsed = |slurm_key: &str| -> Result<NodeConfig, Refusal> {
            let line = format!("NodeName={} {slurm_key}=\"{value}\"", config.name);
            let nodes = self.config.dynamic_nodes(&line);
            let nodes =
                nodes.map_err(|cause| Refusal::new(format!("Invalid input: {key}={value}")).note(cause.to_string()))?;
            nodes.into_iter().next().ok_or_else(|| Refused::NodeName.into())
        };
        match key {
            "nodeaddr" => config.address = value.into(),
            "nodehostname" => config.hostname = value.into(),
            "weight" => Arc::make_mut(&mut config.spec).weight = parsed("Weight")?.weight,
            "gres" => Arc::make_mut(&mut config.spec).gres = parsed("Gres")?.gres.clone(),
            _ => Arc::make_mut(&mut config.spec).features = parsed("Features")?.features.clone(),
        }
        Ok(())
    }

    /// Changes what is stored of a node.
    fn edit(&mut self, id: NodeId, edit: impl FnOnce(&mut SavedNode)) {
        self.annotate(id, |node| edit(Arc::make_mut(&mut node.saved)));
        self.unsaved.insert(id);
        if self.get(id).is_some_and(|node| node.service == Service::Down) && self.expected.remove(&id) {
            self.changes.is_one_less_awaited = true;
        }
    }

    /// Changes what is not stored.
    fn annotate(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        if let Some(node) = self.table.get_mut(id) {
            edit(Arc::make_mut(node));
        }
    }

    fn spec_changed(&mut self, cx: &mut Context, id: NodeId) {
        self.table.measure(id);
        self.changes.spec.insert(id);
        self.changes.closed_devices.insert(id);
        self.status_changed(cx, id);
    }

    fn status_changed(&mut self, cx: &mut Context, id: NodeId) {
        self.changes.status.insert(id);
        self.set_power_timer(cx, id);
        self.tend_soon(id);
    }

    pub fn take_changes(&mut self) -> NodeChanges {
        std::mem::take(&mut self.changes)
    }

    /// Whether the node may take work.
    pub fn status(&self, node: &Node) -> Status {
        let is_leaving = node.power_down_wanted && node.jobs.is_empty() && self.saves_power();
        let is_held_back = self.reshuffled.contains(&node.id) || self.retiring.contains(&node.id);
        if !node.takes_jobs() || is_leaving || is_held_back || self.has_leftovers(node.id) {
            Status::Unavailable
        } else if node.power == Power::On {
            Status::Up
        } else if self.saves_power() {
            Status::Asleep
        } else {
            Status::Unavailable
        }
    }

    /// Until when, after a start, nodes that were up and have not dialled are waited for.
    pub fn awaited_until(&self, now: Time) -> Option<Time> {
        (!self.expected.is_empty() && now < self.expected_until).then_some(self.expected_until)
    }

    /// Whether every node is connected, and runs nothing but what the controller has given it.
    pub fn are_all_accounted_for(&self) -> bool {
        self.sessions.len() == self.len() && self.leftovers.is_empty()
    }

    pub fn job_arrived(&mut self, cx: &mut Context, id: NodeId, job: JobId, has_ended: bool) {
        self.annotate(id, |node| {
            node.jobs.insert(job);
            node.completing += u32::from(has_ended);
        });
        self.jobs_changed(cx, id);
    }

    fn jobs_changed(&mut self, cx: &mut Context, id: NodeId) {
        if self.get(id).is_some_and(|node| node.power_down_wanted) {
            self.changes.status.insert(id);
        }
        self.set_power_timer(cx, id);
    }

    /// One of its jobs has ended, and is being cleaned away.
    pub fn job_ended(&mut self, id: NodeId) {
        self.annotate(id, |node| node.completing += 1);
    }

    pub fn job_left(&mut self, cx: &mut Context, id: NodeId, job: JobId, has_ended: bool) {
        self.short_leases.job_left(id, job);
        self.annotate(id, |node| {
            if node.jobs.remove(&job).is_some() && has_ended {
                node.completing = node.completing.saturating_sub(1);
            }
            node.last_busy = cx.now;
        });
        self.tend_soon(id);
        // A draining node is drained once its last job has left.
        let is_drained = self.get(id).is_some_and(|node| node.drain);
        if self.get(id).is_some_and(|node| node.jobs.is_empty()) && (self.reshuffled.remove(&id) || is_drained) {
            self.changes.status.insert(id);
        }
        self.jobs_changed(cx, id);
    }

    /// A reason in the controller's own name.
    fn own_reason(&self, text: &str, time: Time) -> NodeReason {
        NodeReason { text: text.into(), user: self.config.slurm_user.clone(), uid: 0, time }
    }

    /// An administrator's reason is not overwritten.
    fn drain_because(&mut self, cx: &mut Context, id: NodeId, text: &str) {
        if self.get(id).is_none_or(|node| node.drain) {
            return;
        }
        cx.log_error(format!("node {} is drained: {text}", self.name(id)));
        let reason = self.own_reason(text, cx.now);
        self.edit(id, |node| {
            node.drain = true;
            node.reason.get_or_insert(reason);
        });
        self.status_changed(cx, id);
    }

    /// `failure` is set if the node, and not the step's program, was at fault.
    pub fn note_step_outcome(&mut self, cx: &mut Context, id: NodeId, failure: Option<&str>) {
        let earlier = self.failures_in_a_row.remove(&id).unwrap_or(0);
        let Some(cause) = failure else { return };
        if earlier + 1 >= MOST_FAILURES_IN_A_ROW {
            self.drain_for_fault(cx, id, &format!("Steps keep failing: {cause}"));
        } else {
            self.failures_in_a_row.insert(id, earlier + 1);
        }
    }

    /// Puts a node back in service, as far as an administrator can.
    fn resume(&mut self, cx: &mut Context, id: NodeId) {
        let is_responding = self.session(id).is_some();
        self.edit(id, |node| {
            node.drain = false;
            node.failing = false;
            node.reason = None;
            node.resume_after = None;
            node.service = if is_responding { Service::Up } else { Service::Unknown };
            node.power_down_wanted = false;
            node.failed_to_start = false;
            node.actions.down = None;
        });
        if self.get(id).is_some_and(|node| node.power == Power::PoweringDown) {
            self.finish_power_down(cx, id);
        }
        cx.timers.set(Timer::Resume(id), None);
        if self.get(id).is_some_and(|node| node.power == Power::On) {
            self.expect_word_from(cx, id);
        }
        self.status_changed(cx, id);
    }

    /// Follows a step of the clock, so that it counts as no time silent, idle or booting.
    pub fn follow_clock(&mut self, step_ms: i64, seconds: i64) {
        self.liveness.follow_clock(step_ms);
        self.expected_until += seconds;
        for node in self.in_order().clone() {
            self.annotate(node.id, |node| node.last_busy += seconds);
            self.shift_upkeep(node.id, seconds);
            if matches!(node.power, Power::PoweringUp | Power::PoweringDown) {
                self.edit(node.id, |node| node.power_since += seconds);
            }
        }
    }

    /// Takes over the connections of the nodes before a rebuild, and what they had said. `old_cx` has their
    /// timers. The nodes may have been numbered anew.
    pub fn take_over(&mut self, cx: &mut Context, old: Self, old_cx: &Context) {
        let ids = self.table.ids.clone();
        let new_id = |id: NodeId| ids.get(&old.table.get(id)?.name).copied();
        self.expected.clear();
        for (&session, &node) in &old.sessions {
            match new_id(node) {
                Some(id) => self.open_session(cx, session, id),
                None => cx.effect(Effect::Disconnect(session)),
            }
        }
        self.leftovers = old.leftovers.iter().filter_map(|&(node, job)| Some((new_id(node)?, job))).collect();
        self.reshuffled = old.reshuffled.iter().filter_map(|&node| new_id(node)).collect();
        self.liveness = old.liveness.renumbered(new_id);
        self.power.rates = old.power.rates;
        for (program, nodes) in old.power.due {
            self.power.due.insert(program, nodes.into_iter().filter_map(new_id).collect());
        }
        for before in old.table.iter() {
            let Some(id) = new_id(before.id) else { continue };
            self.annotate(id, |node| {
                node.responding = before.responding;
                node.report = before.report.clone();
                node.energy = before.energy;
                node.last_busy = before.last_busy;
                node.load = before.load;
                node.free_memory_mb = before.free_memory_mb;
                if node.responding && node.service == Service::Unknown {
                    Arc::make_mut(&mut node.saved).service = Service::Up;
                }
            });
            if self.get(id).is_some_and(|node| node.edits != before.edits) {
                self.unsaved.insert(id);
            }
            // The time that a node has been silent goes on counting.
            if let Some(due) = cx.timers.get(Timer::Silence(id)).and(old_cx.timers.get(Timer::Silence(before.id))) {
                cx.timers.set(Timer::Silence(id), due);
            }
            self.take_inventory(cx, id, false);
            self.status_changed(cx, id);
        }
    }

    pub fn save(&mut self, cx: &mut Context) {
        for id in std::mem::take(&mut self.unsaved) {
            if let Some(node) = self.get(id) {
                cx.store(Change::Node(node.clone()));
            }
        }
    }

    /// Adds the nodes to a state as a restart would find it.
    pub fn export(&self, saved: &mut Saved) {
        saved.epoch = self.epoch;
        saved.secret = self.secret.clone();
        saved.exclusions = self.exclusion_edits().to_vec();
        saved.nodes = self.iter().map(|node| SavedNode::clone(&node.saved)).collect();
    }

    /// What is kept up piecemeal, to compare with the same built afresh.
    pub fn indexes(&self) -> impl PartialEq + Debug + '_ {
        self.iter().map(|node| (&node.name, (&node.config, &node.jobs, node.completing))).collect::<BTreeMap<_, _>>()
    }
}

/// For a node of which nothing is stored.
fn unheard_of(config: &NodeConfig, now: Time) -> SavedNode {
    SavedNode {
        name: config.name.as_str().into(),
        service: if config.state == NodeState::Future { Service::Future } else { Service::Unknown },
        power: if config.state == NodeState::Cloud { Power::Off } else { Power::On },
        power_since: now,
        ..SavedNode::default()
    }
}
