//! Powering idle nodes down, and up again when a job needs them.

use std::sync::Arc;

use conf::PartitionConfig;
use select_tres::NodeId;

use super::Nodes;
use super::programs::next_minute;
use crate::context::Context;
use crate::io::PowerProgram;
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

/// How soon scontrol wants a node powered down.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Haste {
    WhenIdle,
    /// It takes no more jobs.
    Asap,
    /// Its jobs are given up.
    Force,
}

impl Nodes {
    /// Call it when the partitions or their nodes have changed: they set power times, and SuspendExcParts names them.
    pub fn follow_partitions(&mut self, partitions: Arc<Vec<Arc<Partition>>>) {
        self.partitions = partitions;
        self.index_exclusions();
    }

    pub(super) fn saves_power(&self) -> bool {
        self.config.power.is_saved()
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
            _ if is_due_to_power_down(node) => Some(cx.now),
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
                let idle = node.suspend_seconds(&self.config, self.partitions_of(id));
                idle.map(|seconds| node.last_busy + i64::from(seconds))
            }
        };
        cx.timers.set(Timer::Power(id), time);
    }

    pub fn power_timer_fired(&mut self, cx: &mut Context, id: NodeId) -> Option<PowerEvent> {
        let node = self.get(id)?.clone();
        match node.power {
            // A reconfiguration that has ended power saving may have yet to reach the node.
            _ if !self.saves_power() => {}
            Power::On if !node.jobs.is_empty() => {}
            Power::On if !node.power_down_wanted && self.stays_up(&node) => self.keep_up_for_now(cx, id),
            // The node must still be connected when its turn comes.
            Power::On
                if self.runs_on_node(&node, PowerProgram::Suspend)
                    && self.rate_left(cx, PowerProgram::Suspend) == 0 =>
            {
                cx.timers.set(Timer::Power(id), next_minute(cx));
            }
            Power::On => {
                self.power_down(cx, id);
                return Some(PowerEvent::PoweringDown);
            }
            _ if is_due_to_power_down(&node) => self.power_down(cx, id),
            Power::PoweringDown => self.finish_power_down(cx, id),
            Power::PoweringUp => {
                cx.log_error(format!("node {} did not register within ResumeTimeout", node.name));
                let reason = self.own_reason("ResumeTimeout reached", cx.now);
                self.edit(id, |node| {
                    node.service = Service::Down;
                    node.reason = Some(reason);
                    node.power_down_wanted = false;
                });
                self.note_node_fault(cx, id, "ResumeTimeout reached");
                self.set_power(cx, id, Power::Off);
                self.edit(id, |node| node.failed_to_start = true);
                self.queue_program(PowerProgram::ResumeFail, id);
                return Some(PowerEvent::BootFailed);
            }
            Power::Off => {}
        }
        None
    }

    pub fn keep_up_for_now(&self, cx: &mut Context, id: NodeId) {
        cx.timers.set(Timer::Power(id), cx.now + KEPT_UP_SECONDS);
    }

    pub(super) fn set_power(&mut self, cx: &mut Context, id: NodeId, power: Power) {
        self.edit(id, |node| {
            node.power = power;
            node.power_since = cx.now;
            node.failed_to_start = false;
            if power != Power::PoweringUp {
                node.actions.up = None;
            }
            if power != Power::PoweringDown && !node.power_down_wanted {
                node.actions.down = None;
            }
            if power == Power::Off {
                node.instance_id = None;
                node.instance_type = None;
            }
        });
        self.status_changed(cx, id);
    }

    pub fn power_up(&mut self, cx: &mut Context, id: NodeId) {
        if self.get(id).is_some_and(|node| node.power == Power::Off) {
            self.start(cx, id, None);
        }
    }

    /// For scontrol. A node that is starting is asked for again; one that is up or going down, only with `force`.
    pub(super) fn order_power_up(&mut self, cx: &mut Context, id: NodeId, action: Option<String>, force: bool) {
        if force || self.get(id).is_some_and(|node| matches!(node.power, Power::Off | Power::PoweringUp)) {
            self.edit(id, |node| node.power_down_wanted = false);
            self.start(cx, id, action);
        }
    }

    fn start(&mut self, cx: &mut Context, id: NodeId, action: Option<String>) {
        self.edit(id, |node| node.actions.up = action);
        self.set_power(cx, id, Power::PoweringUp);
        self.queue_program(PowerProgram::Resume, id);
    }

    pub(super) fn request_power_down(&mut self, cx: &mut Context, id: NodeId, action: Option<String>, haste: Haste) {
        if self.get(id).is_none_or(|node| node.power == Power::PoweringDown) {
            return;
        }
        let reason = self.own_reason("POWER_DOWN_ASAP", cx.now);
        self.edit(id, |node| {
            node.power_down_wanted = true;
            node.actions.down = action;
            if haste == Haste::Asap {
                node.drain = true;
                node.reason.get_or_insert(reason);
            }
        });
        if haste == Haste::Force {
            self.power_down(cx, id);
        }
    }

    pub fn power_down_when_idle(&mut self, cx: &mut Context, id: NodeId) {
        if self.saves_power() && self.get(id).is_some_and(|node| !node.power_down_wanted) {
            self.edit(id, |node| node.power_down_wanted = true);
            self.status_changed(cx, id);
        }
    }

    /// The reason stays until the node is next up, since a cloud's daemons read from it why the node was given up.
    fn power_down(&mut self, cx: &mut Context, id: NodeId) {
        let clears_marks = self.config.power.idle_on_node_suspend;
        // It boots when it is next needed.
        self.drop_reboot_request(id);
        self.call_off_repairs(cx, id);
        self.edit(id, |node| {
            node.reboot = None;
            if clears_marks || (node.power_down_wanted && !node.failing) {
                node.drain = false;
                node.failing = false;
            }
            if clears_marks || !node.is_down() {
                node.service = Service::Unknown;
            }
            node.power_down_wanted = false;
        });
        self.set_power(cx, id, Power::PoweringDown);
        self.order_power_down(cx, id);
    }

    pub(super) fn finish_power_down(&mut self, cx: &mut Context, id: NodeId) {
        self.forget_address(id);
        self.set_power(cx, id, Power::Off);
    }
}

/// For a node that is not up. One that is off is powered down again, in case the cloud still has its machine, and the
/// start of one that has been set down is called off.
fn is_due_to_power_down(node: &Node) -> bool {
    node.power_down_wanted && (node.power == Power::Off || (node.power == Power::PoweringUp && node.is_down()))
}
