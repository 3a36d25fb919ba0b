//! Running the programs that power nodes up and down, within the rates that are set.

use std::collections::BTreeMap;

use conf::{Location, PowerAction};
use proto::Refusal;
use proto::node::ToNode;
use select_tres::NodeId;

use super::Nodes;
use crate::context::Context;
use crate::io::{Effect, PowerProgram};
use crate::model::{Node, Power};
use crate::timers::Timer;

impl Nodes {
    /// The PowerAction that scontrol named for the node, or else slurm.conf's program.
    pub(super) fn action_for(&self, node: &Node, program: PowerProgram) -> Option<&PowerAction> {
        let power = &self.config.power;
        let (chosen, usual) = match program {
            PowerProgram::Resume => (node.actions.up.as_deref(), &power.resume_program),
            PowerProgram::Suspend => (node.actions.down.as_deref(), &power.suspend_program),
            PowerProgram::ResumeFail => (None, &power.resume_fail_program),
            PowerProgram::Reboot if node.reboot_request.is_none() => (None, &power.reboot_program),
            PowerProgram::Reboot => (node.actions.reboot.as_deref(), &power.reboot_program),
        };
        chosen.and_then(|name| power.action(name)).or(usual.as_ref())
    }

    pub(super) fn runs_on_node(&self, node: &Node, program: PowerProgram) -> bool {
        self.action_for(node, program).is_some_and(|action| action.location == Location::Node)
    }

    /// For scontrol's `Action=`, with the program that it is to stand in for.
    pub(super) fn check_action(&self, name: &str, program: Option<PowerProgram>) -> Result<(), Refusal> {
        let cause = match (self.config.power.action(name), program) {
            (None, _) => format!("slurm.conf has no PowerAction {name}"),
            (_, None) => "an action goes only with scontrol power and scontrol reboot".to_owned(),
            (Some(action), Some(PowerProgram::Resume)) if action.location == Location::Node => {
                format!("{name} has Location=slurmd, and a node that is off can run nothing")
            }
            _ => return Ok(()),
        };
        Err(Refusal::new("Invalid power action").note(cause))
    }

    pub(super) fn queue_program(&mut self, program: PowerProgram, node: NodeId) {
        // A rate may have held the opposite back.
        let opposite = match program {
            PowerProgram::Resume => Some(PowerProgram::Suspend),
            PowerProgram::Suspend => Some(PowerProgram::Resume),
            PowerProgram::ResumeFail | PowerProgram::Reboot => None,
        };
        if let Some(waiting) = opposite.and_then(|opposite| self.power.due.get_mut(&opposite)) {
            waiting.remove(&node);
        }
        self.power.due.entry(program).or_default().insert(node);
    }

    /// A node that powers itself down is told now, while it is still connected.
    pub(super) fn order_power_down(&mut self, cx: &mut Context, id: NodeId) {
        let Some(node) = self.get(id) else { return };
        let own = self.action_for(node, PowerProgram::Suspend).filter(|action| action.location == Location::Node);
        let Some(action) = own.and_then(|action| action.name.clone()) else {
            return self.queue_program(PowerProgram::Suspend, id);
        };
        if self.session(id).is_none() {
            cx.log_error(format!("PowerAction {action} is not run: node {} is not connected", node.name));
        }
        self.send(cx, id, ToNode::PowerDown { action });
        self.spend_rate(cx, PowerProgram::Suspend, 1);
    }

    /// For how many more nodes the program may run in this minute.
    pub(super) fn rate_left(&self, cx: &Context, program: PowerProgram) -> usize {
        let rate = match program {
            PowerProgram::Resume => self.config.power.resume_rate,
            PowerProgram::Suspend => self.config.power.suspend_rate,
            PowerProgram::ResumeFail | PowerProgram::Reboot => 0,
        };
        if rate == 0 { usize::MAX } else { rate.saturating_sub(self.rate_used(cx, program)) as usize }
    }

    fn rate_used(&self, cx: &Context, program: PowerProgram) -> u32 {
        self.power.rates.get(&program).filter(|(minute, _)| *minute == cx.now / 60).map_or(0, |&(_, used)| used)
    }

    fn spend_rate(&mut self, cx: &Context, program: PowerProgram, nodes: u32) {
        let used = self.rate_used(cx, program).saturating_add(nodes);
        self.power.rates.insert(program, (cx.now / 60, used));
    }

    /// After a restart nobody knows whether the programs ran, and both must bear being run twice.
    pub fn repeat_power_programs(&mut self) {
        for node in self.in_order().clone() {
            match node.power {
                Power::PoweringUp => self.queue_program(PowerProgram::Resume, node.id),
                Power::PoweringDown => self.queue_program(PowerProgram::Suspend, node.id),
                Power::On | Power::Off => {}
            }
        }
    }

    /// Runs each program once for all the nodes that need it, within ResumeRate and SuspendRate.
    pub fn run_power_programs(&mut self, cx: &mut Context) {
        for (program, mut nodes) in std::mem::take(&mut self.power.due) {
            let batch: Vec<NodeId> =
                std::iter::from_fn(|| nodes.pop_first()).take(self.rate_left(cx, program)).collect();
            self.spend_rate(cx, program, batch.len() as u32);
            if !nodes.is_empty() {
                self.power.due.insert(program, nodes);
                cx.timers.set(Timer::PowerRate, next_minute(cx));
            }
            // A timeout runs from when the program is run, which the rate may have put off.
            for &id in &batch {
                if self.get(id).is_some_and(|node| node.power_since != cx.now) {
                    self.edit(id, |node| node.power_since = cx.now);
                    self.set_power_timer(cx, id);
                }
            }
            self.run_for(cx, program, &batch);
        }
    }

    fn run_for(&self, cx: &mut Context, program: PowerProgram, batch: &[NodeId]) {
        let mut by_action = BTreeMap::new();
        for node in batch.iter().filter_map(|&id| self.get(id)) {
            if let Some(action) = self.action_for(node, program).filter(|it| it.location == Location::Controller) {
                by_action.entry(&action.name).or_insert_with(|| (action, Vec::new())).1.push(node.id);
            }
        }
        for (action, nodes) in by_action.into_values() {
            cx.effect(Effect::Power { program, action: action.clone(), nodelist: self.hostlist(nodes) });
        }
    }
}

pub(super) fn next_minute(cx: &Context) -> i64 {
    (cx.now / 60 + 1) * 60
}
