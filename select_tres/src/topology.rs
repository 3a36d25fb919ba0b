//! The network, as far as placement cares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use itertools::Itertools;

use crate::{NodeId, NodeSet, NodeShare};

/// A switch or a block, with all the nodes beneath it.
#[derive(Clone, Debug)]
pub(crate) struct Switch {
    level: u32,
    pub nodes: NodeSet,
    /// For a block, the size of its level.
    pub size: u32,
    /// A job that a smaller block could hold waits for one.
    pub fewest: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// By rising level.
    switches: Vec<Switch>,
    nodes: NodeSet,
    /// The leaves that each node is under, once somebody has asked.
    leaves_by_node: OnceLock<BTreeMap<NodeId, Vec<usize>>>,
}

impl Topology {
    /// From each switch's level (0 for a leaf) and all the nodes beneath it.
    pub fn tree(switches: Vec<(u32, NodeSet)>) -> Self {
        let nodes = NodeSet::union(switches.iter().map(|(_, nodes)| nodes));
        let switches = switches.into_iter().map(|(level, nodes)| Switch { level, nodes, size: 0, fewest: 0 });
        Self { switches: switches.sorted_by_key(|switch| switch.level).collect(), nodes, ..Self::default() }
    }

    /// From the base blocks in the order of topology.conf, and `BlockSizes=`, which may be empty.
    pub fn blocks(blocks: Vec<NodeSet>, sizes: &[u32]) -> Self {
        let smallest = blocks.iter().map(NodeSet::len).filter(|size| *size > 0).min();
        let base = sizes.iter().copied().min().or(smallest).unwrap_or(1).max(1);
        let mut widths: Vec<usize> = match sizes {
            [] => (0..usize::BITS).map(|power| 1 << power).collect(),
            _ => sizes.iter().map(|size| (size / base).max(1) as usize).collect(),
        };
        // A job that is larger than every size may go anywhere.
        widths.push(blocks.len());
        widths.retain(|width| (1..=blocks.len()).contains(width));
        let mut switches = Vec::new();
        let mut fewest = 0;
        for (level, width) in (0..).zip(widths.into_iter().sorted().dedup()) {
            let size = base.saturating_mul(width as u32);
            for group in blocks.chunks(width) {
                switches.push(Switch { level, nodes: NodeSet::union(group), size, fewest });
            }
            fewest = size.saturating_add(1);
        }
        Self { switches, nodes: NodeSet::union(&blocks), ..Self::default() }
    }

    /// From the NVLink domains that nodes have reported. Unless they are `enforced`, no job waits for one.
    pub fn cliques(cliques: Vec<NodeSet>, sizes: &[u32], enforced: bool) -> Self {
        // The smaller ones may have nodes that have not reported yet. Nothing says which domains are near each other.
        let largest = [cliques.iter().map(NodeSet::len).max().unwrap_or(1)];
        let mut topology = Self::blocks(cliques, if sizes.is_empty() { &largest } else { sizes });
        if !enforced {
            for block in &mut topology.switches {
                block.fewest = 0;
            }
        }
        topology
    }

    /// These nodes, and all that share a leaf with one of them.
    pub(crate) fn around(&self, nodes: impl Iterator<Item = NodeId>) -> NodeSet {
        let leaves_by_node = self.leaves_by_node.get_or_init(|| {
            let mut all = BTreeMap::<NodeId, Vec<usize>>::new();
            for (index, leaf) in self.leaves().iter().enumerate() {
                for node in leaf.nodes.iter() {
                    all.entry(node).or_default().push(index);
                }
            }
            all
        });
        let mut around: NodeSet = nodes.collect();
        let leaves: BTreeSet<usize> =
            around.iter().filter_map(|node| leaves_by_node.get(&node)).flatten().copied().collect();
        for index in leaves {
            around.union_with(&self.switches[index].nodes);
        }
        around
    }

    /// Whether it says where each of these nodes is.
    pub(crate) fn knows(&self, nodes: &NodeSet) -> bool {
        nodes.is_subset(&self.nodes)
    }

    pub(crate) fn nodes(&self) -> &NodeSet {
        &self.nodes
    }

    pub(crate) fn is_flat(&self) -> bool {
        self.switches.is_empty()
    }

    pub(crate) fn is_blocks(&self) -> bool {
        self.switches.first().is_some_and(|switch| switch.size > 0)
    }

    pub(crate) fn levels(&self) -> impl Iterator<Item = &[Switch]> {
        self.switches.chunk_by(|a, b| a.level == b.level)
    }

    pub(crate) fn leaves(&self) -> &[Switch] {
        self.levels().next().unwrap_or_default()
    }

    /// How many leaves these nodes are under. A node under several counts toward one.
    pub(crate) fn leaves_of(&self, nodes: &NodeSet) -> u32 {
        let mut rest = nodes.clone();
        let mut count = 0;
        let mut leaves: Vec<&Switch> = self.leaves().iter().filter(|leaf| leaf.nodes.intersects(nodes)).collect();
        leaves.sort_by_cached_key(|leaf| std::cmp::Reverse(leaf.nodes.common(nodes)));
        for leaf in leaves {
            count += u32::from(leaf.nodes.intersects(&rest));
            rest.subtract(&leaf.nodes);
        }
        count
    }

    /// Puts the nodes of each switch or block together, in the order of topology.conf. Those around `first` lead.
    pub(crate) fn in_rank_order<'a>(&self, shares: &'a [NodeShare], first: Option<NodeId>) -> Vec<&'a NodeShare> {
        let mut order: Vec<&NodeShare> = shares.iter().collect();
        if self.is_flat() || shares.len() < 2 {
            return order;
        }
        let nodes: NodeSet = shares.iter().map(|share| share.node).collect();
        // Each sort is stable, so it keeps what the levels beneath it have put together.
        for level in self.levels() {
            let mut places = BTreeMap::new();
            for (index, switch) in level.iter().enumerate().filter(|(_, switch)| switch.nodes.intersects(&nodes)) {
                let leads = first.is_some_and(|first| switch.nodes.contains(first));
                let place = if leads { 0 } else { index + 1 };
                for node in switch.nodes.intersection(&nodes).iter() {
                    let known = places.entry(node).or_insert(place);
                    *known = place.min(*known);
                }
            }
            // In an uneven tree some nodes are under no switch of this level.
            let elsewhere = if first.is_some_and(|first| !places.contains_key(&first)) { 0 } else { usize::MAX };
            order.sort_by_key(|share| places.get(&share.node).copied().unwrap_or(elsewhere));
        }
        order
    }

    /// The switches or blocks that have `count` of the `usable` nodes but not all of them, the lowest first.
    pub(crate) fn narrower<'a>(&'a self, usable: &'a NodeSet, count: u32) -> impl Iterator<Item = Vec<&'a NodeSet>> {
        self.levels().map(move |level| {
            let switches = level.iter().map(|switch| &switch.nodes);
            switches.filter(|nodes| (count..usable.len()).contains(&nodes.common(usable))).collect()
        })
    }
}
