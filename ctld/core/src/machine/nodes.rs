//! Keeping the selector's picture of the nodes true.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use conf::{NodeConfig, NodeState};
use proto::Refusal;
use select_tres::{Hardware, NodeId, NodeSpec, Status};

use super::Core;
use super::timers::Timer;
use crate::accounts::{Tres, TresName};
use crate::model::{Node, NodeReason, Power, Service};
use crate::{SavedNode, devices};

/// A node that fails this many steps in a row is drained, so that it does not eat the queue.
const MOST_FAILURES_IN_A_ROW: u32 = 3;

#[derive(Default)]
pub(super) struct Troubles {
    failures_in_a_row: BTreeMap<NodeId, u32>,
    /// Nodes whose devices changed places under running jobs. They take no new job until those are gone.
    pub reshuffled: BTreeSet<NodeId>,
}

fn spec_of(node: &Node) -> NodeSpec {
    let config = &node.config;
    let cores = config.cores().max(1);
    // `CPUs=` may count threads, cores or sockets.
    let cores_per_socket = if config.cpus < cores { 1 } else { config.cores_per_socket };
    let threads_per_core = (config.cpus / cores).max(1);
    let hardware = Hardware {
        sockets: config.sockets,
        cores_per_socket,
        threads_per_core,
        memory_mb: config.memory_mb,
        tmp_disk_mb: config.tmp_disk_mb,
        reserved_cores: config.core_spec_count,
        reserved_cpus: config
            .cpu_spec_list
            .iter()
            .map(|cpu| cpu * threads_per_core / config.threads_per_core.max(1))
            .collect(),
        reserved_memory_mb: config.mem_spec_limit_mb,
        restricted_cores_per_gpu: config.restricted_cores_per_gpu,
    };
    NodeSpec { hardware, inventory: node.inventory.clone(), weight: config.weight, features: config.features.clone() }
}

pub(super) fn capacity_of(node: &Node) -> Tres {
    let mut tres = Tres::of(node.config.cpus.into(), node.config.memory_mb, 1);
    for (name, kind, count) in node.inventory.totals() {
        tres.set(TresName::gres(&name, kind.as_deref()), count);
    }
    tres
}

impl Core {
    /// Adds a node after the others, as its configuration has it and as it was last known.
    pub(super) fn add_node(
        &mut self,
        mut config: NodeConfig,
        dynamic: Option<String>,
        saved: Option<SavedNode>,
    ) -> NodeId {
        let (id, now) = (self.state.nodes.len() as NodeId, self.now);
        let mut saved = saved.unwrap_or_else(|| self.unheard_of(&config));
        saved.edits.retain(|(key, value)| self.edit_config(&mut config, key, value).is_ok());
        let service = match (config.state, saved.service) {
            (NodeState::Down, _) => Service::Down,
            (NodeState::Future, Service::Future) => Service::Future,
            (_, Service::Up | Service::Future) => Service::Unknown,
            (_, service) => service,
        };
        let drained = matches!(config.state, NodeState::Drain | NodeState::Fail);
        let configured_reason = config.reason.as_deref().filter(|_| drained || config.state == NodeState::Down);
        let previous = self.state.nodes.last().map(|node| &node.inventory);
        let inventory = devices::inventory(&self.state.config, &config, None);
        let node = Node {
            id,
            name: config.name.as_str().into(),
            edits: saved.edits,
            dynamic,
            inventory: previous
                .filter(|previous| ***previous == inventory)
                .cloned()
                .unwrap_or_else(|| Arc::new(inventory)),
            service,
            drain: saved.drain || drained,
            failing: saved.failing || config.state == NodeState::Fail,
            power: if self.saves_power() || config.state == NodeState::Cloud { saved.power } else { Power::On },
            power_since: saved.power_since,
            power_down_wanted: saved.power_down_wanted,
            reason: saved.reason.or_else(|| configured_reason.map(|text| self.own_reason(text))),
            resume_after: saved.resume_after,
            comment: saved.comment.or_else(|| config.comment.clone()),
            extra: saved.extra.or_else(|| config.extra.clone()),
            responding: false,
            daemon: saved.daemon.map(Arc::new),
            report: None,
            load: 0,
            free_memory_mb: None,
            closed_devices: saved.closed_devices,
            jobs: imbl::OrdSet::new(),
            completing: 0,
            last_busy: now,
            config: Arc::new(config),
        };
        if saved.service == Service::Up && node.power == Power::On {
            self.scheduler.expected_nodes.insert(id);
        }
        let is_expected = node.power == Power::On && service != Service::Future;
        self.timers.set(Timer::Resume(id), node.resume_after);
        Arc::make_mut(&mut self.state.node_ids).insert(node.name.clone(), id);
        self.state.nodes.push_back(Arc::new(node));
        if is_expected {
            self.expect_word_from(id);
        }
        self.spec_changed(id);
        id
    }

    fn unheard_of(&self, config: &NodeConfig) -> SavedNode {
        SavedNode {
            name: String::new(),
            edits: Vec::new(),
            dynamic: None,
            service: if config.state == NodeState::Future { Service::Future } else { Service::Unknown },
            drain: false,
            failing: false,
            power: if config.state == NodeState::Cloud { Power::Off } else { Power::On },
            power_since: self.now,
            power_down_wanted: false,
            reason: None,
            resume_after: None,
            comment: None,
            extra: None,
            daemon: None,
            closed_devices: BTreeMap::new(),
        }
    }

    /// Applies one word of scontrol that overrides slurm.conf. The key is in lower case.
    pub(super) fn edit_config(&self, config: &mut NodeConfig, key: &str, value: &str) -> Result<(), Refusal> {
        let invalid = |cause: conf::Invalid| Refusal::new(format!("Invalid input: {key}={value}")).note(cause.0);
        let parsed = |key: &str| {
            let nodes = self
                .state
                .config
                .dynamic_nodes(&format!("NodeName={} {key}=\"{value}\"", config.name))
                .map_err(invalid)?;
            nodes.into_iter().next().ok_or_else(|| Refusal::new("Invalid node name specified"))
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

    /// Tells the selector of a node's new hardware, devices, weight or features.
    pub(super) fn spec_changed(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id).cloned() else { return };
        self.state.cluster.set_node(id, spec_of(&node));
        // What they hold of devices that the node did not have until now.
        for job in node.jobs.iter().filter_map(|&job| self.job(job)).collect::<Vec<_>>() {
            if let Some(run) = &job.run {
                self.hold_resources(&job, run);
            }
        }
        self.shapes.forget();
        self.scheduler.capacity_changed = true;
        self.closed_changed(id);
        self.availability_changed(id);
    }

    pub(super) fn closed_changed(&mut self, id: NodeId) {
        let places: Vec<u32> =
            self.state.node(id).iter().flat_map(|node| node.closed_devices.keys()).copied().collect();
        self.state.cluster.set_closed(id, &places);
        self.scheduler.nodes_changed();
    }

    pub(super) fn availability_changed(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id) else { return };
        let is_troubled = self.sessions.has_strays(id) || self.troubles.reshuffled.contains(&id);
        let status = match node.power {
            _ if !node.takes_jobs() || is_troubled => Status::Unavailable,
            Power::On => Status::Up,
            _ if self.saves_power() => Status::Asleep,
            _ => Status::Unavailable,
        };
        if self.state.cluster.node(id).is_some_and(|known| known.status() != status) {
            self.state.cluster.set_status(id, status);
            self.scheduler.nodes_changed();
        }
        self.set_power_timer(id);
    }

    pub(super) fn node_use_changed(&mut self, id: NodeId) {
        if self.state.node(id).is_some_and(|node| node.jobs.is_empty()) && self.troubles.reshuffled.remove(&id) {
            self.availability_changed(id);
        }
        self.set_power_timer(id);
    }

    /// A reason in the controller's own name.
    pub(super) fn own_reason(&self, text: &str) -> NodeReason {
        NodeReason { text: text.into(), user: self.state.config.slurm_user.clone(), uid: 0, time: self.now }
    }

    /// An administrator's reason is not overwritten.
    pub(super) fn drain_for_fault(&mut self, id: NodeId, text: &str) {
        if self.state.node(id).is_some_and(|node| !node.drain) {
            self.log_error(format!("node {} is drained: {text}", self.node_name(id)));
            let reason = self.own_reason(text);
            self.edit_node(id, |node| (node.drain, node.reason) = (true, node.reason.take().or(Some(reason))));
            self.availability_changed(id);
        }
    }

    pub(super) fn note_step_outcome(&mut self, id: NodeId, node_failure: Option<&str>) {
        let before = self.troubles.failures_in_a_row.remove(&id).unwrap_or(0);
        match node_failure {
            Some(cause) if before + 1 >= MOST_FAILURES_IN_A_ROW => {
                self.drain_for_fault(id, &format!("Steps keep failing: {cause}"))
            }
            Some(_) => drop(self.troubles.failures_in_a_row.insert(id, before + 1)),
            None => {}
        }
    }

    /// Puts a node back in service, as far as an administrator can.
    pub(super) fn resume_node(&mut self, id: NodeId) {
        self.edit_node(id, |node| {
            (node.drain, node.failing, node.reason, node.resume_after) = (false, false, None, None);
            node.service = if node.responding { Service::Up } else { Service::Unknown };
            node.power_down_wanted = false;
            if node.power == Power::PoweringDown {
                node.power = Power::Off;
            }
        });
        self.timers.set(Timer::Resume(id), None);
        if self.state.node(id).is_some_and(|node| node.power == Power::On) {
            self.expect_word_from(id);
        }
        self.availability_changed(id);
    }
}
