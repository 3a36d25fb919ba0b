//! `--exclusive=topo`: a job that shares its base blocks, or leaf switches, with no other. Both are called blocks here.

use crate::{Cluster, Holder, NodeSet, Request, Time};

impl Cluster {
    /// The nodes that a request must leave alone if these are somebody else's: their blocks, if it wants its own.
    pub fn closed_beside(&self, request: &Request, nodes: &NodeSet) -> NodeSet {
        match request.shape.terms.exclusive_topology {
            Some(id) => self.topology(id).around(nodes.iter()),
            None => nodes.clone(),
        }
    }

    /// The nodes that a holder keeps from others for having its blocks to itself.
    pub(crate) fn blocks_of(&self, holder: Holder) -> NodeSet {
        let held = || self.holdings_of(holder).map(|(_, holding)| holding);
        let Some(id) = held().next().and_then(|holding| holding.terms.exclusive_topology) else {
            return NodeSet::new();
        };
        self.topology(id).around(held().map(|holding| holding.share.node))
    }

    /// Whether any block is closed to the request, or may be, for what is held in it.
    pub(crate) fn keeps_apart(&self, request: &Request) -> bool {
        request.shape.terms.exclusive_topology.is_some() || !self.block_holders.is_empty()
    }

    /// The blocks that are closed to the request for what is held in them beyond the time `after`.
    pub(crate) fn kept_apart(&self, request: &Request, after: Time) -> NodeSet {
        let mut closed = NodeSet::new();
        for &holder in &self.block_holders {
            if self.end_of(holder).is_some_and(|end| end > after) {
                closed.union_with(&self.blocks_of(holder));
            }
        }
        let Some(id) = request.shape.terms.exclusive_topology else { return closed };
        for leaf in self.topology(id).leaves() {
            let nodes = leaf.nodes.iter().filter_map(|id| self.node(id));
            if nodes.flat_map(|node| node.holdings_and_earmarks()).any(|holding| holding.until > after) {
                closed.union_with(&leaf.nodes);
            }
        }
        closed
    }

    /// Tells whether a holder could keep the request from any of these nodes.
    pub(crate) fn bears_on<'a>(&'a self, request: &Request, nodes: &'a NodeSet) -> impl Fn(Holder) -> bool + use<'a> {
        let wanted = self.closed_beside(request, nodes);
        move |holder| {
            self.holds_any(holder, &wanted)
                || (self.block_holders.contains(&holder) && self.blocks_of(holder).intersects(nodes))
        }
    }
}
