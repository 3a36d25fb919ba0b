//! `scontrol create`, `update` and `delete` for nodes, and nodes that add themselves.

use std::sync::Arc;

use conf::{NodeConfig, NodeState};
use proto::control::{Reply, Settings, Verb};
use proto::node::Registration;
use proto::{Caller, Refusal};
use select_tres::NodeId;

use super::Core;
use super::settings::{self, Setting};
use super::timers::Timer;
use crate::model::{Node, NodeReason, Power, Service};
use crate::{Change, devices};

const NAME_KEYS: &[&str] = &["nodename", "node", "nodes"];

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Down,
    Drain,
    Fail,
    Undrain,
    Resume,
    Future,
    PowerUp,
    PowerDown,
    PowerDownSoon,
    PowerDownNow,
}

/// What one `scontrol update` does to each of its nodes.
#[derive(Default)]
struct Update {
    order: Option<Order>,
    reason: Option<String>,
    resume_after: Option<Option<i64>>,
    comment: Option<Option<String>>,
    extra: Option<Option<String>>,
    edits: Vec<(String, String)>,
}

fn bad_state(cause: impl Into<String>) -> Refusal {
    Refusal::new("Invalid node state specified").note(cause)
}

impl Update {
    fn read(&mut self, setting: &Setting) -> Result<(), Refusal> {
        match setting.key.as_str() {
            "state" => self.order = Some(order(setting)?),
            "reason" => self.reason = setting.text(),
            "resumeafter" => {
                self.resume_after =
                    Some((setting.value != "-1").then(|| setting.number::<u32>()).transpose()?.map(i64::from))
            }
            "comment" => self.comment = Some(setting.text()),
            "extra" => self.extra = Some(setting.text()),
            "features" | "feature" | "availablefeatures" | "activefeatures" => {
                self.edits.push(("features".into(), setting.value.into()))
            }
            "weight" | "gres" | "nodeaddr" | "nodehostname" => {
                self.edits.push((setting.key.clone(), setting.value.into()))
            }
            _ => return Err(setting.unknown("a node")),
        }
        Ok(())
    }
}

fn order(setting: &Setting) -> Result<Order, Refusal> {
    Ok(match setting.value.to_ascii_uppercase().as_str() {
        "DOWN" => Order::Down,
        "DRAIN" | "DRAINED" | "DRAINING" => Order::Drain,
        "FAIL" | "FAILING" => Order::Fail,
        "UNDRAIN" => Order::Undrain,
        "RESUME" | "IDLE" => Order::Resume,
        "FUTURE" => Order::Future,
        "POWER_UP" => Order::PowerUp,
        "POWER_DOWN" => Order::PowerDown,
        "POWER_DOWN_ASAP" => Order::PowerDownSoon,
        "POWER_DOWN_FORCE" => Order::PowerDownNow,
        _ => {
            return Err(setting
                .invalid("the states are DOWN, DRAIN, FAIL, UNDRAIN, RESUME, IDLE, FUTURE, POWER_UP and POWER_DOWN"));
        }
    })
}

impl Core {
    pub(super) fn administer_nodes(
        &mut self,
        caller: &Caller,
        verb: Verb,
        settings: &Settings,
    ) -> Result<Reply, Refusal> {
        if verb == Verb::Create {
            return self.create_nodes(settings).map(|()| Reply::Done);
        }
        let ids = self.select_nodes(settings::find(settings, NAME_KEYS).unwrap_or_default())?;
        if verb == Verb::Delete {
            return self.delete_nodes(&ids).map(|()| Reply::Done);
        }
        let mut update = Update::default();
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            update.read(&setting)?;
        }
        let nodes: Vec<Arc<Node>> = ids.iter().filter_map(|&id| self.state.node(id).cloned()).collect();
        let checked =
            nodes.iter().enumerate().map(|(index, node)| self.check_update_of(node, &update, index, nodes.len()));
        for (node, (config, edits)) in nodes.iter().zip(checked.collect::<Result<Vec<_>, _>>()?) {
            self.update_node(caller, node, &update, config, edits);
        }
        if matches!(update.order, Some(Order::Resume | Order::Undrain)) {
            self.keep_unfit_drained(&nodes)?;
        }
        Ok(Reply::Done)
    }

    /// `ResumeAfter` has passed.
    pub(super) fn resume_fell_due(&mut self, id: NodeId) {
        self.resume_node(id);
        let Some(node) = self.state.node(id).cloned() else { return };
        if self.keep_unfit_drained(std::slice::from_ref(&node)).is_err() {
            self.log_info(format!("{} stays drained after its ResumeAfter, since it still cannot run jobs", node.name));
        }
    }

    /// A node whose daemon still says that it cannot run jobs is drained again. The others stay in service.
    fn keep_unfit_drained(&mut self, nodes: &[Arc<Node>]) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        for node in nodes.iter().filter(|node| node.responding) {
            if let Some(problem) = node.report.as_ref().and_then(|report| report.problem.as_ref()) {
                self.drain_for_fault(node.id, problem);
                outcome = outcome.and(Err(bad_state(format!("{} stays drained: {problem}", node.name))));
            }
        }
        outcome
    }

    /// A hostlist in its own order, or else node sets and `ALL`.
    fn select_nodes(&self, list: &str) -> Result<Vec<NodeId>, Refusal> {
        let ids = self.node_ids(list).or_else(|refusal| {
            let selector = self
                .state
                .config
                .selector(list)
                .ok()
                .filter(|selector| selector.names().all(|name| self.state.node_ids.contains_key(name)));
            let selector = selector.ok_or(refusal)?;
            Ok::<_, Refusal>(
                self.state.nodes.iter().filter(|node| selector.matches(&node.config)).map(|node| node.id).collect(),
            )
        })?;
        if ids.is_empty() { Err(Refusal::new("Invalid node name specified").note("no node is named")) } else { Ok(ids) }
    }

    /// The node's new configuration, and the words that make it.
    fn check_update_of(
        &self,
        node: &Node,
        update: &Update,
        index: usize,
        count: usize,
    ) -> Result<(NodeConfig, Settings), Refusal> {
        match update.order {
            Some(Order::Down | Order::Drain | Order::Fail) if update.reason.is_none() && node.reason.is_none() => {
                return Err(Refusal::new("You must specify a reason when DOWNING or DRAINING a node. Request denied"));
            }
            Some(Order::Future) if !node.jobs.is_empty() => return Err(bad_state(format!("{} has jobs", node.name))),
            Some(Order::PowerUp | Order::PowerDown | Order::PowerDownSoon | Order::PowerDownNow)
                if !self.saves_power() =>
            {
                return Err(bad_state("ResumeProgram and SuspendProgram are not set"));
            }
            _ => {}
        }
        let (mut config, mut edits) = (NodeConfig::clone(&node.config), node.edits.clone());
        for (key, value) in &update.edits {
            let one_each = key
                .starts_with("node")
                .then(|| conf::hostlist::expand(value).ok())
                .flatten()
                .filter(|all| all.len() == count);
            let value = one_each.and_then(|all| all.into_iter().nth(index)).unwrap_or_else(|| value.clone());
            self.edit_config(&mut config, key, &value)?;
            edits.retain(|(earlier, _)| earlier != key);
            edits.push((key.clone(), value));
        }
        if update.edits.iter().any(|(key, _)| key == "gres") {
            self.check_gres(node, &config)?;
        }
        Ok((config, edits))
    }

    /// Refuses a `Gres=` that would not come true.
    fn check_gres(&self, node: &Node, config: &NodeConfig) -> Result<(), Refusal> {
        let whole = self.whole_inventory(node);
        let present = whole.totals();
        for name in config.gres.iter().map(|spec| &spec.name) {
            if !self.state.config.gres_types.contains(name) && !present.iter().any(|(own, ..)| own == name) {
                return Err(Refusal::new("Invalid generic resource (gres) specification")
                    .note(format!("GresTypes does not list {name}")));
            }
        }
        let inventory = devices::updated(whole, &config.gres);
        if let Some((resource, count)) = devices::mismatch(&inventory, &config.gres) {
            return Err(Refusal::new("Invalid generic resource (gres) specification").note(format!(
                "{} would still have {resource}:{count}; for other devices, edit slurm.conf and gres.conf, or use \
                 `trestle gpus drain`",
                node.name
            )));
        }
        if !node.jobs.is_empty() && inventory.devices != node.inventory.devices {
            return Err(Refusal::busy().note(format!("{} has jobs, so its devices cannot change", node.name)));
        }
        Ok(())
    }

    fn update_node(&mut self, caller: &Caller, before: &Node, update: &Update, config: NodeConfig, edits: Settings) {
        let (id, now) = (before.id, self.now);
        let reason = update.reason.clone().map(|text| NodeReason {
            text,
            user: caller.user.clone(),
            uid: caller.uid,
            time: now,
        });
        self.edit_node(id, |node| {
            (node.config, node.edits) = (Arc::new(config), edits);
            node.reason = reason.or(node.reason.take());
            node.comment = update.comment.clone().unwrap_or(node.comment.take());
            node.extra = update.extra.clone().unwrap_or(node.extra.take());
            node.resume_after =
                update.resume_after.map_or(node.resume_after, |seconds| seconds.map(|seconds| now + seconds));
        });
        self.timers.set(Timer::Resume(id), self.state.node(id).and_then(|node| node.resume_after));
        if !update.edits.is_empty() {
            self.take_inventory(id, false);
            self.spec_changed(id);
            self.sort_into_partitions(id);
            self.review_queue();
        }
        if let Some(order) = update.order {
            self.obey(id, order);
            self.availability_changed(id);
        }
    }

    fn obey(&mut self, id: NodeId, order: Order) {
        match order {
            Order::Down => {
                self.edit_node(id, |node| node.service = Service::Down);
                self.give_up_jobs_on(id);
            }
            Order::Drain | Order::Fail => {
                self.edit_node(id, |node| (node.drain, node.failing) = (true, order == Order::Fail))
            }
            Order::Undrain => self.edit_node(id, |node| {
                (node.drain, node.failing) = (false, false);
                node.reason = node.reason.take().filter(|_| node.is_down());
            }),
            Order::Resume => self.resume_node(id),
            Order::Future => self.edit_node(id, |node| node.service = Service::Future),
            Order::PowerUp => self.power_up(id),
            Order::PowerDown | Order::PowerDownSoon => {
                self.edit_node(id, |node| {
                    (node.power_down_wanted, node.drain) = (true, node.drain || order == Order::PowerDownSoon)
                });
            }
            Order::PowerDownNow => {
                self.power_down(id);
                self.give_up_jobs_on(id);
            }
        }
    }

    fn create_nodes(&mut self, settings: &Settings) -> Result<(), Refusal> {
        let quoted = |setting: Setting| format!("{}=\"{}\"", setting.key, setting.value);
        let words: Vec<String> = settings::read(settings).map(quoted).collect();
        let words = words.join(" ");
        let configs =
            self.read_dynamic(&words).map_err(|cause| Refusal::new("Invalid node specification").note(cause))?;
        if let Some(config) = configs.iter().find(|config| self.state.node_named(&config.name).is_some()) {
            return Err(Refusal::new("Node already exists").note(format!("there is a node {}", config.name)));
        }
        if configs.iter().any(|config| !matches!(config.state, NodeState::Future | NodeState::Cloud)) {
            return Err(bad_state("a new node needs State=FUTURE or State=CLOUD"));
        }
        for config in configs {
            self.add_dynamic_node(config, words.clone());
        }
        Ok(())
    }

    fn read_dynamic(&self, words: &str) -> Result<Vec<NodeConfig>, String> {
        let configs = self.state.config.dynamic_nodes(words).map_err(|cause| cause.0)?;
        let added = configs.iter().filter(|config| self.state.node_named(&config.name).is_none()).count();
        match self.state.config.daemons.max_node_count {
            Some(most) if self.state.nodes.len() + added > most as usize => {
                Err(format!("MaxNodeCount allows {most} nodes"))
            }
            _ => Ok(configs),
        }
    }

    fn add_dynamic_node(&mut self, config: NodeConfig, words: String) {
        let id = self.add_node(config, Some(words), None);
        self.dirty.nodes.insert(id);
        self.sort_into_partitions(id);
        self.index_topology();
    }

    /// For `slurmd -Z`: the node is what it found on its host, unless its words say otherwise.
    pub(super) fn add_registered_node(&mut self, registration: &Registration, own_words: &str) -> Result<(), String> {
        let (report, names) = (&registration.report, |key: &str| own_words.to_ascii_lowercase().contains(key));
        let hardware = report.hardware;
        let mut words = format!(
            "RealMemory={} TmpDisk={} Port={}",
            hardware.memory_mb.max(1),
            hardware.tmp_disk_mb,
            registration.port
        );
        if !["cpus=", "sockets", "corespersocket=", "threadspercore="].into_iter().any(names) {
            let (sockets, cores, threads) =
                (hardware.sockets.max(1), hardware.cores_per_socket.max(1), hardware.threads_per_core.max(1));
            words += &format!(" Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}");
        }
        let mut counts = std::collections::BTreeMap::<String, u32>::new();
        for device in report.devices.iter().filter(|_| !names("gres=")) {
            *counts
                .entry(device.type_name.iter().fold(device.name.clone(), |name, kind| format!("{name}:{kind}")))
                .or_default() += 1;
        }
        if !counts.is_empty() {
            words += &format!(
                " Gres={}",
                counts.iter().map(|(name, count)| format!("{name}:{count}")).collect::<Vec<_>>().join(",")
            );
        }
        let words = format!("{words} {own_words} NodeName={}", registration.name);
        let config = self.read_dynamic(&words)?.into_iter().find(|config| config.name == registration.name);
        let mut config = config.ok_or("its name is not that of one node")?;
        match self.state.node_named(&registration.name).cloned() {
            None => self.add_dynamic_node(config, words),
            Some(node) if node.dynamic.as_ref() != Some(&words) => {
                node.edits.iter().for_each(|(key, value)| drop(self.edit_config(&mut config, key, value)));
                self.edit_node(node.id, |node| (node.config, node.dynamic) = (Arc::new(config), Some(words)));
                self.spec_changed(node.id);
                self.sort_into_partitions(node.id);
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn delete_nodes(&mut self, ids: &[NodeId]) -> Result<(), Refusal> {
        let nodes: Vec<Arc<Node>> = ids.iter().filter_map(|&id| self.state.node(id).cloned()).collect();
        if let Some(node) = nodes.iter().find(|node| node.dynamic.is_none()) {
            return Err(bad_state(format!(
                "{} is in slurm.conf; remove it there and run scontrol reconfigure",
                node.name
            )));
        }
        if let Some(node) = nodes.iter().find(|node| !node.jobs.is_empty() || node.power == Power::PoweringUp) {
            return Err(Refusal::busy().note(format!("{} has jobs, or is powering up", node.name)));
        }
        let mut saved = self.export();
        saved.nodes.retain(|saved| nodes.iter().all(|node| *node.name != saved.name));
        self.rebuild(self.state.config.clone(), saved)?;
        self.output.changes.extend(nodes.iter().map(|node| Change::NodeGone(node.name.clone())));
        Ok(())
    }
}
