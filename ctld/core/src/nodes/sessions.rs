//! Which node daemon is on which connection.

use std::collections::BTreeMap;

use select_tres::NodeId;

use crate::io::SessionId;

#[derive(Default)]
pub(super) struct Sessions {
    nodes: BTreeMap<SessionId, NodeId>,
    by_node: BTreeMap<NodeId, SessionId>,
}

impl Sessions {
    pub fn of(&self, node: NodeId) -> Option<SessionId> {
        self.by_node.get(&node).copied()
    }

    pub fn node_on(&self, session: SessionId) -> Option<NodeId> {
        self.nodes.get(&session).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = (SessionId, NodeId)> + '_ {
        self.nodes.iter().map(|(&session, &node)| (session, node))
    }

    /// Gives the session that this one replaces.
    pub fn open(&mut self, session: SessionId, node: NodeId) -> Option<SessionId> {
        self.nodes.insert(session, node);
        let replaced = self.by_node.insert(node, session).filter(|&old| old != session)?;
        self.nodes.remove(&replaced);
        Some(replaced)
    }

    pub fn close(&mut self, session: SessionId) -> Option<NodeId> {
        let node = self.nodes.remove(&session)?;
        self.by_node.remove(&node);
        Some(node)
    }
}
