//! What a new configuration changes of capacity: licenses, channels, topologies and the set of nodes.

use std::sync::Arc;

use conf::Config;
use select_tres::NodeId;

use super::{Capacity, spec_of};
use crate::model::License;
use crate::nodes::NodeTable;

impl Capacity {
    /// Jobs keep what they hold, even where there is less of it now.
    pub fn reconfigure(&mut self, config: Arc<Config>, nodes: &NodeTable) {
        let license = |listed: &conf::License| {
            let holders = self.license_holders.get(&listed.name).into_iter().flat_map(|holders| holders.values());
            let used = holders.fold(0, |sum: u32, (count, _)| sum.saturating_add(*count));
            (listed.name.clone(), License { total: listed.count, used })
        };
        self.licenses = config.licenses.iter().map(license).collect();
        self.channels.set_count(config.imex.map(|imex| imex.channels));
        let old = std::mem::replace(&mut self.config, config);
        if old.topologies != self.config.topologies {
            self.cluster.forget_named_topologies();
            self.index_topology(nodes);
        }
    }

    pub fn remove_node(&mut self, id: NodeId) {
        self.cluster.remove_node(id);
    }

    /// Whether the selector has just these nodes, as they are. It is for the audit.
    pub fn has_just(&self, nodes: &NodeTable) -> bool {
        (0..nodes.id_bound() as NodeId).all(|id| {
            self.cluster.node(id).map(|known| known.spec()) == nodes.get(id).map(|node| spec_of(node)).as_ref()
        })
    }
}
