//! How the network orders a job's nodes, and which of them a step should keep to.

use std::collections::BTreeMap;

use crate::{NodeId, NodeSet, NodeShare, Topology};

/// Puts the nodes of each switch or block together, in the order of topology.conf. Those around `first` lead.
pub(super) fn in_rank_order<'a>(
    topology: &Topology,
    shares: &'a [NodeShare],
    first: Option<NodeId>,
) -> Vec<&'a NodeShare> {
    let mut order: Vec<&NodeShare> = shares.iter().collect();
    if topology.is_flat() || shares.len() < 2 {
        return order;
    }
    let nodes: NodeSet = shares.iter().map(|share| share.node).collect();
    // Each sort is stable, so it keeps what the levels beneath it have put together.
    for level in topology.levels() {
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
pub(super) fn narrower<'a>(
    topology: &'a Topology,
    usable: &'a NodeSet,
    count: u32,
) -> impl Iterator<Item = Vec<&'a NodeSet>> {
    topology.levels().map(move |level| {
        let switches = level.iter().map(|switch| &switch.nodes);
        switches.filter(|nodes| (count..usable.len()).contains(&nodes.common(usable))).collect()
    })
}
