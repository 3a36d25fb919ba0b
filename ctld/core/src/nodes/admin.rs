//! `scontrol update` for nodes.

use std::sync::Arc;

use conf::NodeConfig;
use proto::control::Settings;
use proto::{Caller, Refusal};
use select_tres::NodeId;

use super::instances::one_each;
use super::power::Haste;
use super::{Nodes, devices};
use crate::context::Context;
use crate::io::PowerProgram;
use crate::model::{NextState, Node, NodeName, NodeReason, Power, Service};
use crate::refusal::Refused;
use crate::settings;
use crate::timers::Timer;

const NAME_KEYS: &[&str] = &["nodename", "node", "nodes"];
const STATES: &str =
    "the states are DOWN, DRAIN, FAIL, UNDRAIN, RESUME, IDLE, FUTURE, POWER_UP, POWER_DOWN and CANCEL_REBOOT";

/// A `State=` of `scontrol update`.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub(crate) enum Order {
    Down,
    #[strum(serialize = "DRAIN", serialize = "DRAINED", serialize = "DRAINING")]
    Drain,
    #[strum(serialize = "FAIL", serialize = "FAILING")]
    Fail,
    Undrain,
    #[strum(serialize = "RESUME", serialize = "IDLE")]
    Resume,
    Future,
    PowerUp,
    PowerUpForce,
    PowerDown,
    PowerDownAsap,
    PowerDownForce,
    /// `scontrol reboot` sends these two.
    Reboot,
    RebootAsap,
    CancelReboot,
}

/// What one `scontrol update` does to each of its nodes. Of the doubled options, the inner `None` clears.
#[derive(Default)]
pub(crate) struct Update {
    pub order: Option<Order>,
    /// `State=RESUME`, which unlike `IDLE` is an error on a node that is in service.
    is_resume: bool,
    /// The PowerAction that carries the order out.
    action: Option<String>,
    reason: Option<String>,
    clears_reason: bool,
    instance_id: Option<String>,
    instance_type: Option<String>,
    next_state: Option<NextState>,
    resume_after: Option<Option<i64>>,
    comment: Option<Option<String>>,
    extra: Option<Option<String>>,
    /// The words that override slurm.conf.
    edits: Settings,
    lists: Lists,
}

/// A node that has passed an update's checks, with its new configuration and the words that make it.
pub(crate) struct Checked {
    pub id: NodeId,
    config: NodeConfig,
    edits: Settings,
    /// Empty text clears these.
    instance_id: Option<String>,
    instance_type: Option<String>,
}

/// The values of an update that may differ from node to node, each with one for every node.
#[derive(Default)]
struct Lists {
    edits: Vec<(String, Vec<String>)>,
    instance_ids: Option<Vec<String>>,
    instance_types: Option<Vec<String>>,
}

impl Update {
    fn read(settings: &Settings) -> Result<Self, Refusal> {
        let mut update = Self::default();
        for setting in settings::read(settings) {
            match setting.key.as_str() {
                key if NAME_KEYS.contains(&key) => {}
                "state" => update.order = Some(setting.value.parse().map_err(|_| setting.invalid(STATES))?),
                "reason" => {
                    update.reason = setting.text();
                    update.clears_reason = update.reason.is_none();
                }
                "action" => update.action = setting.text(),
                "instanceid" => update.instance_id = Some(setting.text().unwrap_or_default()),
                "instancetype" => update.instance_type = Some(setting.text().unwrap_or_default()),
                "nextstate" => {
                    update.next_state =
                        Some(setting.value.parse().map_err(|_| setting.invalid("it is RESUME or DOWN"))?);
                }
                "resumeafter" if setting.value == "-1" => update.resume_after = Some(None),
                "resumeafter" => update.resume_after = Some(Some(setting.number::<u32>()?.into())),
                "comment" => update.comment = Some(setting.text()),
                "extra" => update.extra = Some(setting.text()),
                "features" | "feature" | "availablefeatures" | "activefeatures" => {
                    update.edits.push(("features".into(), setting.value.into()));
                }
                "weight" | "gres" | "nodeaddr" | "nodehostname" => {
                    update.edits.push((setting.key.clone(), setting.value.into()));
                }
                _ => return Err(setting.unknown("a node")),
            }
        }
        update.is_resume = settings::find(settings, &["state"]).is_some_and(|word| word.eq_ignore_ascii_case("RESUME"));
        if update.next_state.is_some() && !update.reboots() {
            return Err(Refused::NodeState.note("NextState goes only with scontrol reboot"));
        }
        Ok(update)
    }

    fn reboots(&self) -> bool {
        matches!(self.order, Some(Order::Reboot | Order::RebootAsap))
    }

    /// Scripts tell by this refusal whether there was anything to resume.
    pub fn check_resume(&self, node: &Node) -> Result<(), Refusal> {
        let is_out_of_service = node.drain || node.is_down() || node.service == Service::Future;
        let is_leaving = node.expects_reboot() || node.power_down_wanted || node.power == Power::PoweringDown;
        if !self.is_resume || is_out_of_service || is_leaving {
            return Ok(());
        }
        Err(Refused::NodeTransition
            .note(format!("{} is neither down nor drained; State=IDLE suits any node", node.name)))
    }

    fn program(&self) -> Option<PowerProgram> {
        match self.order? {
            Order::PowerUp | Order::PowerUpForce => Some(PowerProgram::Resume),
            Order::PowerDown | Order::PowerDownAsap | Order::PowerDownForce => Some(PowerProgram::Suspend),
            Order::Reboot | Order::RebootAsap => Some(PowerProgram::Reboot),
            _ => None,
        }
    }

    fn lists(&self, count: usize) -> Result<Lists, Refusal> {
        let mut edits = Vec::new();
        for (key, value) in &self.edits {
            let values =
                if key.starts_with("node") { one_each(key, value, count)? } else { vec![value.clone(); count] };
            edits.push((key.clone(), values));
        }
        let each =
            |key: &str, list: &Option<String>| list.as_deref().map(|list| one_each(key, list, count)).transpose();
        let instance_ids = each("InstanceId", &self.instance_id)?;
        Ok(Lists { edits, instance_ids, instance_types: each("InstanceType", &self.instance_type)? })
    }

    fn sets(&self, key: &str) -> bool {
        self.edits.iter().any(|(own, _)| own == key)
    }

    /// Whether the nodes are to take no more jobs. Most such orders can also end those that they have.
    pub fn closes_nodes(&self) -> bool {
        use Order::{Down, Drain, Fail, Future, PowerDownAsap, PowerDownForce, PowerUpForce, RebootAsap};
        matches!(
            self.order,
            Some(Down | Drain | Fail | Future | PowerDownAsap | PowerDownForce | PowerUpForce | RebootAsap)
        )
    }

    pub fn changes_weight(&self) -> bool {
        self.sets("weight")
    }

    /// Whether other jobs than before may fit on the nodes.
    pub fn changes_fit(&self) -> bool {
        self.sets("features") || self.sets("gres")
    }
}

impl Nodes {
    /// The nodes that scontrol's words name: a hostlist in its own order, or else node sets and `ALL`.
    pub fn selected(&self, settings: &Settings) -> Result<Vec<NodeId>, Refusal> {
        let list = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let names_only_known = |selector: conf::NodeSelector| selector.names().all(|name| self.id_of(name).is_some());
        let ids = match self.listed(list, &self.config) {
            Ok(ids) => ids,
            Err(_) if self.config.selector(list).is_ok_and(names_only_known) => {
                self.matching(list, &self.config).iter().collect()
            }
            Err(refusal) => return Err(refusal),
        };
        if ids.is_empty() { Err(Refused::NodeName.note("no node is named")) } else { Ok(ids) }
    }

    /// Reads an update, and gives its nodes. Each is to be [checked](Self::check_update) before any is changed.
    pub fn read_update(&self, settings: &Settings) -> Result<(Update, Vec<NodeName>), Refusal> {
        let ids = self.selected(settings)?;
        let mut update = Update::read(settings)?;
        match &update.action {
            Some(name) => self.check_action(name, update.program())?,
            None if update.reboots() => self.check_can_reboot()?,
            None => {}
        }
        update.lists = update.lists(ids.len())?;
        // So that `ALL` can be named, a node that is off is passed over, and so is one with no reboot to cancel.
        let is_concerned = |node: &&Arc<Node>| match update.order {
            Some(Order::Reboot | Order::RebootAsap) => node.power == Power::On && node.service != Service::Future,
            Some(Order::CancelReboot) => node.reboot_request.is_some() && node.reboot.is_none_or(|it| it.for_job),
            _ => true,
        };
        let nodes = ids.iter().filter_map(|&id| self.get(id)).filter(is_concerned);
        if update.order == Some(Order::CancelReboot) && nodes.clone().next().is_none() {
            return Err(
                Refused::NodeTransition.note("no reboot is pending there, and one that was issued cannot be cancelled")
            );
        }
        let names = nodes.map(|node| node.name.clone()).collect();
        Ok((update, names))
    }

    /// For the node at this index of the update's.
    pub fn check_update(&self, update: &Update, name: &str, index: usize) -> Result<Checked, Refusal> {
        let node = self.named(name).ok_or_else(|| Refused::NodeName.note(format!("there is no node {name}")))?;
        let lists = &update.lists;
        match update.order {
            Some(Order::Down | Order::Drain | Order::Fail) if update.reason.is_none() && node.reason.is_none() => {
                return Err(Refused::NoNodeReason.into());
            }
            Some(Order::Future) if !node.jobs.is_empty() => {
                return Err(Refused::NodeState.note(format!("{} has jobs", node.name)));
            }
            Some(
                Order::PowerUp | Order::PowerUpForce | Order::PowerDown | Order::PowerDownAsap | Order::PowerDownForce,
            ) if !self.saves_power() => {
                return Err(Refused::NodeState.note("ResumeProgram and SuspendProgram are not set"));
            }
            _ => {}
        }
        let mut config = NodeConfig::clone(&node.config);
        let mut edits = node.edits.clone();
        for (key, values) in &lists.edits {
            let value = values[index].clone();
            self.edit_config(&mut config, key, &value)?;
            edits.retain(|(earlier, _)| earlier != key);
            edits.push((key.clone(), value));
        }
        if update.sets("gres") {
            self.check_gres(node, &config)?;
        }
        let own = |values: &Option<Vec<String>>| values.as_ref().map(|values| values[index].clone());
        Ok(Checked {
            id: node.id,
            config,
            edits,
            instance_id: own(&lists.instance_ids),
            instance_type: own(&lists.instance_types),
        })
    }

    /// Refuses a `Gres=` that would not come true.
    fn check_gres(&self, node: &Node, config: &NodeConfig) -> Result<(), Refusal> {
        let whole = self.whole_inventory(node);
        let present = whole.totals();
        for name in config.gres.iter().map(|spec| &spec.name) {
            if !self.config.gres_types.contains(name) && !present.iter().any(|(own, ..)| own == name) {
                return Err(Refused::Gres.note(format!("GresTypes does not list {name}")));
            }
        }
        let inventory = devices::updated(whole, &config.gres);
        if let Some((resource, count)) = devices::mismatch(&inventory, &config.gres) {
            return Err(Refused::Gres.note(format!(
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

    /// The node's jobs and its connection are left to the caller.
    pub fn update(&mut self, cx: &mut Context, caller: &Caller, update: &Update, checked: Checked) {
        let Checked { id, config, edits, instance_id, instance_type } = checked;
        let now = cx.now;
        self.annotate(id, |node| node.config = Arc::new(config));
        self.edit(id, |node| {
            node.edits = edits;
            if let Some(text) = &update.reason {
                node.reason =
                    Some(NodeReason { text: text.clone(), user: caller.user.clone(), uid: caller.uid, time: now });
            }
            if update.clears_reason && update.order.is_none() {
                node.reason = None;
            }
            for (field, given) in [(&mut node.instance_id, instance_id), (&mut node.instance_type, instance_type)] {
                if let Some(text) = given {
                    *field = Some(text).filter(|text| !text.is_empty());
                }
            }
            if let Some(comment) = &update.comment {
                node.comment = comment.clone();
            }
            if let Some(extra) = &update.extra {
                node.extra = extra.clone();
            }
            if let Some(seconds) = update.resume_after {
                node.resume_after = seconds.map(|seconds| now + seconds);
            }
            cx.timers.set(Timer::Resume(id), node.resume_after);
        });
        if update.sets("gres") {
            self.take_inventory(cx, id, false);
        }
        if update.changes_fit() || update.changes_weight() {
            self.spec_changed(cx, id);
        }
        if update.sets("features") {
            self.changes.partitions.insert(id);
        }
        if let Some(order) = update.order {
            self.steer_reboot(cx, caller, id, order, update.next_state);
            self.obey(cx, id, order, update.action.clone());
            self.status_changed(cx, id);
        }
    }

    /// What an order means for the node's reboot and repairs. Call it before the order changes the node's state.
    fn steer_reboot(&mut self, cx: &mut Context, caller: &Caller, id: NodeId, order: Order, next: Option<NextState>) {
        let Some(node) = self.get(id).cloned() else { return };
        let reason =
            |text: &str| NodeReason { text: text.into(), user: caller.user.clone(), uid: caller.uid, time: cx.now };
        match order {
            Order::Reboot => self.request_reboot(id, false, next, reason("reboot requested")),
            Order::RebootAsap => self.request_reboot(id, true, next.or(Some(NextState::Resume)), reason("Reboot ASAP")),
            Order::CancelReboot | Order::Resume | Order::Future => self.drop_reboot_request(id),
            // A later drain has a cause of its own, such as a health check that failed as the node booted.
            Order::Drain | Order::Fail if node.reboot_request.is_some() => self.edit(id, |node| {
                let request = node.reboot_request.get_or_insert_default();
                request.drained = false;
                request.next_state.take_if(|next| *next == NextState::Resume);
            }),
            Order::Down if node.reboot.is_some_and(|reboot| !reboot.for_job) => {
                self.edit(id, |node| node.reboot_request.get_or_insert_default().next_state = Some(NextState::Down));
            }
            Order::Down => self.call_off_repairs(cx, id),
            _ => {}
        }
        // A node that is set down while it is idle may only be due for maintenance.
        let is_taken_from_jobs = order == Order::Down && !node.is_down() && !node.jobs.is_empty();
        if is_taken_from_jobs || (order == Order::Fail && !node.failing) {
            self.note_node_fault(cx, id, node.reason.as_ref().map_or("", |reason| &reason.text));
        }
    }

    fn obey(&mut self, cx: &mut Context, id: NodeId, order: Order, action: Option<String>) {
        match order {
            Order::Down => self.edit(id, |node| node.service = Service::Down),
            Order::Drain | Order::Fail => self.edit(id, |node| {
                node.drain = true;
                node.failing = order == Order::Fail;
            }),
            Order::Undrain => self.edit(id, |node| {
                node.drain = false;
                node.failing = false;
                if !node.is_down() {
                    node.reason = None;
                }
            }),
            Order::Resume => self.resume(cx, id),
            Order::Future => self.edit(id, |node| node.service = Service::Future),
            Order::PowerUp | Order::PowerUpForce => self.order_power_up(cx, id, action, order == Order::PowerUpForce),
            Order::PowerDown => self.request_power_down(cx, id, action, Haste::WhenIdle),
            Order::PowerDownAsap => self.request_power_down(cx, id, action, Haste::Asap),
            Order::PowerDownForce => self.request_power_down(cx, id, action, Haste::Force),
            Order::Reboot | Order::RebootAsap => self.edit(id, |node| node.actions.reboot = action),
            Order::CancelReboot => {}
        }
    }

    /// For a node that was put back in service: drains it again if its daemon still says that it cannot run jobs.
    pub fn keep_drained_if_unfit(&mut self, cx: &mut Context, id: NodeId) -> Result<(), Refusal> {
        let report = self.get(id).filter(|node| node.responding).and_then(|node| node.report.clone());
        let Some(problem) = report.as_ref().and_then(|report| report.problem.as_ref()) else { return Ok(()) };
        self.drain_because(cx, id, problem);
        Err(Refused::NodeState.note(format!("{} stays drained: {problem}", self.name(id))))
    }

    /// `ResumeAfter` has passed.
    pub fn resume_fell_due(&mut self, cx: &mut Context, id: NodeId) {
        self.resume(cx, id);
        if self.keep_drained_if_unfit(cx, id).is_err() {
            let name = self.name(id);
            cx.log_info(format!("{name} stays drained after its ResumeAfter, since it still cannot run jobs"));
        }
    }
}
