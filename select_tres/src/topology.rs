//! The network, as far as placement cares.

use crate::NodeSet;

/// A switch or a block, with all the nodes beneath it.
#[derive(Clone, Debug)]
pub(crate) struct Switch {
    level: u32,
    pub nodes: NodeSet,
    /// For a block, the size of its level.
    pub size: u32,
    /// A job that a smaller block could hold waits for one.
    fewest: u32,
}

impl Switch {
    pub fn takes(&self, nodes: u32) -> bool {
        nodes >= self.fewest
    }
}

/// The network, as far as placement cares.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// By rising level.
    switches: Vec<Switch>,
    nodes: NodeSet,
}

impl Topology {
    /// From each switch's level (0 for a leaf) and all the nodes beneath it.
    pub fn tree(switches: Vec<(u32, NodeSet)>) -> Self {
        let nodes = NodeSet::union(switches.iter().map(|(_, nodes)| nodes));
        let mut switches: Vec<Switch> =
            switches.into_iter().map(|(level, nodes)| Switch { level, nodes, size: 0, fewest: 0 }).collect();
        switches.sort_by_key(|switch| switch.level);
        Self { switches, nodes }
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
        widths.sort_unstable();
        widths.dedup();
        let mut switches = Vec::new();
        let mut fewest = 0;
        for (level, width) in (0..).zip(widths) {
            let size = base.saturating_mul(width as u32);
            for group in blocks.chunks(width) {
                switches.push(Switch { level, nodes: NodeSet::union(group), size, fewest });
            }
            fewest = size.saturating_add(1);
        }
        Self { switches, nodes: NodeSet::union(&blocks) }
    }

    pub(crate) fn is_flat(&self) -> bool {
        self.switches.is_empty()
    }

    pub(crate) fn is_blocks(&self) -> bool {
        self.switches.first().is_some_and(|switch| switch.size > 0)
    }

    /// Whether it says where each of these nodes is.
    pub(crate) fn knows(&self, nodes: &NodeSet) -> bool {
        nodes.is_subset(&self.nodes)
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
}
