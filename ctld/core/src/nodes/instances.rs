//! The machine that a cloud node runs on for the time being.

use std::sync::Arc;

use conf::{NodeConfig, NodeState};
use proto::Refusal;
use proto::node::Registration;
use select_tres::NodeId;

use super::Nodes;
use crate::model::{Node, Power};
use crate::refusal::Refused;

/// The value for each of `count` nodes, from a list that has one for all of them or one for each.
pub(super) fn one_each(key: &str, list: &str, count: usize) -> Result<Vec<String>, Refusal> {
    match conf::hostlist::expand(list) {
        Ok(values) if values.len() == count => Ok(values),
        Ok(values) if values.len() > 1 => {
            Err(Refused::NodeName.note(format!("{key} gives {} values for {count} nodes", values.len())))
        }
        _ => Ok(vec![list.to_owned(); count]),
    }
}

impl Nodes {
    /// What a daemon says on its command line counts when it starts, so that a reconnection undoes nothing of scontrol's.
    pub(super) fn take_instance(&mut self, before: &Node, registration: &Registration) {
        let is_known = before.daemon.as_ref().is_some_and(|daemon| daemon.started == registration.daemon_start);
        let Registration { instance_id, instance_type, extra, .. } = registration;
        let says_nothing = instance_id.is_none() && instance_type.is_none() && extra.is_none();
        if says_nothing || (is_known && before.power == Power::On) {
            return;
        }
        self.edit(before.id, |node| {
            node.instance_id = instance_id.clone().or(node.instance_id.take());
            node.instance_type = instance_type.clone().or(node.instance_type.take());
            node.extra = extra.clone().or(node.extra.take());
        });
    }

    /// A cloud node's next machine will not have the address that scontrol gave. The node's name stands in for it.
    pub(super) fn forget_address(&mut self, id: NodeId) {
        let Some(node) = self.get(id).cloned().filter(|node| node.config.state == NodeState::Cloud) else { return };
        let mut config = NodeConfig::clone(&node.config);
        let mut edits = node.edits.clone();
        for (key, value) in &mut edits {
            let field = match key.as_str() {
                "nodeaddr" => &mut config.address,
                "nodehostname" => &mut config.hostname,
                _ => continue,
            };
            *field = node.name.to_string();
            *value = node.name.to_string();
        }
        self.annotate(id, |node| node.config = Arc::new(config));
        self.edit(id, |node| node.edits = edits);
    }
}
