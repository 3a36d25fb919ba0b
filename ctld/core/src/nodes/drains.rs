//! Telling a node with GPUs that it is drained, so that its daemon leaves the driver to the administrator.

use proto::node::ToNode;
use select_tres::NodeId;

use super::Nodes;
use crate::context::Context;

impl Nodes {
    /// What a daemon that registers believes.
    pub(super) fn note_heard_drain(&mut self, id: NodeId, is_drained: bool) {
        if is_drained {
            self.told_drained.insert(id);
        } else {
            self.told_drained.remove(&id);
        }
        self.changes.status.insert(id);
    }

    pub fn tell_of_drain(&mut self, cx: &mut Context, id: NodeId) {
        let Some(node) = self.get(id) else { return };
        let is_drained = (node.drain || node.is_down()) && node.inventory.gpu_count() > 0;
        let is_news = if is_drained { self.told_drained.insert(id) } else { self.told_drained.remove(&id) };
        if is_news {
            self.send(cx, id, ToNode::Drained(is_drained));
        }
    }
}
