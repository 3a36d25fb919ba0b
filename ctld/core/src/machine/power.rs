//! Powering idle nodes down, and up again when a job needs them.

use std::collections::{BTreeMap, BTreeSet};

use proto::Time;
use select_tres::{NodeId, NodeSet};

use super::timers::Timer;
use super::{Core, Effect, PowerProgram};
use crate::model::{Node, Power, Service};

#[derive(Default)]
pub(super) struct PowerPlan {
    /// Nodes that a program has yet to be run for.
    wanted: BTreeMap<PowerProgram, BTreeSet<NodeId>>,
    /// For each program, the minute and how many nodes it was run for in it.
    rates: BTreeMap<PowerProgram, (Time, u32)>,
    /// From SuspendExcNodes and SuspendExcParts: sets of nodes, and how many idle ones of each stay up.
    pub kept_up: Vec<(NodeSet, Option<u32>)>,
}

impl PowerPlan {
    /// Takes over what another plan had yet to do, for nodes that have been numbered anew.
    pub fn carry_over(&mut self, earlier: Self, id: impl Fn(NodeId) -> Option<NodeId>) {
        self.rates = earlier.rates;
        self.wanted = earlier
            .wanted
            .into_iter()
            .map(|(program, nodes)| (program, nodes.into_iter().filter_map(&id).collect()))
            .collect();
    }
}

/// A node's times: the largest that its partitions set, or else the cluster's.
struct PowerTimes {
    idle: Option<u32>,
    resume: u32,
    suspend: u32,
}

impl Core {
    fn power_times(&self, node: NodeId) -> PowerTimes {
        let power = &self.state.config.power;
        let partitions = || self.state.partitions.iter().filter(move |partition| partition.nodes.contains(node));
        let idle = partitions()
            .filter_map(|partition| partition.config.suspend_time_secs)
            .max_by_key(|time| time.unwrap_or(u32::MAX));
        let resume = partitions().filter_map(|partition| partition.config.resume_timeout_secs).max();
        let suspend = partitions().filter_map(|partition| partition.config.suspend_timeout_secs).max();
        PowerTimes {
            idle: idle.unwrap_or(power.suspend_time_secs),
            resume: resume.unwrap_or(power.resume_timeout_secs),
            suspend: suspend.unwrap_or(power.suspend_timeout_secs),
        }
    }

    pub(super) fn saves_power(&self) -> bool {
        self.state.config.power.resume_program.is_some() && self.state.config.power.suspend_program.is_some()
    }

    pub(super) fn set_power_timer(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id).filter(|_| self.saves_power()) else { return };
        let time = match node.power {
            Power::Off => None,
            Power::PoweringUp => Some(node.power_since + i64::from(self.power_times(id).resume)),
            Power::PoweringDown => Some(node.power_since + i64::from(self.power_times(id).suspend)),
            Power::On if !node.jobs.is_empty() || node.service == Service::Future => None,
            Power::On if node.power_down_wanted => Some(self.now),
            Power::On => self.power_times(id).idle.map(|seconds| node.last_busy + i64::from(seconds)),
        };
        self.timers.set(Timer::Power(id), time);
    }

    pub(super) fn power_timer_fired(&mut self, id: NodeId) {
        let Some(node) = self.state.node(id).cloned() else { return };
        match node.power {
            Power::On if !node.jobs.is_empty() => {}
            Power::On if !node.power_down_wanted && self.stays_up(&node) => {
                self.timers.set(Timer::Power(id), self.now + 60)
            }
            Power::On => self.power_down(id),
            Power::PoweringDown => self.set_power(id, Power::Off),
            Power::PoweringUp => {
                self.log_error(format!("node {} did not register within ResumeTimeout", node.name));
                let reason = self.own_reason("ResumeTimeout reached");
                self.edit_node(id, |node| (node.service, node.reason) = (Service::Down, Some(reason)));
                self.set_power(id, Power::Off);
                self.want(PowerProgram::ResumeFail, id);
                self.give_up_jobs_on(id);
            }
            Power::Off => {}
        }
    }

    fn stays_up(&self, node: &Node) -> bool {
        let in_state = |word: &String| match word.as_str() {
            "DOWN" => node.is_down(),
            "DRAIN" => node.drain,
            "FAIL" => node.failing,
            "NOT_RESPONDING" => !node.responding,
            "DYNAMIC_NORM" => node.dynamic.is_some(),
            "CLOUD" => node.config.state == conf::NodeState::Cloud,
            _ => false,
        };
        let is_spare = |id: &NodeId| {
            self.state.node(*id).is_some_and(|n| n.power == Power::On && n.jobs.is_empty() && n.takes_jobs())
        };
        let keeps = |(set, count): &(NodeSet, Option<u32>)| {
            set.contains(node.id) && count.is_none_or(|count| set.iter().filter(is_spare).nth(count as usize).is_none())
        };
        self.state.config.power.suspend_exc_states.iter().any(in_state) || self.power.kept_up.iter().any(keeps)
    }

    fn set_power(&mut self, id: NodeId, power: Power) {
        let now = self.now;
        self.edit_node(id, |node| (node.power, node.power_since) = (power, now));
        self.availability_changed(id);
    }

    pub(super) fn power_up(&mut self, id: NodeId) {
        if self.state.node(id).is_some_and(|node| node.power == Power::Off) {
            self.set_power(id, Power::PoweringUp);
            self.want(PowerProgram::Resume, id);
        }
    }

    pub(super) fn power_down(&mut self, id: NodeId) {
        let forgive = self.state.config.power.idle_on_node_suspend;
        self.edit_node(id, |node| {
            // POWER_DOWN_ASAP drained it only to get here.
            if forgive || (node.power_down_wanted && node.reason.is_none()) {
                (node.drain, node.failing, node.reason) = (false, false, None);
            }
            if forgive || !node.is_down() {
                node.service = Service::Unknown;
            }
            node.power_down_wanted = false;
        });
        self.set_power(id, Power::PoweringDown);
        self.disconnect(id);
        self.want(PowerProgram::Suspend, id);
    }

    pub(super) fn want(&mut self, program: PowerProgram, node: NodeId) {
        self.power.wanted.entry(program).or_default().insert(node);
    }

    /// After a restart nobody knows whether they ran, and both must bear being run twice.
    pub(super) fn run_power_programs_again(&mut self) {
        for node in self.state.nodes.clone() {
            match node.power {
                Power::PoweringUp => self.want(PowerProgram::Resume, node.id),
                Power::PoweringDown => self.want(PowerProgram::Suspend, node.id),
                Power::On | Power::Off => {}
            }
        }
    }

    /// Runs each program once for all the nodes that want it, within ResumeRate and SuspendRate.
    pub(super) fn run_power_programs(&mut self) {
        let minute = self.now / 60;
        for (program, mut nodes) in std::mem::take(&mut self.power.wanted) {
            let rate = match program {
                PowerProgram::Resume => self.state.config.power.resume_rate,
                PowerProgram::Suspend => self.state.config.power.suspend_rate,
                PowerProgram::ResumeFail => 0,
            };
            let used = self.power.rates.get(&program).filter(|(when, _)| *when == minute).map_or(0, |&(_, used)| used);
            let allowed = if rate == 0 { usize::MAX } else { rate.saturating_sub(used) as usize };
            let batch: Vec<NodeId> = std::iter::from_fn(|| nodes.pop_first()).take(allowed).collect();
            self.power.rates.insert(program, (minute, used + batch.len() as u32));
            if !nodes.is_empty() {
                self.timers.set(Timer::PowerRate, (minute + 1) * 60);
                self.power.wanted.insert(program, nodes);
            }
            if batch.is_empty() {
                continue;
            }
            // A timeout runs from when the program is run, which the rate may have put off.
            let now = self.now;
            for &node in batch
                .iter()
                .filter(|&&id| self.state.node(id).is_some_and(|node| node.power_since != now))
                .collect::<Vec<_>>()
            {
                self.edit_node(node, |node| node.power_since = now);
                self.set_power_timer(node);
            }
            let nodelist = conf::hostlist::compress(batch.iter().map(|&node| self.node_name(node)));
            self.output.effects.push(Effect::Power { program, nodelist });
        }
    }
}
