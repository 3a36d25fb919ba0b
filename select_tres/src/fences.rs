//! Parts of nodes that are reserved: closed to other jobs, and all that the reservation's own may have.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::node::free::{Card, Free};
use crate::{Bits, Cluster, Node, NodeId, NodeSet, Time};

/// What a reservation has of one node. Its jobs may use any memory if it has none, and likewise for a name of device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePart {
    pub cpus: Bits,
    pub memory_mb: u64,
    /// By place.
    pub devices: Vec<u32>,
}

/// One reservation's parts.
#[derive(Clone, Debug)]
pub struct Fence {
    /// As in [`Scope::admitted_to`](crate::Scope::admitted_to).
    pub tag: u64,
    /// Of its present or next round.
    pub start: Time,
    pub nodes: NodeSet,
    pub parts: BTreeMap<NodeId, NodePart>,
}

/// The fences as they bear on one job.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fenced<'a> {
    pub fences: &'a [Fence],
    /// The job is kept out of the others that begin before this.
    pub until: Time,
    pub own: Option<u64>,
    /// It must stay inside its own.
    pub is_confined: bool,
}

impl Fenced<'_> {
    fn in_force(&self) -> impl Iterator<Item = &Fence> {
        let binds =
            |fence: &&Fence| if Some(fence.tag) == self.own { self.is_confined } else { fence.start < self.until };
        self.fences.iter().filter(binds)
    }

    /// The nodes of which the job may not have all.
    pub fn nodes(&self) -> NodeSet {
        let mut nodes = NodeSet::new();
        for fence in self.in_force() {
            nodes.union_with(&fence.nodes);
        }
        nodes
    }

    /// What the job may have of `free`. With `is_idle`, the node is taken to have no jobs.
    pub(crate) fn narrow(&self, id: NodeId, node: &Node, mut free: Arc<Free>, is_idle: bool) -> Arc<Free> {
        for fence in self.in_force() {
            let Some(part) = fence.parts.get(&id) else { continue };
            let inside = node.holdings_and_earmarks().filter(|held| !is_idle && held.share.cpus.intersects(&part.cpus));
            let memory_left = part.memory_mb.saturating_sub(inside.map(|held| held.share.memory_mb).sum());
            let free = Arc::make_mut(&mut free);
            if Some(fence.tag) == self.own {
                keep_inside(node, free, part, memory_left);
            } else {
                close(node, free, &part.cpus, &part.devices);
                free.memory_mb = free.memory_mb.saturating_sub(memory_left);
            }
        }
        free
    }
}

fn keep_inside(node: &Node, free: &mut Free, part: &NodePart, memory_left: u64) {
    let inventory = &node.spec.inventory;
    let own = part.devices.iter().filter_map(|&place| inventory.devices.get(place as usize));
    let alike = own.flat_map(|device| inventory.named(&device.name)).map(|(place, _)| place);
    let outside: Vec<u32> = alike.filter(|place| !part.devices.contains(place)).collect();
    close(node, free, &node.usable_cpus().difference(&part.cpus), &outside);
    if part.memory_mb > 0 {
        free.memory_mb = free.memory_mb.min(memory_left);
    }
}

fn close(node: &Node, free: &mut Free, cpus: &Bits, devices: &[u32]) {
    free.cpus.subtract(cpus);
    for level in &mut free.shared_cpus {
        level.subtract(cpus);
    }
    free.cores = node.class.whole_cores(&free.cpus);
    for &place in devices {
        if let Some(card) = free.cards.get_mut(place as usize) {
            *card = Card::Taken;
        }
    }
}

impl Cluster {
    /// The places of a node's devices that fences keep from a job.
    pub fn fenced_devices(&self, id: NodeId, fenced: &Fenced) -> Vec<u32> {
        let Some(node) = self.node(id) else { return Vec::new() };
        let left = fenced.narrow(id, node, Arc::new(Free::idle(&node.class, &Bits::new())), true);
        (0..).zip(&left.cards).filter(|(_, card)| **card == Card::Taken).map(|(place, _)| place).collect()
    }
}
