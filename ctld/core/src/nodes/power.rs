//! Powering idle nodes down, and up again when a job needs them.

use std::sync::Arc;

use conf::{NodeState, PartitionConfig};
use select_tres::{NodeId, NodeSet};

use super::Nodes;
use crate::context::Context;
use crate::io::{Effect, PowerProgram};
use crate::model::{Node, Partition, Power, Service};
use crate::timers::Timer;

/// How long until a node that had to stay up is looked at again.
const KEPT_UP_SECONDS: i64 = 60;

/// What a node's power timer has led to.
#[derive(Debug, PartialEq)]
pub(crate) enum PowerEvent {
    /// Its connection is to be closed.
    PoweringDown,
    /// Its jobs are to be given up.
    BootFailed,
}

impl Nodes {
    /// Call it when the partitions or their nodes have changed: they set power times, and SuspendExcParts names them.
    pub fn follow_partitions(&mut self, partitions: Arc<Vec<Arc<Partition>>>) {
        self.partitions = partitions;
        let power = &self.config.power;
        let listed = power.suspend_exc_nodes.iter().map(|(nodes, count)| (self.matching(nodes, &self.config), *count));
        let partitions =
            self.partitions.iter().filter(|partition| power.suspend_exc_parts.contains(&partition.config.name));
        self.power.kept_up = listed.chain(partitions.map(|partition| (partition.nodes.clone(), None))).collect();
    }

    pub(super) fn saves_power(&self) -> bool {
        self.config.power.resume_program.is_some() && self.config.power.suspend_program.is_some()
    }

    fn partitions_of(&self, id: NodeId) -> impl Iterator<Item = &PartitionConfig> {
        self.partitions.iter().filter(move |partition| partition.nodes.contains(id)).map(|partition| &partition.config)
    }

    /// A node has the longest of each time that its partitions set, or else the cluster's.
    fn longest(&self, id: NodeId, time: fn(&PartitionConfig) -> Option<u32>, default: u32) -> i64 {
        self.partitions_of(id).filter_map(time).max().unwrap_or(default).into()
    }

    pub(super) fn resume_timeout(&self, id: NodeId) -> i64 {
        self.longest(id, |it| it.resume_timeout_secs, self.config.power.resume_timeout_secs)
    }

    pub fn set_power_timer(&self, cx: &mut Context, id: NodeId) {
        if !self.saves_power() {
            return;
        }
        let Some(node) = self.get(id) else { return };
        let power = &self.config.power;
        let time = match node.power {
            Power::Off => None,
            Power::PoweringUp => Some(node.power_since + self.resume_timeout(id)),
            Power::PoweringDown => {
                Some(node.power_since + self.longest(id, |it| it.suspend_timeout_secs, power.suspend_timeout_secs))
            }
            Power::On if !node.jobs.is_empty() || node.service == Service::Future => None,
            Power::On if node.reboot.is_some() || node.faulty_cards.iter().any(|card| card.rung.is_under_repair()) => {
                None
            }
            Power::On if node.power_down_wanted => Some(cx.now),
            Power::On => {
                let idle = self
                    .partitions_of(id)
                    .filter_map(|it| it.suspend_time_secs)
                    .max_by_key(|time| time.unwrap_or(u32::MAX));
                idle.unwrap_or(power.suspend_time_secs).map(|seconds| node.last_busy + i64::from(seconds))
            }
        };
        cx.timers.set(Timer::Power(id), time);
    }

    pub fn power_timer_fired(&mut self, cx: &mut Context, id: NodeId) -> Option<PowerEvent> {
        let node = self.get(id)?.clone();
        match node.power {
            Power::On if !node.jobs.is_empty() => {}
            Power::On if !node.power_down_wanted && self.stays_up(&node) => {
                cx.timers.set(Timer::Power(id), cx.now + KEPT_UP_SECONDS);
            }
            Power::On => {
                self.power_down(cx, id);
                return Some(PowerEvent::PoweringDown);
            }
            Power::PoweringDown => self.set_power(cx, id, Power::Off),
            Power::PoweringUp => {
                cx.log_error(format!("node {} did not register within ResumeTimeout", node.name));
                let reason = self.own_reason("ResumeTimeout reached", cx.now);
                self.edit(id, |node| {
                    node.service = Service::Down;
                    node.reason = Some(reason);
                });
                self.note_node_fault(cx, id, "ResumeTimeout reached");
                self.set_power(cx, id, Power::Off);
                self.queue_program(PowerProgram::ResumeFail, id);
                return Some(PowerEvent::BootFailed);
            }
            Power::Off => {}
        }
        None
    }

    fn stays_up(&self, node: &Node) -> bool {
        let is_in_state = |word: &String| match word.as_str() {
            "DOWN" => node.is_down(),
            "DRAIN" => node.drain,
            "FAIL" => node.failing,
            "NOT_RESPONDING" => !node.responding,
            "DYNAMIC_NORM" => node.dynamic.is_some(),
            "CLOUD" => node.config.state == NodeState::Cloud,
            _ => false,
        };
        let is_idle = |id: &NodeId| {
            self.get(*id).is_some_and(|node| node.power == Power::On && node.jobs.is_empty() && node.takes_jobs())
        };
        let keeps_it = |(set, count): &(NodeSet, Option<u32>)| {
            set.contains(node.id) && count.is_none_or(|count| set.iter().filter(is_idle).nth(count as usize).is_none())
        };
        self.config.power.suspend_exc_states.iter().any(is_in_state) || self.power.kept_up.iter().any(keeps_it)
    }

    pub(super) fn set_power(&mut self, cx: &mut Context, id: NodeId, power: Power) {
        self.edit(id, |node| {
            node.power = power;
            node.power_since = cx.now;
        });
        self.status_changed(cx, id);
    }

    pub(super) fn queue_program(&mut self, program: PowerProgram, node: NodeId) {
        self.power.due.entry(program).or_default().insert(node);
    }

    pub fn power_up(&mut self, cx: &mut Context, id: NodeId) {
        if self.get(id).is_some_and(|node| node.power == Power::Off) {
            self.set_power(cx, id, Power::PoweringUp);
            self.queue_program(PowerProgram::Resume, id);
        }
    }

    pub(super) fn power_down(&mut self, cx: &mut Context, id: NodeId) {
        let clears_marks = self.config.power.idle_on_node_suspend;
        // It boots when it is next needed.
        self.drop_reboot_request(id);
        self.call_off_repairs(cx, id);
        self.edit(id, |node| {
            node.reboot = None;
            // POWER_DOWN_ASAP drained it only to get here.
            if clears_marks || (node.power_down_wanted && node.reason.is_none()) {
                node.drain = false;
                node.failing = false;
                node.reason = None;
            }
            if clears_marks || !node.is_down() {
                node.service = Service::Unknown;
            }
            node.power_down_wanted = false;
        });
        self.set_power(cx, id, Power::PoweringDown);
        self.queue_program(PowerProgram::Suspend, id);
    }

    /// After a restart nobody knows whether the programs ran, and both must bear being run twice.
    pub fn repeat_power_programs(&mut self) {
        for node in self.table.nodes.clone() {
            match node.power {
                Power::PoweringUp => self.queue_program(PowerProgram::Resume, node.id),
                Power::PoweringDown => self.queue_program(PowerProgram::Suspend, node.id),
                Power::On | Power::Off => {}
            }
        }
    }

    /// Runs each program once for all the nodes that need it, within ResumeRate and SuspendRate. Zero is no limit.
    pub fn run_power_programs(&mut self, cx: &mut Context) {
        let minute = cx.now / 60;
        for (program, mut nodes) in std::mem::take(&mut self.power.due) {
            let rate = match program {
                PowerProgram::Resume => self.config.power.resume_rate,
                PowerProgram::Suspend => self.config.power.suspend_rate,
                PowerProgram::ResumeFail | PowerProgram::Reboot => 0,
            };
            let used = self.power.rates.get(&program).filter(|(when, _)| *when == minute).map_or(0, |&(_, used)| used);
            let allowed = if rate == 0 { usize::MAX } else { rate.saturating_sub(used) as usize };
            let batch: Vec<NodeId> = std::iter::from_fn(|| nodes.pop_first()).take(allowed).collect();
            self.power.rates.insert(program, (minute, used + batch.len() as u32));
            if !nodes.is_empty() {
                self.power.due.insert(program, nodes);
                cx.timers.set(Timer::PowerRate, (minute + 1) * 60);
            }
            // A timeout runs from when the program is run, which the rate may have put off.
            for &id in &batch {
                if self.get(id).is_some_and(|node| node.power_since != cx.now) {
                    self.edit(id, |node| node.power_since = cx.now);
                    self.set_power_timer(cx, id);
                }
            }
            if !batch.is_empty() {
                cx.effect(Effect::Power { program, nodelist: self.hostlist(batch) });
            }
        }
    }
}
