//! How much of the guaranteed TRES is in service, and on which nodes.

use std::collections::BTreeMap;

use select_tres::{NodeId, NodeSet};

use crate::accounts::{Guaranteed, Guarantees, Tres, TresName};
use crate::model::Node;

#[derive(Clone, Default)]
pub(super) struct Supply {
    by_node: BTreeMap<NodeId, Tres>,
    pub total: Tres,
    /// In service or not.
    pub nodes_with: BTreeMap<TresName, NodeSet>,
    /// The most of each that one node has had.
    pub largest_node: Tres,
}

impl Supply {
    pub fn follow(&mut self, guarantees: &Guarantees, node: &Node, is_in_service: bool) {
        let mut open = guarantees.part_of(&node.capacity());
        self.largest_node.raise_to(&open);
        for Guaranteed { name, .. } in guarantees.names() {
            let nodes = self.nodes_with.entry(name.clone()).or_default();
            if open.get(name) > 0 { nodes.insert(node.id) } else { nodes.remove(node.id) }
        }
        let mut closed = Tres::default();
        for device in node.closed_devices.keys().filter_map(|&place| node.inventory.devices.get(place as usize)) {
            closed.add(TresName::gres(&device.name, None), 1);
            if let Some(kind) = &device.kind {
                closed.add(TresName::gres(&device.name, Some(kind)), 1);
            }
        }
        open.subtract_all(&closed);
        if let Some(before) = self.by_node.remove(&node.id) {
            self.total.subtract_all(&before);
        }
        if is_in_service {
            self.total.add_all(&open);
            self.by_node.insert(node.id, open);
        }
    }
}

/// The nodes of some jobs.
#[derive(Clone, Default)]
pub(super) struct Occupied {
    jobs: BTreeMap<NodeId, u32>,
    pub nodes: NodeSet,
}

impl Occupied {
    pub fn add(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            *self.jobs.entry(node).or_default() += 1;
            self.nodes.insert(node);
        }
    }

    pub fn remove(&mut self, nodes: &[NodeId]) {
        for node in nodes {
            let Some(count) = self.jobs.get_mut(node) else { continue };
            *count -= 1;
            if *count == 0 {
                self.jobs.remove(node);
                self.nodes.remove(*node);
            }
        }
    }
}
