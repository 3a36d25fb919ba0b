//! Bringing the nodes in line with a new configuration, one at a time.

use std::sync::Arc;

use conf::{Config, NodeConfig, NodeSpec};
use select_tres::NodeId;

use super::dynamic::Definitions;
use super::{Nodes, exclusions, unheard_of};
use crate::change::Change;
use crate::context::Context;
use crate::model::{Node, Power, SavedNode, Service};
use crate::timers::Timer;

/// What has to be worked out again even for a node whose own line is as it was.
#[derive(Clone, Copy)]
pub(crate) struct Refresh {
    /// Its status and timers, which follow the rules for power, leases and repairs.
    pub status: bool,
    devices: bool,
    /// SlurmdPort, which the nodes that slurm.conf does not list may have taken.
    port: bool,
}

impl Nodes {
    /// Takes up the new rules. Each node has then to be [renewed](Self::renew_listed) or removed.
    pub fn reconfigure(&mut self, cx: &mut Context, config: Arc<Config>) -> Refresh {
        let old = std::mem::replace(&mut self.config, config.clone());
        if !config.power.keep_exclusions && !self.exclusion_edits().is_empty() {
            self.table.exclusion_edits = Arc::default();
            cx.store(Change::Exclusions(Vec::new()));
        }
        let exclusions = exclusions::in_force(&config, &self.table.exclusion_edits);
        let status = exclusions != self.power.exclusions
            || old.power != config.power
            || old.daemons != config.daemons
            || old.extras != config.extras;
        self.power.exclusions = exclusions;
        if self.haste().is_none() {
            self.short_leases = Default::default();
        }
        self.set_pulse(cx);
        let devices = old.gres != config.gres
            || old.extras.attributes != config.extras.attributes
            || old.daemons.config_overrides != config.daemons.config_overrides;
        Refresh { status, devices, port: old.slurmd_port != config.slurmd_port }
    }

    /// For a node of slurm.conf, which may be new. True if that has changed more than its timers.
    pub fn renew_listed(&mut self, cx: &mut Context, config: &NodeConfig, refresh: Refresh) -> bool {
        let Some(node) = self.named(&config.name).cloned() else {
            let id = self.add(cx, config.clone(), unheard_of(config, cx.now));
            self.unsaved.insert(id);
            self.changes.partitions.insert(id);
            return true;
        };
        let mut saved = SavedNode { dynamic: None, ..SavedNode::clone(&node.saved) };
        // A cloud node's address is news from outside, which slurm.conf cannot bring back.
        saved.edits.retain(|(key, _)| key.starts_with("node"));
        self.renew_node(cx, &node, config.clone(), saved, refresh)
    }

    /// The same for a node that made itself, or that scontrol made.
    pub fn renew_dynamic(&mut self, cx: &mut Context, name: &str, refresh: Refresh) -> bool {
        let Some(node) = self.named(name).cloned() else { return false };
        let read_again = if refresh.port { Definitions::default().config_of(&self.config, &node) } else { None };
        let config = read_again.unwrap_or_else(|| NodeConfig::clone(&node.config));
        self.renew_node(cx, &node, config, SavedNode::clone(&node.saved), refresh)
    }

    fn renew_node(
        &mut self,
        cx: &mut Context,
        node: &Node,
        mut config: NodeConfig,
        mut saved: SavedNode,
        refresh: Refresh,
    ) -> bool {
        let id = node.id;
        self.follow_config(&mut config, &mut saved, cx.now);
        // Unlike a controller that starts, this one knows which nodes have registered.
        if saved.service == Service::Unknown && (node.responding || node.service == Service::Up) {
            saved.service = Service::Up;
        }
        let has_new_state = saved != *node.saved;
        let has_new_spec = differ(&config, &node.config);
        if config.features != node.config.features {
            self.changes.partitions.insert(id);
        }
        if config != *node.config {
            self.annotate(id, |node| node.config = Arc::new(config));
        }
        if has_new_state {
            self.edit(id, |node| *node = saved);
        }
        let is_changed = has_new_state || has_new_spec || refresh.devices;
        if is_changed {
            self.take_inventory(cx, id, false);
        }
        if has_new_spec {
            self.spec_changed(cx, id);
        }
        if is_changed || refresh.status {
            self.follow_timeouts(cx, id);
            self.status_changed(cx, id);
        }
        is_changed
    }

    /// The time that a node has been silent goes on counting.
    fn follow_timeouts(&self, cx: &mut Context, id: NodeId) {
        let Some(node) = self.get(id) else { return };
        let silence = Timer::Silence(node.id);
        if !self.keep_leases() {
            cx.timers.set(silence, None);
        } else if cx.timers.get(silence).is_none() && node.power == Power::On && node.service != Service::Future {
            self.expect_word_from(cx, node.id);
        }
        if !self.saves_power() {
            cx.timers.set(Timer::Power(node.id), None);
        }
    }

    /// Call it once every node has been renewed.
    pub fn put_in_order(&mut self) {
        self.table.sort();
    }
}

/// Whether they differ in more than the lines that they stand on.
fn differ(new: &NodeSpec, old: &NodeSpec) -> bool {
    new != old && NodeSpec { place: old.place.clone(), ..new.clone() } != *old
}
